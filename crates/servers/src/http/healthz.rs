//! `/healthz`, and `/api/health`, which says the same but always with status 200.

use axum::http::StatusCode;
use axum::{Extension, Json};
use serde_json::{Value, json};

use ozyd_runtime::{Client, Fault, Health};

/// One full disk pauses thousands of outputs.
const MOST_LISTED: usize = 20;

pub async fn probe(Extension(client): Extension<Client>) -> (StatusCode, Json<Value>) {
    let health = client.station().health();
    (if health.is_good() { StatusCode::OK } else { StatusCode::SERVICE_UNAVAILABLE }, Json(describe(&health)))
}

pub async fn get(Extension(client): Extension<Client>) -> Json<Value> {
    Json(describe(&client.station().health()))
}

pub fn describe_fault(Fault { owner, part, condition, reason, .. }: &Fault) -> Value {
    json!({ "owner": owner, "stage": part.to_string(), "state": condition.to_string(), "reason": reason })
}

pub fn describe(health: &Health) -> Value {
    let listed: Vec<_> = health.faults.iter().take(MOST_LISTED).map(describe_fault).collect();
    let unlisted = health.faults.len() - listed.len();
    json!({ "ok": health.is_good(), "verdict": health.to_string(), "faults": listed, "unlisted": unlisted })
}
