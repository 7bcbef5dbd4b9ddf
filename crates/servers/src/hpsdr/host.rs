//! What is known of one host, and whether its silence means that it has gone.

use std::time::{Duration, Instant};

use ozyd_dsp::Hz;
use ozyd_hpsdr::Frame;
use ozyd_hpsdr::radio::HostRegisters;
use ozyd_runtime::{Client, Refusal};
use tokio::sync::watch;
use tokio::task::AbortHandle;

use super::stream;

/// Most hosts repeat their settings for as long as they run, usually 381 times a second. One is steady once it has done
/// so this often, or for this long. Others, CW Skimmer among them, send only when something changes.
const STEADY_REPEATS: u32 = 100;
const STEADY_TIME: Duration = Duration::from_secs(2);
/// A longer one ends a run of repeats.
const LONGEST_PAUSE: Duration = Duration::from_millis(1500);
const SILENCE: Duration = Duration::from_secs(5);

pub struct Host {
    pub registers: watch::Sender<HostRegisters>,
    pub heard: Instant,
    stream: Option<(Client, AbortHandle)>,
    /// When the run of packets that change nothing began, and their count.
    repeats: (Instant, u32),
    is_steady: bool,
}

impl Host {
    pub fn new() -> Self {
        let (registers, now) = (watch::Sender::default(), Instant::now());
        Self { registers, heard: now, stream: None, repeats: (now, 0), is_steady: false }
    }

    pub fn write(&mut self, frames: &[Frame]) {
        let has_changed = self.registers.send_if_modified(|registers| {
            let before = stream::settings(registers);
            frames.iter().for_each(|frame| _ = registers.write(frame));
            stream::settings(registers) != before
        });
        let (now, (since, count)) = (Instant::now(), self.repeats);
        let pause = now - std::mem::replace(&mut self.heard, now);
        self.repeats = if has_changed || pause > LONGEST_PAUSE { (now, 0) } else { (since, count.saturating_add(1)) };
        self.is_steady |= self.repeats.1 >= STEADY_REPEATS || now - self.repeats.0 >= STEADY_TIME;
    }

    /// The habits of an earlier program on the same port are forgotten.
    pub fn start(&mut self, client: Client, stream: AbortHandle) {
        *self = Self { registers: self.registers.clone(), stream: Some((client, stream)), ..Self::new() };
    }

    /// Its place is free at once, for a host that starts again straight away.
    pub fn stop(&mut self) {
        if let Some((client, stream)) = self.stream.take() {
            stream.abort();
            client.dismiss(&Refusal::Ended);
        }
    }

    pub fn is_streaming(&self) -> bool {
        self.stream.as_ref().is_some_and(|(_, stream)| !stream.is_finished())
    }

    pub fn is_silent(&self) -> bool {
        self.heard.elapsed() > SILENCE
    }

    /// No program listens without tuning a receiver, so that was a stray start or a forged one.
    pub fn has_gone(&self) -> bool {
        let is_untuned = || stream::settings(&self.registers.borrow()).1.iter().all(|&frequency| frequency == Hz::ZERO);
        self.is_silent() && (self.is_steady || is_untuned())
    }
}
