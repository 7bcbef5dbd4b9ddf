//! Errors as JSON.

use axum::Json;
use axum::extract::rejection::JsonRejection;
use axum::http::header::WWW_AUTHENTICATE;
use axum::http::{HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};

use ozyd_runtime::Refusal;

pub struct Problem {
    status: StatusCode,
    pub body: Value,
}

impl Problem {
    pub fn new(status: StatusCode, code: &str, error: impl ToString) -> Self {
        Self { status, body: json!({ "code": code, "error": error.to_string() }) }
    }

    pub fn invalid(error: impl ToString) -> Self {
        Self::new(StatusCode::BAD_REQUEST, "invalid", error)
    }

    /// The whole response, for a connection that is refused before it has asked.
    pub fn to_bytes(&self) -> Vec<u8> {
        let (status, body) = (self.status, self.body.to_string());
        let headers = format!("content-type: application/json\r\ncontent-length: {}\r\nconnection: close", body.len());
        format!("HTTP/1.1 {status}\r\n{headers}\r\n\r\n{body}").into()
    }
}

impl From<Refusal> for Problem {
    fn from(refusal: Refusal) -> Self {
        let status = match refusal {
            Refusal::Invalid(_) | Refusal::Uncovered(_) | Refusal::NotHeld(_) => StatusCode::BAD_REQUEST,
            Refusal::Password(_) => StatusCode::UNAUTHORIZED,
            Refusal::Forbidden(_) | Refusal::Members(_) | Refusal::Banned => StatusCode::FORBIDDEN,
            Refusal::Limit(_) | Refusal::Guessing(_) | Refusal::TimeUp(_) => StatusCode::TOO_MANY_REQUESTS,
            _ => StatusCode::SERVICE_UNAVAILABLE,
        };
        Self::new(status, refusal.code(), refusal)
    }
}

impl From<JsonRejection> for Problem {
    /// The parser's own text may quote the body, and so a password.
    fn from(_: JsonRejection) -> Self {
        Self::invalid("the body must be a short JSON object with this path's keys, sent as application/json")
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let mut response = (self.status, Json(self.body)).into_response();
        if self.status == StatusCode::UNAUTHORIZED {
            let challenge = HeaderValue::from_static("Basic realm=\"ozyd\", charset=\"UTF-8\"");
            response.headers_mut().insert(WWW_AUTHENTICATE, challenge);
        }
        response
    }
}
