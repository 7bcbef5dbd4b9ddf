//! The jobs of the whole daemon: noise in, and files or sockets out.

use ozyd_dsp::Encoding;

/// Flat to ±5 kHz and 100 dB down from ±6 kHz, as in the engine's jobs.
const BAND: &[(&str, &str)] = &[("passband", "[-5000,5000]"), ("transition", "1000"), ("stopband_db", "100")];
const USB: &[(&str, &str)] = &[("mode", "'usb'")];
const FM: &[(&str, &str)] = &[("mode", "'fm'")];

#[derive(Clone, Copy)]
pub struct DaemonJob {
    pub name: &'static str,
    pub is_for_gpu: bool,
    pub encoding: Encoding,
    pub rate: u32,
    pub chains: usize,
    /// Each chain's keys, with their values as TOML has them.
    pub keys: &'static [(&'static str, &'static str)],
    pub destination: Destination,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Destination {
    /// A file with this extension for each chain, by `ozyd run`.
    Live(&'static str),
    /// The same by `ozyd process`.
    Processed(&'static str),
    /// Each chain is that of a client of `/api/stream`.
    Clients,
}

const SMALL: DaemonJob = DaemonJob {
    name: "usb-256",
    is_for_gpu: false,
    encoding: Encoding::Cs24,
    rate: 1_536_000,
    chains: 256,
    keys: USB,
    destination: Destination::Live("wav"),
};
const REAL: DaemonJob = DaemonJob { name: "real-65", encoding: Encoding::S16, rate: 64_800_000, chains: 100, ..SMALL };
const LARGE: DaemonJob = DaemonJob { name: "usb-4096", is_for_gpu: true, rate: 122_880_000, chains: 4096, ..SMALL };

pub const ALL: &[DaemonJob] = &[
    LARGE,
    DaemonJob { name: "usb-16384", chains: 16_384, ..LARGE },
    DaemonJob { name: "fm-8192", chains: 8192, keys: FM, ..LARGE },
    DaemonJob { name: "clients-5000", chains: 5000, keys: BAND, destination: Destination::Clients, ..LARGE },
    DaemonJob { name: "usb-16", rate: 384_000, chains: 16, ..SMALL },
    SMALL,
    DaemonJob { name: "band", keys: BAND, destination: Destination::Processed("cf32"), ..SMALL },
    DaemonJob { name: "fm-512", chains: 512, keys: FM, destination: Destination::Processed("wav"), ..SMALL },
    REAL,
    DaemonJob { name: "complex-32", encoding: Encoding::Cs16, rate: REAL.rate / 2, ..REAL },
    DaemonJob { name: "real-130", rate: 2 * REAL.rate, ..REAL },
];

impl DaemonJob {
    /// They are spread over nine tenths of the band, at no round figures.
    pub fn frequencies(&self) -> impl Iterator<Item = u64> {
        let width = f64::from(self.rate) / if self.encoding.is_real() { 2.0 } else { 1.0 };
        (0..self.chains).map(move |number| (width * (0.05 + 0.9 * (number as f64 + 0.37) / self.chains as f64)) as u64)
    }

    /// The band starts at 0 Hz.
    pub fn center(&self) -> u32 {
        if self.encoding.is_real() { 0 } else { self.rate / 2 }
    }
}
