//! Picks the bursts out of a chain's frames.

use std::collections::VecDeque;
use std::time::Duration;

use ozyd_protocols::frame::{self, Flags, Header};

/// The longest that frames wait for the noise to be known.
const UNDECIDED: Duration = Duration::from_secs(10);

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Trigger {
    pub above_noise_db: f32,
    pub before: Duration,
    pub after: Duration,
}

/// What the recorder is to do, in order.
pub enum TriggerAction {
    Begin,
    Frame(Vec<u8>),
    End,
}

/// Its frames must come from a publisher that [reports peaks](crate::Publisher::report_peaks).
pub struct Gate {
    above_noise_db: f32,
    /// In samples.
    before: u64,
    after: u64,
    most_undecided: u64,
    /// The latest frames that were judged, for a lead-in.
    recent: VecDeque<HeldBytes>,
    undecided: VecDeque<HeldBytes>,
    /// During a burst: the quiet samples that would end it.
    left: Option<u64>,
}

struct HeldBytes {
    header: Header,
    samples: u64,
    bytes: Vec<u8>,
}

impl Gate {
    pub fn new(trigger: Trigger, samples_per_second: f64) -> Self {
        let [before, after, most_undecided] = [trigger.before, trigger.after, UNDECIDED]
            .map(|time| (time.as_secs_f64() * samples_per_second).ceil() as u64);
        let (recent, undecided, left) = Default::default();
        Self { above_noise_db: trigger.above_noise_db, before, after, most_undecided, recent, undecided, left }
    }

    pub fn is_open(&self) -> bool {
        self.left.is_some()
    }

    pub fn pass(&mut self, frames: &[u8]) -> Vec<TriggerAction> {
        let mut actions = Vec::new();
        for (frame, bytes) in frame::split(frames) {
            let header = frame.header;
            self.undecided.push_back(HeldBytes { header, samples: frame.samples() as u64, bytes: bytes.to_vec() });
            let noise = header.levels.noise_dbfs_per_hz;
            let is_due = |held: &HeldBytes| noise.is_some() || header.index - held.header.index > self.most_undecided;
            let due = self.undecided.iter().take_while(|held| is_due(held)).count();
            for held in Vec::from_iter(self.undecided.drain(..due)) {
                self.judge(held, noise, &mut actions);
            }
        }
        actions
    }

    fn judge(&mut self, held: HeldBytes, noise: Option<f32>, actions: &mut Vec<TriggerAction>) {
        let Header { index, flags, levels, .. } = held.header;
        let is_interrupted = self.recent.back().is_some_and(|last| last.header.index + last.samples != index);
        self.recent.retain(|earlier| !is_interrupted && earlier.header.index + earlier.samples + self.before > index);
        let is_loud = levels.signal_dbfs.zip(noise).is_some_and(|(peak, noise)| peak - noise >= self.above_noise_db);
        if is_loud && self.left.replace(self.after).is_none() {
            actions.push(TriggerAction::Begin);
            actions.extend(self.recent.iter().map(|earlier| TriggerAction::Frame(earlier.bytes.clone())));
        }
        if let Some(left) = &mut self.left {
            actions.push(TriggerAction::Frame(held.bytes.clone()));
            if !is_loud && !flags.contains(Flags::GAP) {
                *left = left.saturating_sub(held.samples);
                actions.extend(self.left.take_if(|left| *left == 0).map(|_| TriggerAction::End));
            }
        }
        self.recent.push_back(held);
    }
}
