//! What the engine asks of a CPU or a GPU.

use ozyd_dsp::Layout;
use ozyd_ring::Piece;

use crate::Roster;

/// A frame to the radio has the shape of one from it with a single receiver.
pub const HEADPHONE_FRAME_BYTES: usize = Layout::ozy(1).frame_bytes;
pub const HEADPHONE_FRAME_SAMPLES: usize = Layout::ozy(1).rows;

/// A back end has failed, and is of no further use.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct EngineError(pub String);

/// Some frames of one row of a spectrum.
#[derive(Clone, Copy, Debug)]
pub struct Span {
    /// A position in [`Roster::spectra`].
    pub spectrum: usize,
    pub frames: usize,
    /// The index at which the first frame's window starts, and the 32 fractional bits dropped from it.
    pub start: i64,
    pub fraction: u32,
    /// Samples from one frame to the next, with 32 fractional bits.
    pub spacing: u64,
    /// If these frames finish their row: where it goes in the block's output, and how many frames it averages.
    pub finish: Option<(usize, u64)>,
}

impl Span {
    pub fn frame_start(&self, frame: usize) -> i64 {
        self.start + ((u64::from(self.fraction) + frame as u64 * self.spacing) >> 32) as i64
    }
}

/// The work of one block.
#[derive(Clone, Copy, Debug)]
pub struct BlockWork<'a> {
    pub block: u64,
    pub spans: &'a [Span],
    /// Floats of output that the block fills.
    pub output_len: usize,
    /// Leaves out the chains that are not [being primed](crate::ChainEntry::is_priming).
    pub only_priming: bool,
}

/// A block is [`Backend::feed`] for each piece of its new samples, then [`Backend::submit`], and in the same order
/// [`Backend::collect`]. None of those three allocates.
pub trait Backend: Send {
    /// The hardware, for a person to read.
    fn name(&self) -> String;

    fn is_gpu(&self) -> bool {
        false
    }

    /// How many blocks may be submitted and not yet collected.
    fn depth(&self) -> usize;

    /// Runs `roster` from the block that starts at sample `index`; nothing is in flight. An entry whose serial
    /// was in the last roster keeps its state, and a new one starts from silence.
    fn install(&mut self, roster: &Roster, index: u64) -> Result<(), EngineError>;

    /// Forgets all signal, as if only zeros had come so far; nothing is in flight. Unfinished rows keep their sums.
    fn silence(&mut self) -> Result<(), EngineError>;

    /// Unpacks the samples from `index` into the block rings, and computes the computed receivers'. The
    /// piece's bytes last until its block is collected.
    fn feed(&mut self, index: u64, piece: Piece<'_>) -> Result<(), EngineError>;

    fn submit(&mut self, job: &BlockWork<'_>) -> Result<(), EngineError>;

    /// Waits for the oldest block, and returns its output as the roster lays it out.
    fn collect(&mut self) -> Result<&[f32], EngineError>;

    /// See [`crate::Engine::pack_headphones`].
    fn pack_headphones(&mut self, audio: &[f32], frames: &mut [u8]) -> Result<(), EngineError>;
}
