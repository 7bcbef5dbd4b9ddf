//! Removes the oldest recordings, to keep to the limits and to leave the disk its free space.

use std::fs;
use std::io::{self, ErrorKind};
use std::sync::Arc;

use ozyd_outputs::disk::{check_space, free_bytes, naming};
use ozyd_outputs::file::Contents;

use crate::Archive;
use crate::index::Entry;

/// The recording that is being written, or is about to be.
pub(crate) struct Current<'a> {
    pub name: Option<&'a str>,
    /// What it will come to when it is whole.
    pub bytes: u64,
}

impl Archive {
    /// Applies `keep`. Returns how many recordings went.
    pub(crate) fn keep_to_limits(self: &Arc<Self>, current: &Current) -> io::Result<u64> {
        let (keep, mut held) = (self.settings().keep, self.summarize()?);
        self.remove_while(current, |oldest| {
            let is_large = keep.bytes.is_some_and(|most| held.bytes + current.bytes > most);
            held.bytes = held.bytes.saturating_sub(oldest.bytes);
            held.signal -= oldest.times[1].duration_since(oldest.times[0]);
            Ok(is_large || keep.age.is_some_and(|age| held.signal.as_secs_f64() >= age.as_secs_f64()))
        })
    }

    /// Where the archive's own growth has filled the disk, the oldest recordings make room for the newest. Where something
    /// else has filled it far past that, they stay, and this fails. Returns how many went.
    pub(crate) fn make_room(self: &Arc<Self>, current: &Current) -> io::Result<u64> {
        let least = self.settings().min_free_bytes;
        // Acting a little early spares other outputs on the disk a pause.
        let tight = least.saturating_sub(current.bytes)..least.saturating_add(current.bytes / 4);
        let removed = self.remove_while(current, |_| Ok(tight.contains(&free_bytes(self.folder())?)))?;
        check_space(self.folder(), least).map(|()| removed)
    }

    fn remove_while(
        self: &Arc<Self>,
        current: &Current,
        mut must_go: impl FnMut(&Entry) -> io::Result<bool>,
    ) -> io::Result<u64> {
        let mut removed = 0;
        while let Some(oldest) = self.with_index(|index| index.oldest())?
            && Some(&*oldest.name) != current.name
            && must_go(&oldest)?
        {
            // The files go first, since a full disk has no room for the index's journal.
            let path = self.folder().join(&oldest.name);
            for file in Contents::Frames.files(&path) {
                let is_gone = |error: io::Error| if error.kind() == ErrorKind::NotFound { Ok(()) } else { Err(error) };
                fs::remove_file(&file).or_else(is_gone).map_err(|error| naming(&file, error))?;
            }
            // This fails unless the day's folder is now empty.
            path.parent().map(fs::remove_dir);
            self.with_index(|index| index.remove(&oldest.name))?;
            removed += 1;
        }
        if removed > 0 {
            self.summarize()?;
        }
        Ok(removed)
    }
}
