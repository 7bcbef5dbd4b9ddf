//! A stream that is ready to run. What a client asks for is planned within tighter limits than a configuration.

use std::ops::RangeInclusive;
use std::sync::Arc;
use std::time::Duration;

use ozyd_audio::{Meter, Mode, Settings, Stage};
use ozyd_config::{BandscopeConfig, ChainConfig, SourceConfig, StreamConfig};
use ozyd_dsp::{Geometry, Hz, PlanError, Planner};
use ozyd_outputs::{Shape, StreamInfo};
use ozyd_pipeline::Job;
use ozyd_pipeline::view::{self, Pixels, Rows};
use ozyd_sources::ReceiverId;

use crate::placement::{Placement, placed};
use crate::request::Tuning;
use crate::{Refusal, Source, View, Wanted};

const LONGEST_FILTER: Duration = Duration::from_secs(1);
const MOST_TAPS: u32 = 50_000;
const SLOWEST_IQ: u32 = 100;
const SLOWEST_AUDIO: u32 = 1000;
const PIXELS: RangeInclusive<u32> = 16..=32_768;
const LONGEST_ROW: Duration = Duration::from_secs(3600);

pub(crate) struct Plan {
    pub placement: Placement,
    pub info: StreamInfo,
    pub work: Work,
    /// `None` is what the configuration says.
    pub tuning: Option<Tuning>,
}

pub(crate) enum Work {
    Chain(Job, Box<ChainState>),
    Spectrum(Job),
    View(Rows, Pixels),
    Bandscope(BandscopeConfig),
}

/// A chain as it is tuned now.
#[derive(Clone, Debug)]
pub struct ChainState {
    pub frequency: Hz,
    pub settings: Settings,
    /// In force, from the frequency.
    pub passband: [Hz; 2],
    pub meter: Arc<Meter>,
}

impl Plan {
    pub fn configured(source: &Arc<Source>, config: &SourceConfig, stream: StreamConfig) -> Self {
        let receiver = config.receiver(stream.receiver().unwrap_or(ReceiverId(0)));
        let (center, work) = match stream {
            StreamConfig::Chain(chain) => (chain.center, Work::chain(chain)),
            StreamConfig::Spectrum(spectrum) => (receiver.center, Work::Spectrum(Job::Spectrum(spectrum.plan.clone()))),
            StreamConfig::Bandscope(bandscope) => (receiver.center, Work::Bandscope(bandscope.clone())),
        };
        Self { placement: placed(source, receiver.id, center), info: stream.info().clone(), work, tuning: None }
    }

    /// Designs filters, which takes milliseconds.
    pub fn for_tuning(placement: Placement, tuning: &Tuning) -> Result<Self, Refusal> {
        let Placement { source, receiver, center, .. } = &placement;
        let plan = || plan(&mut source.planner.lock(), *receiver, *center, tuning.frequency, &tuning.wanted);
        let (info, work) = tokio::task::block_in_place(plan)?;
        Ok(Self { placement, info, work, tuning: Some(tuning.clone()) })
    }

    /// Whether the outputs that carry `running` can carry this too.
    pub fn can_follow(&self, running: &StreamInfo) -> bool {
        (self.info.rate, self.info.shape) == (running.rate, running.shape)
    }
}

impl Work {
    fn chain(chain: &ChainConfig) -> Self {
        let stage = Box::new(Stage::new(chain.stage.clone()));
        let (frequency, settings, passband) = (chain.info.frequency, chain.settings, chain.stage.passband);
        let state = Box::new(ChainState { frequency, settings, passband, meter: stage.meter().clone() });
        Self::Chain(Job::Chain { plan: chain.plan.clone(), stage }, state)
    }

    /// What it counts for against `max_rate`.
    pub fn rate(&self, info: &StreamInfo) -> Hz {
        match (self, info.shape) {
            (Self::Chain(Job::Chain { plan, .. }, _), _) => plan.rate(),
            (Self::View(Rows::Own(zoom), _), _) => zoom.chain().rate(),
            (_, Shape::Spectrum { bins, interval }) => Hz::from_f64(f64::from(bins) / interval.as_secs_f64()),
            (_, Shape::Iq { .. } | Shape::Audio) => info.rate,
        }
    }
}

pub(crate) fn client_planner(geometry: Geometry) -> Planner {
    Planner::new(geometry).limited(MOST_TAPS, LONGEST_FILTER)
}

/// Plans what a client wants of a receiver at `center`, and runs nothing. Returns the stream, and its [rate](Work::rate).
pub fn try_plan(geometry: Geometry, center: Hz, frequency: Hz, wanted: &Wanted) -> Result<(StreamInfo, Hz), PlanError> {
    let (info, work) = plan(&mut client_planner(geometry), ReceiverId(0), center, frequency, wanted)?;
    let rate = work.rate(&info);
    Ok((info, rate))
}

fn plan(
    planner: &mut Planner,
    receiver: ReceiverId,
    center: Hz,
    frequency: Hz,
    wanted: &Wanted,
) -> Result<(StreamInfo, Work), PlanError> {
    match *wanted {
        Wanted::Chain(settings) => {
            check_chain(&settings)?;
            let plans = settings.plan(planner, receiver.0, frequency - center)?;
            let chain = ChainConfig::new(0, "client".into(), frequency, center, settings, plans);
            Ok((chain.info.clone(), Work::chain(&chain)))
        }
        Wanted::View(view @ View { span, pixels: bins, .. }) => {
            check_view(&view)?;
            let (rows, pixels) = view::plan(planner, receiver.0, frequency - center, &view)?;
            let (frequency, interval) = (frequency - span / 2 + span / i64::from(2 * bins), pixels.interval());
            let info = StreamInfo {
                id: 0,
                name: "client".into(),
                frequency,
                rate: span,
                shape: Shape::Spectrum { bins, interval },
            };
            Ok((info, Work::View(rows, pixels)))
        }
    }
}

fn check_chain(settings: &Settings) -> Result<(), PlanError> {
    let slowest = if settings.mode == Mode::Iq { SLOWEST_IQ } else { SLOWEST_AUDIO };
    if settings.rate() < slowest {
        let cause = format!("a client's chain cannot run at {} Hz", settings.rate());
        return Err(PlanError::new("sample_rate", cause, format!("use at least {slowest}")));
    }
    Ok(())
}

fn check_view(&View { span, pixels, interval }: &View) -> Result<(), PlanError> {
    if !PIXELS.contains(&pixels) {
        let fix = format!("use {} to {}", PIXELS.start(), PIXELS.end());
        Err(PlanError::new("pixels", format!("a view cannot have {pixels} pixels"), fix))
    } else if !(Hz::new(10)..=Geometry::MAX_RATE).contains(&span) {
        Err(PlanError::new(
            "span",
            format!("a view cannot span {span}"),
            format!("use 10 Hz to {}", Geometry::MAX_RATE),
        ))
    } else if interval > LONGEST_ROW {
        Err(PlanError::new("interval", format!("a view's rows cannot last {interval:?}"), "use up to an hour"))
    } else {
        Ok(())
    }
}
