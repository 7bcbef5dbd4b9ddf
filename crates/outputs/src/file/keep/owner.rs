//! Whose recordings are whose, from one run or reload to the next.
//!
//! Each life of an output writes a list of its own, and takes over those of its earlier lives. They have the same
//! configuration file and the same command, and either the same path, or the same table with another frequency or path.

use std::fs;
use std::path::{Path, PathBuf};

use ozyd_dsp::Hz;
use tracing::warn;

use super::Keep;
use super::list::{self, ListHeader};
use crate::file::Settings;
use crate::owners::{FileOutput, FileOutputs, Owner};
use crate::template::{PathTemplate, STATE_FOLDER, digest, resolve};

impl FileOutputs {
    /// Takes each stream's frequency and file outputs.
    pub fn new<'a>(streams: impl Iterator<Item = (Hz, Vec<&'a Settings>)>) -> Self {
        let outputs = streams.flat_map(|(frequency, outputs)| {
            outputs.into_iter().enumerate().map(move |(position, Settings { path, owner, .. })| {
                let output =
                    FileOutput { owner: owner.clone(), position, frequency: frequency.as_f64(), folder: path.root() };
                (list::name_for(&path.identity()), output)
            })
        });
        Self(outputs.collect())
    }

    pub(crate) fn has(&self, path: &PathTemplate) -> bool {
        self.0.contains_key(&list::name_for(&path.identity()))
    }

    pub(super) fn header(&self, settings: &Settings, keep: Keep, live: bool) -> ListHeader {
        let (name, Owner { configuration, table, pattern, .. }) =
            (list::name_for(&settings.path.identity()), *settings.owner.clone());
        let (position, frequency) = self.0.get(&name).map_or((0, 0.0), |it| (it.position, it.frequency));
        let configuration = configuration.to_string_lossy().into();
        ListHeader { version: list::VERSION, name, configuration, live, table, position, pattern, frequency, keep }
    }

    /// The lists that fall to the output `own`, whose files are under `folder`.
    pub(super) fn lists_for(&self, own: &ListHeader, folder: &Path, state: &Path) -> Vec<PathBuf> {
        let mut found = self.lists_in(folder, own);
        found.retain(|(_, header)| {
            // The configuration may have been renamed, or moved with its files.
            let has_moved = header.pattern == own.pattern && matches!(fs::exists(&header.configuration), Ok(false));
            header.configuration == own.configuration || has_moved
        });
        let is_new = found.iter().all(|(_, header)| header.name != own.name);
        // Another output's disk may be stalled, so it is looked at only where there is a reason.
        let is_anothers = |other: &Path| self.0.values().any(|output| output.folder == other);
        for other in folders_of(own, state).filter(|other| other != folder && (is_new || !is_anothers(other))) {
            let lists = self.lists_in(&other, own).into_iter();
            found.extend(lists.filter(|(_, header)| header.configuration == own.configuration));
        }
        found.retain(|(_, header)| header.name == own.name || self.succeeds(own, header, is_new));
        found.into_iter().map(|(path, _)| path).collect()
    }

    /// Those of the same command, unless their path is another output's.
    fn lists_in(&self, folder: &Path, own: &ListHeader) -> Vec<(PathBuf, ListHeader)> {
        let is_free = |path: &PathBuf| {
            let name = path.file_name().and_then(|name| name.to_str()?.strip_suffix(list::EXTENSION)?.split_once('.'));
            name.is_some_and(|(name, _)| name == own.name || !self.0.contains_key(name))
        };
        let lists = paths_in(&folder.join(STATE_FOLDER)).filter(is_free);
        lists.filter_map(|path| list::header_of(&path).filter(|it| it.live == own.live).map(|it| (path, it))).collect()
    }

    /// Whether `own` is what has become of an output whose path is no longer in use.
    fn succeeds(&self, own: &ListHeader, earlier: &ListHeader, is_new: bool) -> bool {
        let table = || self.0.iter().filter(|(_, output)| output.owner.table == earlier.table);
        let is_retyped = table().all(|(_, output)| output.owner.pattern != earlier.pattern);
        let heirs = table().filter(|(_, it)| {
            if is_retyped { it.position == earlier.position } else { it.owner.pattern == earlier.pattern }
        });
        let distance = |output: &FileOutput| (output.frequency - earlier.frequency).abs();
        let nearest = heirs.min_by(|a, b| distance(a.1).total_cmp(&distance(b.1)).then(a.0.cmp(b.0)));
        // An output that was there before, or that has nothing in common with it, has only moved into its position.
        let is_alike =
            own.keep == earlier.keep || Path::new(&own.pattern).extension() == Path::new(&earlier.pattern).extension();
        nearest.is_some_and(|(name, _)| *name == own.name) && (!is_retyped || is_new && is_alike)
    }
}

/// Leaves a link to `folder` in `state`, by which the list there is found once `path` has changed.
pub fn note_folder(own: &ListHeader, folder: &Path, state: &Path) {
    let (links, name) = (links_of(own, state), digest(folder.as_os_str().as_encoded_bytes()));
    let linked = fs::create_dir_all(&links).and_then(|()| std::os::unix::fs::symlink(folder, links.join(&name)));
    if let (Err(error), false) = (linked, links.join(name).is_symlink()) {
        let (table, state) = (&own.table, state.display());
        warn!("{table}: cannot write in {state}: {error}; if `path` moves to another folder, the files here will stay");
    }
}

fn folders_of(own: &ListHeader, state: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    paths_in(&links_of(own, state)).filter_map(|link| fs::read_link(link).ok())
}

fn links_of(own: &ListHeader, state: &Path) -> PathBuf {
    resolve(state).join("folders").join(digest(format!("{}\n{}", own.configuration, own.table).as_bytes()))
}

fn paths_in(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}
