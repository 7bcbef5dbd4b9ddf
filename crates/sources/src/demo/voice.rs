//! Programmes for the ear: babble with the rhythm and the vowels of speech, and a wandering tune.

use std::f32::consts::{PI, TAU};

use ozyd_dsp::Complex32;
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};

use super::AUDIO_RATE;
use super::keyed::Oscillator;
use super::stations::AudioSource;

/// The first three formants, in hertz, of the vowels in "heed", "head", "had", "hard", "hoard" and "who".
const VOWELS: [[f32; 3]; 6] = [
    [280.0, 2250.0, 2900.0],
    [530.0, 1850.0, 2500.0],
    [680.0, 1700.0, 2400.0],
    [720.0, 1100.0, 2450.0],
    [560.0, 850.0, 2400.0],
    [310.0, 880.0, 2250.0],
];
const FORMANT_GAINS: [f32; 3] = [0.7, 0.4, 0.2];
const FORMANT_WIDTH_HZ: f32 = 110.0;
/// The mouth moves once in this many samples.
const GLIDE_SAMPLES: u32 = 40;

/// Glottal pulses ring three resonators, which glide from vowel to vowel.
pub struct Speech {
    rng: SmallRng,
    usual_pitch: f32,
    syllable: Syllable,
    position: u32,
    pitch: f32,
    glottis: f32,
    loudness: f32,
    formants: [f32; 3],
    poles: [Complex32; 3],
    ringing: [Complex32; 3],
}

#[derive(Default)]
struct Syllable {
    samples: u32,
    /// The hiss of a consonant fills the first of them.
    hiss_samples: u32,
    vowel: [f32; 3],
    pitch: f32,
    /// Zero makes it a pause.
    stress: f32,
}

impl Speech {
    pub fn new(pitch: f32, seed: u64) -> Self {
        Self {
            rng: SmallRng::seed_from_u64(seed),
            usual_pitch: pitch,
            syllable: Syllable::default(),
            position: 0,
            pitch,
            glottis: 0.0,
            loudness: 0.0,
            formants: VOWELS[0],
            poles: [Complex32::ZERO; 3],
            ringing: [Complex32::ZERO; 3],
        }
    }

    fn next_syllable(&mut self) -> Syllable {
        let rng = &mut self.rng;
        let (seconds, stress) = match rng.random_range(0..40) {
            0 => (1.0..2.5, 0.0),
            1..7 => (0.08..0.4, 0.0),
            _ => (0.12..0.3, rng.random_range(0.5..1.0)),
        };
        Syllable {
            samples: (rng.random_range(seconds) * AUDIO_RATE) as u32,
            hiss_samples: if rng.random_bool(0.4) { (0.05 * AUDIO_RATE) as u32 } else { 0 },
            vowel: VOWELS[rng.random_range(0..VOWELS.len())],
            pitch: self.usual_pitch * rng.random_range(0.8..1.3),
            stress,
        }
    }

    fn glide(&mut self) {
        let progress = self.position as f32 / self.syllable.samples as f32;
        self.loudness = self.syllable.stress * (PI * progress).sin().abs().sqrt();
        self.pitch += 0.05 * (self.syllable.pitch - self.pitch);
        for (formant, target) in self.formants.iter_mut().zip(self.syllable.vowel) {
            *formant += 0.15 * (target - *formant);
        }
        let decay = (-PI * FORMANT_WIDTH_HZ / AUDIO_RATE).exp();
        self.poles = self.formants.map(|hertz| Complex32::from_polar(decay, TAU * hertz / AUDIO_RATE));
    }
}

impl AudioSource for Speech {
    fn sample(&mut self) -> f32 {
        if self.position == self.syllable.samples {
            (self.syllable, self.position) = (self.next_syllable(), 0);
        }
        if self.position.is_multiple_of(GLIDE_SAMPLES) {
            self.glide();
        }
        self.position += 1;
        self.glottis += self.pitch / AUDIO_RATE;
        let (pulse, breath) = (self.glottis.floor(), self.rng.random::<f32>() - 0.5);
        self.glottis -= pulse;
        let hissing = self.position < self.syllable.hiss_samples;
        // The last trace of breath keeps silent resonators out of denormal numbers, which are slow.
        let drive = self.loudness * if hissing { 0.05 * breath } else { pulse } + 1e-6 * breath;
        let mut sample = if hissing { 0.3 * self.loudness * breath } else { 0.0 };
        for ((ringing, pole), gain) in self.ringing.iter_mut().zip(self.poles).zip(FORMANT_GAINS) {
            *ringing = *ringing * pole + drive;
            sample += gain * ringing.im;
        }
        // A transmitter's speech processor.
        (3.0 * sample).tanh()
    }
}

/// Plucked notes that stroll along a pentatonic scale, over a soft bass.
pub struct Melody {
    rng: SmallRng,
    step: usize,
    samples_left: u32,
    pluck: f32,
    loudness: f32,
    oscillators: [Oscillator; 3],
}

impl Melody {
    const SCALE_HZ: [f32; 8] = [392.0, 440.0, 523.25, 587.33, 659.26, 783.99, 880.0, 1046.5];

    pub fn new(seed: u64) -> Self {
        let rng = SmallRng::seed_from_u64(seed);
        Self { rng, step: 2, samples_left: 0, pluck: 0.0, loudness: 0.0, oscillators: Default::default() }
    }
}

impl AudioSource for Melody {
    fn sample(&mut self) -> f32 {
        if self.samples_left == 0 {
            self.samples_left = self.rng.random_range(1..=3) * AUDIO_RATE as u32 / 5;
            self.step = (self.step + self.rng.random_range(0..5)).saturating_sub(2).min(Self::SCALE_HZ.len() - 1);
            self.pluck = 1.0;
        }
        self.samples_left -= 1;
        self.pluck *= 1.0 - 4.0 / AUDIO_RATE;
        self.loudness += 0.02 * (self.pluck - self.loudness);
        let (hertz, [note, overtone, bass]) = (Self::SCALE_HZ[self.step], &mut self.oscillators);
        self.loudness * (0.6 * note.sine(hertz) + 0.25 * overtone.sine(3.0 * hertz)) + 0.15 * bass.sine(130.81)
    }
}
