//! Turns blocks of several receivers' samples into evenly spaced packets. Time is an argument.
//!
//! The packets follow the clock of the samples: they go a little faster while more than [`LEAD`] is queued, and a little
//! slower while less is. So no sample is added or dropped, unless a receiver stalls or a queue overflows.

use std::collections::VecDeque;
use std::time::Duration;

use ozyd_dsp::Complex32;

use crate::radio::{DataPacket, packet_rows, samples_packet};

pub const FIRMWARE: u8 = 32;
/// The seconds that are kept in hand, which must cover a block and its usual lateness.
const LEAD: f64 = 0.06;
/// A queue's error would be made good in this many seconds, were it not for the limits on the speed.
const RESPONSE: f64 = 0.5;
const SPEEDS: (f64, f64) = (0.9, 1.5);
/// The most seconds of samples that go at once after a late call. A host's socket may hold only 6 ms.
const BURST: f64 = 0.002;
/// A receiver is waited for this long, and then it sends zeros. CW Skimmer gives a radio up after 2 s.
const PATIENCE: Duration = Duration::from_millis(700);
/// In seconds. A queue grows this long only if the packets cannot be sent, or its clock is faster than the others'.
const MOST_QUEUED: f64 = 1.5;

pub struct Pacer {
    rate: u32,
    /// `None` is a receiver that sends zeros.
    queues: Vec<Option<VecDeque<Complex32>>>,
    sequence: u32,
    is_overloaded: bool,
    /// The rows that may go now.
    credit: f64,
    /// How long the emptiest queue has held up the packets.
    waited: Duration,
    lost: u64,
}

impl Pacer {
    pub fn new(rate: u32, receivers: usize) -> Self {
        let queues = vec![None; receivers];
        Self { rate, queues, sequence: 0, is_overloaded: false, credit: 0.0, waited: Duration::ZERO, lost: 0 }
    }

    /// A change drops what is queued. The packets' numbers go on.
    pub fn set(&mut self, rate: u32, receivers: usize) {
        if (rate, receivers) != (self.rate, self.queues.len()) {
            *self = Self { sequence: self.sequence, ..Self::new(rate, receivers) };
        }
    }

    /// Takes I and Q by turns, unless they are from before a change of rate or of the number of receivers.
    pub fn push(&mut self, receiver: usize, rate: u32, values: &[f32], is_overloaded: bool) {
        let (lead, most) = (self.emptiest().unwrap_or(0).max(self.rows_in(LEAD)), self.rows_in(MOST_QUEUED));
        let Some(queue) = self.queues.get_mut(receiver).filter(|_| rate == self.rate) else { return };
        let queue = queue.get_or_insert_with(|| vec![Complex32::default(); lead].into());
        queue.extend(values.as_chunks().0.iter().map(|&[re, im]| Complex32::new(re, im)));
        if queue.len() > most {
            self.lost += queue.drain(..queue.len() - lead.min(most / 2)).len() as u64;
        }
        self.is_overloaded |= is_overloaded;
    }

    /// Whether it has samples to send, or is waited for.
    pub fn is_heard(&self, receiver: usize) -> bool {
        self.queues.get(receiver).is_some_and(Option::is_some)
    }

    /// It sends zeros until it has samples again, and the others do not wait for it.
    pub fn mute(&mut self, receiver: usize) {
        self.queues.get_mut(receiver).map(Option::take);
    }

    /// The samples that have been dropped, or have been replaced by zeros in waiting, since this was last asked.
    pub fn take_lost(&mut self) -> u64 {
        std::mem::take(&mut self.lost)
    }

    /// Appends the packets that are due, `elapsed` after the last call. That should be under a millisecond.
    pub fn advance(&mut self, elapsed: Duration, packets: &mut Vec<DataPacket>) {
        let (rows, rate) = (packet_rows(self.queues.len()), f64::from(self.rate));
        let excess = self.emptiest().map_or(0.0, |queued| queued as f64 / rate - LEAD);
        let speed = (1.0 + excess / RESPONSE).clamp(SPEEDS.0, SPEEDS.1);
        self.credit = (self.credit + elapsed.as_secs_f64() * rate * speed).min(BURST * rate + rows as f64);
        self.waited = if self.holds(rows) { Duration::ZERO } else { self.waited + elapsed };
        if self.waited > PATIENCE {
            let stalled = self.queues.iter_mut().filter_map(|queue| queue.take_if(|queue| queue.len() < rows)).count();
            self.lost += (stalled * self.rows_in(PATIENCE.as_secs_f64())) as u64;
        }
        while self.credit >= rows as f64 && self.holds(rows) {
            self.credit -= rows as f64;
            packets.push(self.packet());
        }
    }

    /// The status never says that the radio transmits.
    fn packet(&mut self) -> DataPacket {
        let status = [[0, std::mem::take(&mut self.is_overloaded).into(), 0, 0, FIRMWARE]; 2];
        let sequence = self.sequence;
        self.sequence = sequence.wrapping_add(1);
        samples_packet(sequence, self.queues.len(), status, |receiver| {
            self.queues[receiver].as_mut().and_then(VecDeque::pop_front).unwrap_or_default()
        })
    }

    fn emptiest(&self) -> Option<usize> {
        self.queues.iter().flatten().map(VecDeque::len).min()
    }

    fn holds(&self, rows: usize) -> bool {
        self.emptiest().is_none_or(|queued| queued >= rows)
    }

    fn rows_in(&self, seconds: f64) -> usize {
        (seconds * f64::from(self.rate)) as usize
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TICK: Duration = Duration::from_micros(500);

    /// The real parts of the first receiver, in steps.
    fn first_receiver(packets: &[DataPacket], receivers: usize) -> Vec<i32> {
        let frames = packets.iter().flat_map(|packet| packet[8..].chunks(512));
        let rows = frames.flat_map(|frame| frame[8..].chunks_exact(6 * receivers + 2));
        rows.map(|row| i32::from_be_bytes([row[3], row[4], row[5], 0]) >> 8).collect()
    }

    /// Samples that count up from 1.
    fn block(number: usize, samples: usize) -> Vec<f32> {
        (number * samples + 1..).take(samples).flat_map(|count| [count as f32 / 8_388_608.0, 0.0]).collect()
    }

    #[test]
    fn every_sample_goes_once_and_evenly_whatever_the_clock_and_however_late_the_blocks() {
        for ticks_a_block in [39.9, 40.1] {
            let (mut pacer, mut packets, mut blocks) = (Pacer::new(192_000, 8), Vec::new(), 0);
            for tick in 0..20_000 {
                // The engine stalls for 0.3 s, and later the sender for 20 ms.
                while blocks as f64 * ticks_a_block <= f64::from(tick) && !(4000..4600).contains(&tick) {
                    (0..8).for_each(|receiver| pacer.push(receiver, 192_000, &block(blocks, 3840), false));
                    blocks += 1;
                }
                let before = packets.len();
                match tick {
                    9000..9040 => {}
                    9040 => pacer.advance(41 * TICK, &mut packets),
                    _ => pacer.advance(TICK, &mut packets),
                }
                assert!(packets.len() - before <= 20, "{} packets at once", packets.len() - before);
            }
            let heard: Vec<_> = first_receiver(&packets, 8).into_iter().skip_while(|&step| step == 0).collect();
            assert!(heard.iter().copied().eq(1..=heard.len() as i32));
            assert!(blocks * 3840 - heard.len() < 16_000, "the delay has grown");
            assert_eq!(pacer.take_lost(), 0);
        }
    }

    #[test]
    fn a_receiver_that_stalls_is_given_up_within_a_second_and_zeros_go_on() {
        let (mut pacer, mut packets) = (Pacer::new(48_000, 2), Vec::new());
        pacer.push(0, 48_000, &block(0, 960), false);
        (0..2000).for_each(|_| pacer.advance(TICK, &mut packets));
        assert!(!pacer.is_heard(0) && pacer.take_lost() > 0);
        packets.clear();
        (0..2000).for_each(|_| pacer.advance(TICK, &mut packets));
        let heard = first_receiver(&packets, 2);
        assert!(heard.len().abs_diff(48_000) <= 72 && heard.iter().all(|&step| step == 0));
    }
}
