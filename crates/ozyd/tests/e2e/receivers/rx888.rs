//! The real binary and real libusb, against a mock RX888.

use ozyd_protocols::frame::Flags;
use serde_json::json;

use super::{OUTPUT, assert_backs_off, assert_hears, listen, next_gap, side_by_side, status};
use crate::support::{Client, Folder, MockUsb, eventually, level_dbfs};

/// The amplifier's nearest to 10 dB, and its code.
const TEN_DB: (f64, u8) = (9.986, 0x88);
/// Each an address and its number of bytes. The second takes several requests, and crosses 64 KiB.
const SECTIONS: [(u32, u32); 2] = [(0x100, 8), (0x4000_f000, 9000)];

pub fn mock(arguments: &str) -> MockUsb {
    MockUsb::start("receivers/mock_rx888.py", arguments)
}

fn byte_at(address: u32) -> u8 {
    (address % 251) as u8
}

pub fn firmware() -> Vec<u8> {
    let (mut image, mut sum) = (b"CY\x1c\xb0".to_vec(), 0u32);
    for (address, length) in SECTIONS {
        let bytes: Vec<u8> = (address..address + length).map(byte_at).collect();
        sum = bytes.as_chunks().0.iter().fold(sum, |sum, &word| sum.wrapping_add(u32::from_le_bytes(word)));
        image.extend([(length / 4).to_le_bytes(), address.to_le_bytes()].as_flattened().iter().chain(&bytes));
    }
    [image, [0, 0x4000_f010, sum].map(u32::to_le_bytes).concat()].concat()
}

/// At a rate that the mock can keep up.
fn station(keys: &str) -> Folder {
    let folder = Folder::new(&format!(
        "[source.radio]\ntype = 'rx888'\nsample_rate = '1.08 MHz'\n{keys}\n\
         [chain.tone]\nfrequency = '449.1 kHz'\n{OUTPUT}\n[server.http]\nlisten = 0"
    ));
    folder.write("fx3.img", firmware());
    folder
}

#[test]
#[ignore = "needs umockdev, python3-gi and python3-numpy"]
fn an_rx888_starts_and_recovers() {
    side_by_side(&[a_cold_radio_is_loaded_and_again_after_a_replug, the_radio_with_the_serial_gets_its_settings]);
}

#[test]
#[ignore = "needs umockdev, python3-gi and python3-numpy"]
fn an_rx888_shows_its_losses_and_sets_its_gain() {
    side_by_side(&[losses_are_found_by_the_clock_and_by_the_counters, the_gain_backs_off]);
}

fn a_cold_radio_is_loaded_and_again_after_a_replug() {
    let (mut radio, folder) = (mock("cold --no-counters"), station("firmware = 'fx3.img'"));
    let mut daemon = radio.run(&folder);
    let mut client = listen(&daemon);
    assert_hears(&mut client, TEN_DB.0 - 30.0);
    radio.tell("unplug");
    daemon.wait_for("down: the RX888 was unplugged");
    radio.tell("power-on");
    daemon.wait_for("up: ");
    eventually("the radio to be back", || (status(&daemon)["recoveries"] == 1).then_some(()));
    assert_hears(&mut listen(&daemon), TEN_DB.0 - 30.0);
    assert_eq!(daemon.stop("TERM"), Some(0));

    let seen = radio.finish();
    let addresses = SECTIONS.into_iter().flat_map(|(address, length)| address..address + length);
    let sum: u64 = addresses.map(|address| u64::from(address) * u64::from(byte_at(address))).sum();
    let load = json!({ "entry": 0x4000_f010, "bytes": 9008, "sum": sum });
    assert_eq!((&seen["loads"], &seen["gains"]), (&json!([load, load]), &json!([TEN_DB.1, TEN_DB.1])));
    assert_eq!(
        (&seen["streaming_pins"], &seen["attenuator"], &seen["rate"]),
        (&json!(0), &json!(0), &json!(1_080_000))
    );
}

fn the_radio_with_the_serial_gets_its_settings() {
    let keys = "serial = '9002a01d5c3e7'\ndither = true\nrandom = true\nbias_tee = true\nattenuator_db = 6.5\n\
                calibration_db = 1.4\noutput = { type = 'file', path = 'raw.sigmf-data' }";
    let (radio, folder, dbfs) = (mock("warm --twin --restless"), station(keys), TEN_DB.0 - 36.5);
    let mut daemon = radio.run(&folder);
    let heard = assert_hears(&mut listen(&daemon), dbfs).header;
    assert!((heard.levels.signal_dbfs.unwrap() + 28.6).abs() < 0.1, "{heard:?}");
    daemon.wait_for("counts capture errors all the time");
    assert_eq!(daemon.stop("TERM"), Some(0));
    let seen = radio.finish();
    assert_eq!((&seen["streaming_pins"], &seen["pins"], &seen["loads"]), (&json!(0x1c0), &json!(0x20), &json!([])));

    // The recording holds the samples as they came, still randomised.
    let chain = "[chain.tone]\nfrequency = '449.1 kHz'\noutput = { type = 'file', path = 'tone.cf32' }";
    folder.write("ozyd.toml", format!("[source.radio]\ntype = 'file'\npath = 'raw.sigmf-meta'\n{chain}"));
    folder.ozyd("process ozyd.toml", 0);
    let values: Vec<f32> = ozyd_protocols::Format::Cf32.numbers(&folder.read("tone.cf32")).collect();
    let played = level_dbfs(&values[2 * heard.index as usize - 3600..][..2400], 1000.0, 12_000.0);
    assert!((played - dbfs).abs() < 0.02, "{played} dBFS");
}

fn losses_are_found_by_the_clock_and_by_the_counters() {
    let (mut radio, folder) = (mock("warm"), station(""));
    let daemon = radio.run(&folder);
    let mut client: Client = listen(&daemon);
    assert_hears(&mut client, TEN_DB.0 - 30.0);
    radio.tell("fault");
    assert_eq!(next_gap(&mut client, 1).1, Flags::PHASE_BREAK);
    assert_hears(&mut client, TEN_DB.0 - 30.0);
    radio.tell("skip 0.8");
    let (samples, after) = next_gap(&mut client, 6000);
    assert!(samples.abs_diff(9600) < 240 && after == Flags::PHASE_BREAK, "{samples} samples, and then {after:?}");
    radio.tell("halt");
    daemon.wait_for("down: USB failed while reading samples");
    daemon.wait_for("up: ");
}

fn the_gain_backs_off() {
    let (mut radio, folder) = (mock("warm"), station("gain_db = 'auto'\ncalibration_db = 0"));
    let daemon = radio.run(&folder);
    let mut client = listen(&daemon);
    assert_hears(&mut client, TEN_DB.0 - 30.0);
    radio.tell("dbfs -4");
    let seconds = assert_backs_off(&mut client, -4.0);
    assert!(seconds < 1.0 && status(&daemon)["overloaded_samples"].as_u64() > Some(100_000), "{seconds} s");
    daemon.wait_for("gain_db goes from 10.0 to ");
}

#[test]
#[ignore = "needs umockdev, python3-gi and python3-numpy"]
fn what_keeps_an_rx888_from_starting_is_named() {
    let cases = [
        ("warm --speed 480", "", "USB 2 link"),
        ("warm --usb-memory 100000", "", "raise usbcore.usbfs_memory_mb"),
        ("warm --model 1", "", "model 1"),
        ("warm --busy", "", "in use by another program"),
        ("warm", "serial = '1234'", "but one has 0009002A01D5C3E7"),
        ("cold --forbidden", "", "install the udev rule"),
        ("cold", "", "add firmware = "),
        ("cold", "firmware = 'absent.img'", "cannot use the firmware file"),
    ];
    std::thread::scope(|scope| {
        for (radio, keys, words) in cases {
            scope.spawn(move || {
                let (radio, folder) = (mock(radio), station(keys));
                let reason = radio.run(&folder).wait_for("down: ");
                assert!(reason.contains(words), "{reason}");
            });
        }
    });
}
