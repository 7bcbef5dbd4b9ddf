//! `ozyd clients`.

use std::io::{self, Write};
use std::time::Duration;

use anyhow::Result;
use indicatif::FormattedDuration;
use ozyd_dsp::Hz;
use ozyd_runtime::{ClientId, ClientReport, StreamReport};
use ozyd_servers::owner::{Network, Order, Roster, Target};

use crate::control;

#[derive(clap::Args)]
#[command(after_help = "Run it on the daemon's machine, as the daemon's user or as root. It needs no password.")]
pub struct Arguments {
    #[command(subcommand)]
    action: Option<Action>,
    /// The daemon's process id, where more than one is running
    #[arg(long, global = true)]
    pid: Option<u32>,
    /// Print everything, as JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Close one client's connection; it may come back
    Disconnect {
        /// Its number in the list
        id: u64,
    },
    /// Shut an address out of every server, until it is unbanned
    Ban {
        /// A client's number in the list, an address, or a network such as 192.0.2.0/24
        who: Target,
    },
    /// Lift a ban
    Unban {
        /// The address or network, as the list has it
        network: Network,
    },
}

pub fn run(arguments: Arguments) -> Result<()> {
    let order = match arguments.action {
        None => Order::List,
        Some(Action::Disconnect { id }) => Order::Disconnect(ClientId(id)),
        Some(Action::Ban { who }) => Order::Ban(who),
        Some(Action::Unban { network }) => Order::Unban(network),
    };
    let (roster, out) = (control::order(control::choose_daemon(arguments.pid)?, &order)?, &mut io::stdout().lock());
    Ok(if arguments.json { writeln!(out, "{:#}", serde_json::json!(roster)) } else { print(out, &roster) }?)
}

fn print(out: &mut impl Write, Roster { clients, bans }: &Roster) -> io::Result<()> {
    let heading = ["ID", "SERVER", "ADDRESS", "ROLE", "SINCE (UTC)", "FOR", "CPU", "KBIT/S", "TUNED TO"];
    let lines = Vec::from_iter([heading.map(String::from)].into_iter().chain(clients.iter().map(cells)));
    if clients.is_empty() {
        writeln!(out, "Nobody is connected.")?;
    } else {
        let width = |column: usize| lines.iter().map(|line| line[column].chars().count()).max().unwrap_or_default();
        let widths = Vec::from_iter((0..heading.len()).map(width));
        for line in &lines {
            let padded: String = line.iter().zip(&widths).map(|(cell, &width)| format!("{cell:width$}  ")).collect();
            writeln!(out, "{}", padded.trim_end())?;
        }
    }
    bans.iter().try_for_each(|ban| {
        let whom = if ban.members_too { "guests and members" } else { "guests" };
        writeln!(out, "Banned since {}: {whom} at {}", ban.since.strftime("%F"), ban.network)
    })
}

fn cells(client: &ClientReport) -> [String; 9] {
    // A waterfall says little beside what is being heard.
    let has_chain = client.streams.iter().any(|stream| stream.mode != "view");
    let shown = client.streams.iter().filter(|stream| !has_chain || stream.mode != "view");
    [
        client.id.0.to_string(),
        client.server.clone(),
        client.address.to_string(),
        client.role.clone(),
        client.since.strftime("%F %R").to_string(),
        FormattedDuration(Duration::from_secs(client.seconds)).to_string(),
        format!("{:.1}%", 100.0 * client.cores),
        (client.bits_per_second / 1000).to_string(),
        Vec::from_iter(shown.map(tuning)).join(", "),
    ]
}

fn tuning(stream: &StreamReport) -> String {
    let notes = [(stream.replay, " (replay)"), (stream.spare_receiver, " (spare receiver)")];
    let notes: String = notes.into_iter().filter_map(|(applies, note)| applies.then_some(note)).collect();
    format!("{} {}{notes}", Hz::from_f64(stream.frequency.round()), stream.mode)
}
