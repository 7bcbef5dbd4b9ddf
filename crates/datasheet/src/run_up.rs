//! What starts from the ring's past: a chain that joins late, and a back end that takes over.

use ozyd_dsp::{ChainSpec, Hz};

use crate::finding::{db, difference};
use crate::rig::{Run, assorted_chains};
use crate::{Failure, Finding, Rig};

const RATE: usize = 192_000;
/// About a tenth of a second of an Ozy's frames.
const PART_BYTES: usize = 301 * 512;

fn run_with_history(rig: &Rig<'_>) -> Result<(Run, Vec<ChainSpec>), Failure> {
    let mut run = rig.keeping(2 * RATE).ozy(RATE as i64)?;
    let mut specs = assorted_chains(&run.geometry).to_vec();
    specs.push(ChainSpec { passband: [Hz::new(-250), Hz::new(250)], transition: Hz::new(50), ..specs[0] });
    specs.iter().try_for_each(|&spec| run.add_chain(spec).map(drop))?;
    run.add_spectrum(0, 1000, 30)?;
    run.add_spectrum(0, 500, 250)?;
    run.add_spectrum(0, 16, 1500)?;
    Ok((run, specs))
}

pub fn chains_primed_from_the_ring(rig: &Rig<'_>) -> Result<Vec<Finding>, Failure> {
    let mut waited = Finding::new("samples that a primed chain waits for", 0.0, "");
    let mut differing = Finding::new("values that priming changes, in any stream", 0.0, "");
    let mut partly = Finding::new("a partly primed chain, against one that ran", -130.0, "dBFS");
    let ((mut quiet, specs), (mut busy, _)) = (run_with_history(rig)?, run_with_history(rig)?);
    let frames = quiet.noise(1.6);
    quiet.finish(&frames)?;

    let (early, late) = frames.split_at(3 * PART_BYTES);
    let (mut parts, mut due) = (late.chunks(PART_BYTES), Vec::new());
    busy.push(early)?;
    busy.engine.allow_priming(1000.0);
    for (number, (&spec, part)) in specs.iter().zip(&mut parts).enumerate() {
        due.push(busy.chains[number].indices().end);
        busy.add_chain(spec)?;
        busy.push(part)?;
    }
    for (budget, part) in [0.2, 0.4, 0.8].into_iter().zip(&mut parts) {
        busy.engine.allow_priming(budget);
        busy.add_chain(specs[specs.len() - 1])?;
        busy.push(part)?;
    }
    busy.finish(&parts.flatten().copied().collect::<Vec<_>>())?;

    let (exact, hurried) = busy.chains.split_at(2 * specs.len());
    for (chain, model) in exact.iter().zip(quiet.chains.iter().cycle()) {
        differing.see(f64::from(difference(&chain.samples, model.at(chain.indices())) != 0.0), || chain.describe());
    }
    for (spectrum, model) in busy.spectra.iter().zip(&quiet.spectra) {
        differing.see(f64::from(spectrum.rows != model.rows), || "a spectrum".into());
    }
    for (chain, due) in exact[specs.len()..].iter().zip(due) {
        waited.see((chain.indices().start - due).abs() as f64, || chain.describe());
    }
    for chain in hurried {
        let model = quiet.chains[specs.len() - 1].at(chain.indices());
        partly.see(db(difference(&chain.samples, model)), || chain.describe());
    }
    Ok(vec![waited, differing, partly])
}

pub fn a_change_of_back_end(rig: &Rig<'_>) -> Result<Vec<Finding>, Failure> {
    let mut chains = Finding::new("a chain, changed by a change of back end", -140.0, "dBFS");
    let mut rows = Finding::new("a row, changed by a change of back end", 0.001, "dB");
    let mut shortened = Finding::new("a long row that lost its start, off by", 0.1, "dB");
    let ((mut quiet, _), (mut changing, _)) = (run_with_history(rig)?, run_with_history(rig)?);
    let (frames, mut blanks) = (quiet.noise(1.6), Vec::new());
    quiet.finish(&frames)?;

    for part in frames.chunks(3 * PART_BYTES) {
        changing.push_and_take_one_block(part)?;
        blanks.extend(changing.engine.change_backend(rig.backend(&changing)?).blanks);
    }
    changing.finish(&[])?;

    for (chain, model) in changing.chains.iter().zip(&quiet.chains) {
        chains.see(db(difference(&chain.samples, &model.samples)), || chain.describe());
    }
    for (spectrum, model) in changing.spectra.iter().zip(&quiet.spectra) {
        let interval = spectrum.plan.spec.interval;
        let is_blanked = blanks.iter().any(|(id, _)| *id == spectrum.id);
        let finding = if is_blanked { &mut shortened } else { &mut rows };
        let pairs = spectrum.rows.values().flatten().zip(model.rows.values().flatten());
        let worst = pairs.map(|(level, model)| f64::from(level - model).abs()).fold(0.0, f64::max);
        let worst = if spectrum.rows.keys().eq(model.rows.keys()) { worst } else { f64::INFINITY };
        finding.see(worst, || format!("rows of {interval:?}"));
    }
    Ok(vec![chains, rows, shortened])
}
