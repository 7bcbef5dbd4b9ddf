//! One message that was heard, and the slot that it was heard in.

use jiff::Timestamp;
use serde::Serialize;

use crate::{Callsign, Decode, DigitalMode, HamBand, message};

#[derive(Clone, Debug, PartialEq)]
pub struct SlotInfo {
    /// Of its start.
    pub time: Timestamp,
    pub source: String,
    pub band: HamBand,
    pub mode: DigitalMode,
    /// In hertz.
    pub dial: i64,
    pub noise_dbfs_per_hz: Option<f32>,
    pub is_overloaded: bool,
    /// A live radio heard all of it.
    pub is_on_air: bool,
}

/// Its JSON is what `ozyd spots` prints.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Spot {
    pub time: Timestamp,
    pub frequency: i64,
    pub mode: DigitalMode,
    pub snr: i8,
    pub dt: f64,
    pub message: String,
    pub call: Option<String>,
    pub locator: Option<String>,
    pub band: HamBand,
    pub source: String,
    /// Rises in the order of storing. It is 0 until then.
    pub id: i64,
    #[serde(skip)]
    pub dial: i64,
    #[serde(skip)]
    pub drift: i8,
    #[serde(skip)]
    pub is_doubtful: bool,
    #[serde(skip)]
    pub is_reportable: bool,
    #[serde(skip)]
    pub is_on_air: bool,
}

impl Spot {
    pub fn new(slot: &SlotInfo, decode: &Decode) -> Self {
        let sender = message::sender(&decode.message, slot.mode);
        Self {
            time: slot.time,
            frequency: decode.frequency,
            mode: slot.mode,
            snr: decode.snr,
            dt: decode.dt,
            message: decode.message.clone(),
            call: sender.as_ref().map(|sender| sender.call.to_string()),
            locator: sender.as_ref().and_then(|sender| sender.locator).map(String::from),
            band: slot.band,
            source: slot.source.clone(),
            id: 0,
            dial: slot.dial,
            drift: decode.drift,
            is_doubtful: decode.is_doubtful,
            is_reportable: !decode.is_doubtful && sender.is_some_and(|sender| sender.is_reportable),
            is_on_air: slot.is_on_air,
        }
    }

    /// A station does not report itself.
    pub fn is_reportable_by(&self, station: &Callsign) -> bool {
        let call = self.call.as_deref().and_then(Callsign::parse);
        self.is_reportable && call.is_some_and(|call| call.base() != station.base())
    }

    /// The power that a beacon states.
    pub fn dbm(&self) -> Option<u8> {
        self.message.rsplit(' ').next()?.parse().ok().filter(|_| self.mode.is_beacon())
    }
}
