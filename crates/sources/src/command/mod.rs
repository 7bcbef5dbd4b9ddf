//! Any front end whose own program writes samples to its standard output.

mod first_bytes;
mod program;
mod rate;
mod settings;
mod stderr;

use std::convert::Infallible;
use std::io;
use std::path::PathBuf;
use std::process::Stdio;
use std::time::{Duration, Instant};

use first_bytes::FirstBytes;
use ozyd_children::keeper;
use ozyd_dsp::Hz;
use ozyd_ring::Writer;
pub use program::ChildProgram;
use program::PIPE_BYTES;
use rate::RateMeter;
pub use settings::CommandSettings;
pub use stderr::{LastLine, follow_stderr};
use tracing::warn;

use crate::live::{Ended, LiveWriter, RailCounter, supervise};
use crate::source::Driver;
use crate::{Error, Speed, Status};

/// Before the first sample, a program may have firmware to load.
const STARTUP: Duration = Duration::from_secs(10);
/// The longest that a closed ring goes unnoticed.
const NAP: Duration = Duration::from_millis(50);
/// The first read sets the time, so it waits for the rest of its burst.
const BURST: Duration = Duration::from_millis(2);
/// No radio is this far ahead of the clock: so many times as fast, and some seconds more.
const RUNAWAY_SPEED: f64 = 8.0;
const RUNAWAY_SECONDS: f64 = 10.0;

struct CommandDriver {
    /// As it was typed.
    name: String,
    program: PathBuf,
    arguments: Vec<String>,
    folder: PathBuf,
    timeout: Duration,
}

impl Driver for CommandDriver {
    fn run(&self, writer: &mut Writer, _: Speed, status: &Status) -> Result<(), Error> {
        let mut previous = None;
        supervise(writer, status, |feed| {
            // The last run has had the pause to end in. It must be gone before the next opens the hardware.
            previous = None;
            let unstarted = |cause| Ended::Down(format!("cannot start {}: {cause}", self.name));
            let mut command = keeper::program(&self.program);
            let (program, stderr) =
                ChildProgram::start(command.args(&self.arguments).current_dir(&self.folder).stdin(Stdio::null()))
                    .map_err(unstarted)?;
            let (program, last_line) =
                (previous.insert(program), follow_stderr(Some(&self.name), stderr).map_err(unstarted)?);
            let Err(ending) = self.stream(program, feed);
            program.stop();
            Err(match ending {
                Ended::Closed => Ended::Closed,
                Ended::Down(reason) => {
                    let said = last_line.lock().take().map(|line| format!("; it last said \"{line}\""));
                    Ended::Down(format!("{} {reason}{}", self.name, said.unwrap_or_default()))
                }
            })
        })
    }
}

impl CommandDriver {
    /// The reason that it gives follows the program's name.
    fn stream(&self, program: &mut ChildProgram, feed: &LiveWriter) -> Result<Infallible, Ended<String>> {
        let (frame_bytes, rate) = (feed.ring().layout().frame_bytes, feed.ring().rate());
        // At most a second, which any ring can hold.
        let most = PIPE_BYTES.min(rate.as_f64().ceil() as usize * frame_bytes) / frame_bytes * frame_bytes;
        let mut buffer = self.first_samples(program, feed)?;
        let (mut meter, mut held, mut total) = (RateMeter::new(rate.as_f64()), buffer.len(), 0);
        buffer.resize(held.max(most), 0);

        let (started, mut rails) = (Instant::now(), RailCounter::default());
        loop {
            let (samples, whole) = ((held / frame_bytes) as u64, held - held % frame_bytes);
            if samples > 0 {
                feed.deliver(samples, |writer| rails.push(writer, &buffer[..whole]).map(drop))?;
                buffer.copy_within(whole..held, 0);
                (held, total) = (held - whole, total + samples);
            }

            let elapsed = started.elapsed().as_secs_f64();
            if total as f64 / rate.as_f64() > RUNAWAY_SPEED * elapsed + RUNAWAY_SECONDS {
                let reason =
                    format!("sends far faster than {rate}: check `sample_rate`, or play a recording as a file");
                return Err(Ended::Down(reason));
            } else if let Some(measured) = meter.observe(elapsed, total) {
                warn!(
                    "the sample rate of {} is about {} by the clock, not {rate}, so frequencies and times are wrong: \
                     check `sample_rate`, `format` and its arguments, and whether it drops samples",
                    self.name,
                    to_three_digits(measured),
                );
            }
            wait(program, feed, self.timeout)?;
            held += read(program, feed, &mut buffer[held..most])?;
        }
    }

    /// Reads until it is plain that the program is writing samples.
    fn first_samples(&self, program: &mut ChildProgram, feed: &LiveWriter) -> Result<Vec<u8>, Ended<String>> {
        let bytes_a_second = feed.ring().rate().as_f64() * feed.ring().layout().frame_bytes as f64;
        let (mut first_bytes, mut buffer) = (FirstBytes::new(bytes_a_second), vec![0; PIPE_BYTES]);
        while !first_bytes.is_samples() {
            let length = wait(program, feed, STARTUP.max(self.timeout)).and_then(|()| {
                feed.sleep(BURST)?;
                read(program, feed, &mut buffer)
            });
            match length {
                Ok(length) => first_bytes.extend(&buffer[..length]),
                Err(Ended::Down(reason)) => {
                    let wrote = first_bytes.quotation().map(|text| format!("; it wrote text, not samples: \"{text}\""));
                    return Err(Ended::Down(reason + &wrote.unwrap_or_default()));
                }
                Err(closed) => return Err(closed),
            }
        }
        Ok(first_bytes.into_bytes())
    }
}

fn read(program: &mut ChildProgram, feed: &LiveWriter, buffer: &mut [u8]) -> Result<usize, Ended<String>> {
    match program.read(buffer).map_err(unreadable)? {
        0 => Err(ending(program, feed)),
        length => Ok(length),
    }
}

fn wait(program: &ChildProgram, feed: &LiveWriter, timeout: Duration) -> Result<(), Ended<String>> {
    // Naps are counted rather than timed, so that a stall of the whole host is not held against the program.
    for _ in 0..timeout.div_duration_f64(NAP).ceil() as u64 {
        feed.carry_on()?;
        if program.is_readable(NAP).map_err(unreadable)? {
            return Ok(());
        }
    }
    Err(Ended::Down(format!("wrote nothing to its standard output for {} s", timeout.as_secs_f64())))
}

fn unreadable(cause: io::Error) -> Ended<String> {
    Ended::Down(format!("cannot be read: {cause}"))
}

/// Why its output has ended. Its exit status and its last line come a moment later.
fn ending(program: &mut ChildProgram, feed: &LiveWriter) -> Ended<String> {
    for _ in 0..4 {
        if feed.sleep(NAP).is_err() {
            return Ended::Closed;
        } else if let Some(status) = program.exit_status() {
            return Ended::Down(format!("has ended ({status})"));
        }
    }
    Ended::Down("has closed its standard output".into())
}

fn to_three_digits(rate: f64) -> Hz {
    let unit = 10f64.powf(rate.log10().floor() - 2.0);
    Hz::from_f64((rate / unit).round() * unit)
}
