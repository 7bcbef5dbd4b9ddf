//! `[server.kiwi]`: a KiwiSDR without its page, for kiwirecorder, wsprdaemon and SuperSDR.

mod conversation;
mod listeners;
mod sound;
mod waterfall;

use std::io;
use std::sync::Arc;

use axum::extract::ws::WebSocketUpgrade;
use axum::extract::ws::rejection::WebSocketUpgradeRejection;
use axum::extract::{Request, State};
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Extension, Json, Router};
use ozyd_config::server::PublicUrl;
use ozyd_dsp::Hz;
use ozyd_protocols::kiwi::{self, BANDWIDTH, Receiver, Socket};
use ozyd_runtime::{Client, Refusal};
use serde_json::Value;
use tokio::net::TcpStream;

use self::conversation::KiwiConversation;
use self::listeners::Listeners;
use self::sound::Sound;
use self::waterfall::Waterfall;
use crate::accept::Adapter;
use crate::headers::check_site;
use crate::{programs, tuner, websocket};

pub(crate) struct KiwiAdapter(Router);

struct Shared {
    public_url: Option<PublicUrl>,
    listeners: Listeners,
}

impl KiwiAdapter {
    pub fn new(public_url: Option<PublicUrl>) -> Self {
        let shared = Arc::new(Shared { public_url, listeners: Listeners::default() });
        let routes = Router::new().route("/status", get(status)).route("/users", get(users));
        Self(routes.route_layer(from_fn_with_state(shared.clone(), guard)).fallback(get(open)).with_state(shared))
    }
}

impl Adapter for KiwiAdapter {
    /// A listener joins once it has given its password. A look at `/status` never counts.
    const JOINS_AT_ONCE: bool = false;

    fn refuse(refusal: &Refusal) -> Vec<u8> {
        programs::refusal(refusal)
    }

    async fn talk(&self, socket: TcpStream, client: Client) -> io::Result<()> {
        programs::serve(socket, client, self.0.clone()).await
    }
}

async fn open(
    State(shared): State<Arc<Shared>>,
    Extension(client): Extension<Client>,
    (uri, headers): (Uri, HeaderMap),
    upgrade: Result<WebSocketUpgrade, WebSocketUpgradeRejection>,
) -> Response {
    let (Some((socket, number)), Ok(upgrade)) = (kiwi::socket(uri.path()), upgrade) else {
        let cause = "This is ozyd, which speaks to a KiwiSDR's programs. It does not have a KiwiSDR's page.\n";
        return (StatusCode::NOT_FOUND, cause).into_response();
    };
    if programs::is_from_another_site(&headers, shared.public_url.as_ref()) {
        let cause = "a page from another site may not use this server; its `public_url` would say so";
        client.server().note_refusal(&cause);
        return (StatusCode::FORBIDDEN, cause).into_response();
    }
    let (offset, seat) = (describe(&client).offset, shared.listeners.seat(client, number, socket));
    let client = seat.client().clone();
    match socket {
        Socket::Sound => websocket::upgrade(upgrade, client, KiwiConversation::new(seat, Sound::new(offset))),
        Socket::Waterfall => websocket::upgrade(upgrade, client, KiwiConversation::new(seat, Waterfall::new(offset))),
    }
}

async fn guard(State(shared): State<Arc<Shared>>, request: Request, next: Next) -> Response {
    match check_site("", request.headers(), shared.public_url.as_ref()) {
        Ok(()) => next.run(request).await,
        Err(cause) => (StatusCode::FORBIDDEN, cause).into_response(),
    }
}

async fn status(Extension(client): Extension<Client>) -> String {
    let overloads = client.sources().iter().map(|source| source.ring.totals().overloaded).sum();
    describe(&client).status(client.server().clients(), overloads, client.station().started.elapsed().as_secs())
}

/// What listeners call themselves and where they are tuned is behind the password, if there is one.
async fn users(State(shared): State<Arc<Shared>>, Extension(client): Extension<Client>) -> Json<Vec<Value>> {
    Json(shared.listeners.list(client.check_welcome().is_ok()))
}

fn describe(client: &Client) -> Receiver {
    let (config, lowest) = (client.station().config(), *tuner::range(&client.sources()).start());
    let station = &config.skimming.station;
    let position = station.locator.as_ref().map(|locator| locator.position());
    let callsign = station.callsign.as_ref().map_or("ozyd".into(), ToString::to_string);
    Receiver {
        name: Some(station.name.clone()).filter(|name| !name.is_empty()).unwrap_or(callsign),
        place: station.place.clone(),
        antenna: station.antenna.clone(),
        position: position.map(|position| [position.latitude, position.longitude]),
        slots: client.server().config().limits.clients,
        // Sources that lie wholly above HF appear as if behind a converter.
        offset: if lowest < BANDWIDTH { Hz::ZERO } else { Hz::from_f64((lowest.as_f64() / 1e6).floor() * 1e6) },
    }
}
