//! Carries the marks and the times of a source's samples over to a chain's.

use std::ops::Range;

use jiff::Timestamp;
use ozyd_dsp::Hz;
use ozyd_protocols::frame::Flags;
use ozyd_ring::{Gain, Mark, Ring};

/// Different questions that are remembered. Chains of one filter follow one another, so few are needed.
const REMEMBERED: usize = 4;

/// A chain's samples that share their flags and their gain.
pub struct Stretch {
    pub samples: Range<u64>,
    pub flags: Flags,
    pub gain: Gain,
    /// That of the first.
    pub utc: Timestamp,
}

/// A chain's rate, and its samples.
type Question = (Hz, Range<u64>);

/// Most of a block's chains ask the same, so this asks the ring only once for all of them.
#[derive(Default)]
pub struct Stretches {
    answers: [(Option<Question>, Vec<Stretch>); REMEMBERED],
    newest: usize,
    marks: Vec<Mark>,
}

impl Stretches {
    /// Cuts a chain's `samples` where their flags or the gain change. `blanks` are gaps that the ring knows nothing of.
    pub fn of(&mut self, ring: &Ring, blanks: &[Range<u64>], rate: Hz, samples: Range<u64>) -> &[Stretch] {
        let is_common =
            blanks.iter().all(|blank| blank.end <= rate.rescale(samples.start.saturating_sub(1), ring.rate()));
        let question = is_common.then(|| (rate, samples.clone()));
        let known = self.answers.iter().position(|(asked, _)| is_common && *asked == question);
        let position = known.unwrap_or_else(|| {
            self.newest = (self.newest + 1) % REMEMBERED;
            let (asked, answer) = &mut self.answers[self.newest];
            answer.clear();
            for (mut rest, mut flags) in stretches(ring, blanks, rate, samples, &mut self.marks) {
                while !rest.is_empty() {
                    let (gain, until) = ring.gain(rate.rescale(rest.start, ring.rate()));
                    let is_last = until >= rate.rescale(rest.end, ring.rate());
                    let end = if is_last { rest.end } else { ring.rate().rescale(until, rate) };
                    let samples = rest.start..end.clamp(rest.start + 1, rest.end);
                    rest.start = samples.end;
                    answer.push(Stretch { utc: ring.utc(samples.start, rate), samples, flags, gain });
                    flags -= Flags::AT_START;
                }
            }
            *asked = question;
            self.newest
        });
        &self.answers[position].1
    }
}

/// A sample has the flags of its own instant. A mark that falls between two samples goes to the later one. `marks` is
/// scratch space.
fn stretches(
    ring: &Ring,
    blanks: &[Range<u64>],
    rate: Hz,
    samples: Range<u64>,
    marks: &mut Vec<Mark>,
) -> impl Iterator<Item = (Range<u64>, Flags)> {
    let [first, end] = [samples.start.saturating_sub(1), samples.end].map(|index| rate.rescale(index, ring.rate()));
    marks.clear();
    ring.marks(first..end + 1, marks);
    let touching = blanks.iter().filter(|blank| blank.end > first && blank.start <= end);
    marks.extend(touching.map(|blank| Mark { samples: blank.clone(), flag: ozyd_ring::Flags::GAP }));
    for mark in marks.iter_mut() {
        let [start, end] = [mark.samples.start, mark.samples.end].map(|index| ring.rate().rescale(index, rate));
        mark.samples = start..end.max(start + 1);
    }

    let mut at = samples.start;
    std::iter::from_fn(move || {
        let (start, mut end, mut flags) = (at, samples.end, Flags::empty());
        for mark in marks.iter() {
            let flag = Flags::from(mark.flag);
            if mark.samples.start > start {
                end = end.min(mark.samples.start);
            } else if Flags::AT_START.contains(flag) {
                flags |= if mark.samples.start == start { flag } else { Flags::empty() };
            } else if mark.samples.end > start {
                (end, flags) = (end.min(mark.samples.end), flags | flag);
            }
        }
        at = end;
        (start < end).then_some((start..end, flags))
    })
}

#[cfg(test)]
mod tests {
    use ozyd_dsp::{Encoding, Layout};
    use ozyd_ring::Pace;

    use super::*;

    #[test]
    fn marks_land_on_the_samples_of_their_instants_and_none_is_lost_between_two() {
        let (mut writer, ring) = Ring::create(Layout::bare(Encoding::Cs8, 1), Hz::new(1000), 4000, Pace::Live).unwrap();
        writer.push(&[0; 2 * 205], ozyd_ring::Flags::empty()).unwrap();
        writer.gap(100).unwrap();
        writer.flag_next(ozyd_ring::Flags::PHASE_BREAK);
        writer.push(&[0; 2 * 196], ozyd_ring::Flags::empty()).unwrap();
        writer.push(&[0; 2 * 3], ozyd_ring::Flags::OVERLOAD).unwrap();
        writer.push(&[0; 2 * 500], ozyd_ring::Flags::empty()).unwrap();

        let cut = |samples| stretches(&ring, &[], Hz::new(100), samples, &mut Vec::new()).collect::<Vec<_>>();
        let none = Flags::empty();
        assert_eq!(cut(0..51), [(0..21, none), (21..31, Flags::GAP), (31..51, Flags::PHASE_BREAK)]);
        assert_eq!(cut(51..90), [(51..52, Flags::OVERLOAD), (52..90, none)]);
        assert_eq!(cut(25..28), [(25..28, Flags::GAP)]);
    }
}
