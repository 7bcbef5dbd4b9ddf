//! Real samples at the rates of a direct-sampling front end, measured with a sine whose right output is known.

use ozyd_dsp::reference::tone;
use ozyd_dsp::{ChainSpec, Encoding, Hz, Layout};

use crate::finding::{db, difference};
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
