//! Streams for other machines: DIFI, multicast, ZeroMQ, and one daemon as another's source.

mod tags;

use std::net::UdpSocket;
use std::process::Command;

use ozyd_protocols::Format;
use ozyd_protocols::frame::Flags;

use crate::support::{
    Client, DEADLINE, Daemon, Folder, Lan, Received, cf32, free_address, level_dbfs, text, tone, uninterrupted,
};

/// A -90 dBFS tone 1 kHz above 7.1 MHz, in a chain with these outputs.
fn station(outputs: &str) -> Folder {
    let folder = Folder::new(&format!(
        "[source.hf]\ntype = 'file'\npath = 'in.cf32'\nsample_rate = 48000\ncenter = 7.1e6\nloop = true\n\
         [chain.tone]\nfrequency = 7.1e6\noutput = [{outputs}]"
    ));
    folder.write("in.cf32", cf32(tone(1000.0, -90.0, 48_000.0).take(48_000)));
    folder
}

#[track_caller]
fn assert_tone(values: &[f32], hertz: f64) {
    let last = &values[values.len() - 4800..];
    let [wanted, mirrored] = [hertz, -hertz].map(|hertz| level_dbfs(last, hertz, 12_000.0));
    assert!((wanted + 90.0).abs() < 0.01 && mirrored < -150.0, "{wanted} dBFS, and {mirrored} dBFS mirrored");
}

#[test]
fn difi_carries_the_tone_with_its_frequency_rate_level_and_time() {
    let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
    socket.set_read_timeout(Some(DEADLINE)).unwrap();
    let folder = station(&format!("{{ type = 'udp', to = '{}', framing = 'difi' }}", socket.local_addr().unwrap()));
    let _daemon = folder.run();
    let (mut buffer, mut values, mut scale, mut start) = ([0; 2000], Vec::new(), f32::NAN, None);
    while values.len() < 24_000 {
        let length = uninterrupted(|| socket.recv(&mut buffer)).unwrap();
        let field = |at: usize, bytes: usize| buffer[at..at + bytes].iter().fold(0, |sum, &b| sum << 8 | u64::from(b));
        assert!(length <= 1232 && length as u64 == 4 * field(2, 2));
        if buffer[0] == 0x49 {
            assert_eq!([field(52, 8), field(76, 8)], [7_100_000 << 20, 12_000 << 20]);
            scale = 10f32.powf(f32::from(field(70, 2) as i16) / 128.0 / 20.0) / 32768.0;
        } else {
            let picoseconds = u128::from(field(16, 4)) * 1_000_000_000_000 + u128::from(field(20, 8));
            let elapsed = (picoseconds - *start.get_or_insert(picoseconds)) as f64 / 1e12;
            assert!((elapsed * 24_000.0 - values.len() as f64).abs() < 0.01);
            values.extend((28..length).step_by(2).map(|at| f32::from(field(at, 2) as i16) * scale));
        }
    }
    assert_tone(&values, 1000.0);
}

#[test]
fn a_daemon_takes_anothers_stream_with_its_index_and_time_and_outlasts_its_restart() {
    let address = free_address();
    let antenna = station(&format!("{{ type = 'tcp', listen = '{address}', format = 'cs16' }}"));
    let shack = |center: &str| {
        Folder::new(&format!(
            "[source.far]\ntype = 'ozyd'\naddress = '{address}'\nsample_rate = 12000\ncenter = '{center}'\n\
             [chain.tone]\nfrequency = '{center}'\noutput = {{ type = 'tcp', listen = 0 }}"
        ))
    };
    let mut first_run = antenna.run();
    let mut near = Client::connect(address);
    shack("7.2 MHz").run().wait_for("set sample_rate = \"12 kHz\" and center = \"7.1 MHz\"");

    let calibrated = shack("7.1 MHz");
    let table = text(&calibrated.read("ozyd.toml")).replace("[chain", "calibration_db = -13\n[chain");
    calibrated.write("ozyd.toml", table);
    let meter = calibrated.run();
    let frames = Client::connect(meter.address("chain.tone")).filter(|frame| frame.header.flags == Flags::DBM);
    assert!(frames.take(500).any(|it| it.header.levels.signal_dbfs.is_some_and(|dbm| (dbm + 103.0).abs() < 0.1)));
    drop(meter);

    let folder = shack("7.1 MHz");
    let daemon = folder.run();
    let mut far = Client::connect(daemon.address("chain.tone"));
    far.find(|frame| frame.header.flags.is_empty()).unwrap();
    let Received { header, values } = far.samples(6000);
    assert_tone(&values, 1000.0);
    let original = near.find(|frame| frame.header.index + frame.values.len() as u64 / 2 > header.index).unwrap();
    let skipped = (header.index - original.header.index) as usize;
    let late = header.utc.duration_since(original.header.utc).as_secs_f64() - skipped as f64 / 12_000.0;
    assert!(late.abs() < 1e-6, "{late} s");
    assert!(values.iter().zip(&original.values[2 * skipped..]).all(|(far, near)| (far - near).abs() < 1e-7));
    assert!(!daemon.log().contains("WARN"));

    first_run.stop("TERM");
    far.find(|frame| frame.header.flags.contains(Flags::GAP)).unwrap();
    let _second_run = antenna.run();
    let resumed = far.find(|frame| frame.header.flags.contains(Flags::PHASE_BREAK | Flags::TIME_STEP)).unwrap();
    assert!(resumed.header.index > header.index);
    assert_tone(&far.samples(6000).values, 1000.0);
}

fn script(name: &str) -> String {
    format!("{}/tests/e2e/machines/{name}", env!("CARGO_MANIFEST_DIR"))
}

#[test]
#[ignore = "needs gnuradio"]
fn gnu_radios_zeromq_sources_receive_the_tone() {
    let folder = station("{ type = 'zmq', listen = 0 }");
    let daemon = folder.run();
    let mut python = Command::new("/usr/bin/python3");
    python.arg(script("zeromq.py")).arg(daemon.address("chain.tone").to_string());
    let output = python.current_dir(folder.path("")).env("HOME", folder.path("")).output().unwrap();
    assert!(output.status.success(), "{}", text(&output.stderr));
    for name in ["sub.cf32", "pull.cf32"] {
        assert_tone(&Format::Cf32.numbers(&folder.read(name)).collect::<Vec<_>>(), 1000.0);
    }
}

#[test]
#[ignore = "needs iproute2 and network namespaces"]
fn multicast_stays_on_the_host_unless_it_has_a_ttl() {
    let lan = Lan::new();
    let groups = ["239.1.1.1", "ff15::1", "239.1.1.2", "ff15::2"];
    let folder = station(
        "{ type = 'udp', to = '239.1.1.1:5000' }, { type = 'udp', to = '[ff15::1]:5001' },\
         { type = 'udp', to = '239.1.1.2:5002', ttl = 1, interface = 'eth0' },\
         { type = 'udp', to = '[ff15::2]:5003', ttl = 1 }",
    );
    let daemon =
        Daemon::spawn(Lan::inside(&lan.radio, env!("CARGO_BIN_EXE_ozyd")).arg("run").arg(folder.path("ozyd.toml")));
    daemon.wait_for("INFO ready");
    let heard = |side| {
        text(&Lan::inside(side, "/usr/bin/python3").arg(script("groups.py")).args(groups).output().unwrap().stdout)
    };
    // The neighbour first: with nobody listening on the host, Linux would put a TTL of 0 on the wire.
    assert_eq!(heard(&lan.host), "239.1.1.2 ff15::2\n");
    assert_eq!(heard(&lan.radio), groups.join(" ") + "\n");
}
