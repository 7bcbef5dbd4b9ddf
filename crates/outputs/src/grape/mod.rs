//! HamSCI's Grape datasets: one of Digital RF for each UTC day, with a subchannel for each carrier.
//!
//! Each carrier's chain is recorded as an ordinary file of a day, which lasts through outages and restarts. Once all
//! of them have left a day behind, its files become a dataset, which is then uploaded.

mod day;
mod digital_rf;
mod folder;
mod plot;
mod task;
#[cfg(test)]
mod tests;
mod upload;

use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use folder::Folder;
use jiff::Timestamp;
use jiff::civil::Date;
use ozyd_dsp::Hz;
use ozyd_protocols::Format;
use parking_lot::Mutex;
pub use plot::{Minute, Plot};
use task::Finishing;
use tokio::sync::watch;
pub use upload::Upload;

use crate::file::{self, Contents, OnAir, Owner, PathTemplate, Policy, TemplateError};
use crate::{Output, StreamInfo};

/// In samples a second.
pub const RATE: u32 = 10;
const DAY: Duration = Duration::from_secs(86_400);
pub const DAY_SAMPLES: usize = RATE as usize * DAY.as_secs() as usize;

/// One carrier's output.
#[derive(Clone, Debug, PartialEq)]
pub struct Settings {
    pub series: Box<SeriesSettings>,
    /// The files that hold a day until it is over.
    pub days: file::Settings,
}

/// What all the carriers of an output share.
#[derive(Clone, Debug, PartialEq)]
pub struct SeriesSettings {
    pub folder: PathBuf,
    /// That of the chains' table.
    pub name: String,
    pub source: String,
    /// In the order in which their outputs are opened.
    pub frequencies: Vec<Hz>,
    pub site: Site,
    /// Whether the source is said to be a live radio.
    pub is_on_air: bool,
    pub upload: Option<Upload>,
}

/// Who hears, and where. The texts are empty where they are not known.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Site {
    pub callsign: String,
    pub locator: String,
    /// In degrees north and east.
    pub position: Option<[f64; 2]>,
}

impl Settings {
    pub fn new(
        series: SeriesSettings,
        stream: &StreamInfo,
        owner: Owner,
        min_free_bytes: u64,
    ) -> Result<Self, TemplateError> {
        let days = file::Settings {
            path: Folder::new(&series.folder).template(stream)?,
            contents: Contents::Sigmf(Format::Cf32),
            every: Some(DAY),
            trigger: None,
            keep: None,
            owner: Box::new(owner),
            min_free_bytes,
            then: None,
        };
        Ok(Self { series: Box::new(series), days })
    }
}

/// The datasets of one output, while it runs.
pub struct Series {
    pub settings: SeriesSettings,
    folder: Folder,
    /// For each carrier, the time before which its files are closed.
    progress: Mutex<Vec<watch::Receiver<Option<Timestamp>>>>,
}

impl Series {
    /// Those that have been recorded or begun, the earliest first. This reads the disk.
    pub fn days(&self) -> Vec<Date> {
        self.folder.days()
    }

    /// `None` if that day has no such carrier. This reads the disk, and takes a moment.
    pub fn plot(&self, date: Date, frequency: Hz, span_hz: f64) -> io::Result<Option<Plot>> {
        let samples = self.days().contains(&date).then(|| self.folder.samples(date, frequency)).transpose()?;
        Ok(samples.flatten().map(|samples| Plot::of(&samples, span_hz)))
    }
}

/// The first carrier's task also finishes the days of all. `on_air` judges the source as it runs.
pub fn open(stream: &StreamInfo, settings: &Settings, policy: Policy, mut on_air: OnAir) -> io::Result<Output> {
    let (own, live) = (&*settings.series, policy.when_full.is_live());
    own.upload.iter().try_for_each(Upload::check)?;
    let is_first = own.frequencies.first() == Some(&stream.frequency);
    let begun = policy.supervisor.grape_series().into_iter().rfind(|series| !is_first && series.settings == *own);
    let series = begun.unwrap_or_else(|| {
        let folder =
            if live { Folder::new(&own.folder) } else { Folder::for_batch(&own.folder, policy.supervisor.run_id()) };
        policy.supervisor.add_grape_series(Series { settings: own.clone(), folder, progress: Mutex::default() })
    });

    let path: PathTemplate = series.folder.template(stream).map_err(io::Error::other)?;
    let (days, is_on_air) = (file::Settings { path, ..settings.days.clone() }, own.is_on_air && live);
    let recording = Policy { if_exists: file::IfExists::Renumber, ..policy };
    let Output { publisher, task } = file::open_with(stream, &days, recording, |writing| {
        writing.recorder.sources.on_air = Some(Box::new(move || is_on_air && on_air()));
        series.progress.lock().push(writing.progress.insert(watch::Sender::default()).subscribe());
    })?;
    if !is_first {
        return Ok(Output { publisher, task });
    }
    let finishing = Finishing::new(series, policy);
    Ok(Output { publisher, task: Box::pin(async { tokio::try_join!(task, finishing.run()).map(drop) }) })
}

fn midnight(date: Date) -> Timestamp {
    jiff::tz::Offset::UTC.to_timestamp(date.into()).expect("a frame's date is far from the ends of the range")
}

/// The names in a folder, which need not exist.
fn names_in(folder: &Path) -> impl Iterator<Item = String> + use<> {
    std::fs::read_dir(folder).into_iter().flatten().flatten().filter_map(|entry| entry.file_name().into_string().ok())
}
