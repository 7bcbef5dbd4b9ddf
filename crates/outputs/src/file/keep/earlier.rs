//! Takes over the lists of an output's earlier lives.

use std::collections::HashSet;
use std::io::{self, ErrorKind};
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, SystemTime};
use std::{fs, mem};

use jiff::Timestamp;

use super::entry::ListEntry;
use super::{Kept, KeptFiles, Now, list, relative, since};
use crate::disk::naming;
use crate::template::resolve;

/// A clock that would cost half the files at a start is given this long to be set right.
pub const DOUBT: Duration = Duration::from_secs(30);
/// A file that was written this close to the time of its last sample was recorded from the air.
const LIVE_LAG: Duration = Duration::from_secs(60);

impl KeptFiles {
    /// A reload may have dropped another frequency of this output's table.
    pub(super) fn follow_reloads(&mut self) {
        let file_outputs = self.supervisor.file_outputs();
        if !Arc::ptr_eq(&file_outputs, &self.file_outputs) {
            self.earlier.extend(file_outputs.lists_for(&self.header, &self.folder, &self.settings.owner.state));
            self.earlier.retain(|path| path != self.list.path());
            self.earlier.sort();
            self.earlier.dedup();
            self.file_outputs = file_outputs;
        }
    }

    pub(super) fn take_over_earlier(&mut self, now: Now) {
        for path in mem::take(&mut self.earlier) {
            match list::take(&path) {
                Ok(Some((_lock, entries))) => {
                    let folder = path.ancestors().nth(2).expect("a list lies in a folder beside its files");
                    self.take_over(&path, folder, entries, now);
                }
                Ok(None) => self.earlier.push(path),
                // Another has taken it over, or it is another user's.
                Err(_) => {}
            }
        }
    }

    /// Such a list does not say who wrote it, so `ozyd process` leaves one that may be a daemon's.
    pub(super) fn take_over_version_1(&mut self, now: Now) -> io::Result<()> {
        let path = self.settings.path.state_path("files");
        let mut entries = match fs::read(&path) {
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => return Ok(()),
            read => list::entries(&read.map_err(|error| naming(&path, error))?),
        };
        let may_be_live = |entry: &ListEntry| {
            let lag = |(modified, end): (SystemTime, Timestamp)| {
                modified.duration_since(end.into()).unwrap_or_else(|early| early.duration())
            };
            entry.times().is_none_or(|times| lag(times) < LIVE_LAG)
        };
        if self.header.live || !entries.iter().any(may_be_live) {
            // What `keep = 0` had left was still waiting for its decoder.
            let all_waited = self.header.keep.age == Some(Duration::ZERO);
            for entry in &mut entries {
                entry.undecoded = self.settings.then.is_some() && (all_waited || entry.times().is_none());
            }
            self.take_over(&path, &resolve(&self.settings.path.fixed_folder().join(".")), entries, now);
        }
        Ok(())
    }

    /// Moves the `entries` of the list at `path`, which start from `folder`, to this one.
    fn take_over(&mut self, path: &Path, folder: &Path, entries: Vec<ListEntry>, now: Now) {
        let known = self.kept.iter().map(|kept| &kept.entry).chain(&self.open);
        let known: HashSet<_> = known.map(|entry| entry.path(&self.folder)).collect();
        let confirmed = |entry: ListEntry| {
            let (state, from) = (entry.confirmed(folder)?, entry.folder(folder));
            let files = entry.files.iter().map(|file| from.join(file));
            let other = Some(from.to_owned()).filter(|from| !from.starts_with(&self.folder));
            let files = files.map(|file| relative(file, other.as_deref().unwrap_or(&self.folder))).collect();
            Some(ListEntry { files, folder: other, state, ..entry })
                .filter(|it| !known.contains(&it.path(&self.folder)))
        };
        let entries: Vec<_> = entries.into_iter().filter_map(confirmed).collect();
        let middle_age = entries.get(entries.len() / 2).and_then(|entry| since(entry.times()?.0, now));
        let is_doubtful = self.header.live && self.header.keep.age.is_some_and(|most| middle_age > Some(most));
        let dated_from = Some(now.elapsed + if is_doubtful { DOUBT } else { Duration::ZERO });
        self.bytes += entries.iter().map(ListEntry::bytes).sum::<u64>();
        self.kept.extend(entries.into_iter().map(|entry| Kept {
            entry,
            listed: now.elapsed,
            dated_from,
            awaited: None,
        }));
        self.kept.make_contiguous().sort_by_key(|kept| kept.entry.times());
        // On a full disk the old list stays, and is taken over again at the next start.
        if self.write_list().is_ok() {
            fs::remove_file(path).ok();
        }
    }
}
