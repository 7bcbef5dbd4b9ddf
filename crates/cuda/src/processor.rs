//! All that one engine keeps on the card. It turns the engine's blocks into steps.
//!
//! The methods are those of [`ozyd_engine::Backend`], and need the card's context to be current.

use std::collections::HashMap;
use std::sync::Arc;

use ozyd_dsp::{Geometry, Latency};
use ozyd_engine::{BlockWork, Roster};
use ozyd_ring::{Piece, Ring};

use crate::abi::MOST_THREADS;
use crate::arena::Arena;
use crate::chains::Chains;
use crate::executor::Executor;
use crate::fft::Ffts;
use crate::headphones::Headphones;
use crate::host_memory::PinnedRing;
use crate::launched::Launched;
use crate::receivers::Receivers;
use crate::resident::Resident;
use crate::spectra::Spectrum;
use crate::{Gpu, Result};

/// Two chains a thread block, so that a few hundred chains reach every multiprocessor.
const LAUNCHED_CHAIN_THREADS: usize = 64;

pub struct Processor {
    // These two come first, so that the GPU is idle before any memory goes.
    executor: Box<dyn Executor>,
    headphones: Headphones,
    geometry: Geometry,
    ring: Arc<PinnedRing>,
    receivers: Receivers,
    chains: Chains,
    spectra: Vec<Spectrum>,
    ffts: Ffts,
    arena: Arc<Arena>,
}

impl Processor {
    pub fn open(gpu: &Arc<Gpu>, geometry: &Geometry, ring: &Arc<Ring>) -> Result<Box<Self>> {
        let (arena, mut ffts) = (Arena::new(gpu)?, Ffts::default());
        let (executor, chain_threads): (Box<dyn Executor>, _) = match geometry.latency {
            Latency::Normal => (Box::new(Launched::new(&arena, geometry)?), LAUNCHED_CHAIN_THREADS),
            Latency::Lowest => (Box::new(Resident::new(&arena)?), MOST_THREADS),
        };
        Ok(Box::new(Self {
            executor,
            geometry: *geometry,
            ring: PinnedRing::of(gpu, ring)?,
            receivers: Receivers::new(*geometry, &arena, &mut ffts)?,
            chains: Chains::new(&arena, *geometry, chain_threads)?,
            spectra: Vec::new(),
            headphones: Headphones::new(gpu)?,
            ffts,
            arena,
        }))
    }

    pub fn depth(&self) -> usize {
        self.executor.depth()
    }

    pub fn install(&mut self, roster: &Roster, index: u64) -> Result<()> {
        self.executor.pause()?;
        self.receivers.install(roster, index)?;
        self.chains.install(roster, &self.receivers, &mut self.ffts)?;
        let mut earlier: HashMap<_, _> = self.spectra.drain(..).map(|spectrum| (spectrum.serial, spectrum)).collect();
        for entry in &roster.spectra {
            let kept = earlier.remove(&entry.serial);
            self.spectra.push(kept.map_or_else(|| Spectrum::new(entry, &self.arena, &mut self.ffts), Ok)?);
        }
        self.executor.prepare(roster.work(&self.geometry), roster.output_capacity() * size_of::<f32>())?;
        self.arena.stream.synchronize()
    }

    pub fn silence(&mut self) -> Result<()> {
        self.executor.pause()?;
        self.receivers.silence()?;
        self.chains.silence()?;
        self.arena.stream.synchronize()
    }

    pub fn feed(&mut self, index: u64, piece: Piece<'_>) -> Result<()> {
        let (frames, skip, samples) = match piece {
            Piece::Data { frames, skip, samples } => {
                (self.executor.input(frames, self.ring.address_of(frames))?, skip, samples)
            }
            Piece::Zeros { samples } => (0, 0, samples),
        };
        self.receivers.feed_steps(index, frames, skip, samples).try_for_each(|step| self.executor.run(step))
    }

    pub fn submit(&mut self, job: &BlockWork<'_>) -> Result<()> {
        let output = self.executor.output();
        let spectra =
            job.spans.iter().flat_map(|span| self.spectra[span.spectrum].steps(span, &self.receivers, output));
        let steps = self.receivers.forward_steps(job.block).chain(self.chains.steps(job, output)).chain(spectra);
        steps.filter(|step| step.items > 0).try_for_each(|step| self.executor.run(step))?;
        self.executor.finish(job.output_len * size_of::<f32>())
    }

    pub fn collect(&mut self) -> Result<&[f32]> {
        self.executor.collect()
    }

    pub fn pack_headphones(&mut self, audio: &[f32], frames: &mut [u8]) -> Result<()> {
        self.headphones.pack(&self.arena.gpu, audio, frames)
    }
}
