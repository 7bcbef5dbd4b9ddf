//! Adds up what the clients and the files got, against one another and against what the daemon says.

use std::ops::Range;

use super::clients::Digest;
use super::disk::Disk;
use super::{RADIO_RATE, RATE, Soak, wire};
use crate::endurance::Metrics;
use crate::endurance::audit::{Audit, Stretches};

const PER_RADIO_SAMPLE: u64 = RATE / RADIO_RATE;

/// `metrics` were taken one after the other.
pub fn source(witness: &Audit, metrics: &[Metrics; 2], sim_log: &str, soak: &Soak, reboots: usize) {
    let Audit { span, gaps, outages, phase_breaks, checked, .. } = witness;
    let (losses, count) = (wire::losses(witness, sim_log), gaps.0.len());
    println!("samples {span:?}: {checked} match the tone, {} are in {count} gaps", gaps.total());
    println!("{} outages of {} samples; {} phase breaks", outages.0.len(), outages.total(), phase_breaks.len());
    let overrun = metrics[1].sum("lost_samples_total{source=\"hf\",cause=\"overrun\"}") as u64;
    let [overflow, overrun] = [soak.monitor.socket_overflow, overrun].map(|samples| samples * PER_RADIO_SAMPLE);
    println!("between breaks: {losses:?}; the daemon blames its socket for {overflow} and its engine for {overrun}");
    assert!(span.start == 0 && witness.missed.total() == 0 && *checked > span.end / 3);
    assert!(gaps.0.iter().any(|gap| gap.end - gap.start > 10 * RATE));
    assert!(losses.by_the_simulator > 0 && losses.otherwise <= overflow + overrun);
    assert!(phase_breaks.len() <= reboots + soak.restarts as usize);

    let [least, most] =
        metrics.each_ref().map(|it| gaps.within(&(0..it.sum("samples_total") as u64 * PER_RADIO_SAMPLE)));
    let counted = metrics[0].sum("lost_samples_total") as u64 * PER_RADIO_SAMPLE;
    println!("/metrics counted {counted} as lost when {least} to {most} had been marked");
    assert!((least..=most).contains(&counted));
}

/// What it got is marked as the witness's was. Returns what it did not get, outages aside.
#[track_caller]
fn assert_marked_alike(witness: &Audit, other: &Audit) -> Stretches {
    let got = between(&other.missed, &other.span);
    for stretch in &got.0 {
        assert_eq!(other.gaps.within(stretch), witness.gaps.within(stretch), "in {stretch:?}");
    }
    let is_told = |index: &&u64| got.within(&(**index..**index + 1)) == 0 || other.phase_breaks.contains(index);
    assert_eq!(witness.phase_breaks.iter().find(|index| !is_told(index)), None);
    Stretches(other.missed.0.iter().flat_map(|missed| between(&witness.outages, missed).0).collect())
}

/// The parts of `span` that are in none of `holes`.
fn between(holes: &Stretches, span: &Range<u64>) -> Stretches {
    let holes = holes.0.iter().filter(|hole| hole.start < span.end && span.start < hole.end);
    let edges: Vec<_> =
        [span.start].into_iter().chain(holes.flat_map(|it| [it.start, it.end])).chain([span.end]).collect();
    Stretches(edges.chunks(2).map(|pair| pair[0]..pair[1]).filter(|part| !part.is_empty()).collect())
}

pub fn framed_clients(witness: &Audit, clients: &[Audit; 3], metrics: &Metrics) {
    let missed = clients.each_ref().map(|client| assert_marked_alike(witness, client).total());
    let counted = metrics.sum("skipped_samples_total{to=\"client\"}") as u64;
    println!("slow clients missed {missed:?}; /metrics counted {counted}");
    assert!(missed.iter().all(|&samples| samples > 0) && missed.iter().sum::<u64>() == counted);
}

pub fn raw_clients(witness: &Digest, [prompt, stuck]: &[Digest; 2], metrics: &Metrics, soak: &Soak) {
    let cut_off = metrics.sum("disconnected_clients_total") as usize;
    println!("raw clients got {} and {} samples; {cut_off} were disconnected", prompt.length / 2, stuck.length / 2);
    for client in [prompt, stuck] {
        let (_partial, whole) = client.sums.split_last().unwrap();
        assert_eq!(whole.iter().zip(&witness.sums).position(|(theirs, ours)| theirs != ours), None);
    }
    assert!(prompt.sums.len() + 1 >= witness.sums.len() && cut_off == 1 + soak.stuck.len());
}

/// Returns what is in no file, outages aside.
pub fn recordings(witness: &Audit, Disk { audit, files, .. }: &Disk, log: &str) -> Stretches {
    let unrecorded = assert_marked_alike(witness, audit);
    let logged: u64 = log.split_once("chain.a: in all, ").unwrap().1.split(' ').next().unwrap().parse().unwrap();
    println!("{files} files span {:?}, and lack {}; the log says {logged}", audit.span, unrecorded.total());
    assert_eq!((&audit.span, unrecorded.total()), (&witness.span, logged));
    unrecorded
}
