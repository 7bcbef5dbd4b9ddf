//! A stream to files: bare samples, or CSV for a spectrum.

mod create;
pub mod csv;
mod recorder;
mod template;

use std::time::{Duration, Instant};
use std::{fmt, io};

use tracing::error;

pub use create::IfExists;
use recorder::Recorder;
pub use template::{PathTemplate, TemplateError, resolve};

use crate::frame::MAX_PAYLOAD_BYTES;
use crate::{Format, Framing, Output, Publisher, Stream, Subscription, Tally, WhenFull};

/// How long a disk may stall before samples are lost.
const BACKLOG: Duration = Duration::from_secs(10);
/// A live stream is gathered for this long between writes.
const GATHER: Duration = Duration::from_millis(200);

#[derive(Clone, Debug, PartialEq)]
pub struct Settings {
    pub path: PathTemplate,
    pub contents: Contents,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Contents {
    Samples(Format),
    Csv,
}

impl Contents {
    pub const fn format(self) -> Format {
        match self {
            Self::Samples(format) => format,
            Self::Csv => Format::F32,
        }
    }
}

impl fmt::Display for Contents {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(if *self == Self::Csv { "csv" } else { self.format().name() })
    }
}

/// The file is made with the first sample, whose time may be part of its name.
/// With [`WhenFull::Wait`] an error ends the task; a live output reports it and tries again.
pub fn open(stream: &Stream, settings: &Settings, if_exists: IfExists, when_full: WhenFull) -> io::Result<Output> {
    if let Some(path) = settings.path.fixed().filter(|path| if_exists == IfExists::Refuse && path.exists()) {
        return Err(recorder::naming(&path, create::refusal()));
    }
    let publisher = Publisher::new(stream, settings.contents.format(), Framing::Framed, MAX_PAYLOAD_BYTES);
    let subscription = publisher.subscribers().subscribe(BACKLOG, when_full);
    let recorder = Recorder::new(stream.to_string(), settings.clone(), if_exists);
    let task = Box::pin(record(recorder, subscription, when_full != WhenFull::Wait, stream.to_string()));
    Ok(Output { publisher, task })
}

async fn record(mut recorder: Recorder, subscription: Subscription, live: bool, name: String) -> io::Result<()> {
    let (mut frames, mut failures, mut failed) = (Vec::new(), Tally::default(), false);
    while subscription.next(&mut frames).await {
        // Each attempt may leave a file behind, so they grow rarer along with the reports.
        if failed && failures.add(1, Instant::now()).is_none() {
            continue;
        }
        let write = move || (recorder.write(&frames), recorder, frames);
        let written;
        (written, recorder, frames) = tokio::task::spawn_blocking(write).await?;
        failed = written.is_err();
        match written {
            Err(error) if live => error!("{name}: {error}; nothing is recorded until a new file can be written"),
            written => written?,
        }
        if live {
            tokio::time::sleep(GATHER).await;
        }
    }
    Ok(())
}
