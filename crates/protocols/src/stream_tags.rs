//! GNU Radio's stream tags, as its ZeroMQ blocks put them before a message's samples when Pass Tags is on.

use bytes::BufMut;
use ozyd_dsp::Hz;

use crate::frame::{Flags, Frame};

/// A magic number and the version.
const START: [u8; 3] = [0xf0, 0x5f, 1];

/// As much of GNU Radio's polymorphic types as the tags need. Unlike the header around them, they are big-endian.
enum Value {
    Truth(bool),
    Symbol(&'static str),
    Real(f64),
    Count(u64),
    /// Unix seconds and their fraction.
    Time(u64, f64),
}

impl Value {
    fn put(&self, out: &mut Vec<u8>) {
        match *self {
            Self::Truth(is_true) => out.put_u8((!is_true).into()),
            Self::Symbol(name) => {
                out.put_u8(2);
                out.put_u16(name.len() as u16);
                out.put_slice(name.as_bytes());
            }
            Self::Real(number) => {
                out.put_u8(4);
                out.put_f64(number);
            }
            Self::Count(count) => {
                out.put_u8(0x0b);
                out.put_u64(count);
            }
            Self::Time(seconds, fraction) => {
                out.put_u8(0x0c);
                out.put_u32(2);
                Self::Count(seconds).put(out);
                Self::Real(fraction).put(out);
            }
        }
    }
}

/// Tags one reader's frames of a chain.
#[derive(Default)]
pub struct Tagger {
    /// The index that follows the last frame, and that frame's frequency.
    expected: Option<(u64, Hz)>,
    is_in_gap: bool,
}

impl Tagger {
    /// The body of the frame's message. As from a USRP, time, rate and frequency come at the start and after a break.
    pub fn tag(&mut self, frame: &Frame) -> Vec<u8> {
        let (header, mut tags) = (&frame.header, Vec::new());
        let expected = self.expected.replace((header.index.wrapping_add(frame.samples() as u64), header.frequency));
        if expected != Some((header.index, header.frequency)) || header.flags.intersects(Flags::AT_START) {
            let time = Value::Time(header.utc.as_second() as u64, f64::from(header.utc.subsec_nanosecond()) / 1e9);
            let [rate, frequency] = [header.rate, header.frequency].map(|hertz| Value::Real(hertz.as_f64()));
            tags.extend([("rx_time", time), ("rx_rate", rate), ("rx_freq", frequency)]);
        }
        let missed = expected.map_or(0, |(index, _)| header.index.saturating_sub(index));
        tags.extend((missed > 0).then_some(("missed", Value::Count(missed))));
        let is_in_gap = header.flags.contains(Flags::GAP);
        if std::mem::replace(&mut self.is_in_gap, is_in_gap) != is_in_gap {
            tags.push(("gap", Value::Truth(is_in_gap)));
        }

        let mut body = START.to_vec();
        body.put_u64_le(header.index);
        body.put_u64_le(tags.len() as u64);
        for (key, value) in tags {
            body.put_u64_le(header.index);
            [Value::Symbol(key), value, Value::Symbol("ozyd")].iter().for_each(|part| part.put(&mut body));
        }
        body.put_slice(frame.payload);
        body
    }
}
