//! `[server.rtl_tcp]`: 8-bit I/Q, for whatever can use a dongle on the network.
//!
//! The protocol's only way to say no is to hang up, and gr-osmosdr notices that only as an error from a read of
//! samples; at an orderly end it spins for ever. So a connection ends with a reset and no FIN. The error is reported
//! once, to whichever call comes first, so a refused client has time to finish its opening commands.

use std::io;
use std::time::Duration;

use ozyd_dsp::Hz;
use ozyd_outputs::Framing;
use ozyd_protocols::rtl_tcp::{self, Command};
use ozyd_protocols::{Format, frame};
use tokio::io::AsyncWriteExt;
use tokio::net::TcpStream;
use tokio::net::tcp::OwnedWriteHalf;
use tokio::time::timeout;

use crate::accept::Adapter;
use crate::messages::Messages;
use crate::tuner::{self, Next, Tuner};
use ozyd_runtime::{Client, Refusal};

/// Commands that a program sends in a row have all come within this time.
const IN_A_ROW: Duration = Duration::from_millis(500);

pub(crate) struct RtlTcpAdapter;

impl Adapter for RtlTcpAdapter {
    const ENDS_WITH_RESET: bool = true;

    /// A client that is not let in is greeted all the same, so that the reset meets its read of samples.
    fn refuse(_: &Refusal) -> Vec<u8> {
        rtl_tcp::GREETING.into()
    }

    async fn talk(&self, socket: TcpStream, client: Client) -> io::Result<()> {
        talk(socket, client).await
    }
}

/// Is dropped without the FIN that a bare half sends.
struct WriterWithoutFin(Option<OwnedWriteHalf>);

impl Drop for WriterWithoutFin {
    fn drop(&mut self) {
        self.0.take().into_iter().for_each(OwnedWriteHalf::forget);
    }
}

async fn talk(socket: TcpStream, client: Client) -> io::Result<()> {
    let ((mut messages, half), mut writer) = (Messages::split(socket, rtl_tcp::decode), WriterWithoutFin(None));
    let writer = writer.0.insert(half);
    writer.write_all(&rtl_tcp::GREETING).await?;
    let (mut dongle, mut tuned) = (Dongle::opening(&mut messages, &client).await?, None);
    let (mut tuner, mut frames, mut samples) = (Tuner::default(), Vec::new(), Vec::new());
    loop {
        if let Some((frequency, rate)) = dongle.wanted().filter(|&wanted| tuned.replace(wanted) != Some(wanted))
            && let Err(refusal) =
                tuner.tune_or_silence(&client, tuner::iq(frequency, rate, Format::Cu8, Framing::Raw)).await
        {
            tuner.stop();
            timeout(2 * IN_A_ROW, async { while messages.next().await.is_ok() {} }).await.ok();
            return Err(refusal.into());
        }
        tokio::select! {
            commands = messages.next() => dongle.obey(commands?),
            next = tuner.next(&client, &mut frames) => {
                samples.clear();
                match next? {
                    Next::Frames => frame::split(&frames).for_each(|(frame, _)| samples.extend_from_slice(frame.payload)),
                    Next::Zeros(count) => samples.resize(count * Format::Cu8.sample_bytes(), Format::Cu8.silence()),
                }
                tokio::select! {
                    written = writer.write_all(&samples) => written?,
                    refusal = tuner.lost() => return Err(refusal.into()),
                }
            }
        }
    }
}

/// The dongle as the client has set it so far.
#[derive(Default)]
struct Dongle {
    frequency: Option<Hz>,
    rate: Option<u32>,
}

impl Dongle {
    /// Nothing is sent before the client has named both, in either order, since it would take the samples for theirs.
    /// One that names no rate gets a dongle's.
    async fn opening(messages: &mut Messages<Command>, client: &Client) -> io::Result<Self> {
        let (mut dongle, limits) = (Self::default(), client.server().config().limits);
        client.handshake(dongle.obey_until(messages, |dongle| dongle.frequency.is_some())).await?;
        let patience = if Hz::new(rtl_tcp::DEFAULT_RATE.into()) <= limits.rate { IN_A_ROW } else { limits.handshake };
        timeout(patience, dongle.obey_until(messages, |dongle| dongle.rate.is_some())).await.unwrap_or(Ok(()))?;
        Ok(dongle)
    }

    async fn obey_until(&mut self, messages: &mut Messages<Command>, is_done: fn(&Self) -> bool) -> io::Result<()> {
        while !is_done(self) {
            self.obey(messages.next().await?);
        }
        Ok(())
    }

    fn obey(&mut self, commands: Vec<Command>) {
        for command in commands {
            match command {
                Command::Frequency(frequency) => self.frequency = Some(frequency),
                Command::Rate(rate) => self.rate = Some(rate),
                Command::Other => {}
            }
        }
    }

    fn wanted(&self) -> Option<(Hz, u32)> {
        Some((self.frequency?, self.rate.unwrap_or(rtl_tcp::DEFAULT_RATE)))
    }
}
