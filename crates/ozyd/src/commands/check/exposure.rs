//! What a configuration lets other machines use without a password.

use std::net::SocketAddr;

use ozyd_config::server::Protocol;
use ozyd_config::{Config, OutputConfig, ReportConfig, ServerConfig, SourceConfig};

const MOST_NAMED: usize = 8;

pub fn notes(config: &Config) -> Vec<String> {
    let has_password = |server: &&ServerConfig| server.passwords.guest.is_some();
    let is_public = |listen: SocketAddr| !listen.ip().to_canonical().is_loopback();
    let servers = config.servers.iter().filter(|server| is_public(server.listen) && !has_password(server));
    let servers = servers.map(|server| {
        let who = if server.allow.is_some() { "those in its `allow` list" } else { "anyone who can reach it" };
        let what = if matches!(server.protocol, Protocol::Rigctl { .. }) { "retune its chain" } else { "listen" };
        format!("server.{} on {}: {who} can {what}", server.name, server.listen)
    });
    let outputs = config.sources.iter().flat_map(SourceConfig::streams).flat_map(|stream| {
        stream.outputs().iter().filter_map(move |output| match output {
            OutputConfig::Tcp(tcp) if is_public(tcp.listen) => {
                Some(format!("{} on {}: anyone who can reach it can listen", stream.info(), tcp.listen))
            }
            _ => None,
        })
    });
    let clusters = config.skimming.skimmers.iter().flat_map(|skimmer| {
        let is_open = |report: &&_| matches!(report, &&ReportConfig::Cluster { listen } if is_public(listen));
        let open = skimmer.reports.iter().filter(is_open);
        open.map(|report| format!("skimmer.{}'s {report}: anyone who can reach it can read the spots", skimmer.name))
    });
    let mut open: Vec<_> = servers.chain(outputs).chain(clusters).collect();
    if open.len() > MOST_NAMED {
        let more = open.drain(MOST_NAMED..).count();
        open.push(format!("and {more} more"));
    }
    let list = (!open.is_empty()).then(|| format!("Open to the network with no password:\n  {}", open.join("\n  ")));
    let guarded = config.servers.iter().find(has_password).filter(|_| list.is_some()).map(|server| {
        format!("The password of server.{} guards that server alone. Limit a server with `allow`, and an output with a firewall.", server.name)
    });
    list.into_iter().chain(guarded).collect()
}
