//! A stream to files: bare samples, WAV, SigMF, CSV or PNG for a spectrum, or a source's raw frames.

mod contents;
mod create;
pub mod csv;
mod download;
mod keep;
mod notes;
mod picture;
pub mod raw;
mod recorder;
mod recording;
mod run;
mod samples;
mod slots;
mod store;
mod task;
mod template;
#[cfg(test)]
mod tests;
mod trigger;

use std::io;
use std::time::Duration;

pub use contents::Contents;
pub use create::IfExists;
pub use download::Download;
pub use keep::Keep;
use recorder::Recorder;
use run::Track;
use store::Store;
pub use template::{MAX_PATH_BYTES, PathTemplate, TemplateError, resolve};
pub use trigger::Trigger;

use crate::consumer::Consumer;
use crate::decoder::{self, then};
use crate::frame::MAX_PAYLOAD_BYTES;
use crate::{Framing, Output, Publisher, Stream, Supervisor, WhenFull};

/// How long a disk may stall before samples are lost.
const BACKLOG: Duration = Duration::from_secs(10);

#[derive(Clone, Debug, PartialEq)]
pub struct Settings {
    pub path: PathTemplate,
    pub contents: Contents,
    /// Files are cut where UTC is a multiple of this.
    pub every: Option<Duration>,
    /// A file for each burst, and nothing between them.
    pub trigger: Option<Trigger>,
    pub keep: Option<Keep>,
    pub min_free_bytes: u64,
    pub then: Option<decoder::Settings>,
}

/// How a daemon treats its file outputs.
#[derive(Clone, Copy)]
pub struct Policy<'a> {
    pub if_exists: IfExists,
    /// With [`WhenFull::Wait`] an error ends the task; a live output reports it and tries again.
    pub when_full: WhenFull,
    pub supervisor: &'a Supervisor,
}

/// A file is made with its first sample, whose time may be part of its name.
pub fn open(stream: &Stream, settings: &Settings, policy: Policy) -> io::Result<Output> {
    let mut publisher = Publisher::new(stream, settings.contents.format(), Framing::Framed, MAX_PAYLOAD_BYTES);
    let subscription = publisher.subscribers().subscribe(BACKLOG, policy.when_full).read_by(Consumer::File);
    if settings.contents == Contents::Png {
        refuse_existing(settings, policy)?;
        return Ok(Output { publisher, task: picture::task(stream, settings, policy, subscription) });
    } else if settings.trigger.is_some() {
        publisher.report_peaks();
    }
    let (recorder, worker) = prepare(stream, Track::of(stream, settings.contents), settings, policy)?;
    let ledger = policy.supervisor.ledger_lock(settings.path.identity());
    Ok(Output { publisher, task: Box::pin(task::record(recorder, subscription, worker, ledger)) })
}

fn prepare(
    stream: &Stream,
    track: Track,
    settings: &Settings,
    policy: Policy,
) -> io::Result<(Recorder, Option<then::Worker>)> {
    refuse_existing(settings, policy)?;
    let (counters, live) = (policy.supervisor.register(&track.owner, Consumer::File), policy.when_full.is_live());
    let then = settings.then.as_ref().map(|then| then::open(stream, then, live, policy.supervisor, &counters));
    let (jobs, worker) = then.transpose()?.unzip();
    let store = Store::new(settings.clone(), policy.if_exists, jobs, counters.clone());
    Ok((Recorder::new(track, settings, live, store, counters), worker))
}

/// Before any work is done, where the name is known by then.
fn refuse_existing(settings: &Settings, policy: Policy) -> io::Result<()> {
    let mut fixed = settings.path.fixed().into_iter().flat_map(|path| settings.contents.files(&path));
    let existing = fixed.find(|path| policy.if_exists == IfExists::Refuse && path.exists());
    existing.map_or(Ok(()), |path| Err(create::naming(&path, create::refusal())))
}
