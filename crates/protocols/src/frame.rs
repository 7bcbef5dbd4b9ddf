//! ozyd's one frame, as `docs/frame.md` describes it. No I/O.

use std::time::Duration;

use jiff::Timestamp;
use ozyd_dsp::Hz;

use crate::Format;

pub const HEADER_BYTES: usize = 80;
pub const MAX_PAYLOAD_BYTES: usize = 1 << 24;
const MAGIC: [u8; 4] = *b"OZYD";
const VERSION: u8 = 1;
// Where some of the header's fields are.
const LENGTH_AT: usize = 8;
const INDEX_AT: usize = 16;
const UTC_AT: usize = 24;
const FREQUENCY_AT: usize = 32;
const RATE_AT: usize = 40;
const FLAGS_AT: usize = 52;

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Flags: u32 {
        /// Input was missing for these samples, and zeros stood in for it.
        const GAP = 1;
        /// The ADC clipped.
        const OVERLOAD = 2;
        /// The first sample's phase does not follow on from the sample before.
        const PHASE_BREAK = 4;
        /// UTC was set anew at the first sample.
        const TIME_STEP = 8;
        /// This reader was too slow for the frames before this one; the index tells how much it missed.
        const MISSED = 16;
        /// Samples did not fit the integer format.
        const CLIPPED = 32;
        /// The source is calibrated: rows, and the levels in the header, are in dBm.
        const DBM = 64;
    }
}

impl Flags {
    /// The flags that speak of a frame's start rather than of all its samples.
    pub const AT_START: Self = Self::PHASE_BREAK.union(Self::TIME_STEP).union(Self::MISSED);
}

impl From<ozyd_ring::Flags> for Flags {
    fn from(flags: ozyd_ring::Flags) -> Self {
        use ozyd_ring::Flags as Marked;
        let pairs = [
            (Marked::GAP, Self::GAP),
            (Marked::OVERLOAD, Self::OVERLOAD),
            (Marked::PHASE_BREAK, Self::PHASE_BREAK),
            (Marked::TIME_STEP, Self::TIME_STEP),
        ];
        pairs.into_iter().filter(|&(marked, _)| flags.contains(marked)).map(|(_, flag)| flag).collect()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Iq = 1,
    Spectrum = 2,
    Audio = 3,
}

/// What a chain measures before any gain. Each is `None` until it is known, and for a spectrum.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Levels {
    /// The power in the passband.
    pub signal_dbfs: Option<f32>,
    pub noise_dbfs_per_hz: Option<f32>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Header {
    pub kind: Kind,
    pub format: Format,
    pub stream: u32,
    /// Of the first sample, or of the row, counted from the source's index 0.
    pub index: u64,
    pub utc: Timestamp,
    /// What a chain is tuned to; the centre of a row's bin 0.
    pub frequency: Hz,
    /// A chain's sample rate; the width of all a row's bins together.
    pub rate: Hz,
    /// A stored number times this is the value.
    pub scale: f32,
    pub flags: Flags,
    /// Where in its row the payload starts. This and the next two are zero for a chain.
    pub first_bin: u32,
    pub bins: u32,
    pub interval: Duration,
    pub levels: Levels,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Frame<'a> {
    pub header: Header,
    pub payload: &'a [u8],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum FrameError {
    #[error("the bytes are not ozyd frames; is the output's framing \"raw\"?")]
    NotAFrame,
    #[error("the frame's {0} is {1}, which this version of ozyd does not know")]
    Unknown(&'static str, u8),
    #[error("the frame's header gives an impossible length")]
    Length,
}

impl Header {
    #[inline]
    pub fn encode(&self, payload_bytes: usize) -> [u8; HEADER_BYTES] {
        let (mut bytes, mut at) = ([0; HEADER_BYTES], 0);
        let mut put = |field: &[u8]| {
            bytes[at..at + field.len()].copy_from_slice(field);
            at += field.len();
        };
        put(&MAGIC);
        put(&[VERSION, HEADER_BYTES as u8, self.kind as u8, self.format as u8]);
        put(&(payload_bytes as u32).to_le_bytes());
        put(&self.stream.to_le_bytes());
        put(&self.index.to_le_bytes());
        put(&(self.utc.as_nanosecond().clamp(i64::MIN.into(), i64::MAX.into()) as i64).to_le_bytes());
        put(&self.frequency.microhertz().to_le_bytes());
        put(&self.rate.microhertz().to_le_bytes());
        put(&self.scale.to_le_bytes());
        put(&self.flags.bits().to_le_bytes());
        put(&self.first_bin.to_le_bytes());
        put(&self.bins.to_le_bytes());
        put(&(self.interval.as_nanos() as u64).to_le_bytes());
        put(&self.levels.signal_dbfs.unwrap_or(f32::NAN).to_le_bytes());
        put(&self.levels.noise_dbfs_per_hz.unwrap_or(f32::NAN).to_le_bytes());
        bytes
    }
}

impl Frame<'_> {
    pub fn encode(&self, out: &mut Vec<u8>) {
        out.extend_from_slice(&self.header.encode(self.payload.len()));
        out.extend_from_slice(self.payload);
    }

    /// Samples, or bins.
    pub fn samples(&self) -> usize {
        self.payload.len() / self.header.format.sample_bytes()
    }

    /// The payload with its scale applied: I and Q by turns, audio, or dBFS.
    pub fn values(&self) -> impl Iterator<Item = f32> {
        self.header.format.numbers(self.payload).map(|number| number * self.header.scale)
    }
}

/// The frame that `bytes` starts with and its length, or `None` while it is incomplete.
pub fn decode(bytes: &[u8]) -> Result<Option<(Frame<'_>, usize)>, FrameError> {
    if !MAGIC.starts_with(&bytes[..bytes.len().min(MAGIC.len())]) {
        return Err(FrameError::NotAFrame);
    }
    let Some(head) = bytes.first_chunk::<HEADER_BYTES>() else { return Ok(None) };
    if head[4] != VERSION {
        return Err(FrameError::Unknown("version", head[4]));
    }
    let word = |at: usize| u32::from_le_bytes(std::array::from_fn(|i| head[at + i]));
    let long = |at: usize| u64::from_le_bytes(std::array::from_fn(|i| head[at + i]));
    let level = |at: usize| Some(f32::from_bits(word(at))).filter(|level| !level.is_nan());
    let kind = [Kind::Iq, Kind::Spectrum, Kind::Audio].into_iter().find(|&kind| kind as u8 == head[6]);
    let format = Format::ALL.into_iter().find(|&format| format as u8 == head[7]);
    let header = Header {
        kind: kind.ok_or(FrameError::Unknown("kind", head[6]))?,
        format: format.ok_or(FrameError::Unknown("format", head[7]))?,
        stream: word(12),
        index: long(INDEX_AT),
        utc: Timestamp::from_nanosecond((long(UTC_AT) as i64).into()).expect("64 bits of nanoseconds are a valid time"),
        frequency: Hz::from_microhertz(long(FREQUENCY_AT) as i64),
        rate: Hz::from_microhertz(long(RATE_AT) as i64),
        scale: f32::from_bits(word(48)),
        flags: Flags::from_bits_truncate(word(FLAGS_AT)),
        first_bin: word(56),
        bins: word(60),
        interval: Duration::from_nanos(long(64)),
        levels: Levels { signal_dbfs: level(72), noise_dbfs_per_hz: level(76) },
    };
    let (start, length) = (usize::from(head[5]), word(LENGTH_AT) as usize);
    if start < HEADER_BYTES || length > MAX_PAYLOAD_BYTES || !length.is_multiple_of(header.format.sample_bytes()) {
        return Err(FrameError::Length);
    }
    Ok(bytes.get(start..start + length).map(|payload| (Frame { header, payload }, start + length)))
}

/// The frames, each with its bytes, in a buffer that this process encoded.
pub fn split(mut bytes: &[u8]) -> impl Iterator<Item = (Frame<'_>, &[u8])> {
    std::iter::from_fn(move || {
        let (frame, length) = decode(bytes).expect("our own frames are valid")?;
        Some((frame, bytes.split_off(..length)?))
    })
}

/// Makes one frame of a chain's two, if `next` is one frame that simply follows on from the one with the header `last`.
/// Both were encoded by this process. It returns the payload that must then follow the first one's.
pub fn merge<'a>(last: &mut [u8; HEADER_BYTES], next: &'a [u8]) -> Option<&'a [u8]> {
    let (head, payload) = next.split_first_chunk::<HEADER_BYTES>()?;
    let word = |head: &[u8; HEADER_BYTES], at| u32::from_le_bytes(std::array::from_fn(|i| head[at + i]));
    let long = |head: &[u8; HEADER_BYTES], at| i64::from_le_bytes(std::array::from_fn(|i| head[at + i]));
    let (length, sample_bytes) = (word(last, LENGTH_AT) as usize, Format::ALL[usize::from(head[7]) - 1].sample_bytes());
    let [samples, nanoseconds] = [INDEX_AT, UTC_AT].map(|at| long(head, at).wrapping_sub(long(last, at)));
    // A radio's clock is steered, so counting samples goes astray after a while.
    let samples_astray = nanoseconds as f64 * 1e-15 * long(head, RATE_AT) as f64 - samples as f64;
    let goes_on = word(head, LENGTH_AT) as usize == payload.len()
        && length + payload.len() <= MAX_PAYLOAD_BYTES
        && (samples as usize).wrapping_mul(sample_bytes) == length
        && samples_astray.abs() < 0.25
        && head[FREQUENCY_AT..FLAGS_AT] == last[FREQUENCY_AT..FLAGS_AT]
        && word(head, FLAGS_AT) == word(last, FLAGS_AT) & !Flags::AT_START.bits();
    goes_on.then(|| {
        last[LENGTH_AT..][..4].copy_from_slice(&((length + payload.len()) as u32).to_le_bytes());
        payload
    })
}

/// Flags the encoded frame that `bytes` starts with.
pub fn add_flags(bytes: &mut [u8], flags: Flags) {
    bytes[FLAGS_AT..].iter_mut().zip(flags.bits().to_le_bytes()).for_each(|(byte, bits)| *byte |= bits);
}

#[cfg(test)]
mod tests {
    use super::*;

    fn example() -> (Frame<'static>, Vec<u8>) {
        let header = Header {
            kind: Kind::Iq,
            format: Format::Cs16,
            stream: 7,
            index: 1 << 40,
            utc: "2026-01-01T00:00:00.000000001Z".parse().unwrap(),
            frequency: Hz::from_f64(7_074_000.001),
            rate: Hz::new(12_000),
            scale: 0.5,
            flags: Flags::GAP | Flags::CLIPPED,
            first_bin: 0,
            bins: 0,
            interval: Duration::ZERO,
            levels: Levels { signal_dbfs: Some(-73.0), noise_dbfs_per_hz: None },
        };
        let (frame, mut bytes) = (Frame { header, payload: &[2, 0, 0xfc, 0xff] }, Vec::new());
        frame.encode(&mut bytes);
        (frame, bytes)
    }

    #[test]
    fn a_frame_is_read_back_once_it_is_whole() {
        let (frame, bytes) = example();
        assert!((0..bytes.len()).all(|length| decode(&bytes[..length]) == Ok(None)));
        assert_eq!(decode(&bytes), Ok(Some((frame, 84))));
        assert_eq!(frame.values().collect::<Vec<_>>(), [1.0, -2.0]);
    }

    #[test]
    fn fields_that_a_later_version_appends_are_skipped() {
        let (frame, mut bytes) = example();
        bytes[5] += 8;
        bytes.splice(HEADER_BYTES..HEADER_BYTES, [9; 8]);
        assert_eq!(decode(&bytes), Ok(Some((frame, 92))));
    }

    #[test]
    fn a_huge_length_and_foreign_bytes_are_refused_at_once() {
        let (_, mut bytes) = example();
        bytes[11] = 0x7f;
        assert_eq!(decode(&bytes), Err(FrameError::Length));
        assert_eq!(decode(b"HT"), Err(FrameError::NotAFrame));
    }
}
