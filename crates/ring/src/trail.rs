//! Reading the past, in a way that neither the writer nor any other reader can notice.

use std::ops::Range;
use std::sync::atomic::Ordering;

use parking_lot::MutexGuard;

use crate::reader::{FramePosition, locate, oldest_frame};
use crate::{Piece, Ring};

/// Takes copies, and holds nothing. The writer does not wait for a copy, however slow: it overwrites those bytes
/// with atomic stores, and the copy is then thrown away.
#[derive(Default)]
pub(crate) struct Trail {
    copy: Vec<u8>,
}

impl Trail {
    #[allow(unsafe_code)]
    pub fn read(&mut self, ring: &Ring, samples: Range<u64>) -> Piece<'_> {
        let mut state = ring.state.lock();
        let (place, count) = locate(ring, &state, samples);
        if let Some(FramePosition { frame, skip, bytes }) = place {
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
        Piece::Zeros { samples: count as usize }
    }
}

#[cfg(test)]
mod tests {
    use ozyd_dsp::{Encoding, Hz, Layout};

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
        let mut reader = Reader::trailing(ring.clone());
        writer.push(&[1; 2 * 100], Flags::empty()).unwrap();
        assert_eq!(read(&mut reader, 0..10), [1; 10]);
        writer.push(&[2; 2 * 300], Flags::empty()).unwrap();
        assert_eq!(read(&mut reader, 248..252), [0, 0, 2, 2]);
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
    fn a_copy_by_conditions_has_the_same_timeline() {
        let create = || Ring::create(Layout::bare(Encoding::Cs8, 1), Hz::new(100), 149, Pace::Live).unwrap();
        let ((mut writer, ring), (mut copier, copy)) = (create(), create());
        writer.push(&[1; 2 * 10], Flags::empty()).unwrap();
        writer.gap(5).unwrap();
        writer.set_time("2001-02-03T04:05:06Z".parse().unwrap(), 101.0);
        writer.flag_next(Flags::TIME_STEP);
        writer.push(&[2; 2 * 4], Flags::empty()).unwrap();
        writer.push(&[3; 2 * 6], Flags::OVERLOAD).unwrap();
        ring.set_gain(22, crate::Gain { db: Some(6.0), calibration_db: None });
        for (index, center) in [(1, Some(7)), (3, None), (4, Some(14))] {
            ring.tune(0, index, center.map(Hz::new));
        }
        let (mut reader, mut edges) = (Reader::trailing(ring.clone()), Vec::new());
        while let index @ ..25 = copier.index() {
            let (conditions, until) = ring.conditions(index);
            let frames = if let Piece::Data { frames, .. } = reader.read(index..until) { frames } else { &[] };
            copier.append(until - index, frames, &conditions).unwrap();
            edges.push(until);
        }
        assert_eq!(edges, [1, 3, 4, 10, 15, 19, 22, 25]);
        assert!((0..25).all(|index| ring.conditions(index) == copy.conditions(index)));
        assert_eq!(read(&mut Reader::new(copy), 0..25), read(&mut reader, 0..25));
    }
}
