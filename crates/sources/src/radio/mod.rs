//! What a radio on USB and one on the network share: settings, spare receivers, headphones and the bandscope.

mod bandscope;
mod capture_spectrum;
mod headphones;
mod rate;
mod settings;
mod tuner;
mod uplink;

use std::sync::{Arc, Once};

pub use bandscope::BandscopeSender;
pub use capture_spectrum::CaptureSpectrum;
use headphones::Headphones;
use ozyd_dsp::Layout;
use ozyd_hpsdr::{Board, Protocol, Registers};
use parking_lot::Mutex;
pub use rate::{RateCheck, WrongRate};
pub use settings::{FilterBoard, RadioSettings};
use strum::VariantArray;
use tuner::Centers;
pub use uplink::{ControlStream, Uplink};

use crate::source::Driver;
use crate::{Capabilities, Input, ReadySource, SettingError};

/// The part of a radio that can be used while it runs.
pub struct Radio {
    settings: RadioSettings,
    /// `None` is whichever answers.
    board: Option<Board>,
    protocol: Option<Protocol>,
    /// On the first board that suits the settings.
    registers: Registers,
    tuning: Mutex<Centers>,
    coherence_warning: Once,
    pub headphones: Headphones,
    pub bandscope: BandscopeSender,
}

impl Radio {
    /// Where the board or the protocol is yet to be discovered, the settings must suit at least one.
    pub(crate) fn new(
        settings: &RadioSettings,
        board: Option<Board>,
        protocol: Option<Protocol>,
    ) -> Result<Arc<Self>, SettingError> {
        let mut outcomes =
            candidates(board, protocol).map(|(board, protocol)| settings.registers(board, protocol, &[]));
        let first = outcomes.next().ok_or_else(|| {
            SettingError::new("protocol", "that board does not speak that protocol", "remove protocol")
        })?;
        let registers = outcomes.fold(first, |best, next| best.or_else(|error| next.or(Err(error))))?;
        if settings.calibration_db.is_some() && settings.gain_db.is_none() && !settings.auto_gain && board.is_none() {
            let problem = "a level in dBm depends on the gain, whose default depends on the board";
            return Err(SettingError::new("calibration_db", problem, "add gain_db or board"));
        }
        Ok(Arc::new(Self {
            tuning: Mutex::new(Centers::new(registers.board, settings)),
            coherence_warning: Once::new(),
            settings: settings.clone(),
            board,
            protocol,
            registers,
            headphones: Headphones::default(),
            bandscope: BandscopeSender::default(),
        }))
    }

    fn capabilities(&self) -> Capabilities {
        let is_fast = self.settings.sample_rate > ozyd_hpsdr::Rate::K384.hz();
        let candidates = candidates(self.board, self.protocol.or(is_fast.then_some(Protocol::Two)));
        let board = self.board.unwrap_or(Board::Hermes);
        Capabilities {
            most_receivers: candidates.map(|(board, protocol)| board.receivers(protocol)).max().unwrap_or_default(),
            roams: false,
            has_headphones: !matches!(self.registers.board.family(), Board::HermesLite2 | Board::RedPitaya),
            bandscope_span: (board != Board::RedPitaya).then(|| self.settings.corrected(board.adc_rate() / 2)),
        }
    }

    /// `values` are those of the link, which come first.
    pub(crate) fn source(
        &self,
        layout: Layout,
        mut values: Vec<(&'static str, String)>,
        driver: Arc<dyn Driver>,
    ) -> ReadySource {
        let (settings, registers) = (&self.settings, &self.registers);
        let filters = registers.n2adr.map_or(registers.filters.to_string(), |filters| filters.to_string());
        let by_board = |given: bool, value: String| {
            if given || self.board.is_some() { value } else { "the board's default".into() }
        };
        let filter_board = format!("{} ({filters})", settings.filter_board(registers.board));
        let adcs: Vec<_> = registers.adcs.iter().map(|adc| (adc + 1).to_string()).collect();
        let gain_db = by_board(settings.gain_db.is_some(), registers.gain_db.to_string());
        values.extend([
            ("preamp", settings.preamp.to_string()),
            ("gain_db", if settings.auto_gain { format!("auto, from {gain_db}") } else { gain_db }),
            ("dither", settings.dither.to_string()),
            ("random", settings.random.to_string()),
            ("antenna", settings.antenna.to_string()),
            ("adc", adcs.join(", ")),
            ("filter_board", by_board(settings.filter_board.is_some(), filter_board)),
            ("reference", settings.reference.to_string()),
            ("spares", settings.spare_receivers.to_string()),
        ]);
        let (gain, capabilities) = (settings.gain_with(registers), Some(self.capabilities()));
        values.extend(settings.calibration().values(gain.db.filter(|_| !settings.auto_gain)));
        let fixed = registers.frequencies.iter().take(settings.center.len());
        let centers = fixed.map(|&hertz| settings.corrected(registers.board.tuned(hertz))).collect();
        let (rate, usable_offset) =
            (settings.corrected(settings.sample_rate), self.board.and_then(Board::usable_offset));
        ReadySource {
            input: Input { usable_offset, gain, capabilities, ..Input::new(layout, rate, centers, values) },
            driver,
        }
    }
}

/// Hermes comes first, since most radios are like it.
fn candidates(board: Option<Board>, protocol: Option<Protocol>) -> impl Iterator<Item = (Board, Protocol)> {
    let boards = [Board::Hermes].iter().chain(Board::VARIANTS);
    let pairs = boards.flat_map(|&board| Protocol::VARIANTS.iter().map(move |&protocol| (board, protocol)));
    pairs
        .filter(|&(board, protocol)| board.speaks(protocol))
        .filter(move |pair| board.is_none_or(|board| board == pair.0) && protocol.is_none_or(|only| only == pair.1))
}
