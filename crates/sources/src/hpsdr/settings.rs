//! The settings of a radio on the network.

use std::fmt;
use std::net::{Ipv4Addr, SocketAddr, SocketAddrV4, ToSocketAddrs};
use std::str::FromStr;
use std::sync::Arc;

use ozyd_dsp::{Encoding, Layout};
use ozyd_hpsdr::discovery::{Mac, PORT};
use ozyd_hpsdr::{Board, Protocol, Rate, protocol2};

use super::{Hpsdr, HpsdrError};
use crate::{Radio, RadioSettings, ReadySource, SettingError};

/// An IPv4 address or a host's name, with a port if it is not the usual one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RadioAddress {
    host: String,
    port: u16,
}

impl RadioAddress {
    pub(super) fn resolve(&self) -> Result<SocketAddrV4, HpsdrError> {
        let mut found = (self.host.as_str(), self.port).to_socket_addrs().into_iter().flatten();
        let address =
            found.find_map(|address| if let SocketAddr::V4(address) = address { Some(address) } else { None });
        address.ok_or_else(|| HpsdrError::UnknownHost(self.host.clone()))
    }
}

impl FromStr for RadioAddress {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (host, port) = text.split_once(':').map_or((text, Some(PORT)), |(host, port)| (host, port.parse().ok()));
        let is_name =
            host.contains(char::is_alphabetic) && host.chars().all(|c| c.is_alphanumeric() || "-._".contains(c));
        match port {
            Some(port @ 1..=65_500) if is_name || host.parse::<Ipv4Addr>().is_ok() => {
                Ok(Self { host: host.into(), port })
            }
            _ => Err(format!("\"{text:.60}\" is neither an IPv4 address nor a host's name")),
        }
    }
}

impl fmt::Display for RadioAddress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.host, self.port)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct HpsdrSettings {
    pub radio: RadioSettings,
    pub address: Option<RadioAddress>,
    pub mac: Option<Mac>,
    /// Left out, like `board`, discovery tells. With both, an address and `take_over`, a radio need not answer it.
    pub protocol: Option<Protocol>,
    pub board: Option<Board>,
    /// Start a radio even if it is streaming to another program.
    pub take_over: bool,
}

impl HpsdrSettings {
    pub(crate) fn open(&self) -> Result<ReadySource, SettingError> {
        if self.address.is_none() && self.mac.is_none() {
            let fix = "add address = \"192.168.1.20\" or its mac; `ozyd devices` lists both";
            return Err(SettingError::new("address", "it is not said which radio this is", fix));
        }
        let (radio, receivers) = (Radio::new(&self.radio, self.board, self.protocol)?, self.radio.receivers());
        let layout = match (self.protocol, self.board) {
            (Some(Protocol::One), _) => Layout::ozy(receivers),
            (_, Some(board)) if !board.speaks(Protocol::Two) => Layout::ozy(receivers),
            (Some(Protocol::Two), _) => protocol2::layout(receivers),
            _ if self.radio.sample_rate > Rate::K384.hz() => protocol2::layout(receivers),
            // The ring is made before the radio answers, and plain rows can be had from either protocol.
            _ => Layout::bare(Encoding::Hpsdr24, receivers),
        };
        let or_found = |value: Option<String>| value.unwrap_or("as discovered".into());
        let values = vec![
            ("address", or_found(self.address.as_ref().map(RadioAddress::to_string))),
            ("mac", or_found(self.mac.map(|mac| mac.to_string()))),
            ("protocol", or_found(self.protocol.map(|protocol| protocol.to_string()))),
            ("board", or_found(self.board.map(|board| board.to_string()))),
            ("take_over", self.take_over.to_string()),
        ];
        Ok(radio.source(layout, values, Arc::new(Hpsdr { settings: self.clone(), radio: radio.clone() })))
    }
}
