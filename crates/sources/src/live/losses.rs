//! A loss in the middle of a stream.

use std::time::Instant;

use ozyd_diagnostics::Tally;
use ozyd_ring::{Closed, Flags, Writer};
use tracing::warn;

#[derive(Default)]
pub struct LossMarker {
    warning: Tally,
}

impl LossMarker {
    /// Marks `samples` as missing. Unless their number is `exact`, phase breaks after them.
    pub fn lose(&mut self, writer: &mut Writer, samples: u64, exact: bool, cause: &str) -> Result<(), Closed> {
        let index = writer.index();
        writer.gap(samples)?;
        if !exact {
            writer.flag_next(Flags::PHASE_BREAK);
        }
        if self.warning.add(1, Instant::now()).is_some() {
            let (about, total) = (if exact { "" } else { "about " }, writer.ring().totals().lost);
            warn!("{cause}: {about}{samples} samples lost at index {index}, {total} so far");
        }
        Ok(())
    }
}
