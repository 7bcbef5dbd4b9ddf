//! Fills in a chain's defaults, and shares the work between the engine and the stage.

use std::time::Duration;

use ozyd_dsp::{ChainPlan, ChainSpec, Hz, PlanError, Planner};

use crate::decimator::LowPass;
use crate::mode::Family;
use crate::{Gain, Mode, Settings, Threshold};

/// Gains and squelches change once a slice, which is 4 ms unless that is too few samples to have a peak.
const SLICES_A_SECOND: u32 = 250;
const SHORTEST_SLICE: u32 = 4;
/// The default edge of a sideband narrows to keep the opposite one out, but not to a filter longer than this one's.
const SHARPEST_DEFAULT: Hz = Hz::new(50);
const BROADCAST_AUDIO: Hz = Hz::new(15_000);
const LONGEST_DEEMPHASIS: Duration = Duration::from_millis(10);
/// Keeps the audio filter under a million taps.
const MOST_DECIMATION: u32 = 15_000;

/// A chain's settings as they are in force.
#[derive(Clone, Debug)]
pub struct StagePlan {
    pub mode: Mode,
    /// Of the output. The engine's is a whole multiple of it, so both share index 0 and no rate is approximate.
    pub rate: u32,
    /// From the chain's frequency. The engine's filter and tuning differ from that by `pitch`.
    pub passband: [Hz; 2],
    pub pitch: Hz,
    pub gain: Option<Gain>,
    pub squelch: Option<Threshold>,
    pub deemphasis: Option<Duration>,
    pub(crate) input: ChainSpec,
    /// How long the engine's filter rings after an impulse.
    pub(crate) ringing: Duration,
    pub(crate) low_pass: Option<LowPass>,
}

impl StagePlan {
    /// The most that the output trails the engine's.
    pub fn delay(&self) -> Duration {
        let slices = if self.is_sliced() { 1 + self.filter_slices() + usize::from(self.has_agc()) } else { 0 };
        Duration::from_secs_f64(slices as f64 / self.slices_a_second())
    }

    pub fn output_rate(&self) -> Hz {
        Hz::new(self.rate.into())
    }

    /// The numbers that make one sample of output.
    pub fn parts(&self) -> usize {
        if self.mode == Mode::Iq { 2 } else { 1 }
    }

    pub(crate) fn has_agc(&self) -> bool {
        self.gain == Some(Gain::Auto)
    }

    /// Plain I/Q has no need to wait for a whole slice.
    pub(crate) fn is_sliced(&self) -> bool {
        self.mode != Mode::Iq || self.has_agc() || self.squelch.is_some()
    }

    pub(crate) fn decimation(&self) -> usize {
        (self.input.rate / self.rate) as usize
    }

    /// In samples of output.
    pub(crate) fn slice(&self) -> usize {
        (self.rate / SLICES_A_SECOND).max(SHORTEST_SLICE) as usize
    }

    /// The hertz of noise that the filter passes.
    pub(crate) fn noise_bandwidth(&self) -> f32 {
        (self.passband[1] - self.passband[0] + self.input.transition).as_f64() as f32
    }

    pub(crate) fn slices_a_second(&self) -> f64 {
        f64::from(self.rate) / self.slice() as f64
    }

    /// The slices that cover `time`.
    pub(crate) fn slices(&self, time: Duration) -> u32 {
        (time.as_secs_f64() * self.slices_a_second()).ceil() as u32
    }

    /// The slices by which the audio filter looks ahead.
    pub(crate) fn filter_slices(&self) -> usize {
        self.low_pass.as_ref().map_or(0, |low_pass| low_pass.half().div_ceil(self.slice() * self.decimation()))
    }

    pub(crate) fn reach(&self) -> Hz {
        reach(self.passband)
    }
}

impl Settings {
    /// Plans a chain `offset` from the centre of `receiver`. An error names the key at fault.
    pub fn plan(
        &self,
        planner: &mut Planner,
        receiver: usize,
        offset: Hz,
    ) -> Result<(ChainPlan, StagePlan), PlanError> {
        let (mode, rate) = (self.mode, self.rate());
        let pitch = self.pitch.unwrap_or(mode.default_pitch(rate));
        let mut spec = ChainSpec { receiver, ..ChainSpec::iq(offset - pitch, rate) };
        let passband = match self.passband {
            None if mode == Mode::Iq => spec.clipped_to(planner.geometry()).passband,
            _ => self.needs(),
        };
        self.check(passband, pitch)?;
        spec.passband = passband.map(|end| end + pitch);
        spec.transition = self.transition.unwrap_or(self.default_transition(spec.passband));
        spec.stopband_db = self.stopband_db.unwrap_or(spec.stopband_db);

        let audio_band = self.audio_band(passband);
        if let Some(band) = audio_band {
            // Room for the filter, and for the second harmonic that an envelope has in a fade.
            spec.rate = self.multiple_of_rate(((reach(passband) + spec.transition) * 2).max(band * 4))?;
        }
        let chain = planner.chain(&spec)?;

        let default_gain = match mode.family() {
            Family::Sideband | Family::Am => Some(Gain::Auto),
            Family::Iq | Family::Fm => None,
        };
        let deemphasis = self.deemphasis.or(mode.default_deemphasis()).filter(|time| !time.is_zero());
        let low_pass = audio_band.map(|band| {
            let is_flat_fm = mode.family() == Family::Fm && deemphasis.is_none();
            let low_pass = if is_flat_fm { LowPass::for_differences } else { LowPass::new };
            let transition = (band / 4).max(Hz::new(rate.into()) / 100);
            low_pass(band.as_f64() / f64::from(spec.rate), transition.as_f64() / f64::from(spec.rate))
        });
        let (gain, squelch, ringing) = (self.gain.or(default_gain), self.squelch, chain.delay());
        Ok((
            chain,
            StagePlan { mode, rate, passband, pitch, gain, squelch, deemphasis, input: spec, ringing, low_pass },
        ))
    }

    /// The default edge narrows to what the passband leaves of the band, and of a sideband's way to 0 Hz.
    fn default_transition(&self, passband: [Hz; 2]) -> Hz {
        let widest = self.mode.default_filter(self.rate()).1;
        let transition = match self.mode.family() {
            Family::Iq => widest,
            Family::Sideband => widest.min(passband[0].abs().min(passband[1].abs()).max(SHARPEST_DEFAULT)),
            Family::Am | Family::Fm => return widest.min(reach(passband) / 2),
        };
        let room = Hz::new(self.rate().into()) / 2 - reach(passband);
        if room > Hz::ZERO { transition.min(room) } else { transition }
    }

    /// How far the audio is flat, in the modes that filter it.
    fn audio_band(&self, passband: [Hz; 2]) -> Option<Hz> {
        let band = reach(passband).min(Hz::new(self.rate().into()) * 2 / 5);
        match self.mode {
            Mode::Am | Mode::Sam | Mode::Fm => Some(band),
            Mode::Wfm => Some(band.min(BROADCAST_AUDIO)),
            Mode::Iq | Mode::Usb | Mode::Lsb | Mode::Cw => None,
        }
    }

    fn multiple_of_rate(&self, at_least: Hz) -> Result<u32, PlanError> {
        let (rate, needed) = (self.rate(), at_least.as_f64().ceil().max(1.0) as u32);
        let slowest = needed.div_ceil(MOST_DECIMATION);
        if rate < slowest {
            let cause = format!("{} with this filter cannot run at {rate} Hz", self.mode);
            return Err(PlanError::new("sample_rate", cause, format!("use at least {slowest}")));
        }
        Ok(needed.div_ceil(rate).saturating_mul(rate))
    }

    /// Refuses what makes no sense in this mode. The planner judges the filter itself.
    fn check(&self, [low, high]: [Hz; 2], pitch: Hz) -> Result<(), PlanError> {
        let mode = self.mode;
        let refuse = |key, cause: String, fix: &str| Err(PlanError::new(key, cause, fix));
        if self.pitch.is_some() && mode != Mode::Cw {
            return refuse("pitch", format!("{mode} has no pitch"), "leave it out, or use mode cw");
        }
        match self.deemphasis {
            Some(_) if mode.family() != Family::Fm => {
                return refuse(
                    "deemphasis",
                    format!("{mode} has no de-emphasis"),
                    "leave it out, or use mode fm or wfm",
                );
            }
            Some(time) if time > LONGEST_DEEMPHASIS => {
                let fix = "give a time constant of up to 10 ms with its unit, such as \"75 us\"";
                return refuse("deemphasis", format!("a de-emphasis of {time:?} would leave nothing"), fix);
            }
            _ => {}
        }
        let passband = format!("the passband from {low} to {high}");
        match mode {
            _ if self.rate() == 0 => refuse("sample_rate", "a chain cannot run at 0 Hz".into(), "use at least 1"),
            _ if low >= high => {
                refuse("passband", format!("{passband} is empty"), "give the lower end first, as in [-3000, -200]")
            }
            Mode::Usb if low < Hz::ZERO => {
                refuse("passband", format!("{passband} is not the upper sideband"), "use positive ends: [200, 3000]")
            }
            Mode::Lsb if high > Hz::ZERO => {
                refuse("passband", format!("{passband} is not the lower sideband"), "use negative ends: [-3000, -200]")
            }
            Mode::Cw if pitch <= Hz::ZERO || pitch + low <= Hz::ZERO => {
                let key = if self.pitch.is_some() { "pitch" } else { "passband" };
                let cause = format!("at a pitch of {pitch}, {passband} would fold over at 0 Hz");
                refuse(key, cause, &format!("use a pitch above {}, or narrow the passband", (-low).max(Hz::ZERO)))
            }
            Mode::Am | Mode::Sam | Mode::Fm | Mode::Wfm if low > Hz::ZERO || high < Hz::ZERO => {
                let fix = "give ends on both sides of `frequency`, as in [-4500, 4500]";
                refuse("passband", format!("{passband} leaves out the carrier"), fix)
            }
            Mode::Iq | Mode::Usb | Mode::Lsb | Mode::Cw | Mode::Am | Mode::Sam | Mode::Fm | Mode::Wfm => Ok(()),
        }
    }
}

fn reach([low, high]: [Hz; 2]) -> Hz {
    low.abs().max(high.abs())
}
