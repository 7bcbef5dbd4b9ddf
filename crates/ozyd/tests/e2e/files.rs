//! Recordings in, and files out.

use std::fs;
use std::net::UdpSocket;
use std::path::PathBuf;

use ozyd_dsp::Complex64;
use ozyd_hpsdr::Packer;
use ozyd_protocols::Format;
use ozyd_protocols::frame::{self, Flags};

use crate::support::{DEADLINE, Daemon, Folder, cf32, eventually, level_dbfs, text, tone, uninterrupted};

/// `seconds` of a tone of -20 dBFS at 7.075 MHz, and a chain that has it at +1000 Hz.
fn recording(seconds: usize, rest: &str) -> Folder {
    let source = "[source.hf]\ntype = 'file'\npath = 'in.cf32'\nsample_rate = 48000\ncenter = '7.07 MHz'";
    let folder = Folder::new(&format!(
        "{source}\nstart_time = '2026-01-01T12:00:00Z'\n[chain.a]\nfrequency = '7.074 MHz'\n{rest}"
    ));
    folder.write("in.cf32", cf32(tone(5000.0, -20.0, 48_000.0).take(seconds * 48_000)));
    folder
}

/// Every sample but the filter's length at each end is the tone at its own instant.
#[track_caller]
fn assert_is_the_tone(bytes: &[u8], rate: f64) {
    let (got, edge) = (Format::Cf32.numbers(bytes).collect::<Vec<_>>(), (0.02 * rate) as usize);
    let errors = got
        .chunks(2)
        .zip(tone(1000.0, -20.0, rate))
        .map(|(iq, ideal)| (Complex64::new(iq[0].into(), iq[1].into()) - ideal).norm());
    let worst = errors.take(got.len() / 2 - edge).skip(edge).reduce(f64::max).unwrap();
    assert!(worst < 1e-4, "off by {worst}");
}

#[test]
fn process_writes_every_sample_and_row() {
    let folder = recording(
        30,
        "sample_rate = 44100\noutput = [{ type = 'file', path = 'new/{chain}_%y%m%d_%H%M%S.cf32' }, { type = 'tcp', listen = 0 }]\n\
         [spectrum.s]\nbins = 96\ninterval = '10 s'\noutput = { type = 'file', path = 's.csv' }",
    );
    folder.ozyd("process ozyd.toml", 0);
    let samples = folder.read("new/a_260101_120000.cf32");
    assert_eq!(samples.len(), 8 * 30 * 44_100);
    assert_is_the_tone(&samples, 44_100.0);

    let csv = text(&folder.read("s.csv"));
    let rows: Vec<Vec<&str>> = csv.lines().map(|row| row.split(", ").collect()).collect();
    assert_eq!(rows.iter().map(|row| row[1]).collect::<Vec<_>>(), ["12:00:00", "12:00:10", "12:00:20"]);
    assert_eq!(rows[1][..6], ["2026-01-01", "12:00:10", "7046000", "7094000", "500", "480000"]);
    assert!((rows[1][6 + 58].parse::<f64>().unwrap() + 20.0).abs() < 0.1);
}

#[test]
fn no_file_is_overwritten_unless_process_is_forced() {
    for (pattern, name) in [("a.cf32", "a.cf32"), ("%H%M.cf32", "1200.cf32")] {
        let folder = recording(1, &format!("output = {{ type = 'file', path = '{pattern}' }}"));
        folder.write(name, "precious");
        assert!(text(&folder.ozyd("process ozyd.toml", 1).stderr).contains("--force"));
        folder.ozyd("run ozyd.toml", 0);
        assert_eq!(folder.read(name), b"precious");
        folder.ozyd("process ozyd.toml --force", 0);
        assert_eq!(folder.read(name).len(), 8 * 12_000);
        assert_eq!(folder.read(name), folder.read(&format!("2_{name}")));
    }
}

#[test]
fn even_when_forced_two_outputs_do_not_write_one_file() {
    let folder = recording(30, "output = [{ type = 'file', path = '%H.cf32' }, { type = 'file', path = '12.cf32' }]");
    assert!(text(&folder.ozyd("process ozyd.toml --force", 1).stderr).contains("another output is writing it"));
}

#[test]
fn a_signal_ends_the_daemon_with_its_files_whole() {
    let folder = recording(60, "output = [{ type = 'file', path = 'a.cf32' }, { type = 'file', path = 'a.cs16' }]");
    let mut daemon = folder.run();
    eventually("samples", || fs::metadata(folder.path("a.cf32")).ok().filter(|file| file.len() > 20_000));
    assert_eq!(daemon.stop("TERM"), Some(0));
    assert_is_the_tone(&folder.read("a.cf32"), 12_000.0);
    assert_eq!(folder.read("a.cf32").len(), 2 * folder.read("a.cs16").len());
}

#[test]
fn a_file_that_cannot_be_written_fails_process_but_costs_run_only_that_output() {
    let folder =
        recording(60, "output = [{ type = 'file', path = 'blocked/a.cf32' }, { type = 'file', path = 'b.cf32' }]");
    folder.write("blocked", "a file where the folder should be");
    assert!(text(&folder.ozyd("process ozyd.toml", 1).stderr).contains("cannot write blocked/a.cf32"));

    let mut daemon = folder.run();
    daemon.wait_for("cannot write blocked/a.cf32");
    fs::remove_file(folder.path("blocked")).unwrap();
    daemon.wait_for("writing blocked/a.cf32");
    assert_eq!(daemon.stop("TERM"), Some(0));
    assert_is_the_tone(&folder.read("2_b.cf32"), 12_000.0);
}

#[test]
fn damage_in_a_capture_reaches_the_frames_as_an_exact_gap() {
    let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
    socket.set_read_timeout(Some(DEADLINE)).unwrap();
    let folder = Folder::new(&format!(
        "[source.hf]\ntype = 'file'\npath = 'in.ozy'\nsample_rate = 48000\nreceivers = 1\n\
         [chain.a]\nfrequency = 0\noutput = {{ type = 'udp', to = '{}', format = 'cu8' }}",
        socket.local_addr().unwrap()
    ));
    let mut packer = Packer::new(1);
    let mut frames: Vec<_> =
        tone(1000.0, -20.0, 48_000.0).filter_map(|sample| packer.push([sample]).copied()).take(400).collect();
    frames[101..110].fill([0; 512]);
    folder.write("in.ozy", frames.as_flattened());
    let mut daemon = Daemon::spawn(&mut folder.command("run ozyd.toml"));

    let (mut flagged, mut datagram) = (Vec::new(), [0; 2000]);
    while flagged.len() < 400 * 63 / 4 {
        let length = uninterrupted(|| socket.recv(&mut datagram)).unwrap();
        let (frame, _) = frame::decode(&datagram[..length]).unwrap().unwrap();
        assert_eq!(frame.header.index, flagged.len() as u64);
        flagged.extend(vec![frame.header.flags.contains(Flags::GAP); frame.samples()]);
    }
    let gap: Vec<usize> = (0..flagged.len()).filter(|&index| flagged[index]).collect();
    assert_eq!(gap, ((101 * 63usize).div_ceil(4)..(110 * 63usize).div_ceil(4)).collect::<Vec<_>>());
    assert_eq!(daemon.wait(), Some(0));
    daemon.wait_for("source.hf: 567 samples (11.8 ms) were missing");
}

#[test]
fn check_and_the_log_say_what_a_recording_leaves_unstated() {
    let folder = Folder::new(
        "[source.hf]\ntype = 'file'\npath = 'in_48ksps.cf32'\n\
         [chain.a]\nfrequency = 0\noutput = { type = 'file', path = 'a.cf32' }",
    );
    folder.write("in_48ksps.cf32", [0; 800]);
    for said in
        [folder.ozyd("check ozyd.toml", 0).stdout, folder.ozyd("process ozyd.toml", 0).stderr].map(|out| text(&out))
    {
        assert!(said.contains("0 Hz is assumed") && said.contains("states no time"), "{said}");
    }
}

#[test]
#[ignore = "needs the folder `released` beside the recordings"]
fn every_file_that_version_0_1_0_wrote_plays_from_its_path_alone() {
    let recordings = PathBuf::from(std::env::var_os("OZYD_RECORDINGS").expect("OZYD_RECORDINGS is not set"));
    let files = fs::read_dir(recordings.with_file_name("released").join("4eb4902")).unwrap();
    let files: Vec<PathBuf> = files.map(|file| file.unwrap().path().canonicalize().unwrap()).collect();
    assert_eq!(files.len(), 6);
    for path in files {
        let folder = Folder::new(&format!(
            "[source.hf]\ntype = 'file'\npath = {path:?}\n\
             [chain.a]\nfrequency = '7.1 MHz'\nsample_rate = 8000\noutput = {{ type = 'file', path = '%FT%H%M%S.cf32' }}"
        ));
        let log = text(&folder.ozyd("process ozyd.toml", 0).stderr);
        let values: Vec<f32> = Format::Cf32.numbers(&folder.read("2026-01-01T000000.cf32")).collect();
        let (seconds, level) = (values.len() as f64 / 16_000.0, level_dbfs(&values[800..7200], 1000.0, 8000.0));
        assert!((seconds - 0.5).abs() < 0.001 && (level + 80.0).abs() < 0.05, "{path:?}: {seconds} s, {level} dBFS");
        assert!(!log.contains("WARN"), "{log}");
    }
}
