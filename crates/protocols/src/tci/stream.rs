//! Samples to binary messages.

use bytes::BufMut;

const HEADER_WORDS: usize = 16;

/// The numbers are those of the header.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SampleType {
    Int16 = 0,
    Int24 = 1,
    Int32 = 2,
    Float32 = 3,
}

impl SampleType {
    pub(super) fn named(name: &str) -> Option<Self> {
        let all = [("int16", Self::Int16), ("int24", Self::Int24), ("int32", Self::Int32), ("float32", Self::Float32)];
        all.into_iter().find(|&(listed, _)| listed == name).map(|(_, sample_type)| sample_type)
    }

    fn put(self, value: f32, out: &mut Vec<u8>) {
        let bytes = match self {
            Self::Float32 => return out.put_f32_le(value),
            Self::Int16 => 2,
            Self::Int24 => 3,
            Self::Int32 => 4,
        };
        let full_scale = 1i64 << (8 * bytes - 1);
        out.put_int_le(((value * full_scale as f32).round() as i64).clamp(-full_scale, full_scale - 1), bytes);
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct StreamFormat {
    pub rate: u32,
    pub sample_type: SampleType,
    pub channels: usize,
    /// In one message, all channels counted.
    pub values: usize,
}

/// One receiver's audio or I/Q.
#[derive(Default)]
pub struct StreamEncoder {
    /// The rate and the channels of `pending`.
    layout: (u32, usize),
    pending: Vec<f32>,
}

impl StreamEncoder {
    /// Each channel gets the same audio. It is kept within full scale, since clients do not limit it.
    pub fn audio(&mut self, receiver: usize, format: StreamFormat, samples: &[f32]) -> Vec<Vec<u8>> {
        let values = samples.iter().flat_map(|sample| std::iter::repeat_n(sample.clamp(-1.0, 1.0), format.channels));
        self.push(receiver, 1, format, values)
    }

    pub fn iq(&mut self, receiver: usize, format: StreamFormat, values: &[f32]) -> Vec<Vec<u8>> {
        self.push(receiver, 0, format, values.iter().copied())
    }

    fn push(
        &mut self,
        receiver: usize,
        kind: u32,
        format: StreamFormat,
        new: impl Iterator<Item = f32>,
    ) -> Vec<Vec<u8>> {
        let StreamFormat { rate, sample_type, channels, values } = format;
        if std::mem::replace(&mut self.layout, (rate, channels)) != (rate, channels) {
            self.pending.clear();
        }
        self.pending.extend(new);
        let header = [receiver as u32, rate, sample_type as u32, 0, 0, values as u32, kind, channels as u32];
        let message = |values: &[f32]| {
            let mut message: Vec<u8> = header.iter().flat_map(|word| word.to_le_bytes()).collect();
            message.resize(4 * HEADER_WORDS, 0);
            values.iter().for_each(|&value| sample_type.put(value, &mut message));
            message
        };
        let messages: Vec<_> = self.pending.chunks_exact(values).map(message).collect();
        self.pending.drain(..messages.len() * values);
        messages
    }
}
