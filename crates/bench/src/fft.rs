//! Transforms alone: the floor that the CPU is judged by, and our GPU kernel beside cuFFT.

use std::time::{Duration, Instant};

use cpu_time::ThreadTime;
use ozyd_cuda::probe::fft_times;
use ozyd_datasheet::{db, difference};
use ozyd_dsp::{Complex32, widened};
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};
use rustfft::FftPlanner;

use crate::figure::percentile;
use crate::{Figure, Machine, Result, Workload};

/// Several times any card's cache, in and out.
const POINTS: usize = 1 << 26;

pub fn noise(len: usize) -> Vec<Complex32> {
    let mut random = SmallRng::seed_from_u64(2);
    (0..len).map(|_| Complex32::new(random.random_range(-1.0..1.0), random.random_range(-1.0..1.0))).collect()
}

/// CPU seconds a second that `rustfft` takes, in place, for the forward transform and for one inverse a chain.
pub fn floor(workload: &Workload) -> f64 {
    let time = |size: usize, count: usize| {
        let (fft, input) = (FftPlanner::new().plan_fft_forward(size), noise(size * count));
        let (mut points, mut scratch) = (input.clone(), vec![Complex32::ZERO; fft.get_inplace_scratch_len()]);
        let once = |_| {
            points.copy_from_slice(&input);
            let start = ThreadTime::now();
            fft.process_with_scratch(&mut points, &mut scratch);
            start.elapsed()
        };
        // For long enough that a busy neighbour weighs on it as on the job.
        let start = Instant::now();
        let mut times: Vec<_> =
            (0..).take_while(|&run| run < 21 || start.elapsed() < Duration::from_millis(250)).map(once).collect();
        percentile(&mut times, 0.5).div_duration_f64(workload.geometry.block_time())
    };
    time(workload.geometry.points(), 1) + time(workload.chains[0].filter.coarse.size, workload.chains.len())
}

pub fn on_the_gpu(machine: &Machine) -> Result<Vec<Figure>> {
    let Some(gpu) = &machine.gpu else { return Ok(Vec::new()) };
    let (pattern, points) = (noise(1 << 20), POINTS.min((gpu.card.memory_bytes / 64).next_power_of_two()));
    let batches = (6..=12).map(|log2| (1 << log2, points >> log2)).chain([(512, 800), (1024, 1024)]);
    let widen = |points: &[Complex32]| -> Vec<_> { points.iter().copied().map(widened).collect() };
    let measure = |(size, lines): (usize, usize)| {
        let times = fft_times(gpu, &pattern, size, lines)?;
        let mut expected = widen(&pattern[(lines - 1) * size % pattern.len()..][..size]);
        FftPlanner::new().plan_fft_forward(size).process(&mut expected);
        let error = db(difference(&widen(&times.last_line), &expected) / size as f64);
        if error.is_nan() || error > -130.0 {
            return Err(format!("the FFT of {size} points is {error:.0} dB from the reference").into());
        }
        let figure = Figure::new(&gpu.card.name, format!("{lines} × {size}"))
            .with("time", times.ours.as_secs_f64() * 1e6, "µs")
            .with("rate", (size * lines) as f64 / times.ours.as_secs_f64() / 1e9, "GS/s");
        Ok(match times.cufft {
            Some(cufft) => figure.with("of_cufft", 100.0 * cufft.div_duration_f64(times.ours), "% of cuFFT's rate"),
            None => figure.noting("no baseline: libcufft is not on the library path"),
        })
    };
    batches.map(measure).collect()
}
