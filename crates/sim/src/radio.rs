//! The part of the radio that is the same in both protocols.

use std::f64::consts::TAU;
use std::net::SocketAddrV4;
use std::time::{Duration, Instant};

use anyhow::Result;
use ozyd_dsp::{Complex32, Hz};
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};
use tracing::{info, warn};

use crate::Settings;
use crate::test_signal::SimulatedReceiver;

const AUDIO_RATE: usize = 48_000;
const CAPTURE_PERIOD: Duration = Duration::from_millis(50);

/// What the host has asked for.
#[derive(Clone, PartialEq)]
pub struct HostSettings {
    pub rate: Hz,
    /// By the radio's own clock.
    pub centers: Vec<Hz>,
    /// For each receiver, the factor by which it differs from an ideal one: 0 if it is deaf, or an oscillator's phase.
    pub responses: Vec<Complex32>,
    pub gain_db: f64,
    /// The filter board's bits, as they came.
    pub filters: u32,
}

pub struct SimulatedRadio<'a> {
    pub settings: &'a Settings,
    pub asked: HostSettings,
    pub bandscope: bool,
    /// Where it is streaming to.
    pub host: Option<SocketAddrV4>,
    applied: Option<HostSettings>,
    receivers: Vec<SimulatedReceiver>,
    gain: f32,
    origin: Instant,
    samples: u64,
    captured: Instant,
    clipped: bool,
    keyed: bool,
    /// The last sender that [`Self::check_sender`] has warned of.
    stranger: Option<SocketAddrV4>,
    /// The headphones' samples in this second, and the sum of their squares.
    audio: (usize, f64),
    noise: SmallRng,
}

impl<'a> SimulatedRadio<'a> {
    pub fn new(settings: &'a Settings) -> Self {
        Self {
            settings,
            asked: HostSettings {
                rate: Hz::new(48_000),
                centers: Vec::new(),
                responses: Vec::new(),
                gain_db: 0.0,
                filters: 0,
            },
            bandscope: false,
            host: None,
            applied: None,
            receivers: Vec::new(),
            gain: 1.0,
            origin: Instant::now(),
            samples: 0,
            captured: Instant::now(),
            clipped: false,
            keyed: false,
            stranger: None,
            audio: (0, 0.0),
            noise: SmallRng::seed_from_u64(1),
        }
    }

    pub fn start(&mut self, host: SocketAddrV4) {
        info!("streaming to {host}");
        (self.host, self.applied) = (Some(host), None);
    }

    pub fn stop(&mut self) {
        if self.host.take().is_some() {
            info!("stopped");
        }
    }

    /// Whether a receiver on `adc` hears anything. Where the second has filters of its own, the host must pick one.
    pub fn hears(&self, adc: u8, has_second_path: bool) -> bool {
        let board = self.settings.board;
        adc == 0 || adc < board.adcs() && (has_second_path || !board.has_band_pass_filters())
    }

    pub fn apply_settings(&mut self) -> Result<()> {
        if self.host.is_none() || self.applied.as_ref() == Some(&self.asked) {
            return Ok(());
        }
        let (HostSettings { rate, centers, gain_db, filters, .. }, speed) = (&self.asked, self.speed());
        info!("{rate} on {centers:?}, gain {gain_db} dB, filters {filters:#x}");
        if self.applied.as_ref().is_none_or(|applied| applied.rate != *rate || applied.centers.len() != centers.len()) {
            self.receivers.clear();
            (self.origin, self.samples) = (Instant::now(), 0);
        }
        for (number, center) in centers.iter().map(|center| Hz::from_f64(center.as_f64() * speed)).enumerate() {
            match self.receivers.get_mut(number) {
                Some(receiver) if receiver.center == center => {}
                Some(receiver) => receiver.retune(&self.settings.test_signal, center, *rate, speed)?,
                None => self.receivers.push(SimulatedReceiver::new(&self.settings.test_signal, center, *rate, speed)?),
            }
        }
        self.gain = 10f32.powf((gain_db - f64::from(self.settings.board.gains().default)) as f32 / 20.0);
        self.applied = Some(self.asked.clone());
        Ok(())
    }

    /// If `rows` more samples are due, counts them as sent, and gives their host and their time in the stream.
    pub fn take_due(&mut self, rows: usize) -> Option<(SocketAddrV4, Duration)> {
        let (host, rate) = (self.host?, self.asked.rate.as_f64() * self.speed());
        let time = |samples: u64| Duration::from_secs_f64(samples as f64 / rate);
        (self.origin.elapsed() >= time(self.samples + rows as u64)).then(|| {
            self.samples += rows as u64;
            (host, time(self.samples - rows as u64))
        })
    }

    /// A receiver's next sample.
    pub fn sample(&mut self, receiver: usize) -> Complex32 {
        let sample = self.receivers[receiver].next() * self.asked.responses[receiver] * self.gain;
        self.clipped |= sample.norm_sqr() > 1.0;
        sample
    }

    /// Whether the ADC has clipped since this was last asked.
    pub fn take_overload(&mut self) -> bool {
        std::mem::take(&mut self.clipped)
    }

    /// The bandscope's next capture, which is empty unless one is due.
    pub fn capture(&mut self, samples: usize) -> Vec<i16> {
        if !self.bandscope || self.captured.elapsed() < CAPTURE_PERIOD {
            return Vec::new();
        }
        self.captured = Instant::now();
        let (adc_rate, carriers) =
            (self.settings.board.adc_rate().as_f64() * self.speed(), self.settings.test_signal.carriers());
        let mut at = |n: f64| {
            let parts =
                carriers.iter().map(|tone| tone.amplitude() * (TAU * tone.frequency.as_f64() * n / adc_rate).sin());
            (parts.sum::<f64>() * f64::from(self.gain) * 32_768.0 + self.noise.random_range(-2.0..2.0)).round() as i16
        };
        (0..samples).map(|n| at(n as f64)).collect()
    }

    /// Takes rows that start with a left sample, and logs the level of each second that is not silent.
    pub fn play<'r>(&mut self, rows: impl Iterator<Item = &'r [u8]>) {
        for left in rows.map(|row| f64::from(i16::from_be_bytes([row[0], row[1]])) / 32_768.0) {
            self.audio = (self.audio.0 + 1, self.audio.1 + left * left);
            if self.audio.0 == AUDIO_RATE {
                let (_, energy) = std::mem::take(&mut self.audio);
                if energy > 0.0 {
                    info!("headphones at {:.1} dBFS", 10.0 * (2.0 * energy / AUDIO_RATE as f64).log10());
                }
            }
        }
    }

    /// To be called for each packet that writes a setting.
    pub fn check_sender(&mut self, sender: SocketAddrV4) {
        if self.host.is_some_and(|host| host != sender) && self.stranger.replace(sender) != Some(sender) {
            warn!("{sender} has changed the settings while the radio streams to another host");
        }
    }

    pub fn check_transmitter(&mut self, keyed: bool) {
        if keyed && !std::mem::replace(&mut self.keyed, true) {
            warn!("the host has sent something that could make a real radio transmit");
        }
    }

    fn speed(&self) -> f64 {
        1.0 + self.settings.ppm * 1e-6
    }
}
