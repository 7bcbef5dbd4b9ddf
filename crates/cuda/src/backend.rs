//! Keeps the engine's thread from ever getting stuck in the driver.
//!
//! A block only queues work and polls for it, so it runs on the engine's thread. Everything else may allocate, free
//! or copy synchronously, so it runs on a thread that the engine can stop waiting for.

use std::sync::Arc;

use ozyd_dsp::Geometry;
use ozyd_engine::{Backend, BlockWork, EngineError, Roster};
use ozyd_ring::{Piece, Ring};

use crate::processor::Processor;
use crate::{Gpu, Result, parking, timeout};

pub struct CudaBackend {
    /// `None` if it was left with a thread that is stuck.
    processor: Option<Box<Processor>>,
    has_failed: bool,
    depth: usize,
    gpu: Arc<Gpu>,
}

impl CudaBackend {
    /// A back end for an engine that reads `ring`.
    pub fn open(gpu: &Arc<Gpu>, geometry: &Geometry, ring: &Arc<Ring>) -> Result<Box<dyn Backend>> {
        let (card, geometry, ring) = (gpu.clone(), *geometry, ring.clone());
        let processor = timeout::on_thread(move || Processor::open(&card, &geometry, &ring))??;
        Ok(Box::new(Self { depth: processor.depth(), processor: Some(processor), has_failed: false, gpu: gpu.clone() }))
    }

    /// For `work` that only queues and polls.
    fn here<'a, T>(&'a mut self, work: impl FnOnce(&'a mut Processor) -> Result<T>) -> Result<T> {
        let processor = self.processor.as_mut().ok_or_else(given_up)?;
        let result = parking::hold_off().and_then(|_unparked| self.gpu.enter().and_then(|()| work(processor)));
        result.inspect_err(|_| self.has_failed = true)
    }

    /// For `work` that can wait inside the driver.
    fn on_thread(&mut self, work: impl FnOnce(&mut Processor) -> Result<()> + Send + 'static) -> Result<()> {
        let (mut processor, gpu) = (self.processor.take().ok_or_else(given_up)?, self.gpu.clone());
        let (result, processor) =
            timeout::on_thread(move || (gpu.enter().and_then(|()| work(&mut processor)), processor))?;
        self.processor = Some(processor);
        result.inspect_err(|_| self.has_failed = true)
    }
}

fn given_up() -> EngineError {
    EngineError("the GPU has failed before".into())
}

impl Backend for CudaBackend {
    fn name(&self) -> String {
        self.gpu.card.name.clone()
    }

    fn is_gpu(&self) -> bool {
        true
    }

    fn depth(&self) -> usize {
        self.depth
    }

    fn install(&mut self, roster: &Roster, index: u64) -> Result<()> {
        let roster = roster.clone();
        self.on_thread(move |processor| processor.install(&roster, index))
    }

    fn silence(&mut self) -> Result<()> {
        self.on_thread(Processor::silence)
    }

    fn feed(&mut self, index: u64, piece: Piece<'_>) -> Result<()> {
        self.here(|processor| processor.feed(index, piece))
    }

    fn submit(&mut self, job: &BlockWork<'_>) -> Result<()> {
        self.here(|processor| processor.submit(job))
    }

    fn collect(&mut self) -> Result<&[f32]> {
        self.here(Processor::collect)
    }

    fn pack_headphones(&mut self, audio: &[f32], frames: &mut [u8]) -> Result<()> {
        self.here(|processor| processor.pack_headphones(audio, frames))
    }
}

impl Drop for CudaBackend {
    fn drop(&mut self) {
        let Some(processor) = self.processor.take() else { return };
        let gpu = self.gpu.clone();
        let free = move || {
            gpu.enter().ok();
            drop(processor);
        };
        // A card that works has its memory back when this returns. One that has failed is not waited for again.
        if self.has_failed { timeout::spawn(free).map(drop) } else { timeout::on_thread(free) }.ok();
    }
}
