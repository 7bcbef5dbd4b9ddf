//! Finds how much faster or slower than the radio a sound card runs, from how much audio waits for it.

/// Seconds in which the player fills its own buffers, and then seconds over which the depth that is left is measured.
const STARTING: f64 = 2.0;
const MEASURING: f64 = 2.0;
const SMOOTHING_SECONDS: f64 = 5.0;
/// The pace changes by this much for each second of error in the depth, up to more than any card is off. That is so
/// gentle that the player's uneven reads move a tone by less than WSPR notices.
const PULL: f64 = 0.01;
const MOST_PULL: f64 = 0.002;

/// Holds the depth where it settled, whatever share of the first audio the player took for itself.
#[derive(Default)]
pub struct CardClock {
    elapsed: f64,
    /// The sums of time, and of depth times time, while it measures.
    measured: (f64, f64),
    error: f64,
}

impl CardClock {
    /// The factor on the length of the next `seconds` of audio, now that `depth` seconds wait.
    pub fn stretch(&mut self, seconds: f64, depth: f64) -> f64 {
        self.elapsed += seconds;
        let (time, sum) = self.measured;
        if time >= MEASURING {
            self.error += (depth - sum / time - self.error) * (seconds / SMOOTHING_SECONDS).min(1.0);
        } else if self.elapsed > STARTING {
            self.measured = (time + seconds, sum + depth * seconds);
        }
        1.0 - (self.error * PULL).clamp(-MOST_PULL, MOST_PULL)
    }

    pub fn has_settled(&self) -> bool {
        self.elapsed > STARTING
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_delay_stays_put_for_a_day_whether_the_card_is_fast_or_slow() {
        const BLOCK: f64 = 0.02;
        const READ: f64 = 0.0253;
        for ppm in [-500.0, -20.0, 500.0] {
            let (mut clock, mut written, speed) = (CardClock::default(), 0.2, 1.0 + ppm * 1e-6);
            for block in 0..(86_400.0 / BLOCK) as u32 {
                let played = (f64::from(block) * BLOCK * speed / READ).floor() * READ;
                let stretch = clock.stretch(BLOCK, written - played);
                assert!((0.13..0.29).contains(&(written - played)), "{} s wait at {ppm} ppm", written - played);
                // At 1500 Hz, this much is a hundredth of the step between WSPR's tones.
                assert!(block < 60_000 || (stretch - speed).abs() < 1e-5, "{stretch} at {ppm} ppm");
                written += BLOCK * stretch;
            }
        }
    }
}
