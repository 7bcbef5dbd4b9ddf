//! `type = "soapy"` through the real library: with a driver of our own, with the RTL-SDR's, and with `remote` against another ozyd.

use std::path::PathBuf;
use std::process::Command;
use std::sync::LazyLock;

use ozyd_protocols::frame::Flags;

use super::{OUTPUT, assert_backs_off, assert_hears, listen, next_gap, side_by_side, status};
use crate::support::{Daemon, Folder, Lan, MockUsb, cf32, eventually, output_of, tone};

/// The folder for `SOAPY_SDR_PLUGIN_PATH`.
pub static MODULES: LazyLock<PathBuf> = LazyLock::new(|| {
    let folder = PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join("soapy");
    std::fs::create_dir_all(&folder).unwrap();
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/e2e/receivers/module.cpp");
    output_of(Command::new("g++").args(["-shared", "-fPIC", source, "-lSoapySDR", "-o"]).arg(folder.join("trial.so")));
    folder
});

/// `keys` are the source's, and then any tables. Naming the driver keeps the others from searching the network.
pub fn run(device: &str, keys: &str) -> (Daemon, Folder) {
    let source = format!("[source.radio]\ntype = 'soapy'\ndevice = 'driver=trial,{device}'");
    let folder = Folder::new(&format!("{source}\n{keys}\n[server.http]\nlisten = 0"));
    (Daemon::spawn(folder.command("run ozyd.toml").env("SOAPY_SDR_PLUGIN_PATH", &*MODULES)), folder)
}

fn chain(keys: &str) -> String {
    format!("sample_rate = '125 kHz'\n{keys}\n[chain.tone]\nfrequency = '145 MHz'\n{OUTPUT}")
}

#[test]
#[ignore = "needs g++ and libsoapysdr-dev"]
fn a_soapy_radio_streams_through_its_faults() {
    side_by_side(&[
        a_crash_or_a_hang_is_only_an_outage,
        a_loss_is_as_long_as_the_stamps_say,
        a_loss_is_as_long_as_the_clock_says,
        the_gain_backs_off,
        the_window_is_placed_beside_the_chains_and_moves_in_a_reload,
        what_the_radio_cannot_do_is_named,
    ]);
}

#[test]
#[ignore = "needs g++ and libsoapysdr-dev"]
fn levels_in_dbm_stay_where_a_driver_misreports_its_gain_or_halves_its_samples() {
    side_by_side(&[
        || assert_dbm_stays("Airspy", "gains = { VGA = 5 }", 22.9, -25.0),
        || assert_dbm_stays("HackRF", "", 18.0, -65.0),
    ]);
}

fn assert_dbm_stays(radio: &str, keys: &str, first_db: f64, dbm: f32) {
    let (daemon, folder) =
        run(&format!("like={radio}"), &chain(&format!("gain_db = 'auto'\ncalibration_db = -10\n{keys}")));
    let mut client = listen(&daemon);
    assert_hears(&mut client, first_db - 40.0);
    folder.write("order", "dbfs -15");
    let seconds = assert_backs_off(&mut client, dbm);
    assert!(seconds < 1.0, "{radio}: overloaded for {seconds} s");
}

#[test]
#[ignore = "needs soapysdr-module-rtlsdr, umockdev, python3-gi and python3-numpy"]
fn the_real_driver_of_an_rtl_sdr_streams_and_backs_off_with_the_gain_that_its_tuner_has() {
    let folder = Folder::new(&format!(
        "[source.radio]\ntype = 'soapy'\ndevice = 'driver=rtlsdr'\ncenter = 100e6\ngain_db = 'auto'\n\
         calibration_db = -10\n[chain.tone]\nfrequency = 100.1e6\n{OUTPUT}"
    ));
    let mut radio = MockUsb::start("receivers/mock_rtlsdr.py", "");
    let daemon = radio.run(&folder);
    let mut client = listen(&daemon);
    let level = client.nth(30).unwrap().header.levels.signal_dbfs.unwrap();
    assert!((level + 50.0).abs() < 0.1, "{level} dBm");
    radio.tell("dbfs -15");
    let seconds = assert_backs_off(&mut client, -25.0);
    assert!(seconds < 1.0, "overloaded for {seconds} s");
}

fn a_crash_or_a_hang_is_only_an_outage() {
    let (mut daemon, folder) = run("", &chain("gain_db = 10"));
    let mut client = listen(&daemon);
    for (order, reason) in [("crash", "has crashed (signal: 9"), ("hang", "has sent no samples for 1.5 s")] {
        assert_hears(&mut client, -30.0);
        folder.write("order", order);
        daemon.wait_for(&format!("down: the SoapySDR driver {reason}"));
        client.find(|frame| frame.header.flags.contains(Flags::PHASE_BREAK)).unwrap();
    }
    assert_hears(&mut client, -30.0);
    assert_eq!(daemon.stop("TERM"), Some(0));
}

fn a_loss_is_as_long_as_the_stamps_say() {
    let (daemon, folder) = run("stamps=1", &chain(""));
    let mut client = listen(&daemon);
    for order in ["overflow 0.25", "drop 0.25"] {
        assert_hears(&mut client, -40.0);
        folder.write("order", order);
        assert_eq!(next_gap(&mut client, 1), (3000, Flags::empty()), "{order}");
    }
    assert_eq!(status(&daemon)["lost_samples"], 62_500);
}

fn a_loss_is_as_long_as_the_clock_says() {
    let (daemon, folder) = run("", &chain(""));
    let mut client = listen(&daemon);
    assert_hears(&mut client, -40.0);
    folder.write("order", "overflow 0.5");
    let (samples, after) = next_gap(&mut client, 1);
    assert!(samples.abs_diff(6000) < 240 && after == Flags::PHASE_BREAK, "{samples} samples, and then {after:?}");
    assert_hears(&mut client, -40.0);
}

fn the_gain_backs_off() {
    let (daemon, folder) = run("", &chain("gain_db = 'auto'\ncalibration_db = -10"));
    let mut client = listen(&daemon);
    assert_hears(&mut client, -20.0);
    folder.write("order", "dbfs -15");
    let seconds = assert_backs_off(&mut client, -25.0);
    assert!(seconds < 1.0 && status(&daemon)["overloaded_samples"].as_u64() > Some(10_000), "{seconds} s");
    daemon.wait_for("gain_db goes from 17.0 to 11.0");
}

fn the_window_is_placed_beside_the_chains_and_moves_in_a_reload() {
    let (mut daemon, folder) = run("", &chain("antenna = 'b'\ngains = { tuner = 5 }\nsettings = { biastee = true }"));
    for words in ["SoapySDR: antenna B", "SoapySDR: setting biastee is true", "lists no setting biastee"] {
        daemon.wait_for(words);
    }
    let mut client = listen(&daemon);
    // The spike at the centre would add over a decibel.
    assert!((assert_hears(&mut client, -35.0).header.levels.signal_dbfs.unwrap() + 35.0).abs() < 0.1);
    folder.write("ozyd.toml", String::from_utf8(folder.read("ozyd.toml")).unwrap().replace("145 MHz", "433 MHz"));
    daemon.signal("HUP");
    client.find(|frame| frame.header.frequency.as_f64() == 433e6).unwrap();
    assert_hears(&mut client, -35.0);
    assert!(!daemon.log().contains("restarted"));
    assert_eq!(daemon.stop("TERM"), Some(0));
    eventually("the driver to close the radio", || folder.path("closed").exists().then_some(()));
}

fn what_the_radio_cannot_do_is_named() {
    for (device, keys, words) in [
        ("", String::new(), "cannot sample at 2.048 MHz: it has 125 kHz, 250 kHz"),
        ("", chain("antenna = 'C'"), "no antenna \"C\": it has A, B"),
        ("", chain("gain_db = 50"), "gain_db cannot be 50 on this radio: use 0 to 40"),
        ("", chain("gain_db = 'auto'\ngains = { tuner = 8 }"), "\"auto\" sets TUNER"),
        ("like=HackRF", chain("gains = { LNA = 20 }"), "use 0 to 40 in steps of 8"),
        ("", "sample_rate = 125e3\ncenter = 7e6".into(), "cannot tune to 7000000 Hz: the PLL does not lock"),
    ] {
        let (daemon, _folder) = run(device, &keys);
        let reason = daemon.wait_for("down: ");
        assert!(reason.contains(words), "{reason}");
    }
}

#[test]
#[ignore = "needs soapysdr-module-remote, iproute2 and network namespaces"]
fn the_remote_driver_brings_another_daemons_samples() {
    let (lan, ozyd) = (Lan::new(), env!("CARGO_BIN_EXE_ozyd"));
    let source = "[source.a]\ntype = 'file'\npath = 'in.cf32'\nsample_rate = 192000\ncenter = 7.1e6\nloop = true";
    let far = Folder::new(&format!("{source}\n[server.soapy]\nlisten = '127.0.0.1:55132'"));
    far.write("in.cf32", cf32(tone(1000.0, -20.0, 192e3).take(192_000)));
    let server = Daemon::spawn(Lan::inside(&lan.host, ozyd).arg("run").arg(far.path("ozyd.toml")));
    server.wait_for("INFO ready");
    let near = Folder::new(
        "[source.radio]\ntype = 'soapy'\ndevice = 'driver=remote,remote=127.0.0.1:55132'\nsample_rate = 96000\n\
         [chain.tone]\nfrequency = 7.1e6\noutput = { type = 'file', path = 'tone.cf32' }",
    );
    let _daemon = Daemon::spawn(Lan::inside(&lan.host, ozyd).arg("run").arg(near.path("ozyd.toml")));
    let bytes = eventually("a second", || std::fs::read(near.path("tone.cf32")).ok().filter(|it| it.len() >= 96_000));
    let values: Vec<f32> = ozyd_protocols::Format::Cf32.numbers(&bytes[48_000..96_000]).collect();
    let level = crate::support::level_dbfs(&values, 1000.0, 12_000.0);
    assert!((level + 20.0).abs() < 0.02, "{level} dBFS");
}
