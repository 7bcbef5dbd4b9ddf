//! A user's expression over runs of samples that are already unpacked.

use std::time::Instant;

use ozyd_cuda::probe::combine_time;
use ozyd_dsp::Complex32;
use ozyd_dsp::combine::Program;
use ozyd_engine::{Combiner, InstructionSet, cpu_name};

use crate::fft::noise;
use crate::figure::percentile;
use crate::{Figure, Machine, Result};

const WEIGHT: Complex32 = Complex32::new(0.6, 0.3);
const EXPRESSION: &str = "rx1 - (0.6 + 0.3j) * rx2";

pub fn against_samples(machine: &Machine) -> Result<Vec<Figure>> {
    let (program, mut figures) = (Program::compile(EXPRESSION, &["rx1", "rx2"])?, Vec::new());
    for samples in (3..=7).map(|power| 10usize.pow(power)) {
        let receivers = noise(2 * samples);
        let mut report = |hardware: &str, seconds: f64, output: &[Complex32]| {
            let expected = (0..samples).map(|i| receivers[i] - WEIGHT * receivers[samples + i]);
            if !expected.zip(output).all(|(expected, got)| (expected - got).norm() < 1e-6) {
                return Err(format!("`{EXPRESSION}` came out wrong on {hardware}"));
            }
            let figure = Figure::new(hardware, format!("{samples} samples")).with("time", seconds * 1e6, "µs");
            figures.push(figure.with("rate", samples as f64 / seconds / 1e9, "GS/s"));
            Ok(())
        };
        if machine.cpu {
            let set = InstructionSet::widest();
            let (mut combiner, mut output) = (Combiner::new(set, &program), vec![Complex32::ZERO; samples]);
            let load = |receiver: usize, at: usize, run: &mut [_]| {
                run.copy_from_slice(&receivers[receiver * samples + at..][..run.len()])
            };
            let once = |_| {
                let start = Instant::now();
                combiner.run(load, &mut output);
                start.elapsed().as_secs_f64()
            };
            let seconds = percentile(&mut (0..15).map(once).collect::<Vec<_>>(), 0.5);
            report(&cpu_name(set), seconds, &output)?;
        }
        if let Some(gpu) = &machine.gpu {
            let (time, output) = combine_time(gpu, &program, &receivers, samples)?;
            report(&gpu.card.name, time.as_secs_f64(), &output)?;
        }
    }
    figures.sort_by(|a, b| a.hardware.cmp(&b.hardware));
    Ok(figures)
}
