//! The bandscope: short captures straight from the ADC, with gaps between them.

use crossbeam_channel::{Receiver, Sender};
use parking_lot::Mutex;

use crate::AdcCapture;

#[derive(Default)]
pub struct BandscopeSender(Mutex<Option<Sender<AdcCapture>>>);

impl BandscopeSender {
    pub fn watch(&self) -> Receiver<AdcCapture> {
        let (sender, receiver) = crossbeam_channel::bounded(4);
        *self.0.lock() = Some(sender);
        receiver
    }

    pub(crate) fn is_wanted(&self) -> bool {
        self.0.lock().is_some()
    }

    pub(crate) fn offer(&self, capture: AdcCapture) {
        if let Some(sender) = &*self.0.lock() {
            sender.try_send(capture).ok();
        }
    }
}
