//! A KiwiSDR client's paths and commands, one a line.

use std::path::Path;

use jiff::Timestamp;
use ozyd_dsp::Hz;
use ozyd_protocols::kiwi::{self, BANDWIDTH, BINS, Command, Reading, SoundEncoder};

use crate::Target;

pub const TARGET: Target = Target {
    name: "kiwi",
    check,
    seeds: || vec![SOUND.into(), WATERFALL.into(), b"/ws/kiwi/17/W/F\n/no_wf/1/SND".into()],
    words: "SET |auth| p=| ipl=|%0a|%|ident_user=|mod=|iq|qam|nbfm|low_cut=|high_cut=|freq=|agc=|manGain=|compression=|\
            little-endian|zoom=|cf=|start=|wf_speed=|wf_comp=|keepalive",
};

pub const SOUND: &str = "SET auth t=kiwi p=
    SET ident_user=N0CALL%20test
    SET mod=usb low_cut=300 high_cut=2700 freq=7100.000
    SET keepalive
    SET agc=0 hang=0 thresh=-100 slope=6 decay=1000 manGain=60
    SET compression=0
    SET mod=iq low_cut=-5000 high_cut=5000 freq=7101.000
    SET little-endian
    SET mod=sas low_cut=-4900 high_cut=4900 freq=7105.000";
pub const WATERFALL: &str = "SET auth t=kiwi p=#
    SET zoom=10 cf=7100.000000
    SET wf_speed=4
    SET wf_comp=0
    SET zoom=0 start=0.000000
    SET zoom=14 start=3970000
    SET keepalive";

fn check(input: &[u8], _: &Path) {
    let (mut encoder, mut channels) = (SoundEncoder::new(Timestamp::UNIX_EPOCH), 1);
    for line in String::from_utf8_lossy(input).lines().map(str::trim_start) {
        kiwi::socket(line);
        match Command::parse(line) {
            Some(Command::Name(name)) => assert!(name.chars().count() <= 64 && !name.contains(char::is_control)),
            Some(Command::Tune(tuning)) => {
                assert!(tuning.passband.iter().chain([&tuning.frequency]).all(|hertz| hertz.abs() <= Hz::MAX));
                channels = tuning.modulation.channels();
            }
            Some(Command::Gain(gain_db)) => assert!(gain_db.is_none_or(|gain_db| gain_db.abs() < 120.0)),
            Some(Command::Compression(is_on)) => encoder.compresses = is_on,
            Some(Command::Zoom(window)) => {
                assert!(window.left() >= Hz::ZERO && window.left() + window.span() <= BANDWIDTH + Hz::new(1));
                let levels: [f32; BINS] = std::array::from_fn(|bin| 20.0 - f32::from(input[bin % input.len()]));
                assert_eq!([false, true].map(|compresses| window.row(&levels, 1, compresses).len()), [1040, 533]);
            }
            _ => {}
        }
        for packet in encoder.push(&[1.5; 300], channels, Reading::default()) {
            assert_eq!(packet.len(), if channels == 2 { 20 + 2048 } else { 10 + 1024 });
        }
    }
}
