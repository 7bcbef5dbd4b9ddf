//! `ozyd spots`.

use std::fs::File;
use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Context, Result};
use ozyd_config::{find_store, spot_query};
use ozyd_spots::{Listing, ListingFormat, StoreReader};
use tracing::info;

#[derive(clap::Args)]
pub struct Arguments {
    /// The daemon's TOML file; the daemon need not be running
    config: PathBuf,
    /// A time ago such as 1h, or one in UTC such as 2026-01-02 or 2026-01-02T03:04:05Z
    #[arg(long, allow_hyphen_values = true, value_name = "TIME")]
    since: Option<String>,
    /// Such as 20m
    #[arg(long)]
    band: Option<String>,
    /// ft8, ft4, wspr, fst4w-120, fst4w-300, fst4w-900 or fst4w-1800
    #[arg(long)]
    mode: Option<String>,
    /// The station that was heard
    #[arg(long)]
    call: Option<String>,
    /// The source that heard it
    #[arg(long)]
    source: Option<String>,
    /// Only the last so many
    #[arg(long, value_name = "COUNT")]
    limit: Option<String>,
    /// table (the default), csv, or json with one object a line
    #[arg(long)]
    format: Option<String>,
}

pub fn run(Arguments { config, since, band, mode, call, source, limit, format }: Arguments) -> Result<()> {
    let keys = ["since", "band", "mode", "call", "source", "limit", "format"];
    let pairs = keys.into_iter().zip([since, band, mode, call, source, limit, format]);
    let pairs = Vec::from_iter(pairs.filter_map(|(key, value)| Some((key.into(), value?))));
    let (filter, format) = spot_query::read(&pairs).unwrap_or_else(|error| super::refuse(error.to_string()));
    File::open(&config)
        .map_err(|error| ozyd_config::Error::new(&config, error.to_string(), "give the daemon's TOML file"))?;

    let store = find_store(&config);
    let unreadable = || format!("cannot read the store of spots, {}", store.display());
    let reader = StoreReader::open(&store).with_context(unreadable)?;
    if reader.is_none() {
        info!("no skimmer has stored anything in {} yet", store.display());
    }
    let mut out = io::stdout().lock();
    for part in Listing::new(reader, filter, format.unwrap_or(ListingFormat::Table)).with_context(unreadable)? {
        out.write_all(&part.with_context(unreadable)?)?;
    }
    Ok(out.flush()?)
}
