//! Frames to bare samples or CSV, keeping the timeline.

use std::io::{self, Read, Write};
use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use ozyd_diagnostics::Tally;
use ozyd_outputs::file::csv;
use ozyd_protocols::frame::{Flags, Frame, Kind};
use ozyd_ring::OUTAGE_AFTER;
use tracing::warn;

#[derive(Default)]
pub struct StreamCopier {
    duration: Option<Duration>,
    /// Samples, or rows.
    written: u64,
    next_index: Option<u64>,
    /// The row being put together, and the bin that it needs next.
    line: Vec<u8>,
    next_bin: usize,
    missed: Tally,
    gaps: Tally,
}

impl StreamCopier {
    pub fn new(duration: Option<Duration>) -> Self {
        Self { duration, ..Self::default() }
    }

    /// Breaks once the duration has been written.
    pub fn write(&mut self, frame: &Frame, out: &mut impl Write) -> io::Result<ControlFlow<()>> {
        let header = &frame.header;
        let per_second =
            if header.kind == Kind::Spectrum { header.interval.as_secs_f64().recip() } else { header.rate.as_f64() };
        let count = |time: Duration| (time.as_secs_f64() * per_second).round() as u64;
        let wanted = self.duration.map_or(u64::MAX, count);
        let missed = match self.next_index.map_or(0, |next| header.index.wrapping_sub(next) as i64) {
            // A datagram that others overtook; its place is taken.
            jump if jump < 0 && jump.unsigned_abs() < count(Duration::from_secs(1)) => {
                return Ok(ControlFlow::Continue(()));
            }
            jump if jump < 0 || jump as u64 > count(OUTAGE_AFTER) => {
                warn!("the stream was interrupted, and goes on at {}", header.utc);
                0
            }
            jump => jump as u64,
        };
        let (now, unit) = (Instant::now(), if header.kind == Kind::Spectrum { "rows" } else { "samples" });
        if let Some(sum) = self.missed.add(missed, now) {
            warn!("missed {sum} {unit}");
        }
        if let Some(sum) = self.gaps.add(header.flags.contains(Flags::GAP).into(), now) {
            warn!("{sum} frames lie in a gap of the source");
        }
        match header.kind {
            Kind::Iq | Kind::Audio => self.samples(frame, missed, wanted, out)?,
            Kind::Spectrum => self.row(frame, missed, out)?,
        }
        Ok(if self.written < wanted { ControlFlow::Continue(()) } else { ControlFlow::Break(()) })
    }

    fn samples(&mut self, frame: &Frame, missed: u64, wanted: u64, out: &mut impl Write) -> io::Result<()> {
        let zeros = missed.min(wanted.saturating_sub(self.written));
        let samples = (frame.samples() as u64).min(wanted.saturating_sub(self.written + zeros));
        let parts = frame.header.format.parts();
        io::copy(&mut io::repeat(0).take(zeros.saturating_mul((parts * size_of::<f32>()) as u64)), out)?;
        self.written += zeros + samples;
        self.next_index = Some(frame.header.index.wrapping_add(frame.samples() as u64));
        frame.values().take(parts * samples as usize).try_for_each(|value| out.write_all(&value.to_le_bytes()))
    }

    /// A row that lacks a datagram is left out.
    fn row(&mut self, frame: &Frame, missed: u64, out: &mut impl Write) -> io::Result<()> {
        let header = &frame.header;
        if header.first_bin == 0 || missed > 0 {
            self.line.clear();
            self.next_bin = 0;
        }
        self.next_index = Some(header.index);
        if header.first_bin as usize == self.next_bin {
            csv::write(frame, &mut self.line)?;
            self.next_bin += frame.samples();
            if self.next_bin == header.bins as usize {
                (self.written, self.next_index) = (self.written + 1, Some(header.index.wrapping_add(1)));
                out.write_all(&self.line)?;
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use ozyd_dsp::Hz;
    use ozyd_protocols::Format;
    use ozyd_protocols::frame::Header;

    use super::*;

    fn copy(kind: Kind, format: Format, frames: &[(u64, u32, &[u8])]) -> Vec<u8> {
        let (mut copier, mut out) = (StreamCopier::new(None), Vec::new());
        for &(index, first_bin, payload) in frames {
            let (frequency, rate, interval) = (Hz::new(100), Hz::new(10), Duration::from_secs(1));
            let (utc, flags) = (Default::default(), Flags::empty());
            let header = Header {
                kind,
                format,
                stream: 1,
                index,
                utc,
                frequency,
                rate,
                scale: 0.5,
                flags,
                first_bin,
                bins: 2,
                interval,
                levels: Default::default(),
            };
            assert!(copier.write(&Frame { header, payload }, &mut out).unwrap().is_continue());
        }
        out
    }

    #[test]
    fn lost_and_late_datagrams_keep_the_timeline() {
        let out = copy(Kind::Iq, Format::Cs16, &[(5, 0, &[2, 0, 4, 0]), (7, 0, &[6, 0, 8, 0]), (6, 0, &[9, 0, 9, 0])]);
        assert_eq!(Format::Cf32.numbers(&out).collect::<Vec<_>>(), [1.0, 2.0, 0.0, 0.0, 3.0, 4.0]);
    }

    #[test]
    fn audio_comes_out_as_f32_with_one_zero_for_each_missed_sample() {
        let out = copy(Kind::Audio, Format::S16, &[(5, 0, &[2, 0, 4, 0]), (8, 0, &[6, 0])]);
        assert_eq!(Format::F32.numbers(&out).collect::<Vec<_>>(), [1.0, 2.0, 0.0, 3.0]);
    }

    #[test]
    fn halves_of_different_rows_are_not_joined() {
        let (stray, bin) = (&1f32.to_le_bytes(), &(-8f32).to_le_bytes());
        let out = copy(Kind::Spectrum, Format::F32, &[(0, 0, stray), (1, 1, stray), (2, 0, bin), (2, 1, bin)]);
        assert_eq!(String::from_utf8(out).unwrap(), "1970-01-01, 00:00:00, 100, 110, 5, 10, -4.00, -4.00\n");
    }
}
