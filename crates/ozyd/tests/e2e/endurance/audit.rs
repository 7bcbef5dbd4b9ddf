//! Follows an I/Q stream that holds one tone of -20 dBFS, and fails at any sample that is wrong and not marked.

use std::collections::VecDeque;
use std::f64::consts::TAU;
use std::ops::Range;

use ozyd_dsp::Complex64;
use ozyd_protocols::frame::Flags;

use crate::support::Received;

const AMPLITUDE: f64 = 0.1;
/// A slip of one sample at 192 kS/s turns a tone of 1 kHz by 0.03.
const TOLERANCE: f64 = 0.005 * AMPLITUDE;
/// A filter spreads an edge over less than this, on either side.
const SPREAD_SECONDS: f64 = 0.005;

/// Ranges in ascending order.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Stretches(pub Vec<Range<u64>>);

impl Stretches {
    pub fn add(&mut self, range: Range<u64>) {
        match self.0.last_mut() {
            Some(last) if last.end == range.start => last.end = range.end,
            _ => self.0.push(range),
        }
    }

    pub fn within(&self, range: &Range<u64>) -> u64 {
        let touching = self.0[self.0.partition_point(|it| it.end <= range.start)..].iter();
        touching.take_while(|it| it.start < range.end).map(|it| it.end.min(range.end) - it.start.max(range.start)).sum()
    }

    pub fn total(&self) -> u64 {
        self.within(&(0..u64::MAX))
    }
}

#[derive(Default)]
pub struct Audit {
    turns_per_sample: f64,
    spread: u64,
    /// From the first sample to the one that is due.
    pub span: Range<u64>,
    /// What came with the gap flag, and the outages within that.
    pub gaps: Stretches,
    /// Jumps in the index that follow a gap.
    pub outages: Stretches,
    /// Jumps that were flagged.
    pub missed: Stretches,
    pub phase_breaks: Vec<u64>,
    /// Samples that were compared with the tone.
    pub checked: u64,
    /// The tone at index 0, going by the samples since the last phase break.
    origin: Option<Complex64>,
    clean_from: u64,
    /// The latest samples, which an edge that is yet to come may have spoiled.
    waiting: VecDeque<Complex64>,
}

impl Audit {
    pub fn new(hertz: f64, rate: f64) -> Self {
        Self { turns_per_sample: hertz / rate, spread: (SPREAD_SECONDS * rate) as u64, ..Self::default() }
    }

    pub fn frame(&mut self, frame: &Received) {
        self.take(frame.header.index, frame.header.flags, &frame.values);
    }

    pub fn take(&mut self, index: u64, flags: Flags, values: &[f32]) {
        let (jump, end) = (self.span.end..index, index + values.len() as u64 / 2);
        if self.span.is_empty() {
            self.span.start = index;
        } else if flags.contains(Flags::MISSED) {
            assert!(!jump.is_empty(), "nothing was missed in {jump:?}");
            self.missed.add(jump.clone());
        } else if jump.start != jump.end {
            let follows_a_gap = self.gaps.0.last().is_some_and(|gap| gap.end == jump.start);
            assert!(follows_a_gap && !jump.is_empty(), "the index jumps over {jump:?}");
            self.outages.add(jump.clone());
            self.gaps.add(jump.clone());
        }
        if flags.contains(Flags::PHASE_BREAK) {
            self.phase_breaks.push(index);
            self.origin = None;
        }
        if self.span.is_empty() || !jump.is_empty() || flags.intersects(Flags::PHASE_BREAK | Flags::GAP) {
            self.waiting.clear();
            self.clean_from = index + self.spread;
        }
        self.span.end = end;
        if flags.contains(Flags::GAP) {
            self.gaps.add(index..end);
            self.clean_from = end + self.spread;
        }
        let samples = values.chunks_exact(2).map(|pair| Complex64::new(pair[0].into(), pair[1].into()));
        self.waiting.extend(samples.skip(self.clean_from.saturating_sub(index) as usize));
        self.compare();
    }

    fn compare(&mut self) {
        let turn = |samples: u64| Complex64::cis(TAU * (self.turns_per_sample * samples as f64).fract());
        let first = self.span.end - self.waiting.len() as u64;
        let (mut phase, step) = (turn(first), turn(1));
        let ready = self.waiting.len().saturating_sub(self.spread as usize);
        for (index, sample) in (first..).zip(self.waiting.drain(..ready)) {
            let expected = *self.origin.get_or_insert_with(|| sample.scale(AMPLITUDE / sample.norm()) / phase) * phase;
            assert!(
                (sample - expected).norm_sqr() < TOLERANCE * TOLERANCE,
                "sample {index} is {sample:.5} and not {expected:.5}; the last gap was {:?}, and break {:?}, and missed {:?}",
                self.gaps.0.last(),
                self.phase_breaks.last(),
                self.missed.0.last()
            );
            phase *= step;
        }
        self.checked += ready as u64;
    }
}

#[test]
fn it_catches_a_slip_a_zero_and_a_jump_unless_they_are_marked() {
    let tone: Vec<_> =
        crate::support::tone(1000.0, -20.0, 192e3).take(9001).flat_map(|it| [it.re as f32, it.im as f32]).collect();
    let passes = |index, flags, values: &[f32]| {
        std::panic::catch_unwind(|| {
            let mut audit = Audit::new(1000.0, 192e3);
            audit.take(0, Flags::empty(), &tone[..6000]);
            audit.take(index, flags, values);
        })
        .is_ok()
    };
    let (slipped, mut holed) = (&tone[6002..], tone[6000..].to_vec());
    holed[4000..4002].fill(0.0);
    assert!(passes(3000, Flags::empty(), &tone[6000..]));
    assert!(!passes(3000, Flags::empty(), slipped) && passes(3000, Flags::PHASE_BREAK, slipped));
    assert!(!passes(3001, Flags::empty(), slipped) && passes(3001, Flags::MISSED, slipped));
    assert!(!passes(3000, Flags::empty(), &holed) && passes(3000, Flags::GAP, &holed));
}
