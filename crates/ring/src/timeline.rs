//! What is known about each sample index: its time, and what happened to it.

use std::collections::VecDeque;
use std::ops::Range;

use jiff::{SignedDuration, Timestamp};
use ozyd_dsp::Hz;

bitflags::bitflags! {
    /// What happened to a stretch of samples.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Flags: u16 {
        /// Input was missing, and zeros stand in for it.
        const GAP = 1;
        /// The ADC clipped.
        const OVERLOAD = 2;
        /// Phase does not follow on from the sample before: the radio restarted, or a gap's length is an estimate.
        const PHASE_BREAK = 4;
        /// UTC was set anew here.
        const TIME_STEP = 8;
    }
}

impl Flags {
    /// Those that mark an instant.
    pub const AT_START: Self = Self::PHASE_BREAK.union(Self::TIME_STEP);
}

/// One flag on a stretch of a source's samples.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mark {
    pub samples: Range<u64>,
    pub flag: Flags,
}

/// A stretch for which a receiver stayed on one centre. It ends at `u64::MAX` while it lasts.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tuned {
    pub samples: Range<u64>,
    pub center: Hz,
}

/// What lies between the antenna and the samples.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Gain {
    /// The front end's gain less its attenuators, if it has any that ozyd knows of.
    pub db: Option<f64>,
    /// The dBm at the antenna that give 0 dBFS at a gain of 0 dB, if the source is calibrated.
    pub calibration_db: Option<f64>,
}

impl Gain {
    /// What to add to dBFS for dBm at the antenna.
    pub fn dbm_offset(self) -> Option<f64> {
        Some(self.calibration_db? - self.db.unwrap_or_default())
    }
}

/// UTC runs on a straight line from `index` to the next anchor.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Anchor {
    pub index: u64,
    pub utc: Timestamp,
    pub samples_per_second: f64,
}

impl Anchor {
    /// The time of a point `fraction` of a sample past `index`.
    pub fn utc_at(&self, index: u64, fraction: f64) -> Timestamp {
        let seconds = (index.wrapping_sub(self.index) as i64 as f64 + fraction) / self.samples_per_second;
        self.utc.checked_add(SignedDuration::from_secs_f64(seconds)).unwrap_or(Timestamp::MAX)
    }
}

/// All that a timeline says of a stretch of samples in which none of it changes.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Conditions {
    pub anchor: Anchor,
    /// Those of [`Flags::AT_START`] are for its first sample alone.
    pub flags: Flags,
    pub gain: Gain,
    /// For each receiver of the layout. `None` while it is being retuned, or not in use.
    pub centers: Vec<Option<Hz>>,
}

pub struct Timeline {
    /// Never empty; ascending.
    anchors: VecDeque<Anchor>,
    /// For each flag, disjoint ranges in ascending order.
    flagged: [VecDeque<Range<u64>>; Flags::all().bits().count_ones() as usize],
    /// For each receiver, in ascending order. Between them it was being retuned, or not in use.
    tuned: Vec<VecDeque<Tuned>>,
    /// Each holds from its index to the next one's. Never empty; ascending.
    gains: VecDeque<(u64, Gain)>,
}

impl Timeline {
    pub fn new(origin: Anchor) -> Self {
        let gains = [(0, Gain::default())].into();
        Self { anchors: [origin].into(), flagged: Default::default(), tuned: Vec::new(), gains }
    }

    pub fn anchor(&mut self, anchor: Anchor) {
        self.anchors.retain(|earlier| earlier.index < anchor.index);
        self.anchors.push_back(anchor);
    }

    /// The time of a point `fraction` of a sample past `index`.
    pub fn utc(&self, index: u64, fraction: f64) -> Timestamp {
        self.anchors[self.next_anchor(index) - 1].utc_at(index, fraction)
    }

    /// The position of the first anchor after the one that holds for `index`.
    fn next_anchor(&self, index: u64) -> usize {
        self.anchors.partition_point(|anchor| anchor.index <= index).max(1)
    }

    /// Those at `index`, and the index at which they next change.
    pub fn conditions(&self, index: u64, receivers: usize) -> (Conditions, u64) {
        let (next, (gain, mut until)) = (self.next_anchor(index), self.gain(index));
        until = self.anchors.get(next).map_or(until, |anchor| anchor.index.min(until));
        let mut flags = Flags::empty();
        for (flag, ranges) in Flags::all().iter().zip(&self.flagged) {
            for range in ranges.range(ranges.partition_point(|range| range.end <= index)..).take(2) {
                let holds = range.start <= index;
                flags |= if holds { flag } else { Flags::empty() };
                if !(holds && Flags::AT_START.contains(flag)) {
                    until = until.min(if holds { range.end } else { range.start });
                }
            }
        }
        let centers = Vec::from_iter((0..receivers).map(|receiver| {
            let tuned = self.tuned_from(receiver, index)?;
            let holds = tuned.samples.start <= index;
            until = until.min(if holds { tuned.samples.end } else { tuned.samples.start });
            holds.then_some(tuned.center)
        }));
        (Conditions { anchor: self.anchors[next - 1], flags, gain, centers }, until)
    }

    /// Makes `conditions` hold from `index` on, but for the flags that last.
    pub fn set_conditions(&mut self, index: u64, conditions: &Conditions) {
        if self.anchors.back() != Some(&conditions.anchor) {
            self.anchor(conditions.anchor);
        }
        self.mark(index..index + 1, conditions.flags & Flags::AT_START);
        self.set_gain(index, conditions.gain);
        for (receiver, &center) in conditions.centers.iter().enumerate() {
            if self.tuned(receiver, index).map(|tuned| tuned.center) != center {
                self.tune(receiver, index, center);
            }
        }
    }

    pub fn mark(&mut self, samples: Range<u64>, flags: Flags) {
        for flag in flags {
            let ranges = &mut self.flagged[flag.bits().trailing_zeros() as usize];
            let first = ranges.partition_point(|range| range.end < samples.start);
            let last = ranges.partition_point(|range| range.start <= samples.end);
            let touching = ranges.drain(first..last);
            let merged = touching.fold(samples.clone(), |a, b| a.start.min(b.start)..a.end.max(b.end));
            ranges.insert(first, merged);
        }
    }

    /// The marks that touch `samples`, whole, flag by flag.
    pub fn marks(&self, samples: Range<u64>) -> impl Iterator<Item = Mark> {
        Flags::all().iter().zip(&self.flagged).flat_map(move |(flag, ranges)| {
            let first = ranges.partition_point(|range| range.end <= samples.start);
            let touching = ranges.range(first..).take_while(move |range| range.start < samples.end);
            touching.map(move |range| Mark { samples: range.clone(), flag })
        })
    }

    pub fn tune(&mut self, receiver: usize, index: u64, center: Option<Hz>) {
        self.tuned.resize_with(self.tuned.len().max(receiver + 1), VecDeque::new);
        let stretches = &mut self.tuned[receiver];
        stretches.truncate(stretches.partition_point(|tuned| tuned.samples.start < index));
        if let Some(last) = stretches.back_mut() {
            last.samples.end = last.samples.end.min(index);
        }
        stretches.extend(center.map(|center| Tuned { samples: index..u64::MAX, center }));
    }

    pub fn tuned(&self, receiver: usize, index: u64) -> Option<Tuned> {
        self.tuned_from(receiver, index).filter(|tuned| tuned.samples.start <= index).cloned()
    }

    /// The stretch that holds `index`, or else the next.
    fn tuned_from(&self, receiver: usize, index: u64) -> Option<&Tuned> {
        let stretches = self.tuned.get(receiver)?;
        stretches.get(stretches.partition_point(|tuned| tuned.samples.end <= index))
    }

    pub fn set_gain(&mut self, index: u64, gain: Gain) {
        self.gains.retain(|&(earlier, _)| earlier < index);
        if self.gains.back().is_none_or(|&(_, before)| before != gain) {
            self.gains.push_back((index, gain));
        }
    }

    /// The gain at `index`, and the index at which it next changes, or `u64::MAX`.
    pub fn gain(&self, index: u64) -> (Gain, u64) {
        let next = self.gains.partition_point(|&(from, _)| from <= index).max(1);
        (self.gains[next - 1].1, self.gains.get(next).map_or(u64::MAX, |&(from, _)| from))
    }

    pub fn forget_before(&mut self, index: u64) {
        while self.gains.get(1).is_some_and(|&(next, _)| next <= index) {
            self.gains.pop_front();
        }
        while self.anchors.get(1).is_some_and(|next| next.index <= index) {
            self.anchors.pop_front();
        }
        for stretches in &mut self.tuned {
            stretches.drain(..stretches.partition_point(|tuned| tuned.samples.end <= index));
        }
        for ranges in &mut self.flagged {
            ranges.drain(..ranges.partition_point(|range| range.end <= index));
        }
    }
}
