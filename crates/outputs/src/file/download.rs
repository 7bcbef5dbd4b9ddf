//! A recording that is sent while it is made: its length is known at the start, and its metadata comes last.

use jiff::Timestamp;
use ozyd_formats::sigmf::{DATA_EXTENSION, META_EXTENSION};
use ozyd_formats::wav::{self, SizeLimit, WavHeader};

use super::Contents;
use super::notes::Notes;
use super::run::{RecordedStream, Run};
use super::samples::wav_header;
use crate::StreamInfo;
use crate::gain_log::GainLog;
use ozyd_protocols::frame::{self, Flags};

const TAR_BLOCK: u64 = 512;
/// Leaves a plain WAV file room for its metadata.
const PLAIN_WAV_BYTES: u64 = 3 << 30;

/// A WAV file, or a SigMF archive.
pub struct Download {
    contents: Contents,
    track: RecordedStream,
    notes: Notes,
    name: String,
    /// The index and the time of the sample that is due.
    due: (u64, Timestamp),
    written: u64,
    samples: u64,
    gains: GainLog,
}

impl Download {
    /// `start` is the first sample's index and time.
    pub fn new(stream: &StreamInfo, contents: Contents, start: (u64, Timestamp), samples: u64, gains: GainLog) -> Self {
        let track = RecordedStream::of(stream, contents);
        let name = format!("{}_{:.0}Hz", start.1.strftime("%Y%m%dT%H%M%SZ"), stream.frequency.as_f64());
        Self {
            contents,
            notes: Notes::new(track.metadata.clone()),
            track,
            name,
            due: start,
            written: 0,
            samples,
            gains,
        }
    }

    pub fn file_name(&self) -> String {
        format!("{}.{}", self.name, if matches!(self.contents, Contents::Wav(_)) { "wav" } else { "sigmf" })
    }

    pub fn is_done(&self) -> bool {
        self.written == self.samples
    }

    /// The file's next bytes. The frames are those for a raw reader, which leave nothing out.
    pub fn add(&mut self, frames: &[u8]) -> Vec<u8> {
        let mut out = if self.written == 0 { self.head() } else { Vec::new() };
        for (frame, _) in frame::split(frames) {
            let mut run = Run::of(&frame, frame.samples() as u64);
            // An outage's silence has no index and no time of its own.
            if run.utc == Timestamp::UNIX_EPOCH {
                (run.index, run.utc) = self.due;
            }
            run.conditions.gain = self.gains.at(run.index).0;
            // An outage's silence is counted at the source, and lacks what the audio stage held when it began.
            let (index, utc) = self.due;
            let missing = run.index.checked_sub(index).filter(|&it| self.track.seconds(it) < 1.0).unwrap_or(0);
            let silence = self.track.silence.repeat(missing as usize);
            self.append(Run { index, utc, flags: Flags::GAP, samples: missing, bytes: &silence, ..run }, &mut out);
            self.append(run, &mut out);
            if self.is_done() {
                out.extend(self.tail());
                break;
            }
        }
        out
    }

    /// As much of it as the file has room for.
    fn append(&mut self, run: Run, out: &mut Vec<u8>) {
        let (run, rest) = self.track.split(run, run.samples.min(self.samples - self.written));
        if run.samples > 0 {
            self.notes.add(self.written, &run, &self.track);
            out.extend(run.bytes);
            (self.written, self.due) = (self.written + run.samples, (rest.index, rest.utc));
        }
    }

    fn data_bytes(&self) -> u64 {
        self.samples * self.contents.format().sample_bytes() as u64
    }

    fn head(&self) -> Vec<u8> {
        let Contents::Wav(format) = self.contents else { return self.tar_header(DATA_EXTENSION, self.data_bytes()) };
        let size_limit = if self.data_bytes() > PLAIN_WAV_BYTES { SizeLimit::Unlimited } else { SizeLimit::Plain };
        WavHeader { size_limit, ..wav_header(format, self.track.samples_per_second as u32) }
            .encode(self.data_bytes(), 0)
    }

    fn tail(&self) -> Vec<u8> {
        if matches!(self.contents, Contents::Wav(_)) {
            return wav::trailer(self.data_bytes(), &self.notes.metadata);
        }
        let padding = |bytes: u64| vec![0; (bytes.next_multiple_of(TAR_BLOCK) - bytes) as usize];
        let json = self.notes.metadata.to_json();
        let (length, end) = (json.len() as u64, vec![0; 2 * TAR_BLOCK as usize]);
        [padding(self.data_bytes()), self.tar_header(META_EXTENSION, length), json, padding(length), end].concat()
    }

    fn tar_header(&self, extension: &str, bytes: u64) -> Vec<u8> {
        let mut header = tar::Header::new_ustar();
        header.set_path(format!("{0}/{0}.{extension}", self.name)).expect("the name is short and plain");
        header.set_size(bytes);
        header.set_mode(0o644);
        header.set_uid(0);
        header.set_gid(0);
        header.set_mtime(self.due.1.as_second().max(0) as u64);
        header.set_cksum();
        header.as_bytes().to_vec()
    }
}
