//! One of a client's receivers, and the commands that name it.

use std::time::Duration;

use ozyd_dsp::Hz;

/// In hertz. Sums of a few fit into [`Hz`].
const HIGHEST: i64 = 100_000_000_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Modulation {
    Am,
    Sam,
    Lsb,
    Usb,
    Cw,
    Fm,
}

/// A name, what it demodulates, and its usual filter.
type NamedModulation = (&'static str, Modulation, [i64; 2]);

impl Modulation {
    const USB: NamedModulation = ("usb", Self::Usb, [200, 3000]);
    pub(super) const ALL: [NamedModulation; 8] = [
        ("am", Self::Am, [-4500, 4500]),
        ("sam", Self::Sam, [-4500, 4500]),
        ("lsb", Self::Lsb, [-3000, -200]),
        Self::USB,
        ("cw", Self::Cw, [-250, 250]),
        ("nfm", Self::Fm, [-8000, 8000]),
        ("digl", Self::Lsb, [-4000, -100]),
        ("digu", Self::Usb, [100, 4000]),
    ];
}

#[derive(Clone, Debug)]
pub struct Receiver {
    pub sends_audio: bool,
    pub sends_iq: bool,
    number: usize,
    /// The middle of the I/Q.
    dds: i64,
    /// The first is heard. The second is a transmitter's in split, and is only remembered.
    vfos: [i64; 2],
    is_split: bool,
    /// With the filter that was asked for.
    modulation: NamedModulation,
    agc: &'static str,
    gain_db: i64,
    pub(super) is_enabled: bool,
    /// Whether its S-meter has ever been asked for, and whether an answer is owed.
    pub(super) is_metered: bool,
    owes_level: bool,
    since_sensor: Duration,
}

impl Receiver {
    pub(super) fn new(number: usize, frequency: Hz) -> Self {
        let hertz = frequency.as_f64() as i64;
        Self {
            sends_audio: false,
            sends_iq: false,
            number,
            dds: hertz,
            vfos: [hertz; 2],
            is_split: false,
            modulation: Modulation::USB,
            agc: "normal",
            gain_db: 40,
            is_enabled: number == 0,
            is_metered: false,
            owes_level: false,
            since_sensor: Duration::ZERO,
        }
    }

    pub fn frequency(&self) -> Hz {
        Hz::new(self.vfos[0])
    }

    pub fn iq_center(&self) -> Hz {
        Hz::new(self.dds)
    }

    pub fn modulation(&self) -> Modulation {
        self.modulation.1
    }

    pub fn passband(&self) -> [Hz; 2] {
        self.modulation.2.map(Hz::new)
    }

    /// `None` is AGC.
    pub fn gain_db(&self) -> Option<f64> {
        (self.agc == "off").then_some(self.gain_db as f64)
    }

    pub(super) fn state(&self) -> Vec<String> {
        let names = ["dds", "if", "vfo", "vfo b", "modulation", "rx_filter_band", "rx_enable", "tx_enable"];
        self.tell(&[&names[..], &["split_enable", "trx"]].concat())
    }

    /// `arguments` follow its number. The I/Q reaches so far to either side.
    pub(super) fn answer(&mut self, name: &str, arguments: &[&str], reach: i64) -> Option<Vec<String>> {
        let hertz =
            |word: &str| word.parse().ok().filter(|hertz: &f64| hertz.abs() <= HIGHEST as f64).map(|it| it as i64);
        let mut also: &[&str] = &[];
        match (name, arguments) {
            ("vfo" | "if", ["0"]) | (_, []) if !name.ends_with("start") && !name.ends_with("stop") => {
                return self.query(name, arguments);
            }
            ("vfo", ["0", word]) => {
                self.tune(hertz(word)?, reach);
                // WSJT-X waits for the second after a long jump.
                also = &["vfo b", "dds", "if"];
            }
            ("vfo", ["1", rest @ ..]) => {
                self.vfos[1] = rest.first().map_or(Some(self.vfos[1]), |word| hertz(word))?;
                return Some(self.tell(&["vfo b"]));
            }
            ("if", ["0", word]) => {
                self.tune(self.dds + hertz(word)?.clamp(-reach, reach), reach);
                also = &["vfo"];
            }
            ("dds", [word]) => {
                let offset = (self.vfos[0] - self.dds).clamp(-reach, reach);
                self.dds = hertz(word)?;
                self.tune(self.dds + offset, reach);
                also = &["vfo"];
            }
            ("modulation", [word]) => {
                let asked = Modulation::ALL.into_iter().find(|(name, ..)| name == word);
                // Programs repeat their mode, which must not undo their filter.
                self.modulation = asked.filter(|asked| asked.0 != self.modulation.0).unwrap_or(self.modulation);
                also = &["rx_filter_band"];
            }
            ("rx_filter_band", [low, high]) => {
                self.modulation.2 = Some([hertz(low)?, hertz(high)?]).filter(|[low, high]| low < high)?;
            }
            ("agc_mode", [word]) => self.agc = ["normal", "fast", "off"].into_iter().find(|mode| mode == word)?,
            ("agc_gain", [word]) => self.gain_db = word.parse::<i64>().ok()?.clamp(-20, 120),
            ("rx_enable", [word]) => self.is_enabled = word.parse().ok()?,
            ("split_enable", [word]) => self.is_split = word.parse().ok()?,
            ("audio_start" | "audio_stop", []) => self.sends_audio = name == "audio_start",
            ("iq_start" | "iq_stop", []) => self.sends_iq = name == "iq_start",
            ("rx_smeter", ["0"]) => {
                (self.is_metered, self.owes_level) = (true, true);
                return None;
            }
            ("trx" | "tune", _) => {}
            _ => return None,
        }
        Some(self.tell(&[&[name], also].concat()))
    }

    pub(super) fn readings(&mut self, time: Duration, dbm: f32, sensors_every: Option<Duration>) -> Vec<String> {
        let (number, mut readings) = (self.number, Vec::new());
        if std::mem::take(&mut self.owes_level) {
            readings.push(format!("rx_smeter:{number},0,{};", dbm.round() as i32));
        }
        self.since_sensor += time;
        if let Some(every) = sensors_every.filter(|&every| self.since_sensor >= every) {
            self.since_sensor = (self.since_sensor - every).min(every);
            readings.push(format!("rx_sensors:{number},{dbm:.1};"));
        }
        readings
    }

    fn query(&self, name: &str, arguments: &[&str]) -> Option<Vec<String>> {
        let needs_channel = matches!(name, "vfo" | "if");
        (needs_channel != arguments.is_empty()).then(|| self.tell(&[name]))
    }

    /// The I/Q stays where it is for as long as it holds the frequency.
    fn tune(&mut self, hertz: i64, reach: i64) {
        let is_far = (hertz - self.dds).abs() > reach;
        if is_far {
            self.dds = hertz;
        }
        self.vfos = [hertz, if self.is_split && !is_far { self.vfos[1] } else { hertz }];
    }

    /// The present values of those settings that it has.
    fn tell(&self, names: &[&str]) -> Vec<String> {
        let (number, (mode, _, [low, high])) = (self.number, self.modulation);
        let line = |&name: &&str| {
            let value = match name {
                "audio_start" | "audio_stop" | "iq_start" | "iq_stop" => return Some(format!("{name}:{number};")),
                "vfo b" => return Some(format!("vfo:{number},1,{};", self.vfos[1])),
                "vfo" => format!("0,{}", self.vfos[0]),
                "if" => format!("0,{}", self.vfos[0] - self.dds),
                "dds" => self.dds.to_string(),
                "modulation" => mode.into(),
                "rx_filter_band" => format!("{low},{high}"),
                "agc_mode" => self.agc.into(),
                "agc_gain" => self.gain_db.to_string(),
                "rx_enable" => self.is_enabled.to_string(),
                "split_enable" => self.is_split.to_string(),
                // Whatever was asked, it is not transmitting. Silence would make a rig error of that.
                "trx" | "tune" | "tx_enable" => "false".into(),
                _ => return None,
            };
            Some(format!("{name}:{number},{value};"))
        };
        names.iter().filter_map(line).collect()
    }
}
