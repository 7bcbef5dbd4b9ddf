//! Plays audio through the sound system's own program, so that ozyd needs no audio library.
//!
//! The player empties its pipe by the card's clock, and the radio fills it by its own. The audio is resampled so that what
//! waits in the pipe stays the same.

use std::io::{self, Write};
use std::process::{Child, ChildStdin, Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, bail, ensure};
use ozyd_diagnostics::Tally;
use ozyd_protocols::Format;
use ozyd_protocols::frame::{Header, Kind};
use rubato::audioadapter_buffers::direct::InterleavedSlice;
use rubato::{Adjustable, Async, FixedAsync, Resampler, SincInterpolationParameters, WindowFunction};
use tracing::warn;

use super::card_clock::CardClock;

/// Every card has this rate. The samples are 16 bits, in one channel.
const RATE: f64 = 48_000.0;
/// The seconds of silence that go first, so that late audio is still in time.
const LEAD: f64 = 0.35;
/// A pipe holds 0.68 s. Past this, audio is left out, since it would stay late for good.
const DEEPEST: f64 = 0.64;
/// For audio that comes in blocks, and a player that reads in them.
const MARGIN: f64 = 0.1;
const CHUNKS_A_SECOND: f64 = 50.0;

#[derive(clap::Args)]
#[command(next_help_heading = "A sound card")]
pub struct PlayOptions {
    /// Play the audio, at the pace of the card's own clock
    #[arg(long, conflicts_with_all = ["levels", "format", "pace"])]
    pub play: bool,
    /// The player's name for the card [default: the system's own choice]
    #[arg(long, requires = "play")]
    device: Option<String>,
    /// The program that plays
    #[arg(long, requires = "play", default_value = "pacat")]
    player: Program,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Program {
    /// For PulseAudio and PipeWire
    Pacat,
    /// For ALSA alone
    Aplay,
}

pub struct Player {
    name: &'static str,
    child: Child,
    pipe: ChildStdin,
    /// With the rate that it takes.
    resampler: Option<(Async<f32>, f64)>,
    /// Samples that do not fill the resampler's chunk yet.
    pending: Vec<f32>,
    clock: CardClock,
    is_skipping: bool,
    breaks: Tally,
}

impl Player {
    pub fn start(options: &PlayOptions) -> Result<Self> {
        let (name, package, arguments) = match options.player {
            Program::Pacat => ("pacat", "pulseaudio-utils", "--client-name=ozyd --format=s16le --latency-msec=100"),
            Program::Aplay => ("aplay", "alsa-utils", "--quiet --file-type=raw --format=S16_LE --buffer-time=100000"),
        };
        let mut command = Command::new(name);
        command.args(arguments.split(' ')).args(["--channels=1".into(), format!("--rate={RATE}")]);
        command.args(options.device.as_ref().map(|device| format!("--device={device}"))).stdin(Stdio::piped());
        let failed = || format!("cannot start {name} (install {package}, or choose another --player)");
        let mut child = command.spawn().with_context(failed)?;
        let (pipe, (pending, clock, breaks)) = (child.stdin.take().expect("it was piped"), Default::default());
        Ok(Self { name, child, pipe, resampler: None, pending, clock, is_skipping: false, breaks })
    }

    /// `samples` are `f32`, of the stream that has this header.
    pub fn play(&mut self, header: &Header, samples: &[u8]) -> Result<()> {
        ensure!(header.kind == Kind::Audio, "only audio can be played; give the chain a mode, such as usb or am");
        let rate = header.rate.as_f64();
        let mut resampler = match self.resampler.take() {
            Some((resampler, its_rate)) if its_rate == rate => resampler,
            _ => {
                let filter = SincInterpolationParameters::new(64, WindowFunction::BlackmanHarris2);
                Async::new_sinc(
                    RATE / rate,
                    1.01,
                    &filter,
                    (rate / CHUNKS_A_SECOND).ceil() as usize,
                    1,
                    FixedAsync::Input,
                )?
            }
        };
        self.pending.extend(Format::F32.numbers(samples));
        let length = resampler.input_frames_next();
        while self.pending.len() >= length {
            let chunk: Vec<_> = self.pending.drain(..length).collect();
            let Some(depth) = self.make_room()? else { continue };
            resampler.set_resample_ratio_relative(self.clock.stretch(length as f64 / rate, depth), true)?;
            self.write(&resampler.process(&InterleavedSlice::new(&chunk, 1, length)?, None)?.take_data())?;
        }
        self.resampler = Some((resampler, rate));
        Ok(())
    }

    /// Waits until the rest has been heard.
    pub fn finish(self) -> Result<()> {
        let Self { name, mut child, pipe, .. } = self;
        drop(pipe);
        let status = child.wait()?;
        ensure!(status.success(), "{name} has ended with {status}");
        Ok(())
    }

    /// The seconds that wait for the player, or `None` if the next chunk must be left out.
    fn make_room(&mut self) -> Result<Option<f64>> {
        if let Some(status) = self.child.try_wait()? {
            bail!("{} has ended with {status}; check --device, or choose another --player", self.name);
        }
        let depth = rustix::io::ioctl_fionread(&self.pipe)? as f64 / size_of::<i16>() as f64 / RATE;
        self.is_skipping = match (self.is_skipping, self.clock.has_settled()) {
            (true, _) => depth > LEAD,
            // After a break, silence has already stood in for the audio that now comes in a rush.
            (false, false) => depth > LEAD + MARGIN,
            (false, true) => depth > DEEPEST,
        };
        if depth == 0.0 || self.is_skipping {
            let is_heard = std::mem::take(&mut self.clock).has_settled();
            if let Some(sum) = self.breaks.add(is_heard.into(), Instant::now()) {
                warn!("{sum} breaks in the sound, since the audio came late or the card stalled");
            }
        }
        if depth == 0.0 {
            self.write(&[0.0; (LEAD * RATE) as usize])?;
        }
        Ok((!self.is_skipping).then_some(depth))
    }

    fn write(&mut self, samples: &[f32]) -> Result<()> {
        let bytes: Vec<_> =
            samples.iter().flat_map(|sample| ((sample * 32_768.0).round() as i16).to_le_bytes()).collect();
        // As a broken pipe, this would pass for a reader that has had enough.
        let ended =
            |_: io::Error| anyhow::anyhow!("{} has ended; check --device, or choose another --player", self.name);
        self.pipe.write_all(&bytes).map_err(ended)
    }
}
