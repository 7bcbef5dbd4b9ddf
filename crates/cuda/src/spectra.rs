//! A spectrum's window and sums on the device.

use std::sync::Arc;

use ozyd_dsp::{Complex32, SpectrumPlan};
use ozyd_engine::{Span, SpectrumEntry};

use crate::Result;
use crate::abi::{self, Address, Step};
use crate::arena::{Arena, Region, address};
use crate::fft::{Fft, Ffts};
use crate::receivers::Receivers;

/// Bounds the memory for sums.
const MOST_SUMS: usize = 1 << 22;

pub struct Spectrum {
    pub serial: u64,
    plan: Arc<SpectrumPlan>,
    fft: Arc<Fft>,
    window: Region,
    /// Thread blocks that share the frames, each with sums of its own.
    parts: usize,
    power: Region,
    spill: Option<Region>,
}

impl Spectrum {
    pub fn new(entry: &SpectrumEntry, arena: &Arc<Arena>, ffts: &mut Ffts) -> Result<Self> {
        let (plan, card) = (&entry.plan, &arena.gpu.card);
        let parts = plan.work().div_ceil(plan.points()).min(card.multiprocessors).min(MOST_SUMS / plan.points()).max(1);
        let fft = ffts.get(arena, plan.points())?;
        let spills = fft.shared_bytes() > card.shared_bytes;
        Ok(Self {
            serial: entry.serial,
            plan: plan.clone(),
            window: arena.copy_of(&plan.window)?,
            parts,
            power: arena.zeros::<f64>(parts * plan.points())?,
            spill: spills.then(|| arena.reserve::<Complex32>(parts * fft.points)).transpose()?,
            fft,
        })
    }

    pub fn steps(&self, span: &Span, receivers: &Receivers, output: Address) -> impl Iterator<Item = Step> {
        let plan = &self.plan;
        let frames = abi::Frames {
            fft: self.fft.plan,
            ring: receivers.ring(plan.spec.receiver),
            window: self.window.address,
            power: self.power.address,
            spill: address(&self.spill),
            spacing: span.spacing,
            bin_step: abi::bin_step(&plan.geometry, plan.size),
            fraction: span.fraction,
            position: receivers.position(span.start) as u32,
            ring_len: receivers.ring_len() as u32,
            frames: span.frames as u32,
        };
        let shared = if self.spill.is_some() { 0 } else { self.fft.shared_bytes() };
        let row = span.finish.map(|(at, frames)| {
            let row = abi::Row {
                power: self.power.address,
                output: output + (at * size_of::<f32>()) as u64,
                scale: 1.0 / frames as f64,
                parts: self.parts as u32,
                size: plan.points() as u32,
                first_bin: plan.first_bin as u32,
                bins: plan.spec.bins as u32,
                floor_db: SpectrumPlan::FLOOR_DB,
                unused: 0,
            };
            Step::new(row, plan.spec.bins.div_ceil(abi::MOST_THREADS), abi::MOST_THREADS, 0)
        });
        std::iter::once(Step::new(frames, span.frames.min(self.parts), abi::MOST_THREADS, shared)).chain(row)
    }
}
