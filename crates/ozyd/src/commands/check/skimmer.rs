//! What `ozyd check` says about skimmers.

use std::fmt::Display;

use ozyd_config::{LeftOut, SkimmerConfig, SkimmingConfig, SlotsConfig};
use ozyd_dsp::Hz;
use ozyd_skimmer::find_decoders;

/// Each line with its label.
pub fn details(config: &SkimmingConfig, skimmer: &SkimmerConfig) -> Vec<(String, String)> {
    let mut lines = Vec::new();
    let mut line = |label: &dyn Display, text: String| lines.push((label.to_string(), text));
    line(&"source", skimmer.slots[0].source.clone());
    for band in skimmer.slots.chunk_by(|a, b| a.band == b.band) {
        let dials = list(band, |slots: &SlotsConfig| format!("{} at {}", slots.mode, Hz::new(slots.dial)));
        line(&band[0].band, dials + &band[0].only_by.map(|(_, by)| format!(", by {by}")).unwrap_or_default());
    }
    for alike in skimmer.left_out.chunk_by(|a, b| (a.band, a.why) == (b.band, b.why)) {
        let at = |left: &LeftOut| left.dial.map(|dial| format!(" at {}", Hz::new(dial))).unwrap_or_default();
        let modes = list(alike, |left| format!("{}{}", left.mode, at(left)));
        line(&"left out", format!("{} {modes}: {}", alike[0].band, alike[0].why));
    }
    if let Some((_, now)) = config.placed_for.filter(|_| skimmer.slots.iter().any(|slots| slots.only_by.is_some())) {
        line(&"receivers", format!("move at sunrise and sunset; it is {now} now"));
    }
    let decoders = match (find_decoders(skimmer.slots.iter().map(|slots| slots.mode)), &config.farm) {
        (Ok(()), None) => "on this machine".into(),
        (Err(missing), None) => format!("warning: {missing}"),
        (Ok(()), Some(farm)) => format!("the workers on {farm}, or this machine while none answers"),
        (Err(missing), Some(farm)) => format!("only the workers on {farm}; this machine {missing}"),
    };
    line(&"decoders", decoders);
    line(&"store", format!("{}, for {} d", config.store.display(), config.keep.as_secs_f32() / 86_400.0));
    for report in &skimmer.reports {
        let public =
            if report.is_public() { ", a public service, which gets only what a live radio hears" } else { "" };
        line(&"report", format!("{report}{public}"));
    }
    lines
}

fn list<T>(items: &[T], text: impl Fn(&T) -> String) -> String {
    Vec::from_iter(items.iter().map(text)).join(", ")
}
