//! `ozyd reload`.

use std::io::{self, Write};

use anyhow::{Result, anyhow};

use crate::control;

#[derive(clap::Args)]
pub struct Arguments {
    /// The daemon's process id, where more than one is running
    pid: Option<u32>,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let pid = control::choose_daemon(arguments.pid)?;
    let changes =
        control::reload(pid)?.map_err(|refusal| anyhow!("not reloaded, and nothing has changed: {refusal}"))?;
    Ok(writeln!(io::stdout(), "reloaded: {changes}")?)
}
