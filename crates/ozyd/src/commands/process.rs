//! `ozyd process`.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use indicatif::{ProgressBar, ProgressStyle};
use jiff::Timestamp;
use ozyd_config::keys::{self, Mistake};
use ozyd_config::{BackendChoice, Config, OutputConfig, Period, SourceConfig};
use ozyd_dsp::PlanError;
use ozyd_ring::Ring;
use tracing::info;

use crate::daemon::{self, Origin, RunMode, StopReason};
use crate::logging::BARS;

#[derive(clap::Args)]
pub struct Arguments {
    /// A TOML file whose sources are files or folders, or with --from or --to, have archives
    config: PathBuf,
    /// Start here, in each source's archive or files: a time in UTC such as 2026-01-02T22:00, or a time ago such as 12h
    #[arg(long, value_parser = past_time, allow_hyphen_values = true)]
    from: Option<Timestamp>,
    /// End here, likewise
    #[arg(long, value_parser = past_time, allow_hyphen_values = true)]
    to: Option<Timestamp>,
    /// Replace output files that exist
    #[arg(long)]
    force: bool,
}

pub fn run(arguments: &Arguments, backend: Option<BackendChoice>) -> Result<()> {
    let (period, file) = (Period { from: arguments.from, to: arguments.to }, &arguments.config);
    let config =
        if period.from.or(period.to).is_some() { Config::load_during(period, file) } else { Config::load(file) };
    let config = Arc::new(config?.on(backend));
    check_that_it_can_be_processed(&config, &arguments.config)?;
    let (started, sources) = (Instant::now(), config.sources.iter().map(|source| &source.input));
    let bar = BARS.add(ProgressBar::new(sources.clone().filter_map(|source| source.length).sum()));
    bar.set_style(ProgressStyle::with_template("{wide_bar} {percent:>3}%, {eta} to go")?);

    let follow = |rings: &[_]| drop(tokio::spawn(show_progress(bar.clone(), rings.to_vec())));
    let ending = daemon::run(&Origin::Fixed(config.clone()), RunMode::Batch { force: arguments.force }, follow);
    bar.finish_and_clear();
    ensure!(ending? == StopReason::SourcesEnded, "interrupted; the outputs hold what was done so far");

    let seconds = sources.map(|source| source.length.unwrap_or_default() as f64 / source.rate.as_f64()).sum::<f64>();
    let taken = started.elapsed().as_secs_f64();
    info!("processed {seconds:.1} s of signal in {taken:.2} s, {:.0} × real time", seconds / taken);
    Ok(())
}

fn past_time(text: &str) -> Result<Timestamp, PlanError> {
    keys::read(&[("the time".into(), text.into())], |table| table.required("the time", "")?.moment(Timestamp::now()))
        .map_err(Mistake::unlocated)
}

fn check_that_it_can_be_processed(config: &Config, file: &Path) -> Result<(), ozyd_config::Error> {
    if let Some(endless) = config.sources.iter().find(|source| source.input.length.is_none()) {
        let cause = format!("source.{} never ends", endless.name);
        let fix = match &endless.archive {
            Some(_) => "to go over its archive, say where to start, as with --from 12h",
            None => "`process` takes files without `loop`; use `ozyd run`",
        };
        return Err(ozyd_config::Error::new(file, cause, fix));
    }
    let mut outputs = config.sources.iter().flat_map(SourceConfig::streams).flat_map(|stream| stream.outputs());
    let records_frames = config.sources.iter().any(|source| !source.recordings.is_empty() || source.archive.is_some());
    if !records_frames && outputs.all(|output| matches!(output, OutputConfig::Tcp(_))) {
        let cause = "nothing would be written, since `process` takes no TCP clients";
        return Err(ozyd_config::Error::new(file, cause, "add a file output, or use `ozyd run`"));
    }
    Ok(())
}

async fn show_progress(bar: ProgressBar, rings: Vec<Arc<Ring>>) {
    while !bar.is_finished() {
        bar.set_position(rings.iter().map(|ring| ring.totals().samples).sum());
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
}
