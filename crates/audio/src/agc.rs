//! Automatic gain: it looks one slice ahead, so it never overshoots, and then it hangs.

use std::time::Duration;

use pulp::Simd;

use crate::{StagePlan, lanes};

/// Where peaks are put: -6 dBFS.
const TARGET: f32 = 0.5;
/// The level under which the gain stops growing: it is then 140 dB.
const FLOOR: f32 = TARGET * 1e-7;
/// Peaks within 1 dB of the level are that level, so a steady signal gets a steady gain.
const MARGIN: f32 = 1.12;
/// A rise of up to 6 dB counts however short it is. Ducking for each would distort noise and crowded bands.
const SMALL_RISE: f32 = 2.0;
const HANG: Duration = Duration::from_secs(1);
const DECAY_DB_A_SECOND: f64 = 30.0;
/// A rise is static unless it outlasts this, plus the filter's ringing up to `LONGEST_RINGING`.
const CRASH: Duration = Duration::from_millis(16);
const LONGEST_RINGING: Duration = Duration::from_millis(80);
/// A rise is over after this much calm, which is longer than a period of a deep voice.
const CALM: Duration = Duration::from_millis(12);

pub struct Agc {
    hang_slices: u32,
    crash_slices: u32,
    calm_slices: u32,
    decay: f32,
    /// The peak of what has lasted.
    level: f32,
    /// Slices since the signal last reached `level`.
    hung: u32,
    rise: Option<Rise>,
    /// The slice that waits for the next, the gain at its start, and the most that it can take.
    held: Vec<f32>,
    gain: f32,
    held_limit: f32,
    /// Whether each of the last slices, newest first, turned the gain far down from the level's.
    ducked: [bool; 3],
}

/// Something above the level. It turns the gain down at once, but becomes the level only if it lasts.
struct Rise {
    peak: f32,
    /// The peak of its weakest loud slice: this much has lasted, whatever crashed on top of it.
    base: f32,
    loud_slices: u32,
    calm_slices: u32,
}

impl Agc {
    pub fn new(plan: &StagePlan) -> Self {
        Self {
            hang_slices: plan.slices(HANG),
            crash_slices: plan.slices(CRASH + plan.ringing.min(LONGEST_RINGING)),
            calm_slices: plan.slices(CALM),
            decay: 10f64.powf(-DECAY_DB_A_SECOND / 20.0 / plan.slices_a_second()) as f32,
            level: FLOOR,
            hung: 0,
            rise: None,
            held: vec![0.0; plan.slice() * plan.parts()],
            gain: TARGET / FLOOR,
            held_limit: TARGET / FLOOR,
            ducked: [false; 3],
        }
    }

    /// Swaps `slice` for the one before it, levelled. A slice in a gap teaches it nothing.
    #[inline(always)]
    pub fn process<S: Simd>(&mut self, simd: S, slice: &mut Vec<f32>, in_gap: bool) {
        let peak = lanes::peak(simd, slice);
        if !in_gap {
            self.follow(peak);
        }
        let limit = TARGET / self.level.max(peak).max(self.rise.as_ref().map_or(0.0, |rise| rise.peak));
        let gain = limit.min(self.held_limit);
        std::mem::swap(slice, &mut self.held);
        lanes::ramp(slice, self.gain, gain);
        (self.gain, self.held_limit) = (gain, limit);
        self.ducked = [limit * SMALL_RISE * self.level < TARGET, self.ducked[0], self.ducked[1]];
    }

    /// Whether a sudden rise had a part in the gain of the slice that came out last.
    pub fn has_ducked(&self) -> bool {
        self.ducked.contains(&true)
    }

    #[inline(always)]
    fn follow(&mut self, peak: f32) {
        if peak > self.level * MARGIN {
            let rise = self.rise.take().unwrap_or(Rise { peak, base: peak, loud_slices: 0, calm_slices: 0 });
            let (peak, base, loud_slices) = (rise.peak.max(peak), rise.base.min(peak), rise.loud_slices + 1);
            if loud_slices > self.crash_slices {
                self.hold(if peak <= base * SMALL_RISE { peak } else { base });
            } else {
                self.rise = Some(Rise { peak, base, loud_slices, calm_slices: 0 });
            }
        } else if let Some(rise) = &mut self.rise {
            rise.calm_slices += 1;
            let over = self.rise.take_if(|rise| rise.calm_slices >= self.calm_slices);
            if let Some(rise) = over.filter(|rise| rise.peak <= self.level * SMALL_RISE) {
                self.hold(rise.peak);
            }
        } else if peak * MARGIN >= self.level {
            self.hold(self.level.max(peak));
        } else if self.hung < self.hang_slices {
            self.hung += 1;
        } else {
            self.level = (self.level * self.decay).max(peak).max(FLOOR);
        }
    }

    fn hold(&mut self, level: f32) {
        (self.level, self.hung) = (level, 0);
    }
}
