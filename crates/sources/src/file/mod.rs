//! Recordings: WAV, FLAC, SigMF, SDRangel's, bare samples, or Ozy frames as they came off the USB. A folder of
//! them plays as one.

mod folder;
mod format;
mod part;
mod probe;
mod rate_and_centers;
mod recording;
mod retunes;
mod samples;
mod settings;
mod start;
mod stretches;

use std::io;
use std::path::PathBuf;

use format::Decoding;
pub use format::FileFormat;
use ozyd_hpsdr::{Ending, Found, FrameSync};
use ozyd_ring::{Closed, Flags, Writer};
use part::Part;
use samples::Samples;
pub use settings::FileSettings;
use stretches::{Boundary, Stretch};
use tracing::warn;

use crate::frames::FrameWriter;
use crate::pace::Pacer;
use crate::source::Driver;
use crate::{Error, Speed, State, Status};

/// A paced file arrives in pieces of this many seconds, much as a radio's reads do.
const PACED_READ_SECONDS: f64 = 0.005;
const LONGEST_READ_BYTES: usize = 256 << 10;

struct Player {
    path: PathBuf,
    /// Never empty. All have the same layout.
    parts: Vec<Part>,
    warnings: Vec<String>,
    looped: bool,
}

enum Interruption {
    Closed,
    Unreadable(io::Error),
}

impl From<Closed> for Interruption {
    fn from(_: Closed) -> Self {
        Self::Closed
    }
}

impl From<io::Error> for Interruption {
    fn from(cause: io::Error) -> Self {
        Self::Unreadable(cause)
    }
}

impl Driver for Player {
    fn run(&self, writer: &mut Writer, speed: Speed, status: &Status) -> Result<(), Error> {
        status.set(State::Running, None);
        match self.play(writer, speed, status) {
            Ok(()) | Err(Interruption::Closed) => Ok(()),
            Err(Interruption::Unreadable(cause)) => Err(Error::Read { path: self.path.clone(), cause }),
        }
    }
}

impl Player {
    fn play(&self, writer: &mut Writer, speed: Speed, status: &Status) -> Result<(), Interruption> {
        for warning in &self.warnings {
            warn!("{}: {warning}", self.path.display());
        }
        let first = &self.parts[0];
        let pacer = Pacer::start(writer, speed, status, first.start_time)?;
        writer.set_time(writer.ring().utc(writer.index(), writer.ring().rate()), first.clock_rate);
        let longest = LONGEST_READ_BYTES / first.decoding.frame_bytes();
        let paced = (first.clock_rate * PACED_READ_SECONDS) as usize / first.decoding.layout().rows;
        let read_frames = if speed == Speed::RealTime { paced.clamp(1, longest) } else { longest } as u64;
        let mut reader = FileReader {
            writer,
            pacer,
            speed,
            decoding: first.decoding,
            read_frames,
            bytes: Vec::new(),
            floats: Vec::new(),
            frames: FrameWriter::default(),
        };

        for pass in 0u64.. {
            let first_index = reader.writer.index();
            for part in &self.parts {
                let end = reader.writer.index() + part.samples();
                // Time runs on where a loop starts again, so the files' own times hold only once.
                match reader.play_part(part, pass == 0) {
                    Err(Interruption::Unreadable(cause)) if self.parts.len() > 1 => {
                        warn!("cannot read {}, so the rest of it is a gap: {cause}", part.location.path.display());
                        reader.pass_over(end.saturating_sub(reader.writer.index()))?;
                    }
                    outcome => outcome?,
                }
            }
            if !self.looped {
                break;
            } else if reader.writer.index() == first_index {
                return Err(io::Error::other("it no longer holds any samples").into());
            }
            reader.writer.flag_next(Flags::PHASE_BREAK);
        }
        Ok(())
    }
}

/// Moves a file's bytes into the ring, one read at a time.
struct FileReader<'w> {
    writer: &'w mut Writer,
    pacer: Pacer,
    speed: Speed,
    decoding: Decoding,
    read_frames: u64,
    bytes: Vec<u8>,
    floats: Vec<u8>,
    frames: FrameWriter,
}

impl FileReader<'_> {
    fn play_part(&mut self, part: &Part, keeps_times: bool) -> Result<(), Interruption> {
        let mut samples = part.location.open(&part.bytes)?;
        self.decoding = part.decoding;
        let (ring, index) = (self.writer.ring(), self.writer.index());
        for (receiver, &center) in part.centers.iter().enumerate() {
            if ring.tuned(receiver, index).is_none_or(|tuned| tuned.center != center) {
                ring.tune(receiver, index, Some(center));
            }
        }
        for stretch in &part.stretches {
            let Boundary { header_bytes, missing, utc, flags } = stretch.boundary;
            samples.skip(header_bytes)?;
            self.pass_over(missing)?;
            if let Some(utc) = utc.filter(|_| keeps_times) {
                self.writer.set_time(utc, part.clock_rate);
            }
            self.writer.flag_next(flags);
            self.writer.ring().set_gain(self.writer.index(), stretch.gain);
            if let Decoding::Synced(layout) = part.decoding {
                return self.play_capture(&mut samples, FrameSync::new(layout));
            }
            self.play_stretch(&mut samples, stretch)?;
        }
        Ok(())
    }

    fn pass_over(&mut self, missing: u64) -> Result<(), Closed> {
        let paced = self.read_frames * self.decoding.layout().rows as u64;
        for piece in pieces(missing, if self.speed == Speed::RealTime { paced } else { u64::MAX }) {
            self.pacer.wait(self.writer, piece)?;
            self.writer.gap(piece)?;
        }
        Ok(())
    }

    fn play_stretch(&mut self, samples: &mut Samples, stretch: &Stretch) -> Result<(), Interruption> {
        let (frame_bytes, rows) = (self.decoding.frame_bytes() as u64, self.decoding.layout().rows as u64);
        for frames in pieces(stretch.frames, self.read_frames) {
            samples.fill(&mut self.bytes, frames * frame_bytes)?;
            if (self.bytes.len() as u64) < frames * frame_bytes {
                return Err(io::Error::other("it has become shorter since ozyd started").into());
            }
            self.pacer.wait(self.writer, frames * rows)?;
            match self.decoding {
                _ if stretch.flags.contains(Flags::GAP) => self.writer.gap(frames * rows)?,
                Decoding::Converted(sample, _) => {
                    self.floats.clear();
                    sample.to_floats(&self.bytes, stretch.scale, &mut self.floats);
                    self.writer.push(&self.floats, stretch.flags)?;
                }
                Decoding::Audio(sample, _) => {
                    self.floats.clear();
                    // Doubled, as a real receiver reads them.
                    sample.to_floats(&self.bytes, 2.0 * stretch.scale, &mut self.floats);
                    self.bytes.clear();
                    self.bytes.extend(self.floats.as_chunks::<4>().0.iter().flat_map(|&re| [re, [0; 4]]).flatten());
                    self.writer.push(&self.bytes, stretch.flags)?;
                }
                _ => self.writer.push(&self.bytes, stretch.flags)?,
            }
        }
        Ok(())
    }

    fn play_capture(&mut self, samples: &mut Samples, mut sync: FrameSync) -> Result<(), Interruption> {
        let (length, mut ending) = (self.read_frames * self.decoding.frame_bytes() as u64, Ending::More);
        while ending == Ending::More {
            samples.fill(&mut self.bytes, length)?;
            if self.writer.is_closed() {
                return Err(Interruption::Closed);
            } else if (self.bytes.len() as u64) < length {
                ending = Ending::Last;
            }
            sync.feed(&self.bytes, ending, |found| write_found(found, self.writer, &self.pacer, &mut self.frames))?;
        }
        Ok(())
    }
}

/// Lengths of at most `longest` that add up to `total`.
fn pieces(total: u64, longest: u64) -> impl Iterator<Item = u64> {
    (0..total.div_ceil(longest)).map(move |piece| longest.min(total - piece * longest))
}

fn write_found(found: Found<'_>, writer: &mut Writer, pacer: &Pacer, output: &mut FrameWriter) -> Result<(), Closed> {
    let rows = writer.ring().layout().rows as u64;
    match found {
        Found::Frames(frames) => {
            pacer.wait(writer, frames.len() as u64 * rows)?;
            output.push(writer, frames)
        }
        Found::Damage { frames, exact } => output.lose(writer, frames, exact, "the capture is damaged"),
    }
}
