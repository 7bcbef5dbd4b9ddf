//! A retune, as the routes of the old chain and the new one see it.

use ozyd_dsp::Hz;
use ozyd_outputs::frame;
use ozyd_ring::Ring;

use super::turn::Turn;
use super::{Route, Scratch, Work};

impl Route {
    /// A successor delivers from `index` on.
    pub fn stop_at(&mut self, index: u64) {
        if let Work::Chain { turn, .. } = &mut self.work {
            turn.indices.end = index;
        }
    }

    /// Keeps its output until [`Self::succeed`].
    pub fn await_sinks(&mut self) {
        if let Work::Chain { turn, .. } = &mut self.work {
            turn.early = Some((0, Vec::new()));
        }
    }

    /// Whether it is delivering, and has yet to reach the index at which it is to stop.
    pub fn has_more_to_deliver(&self) -> bool {
        matches!(&self.work, Work::Chain { turn, .. } if turn.is_flowing && !turn.indices.is_empty())
    }

    pub fn has_early_output(&self) -> bool {
        matches!(&self.work, Work::Chain { turn: Turn { early: Some((_, values)), .. }, .. } if !values.is_empty())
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
        let Work::Chain { stage, turn, .. } = &mut self.work else { return };
        for predecessor in predecessors {
            if let Work::Chain { turn: earlier, .. } = predecessor.work {
                turn.indices.start = turn.indices.start.max(earlier.indices.start);
            }
            self.sinks.extend(predecessor.sinks);
        }
        let (index, values) = turn.early.take().unwrap_or_default();
        if keeps_count {
            turn.fill_up_to(index, stage, ring, &mut self.sinks);
        }
        self.sinks.iter_mut().for_each(|sink| sink.publisher.retune(frequency));
        turn.flags = frame::Flags::PHASE_BREAK;
        turn.publish(stage, (index, &values), ring, &self.blanks, &mut scratch.output_marks, &mut self.sinks);
    }
}
