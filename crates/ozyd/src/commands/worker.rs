//! `ozyd worker`.

use std::num::NonZeroU16;

use anyhow::Result;
use ozyd_config::NatsAddress;

use crate::daemon::Stop;

const URL_VARIABLE: &str = "OZYD_NATS";

#[derive(clap::Args)]
pub struct Arguments {
    /// The daemons' NATS server, such as nats://user:password@host:4222; left out, it is taken from OZYD_NATS
    nats_url: Option<String>,
    /// How many slots to decode at once [default: the number of cores]
    #[arg(long, value_name = "COUNT")]
    decoders: Option<NonZeroU16>,
}

pub fn run(arguments: Arguments) -> Result<()> {
    let url = arguments.nats_url.or_else(|| std::env::var(URL_VARIABLE).ok()).unwrap_or_default();
    let address: NatsAddress =
        url.parse().unwrap_or_else(|fix| super::refuse(format!("a worker needs its NATS server: {fix}")));
    let decoders = arguments.decoders.unwrap_or_else(ozyd_config::cores);
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        tokio::select! {
            request = Stop::watch()? => request?,
            ended = ozyd_skimmer::work(&address, decoders) => ended,
        }
    })
}
