//! Fills a replay's own small ring with the past, at the indices and with the timeline that it had live.

use std::io;
use std::sync::Arc;

use ozyd_archive::{Cursor, Read};
use ozyd_dsp::{Geometry, Hz};
use ozyd_ring::{Pace, Ring, Writer};

/// The receiver that a replay listens to.
#[derive(Clone, Copy)]
pub(super) struct Listening {
    pub receiver: usize,
    pub center: Hz,
    /// If the replay ends when the receiver leaves the centre: the index from which that counts.
    pub watched_from: Option<u64>,
}

pub(super) struct Feed {
    cursor: Cursor,
    /// `None` once the run has ended.
    writer: Option<Writer>,
    listening: Listening,
    has_been_on_center: bool,
}

impl Feed {
    /// It begins with the block that holds `index`.
    pub fn new(cursor: Cursor, geometry: &Geometry, index: u64, listening: Listening) -> io::Result<(Self, Arc<Ring>)> {
        let hop = geometry.hop as u64;
        let samples = 2 * (hop + geometry.layout.rows as u64);
        let (mut writer, ring) = Ring::create(geometry.layout, geometry.rate, samples, Pace::Live)?;
        writer.start_at(index / hop * hop);
        Ok((Self { cursor, writer: Some(writer), listening, has_been_on_center: false }, ring))
    }

    /// Copies what there is before `end`, and may wait for a disk. What the receiver took elsewhere becomes a gap.
    /// Returns the index at which it was found on another centre, if that ends the replay.
    pub fn fill(&mut self, end: u64) -> Option<u64> {
        let (Listening { receiver, center, watched_from }, mut moved_at) = (self.listening, None);
        while let Some(writer) = self.writer.as_mut().filter(|writer| writer.index() < end) {
            let excerpt = match self.cursor.read(writer.index()..end) {
                Read::Excerpt(excerpt) => excerpt,
                Read::Pending => break,
                Read::Ended => {
                    self.writer = None;
                    break;
                }
            };
            // A computed receiver has no centre of its own, and never moves.
            let tuned = excerpt.conditions.centers.get(receiver).copied().unwrap_or(Some(center));
            let (samples, is_on_center) = (&excerpt.samples, tuned == Some(center));
            self.has_been_on_center |= is_on_center && watched_from.is_some_and(|from| samples.end > from);
            if self.has_been_on_center && tuned.is_some() && !is_on_center {
                moved_at = moved_at.or(Some(samples.start));
            }
            let frames = if is_on_center { &excerpt.frames[..] } else { &[] };
            writer.append(samples.end - samples.start, frames, &excerpt.conditions).expect("nobody closes this ring");
        }
        moved_at
    }
}
