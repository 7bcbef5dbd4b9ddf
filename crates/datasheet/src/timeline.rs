//! A chain's samples depend on its settings and the input alone, and lie at the times that their indices say.

use ozyd_dsp::reference::tone;
use ozyd_dsp::{ChainSpec, Complex64, Hz};
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};

use crate::finding::{db, difference};
use crate::rig::{Run, assorted_chains};
use crate::{Failure, Finding, Rig};

fn assorted_run(rig: &Rig<'_>) -> Result<Run, Failure> {
    let mut run = rig.ozy(192_000)?;
    for spec in assorted_chains(&run.geometry) {
        run.add_chain(spec)?;
    }
    Ok(run)
}

pub fn a_pulse_at_every_rate(rig: &Rig<'_>) -> Result<Vec<Finding>, Failure> {
    const PULSE: i64 = 192_017;
    let mut timing = Finding::new("a pulse's time, off by", 0.01, "µs");
    let mut length = Finding::new("samples missing or added, start to end", 0.0, "");
    let mut run = rig.ozy(384_000)?;
    for rate in [100, 8_000, 11_025, 12_000, 44_100, 48_000, 384_000, 500_000] {
        run.add_chain(ChainSpec::iq(Hz::new(10_000), rate).clipped_to(&run.geometry))?;
    }
    let end = run.finish(&run.pack(1.0, |t| Complex64::from(f64::from(t == PULSE) * 0.9)))?;
    for chain in &run.chains {
        let (rate, indices) = (chain.plan.rate(), chain.indices());
        let energy: f64 = chain.samples.iter().map(Complex64::norm_sqr).sum();
        let centre =
            indices.clone().zip(&chain.samples).map(|(n, sample)| n as f64 * sample.norm_sqr()).sum::<f64>() / energy;
        timing.see((centre / rate.as_f64() - PULSE as f64 / 384e3).abs() * 1e6, || chain.describe());
        let expected = (end as f64 * rate.as_f64() / 384e3).ceil() as i64;
        length.see((indices.start.abs() + (indices.end - expected).abs()) as f64, || chain.describe());
    }
    Ok(vec![timing, length])
}

pub fn phase_after_a_year(rig: &Rig<'_>) -> Result<Vec<Finding>, Failure> {
    let mut error = Finding::new("phase step or drift, a year in, worst sample", -120.0, "dBc");
    let (frequency, relative) = (Hz::from_f64(-7_654.321), Hz::from_f64(1_234.567));
    let mut run = rig.ozy(48_000)?;
    for spec in &assorted_chains(&run.geometry)[..4] {
        run.add_chain(ChainSpec { offset: frequency - relative, ..*spec }.clipped_to(&run.geometry))?;
    }
    run.push(&run.noise(0.05))?;
    run.gap(48_000 * 86_400 * 365 + 1)?;
    let start = run.writer.index();
    let end = run.finish(&run.pack(0.2, |t| tone(frequency, run.geometry.rate, t) * 0.99))?;
    for chain in &run.chains {
        let indices = chain.settled(start..end);
        let ratios: Vec<_> = chain
            .at(indices.clone())
            .iter()
            .zip(indices)
            .map(|(got, n)| got / tone(relative, chain.plan.rate(), n))
            .collect();
        let gain = ratios.first().ok_or("nothing came after the outage")?.norm();
        ratios.iter().for_each(|ratio| error.see(db((ratio / gain - 1.0).norm_sqr()), || chain.describe()));
    }
    Ok(vec![error])
}

/// One run takes its input in bulk, with a stretch of zeros. The other takes a few frames at a time, with a gap.
pub fn however_the_input_is_cut(rig: &Rig<'_>) -> Result<Vec<Finding>, Failure> {
    let mut differing = Finding::new("values that depend on how input is cut", 0.0, "");
    let (mut bulk, mut cut) = (assorted_run(rig)?, assorted_run(rig)?);
    bulk.add_spectrum(0, 1000, 30)?;
    cut.add_spectrum(0, 1000, 30)?;
    let (mut frames, lost) = (bulk.noise(0.4), 400 * 512..590 * 512);
    frames[lost.clone()].fill(0);
    bulk.finish(&frames)?;

    let mut random = SmallRng::seed_from_u64(1);
    for (mut part, gap) in [(&frames[..lost.start], 190 * 63), (&frames[lost.end..], 0)] {
        while !part.is_empty() {
            let (read, rest) = part.split_at(part.len().min(512 * random.random_range(1..70)));
            cut.push(read)?;
            part = rest;
        }
        cut.gap(gap)?;
    }
    cut.finish(&[])?;

    for (bulk, cut) in bulk.chains.iter().zip(&cut.chains) {
        let same = bulk.samples.iter().zip(&cut.samples).filter(|(bulk, cut)| bulk == cut).count();
        differing.see((bulk.samples.len().max(cut.samples.len()).max(1) - same) as f64, || bulk.describe());
    }
    differing.see(f64::from(bulk.spectra[0].rows != cut.spectra[0].rows), || "a spectrum".into());
    Ok(vec![differing])
}

pub fn chains_that_come_and_go(rig: &Rig<'_>) -> Result<Vec<Finding>, Failure> {
    let mut disturbed = Finding::new("a chain, changed by others coming and going", -140.0, "dBFS");
    let mut late = Finding::new("a late chain, against one that ran all along", -130.0, "dBFS");
    let (mut quiet, mut busy) = (assorted_run(rig)?, assorted_run(rig)?);
    let (specs, frames) = (assorted_chains(&quiet.geometry), quiet.noise(1.0));
    quiet.finish(&frames)?;

    let mut guests = Vec::new();
    for (round, part) in frames.chunks(512 * 254).take(2 * specs.len()).enumerate() {
        busy.push(part)?;
        if round >= 2 {
            busy.engine.remove(guests[round - 2]);
        }
        if round < 2 * specs.len() - 2 {
            guests.push(busy.add_chain(specs[round % specs.len()])?);
        }
        // A longer window makes the block ring grow under the running chains.
        busy.add_spectrum(0, 16 << round, 50)?;
    }
    busy.finish(&frames[2 * specs.len() * 512 * 254..])?;

    for (number, chain) in busy.chains.iter().enumerate() {
        let model = &quiet.chains[number % specs.len()];
        let (finding, indices) =
            if number < specs.len() { (&mut disturbed, model.indices()) } else { (&mut late, chain.indices()) };
        finding.see(db(difference(&chain.samples, model.at(indices))), || chain.describe());
    }
    Ok(vec![disturbed, late])
}
