//! Frames made small for a listener on a slow link, as `docs/packed.md` describes them. No I/O.
//!
//! Each message builds on the ones before it, so none may be lost. The page has the reader, in `radio/packed.js`.

mod arithmetic;
mod rows;

use std::collections::VecDeque;

use rows::RowPacker;

use crate::Format;
use crate::adpcm::Adpcm;
use crate::frame::{self, Frame, HEADER_BYTES, Kind};

/// Of audio in one message. With fewer, the headers of the message and its packet would outweigh a tenth of it.
const AUDIO_SECONDS: f64 = 0.095;

/// For one stream.
#[derive(Default)]
pub struct Packer {
    /// Audio that is yet too short for a message, as one frame.
    short: Vec<u8>,
    header: Option<[u8; HEADER_BYTES]>,
    adpcm: Adpcm,
    rows: RowPacker,
}

impl Packer {
    /// Adds `frames` to `ready` one by one, but joins those of audio, and keeps the last back if it is short.
    pub fn gather(&mut self, frames: &[u8], ready: &mut VecDeque<Vec<u8>>) {
        for (frame, bytes) in frame::split(frames) {
            match self.short.first_chunk_mut().and_then(|header| frame::merge(header, bytes)) {
                Some(payload) => self.short.extend_from_slice(payload),
                None => {
                    ready.extend(self.take_rest());
                    self.short = bytes.into();
                }
            }
            let samples = (self.short.len() - HEADER_BYTES) / frame.header.format.sample_bytes();
            if frame.header.kind != Kind::Audio || samples as f64 >= AUDIO_SECONDS * frame.header.rate.as_f64() {
                ready.extend(self.take_rest());
            }
        }
    }

    /// What [`Self::gather`] has kept back.
    pub fn take_rest(&mut self) -> Option<Vec<u8>> {
        Some(std::mem::take(&mut self.short)).filter(|frame| !frame.is_empty())
    }

    /// The message for one of the frames that [`Self::gather`] gave.
    pub fn pack(&mut self, frame: &[u8]) -> Vec<u8> {
        let (Frame { header, payload }, bytes) = frame::split(frame).next().expect("it is a whole frame");
        let mut message = Vec::from(header.stream.to_le_bytes());
        self.put_header(*bytes.first_chunk().expect("it has a header"), &mut message);
        match header.format {
            Format::S16 => self.put_audio(header.index, payload, &mut message),
            Format::U8 => self.rows.pack(&header, payload, &mut message),
            _ => message.extend_from_slice(payload),
        }
        message
    }

    /// Without the dither, a steady tone makes ADPCM's errors repeat, as a second tone that can be only 15 dB down.
    /// The reader makes the same noise from the frame's `index`, and takes it off.
    fn put_audio(&mut self, index: u64, payload: &[u8], message: &mut Vec<u8>) {
        message.extend(self.adpcm.predictor.to_le_bytes());
        message.push(self.adpcm.step_index);
        let mut state = index as u32;
        let random = || {
            state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
            (state >> 16) as i16
        };
        let samples = Vec::from_iter(Format::S16.numbers(payload).map(|number| number as i16));
        self.adpcm.encode_dithered(&samples, random, message);
    }

    /// A bit for each byte that has changed, and then those bytes.
    fn put_header(&mut self, header: [u8; HEADER_BYTES], message: &mut Vec<u8>) {
        let (last, mask) = (self.header.replace(header), message.len());
        message.resize(mask + HEADER_BYTES / 8, 0);
        for at in (0..HEADER_BYTES).filter(|&at| last.is_none_or(|last| last[at] != header[at])) {
            message[mask + at / 8] |= 1 << (at % 8);
            message.push(header[at]);
        }
    }
}
