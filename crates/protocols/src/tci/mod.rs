//! TCI, Expert Electronics' protocol on a WebSocket, for a radio that only receives.
//!
//! Text messages are commands, `name:argument,argument;`. A setting is acknowledged by sending it back, a command without
//! its last argument is a query, and one that is not valid is ignored. Answers are in lower case, one to a message and
//! never short of an argument, since clients depend on each of those.

mod receiver;
mod stream;

use std::ops::RangeInclusive;
use std::time::Duration;

use ozyd_dsp::Hz;
pub use receiver::{Modulation, Receiver};
pub use stream::{SampleType, StreamEncoder, StreamFormat};

pub const RECEIVERS: usize = 2;
const AUDIO_RATES: [u32; 4] = [8000, 12_000, 24_000, 48_000];
const IQ_RATES: [u32; 4] = [48_000, 96_000, 192_000, 384_000];
/// What an S-meter reads with no signal at all.
const FLOOR_DBM: f32 = -160.0;

/// The radio as one client has set it.
#[derive(Clone, Debug)]
pub struct Radio {
    pub receivers: [Receiver; RECEIVERS],
    pub is_on: bool,
    pub iq_rate: u32,
    audio: StreamFormat,
    /// `None` is about 21 ms of two channels.
    audio_values: Option<usize>,
    sensors_every: Option<Duration>,
}

impl Radio {
    /// WSJT-X and JTDX take these audio settings for granted.
    pub fn new(frequency: Hz) -> Self {
        let audio = StreamFormat { rate: 48_000, sample_type: SampleType::Float32, channels: 2, values: 0 };
        let receivers = std::array::from_fn(|number| Receiver::new(number, frequency));
        Self { receivers, is_on: true, iq_rate: IQ_RATES[0], audio, audio_values: None, sensors_every: None }
    }

    /// The server speaks first. Without `start`, clients report that the radio is off.
    pub fn greeting(&self, range: &RangeInclusive<Hz>) -> Vec<String> {
        let mut lines = vec![
            "protocol:ExpertSDR3,1.9;".into(),
            "device:ozyd;".into(),
            "receive_only:true;".into(),
            format!("trx_count:{RECEIVERS};"),
            "channels_count:2;".into(),
            format!("vfo_limits:{},{};", range.start().as_f64(), range.end().as_f64()),
            self.if_limits(),
            format!("modulations_list:{};", Modulation::ALL.map(|(name, ..)| name).join(",")),
        ];
        lines.extend(self.receivers.iter().flat_map(Receiver::state));
        lines.extend([format!("iq_samplerate:{};", self.iq_rate), format!("audio_samplerate:{};", self.audio.rate)]);
        lines.extend(["start;".into(), "ready;".into()]);
        lines
    }

    /// The answers to a message of any number of commands.
    pub fn obey(&mut self, message: &str) -> Vec<String> {
        let message = message.to_ascii_lowercase();
        let answers = message.split(';').filter_map(|command| {
            let (name, arguments) = command.split_once(':').unwrap_or((command, ""));
            let arguments: Vec<_> = arguments.split(',').map(str::trim).filter(|word| !word.is_empty()).collect();
            self.answer(name.trim(), &arguments)
        });
        answers.flatten().collect()
    }

    pub fn audio_format(&self) -> StreamFormat {
        let usual = (self.audio.rate as usize / 24).next_power_of_two().min(2048);
        StreamFormat { values: self.audio_values.unwrap_or(usual), ..self.audio }
    }

    pub fn iq_format(&self) -> StreamFormat {
        StreamFormat { rate: self.iq_rate, sample_type: SampleType::Float32, channels: 2, values: 4096 }
    }

    /// Whether a receiver's audio must be computed, to be heard or to be measured.
    pub fn needs_audio(&self, number: usize) -> bool {
        let receiver = &self.receivers[number];
        let has_sensor = receiver.is_enabled && self.sensors_every.is_some();
        self.is_on && (receiver.sends_audio || receiver.is_metered || has_sensor)
    }

    /// Takes the level of so much `time` of a receiver's audio, and gives the readings that are due.
    pub fn measure(&mut self, number: usize, time: Duration, dbm: Option<f32>) -> Vec<String> {
        self.receivers[number].readings(time, dbm.unwrap_or(FLOOR_DBM).max(FLOOR_DBM), self.sensors_every)
    }

    fn answer(&mut self, name: &str, arguments: &[&str]) -> Option<Vec<String>> {
        let among = |word: &str, choices: &[u32]| word.parse().ok().filter(|number| choices.contains(number));
        let value = match (name, arguments) {
            ("start" | "stop", []) => {
                self.is_on = name == "start";
                return Some(vec![format!("{name};")]);
            }
            ("rx_sensors_enable", [is_on, rest @ ..]) => {
                let milliseconds = rest.first().map_or(Some(200), |word| word.parse().ok())?;
                let every =
                    Duration::from_millis(milliseconds).clamp(Duration::from_millis(30), Duration::from_secs(1));
                self.sensors_every = is_on.parse::<bool>().ok()?.then_some(every);
                return None;
            }
            // A rate that cannot be had is answered with the one in force.
            ("iq_samplerate", _) => {
                self.iq_rate = arguments.first().and_then(|word| among(word, &IQ_RATES)).unwrap_or(self.iq_rate);
                return Some(vec![format!("{name}:{};", self.iq_rate), self.if_limits()]);
            }
            ("audio_samplerate", _) => {
                let rate = &mut self.audio.rate;
                *rate = arguments.first().and_then(|word| among(word, &AUDIO_RATES)).unwrap_or(*rate);
                rate.to_string()
            }
            ("audio_stream_sample_type", [word]) => {
                self.audio.sample_type = SampleType::named(word)?;
                word.to_string()
            }
            ("audio_stream_channels", [word]) => {
                self.audio.channels = among(word, &[1, 2])? as usize;
                self.audio.channels.to_string()
            }
            ("audio_stream_samples", [word]) => {
                self.audio_values.insert(word.parse::<usize>().ok()?.clamp(100, 2048) / 2 * 2).to_string()
            }
            (_, [number, rest @ ..]) => {
                let reach = i64::from(self.iq_rate / 2);
                return self.receivers.get_mut(number.parse::<usize>().ok()?)?.answer(name, rest, reach);
            }
            _ => return None,
        };
        Some(vec![format!("{name}:{value};")])
    }

    fn if_limits(&self) -> String {
        format!("if_limits:-{0},{0};", self.iq_rate / 2)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_answers_as_wsjtx_waits_for() {
        let mut radio = Radio::new(Hz::new(7_100_000));
        for (command, answers) in [
            ("vfo:0,0,14074000;", "vfo:0,0,14074000;vfo:0,1,14074000;dds:0,14074000;if:0,0,0;"),
            ("VFO:0,0,14080000;", "vfo:0,0,14080000;vfo:0,1,14080000;dds:0,14074000;if:0,0,6000;"),
            ("split_enable:0,true;vfo:0,1,14081000;", "split_enable:0,true;vfo:0,1,14081000;"),
            ("vfo:0,0;vfo:0,1;vfo:2,0;vfo:0;", "vfo:0,0,14080000;vfo:0,1,14081000;"),
            ("split_enable:false;drive:0,50;", ""),
            ("modulation:1,DIGU;", "modulation:1,digu;rx_filter_band:1,100,4000;"),
            ("trx:0,true,tci;tune:0,true;", "trx:0,false;tune:0,false;"),
            ("audio_samplerate:44100;", "audio_samplerate:48000;"),
        ] {
            assert_eq!(radio.obey(command).concat(), answers);
        }
    }
}
