//! Records a source's frames as they came.
//!
//! A thread copies them from the ring into a queue and never touches the disk, since a reader that stalled in the
//! ring would be in the source's way.

use std::sync::Arc;
use std::time::Duration;
use std::{io, thread};

use ozyd_dsp::{Encoding, Hz, Layout};
use ozyd_formats::sigmf::{Frames, Metadata};
use ozyd_ring::{Piece, Reader, Ring};

use super::run::RecordedStream;
use super::{BACKLOG, Policy, Settings, prepare};
use crate::consumer::Consumer;
use crate::gain_log::GainLog;
use crate::queue::Queue;
use crate::{StreamInfo, Subscription, Task};
use ozyd_protocols::frame::{Flags, Frame, Header, Kind, Levels};

const READ_EVERY: Duration = Duration::from_millis(50);
const LONGEST_READ_BYTES: usize = 256 << 10;
const QUEUE_BYTES: (usize, usize) = (4 * LONGEST_READ_BYTES, 1 << 28);

pub fn bytes_per_second(layout: &Layout, rate: Hz) -> f64 {
    rate.as_f64() * layout.frame_bytes as f64 / layout.rows as f64
}

/// A recording ends with its ring's stream, or when it is stopped.
pub struct RawRecording(Arc<Queue>);

impl RawRecording {
    pub fn stop(self) {
        self.0.close();
    }
}

/// Starts at the ring's next sample. `source` has the source's name, and the frequency that names its files.
/// `centers` are the exact ones.
pub fn open(
    source: &StreamInfo,
    ring: Arc<Ring>,
    centers: &[Hz],
    settings: &Settings,
    policy: Policy,
) -> io::Result<(RawRecording, Task)> {
    let writing = prepare(source, track(source, &ring, centers), settings, policy)?;
    let bytes = (bytes_per_second(&ring.layout(), ring.rate()) * BACKLOG.as_secs_f64()) as usize;
    let queue = Queue::new(bytes.clamp(QUEUE_BYTES.0, QUEUE_BYTES.1), policy.when_full);
    let (index, subscription) = (ring.totals().samples, Subscription(queue.clone()).read_by(Consumer::File));
    let recording = RawRecording(queue.clone());
    let gains = writing.recorder.sources.gains.clone();
    let copier =
        FrameCopier { reader: Reader::new(ring), queue, gains, frequency: source.frequency, index, frame: Vec::new() };
    thread::Builder::new().name("record".into()).spawn(move || copier.run())?;
    Ok((recording, Box::pin(writing.run(subscription))))
}

fn track(source: &StreamInfo, ring: &Ring, centers: &[Hz]) -> RecordedStream {
    let (layout, owner) = (ring.layout(), format!("source.{}", source.name));
    let silence = vec![if layout.encoding == Encoding::Cu8 { 128 } else { 0 }; layout.frame_bytes];
    let (samples_per_second, metadata) = (ring.rate().as_f64(), metadata(&owner, ring, centers));
    RecordedStream { owner, samples_per_second, unit_samples: layout.rows as u64, silence, metadata }
}

/// For a recording of the ring's frames, before its first capture.
pub fn metadata(owner: &str, ring: &Ring, centers: &[Hz]) -> Metadata {
    let layout = ring.layout();
    let datatype = match layout.encoding {
        _ if layout != Layout::bare(layout.encoding, layout.receivers) => "ru8",
        Encoding::Cf32 => "cf32_le",
        Encoding::Cs32 => "ci32_le",
        Encoding::Cs16 => "ci16_le",
        Encoding::Cs8 => "ci8",
        Encoding::Cu8 => "cu8",
        Encoding::S16 => "ri16_le",
        Encoding::F32 => "rf32_le",
        _ => "ru8",
    };
    let mut metadata = Metadata::new(datatype, ring.rate().as_f64(), owner.into());
    metadata.global.num_channels = (datatype != "ru8").then_some(layout.receivers as u64);
    metadata.describe_frames(Frames {
        encoding: format!("{:?}", layout.encoding).to_lowercase(),
        centers: centers.iter().map(|center| center.as_f64()).collect(),
        frame_bytes: layout.frame_bytes,
        rows: layout.rows,
        header_bytes: layout.header_bytes,
        row_stride: layout.row_stride,
        receiver_stride: layout.receiver_stride,
    });
    metadata
}

struct FrameCopier {
    reader: Reader,
    queue: Arc<Queue>,
    gains: GainLog,
    frequency: Hz,
    index: u64,
    frame: Vec<u8>,
}

impl FrameCopier {
    /// Until the stream or the recorder ends. Gaps are passed over: the recorder sees the index jump.
    fn run(mut self) {
        let ring = self.reader.ring().clone();
        let layout = ring.layout();
        let (rows, step) = (layout.rows as u64, (READ_EVERY.as_secs_f64() * ring.rate().as_f64()) as u64 + 1);
        let longest = (LONGEST_READ_BYTES / layout.frame_bytes) as u64 * rows;
        while !self.queue.is_closed() {
            let available = self.reader.wait_for(self.index + step, 2 * READ_EVERY);
            self.index = self.index.max(ring.origin());
            while self.index < available.samples {
                let (start, (conditions, until)) = (self.index, ring.conditions(self.index));
                if conditions.flags.contains(ozyd_ring::Flags::GAP) {
                    // In one step, since a recording may claim a gap of years.
                    self.index = until.min(available.samples);
                    self.reader.release(self.index);
                } else {
                    self.gains.note(start, conditions.gain);
                    let samples = (until - start).min(longest).next_multiple_of(rows);
                    self.copy(&ring, samples.min(available.samples - start));
                }
            }
            if available.finished {
                // An empty frame shows how far a last gap reached.
                self.frame.clear();
                Frame { header: self.header(&ring), payload: &[] }.encode(&mut self.frame);
                self.queue.push(&self.frame);
                break;
            }
        }
        self.queue.close();
    }

    /// Up to `samples`, which have the same flags.
    fn copy(&mut self, ring: &Ring, samples: u64) {
        let header = self.header(ring);
        self.frame.clear();
        self.index += match self.reader.read(self.index..self.index + samples) {
            Piece::Zeros { samples } => samples as u64,
            Piece::Data { frames, samples, .. } => {
                Frame { header, payload: frames }.encode(&mut self.frame);
                samples as u64
            }
        };
        self.reader.release(self.index);
        if !self.frame.is_empty() {
            self.queue.push(&self.frame);
        }
    }

    /// The queue carries ozyd's frames, in which these bytes pass for samples at full scale.
    fn header(&self, ring: &Ring) -> Header {
        let format = super::Contents::Frames.format();
        Header {
            kind: Kind::Iq,
            format,
            stream: 0,
            index: self.index,
            utc: ring.utc(self.index, ring.rate()),
            frequency: self.frequency,
            rate: ring.rate(),
            scale: format.full_scale().recip(),
            flags: Flags::from(ring.flags(self.index..self.index + ring.layout().rows as u64)),
            first_bin: 0,
            bins: 0,
            interval: Duration::ZERO,
            levels: Levels::default(),
        }
    }
}
