//! The settings of a radio behind SoapySDR.

use std::sync::Arc;

use ozyd_dsp::{Encoding, Hz, Layout};

use super::Soapy;
use super::messages::Setup;
use super::tuner::Tuner;
use crate::{Calibration, Capabilities, FrontEnd, Input, ReadySource, SettingError};

/// Where a window that follows a listener starts. Most radios reach it, and any antenna hears something there.
const FIRST_CENTER: Hz = Hz::new(100_000_000);
const RADIO_DRIVERS: [&str; 12] = [
    "airspy", "airspyhf", "bladerf", "fcdpp", "hackrf", "lime", "miri", "plutosdr", "rtlsdr", "sddc", "sdrplay", "uhd",
];

#[derive(Clone, Debug, PartialEq)]
pub struct SoapySettings {
    /// SoapySDR's arguments, such as `driver=rtlsdr,serial=00000001`.
    pub device: String,
    pub channel: usize,
    pub format: Encoding,
    pub sample_rate: Hz,
    /// At most one. With none, the window follows a listener.
    pub center: Vec<Hz>,
    pub bandwidth: Option<Hz>,
    pub antenna: Option<String>,
    pub gain_db: Option<f64>,
    pub auto_gain: bool,
    /// Of single stages, which are set after `gain_db`.
    pub gains: Vec<(String, f64)>,
    /// The driver's own.
    pub settings: Vec<(String, String)>,
    pub calibration: Calibration,
}

pub(super) fn is_radio_driver(driver: &str) -> bool {
    RADIO_DRIVERS.iter().any(|known| known.eq_ignore_ascii_case(driver))
}

impl SoapySettings {
    pub const USUAL_RATE: Hz = Hz::new(2_048_000);

    /// Whether `device` names the driver of a real radio. Another may play a file, or relay a simulator.
    pub fn is_radio(&self) -> bool {
        let mut pairs = self.device.split(',').filter_map(|pair| pair.split_once('='));
        pairs.rfind(|(key, _)| key.trim() == "driver").is_some_and(|(_, driver)| is_radio_driver(driver.trim()))
    }

    pub(crate) fn open(&self) -> Result<ReadySource, SettingError> {
        self.check()?;
        let (roams, first) = (self.center.is_empty(), self.center.first().copied().unwrap_or(FIRST_CENTER));
        let tuner = Arc::new(Tuner::new(self.calibration, first, roams));
        tuner.check_center(first)?;
        let gain_db = if self.auto_gain { Some("auto".into()) } else { self.gain_db.map(|db| db.to_string()) };
        let or_own = |value: Option<String>| value.unwrap_or("the driver's default".into());
        let mut values = vec![
            ("device", self.device.clone()),
            ("channel", self.channel.to_string()),
            ("format", self.format_name().to_lowercase()),
            ("bandwidth", or_own(self.bandwidth.map(|hertz| hertz.to_string()))),
            ("antenna", or_own(self.antenna.clone())),
            ("gain_db", or_own(gain_db)),
        ];
        values.extend(self.gains.iter().map(|(stage, db)| ("gains", format!("{stage} = {db}"))));
        values.extend(self.settings.iter().map(|(key, value)| ("settings", format!("{key} = {value}"))));
        values.extend(self.calibration.values(None));
        values.extend(roams.then(|| ("center", "follows a listener".into())));
        let capabilities = Capabilities { most_receivers: 1, roams, has_headphones: false, bandscope_span: None };
        let rate = self.calibration.corrected(self.sample_rate);
        let input = Input::new(Layout::bare(self.format, 1), rate, vec![tuner.center()], values);
        Ok(ReadySource {
            input: Input { gain: self.calibration.at_gain(self.gain_db), capabilities: Some(capabilities), ..input },
            driver: Arc::new(Soapy { settings: self.clone(), tuner }),
        })
    }

    fn check(&self) -> Result<(), SettingError> {
        if !self.device.contains('=') {
            let fix = "write it as in \"driver=rtlsdr\"; `ozyd devices` gives it for each radio";
            Err(SettingError::new("device", format!("\"{:.60}\" names no device", self.device), fix))
        } else if self.center.len() > 1 {
            let fix = "give one centre, or leave it out and ozyd places the window over the chains";
            Err(SettingError::new("center", "a SoapySDR source has one receiver", fix))
        } else {
            self.calibration.check()
        }
    }

    fn format_name(&self) -> String {
        format!("{:?}", self.format).to_uppercase()
    }

    /// `gain_db` is the one that is set, or that the automatic gain has come to.
    pub(super) fn setup(&self, center: f64, gain_db: Option<f64>) -> Setup {
        let is_set = self.auto_gain || gain_db.is_some() || !self.gains.is_empty();
        Setup {
            device: self.device.clone(),
            channel: self.channel,
            format: self.format_name(),
            sample_bytes: self.format.bytes(),
            sample_rate: self.sample_rate.as_f64(),
            bandwidth: self.bandwidth.map(Hz::as_f64),
            center,
            roams: self.center.is_empty(),
            antenna: self.antenna.clone(),
            holds_gain: is_set || self.calibration.calibration_db.is_some(),
            gain_db,
            auto_gain: self.auto_gain,
            gains: self.gains.clone(),
            settings: self.settings.clone(),
        }
    }
}
