//! `[server.http]`.

use ::http::Uri;

use super::network;
use super::sharing::PASSWORD_KEYS;
use crate::document::{Table, Value};
use crate::error::Result;
use crate::settings::SourceConfig;
use crate::settings::server::{Http, Protocol, PublicUrl};

pub fn read(table: &Table, _sources: &[SourceConfig]) -> Result<Protocol> {
    table.allow(&[&PASSWORD_KEYS[..], &["public_url", "trusted_proxies"]].concat())?;
    Ok(Protocol::Http(Http {
        public_url: table.optional("public_url", public_url)?,
        trusted_proxies: table.list("trusted_proxies", network)?,
    }))
}

pub fn public_url(value: Value) -> Result<PublicUrl> {
    let text = value.literal()?;
    let parsed = text.parse().ok().and_then(|url: Uri| {
        let (scheme, host) = (url.scheme_str()?, url.host()?.to_lowercase());
        let (_, usual_port) = [("http", 80), ("https", 443)].into_iter().find(|&(name, _)| name == scheme)?;
        let port = url.port_u16().filter(|&port| port != usual_port).map(|port| format!(":{port}"));
        let (origin, path) =
            (format!("{scheme}://{host}{}", port.unwrap_or_default()), url.path().trim_end_matches('/'));
        Some(PublicUrl { origin, host, path: path.into() })
    });
    let fix = "write what visitors type, as in \"https://example.org/radio/\"";
    parsed.ok_or_else(|| value.mistake(format!("\"{text:.60}\" is no http or https address"), fix))
}
