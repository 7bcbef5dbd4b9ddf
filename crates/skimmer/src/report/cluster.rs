//! A DX cluster port. Its lines are made of checked calls, locators and numbers, never of a decoder's text.

use std::collections::HashMap;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use ozyd_outputs::Listener;
use ozyd_spots::{Callsign, Spot};
use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;
use tokio::sync::broadcast::error::RecvError;
use tokio::sync::{broadcast, watch};
use tokio::task::{JoinHandle, JoinSet};
use tokio::time::timeout;
use tracing::{debug, info};

const MOST_CLIENTS: usize = 64;
const BACKLOG: usize = 4096;
const LONGEST_COMMAND_BYTES: u64 = 256;
/// For a client's call, and for it to take a line.
const PATIENCE: Duration = Duration::from_secs(60);
/// A client gets a call once in this time, for each band and mode.
const REPEAT_AFTER: Duration = Duration::from_secs(600);

/// Dropping it frees the port and disconnects the clients.
pub struct Cluster {
    pub listener: Listener,
    spots: broadcast::Sender<Arc<Spot>>,
    station: watch::Sender<Callsign>,
    task: JoinHandle<()>,
}

impl Cluster {
    pub fn start(listener: Listener, station: Callsign) -> Self {
        if let Some(address) = listener.announce() {
            info!("{}: cluster on {address}", listener.owner());
        }
        let (spots, station) = (broadcast::Sender::new(BACKLOG), watch::Sender::new(station));
        let task = tokio::spawn(serve(listener.clone(), spots.clone(), station.subscribe()));
        Self { listener, spots, station, task }
    }

    /// Where to send the spots that `station` hears from now on.
    pub fn feed(&self, station: &Callsign) -> broadcast::Sender<Arc<Spot>> {
        self.station.send_replace(station.clone());
        self.spots.clone()
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        self.listener.close();
        self.task.abort();
    }
}

async fn serve(listener: Listener, spots: broadcast::Sender<Arc<Spot>>, station: watch::Receiver<Callsign>) {
    let mut clients = JoinSet::new();
    loop {
        tokio::select! {
            Ok((socket, _)) = listener.accept() => {
                if clients.len() < MOST_CLIENTS {
                    clients.spawn(talk(socket, spots.subscribe(), station.clone()));
                }
            }
            Some(ended) = clients.join_next() => debug!("{}: a client of the cluster left: {ended:?}", listener.owner()),
            else => {}
        }
    }
}

async fn talk(
    mut socket: TcpStream,
    mut spots: broadcast::Receiver<Arc<Spot>>,
    station: watch::Receiver<Callsign>,
) -> io::Result<()> {
    let (input, mut output) = socket.split();
    let mut input = BufReader::new(input);
    output.write_all(b"Please enter your call: ").await?;
    timeout(PATIENCE, command(&mut input)).await??;
    let greeting = format!("\r\nThis is ozyd's skimmer. It takes no commands.\r\n{}-# >\r\n", station.borrow().base());
    output.write_all(greeting.as_bytes()).await?;
    let leaving = async {
        while !["bye", "b", "quit", "q", "exit"].contains(&&*command(&mut input).await?) {}
        Ok(())
    };
    let spotting = async {
        let mut sent = HashMap::<_, Timestamp>::new();
        loop {
            let spot = match spots.recv().await {
                Ok(spot) => spot,
                Err(RecvError::Lagged(_)) => return Err(io::Error::other("it reads too slowly")),
                Err(RecvError::Closed) => return Ok(()),
            };
            let (station, key) = (station.borrow().clone(), (spot.call.clone(), spot.band, spot.mode));
            sent.retain(|_, time| spot.time.duration_since(*time).unsigned_abs() < REPEAT_AFTER);
            if spot.is_reportable_by(&station) && !sent.contains_key(&key) {
                sent.insert(key, spot.time);
                timeout(PATIENCE, output.write_all(line(&spot, &station).as_bytes())).await??;
            }
        }
    };
    tokio::select! {
        left = leaving => left,
        failed = spotting => failed,
    }
}

/// The next line, in small letters.
async fn command(input: &mut (impl AsyncBufRead + Unpin)) -> io::Result<String> {
    let mut line = Vec::new();
    match input.take(LONGEST_COMMAND_BYTES).read_until(b'\n', &mut line).await? {
        0 => Err(io::ErrorKind::UnexpectedEof.into()),
        _ => Ok(String::from_utf8_lossy(&line).trim().to_lowercase()),
    }
}

/// Of 75 columns: the call starts at 26, the comment at 39 and the time at 70. Skimmers sign with `-#`.
fn line(spot: &Spot, station: &Callsign) -> String {
    let [call, locator] = [&spot.call, &spot.locator].map(|text| text.as_deref().unwrap_or_default());
    let (spotter, kilohertz) = (format!("{:.7}-#:", station.base()), spot.frequency as f64 / 1e3);
    let cq = if spot.message.starts_with("CQ ") { " CQ" } else { "" };
    let comment = format!("{} {} dB{cq} {locator}", spot.mode.family(), spot.snr);
    format!("DX de {spotter:<10}{kilohertz:8.1}  {call:<12} {comment:<30} {}Z\r\n", spot.time.strftime("%H%M"))
}
