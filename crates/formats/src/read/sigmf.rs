//! What SigMF metadata states, whether ozyd or another program wrote it.

use std::io;

use jiff::Timestamp;
use ozyd_dsp::{Encoding, Hz, Layout};
use serde::Deserialize;

use super::{Capture, Stated, invalid};
use crate::sigmf::{self, Frames, Metadata};

/// Captures and annotations, of which ozyd's own 64 MiB hold under 700,000. An empty one has 3 bytes and takes 500.
const MOST_OBJECTS: usize = 1_000_000;

/// The keys that place samples in a dataset, which ozyd never writes.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Placement {
    #[serde(rename = "core:offset")]
    offset: u64,
    #[serde(rename = "core:header_bytes")]
    header_bytes: u32,
    #[serde(rename = "core:trailing_bytes")]
    trailing_bytes: u64,
}

#[derive(Deserialize)]
struct Placements {
    global: Placement,
    #[serde(default)]
    captures: Vec<Placement>,
}

pub fn read_sigmf(json: &[u8]) -> io::Result<Stated> {
    let json = json.strip_prefix("\u{feff}".as_bytes()).unwrap_or(json);
    // JSON may also give a record as a list.
    if json.iter().filter(|byte| b"{[".contains(byte)).count() > MOST_OBJECTS {
        return Err(invalid(format!("its metadata has over {MOST_OBJECTS} captures and annotations")));
    }
    let not_sigmf = |error| invalid(format!("its metadata is not SigMF: {error}"));
    let Metadata { global, captures, annotations } = serde_json::from_slice(json).map_err(not_sigmf)?;
    let placed: Placements = serde_json::from_slice(json).map_err(not_sigmf)?;
    // Positions should count from `core:offset`, but some writers count from the file's start regardless.
    let offset = placed.global.offset;
    let offset = if captures.iter().all(|capture| capture.sample_start >= offset) { offset } else { 0 };
    if !captures.is_sorted_by_key(|capture| capture.sample_start) {
        return Err(invalid("its captures are not in the order of `core:sample_start`"));
    }
    let captures = captures.iter().zip(&placed.captures).map(|(capture, placed)| read_capture(capture, placed, offset));
    let events = annotations.iter().filter_map(|annotation| {
        let start = annotation.sample_start.saturating_sub(offset);
        Some((start..start.saturating_add(annotation.sample_count.unwrap_or(1)), annotation.event?))
    });
    Ok(Stated {
        sample: global.datatype.parse().ok(),
        receivers: global.num_channels.map(|count| count as usize),
        rate: global.sample_rate.map(Hz::from_f64),
        frames: global.frames.as_ref().map(read_frames).transpose()?,
        captures: captures.collect::<io::Result<_>>()?,
        events: events.collect(),
        dataset: global.dataset,
        trailing_bytes: placed.global.trailing_bytes,
        ..Stated::default()
    })
}

fn read_capture(capture: &sigmf::Capture, placed: &Placement, offset: u64) -> io::Result<Capture> {
    // SigMF allows only UTC, so a time that lacks its Z is not ambiguous.
    let time = |text: &String| {
        let parsed = text.parse::<Timestamp>().or_else(|_| format!("{text}Z").parse());
        parsed.map_err(|_| invalid(format!("its `core:datetime` \"{text:.60}\" is not a time")))
    };
    Ok(Capture {
        position: capture.sample_start - offset,
        index: capture.global_index,
        utc: capture.datetime.as_ref().filter(|text| !text.is_empty()).map(time).transpose()?,
        center: capture.frequency.map(Hz::from_f64),
        scale: capture.full_scale,
        header_bytes: placed.header_bytes.into(),
    })
}

fn read_frames(frames: &Frames) -> io::Result<(Layout, Vec<Hz>)> {
    use Encoding::*;
    let &Frames { frame_bytes, rows, header_bytes, row_stride, receiver_stride, .. } = frames;
    let encoding = [Hpsdr24, Cf32, Cs32, Cs24, Cs16, Cs8, Cu8, S16, F32]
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
