//! A made-up band, packed as Ozy frames.

mod band;
mod keyed;
mod stations;
mod voice;

use std::sync::Arc;

pub use band::Band;
use ozyd_dsp::{Hz, Layout, widened};
use ozyd_hpsdr::{MAX_RECEIVERS, Packer};
use ozyd_ring::{Closed, Flags, Writer};

use crate::pace::Pacer;
use crate::source::Driver;
use crate::{Error, Input, ReadySource, SettingError, Speed, State, Status};

/// Every station sends real audio at this many samples a second.
const AUDIO_RATE: f32 = 8000.0;

#[derive(Clone, Debug, PartialEq)]
pub struct DemoSettings {
    pub sample_rate: Hz,
    /// One for each receiver.
    pub center: Vec<Hz>,
}

impl Default for DemoSettings {
    fn default() -> Self {
        Self { sample_rate: Hz::new(384_000), center: vec![Hz::new(7_100_000)] }
    }
}

impl DemoSettings {
    pub(crate) fn open(&self) -> Result<ReadySource, SettingError> {
        if !Band::supports(self.sample_rate) {
            let problem = format!("the demo cannot run at {}", self.sample_rate);
            return Err(SettingError::new("sample_rate", problem, "use whole kilohertz from 12 kHz to 1.536 MHz"));
        }
        if !(1..=MAX_RECEIVERS).contains(&self.center.len()) {
            let problem = format!("the demo cannot have {} receivers", self.center.len());
            return Err(SettingError::new("center", problem, format!("give 1 to {MAX_RECEIVERS} centres")));
        }
        Ok(ReadySource {
            input: Input::new(Layout::ozy(self.center.len()), self.sample_rate, self.center.clone(), Vec::new()),
            driver: Arc::new(self.clone()),
        })
    }

    fn play(&self, writer: &mut Writer, speed: Speed, status: &Status) -> Result<std::convert::Infallible, Closed> {
        let mut bands: Vec<_> = self.center.iter().map(|&center| Band::new(center, self.sample_rate)).collect();
        let (mut packer, mut bytes) = (Packer::new(bands.len()), Vec::new());
        let pacer = Pacer::start(writer, speed, status, None)?;
        loop {
            bands.iter_mut().for_each(Band::advance);
            let samples = bands[0].block().len();
            bytes.clear();
            for n in 0..samples {
                let row = bands.iter().map(|band| band.block()[n]).map(widened);
                if let Some(frame) = packer.push(row) {
                    bytes.extend_from_slice(frame);
                }
            }
            pacer.wait(writer, samples as u64)?;
            writer.push(&bytes, Flags::empty())?;
        }
    }
}

impl Driver for DemoSettings {
    fn run(&self, writer: &mut Writer, speed: Speed, status: &Status) -> Result<(), Error> {
        status.set(State::Running, None);
        let Err(Closed) = self.play(writer, speed, status);
        Ok(())
    }
}
