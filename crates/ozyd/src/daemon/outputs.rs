//! Opens a configured output in the way that `run` or `process` needs. Nothing is sent or written until its task runs.

use anyhow::{Context, Result};
use ozyd_config::Source;
use ozyd_outputs::decoder::exec;
use ozyd_outputs::file::{self, IfExists, Policy, raw};
use ozyd_outputs::{Listener, Output, Stream, Supervisor, Task, WhenFull, tcp, udp};
use ozyd_servers::Site;
use tracing::{info, warn};

use super::Mode;

pub struct Opened {
    pub output: Output,
    /// Still closed.
    pub listener: Option<Listener>,
}

/// `None` if this mode has no use for it.
pub fn open(site: &Site, stream: &Stream, settings: &ozyd_config::Output, policy: Policy) -> Result<Option<Opened>> {
    let (Policy { when_full, supervisor, .. }, mut listener) = (policy, None);
    let output = match settings {
        ozyd_config::Output::Tcp(_) if !when_full.is_live() => {
            warn!("{stream}: leaving out {settings}, since `process` takes no clients");
            return Ok(None);
        }
        ozyd_config::Output::Tcp(tcp) => {
            tcp::open(stream, tcp, listener.insert(Listener::new(stream.to_string(), tcp.listen)).clone())
        }
        ozyd_config::Output::Udp(udp) => {
            udp::open(stream, udp, when_full).with_context(|| format!("{stream} cannot open a UDP socket"))?
        }
        ozyd_config::Output::File(file) => file::open(stream, file, policy).context(stream.to_string())?,
        ozyd_config::Output::Exec(exec) => {
            exec::open(stream, exec, when_full, supervisor).context(stream.to_string())?
        }
        ozyd_config::Output::Radio => {
            site.handle.headphones(stream, site.radio.as_ref().expect("only a radio has headphones"))
        }
    };
    Ok(Some(Opened { output, listener }))
}

/// A file is announced when it has a name.
pub fn announce(stream: &Stream, settings: &ozyd_config::Output, listener: Option<&Listener>) {
    match settings {
        ozyd_config::Output::Tcp(tcp) => {
            if let Some(listen) = listener.and_then(Listener::announce) {
                info!("{stream}: {}", ozyd_config::Output::Tcp(tcp::Settings { listen, ..*tcp }));
            }
        }
        ozyd_config::Output::Udp(_) | ozyd_config::Output::Exec(_) => info!("{stream}: {settings}"),
        ozyd_config::Output::File(_) | ozyd_config::Output::Radio => {}
    }
}

/// A recording of a source's raw frames.
pub fn open_raw(
    source: &Source,
    site: &Site,
    settings: &file::Settings,
    policy: Policy,
) -> Result<(raw::Recording, Task)> {
    // A spare receiver has no centre of its own.
    let mut centers = source.input.centers.clone();
    centers.resize(site.ring.layout().receivers, ozyd_dsp::Hz::ZERO);
    raw::open(&source.raw_stream(), site.ring.clone(), &centers, settings, policy)
        .context(format!("source.{}", source.name))
}

pub fn policy(mode: Mode, supervisor: &Supervisor) -> Policy<'_> {
    let (when_full, if_exists) = match mode {
        Mode::Live => (WhenFull::Skip, IfExists::Renumber),
        Mode::Batch { force: false } => (WhenFull::Wait, IfExists::Refuse),
        Mode::Batch { force: true } => (WhenFull::Wait, IfExists::Replace),
    };
    Policy { if_exists, when_full, supervisor }
}
