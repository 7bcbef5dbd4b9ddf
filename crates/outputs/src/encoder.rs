//! Chunks to frames.

use std::time::Duration;

use ozyd_dsp::Hz;

use crate::quantizer::{Quantizer, little_endian};
use crate::{Chunk, Shape, StreamInfo};
use ozyd_protocols::Format;
use ozyd_protocols::frame::{Flags, HEADER_BYTES, Header, Kind, Levels};

pub struct Encoder {
    format: Format,
    /// The most that one frame carries.
    frame_samples: usize,
    quantizer: Option<Quantizer>,
    pub levels: Levels,
    pub dbm_offset: Option<f32>,
}

impl Encoder {
    pub fn new(stream: &StreamInfo, format: Format, max_payload_bytes: usize) -> Self {
        let fixed_gain = stream.shape != Shape::Iq { fixed_gain: false };
        let quantizer = Quantizer::new(format, stream.rate.as_f64(), fixed_gain);
        Self {
            format,
            frame_samples: max_payload_bytes / format.sample_bytes(),
            quantizer,
            levels: Levels::default(),
            dbm_offset: None,
        }
    }

    /// One for the same format and size of frame.
    pub fn afresh(&self, stream: &StreamInfo) -> Self {
        Self::new(stream, self.format, self.frame_samples * self.format.sample_bytes())
    }

    /// Appends the frames that carry `chunk`, and returns how many values clipped.
    pub fn encode(&mut self, stream: &StreamInfo, chunk: &Chunk, out: &mut Vec<u8>) -> u64 {
        if let Some(quantizer) = &mut self.quantizer {
            self.levels.noise_dbfs_per_hz.into_iter().for_each(|noise| quantizer.leave_room_above(noise));
            if chunk.flags.contains(Flags::PHASE_BREAK) {
                quantizer.start_afresh();
            }
            quantizer.follow(chunk.values, chunk.flags.contains(Flags::GAP));
        }
        let mut all_clipped = 0;
        for (part, values) in chunk.values.chunks(self.frame_samples * self.format.parts()).enumerate() {
            let start = out.len();
            out.resize(start + HEADER_BYTES, 0);
            let mut header = self.header(stream, chunk, part * self.frame_samples);
            if let Some(quantizer) = &mut self.quantizer {
                let clipped = quantizer.write(values, out);
                header.flags.set(Flags::CLIPPED, clipped > 0);
                all_clipped += clipped;
            } else if self.format == Format::U8 {
                let offset = self.dbm_offset.unwrap_or_default();
                header.scale = Format::U8_STEP_DB;
                out.extend(values.iter().map(|dbfs| ((dbfs + offset) / Format::U8_STEP_DB + 0.5) as u8));
            } else if let (Kind::Spectrum, Some(offset)) = (header.kind, self.dbm_offset) {
                out.extend(values.iter().flat_map(|dbfs| (dbfs + offset).to_le_bytes()));
            } else {
                out.extend_from_slice(little_endian(values));
            }
            let (head, payload) = out[start..].split_at_mut(HEADER_BYTES);
            head.copy_from_slice(&header.encode(payload.len()));
        }
        all_clipped
    }

    /// The header of the frame that starts `skipped` samples into `chunk`.
    fn header(&self, stream: &StreamInfo, chunk: &Chunk, skipped: usize) -> Header {
        let mut header = Header {
            kind: if stream.shape == Shape::Audio { Kind::Audio } else { Kind::Iq },
            format: self.format,
            stream: stream.id,
            index: chunk.index,
            utc: chunk.utc,
            frequency: stream.frequency,
            rate: stream.rate,
            scale: self.quantizer.as_ref().map_or(1.0, Quantizer::scale),
            flags: chunk.flags,
            first_bin: 0,
            bins: 0,
            interval: Duration::ZERO,
            levels: self.levels,
        };
        if let Some(offset) = self.dbm_offset {
            header.flags |= Flags::DBM;
            let Levels { signal_dbfs, noise_dbfs_per_hz } = &mut header.levels;
            [signal_dbfs, noise_dbfs_per_hz].into_iter().flatten().for_each(|level| *level += offset);
        }
        match stream.shape {
            Shape::Spectrum { bins, interval } => {
                header = Header { kind: Kind::Spectrum, first_bin: skipped as u32, bins, interval, ..header };
            }
            Shape::Iq { .. } | Shape::Audio if skipped > 0 => {
                let later = Duration::from_nanos(stream.rate.rescale(skipped as u64, Hz::new(1_000_000_000)));
                header.index += skipped as u64;
                header.utc = chunk.utc.checked_add(later).unwrap_or(chunk.utc);
                header.flags -= Flags::AT_START;
            }
            Shape::Iq { .. } | Shape::Audio => {}
        }
        header
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use ozyd_protocols::frame;

    fn headers(shape: Shape, format: Format, flags: Flags) -> Vec<Header> {
        let (stream, mut bytes) = (StreamInfo::example(shape), Vec::new());
        let values: Vec<f32> = (0..60).map(|n| n as f32).collect();
        Encoder::new(&stream, format, 100).encode(
            &stream,
            &Chunk { flags, ..Chunk::example(500, &values) },
            &mut bytes,
        );
        let back: Vec<f32> = frame::split(&bytes).flat_map(|(frame, _)| frame.values().collect::<Vec<_>>()).collect();
        assert_eq!(back, values);
        frame::split(&bytes).map(|(frame, _)| frame.header).collect()
    }

    #[test]
    fn a_long_chunk_splits_into_frames_with_their_own_index_and_time() {
        let headers = headers(Shape::Iq { fixed_gain: false }, Format::Cf32, Flags::GAP | Flags::PHASE_BREAK);
        let seen: Vec<_> = headers.iter().map(|h| (h.index, h.utc.subsec_microsecond(), h.flags.bits())).collect();
        assert_eq!(seen, [(500, 0, 5), (512, 1000, 1), (524, 2000, 1)]);
    }

    #[test]
    fn a_long_row_splits_by_bin() {
        let shape = Shape::Spectrum { bins: 60, interval: Duration::from_secs(1) };
        let seen: Vec<_> = headers(shape, Format::F32, Flags::empty()).iter().map(|h| (h.index, h.first_bin)).collect();
        assert_eq!(seen, [(500, 0), (500, 25), (500, 50)]);
    }
}
