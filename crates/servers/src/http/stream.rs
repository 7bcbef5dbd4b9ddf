//! `/api/stream`: one chain or view, as a response's body.

use std::time::Duration;

use axum::Extension;
use axum::body::Body;
use axum::http::Uri;
use axum::response::{IntoResponse, Response};
use ozyd_outputs::{Framing, Shape};
use ozyd_protocols::frame;
use ozyd_runtime::Request;
use tokio::sync::mpsc;

use super::problem::Problem;
use super::query;
use ozyd_runtime::{Client, Refusal, StreamReader};

pub async fn get(Extension(client): Extension<Client>, uri: Uri) -> Result<Response, Problem> {
    let query::StreamQuery { request, duration } = query::stream(&uri)?;
    let reader = client.open(request).await?;
    let headers = [
        ("content-type", "application/octet-stream".into()),
        // Or nginx would save it up.
        ("x-accel-buffering", "no".into()),
        ("ozyd-format", reader.request().format.to_string()),
        ("ozyd-rate", reader.info().rate.as_f64().to_string()),
    ];

    let cut = cut(&reader, duration);
    Ok((headers, body(reader, true, cut)).into_response())
}

/// `convert` turns frames into a piece of the body, and says whether that is the last. Unless the body `may_end` with
/// its source, that breaks it off.
pub fn body(
    reader: StreamReader,
    may_end: bool,
    mut convert: impl FnMut(&[u8]) -> (Vec<u8>, bool) + Send + 'static,
) -> Body {
    // A body is not polled while its client stalls, so a task of its own watches over the reader.
    let (sender, mut receiver) = mpsc::channel(1);
    tokio::spawn(async move {
        let pump = async {
            let mut frames = Vec::new();
            loop {
                reader.next(&mut frames).await?;
                let (piece, is_last) = convert(&frames);
                if sender.send(Ok(piece)).await.is_err() || is_last {
                    return Ok(());
                }
            }
        };
        let ending = tokio::select! {
            ending = pump => ending,
            refusal = reader.lost() => Err(refusal),
            () = sender.closed() => Ok(()),
        };
        drop(reader);
        // An error breaks the body off, which a client can tell from its proper end.
        if let Err(refusal) = ending
            && !(may_end && refusal == Refusal::Ended)
        {
            sender.send(Err(refusal)).await.ok();
        }
    });
    Body::from_stream(futures_util::stream::poll_fn(move |context| receiver.poll_recv(context)))
}

/// Bare samples end exactly after `duration`, and frames with the one that completes it.
fn cut(reader: &StreamReader, duration: Option<Duration>) -> impl FnMut(&[u8]) -> (Vec<u8>, bool) + use<> {
    let (&Request { format, framing, .. }, stream) = (reader.request(), reader.info());
    let samples = |time: Duration| match stream.shape {
        Shape::Spectrum { bins, interval } => (time.div_duration_f64(interval).round() * f64::from(bins)) as usize,
        _ => (time.as_secs_f64() * stream.rate.as_f64()).round() as usize,
    };
    let mut left = duration.map_or(usize::MAX, samples);
    move |frames| {
        let mut piece = Vec::with_capacity(frames.len());
        for (frame, whole) in frame::split(frames) {
            let count = frame.samples().min(left);
            let is_whole = framing == Framing::Framed && count > 0;
            piece.extend_from_slice(if is_whole { whole } else { &frame.payload[..count * format.sample_bytes()] });
            left -= if duration.is_some() { count } else { 0 };
        }
        (piece, left == 0)
    }
}
