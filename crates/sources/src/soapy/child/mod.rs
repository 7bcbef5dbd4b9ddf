//! The process in which a SoapySDR driver runs, so that its crash or its hang is not the daemon's.

mod gains;
mod library;
mod radio;

use std::fs::File;
use std::io::{self, Write};
use std::os::fd::AsFd;
use std::thread;
use std::time::Duration;

use crossbeam_channel::TryRecvError;
use library::{Device, Library};
use radio::Radio;

use super::messages::{Event, Order, PacketHeader, Setup, Task};

/// The longest that an order, or the daemon's end, goes unnoticed.
const PATIENCE: Duration = Duration::from_millis(100);

/// An error is a whole message for the user.
type Result<T> = std::result::Result<T, String>;

/// Does what standard input says, until that ends.
pub fn run_soapy_driver() -> io::Result<()> {
    library::ignore_sigterm();
    // Drivers print, and that must not get among the samples.
    let mut daemon = Daemon(io::stdout().as_fd().try_clone_to_owned()?.into());
    rustix::stdio::dup2_stdout(io::stderr())?;
    let task = serde_json::from_str(&io::stdin().lines().next().ok_or(io::ErrorKind::UnexpectedEof)??)?;
    if let Err(reason) = perform(task, &mut daemon) {
        // If this fails too, the daemon has stopped listening.
        _ = daemon.tell(&Event::Failed(reason));
    }
    Ok(())
}

fn perform(task: Task, daemon: &mut Daemon) -> Result<()> {
    let library = Library::load()?;
    match task {
        Task::List => daemon.tell(&Event::Listed(library.enumerate())),
        Task::Probe(device) => {
            let facts = Radio::new(Device::open(&library, &device, 0)?).facts;
            daemon.tell(&Event::Probed(facts))
        }
        Task::Stream(setup) => {
            stream(Radio::new(Device::open(&library, &setup.device, setup.channel)?), &setup, daemon)
        }
    }
}

fn stream(mut radio: Radio, setup: &Setup, daemon: &mut Daemon) -> Result<()> {
    let center = radio.set_up(setup, |warning| daemon.tell(&Event::Warning(warning)))?;
    let mut stream = radio.device.stream(&setup.format, setup.sample_bytes)?;
    let gain_db = radio.facts.gains_db.map(|_| radio.gain_db()).transpose()?;
    daemon.tell(&Event::Opened { facts: radio.facts.clone(), center, gain_db })?;

    let (sender, orders) = crossbeam_channel::unbounded();
    thread::spawn(move || {
        let mut lines = io::stdin().lines().map_while(|line| serde_json::from_str(&line.ok()?).ok());
        lines.try_for_each(|order: Order| sender.send(order))
    });
    loop {
        match orders.try_recv() {
            Ok(Order::Tune(hertz)) => daemon.tell(&Event::Tuned(radio.tune(hertz)))?,
            Ok(Order::SetGain(db)) => {
                daemon.tell(&Event::GainSet(radio.set_gain(db).and_then(|()| radio.gain_db())?))?
            }
            Err(TryRecvError::Disconnected) => return Ok(()),
            Err(TryRecvError::Empty) => {}
        }
        let read = stream.read(PATIENCE)?;
        if !read.bytes.is_empty() {
            radio.restore_full_scale(&setup.format, read.bytes);
            daemon.send(true, read.nanoseconds, read.bytes)?;
        }
        if read.has_overflowed {
            daemon.tell(&Event::Overflow)?;
        }
    }
}

struct Daemon(File);

impl Daemon {
    fn tell(&mut self, event: &Event) -> Result<()> {
        self.send(false, None, &serde_json::to_vec(event).map_err(|cause| cause.to_string())?)
    }

    fn send(&mut self, is_samples: bool, nanoseconds: Option<i64>, payload: &[u8]) -> Result<()> {
        let header = PacketHeader { is_samples, length: payload.len() as u32, nanoseconds }.encode();
        self.0.write_all(&header).and_then(|()| self.0.write_all(payload)).map_err(|cause| cause.to_string())
    }
}
