//! The five status bytes of a frame from the radio.

use crate::Frame;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RadioStatus {
    /// The radio's own PTT or key input is closed, which can make it transmit whatever the host sends.
    pub keyed: bool,
    /// Frames take turns at their reports, so only some have this one.
    pub general: Option<General>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct General {
    pub adc_overload: bool,
    /// In tenths: 34 is 3.4. It reads 0 until Mercury has been asked.
    pub mercury_version: u8,
    /// That of the interface board's FPGA, likewise.
    pub firmware_version: u8,
}

impl RadioStatus {
    pub fn of(frame: &Frame) -> Self {
        let [_, _, _, c0, c1, mercury_version, _, firmware_version, ..] = *frame;
        let general = General { adc_overload: c1 & 1 != 0, mercury_version, firmware_version };
        Self { keyed: c0 & 0x07 != 0, general: (c0 >> 3 == 0).then_some(general) }
    }

    /// `None` if this frame reports on something else.
    pub fn second_adc_overload(frame: &Frame) -> Option<bool> {
        (frame[3] >> 3 == 4).then_some(frame[5] & 1 != 0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn status(bytes: [u8; 5]) -> RadioStatus {
        let mut frame = [0x7f; 512];
        frame[3..8].copy_from_slice(&bytes);
        RadioStatus::of(&frame)
    }

    #[test]
    fn only_address_0_reports_overload_and_versions() {
        let general = Some(General { adc_overload: true, mercury_version: 34, firmware_version: 28 });
        assert_eq!(status([0x00, 1, 34, 0, 28]), RadioStatus { keyed: false, general });
        assert_eq!(status([0x09, 1, 34, 0, 28]), RadioStatus { keyed: true, general: None });
    }
}
