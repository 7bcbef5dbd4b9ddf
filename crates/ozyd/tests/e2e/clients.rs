//! What network clients get.

use std::io::Read;
use std::net::{TcpStream, UdpSocket};
use std::process::{Command, Stdio};

use ozyd_dsp::Hz;
use ozyd_protocols::Format;
use ozyd_protocols::frame::{self, Flags, Kind};

use crate::support::{Client, DEADLINE, Daemon, Folder, Received, cf32, level_dbfs, text, tone, uninterrupted};

/// A radio without end, with a tone of -90 dBFS at 7.075 MHz.
fn radio(streams: &str) -> Folder {
    let source = "[source.hf]\ntype = 'file'\npath = 'in.cf32'\nsample_rate = 48000\ncenter = '7.07 MHz'\nloop = true";
    let folder = Folder::new(&format!("{source}\nstart_time = 2026-01-01T00:00:00Z\n{streams}"));
    folder.write("in.cf32", cf32(tone(5000.0, -90.0, 48_000.0).take(48_000)));
    folder
}

/// Its tone lies at +1000 Hz.
fn chain(name: &str, output: &str) -> String {
    format!("[chain.{name}]\nfrequency = '7.074 MHz'\noutput = {{ {output} }}\n")
}

#[track_caller]
fn assert_holds_the_tone(values: &[f32]) {
    let (wanted, mirrored) = (level_dbfs(values, 1000.0, 12_000.0), level_dbfs(values, -1000.0, 12_000.0));
    assert!((wanted + 90.0).abs() < 0.05 && mirrored < -130.0, "{wanted} dBFS, and {mirrored} dBFS mirrored");
}

#[test]
fn a_weak_tone_arrives_in_every_format_with_its_sign_level_and_time() {
    let formats = ["cf32", "cs16", "cu8"];
    let folder =
        radio(&formats.map(|name| chain(name, &format!("type = 'tcp', listen = 0, format = '{name}'"))).concat());
    let daemon = folder.run();
    let clients = formats.map(|name| Client::connect(daemon.address(&format!("chain.{name}"))));
    for ((stream, name), mut client) in (1..).zip(formats).zip(clients) {
        let Received { header, values } = client.samples(6000);
        assert_holds_the_tone(&values);
        assert_eq!((header.stream, header.kind, header.format.name()), (stream, Kind::Iq, name));
        assert_eq!((header.frequency, header.rate), (Hz::new(7_074_000), Hz::new(12_000)));
        // Phase breaks where the file starts again.
        assert_eq!(header.flags - Flags::PHASE_BREAK, Flags::empty());
        let since_start = header.utc.as_nanosecond() - 1_767_225_600_000_000_000;
        assert!((since_start - i128::from(header.index) * 1_000_000_000 / 12_000).abs() <= 1);
    }
}

#[test]
fn raw_outputs_send_bare_samples_at_the_chains_gain() {
    let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
    socket.set_read_timeout(Some(DEADLINE)).unwrap();
    let folder = radio(&format!(
        "{}[chain.b]\nfrequency = '7.074 MHz'\ngain = 80\noutput = {{ type = 'udp', to = '{}', framing = 'raw', format = 'cs16' }}",
        chain("a", "type = 'tcp', listen = 0, framing = 'raw'"),
        socket.local_addr().unwrap()
    ));
    let daemon = folder.run();
    let mut bytes = vec![0; 8 * 6000];
    TcpStream::connect(daemon.address("chain.a")).unwrap().read_exact(&mut bytes).unwrap();
    assert_holds_the_tone(&Format::Cf32.numbers(&bytes).collect::<Vec<_>>());

    let third = (0..3).map(|_| uninterrupted(|| socket.recv(&mut bytes)).unwrap()).last().unwrap();
    let full_scale: Vec<f32> = Format::Cs16.numbers(&bytes[..third]).map(|number| number / 32768.0).collect();
    assert!((level_dbfs(&full_scale, 1000.0, 12_000.0) + 10.0).abs() < 0.01);
}

#[test]
fn a_row_is_split_over_datagrams_that_no_link_fragments() {
    let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
    socket.set_read_timeout(Some(DEADLINE)).unwrap();
    let folder = radio(&format!(
        "[spectrum.s]\nbins = 960\noutput = {{ type = 'udp', to = '{}' }}",
        socket.local_addr().unwrap()
    ));
    let _daemon = folder.run();
    let (mut row, mut datagram) = (Vec::new(), [0; 1 << 16]);
    while row.len() < 960 {
        let length = uninterrupted(|| socket.recv(&mut datagram)).unwrap();
        let (frame, _) = frame::decode(&datagram[..length]).unwrap().unwrap();
        assert!(length <= 1232);
        if frame.header.index == 2 {
            assert_eq!(frame.header.first_bin as usize, row.len());
            assert_eq!((frame.header.frequency, frame.header.rate), (Hz::new(7_046_000), Hz::new(48_000)));
            row.extend(frame.values());
        }
    }
    assert!((row[(7_075_000 - 7_046_000) / 50] + 90.0).abs() < 0.1);
}

#[test]
fn a_client_that_stalls_is_told_what_it_missed_and_hurts_nobody() {
    let folder =
        radio("[chain.a]\nfrequency = '7.074 MHz'\nsample_rate = '768 kHz'\noutput = { type = 'tcp', listen = 0 }");
    let mut daemon = folder.run();
    let [stalled, _never_reads, mut healthy] = [(); 3].map(|()| Client::connect(daemon.address("chain.a")));
    // Six seconds are more than a queue and the kernel hold.
    healthy.samples(6 * 768_000);
    let mut next_index = None;
    for Received { header, values } in stalled.take(1000) {
        let jumped =
            next_index.replace(header.index + values.len() as u64 / 2).is_some_and(|next| next != header.index);
        assert_eq!(jumped, header.flags.contains(Flags::MISSED));
        if jumped {
            daemon.wait_for("reads too slowly");
            return assert_eq!(daemon.stop("TERM"), Some(0));
        }
    }
    panic!("the stalled client missed nothing");
}

#[test]
fn cat_writes_a_chain_as_cf32_and_a_spectrum_as_csv() {
    let spectrum = "[spectrum.s]\nbins = 96\noutput = { type = 'tcp', listen = 0 }";
    let folder = radio(&(chain("a", "type = 'tcp', listen = 0, format = 'cs16'") + spectrum));
    let daemon = folder.run();
    let cat = |stream, options| folder.ozyd(&format!("cat {} {options}", daemon.address(stream)), 0).stdout;
    let values: Vec<f32> = Format::Cf32.numbers(&cat("chain.a", "--duration 0.505s")).collect();
    assert_eq!(values.len(), 2 * 6060);
    assert_holds_the_tone(&values);
    let columns: Vec<_> =
        text(&cat("spectrum.s", "--duration 300ms")).lines().map(|row| row.split(", ").count()).collect();
    assert_eq!(columns, [6 + 96; 3]);
    assert!(text(&cat("spectrum.s", "--duration 300ms --levels")).contains("7.075 MHz   -90.0 dBFS"));
}

#[test]
#[ignore = "needs python3"]
fn the_documented_python_reader_reads_chains_and_spectra() {
    let spectrum = "[spectrum.s]\nbins = 96\noutput = { type = 'tcp', listen = 0 }";
    let folder = radio(&(chain("a", "type = 'tcp', listen = 0, format = 'cu8'") + spectrum));
    let page = include_str!("../../../../docs/frame.md");
    folder.write("reader.py", page.split("```python\n").nth(1).unwrap().split("```").next().unwrap());
    let daemon = folder.run();
    for (stream, expected) in [("chain.a", " 0 7074000 Hz -90.0 dBFS"), ("spectrum.s", " 0 7075000 Hz -90.0 dBFS")] {
        let port = daemon.address(stream).port().to_string();
        let mut python = Command::new("python3");
        python.arg("-u").arg(folder.path("reader.py")).args(["127.0.0.1", &port]).stdin(Stdio::null());
        Daemon::spawn(&mut python).wait_for(expected);
    }
}
