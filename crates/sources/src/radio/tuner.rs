//! Receivers that are retuned while the radio runs: spare ones by clients, and the others by a reload.

use std::ops::Range;

use crossbeam_channel::Receiver;
use ozyd_dsp::Hz;
use ozyd_hpsdr::Board;
use ozyd_ring::Ring;

use super::{Radio, RadioSettings};
use crate::auto_gain::AutoGain;
use crate::{AdcCapture, FrontEnd, ReceiverId, SettingError};

pub struct Centers {
    /// The one that answered last.
    pub board: Board,
    /// The radio's own, with the centres and the gain that they have now.
    pub settings: RadioSettings,
    /// In hertz as the radio takes them. `None` is not in use.
    pub spares: Vec<Option<u32>>,
    /// Counts the changes.
    pub version: u64,
    pub pending: Vec<Retune>,
    /// Once a board has answered.
    pub auto_gain: Option<AutoGain>,
}

/// One that the radio has yet to be told of.
pub struct Retune {
    pub receiver: usize,
    pub center: Hz,
    pub version: u64,
}

impl Centers {
    pub fn new(board: Board, settings: &RadioSettings) -> Self {
        Self {
            board,
            settings: settings.clone(),
            spares: vec![None; settings.spare_receivers],
            version: 0,
            pending: Vec::new(),
            auto_gain: None,
        }
    }

    fn unsettle(&mut self, ring: &Ring, receiver: usize) {
        ring.tune(receiver, ring.totals().samples, None);
        self.pending.retain(|retune| retune.receiver != receiver);
        self.version += 1;
    }
}

impl FrontEnd for Radio {
    fn spares(&self) -> Vec<ReceiverId> {
        self.spare_positions().map(ReceiverId).collect()
    }

    fn range(&self) -> [Hz; 2] {
        [Hz::ZERO, self.tuning.lock().board.adc_rate() / 2]
    }

    /// It is judged by the board that answered last.
    fn check_center(&self, center: Hz) -> Result<(), SettingError> {
        self.settings.hertz(self.tuning.lock().board, center).map(drop)
    }

    /// The filters are widened to pass it.
    fn tune_spare(&self, ring: &Ring, ReceiverId(receiver): ReceiverId, center: Hz) -> Result<Hz, SettingError> {
        let tuning = &mut *self.tuning.lock();
        let hertz = self.settings.hertz(tuning.board, center)?;
        let center = self.settings.corrected(tuning.board.tuned(hertz));
        self.set_spare(tuning, ring, receiver, Some(hertz));
        tuning.pending.push(Retune { receiver, center, version: tuning.version });
        Ok(center)
    }

    fn release_spare(&self, ring: &Ring, ReceiverId(receiver): ReceiverId) {
        self.set_spare(&mut self.tuning.lock(), ring, receiver, None);
    }

    fn move_receiver(&self, ring: &Ring, ReceiverId(receiver): ReceiverId, asked: Hz, exact: Hz) {
        let tuning = &mut *self.tuning.lock();
        tuning.settings.center[receiver] = asked;
        tuning.unsettle(ring, receiver);
        tuning.pending.push(Retune { receiver, center: exact, version: tuning.version });
    }

    fn bandscope_captures(&self) -> Option<Receiver<AdcCapture>> {
        Some(self.bandscope.watch())
    }

    fn play(&self, frames: &[u8]) {
        self.headphones.play(frames.as_chunks().0);
    }
}

impl Radio {
    fn spare_positions(&self) -> Range<usize> {
        self.settings.center.len()..self.settings.receivers()
    }

    fn set_spare(&self, tuning: &mut Centers, ring: &Ring, receiver: usize, hertz: Option<u32>) {
        assert!(self.spare_positions().contains(&receiver), "not a spare receiver");
        tuning.spares[receiver - self.spare_positions().start] = hertz;
        tuning.unsettle(ring, receiver);
    }
}
