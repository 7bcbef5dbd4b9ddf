//! What a workload asks of any machine, from its plan alone.

use std::collections::HashSet;
use std::sync::Arc;

use ozyd_cuda::LANES;
use ozyd_dsp::Complex32;

use crate::Workload;

#[derive(Clone, Copy, Debug)]
pub struct Demand {
    /// Bytes a second to a GPU.
    pub upload: f64,
    /// Bytes a second back.
    pub download: f64,
    /// Bytes of block rings, bins, tables, state and buffers.
    pub memory: usize,
    /// Transform points a second, and other work counted as such.
    pub points: f64,
}

impl Workload {
    pub fn demand(&self) -> Demand {
        const POINT: usize = size_of::<Complex32>();
        let (geometry, layout) = (&self.geometry, &self.geometry.layout);
        let block_time = geometry.block_time().as_secs_f64();
        let upload = geometry.rate.as_f64() * layout.frame_bytes as f64 / layout.rows as f64;
        let samples = self.chains.iter().map(|chain| f64::from(chain.spec.rate) * POINT as f64);
        let rows = self
            .spectra
            .iter()
            .map(|plan| (plan.spec.bins * size_of::<f32>()) as f64 / plan.spec.interval.as_secs_f64());
        let download = samples.chain(rows).sum::<f64>();

        let transformed: HashSet<_> = self.chains.iter().map(|chain| chain.spec.receiver).collect();
        let work =
            self.chains.iter().map(|chain| chain.filter.work()).chain(self.spectra.iter().map(|plan| plan.work()));
        let points = (transformed.len() * geometry.points() + work.sum::<usize>()) as f64 / block_time;

        let mut seen = HashSet::new();
        let filters = self.chains.iter().map(|chain| &chain.filter).filter(|filter| seen.insert(Arc::as_ptr(filter)));
        // Weights, twiddles and order come to about two points a bin.
        let tables = filters
            .map(|filter| 2 * filter.coarse.size + filter.sharp.as_ref().map_or(0, |sharp| sharp.responses.len()));
        let state = self.chains.iter().map(|chain| chain.filter.state_len());
        let spectra =
            self.spectra.iter().map(|plan| plan.window.len() * (1 + geometry.receivers()) + plan.work().max(plan.size));
        // A block ring, the bins, and the matrix between a large transform's two steps.
        let held = 3 * geometry.receivers() * geometry.points() + tables.chain(state).chain(spectra).sum::<usize>();
        Demand { upload, download, memory: held * POINT + LANES * ((upload + download) * block_time) as usize, points }
    }
}
