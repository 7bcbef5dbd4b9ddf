//! What radios on USB share: finding them, keeping reads queued, and telling when samples have gone missing.

mod error;
mod loss;
mod reads;

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

pub use error::{RadioError, UsbError, open};
pub use loss::{LossDetector, Verdict};
pub use reads::{Queue, Reads};
use rusb::{Context, UsbContext};

pub type Device = rusb::Device<Context>;
pub type Handle = rusb::DeviceHandle<Context>;
/// Vendor and product.
pub type UsbId = (u16, u16);

pub const VENDOR_OUT: u8 = 0x40;
pub const VENDOR_IN: u8 = 0xc0;
/// Every radio's firmware is far smaller.
const MAX_IMAGE_BYTES: u64 = 1 << 20;

pub fn plugged_in(is_wanted: impl Fn(UsbId) -> bool) -> Vec<Device> {
    // libusb refuses to start on a host with no USB at all.
    let devices = Context::new().and_then(|context| context.devices());
    devices.map_or(Vec::new(), |devices| devices.iter().filter(|device| is_wanted(id(device))).collect())
}

pub fn id(device: &Device) -> UsbId {
    device.device_descriptor().map_or((0, 0), |found| (found.vendor_id(), found.product_id()))
}

/// As `lsusb` numbers it.
pub fn place(device: &Device) -> String {
    format!("usb {:03}/{:03}", device.bus_number(), device.address())
}

/// A file that is to be loaded into a radio.
pub fn read_image(path: &Path) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    match File::open(path)?.take(MAX_IMAGE_BYTES).read_to_end(&mut bytes)? as u64 {
        0 => Err(io::Error::other("it is empty")),
        MAX_IMAGE_BYTES => Err(io::Error::other("it is too large")),
        _ => Ok(bytes),
    }
}
