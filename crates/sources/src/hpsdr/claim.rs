//! Whether a radio may be started: it is free, or streams to ozyd's own port, or is to be taken over.

use std::io;
use std::net::SocketAddrV4;

use ozyd_hpsdr::discovery::Reply;
use ozyd_hpsdr::{Board, Protocol};
use strum::VariantArray;

use super::discover::{FoundRadio, Query, broadcast};
use super::socket::RadioSocket;
use super::{HpsdrError, HpsdrSettings};
use crate::SettingError;

/// Above those that Linux hands out by itself, so that no other program gets one by chance.
const FIRST_PORT: u16 = 61_000;
/// More than one ozyd on a host may be waiting for the same radio.
const PORTS_A_RADIO: u16 = 4;

/// A radio that is ours to start.
pub struct Claimed<'a> {
    pub socket: &'a mut RadioSocket,
    pub address: SocketAddrV4,
    pub protocol: Protocol,
    pub board: Board,
    pub receivers: Option<usize>,
    pub description: String,
    /// It is `ozyd sim`, or a program on this host, or it has not said what it is.
    pub may_be_simulated: bool,
}

/// What is remembered of a radio from one attempt to the next.
#[derive(Default)]
pub struct ClaimState {
    socket: Option<RadioSocket>,
    address: Option<SocketAddrV4>,
    board: Option<Board>,
}

impl ClaimState {
    /// `address` is that of the settings, resolved.
    pub fn claim(
        &mut self,
        settings: &HpsdrSettings,
        address: Option<SocketAddrV4>,
    ) -> Result<Claimed<'_>, HpsdrError> {
        let HpsdrSettings { mac, protocol, board, take_over, .. } = *settings;
        let protocols = settings.protocol.as_ref().map_or(Protocol::VARIANTS, std::slice::from_ref);
        let is_meant = |reply: &Reply| mac.is_none_or(|mac| mac == reply.mac);
        let no_answer = || HpsdrError::no_answer(settings);
        let found = if address.is_some() { Vec::new() } else { broadcast(protocols, |found| is_meant(&found.reply))? };
        let located =
            address.or(found.iter().find(|found| is_meant(&found.reply)).map(|found: &FoundRadio| found.address));
        let address = located.or(self.address).ok_or_else(no_answer)?;
        self.address = Some(address);

        let socket = own_socket(&mut self.socket, address)?;
        let query =
            Query { address, protocols, is_hermes_lite: self.board.or(board).is_some_and(Board::is_hermes_lite) };
        let mut answer = query.ask(socket)?;
        // An address that is only remembered may be another radio's by now.
        let may_take = take_over && answer.reply.as_ref().map_or(located.is_some(), is_meant);
        if !answer.is_free() && (answer.streams_here || may_take) {
            answer = query.stop_and_ask(socket)?;
        }
        let Some(reply) = answer.reply.filter(is_meant) else {
            let named = protocol.zip(board).filter(|_| may_take && mac.is_none());
            let (protocol, board) = named.ok_or_else(no_answer)?;
            let description = format!("{address} does not answer discovery; trying {board}, protocol {protocol}");
            return Ok(Claimed {
                socket,
                address,
                protocol,
                board,
                receivers: None,
                description,
                may_be_simulated: true,
            });
        };
        if reply.is_own {
            let problem = format!("{address} is this ozyd's own hpsdr server");
            return Err(SettingError::new("address", problem, "give the radio's address").into());
        }
        self.board = reply.board;
        if reply.busy && !take_over {
            return Err(HpsdrError::Busy(address));
        }
        let (board, description) = (choose_board(board, reply.board, address)?, format!("found at {address}: {reply}"));
        let (Reply { protocol, receivers, .. }, may_be_simulated) =
            (reply, reply.is_simulated || address.ip().is_loopback());
        Ok(Claimed { socket, address, protocol, board, receivers, description, may_be_simulated })
    }
}

/// Binds a port that follows from the radio's address alone. A stream that a crash or a power cut has left running
/// then arrives here again, which nothing that another program started can.
fn own_socket(kept: &mut Option<RadioSocket>, radio: SocketAddrV4) -> io::Result<&mut RadioSocket> {
    let first = FIRST_PORT + (radio.ip().to_bits() as u16).wrapping_add(radio.port()) % 1024 * PORTS_A_RADIO;
    let socket = match kept.take().filter(|socket| socket.port() == first) {
        Some(socket) => socket,
        None => (first..first + PORTS_A_RADIO)
            .find_map(|port| RadioSocket::open(port).ok())
            .map_or_else(|| RadioSocket::open(0), Ok)?,
    };
    Ok(kept.insert(socket))
}

/// The configured board wins, unless the radio says that it is a cut-down form of it.
fn choose_board(configured: Option<Board>, found: Option<Board>, address: SocketAddrV4) -> Result<Board, HpsdrError> {
    let refined = found.filter(|found| configured == Some(found.family()));
    let board = refined.or(configured).or(found).ok_or(HpsdrError::UnknownBoard(address))?;
    // The chains were placed and checked before the radio answered, for the whole width of a receiver.
    match (board.usable_offset(), board.only_rate()) {
        (Some(offset), Some(rate)) if configured != Some(board) => {
            let problem = format!("it runs at {}, and only {} of each receiver is usable", rate.hz(), offset * 2);
            Err(SettingError::new("board", problem, format!("set board = \"{board}\"")).into())
        }
        _ => Ok(board),
    }
}
