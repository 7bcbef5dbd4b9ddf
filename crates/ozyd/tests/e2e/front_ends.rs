//! `type = "command"`, with shell scripts as the front ends.

use std::f64::consts::TAU;
use std::fs;

use ozyd_dsp::Complex64;
use ozyd_protocols::Format;
use ozyd_protocols::frame::Flags;

use crate::support::{Client, Folder, cf32, eventually, is_running, level_dbfs, text, tone};

const CHAIN: &str = "[chain.a]\nfrequency = '7.074 MHz'";

/// Runs `script` at 48 kS/s. Beside it, `tone` holds a tenth of a second at 7.075 MHz.
fn front_end(script: &str, keys: &str) -> Folder {
    let folder = Folder::new(&format!(
        "[source.hf]\ntype = 'command'\ncommand = ['sh', 'script', '{{center}}', '{{sample_rate}}', '$HOME; `a b`', 7]\n\
         format = 'cf32'\nsample_rate = '48 kHz'\ncenter = '7.07 MHz'\n{keys}\n{CHAIN}\noutput = {{ type = 'tcp', listen = 0 }}"
    ));
    folder.write("script", script);
    folder.write("tone", cf32(tone(5000.0, -20.0, 48_000.0).take(4800)));
    folder
}

#[test]
fn a_program_that_dies_in_mid_sample_is_started_again_behind_a_gap() {
    let folder = front_end("printf '<%s>' \"$@\" >&2; cat tone tone; printf odd; exit 3", "");
    let daemon = folder.run();
    daemon.wait_for("sh: <7070000><48000><$HOME; `a b`><7>");
    daemon.wait_for("down: sh has ended (exit status: 3); it last said \"<7070000>");

    let mut client = Client::connect(daemon.address("chain.a"));
    client.find(|frame| frame.header.flags.contains(Flags::GAP)).unwrap();
    let resumed = client.find(|frame| !frame.header.flags.contains(Flags::GAP)).unwrap();
    assert!(resumed.header.flags.contains(Flags::PHASE_BREAK));
    let values = [resumed.values, client.samples(1500).values].concat();
    assert!((level_dbfs(&values[400..3000], 1000.0, 12_000.0) + 20.0).abs() < 0.01);
}

#[test]
fn a_program_that_dies_at_once_is_never_up_and_its_words_are_no_samples() {
    let usage = "echo 'specify -r' >&2; printf 'Usage:\\n\\t-h # this help\\n'; seq 9000; exit 1";
    for (script, words) in [
        (usage, "(exit status: 1); it wrote text, not samples: \"Usage: -h # this help 1 2 3"),
        ("head -c 800 tone; echo no device >&2; exit 2", "(exit status: 2); it last said \"no device\""),
    ] {
        let folder = front_end(&format!("echo >> runs; {script}"), "");
        let daemon = folder.run();
        let reason = daemon.wait_for("down: sh has ended ");
        assert!(reason.starts_with(words), "{reason}");
        eventually("a third run", || (folder.read("runs").len() >= 3).then_some(()));
        assert!(daemon.log().matches("down: ").count() == 1 && !daemon.log().contains("up: "));
    }
}

#[test]
fn a_program_that_falls_silent_is_gone_before_the_next_starts() {
    let script = "test -f pid && kill -0 $(cat pid) && echo overlap >> runs\n\
                  echo $$ > pid; echo run >> runs; trap '' TERM; cat tone; exec sleep 600";
    let folder = front_end(script, "timeout = 0.3");
    let daemon = folder.run();
    daemon.wait_for("down: sh wrote nothing to its standard output for 0.3 s");
    eventually("a second run", || (folder.read("runs").len() > 4).then_some(()));
    assert!(folder.read("runs").starts_with(b"run\nrun\n"));
}

#[test]
fn no_child_or_grandchild_outlives_the_daemon() {
    for (signal, wrapper) in [("TERM", ""), ("KILL", ""), ("KILL", "timeout 600")] {
        let folder = front_end(&format!("exec {wrapper} sh stubborn"), "timeout = 600");
        folder.write("stubborn", "trap '' TERM HUP PIPE; sleep 600 & echo pids $$ $! >&2; exec sleep 600");
        let mut daemon = folder.run();
        let pids = daemon.wait_for("sh: pids ");
        assert!(pids.split(' ').all(is_running));
        daemon.stop(signal);
        eventually("the children to end", || (!pids.split(' ').any(is_running)).then_some(()));
    }
}

#[test]
fn a_rate_that_disagrees_with_the_clock_is_reported() {
    let (slow, endless) =
        (front_end("while cat tone; do sleep 0.2; done", "timeout = 60"), front_end("cat /dev/zero", ""));
    endless.run().wait_for("down: sh sends far faster than 48 kHz");
    let report = slow.run().wait_for("the sample rate of sh is about ");
    let (kilohertz, rest) = report.split_once(' ').unwrap();
    assert!(kilohertz.parse::<f64>().unwrap() < 26.0 && rest.starts_with("kHz by the clock, not 48 kHz"), "{report}");
}

#[test]
fn check_names_what_a_command_lacks_and_runs_nothing() {
    for (keys, words) in [
        ("format = 'cu8'\nsample_rate = 48000", "no program is named"),
        ("command = 'cat tone'\nformat = 'cu8'\nsample_rate = 48000", "list them"),
        ("command = ['./absent']\nformat = 'cu8'\nsample_rate = 48000", "there is no program \"./absent\""),
        ("command = ['cat']\nformat = 'wav'\nsample_rate = 48000", "one of cf32, cs32, cs24, cs16, cs8, cu8, s16"),
        ("command = ['cat']\nformat = 'cu8'", "sample_rate ="),
    ] {
        let complaint =
            text(&Folder::new(&format!("[source.a]\ntype = 'command'\n{keys}")).ozyd("check ozyd.toml", 2).stderr);
        assert!(complaint.contains(words), "{complaint}");
    }
    let folder = front_end("touch ran", "");
    folder.ozyd("check ozyd.toml", 0);
    assert!(!folder.path("ran").exists());
}

#[test]
fn real_samples_at_an_rx888s_rates_give_exact_chains() {
    for rate in [64_800_000, 129_600_000] {
        let folder = Folder::new(&format!(
            "backend = 'cpu'\n[source.hf]\ntype = 'command'\ncommand = ['sh', 'script']\nformat = 's16'\n\
             sample_rate = {rate}\ntimeout = 600\n{CHAIN}\noutput = {{ type = 'file', path = 'a.cf32' }}"
        ));
        // Less than the ring holds, so a busy machine loses none of it.
        folder.write("script", "for period in $(seq 40); do cat sine; done; exec sleep 600");
        let sine =
            (0..rate / 100).map(|n| (16_384.0 * (TAU * 7_075_300.0 * f64::from(n) / f64::from(rate)).cos()).round());
        folder.write("sine", sine.flat_map(|value| (value as i16).to_le_bytes()).collect::<Vec<_>>());
        let mut daemon = folder.run();
        eventually("samples", || fs::metadata(folder.path("a.cf32")).ok().filter(|file| file.len() >= 8 * 3000));
        assert_eq!(daemon.stop("TERM"), Some(0));

        let got: Vec<f32> = Format::Cf32.numbers(&folder.read("a.cf32")).collect();
        let pairs = got.chunks(2).zip(tone(1300.0, 20.0 * 0.5f64.log10(), 12_000.0)).take(2900).skip(100);
        let errors = pairs.map(|(iq, ideal)| (Complex64::new(iq[0].into(), iq[1].into()) - ideal).norm());
        let worst = errors.reduce(f64::max).unwrap();
        assert!(worst < 1e-5, "off by {worst} at {rate} S/s");
    }
}
