//! `ozyd devices`.

use std::io::{self, Write};

use anyhow::Result;
use indicatif::HumanBytes;
use ozyd_cuda::Card;
use ozyd_sources::RadioAddress;

use crate::radios::{Found, Search, search};

#[derive(clap::Args)]
pub struct Arguments {
    /// List only the radios at these addresses
    address: Vec<RadioAddress>,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let Search { found, soapy_failure } = search(&arguments.address)?;
    let out = &mut io::stdout().lock();
    writeln!(out, "Radios")?;
    if found.is_empty() {
        writeln!(
            out,
            "  none: no known radio is on USB, and nothing answers on the network (some radios do not while in use)"
        )?;
    }
    found.iter().try_for_each(|Found { place, description, .. }| writeln!(out, "  {place:<21} {description}"))?;
    soapy_failure.iter().try_for_each(|reason| writeln!(out, "  {:<21} {reason}", "soapy"))?;
    writeln!(out, "\nGPUs")?;
    match Card::all() {
        Err(reason) => writeln!(out, "  none: {reason}")?,
        Ok(cards) => {
            for (number, Card { name, memory_bytes, multiprocessors, watchdog, .. }) in cards.into_iter().enumerate() {
                let (memory, display) =
                    (HumanBytes(memory_bytes as u64), if watchdog { ", drives a display" } else { "" });
                writeln!(out, "  gpu = {number:<15} {name}, {memory}, {multiprocessors} multiprocessors{display}")?;
            }
        }
    }
    Ok(())
}
