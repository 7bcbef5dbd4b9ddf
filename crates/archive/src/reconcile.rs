//! Brings a newly opened index into line with the folder, after a kill, a power cut, or files that were moved by hand.

use std::io::{self, ErrorKind};
use std::sync::{Arc, Weak};
use std::thread;

use ozyd_formats::sigmf::DATA_EXTENSION;
use walkdir::WalkDir;

use crate::Archive;
use crate::recording::Recording;

impl Archive {
    /// On a thread of its own, since it looks at every file. The archive can be used meanwhile.
    pub(crate) fn start_reconciling(self: &Arc<Self>) -> io::Result<()> {
        let archive = Arc::downgrade(self);
        thread::Builder::new().name("archive-scan".into()).spawn(move || reconcile(&archive)).map(drop)
    }

    /// The index stays locked meanwhile, so this cannot undo what the recorder or `keep` has just done.
    fn look_at(self: &Arc<Self>, name: &str) -> io::Result<()> {
        self.with_index(|index| {
            let bytes = match self.folder().join(name).metadata() {
                Err(error) if error.kind() == ErrorKind::NotFound => return index.remove(name),
                metadata => metadata.map_or(0, |metadata| metadata.len()),
            };
            // An empty one is only just being made.
            if bytes == 0 || index.named(name)?.is_some_and(|entry| entry.bytes >= bytes) {
                return Ok(());
            }
            let entry = Recording::open(self.folder(), name).and_then(|recording| recording.entry());
            entry.inspect_err(|error| self.warn_unreadable(name, error)).map_or(Ok(()), |entry| index.put(&entry))
        })
    }
}

/// It ends early once nobody else has the archive, which would otherwise stay locked.
fn reconcile(weak: &Weak<Archive>) -> Option<()> {
    let step = |act: &mut dyn FnMut(&Arc<Archive>) -> io::Result<()>| {
        let archive = weak.upgrade()?;
        act(&archive).inspect_err(|error| archive.warn(error)).ok()
    };
    let folder = weak.upgrade()?.folder().to_owned();
    for file in WalkDir::new(&folder).min_depth(2).max_depth(2).into_iter().flatten() {
        let name = file.path().strip_prefix(&folder).ok()?;
        if let Some(name) = name.to_str().filter(|_| name.extension().is_some_and(|it| it == DATA_EXTENSION)) {
            step(&mut |archive| archive.look_at(name))?;
        }
    }
    let mut last = Some(String::new());
    while let Some(name) = last.take() {
        step(&mut |archive| {
            last = archive.with_index(|index| index.next_by_name(&name))?.map(|entry| entry.name);
            last.iter().try_for_each(|name| archive.look_at(name))
        })?;
    }
    step(&mut |archive| archive.summarize().map(drop))
}
