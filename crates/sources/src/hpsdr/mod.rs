//! OpenHPSDR radios on the network, in Protocol 1 or 2: the steps from an address to a stream.

mod claim;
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

use claim::{ClaimState, Claimed};
pub use discover::{FoundRadio, discover, identify};
use error::HpsdrError;
use intake::Intake;
use link::{Protocol1Link, Protocol2Link, RadioLink};
use ozyd_diagnostics::RECURRING;
use ozyd_hpsdr::Protocol;
use ozyd_ring::Writer;
pub use settings::{HpsdrSettings, RadioAddress};
use socket::{RadioSocket, WAIT};
use tracing::{info, warn};

use crate::FrontEnd;
use crate::live::{self, LiveWriter};
use crate::source::Driver;
use crate::{Error, Radio, Speed, State, Status};

/// Seconds of packets that the socket should hold, and below which that is worth a warning.
const BUFFER_SECONDS: [f64; 2] = [1.0, 0.05];
/// Above this many packets a second, a nap between reads costs less than waking for each.
const BUSY_PACKETS: f64 = 10_000.0;
const NAP: Duration = Duration::from_micros(500);
/// After a stall, no more audio than this is made up for: the radio's queue is short.
const MOST_AUDIO_DUE: u64 = 1024;

/// A radio whose stream has ceased for this long may have been taken by another program, and is told nothing more.
const DOUBT: Duration = Duration::from_millis(250);
/// Added to the pause after each failure in a row. Any packet feeds a Protocol 2 radio's watchdog of 2 s, so one whose
/// owner has gone stops only if it is left in peace for that long.
const BACK_OFF_MS: [u64; 5] = [0, 0, 500, 1000, 2000];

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

/// What lasts from one attempt to the next.
#[derive(Default)]
struct KnownRadio {
    claim_state: ClaimState,
    announced: String,
    has_warned_of_buffer: bool,
}

impl Driver for Hpsdr {
    fn run(&self, writer: &mut Writer, _: Speed, status: &Status) -> Result<(), Error> {
        let (mut memory, mut failures) = (KnownRadio::default(), 0);
        live::supervise(writer, status, |feed| {
            feed.sleep(Duration::from_millis(BACK_OFF_MS[failures]))?;
            let ended = self.attempt(&mut memory, feed, status);
            let has_streamed = status.report().state == State::Running;
            failures = if has_streamed { 0 } else { (failures + 1).min(BACK_OFF_MS.len() - 1) };
            ended
        })
    }

    fn front_end(&self) -> Option<Arc<dyn FrontEnd>> {
        Some(self.radio.clone())
    }
}

impl Hpsdr {
    fn attempt(&self, memory: &mut KnownRadio, feed: &LiveWriter, status: &Status) -> Result<Infallible, Ended> {
        let address = self.settings.address.clone();
        let resolved = feed.wait_for(move || address.as_ref().map(RadioAddress::resolve).transpose())?;
        let Claimed { socket, address, protocol, board, receivers, description, may_be_simulated } =
            resolved.and_then(|resolved| memory.claim_state.claim(&self.settings, resolved)).map_err(Ended::Down)?;
        status.update(|report| report.may_be_simulated = may_be_simulated);
        if memory.announced != description {
            info!(target: RECURRING, "{description}");
            memory.announced = description;
        }
        receivers.map_or(Ok(()), |most| self.settings.radio.check_receivers(most)).map_err(Ended::down)?;
        let uplink = self.radio.connect(board, protocol, feed.ring()).map_err(Ended::down)?;
        reserve_buffer(socket, feed, &mut memory.has_warned_of_buffer)?;
        let link: &mut dyn RadioLink = match protocol {
            Protocol::One => &mut Protocol1Link::new(address, uplink),
            Protocol::Two => &mut Protocol2Link::new(address, uplink, receivers),
        };
        let mut is_ours = true;
        let Err(ended) = self.stream(link, socket, address, feed, status, &mut is_ours);
        if is_ours {
            link.stop(socket).ok();
        }
        Err(ended)
    }

    fn stream(
        &self,
        link: &mut dyn RadioLink,
        socket: &mut RadioSocket,
        address: SocketAddrV4,
        feed: &LiveWriter,
        status: &Status,
        is_ours: &mut bool,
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
            *is_ours = silence < DOUBT || intake.samples() == 0;
            if *is_ours {
                audio_done += link.tend(socket, feed, (audio - audio_done) as usize)? as u64;
            }
            if is_busy && !has_more {
                thread::sleep(NAP);
            }
            // Time in which this thread did not run is not the radio's silence.
            silence = if had_frames { Duration::ZERO } else { silence + asked.elapsed().min(5 * WAIT) };
        }
        Err(Ended::Down(HpsdrError::Silent(address)))
    }
}

fn reserve_buffer(socket: &RadioSocket, feed: &LiveWriter, has_warned: &mut bool) -> io::Result<()> {
    let bytes_a_second = feed.ring().rate().as_f64() * (6 * feed.ring().layout().receivers + 2) as f64;
    let [wanted, least] = BUFFER_SECONDS.map(|seconds| (seconds * bytes_a_second) as usize);
    let granted = socket.reserve(wanted)?;
    if granted < least && !std::mem::replace(has_warned, true) {
        let milliseconds = 1e3 * granted as f64 / bytes_a_second;
        warn!("the socket holds only {milliseconds:.0} ms of samples: run `sysctl net.core.rmem_max={wanted}`");
    }
    Ok(())
}
