//! HPSDR frames on their way into the ring: their status bytes are read, and their losses marked.

use ozyd_hpsdr::{Frame, RadioStatus};
use ozyd_ring::{Closed, Flags, Writer};

use crate::live::LossMarker;
use crate::warnings::Warnings;

#[derive(Default)]
pub struct FrameWriter {
    /// The radio's last word on it, which stands for the frames that report on something else.
    overloaded: bool,
    warnings: Warnings,
    losses: LossMarker,
}

impl FrameWriter {
    pub fn push(&mut self, writer: &mut Writer, mut frames: &[Frame]) -> Result<(), Closed> {
        while !frames.is_empty() {
            let overloaded = self.overloaded;
            let changes =
                |frame| RadioStatus::of(frame).general.is_some_and(|general| general.adc_overload != overloaded);
            let (run, rest) = frames.split_at(frames.iter().position(changes).unwrap_or(frames.len()));
            writer.push(run.as_flattened(), if overloaded { Flags::OVERLOAD } else { Flags::empty() })?;
            self.overloaded ^= !rest.is_empty();
            frames = rest;
        }
        self.warnings.overloaded(self.overloaded);
        Ok(())
    }

    /// Marks `frames` as missing. Unless their number is `exact`, phase breaks after them.
    pub fn lose(&mut self, writer: &mut Writer, frames: u64, exact: bool, cause: &str) -> Result<(), Closed> {
        self.losses.lose(writer, frames * writer.ring().layout().rows as u64, exact, cause)
    }
}
