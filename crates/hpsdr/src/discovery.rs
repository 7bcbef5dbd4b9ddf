//! Asking a radio on the network what it is.

use std::fmt;
use std::hash::{BuildHasher, RandomState};
use std::str::FromStr;
use std::sync::LazyLock;

use crate::{Board, Protocol, pacer, radio};

/// Where a radio listens. Protocol 2 also uses the ports above it.
pub const PORT: u16 = 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mac(pub [u8; 6]);

impl fmt::Display for Mac {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0.map(|byte| format!("{byte:02x}")).join(":"))
    }
}

impl FromStr for Mac {
    type Err = ();

    fn from_str(text: &str) -> Result<Self, ()> {
        let bytes: Result<Vec<_>, _> = text.split([':', '-']).map(|part| u8::from_str_radix(part, 16)).collect();
        bytes.ok().and_then(|bytes| bytes.try_into().ok()).map(Self).ok_or(())
    }
}

/// Pads what goes to a radio that may be someone else's. A Protocol 2 FPGA takes any packet on [`PORT`] for new
/// settings if byte 4, or any sixth byte after it, is zero.
pub(crate) const PADDING: u8 = 0xff;

pub fn request(protocol: Protocol) -> Vec<u8> {
    match protocol {
        Protocol::One => [&BARE_REQUEST[..], &[PADDING; 59]].concat(),
        Protocol::Two => [&[0, 0, 0, 0, 2][..], &[PADDING; 55]].concat(),
    }
}

/// A Hermes-Lite 2 answers this on the port above [`PORT`] even while it streams to someone else. Protocol 2 takes its
/// receivers' settings on that port, but reads these four bytes as a mere sequence number.
pub const BARE_REQUEST: [u8; 4] = [0xef, 0xfe, 2, 0];

/// `ozyd sim` ends its reply with this, in bytes that radios leave empty, so that its signals are never published.
pub const SIMULATOR_MARK: &[u8; 8] = b"ozyd sim";
/// `[server.hpsdr]` ends its reply with this, and then with its process's own eight random bytes.
const SERVER_MARK: &[u8; 4] = b"ozyd";
const SERVER_MARK_AT: usize = 48;
static THIS_PROCESS: LazyLock<[u8; 8]> = LazyLock::new(|| RandomState::new().hash_one(()).to_le_bytes());

/// What `[server.hpsdr]` answers: a Red Pitaya, the one board of which every host takes eight receivers.
pub fn server_reply(is_busy: bool, mac: Mac) -> [u8; 60] {
    radio::reply(is_busy, mac, [pacer::FIRMWARE, 1], radio::RED_PITAYA, &[&SERVER_MARK[..], &*THIS_PROCESS].concat())
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reply {
    pub protocol: Protocol,
    pub mac: Mac,
    /// `None` is one that ozyd does not know.
    pub board: Option<Board>,
    /// In tenths.
    pub firmware: u8,
    pub receivers: Option<usize>,
    /// It is streaming to someone.
    pub busy: bool,
    /// Its signals may not be from the air: it is `ozyd sim`, or an ozyd's server.
    pub is_simulated: bool,
    /// It is the server of an ozyd, and perhaps of this very process.
    pub is_served: bool,
    pub is_own: bool,
}

impl Reply {
    pub fn parse(packet: &[u8]) -> Option<Self> {
        let bytes = packet.first_chunk::<22>().filter(|_| packet.len() <= 64)?;
        let mac = |at: usize| Mac(std::array::from_fn(|n| bytes[at + n]));
        let count = |at: usize| (bytes[at] > 0).then_some(usize::from(bytes[at]));
        let process = packet.get(SERVER_MARK_AT..).and_then(|end| end.strip_prefix(SERVER_MARK));
        let (is_served, is_own) = (process.is_some(), process == Some(&*THIS_PROCESS));
        let is_simulated = is_served || packet.ends_with(SIMULATOR_MARK);
        match *bytes {
            [0xef, 0xfe, state @ (2 | 3), ..] => {
                let board = match bytes[10] {
                    0 => Some(Board::Atlas),
                    1 if &bytes[11..19] == b"R_PITAYA" => Some(Board::RedPitaya),
                    1 => Some(Board::Hermes),
                    2 => Some(Board::Anan10e),
                    4 => Some(Board::Angelia),
                    5 => Some(Board::Orion),
                    6 if bytes[9] >= 40 && bytes[19] == 10 => Some(Board::HermesLite2Rx10),
                    6 if bytes[9] >= 40 => Some(Board::HermesLite2),
                    10 => Some(Board::Orion2),
                    20 => Some(Board::G2e),
                    _ => None,
                };
                let receivers = count(19)
                    .filter(|_| matches!(board.map(Board::family), Some(Board::HermesLite2 | Board::RedPitaya)));
                Some(Self {
                    protocol: Protocol::One,
                    mac: mac(3),
                    board,
                    firmware: bytes[9],
                    receivers,
                    busy: state == 3,
                    is_simulated,
                    is_served,
                    is_own,
                })
            }
            [0, 0, 0, 0, state @ (2 | 3), ..] => {
                let board = match bytes[11] {
                    0 => Some(Board::Atlas),
                    1 => Some(Board::Hermes),
                    2 => Some(Board::Anan10e),
                    3 => Some(Board::Angelia),
                    4 => Some(Board::Orion),
                    5 => Some(Board::Orion2),
                    10 | 11 => Some(Board::Saturn),
                    20 => Some(Board::G2e),
                    _ => None,
                };
                let (firmware, receivers) = (bytes[13], count(20));
                Some(Self {
                    protocol: Protocol::Two,
                    mac: mac(5),
                    board,
                    firmware,
                    receivers,
                    busy: state == 3,
                    is_simulated,
                    is_served,
                    is_own,
                })
            }
            _ => None,
        }
    }
}

impl fmt::Display for Reply {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let board = self.board.map_or("an unknown board".into(), |board| board.to_string());
        let Self { protocol, mac, firmware, .. } = self;
        write!(f, "{board}, protocol {protocol}, mac {mac}, firmware {}.{}", firmware / 10, firmware % 10)?;
        self.receivers.map_or(Ok(()), |receivers| write!(f, ", {receivers} receivers"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn described(fields: &[(usize, &[u8])]) -> Option<String> {
        let mut packet = [0; 60];
        fields.iter().for_each(|&(at, bytes)| packet[at..][..bytes.len()].copy_from_slice(bytes));
        Reply::parse(&packet).map(|reply| reply.to_string())
    }

    #[test]
    fn one_board_number_means_different_boards_in_the_two_protocols() {
        let lite = described(&[(0, &[0xef, 0xfe, 2, 0, 0x1c, 0xc0, 0xa2, 0x13, 0xdd, 74, 6]), (19, &[4, 0x45, 2])]);
        assert_eq!(lite.unwrap(), "hermes-lite2, protocol 1, mac 00:1c:c0:a2:13:dd, firmware 7.4, 4 receivers");
        assert!(described(&[(0, &[0xef, 0xfe, 2]), (10, b"\x01R_PITAYA\x08")]).unwrap().starts_with("red-pitaya"));
        assert!(described(&[(0, &[0xef, 0xfe, 3]), (10, &[10])]).unwrap().starts_with("orion2, protocol 1"));
        assert!(described(&[(4, &[3]), (11, &[10])]).unwrap().starts_with("saturn, protocol 2"));
        assert!(described(&[(4, &[2]), (11, &[11])]).unwrap().starts_with("saturn, protocol 2"));
        assert_eq!(described(&[(0, &[0xef, 0xfe, 4])]), None);
    }

    #[test]
    fn nothing_that_goes_to_an_unknown_radio_can_pass_for_a_general_packet() {
        for packet in [request(Protocol::One), request(Protocol::Two), crate::protocol1::STOP.into()] {
            assert!(!packet[4..].contains(&0), "{packet:?}");
        }
    }
}
