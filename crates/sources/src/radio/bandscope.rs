//! The bandscope: short captures straight from the ADC, with gaps between them.

use crossbeam_channel::{Receiver, Sender};
use ozyd_dsp::Hz;
use parking_lot::Mutex;

pub struct Capture {
    /// By the radio's own clock.
    pub adc_rate: Hz,
    pub samples: Vec<i16>,
}

#[derive(Default)]
pub struct Bandscope(Mutex<Option<Sender<Capture>>>);

impl Bandscope {
    /// Has the radio send captures from its next start on. Those that the receiver is too slow for are left out.
    pub fn watch(&self) -> Receiver<Capture> {
        let (sender, receiver) = crossbeam_channel::bounded(4);
        *self.0.lock() = Some(sender);
        receiver
    }

    pub(crate) fn is_wanted(&self) -> bool {
        self.0.lock().is_some()
    }

    pub(crate) fn offer(&self, capture: Capture) {
        if let Some(sender) = &*self.0.lock() {
            sender.try_send(capture).ok();
        }
    }
}
