//! The servers that other people's programs connect to, on `ozyd sim`.

mod hpsdr;
mod kiwi;
mod operators;
mod outside;
mod rigctl;
mod rtl_tcp;
mod spyserver;
mod tci;

use std::net::{SocketAddr, TcpStream};

use ozyd_protocols::Format;

use crate::support::{DEADLINE, Daemon, Folder, eventually};

/// A daemon with all four servers, on a simulated radio with a receiver on 7.1 MHz.
struct Station {
    daemon: Daemon,
    folder: Folder,
    sim: Daemon,
}

impl Station {
    /// `air` is arguments for the simulator, and `keys` are the source's.
    fn start(air: &str, keys: &str) -> Self {
        Self::with_servers(air, keys, "")
    }

    /// `servers` is more lines of `[server]`.
    fn with_servers(air: &str, keys: &str, servers: &str) -> Self {
        let sim = Daemon::simulator(air);
        let folder = Folder::new(&format!(
            "[source.hf]\ntype = 'hpsdr'\naddress = '{}'\n{keys}\n\
             [chain.rig]\nfrequency = 7.09e6\nmode = 'usb'\ngain = 0\noutput = {{ type = 'tcp', listen = 0 }}\n\
             [server]\nsoapy.listen = 0\nspyserver.listen = 0\nrtl_tcp.listen = 0\nrigctl = {{ listen = 0, chain = 'rig' }}\n{servers}",
            sim.wait_for("listens on ")
        ));
        Self { daemon: folder.run(), folder, sim }
    }

    fn address(&self, server: &str) -> SocketAddr {
        let line = self.daemon.wait_for(&format!("server.{server}: listening on "));
        line.split([' ', ',']).next().unwrap().parse().unwrap()
    }

    fn connect(&self, server: &str) -> TcpStream {
        let socket = TcpStream::connect(self.address(server)).unwrap();
        socket.set_read_timeout(Some(DEADLINE)).unwrap();
        socket
    }
}

/// The level of a tone in real samples.
fn audio_dbfs(samples: &[f32], hertz: f64, rate: f64) -> f64 {
    let doubled: Vec<_> = samples.iter().flat_map(|sample| [2.0 * sample, 0.0]).collect();
    crate::support::level_dbfs(&doubled, hertz, rate)
}

/// Measures until the level is right. On a busy machine the radio's socket overflows now and then, which leaves a gap.
#[track_caller]
fn assert_level(dbfs: f64, within: f64, mut measure: impl FnMut() -> f64) {
    let mut levels = Vec::new();
    while !levels.last().is_some_and(|level: &f64| (level - dbfs).abs() < within) {
        assert!(levels.len() < 40, "{levels:?} instead of {dbfs}");
        levels.push(measure());
    }
}

/// The AGC puts the samples' peaks from 1 dB under -6.02 dBFS up to that. A tone's own peak may lie between two samples,
/// and be 0.3 dB higher.
#[track_caller]
fn assert_agc(measure: impl FnMut() -> f64) {
    assert_level(-6.37, 0.66, measure);
}
