//! Audio that waits for its turn in the frames to the radio.

use std::collections::VecDeque;

use ozyd_hpsdr::Frame;
use parking_lot::Mutex;

/// Frames of 1.3 ms. Audio comes a block at a time, so playing starts with three in hand.
const LEAD: usize = 46;
const MOST: usize = 5 * LEAD;

#[derive(Default)]
pub struct Headphones(Mutex<AudioQueue>);

#[derive(Default)]
struct AudioQueue {
    frames: VecDeque<Frame>,
    playing: bool,
}

impl Headphones {
    /// Takes frames whose payload is packed. When too many wait, the oldest go, so that the delay stays short.
    pub fn play(&self, frames: &[Frame]) {
        let queue = &mut self.0.lock().frames;
        queue.extend(frames);
        if queue.len() > MOST {
            queue.drain(..queue.len() - LEAD);
        }
    }

    /// `None` is silence.
    pub(crate) fn next(&self) -> Option<Frame> {
        let mut queue = self.0.lock();
        queue.playing = queue.frames.len() >= if queue.playing { 1 } else { LEAD };
        if queue.playing { queue.frames.pop_front() } else { None }
    }

    pub(super) fn clear(&self) {
        *self.0.lock() = AudioQueue::default();
    }
}
