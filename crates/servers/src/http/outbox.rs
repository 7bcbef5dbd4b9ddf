//! One stream of the WebSocket, from its reader to its messages.

use std::collections::VecDeque;

use ozyd_protocols::packed::Packer;
use ozyd_runtime::{Refusal, Request, StreamReader, Wanted};

pub struct Outbox {
    reader: StreamReader,
    frames: Vec<u8>,
    packer: Option<Packer>,
    /// Why the stream has ended, while its last messages are yet to go.
    ending: Option<Refusal>,
    /// Whole frames, in the size in which they are to be packed.
    waiting: VecDeque<Vec<u8>>,
}

impl Outbox {
    pub fn new(reader: StreamReader, is_packed: bool) -> Self {
        let packer = is_packed.then(Packer::default);
        Self { reader, frames: Vec::new(), packer, ending: None, waiting: VecDeque::new() }
    }

    pub fn reader(&self) -> &StreamReader {
        &self.reader
    }

    pub fn id(&self) -> u32 {
        self.reader.request().id
    }

    pub fn is_view(&self) -> bool {
        matches!(self.reader.request().wanted, Wanted::View(_))
    }

    /// Only a live chain's last frames may still follow, as they may from the reader's own queue.
    pub async fn retune(&mut self, request: Request) -> Result<(), Refusal> {
        let wire =
            |reader: &StreamReader| (reader.request().rewind.is_none(), reader.request().format, reader.info().rate);
        let earlier = wire(&self.reader);
        self.reader.retune(request).await?;
        if self.is_view() || !earlier.0 || earlier != wire(&self.reader) {
            self.packer.as_mut().and_then(Packer::take_rest);
            self.waiting.clear();
        }
        Ok(())
    }

    /// Nothing is lost if the future is dropped.
    pub async fn next(&mut self) -> Result<Vec<u8>, Refusal> {
        let Some(packer) = &mut self.packer else {
            return self.reader.next(&mut self.frames).await.map(|()| self.frames.clone());
        };
        loop {
            if let Some(frame) = self.waiting.pop_front() {
                return Ok(packer.pack(&frame));
            }
            self.ending.take().map_or(Ok(()), Err)?;
            match self.reader.next(&mut self.frames).await {
                Ok(()) => packer.gather(&self.frames, &mut self.waiting),
                Err(cause) => {
                    self.waiting.extend(packer.take_rest());
                    self.ending = Some(cause);
                }
            }
        }
    }
}
