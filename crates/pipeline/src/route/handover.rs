//! A retune, as the routes of the old chain and the new one see it.

use ozyd_dsp::Hz;
use ozyd_protocols::frame;
use ozyd_ring::Ring;

use super::delivery::Delivery;
use super::{Processing, Route, Scratch};

impl Route {
    /// A successor delivers from `index` on.
    pub fn stop_at(&mut self, index: u64) {
        if let Processing::Chain { delivery, .. } = &mut self.processing {
            delivery.indices.end = index;
        }
    }

    /// Keeps its output until [`Self::succeed`].
    pub fn await_sinks(&mut self) {
        if let Processing::Chain { delivery, .. } = &mut self.processing {
            delivery.early = Some((0, Vec::new()));
        }
    }

    /// Whether it is delivering, and has yet to reach the index at which it is to stop.
    pub fn has_more_to_deliver(&self) -> bool {
        matches!(&self.processing, Processing::Chain { delivery, .. } if delivery.is_flowing && !delivery.indices.is_empty())
    }

    pub fn has_early_output(&self) -> bool {
        matches!(&self.processing, Processing::Chain { delivery: Delivery { early: Some((_, values)), .. }, .. } if !values.is_empty())
    }

    /// Takes over the sinks of `predecessors`, and goes on where those left off.
    pub fn succeed(
        &mut self,
        predecessors: Vec<Self>,
        frequency: Hz,
        keeps_count: bool,
        ring: &Ring,
        scratch: &mut Scratch,
    ) {
        let Processing::Chain { stage, delivery, .. } = &mut self.processing else { return };
        for predecessor in predecessors {
            if let Processing::Chain { delivery: earlier, .. } = predecessor.processing {
                delivery.indices.start = delivery.indices.start.max(earlier.indices.start);
            }
            self.sinks.extend(predecessor.sinks);
        }
        let (index, values) = delivery.early.take().unwrap_or_default();
        if keeps_count {
            delivery.fill_up_to(index, stage, ring, &mut self.sinks);
        }
        self.sinks.iter_mut().for_each(|sink| sink.publisher.retune(frequency));
        delivery.flags = frame::Flags::PHASE_BREAK;
        delivery.publish(stage, (index, &values), ring, &self.blanks, &mut scratch.outputs, &mut self.sinks);
    }
}
