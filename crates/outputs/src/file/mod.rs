//! A stream to files: bare samples, WAV, SigMF, CSV or PNG for a spectrum, or a source's raw frames.

mod conditions;
mod contents;
pub(crate) mod create;
pub mod csv;
mod download;
mod gaps;
mod keep;
mod notes;
mod picture;
pub mod raw;
mod recorder;
mod recording;
mod run;
mod samples;
mod scaler;
mod slots;
mod store;
mod task;
#[cfg(test)]
mod tests;
mod trigger;
mod unfinished;

use std::io;
use std::time::Duration;

pub use conditions::OnAir;
pub use contents::Contents;
pub use create::{IfExists, create, replace};
pub use download::Download;
pub use keep::Keep;
pub(crate) use notes::DROPOUT_SECONDS;
pub use picture::Picture;
use recorder::Recorder;
use run::RecordedStream;
use scaler::Scaler;
pub(crate) use slots::LONGEST_SHORT;
use store::Store;
use task::Writing;
pub use trigger::Trigger;
pub(crate) use unfinished::UnfinishedSlot;

use crate::consumer::Consumer;
use crate::decoder::{self, then};
use crate::disk::{device_of, naming};
pub use crate::owners::{FileOutputs, Owner};
pub use crate::template::{MAX_PATH_BYTES, PathTemplate, STATE_FOLDER, TemplateError, fitted, resolve};
use crate::{Framing, Output, Publisher, Shape, StreamInfo, Supervisor, WhenFull};
use ozyd_protocols::frame::MAX_PAYLOAD_BYTES;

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
    pub owner: Box<Owner>,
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
    /// The source runs live, and its samples get their time from this host's clock unless they are from a recording.
    pub has_host_time: bool,
}

/// A file is made with its first sample, whose time may be part of its name.
pub fn open(stream: &StreamInfo, settings: &Settings, policy: Policy) -> io::Result<Output> {
    open_with(stream, settings, policy, |_| {})
}

/// `adjust` gets the output before it runs.
pub(crate) fn open_with(
    stream: &StreamInfo,
    settings: &Settings,
    policy: Policy,
    adjust: impl FnOnce(&mut Writing),
) -> io::Result<Output> {
    let mut writing = prepare(stream, RecordedStream::of(stream, settings.contents), settings, policy)?;
    adjust(&mut writing);
    let format = writing.recorder.queued_format();
    let mut publisher = Publisher::new(stream, format, Framing::Framed, MAX_PAYLOAD_BYTES);
    let mut subscription = publisher.subscribers().subscribe(BACKLOG, policy.when_full).read_by(Consumer::File);
    publisher.log_gain_in(writing.recorder.sources.gains.clone());
    if stream.shape == (Shape::Iq { fixed_gain: false }) {
        publisher.stay_in_dbfs();
    }
    if settings.trigger.is_some() {
        publisher.report_peaks();
    } else if !matches!(stream.shape, Shape::Spectrum { .. }) && format == settings.contents.format() {
        subscription = subscription.merging();
    }
    Ok(Output { publisher, task: Box::pin(writing.run(subscription)) })
}

fn prepare(stream: &StreamInfo, track: RecordedStream, settings: &Settings, policy: Policy) -> io::Result<Writing> {
    refuse_existing(settings, policy)?;
    let (counters, live) = (policy.supervisor.register(&track.owner, Consumer::File), policy.when_full.is_live());
    counters.lock().contents = Some(settings.contents.into());
    let then =
        settings.then.as_ref().map(|then| then::open(stream, then, settings.every, live, policy.supervisor, &counters));
    let (decode_queue, decoder) = then.transpose()?.unzip();
    let store = Store::new(
        settings.clone(),
        describe(stream, &track, settings.contents),
        policy,
        decode_queue,
        counters.clone(),
    );
    let scaler = Scaler::new(stream, settings.contents.format());
    let recorder = Recorder::new(track, settings, scaler, policy, store, counters);
    Ok(Writing {
        recorder,
        decoder,
        supervisor: policy.supervisor.clone(),
        device: device_of(&settings.path.fixed_folder()),
        turn: settings.every.filter(|_| live).map(|_| policy.supervisor.turn_at(settings.path.identity())),
        progress: None,
    })
}

/// All that must stay the same within a file, but for the frequency.
fn describe(stream: &StreamInfo, track: &RecordedStream, contents: Contents) -> String {
    let bins = if let Shape::Spectrum { bins, .. } = stream.shape { bins } else { 0 };
    let (rate, frames) = (stream.rate.microhertz(), &track.metadata.global.frames);
    serde_json::json!([contents.to_string(), track.samples_per_second, rate, bins, frames]).to_string()
}

/// Before any work is done, where the name is known by then.
fn refuse_existing(settings: &Settings, policy: Policy) -> io::Result<()> {
    let mut fixed = settings.path.fixed().into_iter().flat_map(|path| settings.contents.files(&path));
    let existing = fixed.find(|path| policy.if_exists == IfExists::Refuse && path.exists());
    existing.map_or(Ok(()), |path| Err(naming(&path, create::refusal())))
}

#[cfg(test)]
impl Settings {
    fn example(folder: &std::path::Path, path: PathTemplate, contents: Contents) -> Self {
        let owner = Box::new(Owner { state: folder.join(STATE_FOLDER), ..Owner::default() });
        Self { path, contents, every: None, trigger: None, keep: None, owner, min_free_bytes: 0, then: None }
    }
}
