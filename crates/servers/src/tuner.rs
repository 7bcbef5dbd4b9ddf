//! A client's stream as programs that expect a radio see it: one that may be off or silent, and tunes over a range.

use std::future::pending;
use std::ops::RangeInclusive;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use ozyd_audio::Settings;
use ozyd_dsp::{Hz, PlanError};
use ozyd_outputs::Framing;
use ozyd_protocols::Format;
use ozyd_protocols::frame::{self, Flags, Header};
use ozyd_runtime::{Request, Wanted};
use tokio::time::{Instant, Interval, MissedTickBehavior, interval};

use ozyd_runtime::{Client, Refusal, Source, StreamReader};

use crate::requests;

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

/// Zeros at the pace of a chain that was refused.
struct Silence {
    request: Request,
    /// It is tried before `request`.
    preferred: Option<Request>,
    cause: Refusal,
    pace: Interval,
    retry_at: Instant,
}

pub(crate) enum Next {
    Frames,
    /// So many samples.
    Zeros(usize),
}

/// A chain's samples as floats, or a view's row.
pub(crate) struct Block {
    pub values: Vec<f32>,
    /// `None` for the zeros of a silent stream.
    pub header: Option<Header>,
}

impl Block {
    pub fn has(&self, flag: Flags) -> bool {
        self.header.is_some_and(|header| header.flags.contains(flag))
    }

    /// The silence of an outage has no time either.
    pub fn utc(&self) -> Option<Timestamp> {
        Some(self.header?.utc).filter(|&utc| utc != Timestamp::UNIX_EPOCH)
    }

    /// What an S-meter shows: dBm, or dBFS if the source is not calibrated.
    pub fn level(&self) -> Option<f32> {
        self.header.filter(|_| !self.has(Flags::GAP))?.levels.signal_dbfs
    }
}

impl Tuner {
    /// If this is refused, nothing changes.
    pub async fn tune(&mut self, client: &Client, request: Request) -> Result<(), Refusal> {
        self.try_to_tune(client, request).await.inspect_err(|refusal| note(client, refusal))
    }

    /// A stream that has been closed, since its spare receiver followed another, is opened anew.
    async fn try_to_tune(&mut self, client: &Client, request: Request) -> Result<(), Refusal> {
        match self.reader.as_mut().filter(|reader| reader.source().is_some()) {
            Some(reader) if *reader.request() == request => Ok(()),
            Some(reader) => reader.retune(request).await,
            None => client.open(request).await.map(|reader| self.take_up(reader)),
        }
    }

    /// For a client that would take the old stream for the new one: if this is refused, the stream stops.
    pub async fn tune_or_stop(&mut self, client: &Client, request: Request) -> Result<(), Refusal> {
        self.tune(client, request).await.inspect_err(|_| self.stop())
    }

    /// For a client that neither survives a refusal nor retunes unless samples come: it gets zeros until its chain
    /// can be had. Zeros have a rate too, so a rate is still refused, and then nothing changes.
    pub async fn tune_or_silence(&mut self, client: &Client, request: Request) -> Result<(), Refusal> {
        if self.silence.as_ref().is_some_and(|silence| silence.request == request) {
            return Ok(());
        }
        match self.tune(client, request.clone()).await {
            Err(refusal @ (Refusal::Limit(_) | Refusal::Invalid(PlanError { key: "sample_rate", .. }))) => Err(refusal),
            Err(cause) => {
                self.fall_silent(request, cause);
                Ok(())
            }
            Ok(()) => Ok(()),
        }
    }

    /// As [`Self::tune_or_silence`], for I/Q with the flat band of a real radio wherever a receiver covers all of that.
    pub async fn tune_wide_iq(&mut self, client: &Client, frequency: Hz, rate: u32) -> Result<(), Refusal> {
        let (wide, usual) = (requests::wide_iq(frequency, rate), iq(frequency, rate, Format::Cf32, Framing::Raw));
        let is_tuned = self.request().is_some_and(|request| *request == usual);
        if !is_tuned && self.try_to_tune(client, wide.clone()).await.is_ok() {
            return Ok(());
        }
        self.tune_or_silence(client, usual).await?;
        if let Some(silence) = &mut self.silence {
            silence.preferred = Some(wide);
        }
        Ok(())
    }

    fn request(&self) -> Option<&Request> {
        self.reader.as_ref().map(StreamReader::request).or(self.silence.as_ref().map(|silence| &silence.request))
    }

    fn fall_silent(&mut self, request: Request, cause: Refusal) {
        let pace = self.silence.take().map_or_else(Silence::pace, |silence| silence.pace);
        let silence = Silence { request, preferred: None, cause, pace, retry_at: Instant::now() + RETRY_EVERY };
        *self = Self { reader: None, silence: Some(silence) };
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

    /// As [`Self::next`], in floats. A chain that is taken away falls silent until it can be had again, so for a chain
    /// the only error is a client that is too slow.
    pub async fn samples(&mut self, client: &Client) -> Result<Vec<Block>, Refusal> {
        let mut frames = Vec::new();
        let next = self.next(client, &mut frames).await.inspect_err(|cause| note(client, cause));
        let request = self.request().expect("one that is off gives nothing");
        Ok(match next {
            Ok(Next::Frames) => frame::split(&frames)
                .map(|(frame, _)| Block { values: frame.values().collect(), header: Some(frame.header) })
                .collect(),
            Ok(Next::Zeros(count)) => vec![Block { values: vec![0.0; count * request.format.parts()], header: None }],
            Err(cause) if cause == Refusal::TooSlow || matches!(request.wanted, Wanted::View(_)) => return Err(cause),
            Err(cause) => {
                self.fall_silent(request.clone(), cause);
                Vec::new()
            }
        })
    }

    /// What to add to the dBFS of `block` for dBm, if its source is calibrated.
    pub fn dbm_offset(&self, block: &Block) -> Option<f64> {
        let (ring, header) = (&self.source()?.ring, block.header?);
        ring.gain(header.rate.rescale(header.index, ring.rate())).0.dbm_offset()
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
        let Wanted::Chain(settings) = self.request.wanted else { unreachable!("only a chain falls silent") };
        settings.rate().div_ceil(ZEROS_A_SECOND) as usize
    }

    async fn retry(&mut self, client: &Client) -> Option<StreamReader> {
        if Instant::now() < self.retry_at {
            return None;
        }
        self.retry_at = Instant::now() + RETRY_EVERY;
        for request in self.preferred.iter().chain([&self.request]) {
            if let Ok(reader) = client.open(request.clone()).await {
                return Some(reader);
            }
        }
        None
    }
}

/// A client whose stream has simply come to its end was not turned away.
fn note(client: &Client, refusal: &Refusal) {
    if *refusal != Refusal::Ended {
        client.server().note_refusal(refusal);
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
