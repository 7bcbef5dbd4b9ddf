//! Real samples: a sine whose right output is known, at the rates of a direct-sampling front end, and noise.

use ozyd_dsp::reference::{self, tone};
use ozyd_dsp::{ChainSpec, Encoding, Hz, Layout};

use crate::agreement::compare_finished;
use crate::finding::{db, difference};
use crate::rig::{assorted_chains, decoded};
use crate::{Failure, Finding, Rig};

const LEVEL: f64 = 0.9;
const SECONDS: f64 = 0.03;
/// It repeats every 0.01 s, in which it takes so many values that rounding to 16 bits is mere noise.
const FREQUENCY: Hz = Hz::new(28_075_300);

pub fn a_sine_from_a_fast_adc(rig: &Rig<'_>) -> Result<Vec<Finding>, Failure> {
    let mut count = Finding::new("real ADC samples, outputs too many or too few", 0.0, "samples");
    let mut level = Finding::new("real ADC samples, level", 0.01, "dB");
    let mut error = Finding::new("real ADC samples, error of sign, phase or time", -120.0, "dBc");
    for rate in [64_800_000, 129_600_000].map(Hz::new) {
        let mut run = rig.source(Layout::bare(Encoding::S16, 1), rate)?;
        for above in [1_234.5, -3_210.7].map(Hz::from_f64) {
            run.add_chain(ChainSpec::iq(FREQUENCY - above, 12_000))?;
        }
        let period = run.pack(0.01, |t| tone(FREQUENCY, rate, t) * LEVEL);
        let end = run.finish(&period.repeat((SECONDS / 0.01).round() as usize))?;

        for chain in &run.chains {
            let (relative, indices) = (FREQUENCY - chain.plan.spec.offset, chain.settled(0..end));
            let (samples, case) = (chain.at(indices.clone()), || format!("at {relative}, {}", chain.describe()));
            count.see((chain.samples.len() as f64 - SECONDS * 12_000.0).abs(), case);
            let ideal: Vec<_> = indices.map(|n| tone(relative, chain.plan.rate(), n) * LEVEL).collect();
            let gain =
                samples.iter().zip(&ideal).map(|(got, ideal)| (got / ideal).re).sum::<f64>() / ideal.len() as f64;
            level.see(db(gain * gain).abs(), case);
            let ideal: Vec<_> = ideal.iter().map(|ideal| ideal * gain.abs()).collect();
            error.see(db(difference(samples, &ideal) / LEVEL.powi(2)), case);
        }
    }
    Ok(vec![count, level, error])
}

/// Real samples are transformed in pairs, so a gap splits one pair at each end, and the block ring grows midway.
pub fn real_noise_against_the_reference(rig: &Rig<'_>) -> Result<Vec<Finding>, Failure> {
    let mut chains = Finding::new("real noise: chains, against the f64 reference", -120.0, "dB");
    let mut rows = Finding::new("real noise: spectra, against the f64 reference", 0.001, "dB");
    // A computed receiver keeps the last source from being paired.
    for (rate, receivers, computed) in [(192_000, 1, 0), (250_000, 2, 0), (2_000_000, 1, 0), (192_000, 1, 1)] {
        let layout = Layout::bare(Encoding::S16, receivers);
        let (mut run, receiver) = (rig.combining(layout, Hz::new(rate), &["j * rx1"][..computed])?, receivers - 1);
        // The last of these five reaches the top of the band, and the one added reaches the bottom.
        let lowest = ChainSpec::iq(Hz::new(3_000), 12_000).clipped_to(&run.geometry);
        for spec in assorted_chains(&run.geometry)[..5].iter().chain([&lowest]) {
            run.add_chain(ChainSpec { receiver, ..*spec })?;
        }
        let (mut frames, hop) = (run.noise(0.12), run.geometry.hop);
        let [from, to] = [hop * 9 / 10, hop * 14 / 10].map(|index| (index | 1) * layout.frame_bytes);
        frames[from..to].fill(0);
        run.add_spectrum(receiver, 45, 7)?;
        run.push(&frames[..from])?;
        run.gap(((to - from) / layout.frame_bytes) as u64)?;
        run.add_spectrum(receiver, 512, 30)?;
        run.finish(&frames[to..])?;

        compare_finished(&run, &frames, 24, &mut chains);
        for spectrum in &run.spectra {
            let (plan, row) = (&spectrum.plan, spectrum.plan.row_at(rate as u64 * 8 / 100));
            let bins = spectrum.rows.get(&row).ok_or("a row is missing")?;
            for bin in [0, 1, bins.len() / 2, bins.len() - 1] {
                let power = reference::spectrum_bin(plan, decoded(&layout, &frames, receiver), row, bin);
                rows.see((f64::from(bins[bin]) - db(power)).abs(), || format!("bin {bin} of {}", bins.len()));
            }
        }
    }
    Ok(vec![chains, rows])
}
