//! Programmes that a key or a machine sends: Morse, a teleprinter, and bursts of data.

use std::f32::consts::TAU;

use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};

use super::AUDIO_RATE;
use super::stations::AudioSource;

/// Morse as a binary tree in an array: from place 1, a dot doubles the place, and a dash doubles it and adds one.
const MORSE_TREE: &str = "**ETIANMSURWDKGOHVF*L*PJBXCYZQ**54*3***2*******16*******7***8*90";

/// Rounds the edges of on-off keying over 5 ms, against key clicks.
#[derive(Default)]
struct Envelope(f32);

impl Envelope {
    fn follow(&mut self, on: bool) -> f32 {
        self.0 = (self.0 + if on { 200.0 } else { -200.0 } / AUDIO_RATE).clamp(0.0, 1.0);
        self.0 * self.0 * (3.0 - 2.0 * self.0)
    }
}

#[derive(Default)]
pub struct Oscillator(f32);

impl Oscillator {
    pub fn sine(&mut self, hertz: f32) -> f32 {
        self.0 = (self.0 + hertz / AUDIO_RATE).fract();
        (TAU * self.0).sin()
    }
}

pub struct Morse {
    /// The key's state in each dot's time.
    keying: Vec<bool>,
    dot_samples: usize,
    position: usize,
    envelope: Envelope,
}

impl Morse {
    pub fn new(words_a_minute: f32, text: &str) -> Self {
        let mut keying = Vec::new();
        for character in text.chars() {
            let place = MORSE_TREE.find(character).unwrap_or(1);
            for dash in (0..place.ilog2()).rev().map(|bit| place >> bit & 1 == 1) {
                keying.extend(if dash { &[true, true, true, false][..] } else { &[true, false] });
            }
            keying.extend(if character == ' ' { &[false; 4][..] } else { &[false; 2] });
        }
        keying.extend([false; 25]);
        let dot_samples = (1.2 / words_a_minute * AUDIO_RATE) as usize;
        Self { keying, dot_samples, position: 0, envelope: Envelope::default() }
    }
}

impl AudioSource for Morse {
    fn sample(&mut self) -> f32 {
        self.position = (self.position + 1) % (self.keying.len() * self.dot_samples);
        self.envelope.follow(self.keying[self.position / self.dot_samples])
    }
}

/// Random tones from an evenly spaced set, with no jump in phase.
struct Fsk {
    rng: SmallRng,
    oscillator: Oscillator,
    hertz: f32,
    samples_left: u32,
}

impl Fsk {
    fn new(seed: u64) -> Self {
        Self { rng: SmallRng::seed_from_u64(seed), oscillator: Oscillator::default(), hertz: 0.0, samples_left: 0 }
    }

    fn sample(&mut self, baud: f32, lowest_hz: f32, spacing_hz: f32, tones: u8) -> f32 {
        if self.samples_left == 0 {
            self.samples_left = (AUDIO_RATE / baud) as u32;
            self.hertz = lowest_hz + spacing_hz * f32::from(self.rng.random_range(0..tones));
        }
        self.samples_left -= 1;
        self.oscillator.sine(self.hertz)
    }
}

pub struct Teleprinter(Fsk);

impl Teleprinter {
    pub fn new(seed: u64) -> Self {
        Self(Fsk::new(seed))
    }
}

impl AudioSource for Teleprinter {
    fn sample(&mut self) -> f32 {
        self.0.sample(45.45, 1000.0, 170.0, 2)
    }
}

/// About a second of eight-tone data, every 6 to 14 seconds.
pub struct Burst {
    data: Fsk,
    on: bool,
    samples_left: u32,
    envelope: Envelope,
}

impl Burst {
    pub fn new(seed: u64) -> Self {
        Self { data: Fsk::new(seed), on: false, samples_left: 3 * AUDIO_RATE as u32, envelope: Envelope::default() }
    }
}

impl AudioSource for Burst {
    fn sample(&mut self) -> f32 {
        if self.samples_left == 0 {
            self.on = !self.on;
            self.samples_left =
                (self.data.rng.random_range(if self.on { 0.5..1.5 } else { 5.0..13.0 }) * AUDIO_RATE) as u32;
        }
        self.samples_left -= 1;
        let level = self.envelope.follow(self.on);
        if level > 0.0 { level * self.data.sample(125.0, 750.0, 250.0, 8) } else { 0.0 }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn morse_has_the_standard_letters_and_spacing() {
        let keying: String = Morse::new(20.0, "CQ 73").keying.iter().map(|&on| if on { '=' } else { '.' }).collect();
        assert_eq!(keying.trim_end_matches('.'), "===.=.===.=...===.===.=.===.......===.===.=.=.=...=.=.=.===.===");
    }
}
