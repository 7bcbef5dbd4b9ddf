//! `/healthz`.

use axum::http::StatusCode;
use axum::{Extension, Json};
use serde_json::{Value, json};

use crate::{Client, Fault};

/// One full disk pauses thousands of outputs.
const MOST_LISTED: usize = 20;

pub async fn get(Extension(client): Extension<Client>) -> (StatusCode, Json<Value>) {
    let faults = client.faults();
    let list = |fault: &Fault| json!({ "owner": fault.owner, "stage": fault.stage, "state": fault.state });
    let listed: Vec<_> = faults.iter().take(MOST_LISTED).map(list).collect();
    let body = json!({ "ok": faults.is_empty(), "faults": listed, "unlisted": faults.len() - listed.len() });
    (if faults.is_empty() { StatusCode::OK } else { StatusCode::SERVICE_UNAVAILABLE }, Json(body))
}
