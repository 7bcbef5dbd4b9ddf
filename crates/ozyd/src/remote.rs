//! Asks a running daemon's HTTP server.

use std::io::Read;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use base64::prelude::{BASE64_STANDARD, Engine};
use ureq::Agent;

pub const DEFAULT_ADDRESS: &str = "127.0.0.1:7373";
const PATIENCE: Duration = Duration::from_secs(15);

/// A port alone is on this machine.
pub fn with_host(address: &str) -> String {
    address.trim_start_matches(':').parse().map_or(address.into(), |port: u16| format!("127.0.0.1:{port}"))
}

/// The body at `path`. `address` is a URL, HOST:PORT, a host with the usual port, or a port.
pub fn get(address: &str, path: &str, query: &[(&str, &str)]) -> Result<impl Read + use<>> {
    let base = match with_host(address) {
        url if url.contains("://") => url,
        host if host.contains(':') => format!("http://{host}"),
        host => format!("http://{host}:7373"),
    };
    let settings = Agent::config_builder().http_status_as_error(false).proxy(None);
    let agent = settings.timeout_connect(Some(PATIENCE)).timeout_recv_response(Some(PATIENCE)).build().new_agent();
    let mut request = agent.get(format!("{}{path}", base.trim_end_matches('/'))).query_pairs(query.iter().copied());
    if let Ok(password) = std::env::var("OZYD_PASSWORD") {
        request = request.header("authorization", format!("Basic {}", BASE64_STANDARD.encode(format!(":{password}"))));
    }
    let failed = || format!("cannot reach {base} (is ozyd running, with a [server.http] there?)");
    let (head, body) = request.call().with_context(failed)?.into_parts();
    if !head.status.is_success() {
        let problem: serde_json::Value = serde_json::from_reader(body.into_reader().take(1 << 16)).unwrap_or_default();
        let hint = if problem["code"] == "password" { "; put it in OZYD_PASSWORD" } else { "" };
        bail!("{}{hint}", problem["error"].as_str().unwrap_or(&format!("{base} answers {}", head.status)));
    }
    Ok(body.into_reader())
}
