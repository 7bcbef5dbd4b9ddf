//! The filter mask, measured with tones whose right output is known without any model of the engine.

use ozyd_dsp::reference::tone;
use ozyd_dsp::{ChainSpec, Complex64, Encoding, Hz, Layout};
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};

use crate::finding::{db, difference};
use crate::rig::{Run, assorted_chains};
use crate::{Failure, Finding, Rig};

const LEVEL: f64 = 0.99;

struct Mask {
    flatness: Finding,
    spurs: Finding,
    stop_band: Finding,
}

impl Mask {
    fn new([flatness, spurs, stop_band]: [&'static str; 3]) -> Self {
        Self {
            flatness: Finding::new(flatness, 0.01, "dB"),
            spurs: Finding::new(spurs, -120.0, "dBc"),
            stop_band: Finding::new(stop_band, 0.0, "dB"),
        }
    }

    /// Tunes copies of `filter` so that one tone falls across its passband and its stop band, most densely at the
    /// edges, where the ripple is.
    fn measure(&mut self, mut run: Run, filter: ChainSpec, frequency: Hz) -> Result<(), Failure> {
        let ([low, high], transition, [bottom, top]) = (filter.passband, filter.transition, run.geometry.coverage());
        let inside = (0..=6).map(|n| low + (high - low) * n / 6);
        let beyond = (0..12).map(|n| transition + transition * (n * n) / 60);
        let aliases = [-1, 1].map(|n| (low + high) / 2 + Hz::new(filter.rate.into()) * n);
        // A chain at one end of the receiver must not hear the other end.
        let ends = [bottom - low, top - high].map(|offset| frequency - offset);
        let far_ends = ends.into_iter().filter(|relative| !(low - transition..high + transition).contains(relative));
        for relative in inside.chain(beyond.flat_map(|by| [low - by, high + by])).chain(aliases).chain(far_ends) {
            let offset = frequency - relative;
            if bottom <= offset + low && offset + high <= top {
                run.add_chain(ChainSpec { offset, ..filter })?;
            }
        }
        let delay = run.chains.first().ok_or("no chain fits the receiver")?.plan.delay().as_secs_f64();
        let seconds = 2.0 * delay + (2.0 * run.geometry.block_time().as_secs_f64()).max(12.0 / f64::from(filter.rate));
        let end = run.finish(&run.pack(seconds, |t| tone(frequency, run.geometry.rate, t) * LEVEL))?;

        for chain in &run.chains {
            let (relative, indices) = (frequency - chain.plan.spec.offset, chain.settled(0..end));
            let (samples, case) = (chain.at(indices.clone()), || format!("at {relative}, {}", chain.describe()));
            let mut ideal: Vec<_> = indices.map(|n| tone(relative, chain.plan.rate(), n) * LEVEL).collect();
            if (low..=high).contains(&relative) {
                let gain =
                    samples.iter().zip(&ideal).map(|(got, ideal)| (got / ideal).re).sum::<f64>() / ideal.len() as f64;
                self.flatness.see(db(gain * gain).abs(), case);
                ideal.iter_mut().for_each(|ideal| *ideal *= gain);
                // Any error of phase or timing stays in what is left.
                if filter.stopband_db >= ChainSpec::DEFAULT_STOPBAND_DB {
                    self.spurs.see(db(difference(samples, &ideal) / LEVEL.powi(2)), case);
                }
            } else {
                ideal.fill(Complex64::ZERO);
                self.stop_band.see(db(difference(samples, &ideal) / LEVEL.powi(2)) + filter.stopband_db, case);
            }
        }
        Ok(())
    }

    fn findings(self) -> Vec<Finding> {
        vec![self.flatness, self.spurs, self.stop_band]
    }
}

pub fn tones_in_and_out_of_band(rig: &Rig<'_>) -> Result<Vec<Finding>, Failure> {
    let mut mask = Mask::new(["passband, from flat", "spurs and phase error", "stop band, above its depth"]);
    let default = ChainSpec::iq(Hz::ZERO, 12_000);
    let depths = [60.0, 100.0, 130.0].map(|stopband_db| ChainSpec { stopband_db, ..default });
    for filter in assorted_chains(&rig.ozy(384_000)?.geometry)[..4].iter().chain(&depths) {
        for frequency in [-191_999.0, -151_234.567, 18.75, 77_777.001, 191_950.0] {
            mask.measure(rig.ozy(384_000)?, *filter, Hz::from_f64(frequency))?;
        }
    }
    mask.measure(rig.ozy(48_000)?, ChainSpec::iq(Hz::ZERO, 10), Hz::from_f64(10_000.123))?;
    for rate in [96_000, 250_000] {
        let faster = ChainSpec { passband: [Hz::new(-20_000), Hz::new(20_000)], ..ChainSpec::iq(Hz::ZERO, rate) };
        mask.measure(rig.ozy(48_000)?, faster, Hz::from_f64(19_000.5))?;
    }
    Ok(mask.findings())
}

pub fn tones_through_random_filters(rig: &Rig<'_>) -> Result<Vec<Finding>, Failure> {
    let mut mask = Mask::new([
        "random filters: passband, from flat",
        "random filters: spurs and phase error",
        "random filters: stop band, above its depth",
    ]);
    let mut random = SmallRng::seed_from_u64(7);
    for _ in 0..40 {
        let source = [48_000.0, 192_000.0, 250_000.0, 384_000.0, 192_001.536][random.random_range(0..5)];
        let rate = if random.random() { 300 << random.random_range(0..6) } else { random.random_range(200..16_000) };
        let transition = f64::from(rate) * random.random_range(0.15..0.45f64).powi(2);
        let reach = f64::from(rate) / 2.0 - transition - 0.001;
        let low = -reach * random.random_range(-0.9..2.0f64).min(1.0);
        let high = low + (reach - low) * random.random_range(0.01..1.3f64).powi(3).min(1.0);
        let filter = ChainSpec {
            passband: [low, high].map(Hz::from_f64),
            transition: Hz::from_f64(transition),
            stopband_db: [70.0, 95.0, 120.0, 120.0][random.random_range(0..4)],
            ..ChainSpec::iq(Hz::ZERO, rate)
        };
        let run = rig.source(Layout::bare(Encoding::Cs24, 1), Hz::from_f64(source))?;
        mask.measure(run, filter, Hz::from_f64(source * random.random_range(-0.1..0.1)))?;
    }
    Ok(mask.findings())
}

/// The tone moves in steps, since a gliding one has skirts of its own. Leaks are measured over 16 samples at a
/// time, so that one at the edges of blocks cannot hide in an average.
pub fn a_tone_swept_across_the_input(rig: &Rig<'_>) -> Result<Vec<Finding>, Failure> {
    const RATE: i64 = 96_000;
    const STEP: i64 = 131;
    const DWELL: i64 = 7_001;
    let mut leak = Finding::new("stop band and aliases, full sweep", -120.0, "dBc");
    let mut run = rig.ozy(RATE)?;
    for spec in &assorted_chains(&run.geometry)[..5] {
        run.add_chain(*spec)?;
    }
    let (steps, frequency) = (RATE / STEP + 1, |step: i64| Hz::new(step * STEP - RATE / 2 + 1));
    let sweep = |t: i64| tone(frequency(t / DWELL), Hz::new(RATE), t) * LEVEL;
    run.finish(&run.pack((steps * DWELL) as f64 / RATE as f64, sweep))?;

    for (chain, step) in run.chains.iter().flat_map(|chain| (0..steps).map(move |step| (chain, step))) {
        let ChainSpec { offset, passband: [low, high], transition, .. } = chain.plan.spec;
        let relative = frequency(step) - offset;
        if relative <= low - transition || relative >= high + transition {
            for samples in chain.at(chain.settled((step * DWELL) as u64..((step + 1) * DWELL) as u64)).chunks_exact(16)
            {
                let power = difference(samples, &[Complex64::ZERO; 16]);
                leak.see(db(power / LEVEL.powi(2)), || format!("at {relative}, {}", chain.describe()));
            }
        }
    }
    Ok(vec![leak])
}
