//! SIGHUP, SIGTERM, and what is not there when the daemon starts.

mod late;
mod radio;
mod servers;
mod stop;
mod streams;

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::Command;

use ozyd_protocols::frame::Flags;
use serde_json::Value;

use crate::support::{Client, DEADLINE, Daemon, Folder, Received, eventually, free_address};

const OZYD: &str = env!("CARGO_BIN_EXE_ozyd");
const DEMO: &str = "[source.hf]\ntype = 'demo'\nsample_rate = '48k'\ncenter = 7.1e6\n";
const HTTP: &str = "[server.http]\nlisten = 0\n";
const TCP: &str = "{ type = 'tcp', listen = 0 }";

struct Station {
    daemon: Daemon,
    folder: Folder,
}

impl Station {
    fn start(config: &str) -> Self {
        Self::run(Folder::new(config))
    }

    fn run(folder: Folder) -> Self {
        Self { daemon: folder.run(), folder }
    }

    /// What the daemon logs, up to its verdict.
    #[track_caller]
    fn offer(&self, config: &str) -> String {
        self.folder.write("ozyd.toml", config);
        let seen = self.daemon.log().len();
        self.daemon.signal("HUP");
        eventually("a verdict", || {
            let news = self.daemon.log().split_off(seen);
            (news.contains("reloaded") && news.ends_with('\n')).then_some(news)
        })
    }

    /// What it says has changed.
    #[track_caller]
    fn reload(&self, config: &str) -> String {
        let news = self.offer(config);
        news.split_once("reloaded: ").expect("it was refused").1.lines().next().unwrap().into()
    }

    /// The address that was logged last after `text`.
    fn connect(&self, text: &str) -> TcpStream {
        let log = self.daemon.log();
        let socket = TcpStream::connect(log.rsplit_once(text).unwrap().1.split([',', '\n']).next().unwrap()).unwrap();
        socket.set_read_timeout(Some(DEADLINE)).unwrap();
        socket
    }

    /// A client of the stream's newest TCP output, which has had its first frame.
    fn listen(&self, stream: &str) -> Follower {
        Follower::new(self.connect(&format!("{stream}: tcp on ")))
    }

    /// At the start of the body.
    fn get(&self, path: &str) -> TcpStream {
        let mut socket = self.connect("server.http: listening on ");
        write!(socket, "GET {path} HTTP/1.0\r\n\r\n").unwrap();
        let head = BufReader::with_capacity(1, &socket).lines().map(Result::unwrap).take_while(|line| !line.is_empty());
        assert!(head.collect::<Vec<_>>()[0].contains("200"));
        socket
    }

    fn text(&self, path: &str) -> String {
        let mut text = String::new();
        self.get(path).read_to_string(&mut text).map(|_| text).unwrap()
    }

    fn status(&self) -> Value {
        serde_json::from_str(&self.text("/api/status")).unwrap()
    }
}

/// Keeps all frames of an I/Q chain or a spectrum, and fails at a hole or an overlap between two.
struct Follower {
    client: Client,
    frames: Vec<Received>,
}

impl Follower {
    fn new(socket: TcpStream) -> Self {
        let mut client = Client::on(socket);
        Self { frames: vec![client.next().unwrap()], client }
    }

    #[track_caller]
    fn take(&mut self, frame: Received) -> &Received {
        let last = self.frames.last().unwrap();
        let length = if last.header.bins > 0 { 1 } else { last.values.len() as u64 / 2 };
        assert_eq!(frame.header.index, last.header.index + length, "after {:?}", last.header);
        assert_eq!(frame.header.stream, last.header.stream);
        self.frames.push(frame);
        self.frames.last().unwrap()
    }

    #[track_caller]
    fn until(&mut self, wanted: impl Fn(&Received) -> bool) -> &Received {
        for _ in 0..3000 {
            let frame = self.client.next().expect("the stream ended");
            if wanted(self.take(frame)) {
                return self.frames.last().unwrap();
            }
        }
        panic!("the frame did not come");
    }

    /// Up to a sample that is taken after this call.
    #[track_caller]
    fn catch_up(&mut self) {
        let now = std::time::UNIX_EPOCH.elapsed().unwrap().as_nanos() as i128;
        self.until(|frame| frame.header.utc.as_nanosecond() > now);
    }

    #[track_caller]
    fn follow_to_the_end(&mut self) {
        while let Some(frame) = self.client.next() {
            self.take(frame);
        }
    }

    fn flags(&self) -> Flags {
        self.frames.iter().map(|frame| frame.header.flags).collect()
    }

    fn values(&self) -> Vec<f32> {
        self.frames.iter().flat_map(|frame| frame.values.clone()).collect()
    }
}

fn chain(name: &str, frequency: &str, outputs: &str) -> String {
    format!("[chain.{name}]\nfrequency = '{frequency}'\noutput = [{outputs}]\n")
}

/// With its address.
fn simulate(arguments: &str) -> (Daemon, String) {
    let sim = Daemon::simulator(arguments);
    let address = sim.wait_for("listens on ");
    (sim, address)
}

fn floats(bytes: &[u8]) -> Vec<f32> {
    bytes.as_chunks().0.iter().map(|&word| f32::from_le_bytes(word)).collect()
}
