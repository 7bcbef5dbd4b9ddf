//! Collectors on loopback, and other people's programs that read what they got.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream, UdpSocket};
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::thread;

use crate::support::{Folder, output_of, uninterrupted};

const HERE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/e2e/skimmer");

/// Keeps each datagram, upload or line.
#[derive(Clone)]
pub struct Collector {
    pub address: SocketAddr,
    /// WSPRnet answers 503 while this is set.
    pub is_down: Arc<AtomicBool>,
    got: Arc<Mutex<Vec<Vec<u8>>>>,
}

impl Collector {
    fn start(address: SocketAddr, serve: impl FnOnce(Self) + Send + 'static) -> Self {
        let collector = Self { address, is_down: Arc::default(), got: Arc::default() };
        let own = collector.clone();
        thread::spawn(move || serve(own));
        collector
    }

    pub fn udp(port: u16) -> Self {
        let (socket, mut bytes) = (UdpSocket::bind(("127.0.0.1", port)).unwrap(), [0; 1 << 16]);
        Self::start(socket.local_addr().unwrap(), move |own| {
            while let Ok(length) = uninterrupted(|| socket.recv(&mut bytes)) {
                own.got.lock().unwrap().push(bytes[..length].into());
            }
        })
    }

    pub fn wsprnet() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        Self::start(listener.local_addr().unwrap(), move |own| {
            for socket in listener.incoming().flatten() {
                let mut reader = BufReader::new(&socket);
                let head: Vec<_> =
                    reader.by_ref().lines().map(Result::unwrap).take_while(|it| !it.is_empty()).collect();
                assert_eq!(head[0], "POST /meptspots.php HTTP/1.1");
                let length = head.iter().find_map(|line| line.strip_prefix("content-length: ")).unwrap();
                let mut upload = (head[1..].join("\r\n") + "\r\n\r\n").into_bytes();
                reader.take(length.parse().unwrap()).read_to_end(&mut upload).unwrap();
                let is_down = own.is_down.load(Ordering::Relaxed);
                own.got.lock().unwrap().extend((!is_down).then_some(upload));
                let status = if is_down { 503 } else { 200 };
                write!(&socket, "HTTP/1.1 {status} X\r\nconnection: close\r\n\r\n1 out of 1 spot(s) added").unwrap();
            }
        })
    }

    /// Logs in to a cluster port.
    pub fn cluster(address: &str) -> Self {
        let mut socket = TcpStream::connect(address).unwrap();
        socket.write_all(b"G4ABC\r\n").unwrap();
        Self::start(address.parse().unwrap(), move |own| {
            for line in BufReader::new(socket).split(b'\n').map_while(Result::ok).filter(|it| it.starts_with(b"DX de"))
            {
                own.got.lock().unwrap().push(line);
            }
        })
    }

    pub fn got(&self) -> Vec<Vec<u8>> {
        self.got.lock().unwrap().clone()
    }

    /// A line for each spot, as `collected.py` prints it for this `kind`.
    pub fn read(&self, kind: &str) -> Vec<String> {
        let (folder, mut python) = (Folder::new(""), Command::new("python3"));
        python.arg(format!("{HERE}/collected.py")).arg(kind);
        for (number, bytes) in self.got().iter().enumerate() {
            folder.write(&number.to_string(), bytes);
            python.arg(number.to_string());
        }
        output_of(python.current_dir(folder.path(""))).lines().map(String::from).collect()
    }
}
