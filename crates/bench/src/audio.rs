//! What demodulating adds to the cost of a chain.

use cpu_time::ProcessTime;
use ozyd_audio::{Mode, Settings, Stage};
use ozyd_datasheet::open_cpu;
use ozyd_dsp::{Hz, Latency, Planner};
use ozyd_engine::{Step, with_workers};

use crate::figure::percentile;
use crate::jobs::BAND;
use crate::{Figure, Machine, Result, Workload};

const ROUNDS: usize = 7;
const ROUND_BLOCKS: usize = 50;

pub fn against_iq(machine: &Machine) -> Result<Vec<Figure>> {
    if !machine.cpu {
        return Ok(Vec::new());
    }
    let measure = |mode: Mode| {
        let settings = Settings { mode, ..Settings::default() };
        let (workload, stages) = chains(&settings)?;
        let spec = workload.chains[0].spec;
        let same_filter = Settings {
            sample_rate: Some(spec.rate),
            passband: Some(spec.passband),
            transition: Some(spec.transition),
            ..Settings::default()
        };
        let (plain, plain_stages) = chains(&same_filter)?;
        let ((_, baseline), (backend, cost)) = (cost(&plain, plain_stages)?, cost(&workload, stages)?);
        Ok(Figure::new(&backend, mode.to_string()).with("core", 100.0 * cost, "% of a core").with(
            "of_iq",
            cost / baseline,
            "× iq with the same filter",
        ))
    };
    [Mode::Usb, Mode::Am, Mode::Sam, Mode::Fm].map(measure).into_iter().collect()
}

/// The `band` job's chains, with these settings.
fn chains(settings: &Settings) -> Result<(Workload, Vec<Stage>)> {
    let band = BAND.workload(Latency::Normal)?;
    let (mut planner, mut chains, mut stages) = (Planner::new(band.geometry), Vec::new(), Vec::new());
    for chain in &band.chains {
        // A little nearer the centre, which leaves room for FM's passband.
        let offset = Hz::from_f64(0.99 * chain.spec.offset.as_f64());
        let (chain, stage) = settings.plan(&mut planner, 0, offset)?;
        chains.push(chain);
        stages.push(Stage::new(stage));
    }
    Ok((Workload { chains, ..band }, stages))
}

/// The back end's name, and CPU seconds a second for the engine and the stages on one thread.
fn cost(workload: &Workload, mut stages: Vec<Stage>) -> Result<(String, f64)> {
    with_workers(1, || {
        let (mut bench, mut output, mut costs) = (workload.bench(&open_cpu, ROUND_BLOCKS)?, Vec::new(), Vec::new());
        for _ in 0..ROUNDS {
            bench.push(ROUND_BLOCKS)?;
            let (start, mut blocks) = (ProcessTime::now(), 0);
            while let Step::Block(block) = bench.engine.step(Default::default())? {
                for (id, index, samples) in block.chains() {
                    std::hint::black_box(stages[id.0 as usize].process(index, samples, false, &mut output));
                }
                blocks += 1;
            }
            costs.push(start.elapsed().div_duration_f64(workload.geometry.block_time() * blocks));
        }
        Ok((bench.engine.backend_name(), percentile(&mut costs, 0.5)))
    })
}
