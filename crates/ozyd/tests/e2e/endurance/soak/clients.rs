//! Clients of the soak's chain, from prompt to stuck. Each returns when its stream ends.

use std::io::Read;
use std::net::TcpStream;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use super::{RATE, TONE};
use crate::endurance::audit::Audit;
use crate::support::Client;

/// Checksums of a stream, a second at a time. Silence counts up to 9.5 s, since an outage's is paced by the clock.
#[derive(Default)]
pub struct Digest {
    /// The last is partial.
    pub sums: Vec<u64>,
    /// In values, as are the others.
    pub length: u64,
    place: u64,
    zeros: u64,
}

impl Digest {
    fn add(&mut self, values: impl Iterator<Item = f32>) {
        for value in values {
            (self.length, self.zeros) = (self.length + 1, self.zeros + 1);
            if value != 0.0 {
                self.place += std::mem::take(&mut self.zeros).min(19 * RATE);
                let second = (self.place / (2 * RATE)) as usize;
                self.sums.resize(second + 1, 0);
                self.sums[second] = self.sums[second].wrapping_add(self.place.wrapping_mul(value.to_bits().into()));
            }
        }
    }
}

pub fn witness(socket: TcpStream) -> (Audit, Digest) {
    let (mut audit, mut digest) = (Audit::new(TONE, RATE as f64), Digest::default());
    for frame in Client::on(socket) {
        audit.frame(&frame);
        digest.add(frame.values.into_iter());
    }
    (audit, digest)
}

pub fn raw(mut socket: TcpStream, pause: Duration) -> Digest {
    thread::sleep(pause);
    let (mut digest, mut bytes) = (Digest::default(), [0; 1 << 15]);
    while socket.read_exact(&mut bytes).is_ok() {
        digest.add(bytes.as_chunks().0.iter().map(|&word| f32::from_le_bytes(word)));
    }
    digest
}

/// A framed client that reads for 5 s and rests for `pause`, by turns, until it is told to hurry.
#[derive(Default)]
pub struct Dawdler {
    pub must_hurry: AtomicBool,
    /// The index that it has come to.
    pub reached: AtomicU64,
}

impl Dawdler {
    pub fn run(&self, socket: TcpStream, mut audit: Audit, pause: Duration) -> Audit {
        let mut rests_at = Instant::now();
        for frame in Client::on(socket) {
            audit.frame(&frame);
            self.reached.store(audit.span.end, Ordering::Relaxed);
            if Instant::now() > rests_at {
                while rests_at.elapsed() < pause && !self.must_hurry.load(Ordering::Relaxed) {
                    thread::sleep(Duration::from_millis(100));
                }
                rests_at = Instant::now() + Duration::from_secs(5);
            }
        }
        audit
    }
}
