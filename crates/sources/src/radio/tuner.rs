//! Receivers that are retuned while the radio runs: spare ones by clients, and the others by a reload.

use std::ops::Range;

use ozyd_dsp::Hz;
use ozyd_hpsdr::Board;
use ozyd_ring::Ring;

use super::{Radio, RadioSettings};
use crate::SettingError;

pub struct Tuning {
    /// The one that answered last.
    pub board: Board,
    /// The radio's own, with the centres that they have now.
    pub settings: RadioSettings,
    /// In hertz as the radio takes them. `None` is not in use.
    pub spares: Vec<Option<u32>>,
    /// Counts the changes.
    pub version: u64,
    pub pending: Vec<Retune>,
}

/// One that the radio has yet to be told of.
pub struct Retune {
    pub receiver: usize,
    pub center: Hz,
    pub version: u64,
}

impl Tuning {
    pub fn new(board: Board, settings: &RadioSettings) -> Self {
        Self {
            board,
            settings: settings.clone(),
            spares: vec![None; settings.spare_receivers],
            version: 0,
            pending: Vec::new(),
        }
    }

    fn unsettle(&mut self, ring: &Ring, receiver: usize) {
        ring.tune(receiver, ring.totals().samples, None);
        self.pending.retain(|retune| retune.receiver != receiver);
        self.version += 1;
    }
}

impl Radio {
    /// The receivers that [`Self::retune`] takes.
    pub fn spares(&self) -> Range<usize> {
        self.settings.center.len()..self.settings.receivers()
    }

    /// Moves a spare receiver near `center`, and widens the filters to pass it. Returns the exact centre.
    ///
    /// `ring`, the source's, shows no centre for the receiver from now until the new one holds.
    pub fn retune(&self, ring: &Ring, receiver: usize, center: Hz) -> Result<Hz, SettingError> {
        let tuning = &mut *self.tuning.lock();
        let hertz = self.settings.hertz(tuning.board, center)?;
        let center = self.settings.corrected(tuning.board.tuned(hertz));
        self.set_spare(tuning, ring, receiver, Some(hertz));
        tuning.pending.push(Retune { receiver, center, version: tuning.version });
        Ok(center)
    }

    /// Whether the board that answered last can be tuned there.
    pub fn check_center(&self, center: Hz) -> Result<(), SettingError> {
        self.settings.hertz(self.tuning.lock().board, center).map(drop)
    }

    /// Moves a receiver that is not spare to `asked`, which comes to `exact`. `ring` shows it as for [`Self::retune`].
    pub fn move_receiver(&self, ring: &Ring, receiver: usize, asked: Hz, exact: Hz) {
        let tuning = &mut *self.tuning.lock();
        tuning.settings.center[receiver] = asked;
        tuning.unsettle(ring, receiver);
        tuning.pending.push(Retune { receiver, center: exact, version: tuning.version });
    }

    /// The filters need no longer pass this spare receiver.
    pub fn release(&self, ring: &Ring, receiver: usize) {
        self.set_spare(&mut self.tuning.lock(), ring, receiver, None);
    }

    fn set_spare(&self, tuning: &mut Tuning, ring: &Ring, receiver: usize, hertz: Option<u32>) {
        assert!(self.spares().contains(&receiver), "not a spare receiver");
        tuning.spares[receiver - self.spares().start] = hertz;
        tuning.unsettle(ring, receiver);
    }
}
