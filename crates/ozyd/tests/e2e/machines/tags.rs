//! ZeroMQ's stream tags, read by GNU Radio.

use std::process::Command;

use super::script;
use crate::support::{Daemon, Folder};

#[test]
#[ignore = "needs gnuradio"]
fn gnu_radio_gets_the_time_the_rate_the_frequency_and_each_gap() {
    let sim = Daemon::spawn(Folder::new("").command("sim --listen 127.0.0.1:0 --dropout 1s,100ms,1s").current_dir("/"));
    let config = |frequency: &str| {
        format!(
            "[source.hf]\ntype = 'hpsdr'\naddress = '{}'\ncenter = 7.1e6\nsample_rate = '48k'\n\
             [chain.tone]\nfrequency = {frequency}\noutput = {{ type = 'zmq', listen = 0, tags = true }}",
            sim.wait_for("listens on ")
        )
    };
    let folder = Folder::new(&config("7.1e6"));
    let (daemon, mut python) = (folder.run(), Command::new("/usr/bin/python3"));
    python.arg(script("zeromq_tags.py")).arg(daemon.address("chain.tone").to_string());
    let before = jiff::Timestamp::now().as_second() as f64;
    let reader = Daemon::spawn(python.env("HOME", folder.path("")));
    assert_eq!([reader.wait_for("\n0 rx_rate "), reader.wait_for("\n0 rx_freq ")], ["12000.0", "7100000.0"]);
    let tags = |key: &str| -> Vec<(f64, String)> {
        let tag = |line: &str| line.split_once(key).map(|(offset, value)| (offset.parse().unwrap(), value.into()));
        reader.log().lines().filter_map(tag).collect()
    };
    let start: f64 = tags(" rx_time ")[0].1.parse().unwrap();
    assert!((before - 2.0..jiff::Timestamp::now().as_second() as f64 + 1.0).contains(&start), "{start}");
    crate::support::eventually("a gap of 100 ms", || {
        let is_it = |pair: &[(f64, String)]| pair[0].1 == "True" && (pair[1].0 - pair[0].0 - 1200.0).abs() < 100.0;
        tags(" gap ").windows(2).any(is_it).then_some(())
    });

    folder.write("ozyd.toml", config("7.101e6"));
    daemon.signal("HUP");
    reader.wait_for(" rx_freq 7101000.0");
    let (offset, time) = tags(" rx_time ").pop().unwrap();
    assert!((time.parse::<f64>().unwrap() - start - offset / 12e3).abs() < 0.01, "{}", reader.log());
}
