//! Going over the ring's past unheard, to fill the filters of new chains or of a new back end.
//!
//! Feeding the past up to the present leaves the block rings as they were, so nothing else can tell.

use std::ops::Range;
use std::time::Duration;

use ozyd_dsp::ChainPlan;

use super::Engine;
use crate::{Backend, BlockWork, EngineError, StreamId};

/// Half of the smallest live ring.
const LONGEST: Duration = Duration::from_secs(1);

/// Blocks before the next one that are to be run first.
#[derive(Clone, Copy, Default)]
pub(super) struct RunUp {
    blocks: u64,
    /// Or else it is for the chains that are being primed.
    for_all: bool,
    /// Of those chains, a block.
    work: usize,
}

/// What a change of back end leaves.
pub struct BackendChange {
    pub retired: Box<dyn Backend>,
    /// Streams that reach further back than a run-up does, and the source's samples that they now lack.
    pub blanks: Vec<(StreamId, Range<u64>)>,
}

impl Engine {
    /// Lets new chains be primed from the ring, so that they need not wait for their filters to fill. That may take
    /// as much work as so many `blocks` do now. The ring must be live, and hold the last second.
    pub fn allow_priming(&mut self, blocks: f64) {
        self.priming_budget = (blocks * self.roster.work(&self.geometry).max(self.geometry.points()) as f64) as usize;
    }

    /// Goes on with `backend` from the oldest block that was not delivered, also after the present one has failed.
    /// The ring must be live.
    pub fn change_backend(&mut self, backend: Box<dyn Backend>) -> BackendChange {
        let unfinished = || self.flights.iter().filter(|flight| flight.is_open);
        self.next_block = unfinished().map(|flight| flight.number).fold(self.next_block, u64::min);
        for row in unfinished().flat_map(|flight| &flight.schedule.rows) {
            let serial = self.roster.spectra[row.spectrum].serial;
            self.cursors.entry(serial).and_modify(|cursor| cursor.go_back_to(row.index));
        }

        let hop = self.geometry.hop as u64;
        let blocks_since = |index: u64| self.next_block.saturating_sub(index / hop);
        let chains = self.chains.values().map(|chain| self.blocks_to_fill(&chain.plan));
        let rows = self
            .spectra
            .values()
            .map(|spectrum| blocks_since(self.cursors[&spectrum.serial].needs_from(&spectrum.plan)));
        let needs: Vec<_> = self.chains.keys().chain(self.spectra.keys()).copied().zip(chains.chain(rows)).collect();
        let blocks = self.within_reach(needs.iter().map(|&(_, blocks)| blocks).fold(self.overlap_blocks(), u64::max));
        let index_before = |blocks: u64| self.next_block.saturating_sub(blocks) * hop;
        let blanks = needs.into_iter().map(|(id, needed)| (id, index_before(needed)..index_before(blocks)));
        let blanks = blanks.filter(|(_, samples)| !samples.is_empty()).collect();
        for spectrum in self.spectra.values() {
            self.cursors
                .entry(spectrum.serial)
                .and_modify(|cursor| cursor.restart(&spectrum.plan, index_before(blocks)));
        }

        self.flights = (0..backend.depth()).map(|_| Default::default()).collect();
        (self.submitted, self.collected) = (0, 0);
        (self.run_up, self.changed) = (RunUp { blocks, for_all: true, work: 0 }, true);
        BackendChange { retired: std::mem::replace(&mut self.backend, backend), blanks }
    }

    /// Gives a new chain a place in the next run-up if the budget allows, and returns the blocks that will fill it.
    pub(super) fn book_priming(&mut self, plan: &ChainPlan) -> u64 {
        let work = self.run_up.work + plan.filter.work();
        let affordable = (self.priming_budget / (work + self.geometry.points() * self.geometry.receivers())) as u64;
        let blocks = self.within_reach(affordable.min(self.blocks_to_fill(plan)));
        let filling = blocks.saturating_sub(self.overlap_blocks());
        if filling == 0 || affordable < self.run_up.blocks || self.run_up.for_all {
            return 0;
        }
        (self.run_up.blocks, self.run_up.work) = (self.run_up.blocks.max(blocks), work);
        filling
    }

    /// The roster is installed, and nothing is in flight.
    pub(super) fn run_up(&mut self) -> Result<(), EngineError> {
        let RunUp { blocks, for_all, .. } = std::mem::take(&mut self.run_up);
        let hop = self.geometry.hop as u64;
        for block in self.next_block - blocks..self.next_block {
            self.feed(block * hop..(block + 1) * hop)?;
            let schedule = &mut self.flights[0].schedule;
            schedule.clear(&self.roster);
            if for_all {
                schedule.add_spectra(&self.roster, &mut self.cursors, block * hop..(block + 1) * hop, None);
            }
            let output_len = if schedule.rows.is_empty() { 0 } else { schedule.output_len };
            self.backend.submit(&BlockWork { block, spans: &schedule.spans, output_len, only_priming: !for_all })?;
            self.backend.collect()?;
            self.reader.release((block + 1) * hop);
            self.silenced = false;
        }
        Ok(())
    }

    /// The run-up that fills all of a chain's filters.
    fn blocks_to_fill(&self, plan: &ChainPlan) -> u64 {
        plan.filter.memory_blocks() as u64 + self.overlap_blocks()
    }

    /// The first blocks of a run-up only bring the overlap of the later ones.
    fn overlap_blocks(&self) -> u64 {
        self.geometry.overlap().div_ceil(self.geometry.hop) as u64
    }

    fn within_reach(&self, blocks: u64) -> u64 {
        let longest = LONGEST.div_duration_f64(self.geometry.block_time()) as u64;
        blocks.min(longest.max(self.overlap_blocks())).min(self.next_block)
    }
}
