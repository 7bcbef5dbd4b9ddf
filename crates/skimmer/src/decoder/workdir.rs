//! The folder in which one run of a decoder works. The slot itself is only in memory, and goes with the process.
//!
//! No two runs share a folder, so one that hangs holds up no other. What a decoder learns is handed from run to run.

use std::collections::{BTreeMap, HashSet};
use std::fs::{self, File};
use std::io::{self, Seek, Write};
use std::os::unix::fs::symlink;
use std::path::Path;

use ozyd_formats::wav::{Coding, SizeLimit, WavHeader};
use ozyd_spots::DigitalMode;
use parking_lot::Mutex;
use rustix::fs::{MemfdFlags, memfd_create};
use tempfile::TempDir;

use super::command;
use super::task::DecoderTask;

const PREFIX: &str = "ozyd-decoder-";
const HASHES: u16 = 1 << 15;

/// The plans of FFTW from each mode's last run. Making them anew takes jt9 longer than a shallow decode.
static WISDOM: Mutex<BTreeMap<DigitalMode, Vec<u8>>> = Mutex::new(BTreeMap::new());

pub struct Workdir {
    folder: TempDir,
    /// Tells it from one that a crash has left.
    _lock: File,
    mode: DigitalMode,
    known_calls: HashSet<String>,
}

impl Workdir {
    /// With the slot as a WAV file, which must be the decoder's standard input.
    pub fn new(task: &DecoderTask, audio: &[u8], mut known_calls: Vec<String>) -> io::Result<(Self, File)> {
        let (folder, mode) = (tempfile::Builder::new().prefix(PREFIX).tempdir()?, task.mode);
        let lock = File::open(folder.path())?;
        lock.lock()?;
        symlink("/proc/self/fd/0", folder.path().join(command::file_name(task)))?;
        known_calls.retain(|line| is_known_call(line, mode));
        if !known_calls.is_empty() {
            fs::write(folder.path().join(calls_file(mode)), known_calls.join("\n") + "\n")?;
        }
        let wisdom = WISDOM.lock().get(&mode).cloned();
        wisdom.map_or(Ok(()), |wisdom| fs::write(folder.path().join(wisdom_file(mode)), wisdom))?;

        let (coding, rate) = (Coding::Integer, DigitalMode::SAMPLE_RATE);
        let header = WavHeader { coding, channels: 1, bits: 16, rate, size_limit: SizeLimit::Plain };
        let mut wav = File::from(memfd_create("slot", MemfdFlags::CLOEXEC)?);
        wav.write_all(&header.encode(audio.len() as u64, 0))?;
        wav.write_all(audio)?;
        wav.rewind()?;
        Ok((Self { folder, _lock: lock, mode, known_calls: known_calls.into_iter().collect() }, wav))
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    /// After a run that went well. Returns the lines that it has added to its list of calls.
    pub fn finish(self) -> Vec<String> {
        let wisdom = fs::read(self.path().join(wisdom_file(self.mode)));
        WISDOM.lock().extend(wisdom.map(|wisdom| (self.mode, wisdom)));
        let calls = fs::read_to_string(self.path().join(calls_file(self.mode))).unwrap_or_default();
        calls.lines().map(str::trim).filter(|&line| !self.known_calls.contains(line)).map(String::from).collect()
    }
}

/// Whether a line belongs in the list of calls. The decoders read that into short buffers, and index with its numbers.
pub fn is_known_call(line: &str, mode: DigitalMode) -> bool {
    let is_word =
        |word: &str, most| word.len() <= most && word.bytes().all(|it| it.is_ascii_alphanumeric() || it == b'/');
    let is_station = |words: &[&str]| match words {
        [call] => is_word(call, 12),
        [call, locator] => is_word(call, 12) && is_word(locator, 4),
        _ => false,
    };
    match &Vec::from_iter(line.split(' ').filter(|word| !word.is_empty()))[..] {
        _ if line.len() > 30 || !mode.is_beacon() => false,
        [hash, station @ ..] if mode == DigitalMode::Wspr => {
            hash.parse().is_ok_and(|hash: u16| hash < HASHES) && is_station(station)
        }
        station => is_station(station),
    }
}

/// Those of runs that a SIGKILL cut short. An empty one may be about to be locked.
pub fn remove_abandoned_folders() {
    let entries = fs::read_dir(std::env::temp_dir()).into_iter().flatten().flatten();
    for path in entries.filter(|entry| entry.file_name().to_string_lossy().starts_with(PREFIX)).map(|it| it.path()) {
        let has_files = fs::read_dir(&path).is_ok_and(|mut files| files.next().is_some());
        if has_files && File::open(&path).is_ok_and(|folder| folder.try_lock().is_ok()) {
            fs::remove_dir_all(path).ok();
        }
    }
}

fn calls_file(mode: DigitalMode) -> &'static str {
    if mode == DigitalMode::Wspr { "hashtable.txt" } else { "fst4w_calls.txt" }
}

fn wisdom_file(mode: DigitalMode) -> &'static str {
    if mode == DigitalMode::Wspr { "wspr_wisdom.dat" } else { "jt9_wisdom.dat" }
}
