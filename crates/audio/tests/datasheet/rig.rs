//! Feeds a made-up signal through a ring, an engine and a stage.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use ozyd_audio::{Gain, Meter, Mode, Noise, Settings, Stage};
use ozyd_dsp::{Complex64, Encoding, Geometry, Hz, Latency, Layout, Planner};
use ozyd_engine::{CpuBackend, Engine, Step, StreamId};
use ozyd_ring::{Flags, Pace, Reader, Ring};

pub fn defaults(mode: Mode) -> Settings {
    Settings { mode, ..Settings::default() }
}

pub fn without_agc(mode: Mode) -> Settings {
    Settings { gain: Some(Gain::Decibels(0.0)), ..defaults(mode) }
}

/// A receiver that suits the mode.
pub fn geometry(mode: Mode) -> Geometry {
    let rate = Hz::new(if mode == Mode::Wfm { 384_000 } else { 48_000 });
    Geometry::new(Layout::bare(Encoding::Cf32, 1), rate, Latency::Normal).unwrap()
}

pub struct Audio {
    pub rate: f64,
    pub values: Vec<f32>,
    pub meter: Arc<Meter>,
}

impl Audio {
    /// Each sample of `seconds`, with its time.
    pub fn during(&self, seconds: Range<f64>) -> impl Iterator<Item = (f64, f64)> + Clone {
        let index = |time: f64| (time * self.rate).round() as usize;
        (index(seconds.start)..index(seconds.end)).map(|n| (n as f64 / self.rate, self.values[n].into()))
    }

    pub fn peak(&self, seconds: Range<f64>) -> f64 {
        self.during(seconds).fold(0.0, |peak, (_, value)| value.abs().max(peak))
    }
}

/// `signal` maps a time to a sample, as seen from the chain's frequency.
pub fn hear(settings: Settings, seconds: f64, signal: impl FnMut(f64) -> Complex64) -> Audio {
    hear_with_gap(settings, seconds, 0.0..0.0, signal)
}

pub fn hear_with_gap(
    settings: Settings,
    seconds: f64,
    gap: Range<f64>,
    mut signal: impl FnMut(f64) -> Complex64,
) -> Audio {
    let geometry = geometry(settings.mode);
    let (plan, stage) = settings.plan(&mut Planner::new(geometry), 0, Hz::ZERO).unwrap();
    let (rate, input_rate) = (geometry.rate.as_f64(), plan.rate().as_f64());
    let mut bytes = vec![0; 8 * (seconds * rate).round() as usize];
    for (n, bytes) in bytes.chunks_mut(8).enumerate().filter(|&(n, _)| !gap.contains(&(n as f64 / rate))) {
        Encoding::Cf32.encode(signal(n as f64 / rate), bytes);
    }
    let (mut writer, ring) = Ring::create(geometry.layout, geometry.rate, bytes.len() as u64 / 4, Pace::Live).unwrap();
    let mut engine = Engine::new(Reader::new(ring.clone()), geometry, Box::new(CpuBackend::new(geometry)));
    let (mut stage, mut noise, mut scratch) = (Stage::new(stage), Noise::new(&geometry, 0), Vec::new());
    engine.add_chain(StreamId(0), plan);
    engine.add_spectrum(StreamId(1), noise.plan().clone());
    writer.push(&bytes, Flags::empty()).unwrap();
    ring.close();

    let mut audio = Audio { rate: settings.rate().into(), values: Vec::new(), meter: stage.meter().clone() };
    let parts = stage.plan().parts();
    let mut keep = |(index, values): (u64, &[f32])| {
        assert_eq!(index as usize * parts, audio.values.len(), "the index jumped");
        audio.values.extend(values);
    };
    while let Step::Block(block) = engine.step(Duration::ZERO).unwrap() {
        for (_, first, samples) in block.chains() {
            let in_gap = gap.contains(&((first as f64 + samples.len() as f64 / 2.0) / input_rate));
            keep(stage.process(first, samples, in_gap, &mut scratch));
        }
        for (.., row) in block.rows() {
            noise.update(row);
            stage.read_noise(&noise);
        }
    }
    keep(stage.finish(&mut scratch));
    audio
}
