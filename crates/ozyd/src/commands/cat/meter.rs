//! A stream's level, in lines for people to read.

use std::io::{self, Write};

use ozyd_dsp::Hz;
use ozyd_protocols::frame::{Flags, Frame, Kind};

const LINE_SECONDS: f64 = 0.25;
/// A bar starts at this level, and grows by a block every `BLOCK_DB`.
const FLOOR_DBFS: f64 = -140.0;
const BLOCK_DB: f64 = 4.0;

/// What has come since the last line.
#[derive(Default)]
pub struct LevelReport {
    seconds: f64,
    flags: Flags,
    energy: f64,
    /// The strongest bin's dBFS and frequency.
    peak: Option<(f32, f64)>,
}

impl LevelReport {
    /// Shows the mean power of I/Q, the signal that audio came from, or a spectrum's strongest bin.
    pub fn show(&mut self, frame: &Frame, out: &mut impl Write) -> io::Result<()> {
        let (header, rate) = (&frame.header, frame.header.rate.as_f64());
        self.flags |= header.flags;
        match header.kind {
            Kind::Iq | Kind::Audio => {
                self.seconds += frame.samples() as f64 / rate;
                self.energy += frame.values().map(|value| f64::from(value).powi(2)).sum::<f64>() / rate;
            }
            Kind::Spectrum => {
                self.seconds += header.interval.as_secs_f64() * frame.samples() as f64 / f64::from(header.bins);
                let bins = (u64::from(header.first_bin)..).map(|bin| bin as f64 * rate / f64::from(header.bins));
                let bins = frame.values().zip(bins.map(|offset| header.frequency.as_f64() + offset));
                self.peak = bins.chain(self.peak).max_by(|a, b| a.0.total_cmp(&b.0));
            }
        }
        let row_goes_on = header.first_bin as usize + frame.samples() < header.bins as usize;
        if self.seconds < LINE_SECONDS || row_goes_on {
            return Ok(());
        }

        let Self { seconds, flags, energy, peak } = std::mem::take(self);
        let before_gain =
            header.levels.signal_dbfs.filter(|_| header.kind == Kind::Audio || flags.contains(Flags::DBM));
        let mean = (before_gain.map_or(10.0 * (energy / seconds).log10(), f64::from), header.frequency);
        let unit = if flags.contains(Flags::DBM) { "dBm" } else { "dBFS" };
        let noise = header.levels.noise_dbfs_per_hz.map(|noise| format!("noise {noise:6.1} {unit}/Hz  "));
        let (dbfs, frequency) = peak.map_or(mean, |(dbfs, hertz)| (dbfs.into(), Hz::from_f64(hertz.round())));
        let bar = "█".repeat(((dbfs.min(0.0) - FLOOR_DBFS) / BLOCK_DB) as usize);
        let flags: String = (flags - Flags::DBM).iter_names().map(|(name, _)| format!(" {name}")).collect();
        writeln!(
            out,
            "{}  {frequency:>13}  {dbfs:6.1} {unit}  {}{bar}{flags}",
            header.utc.strftime("%T%.3f"),
            noise.unwrap_or_default()
        )
    }
}
