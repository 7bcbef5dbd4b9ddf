//! Matches the gaps in a stream with the packets that the simulator says it lost.

use std::ops::Range;

use super::{RADIO_RATE, RATE};
use crate::endurance::audit::{Audit, Stretches};

/// Samples of the chain in a packet of Protocol 1 with one receiver.
const PACKET: u64 = 126 * RATE / RADIO_RATE;
/// The radio's streams each count from zero, so they are laid this far apart.
const APART: u64 = 1 << 40;

/// In samples of the chain, and leaving out what borders on a phase break.
#[derive(Debug, Default)]
pub struct Losses {
    pub by_the_simulator: u64,
    pub otherwise: u64,
}

pub fn losses(audit: &Audit, sim_log: &str) -> Losses {
    let mut lost = Stretches::default();
    for (number, stream) in (1..).zip(sim_log.split("streaming to")) {
        for seconds in stream.split("lost the packet at ").skip(1).filter_map(|rest| rest.split_once(" s")) {
            let sample = (seconds.0.parse::<f64>().unwrap() * RADIO_RATE as f64).round() as u64;
            let start = number * APART + sample * (RATE / RADIO_RATE);
            lost.add(start..start + PACKET);
        }
    }
    let (edges, mut losses) = ([&[0], &audit.phase_breaks[..], &[audit.span.end]].concat(), Losses::default());
    for edge in edges.windows(2) {
        let gaps = audit.gaps.0.iter().filter(|gap| edge[0] < gap.start && gap.end < edge[1]);
        let gaps = Stretches(gaps.cloned().collect());
        let shifts = gaps.0.iter().take(4).flat_map(|gap| lost.0.iter().map(|loss| loss.start - gap.start));
        let most = shifts.filter_map(|shift| explained(&gaps, &lost, shift)).max().unwrap_or(0);
        losses.by_the_simulator += most;
        losses.otherwise += gaps.total() - most;
    }
    losses
}

/// How much of `gaps` was `lost`, whose count is `shift` ahead; or `None` if a lost sample would be in no gap.
fn explained(gaps: &Stretches, lost: &Stretches, shift: u64) -> Option<u64> {
    let shifted = |range: &Range<u64>| range.start + shift..range.end + shift;
    let all = lost.within(&shifted(&(gaps.0.first()?.start..gaps.0.last()?.end)));
    (gaps.0.iter().map(|gap| lost.within(&shifted(gap))).sum::<u64>() == all).then_some(all)
}
