//! The chains and spectra that run, and where each one's output goes.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use ozyd_dsp::combine::Program;
use ozyd_dsp::{ChainPlan, Geometry, SpectrumPlan};

/// The caller's name for a chain or a spectrum. It is not the stream id of a frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct StreamId(pub u64);

impl StreamId {
    /// One that this process has never had before.
    pub fn fresh() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        Self(NEXT.fetch_add(1, Ordering::Relaxed))
    }
}

#[derive(Clone, Debug)]
pub struct ChainEntry {
    pub id: StreamId,
    /// Never used twice, unlike the id: a retuned chain has a new one.
    pub serial: u64,
    pub plan: Arc<ChainPlan>,
    /// The first index that is delivered.
    pub first: u64,
    /// Whether it takes part in the run-up that follows this roster's installation.
    pub is_priming: bool,
    /// Where its samples start in a block's output, in floats.
    pub output: usize,
}

#[derive(Clone, Debug)]
pub struct SpectrumEntry {
    pub id: StreamId,
    pub serial: u64,
    pub plan: Arc<SpectrumPlan>,
}

/// A block's output is every chain's samples, in this order, then whatever rows the block finished.
#[derive(Clone, Debug, Default)]
pub struct Roster {
    /// Chains of one size are adjacent, and within those, chains of one filter.
    pub chains: Vec<ChainEntry>,
    pub spectra: Vec<SpectrumEntry>,
    /// One for each computed receiver.
    pub programs: Arc<[Program]>,
    /// Floats of a block's output that chains take.
    pub chains_len: usize,
}

impl Roster {
    pub(crate) fn new(mut chains: Vec<ChainEntry>, spectra: Vec<SpectrumEntry>, programs: Arc<[Program]>) -> Self {
        chains.sort_unstable_by_key(|ChainEntry { plan, .. }| {
            (plan.filter.coarse.size, Arc::as_ptr(&plan.filter), plan.spec.receiver, plan.tuning.first_bin)
        });
        let mut chains_len = 0;
        for chain in &mut chains {
            chain.output = chains_len;
            chains_len += 2 * chain.plan.filter.most_outputs();
        }
        Self { chains, spectra, programs, chains_len }
    }

    /// The most floats that a block's output takes.
    pub fn output_capacity(&self) -> usize {
        let rows = self.spectra.iter().map(|spectrum| spectrum.plan.most_rows() * spectrum.plan.spec.bins);
        self.chains_len + rows.sum::<usize>()
    }

    /// The samples that each receiver's block ring must hold.
    pub fn ring_len(&self, geometry: &Geometry) -> usize {
        let windows = self.spectra.iter().map(|spectrum| geometry.hop + spectrum.plan.window.len() + 2);
        // Whole cache lines, which also keeps pairs of real samples from straddling the wrap.
        windows.map(|len| len.next_multiple_of(16)).fold(geometry.size, usize::max)
    }

    /// A block's work, in transform points or what costs as much.
    pub fn work(&self, geometry: &Geometry) -> usize {
        let transformed = (0..geometry.receivers()).filter(|&receiver| self.has_chains_on(receiver)).count();
        let chains = self.chains.iter().map(|chain| chain.plan.filter.work());
        transformed * geometry.points()
            + chains.chain(self.spectra.iter().map(|spectrum| spectrum.plan.work())).sum::<usize>()
    }

    /// Whether a receiver needs its forward transform.
    pub fn has_chains_on(&self, receiver: usize) -> bool {
        self.chains.iter().any(|chain| chain.plan.spec.receiver == receiver)
    }
}
