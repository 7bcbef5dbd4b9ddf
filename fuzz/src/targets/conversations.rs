//! A whole conversation with a running server. The first byte picks the server, and [`THEN`] parts the messages.
//! On a WebSocket the first of them is the path.

use std::io::{Read, Write};
use std::net::{SocketAddr, TcpStream, UdpSocket};
use std::path::Path;
use std::sync::{LazyLock, OnceLock};
use std::time::{Duration, Instant};

use ozyd_protocols::soapy::{self, Call, Setup, Transport, Value};
use tungstenite::Message;

use super::clients::{soapy_call, soapy_set_up, soapy_values};
use super::{hpsdr_server, kiwi, tci};
use crate::Target;
use crate::daemon::{Daemon, PATIENCE};

pub const TARGET: Target = Target {
    name: "conversations",
    check,
    seeds,
    words: "<~>|SET |mod=|iq|sam|nbfm|freq=|7100|zoom=|cf=|agc=|wf_speed=|keepalive|vfo:|dds:|modulation:|cw|am|\
            rx_filter_band:|iq_start:|audio_start:|audio_stop:|stop;|\"tune\"|\"close\"|frequency|mode|start|PKTUSB|PORT!",
};

const THEN: &[u8] = b"<~>";
const MOST_MESSAGES: usize = 12;
/// After each message, for a block or so of the streams that it started.
const LISTEN: Duration = Duration::from_millis(12);
/// Stands for the port of [`SAMPLES`], which has as many digits.
const PORT: &str = "PORT!";

type Talk = fn(SocketAddr, &[&[u8]]);
const SERVERS: [(&str, Talk); 9] = [
    ("http", bytes),
    ("http", websocket),
    ("soapy", soapy),
    ("spyserver", bytes),
    ("rtl_tcp", bytes),
    ("rigctl", bytes),
    ("tci", websocket),
    ("kiwi", websocket),
    ("hpsdr", datagrams),
];

static DAEMON: OnceLock<Daemon> = OnceLock::new();
/// The only place to which a SoapySDR stream may be sent.
static SAMPLES: LazyLock<UdpSocket> = LazyLock::new(|| UdpSocket::bind("127.0.0.1:0").unwrap());

fn check(input: &[u8], folder: &Path) {
    let Some((&choice, rest)) = input.split_first() else { return };
    let (daemon, (server, talk)) =
        (DAEMON.get_or_init(|| Daemon::start(folder)), SERVERS[usize::from(choice) % SERVERS.len()]);
    talk(daemon.address(server), &split(rest, THEN).into_iter().take(MOST_MESSAGES).collect::<Vec<_>>());
    daemon.assert_at_rest();
}

fn split<'a>(mut bytes: &'a [u8], mark: &[u8]) -> Vec<&'a [u8]> {
    let mut parts = Vec::new();
    while let Some(at) = bytes.windows(mark.len()).position(|window| window == mark) {
        parts.push(&bytes[..at]);
        bytes = &bytes[at + mark.len()..];
    }
    parts.push(bytes);
    parts
}

/// `read` must give up after [`LISTEN`], and say whether it got anything.
fn listen(mut read: impl FnMut() -> bool) {
    let started = Instant::now();
    while read() && started.elapsed() < LISTEN {}
}

fn bytes(address: SocketAddr, messages: &[&[u8]]) {
    let mut socket = TcpStream::connect(address).unwrap();
    socket.set_read_timeout(Some(LISTEN)).unwrap();
    for message in messages {
        socket.write_all(message).ok();
        listen(|| socket.read(&mut [0; 1 << 16]).is_ok_and(|length| length > 0));
    }
}

fn soapy(address: SocketAddr, messages: &[&[u8]]) {
    let port = SAMPLES.local_addr().unwrap().port();
    let messages: Vec<_> =
        messages.iter().map(|it| split(it, PORT.as_bytes()).join(format!("{port:05}").as_bytes())).collect();
    let mut calls = &messages.concat()[..];
    while let Ok(Some((call, length))) = soapy::decode(calls) {
        if matches!(call, Call::SetUp(Setup { transport: Transport::Udp(other), .. }) if other != port) {
            return;
        }
        calls = &calls[length..];
    }
    bytes(address, &messages.iter().map(Vec::as_slice).collect::<Vec<_>>());
}

fn websocket(address: SocketAddr, messages: &[&[u8]]) {
    let socket = TcpStream::connect(address).unwrap();
    socket.set_read_timeout(Some(PATIENCE)).unwrap();
    let url = format!("ws://{address}/{}", String::from_utf8_lossy(messages[0]));
    let Ok((mut socket, _)) = tungstenite::client(url, socket) else { return };
    socket.get_ref().set_read_timeout(Some(LISTEN)).unwrap();
    for &message in &messages[1..] {
        socket.send(str::from_utf8(message).map_or_else(|_| Message::binary(message.to_vec()), Message::text)).ok();
        listen(|| socket.read().is_ok());
    }
}

/// It leaves without a stop, so the server must notice that its port has closed.
fn datagrams(address: SocketAddr, messages: &[&[u8]]) {
    let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
    socket.set_read_timeout(Some(LISTEN)).unwrap();
    for message in messages {
        socket.send_to(message, address).unwrap();
        listen(|| socket.recv(&mut [0; 1500]).is_ok());
    }
}

fn seeds() -> Vec<Vec<u8>> {
    let lines = |text: &str| text.lines().map(|line| line.trim().into()).collect::<Vec<Vec<u8>>>();
    let (receive, zero) = (b"\0\x01", || Value::Int(0));
    let soapy = vec![
        soapy_call(1, &[&soapy_values(&[Value::Kwargs(Vec::new())])]),
        soapy_call(900, &[receive, &soapy_values(&[zero(), Value::Float(48_000.0)])]),
        soapy_set_up("udp", PORT),
        soapy_call(302, &[&soapy_values(&[zero(), zero()]), b"\x03\0\0\0\0\0\0\0\0\x02\0\0\0\0"]),
        soapy_call(801, &[receive, &soapy_values(&[zero(), "RF".into(), Value::Float(7_101_000.0)])]),
    ];
    let setting = |[setting, value]: [u32; 2]| [2, 8, setting, value].map(u32::to_le_bytes).concat();
    let settings =
        [[0, 5], [100, 2], [101, 7_100_000], [102, 1], [201, 7_100_000], [205, 512], [1, 1], [101, 7_105_000]];
    let spyserver = [b"\0\0\0\0\x06\0\0\0\xa4\x06\0\x02me".into()].into_iter().chain(settings.map(setting)).collect();
    let socket = r#"api/socket
        {"command":"tune","id":1,"frequency":7100000,"mode":"usb"}
        {"command":"tune","id":2,"frequency":7100000,"mode":"view","span":20000,"pixels":100}
        {"command":"tune","id":1,"frequency":7101000,"mode":"am","start":"-1s"}
        {"command":"close","id":2}"#;
    let get = |path: &str| format!("GET {path} HTTP/1.1\r\nHost: localhost\r\n\r\n").into_bytes();
    let conversations = [
        (0, vec![get("/api/status"), get("/metrics"), get("/api/stream?frequency=7100000&mode=usb")]),
        (1, lines(socket)),
        (2, soapy),
        (3, spyserver),
        (4, vec![b"\x02\x00\x03\xd0\x90".into(), b"\x01\x00\x6c\x56\x60".into(), b"\x01\x05\xf5\xe1\x00".into()]),
        (5, vec![b"F 7101000 M CW 500\n".into(), b"f m l STRENGTH\n".into(), b"M USB 0\nq\n".into()]),
        (6, lines(&format!("\n{}", tci::SESSION))),
        (7, lines(&format!("1/SND\n{}", kiwi::SOUND))),
        (7, lines(&format!("kiwi/1/W/F\n{}", kiwi::WATERFALL))),
        (8, hpsdr_server::session()),
    ];
    conversations.into_iter().map(|(server, messages)| [vec![server], messages.join(THEN)].concat()).collect()
}
