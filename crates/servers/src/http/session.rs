//! `/api/session`: who the visitor is and may do, signing in, and signing out. It answers those who are kept out too.

use axum::extract::rejection::JsonRejection;
use axum::extract::{FromRequest, Request};
use axum::http::header::SET_COOKIE;
use axum::response::IntoResponse;
use axum::{Extension, Json};
use ozyd_runtime::{Client, Refusal};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::time::timeout;

use super::cookie;
use super::problem::Problem;

#[derive(Deserialize)]
struct SignIn {
    password: String,
}

pub async fn get(Extension(client): Extension<Client>) -> Json<Value> {
    let (server, config) = (client.server(), client.server().config());
    let (time_left, come_back_in) = match server.time_left(&client) {
        Err(Refusal::TimeUp(wait)) => (None, Some(wait)),
        left => (left.unwrap_or_default(), None),
    };
    Json(json!({
        "role": client.role().to_string(),
        "signed_in": client.signed_in_as().is_some(),
        "has_passwords": config.passwords.all().next().is_some(),
        "past": client.check_past().is_ok(),
        "downloads": client.check_download().is_ok(),
        "spare_receivers": client.check_spare_receivers().is_ok(),
        "time_left": time_left.map(|time| time.as_secs_f64().round()),
        "come_back_in": come_back_in.map(|time| time.as_secs_f64().ceil()),
        "refusal": server.check_place(&client).err().map(|refusal| Problem::from(refusal).body),
    }))
}

pub async fn sign_in(Extension(client): Extension<Client>, request: Request) -> Result<impl IntoResponse, Problem> {
    let headers = request.headers().clone();
    // Anybody can come this far, so one who never finishes the body must not stay for ever.
    let body = timeout(client.server().config().limits.handshake, Json::from_request(request, &())).await;
    let body: Result<Json<SignIn>, JsonRejection> = body.map_err(|_| Problem::invalid("the body came too slowly"))?;
    let role = client.sign_in(&body?.password).inspect_err(|refusal| client.server().note_refusal(refusal))?;
    Ok(([(SET_COOKIE, cookie::grant(&client, role, &headers))], get(Extension(client)).await))
}

pub async fn sign_out(Extension(client): Extension<Client>) -> impl IntoResponse {
    client.set_signed_in_as(None);
    ([(SET_COOKIE, cookie::revoke(&client))], get(Extension(client)).await)
}
