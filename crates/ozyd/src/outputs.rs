//! Opens a configured output in the way that `run` or `process` needs.

use anyhow::{Context, Result};
use ozyd_outputs::file::{self, IfExists};
use ozyd_outputs::{Output, Stream, WhenFull, tcp, udp};
use tracing::{info, warn};

use crate::daemon::Mode;

/// `None` if this mode has no use for it.
pub async fn open(stream: &Stream, settings: &ozyd_config::Output, mode: Mode) -> Result<Option<Output>> {
    let (when_full, if_exists) = match mode {
        Mode::Live => (WhenFull::Skip, IfExists::Renumber),
        Mode::Batch { force: false } => (WhenFull::Wait, IfExists::Refuse),
        Mode::Batch { force: true } => (WhenFull::Wait, IfExists::Replace),
    };
    let output = match settings {
        ozyd_config::Output::Tcp(_) if mode != Mode::Live => {
            warn!("{stream}: leaving out {settings}, since `process` takes no clients");
            return Ok(None);
        }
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
        ozyd_config::Output::File(file) => {
            file::open(stream, file, if_exists, when_full).context(stream.to_string())?
        }
    };
    Ok(Some(output))
}
