//! A skimmer's `report` list.

use std::net::{Ipv4Addr, SocketAddr};
use std::time::Duration;

use http::Uri;
use http::uri::Authority;
use ozyd_sources::Settings;

use super::dials::SkimmerTable;
use crate::document::{Table, Value};
use crate::error::Result;
use crate::read::address;
use crate::read::context::Context;
use crate::settings::{CollectorConfig, ReportConfig, SkimmerConfig, SourceConfig, StationConfig};

type ReadReport = fn(&Table) -> Result<ReportConfig>;

const TYPES: &[(&str, ReadReport)] =
    &[("pskreporter", pskreporter), ("wsprnet", wsprnet), ("wsjtx", wsjtx), ("cluster", cluster)];
const MAX_REPORTS: usize = 16;
/// A `to` that names one of these is as public as none.
const PUBLIC_DOMAINS: [&str; 2] = [".pskreporter.info", ".wsprnet.org"];
const WSPRNET_PATH: &str = "/meptspots.php";

/// Skimmers may share a report, so what the `earlier` ones have claims no port again.
pub fn read_all(
    skimmer: &SkimmerTable,
    station: &StationConfig,
    source: &SourceConfig,
    is_on_air: bool,
    earlier: &[SkimmerConfig],
    context: &mut Context,
) -> Result<Vec<ReportConfig>> {
    let mut reports = Vec::new();
    for value in skimmer.table.get("report").into_iter().flat_map(Value::items) {
        let table = value.table("{ type = \"pskreporter\" }")?;
        let report = table.required("type", "\"pskreporter\"")?.choice(TYPES)?(&table)?;
        if station.callsign.is_none() || station.locator.is_none() {
            let fix = "add a [station] table with your `callsign` and `locator`";
            return Err(value.mistake("a report must say who has heard, and where", fix));
        } else if report.is_public() && !is_on_air {
            let cause = format!(
                "a public service gets only what a live radio has heard, and source.{} is not known to be one",
                source.name
            );
            let may_be_live = !matches!(source.settings, Settings::File(_) | Settings::Demo(_));
            let or = if may_be_live { "; if it is one, set on_air = true" } else { "" };
            return Err(
                value.mistake(cause, format!("remove this report, or name a collector of your own with `to`{or}"))
            );
        } else if reports.contains(&report) || reports.len() == MAX_REPORTS {
            return Err(
                value.mistake("this report is one too many", format!("list each once, and at most {MAX_REPORTS}"))
            );
        }
        if let ReportConfig::Cluster { listen } = report
            && earlier.iter().all(|other| !other.reports.contains(&report))
        {
            let claimed = context.claims.listen(listen, &format!("skimmer.{}", skimmer.name));
            claimed.map_err(|(cause, fix)| table.mistake("listen", cause, fix))?;
        }
        reports.push(report);
    }
    Ok(reports)
}

fn pskreporter(table: &Table) -> Result<ReportConfig> {
    let host_and_port = |text: &str| {
        let to = text.parse().map_or(text.into(), |port: u16| format!("127.0.0.1:{port}"));
        let authority = to.parse::<Authority>().ok().filter(|it| it.port_u16() > Some(0) && !to.contains('@'))?;
        Some((authority.host().into(), to))
    };
    collector(table, "report.pskreporter.info:4739", 300, host_and_port, "\"127.0.0.1:4739\"")
        .map(ReportConfig::PskReporter)
}

fn wsprnet(table: &Table) -> Result<ReportConfig> {
    let url = |text: &str| {
        let url = text.parse::<Uri>().ok().filter(|url| url.scheme_str() == Some("http") && !text.contains('@'))?;
        let is_bare = url.path() == "/" && url.query().is_none();
        Some((
            url.host()?.into(),
            if is_bare { format!("http://{}{WSPRNET_PATH}", url.authority()?) } else { text.into() },
        ))
    };
    // A little under WSPR's two minutes, so that no cycle has to wait for the next.
    collector(table, "http://wsprnet.org", 110, url, "\"http://127.0.0.1:8080\"").map(ReportConfig::Wsprnet)
}

/// `parse` gives an address's host, and the whole of it.
fn collector(
    table: &Table,
    public: &str,
    seconds: u64,
    parse: impl Fn(&str) -> Option<(String, String)>,
    example: &str,
) -> Result<CollectorConfig> {
    table.allow(&["type", "to", "every"])?;
    let typed = table.optional("to", Value::literal)?.unwrap_or(public.into());
    let no_address = || table.mistake("to", "cannot report to this address", format!("write it as in {example}"));
    let (host, to) = parse(&typed).filter(|(host, _)| !host.is_empty()).ok_or_else(no_address)?;
    let host = format!(".{}", host.trim_end_matches('.').to_ascii_lowercase());
    let (is_public, usual) = (PUBLIC_DOMAINS.iter().any(|domain| host.ends_with(domain)), Duration::from_secs(seconds));
    let every = table.optional("every", Value::duration)?.unwrap_or(usual);
    if is_public && every < usual {
        return Err(table.mistake(
            "every",
            format!("this service takes a report at most every {usual:?}"),
            "remove `every`",
        ));
    }
    Ok(CollectorConfig { to, is_public, every })
}

fn wsjtx(table: &Table) -> Result<ReportConfig> {
    table.allow(&["type", "to"])?;
    let to = table.optional("to", address::destination)?.unwrap_or((Ipv4Addr::LOCALHOST, 2237).into());
    Ok(ReportConfig::Wsjtx { to })
}

fn cluster(table: &Table) -> Result<ReportConfig> {
    table.allow(&["type", "listen"])?;
    let listen = table.optional("listen", address::read)?.unwrap_or(SocketAddr::from((Ipv4Addr::LOCALHOST, 7300)));
    Ok(ReportConfig::Cluster { listen })
}
