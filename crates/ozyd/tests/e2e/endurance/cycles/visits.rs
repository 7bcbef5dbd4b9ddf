//! One client of each kind, from connecting to leaving. No two ask for the same filter.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::time::Duration;

use rand::Rng;
use rand::rngs::SmallRng;
use rand::seq::IndexedRandom;
use serde_json::{Map, Value, json};
use tungstenite::Message;

use super::soapy;
use crate::endurance::{Station, connect, status_code};
use crate::support::{eventually, uninterrupted};

type Keys = Map<String, Value>;

pub struct Doors {
    outputs: [SocketAddr; 2],
    soapy: SocketAddr,
    spyserver: SocketAddr,
    rtl_tcp: SocketAddr,
    rigctl: SocketAddr,
}

impl Doors {
    pub fn of(station: &Station) -> Self {
        let [soapy, spyserver, rtl_tcp, rigctl] =
            ["soapy", "spyserver", "rtl_tcp", "rigctl"].map(|it| station.server(it));
        let outputs = ["chain.rig", "chain.raw"].map(|stream| station.daemon.address(stream));
        Self { outputs, soapy, spyserver, rtl_tcp, rigctl }
    }
}

/// Tries until it is served, and returns why it was not: the engine may be busy, or the spare receiver taken.
pub fn visit(station: &Station, doors: &Doors, rng: &mut SmallRng) -> Vec<String> {
    let (kind, mut failures) = (rng.random_range(0..12), Vec::new());
    eventually("a client to be served", || {
        let visited = match kind {
            0 | 1 => fetch(station, "stream", chain_keys(rng), rng),
            2 => fetch(station, "stream", view_keys(rng), rng),
            3 => from_the_past(station, rng),
            4 | 5 => web_socket(station, rng),
            6 => soapy::listen(doors.soapy, frequency(rng), rng),
            7 => spyserver(doors.spyserver, rng),
            8 => rtl_tcp(doors.rtl_tcp, rng),
            9 => {
                let (mode, width) = (["USB", "LSB", "AM", "CW"].choose(rng).unwrap(), rng.random_range(300..1400));
                rigctl(doors.rigctl, &format!("F {} M {mode} {width}", frequency(rng)))
            }
            10 => read_some(connect(*doors.outputs.choose(rng).unwrap()), 100),
            _ => in_a_hurry(station, doors, rng),
        };
        match visited {
            Ok(socket) => {
                // Without lingering, closing is a reset.
                socket2::SockRef::from(&socket).set_linger(rng.random_bool(0.5).then_some(Duration::ZERO)).unwrap();
                Some(())
            }
            Err(error) => {
                assert!(error.kind() != io::ErrorKind::WouldBlock, "a client of kind {kind} got no answer");
                failures.push(format!("kind {kind}: {error}"));
                None
            }
        }
    });
    failures
}

pub fn park_the_rig(doors: &Doors) {
    eventually("the rig", || rigctl(doors.rigctl, "F 7090000 M USB 2800").ok());
}

fn frequency(rng: &mut SmallRng) -> u32 {
    rng.random_range(7_092_000..7_108_000)
}

fn keys(object: Value) -> Keys {
    serde_json::from_value(object).unwrap()
}

pub fn chain_keys(rng: &mut SmallRng) -> Keys {
    let rates = [12_000, 16_000, 24_000, rng.random_range(12_000..24_000)];
    keys(json!({
        "source": "hf",
        "frequency": frequency(rng),
        "mode": (["iq", "iq", "usb", "lsb", "cw", "am", "sam", "fm"].choose(rng)),
        "sample_rate": rates.choose(rng),
        "transition": rng.random_range(150..700),
        "stopband_db": rng.random_range(60..125),
    }))
}

fn view_keys(rng: &mut SmallRng) -> Keys {
    let (span, pixels) = (rng.random_range(4000..60_000), rng.random_range(16..300));
    keys(json!({
        "source": "hf", "mode": "view", "frequency": frequency(rng), "span": span, "pixels": pixels, "interval": 0.05,
    }))
}

fn any_keys(rng: &mut SmallRng) -> Keys {
    if rng.random_bool(0.7) { chain_keys(rng) } else { view_keys(rng) }
}

fn read_some(mut socket: TcpStream, bytes: usize) -> io::Result<TcpStream> {
    socket.read_exact(&mut vec![0; bytes]).map(|()| socket)
}

fn path(endpoint: &str, keys: &Keys) -> String {
    let pairs: Vec<_> = keys.iter().map(|(key, value)| format!("{key}={value}").replace('"', "")).collect();
    format!("/api/{endpoint}?{}", pairs.join("&"))
}

fn fetch(station: &Station, endpoint: &str, mut keys: Keys, rng: &mut SmallRng) -> io::Result<TcpStream> {
    if keys["mode"] == "iq" && endpoint == "stream" && rng.random_bool(0.1) {
        keys["frequency"] = json!(frequency(rng) + 7_000_000);
    }
    let socket = station.ask(&path(endpoint, &keys));
    match status_code(&socket)? {
        200 => read_some(socket, 16),
        _ => Err(io::Error::other(serde_json::from_reader::<_, Value>(socket)?["code"].as_str().unwrap())),
    }
}

fn from_the_past(station: &Station, rng: &mut SmallRng) -> io::Result<TcpStream> {
    let (endpoint, mut keys, more) = match rng.random_range(0..3) {
        0 => ("stream", any_keys(rng), json!({ "history": "0.3s" })),
        1 => ("stream", chain_keys(rng), json!({ "start": "-0.5s", "pace": "real" })),
        _ => ("download", chain_keys(rng), json!({ "start": "-0.5s", "duration": "0.1s" })),
    };
    keys.extend(self::keys(more));
    fetch(station, endpoint, keys, rng)
}

/// Opens two streams, retunes one, and may close it and say goodbye.
fn web_socket(station: &Station, rng: &mut SmallRng) -> io::Result<TcpStream> {
    let (mut socket, _) =
        tungstenite::client(format!("ws://{}/api/socket", station.http), connect(station.http)).unwrap();
    let mut until = |command: Option<Keys>, wanted: fn(&Message) -> bool| {
        command.iter().for_each(|keys| socket.send(Message::text(json!(keys).to_string())).unwrap());
        loop {
            let message = uninterrupted(|| socket.read()).unwrap();
            let event: Value = message.to_text().ok().and_then(|it| serde_json::from_str(it).ok()).unwrap_or_default();
            match event["code"].as_str() {
                Some(code) => return Err(io::Error::other(code)),
                None if wanted(&message) => return Ok(()),
                None => {}
            }
        }
    };
    for id in [1, 2, 1] {
        let mut tune = any_keys(rng);
        tune.extend(keys(json!({ "command": "tune", "id": id, "history": rng.random_bool(0.05).then_some(0.2) })));
        until(Some(tune), Message::is_text)?;
    }
    until(None, Message::is_binary)?;
    if rng.random_bool(0.5) {
        until(Some(keys(json!({ "command": "close", "id": 1 }))), Message::is_text)?;
        socket.close(None).unwrap();
        while uninterrupted(|| socket.read()).is_ok() {}
    }
    socket.get_ref().try_clone()
}

fn spyserver(address: SocketAddr, rng: &mut SmallRng) -> io::Result<TcpStream> {
    let mut words = vec![0, 4, 0x0200_06a4];
    let iq = [(100, *[1, 2, 4].choose(rng).unwrap()), (102, rng.random_range(1..4)), (101, frequency(rng))];
    let rows = [(200, 1), (201, frequency(rng)), (202, 1), (205, rng.random_range(100..400))];
    let start = [(0, *[1, 5].choose(rng).unwrap()), (1, 1), (101, frequency(rng))];
    words.extend(iq.into_iter().chain(rows).chain(start).flat_map(|(setting, value)| [2, 8, setting, value]));
    let mut socket = connect(address);
    socket.write_all(&Vec::from_iter(words.into_iter().flat_map(u32::to_le_bytes)))?;
    read_some(socket, 800)
}

fn rtl_tcp(address: SocketAddr, rng: &mut SmallRng) -> io::Result<TcpStream> {
    let mut socket = connect(address);
    for (code, value) in [(2, rng.random_range(226_000..300_000)), (1, frequency(rng)), (1, frequency(rng))] {
        socket.write_all(&[&[code][..], &u32::to_be_bytes(value)].concat())?;
    }
    read_some(socket, 1000)
}

/// `line` holds two commands.
fn rigctl(address: SocketAddr, line: &str) -> io::Result<TcpStream> {
    let mut socket = connect(address);
    socket.write_all(format!("{line}\n").as_bytes())?;
    let answers: Vec<_> = BufReader::new(&socket).lines().take(2).collect::<Result<_, _>>()?;
    if answers == ["RPRT 0"; 2] { Ok(socket) } else { Err(io::Error::other(answers.join(" "))) }
}

/// Leaves before the answer, or in the middle of its first message.
fn in_a_hurry(station: &Station, doors: &Doors, rng: &mut SmallRng) -> io::Result<TcpStream> {
    if rng.random_bool(0.5) {
        return Ok(station.ask(&path("stream", &any_keys(rng))));
    }
    let servers = [station.http, doors.soapy, doors.spyserver, doors.rtl_tcp, doors.rigctl];
    let mut socket = connect(*servers.choose(rng).unwrap());
    socket.write_all(b"S").map(|()| socket)
}
