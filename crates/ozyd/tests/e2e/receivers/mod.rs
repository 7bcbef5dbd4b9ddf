//! RX888s and SoapySDR's radios, and what every live source has: calibration, overload and automatic gain.

mod init;
mod levels;
mod rx888;
pub mod soapy;

use std::thread;

use ozyd_protocols::frame::Flags;
use serde_json::Value;

use crate::support::{Client, Daemon, Received, level_dbfs};

const OUTPUT: &str = "output = { type = 'tcp', listen = 0 }";

/// They wait on real time, so they do that together.
fn side_by_side(scenarios: &[fn()]) {
    thread::scope(|scope| scenarios.iter().for_each(|scenario| _ = scope.spawn(scenario)));
}

fn listen(daemon: &Daemon) -> Client {
    Client::connect(daemon.address("chain.tone"))
}

/// That of `source.radio`.
fn status(daemon: &Daemon) -> Value {
    let url = format!("http://{}/api/status", daemon.wait_for("server.http: listening on "));
    let agent = ureq::Agent::config_builder().proxy(None).build().new_agent();
    let status: Value = serde_json::from_reader(agent.get(url).call().unwrap().body_mut().as_reader()).unwrap();
    status["sources"]["radio"].clone()
}

/// The tone must lie at +1000 Hz in a stretch without flags: on a busy machine, a mock may fall behind.
#[track_caller]
fn assert_hears(client: &mut Client, dbfs: f64) -> Received {
    let mut values = Vec::new();
    for frame in client.take(10_000) {
        values.extend(&frame.values);
        if !(frame.header.flags - Flags::DBM).is_empty() {
            values.clear();
        } else if values.len() >= 7200 {
            let [wanted, mirrored] = [1000.0, -1000.0].map(|hertz| level_dbfs(&values[2400..4800], hertz, 12_000.0));
            assert!((wanted - dbfs).abs() < 0.02 && mirrored < -90.0, "{wanted} dBFS, and {mirrored} dBFS mirrored");
            return frame;
        }
    }
    panic!("no clean samples came");
}

/// The next gap of at least `least` samples: its length, and the flags of what follows it.
fn next_gap(client: &mut Client, least: usize) -> (usize, Flags) {
    let mut samples = 0;
    for Received { header, values } in client.take(5000) {
        match header.flags.contains(Flags::GAP) {
            true => samples += values.len() / 2,
            false if samples >= least => return (samples, header.flags - Flags::DBM),
            false => samples = 0,
        }
    }
    panic!("no gap came");
}

/// Reads from the start of an overload to a second after its end, and gives the seconds that it lasted. The chain must
/// then have `dbm`, at every moment from a little after the last step.
#[track_caller]
pub fn assert_backs_off(client: &mut Client, dbm: f32) -> f64 {
    let is_overloaded = |frame: &Received| frame.header.flags.contains(Flags::OVERLOAD);
    let (mut seconds, mut since) = (0.0, 0.0);
    for frame in client.skip_while(|frame| !is_overloaded(frame)).filter(|it| !it.header.flags.contains(Flags::GAP)) {
        let length = frame.values.len() as f64 / 24_000.0;
        (seconds, since) =
            if is_overloaded(&frame) { (seconds + since + length, 0.0) } else { (seconds, since + length) };
        let level = frame.header.levels.signal_dbfs.unwrap();
        assert!(frame.header.flags.contains(Flags::DBM) && (since < 0.4 || (level - dbm).abs() < 0.1), "{level} dBm");
        assert!(seconds < 10.0, "the overload goes on");
        if since > 1.0 {
            break;
        }
    }
    seconds
}
