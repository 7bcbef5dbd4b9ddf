//! A TCP client of a framed output.

use std::io::Read;
use std::net::{SocketAddr, TcpStream};

use ozyd_protocols::frame::{self, Frame, Header};

use super::{DEADLINE, uninterrupted};

#[derive(Debug)]
pub struct Received {
    pub header: Header,
    /// With the scale applied: I and Q by turns, or dBFS.
    pub values: Vec<f32>,
}

impl From<Frame<'_>> for Received {
    fn from(frame: Frame) -> Self {
        Self { header: frame.header, values: frame.values().collect() }
    }
}

/// Yields frames until the stream ends.
pub struct Client {
    socket: TcpStream,
    pending: Vec<u8>,
}

impl Client {
    pub fn connect(address: SocketAddr) -> Self {
        Self::on(TcpStream::connect(address).unwrap())
    }

    pub fn on(socket: TcpStream) -> Self {
        socket.set_read_timeout(Some(DEADLINE)).unwrap();
        Self { socket, pending: Vec::new() }
    }

    /// The next `samples` or a few more, which must follow one another, and the header of their first frame.
    pub fn samples(&mut self, samples: usize) -> Received {
        let mut all = self.next().expect("the stream ended");
        while all.values.len() < 2 * samples {
            let next = self.next().expect("the stream ended");
            assert_eq!(next.header.index, all.header.index + all.values.len() as u64 / 2);
            all.values.extend(next.values);
        }
        all
    }
}

impl Iterator for Client {
    type Item = Received;

    fn next(&mut self) -> Option<Received> {
        let mut buffer = [0; 1 << 14];
        loop {
            if let Some((frame, length)) = frame::decode(&self.pending).unwrap() {
                let received = frame.into();
                self.pending.drain(..length);
                return Some(received);
            }
            match uninterrupted(|| self.socket.read(&mut buffer)).unwrap() {
                0 => return None,
                length => self.pending.extend_from_slice(&buffer[..length]),
            }
        }
    }
}
