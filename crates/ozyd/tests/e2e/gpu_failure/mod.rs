//! A kernel that faults while the daemon runs.

use std::process::Command;

use ozyd_outputs::frame::Flags;

use crate::support::{Client, Daemon, Folder, cf32, level_dbfs, tone};

const CONFIG: &str = "
[source.hf]
type = 'file'
path = 'tone.cf32'
sample_rate = 96000
center = '7.1 MHz'
loop = true

[chain.narrow]
frequency = '7.1 MHz'
passband = [500, 1500]
transition = 100
output = { type = 'tcp', listen = 0 }
";

fn run_with_trap(backend: &str) -> (Folder, Daemon) {
    let folder = Folder::new(&format!("backend = '{backend}'{CONFIG}"));
    folder.write("tone.cf32", cf32(tone(1000.0, -20.0, 96e3).take(96_000)));
    folder.write("trap.c", include_str!("trap.c"));
    let compile = "cc -std=gnu17 -shared -fPIC trap.c -o trap.so";
    assert!(Command::new("sh").args(["-c", compile]).current_dir(folder.path("")).status().unwrap().success());
    let daemon = Daemon::spawn(folder.command("run ozyd.toml").env("LD_PRELOAD", folder.path("trap.so")));
    daemon.wait_for("INFO ready");
    (folder, daemon)
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn gpu_failure_costs_auto_no_sample_and_a_reload_tries_the_card_again() {
    let (folder, mut daemon) = run_with_trap("auto");
    daemon.wait_for("kHz on NVIDIA");
    let mut client = Client::connect(daemon.address("chain.narrow"));
    client.samples(6000);
    let mut frames = Vec::from_iter(client.next());
    folder.write("trap", "");
    daemon.wait_for("the CPU takes over");
    frames.extend(client.by_ref().take(50));
    daemon.signal("HUP");
    daemon.wait_for("back on NVIDIA");
    frames.extend(client.take(200));
    assert_eq!(daemon.stop("TERM"), Some(0));

    for pair in frames.windows(2) {
        assert_eq!(pair[1].header.index, pair[0].header.index + pair[0].values.len() as u64 / 2);
        assert!(!pair[1].header.flags.contains(Flags::GAP));
    }
    let values: Vec<f32> = frames.iter().flat_map(|frame| frame.values.clone()).collect();
    assert!((level_dbfs(&values, 1000.0, 12e3) + 20.0).abs() < 0.02);
    // The tone repeats every 12 samples, so a click or a step shows against the period before.
    assert!(values.iter().zip(&values[24..]).all(|(earlier, later)| (earlier - later).abs() < 1e-6));
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn gpu_failure_ends_cuda_for_a_restart() {
    let (folder, mut daemon) = run_with_trap("cuda");
    folder.write("trap", "");
    assert_eq!(daemon.wait(), Some(1));
    daemon.wait_for("the GPU failed");
}
