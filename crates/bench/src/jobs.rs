//! The jobs: noise in host memory, to complex floats in host memory.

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
    chain_rate: u32,
    passband: [Hz; 2],
    transition: Hz,
    stopband_db: f64,
}

pub const BAND: Benchmark = Benchmark {
    name: "band",
    layout: Layout::bare(Encoding::Hpsdr24, 1),
    rate: 1_536_000,
    chains: 256,
    chain_rate: 12_000,
    passband: [Hz::new(-5_000), Hz::new(5_000)],
    transition: Hz::new(1_000),
    stopband_db: 100.0,
};
pub const OZY: Benchmark = Benchmark { name: "ozy", layout: Layout::ozy(1), rate: 384_000, chains: 16, ..BAND };
pub const WIDE: Benchmark = Benchmark { name: "wide", rate: 30_720_000, chains: 1024, ..BAND };
pub const HF: Benchmark = Benchmark { name: "hf", rate: 122_880_000, chains: 4096, ..BAND };
pub const SHARP: Benchmark = Benchmark { name: "sharp", transition: Hz::new(200), stopband_db: 120.0, ..BAND };
/// The filters that these two modes have by default.
pub const USB: Benchmark = Benchmark { name: "usb", passband: [Hz::new(200), Hz::new(3_000)], ..SHARP };
pub const FM: Benchmark = Benchmark {
    name: "fm",
    chains: 512,
    chain_rate: 36_000,
    passband: [Hz::new(-8_000), Hz::new(8_000)],
    transition: Hz::new(4_000),
    ..SHARP
};
pub const RX888: Benchmark =
    Benchmark { name: "rx888", layout: Layout::bare(Encoding::S16, 1), rate: 64_800_000, chains: 100, ..USB };

impl Benchmark {
    pub fn sized(self, rate: i64, chains: usize) -> Self {
        Self { rate, chains, ..self }
    }

    /// The same bytes a second, read as 16-bit I/Q.
    pub fn read_as_complex(self) -> Self {
        Self { layout: Layout::bare(Encoding::Cs16, 1), rate: self.rate / 2, ..self }
    }

    /// Chains at arbitrary frequencies.
    pub fn workload(&self, latency: Latency) -> Result<Workload> {
        let geometry = Geometry::new(self.layout, Hz::new(self.rate), latency)?;
        let (mut planner, mut random) = (Planner::new(geometry), SmallRng::seed_from_u64(1));
        let Self { chain_rate: rate, passband, transition, stopband_db, .. } = *self;
        let [low, high] = [0, 1].map(|end| (geometry.coverage()[end] - passband[end]).as_f64());
        let chain = |_| {
            let offset = Hz::from_f64(random.random_range(low..high));
            planner.chain(&ChainSpec { receiver: 0, offset, rate, passband, transition, stopband_db })
        };
        let chains = (0..self.chains).map(chain).collect::<std::result::Result<_, _>>()?;
        Ok(Workload { geometry, programs: Vec::new(), chains, spectra: Vec::new() })
    }
}
