//! From a radio's packets to the ring.

use std::time::{Duration, Instant};

use ozyd_diagnostics::Tally;
use ozyd_dsp::Layout;
use ozyd_ring::{Closed, Flags, Writer};
use tracing::warn;

use super::Ended;
use super::reorder::{Ordered, Reorder};
use crate::Status;
use crate::live::LiveWriter;
use crate::radio::RateCheck;
use crate::warnings::Warnings;

/// How long a missing packet is waited for, in seconds and at least in frames.
const REORDERING: (f64, usize) = (0.02, 16);
/// How far beyond the host's clock a sequence number may jump.
const CLOCK_DOUBT: Duration = Duration::from_millis(500);

/// What a protocol's packets hold.
#[derive(Clone, Copy)]
pub struct PacketLayout {
    pub layout: Layout,
    /// The packets that bear each sequence number, and the samples of one receiver that they hold.
    pub lanes: usize,
    pub rows: usize,
}

enum Received {
    Bytes { end: usize, flags: Flags },
    Gap { samples: u64 },
}

pub struct Intake<'a, 'w> {
    feed: &'a LiveWriter<'w>,
    wire: PacketLayout,
    reorder: Reorder,
    rate: RateCheck,
    reach: u64,
    /// What the latest packets have completed, in the ring's layout.
    bytes: Vec<u8>,
    runs: Vec<Received>,
    losses: LossShares,
    pub overloaded: bool,
    pub warnings: Warnings,
}

impl<'a, 'w> Intake<'a, 'w> {
    pub fn new(feed: &'a LiveWriter<'w>, wire: PacketLayout) -> Self {
        let rate = feed.ring().rate();
        let window = REORDERING.1.max((REORDERING.0 * rate.as_f64()) as usize / wire.rows);
        let packet_bytes = wire.rows / wire.layout.rows * wire.layout.frame_bytes / wire.lanes;
        Self {
            feed,
            wire,
            reorder: Reorder::new(wire.lanes, packet_bytes, window),
            rate: RateCheck::new(rate),
            reach: rate.as_f64() as u64 / wire.rows as u64,
            bytes: Vec::new(),
            runs: Vec::new(),
            losses: LossShares::default(),
            overloaded: false,
            warnings: Warnings::default(),
        }
    }

    /// The samples that the radio has sent since it was started, lost ones included.
    pub fn samples(&self) -> u64 {
        self.reorder.sent() * self.wire.rows as u64
    }

    pub fn take(&mut self, lane: usize, sequence: u32, packet: &[u8]) {
        let Self { wire, bytes, runs, losses, .. } = self;
        let as_it_came = self.feed.ring().layout() == wire.layout;
        let flags = if self.overloaded { Flags::OVERLOAD } else { Flags::empty() };
        self.reorder.push(lane, sequence, packet, self.reach, |ordered| match ordered {
            Ordered::Frame(frame) => {
                if as_it_came {
                    bytes.extend_from_slice(frame);
                } else {
                    for (row, receiver) in
                        (0..wire.rows).flat_map(|row| (0..wire.layout.receivers).map(move |rx| (row, rx)))
                    {
                        bytes.extend_from_slice(&frame[wire.layout.offset(row, receiver)..][..6]);
                    }
                }
                runs.pop_if(|last| matches!(last, Received::Bytes { flags: same, .. } if *same == flags));
                runs.push(Received::Bytes { end: bytes.len(), flags });
            }
            Ordered::Lost { frames, packets } => {
                runs.push(Received::Gap { samples: frames * wire.rows as u64 });
                losses.packets += packets;
            }
        });
    }

    /// Writes what has been taken, once the radio's rate is known to be right. True if there was any frame.
    pub fn flush(&mut self) -> Result<bool, Ended> {
        if self.runs.is_empty() {
            return Ok(false);
        }
        let (feed, layout, now) = (self.feed, self.feed.ring().layout(), Instant::now());
        if self.rate.judge(now, self.samples() as f64).map_err(Ended::down)? {
            feed.deliver((self.bytes.len() / layout.frame_bytes * layout.rows) as u64, |writer| self.write(writer))?;
        }
        self.warnings.overloaded(self.overloaded);
        let had_frames = !self.bytes.is_empty();
        self.bytes.clear();
        self.runs.clear();
        Ok(had_frames)
    }

    /// To be called after each read of the socket. `dropped` counts from the start of the stream.
    pub fn prepare(&mut self, dropped: u32, status: &Status) {
        let (ring, rows) = (self.feed.ring(), self.wire.rows as u64);
        let due = self.feed.index_at(Instant::now() + CLOCK_DOUBT).map(|due| due.saturating_sub(ring.totals().samples));
        self.reach = self.reorder.position() + due.unwrap_or(ring.rate().as_f64() as u64) / rows;
        self.losses.blame(dropped, status);
    }

    fn write(&mut self, writer: &mut Writer) -> Result<(), Closed> {
        let mut start = 0;
        for run in &self.runs {
            match *run {
                Received::Bytes { end, flags } => {
                    writer.push(&self.bytes[std::mem::replace(&mut start, end)..end], flags)?
                }
                Received::Gap { samples } => {
                    writer.gap(samples)?;
                    self.losses.samples += samples;
                }
            }
        }
        Ok(())
    }
}

/// Shares the lost samples out between the wire and the socket, by the packets that the kernel says it dropped.
#[derive(Default)]
struct LossShares {
    samples: u64,
    packets: u64,
    overflow: u64,
    warning: Tally,
}

impl LossShares {
    fn blame(&mut self, dropped: u32, status: &Status) {
        let share = u128::from(self.samples) * u128::from(self.packets.min(dropped.into()));
        let more = (share.checked_div(self.packets.into()).unwrap_or(0) as u64).saturating_sub(self.overflow);
        if more > 0 {
            self.overflow += more;
            status.update(|report| report.socket_overflow += more);
            if self.warning.add(1, Instant::now()).is_some() {
                warn!(
                    "the socket overflowed, so the loss is this host's and not the network's: raise net.core.rmem_max"
                );
            }
        }
    }
}
