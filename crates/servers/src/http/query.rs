//! What a query or a WebSocket's command asks for. No I/O.

use std::time::Duration;

use axum::extract::Query;
use axum::http::Uri;
use ozyd_config::quantity;
use ozyd_outputs::Framing;
use ozyd_outputs::file::Contents;
use ozyd_protocols::Format;
use ozyd_runtime::{Request, Wanted};
use serde_json::{Map, Value};

use super::problem::Problem;
use super::request;
use ozyd_runtime::Refusal;

const LONGEST_DOWNLOAD: Duration = Duration::from_secs(3600);

type Pairs = Vec<(String, String)>;

pub struct StreamQuery {
    pub request: Request,
    /// `None` is without end.
    pub duration: Option<Duration>,
}

pub struct DownloadQuery {
    pub request: Request,
    pub duration: Duration,
    pub contents: Contents,
    pub media_type: &'static str,
}

pub enum Order {
    Tune(Box<Request>),
    Close,
}

pub fn stream(uri: &Uri) -> Result<StreamQuery, Problem> {
    let Query(mut pairs) = Query::try_from_uri(uri).map_err(Problem::invalid)?;
    let duration =
        take(&mut pairs, "duration").map(|text| quantity::duration(&text)).transpose().map_err(Problem::invalid)?;
    let framing = match take(&mut pairs, "framing").map(|text| text.to_lowercase()).as_deref() {
        None | Some("raw") => Framing::Raw,
        Some("framed") => Framing::Framed,
        Some(other) => return Err(Problem::invalid(format!("`framing` cannot be {other:.60}: use raw or framed"))),
    };
    Ok(StreamQuery { request: request::parse(&pairs, framing).map_err(Problem::invalid)?, duration })
}

pub fn download(uri: &Uri) -> Result<DownloadQuery, Problem> {
    let Query(mut pairs) = Query::try_from_uri(uri).map_err(Problem::invalid)?;
    let needs = || Problem::invalid("a download needs `start` and `duration`, as in start=-30s&duration=10s");
    let duration = quantity::duration(&take(&mut pairs, "duration").ok_or_else(needs)?).map_err(Problem::invalid)?;
    if duration.is_zero() || duration > LONGEST_DOWNLOAD {
        return Err(Problem::invalid(format!(
            "a download cannot last {duration:?}: give a `duration` of up to an hour"
        )));
    } else if take(&mut pairs, "format").is_some() {
        return Err(Problem::invalid("a download has no `format`: give type=sigmf or type=wav"));
    }
    let kind = take(&mut pairs, "type").map(|text| text.to_lowercase());
    let request = request::parse(&pairs, Framing::Raw).map_err(Problem::invalid)?;
    let (contents, media_type) = match (request.wanted, kind.as_deref()) {
        (Wanted::View(_), _) => return Err(Problem::invalid("a view cannot be downloaded: give another `mode`")),
        (_, None | Some("sigmf")) => (Contents::Sigmf(request.format), "application/x-tar"),
        (_, Some("wav")) if request.format.is_complex() => (Contents::Wav(request.format), "audio/wav"),
        (_, Some("wav")) => (Contents::Wav(Format::S16), "audio/wav"),
        (_, Some(other)) => return Err(Problem::invalid(format!("`type` cannot be {other:.60}: use sigmf or wav"))),
    };
    request.rewind.ok_or_else(needs)?;
    Ok(DownloadQuery { request: Request { format: contents.format(), ..request }, duration, contents, media_type })
}

/// With the stream's id, if it gives one.
pub fn command(text: &str) -> (Option<u32>, Result<Order, Problem>) {
    let mut keys: Map<_, _> = match serde_json::from_str(text) {
        Ok(keys) => keys,
        Err(error) => return (None, Err(Problem::invalid(format!("a command is a JSON object: {error}")))),
    };
    let id = keys.remove("id").and_then(|id| id.as_u64()?.try_into().ok());
    let order = match (keys.remove("command").as_ref().and_then(Value::as_str), id) {
        (_, None) => Err(Problem::invalid("a command needs an `id`, which is a whole number of 32 bits")),
        (Some("tune"), Some(id)) => tune(id, keys).map_err(Problem::from),
        (Some("close"), _) => Ok(Order::Close),
        _ => Err(Problem::invalid("`command` is \"tune\" or \"close\"")),
    };
    (id, order)
}

fn tune(id: u32, keys: Map<String, Value>) -> Result<Order, Refusal> {
    let pairs = keys.into_iter().filter(|(_, value)| !value.is_null()).map(|(key, value)| (key, as_typed(&value)));
    Ok(Order::Tune(Box::new(Request { id, ..request::parse(&Vec::from_iter(pairs), Framing::Framed)? })))
}

/// As it would stand in a query.
fn as_typed(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Array(items) => Vec::from_iter(items.iter().map(as_typed)).join(","),
        other => other.to_string(),
    }
}

/// Removes a key that is not the request's own.
fn take(pairs: &mut Pairs, key: &str) -> Option<String> {
    pairs.extract_if(.., |(name, _)| name == key).last().map(|(_, value)| value)
}
