//! With a host that is written from the protocol's description, and shares no code with the server.

use std::net::UdpSocket;
use std::time::{Duration, Instant};

use socket2::SockRef;

use super::*;
use crate::support::{cf32, level_dbfs, text, tone};

struct Host {
    socket: UdpSocket,
    receivers: usize,
}

/// A server with these keys, and a tone of -40 dBFS from a file, which loses nothing on a busy machine.
pub fn tone_on(hertz: u32, keys: &str) -> Folder {
    let folder = Folder::new(&format!(
        "[source.hf]\ntype = 'file'\npath = 'in.cf32'\nsample_rate = 384000\ncenter = 7.1e6\nloop = true\n\
         [server.hpsdr]\n{keys}"
    ));
    folder.write("in.cf32", cf32(tone(f64::from(hertz) - 7.1e6, -40.0, 384e3).take(38_400)));
    folder
}

fn start(keys: &str) -> (Folder, Daemon) {
    let folder = tone_on(7_101_000, &format!("listen = 0\n{keys}"));
    let daemon = folder.run();
    (folder, daemon)
}

impl Host {
    /// With CW Skimmer's socket buffer.
    fn new(daemon: &Daemon, own: &str) -> Self {
        let socket = UdpSocket::bind((own, 0)).unwrap();
        socket.connect(daemon.wait_for("server.hpsdr: listening on ")).unwrap();
        socket.set_read_timeout(Some(DEADLINE)).unwrap();
        SockRef::from(&socket).set_recv_buffer_size(64 << 10).unwrap();
        Self { socket, receivers: 1 }
    }

    fn send(&self, start: &[u8], length: usize) {
        self.socket.send(&[start, &vec![0; length - start.len()]].concat()).unwrap();
    }

    /// It keys the transmitter too, which must change nothing.
    fn write(&self, address: u8, value: [u8; 4]) {
        self.send(&[&[0xef, 0xfe, 1, 2, 0, 0, 0, 0, 0x7f, 0x7f, 0x7f, address << 1 | 1][..], &value].concat(), 1032);
    }

    fn tune(&self, receiver: u8, hertz: u32) {
        self.write(if receiver < 7 { 2 + receiver } else { 0x12 }, hertz.to_be_bytes());
    }

    /// `rate` is 0 for 48 kHz, 1 for 96 and 2 for 192.
    fn start(&mut self, rate: u8, receivers: u8) {
        self.receivers = receivers.into();
        self.write(0, [rate, 0, 0, (receivers - 1) << 3 | 4]);
        self.send(&[0xef, 0xfe, 4, 1], 64);
    }

    fn packet(&self) -> [u8; 1032] {
        let mut packet = [0; 1032];
        assert_eq!(self.socket.recv(&mut packet).unwrap(), 1032);
        packet
    }

    /// The first run of so many packets with none lost.
    fn run_of(&self, count: usize) -> Vec<[u8; 1032]> {
        let (mut run, started) = (Vec::<[u8; 1032]>::with_capacity(count), Instant::now());
        while run.len() < count {
            let packet = self.packet();
            if run.last().is_some_and(|last| sequence(last) + 1 != sequence(&packet)) {
                assert!(started.elapsed() < DEADLINE, "packets are lost, lately after {}", run.len());
                run.clear();
            }
            run.push(packet);
        }
        run
    }

    /// I and Q by turns. The wire has the imaginary part first.
    fn values(&self, packets: &[[u8; 1032]], receiver: usize) -> Vec<f32> {
        let frames = packets.iter().flat_map(|packet| packet[8..].chunks(512));
        let frames = frames.inspect(|frame| assert_eq!(frame[..4], [0x7f, 0x7f, 0x7f, 0]));
        let rows = frames.flat_map(|frame| frame[8..].chunks_exact(6 * self.receivers + 2));
        let word = |bytes: &[u8]| i32::from_be_bytes([bytes[0], bytes[1], bytes[2], 0]) as f32 / 2f32.powi(31);
        rows.flat_map(|row| [word(&row[6 * receiver + 3..]), word(&row[6 * receiver..])]).collect()
    }

    fn is_silent(&self) -> bool {
        self.socket.set_read_timeout(Some(Duration::from_millis(500))).unwrap();
        let is_silent = self.socket.recv(&mut [0; 1032]).is_err();
        self.socket.set_read_timeout(Some(DEADLINE)).unwrap();
        is_silent
    }
}

fn sequence(packet: &[u8; 1032]) -> u32 {
    u32::from_be_bytes(packet[4..8].try_into().unwrap())
}

#[test]
#[ignore = "needs the machine to itself, since its socket holds only 6 ms"]
fn eight_receivers_of_192_khz_fit_through_a_small_socket_buffer_as_cw_skimmer_sets_them_up() {
    let (_folder, daemon) = start("");
    let (mut host, mut reply) = (Host::new(&daemon, "127.0.0.1"), [0; 100]);
    host.send(&[0xef, 0xfe, 2], 63);
    assert_eq!(host.socket.recv(&mut reply).unwrap(), 60);
    assert_eq!((&reply[..3], &reply[9..20]), (&[0xef, 0xfe, 2][..], &b"\x20\x01R_PITAYA\x08"[..]));

    (0..8).for_each(|receiver| host.tune(receiver, 10_000_000));
    host.start(2, 8);
    assert!(host.values(&host.run_of(100), 7).iter().all(|&value| value == 0.0));
    // The last has the tone at the very edge of what CW Skimmer uses, and the fourth stays out of band.
    let offsets = [(0, 1000), (1, -1000), (2, 20_000), (4, -45_000), (5, 60_000), (6, -75_000), (7, 91_000)];
    offsets.iter().for_each(|&(receiver, offset)| host.tune(receiver, (7_101_000 - offset) as u32));
    host.send(&[0xef, 0xfe, 4, 1], 64);
    let mut packets = Vec::new();
    assert_level(0.0, 0.02, || {
        packets = host.run_of(9600);
        let error = |(receiver, offset): (u8, i32)| {
            (level_dbfs(&host.values(&packets, receiver.into()), offset.into(), 192e3) + 40.0).abs()
        };
        offsets.into_iter().map(error).fold(0.0, f64::max)
    });
    assert!(level_dbfs(&host.values(&packets, 0), -1000.0, 192e3) < -140.0);
    assert!(host.values(&packets, 3).iter().all(|&value| value == 0.0));
    host.send(&[0xef, 0xfe, 4, 0], 64);
    eventually("the stream to stop", || host.is_silent().then_some(()));
}

#[test]
fn a_host_that_has_gone_is_noticed_and_others_go_on_and_a_stranger_gets_nothing() {
    let (_folder, daemon) = start("allow = ['127.0.0.1']");
    let [mut quiet, mut crashing, mut steady] = [(); 3].map(|()| Host::new(&daemon, "127.0.0.1"));
    for host in [&mut quiet, &mut crashing, &mut steady] {
        host.tune(0, 7_100_000);
        host.start(0, 1);
        assert_eq!(sequence(&host.packet()), 0);
    }
    let gone =
        |count| eventually("a host to go", || (daemon.log().matches("a host has gone").count() == count).then_some(()));
    drop(crashing);
    gone(1);
    // Its port stays open, as behind a firewall that reports nothing.
    for _ in 0..400 {
        steady.write(2, 7_100_000u32.to_be_bytes());
        steady.packet();
    }
    gone(2);
    eventually("the stream to stop", || steady.is_silent().then_some(()));
    assert_level(-40.0, 0.02, || level_dbfs(&quiet.values(&quiet.run_of(200), 0), 1000.0, 48e3));

    let mut stranger = Host::new(&daemon, "127.0.0.2");
    stranger.send(&[0xef, 0xfe, 2], 63);
    stranger.start(0, 1);
    daemon.wait_for("127.0.0.2 is not in this server's `allow` list");
    assert!(stranger.is_silent());
}

#[test]
fn receivers_part_from_a_shared_spare_and_send_zeros_while_the_radio_is_away() {
    let keys = "center = 7.1e6\nsample_rate = '96k'\nspare_receivers = 2";
    let station = Station::with_servers("--tone 14.101M,-40 --tone 21.101M,-50", keys, "hpsdr.listen = 0");
    let mut host = Host::new(&station.daemon, "127.0.0.1");
    (0..2).for_each(|receiver| host.tune(receiver, 14_100_000));
    host.start(0, 2);
    let hear = |receiver, dbfs: f64| {
        let level = || level_dbfs(&host.values(&host.run_of(100), receiver), 1000.0, 48e3);
        eventually("the tone", || ((level() - dbfs).abs() < 0.05).then_some(()));
    };
    hear(1, -40.0);
    host.tune(1, 21_100_000);
    hear(1, -50.0);
    hear(0, -40.0);

    station.sim.signal("STOP");
    // CW Skimmer gives a radio up after this long.
    host.socket.set_read_timeout(Some(Duration::from_secs(2))).unwrap();
    eventually("zeros", || host.values(&host.run_of(300), 0).iter().all(|&value| value == 0.0).then_some(()));
    station.sim.signal("CONT");
    hear(0, -40.0);
    hear(1, -50.0);
}

#[test]
fn beyond_loopback_it_needs_allow_and_an_ozyd_does_not_take_itself_for_its_radio() {
    let folder = Folder::new("[source.hf]\ntype = 'demo'\n[server.hpsdr]\nlisten = '0.0.0.0:1024'");
    assert!(text(&folder.ozyd("check ozyd.toml", 2).stderr).contains("needs `allow`"));

    let address = UdpSocket::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let source = format!("[source.hf]\ntype = 'hpsdr'\naddress = '{address}'\nprotocol = 1\ncenter = 7.1e6");
    let folder = Folder::new(&format!("{source}\n[server.hpsdr]\nlisten = '{address}'"));
    let daemon = Daemon::spawn(&mut folder.command("run ozyd.toml"));
    daemon.wait_for("is this ozyd's own hpsdr server");
}
