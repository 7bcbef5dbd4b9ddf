//! A crowd of clients, each on a chain of its own and each checking every frame.

use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use ozyd_protocols::frame::{self, Flags};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;
use tokio::runtime::Runtime;
use tokio::task::JoinSet;

use super::jobs::DaemonJob;

/// Clients that ask at the same time.
const AT_ONCE: usize = 100;
const MOST_RETRIES: usize = 10;
/// A client that has had this many seconds less than the time since its start has fallen behind.
const MOST_BEHIND: f64 = 1.0;

pub struct Crowd {
    /// A client ends only if something is wrong.
    clients: JoinSet<Result<Infallible>>,
    /// When each began, and the microseconds of signal that it has had.
    progress: Vec<(Instant, Arc<AtomicU64>)>,
    _threads: Runtime,
}

impl Crowd {
    pub fn connect(job: &DaemonJob, address: &str) -> Result<Self> {
        let keys: String =
            job.keys.iter().map(|(key, value)| format!("&{key}={}", value.trim_matches(['[', ']', '\'']))).collect();
        let (threads, mut clients, mut progress) = (crate::daemon::threads()?, JoinSet::new(), Vec::new());
        threads.block_on(async {
            for frequencies in Vec::from_iter(job.frequencies()).chunks(AT_ONCE) {
                let ask = |frequency| ask(address.to_owned(), format!("frequency={frequency}&framing=framed{keys}"));
                for socket in JoinSet::from_iter(frequencies.iter().map(ask)).join_all().await {
                    let heard = Arc::default();
                    clients.spawn(listen(socket?, Arc::clone(&heard)));
                    progress.push((Instant::now(), heard));
                }
            }
            anyhow::Ok(())
        })?;
        Ok(Self { clients, progress, _threads: threads })
    }

    /// Fails if any client has missed a sample or fallen behind. They all leave.
    pub fn check(mut self) -> Result<()> {
        if let Some(ended) = self.clients.try_join_next() {
            let Err(error) = ended?;
            return Err(error);
        }
        let behind = |(since, heard): &(Instant, Arc<AtomicU64>)| {
            since.elapsed().as_secs_f64() - heard.load(Ordering::Relaxed) as f64 / 1e6
        };
        let worst = self.progress.iter().map(behind).fold(0.0, f64::max);
        ensure!(worst < MOST_BEHIND, "a client is {worst:.1} s behind");
        Ok(())
    }
}

/// The socket is at the start of the body. Version 1.0 keeps that free of chunks.
async fn ask(address: String, query: String) -> Result<BufReader<TcpStream>> {
    // Taking on thousands of chains in a few seconds is itself a load, for which the daemon may say that it is busy.
    for _ in 0..MOST_RETRIES {
        if let Ok(socket) = ask_once(&address, &query).await {
            return Ok(socket);
        }
        tokio::time::sleep(Duration::from_secs(1)).await;
    }
    ask_once(&address, &query).await
}

async fn ask_once(address: &str, query: &str) -> Result<BufReader<TcpStream>> {
    let (mut socket, mut head) = (BufReader::new(TcpStream::connect(address).await?), String::new());
    socket.write_all(format!("GET /api/stream?{query} HTTP/1.0\r\n\r\n").as_bytes()).await?;
    while socket.read_line(&mut head).await? > 2 {}
    if !head.starts_with("HTTP/1.0 200") {
        socket.read_to_string(&mut head).await?;
        bail!("a client was refused: {head}");
    }
    Ok(socket)
}

async fn listen(mut socket: BufReader<TcpStream>, microseconds: Arc<AtomicU64>) -> Result<Infallible> {
    let (mut bytes, mut indices) = (Vec::with_capacity(1 << 14), None);
    while socket.read_buf(&mut bytes).await? > 0 {
        let mut read = 0;
        while let Some((frame, length)) = frame::decode(&bytes[read..])? {
            let (header, (first, next)) =
                (frame.header, indices.get_or_insert((frame.header.index, frame.header.index)));
            ensure!(
                header.index == *next && !header.flags.intersects(Flags::GAP | Flags::MISSED),
                "a client lost samples"
            );
            (*next, read) = (*next + frame.samples() as u64, read + length);
            microseconds.store(((*next - *first) as f64 * 1e6 / header.rate.as_f64()) as u64, Ordering::Relaxed);
        }
        bytes.drain(..read);
    }
    bail!("a client was disconnected")
}
