//! What a reload changes, and so what it must leave alone. A start is the difference from nothing.

mod source;
mod stream;

use std::fmt;

use ozyd_sources::{ReceiverId, State};
pub use source::SourceDiff;
pub use stream::{StreamChange, StreamDiff};

use crate::{Config, SkimmingConfig};

const MOST_NOTES: usize = 12;

/// Its lists are in the order of the new configuration's. A position is one in the running configuration's list.
pub struct Diff {
    pub sources: Vec<SourceDiff>,
    notes: Vec<String>,
}

#[derive(Debug, PartialEq, Eq)]
pub enum SourceChange {
    /// It starts on a timeline of its own.
    Added,
    /// It runs on, while these receivers of its radio are retuned.
    Kept { moved: Vec<ReceiverId> },
    /// It goes on after a gap, on the same timeline.
    Restarted { why: &'static str },
}

impl Diff {
    /// With `new_hardware`, every source moves to another back end. `state` is a running source's, by name.
    pub fn between(running: Option<&Config>, new: &Config, new_hardware: bool, state: impl Fn(&str) -> State) -> Self {
        let (old_sources, old_servers) = running.map_or((&[][..], &[][..]), |old| (&old.sources, &old.servers));
        let mut notes = Vec::new();
        let compare = |source: &crate::SourceConfig| match running.and_then(|running| running.source(&source.name)) {
            Some(old) => SourceDiff::between(old, source, new_hardware, state(&source.name), &mut notes),
            None => {
                notes.push(format!("source.{} added", source.name));
                SourceDiff::added(source)
            }
        };
        let sources = new.sources.iter().map(compare).collect();
        let removed = old_sources.iter().filter(|old| new.source(&old.name).is_none());
        notes.extend(removed.map(|old| format!("source.{} removed", old.name)));

        for server in new.servers.iter().filter(|server| !old_servers.contains(server)) {
            let change = match old_servers.iter().find(|old| old.name == server.name) {
                Some(old) if server.can_go_on_from(old) => "changed",
                Some(_) => "restarted",
                None => "added",
            };
            notes.push(format!("server.{} {change}", server.name));
        }
        let removed = old_servers.iter().filter(|old| new.servers.iter().all(|server| server.name != old.name));
        notes.extend(removed.map(|old| format!("server.{} removed", old.name)));
        if running.is_some_and(|old| old.decoders != new.decoders) {
            notes.push(format!("{} decoders at once", new.decoders));
        }
        if let Some((old, new)) = running.map(|old| (&old.skimming, &new.skimming)) {
            let reports = |all: &SkimmingConfig| Vec::from_iter(all.skimmers.iter().flat_map(|it| it.reports.clone()));
            let changes = [
                (old.station != new.station, "station changed"),
                (old.farm != new.farm, "farm changed"),
                (reports(old) != reports(new), "reports changed"),
                (old.keep != new.keep, "spots are kept for another time"),
            ];
            notes.extend(changes.into_iter().filter(|&(applies, _)| applies).map(|(_, note)| note.into()));
        }
        Self { sources, notes }
    }
}

/// One line, for the log.
impl fmt::Display for Diff {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.notes.len() {
            0 => write!(f, "nothing changed"),
            1..=MOST_NOTES => write!(f, "{}", self.notes.join("; ")),
            all => write!(f, "{}; and {} more changes", self.notes[..MOST_NOTES].join("; "), all - MOST_NOTES),
        }
    }
}

/// For each of `new`, the position of an equal one in `old`, which no other has taken.
fn matches<T: PartialEq>(old: &[T], new: &[T], can_go_on: impl Fn(&T) -> bool) -> Vec<Option<usize>> {
    let mut found = Vec::new();
    for item in new {
        let is_free = |position: &usize| old[*position] == *item && !found.contains(&Some(*position));
        let position = (0..old.len()).find(is_free).filter(|_| can_go_on(item));
        found.push(position);
    }
    found
}

/// Such as `2 outputs opened, 1 closed`, unless all go on.
fn turnover(old: usize, matches: &[Option<usize>]) -> Option<String> {
    let kept = matches.iter().flatten().count();
    let outputs = |count| if count == 1 { "1 output".into() } else { format!("{count} outputs") };
    match (matches.len() - kept, old - kept) {
        (0, 0) => None,
        (opened, 0) => Some(format!("{} opened", outputs(opened))),
        (0, closed) => Some(format!("{} closed", outputs(closed))),
        (opened, closed) => Some(format!("{} opened, {closed} closed", outputs(opened))),
    }
}
