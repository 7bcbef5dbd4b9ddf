//! IMA ADPCM: four bits a sample, the earlier sample in a byte's low half, and no block headers.

use audio_codec_algorithms::{AdpcmImaState, decode_adpcm_ima, encode_adpcm_ima};

/// What an encoder and its decoder both know between two samples. A stream starts at the default.
///
/// The state runs on from one call to the next. So either no byte may be lost on the way, or each message must
/// carry the state that it began with.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Adpcm {
    /// The latest sample, as the decoder has it.
    pub predictor: i16,
    /// The place in IMA's table of steps, from 0 to 88.
    pub step_index: u8,
}

impl Adpcm {
    /// Appends a byte for each two samples. An odd last sample leaves a high half of 0, which the decoder must not
    /// use, so only a message that carries its own state and length may end with one.
    pub fn encode(&mut self, samples: &[i16], out: &mut Vec<u8>) {
        self.encode_dithered(samples, || 0, out);
    }

    /// Adds noise to each sample, for the decoder to take off again. It is `random` / 2¹⁵ of an eighth of the step,
    /// so it spans the distance between two codes.
    pub fn encode_dithered(&mut self, samples: &[i16], mut random: impl FnMut() -> i16, out: &mut Vec<u8>) {
        let mut state = self.state();
        let mut code = |sample: i16| {
            // Code 0 adds an eighth of the step.
            let eighth = decode_adpcm_ima(0, &mut AdpcmImaState { predictor: 0, step_index: state.step_index });
            let dither = (i32::from(random()) * i32::from(eighth)) >> 15;
            encode_adpcm_ima(sample.saturating_add(dither as i16), &mut state)
        };
        out.extend(samples.chunks(2).map(|pair| code(pair[0]) | pair.get(1).map_or(0, |&second| code(second)) << 4));
        *self = Self { predictor: state.predictor, step_index: state.step_index };
    }

    /// Two samples for each byte.
    pub fn decode(&mut self, bytes: &[u8]) -> Vec<i16> {
        let mut state = self.state();
        let halves = bytes.iter().flat_map(|byte| [byte & 0xf, byte >> 4]);
        let samples = halves.map(|half| decode_adpcm_ima(half, &mut state)).collect();
        *self = Self { predictor: state.predictor, step_index: state.step_index };
        samples
    }

    fn state(self) -> AdpcmImaState {
        AdpcmImaState { predictor: self.predictor, step_index: self.step_index }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The figures are from Python's `audioop.lin2adpcm`, with each byte's halves swapped.
    #[test]
    fn it_agrees_with_another_encoder_however_the_samples_are_cut() {
        let samples = [0, 100, 1000, -1000, 5000, 20000, -32768, 32767, 12, 0];
        let (mut encoder, mut bytes) = (Adpcm::default(), Vec::new());
        encoder.encode(&samples[..4], &mut bytes);
        encoder.encode(&samples[4..], &mut bytes);
        assert_eq!(bytes, [0x70, 0xf7, 0x77, 0x7f, 0x8a]);
        assert_eq!(encoder, Adpcm { predictor: -13, step_index: 54 });
        assert_eq!(Adpcm::default().decode(&bytes), [0, 11, 41, -22, 114, 407, -224, 1133, 163, -13]);
    }
}
