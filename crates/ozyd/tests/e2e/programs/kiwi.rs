//! With a client that sends what kiwirecorder.py 1.11 does, in its order, and decodes by what it has asked for.

use std::io::{Read, Write};
use std::thread;

use ozyd_protocols::adpcm::Adpcm;
use serde_json::Value;
use tungstenite::client::IntoClientRequest;
use tungstenite::{Message, WebSocket};

use super::*;
use crate::support::{level_dbfs, uninterrupted};

const AGC: &str = "agc=1 hang=0 thresh=-100 slope=6 decay=1000 manGain=50";
const WSPRDAEMON_GAIN: &str = "agc=0 hang=0 thresh=-100 slope=6 decay=1000 manGain=60";

struct Recorder {
    socket: WebSocket<TcpStream>,
    /// The `MSG`s up to the one that starts its setup, or turns it away.
    opening: Vec<String>,
    adpcm: Adpcm,
    sequence: u32,
}

impl Recorder {
    fn connect(station: &Station, path: &str, password: &str) -> Self {
        let socket =
            tungstenite::client(format!("ws://kiwi.example.org:8073{path}"), station.connect("kiwi")).unwrap().0;
        let mut recorder = Self { socket, opening: Vec::new(), adpcm: Adpcm::default(), sequence: 0 };
        recorder.set(&[&format!("auth t=kiwi p={password}")]);
        let is_last =
            |line: &String| ["sample_rate", "wf_setup", "too_busy", "badp=1"].iter().any(|it| line.contains(it));
        while !recorder.opening.last().is_some_and(is_last) {
            let line = String::from_utf8(recorder.next(b"MSG ")).unwrap();
            recorder.opening.push(line);
        }
        recorder
    }

    fn set(&mut self, commands: &[&str]) {
        commands.iter().for_each(|command| self.socket.send(format!("SET {command}").into()).unwrap());
    }

    fn listen(&mut self, tuning: &str, gain: &str, more: &[&str]) {
        self.set(&[
            "AR OK in=12000 out=44100",
            "squelch=0 max=0",
            "genattn=0",
            "gen=0 mix=-1",
            "ident_user=wsprdaemon",
        ]);
        self.set(&[&[tuning, gain], more, &["keepalive"]].concat());
    }

    /// What follows the tag.
    fn next(&mut self, tag: &[u8]) -> Vec<u8> {
        loop {
            match uninterrupted(|| self.socket.read()).unwrap() {
                Message::Binary(bytes) if bytes.starts_with(tag) => return bytes[tag.len()..].into(),
                Message::Text(text) => panic!("kiwiclient dies of text: {text}"),
                _ => {}
            }
        }
    }

    /// The S-meter in dBm, and the rest of the packet.
    fn sound(&mut self, flags: u8) -> (f64, Vec<u8>) {
        let packet = self.next(b"SND");
        self.sequence += 1;
        assert_eq!(packet[..5], [&[flags][..], &self.sequence.to_le_bytes()].concat());
        (f64::from(u16::from_be_bytes([packet[5], packet[6]])) / 10.0 - 127.0, packet[7..].into())
    }

    /// In 480 samples, which are whole periods of the tones.
    fn pcm_dbfs(&mut self, hertz: f64) -> f64 {
        let values = pcm(&self.sound(0).1);
        assert_eq!(values.len(), 512);
        audio_dbfs(&values[..480], hertz, 12e3)
    }
}

fn pcm(bytes: &[u8]) -> Vec<f32> {
    bytes.as_chunks().0.iter().map(|&word| f32::from(i16::from_be_bytes(word)) / 32_768.0).collect()
}

/// With tones of -73 dBm on 7101.5 kHz, and of -53 dBm on 14097 kHz.
fn start(keys: &str) -> Station {
    let source = "center = [7.1e6, 14.1e6]\nsample_rate = '48k'\ngain_db = 0\ncalibration_db = -13";
    let servers = format!("kiwi = {{ listen = 0{keys} }}\n[station]\nlocator = 'JO51xl'\nantenna = 'a loop'");
    Station::with_servers("--tone 7101.5k,-60 --tone 14097k,-40", source, &servers)
}

fn get(station: &Station, path: &str, host: &str) -> String {
    let (mut socket, mut response) = (station.connect("kiwi"), String::new());
    write!(socket, "GET {path} HTTP/1.0\r\nHost: {host}\r\n\r\n").unwrap();
    socket.read_to_string(&mut response).unwrap();
    response.split_once("\r\n\r\n").unwrap().1.into()
}

#[test]
fn audio_comes_compressed_unless_asked_and_iq_has_the_time_but_no_fix() {
    let station = start("");
    let mut audio = Recorder::connect(&station, "/1/SND", "");
    assert_eq!(audio.opening[..3], ["rx_chans=1024", "badp=0", "version_maj=1 version_min=800 freq_offset=0.000"]);
    assert_eq!(audio.opening[5], "audio_init=0 audio_rate=12000 sample_rate=12000.000");
    audio.listen("mod=lsb low_cut=-2700 high_cut=-300 freq=7102.000", AGC, &[]);
    assert_agc(|| {
        let bytes = audio.sound(0x10).1;
        let values: Vec<_> = audio.adpcm.decode(&bytes).into_iter().map(|step| f32::from(step) / 32_768.0).collect();
        assert_eq!(values.len(), 2048);
        audio_dbfs(&values[..2040], 500.0, 12e3)
    });
    assert_level(-73.0, 0.15, || audio.sound(0x10).0);

    let mut iq = Recorder::connect(&station, "/2/SND", "");
    iq.listen("mod=iq low_cut=-5000 high_cut=5000 freq=14100.000", WSPRDAEMON_GAIN, &[]);
    let mut stamps = Vec::new();
    assert_level(-53.0 + 51.3, 0.05, || {
        let bytes = iq.sound(0x08).1;
        let word = |at: usize| f64::from(u32::from_le_bytes(bytes[at..at + 4].try_into().unwrap()));
        assert_eq!((bytes[0], bytes.len()), (255, 10 + 2048));
        stamps.push(word(2) + word(6) / 1e9);
        if stamps.len() < 10 { f64::NAN } else { level_dbfs(&pcm(&bytes[10..]), -3000.0, 12e3) }
    });
    let now = (jiff::Timestamp::now().as_millisecond() as f64 / 1e3 - 315_964_800.0 + 18.0) % 604_800.0;
    let apart = |later: f64, earlier: f64| (later - earlier).rem_euclid(604_800.0);
    assert!(apart(now, stamps[stamps.len() - 1]) < 3.0, "{stamps:?} at {now}");
    // The host's clock steers the radio's by a little.
    assert!(stamps.windows(2).all(|pair| (apart(pair[1], pair[0]) * 12e3 - 512.0).abs() < 0.5), "{stamps:?}");

    iq.set(&["mod=iq low_cut=-6000 high_cut=6000 freq=21000.000"]);
    eventually("silence", || (iq.sound(0x08).1[10..] == [0; 2048]).then_some(()));
}

#[test]
fn a_client_that_starts_as_aethersdr_does_hears_fm() {
    let station = start("");
    let mut aether = Recorder::connect(&station, "/ws/kiwi/4611687817194387904/SND", "#");
    aether.set(&["ident_user=N0CALL", "compression=0", "AR OK in=12000 out=24000"]);
    aether.socket.send("SERVER DE CLIENT AetherSDR SND".into()).unwrap();
    aether.set(&["squelch=0 max=0.00", AGC, "mod=nfm low_cut=-6000 high_cut=6000 freq=7101.500", "keepalive"]);
    assert_level(-73.0, 0.15, || aether.sound(0).0);
}

#[test]
fn the_waterfall_shows_each_receiver_in_its_place_at_any_zoom() {
    let station = start("");
    let mut recorder = Recorder::connect(&station, "/ws/kiwi/1/W/F", "#");
    recorder.set(&["zoom=0 cf=15000.000000", "maxdb=-10 mindb=-110", "wf_speed=4", "wf_comp=0", "interp=13"]);
    let mut dbm = |zoom: u32, hertz: f64| {
        let row = recorder.next(b"W/F ");
        let word = |at: usize| u32::from_le_bytes(row[at..at + 4].try_into().unwrap());
        assert_eq!((word(4), row.len()), (zoom, 12 + 1024));
        let bin = (hertz / 30e6 - f64::from(word(0)) / f64::from(1 << 24)) * f64::from(1024 << zoom);
        f64::from(row[12 + bin as usize]) - 255.0
    };
    for (hertz, level) in [(7_101_500.0, -73.0), (14_097_000.0, -53.0), (10e6, -200.0)] {
        assert_level(level, 0.5, || dbm(0, hertz));
    }

    recorder.set(&["wf_comp=1", "zoom=12 cf=7100.000000"]);
    assert_eq!(recorder.next(b"MSG "), b"zoom=12 start=3968560");
    assert_level(7_101_500.0, 25.0, || {
        let row = recorder.next(b"W/F ");
        assert_eq!((&row[4..8], row.len()), (&[12, 0, 1, 0][..], 12 + 517));
        let bins = &Adpcm::default().decode(&row[12..])[10..];
        let peak = (0..1024).max_by_key(|&bin| bins[bin]).unwrap();
        (3_968_560.0 / f64::from(1 << 24) + (peak as f64 + 0.5) / f64::from(1024 << 12)) * 30e6
    });
}

#[test]
fn eight_record_as_wsprdaemon_does_and_a_ninth_is_told_that_it_is_too_busy() {
    let station = start(", max_clients = 8");
    let record = || {
        let mut recorder = Recorder::connect(&station, "/1/SND", "NULL");
        recorder.listen("mod=usb low_cut=1340 high_cut=1660 freq=7100.000", WSPRDAEMON_GAIN, &["compression=0"]);
        assert_level(-73.0 + 51.3, 0.05, || recorder.pcm_dbfs(1500.0));
        recorder
    };
    let _eight = thread::scope(|scope| [(); 8].map(|()| scope.spawn(record)).map(|thread| thread.join().unwrap()));
    assert_eq!(Recorder::connect(&station, "/2/SND", "").opening, ["too_busy=8"]);
    // A listener's waterfall takes no place of its own.
    let waterfall = Recorder::connect(&station, "/1/W/F", "");
    assert!(waterfall.opening.last().unwrap().ends_with("wf_setup"));

    let status = get(&station, "/status", "localhost");
    assert!(status.lines().all(|line| line.contains('=')), "{status}");
    let wanted = ["users=8", "users_max=8", "ext_api=8", "gps=(51.479167, 11.958333)", "gps_good=0", "antenna=a loop"];
    assert!(wanted.iter().all(|wanted| status.lines().any(|line| line == *wanted)), "{status}");
    let users = get(&station, "/users", "localhost");
    let list: Vec<Value> = serde_json::from_str(&users).unwrap();
    assert!(
        list.len() == 8 && list[7]["i"] == 7 && list[7]["n"] == "wsprdaemon" && list[7]["f"] == 7_100_000,
        "{users}"
    );
    assert!(!users.contains("127.0.0.1"));
}

#[test]
fn a_guest_gives_way_to_a_member_and_no_ban_or_full_server_keeps_the_owner_out() {
    let station = start(", max_clients = 1, member_password = 'm-secret', owner_password = 'o-secret'");
    let clients = |arguments| station.folder.clients(&station.daemon, arguments);
    let connect = |number: u8, password| Recorder::connect(&station, &format!("/{number}/SND"), password);
    let mut guest = connect(1, "");
    assert_eq!(connect(2, "").opening, ["too_busy=1"]);
    let mut member = connect(3, "m-secret");
    while guest.next(b"MSG ") != b"too_busy=1" {}
    let mut owner = connect(4, "o-secret");
    owner.listen("mod=usb low_cut=300 high_cut=2700 freq=7100.000", AGC, &["compression=0"]);
    assert_agc(|| owner.pcm_dbfs(1500.0));
    let list = clients("");
    assert!(list.contains("member") && list.contains("7.1 MHz usb") && !list.contains("guest"), "{list}");
    assert!(!get(&station, "/users", "localhost").contains("127.0.0.1"));

    clients("ban 2");
    while member.next(b"MSG ") != b"badp=1" {}
    let tried = [(5, ""), (6, "m-secret"), (7, "o-secret")].map(|(number, password)| connect(number, password).opening);
    assert_eq!(tried.map(|opening| opening == ["badp=1"]), [true, true, false]);
    assert_agc(|| owner.pcm_dbfs(1500.0));
    assert!(!station.daemon.log().contains("secret"));
}

#[test]
fn each_socket_needs_the_password_and_no_other_site_gets_in() {
    let station = start(", password = 'open sesame'");
    let mut right = Recorder::connect(&station, "/1/SND", "open%20sesame");
    assert_eq!(right.opening[1], "badp=0");
    for (path, password) in [("/2/SND", "open"), ("/3/SND", ""), ("/1/W/F", "")] {
        assert_eq!(Recorder::connect(&station, path, password).opening, ["badp=1"]);
    }
    right.listen("mod=usb low_cut=300 high_cut=2700 freq=7100.000", AGC, &["compression=0"]);
    assert_agc(|| right.pcm_dbfs(1500.0));
    assert!(!get(&station, "/users", "localhost").contains("wsprdaemon"));

    let mut request = "ws://127.0.0.1:8073/1/SND".into_client_request().unwrap();
    request.headers_mut().insert("origin", "https://example.org".parse().unwrap());
    assert!(tungstenite::client(request, station.connect("kiwi")).unwrap_err().to_string().contains("403"));
    assert!(get(&station, "/status", "example.org").contains("does not answer to the name"));
    assert!(get(&station, "/", "localhost").contains("does not have a KiwiSDR's page"));
}
