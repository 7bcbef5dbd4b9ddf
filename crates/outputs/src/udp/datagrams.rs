//! What a frame becomes on the wire.

use std::borrow::Cow;

use ozyd_protocols::difi::{Context, Encoder};

use crate::Framing;
use ozyd_protocols::frame::{Flags, Frame};

pub struct Datagrams {
    framing: Framing,
    difi: Encoder,
    /// The index that the next frame has if nothing is missing.
    expected: Option<u64>,
}

impl Datagrams {
    pub fn new(framing: Framing, stream: u32) -> Self {
        Self { framing, difi: Encoder::new(stream), expected: None }
    }

    /// `bytes` are those of the whole frame.
    pub fn of<'a>(&mut self, frame: &Frame<'a>, bytes: &'a [u8]) -> impl Iterator<Item = Cow<'a, [u8]>> + use<'a> {
        let (context, data) = match self.framing {
            Framing::Framed => (None, bytes.into()),
            Framing::Raw | Framing::Zmq | Framing::TaggedZmq => (None, frame.payload.into()),
            Framing::Difi => {
                let time = frame.header.utc.as_duration().try_into().unwrap_or_default();
                let context = self.context(frame);
                (self.difi.context(context, time), self.difi.data(frame.payload, time).into())
            }
        };
        context.map(Cow::Owned).into_iter().chain([data])
    }

    fn context(&mut self, frame: &Frame) -> Context {
        let header = &frame.header;
        let expected = self.expected.replace(header.index + frame.samples() as u64);
        Context {
            frequency: header.frequency,
            rate: header.rate,
            reference_db: 20.0 * (header.scale * header.format.full_scale()).log10(),
            sample_loss: header.flags.contains(Flags::GAP) || expected.is_some_and(|index| index != header.index),
            over_range: header.flags.intersects(Flags::OVERLOAD | Flags::CLIPPED),
        }
    }
}
