//! The way back: a chain's audio goes to the engine to be packed, and from there to the radio.

use std::sync::Arc;
use std::time::Duration;

use ozyd_hpsdr::ControlFrames;
use ozyd_outputs::consumer::Consumer;
use ozyd_outputs::{Format, Framing, Output, Publisher, Stream, WhenFull, frame};
use ozyd_sources::Radio;

use super::Handle;
use super::handle::Command;

const BACKLOG: Duration = Duration::from_millis(200);
const FRAME_PAYLOAD_BYTES: usize = 1 << 14;

impl Handle {
    /// An output that plays `stream`, which is 48 kHz audio, on the headphones of this pipeline's radio.
    pub fn headphones(&self, stream: &Stream, radio: &Arc<Radio>) -> Output {
        let publisher = Publisher::new(stream, Format::F32, Framing::Framed, FRAME_PAYLOAD_BYTES);
        let subscription = publisher.subscribers().subscribe(BACKLOG, WhenFull::Skip).read_by(Consumer::Radio);
        let (handle, radio) = (self.clone(), radio.clone());
        let task = Box::pin(async move {
            let (mut frames, mut waiting) = (Vec::new(), Vec::new());
            while subscription.next(&mut frames).await {
                frame::split(&frames).for_each(|(frame, _)| waiting.extend(frame.values()));
                let audio = waiting.drain(..waiting.len() / ControlFrames::ROWS * ControlFrames::ROWS).collect();
                handle.send(Command::Play { audio, radio: radio.clone() });
            }
            Ok(())
        });
        Output { publisher, task }
    }
}
