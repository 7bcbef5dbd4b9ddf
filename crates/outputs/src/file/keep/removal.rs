//! Takes a recording off the disk, and says so.

use std::fs;
use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Instant;

use jiff::Timestamp;
use ozyd_dsp::Hz;
use tracing::{debug, info, warn};

use super::entry::ListEntry;
use crate::counts::Counters;
use crate::file::{PathTemplate, resolve};
use ozyd_diagnostics::{RECURRING, Tally};

#[derive(Clone, Copy)]
pub enum Reason {
    /// Of age or size.
    Limit,
    /// The disk is at `min_free`.
    Room,
}

pub struct Remover {
    template: PathTemplate,
    counters: Counters,
    /// For each reason, what the log has yet to be told, and the latest file.
    removed: [(Tally, PathBuf); 2],
    failures: Tally,
}

impl Remover {
    pub fn new(template: PathTemplate, counters: Counters) -> Self {
        Self { template, counters, removed: Default::default(), failures: Tally::default() }
    }

    pub fn retune(&mut self, frequency: Hz) {
        self.template = self.template.tuned_to(frequency);
    }

    /// `own` is the list's folder, and `utc` the stream's time. A file that has changed stays.
    pub fn remove(&mut self, entry: &ListEntry, own: &Path, reason: Reason, utc: Timestamp) {
        if entry.confirmed(own).is_none() {
            return;
        }
        let (folder, path, owner) = (entry.folder(own), entry.path(own), self.counters.lock().owner.clone());
        match entry.files.iter().try_for_each(|file| fs::remove_file(folder.join(file))) {
            Err(error) if error.kind() != ErrorKind::NotFound => {
                if let Some(sum) = self.failures.add(1, Instant::now()) {
                    warn!("{owner}: cannot remove {}: {error}; {sum} files stay beyond `keep`", path.display());
                }
                return;
            }
            _ => self.counters.lock().removed_files += 1,
        }
        debug!("{owner}: removed {}", path.display());
        // Folders named for a time or a frequency go once they are empty, but for the present one, which other outputs
        // may be about to use.
        let present = resolve(&self.template.at(utc));
        let named = path.ancestors().skip(1).take_while(|&named| !present.starts_with(named));
        named.take_while(|named| named.starts_with(folder)).try_for_each(fs::remove_dir).ok();

        let (tally, latest) = &mut self.removed[reason as usize];
        *latest = path;
        if let Some(sum) = tally.add(1, Instant::now()) {
            self.report(reason, sum);
        }
    }

    fn report(&self, reason: Reason, sum: u64) {
        let (owner, latest) = (self.counters.lock().owner.clone(), self.removed[reason as usize].1.display());
        let files = if sum == 1 { latest.to_string() } else { format!("{sum} files, up to {latest}") };
        match reason {
            Reason::Limit => info!(target: RECURRING, "{owner}: `keep` removed {files}"),
            Reason::Room => warn!("{owner}: the disk has no room for all that `keep` allows, so it removed {files}"),
        }
    }
}

impl Drop for Remover {
    fn drop(&mut self) {
        for reason in [Reason::Limit, Reason::Room] {
            if let Some(sum) = self.removed[reason as usize].0.rest() {
                self.report(reason, sum);
            }
        }
    }
}

pub fn share_a_disk(one: &Path, other: &Path) -> bool {
    let disk = |folder: &Path| fs::metadata(folder).ok().map(|folder| folder.dev());
    one == other || disk(one) == disk(other)
}
