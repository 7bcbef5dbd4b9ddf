//! The header of SDRangel's `.sdriq` files.

use jiff::Timestamp;
use ozyd_dsp::Hz;

use super::{Number, SampleType, Stated, StatedCapture, field};

pub const SDRIQ_HEADER_BYTES: u64 = 32;
/// Older versions count seconds and newer ones milliseconds. As those, this is 1973; as seconds, the year 5138.
const LEAST_MILLISECONDS: i64 = 100_000_000_000;

/// `None` unless `head` starts with a header whose checksum holds.
pub fn read_sdriq(head: &[u8]) -> Option<Stated> {
    let word = |offset| field(head, offset).map(u32::from_le_bytes);
    let long = |offset| field(head, offset).map(i64::from_le_bytes).filter(|&number| number > 0);
    if word(28)? != crc32fast::hash(&head[..28]) {
        return None;
    }
    // 24 bits lie at the bottom of 32.
    let (width, scale) = match word(20)? {
        16 => (2, None),
        24 => (4, Some(256.0)),
        _ => return None,
    };
    let milliseconds = long(12).map(|stamp| if stamp < LEAST_MILLISECONDS { 1000 * stamp } else { stamp });
    let utc = milliseconds.and_then(|milliseconds| Timestamp::from_millisecond(milliseconds).ok());
    let center = long(4).map(|hertz| Hz::from_f64(hertz as f64));
    Some(Stated {
        sample: Some(SampleType::little_endian(true, Number::Signed, width)),
        rate: word(0).filter(|&rate| rate > 0).map(|rate| Hz::new(rate.into())),
        captures: vec![StatedCapture { utc, center, scale, ..StatedCapture::default() }],
        ..Stated::default()
    })
}
