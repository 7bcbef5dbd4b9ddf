//! Who may be answered: not another site's page, not a name that was pointed here, and not without the password.

use std::net::IpAddr;

use axum::http::HeaderMap;
use axum::http::header::ORIGIN;
use ozyd_config::server::Http;
use ozyd_runtime::{Client, Refusal};

use super::headers::{check_site, forwarded, password};
use super::problem::Problem;
use super::{cookie, page};

/// The client whom the request is from, in the role that the request proves.
pub fn admit(path: &str, headers: &HeaderMap, peer: &Client, settings: &Http) -> Result<Client, Problem> {
    check_site(path, headers, settings.public_url.as_ref()).map_err(Refusal::Forbidden)?;
    let (server, config) = (peer.server(), peer.server().config());
    let is_proxy = |address: &IpAddr| config.trusts(*address);
    let client = if is_proxy(&peer.address()) {
        let address = forwarded(headers, is_proxy)?.unwrap_or(peer.address());
        server.check_listed(address).inspect_err(|refusal| server.note_refusal(refusal))?;
        server.connect(address)?
    } else {
        peer.clone()
    };
    client.set_signed_in_as(cookie::role(&client, headers));
    let given = password(headers).filter(|_| client.signed_in_as().is_none());
    let welcome = given.map_or(Ok(()), |given| client.sign_in(given).map(drop)).and_then(|()| client.check_welcome());
    match welcome {
        // Whoever is kept out can still be told why, and sign in.
        Err(refusal) if path != "/api/session" && !page::is_asked_for(path, headers) => Err(refusal.into()),
        _ => Ok(client),
    }
}

/// Whether a script in a browser has sent the request.
pub fn is_from_page(headers: &HeaderMap) -> bool {
    headers.contains_key(ORIGIN) || headers.contains_key("x-requested-with")
}
