//! What one connection has to tell the radio, as that changes.

use std::time::{Duration, Instant};

use ozyd_hpsdr::{Board, ControlFrames, Frame, Gains, Protocol, Registers};
use ozyd_ring::Ring;
use tracing::warn;

use super::Radio;
use crate::SettingError;
use crate::auto_gain::AutoGain;
use crate::live::LiveWriter;

/// From sending a frequency to samples that have it: the radio's queue, its relays and its filters.
const SETTLING: Duration = Duration::from_millis(25);
/// From sending a gain to samples that have it. Too long would be as wrong as too short, so this is the usual time.
const GAIN_DELAY: Duration = Duration::from_millis(5);
/// Protocol 2 reports an overload afterwards, in a packet that comes this often, and the flag then stands until the next.
const STATUS_PERIOD: Duration = Duration::from_millis(50);

pub struct Uplink<'a> {
    pub radio: &'a Radio,
    pub registers: Registers,
    protocol: Protocol,
    version: u64,
    confirmed: bool,
}

impl Radio {
    /// Fails if the settings do not suit the board that has answered.
    pub(crate) fn connect(&self, board: Board, protocol: Protocol, ring: &Ring) -> Result<Uplink<'_>, SettingError> {
        let mut tuning = self.tuning.lock();
        if self.settings.auto_gain && (tuning.auto_gain.is_none() || tuning.board != board) {
            // With only a flag to go by, nothing shows room above the default: more could be found only by clipping.
            let Gains { least, step, default, .. } = board.gains();
            let gains = (least..=default).step_by(step as usize).map(f64::from).collect();
            (tuning.auto_gain, tuning.settings.gain_db) = (Some(AutoGain::new(gains, default.into())), None);
        }
        let registers = tuning.settings.registers(board, protocol, &tuning.spares)?;
        if let Some([a, b]) = tuning.settings.incoherent_pair(board).filter(|_| protocol == Protocol::One) {
            let rule = if board == Board::Atlas { "all its receivers or none" } else { "only rx2 to rx1" };
            self.coherence_warning.call_once(|| {
                warn!(
                    "rx{} and rx{} share a centre but not a phase: in Protocol 1 this radio locks {rule}",
                    a + 1,
                    b + 1
                )
            });
        }
        tuning.board = board;
        let index = ring.totals().samples;
        ring.set_gain(index, self.settings.gain_with(&registers));
        tuning.auto_gain.iter_mut().for_each(|auto_gain| auto_gain.applied(index));
        self.headphones.clear();
        Ok(Uplink { radio: self, registers, protocol, version: tuning.version, confirmed: false })
    }
}

impl Uplink<'_> {
    /// True if the registers have changed.
    pub fn refresh(&mut self) -> bool {
        let tuning = self.radio.tuning.lock();
        if tuning.version == self.version {
            return false;
        }
        // Only a centre that was checked against another board can fail, and that receiver then stays unsettled.
        let Ok(registers) = tuning.settings.registers(self.registers.board, self.protocol, &tuning.spares) else {
            return false;
        };
        self.registers = registers;
        (self.version, self.confirmed) = (tuning.version, false);
        true
    }

    /// The registers have been sent, so the retunes and the gain in them hold from a moment later.
    pub fn confirm(&mut self, feed: &LiveWriter) {
        if self.confirmed {
            return self.steer_gain(feed.ring());
        }
        let Some(index) = feed.index_at(Instant::now() + SETTLING) else { return };
        self.confirmed = true;
        let mut tuning = self.radio.tuning.lock();
        let index = index.max(feed.ring().totals().samples);
        let sent = tuning.pending.extract_if(.., |retune| retune.version <= self.version);
        sent.for_each(|retune| feed.ring().tune(retune.receiver, index, Some(retune.center)));

        let gain_db = f64::from(self.registers.gain_db);
        if let Some(auto_gain) = tuning.auto_gain.as_mut().filter(|it| it.is_pending() && it.gain_db() == gain_db) {
            let from = feed.index_from(Instant::now() + GAIN_DELAY);
            feed.ring().set_gain(from, self.radio.settings.gain_with(&self.registers));
            let lag = if self.protocol == Protocol::Two { STATUS_PERIOD } else { Duration::ZERO };
            auto_gain.applied(feed.index_from(Instant::now() + SETTLING + lag));
        }
    }

    fn steer_gain(&self, ring: &Ring) {
        let tuning = &mut *self.radio.tuning.lock();
        if let Some(gain_db) = tuning.auto_gain.as_mut().and_then(|auto_gain| auto_gain.next_step(ring)) {
            tuning.settings.gain_db = Some(gain_db);
            tuning.version += 1;
        }
    }
}

/// The frames for an Ozy or a Protocol 1 radio: registers, and whatever audio is ready.
pub struct ControlStream<'a> {
    uplink: Uplink<'a>,
    frames: ControlFrames,
}

impl<'a> ControlStream<'a> {
    pub fn new(uplink: Uplink<'a>) -> Self {
        Self { frames: ControlFrames::new(&uplink.registers), uplink }
    }

    pub fn cycle_length(&self) -> usize {
        self.frames.cycle_length()
    }

    /// After frames that did not reach the radio.
    pub fn restart(&mut self) {
        self.frames.restart();
    }

    pub fn next_frame(&mut self) -> Frame {
        if self.uplink.refresh() {
            self.frames.update(&self.uplink.registers);
        }
        self.frames.next_frame(self.uplink.radio.headphones.next().as_ref())
    }

    /// Every frame so far has gone out.
    pub fn sent(&mut self, feed: &LiveWriter) {
        if self.frames.has_sent_changes() {
            self.uplink.confirm(feed);
        }
    }
}
