//! What passes between a radio and its host, as both read it. The first byte picks the kind.

use std::convert::Infallible;
use std::net::{Ipv4Addr, SocketAddrV4, UdpSocket};
use std::path::Path;
use std::time::Duration;

use ozyd_dsp::{Complex64, Hz, Layout};
use ozyd_hpsdr::discovery::{self, Mac, Reply};
use ozyd_hpsdr::protocol2::Commands;
use ozyd_hpsdr::{
    Board, ControlFrames, Ending, FRAME_BYTES, Filters, Found, Frame, FrameSync, MAX_RECEIVERS, Packer, Protocol,
    RadioStatus, Rate, Registers, SYNC, detect_receivers, protocol1, protocol2,
};
use ozyd_sim::{Arrival, Faults, Settings, Simulator, TestSignal, Tone};
use strum::VariantArray;

use crate::Target;

pub const TARGET: Target = Target { name: "radio", check, seeds, words: "\x7f\x7f\x7f|R_PITAYA|00:1c:c0:a2:13:dd" };

fn check(input: &[u8], _: &Path) {
    let [kind, choice, ref bytes @ ..] = *input else { return };
    match kind % 4 {
        0 => usb(bytes, usize::from(choice) % MAX_RECEIVERS + 1),
        1 => from_the_radio(bytes, choice.into()),
        2 => to_the_radio(bytes, Protocol::One, choice),
        _ => to_the_radio(bytes, Protocol::Two, choice),
    }
}

/// Each place on the timeline: a frame, or else whether the length of its damage is exact.
fn timeline(bytes: &[u8], receivers: usize, read: usize) -> Vec<Result<Frame, bool>> {
    let (mut sync, mut timeline) = (FrameSync::new(Layout::ozy(receivers)), Vec::new());
    for (bytes, ending) in bytes.chunks(read).map(|read| (read, Ending::More)).chain([(&[][..], Ending::Last)]) {
        let Ok(()) = sync.feed::<Infallible>(bytes, ending, |found| {
            match found {
                Found::Frames(frames) => timeline.extend(frames.iter().copied().map(Ok)),
                Found::Damage { frames, exact } => timeline.extend((0..frames).map(|_| Err(exact))),
            }
            Ok(())
        });
    }
    timeline
}

fn usb(bytes: &[u8], receivers: usize) {
    let at_once = timeline(bytes, receivers, usize::MAX);
    for read in [3, FRAME_BYTES, 700] {
        assert!(timeline(bytes, receivers, read) == at_once, "in reads of {read}");
    }
    let frames: Vec<Frame> = at_once.iter().copied().flatten().collect();
    assert!(frames.len() <= bytes.len() / FRAME_BYTES && at_once.len() <= bytes.len().div_ceil(FRAME_BYTES / 2));
    for frame in &frames {
        assert!(frame.starts_with(&SYNC));
        assert!(RadioStatus::of(frame).general.is_none() || RadioStatus::second_adc_overload(frame).is_none());
    }
    assert!(detect_receivers(&frames[..frames.len().min(2)]).is_none_or(|count| count <= MAX_RECEIVERS));
}

/// The driver copies whatever these yield into buffers of a fixed size.
fn from_the_radio(packet: &[u8], port: u16) {
    match protocol1::Packet::parse(packet) {
        Some(protocol1::Packet::Frames { frames, .. }) => assert_eq!(frames.len(), 2),
        Some(protocol1::Packet::Bandscope { samples, .. }) => assert_eq!(samples.len(), 1024),
        None => {}
    }
    let reply = Reply::parse(packet);
    match Commands::new(&registers(), reply.and_then(|reply| reply.receivers)).parse(port, packet) {
        Some(protocol2::Packet::Samples { samples, .. }) => assert_eq!(samples.len(), 6 * protocol2::ROWS),
        Some(protocol2::Packet::Bandscope { samples, .. }) => assert_eq!(samples.len(), 1024),
        _ => {}
    }
    if let Some(reply) = reply {
        assert!(reply.to_string().contains(&reply.mac.to_string()) && reply.receivers != Some(0));
    }
    if let Some(mac) = reply.map(|reply| reply.mac).or(String::from_utf8_lossy(packet).parse().ok()) {
        assert_eq!(mac.to_string().parse(), Ok(mac));
    }
}

/// Each packet follows its port and its length. Whatever it has heard, the simulator still answers discovery.
fn to_the_radio(mut packets: &[u8], protocol: Protocol, board: u8) {
    let (_host, sender) = socket();
    let settings = Settings {
        listen: SocketAddrV4::new(Ipv4Addr::LOCALHOST, 0),
        protocol,
        board: Board::VARIANTS[usize::from(board) % Board::VARIANTS.len()],
        mac: Mac([2, 0, 0, 0, 0, 1]),
        test_signal: TestSignal::Tones(vec![Tone { frequency: Hz::new(7_050_000), dbfs: -20.0 }]),
        // Samples are then due at once.
        ppm: 1e12,
        faults: Faults::default(),
    };
    let mut simulator = Simulator::bind(settings).expect("loopback has free ports");
    let mut session = simulator.switch_on();
    for _ in 0..8 {
        let [port, high, low, ref rest @ ..] = *packets else { break };
        let packet;
        (packet, packets) = rest.split_at(usize::from(u16::from_be_bytes([high, low])).min(rest.len()));
        session.hear(Arrival { port: usize::from(port % 6), sender, is_unicast: false }, packet);
        session.stream(1).expect("tones cannot fail");
    }
    // A radio that runs may answer only its owner.
    let (asker, sender) = socket();
    let stop = protocol2::Command::stop();
    for (port, packet) in [(0, &protocol1::STOP[..]), (3, &stop.bytes), (0, &discovery::request(protocol))] {
        session.hear(Arrival { port, sender, is_unicast: false }, packet);
    }
    let mut reply = [0; 64];
    asker.recv(&mut reply).expect("an answer");
    assert_eq!(Reply::parse(&reply).map(|reply| reply.protocol), Some(protocol));
}

fn socket() -> (UdpSocket, SocketAddrV4) {
    let socket = UdpSocket::bind((Ipv4Addr::LOCALHOST, 0)).expect("loopback has a free port");
    socket.set_read_timeout(Some(Duration::from_secs(10))).expect("the timeout is not zero");
    let port = socket.local_addr().expect("it is bound").port();
    (socket, SocketAddrV4::new(Ipv4Addr::LOCALHOST, port))
}

fn registers() -> Registers {
    Registers {
        board: Board::Orion,
        rate: Rate::K384,
        frequencies: vec![7_100_000, 14_100_000],
        common_frequency: false,
        adcs: vec![0, 1],
        preamp: true,
        dither: false,
        random: false,
        gain_db: -10,
        antenna: Default::default(),
        filters: Filters::WIDEST,
        n2adr: None,
        reference: Default::default(),
    }
}

fn seeds() -> Vec<Vec<u8>> {
    let mut packer = Packer::new(2);
    let rows = (0..).map(|n| [Complex64::from_polar(0.01, f64::from(n)); 2]);
    let frames: Vec<Frame> = rows.filter_map(|row| packer.push(row).copied()).take(8).collect();
    let padded = |start: &[u8], length: usize| [start, &vec![0; length + 2 - start.len()]].concat();
    let sent = |port: u16, packet: &[u8]| [&[port as u8][..], &(packet.len() as u16).to_be_bytes(), packet].concat();

    let (registers, mut control) = (registers(), ControlFrames::new(&registers()));
    let mut control = |n| sent(0, &protocol1::control(n, &[control.next_frame(None), control.next_frame(None)]));
    let mut two = Commands::new(&registers, None);
    let commands = [
        two.general(&registers, true),
        two.receivers(&registers),
        two.transmitter(),
        two.high_priority(&registers, true),
        two.audio(&[[1; 4]; protocol2::AUDIO_ROWS]),
    ];
    vec![
        [&[0, 1], frames.as_flattened()].concat(),
        [b"\x01\0\xef\xfe\x01\x06\0\0\0\x01", frames[..2].as_flattened()].concat(),
        padded(b"\x01\0\xef\xfe\x01\x04", 1032),
        padded(b"\x01\0\xef\xfe\x02\0\x1c\xc0\xa2\x13\xdd\x4a\x06", 60),
        padded(b"\x01\x01\0\0\0\0\x02\0\x1c\xc0\xa2\x13\xdd\x0a", 60),
        padded(b"\x01\x03", 1028),
        padded(b"\x01\x0d\0\0\0\x01\0\0\0\0\0\0\0\0\0\x18\0\xee", 1444),
        [vec![2, 3], control(0), sent(0, &protocol1::start(true)), control(1), sent(0, &protocol1::STOP)].concat(),
        [vec![3, 3], commands.map(|command| sent(command.port, &command.bytes)).concat()].concat(),
    ]
}
