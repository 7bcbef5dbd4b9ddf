//! The real binary and real libusb, against a mock Ozy that hears one tone: -20 dBFS on 7.1015 MHz.
//!
//! The mock has no tuning remainder, so centres near the tone are multiples of 7.5 kHz, where Mercury has none either.

use ozyd_protocols::frame::Flags;
use serde_json::json;

use crate::receivers::assert_backs_off;
use crate::support::{Client, Daemon, Folder, MockUsb, level_dbfs};

const IMAGES: &str = "firmware = 'fx2.hex'\nfpga = 'fpga.rbf'";

fn mock(arguments: &str) -> MockUsb {
    MockUsb::start("ozy/mock_ozy.py", arguments)
}

/// Not a whole number of requests.
fn fpga_image() -> Vec<u8> {
    (0..5000u32).map(|n| (n * n / 7) as u8).collect()
}

/// A source with these keys, and a chain in which the tone lies at +1000 Hz.
fn station(keys: &str) -> Folder {
    let chain = "[chain.tone]\nfrequency = '7.1005 MHz'\noutput = { type = 'tcp', listen = 0 }";
    let folder = Folder::new(&format!("[source.hf]\ntype = 'ozy'\n{keys}\n{chain}"));
    folder.write("fx2.hex", ":03000000020006F5\r\n:02E00000ABCDA6\r\n:00000001FF\r\n");
    folder.write("fpga.rbf", fpga_image());
    folder
}

/// Connects, and checks the first stretch without flags: on a busy machine, the mock itself may fall behind.
#[track_caller]
fn hear_the_tone(daemon: &Daemon) -> Client {
    let (mut client, mut values) = (Client::connect(daemon.address("chain.tone")), Vec::new());
    for frame in client.by_ref().take(10_000) {
        values.extend(frame.values);
        if !(frame.header.flags - Flags::DBM).is_empty() {
            values.clear();
        } else if values.len() >= 7200 {
            break;
        }
    }
    let [wanted, mirrored] = [1000.0, -1000.0].map(|hertz| level_dbfs(&values[2400..4800], hertz, 12_000.0));
    assert!((wanted + 20.0).abs() < 0.01 && mirrored < -130.0, "{wanted} dBFS, and {mirrored} dBFS mirrored");
    client
}

#[test]
#[ignore = "needs umockdev and python3-gi"]
fn a_cold_radio_is_loaded_and_its_tone_arrives_with_its_sign_and_level() {
    let (radio, folder) = (mock("cold"), station(&format!("center = '7.08 MHz'\n{IMAGES}")));
    let mut daemon = radio.run(&folder);
    hear_the_tone(&daemon);
    assert_eq!(daemon.stop("TERM"), Some(0));

    let seen = radio.finish();
    assert_eq!(seen["firmware"], json!([[0, 2], [1, 0], [2, 6], [0xe000, 0xab], [0xe001, 0xcd]]));
    assert_eq!((&seen["fpga"], &seen["fpga_loads"]), (&json!(fpga_image()), &json!(1)));
    assert_eq!((&seen["read_sizes"], &seen["most_queued"]), (&json!([16_384]), &json!(32)));
    let registers = ["00", "09", "0f"].map(|address| &seen["registers"][address]);
    assert_eq!(registers, ["5b000404", "00408802", "00000000"], "defaults; drive and keyer actively zeroed");
}

#[test]
#[ignore = "needs umockdev and python3-gi"]
fn a_loaded_radio_streams_at_every_rate_and_receiver_count_without_being_loaded_again() {
    for (keys, general) in [
        ("sample_rate = '384 kHz'\ncenter = ['7.125 MHz']\npreamp = false".into(), "5b000004"),
        (format!("sample_rate = '192 kHz'\ncenter = ['14.1 MHz', '7.095 MHz']\ndither = true\n{IMAGES}"), "5a000c0c"),
        (
            "sample_rate = '96 kHz'\ncenter = [3.6e6, 7.11e6, 14.1e6]\ngain_db = -30\nantenna = 'ant3'".into(),
            "59000716",
        ),
        (
            "sample_rate = '48 kHz'\ncenter = [1e6, 2e6, 3e6, 7.0875e6]\nrandom = true\nreference = 'external'".into(),
            "5000141c",
        ),
    ] {
        let (radio, folder) = (mock("warm"), station(&keys));
        let mut daemon = radio.run(&folder);
        hear_the_tone(&daemon);
        assert_eq!(daemon.stop("INT"), Some(0));
        let seen = radio.finish();
        assert_eq!((&seen["firmware"], &seen["fpga_loads"]), (&json!([]), &json!(0)), "{keys}");
        assert_eq!(seen["registers"]["00"], general, "{keys}");
    }
}

#[test]
#[ignore = "needs umockdev and python3-gi"]
fn the_gain_backs_off_by_one_step_of_the_attenuator_and_the_level_in_dbm_stays() {
    let keys = "sample_rate = '96 kHz'\ncenter = '7.11 MHz'\ngain_db = 'auto'\ncalibration_db = -13";
    let (mut radio, folder) = (mock("warm --alex"), station(keys));
    let mut daemon = radio.run(&folder);
    let mut client = hear_the_tone(&daemon);
    radio.tell("neighbour 4");
    let seconds = assert_backs_off(&mut client, -33.0);
    assert!(seconds < 1.0, "overloaded for {seconds} s");
    assert_eq!(daemon.stop("TERM"), Some(0));
    assert_eq!(daemon.log().matches("gain_db goes").count(), 1, "{}", daemon.log());
    assert_eq!(radio.finish()["registers"]["00"], "59000504");
}

#[test]
#[ignore = "needs umockdev and python3-gi"]
fn a_radio_with_firmware_alone_gets_its_fpga_image_alone() {
    let (radio, folder) = (mock("firmware"), station(&format!("center = '7.095 MHz'\n{IMAGES}")));
    hear_the_tone(&radio.run(&folder));
    let seen = radio.finish();
    assert_eq!((&seen["firmware"], &seen["fpga"]), (&json!([]), &json!(fpga_image())));
}

#[test]
#[ignore = "needs umockdev and python3-gi"]
fn a_loss_an_overload_and_a_pulled_plug_are_all_told_and_the_radio_comes_back() {
    let keys = format!("center = '7.095 MHz'\nsample_rate = '96 kHz'\n{IMAGES}");
    let (mut radio, folder) = (mock("warm"), station(&keys));
    let mut daemon = radio.run(&folder);
    let mut frames = hear_the_tone(&daemon).take(10_000);

    radio.tell("skip 0.5");
    let (mut zeros, mut after) = (0, Flags::empty());
    while zeros < 5800 || after.contains(Flags::GAP) {
        let frame = frames.next().expect("a gap of 0.5 s");
        after = frame.header.flags;
        zeros += if after.contains(Flags::GAP) { frame.values.len() / 2 } else { 0 };
    }
    assert!(zeros < 9000, "a gap of {zeros} samples");
    daemon.wait_for("frames from the radio are missing");

    radio.tell("overload");
    assert!(frames.any(|frame| frame.header.flags.contains(Flags::OVERLOAD)));
    radio.tell("unplug");
    daemon.wait_for("down: the Ozy was unplugged or switched off");
    assert!(frames.any(|frame| frame.header.flags.contains(Flags::GAP)));

    radio.tell("power-on");
    daemon.wait_for("up: samples are coming");
    assert!(frames.any(|frame| frame.header.flags.contains(Flags::PHASE_BREAK)));
    hear_the_tone(&daemon);
    assert_eq!(daemon.stop("TERM"), Some(0));
    assert_eq!(radio.finish()["fpga"], json!(fpga_image()));
}

#[test]
#[ignore = "needs umockdev and python3-gi"]
fn a_radio_that_is_plugged_in_late_is_waited_for_and_a_reload_restarts_it() {
    let (mut radio, folder) = (mock("absent"), station(&format!("center = '7.095 MHz'\n{IMAGES}")));
    let mut daemon = radio.run(&folder);
    daemon.wait_for("no Ozy found on USB");
    radio.tell("power-on");
    daemon.wait_for("up: samples are coming");
    let mut client = hear_the_tone(&daemon);

    folder.write("ozyd.toml", crate::support::text(&folder.read("ozyd.toml")).replace("'ozy'", "'ozy'\ndither = true"));
    daemon.signal("HUP");
    daemon.wait_for("reloaded: source.hf restarted");
    assert!(client.any(|frame| frame.header.flags.contains(Flags::PHASE_BREAK)));
    hear_the_tone(&daemon);
    assert_eq!(daemon.stop("TERM"), Some(0));
    radio.finish();
}

#[test]
#[ignore = "needs umockdev and python3-gi"]
fn the_bandscope_shows_the_tone() {
    let spectrum = "[spectrum.all]\nreceiver = 'bandscope'\nbins = 512\noutput = { type = 'tcp', listen = 0 }";
    let (radio, folder) = (mock("warm"), station(&format!("sample_rate = '48k'\n{spectrum}")));
    let daemon = radio.run(&folder);
    let row = Client::connect(daemon.address("spectrum.all")).next().unwrap().values;
    assert!((row[59] + 20.0).abs() < 0.1 && row[70] < -90.0, "{row:?}");
    radio.finish();
}

#[test]
#[ignore = "needs umockdev and python3-gi"]
fn each_stage_of_start_up_fails_with_its_own_message() {
    let cases = [
        ("absent", IMAGES, "no Ozy found on USB"),
        ("cold --forbidden", IMAGES, "no permission to open the Ozy at /dev/bus/usb/001/002"),
        ("warm --busy", IMAGES, "in use by another program"),
        ("cold --speed 12", IMAGES, "on a USB 1.1 link"),
        ("cold", "", "no firmware file is configured"),
        ("cold", "firmware = 'gone.hex'", "gone.hex: No such file"),
        ("cold", "firmware = 'fpga.rbf'", "fpga.rbf: it is not Intel HEX"),
        ("cold", "firmware = 'fx2.hex'\nfpga = 'gone.rbf'", "cannot use the fpga file"),
        ("firmware", "", "no fpga file is configured"),
        ("cold --bad-firmware", IMAGES, "did not come back after its firmware was loaded"),
        ("cold --silent", IMAGES, "no data from the Ozy"),
    ];
    // Side by side, because the last ones spend their time waiting.
    let running = cases.map(|(state, keys, message)| {
        let (radio, folder) = (mock(state), station(&format!("center = '7.095 MHz'\n{keys}")));
        (radio.run(&folder), radio, folder, message)
    });
    for (mut daemon, radio, _folder, message) in running {
        daemon.wait_for(message);
        assert_eq!(daemon.stop("TERM"), Some(0), "{message}");
        radio.finish();
    }
}
