//! Counts what the engine allocates. The counts are the whole process's, so the tests take turns.

use std::alloc::System;
use std::sync::Mutex;
use std::time::Duration;

use ozyd_bench::Workload;
use ozyd_cuda::{CudaBackend, Gpu};
use ozyd_datasheet::{Open, open_cpu};
use ozyd_dsp::combine::Program;
use ozyd_dsp::{ChainSpec, Geometry, Hz, Latency, Layout, Planner, SpectrumSpec};
use ozyd_engine::{Batch, with_workers};
use stats_alloc::{INSTRUMENTED_SYSTEM, Region, StatsAlloc};

#[global_allocator]
static ALLOCATOR: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;
static TURN: Mutex<()> = Mutex::new(());

/// Chains with every kind of stage, and two spectra.
fn workload(rate: i64, chains: usize, latency: Latency) -> Workload {
    let geometry = Geometry { computed: 1, ..Geometry::new(Layout::ozy(2), Hz::new(rate), latency).unwrap() };
    let mut planner = Planner::new(geometry);
    let spec = |n: usize| {
        let spec =
            ChainSpec { receiver: n % 2, ..ChainSpec::iq(Hz::new(n as i64 * 10), [12_000, 11_025, 500, 6_000][n % 4]) };
        planner.chain(&spec).unwrap()
    };
    let chains = (0..chains).map(spec).collect();
    let spectrum =
        |milliseconds| SpectrumSpec { receiver: 1, bins: 1024, interval: Duration::from_millis(milliseconds) };
    let programs = vec![Program::compile("rx1 - 0.5 * rx2", &["rx1", "rx2"]).unwrap()];
    Workload {
        geometry,
        programs,
        chains,
        spectra: [3, 130].map(|every| planner.spectrum(&spectrum(every)).unwrap()).into(),
    }
}

fn assert_steady(open: &Open<'_>, latency: Latency, device_allocations: &(dyn Fn() -> u64 + Sync)) {
    // The larger one spreads over both threads.
    for (rate, chains) in [(384_000, 16), (12_288_000, 400)] {
        let workload = workload(rate, chains, latency);
        with_workers(2, || {
            let (mut bench, mut batch) = (workload.bench(open, 4).unwrap(), Batch::default());
            let mut run = |rounds| {
                for _ in 0..rounds {
                    bench.push(4).unwrap();
                    assert!(bench.drain(Some(&mut batch)).unwrap() >= 4);
                }
            };
            run(3);
            let (host, device) = (Region::new(ALLOCATOR), device_allocations());
            run(20);
            let host = host.change();
            assert_eq!((host.allocations, host.reallocations, device_allocations() - device), (0, 0, 0), "at {rate}");
        });
    }
}

fn assert_linear(open: &Open<'_>, device_bytes: impl Fn() -> usize) {
    let bytes = |chains| {
        let (host, device) = (Region::new(ALLOCATOR), device_bytes());
        let workload = workload(1_536_000, chains, Latency::Normal);
        let _bench = workload.bench(open, 1).unwrap();
        (host.change().bytes_allocated - host.change().bytes_deallocated + device_bytes() - device) as f64
    };
    let [few, many] = [400, 4000].map(bytes);
    assert!(few < many && many < 10.0 * few, "{few} bytes for 400 chains, {many} for 4000");
}

#[test]
fn the_cpu_allocates_nothing_in_steady_state_and_grows_linearly() {
    let _turn = TURN.lock();
    assert_steady(&open_cpu, Latency::Normal, &|| 0);
    assert_linear(&open_cpu, || 0);
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn the_gpu_allocates_nothing_in_steady_state_and_grows_linearly() {
    let _turn = TURN.lock();
    let gpu = Gpu::open(0).unwrap();
    let open = |geometry: &_, ring: &_| CudaBackend::open(&gpu, geometry, ring);
    assert_steady(&open, Latency::Normal, &|| gpu.allocations());
    assert_steady(&open, Latency::Lowest, &|| gpu.allocations());
    assert_linear(&open, || gpu.memory_in_use().unwrap());
}
