//! `ppm`, `calibration_db`, overload and `gain_db = "auto"`, where no outside program is needed.

use std::io::{Read, Write};
use std::net::TcpStream;

use ozyd_dsp::Complex64;
use ozyd_protocols::frame::Flags;

use super::{OUTPUT, assert_backs_off, assert_hears, listen, status};
use crate::support::{Client, Daemon, Folder, Received, cf32, eventually, text, tone};

#[test]
fn a_command_is_corrected_and_calibrated_and_its_samples_at_the_rails_are_counted() {
    let folder = Folder::new(&format!(
        "[source.radio]\ntype = 'command'\ncommand = ['sh', 'script', '{{center}}']\nformat = 'cf32'\n\
         sample_rate = 48000\ncenter = '100 MHz'\nppm = 50\ncalibration_db = -13\ntimeout = 600\n\
         [chain.tone]\nfrequency = '100.009 MHz'\n{OUTPUT}\n[server.http]\nlisten = 0"
    ));
    folder.write("script", "echo center $1 >&2; until test -f go; do sleep 0.1; done; cat tone; exec sleep 600");
    // A clock that is 50 ppm fast puts the centre 5 kHz higher, and shows 100.01 MHz this far from it.
    let samples = tone(5000.0 / 1.00005, -20.0, 48_000.0).take(48_000).enumerate();
    let clipped = |(n, sample)| if n > 30_000 && n % 1000 == 0 { Complex64::new(-1.0, 0.0) } else { sample };
    folder.write("tone", cf32(samples.map(clipped)));
    let daemon = folder.run();
    assert_eq!(daemon.wait_for("sh: center "), "100000000");
    let mut client = listen(&daemon);
    folder.write("go", "");
    let header = assert_hears(&mut client, -20.0).header;
    assert!(header.flags.contains(Flags::DBM) && (header.levels.signal_dbfs.unwrap() + 33.0).abs() < 0.1, "{header:?}");
    let overloaded = client.find(|frame| frame.header.flags.contains(Flags::OVERLOAD)).unwrap();
    assert!(overloaded.header.index.abs_diff(31_000 / 4) <= 12, "{:?}", overloaded.header);
    eventually("every sample", || (status(&daemon)["samples"] == 48_000).then_some(()));
    assert_eq!(status(&daemon)["overloaded_samples"], 17);
}

/// A simulated radio and a daemon for it. `chain.tone` and bin 34 of `spectrum.all` have -40 dBFS at the first gain.
fn with_auto_gain(radio: &str) -> [Daemon; 2] {
    let sim = Daemon::simulator(&format!("--tone 7.1015M,-40 {radio}"));
    let folder = Folder::new(&format!(
        "[source.radio]\ntype = 'hpsdr'\naddress = '{}'\nsample_rate = 48000\ncenter = 7.1e6\ngain_db = 'auto'\n\
         calibration_db = -13\n[chain.tone]\nfrequency = 7.1005e6\n{OUTPUT}\n\
         [spectrum.all]\nbins = 64\ninterval = 0.5\n{OUTPUT}\n[server.http]\nlisten = 0",
        sim.wait_for("listens on ")
    ));
    [folder.run(), sim]
}

/// `chain.tone` as it was from the start.
fn replay(daemon: &Daemon) -> Client {
    let mut socket = TcpStream::connect(daemon.wait_for("server.http: listening on ")).unwrap();
    let query = format!("frequency=7100500&framing=framed&start={}", status(daemon)["oldest"].as_str().unwrap());
    socket.write_all(format!("GET /api/stream?{query} HTTP/1.0\r\n\r\n").as_bytes()).unwrap();
    let mut head = Vec::new();
    while !head.ends_with(b"\r\n\r\n") {
        head.push(0);
        socket.read_exact(head.last_chunk_mut::<1>().unwrap()).unwrap();
    }
    Client::on(socket)
}

#[test]
fn an_openhpsdr_radio_backs_off_within_a_second_and_a_replay_has_the_same_dbm() {
    for (radio, first_db) in [("--board hl2", 20.0), ("--protocol 2", 0.0)] {
        // Together these overload the ADC by 4 dB, outside the chain.
        let [daemon, _sim] = with_auto_gain(&format!("{radio} --tone 7.085M,-2 --tone 7.086M,-2"));
        assert_backs_off(&mut listen(&daemon), -53.0 - first_db);
        daemon.wait_for(&format!("gain_db goes from {first_db:.1} to {:.1}: the ADC is overloaded", first_db - 3.0));
        assert_eq!(status(&daemon)["gain_db"], first_db - 9.0);
        let seconds = assert_backs_off(&mut replay(&daemon), -53.0 - first_db);
        assert!(seconds < 1.0, "{radio}: overloaded for {seconds} s");
    }
}

#[test]
fn the_gain_creeps_up_and_no_level_in_dbm_moves_with_it() {
    // These two overload the ADC at first. The other radio has no cause to move.
    let [daemon, _sim] = with_auto_gain("--board hl2 --tone 7.085M,-2 --tone 7.086M,-2");
    let [quiet, _quiet_sim] = with_auto_gain("--board hl2");
    daemon.wait_for("from 17.0 to 11.0");
    let mut rows = Client::connect(daemon.address("spectrum.all")).filter(|row| row.header.flags == Flags::DBM);
    let before = rows.nth(4).unwrap().values[34];
    let after_the_step = rows.inspect(|row| assert!((row.values[34] - before).abs() < 0.15, "{row:?}"));
    let last = after_the_step.skip_while(|_| !daemon.log().contains("from 11.0 to 12.0: the ADC has room")).nth(3);
    assert!((before + 73.0).abs() < 0.1 && last.unwrap().header.index >= 60, "{before} dBm");
    assert!(!quiet.log().contains("gain_db goes"), "{}", quiet.log());

    let frames = replay(&daemon).filter(|frame| frame.header.index > 120_000 && frame.header.flags == Flags::DBM);
    let mut since_the_step = 0;
    for Received { header, values } in frames {
        assert!((header.levels.signal_dbfs.unwrap() + 73.0).abs() < 0.5, "{header:?}");
        since_the_step += usize::from(20.0 * values[0].hypot(values[1]).log10() > -48.5);
        if since_the_step == 20 {
            return assert!((header.levels.signal_dbfs.unwrap() + 73.0).abs() < 0.02, "{header:?}");
        }
    }
    panic!("the samples did not get stronger");
}

#[test]
fn check_refuses_what_these_radios_cannot_do() {
    let (rx888, soapy) = ("type = 'rx888'", "type = 'soapy'\ndevice = 'driver=rtlsdr'");
    for (source, keys, words) in [
        (rx888, "sample_rate = '200 MHz'", "use 1 MHz to 130 MHz"),
        (rx888, "attenuator_db = 3.2", "in steps of 0.5"),
        (rx888, "gain_db = 40", "use -25 to 34"),
        (rx888, "gain_db = 'automatic'", "or \"auto\""),
        (rx888, "serial = 'RX888'", "hexadecimal"),
        (rx888, "firmware = 'ozyd.toml'", "not a program for an FX3"),
        (rx888, "ppm = 1000", "±300"),
        ("type = 'soapy'", "device = 'rtlsdr'", "\"driver=rtlsdr\""),
        (soapy, "center = [100e6, 101e6]", "one receiver"),
        (soapy, "archive = { path = 'a', keep = '1 h' }", "give the source a `center`"),
        (soapy, "[spectrum.all]", "give the source a `center`"),
        (soapy, "[chain.a]\nfrequency = [144.8e6, 433.5e6]", "need 2 receivers"),
        ("type = 'ozy'\ncenter = 7.1e6", "gain_db = 'auto'\nfilter_board = 'none'", "no attenuator"),
    ] {
        let folder = Folder::new(&format!("[source.radio]\n{source}\n{keys}"));
        let complaint = text(&folder.ozyd("check ozyd.toml", 2).stderr);
        assert!(complaint.contains(words), "{complaint}");
    }
    Folder::new(include_str!("../../../../../config/rx888.toml")).ozyd("check ozyd.toml", 0);
}
