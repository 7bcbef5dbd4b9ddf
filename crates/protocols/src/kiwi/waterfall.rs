//! The part of the band that a waterfall shows, and its `W/F` packets.

use audio_codec_algorithms::{AdpcmImaState, encode_adpcm_ima};
use bytes::BufMut;
use ozyd_dsp::Hz;

use super::{BANDWIDTH, message};

pub const BINS: usize = 1024;
/// The band has this many places for a window to start: the bins of the narrowest.
const PLACES: u32 = (BINS as u32) << Window::MOST_ZOOM;
/// A byte is 255 at 0 dBm, and this at the least.
const FLOOR: u8 = 55;
const COMPRESSED: u32 = 1 << 16;
/// Copies of the first bin, on which the decompressor settles.
const RUN_IN: usize = 10;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Window {
    /// Each step halves the span.
    pub zoom: u32,
    start: u32,
}

impl Window {
    pub const MOST_ZOOM: u32 = 14;

    /// The nearest that lies within the band.
    pub fn new(zoom: u32, start: f64) -> Self {
        let zoom = zoom.min(Self::MOST_ZOOM);
        Self { zoom, start: (start.round() as u32).min(PLACES - (PLACES >> zoom)) }
    }

    pub fn around(zoom: u32, center: Hz) -> Self {
        let left = center - Self::new(zoom, 0.0).span() / 2;
        Self::new(zoom, left.as_f64() / BANDWIDTH.as_f64() * f64::from(PLACES))
    }

    pub fn span(self) -> Hz {
        BANDWIDTH / (1 << self.zoom)
    }

    /// Above the band's lower end.
    pub fn left(self) -> Hz {
        Hz::from_f64(BANDWIDTH.as_f64() * f64::from(self.start) / f64::from(PLACES))
    }

    /// The answer to a zoom.
    pub fn confirmation(self) -> Vec<u8> {
        message(format_args!("zoom={} start={}", self.zoom, self.start))
    }

    /// `dbm` has the lowest frequency first.
    pub fn row(self, dbm: &[f32; BINS], sequence: u32, compresses: bool) -> Vec<u8> {
        let (mut packet, bins) = (b"W/F ".to_vec(), dbm.map(|dbm| ((dbm + 255.5) as u8).max(FLOOR)));
        packet.put_u32_le(self.start);
        packet.put_u32_le(self.zoom | if compresses { COMPRESSED } else { 0 });
        packet.put_u32_le(sequence);
        if compresses {
            // Unlike the sound's, this ADPCM starts afresh in each row, and keeps its predictor within a byte.
            let mut state = AdpcmImaState::new();
            let mut half = |bin: u8| {
                let half = encode_adpcm_ima(bin.into(), &mut state);
                state.predictor = state.predictor.clamp(0, 255);
                half
            };
            let padded = [&[bins[0]; RUN_IN][..], &bins].concat();
            packet.extend(padded.chunks(2).map(|pair| half(pair[0]) | half(pair[1]) << 4));
        } else {
            packet.put_slice(&bins);
        }
        packet
    }
}
