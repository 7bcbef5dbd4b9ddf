//! One output or client of a stream.

use std::sync::atomic::{AtomicU64, Ordering};

use ozyd_outputs::{Chunk, Publisher, Subscribers};

use crate::view::Pixels;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct SinkId(u64);

pub struct Sink {
    pub(crate) id: SinkId,
    pub(super) publisher: Publisher,
    pixels: Option<Pixels>,
    pub(super) first_row: u64,
}

impl Sink {
    /// With `pixels`, rows are cut down to a view.
    pub fn new(publisher: Publisher, pixels: Option<Pixels>) -> Self {
        static SINKS: AtomicU64 = AtomicU64::new(0);
        Self { id: SinkId(SINKS.fetch_add(1, Ordering::Relaxed)), publisher, pixels, first_row: 0 }
    }

    pub(crate) fn readers(&self) -> Subscribers {
        self.publisher.subscribers().clone()
    }

    pub(crate) fn takes_silence(&self) -> bool {
        self.publisher.takes_silence()
    }

    pub(super) fn row(&mut self, row: &Chunk, dbm_offset: Option<f64>) {
        self.publisher.calibrate(dbm_offset);
        self.pixels.iter_mut().for_each(|pixels| pixels.calibrate(dbm_offset.unwrap_or_default() as f32));
        match &mut self.pixels {
            _ if row.index < self.first_row => {}
            Some(pixels) => pixels.add(row).iter().for_each(|view| self.publisher.publish(view)),
            None => self.publisher.publish(row),
        }
    }
}
