//! The time from a USB read's last byte to every chain's output in host memory.

use std::thread;
use std::time::{Duration, Instant};

use cpu_time::ThreadTime;
use ozyd_datasheet::Open;
use ozyd_dsp::Latency;
use ozyd_engine::{Batch, Step};
use ozyd_ring::Flags;

use crate::figure::percentile;
use crate::jobs::OZY;
use crate::{Figure, Machine, Result};

const SECONDS: f64 = 5.0;
/// Blocks that load the kernels and fill the caches.
const WARM_UP: usize = 10;

pub fn of_a_read(machine: &Machine) -> Result<Vec<Figure>> {
    let refused = machine.gpu.as_ref().and_then(|gpu| gpu.card.allows_resident_kernel().err());
    let (backends, mut figures) = (machine.backends(), Vec::new());
    for (number, open) in backends.iter().enumerate() {
        figures.push(paced(open, Latency::Normal, "ozy")?);
        figures.push(match &refused {
            Some(reason) if number + 1 == backends.len() => {
                Figure::new(&figures[figures.len() - 1].hardware, "ozy, lowest").noting(reason.to_string())
            }
            _ => paced(open, Latency::Lowest, "ozy, lowest")?,
        });
    }
    Ok(figures)
}

/// As in the daemon, one thread copies reads into the ring at the radio's pace, and another runs the engine.
/// Times count from the copy of a read's last frame, and also from that of its first.
fn paced(open: &Open<'_>, latency: Latency, case: &str) -> Result<Figure> {
    let workload = OZY.workload(latency)?;
    let (period, mut bench) = (workload.geometry.block_time(), workload.bench(open, 200)?);
    let blocks = (SECONDS / period.as_secs_f64()) as usize;
    let (mut finished, mut batch) = (Vec::with_capacity(blocks), Batch::default());
    let (start, cpu, hop) = (Instant::now(), ThreadTime::now(), workload.geometry.hop as u64);
    let arrived = thread::scope(|scope| {
        let source = scope.spawn(|| {
            let (mut arrived, mut pushed) = (Vec::with_capacity(blocks + 1), 0);
            while arrived.len() < blocks {
                thread::sleep((start + period * (arrived.len() as u32 + 1)).saturating_duration_since(Instant::now()));
                let (bulk, last_frame) = bench.noise.split_at(bench.noise.len() - OZY.layout.frame_bytes);
                let times = [bulk, last_frame].map(|frames| {
                    let now = Instant::now();
                    bench.writer.push(frames, Flags::empty()).ok();
                    now
                });
                pushed += (bench.noise.len() / OZY.layout.frame_bytes * OZY.layout.rows) as u64;
                arrived.resize((pushed / hop) as usize, times);
            }
            arrived
        });
        while finished.len() < blocks {
            if let Step::Block(block) = bench.engine.step(Duration::from_millis(50))? {
                finished.push(Instant::now());
                block.copy_into(&mut batch);
            }
        }
        Result::Ok(source.join().map_err(|_| "the source's thread panicked")?)
    })?;
    let busy = cpu.elapsed().as_secs_f64() / start.elapsed().as_secs_f64();
    bench.verify(&batch)?;

    let [mut whole, mut times] = [0, 1].map(|from| {
        let times = finished.iter().zip(&arrived).skip(WARM_UP).map(|(end, starts)| *end - starts[from]);
        times.map(|time| time.as_secs_f64() * 1e6).collect::<Vec<_>>()
    });
    Ok(Figure::new(&bench.engine.backend_name(), case)
        .with("p50", percentile(&mut times, 0.5), "µs p50")
        .with("p99", percentile(&mut times, 0.99), "µs p99")
        .with("p50_with_copy", percentile(&mut whole, 0.5), "µs p50 with the copy")
        .with("core", 100.0 * busy, "% of a core"))
}
