//! Where each receiver was tuned in a folder's recordings.

use std::cmp::Reverse;

use ozyd_dsp::Hz;

use super::part::{Part, span};
use crate::ReceiverId;

/// The centre that each receiver had for longest, and then all their others, the longest first. `parts` are dated and in
/// order, unless their centres are all the same.
pub(super) fn centers(parts: &[Part], warnings: &mut Vec<String>) -> (Vec<Hz>, Vec<(ReceiverId, Hz)>) {
    let (mut usual, mut others) = (Vec::new(), Vec::new());
    for receiver in 0..parts[0].centers.len() {
        let mut at_each: Vec<_> = parts.iter().collect();
        at_each.sort_by_key(|part| part.centers[receiver]);
        let at_each = at_each.chunk_by(|a, b| a.centers[receiver] == b.centers[receiver]);
        let mut tunings: Vec<_> = at_each
            .map(|parts| {
                let samples = parts.iter().map(|part| part.samples()).fold(0, u64::saturating_add);
                (Reverse(samples), ReceiverId(receiver), parts[0].centers[receiver], span(parts.iter().copied()))
            })
            .collect();
        tunings.sort_by_key(|&(samples, ..)| samples);
        usual.push(tunings.remove(0).2);
        others.extend(tunings);
    }
    others.sort_by_key(|&(samples, ..)| samples);
    warnings.extend(others.iter().map(|&(_, receiver, center, [from, to])| {
        let usual = usual[receiver.0];
        format!(
            "{receiver} is mostly at {usual}, but at {center} between {from:.0} and {to:.0}; a chain keeps to one centre, so the other times are an outage for it"
        )
    }));
    (usual, others.into_iter().map(|(_, receiver, center, _)| (receiver, center)).collect())
}
