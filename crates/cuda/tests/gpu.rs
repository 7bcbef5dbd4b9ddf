//! The datasheet on a real card, also posing as lesser ones, and the resident kernel's manners.

use std::sync::Arc;
use std::time::{Duration, Instant};

use ozyd_cuda::{Card, CudaBackend, Gpu};
use ozyd_datasheet::{CHECKS, Check, Rig, SHORT_CHECK, noise_frames};
use ozyd_dsp::{ChainSpec, Geometry, Hz, Latency, Layout, Planner};
use ozyd_engine::{Engine, Step, StreamId};
use ozyd_ring::{Flags, Pace, Reader, Ring, Writer};

fn assert_holds(gpu: &Arc<Gpu>, latency: Latency, checks: &[(&str, Check)]) {
    let open = |geometry: &_, ring: &_| CudaBackend::open(gpu, geometry, ring);
    for finding in checks.iter().flat_map(|(_, check)| check(&Rig::new(&open, latency)).unwrap()) {
        assert!(finding.holds(), "{finding}");
    }
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn gpu_meets_the_datasheet_with_launches() {
    assert_holds(&Gpu::open(0).unwrap(), Latency::Normal, CHECKS);
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn gpu_meets_the_datasheet_with_the_resident_kernel() {
    assert_holds(&Gpu::open(0).unwrap(), Latency::Lowest, CHECKS);
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn gpu_meets_the_datasheet_posing_as_a_small_integrated_one() {
    let modest = |card: &mut Card| (card.shared_bytes, card.multiprocessors, card.integrated) = (46 << 10, 2, true);
    let gpu = Gpu::open_as(0, modest).unwrap();
    assert_holds(&gpu, Latency::Normal, CHECKS);
    assert_holds(&gpu, Latency::Lowest, &[("short", SHORT_CHECK)]);
}

struct Radio {
    engine: Engine,
    writer: Writer,
}

impl Radio {
    fn new(gpu: &Arc<Gpu>) -> Self {
        let geometry = Geometry::new(Layout::ozy(1), Hz::new(384_000), Latency::Lowest).unwrap();
        let (writer, ring) = Ring::create(geometry.layout, geometry.rate, 100_000, Pace::Live).unwrap();
        let backend = CudaBackend::open(gpu, &geometry, &ring).unwrap();
        let mut engine = Engine::new(Reader::new(ring), geometry, backend);
        engine.add_chain(StreamId(0), Planner::new(geometry).chain(&ChainSpec::iq(Hz::ZERO, 12_000)).unwrap());
        Self { engine, writer }
    }

    fn assert_answers(&mut self) {
        self.writer.push(&noise_frames(&Layout::ozy(1), 2016), Flags::empty()).unwrap();
        let Step::Block(block) = self.engine.step(Duration::ZERO).unwrap() else { panic!("no block") };
        assert!(block.chains().any(|(_, _, samples)| samples.iter().any(|sample| sample.norm() > 1e-3)));
    }
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn gpu_is_free_a_second_after_the_host_stalls_and_then_goes_on() {
    let mut radio = Radio::new(&Gpu::open(0).unwrap());
    radio.assert_answers();
    // This waits for every kernel on the card, and would never return if ours stayed.
    cust::context::CurrentContext::synchronize().unwrap();
    radio.assert_answers();
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn gpu_is_opened_used_and_closed_beside_a_busy_resident_kernel() {
    let mut steady = Radio::new(&Gpu::open(0).unwrap());
    std::thread::scope(|scope| {
        let guests = scope.spawn(|| (0..20).for_each(|_| Radio::new(&Gpu::open(0).unwrap()).assert_answers()));
        let start = Instant::now();
        while !guests.is_finished() {
            assert!(start.elapsed() < Duration::from_secs(60), "the guests are stuck");
            steady.assert_answers();
        }
    });
}

#[test]
fn a_card_with_a_display_is_refused_a_resident_kernel() {
    let card = Card {
        name: "a desktop card".into(),
        memory_bytes: 1 << 32,
        multiprocessors: 10,
        shared_bytes: 46 << 10,
        integrated: false,
        watchdog: true,
        cooperative_launch: true,
    };
    assert!(card.allows_resident_kernel().unwrap_err().to_string().contains("watchdog"));
    assert!(Card { watchdog: false, ..card }.allows_resident_kernel().is_ok());
}
