//! How a source's samples are cut into overlapping blocks. It depends on the source alone, never on its chains.

use std::time::Duration;

use crate::smooth::{self, gcd};
use crate::{Hz, Layout, PlanError};

/// Long enough for the default filter to need no second stage. Short blocks have wide bins, which take more.
const OVERLAP_SECONDS: f64 = 0.0066;
const SHORT_BLOCK_OVERLAP_SECONDS: f64 = 0.0072;
/// In slow streams, which leaves four fifths of the band usable.
const OVERLAP_SAMPLES: usize = 96;
/// The widest edge, in units of 1 / overlap, that the deepest filter needs.
const GUARD: f64 = 8.0;
/// Blocks are cut so that this rate and its multiples need no resampling, where that can be done.
const FAVOURED_RATE: Hz = Hz::new(12_000);
const USB_READ_BYTES: usize = 16_384;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Latency {
    /// Blocks of about 20 ms.
    #[default]
    Normal,
    /// Blocks of one USB read, or of about 5 ms.
    Lowest,
}

/// Block *k* brings the samples from *k* × `hop`, and transforms the last `size` samples up to its end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Geometry {
    pub layout: Layout,
    pub rate: Hz,
    pub latency: Latency,
    pub size: usize,
    pub hop: usize,
    /// Receivers that are computed from the others. Their numbers follow those of the layout's.
    pub computed: usize,
    /// How far from its centre a receiver is good, if the front end's own filters end well short of half the rate.
    pub usable_offset: Option<Hz>,
}

impl Geometry {
    pub const MAX_RATE: Hz = Hz::new(250_000_000);

    pub fn new(layout: Layout, rate: Hz, latency: Latency) -> Result<Self, PlanError> {
        if !(Hz::new(1)..=Self::MAX_RATE).contains(&rate) {
            let fix = format!("use 1 Hz to {}", Self::MAX_RATE);
            return Err(PlanError::new("sample_rate", format!("a source cannot run at {rate}"), fix));
        }
        let samples = |seconds: f64| (seconds * rate.as_f64()) as usize;
        let overlap = OVERLAP_SAMPLES.max(samples(match latency {
            Latency::Normal => OVERLAP_SECONDS,
            Latency::Lowest => SHORT_BLOCK_OVERLAP_SECONDS,
        }));
        let one_read = (latency == Latency::Lowest && layout == Layout::ozy(layout.receivers))
            .then(|| USB_READ_BYTES / layout.frame_bytes * layout.rows);
        let longest = one_read.unwrap_or(match latency {
            Latency::Normal => samples(0.02001).max(3 * OVERLAP_SAMPLES),
            Latency::Lowest => samples(0.00501).max(OVERLAP_SAMPLES),
        });

        let sizes = smooth::up_to(3 * (longest + overlap) / 2).into_iter().filter(|&size| size > overlap);
        let candidates = sizes.flat_map(|size| {
            let units = (2..=16).filter(move |&parts| size.is_multiple_of(parts)).map(move |parts| size / parts);
            let hops = units.map(move |unit| one_read.unwrap_or(longest.min(size - overlap) / unit * unit));
            hops.filter(move |&hop| hop > 0 && hop + overlap <= size).map(move |hop| Self {
                layout,
                rate,
                latency,
                size,
                hop,
                computed: 0,
                usable_offset: None,
            })
        });
        // See `is_paired`.
        let is_even = |geometry: &Self| geometry.size.is_multiple_of(2) && geometry.hop.is_multiple_of(2);
        let candidates = candidates.filter(|geometry| !layout.encoding.is_real() || is_even(geometry));
        let cost = |geometry: &Self| {
            let (size, hop) = (geometry.size as f64, geometry.hop as f64);
            let resampling = if geometry.inverse_size_for(FAVOURED_RATE).is_some() { 1.0 } else { 1.5 };
            size / hop * (1.0 + geometry.grain() as f64 / 64.0) * (longest as f64 / hop).sqrt() * resampling
        };
        Ok(candidates.min_by(|a, b| cost(a).total_cmp(&cost(b))).expect("smooth sizes are dense"))
    }

    pub fn receivers(&self) -> usize {
        self.layout.receivers + self.computed
    }

    /// Whether real samples are taken in pairs, as the points of a complex transform of half the size. A computed
    /// receiver may be complex, so a source with one keeps an imaginary part of zero instead.
    pub fn is_paired(&self) -> bool {
        self.layout.encoding.is_real() && self.computed == 0
    }

    /// In a block ring.
    pub fn floats_a_sample(&self) -> usize {
        if self.is_paired() { 1 } else { 2 }
    }

    /// In the forward transform.
    pub fn points(&self) -> usize {
        self.size * self.floats_a_sample() / 2
    }

    pub fn overlap(&self) -> usize {
        self.size - self.hop
    }

    /// The signal that a block brings.
    pub fn block_time(&self) -> Duration {
        Duration::from_secs_f64(self.hop as f64 / self.rate.as_f64())
    }

    pub fn bin_width(&self) -> f64 {
        self.rate.as_f64() / self.size as f64
    }

    /// The offsets from a receiver's centre that its samples stand for. Real input has no negative ones.
    pub fn span(&self) -> [Hz; 2] {
        [if self.layout.encoding.is_real() { Hz::ZERO } else { -self.rate / 2 }, self.rate / 2]
    }

    /// The offsets that a passband may span: [`Self::span`], less room at each end for a filter's edge, or less
    /// what the front end spoils.
    pub fn coverage(&self) -> [Hz; 2] {
        let guard = GUARD * self.rate.as_f64() / self.overlap() as f64 + self.bin_width();
        // Two significant digits, for the messages that quote it.
        let unit = 10f64.powf(guard.log10().floor() - 1.0);
        let (guard, [low, high]) = (Hz::from_f64((guard / unit).ceil() * unit), self.span());
        let usable = self.usable_offset.unwrap_or(high);
        [(low + guard).max(-usable), (high - guard).min(usable)]
    }

    /// An inverse transform yields whole samples a block if its size is a multiple of this.
    pub(crate) fn grain(&self) -> usize {
        self.size / gcd(self.size, self.hop)
    }

    /// The inverse transform that yields exactly `rate`, if there is one.
    pub(crate) fn inverse_size_for(&self, rate: Hz) -> Option<usize> {
        let (scaled, source) = (rate.microhertz() as u128 * self.size as u128, self.rate.microhertz() as u128);
        let size = (scaled / source) as usize;
        (scaled.is_multiple_of(source) && size.is_multiple_of(self.grain()) && smooth::is_smooth(size)).then_some(size)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cut(rate: i64, receivers: usize, latency: Latency) -> (usize, usize) {
        let geometry = Geometry::new(Layout::ozy(receivers), Hz::new(rate), latency).unwrap();
        (geometry.size, geometry.hop)
    }

    #[test]
    fn radio_rates_get_blocks_of_20_ms_or_one_read() {
        assert_eq!(cut(384_000, 1, Latency::Normal), (10_240, 7_680));
        assert_eq!(cut(1_536_000, 1, Latency::Normal), (40_960, 30_720));
        assert_eq!(cut(64_800_000, 1, Latency::Normal), (1_728_000, 1_296_000));
        assert_eq!(cut(384_000, 1, Latency::Lowest), (5_184, 2_016));
    }

    #[test]
    fn real_samples_come_in_whole_pairs_at_every_rate() {
        let common = [1, 8_000, 44_100, 66_000_000, 129_600_000, 250_000_000];
        let rates = (1..=200).map(|step| 1.1f64.powi(step) as i64).chain(common);
        for (rate, latency) in rates.flat_map(|rate| [(rate, Latency::Normal), (rate, Latency::Lowest)]) {
            let geometry = Geometry::new(Layout::bare(crate::Encoding::S16, 1), Hz::new(rate), latency).unwrap();
            assert_eq!((2 * geometry.points(), geometry.hop % 2), (geometry.size, 0), "{geometry:?}");
            assert!(geometry.coverage()[1] >= Hz::new(rate) * 2 / 5, "{geometry:?}");
        }
    }

    #[test]
    fn every_rate_has_a_geometry_that_covers_four_fifths_of_it() {
        for rate in [1, 10, 8_000, 11_999, 44_100, 48_000, 250_000, 2_400_000, 9_999_991, 250_000_000] {
            for (receivers, latency) in (1..=12).flat_map(|n| [(n, Latency::Normal), (n, Latency::Lowest)]) {
                let geometry = Geometry::new(Layout::ozy(receivers), Hz::new(rate), latency).unwrap();
                assert!(geometry.coverage()[1] >= Hz::new(rate) * 2 / 5, "{geometry:?}");
            }
        }
    }
}
