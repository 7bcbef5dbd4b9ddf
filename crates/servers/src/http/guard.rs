//! Who may be answered: not another site's page, not a name that was pointed here, and not without the password.

use std::net::IpAddr;
use std::time::Duration;

use axum::http::{HeaderMap, StatusCode};
use ozyd_config::server::Http;
use subtle::ConstantTimeEq;

use super::headers::{check_site, forwarded, password};
use super::problem::Problem;
use ozyd_runtime::{Client, Refusal};

/// Slows down guessing.
const WRONG_PASSWORD_PAUSE: Duration = Duration::from_millis(500);

/// The client whom the request is from.
pub async fn admit(path: &str, headers: &HeaderMap, peer: &Client, settings: &Http) -> Result<Client, Problem> {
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
    let cause = match (&settings.password, password(headers)) {
        (None, _) => return Ok(client),
        (Some(right), Some(given)) if right.as_bytes().ct_eq(&given).into() => return Ok(client),
        (Some(_), None) => "this server needs its password, with any user name",
        (Some(_), Some(_)) => {
            tokio::time::sleep(WRONG_PASSWORD_PAUSE).await;
            "the password is wrong"
        }
    };
    Err(Problem::new(StatusCode::UNAUTHORIZED, "password", cause))
}
