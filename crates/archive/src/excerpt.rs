//! A stretch of a source's frames, taken out of its ring or its archive.

use std::ops::Range;

use ozyd_ring::{Conditions, Flags, Piece, Reader};

#[derive(Default)]
pub struct Excerpt {
    pub samples: Range<u64>,
    pub conditions: Conditions,
    /// Whole ones. A gap has none.
    pub frames: Vec<u8>,
}

/// The ring no longer holds the samples before this index.
pub(crate) struct Overwritten(pub u64);

impl Excerpt {
    /// Becomes the first stretch of `wanted`. It may reach further to end a frame or a gap, but not past `newest`.
    pub(crate) fn take(&mut self, reader: &mut Reader, wanted: Range<u64>, newest: u64) -> Result<(), Overwritten> {
        let (start, rows) = (wanted.start, reader.ring().layout().rows as u64);
        let (conditions, until) = reader.ring().conditions(start);
        if conditions.flags.contains(Flags::GAP) {
            self.make_gap(start..until.min(newest), conditions);
            return Ok(());
        }
        let end = start + (until.min(wanted.end) - start).next_multiple_of(rows);
        match reader.read(start..end.min(newest)) {
            Piece::Data { frames, skip: 0, samples } => {
                self.frames.clear();
                self.frames.extend_from_slice(frames);
                (self.samples, self.conditions) = (start..start + samples as u64, conditions);
            }
            // Only a first read can start inside a frame.
            Piece::Data { skip, .. } => self.make_gap(start..start + rows - skip as u64, conditions),
            Piece::Zeros { .. } => {
                let (Piece::Zeros { samples } | Piece::Data { samples, .. }) = reader.read(start..newest);
                return Err(Overwritten(start + samples as u64));
            }
        }
        reader.release(self.samples.end);
        Ok(())
    }

    pub(crate) fn make_gap(&mut self, samples: Range<u64>, conditions: Conditions) {
        (self.samples, self.conditions) = (samples, conditions);
        self.conditions.flags |= Flags::GAP;
        self.frames.clear();
    }
}
