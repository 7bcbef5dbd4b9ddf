//! OpenHPSDR radios on the network, in Protocol 1 or 2: the steps from an address to a stream.

mod discover;
mod error;
mod intake;
mod link;
mod reorder;
mod settings;
mod socket;

use std::convert::Infallible;
use std::net::SocketAddrV4;
use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{io, thread};

use discover::Search;
pub use discover::{Found, discover};
use error::HpsdrError;
use intake::Intake;
use link::{Link, Protocol1, Protocol2};
use ozyd_hpsdr::{Board, Protocol};
use ozyd_outputs::RECURRING;
use ozyd_ring::Writer;
pub use settings::{Address, HpsdrSettings};
use socket::{Socket, WAIT};
use tracing::{info, warn};

use crate::live::{self, Feed};
use crate::source::Driver;
use crate::{Error, Radio, Speed, Status};

/// Seconds of packets that the socket should hold, and below which that is worth a warning.
const BUFFER_SECONDS: [f64; 2] = [1.0, 0.05];
/// Above this many packets a second, a nap between reads costs less than waking for each.
const BUSY_PACKETS: f64 = 10_000.0;
const NAP: Duration = Duration::from_micros(500);
/// After a stall, no more audio than this is made up for: the radio's queue is short.
const MOST_AUDIO_DUE: u64 = 1024;

type Ended = live::Ended<HpsdrError>;

impl Ended {
    fn down(error: impl Into<HpsdrError>) -> Self {
        Self::Down(error.into())
    }
}

impl From<io::Error> for Ended {
    fn from(error: io::Error) -> Self {
        Self::down(error)
    }
}

struct Hpsdr {
    settings: HpsdrSettings,
    radio: Arc<Radio>,
}

struct Target {
    address: SocketAddrV4,
    protocol: Protocol,
    board: Board,
    receivers: Option<usize>,
    description: String,
}

/// What lasts from one attempt to the next.
#[derive(Default)]
struct Memory {
    /// A radio that missed our stop streams on to this socket, which tells it from one that another program has.
    socket: Option<Socket>,
    announced: String,
}

impl Driver for Hpsdr {
    fn run(&self, writer: &mut Writer, _: Speed, status: &Status) -> Result<(), Error> {
        let mut memory = Memory::default();
        live::supervise(writer, status, |feed| self.attempt(&mut memory, feed, status))
    }

    fn radio(&self) -> Option<&Arc<Radio>> {
        Some(&self.radio)
    }
}

impl Hpsdr {
    fn attempt(&self, memory: &mut Memory, feed: &Feed, status: &Status) -> Result<Infallible, Ended> {
        let socket = match &mut memory.socket {
            Some(socket) => socket,
            empty => empty.insert(open_socket(feed)?),
        };
        let address = self.settings.address.clone();
        let resolved = feed.wait_for(move || address.as_ref().map(Address::resolve).transpose())?;
        let target = resolved.and_then(|resolved| self.find(socket, resolved)).map_err(Ended::Down)?;
        if memory.announced != target.description {
            info!(target: RECURRING, "{}", target.description);
            memory.announced = target.description;
        }
        target.receivers.map_or(Ok(()), |most| self.settings.radio.check_receivers(most)).map_err(Ended::down)?;
        let uplink = self.radio.connect(target.board, target.protocol).map_err(Ended::down)?;
        let link: &mut dyn Link = match target.protocol {
            Protocol::One => &mut Protocol1::new(target.address, uplink),
            Protocol::Two => &mut Protocol2::new(target.address, uplink, target.receivers),
        };
        let Err(ended) = self.stream(link, socket, target.address, feed, status);
        // A radio that has fallen silent may be another program's by now.
        if !matches!(ended, Ended::Down(HpsdrError::Silent(_))) {
            link.stop(socket).ok();
        }
        Err(ended)
    }

    fn find(&self, socket: &mut Socket, resolved: Option<SocketAddrV4>) -> Result<Target, HpsdrError> {
        let HpsdrSettings { address, mac, protocol, board, take_over, .. } = &self.settings;
        let is_meant = |found: &Found| mac.is_none_or(|mac| mac == found.reply.mac);
        let search = Search::run(socket, resolved.as_slice(), |found| is_meant(found) && !found.reply.busy)?;
        let Some(Found { address, reply }) = search.found.into_iter().find(is_meant) else {
            return match (address.as_ref().zip(resolved), mac, *protocol, *board) {
                (_, Some(mac), ..) => Err(HpsdrError::NoSuchMac(mac.to_string())),
                (Some((address, resolved)), _, Some(protocol), Some(board)) => {
                    let description =
                        format!("{address} does not answer discovery; trying {board}, protocol {protocol}");
                    Ok(Target { address: resolved, protocol, board, receivers: None, description })
                }
                _ => Err(HpsdrError::NoAnswer(address.iter().map(Address::to_string).collect())),
            };
        };
        if reply.busy && !take_over && !search.streaming.iter().any(|sender| sender.ip() == address.ip()) {
            return Err(HpsdrError::Busy(address));
        } else if protocol.is_some_and(|protocol| protocol != reply.protocol) {
            let problem = format!("it speaks protocol {}", reply.protocol);
            return Err(crate::SettingError::new("protocol", problem, "remove protocol").into());
        }
        let board = board.or(reply.board).ok_or(HpsdrError::UnknownBoard(address))?;
        let description = format!("found at {address}: {reply}");
        Ok(Target { address, protocol: reply.protocol, board, receivers: reply.receivers, description })
    }

    fn stream(
        &self,
        link: &mut dyn Link,
        socket: &mut Socket,
        address: SocketAddrV4,
        feed: &Feed,
        status: &Status,
    ) -> Result<Infallible, Ended> {
        link.stop(socket)?;
        feed.sleep(2 * WAIT)?;
        while socket.read()? {}
        link.start(socket, feed)?;

        let (wire, rate) = (link.wire(), self.settings.radio.sample_rate.as_f64());
        let is_busy = rate / wire.rows as f64 * wire.lanes as f64 > BUSY_PACKETS;
        let (mut intake, dropped_before) = (Intake::new(feed, wire), socket.dropped());
        let (mut audio_done, mut silence) = (0, Duration::ZERO);
        while silence < live::SILENCE {
            let asked = Instant::now();
            let has_more = socket.read()?;
            intake.prepare(socket.dropped().wrapping_sub(dropped_before), status);
            for (sender, packet) in socket.packets().filter(|(sender, _)| sender.ip() == address.ip()) {
                link.receive(sender.port().wrapping_sub(address.port()), packet, &mut intake);
            }
            let had_frames = intake.flush()?;
            feed.carry_on()?;
            // The radio plays audio by its own clock, so its samples set the pace.
            let audio = intake.samples() / (rate as u64 / 48_000);
            audio_done = audio.saturating_sub(MOST_AUDIO_DUE).max(audio_done);
            audio_done += link.tend(socket, feed, (audio - audio_done) as usize)? as u64;
            if is_busy && !has_more {
                thread::sleep(NAP);
            }
            // Time in which this thread did not run is not the radio's silence.
            silence = if had_frames { Duration::ZERO } else { silence + asked.elapsed().min(5 * WAIT) };
        }
        Err(Ended::Down(HpsdrError::Silent(address)))
    }
}

fn open_socket(feed: &Feed) -> io::Result<Socket> {
    let bytes_a_second = feed.ring().rate().as_f64() * (6 * feed.ring().layout().receivers + 2) as f64;
    let (socket, [wanted, least]) =
        (Socket::open()?, BUFFER_SECONDS.map(|seconds| (seconds * bytes_a_second) as usize));
    let granted = socket.reserve(wanted)?;
    if granted < least {
        let milliseconds = 1e3 * granted as f64 / bytes_a_second;
        warn!("the socket holds only {milliseconds:.0} ms of samples: run `sysctl net.core.rmem_max={wanted}`");
    }
    Ok(socket)
}
