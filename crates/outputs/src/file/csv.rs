//! Rows in rtl_power's columns: date, time, lowest and highest Hz, Hz a bin, samples, then dB for each bin.

use std::io::{self, Write};

use ozyd_protocols::frame::Frame;

/// Writes a row, or the part of one that `frame` carries.
pub fn write(frame: &Frame, out: &mut impl Write) -> io::Result<()> {
    let header = &frame.header;
    if header.first_bin == 0 {
        // Readers of these files join lines with equal times, so rows within a second need the fraction.
        let time = if header.interval.subsec_nanos() == 0 { "%F, %T" } else { "%F, %T%.6f" };
        let (low, span) = (header.frequency.as_f64(), header.rate.as_f64());
        let (step, samples) = (span / f64::from(header.bins), span * header.interval.as_secs_f64());
        write!(out, "{}, {low:.0}, {:.0}, {step}, {samples:.0}", header.utc.strftime(time), low + span)?;
    }
    frame.values().try_for_each(|dbfs| write!(out, ", {dbfs:.2}"))?;
    if header.first_bin as usize + frame.samples() == header.bins as usize {
        writeln!(out)?;
    }
    Ok(())
}
