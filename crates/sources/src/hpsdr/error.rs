//! Each way in which a radio on the network can fail, with its own message.

use std::io;
use std::net::SocketAddrV4;

use super::HpsdrSettings;
use crate::SettingError;
use crate::radio::WrongRate;

#[derive(Debug, thiserror::Error)]
pub enum HpsdrError {
    #[error("no IPv4 address is known for {0}: check the name")]
    UnknownHost(String),
    #[error(
        "no radio answers at {0}: it is off, unreachable, or in use by another program, since some answer only their \
         owner. Check its power, cable and address; then stop that program, or set take_over = true"
    )]
    NoAnswer(String),
    #[error(
        "no radio with mac {0} answers: it is off, unreachable, or in use by another program, since some answer only \
         their owner. Check its power and cable; then stop that program, or give its address and take_over = true"
    )]
    NoSuchMac(String),
    #[error("the radio at {0} is in use by another program: stop that one, or set take_over = true")]
    Busy(SocketAddrV4),
    #[error("the radio at {0} is a board that ozyd does not know: set board to the one that it is like")]
    UnknownBoard(SocketAddrV4),
    #[error("the settings do not suit the radio: {0}")]
    Setting(#[from] SettingError),
    #[error("the radio at {0} sends no samples: check its power and cable, and any firewall on this host")]
    Silent(SocketAddrV4),
    #[error(transparent)]
    WrongRate(#[from] WrongRate),
    #[error("the network failed: {0}")]
    Network(#[from] io::Error),
}

impl HpsdrError {
    pub(super) fn no_answer(settings: &HpsdrSettings) -> Self {
        let only = settings.protocol.map(|protocol| format!(" (asked in protocol {protocol})")).unwrap_or_default();
        match (&settings.mac, &settings.address) {
            (Some(mac), _) => Self::NoSuchMac(format!("{mac}{only}")),
            (None, address) => Self::NoAnswer(address.iter().map(|address| format!("{address}{only}")).collect()),
        }
    }
}
