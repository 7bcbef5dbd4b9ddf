//! Each way in which a radio on the network can fail, with its own message.

use std::io;
use std::net::SocketAddrV4;

use crate::SettingError;
use crate::radio::WrongRate;

#[derive(Debug, thiserror::Error)]
pub enum HpsdrError {
    #[error("no IPv4 address is known for {0}: check the name")]
    UnknownHost(String),
    #[error(
        "no radio answers at {0}: check its power, cable and address; if it answers only broadcasts, give its mac, or \
         its protocol and board"
    )]
    NoAnswer(String),
    #[error("no radio with mac {0} answers: check its power and cable; `ozyd devices` lists those that do")]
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
