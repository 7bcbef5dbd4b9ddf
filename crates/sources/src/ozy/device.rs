//! Finding an Ozy, and the vendor requests that load it.

use std::time::Duration;

use rusb::Speed;

use super::OzyError;
use super::image::Record;
use crate::usb::{self, Device, Handle, RadioError, UsbId, VENDOR_IN, VENDOR_OUT};

/// With or without firmware.
const USB_ID: UsbId = (0xfffe, 0x0007);
/// Short enough that stopping never waits a second.
const TIMEOUT: Duration = Duration::from_millis(500);
/// The most that a vendor request carries.
pub const REQUEST_BYTES: usize = 64;

/// The steps of loading the FPGA, as numbered on the wire.
#[derive(Clone, Copy)]
pub enum FpgaStep {
    Begin = 0,
    Data = 1,
    End = 2,
}

fn plugged_in() -> Vec<Device> {
    usb::plugged_in(|id| id == USB_ID)
}

/// Where each Ozy is, and the state that it is in.
pub fn list_ozys() -> Vec<(String, String)> {
    let describe = |device: &Device| {
        let state = match UsbDevice::claim(device).map(|device| device.firmware_version()) {
            Ok(Some(version)) => format!("ozy, firmware {version}"),
            Ok(None) => "ozy, no firmware loaded".into(),
            Err(error) => error.to_string(),
        };
        (usb::place(device), state)
    };
    plugged_in().iter().map(describe).collect()
}

pub struct UsbDevice {
    pub usb: Handle,
}

impl UsbDevice {
    /// Opens the first Ozy that no other program has claimed.
    pub fn open() -> Result<Self, OzyError> {
        let mut outcome = Err(OzyError::NoDevice);
        for device in &plugged_in() {
            outcome = outcome.or_else(|_| Self::claim(device));
        }
        outcome
    }

    fn claim(device: &Device) -> Result<Self, OzyError> {
        if matches!(device.speed(), Speed::Low | Speed::Full) {
            return Err(OzyError::SlowLink);
        }
        let usb = usb::open::<OzyError>(device)?;
        usb.claim_interface(0).map_err(OzyError::while_("claiming the radio"))?;
        Ok(Self { usb })
    }

    /// A bare FX2 does not answer.
    pub fn firmware_version(&self) -> Option<String> {
        let mut version = [0; 8];
        let length = self.usb.read_control(VENDOR_IN, 0x0d, 7, 0, &mut version, TIMEOUT).ok()?;
        (length > 0).then(|| version[..length].escape_ascii().to_string())
    }

    /// The FX2 then leaves the bus, and comes back as a new device.
    pub fn load_firmware(self, records: &[Record]) -> Result<(), OzyError> {
        const CPU_RESET: u16 = 0xe600;
        let write = |address, bytes: &[u8]| self.usb.write_control(VENDOR_OUT, 0xa0, address, 0, bytes, TIMEOUT);
        let failed = OzyError::while_("loading the firmware");
        write(CPU_RESET, &[1]).map_err(&failed)?;
        for (address, bytes) in records {
            for (piece, offset) in bytes.chunks(REQUEST_BYTES).zip((0..).step_by(REQUEST_BYTES)) {
                write(address.wrapping_add(offset), piece).map_err(&failed)?;
            }
        }
        // It may leave before it has answered; whether it comes back is the test.
        _ = write(CPU_RESET, &[0]);
        Ok(())
    }

    pub fn load_fpga(&self, step: FpgaStep, bytes: &[u8]) -> Result<(), OzyError> {
        let sent = self.usb.write_control(VENDOR_OUT, 0x02, 0, step as u16, bytes, TIMEOUT);
        sent.map(drop).map_err(OzyError::while_("loading the FPGA"))
    }

    /// Reads the first Mercury over I2C. The FPGA overhears the answer, and only so do the status bytes show overload.
    pub fn poll_mercury(&self) -> rusb::Result<()> {
        self.usb.read_control(VENDOR_IN, 0x81, 0x10, 0, &mut [0; 2], TIMEOUT).map(drop)
    }
}
