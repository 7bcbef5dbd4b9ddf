//! Centres for a radio whose table gives none.

mod arrange;
mod fit;
mod keep;
mod wants;

use arrange::{Arrangement, Receivers};
use fit::Placed;
use ozyd_dsp::{Geometry, Hz, Latency, Layout};
use ozyd_sources::Settings;
use wants::WantedChain;

use super::context::Context;
use super::skimmer::SkimmerTable;
use crate::document::Table;
use crate::error::{Mistake, Result};

/// A radio's centre can end up this far from the one asked for.
const TUNING_STEP: Hz = Hz::new(1);
const MOST_NAMED: usize = 8;
/// What `"all"` counts on until a board is named. A radio with fewer than it is asked for does not start.
const USUAL_RECEIVERS: usize = 4;

/// The tables that want something of one source.
pub struct Wanting<'a> {
    pub chains: Vec<&'a (&'a str, Table<'a>)>,
    pub skimmers: Vec<&'a SkimmerTable<'a>>,
}

/// Fills in the centres of a radio that has none.
pub fn complete(
    name: &str,
    settings: &mut Settings,
    table: &Table,
    wanting: &Wanting,
    latency: Latency,
    context: &mut Context,
) -> Result<()> {
    let Some((&mut sample_rate, _)) = settings.tuning_mut().filter(|(_, centers)| centers.is_empty()) else {
        return Ok(());
    };
    let (spares, adcs) = settings.radio().map_or((0, 0), |radio| (radio.spare_receivers, radio.adc.len()));
    let mut wants = wants::of_chains(&wanting.chains)?;
    if wants.is_empty() && wanting.skimmers.is_empty() {
        let fixed = ["output", "combine", "archive"].into_iter().find(|key| table.get(key).is_some());
        return fixed.filter(|_| matches!(settings, Settings::Soapy(_))).map_or(Ok(()), |key| Err(roaming(table, key)));
    } else if adcs > 1 {
        return Err(table.mistake("adc", "a list of ADCs needs a list of centres", "add `center`, or give one ADC"));
    }
    let attempt = |rate: Hz, center: Hz| {
        let mut trial = settings.clone();
        let (sample_rate, centers) = trial.tuning_mut().expect("it is a radio");
        (*sample_rate, *centers) = (rate, vec![center]);
        trial.describe()
    };
    let (running, now) = (context.running_source(name), context.sun.map(|(_, now)| now));
    let receivers_at = |rate: Hz| {
        let input = attempt(rate, Hz::ZERO).map_err(|error| table.mistake(error.key, error.problem, error.fix))?;
        let most = input.capabilities.expect("it is a radio").most_receivers;
        let reach = |layout| Geometry::new(layout, input.rate, latency).map(|geometry| geometry.coverage()[1]);
        let reaches = (1..=most).map(Layout::ozy).chain([input.layout]).filter_map(|layout| reach(layout).ok());
        let reach = reaches.chain(input.usable_offset).min().unwrap_or_default() - TUNING_STEP;
        Ok::<_, Mistake>(Receivers { reach, free: most - spares, running, now })
    };
    let check_tunable = |want: &WantedChain, center: Hz| {
        let cause = format!("the radio cannot receive {}", want.frequency);
        attempt(sample_rate, center).map(drop).map_err(|error| want.table.mistake(want.key, cause, error.fix))
    };

    let (receivers, mut optional) = (receivers_at(sample_rate)?, Vec::new());
    for (skimmer, dial) in wanting.skimmers.iter().flat_map(|&it| it.dials.iter().map(move |dial| (it, dial))) {
        let want = wants::of_dial(skimmer, dial);
        match (check_tunable(&want, want.frequency), dial.named_by) {
            (tunable, Some(_)) => wants.push(tunable.map(|()| want)?),
            (Ok(()), None) => optional.push(want),
            (Err(_), None) => _ = context.unplaced.insert(want.name.into(), "the radio cannot tune there"),
        }
    }
    let is_unknown = matches!(&*settings, Settings::Hpsdr(hpsdr) if hpsdr.board.is_none());
    let usual = is_unknown.then(|| USUAL_RECEIVERS.saturating_sub(spares).max(1));
    add_what_fits(&mut wants, optional, receivers, usual, context);

    let Arrangement { placed, moves_with_the_sun } = receivers.arrange(&wants);
    placed
        .iter()
        .try_for_each(|one| one.bands.first().map_or(Ok(()), |&want| check_tunable(&wants[want], one.center)))?;
    if placed.len() > receivers.free {
        let mut faster = (1..=5).map(|doublings| sample_rate * (1 << doublings));
        let enough = faster.find(|&rate| receivers_at(rate).is_ok_and(|it| it.arrange(&wants).placed.len() <= it.free));
        let fits_afresh = receivers.suffice_for(&wants);
        return Err(too_many(&wants, placed, receivers.free, enough, spares, fits_afresh));
    }
    context.moving_sources.extend(moves_with_the_sun.then(|| name.into()));
    *settings.tuning_mut().expect("it is a radio").1 = placed.iter().map(|placed| placed.center).collect();
    Ok(())
}

/// For what needs a receiver that stays where it is, on a source whose window follows a listener.
pub fn roaming(table: &Table, key: &str) -> Mistake {
    let cause = "this needs a fixed centre, but with no `center` and no chain the radio follows a listener";
    table.mistake(key, cause, "give the source a `center`")
}

/// Takes the `optional` ones in their order, on no more receivers than the `usual` number or than `wants` need anyway.
fn add_what_fits<'a>(
    wants: &mut Vec<WantedChain<'a>>,
    optional: Vec<WantedChain<'a>>,
    receivers: Receivers,
    usual: Option<usize>,
    context: &mut Context,
) {
    if optional.is_empty() {
        return;
    }
    let suffice = |&free: &usize| Receivers { free, ..receivers }.suffice_for(wants);
    let (free, why) = match usual.and_then(|usual| (usual..receivers.free).find(suffice)) {
        Some(free) => (free, "no receiver is left; with the source's `board` named, ozyd uses all that it has"),
        None => (receivers.free, "no receiver is left"),
    };
    for want in optional {
        wants.push(want);
        if !(Receivers { free, ..receivers }).suffice_for(wants) {
            wants.pop();
            context.unplaced.insert(want.name.into(), why);
        }
    }
}

/// Names the chains on the receivers that serve the fewest.
fn too_many(
    wants: &[WantedChain],
    mut placed: Vec<Placed>,
    free: usize,
    enough: Option<Hz>,
    spares: usize,
    fits_afresh: bool,
) -> Mistake {
    placed.sort_by_key(|placed| std::cmp::Reverse(placed.bands.len()));
    let left_out: Vec<_> = placed[free..].iter().flat_map(|placed| &placed.bands).map(|&band| &wants[band]).collect();
    let mut names: Vec<_> =
        left_out.iter().take(MOST_NAMED).map(|want| format!("chain.{} at {}", want.name, want.frequency)).collect();
    names.extend((left_out.len() > MOST_NAMED).then(|| format!("{} more", left_out.len() - MOST_NAMED)));
    let cause = format!(
        "the chains need {} receivers and the radio has {free} for them, which leaves out {}",
        placed.len(),
        names.join(", ")
    );
    let fixes = [
        fits_afresh.then(|| "restart ozyd, which may move the receivers of unchanged chains".into()),
        enough.map(|rate| format!("set sample_rate = \"{rate}\"")),
        (placed.len() <= free + spares).then(|| format!("set spare_receivers = {}", free + spares - placed.len())),
        Some("move those chains to another radio".into()),
    ];
    left_out[0].table.mistake(left_out[0].key, cause, fixes.into_iter().flatten().collect::<Vec<_>>().join(", or "))
}
