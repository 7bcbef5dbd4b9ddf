//! Whole configurations, as far as their plans.

use std::fs;
use std::net::SocketAddr;
use std::path::Path;

use ozyd_config::Config;
use toml::de::{DeTable, DeValue};

use crate::Target;

pub const TARGET: Target = Target {
    name: "configuration",
    check,
    seeds,
    words: "\nsample_rate = |\ncenter = |\nhistory = |\nspare_receivers = |\nppm = |\ngain_db = |\nadc = |\nprotocol = |\
            \nreceivers = |\ntimeout = |\npassband = [-1, 1]|\ntransition = |\nstopband_db = |\npitch = |\ngain = |\
            \ndeemphasis = |\nsquelch = |\nbins = |\ninterval = |\nevery = |\nkeep = |\nmin_free = |\nmax_clients = |\
            \ntrigger = { above_noise_db = 9, before = 1 }|latency = 'lowest'\n|\nloop = true|\nworkdir = 'w'|\
            wfm|cw|am|hermes-lite2|saturn|n2adr|.sigmf|.png|.ozy|{chain}|{frequency}|%s|GHz|ms|\r\n|\u{a0}|“",
};

fn check(input: &[u8], folder: &Path) {
    let text = String::from_utf8_lossy(input);
    // ozyd passes over more kinds of space than TOML does.
    let ascii = text.replace(|c: char| !c.is_ascii(), " ");
    let root = DeTable::parse(&ascii).map(|root| DeValue::Table(root.into_inner()));
    if root.map_or(!text.is_ascii() && text.contains([':', '/', '\\']), |root| reaches_out(&root, &[])) {
        return;
    }
    let (file, recording) = (folder.join("a.toml"), folder.join("capture.cs16"));
    if !recording.exists() {
        fs::write(recording, [0; 4096]).expect("the folder can be written");
    }
    match Config::parse(&text, &file) {
        Ok(config) if !text.contains(['\r', '\u{feff}']) && !text.contains("\"\"\"") && !text.contains("'''") => {
            let from_windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
            assert_eq!(summary(&Config::parse(&from_windows, &file).expect("it is the same")), summary(&config));
        }
        Ok(_) => {}
        Err(error) => {
            assert!(!error.cause.is_empty() && !error.fix.is_empty() && error.to_string().contains(&error.cause));
            assert!(error.line.is_some_and(|line| line <= text.matches('\n').count() + 1), "{error}");
        }
    }
}

fn summary(config: &Config) -> String {
    let sources = config.sources.iter().map(|source| {
        let chains = Vec::from_iter(source.chains.iter().map(|chain| (&chain.info, chain.plan.spec, &chain.outputs)));
        let spectra = Vec::from_iter(source.spectra.iter().map(|spectrum| (&spectrum.info, &spectrum.outputs)));
        format!("{source:?} {chains:?} {spectra:?}")
    });
    format!("{:?} {:?}", Vec::from_iter(sources), config.servers)
}

/// Whether reading it could look up a host's name, or open a file outside the folder. `place` is its keys so far.
fn reaches_out(value: &DeValue, place: &[&str]) -> bool {
    match (place, value) {
        (_, DeValue::Table(table)) => {
            table.iter().any(|(key, value)| reaches_out(value.get_ref(), &[place, &[&**key.get_ref()]].concat()))
        }
        (_, DeValue::Array(items)) => items.iter().any(|item| reaches_out(item.get_ref(), place)),
        ([.., "listen" | "to"], DeValue::String(text)) => text.contains(':') && text.parse::<SocketAddr>().is_err(),
        (["source", _, "path"], DeValue::String(text)) => text.contains('/'),
        _ => false,
    }
}

/// The examples, without their comments.
fn seeds() -> Vec<Vec<u8>> {
    let examples = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../config")).expect("the examples are there");
    let mut paths: Vec<_> = examples.map(|entry| entry.expect("the examples can be listed").path()).collect();
    paths.sort();
    let bare = |path| {
        let text = fs::read_to_string(path).expect("an example is text").replace("./rx888_stream", "true");
        text.split_inclusive('\n').filter(|line| !line.starts_with('#')).collect::<String>().into()
    };
    paths.into_iter().map(bare).collect()
}
