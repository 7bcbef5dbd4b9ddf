//! `ozyd devices`.

use std::io::{self, Write};

use anyhow::Result;
use indicatif::HumanBytes;
use ozyd_cuda::Card;
use ozyd_sources::{FoundRadio, RadioAddress, Reply, discover, identify, list_ozys};

#[derive(clap::Args)]
pub struct Arguments {
    /// List only the radios at these addresses
    address: Vec<RadioAddress>,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let describe = |reply: Reply| format!("{reply}, {}", if reply.busy { "in use" } else { "free" });
    let mut radios = list_ozys();
    if arguments.address.is_empty() {
        radios.extend(
            discover()?.into_iter().map(|FoundRadio { address, reply }| (address.to_string(), describe(reply))),
        );
    }
    for address in &arguments.address {
        let silent = || "no answer: it is off, unreachable, or in use by another program".into();
        radios.push((address.to_string(), identify(address)?.map_or_else(silent, describe)));
    }

    let out = &mut io::stdout().lock();
    writeln!(out, "Radios")?;
    if radios.is_empty() {
        writeln!(
            out,
            "  none: no Ozy is on USB, and nothing answers on the network (some radios do not while in use)"
        )?;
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
