//! Checks what a job of the whole daemon has written.

use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::FileExt;

use anyhow::{Context, Result, bail, ensure};
use ozyd_audio::{Gain, Stage};
use ozyd_config::{ChainConfig, OutputConfig, SourceConfig};
use ozyd_datasheet::{db, decoded};
use ozyd_dsp::{narrowed, reference};
use ozyd_formats::read::read_wav;
use ozyd_formats::sigmf::SampleEvent;
use ozyd_outputs::file::Contents;
use ozyd_protocols::Format;

/// The output samples that are compared. They lie within one slice of the AGC, whose gain hardly changes there.
const COMPARED: Range<u64> = 6010..6026;
/// The output samples on either side of those that a demodulator needs for its slices and its filter.
const MARGIN: u64 = 110;
/// That of 16-bit audio.
const WAV_HEADER_BYTES: u64 = 44;

/// Every file must be whole, as long as the others and at least `seconds` long, and have no gap. The first and the last
/// must agree with the f64 reference.
pub fn files(source: &SourceConfig, noise: &[u8], seconds: f64) -> Result<()> {
    let mut length = None;
    for (position, chain) in source.chains.iter().enumerate() {
        let mut check = || {
            let (file, start, format, samples) = open(chain)?;
            ensure!(samples as f64 >= seconds * chain.info.rate.as_f64(), "it has only {samples} samples");
            ensure!(samples == *length.get_or_insert(samples), "it is not as long as the others");
            if position == 0 || position + 1 == source.chains.len() {
                let mut bytes = vec![0; COMPARED.count() * format.sample_bytes()];
                file.read_exact_at(&mut bytes, start + COMPARED.start * format.sample_bytes() as u64)?;
                compare(
                    source,
                    chain,
                    noise,
                    format.numbers(&bytes).map(|number| number / format.full_scale()).collect(),
                )?;
            }
            Ok(())
        };
        check().with_context(|| format!("the file of {}", chain.info))?;
    }
    Ok(())
}

/// With the byte at which its samples start, their format and their count.
fn open(chain: &ChainConfig) -> Result<(File, u64, Format, u64)> {
    let [OutputConfig::File(output)] = &chain.outputs[..] else { bail!("it has no file") };
    let (file, format) = (File::open(output.path.at(Default::default()))?, output.contents.format());
    let (start, bytes) = if let Contents::Wav(_) = output.contents {
        let (stated, bytes) = read_wav(&file, None)?;
        ensure!(stated.repairs.is_empty(), "it is not whole: {:?}", stated.repairs);
        ensure!(stated.events.iter().all(|&(_, event)| event != SampleEvent::Gap), "it has a gap");
        (WAV_HEADER_BYTES, bytes)
    } else {
        (0, file.metadata()?.len())
    };
    Ok((file, start, format, bytes / format.sample_bytes() as u64))
}

/// The demodulator runs on the reference's I/Q. Where an AGC has set the level, only the shape can be compared.
fn compare(source: &SourceConfig, chain: &ChainConfig, noise: &[u8], written: Vec<f32>) -> Result<()> {
    let factor = (chain.plan.rate().as_f64() / chain.info.rate.as_f64()) as u64;
    let inputs = factor * (COMPARED.start - MARGIN)..factor * (COMPARED.end + MARGIN);
    let iq =
        reference::chain(&chain.plan, decoded(&source.input.layout, noise, 0), inputs.start as i64..inputs.end as i64);
    let (iq, mut plan, mut buffer) = (Vec::from_iter(iq.into_iter().map(narrowed)), chain.stage.clone(), Vec::new());
    let (has_agc, parts) = (plan.gain.take() == Some(Gain::Auto), plan.parts());
    let (first, values) = Stage::new(plan).process(inputs.start, &iq, false, &mut buffer);
    let expected = &values[parts * (COMPARED.start - first) as usize..][..written.len()];
    let dot = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(a, b)| f64::from(a * b)).sum::<f64>();
    let gain = if has_agc { (dot(&written, &written) / dot(expected, expected)).sqrt() as f32 } else { 1.0 };
    let errors: Vec<_> = written.iter().zip(expected).map(|(written, expected)| written - gain * expected).collect();
    let error = db(dot(&errors, &errors) / dot(&written, &written));
    ensure!(error < if has_agc { -30.0 } else { -60.0 }, "it is {error:.0} dB from the reference");
    Ok(())
}
