//! Feeds made-up signals through a ring and an engine, as a source would, and keeps what comes out.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use ozyd_dsp::combine::Program;
use ozyd_dsp::{
    ChainPlan, ChainSpec, Complex64, Encoding, Geometry, Hz, Latency, Layout, Planner, SpectrumPlan, SpectrumSpec,
    widened,
};
use ozyd_engine::{Backend, CpuBackend, Engine, EngineError, InstructionSet, Step, StreamId};
use ozyd_ring::{Flags, Pace, Reader, Ring, Writer};
use rand::rngs::SmallRng;
use rand::{RngCore, SeedableRng};

use crate::Failure;

/// Makes the back end under test.
pub type Open<'a> = dyn Fn(&Geometry, &Arc<Ring>) -> Result<Box<dyn Backend>, EngineError> + Sync + 'a;

pub fn open_cpu(geometry: &Geometry, _: &Arc<Ring>) -> Result<Box<dyn Backend>, EngineError> {
    Ok(Box::new(CpuBackend::new(*geometry)))
}

/// The CPU back end, kept to one instruction set.
pub fn open_cpu_using(set: InstructionSet) -> Box<Open<'static>> {
    Box::new(move |geometry, _| Ok(Box::new(CpuBackend::using(set, *geometry))))
}

/// Frames of full-scale white noise.
pub fn noise_frames(layout: &Layout, samples: usize) -> Vec<u8> {
    let mut frames = vec![0; samples.div_ceil(layout.rows) * layout.frame_bytes];
    SmallRng::seed_from_u64(samples as u64).fill_bytes(&mut frames);
    if matches!(layout.encoding, Encoding::Cf32 | Encoding::F32) {
        let words = frames.as_chunks_mut::<4>().0;
        words.iter_mut().for_each(|word| *word = (i32::from_le_bytes(*word) as f32 / 2f32.powi(31)).to_le_bytes());
    }
    frames
}

#[derive(Clone, Copy)]
pub struct Rig<'a> {
    open: &'a Open<'a>,
    pub(crate) latency: Latency,
    /// Samples that a ring keeps, beyond a few blocks.
    history: usize,
}

impl<'a> Rig<'a> {
    pub fn new(open: &'a Open<'a>, latency: Latency) -> Self {
        Self { open, latency, history: 0 }
    }

    pub(crate) fn keeping(self, history: usize) -> Self {
        Self { history, ..self }
    }

    /// Another back end for `run`.
    pub(crate) fn backend(&self, run: &Run) -> Result<Box<dyn Backend>, EngineError> {
        (self.open)(&run.geometry, run.writer.ring())
    }

    pub(crate) fn source(&self, layout: Layout, rate: Hz) -> Result<Run, Failure> {
        self.combining(layout, rate, &[])
    }

    /// With a computed receiver for each of `expressions`. All receivers go by `rx` and their number.
    pub(crate) fn combining(&self, layout: Layout, rate: Hz, expressions: &[&str]) -> Result<Run, Failure> {
        let geometry = Geometry { computed: expressions.len(), ..Geometry::new(layout, rate, self.latency)? };
        let names: Vec<_> = (1..=geometry.receivers()).map(|number| format!("rx{number}")).collect();
        let names: Vec<_> = names.iter().map(String::as_str).collect();
        let programs: Result<Vec<_>, _> = expressions.iter().map(|text| Program::compile(text, &names)).collect();
        // Small, so that every check makes it wrap.
        let samples = 9 * (geometry.hop + layout.rows) + self.history;
        let (writer, ring) = Ring::create(layout, rate, samples as u64, Pace::Live)?;
        let mut engine = Engine::new(Reader::new(ring.clone()), geometry, (self.open)(&geometry, &ring)?);
        engine.combine(&programs?);
        Ok(Run { geometry, writer, engine, planner: Planner::new(geometry), chains: Vec::new(), spectra: Vec::new() })
    }

    pub(crate) fn ozy(&self, rate: i64) -> Result<Run, Failure> {
        self.source(Layout::ozy(1), Hz::new(rate))
    }
}

/// What a chain delivered, since the last outage if there was one.
pub(crate) struct Chain {
    id: StreamId,
    pub plan: ChainPlan,
    pub first: Option<i64>,
    pub samples: Vec<Complex64>,
}

impl Chain {
    pub fn indices(&self) -> Range<i64> {
        let first = self.first.unwrap_or(0);
        first..first + self.samples.len() as i64
    }

    /// The indices whose filters saw nothing from outside the source's `samples`.
    pub fn settled(&self, samples: Range<u64>) -> Range<i64> {
        let edge = (self.plan.delay().as_secs_f64() * self.plan.rate().as_f64()).ceil() as i64 + 1;
        let index = |sample| self.plan.geometry.rate.rescale(sample, self.plan.rate()) as i64;
        index(samples.start) + edge..index(samples.end) - edge
    }

    /// Empty if any of `indices` was not delivered.
    pub fn at(&self, indices: Range<i64>) -> &[Complex64] {
        let first = self.indices().start;
        self.samples.get((indices.start - first) as usize..(indices.end - first) as usize).unwrap_or_default()
    }

    pub fn describe(&self) -> String {
        let ChainSpec { rate, passband: [low, high], transition, .. } = self.plan.spec;
        format!("{rate} S/s from {}, {low} to {high} ± {transition}", self.plan.geometry.rate)
    }
}

pub(crate) struct Spectrum {
    pub id: StreamId,
    pub plan: SpectrumPlan,
    pub rows: BTreeMap<u64, Vec<f32>>,
}

pub(crate) struct Run {
    pub geometry: Geometry,
    pub writer: Writer,
    pub engine: Engine,
    planner: Planner,
    pub chains: Vec<Chain>,
    pub spectra: Vec<Spectrum>,
}

impl Run {
    pub fn add_chain(&mut self, spec: ChainSpec) -> Result<StreamId, Failure> {
        let (id, plan) = (StreamId::fresh(), self.planner.chain(&spec)?);
        self.engine.add_chain(id, plan.clone());
        self.chains.push(Chain { id, plan, first: None, samples: Vec::new() });
        Ok(id)
    }

    pub fn add_spectrum(&mut self, receiver: usize, bins: usize, milliseconds: u64) -> Result<(), Failure> {
        let plan =
            self.planner.spectrum(&SpectrumSpec { receiver, bins, interval: Duration::from_millis(milliseconds) })?;
        let id = StreamId::fresh();
        self.engine.add_spectrum(id, plan.clone());
        self.spectra.push(Spectrum { id, plan, rows: BTreeMap::new() });
        Ok(())
    }

    /// Frames that hold `signal` on every receiver, for `seconds` from the next index.
    pub fn pack(&self, seconds: f64, signal: impl Fn(i64) -> Complex64) -> Vec<u8> {
        let (layout, start) = (self.geometry.layout, self.writer.index() as i64);
        let frames = (seconds * self.geometry.rate.as_f64() / layout.rows as f64).ceil() as usize;
        let mut bytes = vec![0; frames * layout.frame_bytes];
        for row in 0..frames * layout.rows {
            let sample = signal(start + row as i64);
            (0..layout.receivers).for_each(|n| layout.encoding.encode(sample, &mut bytes[layout.offset(row, n)..]));
        }
        bytes
    }

    pub fn noise(&self, seconds: f64) -> Vec<u8> {
        noise_frames(&self.geometry.layout, (seconds * self.geometry.rate.as_f64()) as usize)
    }

    /// Pushes `frames` a few blocks at a time, so that a back end has as many in flight as it takes.
    pub fn push(&mut self, frames: &[u8]) -> Result<(), Failure> {
        let layout = self.geometry.layout;
        for part in frames.chunks((4 * self.geometry.hop).div_ceil(layout.rows) * layout.frame_bytes) {
            self.writer.push(part, Flags::empty()).map_err(|_| "the ring was closed")?;
            self.drain()?;
        }
        Ok(())
    }

    /// Catches up, and then leaves the back end with blocks in flight.
    pub fn push_and_take_one_block(&mut self, frames: &[u8]) -> Result<(), Failure> {
        self.drain()?;
        self.writer.push(frames, Flags::empty()).map_err(|_| "the ring was closed")?;
        self.take(1)
    }

    pub fn gap(&mut self, samples: u64) -> Result<(), Failure> {
        self.writer.gap(samples).map_err(|_| "the ring was closed")?;
        self.drain()
    }

    /// Pushes the last `frames` and ends the stream. Returns its length.
    pub fn finish(&mut self, frames: &[u8]) -> Result<u64, Failure> {
        self.push(frames)?;
        self.writer.ring().close();
        self.drain()?;
        Ok(self.writer.index())
    }

    fn drain(&mut self) -> Result<(), Failure> {
        self.take(usize::MAX)
    }

    fn take(&mut self, steps: usize) -> Result<(), Failure> {
        for _ in 0..steps {
            let block = match self.engine.step(Duration::ZERO)? {
                Step::Block(block) => block,
                Step::Outage { .. } => {
                    self.chains.iter_mut().for_each(|chain| (chain.first, chain.samples) = (None, Vec::new()));
                    continue;
                }
                Step::Idle | Step::End => break,
            };
            for (id, first, samples) in block.chains() {
                let chain = self.chains.iter_mut().find(|chain| chain.id == id).ok_or("an unknown chain came")?;
                if *chain.first.get_or_insert(first as i64) + chain.samples.len() as i64 != first as i64 {
                    return Err(format!("the index jumped to {first}: {}", chain.describe()).into());
                }
                chain.samples.extend(samples.iter().copied().map(widened));
            }
            for (id, index, row) in block.rows() {
                let spectrum = self.spectra.iter_mut().find(|it| it.id == id).ok_or("an unknown spectrum came")?;
                if spectrum.rows.insert(index, row.to_vec()).is_some() {
                    return Err(format!("row {index} came twice").into());
                }
            }
        }
        Ok(())
    }
}

/// A chain for each combination of stages: plain, sharp, resampled, both, and faster than the receiver.
pub(crate) fn assorted_chains(geometry: &Geometry) -> [ChainSpec; 6] {
    let [low, high] = geometry.coverage();
    let at = |percent: i64| low + (high - low) / 100 * percent + Hz::from_f64(0.123);
    let sideband = |spec| ChainSpec { passband: [Hz::new(200), Hz::new(4000)], transition: Hz::new(200), ..spec };
    let faster = (geometry.rate.as_f64() * 1.3) as u32 + 1;
    [
        ChainSpec::iq(at(23), 12_000),
        sideband(ChainSpec::iq(at(51), 12_000)),
        ChainSpec::iq(at(77), 44_100),
        sideband(ChainSpec::iq(at(12), 11_025)),
        ChainSpec::iq(at(99), 48_000),
        ChainSpec::iq(at(40), faster.min(2_048_000)),
    ]
    .map(|spec| spec.clipped_to(geometry))
}

/// One receiver's sample at any index, read the plain way. Outside `frames` it is zero.
pub fn decoded<'a>(layout: &'a Layout, frames: &'a [u8], receiver: usize) -> impl Fn(i64) -> Complex64 + 'a {
    let rows = 0..(frames.len() / layout.frame_bytes * layout.rows) as i64;
    move |t| {
        if rows.contains(&t) {
            layout.encoding.decode(&frames[layout.offset(t as usize, receiver)..])
        } else {
            Complex64::ZERO
        }
    }
}
