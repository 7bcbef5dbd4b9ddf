//! Computed receivers, and the frames that carry audio back to the radio.

use ozyd_dsp::reference::{self, tone};
use ozyd_dsp::{ChainSpec, Complex64, Hz, Layout};

use crate::rig::{Run, decoded};
use crate::{Failure, Finding, Rig, db, difference};

type Formula = fn(Complex64, Complex64) -> Complex64;

/// Two receivers, and a chain on each receiver computed from them.
fn combining(rig: &Rig<'_>, expressions: &[&str]) -> Result<Run, Failure> {
    let mut run = rig.combining(Layout::ozy(2), Hz::new(48_000), expressions)?;
    for receiver in 2..2 + expressions.len() {
        run.add_chain(ChainSpec { receiver, ..ChainSpec::iq(Hz::new(1_000), 12_000) })?;
    }
    Ok(run)
}

pub fn expressions_against_plain_arithmetic(rig: &Rig<'_>) -> Result<Vec<Finding>, Failure> {
    let mut error = Finding::new("combine, against the f64 reference", -120.0, "dBFS");
    let deepest = format!("{}rx1{}", "rx2 / 90 - (".repeat(89), ")".repeat(89));
    let cases: [(&str, Formula); 10] = [
        ("rx1 - (0.6 + 0.3j) * rx2", |a, b| a - Complex64::new(0.6, 0.3) * b),
        ("rx3 + conj(-rx2)", |a, b| a - Complex64::new(0.6, 0.3) * b - b.conj()),
        ("rx1 / (rx2 + 3)", |a, b| a / (b + 3.0)),
        ("abs(rx1) * exp(j * arg(rx2)) / 2", |a, b| a.norm() * Complex64::cis(b.arg()) / 2.0),
        ("sqrt(rx1) * exp(rx2) / 4", |a, b| a.sqrt() * b.exp() / 4.0),
        ("min(re(rx1), im(rx2)) + j * max(im(rx1), 0.25)", |a, b| Complex64::new(a.re.min(b.im), a.im.max(0.25))),
        ("if(re(rx1) > 0.5, 0, if(im(rx1) <= re(rx2), rx1, rx2))", |a, b| {
            [[b, a][usize::from(a.im <= b.re)], Complex64::ZERO][usize::from(a.re > 0.5)]
        }),
        ("rx1 * (re(rx2) < 0) + rx2 * (im(rx2) >= 0) * (rx1 == rx1) * (rx1 != rx2)", |a, b| {
            a * f64::from(b.re < 0.0) + b * f64::from(b.im >= 0.0)
        }),
        // A division by zero in half the samples costs those samples, and no others.
        ("rx1 / (re(rx2) > 0)", |a, b| a * f64::from(b.re > 0.0)),
        (&deepest, |a, b| b / 90.0 - a),
    ];
    let mut run = combining(rig, &cases.map(|(text, _)| text))?;
    let frames = run.noise(0.1);
    let end = run.finish(&frames)? as i64;
    let [first, second] = [0, 1].map(|receiver| decoded(&run.geometry.layout, &frames, receiver));
    for (chain, (text, formula)) in run.chains.iter().zip(cases) {
        let input = |t| if (0..end).contains(&t) { formula(first(t), second(t)) } else { Complex64::ZERO };
        let expected = reference::chain(&chain.plan, input, chain.indices());
        error.see(db(difference(&chain.samples, &expected)), || format!("{text:.40}"));
    }
    Ok(vec![error])
}

pub fn a_matched_weight(rig: &Rig<'_>) -> Result<Vec<Finding>, Failure> {
    let mut left = Finding::new("combine: an interferer under a matched weight", -80.0, "dBc");
    let mut run = combining(rig, &["rx1 - (0.6 + 0.3j) * rx2"])?;
    let (layout, interferer) = (run.geometry.layout, |t| tone(Hz::new(2_345), Hz::new(48_000), t) * 0.5);
    let mut frames = run.pack(0.1, interferer);
    for row in 0..frames.len() / layout.frame_bytes * layout.rows {
        layout.encoding.encode(interferer(row as i64) * Complex64::new(0.6, 0.3), &mut frames[layout.offset(row, 0)..]);
    }
    run.finish(&frames)?;
    let samples = &run.chains[0].samples;
    left.see(db(difference(samples, &vec![Complex64::ZERO; samples.len()]) / (0.25 * 0.45)), String::new);
    Ok(vec![left])
}

pub fn headphone_frames(rig: &Rig<'_>) -> Result<Vec<Finding>, Failure> {
    let mut wrong = Finding::new("headphone frames: wrong rows", 0.0, "");
    let levels =
        [(0.5, [0x40, 0]), (-1.0 / 32_768.0, [0xff, 0xff]), (9.0, [0x7f, 0xff]), (-9.0, [0x80, 0]), (f32::NAN, [0, 0])];
    let audio: Vec<_> = levels.iter().map(|&(level, _)| level).cycle().take(100 * 63).collect();
    let (mut frames, mut run) = (vec![0xaa; 100 * 512], rig.ozy(48_000)?);
    run.push(&run.noise(0.1))?;
    run.engine.pack_headphones(&audio, &mut frames)?;
    let mut expected = levels.iter().map(|&(_, [high, low])| [high, low, high, low, 0, 0, 0, 0]).cycle();
    let differs = |&(number, row): &(usize, &[u8; 8])| {
        Some(*row) != if number % 64 == 0 { Some([0; 8]) } else { expected.next() }
    };
    wrong.see(frames.as_chunks().0.iter().enumerate().filter(differs).count() as f64, String::new);
    Ok(vec![wrong])
}
