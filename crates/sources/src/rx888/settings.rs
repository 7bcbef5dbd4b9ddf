//! An RX888's settings.

use std::path::PathBuf;
use std::sync::Arc;

use ozyd_dsp::{Encoding, Hz, Layout};
use ozyd_ring::Gain;

use super::Rx888;
use super::firmware::Firmware;
use super::hardware::{Amplifier, GAINS_DB, sample_clock};
use crate::{Calibration, Input, ReadySource, SettingError};

const RATES: [Hz; 2] = [Hz::new(1_000_000), Hz::new(130_000_000)];
const MOST_ATTENUATION_DB: f64 = 31.5;

#[derive(Clone, Debug, PartialEq)]
pub struct Rx888Settings {
    /// Needed only when the radio has been without power.
    pub firmware: Option<PathBuf>,
    /// Left out, it is the first radio that is free.
    pub serial: Option<String>,
    pub sample_rate: Hz,
    pub attenuator_db: f64,
    /// The amplifier's. With `auto_gain`, it is where that starts.
    pub gain_db: f64,
    pub auto_gain: bool,
    pub dither: bool,
    pub random: bool,
    /// Power on the HF socket.
    pub bias_tee: bool,
    pub calibration: Calibration,
}

impl Default for Rx888Settings {
    fn default() -> Self {
        Self {
            firmware: None,
            serial: None,
            // Some radios overheat at twice this.
            sample_rate: Hz::new(64_800_000),
            attenuator_db: 0.0,
            gain_db: 10.0,
            auto_gain: false,
            dither: false,
            random: false,
            bias_tee: false,
            calibration: Calibration::default(),
        }
    }
}

impl Rx888Settings {
    pub(crate) fn open(&self) -> Result<ReadySource, SettingError> {
        self.check()?;
        let (amplifier, is_fixed) = (Amplifier::nearest(self.gain_db), !self.auto_gain);
        let (gain, gain_db) = (self.gain(amplifier), format!("{:.1}", amplifier.gain_db()));
        let firmware = match &self.firmware {
            Some(path) if Firmware::read(path).is_ok() => path.display().to_string(),
            Some(path) => format!("{} (not found: the radio must be loaded already)", path.display()),
            None => "none (the radio must be loaded already)".into(),
        };
        let mut values = vec![
            ("firmware", firmware),
            ("serial", self.serial.clone().unwrap_or("any".into())),
            ("attenuator_db", self.attenuator_db.to_string()),
            ("gain_db", if is_fixed { gain_db } else { format!("auto, from {gain_db}") }),
            ("dither", self.dither.to_string()),
            ("random", self.random.to_string()),
            ("bias_tee", self.bias_tee.to_string()),
        ];
        values.extend(self.calibration.values(gain.db.filter(|_| is_fixed)));
        let layout = Layout::bare(if self.random { Encoding::S16Randomized } else { Encoding::S16 }, 1);
        let rate = self.calibration.corrected(sample_clock(self.hertz()));
        let input = Input { gain, ..Input::new(layout, rate, vec![Hz::ZERO], values) };
        Ok(ReadySource { input, driver: Arc::new(Rx888(self.clone())) })
    }

    fn check(&self) -> Result<(), SettingError> {
        let Self { sample_rate, attenuator_db, gain_db, .. } = *self;
        let is_serial =
            |serial: &str| (1..=16).contains(&serial.len()) && serial.bytes().all(|c| c.is_ascii_hexdigit());
        if !(RATES[0]..=RATES[1]).contains(&sample_rate) {
            let fix = format!("use {} to {}, such as \"64.8 MHz\" or \"129.6 MHz\"", RATES[0], RATES[1]);
            Err(SettingError::new("sample_rate", format!("an RX888 cannot sample at {sample_rate}"), fix))
        } else if !(0.0..=MOST_ATTENUATION_DB).contains(&attenuator_db) || attenuator_db % 0.5 != 0.0 {
            let fix = format!("use 0 to {MOST_ATTENUATION_DB} in steps of 0.5");
            Err(SettingError::new("attenuator_db", format!("an RX888 cannot attenuate by {attenuator_db} dB"), fix))
        } else if !GAINS_DB.contains(&gain_db) {
            let fix = format!("use {} to {}, or \"auto\"", GAINS_DB.start(), GAINS_DB.end());
            Err(SettingError::new("gain_db", format!("an RX888 cannot give {gain_db} dB"), fix))
        } else if self.serial.as_deref().is_some_and(|serial| !is_serial(serial)) {
            let fix = "give the 16 hexadecimal digits that `ozyd devices` shows";
            Err(SettingError::new("serial", "this is not an RX888's serial number", fix))
        } else if let Some(Err(error)) = self.firmware.as_deref().filter(|path| path.exists()).map(Firmware::read) {
            Err(SettingError::new("firmware", error.to_string(), "download it again"))
        } else {
            self.calibration.check()
        }
    }

    /// The rate to ask the firmware for.
    pub(super) fn hertz(&self) -> u32 {
        self.sample_rate.as_f64().round() as u32
    }

    pub(super) fn gain(&self, amplifier: Amplifier) -> Gain {
        self.calibration.at_gain(Some(amplifier.gain_db() - self.attenuator_db))
    }
}
