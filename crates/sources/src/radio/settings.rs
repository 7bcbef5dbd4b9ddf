//! The settings that every OpenHPSDR radio takes, and the registers that they come to on each board.

use ozyd_dsp::Hz;
use ozyd_hpsdr::{Antenna, Board, Filters, N2adr, Protocol, Rate, Reference, Registers};
use ozyd_ring::Gain;
use strum::{Display, EnumString, VariantNames};

use crate::{Calibration, SettingError};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString, VariantNames)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum FilterBoard {
    /// The narrowest filters that pass every receiver. A radio without the board ignores them.
    Alex,
    /// Likewise, on a Hermes-Lite 2. It is never the default, since the same outputs may switch an amplifier.
    N2adr,
    /// Alex's widest filters, should the board be there after all.
    None,
}

#[derive(Clone, Debug, PartialEq)]
pub struct RadioSettings {
    pub sample_rate: Hz,
    pub center: Vec<Hz>,
    pub spare_receivers: usize,
    /// Off puts Mercury's 20 dB pad in.
    pub preamp: bool,
    /// Left out, like `filter_board`, it depends on the board.
    pub gain_db: Option<f64>,
    pub auto_gain: bool,
    pub dither: bool,
    pub random: bool,
    pub antenna: Antenna,
    /// From 1: one for each centre, or one for all. Spare receivers use the first.
    pub adc: Vec<u8>,
    pub filter_board: Option<FilterBoard>,
    pub reference: Reference,
    /// How fast the radio's clock runs.
    pub ppm: f64,
    /// The dBm that reads 0 dBFS at a gain of 0 dB, with the preamp on.
    pub calibration_db: Option<f64>,
}

impl Default for RadioSettings {
    fn default() -> Self {
        Self {
            sample_rate: Hz::new(384_000),
            center: Vec::new(),
            spare_receivers: 0,
            preamp: true,
            gain_db: None,
            auto_gain: false,
            dither: false,
            random: false,
            antenna: Antenna::default(),
            adc: Vec::new(),
            filter_board: None,
            reference: Reference::default(),
            ppm: 0.0,
            calibration_db: None,
        }
    }
}

type Result<T> = std::result::Result<T, SettingError>;

fn refuse<T>(key: &'static str, problem: String, fix: impl Into<String>) -> Result<T> {
    Err(SettingError::new(key, problem, fix))
}

impl RadioSettings {
    pub(crate) fn receivers(&self) -> usize {
        self.center.len().saturating_add(self.spare_receivers)
    }

    pub(crate) fn calibration(&self) -> Calibration {
        Calibration { ppm: self.ppm, calibration_db: self.calibration_db }
    }

    pub(crate) fn corrected(&self, nominal: Hz) -> Hz {
        self.calibration().corrected(nominal)
    }

    pub(super) fn gain_with(&self, registers: &Registers) -> Gain {
        let pad = if self.preamp { 0.0 } else { 20.0 };
        self.calibration().at_gain(Some(f64::from(registers.gain_db) - pad))
    }

    /// What to ask the radio for. Chains are told where that really tunes it, and make up the rest.
    pub(super) fn hertz(&self, board: Board, center: Hz) -> Result<u32> {
        let highest = board.adc_rate() / 2;
        if !(Hz::ZERO..=highest).contains(&center) {
            return refuse(
                "center",
                format!("the radio cannot tune to {center}"),
                format!("stay between 0 Hz and {highest}"),
            );
        }
        Ok(self.calibration().nominal(center) as u32)
    }

    /// `spares` are where the spare receivers are tuned, as far as they are in use.
    pub(super) fn registers(&self, board: Board, protocol: Protocol, spares: &[Option<u32>]) -> Result<Registers> {
        let rate = self.rate(board, protocol)?;
        self.check_receivers(board.receivers(protocol))?;
        self.check_switches(board, protocol)?;
        let fixed = self.center.iter().map(|&center| self.hertz(board, center)).collect::<Result<Vec<_>>>()?;
        let in_use = fixed.iter().chain(spares.iter().flatten()).copied();
        let idle = fixed[0];
        let [lowest, highest] = [in_use.clone().min(), in_use.max()].map(|end| Hz::new(end.unwrap_or(idle).into()));
        let band = lowest - self.sample_rate / 2..=highest + self.sample_rate / 2;
        let spares = (0..self.spare_receivers).map(|spare| spares.get(spare).copied().flatten().unwrap_or(idle));
        let filter_board = self.filter_board(board);
        Ok(Registers {
            board,
            rate,
            frequencies: fixed.iter().copied().chain(spares).collect(),
            common_frequency: self.locked_receivers(board) > 1,
            adcs: self.adcs(board)?,
            preamp: self.preamp,
            dither: self.dither,
            random: self.random,
            gain_db: self.gain(board)?,
            antenna: self.antenna,
            // Those boards have band-pass filters on the high-pass filters' bits, and only their bypass is the same.
            filters: match filter_board == FilterBoard::Alex && !board.has_band_pass_filters() {
                true => Filters::passing(band.clone()),
                false => Filters::WIDEST,
            },
            n2adr: (filter_board == FilterBoard::N2adr).then(|| N2adr::passing(band)),
            reference: self.reference,
        })
    }

    /// How many receivers, from the first, share one oscillator in Protocol 1.
    fn locked_receivers(&self, board: Board) -> usize {
        let alike = self.center.iter().take_while(|&&center| center == self.center[0]).count();
        match board {
            Board::Atlas if alike < self.receivers() => 1,
            Board::Atlas => alike,
            _ => alike.min(2),
        }
    }

    /// Two receivers that have the same centre in Protocol 1, and yet a phase between them that no start repeats.
    pub(super) fn incoherent_pair(&self, board: Board) -> Option<[usize; 2]> {
        let twin = |later: usize| self.center[..later].iter().position(|&center| center == self.center[later]);
        (self.locked_receivers(board)..self.center.len()).find_map(|later| Some([twin(later)?, later]))
    }

    pub(super) fn filter_board(&self, board: Board) -> FilterBoard {
        self.filter_board.unwrap_or(if board.is_hermes_lite() { FilterBoard::None } else { FilterBoard::Alex })
    }

    pub(crate) fn check_receivers(&self, most: usize) -> Result<()> {
        let key = if self.center.len() > most || self.center.is_empty() { "center" } else { "spare_receivers" };
        match self.receivers() {
            _ if self.center.is_empty() => {
                refuse(key, "a radio with no chains needs a centre frequency".into(), "add center = \"7.1 MHz\", say")
            }
            count if count > most => {
                let fix = format!("use at most {most}, spare ones included");
                refuse(key, format!("the radio cannot carry {count} receivers"), fix)
            }
            _ => Ok(()),
        }
    }

    fn rate(&self, board: Board, protocol: Protocol) -> Result<Rate> {
        self.calibration().check()?;
        if let Some(only) = board.only_rate().map(Rate::hz).filter(|&only| only != self.sample_rate) {
            let problem = format!("the board {board} cannot sample at {}", self.sample_rate);
            return refuse("sample_rate", problem, format!("use {only}"));
        }
        let offered = |rate: &Rate| protocol == Protocol::Two || rate.hz() <= Rate::K384.hz();
        Rate::from_hz(self.sample_rate).filter(offered).ok_or_else(|| {
            let fix = "use 48, 96, 192 or 384 kHz; Protocol 2 also has 768 and 1536 kHz";
            SettingError::new("sample_rate", format!("the radio cannot sample at {}", self.sample_rate), fix)
        })
    }

    fn gain(&self, board: Board) -> Result<i8> {
        let (gains, Some(gain_db)) = (board.gains(), self.gain_db) else { return Ok(board.gains().default) };
        let problem = format!("the board {board} cannot give {gain_db} dB");
        gains.find(gain_db).ok_or_else(|| SettingError::new("gain_db", problem, format!("use {gains}")))
    }

    fn adcs(&self, board: Board) -> Result<Vec<u8>> {
        if let Some(adc) = self.adc.iter().find(|adc| !(1..=board.adcs()).contains(adc)) {
            return refuse("adc", format!("the board {board} has no ADC {adc}"), "use 1, or 2 from Angelia up");
        } else if self.adc.len() > 1 && self.adc.len() != self.center.len() {
            let problem = format!("{} ADCs do not suit {} centres", self.adc.len(), self.center.len());
            return refuse("adc", problem, "give one for each `center`, or one for all");
        }
        Ok((0..self.receivers())
            .map(|receiver| self.adc.get(receiver).or(self.adc.first()).map_or(0, |adc| adc - 1))
            .collect())
    }

    /// A setting that would do nothing on this board, or something else, is refused.
    fn check_switches(&self, board: Board, protocol: Protocol) -> Result<()> {
        let (is_atlas, is_lite, filters) = (board == Board::Atlas, board.is_hermes_lite(), self.filter_board(board));
        let (no_alex, attenuates) =
            (filters != FilterBoard::Alex, self.auto_gain || self.gain_db.is_some_and(|gain| gain != 0.0));
        let refusals = [
            ("preamp", !self.preamp && !is_atlas, "has no pad; gain_db sets its attenuator"),
            ("dither", self.dither && is_lite, "has another use for that bit"),
            ("random", self.random && is_lite, "has another use for that bit"),
            ("reference", self.reference != Reference::Internal && !is_atlas, "cannot be told which reference to use"),
            ("filter_board", filters == FilterBoard::N2adr && !is_lite, "does not take an N2ADR board"),
            ("filter_board", filters == FilterBoard::Alex && is_lite, "does not take Alex"),
            ("gain_db", attenuates && is_atlas && no_alex, "has no attenuator here, since that is part of Alex"),
            (
                "antenna",
                self.antenna != Antenna::Ant1 && no_alex,
                "has no antenna switch here, since that is part of Alex",
            ),
            (
                "antenna",
                self.antenna.is_receive_only() && protocol == Protocol::Two,
                "takes ant1 to ant3 in Protocol 2",
            ),
        ];
        match refusals.into_iter().find(|&(_, applies, _)| applies) {
            Some((key, _, why)) => refuse(key, format!("the board {board} {why}"), format!("remove {key}")),
            None => Ok(()),
        }
    }
}
