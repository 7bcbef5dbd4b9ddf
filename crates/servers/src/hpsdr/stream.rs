//! One host's stream: a task for each receiver fills the pacer, and a thread sends what is due.

use std::net::SocketAddr;
use std::sync::{Arc, Weak};
use std::thread;
use std::time::{Duration, Instant};

use ozyd_diagnostics::Tally;
use ozyd_dsp::Hz;
use ozyd_hpsdr::pacer::Pacer;
use ozyd_hpsdr::radio::HostRegisters;
use ozyd_protocols::frame::Flags;
use ozyd_runtime::{Client, Refusal};
use parking_lot::Mutex;
use tokio::sync::watch;
use tokio::task::JoinSet;
use tracing::warn;

use super::port::Port;
use crate::tuner::Tuner;

const RECEIVERS: usize = 8;
/// The async timers are too coarse for this, and their threads may be busy for longer.
const SEND_EVERY: Duration = Duration::from_micros(500);

/// All that a host can set: the rate, and each receiver's frequency. Gain and transmitter are not among it.
pub fn settings(registers: &HostRegisters) -> (u32, Vec<Hz>) {
    let frequencies = (0..registers.receivers(false)).map(|receiver| Hz::new(registers.frequency(receiver).into()));
    (registers.rate(), frequencies.collect())
}

/// Ends if the client is dismissed, or asks for more than its share. Dropping the future stops the packets.
pub async fn run(client: Client, registers: watch::Receiver<HostRegisters>, port: Arc<Port>, host: SocketAddr) {
    let (rate, frequencies) = settings(&registers.borrow());
    let (pacer, mut receivers) = (Arc::new(Mutex::new(Pacer::new(rate, frequencies.len()))), JoinSet::new());
    let (paced, sender) = (Arc::downgrade(&pacer), client.clone());
    if let Err(error) = thread::Builder::new().name("hpsdr".into()).spawn(move || send(&paced, &port, host, &sender)) {
        return client.server().note_refusal(&error);
    }
    for number in 0..RECEIVERS {
        receivers.spawn(receive(number, client.clone(), registers.clone(), pacer.clone()));
    }
    tokio::select! {
        _ = client.dismissed() => {}
        _ = receivers.join_next() => {}
    }
}

async fn receive(
    number: usize,
    client: Client,
    mut registers: watch::Receiver<HostRegisters>,
    pacer: Arc<Mutex<Pacer>>,
) -> Result<(), Refusal> {
    let mut tuner = Tuner::default();
    loop {
        let (rate, frequencies) = {
            // The registers stay locked, so that no receiver sets the pacer back to what they were.
            let registers = registers.borrow_and_update();
            let (rate, frequencies) = settings(&registers);
            pacer.lock().set(rate, frequencies.len());
            (rate, frequencies)
        };
        match frequencies.get(number).filter(|&&frequency| frequency > Hz::ZERO) {
            Some(&frequency) => tuner.tune_wide_iq(&client, frequency, rate).await?,
            None => {
                tuner.stop();
                pacer.lock().mute(number);
            }
        }
        loop {
            let blocks = tokio::select! {
                changed = registers.changed() => break changed.map_err(|_| Refusal::Ended)?,
                blocks = tuner.samples(&client) => blocks?,
            };
            let mut pacer = pacer.lock();
            for block in blocks {
                if block.header.is_none() {
                    pacer.mute(number);
                // The pacer has already sent zeros for the time in which a receiver was not heard.
                } else if pacer.is_heard(number) || !block.has(Flags::GAP) {
                    pacer.push(number, rate, &block.values, block.has(Flags::OVERLOAD));
                }
            }
        }
    }
}

fn send(pacer: &Weak<Mutex<Pacer>>, port: &Port, host: SocketAddr, client: &Client) {
    let (mut last, mut packets, mut lost, mut unsent) =
        (Instant::now(), Vec::new(), Tally::default(), Tally::default());
    let name = client.server().config().name.clone();
    while let Some(pacer) = pacer.upgrade() {
        let now = Instant::now();
        let samples = {
            let mut pacer = pacer.lock();
            pacer.advance(now - std::mem::replace(&mut last, now), &mut packets);
            pacer.take_lost()
        };
        drop(pacer);
        if let Some(sum) = lost.add(samples, now) {
            warn!("server.{name}: a host has missed {sum} samples, since its receivers or its packets were late");
        }
        client.count_written(size_of_val(&packets[..]));
        for error in packets.drain(..).filter_map(|packet| port.send(&packet, host).err()) {
            unsent
                .add(1, now)
                .inspect(|sum| warn!("server.{name}: {sum} packets could not be sent to a host: {error}"));
        }
        thread::sleep(SEND_EVERY);
    }
}
