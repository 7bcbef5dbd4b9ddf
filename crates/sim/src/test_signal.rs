//! What is on the air, and what one receiver hears of it.

use std::f64::consts::TAU;

use anyhow::Result;
use ozyd_dsp::{Complex32, Complex64, Hz, narrowed};
use ozyd_sources::{Band, ReadySource};

use crate::recording::{self, Playback, RecordedSamples};
use crate::slotted::SlottedRecording;

/// The demo band's steady carriers, which are all that its bandscope shows.
const DEMO_CARRIERS: [Tone; 2] =
    [Tone { frequency: Hz::new(7_050_000), dbfs: -50.0 }, Tone { frequency: Hz::new(7_110_000), dbfs: -80.0 }];
const TONE_BLOCK: usize = 2048;

#[derive(Clone, Copy, Debug)]
pub struct Tone {
    pub frequency: Hz,
    pub dbfs: f64,
}

impl Tone {
    pub(crate) fn amplitude(self) -> f64 {
        10f64.powf(self.dbfs / 20.0)
    }
}

/// Levels are those at the board's default gain.
#[derive(Clone)]
pub enum TestSignal {
    Demo,
    Tones(Vec<Tone>),
    /// Its first receiver, from its beginning whenever the radio is started, and tones beside it.
    Recording(Box<ReadySource>, Vec<Tone>),
    Slotted(Vec<SlottedRecording>, Vec<Tone>),
}

impl TestSignal {
    pub(crate) fn carriers(&self) -> &[Tone] {
        match self {
            Self::Demo => &DEMO_CARRIERS,
            Self::Tones(tones) | Self::Recording(_, tones) | Self::Slotted(_, tones) => tones,
        }
    }

    /// The demo band makes its own carriers.
    fn oscillators(&self, center: Hz, rate: Hz, speed: f64) -> Vec<(Complex64, Complex64)> {
        let oscillator = |tone: &Tone| {
            let turns = (tone.frequency - center).as_f64() / (rate.as_f64() * speed);
            (turns.abs() < 0.5).then(|| (Complex64::from(tone.amplitude()), Complex64::cis(TAU * turns)))
        };
        if matches!(self, Self::Demo) { Vec::new() } else { self.carriers().iter().filter_map(oscillator).collect() }
    }
}

enum Signal {
    Demo(Box<Band>),
    /// Each with what it has made ahead. There may be none.
    Sum(Vec<(Playback, Vec<Complex32>)>),
    Recording(Box<Playback>),
}

pub struct SimulatedReceiver {
    pub center: Hz,
    signal: Signal,
    /// Each tone's next sample, and its turn from one sample to the next.
    tones: Vec<(Complex64, Complex64)>,
    block: Vec<Complex32>,
    used: usize,
}

impl SimulatedReceiver {
    /// `center` is a true frequency, and `rate` is by a clock that runs at `speed`.
    pub fn new(test_signal: &TestSignal, center: Hz, rate: Hz, speed: f64) -> Result<Self> {
        let signal = match test_signal {
            TestSignal::Demo => Signal::Demo(Box::new(Band::new(center, rate))),
            TestSignal::Tones(_) => Signal::Sum(Vec::new()),
            TestSignal::Slotted(recordings, _) => {
                Signal::Sum(recordings.iter().filter_map(|one| Some((one.play(center, rate)?, Vec::new()))).collect())
            }
            TestSignal::Recording(source, _) => {
                let samples = recording::read(source)?;
                Signal::Recording(Box::new(Playback::new(RecordedSamples::of(source), center, rate, |_| samples)))
            }
        };
        Ok(Self { center, signal, tones: test_signal.oscillators(center, rate, speed), block: Vec::new(), used: 0 })
    }

    /// A recording plays on from where it is.
    pub fn retune(&mut self, test_signal: &TestSignal, center: Hz, rate: Hz, speed: f64) -> Result<()> {
        match &mut self.signal {
            Signal::Recording(playback) => {
                playback.tune(center);
                (self.center, self.tones) = (center, test_signal.oscillators(center, rate, speed));
                self.block.fill(Complex32::ZERO);
            }
            _ => *self = Self::new(test_signal, center, rate, speed)?,
        }
        Ok(())
    }

    pub fn next(&mut self) -> Complex32 {
        if self.used == self.block.len() {
            self.refill();
        }
        self.used += 1;
        self.block[self.used - 1]
    }

    fn refill(&mut self) {
        self.block.clear();
        self.used = 0;
        match &mut self.signal {
            Signal::Demo(band) => {
                band.advance();
                self.block.extend_from_slice(band.block());
            }
            Signal::Recording(playback) => playback.advance(&mut self.block),
            Signal::Sum(parts) => {
                self.block.resize(TONE_BLOCK, Complex32::ZERO);
                for (playback, ahead) in parts {
                    while ahead.len() < TONE_BLOCK {
                        playback.advance(ahead);
                    }
                    self.block.iter_mut().zip(ahead.drain(..TONE_BLOCK)).for_each(|(sum, sample)| *sum += sample);
                }
            }
        }
        for (next, turn) in &mut self.tones {
            for sample in &mut self.block {
                *sample += narrowed(*next);
                *next *= *turn;
            }
        }
    }
}
