//! Levels, skirts and averaging of spectra.

use ozyd_dsp::reference::{self, tone};
use ozyd_dsp::{Complex64, Encoding, Hz, Layout};

use crate::finding::db;
use crate::rig::{Spectrum, decoded};
use crate::{Failure, Finding, Rig};

pub fn tones_anywhere_in_a_bin(rig: &Rig<'_>) -> Result<Vec<Finding>, Failure> {
    let mut level = Finding::new("spectrum: a tone's level, off by", 0.1, "dB");
    let mut skirts = Finding::new("spectrum: three bins from a tone, and beyond", -120.0, "dBc");
    let complex = (0..8).map(|n| (Layout::ozy(1), -61_000.0 + 17_011.7 * f64::from(n)));
    for (layout, frequency) in complex.chain([(Layout::bare(Encoding::S16, 1), 30_111.0)]) {
        let mut run = rig.source(layout, Hz::new(192_000))?;
        for bins in [64, 375, 1024, 4096] {
            run.add_spectrum(0, bins, 100)?;
        }
        run.finish(&run.pack(0.3, |t| tone(Hz::from_f64(frequency), run.geometry.rate, t) * 0.99))?;
        for spectrum in &run.spectra {
            let (plan, row) = (&spectrum.plan, spectrum.rows.get(&1).ok_or("a row is missing")?);
            let place = (frequency - plan.first_offset().as_f64()) / plan.bin_width();
            let case = || format!("at bin {place:.2} of {}", plan.spec.bins);
            level.see((f64::from(row[place.round() as usize]) - db(0.99 * 0.99)).abs(), case);
            // Sixteen bits have a floor of their own.
            for (_, &bin) in row
                .iter()
                .enumerate()
                .filter(|&(bin, _)| (bin as f64 - place).abs() >= 2.5 && !layout.encoding.is_real())
            {
                skirts.see(bin.into(), case);
            }
        }
    }
    Ok(vec![level, skirts])
}

pub fn every_sample_counts(rig: &Rig<'_>) -> Result<Vec<Finding>, Failure> {
    let mut weight = Finding::new("spectrum: a click's weight varies with its time", 0.1, "dB");
    let mut run = rig.ozy(48_000)?;
    run.add_spectrum(0, 256, 100)?;
    // One click in each row, each a little later in it.
    let end = run.finish(&run.pack(4.0, |t| Complex64::from(f64::from(t % 4_813 == 1_000) * 0.9)))?;
    let Spectrum { plan, rows, .. } = &run.spectra[0];
    let expected = db(0.81 * plan.noise_bandwidth() / 48e3 / 4_800.0);
    for row in 0..end / 4_800 {
        let bins = rows.get(&row).ok_or("a row is missing")?;
        weight.see((f64::from(bins[100]) - expected).abs(), || format!("row {row}"));
    }
    Ok(vec![weight])
}

pub fn rows_against_the_reference(rig: &Rig<'_>) -> Result<Vec<Finding>, Failure> {
    let mut error = Finding::new("spectrum of noise, against the f64 reference", 0.001, "dB");
    let mut count = Finding::new("spectrum: rows missing or added", 0.0, "");
    let mut run = rig.source(Layout::ozy(2), Hz::new(384_000))?;
    for (receiver, bins, milliseconds) in [(0, 16, 1), (1, 360, 7), (0, 4096, 100), (1, 50_000, 150)] {
        run.add_spectrum(receiver, bins, milliseconds)?;
    }
    let frames = run.noise(0.33);
    let end = run.finish(&frames)?;
    for Spectrum { plan, rows, .. } in &run.spectra {
        let case = || format!("{} bins every {:?}", plan.spec.bins, plan.spec.interval);
        let (whole, begun) = (plan.row_at(end), u64::from(plan.frames_before(plan.row_at(end), end) > 0));
        count.see(f64::from(!rows.keys().copied().eq(0..whole + begun)), case);
        for (&row, bins) in rows.range(..whole).step_by(rows.len() / 3 + 1) {
            for bin in [0, bins.len() / 3, bins.len() - 1] {
                let power =
                    reference::spectrum_bin(plan, decoded(&run.geometry.layout, &frames, plan.spec.receiver), row, bin);
                error.see((f64::from(bins[bin]) - db(power)).abs(), case);
            }
        }
    }
    Ok(vec![error, count])
}
