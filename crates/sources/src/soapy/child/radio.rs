//! Gives a device its settings, and refuses those that it would ignore or bend.

use ozyd_dsp::Hz;

use super::Result;
use super::gains::{self, AIRSPY, Setting, Stage};
use super::library::Device;
use crate::soapy::messages::{DeviceFacts, Setup};

/// Drivers round a rate to their clock's steps, by less than this part.
const RATE_TOLERANCE: f64 = 1e-5;
const TUNING_TOLERANCE_HZ: f64 = 100.0;
/// An Airspy's last amplifier, which `gain_db` does not move. Airspy's own settings have it here at moderate gains.
const AIRSPY_VGA: f64 = 10.0;

pub struct Radio<'a> {
    pub device: Device<'a>,
    pub facts: DeviceFacts,
    stages: Vec<Stage>,
    /// Empty if the driver shares `gain_db` among the stages.
    gains: Vec<Setting>,
}

impl<'a> Radio<'a> {
    pub fn new(device: Device<'a>) -> Self {
        let (name, stages, range) = (device.name(), device.gain_stages(), device.gain_range());
        let gains = gains::settings(&name, &stages, range[0]);
        let ([least, most], mut gain_steps_db) = match gains.first().zip(gains.last()) {
            Some((first, last)) => ([first.db, last.db], Vec::from_iter(gains.iter().map(|setting| setting.db))),
            None => (range, gains::whole_steps(range).collect()),
        };
        gain_steps_db.dedup();
        let facts = DeviceFacts {
            name,
            sample_rates: device.sample_rates(),
            frequencies: None,
            gains_db: (least < most && (most - least).is_finite()).then_some([least, most]),
            gain_steps_db,
            antennas: device.antennas(),
        };
        let mut radio = Self { device, facts, stages, gains };
        radio.read_frequencies();
        radio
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
        if setup.gain_db.is_some() || setup.auto_gain {
            let [least, most] = self.facts.gains_db.ok_or("the radio has no gain to set: remove gain_db")?;
            let db = setup.gain_db.unwrap_or(least + ((most - least) / 2.0).floor());
            check_gain("gain_db", db, [least, most])?;
            self.set_gain(db)?;
            if self.facts.name == AIRSPY {
                self.device.set_gain(Some("VGA"), AIRSPY_VGA)?;
            }
        }
        let names = Vec::from_iter(self.stages.iter().map(|stage| stage.name.clone()));
        for (typed, db) in &setup.gains {
            let name = named("gain stage", typed, &names)?;
            let Stage { least, most, step, .. } = *self.stages.iter().find(|it| it.name == name).expect("it is named");
            check_gain(name, *db, [least, most])?;
            if step > 1.0 && (db - least) % step != 0.0 {
                return Err(format!("{name} cannot be {db} on this radio: use {least} to {most} in steps of {step}"));
            } else if setup.auto_gain && self.gains.first().is_none_or(|it| it.stages.iter().any(|it| it.0 == name)) {
                return Err(format!("gain_db = \"auto\" sets {name}: remove one of the two"));
            }
            self.device.set_gain(Some(name), *db)?;
        }
        Ok(())
    }

    pub fn set_gain(&self, db: f64) -> Result<()> {
        match self.gains.iter().min_by(|a, b| (a.db - db).abs().total_cmp(&(b.db - db).abs())) {
            Some(nearest) => {
                nearest.stages.iter().try_for_each(|(name, value)| self.device.set_gain(Some(name), *value))
            }
            None => self.device.set_gain(None, db),
        }
    }

    pub fn gain_db(&self) -> Result<f64> {
        // Each stage is asked for once, since a remote driver takes a round trip over it.
        let names = self.gains.first().into_iter().flat_map(|setting| &setting.stages);
        let now =
            names.map(|(name, _)| Ok((name.clone(), self.device.gain(Some(name))?))).collect::<Result<Vec<_>>>()?;
        self.gains.iter().find(|setting| setting.stages == now).map_or_else(|| self.device.gain(None), |it| Ok(it.db))
    }

    /// An Airspy's library halves its ADC's samples, so they would never be seen at the rails.
    pub fn restore_full_scale(&self, format: &str, bytes: &mut [u8]) {
        match (&*self.facts.name, format) {
            (AIRSPY, "CF32") => {
                bytes.as_chunks_mut().0.iter_mut().for_each(|it| *it = (2.0 * f32::from_ne_bytes(*it)).to_ne_bytes());
            }
            (AIRSPY, "CS16") => {
                let double = |it: &mut _| *it = i16::from_ne_bytes(*it).saturating_mul(2).to_ne_bytes();
                bytes.as_chunks_mut().0.iter_mut().for_each(double);
            }
            _ => {}
        }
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
