//! The HTTP server and its WebSocket, and through them chains on demand.

mod absurd;
mod archive;
mod nginx;
mod overview;
mod rewind;
mod roles;
mod sharing;
mod socket;
mod spares;
mod streams;
mod views;
mod window;

use std::io::{Read, Write};
use std::net::TcpStream;

use ozyd_protocols::frame;
use serde_json::{Value, json};
use tungstenite::{Message, WebSocket};

use crate::support::{DEADLINE, Daemon, Folder, Received, cf32, eventually, text, tone, uninterrupted};

/// A daemon with an HTTP server.
struct Server {
    daemon: Daemon,
    folder: Folder,
    address: String,
}

impl Server {
    /// 96 kHz around 7.1 MHz, with -20 dBFS at 7.101 MHz, -70 dBFS 4 Hz above that, -40 dBFS at 7.121 MHz, and for a
    /// fifth of each second -30 dBFS at 7.08 MHz. `keys` are the server's, and then any tables.
    fn start(keys: &str) -> Self {
        let source = "type = 'file'\npath = 'band.cf32'\nsample_rate = 96000\ncenter = '7.1 MHz'\nloop = true";
        let folder = Folder::new(&format!("[source.hf]\n{source}\n[server.http]\nlisten = 0\n{keys}"));
        let mut tones =
            [(1000.0, -20.0), (1004.0, -70.0), (21_000.0, -40.0)].map(|(hertz, dbfs)| tone(hertz, dbfs, 96e3));
        let burst = (0..96_000).zip(tone(-20_000.0, -30.0, 96e3));
        // Soft edges, or its clicks would fill the band.
        let envelope = |n: i32| (f64::from((n - 25_000).min(44_200 - n)) / 500.0).clamp(0.0, 1.0);
        let burst = burst.map(|(n, sample)| sample * envelope(n));
        folder.write(
            "band.cf32",
            cf32(burst.map(|sum| tones.iter_mut().flat_map(Iterator::next).fold(sum, |a, b| a + b))),
        );
        Self::run(folder)
    }

    fn run(folder: Folder) -> Self {
        let daemon = folder.run();
        Self { address: daemon.wait_for("server.http: listening on "), daemon, folder }
    }

    /// Past the click with which the file starts.
    fn settled(self) -> Self {
        eventually("the first blocks", || {
            (self.status()["sources"]["hf"]["samples"].as_u64() > Some(9600)).then_some(())
        });
        self
    }

    fn connect(&self) -> TcpStream {
        let socket = TcpStream::connect(&self.address).unwrap();
        socket.set_read_timeout(Some(DEADLINE)).unwrap();
        socket
    }

    /// The status code and the body. Version 1.0 keeps the body free of chunks.
    fn get(&self, path: &str, headers: &[&str]) -> (u16, Vec<u8>) {
        let (mut socket, mut answer) = (self.connect(), Vec::new());
        let headers: String = headers.iter().map(|header| format!("{header}\r\n")).collect();
        socket.write_all(format!("GET {path} HTTP/1.0\r\n{headers}\r\n").as_bytes()).unwrap();
        socket.read_to_end(&mut answer).unwrap();
        let body = answer.split_off(answer.windows(4).position(|end| end == b"\r\n\r\n").unwrap() + 4);
        (text(&answer[9..12]).parse().unwrap(), body)
    }

    fn status(&self) -> Value {
        serde_json::from_slice(&self.get("/api/status", &[]).1).unwrap()
    }

    #[track_caller]
    fn assert_refuses(&self, path: &str, headers: &[&str], status: u16, cause: &str) {
        let (answered, body) = self.get(path, headers);
        let problem: Value = serde_json::from_slice(&body).unwrap();
        assert!(answered == status && problem["error"].as_str().unwrap().contains(cause), "{answered} {problem}");
    }

    fn socket(&self) -> Socket {
        let (socket, _) = tungstenite::client(format!("ws://{}/api/socket", self.address), self.connect()).unwrap();
        Socket { socket, frames: Vec::new() }
    }
}

struct Socket {
    socket: WebSocket<TcpStream>,
    /// All that have come and are not taken yet.
    frames: Vec<Received>,
}

impl Socket {
    /// The event that answers it.
    fn tune(&mut self, id: u32, mut keys: Value) -> Value {
        (keys["command"], keys["id"]) = (json!("tune"), json!(id));
        self.send(&keys.to_string())
    }

    fn send(&mut self, command: &str) -> Value {
        self.socket.send(Message::text(command)).unwrap();
        self.event()
    }

    fn event(&mut self) -> Value {
        std::iter::repeat_with(|| self.read()).flatten().next().unwrap()
    }

    fn read(&mut self) -> Option<Value> {
        match uninterrupted(|| self.socket.read()).unwrap() {
            Message::Text(event) => return Some(serde_json::from_str(&event).unwrap()),
            Message::Binary(frames) => self.frames.extend(frame::split(&frames).map(|(frame, _)| frame.into())),
            _ => {}
        }
        None
    }

    fn frame(&mut self, id: u32) -> Received {
        loop {
            if let Some(position) = self.frames.iter().position(|frame| frame.header.stream == id) {
                return self.frames.remove(position);
            }
            assert_eq!(self.read(), None);
        }
    }
}
