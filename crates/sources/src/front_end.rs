//! What the runtime may do with a receiver's hardware while it runs. Any driver can offer it.

use std::fmt;

use crossbeam_channel::Receiver;
use ozyd_dsp::Hz;
use ozyd_ring::Ring;

use crate::SettingError;

/// A receiver's position in its source: the fixed ones, then the spare ones, then the computed ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ReceiverId(pub usize);

/// The name that a receiver has unless it is computed.
impl fmt::Display for ReceiverId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "rx{}", self.0 + 1)
    }
}

/// What a front end can do, as far as that is known before it answers.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Capabilities {
    /// Spare ones are included.
    pub most_receivers: usize,
    /// Its one receiver follows a listener, as [`FrontEnd::window`] says.
    pub roams: bool,
    pub has_headphones: bool,
    /// The bandscope covers 0 Hz to this, or less on a board that turns out to be slower.
    pub bandscope_span: Option<Hz>,
}

/// A short stretch straight from the ADC.
pub struct AdcCapture {
    /// By the radio's own clock.
    pub adc_rate: Hz,
    pub samples: Vec<i16>,
}

/// `ring` is always the source's. While a receiver moves, the ring shows no centre for it until the new one holds.
pub trait FrontEnd: Send + Sync {
    /// The receivers that clients may tune.
    fn spares(&self) -> Vec<ReceiverId>;

    /// Where its only receiver is, if that is a spare one. It stays there when released, and anybody may listen to it.
    fn window(&self) -> Option<Hz> {
        None
    }

    /// The lowest and the highest centre that a receiver can have.
    fn range(&self) -> [Hz; 2];

    fn check_center(&self, center: Hz) -> Result<(), SettingError>;

    /// Moves a spare receiver near `center`, and returns the exact centre.
    fn tune_spare(&self, ring: &Ring, receiver: ReceiverId, center: Hz) -> Result<Hz, SettingError>;

    /// Nobody uses this spare receiver any more.
    fn release_spare(&self, ring: &Ring, receiver: ReceiverId);

    /// Moves a fixed receiver to `asked`, which comes to `exact`.
    fn move_receiver(&self, ring: &Ring, receiver: ReceiverId, asked: Hz, exact: Hz);

    /// Has the hardware send captures from its next start on. Those that the reader is too slow for are left out.
    fn bandscope_captures(&self) -> Option<Receiver<AdcCapture>> {
        None
    }

    /// Plays audio on the headphones, in the frames that the engine has packed it into.
    fn play(&self, _frames: &[u8]) {}
}
