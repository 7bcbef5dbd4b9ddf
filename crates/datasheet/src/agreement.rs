//! Noise through the back end, against the slow reference and against the CPU.

use ozyd_dsp::{ChainSpec, Encoding, Hz, Layout, reference};

use crate::finding::{db, difference};
use crate::rig::{Run, assorted_chains, decoded};
use crate::{Failure, Finding, Rig, open_cpu};

/// The power of one receiver's share of `frames`.
fn input_power(run: &Run, frames: &[u8]) -> f64 {
    let input = decoded(&run.geometry.layout, frames, 0);
    (0..1000).map(|t| input(t).norm_sqr()).sum::<f64>() / 1000.0
}

/// Plays `frames`, and compares `len` samples of each chain at its start, across a block's edge, and at its end.
fn compare_with_reference(mut run: Run, frames: &[u8], len: i64, error: &mut Finding) -> Result<(), Failure> {
    run.finish(frames)?;
    compare_finished(&run, frames, len, error);
    Ok(())
}

pub(crate) fn compare_finished(run: &Run, frames: &[u8], len: i64, error: &mut Finding) {
    for chain in &run.chains {
        let (end, layout) = (chain.indices().end, &run.geometry.layout);
        let edge = (1..).map(|block| chain.plan.filter.outputs(block).start).find(|&edge| edge > len).unwrap_or(0);
        for start in [0, edge - len / 2, end - len] {
            let expected =
                reference::chain(&chain.plan, decoded(layout, frames, chain.plan.spec.receiver), start..start + len);
            let relative = difference(chain.at(start..start + len), &expected) / input_power(run, frames);
            error.see(db(relative), || format!("{:?} × {}, {}", layout.encoding, layout.receivers, chain.describe()));
        }
    }
}

pub fn chains_against_the_reference(rig: &Rig<'_>) -> Result<Vec<Finding>, Failure> {
    let mut error = Finding::new("chains, against the f64 reference", -120.0, "dB");
    // The last two are beyond both a GPU's shared memory and a CPU's cache.
    for (rate, chains) in
        [(48_000.0, 6), (384_000.0, 6), (250_000.0, 6), (384_003.84, 2), (6_144_000.0, 3), (3_375_000.0, 1)]
    {
        let mut run = rig.source(Layout::ozy(1), Hz::from_f64(rate))?;
        for spec in &assorted_chains(&run.geometry)[..chains] {
            run.add_chain(*spec)?;
        }
        let frames = run.noise(0.07);
        compare_with_reference(run, &frames, 24, &mut error)?;
    }
    Ok(vec![error])
}

pub fn every_sample_format(rig: &Rig<'_>) -> Result<Vec<Finding>, Failure> {
    use Encoding::*;
    let mut error = Finding::new("every format, against the f64 reference", -120.0, "dB");
    let bare = Encoding::ALL.into_iter().flat_map(|encoding| [1, 3].map(|n| Layout::bare(encoding, n)));
    let planar =
        Layout { frame_bytes: 2 * 1428, rows: 238, row_stride: 6, receiver_stride: 1428, ..Layout::bare(Hpsdr24, 2) };
    for layout in (1..=12).map(Layout::ozy).chain(bare).chain([planar]) {
        let mut run = rig.source(layout, Hz::new(96_000))?;
        for receiver in [0, layout.receivers - 1] {
            // Over the centre, where an error in the zero of a format would show.
            run.add_chain(ChainSpec { receiver, ..ChainSpec::iq(Hz::new(1_500), 12_000).clipped_to(&run.geometry) })?;
        }
        let mut frames = run.noise(0.25);
        if matches!(layout.encoding, Cf32 | F32) {
            let poisons = [f32::NAN, f32::INFINITY, -3e38].into_iter().cycle();
            frames
                .chunks_exact_mut(1332)
                .zip(poisons)
                .for_each(|(at, poison)| at[..4].copy_from_slice(&poison.to_le_bytes()));
        }
        compare_with_reference(run, &frames, 16, &mut error)?;
    }
    Ok(vec![error])
}

pub fn against_the_cpu(rig: &Rig<'_>) -> Result<Vec<Finding>, Failure> {
    compare_with_cpu(rig, &[(48_000, 4, 0.5), (384_000, 2, 0.3), (1_536_000, 1, 0.2), (30_720_000, 1, 0.05)])
}

pub fn short(rig: &Rig<'_>) -> Result<Vec<Finding>, Failure> {
    compare_with_cpu(rig, &[(96_000, 2, 0.1), (768_000, 1, 0.05)])
}

/// `sources` are a rate, a count of receivers, and seconds.
fn compare_with_cpu(rig: &Rig<'_>, sources: &[(i64, usize, f64)]) -> Result<Vec<Finding>, Failure> {
    let mut chains = Finding::new("chains, against the CPU", -120.0, "dB");
    let mut spectra = Finding::new("spectra, against the CPU", 0.001, "dB");
    for &(rate, receivers, seconds) in sources {
        let play = |rig: &Rig<'_>| {
            let mut run = rig.source(Layout::ozy(receivers), Hz::new(rate))?;
            for (number, spec) in assorted_chains(&run.geometry).into_iter().enumerate() {
                run.add_chain(ChainSpec { receiver: number % receivers, ..spec })?;
            }
            run.add_spectrum(receivers - 1, 600, 40)?;
            let frames = run.noise(seconds);
            run.finish(&frames)?;
            Ok::<_, Failure>((input_power(&run, &frames), run.chains, run.spectra.remove(0).rows))
        };
        let ((power, tested, tested_rows), (_, cpu, cpu_rows)) = (play(rig)?, play(&Rig::new(&open_cpu, rig.latency))?);
        for (tested, cpu) in tested.iter().zip(&cpu) {
            chains.see(db(difference(&tested.samples, &cpu.samples) / power), || cpu.describe());
        }
        for (index, cpu) in &cpu_rows {
            for (tested, cpu) in tested_rows.get(index).ok_or("a row is missing")?.iter().zip(cpu) {
                spectra.see((tested - cpu).abs().into(), || format!("row {index} at {}", Hz::new(rate)));
            }
        }
    }
    Ok(vec![chains, spectra])
}
