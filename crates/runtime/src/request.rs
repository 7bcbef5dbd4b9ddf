//! What a client asks for.

use std::time::Duration;

use jiff::Timestamp;
use ozyd_audio::{Mode, Settings};
use ozyd_dsp::Hz;
use ozyd_outputs::Framing;
pub use ozyd_pipeline::view::View;
use ozyd_protocols::Format;

#[derive(Clone, Debug, PartialEq)]
pub struct Request {
    /// `None` is whichever covers the frequency, and likewise `receiver`.
    pub source: Option<String>,
    pub receiver: Option<String>,
    /// A chain's, or the middle of a view.
    pub frequency: Hz,
    pub wanted: Wanted,
    pub format: Format,
    /// A raw client cannot be told what it missed, so it is given up if it falls behind. It hears silence in an outage.
    pub framing: Framing,
    /// The stream id in its frames.
    pub id: u32,
    /// `None` starts with the next block.
    pub rewind: Option<Rewind>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Wanted {
    Chain(Settings),
    View(View),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Rewind {
    pub start: Start,
    /// The past comes at the speed of the air, rather than as fast as the client reads.
    pub paced: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Start {
    At(Timestamp),
    Ago(Duration),
    /// So long ago, or as long ago as is held.
    UpTo(Duration),
}

/// The part of a request that says what to compute. A stream keeps it, to be planned again after a reload.
#[derive(Clone, Debug)]
pub(crate) struct Tuning {
    pub receiver: Option<String>,
    pub frequency: Hz,
    pub wanted: Wanted,
}

impl Request {
    /// On any receiver, with stream id 0.
    pub fn new(frequency: Hz, wanted: Wanted, format: Format, framing: Framing) -> Self {
        Self { source: None, receiver: None, frequency, wanted, format, framing, id: 0, rewind: None }
    }

    pub(crate) fn tuning(&self) -> Tuning {
        Tuning { receiver: self.receiver.clone(), frequency: self.frequency, wanted: self.wanted }
    }
}

impl Wanted {
    /// Those that suit it, the default first.
    pub fn formats(&self) -> &'static [Format] {
        match self {
            Self::Chain(settings) if settings.mode == Mode::Iq => &[Format::Cf32, Format::Cs16, Format::Cu8],
            Self::Chain(_) => &[Format::F32, Format::S16, Format::Ulaw],
            Self::View(_) => &[Format::U8, Format::F32],
        }
    }

    /// What a receiver must cover, from the frequency. A view may hang over the edges.
    pub(crate) fn needs(&self) -> [Hz; 2] {
        match self {
            Self::Chain(settings) => settings.needs(),
            Self::View(_) => [Hz::ZERO; 2],
        }
    }
}
