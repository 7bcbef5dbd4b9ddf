//! With a host that is written from the protocol's description, and shares no code with the server.

use std::io::IoSliceMut;
use std::net::UdpSocket;
use std::os::fd::AsRawFd;
use std::thread::sleep;
use std::time::{Duration, Instant, UNIX_EPOCH};

use nix::sys::socket::{ControlMessageOwned, MsgFlags, recvmsg, setsockopt, sockopt};
use nix::sys::time::TimeSpec;
use socket2::SockRef;

use super::*;
use crate::support::{cf32, free_address, level_dbfs, text, tone, uninterrupted};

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
        assert_eq!(uninterrupted(|| self.socket.recv(&mut packet)).unwrap(), 1032);
        packet
    }

    /// The next packets' numbers, when the kernel got each, and how long each then waited to be read.
    fn arrivals(&self, count: usize) -> Vec<(u32, Duration, Duration)> {
        setsockopt(&self.socket, sockopt::ReceiveTimestampns, &true).unwrap();
        let mut control = nix::cmsg_space!(TimeSpec);
        let arrival = || {
            let mut packet = [0; 1032];
            let parts = &mut [IoSliceMut::new(&mut packet)];
            let message = recvmsg::<()>(self.socket.as_raw_fd(), parts, Some(&mut control), MsgFlags::empty()).unwrap();
            let Some(ControlMessageOwned::ScmTimestampns(came)) = message.cmsgs().unwrap().next() else { panic!() };
            (sequence(&packet), came.into(), UNIX_EPOCH.elapsed().unwrap().saturating_sub(came.into()))
        };
        // Those that were already queued have no true time.
        std::iter::repeat_with(arrival).skip(1000).take(count).collect()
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

    fn is_told_busy(&self) -> bool {
        let mut reply = [0; 60];
        self.send(&[0xef, 0xfe, 2], 63);
        uninterrupted(|| self.socket.recv(&mut reply)).unwrap();
        reply[2] == 3
    }

    fn is_silent(&self) -> bool {
        self.socket.set_read_timeout(Some(Duration::from_millis(500))).unwrap();
        let is_silent = uninterrupted(|| self.socket.recv(&mut [0; 1032])).is_err();
        self.socket.set_read_timeout(Some(DEADLINE)).unwrap();
        is_silent
    }
}

fn sequence(packet: &[u8; 1032]) -> u32 {
    u32::from_be_bytes(packet[4..8].try_into().unwrap())
}

#[test]
fn a_ban_stops_one_host_and_keeps_it_out_until_it_is_lifted() {
    let (folder, daemon) = start("");
    let [mut pest, other] = ["127.0.0.2", "127.0.0.3"].map(|own| {
        let mut host = Host::new(&daemon, own);
        host.tune(0, 7_100_000);
        host.start(0, 1);
        host.packet();
        host
    });
    let list = folder.clients(&daemon, "");
    assert!(list.lines().any(|line| line.starts_with("1 ") && line.contains("127.0.0.2")), "{list}");
    folder.clients(&daemon, "ban 1");
    eventually("its stream to end", || pest.is_silent().then_some(()));
    pest.start(0, 1);
    daemon.wait_for("the owner has banned this address");
    assert!(pest.is_silent());
    // That is more than its socket can have stored.
    other.run_of(200);
    folder.clients(&daemon, "unban 127.0.0.2");
    pest.start(0, 1);
    pest.run_of(10);
}

#[test]
#[ignore = "needs the machine to itself, since its socket holds only 6 ms"]
fn eight_receivers_of_192_khz_fit_through_a_small_socket_buffer_as_cw_skimmer_sets_them_up() {
    let (_folder, daemon) = start("");
    let (mut host, mut reply) = (Host::new(&daemon, "127.0.0.1"), [0; 100]);
    host.send(&[0xef, 0xfe, 2], 63);
    assert_eq!(uninterrupted(|| host.socket.recv(&mut reply)).unwrap(), 60);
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
        packets = host.run_of(1920);
        let error = |(receiver, offset): (u8, i32)| {
            (level_dbfs(&host.values(&packets, receiver.into()), offset.into(), 192e3) + 40.0).abs()
        };
        offsets.into_iter().map(error).fold(0.0, f64::max)
    });
    assert!(level_dbfs(&host.values(&packets, 0), -1000.0, 192e3) < -140.0);
    assert!(host.values(&packets, 3).iter().all(|&value| value == 0.0));

    // Five seconds, with no second try. The buffer holds over 50 packets, so a host that looks every millisecond loses none.
    let (arrivals, millisecond) = (host.arrivals(48_000), Duration::from_millis(1));
    let shortest = arrivals.windows(51).map(|run| run[50].1.saturating_sub(run[0].1)).min().unwrap();
    assert!(shortest > millisecond, "50 packets came within {shortest:?}");
    // This host may itself be kept from running, and nothing else excuses a loss.
    for run in arrivals.windows(100).filter(|run| run[98].0 + 1 != run[99].0) {
        assert!(run.iter().any(|&(.., waited)| waited > millisecond), "a prompt host lost packets: {run:?}");
    }
    let lost = arrivals[47_999].0 - arrivals[0].0 - 47_999;
    println!("50 packets took at least {shortest:?}, and {lost} were lost while the host was not reading");
    host.send(&[0xef, 0xfe, 4, 0], 64);
    eventually("the stream to stop", || host.is_silent().then_some(()));
}

#[test]
fn a_host_that_has_gone_is_noticed_and_others_go_on_and_a_stranger_gets_nothing() {
    let (_folder, daemon) = start("allow = ['127.0.0.1']");
    let [mut quiet, mut crashing, mut steady, mut slow, mut untuned] =
        [(); 5].map(|()| Host::new(&daemon, "127.0.0.1"));
    for host in [&mut quiet, &mut crashing, &mut steady, &mut slow] {
        host.tune(0, 7_100_000);
        host.start(0, 1);
        assert_eq!(sequence(&host.packet()), 0);
    }
    let gone =
        |count| eventually("a host to go", || (daemon.log().matches("a host has gone").count() == count).then_some(()));
    drop(crashing);
    gone(1);
    // The others' ports stay open, as behind a firewall that reports nothing. Turning a dial makes no host a steady one.
    untuned.start(0, 1);
    for step in (0..200).rev() {
        quiet.tune(0, 7_100_000 + step);
        steady.tune(0, 7_100_000);
        steady.packet();
    }
    for _ in 0..6 {
        slow.tune(0, 7_100_000);
        sleep(Duration::from_millis(500));
    }
    gone(4);
    for host in [steady, slow, untuned] {
        eventually("the stream to stop", || host.is_silent().then_some(()));
    }
    assert_level(-40.0, 0.02, || level_dbfs(&quiet.values(&quiet.run_of(200), 0), 1000.0, 48e3));

    assert!(!daemon.log().contains("turned away"));
    let mut stranger = Host::new(&daemon, "127.0.0.2");
    stranger.send(&[0xef, 0xfe, 2], 63);
    stranger.start(0, 1);
    daemon.wait_for("127.0.0.2 is not in this server's `allow` list");
    assert!(stranger.is_silent());
}

#[test]
fn a_full_server_lets_a_host_start_again_in_its_own_place_or_in_that_of_a_silent_one_at_its_address() {
    let (_folder, daemon) = start("max_clients = 1");
    let [mut crashed, mut successor, other] =
        ["127.0.0.1", "127.0.0.1", "127.0.0.2"].map(|own| Host::new(&daemon, own));
    crashed.tune(0, 7_100_000);
    crashed.start(0, 1);
    crashed.run_of(100);
    crashed.send(&[0xef, 0xfe, 4, 0], 64);
    crashed.send(&[0xef, 0xfe, 4, 1], 64);
    assert!((0..200).any(|_| sequence(&crashed.packet()) < 100), "the numbers have not begun again");

    assert!(successor.is_told_busy());
    eventually("a place", || (!successor.is_told_busy()).then_some(()));
    assert!(other.is_told_busy());
    successor.tune(0, 7_100_000);
    successor.start(0, 1);
    assert_level(-40.0, 0.02, || level_dbfs(&successor.values(&successor.run_of(200), 0), 1000.0, 48e3));
    eventually("the stream to stop", || crashed.is_silent().then_some(()));
}

#[test]
fn a_receiver_that_a_reload_brings_into_the_band_is_flat_to_its_edge() {
    let (folder, daemon) = start("");
    let mut host = Host::new(&daemon, "127.0.0.1");
    host.tune(0, 14_101_000 - 22_500);
    host.start(0, 1);
    daemon.wait_for("no receiver covers");
    folder.write("ozyd.toml", text(&folder.read("ozyd.toml")).replace("7.1e6", "14.1e6"));
    daemon.signal("HUP");
    let level = || level_dbfs(&host.values(&host.run_of(80), 0), 22_500.0, 48e3);
    eventually("the tone", || ((level() + 40.0).abs() < 0.02).then_some(()));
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

    let address = free_address();
    let source = format!("[source.hf]\ntype = 'hpsdr'\naddress = '{address}'\nprotocol = 1\ncenter = 7.1e6");
    let folder = Folder::new(&format!("{source}\n[server.hpsdr]\nlisten = '{address}'"));
    let daemon = Daemon::spawn(&mut folder.command("run ozyd.toml"));
    daemon.wait_for("is this ozyd's own hpsdr server");
}
