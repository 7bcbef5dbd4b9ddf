//! `/api/stream`: one chain or view, as a response's body.

use std::time::Duration;

use axum::Extension;
use axum::body::Body;
use axum::extract::Query;
use axum::extract::rejection::QueryRejection;
use axum::response::{IntoResponse, Response};
use ozyd_config::{Request, quantity};
use ozyd_outputs::{Framing, Shape, frame};
use tokio::sync::mpsc;

use super::Problem;
use crate::{Client, Refusal, Tap};

type Pairs = Vec<(String, String)>;

pub async fn get(
    Extension(client): Extension<Client>,
    query: Result<Query<Pairs>, QueryRejection>,
) -> Result<Response, Problem> {
    let Query(mut pairs) = query.map_err(Problem::invalid)?;
    let mut take = |key| pairs.extract_if(.., |(name, _)| name == key).last().map(|(_, value)| value);
    let duration = take("duration").map(|text| quantity::duration(&text)).transpose().map_err(Problem::invalid)?;
    let framing = match take("framing").map(|text| text.to_lowercase()).as_deref() {
        None | Some("raw") => Framing::Raw,
        Some("framed") => Framing::Framed,
        Some(other) => return Err(Problem::invalid(format!("`framing` cannot be {other:.60}: use raw or framed"))),
    };
    let tap = client.open(Request::parse(&pairs, framing).map_err(Problem::invalid)?).await?;
    let headers = [
        ("content-type", "application/octet-stream".into()),
        // Or nginx would save it up.
        ("x-accel-buffering", "no".into()),
        ("ozyd-format", tap.request().format.to_string()),
        ("ozyd-rate", tap.stream().rate.as_f64().to_string()),
    ];

    // A body is not polled while its client stalls, so a task of its own watches over the tap.
    let (sender, mut receiver) = mpsc::channel(1);
    tokio::spawn(async move {
        let ending = tokio::select! {
            ending = pump(&tap, duration, &sender) => ending,
            refusal = tap.lost() => Err(refusal),
            () = sender.closed() => Ok(()),
        };
        drop(tap);
        // An error breaks the body off, which a client can tell from its proper end.
        if let Err(refusal) = ending
            && refusal != Refusal::Ended
        {
            sender.send(Err(refusal)).await.ok();
        }
    });
    let body = futures_util::stream::poll_fn(move |context| receiver.poll_recv(context));
    Ok((headers, Body::from_stream(body)).into_response())
}

/// Bare samples end exactly after `duration`, and frames with the one that completes it.
async fn pump(
    tap: &Tap,
    duration: Option<Duration>,
    body: &mpsc::Sender<Result<Vec<u8>, Refusal>>,
) -> Result<(), Refusal> {
    let (Request { format, framing, .. }, stream) = (tap.request(), tap.stream());
    let samples = |time: Duration| match stream.shape {
        Shape::Spectrum { bins, interval } => (time.div_duration_f64(interval).round() * f64::from(bins)) as usize,
        _ => (time.as_secs_f64() * stream.rate.as_f64()).round() as usize,
    };
    let (mut left, mut frames) = (duration.map_or(usize::MAX, samples), Vec::new());
    while left > 0 {
        tap.next(&mut frames).await?;
        let mut piece = Vec::with_capacity(frames.len());
        for (frame, whole) in frame::split(&frames) {
            let count = frame.samples().min(left);
            let is_whole = *framing == Framing::Framed && count > 0;
            piece.extend_from_slice(if is_whole { whole } else { &frame.payload[..count * format.sample_bytes()] });
            left -= if duration.is_some() { count } else { 0 };
        }
        body.send(Ok(piece)).await.map_err(|_| Refusal::Ended)?;
    }
    Ok(())
}
