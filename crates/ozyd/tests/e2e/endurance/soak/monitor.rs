//! What an operator would see: `/healthz`, and what the process holds.

use serde_json::Value;

use super::{RADIO_RATE, RATE};
use crate::endurance::Station;
use crate::endurance::audit::Stretches;
use crate::endurance::usage::Usage;

pub const DOWN: &str = "source.hf source down";
pub const PAUSED: &str = "chain.a output paused";
/// These two are listed for five seconds after the loss, too.
pub const LOSING: &str = "source.hf source losing";
pub const NOT_RECORDING: &str = "chain.a output losing";
/// About five minutes.
const WARM_UP_LOOKS: usize = 1200;

#[derive(Default)]
pub struct Monitor {
    looks: Vec<Look>,
    /// In the radio's samples. The metric starts afresh with each restart.
    pub socket_overflow: u64,
    last_overflow: u64,
}

struct Look {
    /// How far the source had come, in samples of the chain.
    index: u64,
    faults: Vec<String>,
    usage: Usage,
}

impl Monitor {
    /// Returns the index.
    pub fn look(&mut self, station: &Station) -> u64 {
        let (metrics, (status, body)) = (station.metrics(), station.get("/healthz"));
        let words = |fault: &Value| ["owner", "stage", "state"].map(|key| fault[key].as_str().unwrap()).join(" ");
        let body: Value = serde_json::from_str(&body).unwrap();
        let faults: Vec<_> = body["faults"].as_array().unwrap().iter().map(words).collect();
        assert_eq!(status, if faults.is_empty() { 200 } else { 503 });
        assert!(
            faults.iter().all(|fault| [DOWN, PAUSED, LOSING, NOT_RECORDING].contains(&fault.as_str())),
            "{faults:?}"
        );
        let overflow = metrics.sum("socket_overflow_samples_total") as u64;
        self.socket_overflow += overflow.saturating_sub(std::mem::replace(&mut self.last_overflow, overflow));
        let index = metrics.sum("samples_total") as u64 * (RATE / RADIO_RATE);
        assert!(self.looks.last().is_none_or(|last| last.index <= index), "the count of samples went back to {index}");
        self.looks.push(Look { index, faults, usage: Usage::of(&station.daemon) });
        index
    }

    pub fn is_well(&self) -> bool {
        self.looks.last().is_some_and(|look| look.faults.is_empty())
    }

    /// `fault` was listed only beside what it `explains`, and in each stretch that it `caused` for over 6 s.
    pub fn assert_truthful(&self, fault: &str, explains: &Stretches, caused: &Stretches) {
        let is_listed = |look: &&Look| look.index > 0 && look.faults.iter().any(|listed| listed == fault);
        let listed: Vec<_> = self.looks.iter().filter(is_listed).map(|look| look.index).collect();
        println!("/healthz listed `{fault}` in {} of {} answers", listed.len(), self.looks.len());
        let seconds = if [LOSING, NOT_RECORDING].contains(&fault) { 7 } else { 2 };
        for index in &listed {
            assert!(explains.within(&(index.saturating_sub(seconds * RATE)..index + RATE)) > 0, "`{fault}` at {index}");
        }
        for stretch in caused.0.iter().filter(|stretch| stretch.end - stretch.start > 6 * RATE) {
            assert!(listed.iter().any(|index| stretch.contains(index)), "no `{fault}` in {stretch:?}");
        }
    }

    /// The last sixth must come down to what the warm-up had at most.
    pub fn assert_flat(&self) {
        type Measure = fn(&Usage) -> usize;
        let measures: [(&str, Measure, f64); 3] = [
            ("resident KiB", |usage| usage.resident_kib as usize, 1.25),
            ("descriptors", |usage| usage.descriptors, 1.0),
            ("threads", |usage| usage.threads, 1.0),
        ];
        for (name, measure, slack) in measures {
            let values: Vec<_> = self.looks.iter().map(|look| measure(&look.usage)).collect();
            let range = |values: &[usize]| *values.iter().min().unwrap()..=*values.iter().max().unwrap();
            let sixths: Vec<_> = values.chunks(values.len().div_ceil(6)).map(range).collect();
            println!("{name}, in each sixth: {sixths:?}");
            let warm = range(&values[..(2 * values.len() / 3).min(WARM_UP_LOOKS)]);
            assert!(*sixths[5].start() as f64 <= slack * *warm.end() as f64, "{name}");
        }
    }
}
