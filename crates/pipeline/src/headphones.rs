//! The way back: a chain's audio goes to the engine to be packed, and from there to the radio.

use std::sync::Arc;
use std::time::Duration;

use ozyd_engine::HEADPHONE_FRAME_SAMPLES;
use ozyd_outputs::consumer::Consumer;
use ozyd_outputs::{Framing, Output, Publisher, StreamInfo, WhenFull};
use ozyd_protocols::{Format, frame};
use ozyd_sources::FrontEnd;

use super::Handle;
use super::handle::Command;

const BACKLOG: Duration = Duration::from_millis(200);
const FRAME_PAYLOAD_BYTES: usize = 1 << 14;

impl Handle {
    /// An output that plays `stream`, which is 48 kHz audio, on the headphones of this pipeline's radio.
    pub fn headphones(&self, stream: &StreamInfo, front_end: &Arc<dyn FrontEnd>) -> Output {
        let publisher = Publisher::new(stream, Format::F32, Framing::Framed, FRAME_PAYLOAD_BYTES);
        let subscription = publisher.subscribers().subscribe(BACKLOG, WhenFull::Skip).read_by(Consumer::Radio);
        let (handle, front_end) = (self.clone(), front_end.clone());
        let task = Box::pin(async move {
            let (mut frames, mut waiting) = (Vec::new(), Vec::new());
            while subscription.next(&mut frames).await {
                frame::split(&frames).for_each(|(frame, _)| waiting.extend(frame.values()));
                let audio =
                    waiting.drain(..waiting.len() / HEADPHONE_FRAME_SAMPLES * HEADPHONE_FRAME_SAMPLES).collect();
                handle.send(Command::Play { audio, front_end: front_end.clone() });
            }
            Ok(())
        });
        Output { publisher, task }
    }
}
