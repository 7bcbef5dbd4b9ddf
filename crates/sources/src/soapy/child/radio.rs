//! Gives a device its settings, and refuses those that it would ignore or bend.

use ozyd_dsp::Hz;

use super::Result;
use super::library::Device;
use crate::soapy::messages::{DeviceFacts, Setup};

/// Drivers round a rate to their clock's steps, by less than this part.
const RATE_TOLERANCE: f64 = 1e-5;
const TUNING_TOLERANCE_HZ: f64 = 100.0;
/// An SDRplay's stages count reduction, not gain, and only this one is in decibels.
const REDUCTION_STAGE: &str = "IFGR";

pub struct Radio<'a> {
    pub device: Device<'a>,
    pub facts: DeviceFacts,
    /// What `gain_db` sets: a stage or all together, and whether more is more.
    gain_stage: Option<&'static str>,
    gain_sign: f64,
}

impl<'a> Radio<'a> {
    pub fn new(device: Device<'a>) -> Result<Self> {
        let gain_stage = device.gain_stages().iter().any(|it| it == REDUCTION_STAGE).then_some(REDUCTION_STAGE);
        let gain_sign = if gain_stage.is_some() { -1.0 } else { 1.0 };
        let [a, b] = device.gain_range(gain_stage)?.map(|end| end * gain_sign);
        let facts = DeviceFacts {
            name: device.name(),
            sample_rates: device.sample_rates(),
            frequencies: None,
            gains_db: (a != b && (a - b).is_finite()).then_some([a.min(b), a.max(b)]),
            antennas: device.antennas(),
        };
        let mut radio = Self { device, facts, gain_stage, gain_sign };
        radio.read_frequencies();
        Ok(radio)
    }

    fn read_frequencies(&mut self) {
        let whole = self.device.frequencies().into_iter().reduce(|[low, high], [a, b]| [low.min(a), high.max(b)]);
        self.facts.frequencies =
            whole.filter(|[low, high]| low <= high).map(|ends| ends.map(|end| end.clamp(0.0, 1e12)));
    }

    /// Gives the centre that it has. `warn` hears of what may have done nothing.
    pub fn set_up(&mut self, setup: &Setup, mut warn: impl FnMut(String) -> Result<()>) -> Result<f64> {
        let keys = self.device.setting_keys();
        for (key, value) in &setup.settings {
            if !keys.contains(key) {
                warn(format!("the driver lists no setting {key}, and may ignore it: {}", choices(&keys)))?;
            }
            self.device.write_setting(key, value)?;
        }
        if let Some(antenna) = &setup.antenna {
            self.device.set_antenna(named("antenna", antenna, &self.facts.antennas)?)?;
        }
        self.set_sample_rate(setup.sample_rate)?;
        setup.bandwidth.map_or(Ok(()), |hertz| self.device.set_bandwidth(hertz))?;
        // A setting or an antenna may have changed the range.
        self.read_frequencies();
        let center = self.tune_first(setup)?;
        self.set_gains(setup).map(|()| center)
    }

    fn set_sample_rate(&self, hertz: f64) -> Result<()> {
        // Some drivers take any rate at their word, and then run at the one that they had.
        let is_in =
            |&[low, high]: &[f64; 2]| (low * (1.0 - RATE_TOLERANCE)..=high * (1.0 + RATE_TOLERANCE)).contains(&hertz);
        let (rates, is_near) = (&self.facts.sample_rates, |actual: f64| (actual / hertz - 1.0).abs() <= RATE_TOLERANCE);
        if (rates.is_empty() || rates.iter().any(is_in)) && is_near(self.device.set_sample_rate(hertz)?) {
            return Ok(());
        }
        let stretch = |ends: &[f64; 2]| match ends.map(Hz::from_f64) {
            [low, high] if low == high => low.to_string(),
            [low, high] => format!("{low} to {high}"),
        };
        let rates: Vec<_> = rates.iter().map(stretch).collect();
        Err(format!("the radio cannot sample at {}: {}", Hz::from_f64(hertz), choices(&rates)))
    }

    fn tune_first(&self, setup: &Setup) -> Result<f64> {
        let Some([low, high]) = self.facts.frequencies.filter(|_| setup.roams) else {
            return self.tune(setup.center).map(|()| setup.center);
        };
        let middle = ((low + high) / 2.0).round();
        if (low..=high).contains(&setup.center) && self.tune(setup.center).is_ok() {
            return Ok(setup.center);
        }
        self.tune(middle).map(|()| middle)
    }

    pub fn tune(&self, hertz: f64) -> Result<()> {
        let actual = self.device.set_frequency(hertz)?;
        if (actual - hertz).abs() <= TUNING_TOLERANCE_HZ {
            return Ok(());
        }
        Err(format!("the radio cannot tune to {}, and went to {}", Hz::from_f64(hertz), Hz::from_f64(actual)))
    }

    fn set_gains(&self, setup: &Setup) -> Result<()> {
        if setup.holds_gain {
            self.device.switch_agc_off()?;
        }
        if setup.gain_db.is_some() || setup.starts_at_half_gain {
            let [least, most] = self.facts.gains_db.ok_or("the radio has no gain to set: remove gain_db")?;
            let db = setup.gain_db.unwrap_or(least + ((most - least) / 2.0).floor());
            check_gain("gain_db", db, [least, most])?;
            self.set_gain(db)?;
        }
        let stages = self.device.gain_stages();
        for (stage, db) in &setup.gains {
            let stage = named("gain stage", stage, &stages)?;
            check_gain(stage, *db, self.device.gain_range(Some(stage))?)?;
            self.device.set_gain(Some(stage), *db)?;
        }
        Ok(())
    }

    pub fn set_gain(&self, db: f64) -> Result<()> {
        self.device.set_gain(self.gain_stage, db * self.gain_sign)
    }

    pub fn gain_db(&self) -> Result<f64> {
        Ok(self.device.gain(self.gain_stage)? * self.gain_sign)
    }
}

fn check_gain(what: &str, db: f64, [least, most]: [f64; 2]) -> Result<()> {
    if (least..=most).contains(&db) {
        Ok(())
    } else {
        Err(format!("{what} cannot be {db} on this radio: use {least} to {most}"))
    }
}

/// As the driver spells it.
fn named<'a>(what: &str, typed: &str, names: &'a [String]) -> Result<&'a str> {
    let found = names.iter().find(|name| name.eq_ignore_ascii_case(typed));
    found.map(String::as_str).ok_or_else(|| format!("the radio has no {what} \"{typed}\": {}", choices(names)))
}

fn choices(names: &[String]) -> String {
    if names.is_empty() { "it has none".into() } else { format!("it has {}", names.join(", ")) }
}
