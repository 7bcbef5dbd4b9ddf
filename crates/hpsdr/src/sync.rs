//! Finds whole frames in a stream of bytes that may start anywhere and be damaged anywhere.

use ozyd_dsp::Layout;

use crate::{FRAME_BYTES, Frame, SYNC};

/// Samples can hold the sync pattern, so a new alignment must show it this many times, a frame apart.
const CONFIRMATIONS: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Found<'a> {
    Frames(&'a [Frame]),
    /// Bytes that stood for this many `frames`. Unless `exact`, some came or went, and it is the nearest number.
    Damage {
        frames: u64,
        exact: bool,
    },
}

/// What follows the bytes at hand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// More, at no cost: the last frame waits for the next one's sync.
    More,
    /// More, but later: a frame that ends just here is passed on at once.
    Pause,
    /// Nothing.
    Last,
}

enum Lock {
    Held,
    /// Sync was lost `skipped` bytes ago, at the start of `suspect` if that frame had its own.
    Lost {
        skipped: u64,
        suspect: Option<Box<Frame>>,
    },
    /// There has been no frame yet. Part of one at the start is no damage.
    Never {
        skipped: u64,
    },
}

pub struct FrameSync {
    layout: Layout,
    pending: Vec<u8>,
    lock: Lock,
}

impl FrameSync {
    pub fn new(layout: Layout) -> Self {
        Self { layout, pending: Vec::new(), lock: Lock::Never { skipped: 0 } }
    }

    /// Takes the next `bytes`, and tells `sink` in order what they complete.
    pub fn feed<E>(
        &mut self,
        bytes: &[u8],
        ending: Ending,
        mut sink: impl FnMut(Found<'_>) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut pending = std::mem::take(&mut self.pending);
        pending.extend_from_slice(bytes);
        let mut rest = &pending[..];
        while self.search(&mut rest, ending, &mut sink)? && self.follow(&mut rest, ending, &mut sink)? {}
        let used = pending.len() - rest.len();
        pending.drain(..used);
        self.pending = pending;
        Ok(())
    }

    /// Passes on the frames that the next one's sync vouches for. True if sync was then lost.
    fn follow<E>(
        &mut self,
        rest: &mut &[u8],
        ending: Ending,
        sink: &mut impl FnMut(Found<'_>) -> Result<(), E>,
    ) -> Result<bool, E> {
        let (frames, _) = rest.as_chunks::<FRAME_BYTES>();
        let starts_well = sync_at(rest, 0) != Some(false);
        let vouched = |next: &usize| match sync_at(rest, next * FRAME_BYTES) {
            Some(found) => found,
            None => ending != Ending::More,
        };
        let good = if starts_well { (1..=frames.len()).take_while(vouched).count() } else { 0 };
        if good > 0 {
            sink(Found::Frames(&frames[..good]))?;
        }
        *rest = &rest[good * FRAME_BYTES..];
        if !starts_well {
            self.lock = Lock::Lost { skipped: 0, suspect: None };
        } else if sync_at(rest, FRAME_BYTES) == Some(false) {
            self.lock = Lock::Lost { skipped: 1, suspect: Some(Box::new(frames[good])) };
            *rest = &rest[1..];
        }
        Ok(!matches!(self.lock, Lock::Held))
    }

    /// Skips to the next frame, and reports what lay between. True if there is one.
    fn search<E>(
        &mut self,
        rest: &mut &[u8],
        ending: Ending,
        sink: &mut impl FnMut(Found<'_>) -> Result<(), E>,
    ) -> Result<bool, E> {
        const FRAME: u64 = FRAME_BYTES as u64;
        let (skipped, suspect, was_held) = match &mut self.lock {
            Lock::Held => return Ok(true),
            Lock::Lost { skipped, suspect } => (skipped, suspect.as_deref(), true),
            Lock::Never { skipped } => (skipped, None, false),
        };
        let lookahead = if ending == Ending::Last { FRAME_BYTES } else { CONFIRMATIONS * FRAME_BYTES };
        let candidates = (rest.len() + 1).saturating_sub(lookahead);
        let start = (0..candidates).find(|&at| {
            let in_step = was_held && (*skipped + at as u64).is_multiple_of(FRAME);
            starts_frames(&rest[at..], if in_step { 1 } else { CONFIRMATIONS })
        });
        let passed = start.unwrap_or(if ending == Ending::Last { rest.len() } else { candidates });
        *skipped += passed as u64;
        *rest = &rest[passed..];
        if start.is_none() && ending != Ending::Last {
            return Ok(false);
        }

        let between_frames = was_held && start.is_some();
        let exact = !between_frames || (*skipped > 0 && skipped.is_multiple_of(FRAME));
        let mut frames = if between_frames { ((*skipped + FRAME / 2) / FRAME).max(1) } else { *skipped / FRAME };
        if let Some(frame) = suspect.filter(|frame| exact && ends_cleanly(frame, self.layout)) {
            sink(Found::Frames(std::slice::from_ref(frame)))?;
            frames -= 1;
        }
        if frames > 0 {
            sink(Found::Damage { frames, exact })?;
        }
        self.lock = Lock::Held;
        Ok(start.is_some())
    }
}

/// Whether the sync pattern is at `offset`; `None` if the bytes end before they tell.
fn sync_at(bytes: &[u8], offset: usize) -> Option<bool> {
    let there = &bytes[offset.min(bytes.len())..(offset + SYNC.len()).min(bytes.len())];
    if SYNC.starts_with(there) { (there.len() == SYNC.len()).then_some(true) } else { Some(false) }
}

/// Whether the first `count` frames, as far as there are bytes, begin with sync and a status address that exists.
fn starts_frames(bytes: &[u8], count: usize) -> bool {
    let begins_well = |frame: &[u8]| sync_at(frame, 0) != Some(false) && frame.get(3).is_none_or(|c0| c0 >> 3 < 8);
    bytes.chunks(FRAME_BYTES).take(count).all(begins_well)
}

/// Whatever overwrote the next frame's sync may have begun in this one. If so, its last row is one repeated byte,
/// or its padding or microphone is noise.
fn ends_cleanly(frame: &Frame, layout: Layout) -> bool {
    let (rows, padding) = frame[layout.header_bytes..].split_at(layout.rows * layout.row_stride);
    let (first, last) = (&rows[..layout.row_stride], &rows[rows.len() - layout.row_stride..]);
    let microphone = |row: &[u8]| i16::from_be_bytes([row[row.len() - 2], row[row.len() - 1]]);
    last.iter().any(|&byte| byte != last[0])
        && padding.iter().all(|&byte| byte == 0)
        && microphone(first).abs_diff(microphone(last)) < 64
}

#[cfg(test)]
mod tests {
    use rand::rngs::SmallRng;
    use rand::{Rng, SeedableRng};

    use super::*;

    /// Twenty frames that hold their own number, and a false sync pattern at one place in two of every three.
    fn capture() -> Vec<u8> {
        let frame = |n: u8| {
            let mut frame = [&[0x7f, 0x7f, 0x7f, 0, 0, 0, 0, 0][..], &[n, 1, 2, 3, 4, 5, 0, 0].repeat(63)].concat();
            if !n.is_multiple_of(3) {
                frame[403..406].copy_from_slice(&SYNC);
            }
            frame
        };
        (0..20).flat_map(frame).collect()
    }

    /// The places in the timeline that are damage, having checked that every other holds its own frame, unharmed.
    fn lost(bytes: &[u8], expected: std::ops::Range<usize>) -> (Vec<usize>, bool) {
        let (clean, mut rng) = (capture(), SmallRng::seed_from_u64(4));
        let outcomes = [1, 100, 700, 20_000].map(|longest_read| {
            let (mut sync, mut rest) = (FrameSync::new(Layout::ozy(1)), bytes);
            let (mut next, mut lost, mut all_exact) = (expected.start, Vec::new(), true);
            while !rest.is_empty() {
                let read = rest.split_off(..rng.random_range(1..=longest_read).min(rest.len())).unwrap();
                let ending = if rest.is_empty() { Ending::Last } else { Ending::More };
                let Ok(()) = sync.feed::<std::convert::Infallible>(read, ending, |found| {
                    match found {
                        Found::Frames(frames) => {
                            assert!(clean[next * 512..].starts_with(frames.as_flattened()), "frames from {next}");
                            next += frames.len();
                        }
                        Found::Damage { frames, exact } => {
                            lost.extend(next..next + frames as usize);
                            next += frames as usize;
                            all_exact &= exact;
                        }
                    }
                    Ok(())
                });
            }
            assert_eq!(next, expected.end);
            (lost, all_exact)
        });
        assert!(outcomes.iter().all(|outcome| *outcome == outcomes[0]), "{outcomes:?} depends on the reads");
        outcomes[0].clone()
    }

    fn edited(range: std::ops::Range<usize>, with: impl IntoIterator<Item = u8>) -> (Vec<usize>, bool) {
        let mut bytes = capture();
        bytes.splice(range, with);
        lost(&bytes, 0..20)
    }

    #[test]
    fn a_stream_may_start_and_end_anywhere() {
        assert_eq!(lost(&capture(), 0..20), (vec![], true));
        for cut in (1..512).step_by(17).chain([510, 511]) {
            assert_eq!(lost(&capture()[512 + cut..19 * 512 + cut], 2..19), (vec![], true), "cut at {cut}");
        }
    }

    #[test]
    fn overwritten_bytes_cost_just_the_frames_that_they_touch() {
        let mut rng = SmallRng::seed_from_u64(5);
        assert_eq!(edited(2560..2561, [0]), (vec![5], true));
        assert_eq!(edited(2560..3584, [0; 1024]), (vec![5, 6], true));
        assert_eq!(edited(2700..3700, [0; 1000]), (vec![5, 6, 7], true));
        assert_eq!(edited(2700..3700, rng.random::<[u8; 1000]>()), (vec![5, 6, 7], true));
        assert_eq!(edited(0..3, [0; 3]), (vec![0], true));
        assert_eq!(edited(19 * 512..20 * 512, [9; 512]), (vec![19], true));
    }

    #[test]
    fn bytes_that_come_or_go_keep_the_timeline_but_make_it_an_estimate() {
        assert_eq!(edited(2600..2900, []), (vec![5], false));
        assert_eq!(edited(3000..3100, []), (vec![5, 6], false));
        assert_eq!(edited(2600..2600, [0x7f; 37]), (vec![5], false));
    }

    #[test]
    fn a_pause_holds_no_frame_back() {
        let mut frames = 0;
        let Ok(()) =
            FrameSync::new(Layout::ozy(1)).feed::<std::convert::Infallible>(&capture(), Ending::Pause, |found| {
                let Found::Frames(found) = found else { panic!("{found:?}") };
                frames += found.len();
                Ok(())
            });
        assert_eq!(frames, 20);
    }
}
