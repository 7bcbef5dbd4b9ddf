//! Where the one receiver is to be: moved by a reload, or by the listener whom it follows.

use ozyd_dsp::Hz;
use ozyd_ring::Ring;
use parking_lot::Mutex;

use crate::{Calibration, FrontEnd, ReceiverId, SettingError};

/// Until the radio has said what it can do.
const ANY_RADIO: [Hz; 2] = [Hz::ZERO, Hz::new(100_000_000_000)];

pub struct Tuner {
    calibration: Calibration,
    roams: bool,
    state: Mutex<TunerState>,
}

struct TunerState {
    wanted: Tuning,
    /// The ring shows this centre, or will from some index on.
    is_settled: bool,
    range: [Hz; 2],
}

/// One request for a centre.
#[derive(Clone, Copy, PartialEq)]
pub struct Tuning {
    /// By the radio's own clock.
    pub hertz: f64,
    /// Counts the requests.
    version: u64,
}

impl Tuner {
    pub fn new(calibration: Calibration, center: Hz, roams: bool) -> Self {
        let wanted = Tuning { hertz: calibration.nominal(center), version: 0 };
        Self { calibration, roams, state: Mutex::new(TunerState { wanted, is_settled: true, range: ANY_RADIO }) }
    }

    pub fn wanted(&self) -> Tuning {
        self.state.lock().wanted
    }

    pub fn center(&self) -> Hz {
        self.exact(self.wanted())
    }

    fn exact(&self, tuning: Tuning) -> Hz {
        self.calibration.corrected(Hz::from_f64(tuning.hertz))
    }

    /// The radio was opened for `asked`, and has gone to `hertz`. Gives what it has now.
    pub fn opened(&self, ring: &Ring, asked: Tuning, hertz: f64, range: Option<[f64; 2]>) -> Tuning {
        let (tuning, mut state) = (Tuning { hertz, ..asked }, self.state.lock());
        // Some drivers tune further than they say, so a centre from the configuration is left for them to judge.
        state.range = range.filter(|_| self.roams).map_or(ANY_RADIO, |ends| ends.map(Hz::from_f64));
        if state.wanted == asked && tuning != asked {
            (state.wanted, state.is_settled) = (tuning, false);
        }
        drop(state);
        self.settle(ring, tuning, ring.totals().samples);
        tuning
    }

    /// The radio has `tuning` from `index` on.
    pub fn settle(&self, ring: &Ring, tuning: Tuning, index: u64) {
        let mut state = self.state.lock();
        if state.wanted == tuning && !std::mem::replace(&mut state.is_settled, true) {
            ring.tune(0, index, Some(self.exact(tuning)));
        }
    }

    fn move_to(&self, ring: &Ring, center: Hz) -> Hz {
        let state = &mut *self.state.lock();
        state.wanted = Tuning { hertz: self.calibration.nominal(center), version: state.wanted.version + 1 };
        state.is_settled = false;
        ring.tune(0, ring.totals().samples, None);
        self.exact(state.wanted)
    }
}

impl FrontEnd for Tuner {
    fn spares(&self) -> Vec<ReceiverId> {
        Vec::from_iter(self.roams.then_some(ReceiverId(0)))
    }

    fn window(&self) -> Option<Hz> {
        self.roams.then(|| self.center())
    }

    fn range(&self) -> [Hz; 2] {
        self.state.lock().range
    }

    fn check_center(&self, center: Hz) -> Result<(), SettingError> {
        let [low, high] = self.range();
        if (low..=high).contains(&center) {
            return Ok(());
        }
        let problem = format!("the radio cannot tune to {center}");
        Err(SettingError::new("center", problem, format!("stay between {low} and {high}")))
    }

    fn tune_spare(&self, ring: &Ring, _: ReceiverId, center: Hz) -> Result<Hz, SettingError> {
        self.check_center(center).map(|()| self.move_to(ring, center))
    }

    fn release_spare(&self, _: &Ring, _: ReceiverId) {}

    fn move_receiver(&self, ring: &Ring, _: ReceiverId, asked: Hz, _: Hz) {
        self.move_to(ring, asked);
    }
}
