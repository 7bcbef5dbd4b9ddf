//! Who is on the demo band.

use std::f64::consts::TAU;

use ozyd_dsp::Hz;

use super::keyed::{Burst, Morse, Teleprinter};
use super::voice::{Melody, Speech};

/// The plan repeats this often, so that it starts at 3.5, 7, 14, 21 and 28 MHz alike.
const REPEAT_HZ: i64 = 500_000;

#[derive(Clone, Copy)]
enum StationKind {
    Carrier,
    /// Words a minute, and the text.
    Morse(f32, &'static str),
    Teleprinter,
    Burst,
    /// The voice's pitch in hertz.
    LowerSideband(f32),
    UpperSideband(f32),
    AmSpeech(f32),
    AmMusic,
}

/// Hertz above the start of the plan, the level in dBFS of an unmodulated carrier, and kind.
const PLAN: [(i64, f64, StationKind); 20] = [
    (7_300, -78.0, StationKind::Morse(28.0, "CQ TEST OZYD OZYD TEST")),
    (12_000, -62.0, StationKind::Morse(22.0, "CQ CQ CQ DE OZYD OZYD K")),
    (18_450, -88.0, StationKind::Morse(18.0, "UR RST 559 559 RIG OZY ANT DIPOLE 73")),
    (24_800, -70.0, StationKind::Morse(32.0, "TU 5NN 14 QRZ")),
    (30_000, -55.0, StationKind::Morse(16.0, "VVV VVV DE OZYD DEMO BAND")),
    (38_600, -92.0, StationKind::Morse(12.0, "QRP BEACON 100 MW")),
    (44_000, -68.0, StationKind::Teleprinter),
    (50_000, -50.0, StationKind::Carrier),
    (60_000, -58.0, StationKind::Burst),
    (74_000, -64.0, StationKind::UpperSideband(125.0)),
    (90_000, -66.0, StationKind::LowerSideband(105.0)),
    (110_000, -80.0, StationKind::Carrier),
    (130_000, -60.0, StationKind::LowerSideband(190.0)),
    (150_000, -48.0, StationKind::LowerSideband(115.0)),
    (163_000, -70.0, StationKind::LowerSideband(135.0)),
    (178_000, -56.0, StationKind::LowerSideband(95.0)),
    (200_000, -40.0, StationKind::AmMusic),
    (230_000, -46.0, StationKind::AmSpeech(110.0)),
    (265_000, -60.0, StationKind::AmSpeech(200.0)),
    (445_000, -62.0, StationKind::Burst),
];

/// What a station sends, as audio within ±1.
pub trait AudioSource: Send {
    fn sample(&mut self) -> f32;

    fn fill(&mut self, audio: &mut [f32]) {
        audio.fill_with(|| self.sample());
    }
}

struct Steady;

impl AudioSource for Steady {
    fn sample(&mut self) -> f32 {
        1.0
    }
}

struct WithCarrier<P>(P);

impl<P: AudioSource> AudioSource for WithCarrier<P> {
    fn sample(&mut self) -> f32 {
        1.0 + 0.8 * self.0.sample()
    }
}

pub struct DemoStation {
    pub frequency: Hz,
    /// Signed hertz from the carrier. Passing one side alone is what makes a sideband signal.
    pub passband: [f64; 2],
    pub audio_source: Box<dyn AudioSource>,
    level_dbfs: f64,
    /// Carriers do not fade, so that a level can be checked against them.
    fading_seconds: Option<f64>,
}

impl DemoStation {
    fn new(frequency: i64, level_dbfs: f64, kind: StationKind) -> Self {
        let seed = frequency as u64;
        let (passband, audio_source): (_, Box<dyn AudioSource>) = match kind {
            StationKind::Carrier => ([-500.0, 500.0], Box::new(Steady)),
            StationKind::Morse(speed, text) => ([-500.0, 500.0], Box::new(Morse::new(speed, text))),
            StationKind::Teleprinter => ([700.0, 1500.0], Box::new(Teleprinter::new(seed))),
            StationKind::Burst => ([300.0, 2700.0], Box::new(Burst::new(seed))),
            StationKind::LowerSideband(pitch) => ([-2700.0, -300.0], Box::new(Speech::new(pitch, seed))),
            StationKind::UpperSideband(pitch) => ([300.0, 2700.0], Box::new(Speech::new(pitch, seed))),
            StationKind::AmSpeech(pitch) => ([-3500.0, 3500.0], Box::new(WithCarrier(Speech::new(pitch, seed)))),
            StationKind::AmMusic => ([-3500.0, 3500.0], Box::new(WithCarrier(Melody::new(seed)))),
        };
        let fading_seconds = (!matches!(kind, StationKind::Carrier)).then_some(11.0 + (seed % 17) as f64);
        Self { frequency: Hz::new(frequency), passband, audio_source, level_dbfs, fading_seconds }
    }

    pub fn amplitude(&self, seconds: f64) -> f32 {
        let fade_db = self.fading_seconds.map_or(0.0, |period| 3.0 * (1.0 - (TAU * seconds / period).cos()));
        10f64.powf((self.level_dbfs - fade_db) / 20.0) as f32
    }
}

pub fn between(low: Hz, high: Hz) -> impl Iterator<Item = DemoStation> {
    let (low, high) = (low.as_f64() as i64, high.as_f64() as i64);
    (low.div_euclid(REPEAT_HZ)..=high.div_euclid(REPEAT_HZ))
        .flat_map(|repeat| PLAN.map(|(offset, level, kind)| (repeat * REPEAT_HZ + offset, level, kind)))
        .filter(move |(frequency, ..)| (low..high).contains(frequency))
        .map(|(frequency, level, kind)| DemoStation::new(frequency, level, kind))
}
