//! SigMF's metadata, with the `ozyd` extension that `docs/recording.md` describes.

use serde::{Deserialize, Serialize};

use crate::read::whole;

pub const META_EXTENSION: &str = "sigmf-meta";
pub const DATA_EXTENSION: &str = "sigmf-data";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Metadata {
    pub global: Global,
    /// In order. Each holds until the next.
    #[serde(default)]
    pub captures: Vec<Capture>,
    /// In the order of their starts.
    #[serde(default)]
    pub annotations: Vec<Annotation>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Global {
    /// ozyd writes `cf32_le`, `ci16_le`, `cu8`, `rf32_le` and `ri16_le`, and `ru8` for what SigMF has no name for.
    #[serde(rename = "core:datatype")]
    pub datatype: String,
    #[serde(rename = "core:version")]
    pub version: String,
    #[serde(rename = "core:sample_rate", skip_serializing_if = "Option::is_none")]
    pub sample_rate: Option<f64>,
    #[serde(rename = "core:num_channels", deserialize_with = "whole", skip_serializing_if = "Option::is_none")]
    pub num_channels: Option<u64>,
    /// The name of the file with the samples, unless that ends in `.sigmf-data`.
    #[serde(rename = "core:dataset", skip_serializing_if = "Option::is_none")]
    pub dataset: Option<String>,
    #[serde(rename = "core:description", skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    #[serde(rename = "core:recorder", skip_serializing_if = "Option::is_none")]
    pub recorder: Option<String>,
    #[serde(rename = "core:extensions", skip_serializing_if = "Vec::is_empty")]
    pub extensions: Vec<Extension>,
    /// The bytes are a source's raw frames. Positions in the metadata then count the samples of one receiver.
    #[serde(rename = "ozyd:frames", skip_serializing_if = "Option::is_none")]
    pub frames: Option<Frames>,
    #[serde(rename = "ozyd:archive", skip_serializing_if = "Option::is_none")]
    pub archive: Option<Archived>,
}

/// A recording's place in a source's archive, and what a replay needs to cut it into the blocks that it had live.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Archived {
    pub version: u32,
    /// The same for all recordings from one start of the source, whose indices therefore count from the same sample.
    pub run: i64,
    /// It rises from each recording to the next, whatever the clock does.
    pub sequence: i64,
    /// So many of the last receivers are spare ones.
    pub spare_receivers: usize,
    pub lowest_latency: bool,
    /// In hertz: how far from its centre a receiver is good, if that is well short of half the rate.
    pub usable_offset: Option<f64>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Extension {
    pub name: String,
    pub version: String,
    pub optional: bool,
}

/// Where the samples lie in raw frames, which follow one another from the file's first byte.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Frames {
    /// `hpsdr24`, or a source's `format`.
    pub encoding: String,
    /// In hertz, one for each receiver.
    pub centers: Vec<f64>,
    pub frame_bytes: usize,
    pub rows: usize,
    pub header_bytes: usize,
    pub row_stride: usize,
    pub receiver_stride: usize,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Capture {
    #[serde(rename = "core:sample_start", deserialize_with = "whole")]
    pub sample_start: u64,
    /// That sample's index in the stream. ozyd fills gaps with zeros, so within its files this never jumps.
    #[serde(rename = "core:global_index", deserialize_with = "whole", skip_serializing_if = "Option::is_none")]
    pub global_index: Option<u64>,
    #[serde(rename = "core:frequency", skip_serializing_if = "Option::is_none")]
    pub frequency: Option<f64>,
    #[serde(rename = "core:datetime", skip_serializing_if = "Option::is_none")]
    pub datetime: Option<String>,
    /// The amplitude that the datatype's full scale stands for, where 1 is 0 dBFS. Left out, it is 1.
    #[serde(rename = "ozyd:full_scale", skip_serializing_if = "Option::is_none")]
    pub full_scale: Option<f64>,
    /// The radio's gain less its attenuators.
    #[serde(rename = "ozyd:gain_db", skip_serializing_if = "Option::is_none")]
    pub gain_db: Option<f64>,
    /// The dBm at the antenna that give 0 dBFS at a gain of 0 dB.
    #[serde(rename = "ozyd:calibration_db", skip_serializing_if = "Option::is_none")]
    pub calibration_db: Option<f64>,
    /// Whether something kept the host's clock right. It is left out unless the time is from that clock.
    #[serde(rename = "ozyd:clock_synchronized", skip_serializing_if = "Option::is_none")]
    pub clock_synchronized: Option<bool>,
    /// Whether a live radio took the samples. Only recordings that may be published state it.
    #[serde(rename = "ozyd:on_air", skip_serializing_if = "Option::is_none")]
    pub on_air: Option<bool>,
    /// In an archive: each receiver's centre in hertz, unless it was being retuned or not in use.
    #[serde(rename = "ozyd:centers", skip_serializing_if = "Vec::is_empty")]
    pub centers: Vec<Option<f64>>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Annotation {
    #[serde(rename = "core:sample_start", deserialize_with = "whole")]
    pub sample_start: u64,
    #[serde(rename = "core:sample_count", deserialize_with = "whole", skip_serializing_if = "Option::is_none")]
    pub sample_count: Option<u64>,
    /// For people and other programs; ozyd goes by `event`.
    #[serde(rename = "core:label", skip_serializing_if = "Option::is_none")]
    pub label: Option<String>,
    #[serde(rename = "ozyd:event", skip_serializing_if = "Option::is_none")]
    pub event: Option<SampleEvent>,
}

/// What happened to a stretch of samples.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SampleEvent {
    /// Input was missing, and silence stands in for it.
    Gap,
    /// Input was missing for moments within this stretch. Its samples are as they were computed.
    Dropouts,
    /// The ADC clipped.
    Overload,
    /// Samples did not fit the integer format.
    Clipped,
    /// Phase does not follow on from the sample before.
    PhaseBreak,
    /// UTC was set anew; a capture starts here.
    TimeStep,
}

impl SampleEvent {
    pub const fn label(self) -> &'static str {
        match self {
            Self::Gap => "gap",
            Self::Dropouts => "dropouts",
            Self::Overload => "ADC overload",
            Self::Clipped => "clipped",
            Self::PhaseBreak => "phase break",
            Self::TimeStep => "time step",
        }
    }
}

impl Metadata {
    /// For a recording that ozyd makes, before its first capture.
    pub fn new(datatype: &str, sample_rate: f64, description: String) -> Self {
        let global = Global {
            datatype: datatype.into(),
            version: "1.2.0".into(),
            sample_rate: Some(sample_rate),
            description: Some(description),
            recorder: Some(concat!("ozyd ", env!("CARGO_PKG_VERSION")).into()),
            extensions: vec![Extension { name: "ozyd".into(), version: "1.0.0".into(), optional: true }],
            ..Global::default()
        };
        Self { global, ..Self::default() }
    }

    /// For raw frames. Where SigMF has no datatype for them, they cannot be read without the extension.
    pub fn describe_frames(&mut self, frames: Frames) {
        let optional = self.global.datatype != "ru8";
        self.global.extensions.iter_mut().for_each(|extension| extension.optional = optional);
        self.global.frames = Some(frames);
    }

    pub fn to_json(&self) -> Vec<u8> {
        serde_json::to_vec_pretty(self).expect("the keys are all text")
    }
}
