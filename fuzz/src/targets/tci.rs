//! A TCI client's commands, one message a line.

use std::path::Path;
use std::time::Duration;

use ozyd_dsp::Hz;
use ozyd_protocols::tci::{RECEIVERS, Radio, StreamEncoder};

use crate::Target;

pub const TARGET: Target = Target {
    name: "tci",
    check,
    seeds: || vec![SESSION.into(), b"start;stop;vfo:1,1;if:0,0;AGC_MODE:0,off;agc_gain:0,60;rx_enable:1,true;".into()],
    words: ":|,|;|true|false|vfo|dds|if|modulation|rx_filter_band|trx|tune|split_enable|rx_smeter|rx_sensors_enable|\
            iq_start|iq_samplerate|audio_start|audio_samplerate|audio_stream_samples|audio_stream_channels|int24|digl|nfm",
};

pub const SESSION: &str = "audio_start:0;rx_sensors_enable:true,100;
    vfo:0,0,7101000;split_enable:0,true;vfo:0,1,7102000;
    modulation:0,cw;rx_filter_band:0,-100,100;rx_smeter:0,0;
    iq_samplerate:96000;iq_start:1;dds:1,7105000;if:1,0,-500;
    audio_samplerate:12000;audio_stream_sample_type:int16;audio_stream_channels:1;audio_stream_samples:512;
    trx:0,true,tci;tune:0,true;modulation:0,am;
    audio_stop:0;iq_stop:1;";

/// How many arguments a client will look for in an answer.
fn arguments(name: &str) -> usize {
    match name {
        "start" | "stop" => 0,
        "vfo" | "if" | "rx_filter_band" | "rx_smeter" => 3,
        _ if name.starts_with("audio_") || name.starts_with("iq_") => 1,
        _ => 2,
    }
}

fn check(input: &[u8], _: &Path) {
    let (mut radio, mut encoder) = (Radio::new(Hz::new(7_100_000)), StreamEncoder::default());
    for message in String::from_utf8_lossy(input).lines() {
        let mut answers = radio.obey(message);
        answers.extend((0..RECEIVERS).flat_map(|number| radio.measure(number, Duration::from_millis(40), None)));
        for answer in answers {
            let command = answer.strip_suffix(';').expect("it is ended");
            let (name, rest) = command.split_once(':').unwrap_or((command, ""));
            assert_eq!(rest.split_terminator(',').count(), arguments(name), "{answer}");
            assert!(!command.contains([';', ' ']) && command == command.to_lowercase(), "{answer}");
            assert!(!["trx", "tune", "tx_enable"].contains(&name) || rest.ends_with(",false"), "{answer}");
        }
        let format = radio.audio_format();
        assert!(format.values.is_multiple_of(format.channels));
        assert!(encoder.audio(0, format, &[2.0; 64]).iter().all(|packet| packet.len() <= 64 + 16_384));
    }
}
