//! `ozyd cat`.

mod card_clock;
mod chain;
mod copy;
mod meter;
mod player;
mod socket;

use std::io::{self, BufWriter, IsTerminal, Read, Write};
use std::net::UdpSocket;
use std::ops::ControlFlow;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use ozyd_config::quantity;
use ozyd_protocols::frame::{self, Frame};

use crate::remote;

const READ_BYTES: usize = 1 << 16;

#[derive(clap::Args)]
#[command(
    after_help = "I/Q comes out as cf32 and audio as f32, at their true level and with zeros for anything missed, and a \
spectrum as CSV.\nOn a terminal, levels are shown instead. A server's password is taken from OZYD_PASSWORD."
)]
pub struct Arguments {
    /// HOST:PORT, or a port on this machine: a framed output or, with --frequency, the HTTP server (7373 if left out)
    #[arg(required_unless_present = "frequency")]
    address: Option<String>,
    /// Listen on the address for a UDP output, instead of connecting to a TCP one
    #[arg(long)]
    udp: bool,
    /// Stop after this much signal, such as 10s
    #[arg(long, value_parser = quantity::duration)]
    duration: Option<Duration>,
    /// Show levels even if the output is not a terminal
    #[arg(long)]
    levels: bool,
    #[command(flatten)]
    chain: chain::ChainOptions,
    #[command(flatten)]
    sound: player::PlayOptions,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let address = remote::with_host(arguments.address.as_deref().unwrap_or(remote::DEFAULT_ADDRESS));
    let mut query = arguments.chain.query();
    if arguments.chain.format.is_some() && !io::stdout().is_terminal() {
        let seconds = arguments.duration.map(|duration| duration.as_secs_f64().to_string());
        query.extend(seconds.as_deref().map(|seconds| ("duration", seconds)));
        io::copy(&mut remote::get(&address, "/api/stream", &query)?, &mut io::stdout().lock())?;
        return Ok(io::stdout().flush()?);
    }
    let mut copier = copy::StreamCopier::new(arguments.duration);
    if arguments.sound.play {
        // The past must come no faster than it is heard.
        query.extend(query.iter().any(|&(key, _)| key == "start").then_some(("pace", "real")));
        let (mut player, mut samples) = (player::Player::start(&arguments.sound)?, Vec::new());
        listen(&address, query, arguments.udp, |frame| {
            samples.clear();
            let flow = copier.write(frame, &mut samples)?;
            player.play(&frame.header, &samples).map(|()| flow)
        })?;
        return player.finish();
    }
    let mut out = BufWriter::with_capacity(READ_BYTES, io::stdout().lock());
    let mut meter = (arguments.levels || out.get_ref().is_terminal()).then(meter::LevelReport::default);
    listen(&address, query, arguments.udp, |frame| {
        let flow = match &mut meter {
            Some(meter) => meter.show(frame, &mut out).and_then(|()| copier.write(frame, &mut io::sink())),
            None => copier.write(frame, &mut out),
        };
        Ok(out.flush().and(flow)?)
    })
}

/// Gives `each` the frames of a chain of our own if there is a query, or else those of an output.
fn listen(
    address: &str,
    mut query: Vec<(&str, &str)>,
    is_udp: bool,
    each: impl FnMut(&Frame) -> Result<ControlFlow<()>>,
) -> Result<()> {
    if !query.is_empty() {
        query.push(("framing", "framed"));
        read(remote::get(address, "/api/stream", &query)?, each)
    } else if is_udp {
        receive(&socket::listen(address)?, each)
    } else {
        read(socket::connect(address)?, each)
    }
}

fn read(mut socket: impl Read, mut each: impl FnMut(&Frame) -> Result<ControlFlow<()>>) -> Result<()> {
    let (mut pending, mut buffer) = (Vec::new(), vec![0; READ_BYTES]);
    while let length @ 1.. = socket.read(&mut buffer)? {
        pending.extend_from_slice(&buffer[..length]);
        let mut used = 0;
        while let Some((frame, length)) = frame::decode(&pending[used..])? {
            if each(&frame)?.is_break() {
                return Ok(());
            }
            used += length;
        }
        pending.drain(..used);
    }
    ensure!(pending.is_empty(), "the stream ended in the middle of a frame");
    Ok(())
}

fn receive(socket: &UdpSocket, mut each: impl FnMut(&Frame) -> Result<ControlFlow<()>>) -> Result<()> {
    let mut datagram = vec![0; READ_BYTES];
    loop {
        let length = socket.recv(&mut datagram)?;
        let (frame, _) = frame::decode(&datagram[..length])?.context("a datagram holds less than a frame")?;
        if each(&frame)?.is_break() {
            return Ok(());
        }
    }
}
