//! Another daemon's framed I/Q stream, with its index, UTC and marks.

mod timeline;

use std::convert::Infallible;
use std::io::{self, Read};
use std::net::{SocketAddr, TcpStream, ToSocketAddrs};
use std::sync::Arc;
use std::time::Duration;

use ozyd_dsp::{Encoding, Hz, Layout};
use ozyd_protocols::frame::{self, Header, Kind};
use ozyd_ring::{Gain, Writer};
use timeline::RemoteTimeline;

use crate::live::{Ended, LiveWriter, SILENCE, supervise};
use crate::source::Driver;
use crate::{Error, Input, ReadySource, SettingError, Speed, Status};

/// The longest that a closed ring goes unnoticed.
const NAP: Duration = Duration::from_millis(50);
const CONNECTING: Duration = Duration::from_secs(1);
/// Nine years at 250 MS/s.
const MAX_INDEX: u64 = 1 << 56;

#[derive(Clone, Debug, PartialEq)]
pub struct RelaySettings {
    /// The host and port of a TCP output. The name is looked up for each connection.
    pub address: String,
    /// These two are the other daemon's chain's `sample_rate` and `frequency`.
    pub sample_rate: Hz,
    pub center: Hz,
    /// The dBm that read 0 dBFS in that chain.
    pub calibration_db: Option<f64>,
}

impl RelaySettings {
    pub(crate) fn open(&self) -> Result<ReadySource, SettingError> {
        if !self.address.rsplit_once(':').is_some_and(|(host, port)| !host.is_empty() && port.parse::<u16>().is_ok()) {
            let fix = "give the host and port of the other daemon's tcp output, as in \"192.168.1.30:5001\"";
            return Err(SettingError::new("address", format!("\"{:.60}\" is no address", self.address), fix));
        }
        let mut values = vec![("address", self.address.clone())];
        values.extend(self.calibration_db.map(|dbm| ("calibration", format!("0 dBFS is {dbm} dBm"))));
        let input = Input::new(Layout::bare(Encoding::Cf32, 1), self.sample_rate, vec![self.center], values);
        let gain = Gain { db: None, calibration_db: self.calibration_db };
        Ok(ReadySource { input: Input { gain, ..input }, driver: Arc::new(self.clone()) })
    }

    fn connect(&self) -> io::Result<TcpStream> {
        let address = self.address.to_socket_addrs()?.min_by_key(SocketAddr::is_ipv6);
        let socket = TcpStream::connect_timeout(&address.ok_or(io::ErrorKind::NotFound)?, CONNECTING)?;
        socket.set_read_timeout(Some(NAP))?;
        Ok(socket)
    }

    /// The reason that it gives follows the address.
    fn stream(&self, feed: &LiveWriter, follower: &mut RemoteTimeline) -> Result<Infallible, Ended<String>> {
        let settings = self.clone();
        let mut socket = feed
            .wait_for(move || settings.connect())?
            .map_err(|cause| Ended::Down(format!("cannot be reached: {cause}")))?;
        let (mut buffer, mut pending, mut naps) = (vec![0; 1 << 16], Vec::new(), 0);
        loop {
            feed.carry_on()?;
            match socket.read(&mut buffer) {
                Ok(0) => return Err(Ended::Down("has closed the connection".into())),
                Ok(length) => {
                    naps = 0;
                    pending.extend_from_slice(&buffer[..length]);
                }
                Err(cause) if !matches!(cause.kind(), io::ErrorKind::WouldBlock | io::ErrorKind::Interrupted) => {
                    return Err(Ended::Down(format!("cannot be read: {cause}")));
                }
                Err(_) if NAP * naps >= SILENCE => {
                    return Err(Ended::Down("sends nothing: its own source is down, or the network is".into()));
                }
                Err(_) => naps += 1,
            }
            let foreign = |cause| Ended::Down(format!("cannot be understood: {cause}"));
            while let Some((frame, length)) = frame::decode(&pending).map_err(foreign)? {
                self.check(&frame.header).map_err(Ended::Down)?;
                feed.relay(|writer| follower.append(&frame, writer))?;
                pending.drain(..length);
            }
        }
    }

    fn check(&self, header: &Header) -> Result<(), String> {
        if header.kind != Kind::Iq || !header.format.is_complex() {
            Err("sends no I/Q: take a chain in mode \"iq\"".into())
        } else if (header.rate, header.frequency) != (self.sample_rate, self.center) {
            Err(format!(
                "sends another stream: set sample_rate = \"{}\" and center = \"{}\"",
                header.rate, header.frequency
            ))
        } else if header.index > MAX_INDEX {
            Err("sends an impossible index".into())
        } else {
            Ok(())
        }
    }
}

impl Driver for RelaySettings {
    fn run(&self, writer: &mut Writer, _: Speed, status: &Status) -> Result<(), Error> {
        let mut follower = RemoteTimeline::default();
        supervise(writer, status, |feed| {
            self.stream(feed, &mut follower).map_err(|ended| match ended {
                Ended::Down(reason) => Ended::Down(format!("{} {reason}", self.address)),
                Ended::Closed => Ended::Closed,
            })
        })
    }
}
