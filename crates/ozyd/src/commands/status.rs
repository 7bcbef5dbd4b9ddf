//! `ozyd status`.

use std::io::{self, BufReader, Write};
use std::time::Duration;

use anyhow::{Context, Result};
use indicatif::{HumanBytes, HumanDuration};
use ozyd_dsp::Hz;
use serde_json::Value;

use crate::remote;

/// An output's counts that are shown when they are not zero.
const COUNTS: [&str; 10] = [
    "files",
    "removed_files",
    "lost_samples",
    "runs",
    "failed_runs",
    "timed_out_runs",
    "waiting_files",
    "skipped_files",
    "partial_slots",
    "lines",
];

#[derive(clap::Args)]
#[command(after_help = "A server's password is taken from OZYD_PASSWORD.")]
pub struct Arguments {
    /// The daemon's HTTP server: a URL, HOST:PORT, or a port on this machine
    #[arg(default_value = remote::DEFAULT_ADDRESS)]
    address: String,
    /// Print everything, as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let body = BufReader::new(remote::get(&arguments.address, "/api/status", &[])?);
    let status: Value = serde_json::from_reader(body).context("the answer is not ozyd's status")?;
    let out = &mut io::BufWriter::new(io::stdout().lock());
    if arguments.json {
        writeln!(out, "{status:#}")?;
    } else {
        print(out, &status)?;
    }
    Ok(out.flush()?)
}

fn print(out: &mut impl Write, status: &Value) -> io::Result<()> {
    let uptime = HumanDuration(Duration::from_secs(number(&status["uptime"]) as u64));
    writeln!(out, "ozyd {} on {}, up {uptime}", text(&status["version"]), text(&status["backend"]))?;
    writeln!(out, "{}", text(&status["health"]["verdict"]))?;
    for (name, source) in entries(&status["sources"]) {
        let (state, load) = (text(&source["state"]), 100.0 * number(&source["load"]));
        writeln!(out, "\nsource.{name}: {state} at {}, {load:.1}% load", hertz(&source["sample_rate"]))?;
        for receiver in source["receivers"].as_array().into_iter().flatten() {
            let [low, high] = [0, 1].map(|end| Hz::from_f64(number(&receiver["covers"][end]).round()));
            writeln!(out, "  {:<13} covers {low} to {high}", text(&receiver["name"]))?;
        }
        if source["spare_receivers"] != 0 {
            writeln!(out, "  spares        {} of {} free", source["free_receivers"], source["spare_receivers"])?;
        }
        let [all, lost, overloaded] = ["samples", "lost_samples", "overloaded_samples"].map(|key| &source[key]);
        writeln!(out, "  samples       {all}, of which {lost} lost and {overloaded} overloaded")?;
        writeln!(out, "  clients       {}", counted(&source["client_streams"], "streams"))?;
    }
    writeln!(out)?;
    for (name, chain) in entries(&status["chains"]) {
        let level = chain["level_dbfs"].as_f64().map(|level| format!("  {level:6.1} dBFS")).unwrap_or_default();
        writeln!(out, "chain.{name:<16} {:>14}  {:<3}{level}", hertz(&chain["frequency"]), text(&chain["mode"]))?;
    }
    for output in status["outputs"].as_array().into_iter().flatten() {
        let counts = COUNTS.iter().filter(|&key| output[key] != 0);
        let counts: String = counts.map(|key| format!(", {}", counted(&output[key], &key.replace('_', " ")))).collect();
        let paused = if output["paused"] == true { ", PAUSED" } else { "" };
        writeln!(
            out,
            "{} output: {}{counts}{paused}",
            text(&output["owner"]),
            HumanBytes(number(&output["bytes"]) as u64)
        )?;
    }
    entries(&status["servers"]).try_for_each(|(name, server)| {
        writeln!(out, "server.{name}: {} connected, {} turned away", server["clients"], server["refused"])
    })
}

fn counted(count: &Value, plural: &str) -> String {
    format!("{count} {}", if count == 1 { plural.trim_end_matches('s') } else { plural })
}

/// Names come from the network, and must not steer the terminal.
fn printable(text: &str) -> String {
    text.replace(char::is_control, " ")
}

fn entries(object: &Value) -> impl Iterator<Item = (String, &Value)> {
    object.as_object().into_iter().flatten().map(|(name, value)| (printable(name), value))
}

fn text(value: &Value) -> String {
    printable(value.as_str().unwrap_or("?"))
}

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap_or_default()
}

fn hertz(value: &Value) -> Hz {
    Hz::from_f64(number(value))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn coverage_is_in_whole_hertz_and_one_is_singular() {
        let receivers = [json!({ "name": "rx1", "covers": [6_909_300.009_537, 7_290_700.009_537] })];
        let source = json!({ "receivers": receivers, "client_streams": 1 });
        let status = json!({ "sources": { "hf": source }, "outputs": [{ "files": 1, "removed_files": 2 }] });
        let mut out = Vec::new();
        print(&mut out, &status).unwrap();
        let summary = String::from_utf8(out).unwrap();
        for expected in ["covers 6.9093 MHz to 7.2907 MHz\n", " 1 stream\n", ", 1 file, 2 removed files"] {
            assert!(summary.contains(expected), "{expected} is not in:\n{summary}");
        }
    }
}
