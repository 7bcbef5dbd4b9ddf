//! Opens the listeners of a reload: all of them, or none.

use std::collections::HashMap;
use std::io;

use ozyd_outputs::Listener;
use ozyd_outputs::listener::clash;

/// A configuration never clashes with itself, so a `running` one that is in the way is about to go, and is closed now.
pub fn open<'a>(new: Vec<&Listener>, running: impl Iterator<Item = &'a Listener>) -> io::Result<()> {
    let mut wanted: HashMap<_, Vec<_>> = HashMap::new();
    new.iter().map(|listener| listener.asked()).for_each(|asked| wanted.entry(asked.port()).or_default().push(asked));
    let is_in_the_way = |listener: &&Listener| {
        let held = listener.asked();
        !listener.is_closed() && wanted.get(&held.port()).into_iter().flatten().any(|&asked| clash(asked, held))
    };
    let displaced: Vec<_> = running.filter(is_in_the_way).collect();
    displaced.iter().for_each(|listener| listener.close());
    new.iter().try_for_each(|listener| listener.open()).inspect_err(|_| {
        new.iter().for_each(|listener| listener.close());
        // One that cannot have its port back keeps trying.
        displaced.iter().filter_map(|listener| listener.open().err()).for_each(|error| tracing::error!("{error}"));
    })
}
