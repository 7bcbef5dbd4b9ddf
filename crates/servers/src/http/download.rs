//! `/api/download`: a stretch of one chain, as a file.

use std::time::Duration;

use axum::Extension;
use axum::extract::Query;
use axum::extract::rejection::QueryRejection;
use axum::response::{IntoResponse, Response};
use ozyd_config::{Request, Wanted, quantity};
use ozyd_outputs::file::{Contents, Download};
use ozyd_outputs::{Format, Framing};

use super::Problem;
use super::stream::{Pairs, body, take};
use crate::Client;

const LONGEST: Duration = Duration::from_secs(3600);

pub async fn get(
    Extension(client): Extension<Client>,
    query: Result<Query<Pairs>, QueryRejection>,
) -> Result<Response, Problem> {
    let Query(mut pairs) = query.map_err(Problem::invalid)?;
    let needs = || Problem::invalid("a download needs `start` and `duration`, as in start=-30s&duration=10s");
    let duration = quantity::duration(&take(&mut pairs, "duration").ok_or_else(needs)?).map_err(Problem::invalid)?;
    if duration.is_zero() || duration > LONGEST {
        return Err(Problem::invalid(format!(
            "a download cannot last {duration:?}: give a `duration` of up to an hour"
        )));
    } else if take(&mut pairs, "format").is_some() {
        return Err(Problem::invalid("a download has no `format`: give type=sigmf or type=wav"));
    }
    let kind = take(&mut pairs, "type").map(|text| text.to_lowercase());
    let request = Request::parse(&pairs, Framing::Raw).map_err(Problem::invalid)?;
    let (contents, media_type) = match (request.wanted, kind.as_deref()) {
        (Wanted::View(_), _) => return Err(Problem::invalid("a view cannot be downloaded: give another `mode`")),
        (_, None | Some("sigmf")) => (Contents::Sigmf(request.format), "application/x-tar"),
        (_, Some("wav")) if request.format.is_complex() => (Contents::Wav(request.format), "audio/wav"),
        (_, Some("wav")) => (Contents::Wav(Format::S16), "audio/wav"),
        (_, Some(other)) => return Err(Problem::invalid(format!("`type` cannot be {other:.60}: use sigmf or wav"))),
    };
    let start = request.rewind.ok_or_else(needs)?.start;

    let tap = client.open(Request { format: contents.format(), ..request }).await?;
    let (ring, rate) = (&tap.site().ring, tap.stream().rate);
    let first = ring.rate().rescale(tap.site().index_of(start)?, rate);
    let samples = ((duration.as_secs_f64() * rate.as_f64()).round() as u64).max(1);
    let mut download = Download::new(tap.stream(), contents, (first, ring.utc(first, rate)), samples);
    let disposition = format!("attachment; filename=\"{}\"", download.file_name());
    let headers = [("content-type", media_type.into()), ("content-disposition", disposition)];
    Ok((headers, body(tap, false, move |frames| (download.add(frames), download.is_done()))).into_response())
}
