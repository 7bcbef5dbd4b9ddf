//! The CPU back end: the plan in SIMD, spread over cores where a job is large enough to gain.

mod block_ring;
mod chain;
mod columns;
mod combine;
mod fft;
mod forward;
mod products;
mod real;
mod rotator;
mod simd;
mod spectrum;
mod unpack;
mod workers;

use std::collections::HashMap;

use ozyd_dsp::{Complex32, Geometry};
use ozyd_ring::Piece;
use rayon::prelude::*;

use self::block_ring::BlockRing;
pub use self::block_ring::copy_ring;
use self::chain::{Chain, ChainScratch};
pub use self::combine::Combiner;
use self::fft::Ffts;
use self::forward::Forward;
pub use self::simd::InstructionSet;
use self::simd::dispatch;
use self::spectrum::Spectrum;
use self::workers::parts_for;
pub use self::workers::with_workers;
use crate::{Backend, BlockWork, EngineError, HEADPHONE_FRAME_BYTES, Roster};

pub fn cpu_name(set: InstructionSet) -> String {
    format!("CPU ({})", set.name())
}

struct Receiver {
    ring: BlockRing,
    /// Only while it has chains.
    forward: Option<Forward>,
}

impl Receiver {
    fn transform(&mut self, start: i64) {
        if let Some(forward) = &mut self.forward {
            forward.run(&self.ring, start);
        }
    }
}

pub struct CpuBackend {
    set: InstructionSet,
    ffts: Ffts,
    geometry: Geometry,
    receivers: Vec<Receiver>,
    combiners: Vec<Combiner>,
    chains: Vec<Chain>,
    /// One for each part that the chains are split into.
    scratch: Vec<ChainScratch>,
    spectra: Vec<Spectrum>,
    output: Vec<Complex32>,
}

impl CpuBackend {
    pub fn new(geometry: Geometry) -> Self {
        Self::using(InstructionSet::widest(), geometry)
    }

    pub fn using(set: InstructionSet, geometry: Geometry) -> Self {
        let receiver = |_| Receiver { ring: BlockRing::new(&geometry), forward: None };
        let receivers = (0..geometry.receivers()).map(receiver).collect();
        Self {
            set,
            ffts: Ffts::new(set),
            geometry,
            receivers,
            combiners: Vec::new(),
            chains: Vec::new(),
            scratch: Vec::new(),
            spectra: Vec::new(),
            output: Vec::new(),
        }
    }

    fn prime(&mut self, block: u64, start: i64) {
        for (number, receiver) in self.receivers.iter_mut().enumerate() {
            if self.chains.iter().any(|chain| chain.is_priming && chain.receiver == number) {
                receiver.transform(start);
            }
        }
        for chain in self.chains.iter_mut().filter(|chain| chain.is_priming) {
            let output = &mut self.output[chain.output..];
            run_chains(self.set, std::slice::from_mut(chain), &mut self.scratch, &self.receivers, block, output);
        }
    }

    /// Runs `work` on every receiver, at once if that pays.
    fn each_receiver(&mut self, points: usize, work: impl Fn((usize, &mut Receiver)) + Send + Sync) {
        if self.receivers.len() > 1 && parts_for(points * self.receivers.len()) > 1 {
            self.receivers.par_iter_mut().enumerate().for_each(work);
        } else {
            self.receivers.iter_mut().enumerate().for_each(work);
        }
    }
}

impl Backend for CpuBackend {
    fn name(&self) -> String {
        cpu_name(self.set)
    }

    fn depth(&self) -> usize {
        1
    }

    fn install(&mut self, roster: &Roster, index: u64) -> Result<(), EngineError> {
        let (set, ffts) = (self.set, &mut self.ffts);
        for (number, receiver) in self.receivers.iter_mut().enumerate() {
            receiver.ring.resize(roster.ring_len(&self.geometry), index);
            let forward = receiver.forward.take();
            receiver.forward =
                roster.has_chains_on(number).then(|| forward.unwrap_or_else(|| Forward::new(set, &self.geometry)));
        }

        self.combiners = roster.programs.iter().map(|program| Combiner::new(set, program)).collect();

        let mut chains: HashMap<_, _> = self.chains.drain(..).map(|chain| (chain.serial, chain)).collect();
        for entry in &roster.chains {
            let mut chain = chains.remove(&entry.serial).unwrap_or_else(|| Chain::new(entry, ffts));
            (chain.output, chain.is_priming) = (entry.output / 2, entry.is_priming);
            self.chains.push(chain);
        }
        let parts = parts_for(self.chains.iter().map(Chain::points).sum()).min(self.chains.len());
        self.scratch = (0..parts).map(|_| ChainScratch::new(&self.chains)).collect();

        let mut spectra: HashMap<_, _> = self.spectra.drain(..).map(|spectrum| (spectrum.serial, spectrum)).collect();
        let spectrum = |entry: &crate::SpectrumEntry| {
            spectra.remove(&entry.serial).unwrap_or_else(|| Spectrum::new(set, entry, ffts))
        };
        self.spectra.extend(roster.spectra.iter().map(spectrum));
        drop((chains, spectra));
        self.ffts.forget_unused();
        self.output.resize(roster.output_capacity().div_ceil(2), Complex32::ZERO);
        self.output.shrink_to(2 * self.output.len());
        Ok(())
    }

    fn silence(&mut self) -> Result<(), EngineError> {
        self.receivers.iter_mut().for_each(|receiver| receiver.ring.silence());
        self.chains.iter_mut().for_each(Chain::silence);
        Ok(())
    }

    fn feed(&mut self, index: u64, piece: Piece<'_>) -> Result<(), EngineError> {
        let (set, geometry, layout) = (self.set, self.geometry, self.geometry.layout);
        let (Piece::Data { samples, .. } | Piece::Zeros { samples }) = piece;
        self.each_receiver(samples / 4, |(number, receiver)| {
            let [head, tail] = receiver.ring.slices_mut(index as i64, samples);
            for (done, part) in [(0, &mut *head), (samples - tail.len() / geometry.floats_a_sample(), tail)] {
                match piece {
                    Piece::Data { frames, skip, .. } if number < layout.receivers => {
                        unpack::unpack(set, &geometry, number, frames, skip + done, part)
                    }
                    _ => part.fill(0.0),
                }
            }
        });
        // A gap stays zeros, whatever an expression would make of them.
        for (number, combiner) in
            (layout.receivers..).zip(&mut self.combiners).filter(|_| matches!(piece, Piece::Data { .. }))
        {
            let (inputs, rest) = self.receivers.split_at_mut(number);
            let mut start = index as i64;
            for part in rest[0].ring.slices_mut(start, samples).map(bytemuck::cast_slice_mut) {
                combiner.run(|receiver, offset, run| inputs[receiver].ring.copy_to(start + offset as i64, run), part);
                start += part.len() as i64;
            }
        }
        Ok(())
    }

    fn submit(&mut self, job: &BlockWork<'_>) -> Result<(), EngineError> {
        let Geometry { size, hop, .. } = self.geometry;
        let start = ((job.block + 1) * hop as u64) as i64 - size as i64;
        if job.only_priming {
            self.prime(job.block, start);
            return Ok(());
        }
        self.each_receiver(self.geometry.points(), |(_, receiver)| receiver.transform(start));
        run_chains(self.set, &mut self.chains, &mut self.scratch, &self.receivers, job.block, &mut self.output);
        for span in job.spans {
            let spectrum = &mut self.spectra[span.spectrum];
            spectrum.run(span, &self.receivers[spectrum.receiver()].ring, bytemuck::cast_slice_mut(&mut self.output));
        }
        Ok(())
    }

    fn collect(&mut self) -> Result<&[f32], EngineError> {
        Ok(bytemuck::cast_slice(&self.output))
    }

    fn pack_headphones(&mut self, audio: &[f32], frames: &mut [u8]) -> Result<(), EngineError> {
        frames.fill(0);
        let rows = frames.chunks_mut(HEADPHONE_FRAME_BYTES).flat_map(|frame| frame.chunks_mut(8).skip(1));
        for (row, sample) in rows.zip(audio) {
            let level = ((sample * 32_768.0).round_ties_even() as i16).to_be_bytes();
            row[..4].copy_from_slice([level, level].as_flattened());
        }
        Ok(())
    }
}

/// Shares `chains` out by their work, a part for each scratch. `output` starts with the first chain's.
fn run_chains(
    set: InstructionSet,
    chains: &mut [Chain],
    scratch: &mut [ChainScratch],
    receivers: &[Receiver],
    block: u64,
    output: &mut [Complex32],
) {
    let Some(base) = chains.first().map(|chain| chain.output) else { return };
    if scratch.len() == 1 || chains.len() == 1 {
        for chain in chains {
            let bins = receivers[chain.receiver].forward.as_ref().expect("a receiver with chains is transformed");
            let output = &mut output[chain.output - base..];
            dispatch!(set, |simd| chain.run(simd, block, bins, &mut scratch[0], output));
        }
        return;
    }
    let mut share = chains.iter().map(Chain::points).sum::<usize>() * (scratch.len() / 2) / scratch.len();
    let within_share = |chain: &&Chain| share.checked_sub(chain.points()).inspect(|&rest| share = rest).is_some();
    let middle = chains.iter().take_while(within_share).count().clamp(1, chains.len() - 1);
    let outputs = output.split_at_mut(chains[middle].output - base);
    let (chains, scratch) = (chains.split_at_mut(middle), scratch.split_at_mut(scratch.len() / 2));
    rayon::join(
        || run_chains(set, chains.0, scratch.0, receivers, block, outputs.0),
        || run_chains(set, chains.1, scratch.1, receivers, block, outputs.1),
    );
}
