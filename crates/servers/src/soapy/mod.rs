//! `[server.soapy]`: a SoapyRemote server, with a device of its own for each connection that opens one.

mod link;
mod log;

use std::convert::Infallible;
use std::io;

use link::Link;
use log::{Log, LogReader};
use ozyd_dsp::Hz;
use ozyd_outputs::Framing;
use ozyd_protocols::Format;
use ozyd_protocols::soapy::{self, Call, Value};
use ozyd_runtime::Request;
use tokio::io::AsyncWriteExt;
use tokio::net::TcpStream;
use tokio::net::tcp::OwnedWriteHalf;

use crate::accept::Adapter;
use crate::messages::Messages;
use crate::tuner::{self, Tuner};
use ozyd_runtime::{Client, Refusal};

/// For programs that offer a list. Any whole rate can be set.
const USUAL_RATES: [u32; 12] =
    [12_000, 24_000, 48_000, 96_000, 192_000, 250_000, 384_000, 768_000, 1_536_000, 2_048_000, 3_072_000, 6_144_000];
/// An inactive stream keeps its receiver with a chain this slow. It is the least that a client can ask for.
const PARKED_RATE: u32 = 1000;
/// A device has one stream.
const STREAM_ID: i32 = 0;

pub(crate) struct SoapyAdapter(Log);

impl SoapyAdapter {
    pub fn new() -> Self {
        Self(Log::new())
    }
}

impl Adapter for SoapyAdapter {
    /// A program also connects to find the server and to read its log. Only a device is a client.
    const JOINS_AT_ONCE: bool = false;

    /// The client's first call throws it.
    fn refuse(refusal: &Refusal) -> Vec<u8> {
        soapy::reply(&[Value::Exception(refusal.to_string())])
    }

    async fn talk(&self, socket: TcpStream, client: Client) -> io::Result<()> {
        talk(socket, client, self.0.clone()).await
    }
}

async fn talk(socket: TcpStream, client: Client, log: Log) -> io::Result<()> {
    let (mut messages, writer) = Messages::split(socket, soapy::decode);
    let (frequency, rate) = tuner::home(&client);
    let rate = rate.min(client.server().config().limits.rate.as_f64() as u32);
    let channel = Channel { frequency, rate, is_active: false };
    let (tuner, reader) = Default::default();
    let mut device =
        SoapyDevice { client: client.clone(), writer, channel, tuner, link: None, is_strict: false, log, reader };
    let mut may_idle = false;
    loop {
        let calls = tokio::select! {
            calls = async { if may_idle { messages.next().await } else { client.handshake(messages.next()).await } } => calls?,
            Err(error) = device.send() => return Err(error),
        };
        if let Some(reader) = &mut device.reader {
            reader.flush(&mut device.writer).await?;
        }
        for call in calls {
            let is_last = call == Call::HangUp;
            may_idle |= matches!(call, Call::Make { .. } | Call::StartLog);
            let values = device.answer(call).await.unwrap_or_else(|error| vec![Value::Exception(error.to_string())]);
            device.writer.write_all(&soapy::reply(&values)).await?;
            if is_last {
                return Ok(());
            }
        }
    }
}

#[derive(Clone, Copy)]
struct Channel {
    frequency: Hz,
    rate: u32,
    is_active: bool,
}

struct SoapyDevice {
    client: Client,
    writer: OwnedWriteHalf,
    channel: Channel,
    tuner: Tuner,
    link: Option<Link>,
    /// Most programs abort when tuning throws, and the rest go on with the old frequency. Only a client that asks for
    /// the exception gets it.
    is_strict: bool,
    log: Log,
    reader: Option<LogReader>,
}

impl SoapyDevice {
    /// Sends samples while the stream is active, and warnings on a log connection. Nothing is lost if the future is
    /// dropped.
    async fn send(&mut self) -> io::Result<Infallible> {
        match (&mut self.link, &mut self.reader) {
            (Some(link), _) if self.channel.is_active => loop {
                tokio::select! {
                    flushed = link.flush() => flushed?,
                    refusal = self.tuner.lost() => return Err(refusal.into()),
                }
                link.refill(&mut self.tuner, &self.client).await?;
            },
            (_, Some(reader)) => reader.forward(&mut self.writer).await,
            _ => std::future::pending().await,
        }
    }

    async fn answer(&mut self, call: Call) -> io::Result<Vec<Value>> {
        let (now, most) = (self.channel, self.client.server().config().limits.rate.as_f64());
        Ok(vec![match call {
            Call::Answered(values) => return Ok(values),
            Call::Make { is_strict } => {
                self.client.join()?;
                self.is_strict = is_strict;
                Value::Void
            }
            Call::StartLog | Call::StopLog => {
                self.reader = (call == Call::StartLog).then(|| self.log.reader(self.client.address()));
                Value::Void
            }
            Call::HangUp => Value::Void,
            Call::ServerId => Value::Text(format!("ozyd {}", self.writer.local_addr()?)),
            Call::Find => Value::Found(vec![("driver", "ozyd".into()), ("label", "ozyd".into())]),
            Call::HardwareInfo => Value::Kwargs(vec![("version", env!("CARGO_PKG_VERSION").into())]),
            Call::SetUp(_) if self.link.is_some() => Value::Exception("a device has one stream; open another".into()),
            Call::SetUp(setup) => {
                let (link, port) =
                    Link::open(setup, &mut self.writer, self.client.server().config().limits.handshake).await?;
                self.link = Some(link);
                return Ok(vec![Value::Int(STREAM_ID), Value::Text(port.to_string())]);
            }
            Call::Activate if self.link.is_none() => Value::Exception("no stream is set up".into()),
            Call::Activate => self.tune(Channel { is_active: true, ..now }).await.map(|()| Value::Int(0))?,
            Call::Deactivate => {
                self.park().await;
                Value::Int(0)
            }
            Call::Close => {
                self.park().await;
                self.link = None;
                Value::Void
            }
            Call::SetFrequency(frequency) => self.tune(Channel { frequency, ..now }).await.map(|()| Value::Void)?,
            Call::SetRate(rate) if rate.round() < PARKED_RATE.into() => {
                Value::Exception(format!("the lowest sample rate is {PARKED_RATE}"))
            }
            Call::SetRate(rate) => {
                self.tune(Channel { rate: rate.round() as u32, ..now }).await.map(|()| Value::Void)?
            }
            Call::Frequency => Value::Float(now.frequency.as_f64()),
            Call::FrequencyRange => {
                let range = tuner::range(&self.client.sources());
                Value::Ranges(vec![[range.start().as_f64(), range.end().as_f64(), 0.0]])
            }
            Call::Rate => Value::Float(now.rate.into()),
            Call::Bandwidth => Value::Float(0.8 * f64::from(now.rate)),
            Call::Rates => {
                // CubicSDR crashes on an empty list.
                let usual = USUAL_RATES.into_iter().map(f64::from).filter(|&rate| rate <= most);
                Value::Floats(Some(Vec::from_iter(usual)).filter(|rates| !rates.is_empty()).unwrap_or(vec![most]))
            }
            Call::RateRange => Value::Ranges(vec![[PARKED_RATE.into(), most, 0.0]]),
        }])
    }

    /// An inactive stream is tried too, so that the call at fault is the one that throws or warns.
    async fn tune(&mut self, channel: Channel) -> Result<(), Refusal> {
        let format = self.link.as_ref().map_or(Format::Cf32, Link::format);
        let request = tuner::iq(channel.frequency, channel.rate, format, Framing::Framed);
        let was_silent = self.tuner.why_silent().cloned();
        if self.is_strict {
            self.tuner.tune(&self.client, request).await?;
        } else {
            self.tuner.tune_or_silence(&self.client, request).await?;
        }
        let silent = self.tuner.why_silent().cloned();
        if let Some(cause) = silent.as_ref().filter(|_| silent != was_silent) {
            self.log.warn(self.client.address(), format!("ozyd sends zeros: {cause}"));
        }
        let before = std::mem::replace(&mut self.channel, channel);
        if !channel.is_active {
            self.park().await;
        } else if !before.is_active || before.rate != channel.rate || silent != was_silent {
            self.link.iter_mut().for_each(Link::start_afresh);
        }
        Ok(())
    }

    async fn park(&mut self) {
        self.channel.is_active = false;
        if self.tuner.why_silent().is_some() {
            return;
        }
        // Its id sets it apart from an active chain of the same rate, which would inherit its stale samples.
        let parked = tuner::iq(self.channel.frequency, PARKED_RATE, Format::Cf32, Framing::Framed);
        self.tuner.tune_or_stop(&self.client, Request { id: 1, ..parked }).await.ok();
    }
}
