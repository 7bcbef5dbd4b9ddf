//! A client's stream as programs that expect a radio see it: one that may be off or silent, and tunes over a range.

use std::future::pending;
use std::ops::RangeInclusive;
use std::sync::Arc;
use std::time::Duration;

use ozyd_audio::Settings;
use ozyd_dsp::{Hz, PlanError};
use ozyd_outputs::Framing;
use ozyd_protocols::Format;
use ozyd_runtime::{Request, Wanted};
use tokio::time::{Instant, Interval, MissedTickBehavior, interval};

use ozyd_runtime::{Client, Refusal, Source, StreamReader};

const ZEROS_A_SECOND: u32 = 50;
/// A spare receiver may have come free, or the engine have room again.
const RETRY_EVERY: Duration = Duration::from_secs(1);

/// While it is off, its futures never end.
#[derive(Default)]
pub(crate) struct Tuner {
    reader: Option<StreamReader>,
    /// Never beside a reader.
    silence: Option<Silence>,
}

/// Zeros at the pace of an I/Q stream that was refused.
struct Silence {
    request: Request,
    cause: Refusal,
    pace: Interval,
    retry_at: Instant,
}

pub(crate) enum Next {
    Frames,
    /// So many samples.
    Zeros(usize),
}

impl Tuner {
    /// If this is refused, nothing changes.
    pub async fn tune(&mut self, client: &Client, request: Request) -> Result<(), Refusal> {
        let outcome = match &mut self.reader {
            Some(reader) if *reader.request() == request => Ok(()),
            Some(reader) => reader.retune(request).await,
            None => client.open(request).await.map(|reader| self.take_up(reader)),
        };
        outcome.inspect_err(|refusal| client.server().note_refusal(refusal))
    }

    /// For a client that would take the old stream for the new one: if this is refused, the stream stops.
    pub async fn tune_or_stop(&mut self, client: &Client, request: Request) -> Result<(), Refusal> {
        self.tune(client, request).await.inspect_err(|_| self.stop())
    }

    /// For a client that neither survives a refusal nor retunes unless samples come: it gets zeros until its I/Q can
    /// be had. Zeros have a rate too, so a rate is still refused, and then nothing changes.
    pub async fn tune_or_silence(&mut self, client: &Client, request: Request) -> Result<(), Refusal> {
        match self.tune(client, request.clone()).await {
            Err(refusal @ (Refusal::Limit(_) | Refusal::Invalid(PlanError { key: "sample_rate", .. }))) => Err(refusal),
            Err(cause) => {
                let pace = self.silence.take().map_or_else(Silence::pace, |silence| silence.pace);
                let silence = Silence { request, cause, pace, retry_at: Instant::now() + RETRY_EVERY };
                *self = Self { reader: None, silence: Some(silence) };
                Ok(())
            }
            Ok(()) => Ok(()),
        }
    }

    pub fn stop(&mut self) {
        *self = Self::default();
    }

    fn take_up(&mut self, reader: StreamReader) {
        *self = Self { reader: Some(reader), silence: None };
    }

    pub fn source(&self) -> Option<Arc<Source>> {
        self.reader.as_ref().and_then(StreamReader::source)
    }

    pub fn why_silent(&self) -> Option<&Refusal> {
        self.silence.as_ref().map(|silence| &silence.cause)
    }

    /// As [`StreamReader::next`], but `frames` is left alone while the stream is silent. Nothing is lost if the future is dropped.
    pub async fn next(&mut self, client: &Client, frames: &mut Vec<u8>) -> Result<Next, Refusal> {
        if let Some(silence) = &mut self.silence {
            match silence.retry(client).await {
                Some(reader) => self.take_up(reader),
                None => return Ok(Next::Zeros(silence.next().await)),
            }
        }
        let Some(reader) = &self.reader else { return pending().await };
        reader.next(frames).await.map(|()| Next::Frames)
    }

    pub async fn lost(&self) -> Refusal {
        let Some(reader) = &self.reader else { return pending().await };
        reader.lost().await
    }
}

impl Silence {
    /// A client that has paused gets no burst.
    fn pace() -> Interval {
        let mut pace = interval(Duration::from_secs(1) / ZEROS_A_SECOND);
        pace.set_missed_tick_behavior(MissedTickBehavior::Skip);
        pace
    }

    async fn next(&mut self) -> usize {
        self.pace.tick().await;
        let Wanted::Chain(settings) = self.request.wanted else { unreachable!("only I/Q falls silent") };
        settings.rate().div_ceil(ZEROS_A_SECOND) as usize
    }

    async fn retry(&mut self, client: &Client) -> Option<StreamReader> {
        if Instant::now() < self.retry_at {
            return None;
        }
        self.retry_at = Instant::now() + RETRY_EVERY;
        client.open(self.request.clone()).await.ok()
    }
}

pub(crate) fn iq(frequency: Hz, rate: u32, format: Format, framing: Framing) -> Request {
    Request::new(frequency, Wanted::Chain(Settings { sample_rate: Some(rate), ..Settings::default() }), format, framing)
}

/// Where a client starts: the middle of its first receiver, and that receiver's width as a rate that can be halved.
pub(crate) fn home(client: &Client) -> (Hz, u32) {
    // A reload that removes the one source of a server closes that server, but a client may just have come in.
    let Some(source) = client.sources().into_iter().next() else { return (Hz::ZERO, 16) };
    let [low, high] = source.geometry.span();
    let middle = source.receivers()[0].center + (low + high) / 2;
    (Hz::from_f64(middle.as_f64().round()), ((high - low).as_f64() as u32).next_multiple_of(16))
}

/// From the lowest frequency that can be had to the highest. There may be holes between receivers.
/// The ends are whole hertz, since programs cut them to that and then tune there.
pub(crate) fn range(sources: &[Arc<Source>]) -> RangeInclusive<Hz> {
    let ends: Vec<Hz> = sources.iter().flat_map(|source| source.coverages()).flatten().collect();
    let [low, high] = [ends.iter().min(), ends.iter().max()].map(|end| end.copied().unwrap_or_default());
    Hz::from_f64(low.as_f64().ceil())..=Hz::from_f64(high.as_f64().floor())
}
