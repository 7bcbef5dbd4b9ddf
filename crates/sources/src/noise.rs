//! Noise in the place of any other source, for measuring what a configuration costs without touching its radio.

use std::convert::Infallible;
use std::sync::Arc;

use ozyd_dsp::Encoding;
use ozyd_ring::{Closed, Flags, Writer};
use rand::rngs::SmallRng;
use rand::{RngCore, SeedableRng};

use crate::pace::Pacer;
use crate::source::Driver;
use crate::{Error, Input, ReadySource, Speed, State, Status};

/// About as often as a radio's thread wakes.
const PUSHES_A_SECOND: f64 = 200.0;
/// The noise repeats after this many pushes.
const PUSHES: usize = 8;

struct NoiseDriver;

pub(crate) fn like(input: &Input) -> ReadySource {
    ReadySource { input: Input { length: None, capabilities: None, ..input.clone() }, driver: Arc::new(NoiseDriver) }
}

impl Driver for NoiseDriver {
    fn run(&self, writer: &mut Writer, speed: Speed, status: &Status) -> Result<(), Error> {
        status.set(State::Running, None);
        let Err(Closed) = play(writer, speed, status);
        Ok(())
    }
}

fn play(writer: &mut Writer, speed: Speed, status: &Status) -> Result<Infallible, Closed> {
    let (layout, rate) = (writer.ring().layout(), writer.ring().rate().as_f64());
    let frames = (rate / PUSHES_A_SECOND / layout.rows as f64).ceil() as usize;
    let mut bytes = vec![0; PUSHES * frames * layout.frame_bytes];
    SmallRng::seed_from_u64(0).fill_bytes(&mut bytes);
    if matches!(layout.encoding, Encoding::Cf32 | Encoding::F32) {
        let words = bytes.as_chunks_mut().0.iter_mut();
        words.for_each(|word| *word = (i32::from_le_bytes(*word) as f32 / i32::MAX as f32).to_le_bytes());
    }
    let pacer = Pacer::start(writer, speed, status, None)?;
    loop {
        for push in bytes.chunks(frames * layout.frame_bytes) {
            pacer.wait(writer, (frames * layout.rows) as u64)?;
            writer.push(push, Flags::empty())?;
        }
    }
}
