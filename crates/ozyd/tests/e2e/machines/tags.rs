//! ZeroMQ's stream tags, read by GNU Radio.

use std::process::Command;
use std::thread;
use std::time::Duration;

use super::script;
use crate::support::{Daemon, Folder, eventually};

fn read(folder: &Folder, daemon: &Daemon) -> Daemon {
    let mut python = Command::new("/usr/bin/python3");
    python.arg(script("zeromq_tags.py")).arg(daemon.address("chain.tone").to_string());
    Daemon::spawn(python.env("HOME", folder.path("")))
}

/// Their offsets and values.
fn tags(reader: &Daemon, key: &str) -> Vec<(f64, String)> {
    let tag = |line: &str| line.split_once(key).map(|(offset, value)| (offset.parse().unwrap(), value.into()));
    reader.log().lines().filter_map(tag).collect()
}

#[test]
#[ignore = "needs gnuradio"]
fn gnu_radio_gets_the_time_the_rate_the_frequency_each_gap_and_what_it_missed() {
    thread::scope(|scope| {
        scope.spawn(read_too_slowly);
        read_through_gaps_and_a_retune();
    });
}

fn read_too_slowly() {
    let folder = Folder::new(
        "[source.hf]\ntype = 'file'\npath = 'in.cf32'\nsample_rate = 384000\ncenter = 7.1e6\nloop = true\n\
         [chain.tone]\nfrequency = 7.1e6\nsample_rate = 192000\noutput = { type = 'zmq', listen = 0, tags = true }",
    );
    folder.write("in.cf32", vec![0; 8 * 38_400]);
    let daemon = folder.run();
    let reader = read(&folder, &daemon);
    reader.wait_for("\n0 rx_freq ");
    // The sockets' buffers must fill first, and their size is the kernel's choice.
    let mut pause = Duration::ZERO;
    eventually("a lapse", || {
        pause += Duration::from_secs(7);
        reader.signal("STOP");
        thread::sleep(pause);
        reader.signal("CONT");
        thread::sleep(Duration::from_secs(1));
        daemon.log().contains("reads too slowly, and missed").then_some(())
    });
    let (offset, missed) = eventually("the tag", || tags(&reader, " missed ").into_iter().next());
    let time = |at: f64| {
        let tag = eventually("the time", || tags(&reader, " rx_time ").into_iter().find(|tag| tag.0 == at));
        tag.1.parse::<f64>().unwrap()
    };
    let (passed, missed) = ((time(offset) - time(0.0)) * 192e3, missed.parse::<f64>().unwrap());
    assert!(missed > 0.0 && (passed - offset - missed).abs() < 0.5, "{}", reader.log());
}

fn read_through_gaps_and_a_retune() {
    let sim = Daemon::simulator("--dropout 1s,100ms,1s");
    let config = |frequency: &str| {
        format!(
            "[source.hf]\ntype = 'hpsdr'\naddress = '{}'\ncenter = 7.1e6\nsample_rate = '48k'\n\
             [chain.tone]\nfrequency = {frequency}\noutput = {{ type = 'zmq', listen = 0, tags = true }}",
            sim.wait_for("listens on ")
        )
    };
    let folder = Folder::new(&config("7.1e6"));
    let (daemon, before) = (folder.run(), jiff::Timestamp::now().as_second() as f64);
    let reader = read(&folder, &daemon);
    assert_eq!([reader.wait_for("\n0 rx_rate "), reader.wait_for("\n0 rx_freq ")], ["12000.0", "7100000.0"]);
    let tags = |key| tags(&reader, key);
    let start: f64 = tags(" rx_time ")[0].1.parse().unwrap();
    assert!((before - 2.0..jiff::Timestamp::now().as_second() as f64 + 1.0).contains(&start), "{start}");
    eventually("a gap of 100 ms", || {
        let is_it = |pair: &[(f64, String)]| pair[0].1 == "True" && (pair[1].0 - pair[0].0 - 1200.0).abs() < 100.0;
        tags(" gap ").windows(2).any(is_it).then_some(())
    });

    folder.write("ozyd.toml", config("7.101e6"));
    daemon.signal("HUP");
    reader.wait_for(" rx_freq 7101000.0");
    let (offset, time) = tags(" rx_time ").pop().unwrap();
    assert!((time.parse::<f64>().unwrap() - start - offset / 12e3).abs() < 0.01, "{}", reader.log());
}
