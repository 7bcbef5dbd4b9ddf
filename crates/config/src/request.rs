//! What a client asks for while the daemon runs.

use std::time::Duration;

use ozyd_audio::Settings;
use ozyd_dsp::Hz;
use ozyd_outputs::{Format, Framing};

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
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Wanted {
    Chain(Settings),
    View(View),
}

/// Rows of a spectrum, cut to the size of a screen.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct View {
    pub span: Hz,
    pub pixels: u32,
    pub interval: Duration,
}

impl Request {
    /// On any receiver, with stream id 0.
    pub fn new(frequency: Hz, wanted: Wanted, format: Format, framing: Framing) -> Self {
        Self { source: None, receiver: None, frequency, wanted, format, framing, id: 0 }
    }
}
