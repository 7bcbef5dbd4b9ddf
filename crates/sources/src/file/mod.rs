//! Recordings: bare samples, or Ozy frames as they came off the USB.

mod settings;

use std::fs::File;
use std::io::{self, Read};
use std::path::PathBuf;

use jiff::Timestamp;
use ozyd_dsp::Encoding;
use ozyd_hpsdr::{Ending, Found, FrameSync};
use ozyd_ring::{Closed, Flags, Writer};
pub use settings::{FileFormat, FileSettings};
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
    start_time: Option<Timestamp>,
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
        match self.play(writer, speed) {
            Ok(()) | Err(Interruption::Closed) => Ok(()),
            Err(Interruption::Unreadable(cause)) => Err(Error::Read { path: self.path.clone(), cause }),
        }
    }
}

impl Player {
    fn play(&self, writer: &mut Writer, speed: Speed) -> Result<(), Interruption> {
        let (layout, rate) = (writer.ring().layout(), writer.ring().rate().as_f64());
        let longest = LONGEST_READ_BYTES / layout.frame_bytes;
        let paced = ((rate * PACED_READ_SECONDS) as usize / layout.rows).clamp(1, longest);
        let read_bytes = if speed == Speed::RealTime { paced } else { longest } * layout.frame_bytes;
        let (pacer, mut frames) = (Pacer::start(writer, speed, self.start_time), FrameWriter::default());
        let mut bytes = Vec::with_capacity(read_bytes);

        for pass in 0u64.. {
            let (mut file, first_index) = (File::open(&self.path)?, writer.index());
            let mut sync = (layout.encoding == Encoding::Hpsdr24).then(|| FrameSync::new(layout));
            let mut ending = Ending::More;
            while ending == Ending::More {
                bytes.clear();
                if file.by_ref().take(read_bytes as u64).read_to_end(&mut bytes)? < read_bytes {
                    ending = Ending::Last;
                }
                match &mut sync {
                    _ if writer.is_closed() => return Ok(()),
                    Some(sync) => sync.feed(&bytes, ending, |found| write_found(found, writer, &pacer, &mut frames))?,
                    None => write_bare(&bytes, writer, &pacer)?,
                }
            }
            if pass == 0 && !bytes.len().is_multiple_of(layout.frame_bytes) {
                let unit = if sync.is_some() { "frames" } else { "samples" };
                warn!(
                    "{} is not a whole number of {unit}: any part of one at its ends is left out",
                    self.path.display()
                );
            }
            if !self.looped {
                break;
            } else if writer.index() == first_index {
                return Err(io::Error::other("it no longer holds any samples").into());
            }
            writer.flag_next(Flags::PHASE_BREAK);
        }
        Ok(())
    }
}

fn write_bare(bytes: &[u8], writer: &mut Writer, pacer: &Pacer) -> Result<(), Closed> {
    let frame_bytes = writer.ring().layout().frame_bytes;
    let samples = bytes.len() / frame_bytes;
    pacer.wait(writer, samples as u64)?;
    writer.push(&bytes[..samples * frame_bytes], Flags::empty())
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
