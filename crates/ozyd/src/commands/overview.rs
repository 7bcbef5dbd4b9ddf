//! `ozyd overview` and `ozyd noise`.

use std::fs::File;
use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Context, Result};
use jiff::Timestamp;
use ozyd_config::Config;
use ozyd_overview::{Error, NoiseQuery, Overview, WaterfallQuery};
use tracing::info;

type Pairs = Vec<(String, String)>;

#[derive(clap::Args)]
struct Selection {
    /// The daemon's TOML file; the daemon need not be running
    config: PathBuf,
    /// The lowest frequency, such as 7.0M; by default the receiver's
    #[arg(long, allow_hyphen_values = true, value_name = "FREQUENCY")]
    low: Option<String>,
    /// The highest frequency
    #[arg(long, allow_hyphen_values = true, value_name = "FREQUENCY")]
    high: Option<String>,
    /// One UTC day, such as 2026-01-02; by default the last 24 hours that were recorded
    #[arg(long, allow_hyphen_values = true, value_name = "DATE")]
    day: Option<String>,
    /// A time ago such as 7d, or one in UTC such as 2026-01-02 or 2026-01-02T03:04
    #[arg(long, allow_hyphen_values = true, value_name = "TIME", alias = "since")]
    start: Option<String>,
    /// Likewise
    #[arg(long, allow_hyphen_values = true, value_name = "TIME", alias = "until")]
    end: Option<String>,
    /// Such as 12h, in place of --start or --end
    #[arg(long)]
    duration: Option<String>,
    /// The time of one row, such as 10min
    #[arg(long)]
    interval: Option<String>,
    /// By default the first with an archive
    #[arg(long)]
    source: Option<String>,
    /// Such as rx2; by default whichever heard the frequency
    #[arg(long)]
    receiver: Option<String>,
}

#[derive(clap::Args)]
pub struct PictureArguments {
    #[command(flatten)]
    selection: Selection,
    /// The PNG file to write; by default one that is named after its first moment
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Replace the file if it exists
    #[arg(long)]
    force: bool,
    /// peak (the default), which shows every burst, or mean, which shows weak carriers
    #[arg(long)]
    level: Option<String>,
}

#[derive(clap::Args)]
pub struct NoiseArguments {
    #[command(flatten)]
    selection: Selection,
    /// The start of a second period of the same length, to set beside the first
    #[arg(long, allow_hyphen_values = true, value_name = "TIME")]
    compare: Option<String>,
    /// csv (the default) or json
    #[arg(long)]
    format: Option<String>,
}

pub fn picture(PictureArguments { selection, output, force, level }: PictureArguments) -> Result<()> {
    let (overview, pairs) = selection.open([("level", level)])?;
    let asked = usable(WaterfallQuery::read(&pairs, Timestamp::now()).map_err(Error::from))?;
    let waterfall = usable(overview.waterfall(&asked))?;
    let (png, path) = (waterfall.encode(asked.format)?, output.unwrap_or_else(|| waterfall.file_name().into()));
    let hint = if !force && path.exists() { " without --force" } else { "" };
    let file = if force { File::create(&path) } else { File::create_new(&path) };
    file.and_then(|mut file| file.write_all(&png)).with_context(|| format!("cannot write {}{hint}", path.display()))?;
    info!("wrote {}", path.display());
    Ok(())
}

pub fn noise(NoiseArguments { selection, compare, format }: NoiseArguments) -> Result<()> {
    let (overview, pairs) = selection.open([("compare", compare), ("format", format)])?;
    let asked = usable(NoiseQuery::read(&pairs, Timestamp::now()).map_err(Error::from))?;
    let floor = usable(overview.noise_floor(&asked))?;
    io::stdout().write_all(floor.encode(asked.format).as_bytes())?;
    info!("{floor}");
    Ok(())
}

impl Selection {
    /// The overview, and the options as the API's keys.
    fn open<const N: usize>(self, own: [(&str, Option<String>); N]) -> Result<(Overview, Pairs)> {
        let Self { config: file, low, high, day, start, end, duration, interval, source: name, receiver } = self;
        let config = Config::load(&file)?;
        let mut sources = config.sources.iter().filter(|source| name.as_ref().is_none_or(|name| *name == source.name));
        let (archive, source) =
            sources.find_map(|source| Some((source.archive.as_ref()?, source))).ok_or_else(|| {
                let cause = format!(
                    "no source{} has an archive",
                    name.iter().map(|name| format!(" named {name}")).collect::<String>()
                );
                ozyd_config::Error::new(&file, cause, "add a [source.NAME.archive] table, and let the daemon run")
            })?;
        let keys = ["low", "high", "day", "start", "end", "duration", "interval", "receiver"];
        let options = keys.into_iter().zip([low, high, day, start, end, duration, interval, receiver]).chain(own);
        let pairs = options.filter_map(|(key, value)| Some((key.into(), value?))).collect();
        Ok((Overview::new(&source.name, &archive.path, source.input.gain.calibration_db), pairs))
    }
}

/// An option that makes no sense is bad usage.
fn usable<T>(outcome: Result<T, Error>) -> Result<T> {
    match outcome {
        Err(Error::Invalid(cause)) => super::refuse(cause.to_string()),
        outcome => Ok(outcome?),
    }
}
