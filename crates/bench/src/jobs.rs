//! The jobs: packed 24-bit noise in host memory, to 12 kS/s complex floats in host memory.

use ozyd_dsp::{ChainSpec, Encoding, Geometry, Hz, Latency, Layout, Planner};
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};

use crate::{Result, Workload};

#[derive(Clone, Copy)]
pub struct Benchmark {
    pub name: &'static str,
    pub layout: Layout,
    pub rate: i64,
    pub chains: usize,
    transition: Hz,
    stopband_db: f64,
}

pub const BAND: Benchmark = Benchmark {
    name: "band",
    layout: Layout::bare(Encoding::Hpsdr24, 1),
    rate: 1_536_000,
    chains: 256,
    transition: Hz::new(1_000),
    stopband_db: 100.0,
};
pub const OZY: Benchmark = Benchmark { name: "ozy", layout: Layout::ozy(1), rate: 384_000, chains: 16, ..BAND };
pub const WIDE: Benchmark = Benchmark { name: "wide", rate: 30_720_000, chains: 1024, ..BAND };
pub const HF: Benchmark = Benchmark { name: "hf", rate: 122_880_000, chains: 4096, ..BAND };
pub const SHARP: Benchmark = Benchmark { name: "sharp", transition: Hz::new(200), stopband_db: 120.0, ..BAND };

impl Benchmark {
    pub fn sized(self, rate: i64, chains: usize) -> Self {
        Self { rate, chains, ..self }
    }

    /// Chains flat to ±5 kHz, at arbitrary frequencies.
    pub fn workload(&self, latency: Latency) -> Result<Workload> {
        let geometry = Geometry::new(self.layout, Hz::new(self.rate), latency)?;
        let (mut planner, mut random) = (Planner::new(geometry), SmallRng::seed_from_u64(1));
        let (flat, Self { transition, stopband_db, .. }) = (Hz::new(5_000), *self);
        let reach = (geometry.coverage()[1] - flat).as_f64();
        let chain = |_| {
            let offset = Hz::from_f64(random.random_range(-reach..reach));
            planner.chain(&ChainSpec {
                receiver: 0,
                offset,
                rate: 12_000,
                passband: [-flat, flat],
                transition,
                stopband_db,
            })
        };
        let chains = (0..self.chains).map(chain).collect::<std::result::Result<_, _>>()?;
        Ok(Workload { geometry, programs: Vec::new(), chains, spectra: Vec::new() })
    }
}
