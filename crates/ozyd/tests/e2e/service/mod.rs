//! ozyd as a service: what systemd and a monitor are told, the log, the unit and the package.

mod health;
mod log;
mod metrics;
mod package;

use std::io::{Read, Write};
use std::net::TcpStream;
use std::os::unix::net::UnixDatagram;
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Instant;

use serde_json::Value;

use crate::support::{DEADLINE, Daemon, Folder, eventually, output_of, text, uninterrupted};

const DEMO: &str = "[source.hf]\ntype = 'demo'\nsample_rate = 48000\n";
const HTTP: &str = "\n[server.http]\nlisten = 0\n";

/// A source that a shell script feeds with 12 kS/s of `cs8`.
fn scripted(script: &str) -> String {
    let keys = "format = 'cs8'\nsample_rate = 12000\ncenter = '7.1 MHz'\ntimeout = '10 min'";
    format!("[source.hf]\ntype = 'command'\ncommand = ['sh', '-c', '''{script}''']\n{keys}\n")
}

/// A daemon with an HTTP server, under a stand-in for systemd with a watchdog of one second.
struct Service {
    daemon: Daemon,
    folder: Folder,
    address: String,
    messages: Arc<Mutex<Vec<(Instant, String)>>>,
}

impl Service {
    fn start(folder: Folder) -> Self {
        let (socket, messages) = (UnixDatagram::bind(folder.path("notify")).unwrap(), Arc::<Mutex<Vec<_>>>::default());
        socket.set_read_timeout(Some(DEADLINE)).unwrap();
        let (heard, mut bytes) = (messages.clone(), [0; 4096]);
        thread::spawn(move || {
            while let Ok(length) = uninterrupted(|| socket.recv(&mut bytes)) {
                heard.lock().unwrap().push((Instant::now(), text(&bytes[..length])));
            }
        });
        let mut command = folder.command("run ozyd.toml");
        let daemon = Daemon::spawn(command.env("NOTIFY_SOCKET", folder.path("notify")).env("WATCHDOG_USEC", "1000000"));
        let service = Self { address: daemon.wait_for("server.http: listening on "), daemon, folder, messages };
        service.wait_for_message("READY=1", None);
        service
    }

    fn message(&self, part: &str, after: Option<Instant>) -> Option<String> {
        let messages = self.messages.lock().unwrap();
        messages.iter().find(|(at, message)| Some(*at) > after && message.contains(part)).map(|(_, it)| it.clone())
    }

    #[track_caller]
    fn wait_for_message(&self, part: &str, after: Option<Instant>) -> String {
        eventually(part, || self.message(part, after))
    }

    fn ask(&self, path: &str, headers: &str) -> TcpStream {
        let mut socket = TcpStream::connect(&self.address).unwrap();
        socket.set_read_timeout(Some(DEADLINE)).unwrap();
        socket.write_all(format!("GET {path} HTTP/1.0\r\n{headers}\r\n").as_bytes()).unwrap();
        socket
    }

    fn get_with(&self, path: &str, headers: &str) -> (u16, String) {
        let mut answer = String::new();
        self.ask(path, headers).read_to_string(&mut answer).unwrap();
        (answer[9..12].parse().unwrap(), answer.split_once("\r\n\r\n").unwrap().1.into())
    }

    /// Until `/healthz` lists this fault, such as `source.hf engine stalled`; with none, until all is well.
    #[track_caller]
    fn wait_for_health(&self, fault: Option<&str>) {
        eventually(fault.unwrap_or("health"), || {
            let (status, body) = self.get_with("/healthz", "");
            let body: Value = serde_json::from_str(&body).unwrap();
            let words = |fault: &Value| ["owner", "stage", "state"].map(|key| fault[key].as_str().unwrap()).join(" ");
            let faults: Vec<_> = body["faults"].as_array().unwrap().iter().map(words).collect();
            assert_eq!((status, &body["ok"]), (if faults.is_empty() { 200 } else { 503 }, &faults.is_empty().into()));
            fault.map_or(faults.is_empty(), |fault| faults.iter().any(|listed| listed == fault)).then_some(())
        });
    }

    /// The value of a series, written as in the text.
    #[track_caller]
    fn metric(&self, series: &str) -> f64 {
        let sheet = self.get_with("/metrics", "").1;
        sheet.lines().find_map(|line| line.strip_prefix(series)?.trim().parse().ok()).expect(series)
    }

    #[track_caller]
    fn wait_for_metric(&self, series: &str, least: f64) {
        eventually(series, || (self.metric(series) >= least).then_some(()));
    }
}
