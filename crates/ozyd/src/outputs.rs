//! Opens a configured output in the way that `run` or `process` needs.

use std::sync::Arc;

use anyhow::{Context, Result};
use ozyd_config::Source;
use ozyd_outputs::decoder::exec;
use ozyd_outputs::file::{self, IfExists, Policy};
use ozyd_outputs::{Output, Stream, Supervisor, Task, WhenFull, tcp, udp};
use ozyd_ring::Ring;
use tracing::{info, warn};

use crate::daemon::Mode;

/// `None` if this mode has no use for it.
pub async fn open(
    stream: &Stream,
    settings: &ozyd_config::Output,
    mode: Mode,
    supervisor: &Supervisor,
) -> Result<Option<Output>> {
    let policy @ Policy { when_full, .. } = policy(mode, supervisor);
    let output = match settings {
        ozyd_config::Output::Tcp(_) if mode != Mode::Live => {
            warn!("{stream}: leaving out {settings}, since `process` takes no clients");
            return Ok(None);
        }
        ozyd_config::Output::Radio => unreachable!("the pipeline opens that one"),
        ozyd_config::Output::Tcp(tcp) => {
            let failed = || {
                format!(
                    "{stream} cannot listen on {}; check the address, and that no other program has the port",
                    tcp.listen
                )
            };
            let (output, listen) = tcp::open(stream, tcp).await.with_context(failed)?;
            info!("{stream}: {}", ozyd_config::Output::Tcp(tcp::Settings { listen, ..*tcp }));
            output
        }
        ozyd_config::Output::Udp(udp) => {
            info!("{stream}: {settings}");
            udp::open(stream, udp, when_full).await.with_context(|| format!("{stream} cannot open a UDP socket"))?
        }
        ozyd_config::Output::File(file) => file::open(stream, file, policy).context(stream.to_string())?,
        ozyd_config::Output::Exec(exec) => {
            info!("{stream}: {settings}");
            exec::open(stream, exec, when_full, supervisor).context(stream.to_string())?
        }
    };
    Ok(Some(output))
}

/// The recordings of a source's raw frames.
pub fn open_raw(source: &Source, ring: &Arc<Ring>, mode: Mode, supervisor: &Supervisor) -> Result<Vec<Task>> {
    let (stream, policy) = (source.raw_stream(), policy(mode, supervisor));
    // A spare receiver has no centre of its own.
    let mut centers = source.input.centers.clone();
    centers.resize(ring.layout().receivers, ozyd_dsp::Hz::ZERO);
    let open = |settings| file::raw::open(&stream, ring.clone(), &centers, settings, policy);
    source.recordings.iter().map(open).collect::<Result<_, _>>().context(format!("source.{}", source.name))
}

fn policy(mode: Mode, supervisor: &Supervisor) -> Policy<'_> {
    let (when_full, if_exists) = match mode {
        Mode::Live => (WhenFull::Skip, IfExists::Renumber),
        Mode::Batch { force: false } => (WhenFull::Wait, IfExists::Refuse),
        Mode::Batch { force: true } => (WhenFull::Wait, IfExists::Replace),
    };
    Policy { if_exists, when_full, supervisor }
}
