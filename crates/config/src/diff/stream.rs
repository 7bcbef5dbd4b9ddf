//! Whether a chain or a spectrum goes on, and with which outputs.

use super::{SourceChange, matches, turnover};
use crate::{OutputConfig, StreamConfig};

pub struct StreamDiff {
    pub change: StreamChange,
    /// For each output, the position of the one that goes on as it.
    pub outputs: Vec<Option<usize>>,
}

/// With the position of the running stream.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StreamChange {
    /// Also in place of one with another rate or shape, whose outputs could not carry it.
    Added,
    Kept(usize),
    /// It is computed otherwise, at the same rate and in the same shape.
    Retuned(usize),
}

impl StreamChange {
    pub fn position(self) -> Option<usize> {
        match self {
            Self::Added => None,
            Self::Kept(position) | Self::Retuned(position) => Some(position),
        }
    }
}

impl StreamDiff {
    pub(super) fn added(stream: StreamConfig) -> Self {
        Self { change: StreamChange::Added, outputs: vec![None; stream.outputs().len()] }
    }

    pub(super) fn between(
        position: usize,
        old: StreamConfig,
        new: StreamConfig,
        source: &SourceChange,
        notes: &mut Vec<String>,
    ) -> Self {
        let (was, stream) = (old.info(), new.info());
        if (was.rate, was.shape) != (stream.rate, stream.shape) {
            notes.push(format!("{stream} restarted"));
            return Self::added(new);
        }
        let is_alike = match (old, new) {
            (StreamConfig::Chain(old), StreamConfig::Chain(new)) => old.settings == new.settings,
            _ => true,
        };
        let is_moved =
            matches!(source, SourceChange::Kept { moved } if new.receiver().is_some_and(|at| moved.contains(&at)));
        let is_same = is_alike && was == stream && old.receiver() == new.receiver() && !is_moved;
        let can_go_on = |output: &OutputConfig| match output {
            OutputConfig::Tcp(_) | OutputConfig::Udp(_) => true,
            // Its settings hold the dial.
            OutputConfig::Slots(_) => true,
            OutputConfig::Radio => matches!(source, SourceChange::Kept { .. }),
            // Names, pictures and a program's arguments hold the frequency.
            OutputConfig::File(_) | OutputConfig::Exec(_) | OutputConfig::Grape(_) => was.frequency == stream.frequency,
        };
        let outputs = matches(old.outputs(), new.outputs(), can_go_on);
        notes.extend((!is_same).then(|| format!("{stream} retuned")));
        notes.extend(turnover(old.outputs().len(), &outputs).map(|note| format!("{stream}: {note}")));
        Self { change: if is_same { StreamChange::Kept(position) } else { StreamChange::Retuned(position) }, outputs }
    }
}
