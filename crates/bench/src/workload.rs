//! Runs a source's chains and spectra on noise, as fast as they go.

use std::time::{Duration, Instant};

use cpu_time::ProcessTime;
use ozyd_datasheet::{Open, db, decoded, difference, noise_frames};
use ozyd_dsp::combine::Program;
use ozyd_dsp::{ChainPlan, Geometry, SpectrumPlan, reference, widened};
use ozyd_engine::{Batch, Engine, Step, StreamId, with_workers};
use ozyd_ring::{Flags, Pace, Reader, Ring, Writer};

use crate::Result;
use crate::figure::percentile;

/// A round is timed from an empty pipeline to an empty one, so it must be many blocks long.
const ROUND_BYTES: usize = 1 << 30;
const ROUND_BLOCKS: usize = 200;
const ROUNDS: usize = 7;
/// Slow workloads get fewer rounds.
const PATIENCE: Duration = Duration::from_secs(3);

pub struct Workload {
    pub geometry: Geometry,
    pub programs: Vec<Program>,
    pub chains: Vec<ChainPlan>,
    pub spectra: Vec<SpectrumPlan>,
}

/// Seconds a second of signal; medians over the rounds.
pub struct Load {
    pub backend: String,
    pub wall: f64,
    /// Of every thread in the process.
    pub cpu: f64,
}

/// An engine on a ring that is fed the same noise over and over.
pub struct Bench<'a> {
    workload: &'a Workload,
    pub engine: Engine,
    pub writer: Writer,
    /// About a block.
    pub noise: Vec<u8>,
}

impl Workload {
    /// `blocks` is how many the ring holds.
    pub fn bench(&self, open: &Open<'_>, blocks: usize) -> Result<Bench<'_>> {
        let Geometry { layout, rate, hop, .. } = self.geometry;
        let (writer, ring) = Ring::create(layout, rate, ((blocks + 2) * (hop + layout.rows)) as u64, Pace::Live)?;
        let mut engine = Engine::new(Reader::new(ring.clone()), self.geometry, open(&self.geometry, &ring)?);
        engine.combine(&self.programs);
        for (id, plan) in (0..).zip(&self.chains) {
            engine.add_chain(StreamId(id), plan.clone());
        }
        for (id, plan) in (self.chains.len() as u64..).zip(&self.spectra) {
            engine.add_spectrum(StreamId(id), plan.clone());
        }
        engine.step(Duration::ZERO)?;
        Ok(Bench { workload: self, engine, writer, noise: noise_frames(&layout, hop) })
    }

    /// Fails if the output is wrong.
    pub fn measure(&self, open: &Open<'_>, threads: usize) -> Result<Load> {
        let block_bytes = self.geometry.hop.div_ceil(self.geometry.layout.rows) * self.geometry.layout.frame_bytes;
        let blocks = (ROUND_BYTES / block_bytes).min(ROUND_BLOCKS);
        with_workers(threads, || {
            let (mut bench, start) = (self.bench(open, blocks)?, Instant::now());
            let (mut walls, mut cpus) = (Vec::new(), Vec::new());
            while walls.len() < ROUNDS && (walls.is_empty() || start.elapsed() < PATIENCE) {
                bench.push(blocks)?;
                let (wall, cpu) = (Instant::now(), ProcessTime::now());
                let signal = bench.drain(None)? as f64 * self.geometry.block_time().as_secs_f64();
                walls.push(wall.elapsed().as_secs_f64() / signal);
                cpus.push(cpu.elapsed().as_secs_f64() / signal);
            }
            let mut last = Batch::default();
            bench.push(4)?;
            bench.drain(Some(&mut last))?;
            bench.verify(&last)?;
            Ok(Load {
                backend: bench.engine.backend_name(),
                wall: percentile(&mut walls, 0.5),
                cpu: percentile(&mut cpus, 0.5),
            })
        })
    }
}

impl Bench<'_> {
    pub fn push(&mut self, blocks: usize) -> Result<()> {
        Ok((0..blocks)
            .try_for_each(|_| self.writer.push(&self.noise, Flags::empty()))
            .map_err(|_| "the ring was closed")?)
    }

    /// Steps until the ring is empty, and counts the blocks. Each is copied to `batch`, if there is one.
    pub fn drain(&mut self, mut batch: Option<&mut Batch>) -> Result<usize> {
        let mut blocks = 0;
        while let Step::Block(block) = self.engine.step(Duration::ZERO)? {
            batch.iter_mut().for_each(|batch| block.copy_into(batch));
            blocks += 1;
        }
        Ok(blocks)
    }

    /// Compares the start of the first and the last chain in `batch` with the f64 reference.
    pub fn verify(&self, batch: &Batch) -> Result<()> {
        let layout = &self.workload.geometry.layout;
        let period = (self.noise.len() / layout.frame_bytes * layout.rows) as i64;
        if self.writer.ring().totals().overrun > 0 {
            return Err("the engine fell behind and lost samples".into());
        }
        // The reference knows no computed receivers, and would take minutes over a filter that is seconds long.
        let is_quick =
            |plan: &ChainPlan| plan.spec.receiver < layout.receivers && plan.delay() < Duration::from_millis(50);
        let quick = || batch.chains().filter(|(id, ..)| is_quick(&self.workload.chains[id.0 as usize]));
        for (id, first, samples) in quick().next().into_iter().chain(quick().last()) {
            let (plan, samples) = (&self.workload.chains[id.0 as usize], &samples[..samples.len().min(8)]);
            let input = decoded(layout, &self.noise, plan.spec.receiver);
            let expected =
                reference::chain(plan, |t| input(t % period), first as i64..(first as usize + samples.len()) as i64);
            let got: Vec<_> = samples.iter().copied().map(widened).collect();
            let error = db(difference(&got, &expected));
            if error.is_nan() || error > -plan.spec.stopband_db.min(120.0) {
                return Err(format!("chain {} is {error:.0} dBFS from the reference", id.0).into());
            }
        }
        Ok(())
    }
}
