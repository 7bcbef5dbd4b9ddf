//! Packs audio for the radio's headphone jack. It is little data and off the block's path, so it has its own stream.

use std::sync::Arc;

use ozyd_engine::{HEADPHONE_FRAME_BYTES, HEADPHONE_FRAME_SAMPLES};

use crate::abi::{self, Step};
use crate::host_memory::Pinned;
use crate::stream::Stream;
use crate::{Gpu, Result};

/// At a time: 84 ms.
const FRAMES: usize = 64;
const ROW_BYTES: usize = 8;

pub struct Headphones {
    audio: Pinned,
    frames: Pinned,
    stream: Stream,
}

impl Headphones {
    pub fn new(gpu: &Arc<Gpu>) -> Result<Self> {
        let audio = Pinned::new(gpu, FRAMES * HEADPHONE_FRAME_SAMPLES * size_of::<f32>())?;
        Ok(Self { audio, frames: Pinned::new(gpu, FRAMES * HEADPHONE_FRAME_BYTES)?, stream: Stream::new()? })
    }

    pub fn pack(&mut self, gpu: &Gpu, audio: &[f32], frames: &mut [u8]) -> Result<()> {
        for (audio, frames) in
            audio.chunks(FRAMES * HEADPHONE_FRAME_SAMPLES).zip(frames.chunks_mut(FRAMES * HEADPHONE_FRAME_BYTES))
        {
            let rows = frames.len() / ROW_BYTES;
            let pack = abi::Pack { audio: self.audio.address, frames: self.frames.address, rows: rows as u64 };
            // SAFETY: the buffer holds a chunk, and the GPU uses it only between the launch and the wait.
            unsafe { self.audio.host.cast::<f32>().copy_from_nonoverlapping(audio.as_ptr(), audio.len()) };
            self.stream.launch(gpu, &Step::new(pack, rows.div_ceil(256), 256, 0))?;
            self.stream.synchronize()?;
            // SAFETY: likewise.
            frames.copy_from_slice(unsafe { std::slice::from_raw_parts(self.frames.host, frames.len()) });
        }
        Ok(())
    }
}

impl Drop for Headphones {
    fn drop(&mut self) {
        self.stream.drain();
    }
}
