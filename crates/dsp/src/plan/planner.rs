//! Checks a chain, picks its stages, and designs each distinct filter once.

use std::collections::HashMap;
use std::ops::RangeInclusive;
use std::sync::{Arc, Weak};
use std::time::Duration;

use super::{ChainPlan, ChainSpec, Coarse, FilterPlan, Mixer, PlanError, Resampler, Sharp, SpectrumPlan, SpectrumSpec};
use crate::kaiser::Edge;
use crate::{Geometry, Hz, smooth};

/// Single-precision rounding lies not far under the upper end.
const STOPBAND_DB: RangeInclusive<f64> = 20.0..=130.0;
/// A shallower design would ripple by more than 0.01 dB in the passband.
const SHALLOWEST_DESIGN_DB: f64 = 80.0;
/// The ripples of a filter's two edges can add up; in a sampled filter, so can those of their images.
const COARSE_MARGIN_DB: f64 = 4.0;
const SHARP_MARGIN_DB: f64 = 8.0;
/// For one edge of one stage: four of them keep within 0.01 dB.
const DROOP: f64 = 2.5e-4;
const MOST_TAPS: f64 = 4e6;
const MOST_PARTITIONS: f64 = 6_000.0;
/// Of a chain, in one block.
const MOST_SAMPLES: usize = 1 << 24;

/// A chain's rate, passband, transition and depth, and the room between its passband and the receiver's edge.
type FilterKey = (u32, [Hz; 2], Hz, u64, Hz);

/// Plans the chains and spectra of one source.
pub struct Planner {
    geometry: Geometry,
    filters: HashMap<FilterKey, Weak<FilterPlan>>,
    most_taps: f64,
    longest_seconds: f64,
}

impl Planner {
    pub fn new(geometry: Geometry) -> Self {
        let longest_seconds = MOST_PARTITIONS * geometry.block_time().as_secs_f64();
        Self { geometry, filters: HashMap::new(), most_taps: MOST_TAPS, longest_seconds }
    }

    /// Also refuses filters with more taps than this, or that last longer.
    pub fn limited(self, taps: u32, longest: Duration) -> Self {
        let longest_seconds = self.longest_seconds.min(longest.as_secs_f64());
        Self { most_taps: self.most_taps.min(taps.into()), longest_seconds, ..self }
    }

    pub fn geometry(&self) -> &Geometry {
        &self.geometry
    }

    pub fn chain(&mut self, spec: &ChainSpec) -> Result<ChainPlan, PlanError> {
        self.check(spec)?;
        let [bottom, top] = self.geometry.span().map(|end| end - spec.offset);
        // Room beyond what any edge needs must not set equal filters apart.
        let guard = self.geometry.span()[1] - self.geometry.coverage()[1];
        let room = (spec.passband[0] - bottom).min(top - spec.passband[1]).min(spec.transition.max(guard));
        let key = (spec.rate, spec.passband, spec.transition, spec.stopband_db.to_bits(), room);
        let filter = match self.filters.get(&key).and_then(Weak::upgrade) {
            Some(filter) => filter,
            None => {
                let filter = Arc::new(self.design(spec, room.as_f64())?);
                // Only when the table is about to grow, or planning many filters would take quadratic time.
                if self.filters.len() == self.filters.capacity() {
                    self.filters.retain(|_, filter| filter.strong_count() > 0);
                }
                self.filters.insert(key, Arc::downgrade(&filter));
                filter
            }
        };
        let tuning = Mixer::new(&self.geometry, &filter.coarse, spec.offset);
        Ok(ChainPlan { spec: *spec, geometry: self.geometry, filter, tuning })
    }

    pub fn spectrum(&mut self, spec: &SpectrumSpec) -> Result<SpectrumPlan, PlanError> {
        self.check_receiver(spec.receiver)?;
        SpectrumPlan::new(&self.geometry, spec)
    }

    fn check_receiver(&self, receiver: usize) -> Result<(), PlanError> {
        let count = self.geometry.receivers();
        if receiver >= count {
            let cause = format!("there is no receiver rx{}", receiver + 1);
            return Err(PlanError::new("receiver", cause, format!("the source has {count}")));
        }
        Ok(())
    }

    fn check(&self, spec: &ChainSpec) -> Result<(), PlanError> {
        self.check_receiver(spec.receiver)?;
        let refuse = |key, cause: String, fix: String| Err(PlanError::new(key, cause, fix));
        let (rate, [low, high], transition) = (Hz::new(spec.rate.into()), spec.passband, spec.transition);
        let fastest =
            Geometry::MAX_RATE.min(Hz::new((MOST_SAMPLES as f64 / self.geometry.block_time().as_secs_f64()) as i64));
        if rate < Hz::new(1) || rate > fastest {
            return refuse("sample_rate", format!("a chain cannot run at {rate}"), format!("use 1 Hz to {fastest}"));
        }
        if !STOPBAND_DB.contains(&spec.stopband_db) {
            let fix = format!("use {} to {}", STOPBAND_DB.start(), STOPBAND_DB.end());
            return refuse("stopband_db", format!("a stop band of {} dB is out of range", spec.stopband_db), fix);
        }
        if low >= high {
            let cause = format!("the passband from {low} to {high} is empty");
            return refuse("passband", cause, "give the lower end first, as in [-3000, -200]".into());
        }
        if transition <= Hz::ZERO {
            let cause = format!("no filter has a transition of {transition}");
            return refuse("transition", cause, format!("use a positive one, such as {}", rate / 10));
        }
        let reach = low.abs().max(high.abs());
        if reach + transition > rate / 2 {
            let needed = ((reach + transition) * 2).as_f64().ceil();
            let cause = format!("the filter reaches {}, but {rate} holds only ±{}", reach + transition, rate / 2);
            return if reach < rate / 2 {
                refuse(
                    "transition",
                    cause,
                    format!("use a transition of at most {}, or a sample_rate of at least {needed}", rate / 2 - reach),
                )
            } else {
                refuse("passband", cause, format!("narrow the passband, or use a sample_rate of at least {needed}"))
            };
        }
        let [bottom, top] = self.geometry.coverage();
        if spec.offset + low < bottom || spec.offset + high > top {
            let (from, to) = (spec.offset + low, spec.offset + high);
            let cause =
                format!("the passband lies {from} to {to} from the centre of a receiver that covers {bottom} to {top}");
            return refuse("frequency", cause, "move the receiver's center, or narrow the passband".into());
        }
        Ok(())
    }

    fn design(&self, spec: &ChainSpec, room: f64) -> Result<FilterPlan, PlanError> {
        let geometry = &self.geometry;
        let depth = spec.stopband_db.max(SHALLOWEST_DESIGN_DB);
        let edge = Edge::new(depth + COARSE_MARGIN_DB, DROOP);
        let (passband, transition) = (spec.passband.map(Hz::as_f64), spec.transition.as_f64());
        let width = passband[1] - passband[0];
        let rate_of = |size: usize| size as f64 * geometry.bin_width();
        // The coarse filter's skirts may alias, but only into the stop band of the sharp one.
        let fits = |&size: &usize| {
            let sharpest = Coarse::sharpest(geometry, &edge, size);
            sharpest <= room && (sharpest <= transition || width + transition + sharpest <= rate_of(size))
        };
        let exact = geometry.inverse_size_for(Hz::new(spec.rate.into())).filter(fits);
        let size = exact.unwrap_or_else(|| {
            let reach = passband[0].abs().max(passband[1].abs()) + transition.min(room);
            let sizes = smooth::up_to(4 * MOST_SAMPLES).into_iter().map(|n| n * 2 * geometry.grain());
            sizes
                .filter(fits)
                .find(|&size| reach <= Resampler::OCCUPIED * rate_of(size))
                .expect("the guard leaves room for an edge")
        });

        let sharpest = Coarse::sharpest(geometry, &edge, size);
        let coarse = Coarse::new(geometry, &edge, size, passband, transition.min(room).max(sharpest));
        let sharp = (transition < sharpest).then(|| {
            let edge = Edge::new(depth + SHARP_MARGIN_DB, DROOP);
            let longest = (self.most_taps / rate_of(size)).min(self.longest_seconds);
            let narrowest = Hz::from_f64((edge.width() / longest * 1e3).ceil() / 1e3);
            if spec.transition < narrowest {
                let cause = format!("a transition of {} needs too long a filter", spec.transition);
                return Err(PlanError::new("transition", cause, format!("use at least {narrowest}")));
            }
            Ok(Sharp::new(edge.kernel(passband, transition), rate_of(size), coarse.hop))
        });
        let resampler = exact.is_none().then(|| {
            let [from, to] = [geometry.rate, Hz::new(spec.rate.into())].map(|rate| i128::from(rate.microhertz()));
            Resampler::new(from * size as i128, to * geometry.size as i128)
        });
        Ok(FilterPlan { sharp: sharp.transpose()?, coarse, resampler })
    }
}
