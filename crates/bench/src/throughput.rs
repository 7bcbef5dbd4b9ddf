//! How fast the jobs run.

use ozyd_cuda::probe::{Bus, BusRates};
use ozyd_datasheet::open_cpu;
use ozyd_dsp::Latency;

use crate::jobs::{BAND, HF, SHARP, WIDE};
use crate::{Demand, Figure, Machine, Result, fft, on};

pub fn jobs(machine: &Machine) -> Result<Vec<Figure>> {
    let mut figures = Vec::new();
    if machine.cpu {
        figures.extend(on_the_cpu()?);
    }
    let Some(gpu) = &machine.gpu else { return Ok(figures) };
    let bus = Bus::new(gpu)?.rates()?;
    figures.push(
        Figure::new(&gpu.card.name, "the bus")
            .with("upload", bus.upload / 1e9, "GB/s up")
            .with("download", bus.download / 1e9, "GB/s down")
            .with("two_way", bus.two_way / 1e9, "GB/s each way at once"),
    );
    for job in [BAND, SHARP, WIDE, HF] {
        let workload = job.workload(Latency::Normal)?;
        let load = workload.measure(&on(gpu), 1)?;
        let share = bus_time(&workload.demand(), &bus) / load.wall;
        let figure = Figure::new(&load.backend, job.name)
            .with("real_time", 1.0 / load.wall, "× real time")
            .with("samples", job.rate as f64 / load.wall / 1e9, "GS/s")
            .with("bus_share", 100.0 * share, "% of the bus's limit");
        figures.push(figure.noting(if share > 0.75 { "the bus binds" } else { "launches and kernels bind" }));
    }
    Ok(figures)
}

/// The least time that a second's bytes take: the smaller direction's at the two-way rate, the rest at the one-way.
fn bus_time(demand: &Demand, bus: &BusRates) -> f64 {
    let both = demand.upload.min(demand.download);
    both / bus.two_way + (demand.upload - both) / bus.upload + (demand.download - both) / bus.download
}

fn on_the_cpu() -> Result<Vec<Figure>> {
    let mut figures = Vec::new();
    let cores = std::thread::available_parallelism()?.get();
    for job in [BAND, SHARP, WIDE] {
        let workload = job.workload(Latency::Normal)?;
        let (load, [forward, inverse]) = (workload.measure(&open_cpu, 1)?, fft::floor(&workload));
        let figure = Figure::new(&load.backend, job.name)
            .with("real_time", 1.0 / load.wall, "× real time")
            .with("cpu", load.cpu, "CPU s/s")
            .with("floor", forward + inverse, "FFT floor")
            .with("over_floor", load.cpu / (forward + inverse), "× floor");
        figures.push(figure.noting(if forward > inverse { "the forward FFT binds" } else { "the chains bind" }));
        if job.name != WIDE.name {
            continue;
        }
        for threads in (1..=cores.ilog2()).map(|log2| 1 << log2) {
            let spread = workload.measure(&open_cpu, threads)?;
            figures.push(
                Figure::new(&load.backend, format!("wide on {threads} cores"))
                    .with("real_time", 1.0 / spread.wall, "× real time")
                    .with("cpu", spread.cpu, "CPU s/s")
                    .with("speed_up", load.wall / spread.wall, "× one core"),
            );
        }
    }
    Ok(figures)
}

pub fn against_chains(machine: &Machine) -> Result<Vec<Figure>> {
    let mut figures = Vec::new();
    for open in machine.backends() {
        for chains in [400, 1000, 2000, 4000] {
            let workload = BAND.sized(BAND.rate, chains).workload(Latency::Normal)?;
            let load = workload.measure(&open, 1)?;
            let block = load.wall * workload.geometry.block_time().as_secs_f64();
            figures.push(
                Figure::new(&load.backend, format!("{chains} chains")).with("block", block * 1e6, "µs a block").with(
                    "chain",
                    block * 1e9 / chains as f64,
                    "ns a chain",
                ),
            );
        }
    }
    Ok(figures)
}

pub fn crossover(machine: &Machine) -> Result<Vec<Figure>> {
    let Some(gpu) = machine.gpu.as_ref().filter(|_| machine.cpu) else { return Ok(Vec::new()) };
    let sizes = [(48_000, 1), (192_000, 4), (384_000, 16), (768_000, 64), (1_536_000, 256), (6_144_000, 512)];
    let (mut figures, mut winning_from) = (Vec::new(), None);
    for (rate, chains) in sizes {
        let workload = BAND.sized(rate, chains).workload(Latency::Normal)?;
        let (cpu, card) = (workload.measure(&open_cpu, 1)?, workload.measure(&on(gpu), 1)?);
        let case = format!("{} kS/s into {chains}", rate / 1000);
        winning_from = (card.wall < cpu.wall).then(|| winning_from.take().unwrap_or(case.clone()));
        let figure = Figure::new(&gpu.card.name, case).with("cpu", 1.0 / cpu.wall, "× real time on one core");
        figures.push(figure.with("gpu", 1.0 / card.wall, "× on the GPU"));
    }
    let verdict = match winning_from {
        Some(case) => format!("the GPU is faster from {case} chains"),
        None => "this GPU does not beat one core, even at the largest of these sizes".into(),
    };
    figures.push(Figure::new(&gpu.card.name, "verdict").noting(verdict));
    Ok(figures)
}
