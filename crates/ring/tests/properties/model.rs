//! What a ring should hold, as plain lists that never wrap or forget.

use std::ops::Range;

use ozyd_ring::{Flags, Totals};

#[derive(Clone, Copy)]
pub struct Sample {
    /// Its frame and row, unless it never reached the ring.
    pub place: Option<(usize, usize)>,
    pub is_lost: bool,
    pub flags: Flags,
}

const MISSING: Sample = Sample { place: None, is_lost: false, flags: Flags::GAP };

pub struct Model {
    pub rate: usize,
    pub rows: usize,
    /// The frames that the memory has room for.
    pub capacity: usize,
    pub origin: usize,
    pub frames: Vec<Vec<u8>>,
    pub samples: Vec<Sample>,
    pub totals: Totals,
    /// For the next sample.
    pub next_flags: Flags,
}

impl Model {
    pub fn new(rate: usize, rows: usize, capacity: usize) -> Self {
        let (totals, next_flags) = Default::default();
        Self { rate, rows, capacity, origin: 0, frames: Vec::new(), samples: Vec::new(), totals, next_flags }
    }

    pub fn start_at(&mut self, index: usize) {
        (self.origin, self.samples, self.totals.samples) = (index, vec![MISSING; index], index as u64);
    }

    pub fn follow(&mut self, earlier: &Self) {
        let here = |count: u64| (count * self.rate as u64).div_ceil(earlier.rate as u64);
        let Totals { samples, lost, outage, gaps, overrun, overloaded } = earlier.totals;
        let [samples, lost, outage, overrun, overloaded] = [samples, lost, outage, overrun, overloaded].map(here);
        self.start_at(samples as usize);
        self.totals = Totals { samples, lost, outage, gaps, overrun, overloaded };
        if let Some((last, earlier)) = self.samples.last_mut().zip(earlier.samples.last()) {
            last.is_lost = earlier.is_lost;
        }
    }

    fn append(&mut self, sample: Sample) {
        self.samples.push(Sample { flags: sample.flags | std::mem::take(&mut self.next_flags), ..sample });
        self.totals.samples += 1;
    }

    /// The frame is dropped if it would replace the `held` one.
    pub fn push(&mut self, frame: &[u8], flags: Flags, held: Option<usize>) {
        if held.is_some_and(|held| held + self.capacity == self.frames.len()) {
            (0..self.rows).for_each(|_| self.append(MISSING));
            self.totals.overrun += self.rows as u64;
            return;
        }
        for row in 0..self.rows {
            self.append(Sample { place: Some((self.frames.len(), row)), is_lost: false, flags });
            self.totals.overloaded += u64::from(flags.contains(Flags::OVERLOAD));
        }
        self.frames.push(frame.to_vec());
    }

    pub fn gap(&mut self, samples: usize) {
        let start = self.gap_around(self.samples.len()).start;
        for _ in 0..samples {
            self.totals.lost += 1;
            self.totals.gaps += u64::from(self.samples.last().is_none_or(|last| !last.is_lost));
            self.totals.outage += u64::from(self.samples.len() >= start + 10 * self.rate);
            self.append(Sample { is_lost: true, ..MISSING });
        }
    }

    /// The samples before and from `index` that are marked as a gap, leaving out those before the origin.
    fn gap_around(&self, index: usize) -> Range<usize> {
        let is_gap = |sample: &&Sample| sample.flags.contains(Flags::GAP);
        let before = self.samples[self.origin..index].iter().rev().take_while(is_gap).count();
        index - before..index + self.samples[index..].iter().take_while(is_gap).count()
    }

    pub fn outage_at(&self, index: usize) -> Option<usize> {
        if index < self.origin {
            return Some(self.origin);
        }
        let gap = self.gap_around(index);
        (gap.contains(&index) && index >= gap.start + 10 * self.rate).then_some(gap.end)
    }

    /// The frame and row of a sample that can still be read.
    pub fn readable(&self, index: usize) -> Option<(usize, usize)> {
        self.samples.get(index)?.place.filter(|&(frame, _)| self.frames.len() - frame <= self.capacity / 16 * 15)
    }

    /// A reader that is not a trailing one got a zero for this sample.
    pub fn miss(&mut self, index: usize) {
        if let Some(sample) = self.samples.get_mut(index) {
            self.totals.overrun += u64::from(!sample.flags.contains(Flags::GAP));
            sample.flags |= Flags::GAP;
        }
    }

    /// The first index whose marks are still promised: two minutes before the oldest frame in memory.
    pub fn remembered_from(&self) -> usize {
        let oldest = Some((self.frames.len().saturating_sub(self.capacity), 0));
        self.samples.iter().rposition(|sample| sample.place == oldest).unwrap_or(0).saturating_sub(120 * self.rate)
    }
}
