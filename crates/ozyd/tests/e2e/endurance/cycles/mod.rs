//! Clients and chains come and go, and leave nothing behind. `OZYD_CYCLES` says how many.

mod reloads;
mod soapy;
mod visits;

use std::collections::BTreeMap;
use std::net::UdpSocket;
use std::process::Command;
use std::sync::atomic::{AtomicU64, Ordering};
use std::thread;
use std::time::Instant;

use rand::SeedableRng;
use rand::rngs::SmallRng;

use super::usage::{Allocated, PLAIN_HEAP, Usage};
use super::{OZYD, Station, setting, simulate};
use crate::support::{Folder, eventually};

const AT_ONCE: usize = 24;
const CYCLES_PER_RELOAD: u64 = 32;
/// Tables keep the room that they needed at their fullest, and an ended thread is cleared up after by a later one.
const SLACK: Allocated = Allocated { bytes: 300_000, pieces: 200 };

struct Run {
    station: Station,
    doors: visits::Doors,
    base: String,
    /// Where UDP outputs send.
    sink: UdpSocket,
}

impl Run {
    /// Returns with every client gone and the first configuration in force.
    fn churn(&self, cycles: std::ops::Range<u64>) {
        let (next, started) = (AtomicU64::new(cycles.start), Instant::now());
        let visitor = || {
            let numbers = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
            let turned_away = |number| visits::visit(&self.station, &self.doors, &mut SmallRng::seed_from_u64(number));
            numbers.take_while(|number| cycles.contains(number)).flat_map(turned_away).collect::<Vec<_>>()
        };
        let reloads = cycles.start / CYCLES_PER_RELOAD..cycles.end / CYCLES_PER_RELOAD;
        let mut turned_away = BTreeMap::<_, u32>::new();
        thread::scope(|scope| {
            let visitors = [(); AT_ONCE].map(|()| scope.spawn(visitor));
            for number in reloads.clone() {
                let (tables, is_good) = reloads::tables(number, self.sink.local_addr().unwrap());
                assert_eq!(self.station.reload(&format!("{}{tables}", self.base)), is_good, "{tables}");
            }
            for why in visitors.into_iter().flat_map(|visitor| visitor.join().unwrap()) {
                *turned_away.entry(why).or_default() += 1;
            }
        });
        println!(
            "cycles {cycles:?}, reloads {reloads:?}: {:.1?}; tried again after {turned_away:?}",
            started.elapsed()
        );
        assert!(self.station.reload(&self.base));
        visits::park_the_rig(&self.doors);
        eventually("every client to be gone", || {
            let metrics = self.station.metrics();
            (metrics.sum("client_streams") == 0.0 && metrics.sum("clients{") == 0.0).then_some(())
        });
    }
}

/// `device_bytes` is what the card has in use.
fn assert_flat(backend: &str, cycles: u64, device_bytes: impl Fn() -> usize) {
    let (_sim, radio) = simulate("--tone 7.101M --tone 14.101M");
    let base = format!(
        "[source.hf]\ntype = 'hpsdr'\naddress = '{radio}'\ncenter = 7.1e6\nsample_rate = '48k'\nspare_receivers = 1\n\
         history = 3\n[chain]\n\
         rig = {{ source = 'hf', frequency = 7.09e6, mode = 'usb', output = {{ type = 'tcp', listen = 0 }} }}\n\
         raw = {{ source = 'hf', frequency = 7.1e6, output = {{ type = 'tcp', listen = 0, framing = 'raw' }} }}\n\
         [server]\nhttp.listen = 0\nrigctl = {{ listen = 0, chain = 'rig' }}\n{}",
        ["soapy", "spyserver", "rtl_tcp"].map(|name| format!("{name} = {{ listen = 0, source = 'hf' }}\n")).concat()
    );
    let mut command = Command::new(OZYD);
    command.args(["run", "ozyd.toml", "--backend", backend]).env("GLIBC_TUNABLES", PLAIN_HEAP);
    let station = Station::start(Folder::new(&base), &mut command);
    eventually("the radio", || (station.metrics().sum("samples_total") > 48e3).then_some(()));
    let run = Run { doors: visits::Doors::of(&station), station, base, sink: UdpSocket::bind("127.0.0.1:0").unwrap() };
    let (daemon, warm_up) = (&run.station.daemon, (cycles / 4).max(1000));
    let fresh = Usage::of(daemon);
    println!("fresh: {fresh:?}, {:?}, device {}", Allocated::by(daemon), device_bytes());

    let [(warm, before, device_before), (end, after, device_after)] =
        [0..warm_up, warm_up..warm_up + cycles].map(|cycles| {
            run.churn(cycles);
            // Tokio keeps a thread for blocking work until it has been idle for 10 s.
            let usage = eventually("the threads and descriptors of the start", || {
                Some(Usage::of(daemon))
                    .filter(|now| now.threads <= fresh.threads && now.descriptors <= fresh.descriptors)
            });
            let (allocated, device) = (Allocated::by(daemon), device_bytes());
            println!("then: {usage:?}, {allocated:?}, device {device}");
            (usage, allocated, device)
        });
    let [grown, limit] = [after.bytes - before.bytes, SLACK.bytes].map(|bytes| bytes as f64 / cycles as f64);
    println!("{grown:+.1} bytes a cycle; {limit:.0} would fail");

    assert!(after.bytes < before.bytes + SLACK.bytes && after.pieces < before.pieces + SLACK.pieces);
    assert!(end.mappings < warm.mappings + 30 && end.resident_kib < 2 * warm.resident_kib);
    assert!(device_after <= device_before);
    assert_eq!(run.station.metrics().sum(&format!("backend{{source=\"hf\",backend=\"{backend}\"}}")), 1.0);
    assert_eq!({ run.station.daemon }.stop("TERM"), Some(0));
}

#[test]
#[ignore = "needs glibc, and the machine to itself"]
fn clients_and_chains_leave_nothing_behind() {
    assert_flat("cpu", setting("OZYD_CYCLES", 1500), || 0);
}

#[test]
#[ignore = "needs a GPU that nothing else uses"]
fn clients_and_chains_leave_nothing_behind_on_the_gpu() {
    let gpu = ozyd_cuda::Gpu::open(0).unwrap();
    assert_flat("cuda", setting("OZYD_CYCLES", 10_000), || gpu.memory_in_use().unwrap());
}
