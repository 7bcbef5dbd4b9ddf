//! From an Ozy's reads to the ring: finds their frames, and puts a gap wherever some are missing.

use std::convert::Infallible;
use std::time::Instant;

use ozyd_diagnostics::RECURRING;
use ozyd_dsp::Layout;
use ozyd_hpsdr::{Ending, FRAME_BYTES, Found, Frame, FrameSync, RadioStatus};
use ozyd_ring::{Closed, Writer};
use tracing::info;

use super::QUEUE;
use crate::frames::FrameWriter;
use crate::live::LiveWriter;
use crate::usb::{LossDetector, Verdict};
use crate::warnings::Warnings;

/// The seconds for which reads must stay late before that counts as a loss.
const SETTLING: f64 = 0.5;

/// A place among the held frames where sync broke.
struct Break {
    after_frames: usize,
    frames: u64,
}

pub struct Intake {
    sync: FrameSync,
    frame_seconds: f64,
    /// When the first frames came.
    origin: Option<Instant>,
    detector: LossDetector,
    /// Frames that wait for the detector's verdict, and where each of their reads ends.
    held: Vec<Frame>,
    read_ends: Vec<usize>,
    breaks: Vec<Break>,
    output: FrameWriter,
    warnings: Warnings,
}

impl Intake {
    pub fn new(layout: Layout, samples_per_second: f64) -> Self {
        Self {
            sync: FrameSync::new(layout),
            frame_seconds: layout.rows as f64 / samples_per_second,
            origin: None,
            detector: LossDetector::new(QUEUE.reads, SETTLING),
            held: Vec::new(),
            read_ends: Vec::new(),
            breaks: Vec::new(),
            output: FrameWriter::default(),
            warnings: Warnings::default(),
        }
    }

    pub fn has_started(&self) -> bool {
        self.origin.is_some()
    }

    /// Takes a read that came at `now`. True if it held any frame.
    pub fn take(&mut self, bytes: &[u8], now: Instant, feed: &LiveWriter) -> Result<bool, Closed> {
        let (first, mut broken_frames) = (self.held.len(), 0);
        let Ok(()) = self.sync.feed::<Infallible>(bytes, Ending::Pause, |found| {
            match found {
                Found::Frames(frames) => self.held.extend_from_slice(frames),
                Found::Damage { .. } if self.origin.is_none() && self.held.is_empty() => {}
                Found::Damage { frames, .. } => {
                    self.breaks.push(Break { after_frames: self.held.len(), frames });
                    broken_frames += frames;
                }
            }
            Ok(())
        });
        let frames = &self.held[first..];
        if frames.is_empty() {
            return Ok(false);
        }
        self.warnings.keyed(frames.iter().any(|frame| RadioStatus::of(frame).keyed));

        let seconds = (frames.len() as u64 + broken_frames) as f64 * self.frame_seconds;
        let origin = *self.origin.get_or_insert_with(|| {
            announce(frames);
            now
        });
        self.read_ends.push(self.held.len());
        match self.detector.judge((now - origin).as_secs_f64(), seconds, broken_frames > 0) {
            Verdict::Unsure => return Ok(true),
            Verdict::Whole => {}
            Verdict::Lost { seconds, after_reads } => self.add_loss(seconds, after_reads),
        }
        let samples = (self.held.len() * feed.ring().layout().rows) as u64;
        feed.deliver(samples, |writer| self.release(writer)).map(|()| true)
    }

    /// A loss belongs where sync broke, if it did.
    fn add_loss(&mut self, seconds: f64, after_reads: usize) {
        if self.breaks.is_empty() {
            let after_frames = self.read_ends.iter().take(after_reads).next_back().map_or(0, |&end| end);
            self.breaks.push(Break { after_frames, frames: 0 });
        }
        self.breaks[0].frames += (seconds / self.frame_seconds).round() as u64;
    }

    fn release(&mut self, writer: &mut Writer) -> Result<(), Closed> {
        let mut written = 0;
        for Break { after_frames, frames } in self.breaks.drain(..) {
            self.output.push(writer, &self.held[written..after_frames])?;
            self.output.lose(writer, frames, false, "frames from the radio are missing")?;
            written = after_frames;
        }
        self.output.push(writer, &self.held[written..])?;
        self.held.clear();
        self.held.shrink_to((1 << 20) / FRAME_BYTES);
        self.read_ends.clear();
        Ok(())
    }
}

fn announce(frames: &[Frame]) {
    let general = frames.iter().find_map(|frame| RadioStatus::of(frame).general);
    let version =
        |tenths: u8| (tenths > 0).then(|| tracing::field::display(format!("{}.{}", tenths / 10, tenths % 10)));
    let fpga = general.and_then(|general| version(general.firmware_version));
    let mercury = general.and_then(|general| version(general.mercury_version));
    info!(target: RECURRING, fpga, mercury, "the Ozy is streaming");
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use ozyd_dsp::{Complex64, Hz};
    use ozyd_hpsdr::Packer;
    use ozyd_ring::{Flags, Pace, Piece, Reader, Ring};

    use super::*;

    const BYTES_A_SECOND: f64 = 384_000.0 / 63.0 * 512.0;
    const SAMPLES: u64 = 63 * 8000;

    /// The host stalls at read 20 until the queue is full and the radio has thrown away `lost_bytes` more.
    fn stall(lost_bytes: usize) -> Reader {
        let (layout, mut packer) = (Layout::ozy(1), Packer::new(1));
        let counting = (0..SAMPLES).map(|n| Complex64::new(n as f64 / 8_388_608.0, 0.0));
        let mut bytes: Vec<u8> = counting.filter_map(|sample| packer.push([sample]).copied()).flatten().collect();
        let full = (20 + QUEUE.reads) * QUEUE.read_bytes;
        bytes.drain(full..full + lost_bytes);

        let (mut writer, ring) = Ring::create(layout, Hz::new(384_000), SAMPLES, Pace::Live).unwrap();
        let (mut intake, origin, mut end) = (Intake::new(layout, 384_000.0), Instant::now(), 0);
        let feed = LiveWriter::new(&mut writer, crate::Status::default());
        for (n, read) in bytes.chunks(QUEUE.read_bytes).enumerate() {
            end += read.len();
            let sent = if n < 20 { end } else { end.max(full) + lost_bytes };
            intake.take(read, origin + Duration::from_secs_f64(sent as f64 / BYTES_A_SECOND), &feed).unwrap();
        }
        Reader::new(ring)
    }

    #[test]
    fn samples_keep_their_index_across_a_stall_whether_or_not_it_breaks_sync() {
        for lost_bytes in [16 * 512, 300 * 512, 300 * 512 + 100] {
            let mut reader = stall(lost_bytes);
            let (totals, gap_start) = (reader.ring().totals(), (20 + QUEUE.reads as u64) * 2016);
            let gap_end = gap_start + totals.lost;
            assert_eq!((totals.gaps, totals.samples, totals.lost), (1, SAMPLES, lost_bytes.div_ceil(512) as u64 * 63));
            assert_eq!(reader.ring().flags(gap_end..gap_end + 1), Flags::PHASE_BREAK);
            for index in [gap_start - 1, gap_end, SAMPLES - 1] {
                let Piece::Data { frames, skip, .. } = reader.read(index..index + 1) else { panic!("{index} is lost") };
                assert_eq!(frames[8 + skip * 8 + 3..][..3], index.to_be_bytes()[5..], "sample {index}");
            }
        }
    }
}
