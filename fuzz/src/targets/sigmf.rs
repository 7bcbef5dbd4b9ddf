//! SigMF's metadata, beside a dataset of 4 KiB.

use std::fs;
use std::path::Path;

use ozyd_formats::read::read_sigmf;
use ozyd_formats::sigmf::{Annotation, Capture, Frames, Metadata, SampleEvent};
use ozyd_sources::FileSettings;

use crate::{Target, playback};

pub const TARGET: Target = Target {
    name: "sigmf",
    check,
    seeds,
    words: "\"core:offset\":|\"core:header_bytes\":|\"core:trailing_bytes\":|\"core:num_channels\":|\"core:dataset\":|\
            \"core:sample_start\":|\"core:sample_count\":|\"core:global_index\":|\"core:frequency\":|{},|null|\
            \"sdrangel:rx_bits\":|\"sdrangel:sample_rate\":|ci32_le|.1234567891|\
            cf64_be|ru8|ri32_le|cf32|overload|phase_break|time_step|-009999|9999-12-30T21:59:59Z|250000000|16000",
};

fn check(input: &[u8], folder: &Path) {
    let Ok(stated) = read_sigmf(input) else { return };
    assert!(stated.captures.is_sorted_by_key(|capture| capture.position));
    assert!(stated.events.iter().all(|(samples, _)| samples.start <= samples.end));

    let (path, dataset) = (folder.join("a.sigmf-meta"), folder.join("a.sigmf-data"));
    fs::write(&path, input).expect("the folder can be written");
    if !dataset.exists() {
        fs::write(dataset, [0x3c; 4096]).expect("the folder can be written");
    }
    playback::check(FileSettings { path, ..FileSettings::default() });
}

/// Two captures with a gap between, and an event.
pub fn metadata() -> Metadata {
    let capture = |start: u64, time: &str| Capture {
        sample_start: start,
        global_index: Some(2 * start),
        frequency: Some(7e6),
        datetime: Some(time.into()),
        full_scale: Some(0.5),
        ..Capture::default()
    };
    Metadata {
        captures: vec![capture(0, "2026-01-01T00:00:00Z"), capture(20, "2026-01-01T00:00:00.1Z")],
        annotations: vec![Annotation {
            sample_start: 5,
            sample_count: Some(9),
            label: None,
            event: Some(SampleEvent::Gap),
        }],
        ..Metadata::new("ci16_le", 400.0, "a seed".into())
    }
}

fn seeds() -> Vec<Vec<u8>> {
    let mut raw = metadata();
    raw.global.frames = Some(Frames {
        encoding: "hpsdr24".into(),
        centers: vec![7e6, 14e6],
        frame_bytes: 512,
        rows: 36,
        header_bytes: 8,
        row_stride: 14,
        receiver_stride: 6,
    });
    let placed = r#"{"global":{"core:datatype":"cf64_be","core:sample_rate":1e6,"core:num_channels":2,"core:offset":100,
        "core:trailing_bytes":7,"core:dataset":"a.sigmf-data"},"captures":[{"core:sample_start":100,"core:header_bytes":4,
        "core:datetime":"2026-01-01T00:00:00"},{"core:sample_start":150,"core:datetime":"2026-01-02T00:00:00.5Z"}]}"#;
    let compact = |metadata| serde_json::to_vec(&metadata).expect("the keys are all text");
    vec![compact(metadata()), compact(raw), placed.into()]
}
