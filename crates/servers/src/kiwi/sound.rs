//! A listener's audio or I/Q.

use jiff::Timestamp;
use ozyd_audio::{Gain, Mode};
use ozyd_dsp::Hz;
use ozyd_protocols::frame::Flags;
use ozyd_protocols::kiwi::{Command, Modulation, RATE, Reading, SoundEncoder, Tuning};
use ozyd_runtime::{Client, Refusal};

use super::conversation::{Feed, Packets};
use crate::requests;
use crate::tuner::{Block, Tuner};

pub struct Sound {
    offset: Hz,
    tuning: Option<Tuning>,
    /// From dBm to dBFS. `None` is AGC.
    gain_db: Option<f64>,
    tuner: Tuner,
    encoder: SoundEncoder,
}

impl Sound {
    pub fn new(offset: Hz) -> Self {
        let (tuner, encoder) = (Tuner::default(), SoundEncoder::new(Timestamp::now()));
        Self { offset, tuning: None, gain_db: None, tuner, encoder }
    }

    fn encode(&mut self, mut block: Block, modulation: Modulation) -> Vec<Vec<u8>> {
        // A manual gain counts from dBm, so that the level stays true while the radio's own gain changes.
        let is_manual = self.gain_db.is_some() && modulation != Modulation::Fm;
        if let Some(offset) = self.tuner.dbm_offset(&block).filter(|_| is_manual) {
            let factor = 10f64.powf(offset / 20.0) as f32;
            block.values.iter_mut().for_each(|value| *value *= factor);
        }
        if modulation == Modulation::StereoSam {
            block.values = block.values.iter().flat_map(|&value| [value; 2]).collect();
        }
        let reading = Reading { utc: block.utc(), dbm: block.level(), is_overloaded: block.has(Flags::OVERLOAD) };
        self.encoder.push(&block.values, modulation.channels(), reading)
    }
}

impl Feed for Sound {
    fn obey(&mut self, command: Command) -> bool {
        let before = (self.tuning, self.gain_db);
        match command {
            Command::Tune(tuning) => self.tuning = Some(tuning),
            Command::Gain(gain_db) => self.gain_db = gain_db,
            Command::Compression(is_on) => self.encoder.compresses = is_on,
            Command::LittleEndian => self.encoder.is_little_endian = true,
            _ => {}
        }
        self.tuning.is_some() && (self.tuning, self.gain_db) != before
    }

    /// A frequency that nothing covers is silent, since a client gives up after 10 s without a packet.
    async fn tune(&mut self, client: &Client) -> Packets {
        let Tuning { modulation, frequency, passband: [low, high], .. } =
            self.tuning.expect("it has asked to be tuned");
        let mode = match modulation {
            Modulation::Am => Mode::Am,
            Modulation::Sam | Modulation::StereoSam => Mode::Sam,
            Modulation::Sideband if low + high < Hz::ZERO => Mode::Lsb,
            Modulation::Sideband => Mode::Usb,
            Modulation::Fm => Mode::Fm,
            Modulation::Iq => Mode::Iq,
        };
        let gain = self.gain_db.map_or(Gain::Auto, Gain::Decibels);
        let request = requests::nearest(self.offset + frequency, mode, RATE, [low, high], gain);
        self.tuner.tune_or_silence(client, request).await.map(|()| Vec::new())
    }

    async fn next(&mut self, client: &Client) -> Packets {
        if let Some(busy @ Refusal::Busy(_)) = self.tuner.why_silent() {
            return Err(busy.clone());
        }
        let blocks = self.tuner.samples(client).await?;
        let modulation = self.tuning.expect("samples come only once it is tuned").modulation;
        Ok(blocks.into_iter().flat_map(|block| self.encode(block, modulation)).collect())
    }

    async fn lost(&self) {
        self.tuner.lost().await;
    }
}
