//! How fast the jobs run.

use ozyd_cuda::probe::Bus;
use ozyd_datasheet::{open_cpu, open_cpu_using};
use ozyd_dsp::Latency;
use ozyd_engine::InstructionSet;

use crate::jobs::{BAND, FM, HF, RX888, SHARP, USB, WIDE};
use crate::{Figure, Load, Machine, Result, Workload, fft, on};

pub fn jobs(machine: &Machine) -> Result<Vec<Figure>> {
    let mut figures = Vec::new();
    if machine.cpu {
        figures.extend(on_the_cpu()?);
    }
    let Some(gpu) = &machine.gpu else { return Ok(figures) };
    let bus = Bus::new(gpu)?;
    let rates = bus.rates()?;
    figures.push(
        Figure::new(&gpu.card.name, "the bus")
            .with("upload", rates.upload / 1e9, "GB/s up")
            .with("download", rates.download / 1e9, "GB/s down")
            .with("two_way", rates.two_way / 1e9, "GB/s each way at once"),
    );
    for job in [BAND, SHARP, WIDE, HF] {
        let workload = job.workload(Latency::Normal)?;
        let (demand, block) = (workload.demand(), workload.geometry.block_time());
        let [up, down] = [demand.upload, demand.download].map(|rate| (rate * block.as_secs_f64()).round() as usize);
        let (before, load) = (bus.least_time(up, down)?, workload.measure(&on(gpu), 1)?);
        let least = before.min(bus.least_time(up, down)?).div_duration_f64(block);
        let share = least / load.wall;
        let figure = Figure::new(&load.backend, job.name)
            .with("real_time", 1.0 / load.wall, "× real time")
            .with("samples", job.rate as f64 / load.wall / 1e9, "GS/s")
            .with("bus_limit", 1.0 / least, "× for the copies alone")
            .with("bus_share", 100.0 * share, "% of that limit");
        figures.push(figure.noting(if share > 0.75 { "the bus binds" } else { "launches and kernels bind" }));
    }
    Ok(figures)
}

fn on_the_cpu() -> Result<Vec<Figure>> {
    let mut figures = Vec::new();
    // Narrower vectors stand for lesser processors. Those that have none are too rare to wait for.
    for (number, set) in InstructionSet::available().enumerate() {
        if number > 0 && matches!(set, InstructionSet::Scalar) {
            break;
        }
        for job in [BAND, SHARP, USB, FM, WIDE] {
            let workload = job.workload(Latency::Normal)?;
            let (before, load) = (fft::floor(&workload), workload.measure(&open_cpu_using(set), 1)?);
            let floor = before.min(fft::floor(&workload));
            figures.push(
                Figure::new(&load.backend, job.name)
                    .with("real_time", 1.0 / load.wall, "× real time")
                    .with("cpu", load.cpu, "CPU s/s")
                    .with("floor", floor, "FFT floor")
                    .with("over_floor", load.cpu / floor, "× floor"),
            );
            if number == 0 && job.name == WIDE.name {
                figures.extend(on_more_cores(&workload, &load)?);
            }
        }
    }
    Ok(figures)
}

fn on_more_cores(wide: &Workload, on_one: &Load) -> Result<Vec<Figure>> {
    let measure = |threads: usize| {
        let load = wide.measure(&open_cpu, threads)?;
        Ok(Figure::new(&load.backend, format!("wide on {threads} cores"))
            .with("real_time", 1.0 / load.wall, "× real time")
            .with("cpu", load.cpu, "CPU s/s")
            .with("speed_up", on_one.wall / load.wall, "× one core"))
    };
    (1..=std::thread::available_parallelism()?.ilog2()).map(|log2| measure(1 << log2)).collect()
}

pub fn real_input(machine: &Machine) -> Result<Vec<Figure>> {
    let mut figures = Vec::new();
    for open in machine.backends() {
        for job in [RX888, RX888.sized(2 * RX888.rate, RX888.chains)] {
            let real = job.workload(Latency::Normal)?.measure(&open, 1)?;
            let complex = job.read_as_complex().workload(Latency::Normal)?.measure(&open, 1)?;
            figures.push(
                Figure::new(&real.backend, format!("{} MS/s", job.rate as f64 / 1e6))
                    .with("real_time", 1.0 / real.wall, "× real time")
                    .with("cpu", real.cpu, "CPU s/s")
                    .with("over_complex", real.wall / complex.wall, "× the time of the same bytes as I/Q"),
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
