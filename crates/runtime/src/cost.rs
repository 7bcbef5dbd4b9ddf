//! What a client's stream is expected to cost in each stage, before it has run. The figures are those of a modest
//! processor. What they get wrong shows in the measured load within seconds, and until then [`crate::overload`] guards.

use std::iter::Sum;
use std::ops::Add;
use std::time::Duration;

use ozyd_dsp::Hz;
use ozyd_outputs::tcp::BACKLOG;
use ozyd_outputs::{Shape, StreamInfo};
use ozyd_pipeline::Job;
use ozyd_pipeline::view::Rows;
use ozyd_protocols::Format;

use crate::Source;
use crate::plan::{Plan, Work};

/// Seconds for a point of a transform on the CPU and on a GPU, and for the engine to pass one sample on.
const CPU_POINT: f64 = 6e-9;
const GPU_POINT: f64 = 0.2e-9;
const COPY: f64 = 2e-9;
/// Seconds of the dispatch thread for each block of a stream, and for each sample of I/Q, of audio and of a zoomed view.
const DISPATCH_BLOCK: f64 = 2e-6;
const IQ_SAMPLE: f64 = 5e-9;
const AUDIO_SAMPLE: f64 = 15e-9;
const ZOOM_SAMPLE: f64 = 40e-9;
/// Seconds to write one block to a socket, and each byte of it.
const WRITE: f64 = 8e-6;
const WRITE_BYTE: f64 = 1e-9;
/// Copies of a block that are under way between the engine and a client's queue.
const BLOCK_COPIES: f64 = 12.0;
/// Those that a replay's own engine makes of the source's block.
const REPLAY_COPIES: f64 = 4.0;
const SAMPLE_BYTES: f64 = 8.0;
/// A fast stream gets less than [`BACKLOG`], so that a stalled client holds no more than this twice over.
const BACKLOG_BYTES: f64 = (16 << 20) as f64;

/// Times are shares of one core, or of the GPU.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Cost {
    pub engine: f64,
    pub dispatch: f64,
    pub delivery: f64,
    pub bytes: f64,
}

/// How far a client may fall behind.
pub(crate) fn backlog(info: &StreamInfo, format: Format) -> Duration {
    BACKLOG.min(Duration::from_secs_f64(BACKLOG_BYTES / info.bytes_per_second(format)))
}

impl Cost {
    pub fn of(plan: &Plan, format: Format) -> Self {
        let (source, rate) = (&plan.placement.source, plan.work.rate(&plan.info));
        let blocks = source.geometry.block_time().as_secs_f64().recip();
        let (points, sample) = match &plan.work {
            Work::Chain(Job::Chain { plan: chain, .. }, _) => (
                chain.filter.work() as f64 * blocks,
                if plan.info.shape == Shape::Audio { AUDIO_SAMPLE } else { IQ_SAMPLE },
            ),
            Work::View(Rows::Own(zoom), _) => (zoom.chain().filter.work() as f64 * blocks, ZOOM_SAMPLE),
            // The engine's part of a wide view is shared, and there can be only a few of those.
            _ => (0.0, AUDIO_SAMPLE),
        };
        let mut cost = Self::estimate(source, rate, points, sample, plan.info.bytes_per_second(format));
        cost.bytes += plan.placement.past.map_or(0.0, |_| REPLAY_COPIES * SAMPLE_BYTES * source.geometry.size as f64);
        cost
    }

    /// The least that a chain at `rate` can cost, which is known without designing its filter.
    pub fn at_least(source: &Source, rate: Hz, format: Format) -> Self {
        Self::estimate(source, rate, rate.as_f64(), IQ_SAMPLE, rate.as_f64() * format.sample_bytes() as f64)
    }

    /// `points` and `bytes` are in a second, and `sample` is the dispatch thread's time for one.
    fn estimate(source: &Source, rate: Hz, points: f64, sample: f64, bytes: f64) -> Self {
        let (rate, block) = (rate.as_f64(), source.geometry.block_time().as_secs_f64());
        let point = if source.gauges().is_on_gpu() { GPU_POINT } else { CPU_POINT };
        Self {
            engine: points * point + rate * COPY,
            dispatch: DISPATCH_BLOCK / block + rate * sample,
            delivery: WRITE / block + bytes * WRITE_BYTE,
            bytes: 2.0 * BACKLOG_BYTES.min(bytes * BACKLOG.as_secs_f64()) + BLOCK_COPIES * SAMPLE_BYTES * rate * block,
        }
    }

    pub fn time(self) -> f64 {
        self.engine + self.dispatch + self.delivery
    }
}

impl Add for Cost {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            engine: self.engine + other.engine,
            dispatch: self.dispatch + other.dispatch,
            delivery: self.delivery + other.delivery,
            bytes: self.bytes + other.bytes,
        }
    }
}

impl Sum for Cost {
    fn sum<I: Iterator<Item = Self>>(costs: I) -> Self {
        costs.fold(Self::default(), Add::add)
    }
}
