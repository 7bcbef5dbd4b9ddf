//! Against programs that others wrote. Whatever broadcasts runs in network namespaces of its own.

use std::path::Path;

use ozyd_protocols::frame::Flags;

use super::*;
use crate::support::{Lan, eventually, text};

const OZYD: &str = env!("CARGO_BIN_EXE_ozyd");

impl Lan {
    fn simulate(&self, arguments: &str) -> Daemon {
        let arguments = format!("sim --listen 0.0.0.0 {TONE} {arguments}");
        let sim = Daemon::spawn(Self::inside(&self.radio, OZYD).args(arguments.split_whitespace()));
        sim.wait_for("listens on");
        sim
    }
}

/// At +1000 Hz and at -1000 Hz, in the last fifth of a second of `cf32`.
fn levels(bytes: &[u8], rate: usize) -> [f64; 2] {
    let values: Vec<f32> = bytes.as_chunks().0.iter().map(|&word| f32::from_le_bytes(word)).collect();
    [1000.0, -1000.0].map(|hertz| level_dbfs(&values[2 * rate * 4 / 5..2 * rate], hertz, rate as f64))
}

#[test]
#[ignore = "needs gr-hpsdr, iproute2 and network namespaces"]
fn gnu_radio_hears_the_simulators_tone_with_its_sign_and_level() {
    let (lan, folder) = (Lan::new(), Folder::new(""));
    let _sim = lan.simulate("");
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/e2e/hpsdr/gr_hpsdr.py");
    let mut python = Lan::inside(&lan.host, "/usr/bin/python3");
    let _gnu_radio =
        Daemon::spawn(python.args([script, "eth0"]).arg(folder.path("gr.cf32")).env("HOME", folder.path("")));
    let bytes = eventually("a second of samples", || {
        std::fs::read(folder.path("gr.cf32")).ok().filter(|bytes| bytes.len() >= 8 * 48_000)
    });
    let [wanted, mirrored] = levels(&bytes, 48_000);
    assert!((wanted + 20.0).abs() < 0.1 && mirrored < -100.0, "{wanted} dBFS, and {mirrored} dBFS mirrored");
}

#[test]
#[ignore = "needs iproute2 and network namespaces"]
fn a_radio_on_a_network_is_found_by_mac_or_address_and_again_after_a_crash() {
    let lan = Lan::new();
    for protocol in [1, 2] {
        let sim = lan.simulate(&format!("--protocol {protocol} --mac 02:00:00:00:00:2a"));
        let devices =
            |asked: &[&str]| text(&Lan::inside(&lan.host, OZYD).arg("devices").args(asked).output().unwrap().stdout);
        for listing in [devices(&[]), devices(&["192.0.2.2"])] {
            assert!(listing.contains("192.0.2.2:1024") && listing.contains("02:00:00:00:00:2a"), "{listing}");
        }
        // Each daemon is killed, and so leaves its stream to the next.
        for radio in ["mac = '02-00-00-00-00-2A'", "address = '192.0.2.2'", "mac = '02:00:00:00:00:2a'"] {
            let chain = "[chain.tone]\nfrequency = 7.1005e6\noutput = { type = 'file', path = 'tone.cf32' }";
            let folder = Folder::new(&format!("[source.hf]\ntype = 'hpsdr'\n{radio}\ncenter = 7.08e6\n{chain}"));
            let _daemon = Daemon::spawn(Lan::inside(&lan.host, OZYD).arg("run").arg(folder.path("ozyd.toml")));
            let bytes = eventually("a second of samples", || {
                std::fs::read(folder.path("tone.cf32")).ok().filter(|bytes| bytes.len() >= 8 * 12_000)
            });
            let [wanted, mirrored] = levels(&bytes, 12_000);
            assert!((wanted + 20.0).abs() < 0.02 && mirrored < -120.0, "{wanted} dBFS, and {mirrored} dBFS mirrored");
            devices(&[]);
        }
        assert!(!sim.log().contains("WARN"));
    }
}

#[test]
#[ignore = "needs jt9 and OZYD_RECORDINGS"]
fn ft8_through_the_simulator_with_100_ms_lost_still_gives_19_decodes() {
    const LEAD: usize = 2 * 12_000;
    let recording =
        Path::new(&std::env::var_os("OZYD_RECORDINGS").expect("OZYD_RECORDINGS")).join(crate::ft8::RECORDING);
    let audio: Vec<i16> = hound::WavReader::open(recording).unwrap().into_samples().map(Result::unwrap).collect();
    let air = Folder::new("");
    let padded = [&[0; LEAD][..], &audio, &[0; LEAD]].concat();
    air.write("air.s16", padded.iter().flat_map(|sample| sample.to_le_bytes()).collect::<Vec<_>>());

    let playing = format!("{} --center 7.074M --sample-rate 12k --dropout 9s,100ms", air.path("air.s16").display());
    let stations = [1, 2].map(|protocol| {
        let sim = Sim::start(&format!("{playing} --protocol {protocol}"));
        let folder =
            sim.station("center = 7.1e6", "[chain.tone]\nfrequency = 7.074e6\noutput = { type = 'tcp', listen = 0 }");
        let daemon = folder.run();
        let client = listen(&daemon);
        let frames =
            std::thread::spawn(|| client.take_while(|frame| frame.header.index < 18 * 12_000).collect::<Vec<_>>());
        (frames, folder, daemon, sim)
    });
    for (frames, folder, ..) in
        &mut stations.map(|(frames, folder, daemon, sim)| (frames.join().unwrap(), folder, daemon, sim))
    {
        let lost: usize =
            frames.iter().filter(|frame| frame.header.flags == Flags::GAP).map(|frame| frame.values.len() / 2).sum();
        assert!(lost.abs_diff(1200) < 10, "{lost} samples lost");
        let heard: Vec<f32> = frames.iter().flat_map(|frame| frame.values.iter().step_by(2)).copied().collect();
        let onset = heard.iter().position(|sample| sample.abs() > 1e-3).unwrap();
        let messages = crate::ft8::decode(&heard[onset..][..audio.len()], folder);
        eprintln!("{} decodes", messages.len());
        assert!(messages.len() >= 19, "{messages:#?}");
    }
}
