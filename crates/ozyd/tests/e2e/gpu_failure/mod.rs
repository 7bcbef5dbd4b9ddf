//! A GPU that fails, or is given up and taken again, while the daemon runs.

use std::process::Command;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use ozyd_protocols::frame::Flags;

use crate::support::{Client, Daemon, Folder, Received, cf32, eventually, level_dbfs, tone};

const CONFIG: &str = "
[source.hf]
type = 'file'
path = 'tone.cf32'
sample_rate = 96000
center = '7.1 MHz'
loop = true

[chain.narrow]
source = 'hf'
frequency = '7.1 MHz'
passband = [500, 1500]
transition = 100
output = { type = 'tcp', listen = 0 }
";

/// A little less than the saboteur's kernel spins for.
const HANG: Duration = Duration::from_secs(24);

const SECOND_SOURCE: &str = "
[source.other]
type = 'file'
path = 'tone.cf32'
sample_rate = 96000
center = '14.1 MHz'
loop = true
";

/// Its rows need more pinned memory, and the smaller buffer is then freed.
const LARGE_SPECTRUM: &str = "
[spectrum.fine]
source = 'hf'
bins = 65536
interval = '60 s'
";

struct Station {
    daemon: Daemon,
    folder: Folder,
    listener: JoinHandle<Vec<Received>>,
}

impl Station {
    fn start(keys: &str) -> Self {
        let folder = Folder::new(&format!("{keys}{CONFIG}"));
        folder.write("tone.cf32", cf32(tone(1000.0, -20.0, 96e3).take(96_000)));
        folder.write("saboteur.c", include_str!("saboteur.c"));
        let compile = "cc -std=gnu17 -shared -fPIC saboteur.c -o saboteur.so";
        assert!(Command::new("sh").args(["-c", compile]).current_dir(folder.path("")).status().unwrap().success());
        let daemon = Daemon::spawn(folder.command("run ozyd.toml").env("LD_PRELOAD", folder.path("saboteur.so")));
        daemon.wait_for("INFO ready");
        assert!(daemon.log().contains("kHz on NVIDIA"));
        let mut client = Client::connect(daemon.address("chain.narrow"));
        client.samples(6000);
        Self { daemon, folder, listener: thread::spawn(|| client.collect()) }
    }

    fn sabotage(&self, how: &str) {
        self.folder.write(how, "");
        eventually(how, || (!self.folder.path(how).exists()).then_some(()));
    }

    fn reload(&self, config: String) {
        self.folder.write("ozyd.toml", config);
        self.daemon.signal("HUP");
    }

    /// Returns once `sources` have gone over to the CPU. That must be for the hang, which ends by itself later.
    fn wait_for_takeover(&self, sources: usize) {
        let takeovers = || self.daemon.log().matches("not answered for 10s; the CPU takes over").count();
        eventually("the CPU to take over", || (takeovers() == sources).then_some(()));
    }

    /// A second later, and without the filter's tail.
    fn stop(mut self) -> Vec<Received> {
        thread::sleep(Duration::from_secs(1));
        assert_eq!(self.daemon.stop("TERM"), Some(0));
        println!("{}", self.daemon.log());
        let mut frames = self.listener.join().unwrap();
        frames.truncate(frames.len() - 25);
        for pair in frames.windows(2) {
            assert_eq!(pair[1].header.index, pair[0].header.index + pair[0].values.len() as u64 / 2);
        }
        frames
    }
}

fn assert_steady(frames: &[Received]) {
    assert!(frames.iter().all(|frame| !frame.header.flags.contains(Flags::GAP)));
    let values: Vec<f32> = frames.iter().flat_map(|frame| frame.values.clone()).collect();
    assert!((level_dbfs(&values, 1000.0, 12e3) + 20.0).abs() < 0.02);
    // The tone repeats every 12 samples, so a click or a step shows against the period before.
    assert!(values.iter().zip(&values[24..]).all(|(earlier, later)| (earlier - later).abs() < 1e-6));
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn gpu_fault_costs_auto_no_sample_and_a_reload_tries_the_card_again() {
    let station = Station::start("");
    station.sabotage("trap");
    station.daemon.wait_for("the CPU takes over");
    station.reload(CONFIG.into());
    // Whether a process can go on after a fault is up to the driver.
    let has_tried = |log: String| log.contains("back on NVIDIA") || log.contains("staying on the CPU");
    eventually("another try", || has_tried(station.daemon.log()).then_some(()));
    assert_steady(&station.stop());
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn gpu_out_of_memory_costs_auto_no_sample_and_a_reload_gets_the_card_back() {
    let station = Station::start("");
    station.sabotage("hoard");
    let larger = format!("{CONFIG}[spectrum.fine]\nbins = 1048576\ninterval = '60 s'");
    station.reload(larger.clone());
    station.daemon.wait_for("the CPU takes over");
    eventually("the card to come back", || {
        station.reload(larger.clone());
        thread::sleep(Duration::from_secs(1));
        station.daemon.log().contains("back on NVIDIA").then_some(())
    });
    assert_steady(&station.stop());
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn gpu_fault_ends_cuda_for_a_restart() {
    let mut station = Station::start("backend = 'cuda'");
    station.folder.write("trap", "");
    assert_eq!(station.daemon.wait(), Some(1));
    station.daemon.wait_for("the GPU failed");
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn gpu_hang_costs_auto_no_sample_and_does_not_hold_up_a_stop() {
    let station = Station::start(SECOND_SOURCE);
    station.sabotage("hang");
    station.wait_for_takeover(2);
    assert_steady(&station.stop());
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn gpu_hang_inside_a_free_costs_no_source_a_sample_and_a_reload_gets_the_card_back() {
    let station = Station::start(SECOND_SOURCE);
    station.sabotage("linger");
    let larger = format!("{SECOND_SOURCE}{CONFIG}{LARGE_SPECTRUM}");
    station.reload(larger.clone());
    station.wait_for_takeover(2);
    eventually("the card to come back", || {
        station.reload(larger.clone());
        thread::sleep(Duration::from_secs(1));
        (station.daemon.log().matches("back on NVIDIA").count() == 2).then_some(())
    });
    assert_steady(&station.stop());
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn gpu_hang_inside_a_free_beside_a_resident_kernel_does_not_hold_up_a_stop() {
    let station = Station::start("");
    station.sabotage("load");
    station.reload(format!("latency = 'lowest'{CONFIG}"));
    station.daemon.wait_for("reloaded: ");
    station.sabotage("linger");
    station.reload(format!("latency = 'lowest'{CONFIG}{LARGE_SPECTRUM}"));
    station.wait_for_takeover(1);
    let frames = station.stop();
    // Blocks are 5 ms long now, so these are nearly all of those that the CPU had to catch up on.
    assert_steady(&frames[frames.len() - 2000..]);
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn gpu_hang_ends_cuda_for_a_restart() {
    let mut station = Station::start("backend = 'cuda'");
    station.sabotage("hang");
    let hung = Instant::now();
    assert_eq!(station.daemon.wait(), Some(1));
    assert!(hung.elapsed() < HANG, "it ended only when the card came back");
    station.daemon.wait_for("the GPU has not answered");
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn gpu_hang_that_is_not_yet_noticed_does_not_hold_up_a_stop() {
    let mut station = Station::start("");
    station.sabotage("hang");
    let hung = Instant::now();
    thread::sleep(Duration::from_secs(1));
    assert_eq!(station.daemon.stop("TERM"), Some(1));
    assert!(hung.elapsed() < HANG, "it ended only when the card came back");
    println!("{}", station.daemon.log());
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn gpu_settings_change_in_a_reload_also_beside_a_resident_kernel() {
    let station = Station::start("latency = 'lowest'");
    for (done, keys) in (1..).zip(["backend = 'cuda'", "backend = 'cpu'", "latency = 'lowest'"]) {
        station.reload(format!("{keys}{CONFIG}"));
        eventually(keys, || (station.daemon.log().matches("reloaded: ").count() == done).then_some(()));
    }
    assert_eq!(station.daemon.log().matches("kHz on NVIDIA").count(), 3);
    let frames = station.stop();
    assert_steady(&frames[frames.len() - 50..]);
}
