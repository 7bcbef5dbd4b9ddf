//! Opens a configured output. Nothing is sent or written until its task runs.

use std::sync::Arc;

use anyhow::{Context, Result};
use ozyd_config::{OutputConfig, SourceConfig};
use ozyd_outputs::decoder::exec;
use ozyd_outputs::file::{self, Policy, raw};
use ozyd_outputs::{Listener, Output, Publisher, StreamInfo, Task, grape, tcp, udp};
use tracing::{info, warn};

use crate::{SkimmedChain, Source, Station};

pub struct Opened {
    pub publisher: Publisher,
    pub task: Task,
    /// Still closed.
    pub listener: Option<Listener>,
}

/// `None` if a batch has no use for it.
pub fn open(
    station: &Arc<Station>,
    source: &Source,
    stream: &StreamInfo,
    config: &OutputConfig,
    policy: Policy,
) -> Result<Option<Opened>> {
    let (Policy { when_full, supervisor, .. }, mut listener) = (policy, None);
    let Output { publisher, task } = match config {
        OutputConfig::Tcp(_) if !when_full.is_live() => {
            warn!("{stream}: leaving out {config}, since `process` takes no clients");
            return Ok(None);
        }
        OutputConfig::Tcp(tcp) => {
            tcp::open(stream, tcp, listener.insert(Listener::new(stream.to_string(), tcp.listen)).clone())
        }
        OutputConfig::Udp(udp) => {
            udp::open(stream, udp, when_full).with_context(|| format!("{stream} cannot open a UDP socket"))?
        }
        OutputConfig::File(file) => file::open(stream, file, policy).context(stream.to_string())?,
        OutputConfig::Exec(exec) => exec::open(stream, exec, when_full, supervisor).context(stream.to_string())?,
        OutputConfig::Grape(grape) => {
            let (station, source) = (Arc::downgrade(station), source.name.clone());
            let mut verdict = false;
            // A source's last samples are written after a reload has removed it.
            let on_air = move || {
                verdict = station.upgrade().and_then(|station| station.may_be_on_air(&source)).unwrap_or(verdict);
                verdict
            };
            grape::open(stream, grape, policy, Box::new(on_air)).context(stream.to_string())?
        }
        OutputConfig::Slots(slots) => SkimmedChain::open(station, stream, slots, when_full)?,
        OutputConfig::Radio => {
            source.handle.headphones(stream, source.front_end.as_ref().expect("only a radio has headphones"))
        }
    };
    Ok(Some(Opened { publisher, task, listener }))
}

/// A file is announced when it has a name.
pub fn announce(stream: &StreamInfo, config: &OutputConfig, listener: Option<&Listener>) {
    match config {
        OutputConfig::Tcp(tcp) => {
            if let Some(listen) = listener.and_then(Listener::announce) {
                info!("{stream}: {}", OutputConfig::Tcp(tcp::Settings { listen, ..*tcp }));
            }
        }
        OutputConfig::Udp(_) | OutputConfig::Exec(_) => info!("{stream}: {config}"),
        OutputConfig::File(_) | OutputConfig::Grape(_) | OutputConfig::Radio | OutputConfig::Slots(_) => {}
    }
}

/// A recording of a source's raw frames.
pub fn open_raw(
    config: &SourceConfig,
    source: &Source,
    settings: &file::Settings,
    policy: Policy,
) -> Result<(raw::RawRecording, Task)> {
    // A spare receiver has no centre of its own.
    let mut centers = config.input.centers.clone();
    centers.resize(source.ring.layout().receivers, ozyd_dsp::Hz::ZERO);
    raw::open(&config.raw_stream(), source.ring.clone(), &centers, settings, policy)
        .context(format!("source.{}", config.name))
}
