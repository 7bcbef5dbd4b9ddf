//! ozyd's own frames.

use std::path::Path;
use std::time::Duration;

use jiff::Timestamp;
use ozyd_dsp::Hz;
use ozyd_protocols::Format;
use ozyd_protocols::frame::{Flags, Frame, Header, Kind, Levels, MAX_PAYLOAD_BYTES, decode};

use crate::{Target, stream};

pub const TARGET: Target = Target { name: "frames", check, seeds, words: "OZYD|OZYD\x01P" };

fn check(input: &[u8], _: &Path) {
    stream::check(input, 255 + MAX_PAYLOAD_BYTES, |bytes| stream::in_words(decode(bytes)));
    let Ok(Some((frame, _))) = decode(input) else { return };
    assert_eq!(frame.values().count(), frame.samples() * frame.header.format.parts());

    let written = encoded(&frame);
    let (again, length) = decode(&written).expect("our own frame is valid").expect("and whole");
    // In words, since a scale can be NaN.
    assert_eq!((format!("{again:?}"), length), (format!("{frame:?}"), written.len()));
}

fn encoded(frame: &Frame) -> Vec<u8> {
    let mut bytes = Vec::new();
    frame.encode(&mut bytes);
    bytes
}

fn seeds() -> Vec<Vec<u8>> {
    let header = |format: Format| Header {
        kind: if format.is_complex() { Kind::Iq } else { Kind::Spectrum },
        format,
        stream: 7,
        index: 1 << 40,
        utc: Timestamp::constant(1_767_225_600, 1),
        frequency: Hz::new(7_074_000),
        rate: Hz::new(12_000),
        scale: 0.5,
        flags: Flags::GAP,
        first_bin: 2,
        bins: 16,
        interval: Duration::from_millis(100),
        levels: Levels { signal_dbfs: Some(-73.0), noise_dbfs_per_hz: None },
    };
    Format::ALL.map(|format| encoded(&Frame { header: header(format), payload: &[0x3c; 16] }).repeat(2)).into()
}
