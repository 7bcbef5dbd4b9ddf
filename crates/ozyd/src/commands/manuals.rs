//! `ozyd completions` and `ozyd man-pages`, both made from the definition of the command line.

use std::fs;
use std::io::{self, Write};
use std::path::Path;

use anyhow::{Context, Result};
use clap::Command;
use clap_complete::Shell;

pub fn completions(shell: Shell, mut command: Command) -> Result<()> {
    // Straight into a closed pipe, the generator would panic.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command, "ozyd", &mut script);
    Ok(io::stdout().write_all(&script)?)
}

pub fn man_pages(folder: &Path, command: Command) -> Result<()> {
    let written = fs::create_dir_all(folder).and_then(|()| clap_mangen::generate_to(command, folder));
    written.with_context(|| format!("cannot write man pages into {}", folder.display()))
}
