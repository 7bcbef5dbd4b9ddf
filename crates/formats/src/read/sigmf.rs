//! What SigMF metadata states, whether ozyd or another program wrote it.

use std::io;

use jiff::Timestamp;
use ozyd_dsp::{Encoding, Hz, Layout};
use serde::de::Error;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use super::{Number, SampleType, Stated, StatedCapture, invalid};
use crate::sigmf::{self, Frames, Metadata};

/// Captures and annotations, of which ozyd's own 64 MiB hold under 700,000. An empty one has 3 bytes and takes 500.
const MOST_OBJECTS: usize = 1_000_000;

/// The keys that ozyd never writes: those that place samples in a dataset, and SDRangel's.
#[derive(Default, Deserialize)]
#[serde(default)]
struct OtherKeys {
    #[serde(rename = "core:offset", deserialize_with = "whole")]
    offset: u64,
    #[serde(rename = "core:header_bytes", deserialize_with = "whole")]
    header_bytes: u32,
    #[serde(rename = "core:trailing_bytes", deserialize_with = "whole")]
    trailing_bytes: u64,
    #[serde(rename = "sdrangel:rx_bits", deserialize_with = "whole")]
    bits: Option<u8>,
    #[serde(rename = "sdrangel:sample_rate")]
    rate: Option<f64>,
}

#[derive(Deserialize)]
struct OtherMetadata {
    global: OtherKeys,
    #[serde(default)]
    captures: Vec<OtherKeys>,
}

/// A count, which a writer that has only floats gives as `48000.0` or `1e+06`.
pub(crate) fn whole<'de, D: Deserializer<'de>, T: Deserialize<'de>>(input: D) -> Result<T, D::Error> {
    let number = Option::<serde_json::Number>::deserialize(input)?.map_or(Value::Null, Value::Number);
    let count = number.as_f64().filter(|&float| number.is_f64() && float as u64 as f64 == float);
    T::deserialize(count.map_or(number, |count| (count as u64).into())).map_err(D::Error::custom)
}

pub fn read_sigmf(json: &[u8]) -> io::Result<Stated> {
    let json = json.strip_prefix("\u{feff}".as_bytes()).unwrap_or(json);
    // JSON may also give a record as a list.
    if json.iter().filter(|byte| b"{[".contains(byte)).count() > MOST_OBJECTS {
        return Err(invalid(format!("its metadata has over {MOST_OBJECTS} captures and annotations")));
    }
    let not_sigmf = |error| invalid(format!("its metadata is not SigMF: {error}"));
    let Metadata { global, captures, annotations } = serde_json::from_slice(json).map_err(not_sigmf)?;
    let other: OtherMetadata = serde_json::from_slice(json).map_err(not_sigmf)?;
    // Positions should count from `core:offset`, but some writers count from the file's start regardless.
    let offset = other.global.offset;
    let offset = if captures.iter().all(|capture| capture.sample_start >= offset) { offset } else { 0 };
    if !captures.is_sorted_by_key(|capture| capture.sample_start) {
        return Err(invalid("its captures are not in the order of `core:sample_start`"));
    }
    let captures = captures.iter().zip(&other.captures).map(|(capture, other)| read_capture(capture, other, offset));
    let mut captures: Vec<StatedCapture> = captures.collect::<io::Result<_>>()?;
    let sample: Option<SampleType> = global.datatype.parse().ok();
    // SDRangel's 24 bits lie at the bottom of 32.
    if let (Some(SampleType { number: Number::Signed, width: 4, .. }), Some(bits @ 1..32)) = (sample, other.global.bits)
    {
        if captures.first().is_none_or(|first| first.position > 0) {
            captures.insert(0, StatedCapture::default());
        }
        captures.iter_mut().for_each(|capture| capture.scale = Some(f64::from(1u32 << (32 - bits))));
    }
    // Its global rate is the one at which it opened the file, which may have changed before any capture.
    let mut rates = other.captures.iter().filter_map(|capture| capture.rate).filter(|&rate| rate > 0.0);
    let rate = rates.next();
    if let Some((first, later)) = rate.zip(rates.find(|&later| Some(later) != rate)) {
        return Err(invalid(format!("its sample rate changes from {first} to {later} part of the way through")));
    }
    let events = annotations.iter().filter_map(|annotation| {
        let start = annotation.sample_start.saturating_sub(offset);
        Some((start..start.saturating_add(annotation.sample_count.unwrap_or(1)), annotation.event?))
    });
    Ok(Stated {
        sample,
        receivers: global.num_channels.map(|count| count as usize),
        rate: rate.or(global.sample_rate).map(Hz::from_f64),
        frames: global.frames.as_ref().map(read_frames).transpose()?,
        usable_offset: global.archive.and_then(|archived| archived.usable_offset).map(Hz::from_f64),
        captures,
        is_own: global.extensions.iter().any(|extension| extension.name == "ozyd"),
        events: events.collect(),
        dataset: global.dataset,
        trailing_bytes: other.global.trailing_bytes,
        ..Stated::default()
    })
}

/// SigMF allows only UTC, so a time that lacks its Z is not ambiguous. It allows any number of decimals.
fn read_time(text: &str) -> io::Result<Timestamp> {
    let mut time = text.trim().to_owned();
    if let Some(point) = time.find('.') {
        let decimals = time[point + 1..].bytes().take_while(u8::is_ascii_digit).count();
        time.drain(point + 1 + decimals.min(9)..point + 1 + decimals);
    }
    let parsed = time.parse().or_else(|_| format!("{time}Z").parse());
    parsed.map_err(|_| invalid(format!("its `core:datetime` \"{text:.60}\" is not a time")))
}

fn read_capture(capture: &sigmf::Capture, other: &OtherKeys, offset: u64) -> io::Result<StatedCapture> {
    Ok(StatedCapture {
        position: capture.sample_start - offset,
        index: capture.global_index,
        utc: capture.datetime.as_deref().filter(|text| !text.is_empty()).map(read_time).transpose()?,
        center: capture.frequency.map(Hz::from_f64),
        scale: capture.full_scale,
        gain_db: capture.gain_db,
        calibration_db: capture.calibration_db,
        header_bytes: other.header_bytes.into(),
    })
}

/// The layout, and each receiver's centre.
pub fn read_frames(frames: &Frames) -> io::Result<(Layout, Vec<Hz>)> {
    let &Frames { frame_bytes, rows, header_bytes, row_stride, receiver_stride, .. } = frames;
    let encoding = Encoding::ALL
        .into_iter()
        .find(|encoding| format!("{encoding:?}").eq_ignore_ascii_case(&frames.encoding))
        .ok_or_else(|| invalid(format!("its frames hold samples of the unknown kind \"{:.60}\"", frames.encoding)))?;
    let receivers = frames.centers.len();
    let layout = Layout { encoding, receivers, frame_bytes, rows, header_bytes, row_stride, receiver_stride };
    let sizes = [receivers, frame_bytes, rows, row_stride, receiver_stride, header_bytes.max(1)];
    let fits = sizes.iter().all(|size| (1..=Layout::MAX_FRAME_BYTES).contains(size))
        && layout.offset(rows - 1, receivers - 1) + encoding.bytes() <= frame_bytes;
    let centers = || frames.centers.iter().copied().map(Hz::from_f64).collect();
    fits.then(|| (layout, centers())).ok_or_else(|| invalid("the samples in its `ozyd:frames` do not fit a frame"))
}
