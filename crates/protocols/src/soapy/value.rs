//! A frame of tagged values. Big-endian, and every value starts with its tag, nested ones too.

use std::collections::BTreeMap;

use bytes::{Buf, BufMut};

use crate::{Decoded, Violation};

const OPENING: &[u8] = b"SRPC";
const CLOSING: &[u8] = b"CPRS";
const VERSION: u32 = 0x400;
const HEAD_BYTES: usize = 12;
const MAX_FRAME_BYTES: usize = 1 << 14;
/// A float is a whole number of this many bits, and an exponent.
const MANTISSA_BITS: i32 = 53;

#[derive(Clone, Copy)]
pub(super) enum Tag {
    Char = 0,
    Bool = 1,
    Int = 2,
    Long = 3,
    Float = 4,
    Complex = 5,
    Text = 6,
    Range = 7,
    Ranges = 8,
    Texts = 9,
    Floats = 10,
    Kwargs = 11,
    KwargsList = 12,
    Exception = 13,
    Void = 14,
    Call = 15,
    Ints = 16,
    ArgInfos = 18,
}

/// What a reply can hold.
#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    Void,
    Char(u8),
    Bool(bool),
    Int(i32),
    Float(f64),
    Complex([f64; 2]),
    Text(String),
    Texts(&'static [&'static str]),
    Floats(Vec<f64>),
    /// From, to and step, which is 0 for any.
    Range([f64; 3]),
    Ranges(Vec<[f64; 3]>),
    Kwargs(Vec<(&'static str, String)>),
    /// A list of one set of arguments.
    Found(Vec<(&'static str, String)>),
    NoArgInfos,
    /// The client's call throws this.
    Exception(String),
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::Text(text.into())
    }
}

impl Value {
    fn encode(&self, out: &mut Vec<u8>) {
        let mut nest = |tag: Tag, values: &[Self]| {
            out.push(tag as u8);
            values.iter().for_each(|value| value.encode(out));
        };
        let list = |items: Vec<Self>| [vec![Self::Int(items.len() as i32)], items].concat();
        match self {
            Self::Void => nest(Tag::Void, &[]),
            Self::Char(byte) => out.extend([Tag::Char as u8, *byte]),
            Self::Bool(flag) => out.extend([Tag::Bool as u8, u8::from(*flag)]),
            Self::Int(number) => {
                out.push(Tag::Int as u8);
                out.put_i32(*number);
            }
            Self::Float(number) => {
                let exponent = if number.is_normal() { (number.abs().to_bits() >> 52) as i32 - 1022 } else { 0 };
                nest(Tag::Float, &[Self::Int(exponent)]);
                out.push(Tag::Long as u8);
                out.put_i64((number * 2f64.powi(MANTISSA_BITS - exponent)) as i64);
            }
            Self::Complex(parts) => nest(Tag::Complex, &parts.map(Self::Float)),
            Self::Text(text) => {
                nest(Tag::Text, &[Self::Int(text.len() as i32)]);
                out.extend(text.bytes());
            }
            Self::Texts(texts) => nest(Tag::Texts, &list(texts.iter().map(|&text| text.into()).collect())),
            Self::Floats(numbers) => nest(Tag::Floats, &list(numbers.iter().copied().map(Self::Float).collect())),
            Self::Range(range) => nest(Tag::Range, &range.map(Self::Float)),
            Self::Ranges(ranges) => nest(Tag::Ranges, &list(ranges.iter().copied().map(Self::Range).collect())),
            Self::Kwargs(pairs) => {
                nest(Tag::Kwargs, &[Self::Int(pairs.len() as i32)]);
                pairs.iter().flat_map(|(key, value)| [*key, value]).for_each(|text| Self::from(text).encode(out));
            }
            Self::Found(pairs) => nest(Tag::KwargsList, &list(vec![Self::Kwargs(pairs.clone())])),
            Self::NoArgInfos => nest(Tag::ArgInfos, &list(Vec::new())),
            Self::Exception(message) => nest(Tag::Exception, &[message.as_str().into()]),
        }
    }
}

/// The frame that carries `values`.
pub fn reply(values: &[Value]) -> Vec<u8> {
    let mut body = Vec::new();
    values.iter().for_each(|value| value.encode(&mut body));
    let length = (HEAD_BYTES + body.len() + CLOSING.len()) as u32;
    [OPENING, &VERSION.to_be_bytes(), &length.to_be_bytes(), &body, CLOSING].concat()
}

/// The frame, on a log connection, that makes a client print `text` as a warning.
pub fn warning(text: &str) -> Vec<u8> {
    const LEVEL: u8 = 4;
    reply(&[Value::Char(LEVEL), text.into()])
}

/// The values of a request, read in the order and as the types that its call has.
pub(super) struct Arguments<'a>(&'a [u8]);

impl<'a> Arguments<'a> {
    pub fn decode(bytes: &'a [u8]) -> Decoded<Self> {
        if !OPENING.starts_with(&bytes[..bytes.len().min(OPENING.len())]) {
            return Err(Violation::Foreign("SoapyRemote's protocol"));
        }
        let Some(length) = bytes.get(8..HEAD_BYTES).map(|mut field| field.get_u32() as usize) else { return Ok(None) };
        if length > MAX_FRAME_BYTES {
            return Err(Violation::TooLong(MAX_FRAME_BYTES));
        }
        let Some(frame) = bytes.get(..length) else { return Ok(None) };
        let body = frame.get(HEAD_BYTES..).and_then(|rest| rest.strip_suffix(CLOSING));
        Ok(Some((Self(body.ok_or(Violation::Malformed)?), length)))
    }

    pub fn tagged(&mut self, tag: Tag) -> Result<&mut Self, Violation> {
        if self.0.try_get_u8()? == tag as u8 { Ok(self) } else { Err(Violation::Malformed) }
    }

    pub fn char(&mut self) -> Result<u8, Violation> {
        Ok(self.tagged(Tag::Char)?.0.try_get_u8()?)
    }

    pub fn int(&mut self) -> Result<i32, Violation> {
        Ok(self.tagged(Tag::Int)?.0.try_get_i32()?)
    }

    pub fn long(&mut self) -> Result<i64, Violation> {
        Ok(self.tagged(Tag::Long)?.0.try_get_i64()?)
    }

    pub fn float(&mut self) -> Result<f64, Violation> {
        let exponent = self.tagged(Tag::Float)?.int()?.saturating_sub(MANTISSA_BITS);
        Ok(self.long()? as f64 * 2f64.powi(exponent))
    }

    pub fn text(&mut self) -> Result<&'a str, Violation> {
        let length = self.tagged(Tag::Text)?.int()? as usize;
        self.0.split_off(..length).and_then(|bytes| str::from_utf8(bytes).ok()).ok_or(Violation::Malformed)
    }

    pub fn ints(&mut self) -> Result<Vec<i32>, Violation> {
        (0..self.tagged(Tag::Ints)?.int()?).map(|_| self.int()).collect()
    }

    pub fn kwargs(&mut self) -> Result<BTreeMap<&'a str, &'a str>, Violation> {
        (0..self.tagged(Tag::Kwargs)?.int()?).map(|_| Ok((self.text()?, self.text()?))).collect()
    }
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng, rngs::SmallRng};

    use super::*;

    #[test]
    fn a_float_is_a_mantissa_of_53_bits_and_an_exponent() {
        assert_eq!(
            reply(&[Value::Float(1.0)]),
            b"SRPC\0\0\x04\0\0\0\0\x1f\x04\x02\0\0\0\x01\x03\0\x10\0\0\0\0\0\0CPRS"
        );
        let mut rng = SmallRng::seed_from_u64(1);
        for number in (0..1000).map(|_| rng.random_range(-1.0..1.0) * 10f64.powi(rng.random_range(-9..12))).chain([0.0])
        {
            let frame = reply(&[Value::Float(number)]);
            assert_eq!(Arguments::decode(&frame).unwrap().unwrap().0.float(), Ok(number));
        }
    }
}
