//! Keeps the ids of streams the same from one configuration to the next.

use std::collections::{HashMap, HashSet};

use crate::settings::{Config, SourceConfig, StreamConfig};

/// A stream that is running keeps its id. A new one keeps that of its place in the file, unless that is in use.
pub fn keep(running: &Config, sources: &mut [SourceConfig]) {
    let streams = running.sources.iter().flat_map(SourceConfig::streams).map(StreamConfig::info);
    let ids: HashMap<_, _> = streams.map(|stream| (stream.to_string(), stream.id)).collect();
    let (mut taken, mut candidates) = (ids.values().copied().collect::<HashSet<_>>(), 1..);
    for stream in sources.iter_mut().flat_map(SourceConfig::streams_mut) {
        stream.id = match ids.get(&stream.to_string()) {
            Some(&id) => id,
            None if taken.insert(stream.id) => stream.id,
            None => candidates.find(|&id| taken.insert(id)).expect("there are more numbers than streams"),
        };
    }
}
