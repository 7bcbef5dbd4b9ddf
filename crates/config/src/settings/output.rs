//! Where a configured stream goes.

use std::fmt;

use super::SlotsConfig;

#[derive(Clone, Debug, PartialEq)]
pub enum OutputConfig {
    Tcp(ozyd_outputs::tcp::Settings),
    Udp(ozyd_outputs::udp::Settings),
    File(ozyd_outputs::file::Settings),
    Exec(ozyd_outputs::decoder::exec::Settings),
    Grape(ozyd_outputs::grape::Settings),
    /// The headphones of the chain's radio.
    Radio,
    /// To the skimmer that has made the chain.
    Slots(SlotsConfig),
}

impl fmt::Display for OutputConfig {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Tcp(tcp) => write!(f, "tcp on {}, {} {}", tcp.listen, tcp.framing, tcp.format),
            Self::Udp(udp) => write!(f, "udp to {}, {} {}", udp.to, udp.framing, udp.format),
            Self::Radio => write!(f, "the radio's headphones"),
            Self::Slots(slots) => write!(f, "{} for skimmer.{}", slots.mode, slots.skimmer),
            Self::File(file) => write!(f, "file {}, {}", file.path, file.contents),
            Self::Grape(grape) => write!(f, "grape datasets in {}", grape.series.folder.display()),
            Self::Exec(exec) => write!(f, "exec {}, {}", exec.decoder.command, exec.format),
        }
    }
}
