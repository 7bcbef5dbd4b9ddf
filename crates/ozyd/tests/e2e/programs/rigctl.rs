use std::io::{BufRead, BufReader, Read, Write};

use ozyd_dsp::Hz;

use super::*;
use crate::support::{Client, eventually, level_dbfs, uninterrupted};

/// Returns once the chain's output is on `frequency`, and has a -50 dBFS tone at 1 kHz.
#[track_caller]
pub fn assert_tuned(station: &Station, frequency: i64) {
    let mut listener = Client::connect(station.daemon.address("chain.rig"));
    listener.by_ref().take(1000).find(|frame| frame.header.frequency == Hz::new(frequency)).unwrap();
    assert_level(-50.0, 0.1, || {
        let audio = listener.by_ref().flat_map(|frame| frame.values).take(2400);
        level_dbfs(&audio.flat_map(|value| [2.0 * value, 0.0]).collect::<Vec<_>>(), 1000.0, 12_000.0)
    });
}

/// Sends a line, and joins so many lines of answer.
fn rig(station: &Station) -> impl FnMut(&str, usize) -> String {
    let mut socket = BufReader::new(station.connect("rigctl"));
    move |line, lines| {
        writeln!(socket.get_mut(), "{line}").unwrap();
        (&mut socket).lines().take(lines).map(Result::unwrap).collect::<Vec<_>>().join(" ")
    }
}

#[test]
fn fldigi_goes_from_any_mode_to_any_other_and_a_width_that_cannot_be_had_becomes_the_nearest() {
    let station = Station::start("", "center = 7.1e6\nsample_rate = '48k'");
    let mut ask = rig(&station);
    let modes = [("USB", 2800), ("LSB", 2800), ("PKTUSB", 2800), ("CW", 500), ("AM", 9000), ("FM", 16_000)];
    for (from, to) in modes.into_iter().flat_map(|from| modes.map(|to| (from, to))) {
        assert_eq!(ask(&format!("M {} 0 m", from.0), 3), format!("RPRT 0 {} {}", from.0, from.1));
        assert_eq!(ask(&format!("M {} {} m", to.0, from.1), 3), format!("RPRT 0 {} {}", to.0, to.1));
    }
    for (asked, taken) in
        [("CW 2800", "CW 1000"), ("CW 320", "CW 320"), ("USB 90000", "USB 5000"), ("LSB 5000", "LSB 5000")]
    {
        assert_eq!(ask(&format!("M {asked} m"), 3), format!("RPRT 0 {taken}"));
    }
}

#[test]
fn frequency_and_mode_are_set_read_back_and_heard() {
    let station = Station::start("--tone 7.101M,-50", "center = 7.1e6\nsample_rate = '48k'");
    let mut ask = rig(&station);
    assert_eq!(ask("f m", 3), "7090000 USB 2800");
    assert_eq!(ask("F 7100000 M PKTUSB 3000 f m", 5), "RPRT 0 RPRT 0 7100000 PKTUSB 3000");
    assert_tuned(&station, 7_100_000);
    assert_level(23.0, 0.5, || {
        assert_tuned(&station, 7_100_000);
        ask("l STRENGTH", 1).parse().unwrap()
    });
    assert_eq!(ask("F 14074000 M WFM 0 T 1", 3), "RPRT -1 RPRT -1 RPRT -11");
    assert_eq!(ask("M LSB 0 F 7102000 m", 4), "RPRT 0 RPRT 0 LSB 2800");
    assert_tuned(&station, 7_102_000);

    let mut browser = station.connect("rigctl");
    browser.write_all(b"POST / HTTP/1.1\r\nHost: localhost\r\n\r\nF 7090000\n").unwrap();
    assert_eq!(uninterrupted(|| browser.read(&mut [0; 16])).unwrap_or(0), 0);
    assert_eq!(ask("f", 1), "7102000");
}

#[test]
fn recordings_and_logs_are_named_for_the_new_frequency_and_keep_follows_them() {
    let folder = Folder::new(
        "[source.hf]\ntype = 'demo'\n[server.rigctl]\nlisten = 0\nchain = 'rig'\n\
         [chain.rig]\nfrequency = 7.09e6\nmode = 'usb'\n[[chain.rig.output]]\ntype = 'file'\nmin_free = 0\n\
         path = '{frequency}/%M%S%3f.wav'\nevery = 0.2\nkeep = 0\n\
         then = ['echo', '{frequency}', '{path}']\nlog = '{frequency}.jsonl'",
    );
    let daemon = folder.run();
    let address = daemon.wait_for("server.rigctl: listening on ");
    let mut socket = TcpStream::connect(address.split([' ', ',']).next().unwrap()).unwrap();
    writeln!(socket, "F 7100000").unwrap();
    let path = std::path::PathBuf::from(daemon.wait_for("echo: 7100000 "));
    assert!(path.parent().unwrap().ends_with("7100000"), "{path:?}");
    eventually("the log", || folder.path("7100000.jsonl").exists().then_some(()));
    eventually("`keep` to remove the file", || (!path.exists()).then_some(()));
}
