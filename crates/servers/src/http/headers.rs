//! What a request's headers say of where it comes from.

use std::net::{IpAddr, SocketAddr};

use axum::http::HeaderMap;
use axum::http::uri::Authority;
use base64::prelude::{BASE64_STANDARD, Engine};
use ozyd_config::server::PublicUrl;

use super::problem::Problem;

/// Nobody on the internet can own a name with one of these endings.
const LOCAL_DOMAINS: [&str; 5] = [".localhost", ".local", ".lan", ".internal", ".home.arpa"];

fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name).map(|value| value.to_str().unwrap_or("?"))
}

pub fn check_site(path: &str, headers: &HeaderMap, public: Option<&PublicUrl>) -> Result<(), String> {
    // Every browser sends a host.
    let authority = header(headers, "host").unwrap_or("localhost");
    let host = authority.parse().map(|parsed: Authority| parsed.host().trim_end_matches('.').to_lowercase());
    if !host.is_ok_and(|host| is_local(&host) || public.is_some_and(|url| url.host == host)) {
        return Err(format!("this server does not answer to the name {authority:.100}; its `public_url` would say so"));
    }
    let is_ours = |origin: &str| {
        origin.strip_prefix("http://").is_some_and(|rest| rest.eq_ignore_ascii_case(authority))
            || public.is_some_and(|url| url.origin.eq_ignore_ascii_case(origin))
    };
    if let Some(origin) = header(headers, "origin").filter(|origin| !is_ours(origin)) {
        return Err(format!("a page from {origin:.100} may not use this server; its `public_url` would say so"));
    }
    // An image or an audio element sends no origin. A link to the page is welcome.
    let is_foreign = matches!(header(headers, "sec-fetch-site"), Some("cross-site" | "same-site"));
    if is_foreign && (path != "/" || header(headers, "sec-fetch-dest") != Some("document")) {
        return Err("a page from another site may not use this server".into());
    }
    Ok(())
}

/// Whether no other site can have this name, and point it here.
fn is_local(host: &str) -> bool {
    host.trim_matches(['[', ']']).parse::<IpAddr>().is_ok()
        || !host.contains('.')
        || LOCAL_DOMAINS.iter().any(|domain| host.ends_with(domain))
}

/// The last address that a trusted proxy has added. Those before it are the client's own claim.
pub fn forwarded(headers: &HeaderMap, is_proxy: impl Fn(&IpAddr) -> bool) -> Result<Option<IpAddr>, Problem> {
    let lines = headers.get_all("x-forwarded-for").iter().rev();
    let mut nearest = None;
    for hop in lines.flat_map(|line| line.to_str().unwrap_or("?").rsplit(',')).map(str::trim) {
        let address = hop.parse().or_else(|_| hop.parse().map(|socket: SocketAddr| socket.ip()));
        let address = address.map_err(|_| Problem::invalid("X-Forwarded-For holds something that is no address"))?;
        if !is_proxy(nearest.insert(address.to_canonical())) {
            break;
        }
    }
    Ok(nearest)
}

pub fn password(headers: &HeaderMap) -> Option<Vec<u8>> {
    let (scheme, encoded) = header(headers, "authorization")?.split_once(' ')?;
    let mut credentials =
        BASE64_STANDARD.decode(encoded.trim()).ok().filter(|_| scheme.eq_ignore_ascii_case("basic"))?;
    Some(credentials.split_off(credentials.iter().position(|&byte| byte == b':')? + 1))
}
