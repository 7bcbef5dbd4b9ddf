//! A client's stream as programs that expect a radio see it: one that may be off, and tunes over a range.

use std::future::pending;
use std::ops::RangeInclusive;
use std::sync::Arc;

use ozyd_audio::Settings;
use ozyd_config::{Request, Wanted};
use ozyd_dsp::Hz;
use ozyd_outputs::{Format, Framing};

use crate::{Client, Refusal, Site, Tap};

/// As far as any radio's spare receiver goes: half the rate of its ADC.
const SPARE_RANGE: RangeInclusive<Hz> = Hz::ZERO..=Hz::new(61_440_000);

/// While it is off, its futures never end.
#[derive(Default)]
pub(crate) struct Dial(pub Option<Tap>);

impl Dial {
    /// If this is refused, nothing changes.
    pub async fn tune(&mut self, client: &Client, request: Request) -> Result<(), Refusal> {
        let outcome = match &mut self.0 {
            Some(tap) if *tap.request() == request => Ok(()),
            Some(tap) => tap.retune(request).await,
            None => client.open(request).await.map(|tap| self.0 = Some(tap)),
        };
        outcome.inspect_err(|refusal| client.door().note_refusal(refusal))
    }

    /// For a client that would take the old stream for the new one: if this is refused, the stream stops.
    pub async fn tune_or_stop(&mut self, client: &Client, request: Request) -> Result<(), Refusal> {
        self.tune(client, request).await.inspect_err(|_| self.0 = None)
    }

    pub async fn next(&self, frames: &mut Vec<u8>) -> Result<(), Refusal> {
        let Some(tap) = &self.0 else { return pending().await };
        tap.next(frames).await
    }

    pub async fn lost(&self) -> Refusal {
        let Some(tap) = &self.0 else { return pending().await };
        tap.lost().await
    }
}

pub(crate) fn iq(frequency: Hz, rate: u32, format: Format, framing: Framing) -> Request {
    Request::new(frequency, Wanted::Chain(Settings { sample_rate: Some(rate), ..Settings::default() }), format, framing)
}

/// Where a client starts: the middle of its first receiver, and that receiver's width as a rate that can be halved.
pub(crate) fn home(client: &Client) -> (Hz, u32) {
    // A reload that removes the one source of a server closes that server, but a client may just have come in.
    let Some(site) = client.sites().into_iter().next() else { return (Hz::ZERO, 16) };
    let [low, high] = site.geometry.span();
    let middle = site.receivers()[0].center + (low + high) / 2;
    (Hz::from_f64(middle.as_f64().round()), ((high - low).as_f64() as u32).next_multiple_of(16))
}

/// From the lowest frequency that can be had to the highest. There may be holes between receivers.
pub(crate) fn range(sites: &[Arc<Site>]) -> RangeInclusive<Hz> {
    let spares = |site: &Site| site.spares.is_some().then_some([*SPARE_RANGE.start(), *SPARE_RANGE.end()]);
    let ends: Vec<Hz> =
        sites.iter().flat_map(|site| site.coverages().into_iter().chain(spares(site))).flatten().collect();
    let [low, high] = [ends.iter().min(), ends.iter().max()].map(|end| end.copied().unwrap_or_default());
    low..=high
}
