//! Whether a source goes on, and with which streams.

use std::collections::HashMap;

use ozyd_dsp::Hz;
use ozyd_sources::{ReceiverId, State};

use super::{SourceChange, StreamDiff, matches, turnover};
use crate::SourceConfig;

pub struct SourceDiff {
    pub change: SourceChange,
    /// In the order of [`SourceConfig::streams`].
    pub streams: Vec<StreamDiff>,
    /// For each recording of raw frames, the position of the one that goes on as it.
    pub recordings: Vec<Option<usize>>,
}

impl SourceDiff {
    pub(super) fn added(source: &SourceConfig) -> Self {
        let streams = source.streams().map(StreamDiff::added).collect();
        Self { change: SourceChange::Added, streams, recordings: vec![None; source.recordings.len()] }
    }

    pub(super) fn between(
        old: &SourceConfig,
        new: &SourceConfig,
        new_hardware: bool,
        state: State,
        notes: &mut Vec<String>,
    ) -> Self {
        let (change, name, mut own_notes) = (change(old, new, new_hardware), &new.name, Vec::new());
        let recordings = matches(&old.recordings, &new.recordings, |_| matches!(change, SourceChange::Kept { .. }));
        if let SourceChange::Kept { moved } = &change {
            let moves = moved.iter().map(|&id| format!("{id} moved to {}", new.receiver(id).center));
            let archive = (old.archive != new.archive).then(|| "its archive has changed".into());
            let all = moves.chain(archive).chain(turnover(old.recordings.len(), &recordings));
            own_notes.extend(all.map(|note| format!("source.{name}: {note}")));
        } else {
            own_notes.push(format!("source.{name} restarted"));
        }

        let mut running: HashMap<_, _> = old
            .streams()
            .enumerate()
            .map(|(position, stream)| (stream.info().to_string(), (position, stream)))
            .collect();
        let mut streams = Vec::new();
        for stream in new.streams() {
            streams.push(match running.remove(&stream.info().to_string()) {
                Some((position, was)) => StreamDiff::between(position, was, stream, &change, &mut own_notes),
                None => {
                    own_notes.push(format!("{} added", stream.info()));
                    StreamDiff::added(stream)
                }
            });
        }
        let removed = old.streams().map(|stream| stream.info().to_string()).filter(|name| running.contains_key(name));
        own_notes.extend(removed.map(|name| format!("{name} removed")));

        // Nothing is left of a source that has ended.
        if state == State::Failed || state == State::Finished && !own_notes.is_empty() {
            notes.push(format!("source.{name} started again"));
            return Self::added(new);
        }
        notes.append(&mut own_notes);
        Self { change, streams, recordings }
    }
}

fn change(old: &SourceConfig, new: &SourceConfig, new_hardware: bool) -> SourceChange {
    let centers = old.input.centers.iter().zip(&new.input.centers);
    let moved: Vec<_> =
        centers.enumerate().filter(|(_, (old, new))| old != new).map(|(at, _)| ReceiverId(at)).collect();
    let but_for_centers = |source: &SourceConfig| {
        let mut settings = source.settings.clone();
        settings.tuning_mut().into_iter().for_each(|(_, centers)| centers.fill(Hz::ZERO));
        (settings, source.input.layout)
    };
    let computed = |source: &SourceConfig| -> Vec<_> {
        source.receivers.iter().filter_map(|one| Some((one.name.clone(), one.program.clone()?, one.center))).collect()
    };
    let is_moved = !moved.is_empty();
    let reasons = [
        (old.input.rate != new.input.rate, "its sample rate has changed"),
        (old.input.centers.len() != new.input.centers.len(), "it has another number of receivers"),
        (but_for_centers(old) != but_for_centers(new), "its settings have changed"),
        (is_moved && new.input.capabilities.is_none(), "its centre has changed"),
        (is_moved && !new.recordings.is_empty(), "a receiver moves, and a recording of raw frames states the centres"),
        (computed(old) != computed(new), "its computed receivers have changed"),
        (old.history != new.history, "`history` has changed"),
        (old.geometry != new.geometry, "`latency` has changed"),
        (old.bandscopes.is_empty() && !new.bandscopes.is_empty(), "its bandscope is to be switched on"),
        (new_hardware, "it moves to another back end"),
    ];
    match reasons.into_iter().find(|&(applies, _)| applies) {
        Some((_, why)) => SourceChange::Restarted { why },
        None => SourceChange::Kept { moved },
    }
}
