//! `keep`: removes an output's oldest recordings.
//!
//! Names prove nothing, so each output lists the files that it makes in a ledger, and removes one only while it is
//! still as it was left. The ledger is JSON Lines, and a recording's last line counts.

use std::collections::{HashMap, VecDeque};
use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant, SystemTime};

use jiff::Timestamp;
use ozyd_dsp::Hz;
use serde::{Deserialize, Serialize};
use tracing::warn;

use super::create::{naming, replace};
use super::{PathTemplate, resolve};
use crate::Tally;
use crate::counts::Counters;

/// The ledger is written afresh when it has this many lines more than twice those that count.
const SPARE_LINES: usize = 256;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Keep {
    /// Since a recording's last sample, or since it was last written if that is longer.
    pub age: Option<Duration>,
    /// Of all recordings together, the open one included.
    pub bytes: Option<u64>,
}

#[derive(Serialize, Deserialize)]
struct Entry {
    /// From the template's fixed folder, so that the folder can move. Absolute if a retune led out of it.
    files: Vec<PathBuf>,
    state: State,
    /// Alive while a decoder has yet to finish with it.
    #[serde(skip)]
    awaited: Option<Weak<Path>>,
}

/// How the file of samples is recognised.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum State {
    Open { inode: u64, created: Option<SystemTime> },
    Finished { bytes: u64, modified: SystemTime, end: Timestamp },
}

pub struct Ledger {
    keep: Keep,
    template: PathTemplate,
    folder: PathBuf,
    path: PathBuf,
    /// The finished ones, oldest first.
    entries: VecDeque<Entry>,
    bytes: u64,
    lines: usize,
    counters: Counters,
    failures: Tally,
}

impl State {
    fn open(file: &fs::Metadata) -> Self {
        Self::Open { inode: file.ino(), created: file.created().ok() }
    }

    fn finished(file: &fs::Metadata, end: Timestamp) -> io::Result<Self> {
        Ok(Self::Finished { bytes: file.len(), modified: file.modified()?, end })
    }

    /// The state of a finished file, if `path` is still the file that this describes.
    fn confirmed(self, path: &Path) -> Option<Self> {
        let file = fs::symlink_metadata(path).ok()?;
        match self {
            // The daemon was killed while it wrote.
            Self::Open { .. } if self == Self::open(&file) => {
                Self::finished(&file, file.modified().ok()?.try_into().ok()?).ok()
            }
            Self::Open { .. } => None,
            Self::Finished { end, .. } => Self::finished(&file, end).ok().filter(|&found| found == self),
        }
    }

    fn bytes(self) -> u64 {
        if let Self::Finished { bytes, .. } = self { bytes } else { 0 }
    }
}

impl Ledger {
    pub fn load(template: &PathTemplate, keep: Keep, counters: Counters) -> io::Result<Self> {
        let (folder, path) = (template.fixed_folder(), template.state_path("files"));
        let text = match fs::read(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Vec::new(),
            read => read.map_err(|error| naming(&path, error))?,
        };
        // A line that a crash or a full disk cut short is passed over.
        let lines = text.split(|&byte| byte == b'\n').filter_map(|line| serde_json::from_slice::<Entry>(line).ok());
        let last: HashMap<_, _> =
            lines.enumerate().filter_map(|(line, entry)| Some((entry.files.first()?.clone(), (line, entry)))).collect();
        let mut last: Vec<_> = last.into_values().collect();
        last.sort_by_key(|&(line, _)| line);
        let confirmed = |(_, entry): (usize, Entry)| {
            Some(Entry { state: entry.state.confirmed(&folder.join(&entry.files[0]))?, ..entry })
        };
        let entries: VecDeque<_> = last.into_iter().filter_map(confirmed).collect();
        let bytes = entries.iter().map(|entry| entry.state.bytes()).sum();
        let lines = text.iter().filter(|&&byte| byte == b'\n').count();
        let (template, failures) = (template.clone(), Tally::default());
        Ok(Self { keep, template, folder, path, entries, bytes, lines, counters, failures })
    }

    /// The ledger itself stays where it is.
    pub fn retune(&mut self, frequency: Hz) {
        self.template = self.template.tuned_to(frequency);
    }

    pub fn opened(&mut self, files: &[PathBuf]) -> io::Result<()> {
        if self.lines > 2 * self.entries.len() + SPARE_LINES {
            let text: Vec<u8> = self.entries.iter().flat_map(line).collect();
            replace(&self.path, |file| file.write_all(&text)).map_err(|error| naming(&self.path, error))?;
            self.lines = self.entries.len();
        }
        self.append(&self.entry(files, State::open(&fs::metadata(&files[0])?)))
    }

    /// `end` is the time of its last sample. It is spared while anything else refers to `awaited`.
    pub fn finished(&mut self, files: &[PathBuf], end: Timestamp, awaited: &Arc<Path>) -> io::Result<()> {
        // Somebody may have taken it away already.
        let Ok(file) = fs::metadata(&files[0]) else { return Ok(()) };
        let entry = Entry { awaited: Some(Arc::downgrade(awaited)), ..self.entry(files, State::finished(&file, end)?) };
        let appended = self.append(&entry);
        self.bytes += entry.state.bytes();
        self.entries.push_back(entry);
        appended
    }

    /// `now` is the stream's time, and `open_bytes` the size of the recording that is being written.
    pub fn prune(&mut self, now: Timestamp, open_bytes: u64) {
        let mut position = 0;
        while let Some(entry) = self.entries.get(position) {
            let is_too_much = self.keep.bytes.is_some_and(|most| self.bytes + open_bytes > most);
            if !is_too_much && !self.is_too_old(entry.state, now) {
                break;
            } else if entry.awaited.as_ref().is_some_and(|awaited| awaited.strong_count() > 0) {
                position += 1;
            } else if let Some(entry) = self.entries.remove(position) {
                self.bytes -= entry.state.bytes();
                self.remove(&entry, now);
            }
        }
    }

    fn is_too_old(&self, state: State, now: Timestamp) -> bool {
        let (Some(most), State::Finished { modified, end, .. }) = (self.keep.age, state) else { return false };
        let ages = [now.duration_since(end).try_into().ok(), modified.elapsed().ok()];
        most.is_zero() || ages.into_iter().flatten().any(|age: Duration| age >= most)
    }

    fn remove(&mut self, entry: &Entry, now: Timestamp) {
        let path = self.folder.join(&entry.files[0]);
        if entry.state.confirmed(&path).is_none() {
            return;
        }
        match entry.files.iter().try_for_each(|file| fs::remove_file(self.folder.join(file))) {
            Err(error) if error.kind() != ErrorKind::NotFound => {
                if let Some(sum) = self.failures.add(1, Instant::now()) {
                    let owner = &self.counters.lock().owner;
                    warn!("{owner}: cannot remove {}: {error}; {sum} files stay beyond `keep`", path.display());
                }
            }
            _ => self.counters.lock().removed_files += 1,
        }
        // Folders named for a time or a frequency go once they are empty, but for the present one, which other outputs
        // may be about to use.
        let [path, present, root] =
            [path, self.template.at(now), self.template.root().join(".")].map(|it| resolve(&it));
        let named = path.ancestors().skip(1).take_while(|&folder| !present.starts_with(folder));
        named.take_while(|folder| folder.starts_with(&root)).try_for_each(fs::remove_dir).ok();
    }

    fn entry(&self, files: &[PathBuf], state: State) -> Entry {
        let listed = |file: &PathBuf| file.strip_prefix(&self.folder).map_or_else(|_| resolve(file), Path::to_owned);
        Entry { files: files.iter().map(listed).collect(), state, awaited: None }
    }

    fn append(&mut self, entry: &Entry) -> io::Result<()> {
        self.lines += 1;
        let append = || {
            self.path.parent().map_or(Ok(()), fs::create_dir_all)?;
            File::options().append(true).create(true).open(&self.path)?.write_all(&line(entry))
        };
        append().map_err(|error| naming(&self.path, error))
    }
}

/// With its line break first, which parts it from a line that was cut short.
fn line(entry: &Entry) -> Vec<u8> {
    [b"\n", &*serde_json::to_vec(entry).expect("the names come from the configuration, which is text")].concat()
}
