//! What a radio's settings do to its streams.

use ozyd_protocols::frame::Flags;

use super::faults::phase;
use super::*;

#[test]
fn ppm_and_the_tuning_remainder_are_taken_out() {
    for protocol in [1, 2] {
        let sim = Sim::start(&format!("{TONE} --protocol {protocol} --ppm -80"));
        let daemon = sim.station("center = 7.089999e6\nsample_rate = '48k'\nppm = -80", TONE_CHAIN).run();
        let mut client = listen(&daemon);
        let first = assert_tone(&mut client, -20.0);
        let second = assert_tone(&mut client, -20.0);
        let seconds = (second.header.index - first.header.index) as f64 / 12_000.0;
        let hertz = (phase(&second) / phase(&first)).arg() / std::f64::consts::TAU / seconds;
        assert!(hertz.abs() < 1e-4, "{hertz} Hz off");
    }
}

#[test]
fn a_raw_recording_is_named_for_the_centre_that_was_asked_for_and_states_the_exact_one() {
    let output = "output = { type = 'file', path = '{frequency}.sigmf-data' }";
    let sim = Sim::start(TONE);
    let folder = sim.station(&format!("center = '10 MHz'\nsample_rate = '48k'\n{output}"), "");
    folder.run().wait_for("source.hf: writing ");
    assert_eq!(crate::recording::metadata(&folder, "10000000").captures[0].frequency, Some(9_999_999.990_463));
}

#[test]
fn overload_is_flagged() {
    for protocol in [1, 2] {
        let sim = Sim::start(&format!("--tone 7.1015M,3 --protocol {protocol}"));
        let daemon = sim.station("center = 7.09e6\nsample_rate = '48k'", TONE_CHAIN).run();
        assert!(listen(&daemon).take(1000).any(|frame| frame.header.flags.contains(Flags::OVERLOAD)));
        daemon.wait_for("the radio reports ADC overload");
    }
}

/// The frequency and the level of the highest bin, in a row from after the start.
fn peak(daemon: &Daemon, spectrum: &str) -> (f64, f32, Flags) {
    let mut rows = Client::connect(daemon.address(spectrum)).skip(6);
    let Received { header, values } = rows.find(|row| !row.header.flags.contains(Flags::GAP)).unwrap();
    let (bin, level) = values.iter().enumerate().max_by(|a, b| a.1.total_cmp(b.1)).unwrap();
    (header.frequency.as_f64() + bin as f64 * header.rate.as_f64() / values.len() as f64, *level, header.flags)
}

#[test]
fn the_bandscope_shows_the_tone_in_dbm_that_do_not_move_with_the_gain() {
    let output = "output = { type = 'tcp', listen = 0 }";
    let spectra =
        format!("[spectrum.all]\nreceiver = 'bandscope'\ninterval = 0.1\n{output}\n[spectrum.rx]\nbins = 64\n{output}");
    for (radio, gain_db, dbm) in [
        ("", 0, -33.0),
        ("--protocol 2", -17, -33.0),
        ("--board hl2", 9, -53.0),
        ("--board anan-10e", 0, -33.0),
        ("--board anan-10e --protocol 2", 0, -33.0),
    ] {
        let sim = Sim::start(&format!("{TONE} {radio}"));
        let keys = format!("center = 7.1e6\nsample_rate = '48k'\ncalibration_db = -13\ngain_db = {gain_db}");
        let daemon = sim.station(&keys, &spectra).run();
        for (spectrum, resolution) in [("spectrum.all", 120e3), ("spectrum.rx", 750.0)] {
            let (hertz, level, flags) = peak(&daemon, spectrum);
            assert!(
                (hertz - 7.1015e6).abs() < resolution && (level - dbm).abs() < 0.1,
                "{radio}: {level} at {hertz} Hz"
            );
            assert_eq!(flags, Flags::DBM);
        }
    }
}

#[test]
fn a_chain_on_a_receiver_that_was_placed_for_it_plays_on_the_headphones() {
    let chain =
        "[chain.a]\nfrequency = 7.1005e6\nmode = 'usb'\nsample_rate = 48000\ngain = 6\noutput = { type = 'radio' }";
    for protocol in [1, 2] {
        let sim = Sim::start(&format!("{TONE} --protocol {protocol}"));
        let _daemon = sim.station("sample_rate = '96k'", chain).run();
        sim.process.wait_for("headphones at -14.0 dBFS");
        sim.assert_no_warning();
    }
}
