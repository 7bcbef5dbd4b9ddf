//! The socket that carries one SoapyRemote stream, and how far the stream has come.

use std::io;
use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use ozyd_dsp::Hz;
use ozyd_protocols::Format;
use ozyd_protocols::frame;
use ozyd_protocols::soapy::{self, HEADER_BYTES, Packets, Setup, Transport, Value};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::tcp::OwnedWriteHalf;
use tokio::net::{TcpListener, TcpStream, UdpSocket};
use tokio::time::timeout;

use crate::tuner::{Next, Tuner};
use ozyd_runtime::{Client, Refusal};

/// How long a window stays shut before its acknowledgement may have been lost.
const PROBE_AFTER: Duration = Duration::from_secs(1);

enum Socket {
    Udp(UdpSocket),
    /// The status connection stays silent.
    Tcp {
        data: TcpStream,
        _status: TcpStream,
    },
}

/// All of its progress is in its fields, so sending can be interrupted at any point.
pub(super) struct Link {
    setup: Setup,
    socket: Socket,
    packets: Packets,
    /// What is left to send of one packet, and what has come of one acknowledgement.
    unsent: Vec<u8>,
    heard: Vec<u8>,
    frames: Vec<u8>,
    /// Where the current frame starts, and how many of its samples are sent.
    position: (usize, usize),
    /// The index of the next sample, if nothing is missing.
    expected: Option<u64>,
    /// Samples of silence that are yet to be sent.
    zeros: usize,
}

impl Link {
    /// With its port. Samples go only to the host that makes the calls.
    pub async fn open(setup: Setup, calls: &mut OwnedWriteHalf, patience: Duration) -> io::Result<(Self, u16)> {
        let (mut local, mut peer) = (calls.local_addr()?, calls.peer_addr()?);
        local.set_port(0);
        let (socket, bound): (_, SocketAddr) = match setup.transport {
            Transport::Udp(port) => {
                peer.set_port(port);
                let socket = UdpSocket::bind(local).await?;
                socket.connect(peer).await?;
                let bound = socket.local_addr()?;
                (Socket::Udp(socket), bound)
            }
            Transport::Tcp => {
                let listener = TcpListener::bind(local).await?;
                let bound = listener.local_addr()?;
                calls.write_all(&soapy::reply(&[Value::Text(bound.port().to_string())])).await?;
                let data = timeout(patience, accept(&listener, peer.ip())).await??;
                data.set_nodelay(true)?;
                (Socket::Tcp { data, _status: timeout(patience, accept(&listener, peer.ip())).await?? }, bound)
            }
        };
        let (packets, unsent, heard, frames, position, expected, zeros) = Default::default();
        Ok((Self { setup, socket, packets, unsent, heard, frames, position, expected, zeros }, bound.port()))
    }

    pub fn format(&self) -> Format {
        match self.setup.format {
            soapy::Format::Cf32 => Format::Cf32,
            soapy::Format::Cs16 => Format::Cs16,
        }
    }

    /// The next samples do not follow on from the last, and the client knows it.
    pub fn start_afresh(&mut self) {
        self.frames.clear();
        (self.position, self.expected, self.zeros) = ((0, 0), None, 0);
    }

    /// Takes the tuner's next samples, once [`Self::flush`] has returned.
    pub async fn refill(&mut self, tuner: &mut Tuner, client: &Client) -> Result<(), Refusal> {
        self.frames.clear();
        self.position = (0, 0);
        if let Next::Zeros(count) = tuner.next(client, &mut self.frames).await? {
            (self.zeros, self.expected) = (count, None);
        }
        Ok(())
    }

    /// Sends all that it holds. While the client's window is shut, the reader's queue fills and then skips.
    pub async fn flush(&mut self) -> io::Result<()> {
        loop {
            if !self.unsent.is_empty() {
                let sent = match &mut self.socket {
                    Socket::Udp(socket) => socket.send(&self.unsent).await?,
                    Socket::Tcp { data, .. } => data.write(&self.unsent).await?,
                };
                self.unsent.drain(..sent);
            } else if !self.packets.has_room() {
                self.await_acknowledgement().await?;
            } else if self.position.0 < self.frames.len() {
                self.pack();
            } else if self.zeros > 0 {
                let count = self.zeros.min(self.setup.packet_samples);
                self.packets.zeros(count, self.format().sample_bytes(), &mut self.unsent);
                self.zeros -= count;
            } else {
                return Ok(());
            }
        }
    }

    async fn await_acknowledgement(&mut self) -> io::Result<()> {
        match &mut self.socket {
            Socket::Udp(socket) => {
                let mut header = [0; HEADER_BYTES];
                match timeout(PROBE_AFTER, socket.recv(&mut header)).await {
                    Ok(received) => received.map(|_| self.packets.acknowledge(&header))?,
                    Err(_) if self.packets.has_heard() => self.packets.probe(&mut self.unsent),
                    Err(_) => {}
                }
            }
            Socket::Tcp { data, .. } => {
                if data.take((HEADER_BYTES - self.heard.len()) as u64).read_buf(&mut self.heard).await? == 0 {
                    return Err(io::ErrorKind::UnexpectedEof.into());
                } else if let Some(header) = self.heard.first_chunk() {
                    self.packets.acknowledge(header);
                    self.heard.clear();
                }
            }
        }
        Ok(())
    }

    /// Makes the next packet.
    fn pack(&mut self) {
        let (start, sent) = self.position;
        let (frame, bytes) = frame::split(&self.frames[start..]).next().expect("a frame starts here");
        let (header, index) = (frame.header, frame.header.index + sent as u64);
        if self.expected.take().is_some_and(|expected| expected != index) {
            return self.packets.overflow(&mut self.unsent);
        }
        let (count, sample_bytes) =
            (self.setup.packet_samples.min(frame.samples() - sent), header.format.sample_bytes());
        let nanoseconds =
            header.utc.as_nanosecond() as i64 + header.rate.rescale(sent as u64, Hz::new(1_000_000_000)) as i64;
        let payload = &frame.payload[sent * sample_bytes..][..count * sample_bytes];
        self.packets.samples(payload, count, nanoseconds, &mut self.unsent);
        self.position = if sent + count < frame.samples() { (start, sent + count) } else { (start + bytes.len(), 0) };
        self.expected = Some(index + count as u64);
    }
}

async fn accept(listener: &TcpListener, host: IpAddr) -> io::Result<TcpStream> {
    loop {
        let (socket, peer) = listener.accept().await?;
        if peer.ip() == host {
            return Ok(socket);
        }
    }
}
