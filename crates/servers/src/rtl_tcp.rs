//! `[server.rtl_tcp]`: 8-bit I/Q, for whatever can use a dongle on the network.

use std::io;
use std::time::Duration;

use ozyd_dsp::Hz;
use ozyd_outputs::{Format, Framing, frame};
use ozyd_protocols::rtl_tcp::{self, Command};
use tokio::io::AsyncWriteExt;
use tokio::net::TcpStream;
use tokio::time::{Instant, sleep_until};

use crate::dial::{self, Dial};
use crate::inbox::Inbox;
use crate::{Client, Refusal};

/// The protocol's only way to say no is to hang up. First comes silence, so that a user can tune across a hole.
const PATIENCE: Duration = Duration::from_secs(10);
const SILENCE_EVERY: Duration = Duration::from_millis(20);

pub(crate) async fn talk(socket: TcpStream, client: Client) -> io::Result<()> {
    let (mut inbox, mut writer) = Inbox::split(socket, rtl_tcp::decode);
    writer.write_all(&rtl_tcp::GREETING).await?;
    // Nothing is sent before the client names a frequency, since it would take the samples for that one's.
    let mut tuner = Tuner { frequency: None, rate: rtl_tcp::DEFAULT_RATE, dial: Dial::default(), silence: None };
    while tuner.frequency.is_none() {
        tuner.obey(&client, client.handshake(inbox.next()).await?).await?;
    }
    let (mut frames, mut samples) = (Vec::new(), Vec::new());
    loop {
        tokio::select! {
            commands = inbox.next() => tuner.obey(&client, commands?).await?,
            next = tuner.next(&mut frames, &mut samples) => {
                next?;
                tokio::select! {
                    written = writer.write_all(&samples) => written?,
                    refusal = tuner.dial.lost() => return Err(refusal.into()),
                }
            }
        }
    }
}

struct Tuner {
    frequency: Option<Hz>,
    rate: u32,
    dial: Dial,
    silence: Option<Silence>,
}

struct Silence {
    cause: Refusal,
    sent_until: Instant,
    ends: Instant,
}

impl Tuner {
    async fn obey(&mut self, client: &Client, commands: Vec<Command>) -> Result<(), Refusal> {
        let before = (self.frequency, self.rate);
        for command in commands {
            match command {
                Command::Frequency(frequency) => self.frequency = Some(frequency),
                Command::Rate(rate) => self.rate = rate,
                Command::Other => {}
            }
        }
        let Some(frequency) = self.frequency.filter(|_| (self.frequency, self.rate) != before) else { return Ok(()) };
        let request = dial::iq(frequency, self.rate, Format::Cu8, Framing::Raw);
        self.silence = match self.dial.tune_or_stop(client, request).await {
            Ok(()) => None,
            Err(cause @ Refusal::Uncovered(_)) => {
                let sent_until = self.silence.as_ref().map_or_else(Instant::now, |silence| silence.sent_until);
                Some(Silence { cause, sent_until, ends: Instant::now() + PATIENCE })
            }
            Err(refusal) => return Err(refusal),
        };
        Ok(())
    }

    /// Replaces `samples` with the next ones.
    async fn next(&mut self, frames: &mut Vec<u8>, samples: &mut Vec<u8>) -> Result<(), Refusal> {
        samples.clear();
        let Some(silence) = &mut self.silence else {
            self.dial.next(frames).await?;
            frame::split(frames).for_each(|(frame, _)| samples.extend_from_slice(frame.payload));
            return Ok(());
        };
        sleep_until(silence.sent_until + SILENCE_EVERY).await;
        silence.sent_until += SILENCE_EVERY;
        let count = (f64::from(self.rate) * SILENCE_EVERY.as_secs_f64()) as usize;
        samples.resize(count * Format::Cu8.sample_bytes(), Format::Cu8.silence());
        if Instant::now() < silence.ends { Ok(()) } else { Err(silence.cause.clone()) }
    }
}
