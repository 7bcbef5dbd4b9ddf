//! `[server.spyserver]`: I/Q and FFT rows, for SDR++ and SDR#.

use std::io;
use std::time::Duration;

use ozyd_dsp::Hz;
use ozyd_outputs::{Framing, Quantizer};
use ozyd_protocols::Format;
use ozyd_protocols::frame::{self, Flags, Frame};
use ozyd_protocols::spyserver::{self, Command, Device, Encoder, IqFormat, Settings};
use ozyd_runtime::{Request, View, Wanted};
use tokio::io::AsyncWriteExt;
use tokio::net::TcpStream;

use crate::accept::Adapter;
use crate::messages::Messages;
use crate::tuner::{self, Tuner};
use ozyd_runtime::{Client, Refusal};

const SLOWEST_RATE: u32 = 6000;
const ROW_EVERY: Duration = Duration::from_millis(50);

pub(crate) struct SpyServerAdapter;

impl Adapter for SpyServerAdapter {
    async fn talk(&self, socket: TcpStream, client: Client) -> io::Result<()> {
        let (mut messages, mut writer) = Messages::split(socket, spyserver::decode);
        let mut session = Connection::new(&client);
        session.obey(&client, client.handshake(messages.next()).await?).await?;
        let (mut samples, mut rows) = (Vec::new(), Vec::new());
        loop {
            tokio::select! {
                written = writer.write_all(&session.out) => written?,
                refusal = session.iq.lost() => return Err(refusal.into()),
                refusal = session.fft.lost() => return Err(refusal.into()),
            }
            session.out.clear();
            tokio::select! {
                commands = messages.next() => session.obey(&client, commands?).await?,
                next = session.iq.next(&client, &mut samples) => {
                    next?;
                    frame::split(&samples).for_each(|(frame, _)| session.send_samples(&frame));
                }
                next = session.fft.next(&client, &mut rows) => {
                    next?;
                    frame::split(&rows).for_each(|(frame, _)| session.send_row(&frame));
                }
            }
        }
    }
}

struct Connection {
    device: Device,
    settings: Settings,
    iq: Tuner,
    fft: Tuner,
    /// The frequencies of the two that were last granted.
    granted: [Hz; 2],
    /// Made with the first samples after a change, so that its scale starts afresh.
    quantizer: Option<Quantizer>,
    encoder: Encoder,
    out: Vec<u8>,
}

impl Connection {
    fn new(client: &Client) -> Self {
        let (frequency, rate) = tuner::home(client);
        let halvings = 0..=rate.trailing_zeros();
        let most = halvings.clone().rfind(|halving| rate >> halving >= SLOWEST_RATE).unwrap_or(0);
        let is_allowed = |halving: &u32| Hz::new((rate >> halving).into()) <= client.server().config().limits.rate;
        let least = halvings.clone().find(is_allowed).unwrap_or(most).min(most);
        // The bandwidth is what a chain of that rate passes.
        let (bandwidth, range) = (rate / 5 * 4, tuner::range(&client.sources()));
        Self {
            device: Device { rate, bandwidth, decimations: least..=most, range },
            settings: Settings::new(frequency, least),
            iq: Tuner::default(),
            fft: Tuner::default(),
            granted: [frequency; 2],
            quantizer: None,
            encoder: Encoder::default(),
            out: Vec::new(),
        }
    }

    async fn obey(&mut self, client: &Client, commands: Vec<Command>) -> Result<(), Refusal> {
        let (before, is_greeted) = (self.settings, commands.contains(&Command::Hello));
        for command in commands {
            match command {
                Command::Hello => self.encoder.device(&self.device, &mut self.out),
                Command::Set { setting, value } => self.settings.set(setting, value),
                Command::Ping => self.encoder.pong(&mut self.out),
                Command::Other => {}
            }
        }
        if (self.settings.iq, self.settings.format) != (before.iq, before.format) {
            self.quantizer = None;
        }
        if self.settings != before || is_greeted {
            self.retune(client).await?;
            self.encoder.sync(&self.device, self.granted[0], self.granted[1], &mut self.out);
        }
        Ok(())
    }

    /// A stream whose frequency cannot be had stops until the client asks for one that can.
    async fn retune(&mut self, client: &Client) -> Result<(), Refusal> {
        let Settings { streaming, iq, fft, pixels, .. } = self.settings;
        if iq.decimation > *self.device.decimations.end() {
            return Err(Refusal::Limit("the client asks for a rate that was not offered".into()));
        }
        let rate = self.device.rate >> iq.decimation;
        let span = Hz::new(self.device.bandwidth.into()) / (1 << fft.decimation.min(32));
        let view = Wanted::View(View { span, pixels, interval: ROW_EVERY });
        let streams = [
            (&mut self.iq, iq, tuner::iq(iq.frequency, rate, Format::Cf32, Framing::Raw)),
            (&mut self.fft, fft, Request::new(fft.frequency, view, Format::F32, Framing::Raw)),
        ];
        for ((tuner, window, request), granted) in streams.into_iter().zip(&mut self.granted) {
            if streaming && window.wanted {
                match tuner.tune_or_stop(client, request).await {
                    Err(Refusal::Uncovered(_)) => continue,
                    outcome => outcome?,
                }
            } else {
                tuner.stop();
            }
            *granted = window.frequency;
        }
        Ok(())
    }

    fn send_samples(&mut self, frame: &Frame) {
        let (format, stored) = match self.settings.format {
            IqFormat::F32 => return self.encoder.iq(IqFormat::F32, 0, frame.payload, &mut self.out),
            IqFormat::I16 => (IqFormat::I16, Format::Cs16),
            IqFormat::U8 => (IqFormat::U8, Format::Cu8),
        };
        let quantizer =
            self.quantizer.get_or_insert_with(|| Quantizer::in_decibels(stored, frame.header.rate.as_f64()));
        let (mut values, mut bytes) = (frame.values().collect::<Vec<_>>(), Vec::new());
        quantizer.follow(&values, frame.header.flags.contains(Flags::GAP));
        if format == IqFormat::U8 {
            // Zero is half a step higher than in `cu8`.
            values.iter_mut().for_each(|value| *value += quantizer.scale() / 2.0);
        }
        quantizer.write(&values, &mut bytes);
        let gain_db = -20.0 * (quantizer.scale() * stored.full_scale()).log10();
        self.encoder.iq(format, gain_db.round() as u16, &bytes, &mut self.out);
    }

    fn send_row(&mut self, frame: &Frame) {
        let dbm_offset = self.fft.source().and_then(|source| source.gain().dbm_offset()).unwrap_or_default() as f32;
        let shades: Vec<u8> = frame.values().map(|level| self.settings.shade(level - dbm_offset)).collect();
        self.encoder.row(&shades, &mut self.out);
    }
}
