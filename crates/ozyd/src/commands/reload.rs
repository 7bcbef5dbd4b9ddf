//! `ozyd reload`.

use std::io::{self, Write};

use anyhow::{Result, anyhow, bail};

use crate::control;

#[derive(clap::Args)]
pub struct Arguments {
    /// The daemon's process id, where more than one is running
    pid: Option<u32>,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let pid = match (arguments.pid, &control::daemons()?[..]) {
        (Some(pid), _) | (None, &[pid]) => pid,
        (None, []) => bail!("no `ozyd run` is running on this machine"),
        (None, pids) => bail!("several daemons are running, so give one's process id: {pids:?}"),
    };
    let changes =
        control::reload(pid)?.map_err(|refusal| anyhow!("not reloaded, and nothing has changed: {refusal}"))?;
    Ok(writeln!(io::stdout(), "reloaded: {changes}")?)
}
