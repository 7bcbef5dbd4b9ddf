//! Reading the past, in a way that neither the writer nor any other reader can notice.

use std::ops::Range;
use std::sync::atomic::Ordering;

use ozyd_dsp::Hz;
use parking_lot::MutexGuard;

use crate::reader::{FramePosition, locate, oldest_frame};
use crate::{Piece, Ring};

/// Takes copies, and holds nothing. The writer does not wait for a copy, however slow: it overwrites those bytes
/// with atomic stores, and the copy is then thrown away.
pub(crate) struct Trail {
    /// A receiver, and the centre that it must have had.
    tuned: Option<(usize, Hz)>,
    copy: Vec<u8>,
    pub missing: Vec<Range<u64>>,
}

impl Trail {
    pub fn new(tuned: Option<(usize, Hz)>) -> Self {
        Self { tuned, copy: Vec::new(), missing: Vec::new() }
    }

    #[allow(unsafe_code)]
    pub fn read(&mut self, ring: &Ring, mut samples: Range<u64>) -> Piece<'_> {
        let mut state = ring.state.lock();
        let (newest, mut is_tuned) = (state.totals.samples, true);
        if let Some((receiver, center)) = self.tuned {
            let next = state.timeline.tuned_from(receiver, samples.start);
            let under_way = next.filter(|tuned| tuned.samples.start <= samples.start);
            let until = under_way.map(|tuned| tuned.samples.end).or(next.map(|tuned| tuned.samples.start));
            samples.end = samples.end.min(until.unwrap_or(u64::MAX));
            is_tuned = under_way.is_some_and(|tuned| tuned.center == center);
        }
        let (place, count) = locate(ring, &state, samples.clone());
        if let Some(FramePosition { frame, skip, bytes }) = place.filter(|_| is_tuned) {
            state.copying.push(bytes.clone());
            MutexGuard::unlocked(&mut state, || {
                // SAFETY: a write that is under way is in the margin, where `locate` finds nothing. Later ones see
                // these bytes in `copying`, and are atomic.
                let shared = unsafe { ring.memory.atomic(bytes.clone()) };
                self.copy.clear();
                self.copy.extend(shared.iter().map(|byte| byte.load(Ordering::Relaxed)));
            });
            let entry = state.copying.iter().position(|copied| *copied == bytes).expect("it was added above");
            state.copying.swap_remove(entry);
            // The writer gets to a frame only once it is older than this.
            if frame >= oldest_frame(ring, &state) {
                return Piece::Data { frames: &self.copy, skip, samples: count as usize };
            }
        }
        drop(state);
        let missing = samples.start..(samples.start + count).min(newest);
        self.missing.extend(Some(missing).filter(|missing| !missing.is_empty()));
        Piece::Zeros { samples: count as usize }
    }
}

#[cfg(test)]
mod tests {
    use ozyd_dsp::{Encoding, Layout};

    use crate::{Flags, Pace, Reader};

    use super::*;

    /// The I of each sample.
    fn read(reader: &mut Reader, samples: Range<u64>) -> Vec<u8> {
        let mut seen = Vec::new();
        while let start = samples.start + seen.len() as u64
            && start < samples.end
        {
            match reader.read(start..samples.end) {
                Piece::Data { frames, skip, samples } => seen.extend(frames.iter().step_by(2).skip(skip).take(samples)),
                Piece::Zeros { samples } => seen.extend(vec![0; samples]),
            }
        }
        seen
    }

    #[test]
    fn being_lapped_costs_the_writer_and_the_timeline_nothing() {
        let (mut writer, ring) = Ring::create(Layout::bare(Encoding::Cs8, 1), Hz::new(100), 149, Pace::Live).unwrap();
        let mut reader = Reader::trailing(ring.clone(), None);
        writer.push(&[1; 2 * 100], Flags::empty()).unwrap();
        assert_eq!(read(&mut reader, 0..10), [1; 10]);
        writer.push(&[2; 2 * 300], Flags::empty()).unwrap();
        assert_eq!(read(&mut reader, 248..252), [0, 0, 2, 2]);
        assert_eq!(Vec::from_iter(reader.missing().flatten()), [248, 249]);
        assert_eq!((ring.totals().overrun, ring.flags(0..400)), (0, Flags::empty()));
    }

    #[test]
    fn a_copy_that_never_ends_costs_the_writer_nothing() {
        let (mut writer, ring) = Ring::create(Layout::bare(Encoding::Cs8, 1), Hz::new(100), 149, Pace::Live).unwrap();
        ring.state.lock().copying.push(31..207);
        let sent = Vec::from_iter((0..=255).chain(0..=255));
        writer.push(&Vec::from_iter(sent.iter().flat_map(|&value| [value, 0])), Flags::empty()).unwrap();
        assert_eq!(read(&mut Reader::new(ring.clone()), 362..512), sent[362..]);
        assert_eq!(ring.totals().overrun, 0);
    }

    #[test]
    fn another_frequency_reads_as_missing() {
        let (mut writer, ring) = Ring::create(Layout::bare(Encoding::Cs8, 1), Hz::new(100), 149, Pace::Live).unwrap();
        writer.push(&[1; 2 * 10], Flags::empty()).unwrap();
        for (index, center) in [(1, Some(7)), (3, None), (4, Some(14)), (6, Some(7)), (8, None)] {
            ring.tune(0, index, center.map(Hz::new));
        }
        let mut reader = Reader::trailing(ring, Some((0, Hz::new(7))));
        assert_eq!(read(&mut reader, 0..10), [0, 1, 1, 0, 0, 0, 1, 1, 0, 0]);
        assert_eq!(Vec::from_iter(reader.missing().flatten()), [0, 3, 4, 5, 8, 9]);
    }
}
