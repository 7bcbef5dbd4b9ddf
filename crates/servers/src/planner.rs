//! Plans what a client asks for, within limits that are tighter than a configuration's.

use std::time::Duration;

use ozyd_audio::{Mode, Settings, Stage, StagePlan};
use ozyd_config::{Chain, View, Wanted};
use ozyd_dsp::{Geometry, Hz, PlanError, Planner};
use ozyd_outputs::{Shape, Stream};
use ozyd_pipeline::Job;
use ozyd_pipeline::view::{self, Pixels, Rows};
use parking_lot::Mutex;

const LONGEST_FILTER: Duration = Duration::from_secs(1);
const MOST_TAPS: u32 = 50_000;
const SLOWEST_IQ: u32 = 100;
const SLOWEST_AUDIO: u32 = 1000;
const PIXELS: std::ops::RangeInclusive<u32> = 16..=32_768;
const LONGEST_ROW: Duration = Duration::from_secs(3600);

/// A stream that is ready to be added.
pub struct Planned {
    pub stream: Stream,
    /// What it costs, as a sample rate.
    pub rate: Hz,
    pub work: Work,
}

pub enum Work {
    Chain { job: Job, stage: Box<StagePlan> },
    View(Rows, Pixels),
}

/// One for each source, so that its clients share their filters.
pub struct ClientPlanner(Mutex<Planner>);

impl ClientPlanner {
    pub fn new(geometry: Geometry) -> Self {
        Self(Mutex::new(Planner::new(geometry).limited(MOST_TAPS, LONGEST_FILTER)))
    }

    /// `center` is that of `receiver`, which must cover `frequency`.
    pub fn plan(&self, receiver: usize, center: Hz, frequency: Hz, wanted: &Wanted) -> Result<Planned, PlanError> {
        match wanted {
            Wanted::Chain(settings) => self.plan_chain(receiver, center, frequency, settings),
            Wanted::View(view) => self.plan_view(receiver, center, frequency, view),
        }
    }

    fn plan_chain(
        &self,
        receiver: usize,
        center: Hz,
        frequency: Hz,
        settings: &Settings,
    ) -> Result<Planned, PlanError> {
        let slowest = if settings.mode == Mode::Iq { SLOWEST_IQ } else { SLOWEST_AUDIO };
        if settings.rate() < slowest {
            let cause = format!("a client's chain cannot run at {} Hz", settings.rate());
            return Err(PlanError::new("sample_rate", cause, format!("use at least {slowest}")));
        }
        let plans = settings.plan(&mut self.0.lock(), receiver, frequency - center)?;
        let Chain { stream, plan, stage, .. } = Chain::new(0, "client".into(), frequency, *settings, plans);
        let (rate, job) = (plan.rate(), Job::Chain { plan, stage: Box::new(Stage::new(stage.clone())) });
        Ok(Planned { stream, rate, work: Work::Chain { job, stage: Box::new(stage) } })
    }

    fn plan_view(&self, receiver: usize, center: Hz, frequency: Hz, view: &View) -> Result<Planned, PlanError> {
        let View { span, pixels: bins, interval } = *view;
        if !PIXELS.contains(&bins) {
            let fix = format!("use {} to {}", PIXELS.start(), PIXELS.end());
            return Err(PlanError::new("pixels", format!("a view cannot have {bins} pixels"), fix));
        } else if !(Hz::new(10)..=Geometry::MAX_RATE).contains(&span) {
            let fix = format!("use 10 Hz to {}", Geometry::MAX_RATE);
            return Err(PlanError::new("span", format!("a view cannot span {span}"), fix));
        } else if interval > LONGEST_ROW {
            return Err(PlanError::new(
                "interval",
                format!("a view's rows cannot last {interval:?}"),
                "use up to an hour",
            ));
        }
        let (rows, pixels) = view::plan(&mut self.0.lock(), receiver, frequency - center, view)?;
        let rate = match &rows {
            Rows::Shared(_) => Hz::from_f64(f64::from(bins) / pixels.interval().as_secs_f64()),
            Rows::Own(zoom) => zoom.chain().rate(),
        };
        let frequency = frequency - span / 2 + span / i64::from(2 * bins);
        let shape = Shape::Spectrum { bins, interval: pixels.interval() };
        Ok(Planned {
            stream: Stream { id: 0, name: "client".into(), frequency, rate: span, shape },
            rate,
            work: Work::View(rows, pixels),
        })
    }
}
