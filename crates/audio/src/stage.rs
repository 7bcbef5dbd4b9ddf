//! One chain's way from the engine's I/Q to its output.

use std::collections::VecDeque;
use std::sync::{Arc, LazyLock};

use ozyd_dsp::Complex32;
use pulp::{Arch, Simd, WithSimd};

use crate::agc::Agc;
use crate::dc_block::DcBlock;
use crate::demodulator::Demodulator;
use crate::mode::Family;
use crate::slicer::Slicer;
use crate::squelch::Squelch;
use crate::{Gain, Meter, Noise, StagePlan, lanes};

const LEVEL_SECONDS: f32 = 0.05;

static ARCH: LazyLock<Arch> = LazyLock::new(Arch::new);

/// Output sample *n* is the signal at *n* / rate, as in the engine: the stage's own delay is taken out.
pub struct Stage {
    plan: StagePlan,
    slicer: Slicer,
    path: Path,
    /// The indices that come next. There is no input's before the start, or after a break.
    next_input: Option<u64>,
    next_output: u64,
}

/// What each slice goes through, in order.
struct Path {
    meter: Arc<Meter>,
    level_samples: f32,
    /// The highest power since it was last taken.
    peak: f32,
    demodulator: Demodulator,
    agc: Option<Agc>,
    dc_block: Option<DcBlock>,
    squelch: Option<Squelch>,
    gain: f32,
    /// FM would make a roar of the rounding errors in a gap.
    is_fm: bool,
    filter_slices: usize,
    /// The slices that are on their way through the filter and the AGC.
    delay: usize,
    /// Whether each of those lies in a gap, newest first.
    gaps: VecDeque<bool>,
    slice: Vec<f32>,
}

impl Stage {
    pub fn new(plan: StagePlan) -> Self {
        let (slicer, path) = (Slicer::new(plan.slice() * plan.decimation()), Path::new(&plan, Arc::default()));
        Self { plan, slicer, path, next_input: None, next_output: 0 }
    }

    pub fn plan(&self) -> &StagePlan {
        &self.plan
    }

    pub fn meter(&self) -> &Arc<Meter> {
        &self.path.meter
    }

    /// The power of the loudest slice or block since the last call, spread over the passband. A gap has none.
    pub fn take_peak_dbfs_per_hz(&mut self) -> Option<f32> {
        let peak = Some(std::mem::take(&mut self.path.peak)).filter(|peak| peak.is_normal())?;
        Some(10.0 * (peak / self.plan.noise_bandwidth()).log10())
    }

    /// The index of the first output, when the engine's samples start at `index`.
    pub fn first_output(&self, index: u64) -> u64 {
        if self.plan.is_sliced() { self.slicer.first_slice(index) * self.plan.slice() as u64 } else { index }
    }

    /// Takes the noise at this chain's frequency from an estimate, if that is of its receiver.
    pub fn read_noise(&self, noise: &Noise) {
        let input = &self.plan.input;
        if noise.plan().spec.receiver == input.receiver
            && let Some(density) = noise.density(input.passband.map(|end| end + input.offset))
        {
            let step_db = self.path.meter.input_gain_db() - noise.input_gain_db();
            self.path.meter.set_noise_density(if step_db == 0.0 {
                density
            } else {
                density * 10f32.powf(step_db / 10.0)
            });
        }
    }

    /// The front end has this gain for the samples that follow. The meter and the squelch take no step for a signal.
    #[inline]
    pub fn follow_input_gain(&mut self, gain_db: f32) {
        if gain_db != self.path.meter.input_gain_db() {
            let ratio = self.path.meter.follow_input_gain(gain_db);
            self.path.peak *= ratio;
            self.path.squelch.iter_mut().for_each(|squelch| squelch.rescale(ratio));
        }
    }

    /// Takes the engine's `samples` from `index`, and returns the output that is ready, with its first index.
    /// If `index` jumps, what was on its way is dropped, but the gain and the squelch stay as they were.
    pub fn process<'a>(
        &mut self,
        index: u64,
        samples: &'a [Complex32],
        in_gap: bool,
        out: &'a mut Vec<f32>,
    ) -> (u64, &'a [f32]) {
        out.clear();
        if !self.plan.is_sliced() {
            self.path.measure(samples, in_gap);
            self.next_output = index + samples.len() as u64;
            let values: &[f32] = bytemuck::cast_slice(samples);
            if self.path.gain == 1.0 {
                return (index, values);
            }
            out.extend(values.iter().map(|value| value * self.path.gain));
            return (index, out);
        }
        if self.next_input.replace(index + samples.len() as u64) != Some(index) {
            self.slicer.clear();
            self.path.gaps.clear();
            self.next_output = self.first_output(index);
        }
        self.slicer.push(index, samples, in_gap, |slice, in_gap| self.path.process(slice, in_gap, out));
        let first = self.next_output;
        self.next_output += (out.len() / self.plan.parts()) as u64;
        (first, out)
    }

    /// In place of [`Self::process`] while nobody listens: only the meter is kept current.
    pub fn measure(&mut self, samples: &[Complex32], in_gap: bool) {
        if self.next_input.take().is_some() {
            // The next listener starts afresh, not with the gain of a signal that has long gone.
            self.path = Path::new(&self.plan, self.path.meter.clone());
        }
        self.path.measure(samples, in_gap);
    }

    /// Returns the rest of the output, up to the instant at which the input ended.
    pub fn finish<'a>(&mut self, out: &'a mut Vec<f32>) -> (u64, &'a [f32]) {
        out.clear();
        if let Some(end) = self.next_input.take() {
            self.slicer.flush(self.path.delay, |slice, in_gap| self.path.process(slice, in_gap, out));
            let left = end.div_ceil(self.plan.decimation() as u64).saturating_sub(self.next_output);
            out.truncate(left as usize * self.plan.parts());
        }
        (self.next_output, out)
    }
}

impl Path {
    fn new(plan: &StagePlan, meter: Arc<Meter>) -> Self {
        let delay = plan.filter_slices() + usize::from(plan.has_agc());
        Self {
            meter,
            level_samples: LEVEL_SECONDS * plan.input.rate as f32,
            peak: 0.0,
            demodulator: Demodulator::new(plan),
            agc: plan.has_agc().then(|| Agc::new(plan)),
            dc_block: (plan.mode.family() == Family::Am).then(|| DcBlock::new(plan.rate)),
            squelch: plan.squelch.map(|threshold| Squelch::new(plan, threshold)),
            gain: if let Some(Gain::Decibels(decibels)) = plan.gain { 10f64.powf(decibels / 20.0) as f32 } else { 1.0 },
            is_fm: plan.mode.family() == Family::Fm,
            filter_slices: plan.filter_slices(),
            delay,
            gaps: VecDeque::with_capacity(delay + 1),
            slice: vec![0.0; plan.slice() * plan.parts()],
        }
    }

    fn measure(&mut self, samples: &[Complex32], in_gap: bool) {
        ARCH.dispatch(Slice { path: self, samples, in_gap, out: None });
    }

    /// Appends the slice that went in `delay` slices ago, if one did.
    fn process(&mut self, samples: &[Complex32], in_gap: bool, out: &mut Vec<f32>) {
        if !ARCH.dispatch(Slice { path: self, samples, in_gap, out: Some(out) }) {
            // One NaN would stay in the recursive filters for good.
            self.process(&vec![Complex32::ZERO; samples.len()], true, out);
        }
    }

    #[inline(always)]
    fn note_power(&mut self, power: f32, count: f32) {
        self.peak = self.peak.max(power);
        let level = self.meter.power().unwrap_or(power);
        self.meter.set_power(level + (power - level) * (count / (count + self.level_samples)));
    }

    #[inline(always)]
    fn demodulate<S: Simd>(&mut self, simd: S, samples: &[Complex32], power: f32, in_gap: bool, out: &mut Vec<f32>) {
        self.gaps.truncate(self.delay);
        self.gaps.push_front(in_gap);
        if let Some(squelch) = self.squelch.as_mut().filter(|_| !in_gap) {
            squelch.listen(power, self.meter.noise_density());
        }
        self.demodulator.process(simd, samples, power, in_gap, &mut self.slice);
        if let Some(agc) = &mut self.agc {
            agc.process(simd, &mut self.slice, self.gaps.get(self.filter_slices).is_none_or(|&in_gap| in_gap));
        }

        let Some(&in_gap) = self.gaps.get(self.delay) else { return };
        match &mut self.dc_block {
            // Ducking takes AM's carrier down too, which would be a thump louder than the programme.
            Some(dc_block) if in_gap || self.agc.as_ref().is_some_and(Agc::has_ducked) => {
                dc_block.blank(&mut self.slice)
            }
            Some(dc_block) => dc_block.process(&mut self.slice),
            None if in_gap && self.is_fm => self.slice.fill(0.0),
            None => {}
        }
        if let Some(squelch) = &mut self.squelch {
            squelch.gate(&mut self.slice);
        }
        if self.gain != 1.0 {
            self.slice.iter_mut().for_each(|value| *value *= self.gain);
        }
        out.extend_from_slice(&self.slice);
    }
}

/// One slice on its way through a [`Path`], for `pulp` to compile for each instruction set.
struct Slice<'a> {
    path: &'a mut Path,
    samples: &'a [Complex32],
    in_gap: bool,
    /// `None` if it is only measured.
    out: Option<&'a mut Vec<f32>>,
}

impl WithSimd for Slice<'_> {
    /// Whether its samples were numbers. If not, nothing was done.
    type Output = bool;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> bool {
        let Self { path, samples, in_gap, out } = self;
        let values = bytemuck::cast_slice(samples);
        let power = lanes::dots(simd, values, [values])[0] / samples.len() as f32;
        if !power.is_finite() {
            return false;
        } else if !in_gap {
            path.note_power(power, samples.len() as f32);
        }
        if let Some(out) = out {
            path.demodulate(simd, samples, power, in_gap, out);
        }
        true
    }
}
