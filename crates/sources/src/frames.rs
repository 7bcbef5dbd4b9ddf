//! HPSDR frames on their way into the ring: their status bytes are read, and their losses marked.

use std::time::Instant;

use ozyd_diagnostics::Tally;
use ozyd_hpsdr::{Frame, RadioStatus};
use ozyd_ring::{Closed, Flags, Writer};
use tracing::warn;

use crate::warnings::Warnings;

#[derive(Default)]
pub struct FrameWriter {
    /// The radio's last word on it, which stands for the frames that report on something else.
    overloaded: bool,
    warnings: Warnings,
    loss_warning: Tally,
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
        let (index, samples) = (writer.index(), frames * writer.ring().layout().rows as u64);
        writer.gap(samples)?;
        if !exact {
            writer.flag_next(Flags::PHASE_BREAK);
        }
        if self.loss_warning.add(1, Instant::now()).is_some() {
            let (about, total) = (if exact { "" } else { "about " }, writer.ring().totals().lost);
            warn!("{cause}: {about}{samples} samples lost at index {index}, {total} so far");
        }
        Ok(())
    }
}
