//! `ozyd devices`.

use std::io::{self, Write};

use anyhow::Result;
use indicatif::HumanBytes;
use ozyd_cuda::Card;
use ozyd_sources::{Address, Found, discover, list_ozys};

#[derive(clap::Args)]
pub struct Arguments {
    /// Ask only these, and broadcast nothing
    address: Vec<Address>,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let on_network = discover(&arguments.address)?.into_iter().map(|Found { address, reply }| {
        (address.to_string(), format!("{reply}, {}", if reply.busy { "in use" } else { "free" }))
    });
    let radios: Vec<_> = list_ozys().into_iter().chain(on_network).collect();

    let out = &mut io::stdout().lock();
    writeln!(out, "Radios")?;
    if radios.is_empty() {
        writeln!(out, "  none: no Ozy is on USB, and nothing answers on the network")?;
    }
    radios.iter().try_for_each(|(place, description)| writeln!(out, "  {place:<21} {description}"))?;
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
