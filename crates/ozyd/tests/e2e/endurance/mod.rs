//! Long runs: what clients and reloads leave behind, and whether faults ever cost a sample that is not marked.

mod audit;
mod crowd;
mod cycles;
mod soak;
mod usage;

use std::io::{self, BufRead, BufReader, Write};
use std::net::{SocketAddr, TcpStream};
use std::process::Command;

use crate::support::{DEADLINE, Daemon, Folder, eventually};

const OZYD: &str = env!("CARGO_BIN_EXE_ozyd");

/// How long a run is, unless the environment says.
fn setting(variable: &str, usual: u64) -> u64 {
    std::env::var(variable).map_or(usual, |text| text.parse().expect(variable))
}

/// With its address.
fn simulate(arguments: &str) -> (Daemon, String) {
    let sim = Daemon::simulator(arguments);
    let address = sim.wait_for("listens on ");
    (sim, address)
}

fn connect(address: SocketAddr) -> TcpStream {
    let socket = TcpStream::connect(address).unwrap();
    socket.set_read_timeout(Some(DEADLINE)).unwrap();
    socket.set_nodelay(true).unwrap();
    socket
}

/// Reads an answer's head and no more.
fn status_code(socket: &TcpStream) -> io::Result<u16> {
    let lines = BufReader::with_capacity(1, socket).lines();
    let head: Vec<_> = lines.take_while(|line| !line.as_ref().is_ok_and(String::is_empty)).collect::<Result<_, _>>()?;
    Ok(head.first().ok_or(io::ErrorKind::UnexpectedEof)?[9..12].parse().unwrap())
}

/// What `/metrics` said.
struct Metrics(String);

impl Metrics {
    /// Of all series that start so, after `ozyd_`.
    #[track_caller]
    fn sum(&self, series: &str) -> f64 {
        let lines = self.0.lines().filter(|line| line.strip_prefix("ozyd_").is_some_and(|it| it.starts_with(series)));
        lines.map(|line| line.rsplit(' ').next().unwrap().parse().unwrap()).reduce(|a: f64, b| a + b).expect(series)
    }
}

/// A daemon with an HTTP server.
struct Station {
    daemon: Daemon,
    folder: Folder,
    http: SocketAddr,
}

impl Station {
    fn start(folder: Folder, command: &mut Command) -> Self {
        let daemon = Daemon::spawn(command.current_dir(folder.path("")));
        daemon.wait_for("INFO ready");
        Self { http: daemon.wait_for("server.http: listening on ").parse().unwrap(), daemon, folder }
    }

    fn server(&self, name: &str) -> SocketAddr {
        let line = self.daemon.wait_for(&format!("server.{name}: listening on "));
        line.split([' ', ',']).next().unwrap().parse().unwrap()
    }

    fn ask(&self, path: &str) -> TcpStream {
        let mut socket = connect(self.http);
        socket.write_all(format!("GET {path} HTTP/1.0\r\n\r\n").as_bytes()).unwrap();
        socket
    }

    fn get(&self, path: &str) -> (u16, String) {
        let socket = self.ask(path);
        (status_code(&socket).unwrap(), io::read_to_string(socket).unwrap())
    }

    fn metrics(&self) -> Metrics {
        Metrics(self.get("/metrics").1)
    }

    /// Whether it was applied. The log cannot tell, since it holds back errors that repeat.
    #[track_caller]
    fn reload(&self, config: &str) -> bool {
        let counts = || {
            let metrics = self.metrics();
            [metrics.sum("reloads_total"), metrics.sum("reloads_total{result=\"applied\"}")]
        };
        let before = counts();
        self.folder.write("ozyd.toml", config);
        self.daemon.signal("HUP");
        eventually("a reload", || Some(counts()).filter(|now| now[0] > before[0]))[1] > before[1]
    }
}
