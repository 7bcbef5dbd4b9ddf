//! How many receivers some frames hold, which they do not state.
//!
//! Read with the right count, each column of a frame holds numbers of one size. Read with a wrong one, low bytes
//! land in high places, and every column looks like full-scale noise. So the count that needs the fewest bits to
//! write a frame down is the right one.

use ozyd_dsp::Layout;

use crate::{Frame, MAX_RECEIVERS};

/// A frame whose two best readings are closer than this has no say.
const MARGIN_BITS: f64 = 16.0;

/// The count that three in four of the `frames` agree on, silent ones aside.
pub fn detect_receivers(frames: &[Frame]) -> Option<usize> {
    let audible = frames.iter().filter(|frame| frame[8..].iter().any(|&byte| byte != 0));
    let votes: Vec<_> = audible.map(best_reading).collect();
    (1..=MAX_RECEIVERS).find(|&count| votes.iter().filter(|&&vote| vote == Some(count)).count() * 4 > votes.len() * 3)
}

fn best_reading(frame: &Frame) -> Option<usize> {
    let mut readings: Vec<_> =
        (1..=MAX_RECEIVERS).map(|count| (bits_needed(frame, Layout::ozy(count)), count)).collect();
    readings.sort_by(|a, b| a.0.total_cmp(&b.0));
    (readings[1].0 - readings[0].0 >= MARGIN_BITS).then_some(readings[0].1)
}

fn bits_needed(frame: &Frame, layout: Layout) -> f64 {
    let (rows, padding) = frame[layout.header_bytes..].split_at(layout.rows * layout.row_stride);
    if padding.iter().any(|&byte| byte != 0) {
        return f64::INFINITY;
    }
    let column_bits = |start: usize| {
        let words = rows.chunks(layout.row_stride).map(|row| signed(&row[start..row.len().min(start + 3)]));
        let (least, most) = words.fold((i32::MAX, i32::MIN), |(least, most), word| (least.min(word), most.max(word)));
        // A few numbers span less than the range that they come from, which would favour short columns.
        let count = layout.rows as f64;
        (f64::from(most - least) * (count + 1.0) / (count - 1.0) + 1.0).log2() * count
    };
    // The last column, cut short to two bytes, is the microphone.
    (0..layout.row_stride).step_by(3).map(column_bits).sum()
}

fn signed(big_endian: &[u8]) -> i32 {
    big_endian[1..].iter().fold(i32::from(big_endian[0] as i8), |word, &byte| word << 8 | i32::from(byte))
}

#[cfg(test)]
mod tests {
    use ozyd_dsp::Complex64;
    use rand::rngs::SmallRng;
    use rand::{Rng, SeedableRng};

    use super::*;
    use crate::Packer;

    fn frames(receivers: usize, mut signal: impl FnMut(f64, usize) -> Complex64) -> Vec<Frame> {
        let mut packer = Packer::new(receivers);
        (0..).filter_map(|n| packer.push((0..receivers).map(|rx| signal(n.into(), rx))).copied()).take(40).collect()
    }

    #[test]
    fn every_count_is_told_from_noise_and_from_tones() {
        let mut rng = SmallRng::seed_from_u64(2);
        for count in 1..=MAX_RECEIVERS {
            for level in [1e-6, 1e-3, 1.0] {
                let noise = frames(count, |_, _| {
                    Complex64::new(rng.random_range(-1.0..1.0), rng.random_range(-1.0..1.0)) * level
                });
                let tones = frames(count, |n, rx| Complex64::from_polar(level * 0.9, n * (0.3 + rx as f64)));
                let lone = frames(count, |n, rx| Complex64::from_polar(if rx == 0 { level } else { 0.0 }, n * 0.01));
                for (name, frames) in [("noise", noise), ("tones", tones), ("a lone tone", lone)] {
                    assert_eq!(detect_receivers(&frames), Some(count), "{name} at {level}");
                }
            }
        }
    }

    #[test]
    fn silence_and_random_bytes_tell_nothing() {
        assert_eq!(detect_receivers(&frames(2, |_, _| Complex64::new(0.0, 0.0))), None);
        let mut rng = SmallRng::seed_from_u64(3);
        assert_eq!(detect_receivers(&(0..100).map(|_| rng.random()).collect::<Vec<Frame>>()), None);
    }
}
