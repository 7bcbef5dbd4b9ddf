//! `[server.rtl_tcp]`: 8-bit I/Q, for whatever can use a dongle on the network.
//!
//! The protocol's only way to say no is to hang up, and gr-osmosdr notices that only as an error from a read of
//! samples; at an orderly end it spins for ever. So a connection ends with a reset and no FIN. The error is reported
//! once, to whichever call comes first, so a refused client has time to finish its opening commands.

use std::io;
use std::time::Duration;

use ozyd_dsp::Hz;
use ozyd_outputs::{Format, Framing, frame};
use ozyd_protocols::rtl_tcp::{self, Command};
use socket2::SockRef;
use tokio::io::AsyncWriteExt;
use tokio::net::TcpStream;
use tokio::net::tcp::OwnedWriteHalf;
use tokio::time::timeout;

use crate::dial::{self, Dial, Next};
use crate::inbox::Inbox;
use crate::{Client, Refusal};

/// Commands that a program sends in a row have all come within this time.
const IN_A_ROW: Duration = Duration::from_millis(500);

/// A client that is not let in is greeted all the same, so that the reset meets its read of samples.
pub(crate) fn refuse(_: &Refusal) -> Vec<u8> {
    rtl_tcp::GREETING.into()
}

/// This holds even if the daemon is killed.
pub(crate) fn reset_on_close(socket: &TcpStream) -> io::Result<()> {
    SockRef::from(socket).set_linger(Some(Duration::ZERO))
}

/// Is dropped without the FIN that a bare half sends.
struct Writer(Option<OwnedWriteHalf>);

impl Drop for Writer {
    fn drop(&mut self) {
        self.0.take().into_iter().for_each(OwnedWriteHalf::forget);
    }
}

pub(crate) async fn talk(socket: TcpStream, client: Client) -> io::Result<()> {
    reset_on_close(&socket)?;
    let ((mut inbox, half), mut writer) = (Inbox::split(socket, rtl_tcp::decode), Writer(None));
    let writer = writer.0.insert(half);
    writer.write_all(&rtl_tcp::GREETING).await?;
    let (mut tuning, mut tuned) = (Tuning::opening(&mut inbox, &client).await?, None);
    let (mut dial, mut frames, mut samples) = (Dial::default(), Vec::new(), Vec::new());
    loop {
        if let Some((frequency, rate)) = tuning.wanted().filter(|&wanted| tuned.replace(wanted) != Some(wanted))
            && let Err(refusal) =
                dial.tune_or_silence(&client, dial::iq(frequency, rate, Format::Cu8, Framing::Raw)).await
        {
            dial.stop();
            timeout(2 * IN_A_ROW, async { while inbox.next().await.is_ok() {} }).await.ok();
            return Err(refusal.into());
        }
        tokio::select! {
            commands = inbox.next() => tuning.obey(commands?),
            next = dial.next(&client, &mut frames) => {
                samples.clear();
                match next? {
                    Next::Frames => frame::split(&frames).for_each(|(frame, _)| samples.extend_from_slice(frame.payload)),
                    Next::Zeros(count) => samples.resize(count * Format::Cu8.sample_bytes(), Format::Cu8.silence()),
                }
                tokio::select! {
                    written = writer.write_all(&samples) => written?,
                    refusal = dial.lost() => return Err(refusal.into()),
                }
            }
        }
    }
}

/// What the client has named.
#[derive(Default)]
struct Tuning {
    frequency: Option<Hz>,
    rate: Option<u32>,
}

impl Tuning {
    /// Nothing is sent before the client has named both, in either order, since it would take the samples for theirs.
    /// One that names no rate gets a dongle's.
    async fn opening(inbox: &mut Inbox<Command>, client: &Client) -> io::Result<Self> {
        let (mut tuning, limits) = (Self::default(), &client.door().server.limits);
        client.handshake(tuning.obey_until(inbox, |tuning| tuning.frequency.is_some())).await?;
        let patience = if Hz::new(rtl_tcp::DEFAULT_RATE.into()) <= limits.rate { IN_A_ROW } else { limits.handshake };
        timeout(patience, tuning.obey_until(inbox, |tuning| tuning.rate.is_some())).await.unwrap_or(Ok(()))?;
        Ok(tuning)
    }

    async fn obey_until(&mut self, inbox: &mut Inbox<Command>, is_done: fn(&Self) -> bool) -> io::Result<()> {
        while !is_done(self) {
            self.obey(inbox.next().await?);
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
