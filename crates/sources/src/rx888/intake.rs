//! From an RX888's reads to the ring, with a gap wherever samples are missing.
//!
//! A read that must wait for the detector's verdict keeps its buffer, and its transfer gets another. So each sample is
//! copied once, into the ring.

use std::collections::VecDeque;
use std::time::Instant;

use ozyd_dsp::Hz;
use ozyd_ring::{Closed, Writer};

use super::control::Shared;
use super::device::SAMPLES_ENDPOINT;
use crate::live::{LiveWriter, LossMarker, RailCounter};
use crate::usb::{LossDetector, Queue, Verdict};

/// The radio fills buffers of this size, so it loses at least that much.
const BUFFER_BYTES: usize = 16 << 10;
const READ_SECONDS: f64 = 0.008;
/// With these the queue stays under the 16 MB that Linux allows all programs together.
const MOST_READ_BYTES: usize = 512 << 10;
const QUEUED_READS: usize = 24;
/// In seconds. It is shorter than an Ozy's, since the reads that are held meanwhile are large.
const SETTLING: f64 = 0.25;
/// Writing all that was held at once would take so long that the queue ran dry.
const WRITES_A_READ: usize = 3;
/// The firmware's word of a loss may come this many seconds after the clock has shown it.
const COUNTER_LAG: f64 = 0.5;

pub fn queue(rate: Hz) -> Queue {
    let bytes = ((2.0 * READ_SECONDS * rate.as_f64()) as usize).next_multiple_of(BUFFER_BYTES);
    Queue { endpoint: SAMPLES_ENDPOINT, reads: QUEUED_READS, read_bytes: bytes.min(MOST_READ_BYTES) }
}

struct HeldRead {
    buffer: Vec<u8>,
    length: usize,
    /// The samples that are missing before it.
    lost: u64,
}

pub struct Intake<'a> {
    rate: f64,
    shared: &'a Shared,
    /// When the first read came.
    origin: Option<Instant>,
    detector: LossDetector,
    /// The first `judged` may be written, and the rest wait for a verdict.
    held: VecDeque<HeldRead>,
    judged: usize,
    free_buffers: Vec<Vec<u8>>,
    /// A read has failed or the firmware has counted a loss, and there is no gap for that yet.
    is_loss_known: bool,
    last_loss: f64,
    rails: RailCounter,
    losses: LossMarker,
}

impl<'a> Intake<'a> {
    pub fn new(rate: Hz, shared: &'a Shared) -> Self {
        Self {
            rate: rate.as_f64(),
            shared,
            origin: None,
            detector: LossDetector::new(QUEUED_READS, SETTLING),
            held: VecDeque::new(),
            judged: 0,
            free_buffers: Vec::new(),
            is_loss_known: false,
            last_loss: f64::NEG_INFINITY,
            rails: RailCounter::default(),
            losses: LossMarker::default(),
        }
    }

    /// Takes a read of `length` bytes that came at `now`, and leaves a buffer of the same size in its place.
    pub fn take(&mut self, buffer: &mut Vec<u8>, length: usize, now: Instant, feed: &LiveWriter) -> Result<(), Closed> {
        let (samples, has_failed) = (length / 2, length < buffer.len());
        if samples > 0 {
            let now = (now - *self.origin.get_or_insert(now)).as_secs_f64();
            let free = self.free_buffers.pop().unwrap_or_else(|| vec![0; buffer.len()]);
            self.held.push_back(HeldRead { buffer: std::mem::replace(buffer, free), length: 2 * samples, lost: 0 });
            self.is_loss_known |= self.shared.take_counted_loss() && now > self.last_loss + COUNTER_LAG;
            self.judge(now, samples as f64 / self.rate);
        }
        self.is_loss_known |= has_failed && self.origin.is_some();
        if self.judged == 0 {
            return Ok(());
        }
        let held_samples = self.held.iter().map(|read| read.length as u64 / 2).sum();
        feed.deliver(held_samples, |writer| self.write(writer))
    }

    fn judge(&mut self, now: f64, seconds: f64) {
        let (lost, after_reads) = match self.detector.judge(now, seconds, self.is_loss_known) {
            Verdict::Unsure => return,
            Verdict::Whole if self.is_loss_known => (BUFFER_BYTES as u64 / 2, 0),
            Verdict::Whole => (0, 0),
            Verdict::Lost { seconds, after_reads } => {
                self.last_loss = now;
                ((seconds * self.rate).round() as u64, after_reads)
            }
        };
        let first_after = (self.judged + after_reads).min(self.held.len() - 1);
        (self.held[first_after].lost, self.judged, self.is_loss_known) = (lost, self.held.len(), false);
    }

    fn write(&mut self, writer: &mut Writer) -> Result<(), Closed> {
        let count = self.judged.min(WRITES_A_READ);
        self.judged -= count;
        for HeldRead { buffer, length, lost } in self.held.drain(..count) {
            if lost > 0 {
                self.losses.lose(writer, lost, false, "samples from the radio are missing")?;
            }
            self.shared.note_peak(self.rails.push(writer, &buffer[..length])?);
            self.free_buffers.push(buffer);
        }
        self.free_buffers.truncate(QUEUED_READS);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use ozyd_dsp::{Encoding, Layout};
    use ozyd_ring::{Flags, Pace, Piece, Reader, Ring};

    use super::*;

    const RATE: Hz = Hz::new(1_000_000);
    const READ: u64 = 8192;

    /// Each sample is its own number, modulo 30,000. The host stalls at read 20, and the radio drops `lost` samples
    /// once the queue is full.
    fn stall(lost: u64) -> Reader {
        let (mut writer, ring) = Ring::create(Layout::bare(Encoding::S16, 1), RATE, 4_000_000, Pace::Live).unwrap();
        let (shared, origin, full) = (Shared::default(), Instant::now(), (20 + QUEUED_READS as u64) * READ);
        let (mut intake, feed) = (Intake::new(RATE, &shared), LiveWriter::new(&mut writer, crate::Status::default()));
        for start in (0..200).map(|read| read * READ) {
            let first = if start < full { start } else { start + lost };
            let mut buffer = (first..first + READ).flat_map(|n| ((n % 30_000) as i16).to_le_bytes()).collect();
            let micros = if start < 20 * READ { start + READ } else { (start + READ).max(full) + lost };
            intake.take(&mut buffer, 2 * READ as usize, origin + Duration::from_micros(micros), &feed).unwrap();
        }
        Reader::new(ring)
    }

    #[test]
    fn samples_keep_their_index_across_a_stall_and_one_that_the_queue_covers_loses_nothing() {
        for lost in [0, READ, 100 * READ] {
            let (mut reader, full) = (stall(lost), (20 + QUEUED_READS as u64) * READ);
            let totals = reader.ring().totals();
            // The detector allows the radio's clock 500 ppm of a read, which is 4 samples.
            assert!(
                totals.lost.abs_diff(lost) <= lost.min(4) && totals.samples == 200 * READ + totals.lost,
                "{totals:?}"
            );
            let after = full + totals.lost;
            assert_eq!(reader.ring().flags(after..after + 1) == Flags::PHASE_BREAK, lost > 0);
            for (index, number) in
                [(full - 1, full - 1), (after, full + lost), (totals.samples - 1, 200 * READ + lost - 1)]
            {
                let Piece::Data { frames, .. } = reader.read(index..index + 1) else { panic!("{index} is lost") };
                assert_eq!(frames[..2], ((number % 30_000) as i16).to_le_bytes(), "sample {index}");
            }
        }
    }
}
