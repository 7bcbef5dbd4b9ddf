//! `ozyd init`.

mod tables;

use std::fs::File;
use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use ozyd_config::Config;
use ozyd_sources::RadioAddress;

use crate::radios::{Found, Radio, Search, search};

const HEAD: &str = "\
# Written by `ozyd init`. `ozyd check` tests this file, and `ozyd run` runs it.
# The manual's configuration.md lists every key.
";
const TAIL: &str = "
# The page, at http://127.0.0.1:7373/. Only this computer can open it.
[server.http]
";

#[derive(clap::Args)]
pub struct Arguments {
    /// The file to write, which must not exist
    #[arg(default_value = "ozyd.toml")]
    config: PathBuf,
    /// Look only for an OpenHPSDR radio at this address
    #[arg(long)]
    address: Option<RadioAddress>,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let (path, name) = (&arguments.config, arguments.config.display());
    ensure!(path.symlink_metadata().is_err(), "{name} exists already: name another file, as in `ozyd init new.toml`");
    let Search { mut found, soapy_failure } = search(arguments.address.as_slice())?;
    found.sort_by_key(rank);
    let (mut text, mut chosen, mut notes) = (String::from(HEAD), None, Vec::new());
    for Found { place, description, radio } in &found {
        match radio.as_ref().and_then(|radio| tables::of(radio, path).transpose()) {
            Some(Ok(table)) if chosen.is_none() => {
                text += &format!("\n{}{}", tables::comment(description), table.text);
                (chosen, notes) = (Some(format!("{place}: {description}")), [table.to_do, notes].concat());
            }
            Some(Ok(table)) => {
                let heading = format!("Also found, to use in place of the first: {description}");
                text += "\n";
                text.extend([&*heading].into_iter().chain(table.text.lines()).map(tables::comment));
                notes.push(format!("Also found, and in the file as a comment: {description}"));
            }
            Some(Err(reason)) => notes.push(format!("Left out: {description}: {reason}")),
            None => notes.push(format!("Left out: {place}: {description}")),
        }
    }
    let Some(chosen) = chosen else {
        notes.extend(soapy_failure);
        notes.push(
            "Check the radio's cable and power, and close any program that uses it. `ozyd run` plays a demo.".into(),
        );
        bail!("no radio was found, so {name} was not written\n{}", notes.join("\n"));
    };
    text += TAIL;
    Config::parse(&text, path).context("ozyd cannot set this radio up by itself")?;
    let written = File::create_new(path).and_then(|mut file| file.write_all(text.as_bytes()));
    written.with_context(|| format!("cannot write {name}"))?;

    let out = &mut io::stdout().lock();
    writeln!(out, "Wrote {name} for {chosen}")?;
    notes.iter().try_for_each(|note| writeln!(out, "{note}"))?;
    Ok(writeln!(out, "\nRun this, and open http://127.0.0.1:7373/\n\n  ozyd run {name}")?)
}

/// What is plugged into this computer is surely its owner's. A radio that is in use comes after those that are free.
fn rank(found: &Found) -> u8 {
    match &found.radio {
        Some(Radio::Rx888(rx888)) if rx888.problem.is_some() => 1,
        Some(Radio::Hpsdr(reply, _)) => 2 + u8::from(reply.busy),
        Some(Radio::Soapy(soapy)) if !soapy.is_radio() => 4,
        _ => 0,
    }
}
