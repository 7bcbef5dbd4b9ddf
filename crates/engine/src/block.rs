//! A block's output: borrowed from the back end, or copied for another thread.

use std::ops::Range;
use std::sync::Arc;

use ozyd_dsp::Complex32;

use crate::rows::Row;
use crate::{Roster, StreamId};

#[derive(Clone, Copy)]
pub struct Block<'a> {
    /// The block brought the source's samples from `number` × hop.
    pub number: u64,
    pub(crate) roster: &'a Arc<Roster>,
    pub(crate) rows: &'a [Row],
    /// The length of the source's stream, once it has ended.
    pub(crate) end: Option<u64>,
    pub(crate) output: &'a [f32],
}

impl<'a> Block<'a> {
    /// For each chain that has samples in this block: its id, the index of the first, and the samples.
    pub fn chains(self) -> impl Iterator<Item = (StreamId, u64, &'a [Complex32])> {
        self.some_chains(0..self.chain_count())
    }

    /// Those that have no samples in this block are counted too.
    pub fn chain_count(self) -> usize {
        self.roster.chains.len()
    }

    /// As [`Self::chains`], for these positions among all.
    pub fn some_chains(self, positions: Range<usize>) -> impl Iterator<Item = (StreamId, u64, &'a [Complex32])> {
        // Chains of one filter are adjacent.
        let (mut filter, mut made) = (std::ptr::null(), 0..0);
        self.roster.chains[positions].iter().filter_map(move |chain| {
            let plan = &chain.plan;
            if std::mem::replace(&mut filter, Arc::as_ptr(&plan.filter)) != filter {
                made = plan.filter.outputs(self.number);
            }
            let last = self.end.map_or(i64::MAX, |end| plan.geometry.rate.rescale(end, plan.rate()) as i64);
            let kept = made.start.max(chain.first as i64)..made.end.min(last);
            let at = |index: i64| chain.output + 2 * (index - made.start) as usize;
            (!kept.is_empty()).then(|| {
                (chain.id, kept.start as u64, bytemuck::cast_slice(&self.output[at(kept.start)..at(kept.end)]))
            })
        })
    }

    /// For each finished row: its spectrum's id, its index, and its bins in dBFS, lowest frequency first.
    pub fn rows(self) -> impl Iterator<Item = (StreamId, u64, &'a [f32])> {
        self.rows.iter().map(move |row| {
            let spectrum = &self.roster.spectra[row.spectrum];
            (spectrum.id, row.index, &self.output[row.output..][..spectrum.plan.spec.bins])
        })
    }

    /// Allocates only when `batch` first meets a roster that is larger, or far smaller.
    pub fn copy_into(self, batch: &mut Batch) {
        batch.rows.clear();
        batch.output.clear();
        if !Arc::ptr_eq(&batch.roster, self.roster) {
            batch.roster = self.roster.clone();
            batch.rows.reserve(self.roster.spectra.iter().map(|spectrum| spectrum.plan.most_rows()).sum());
            batch.output.shrink_to(2 * self.roster.output_capacity());
            batch.output.reserve(self.roster.output_capacity());
        }
        (batch.number, batch.end) = (self.number, self.end);
        batch.rows.extend_from_slice(self.rows);
        batch.output.extend_from_slice(self.output);
    }
}

/// A copy of a [`Block`], meant to be used again and again.
#[derive(Default)]
pub struct Batch {
    number: u64,
    roster: Arc<Roster>,
    rows: Vec<Row>,
    end: Option<u64>,
    output: Vec<f32>,
}

impl Batch {
    pub fn block(&self) -> Block<'_> {
        Block { number: self.number, roster: &self.roster, rows: &self.rows, end: self.end, output: &self.output }
    }

    pub fn chains(&self) -> impl Iterator<Item = (StreamId, u64, &[Complex32])> {
        self.block().chains()
    }

    pub fn rows(&self) -> impl Iterator<Item = (StreamId, u64, &[f32])> {
        self.block().rows()
    }
}
