//! Each way in which an RX888 can fail, with its own message.

use std::path::PathBuf;

use crate::usb::{RadioError, UsbError};

#[derive(Debug, thiserror::Error)]
pub enum Rx888Error {
    #[error("no RX888 found on USB (id 04b4:00f3 or 04b4:00f1): check its cable")]
    NoDevice,
    #[error("no RX888 has the serial number {wanted}, but one has {found}: correct serial, or plug the other in")]
    OtherSerial { wanted: String, found: String },
    #[error("the RX888 is on a USB 2 link, where it cannot stream: use a USB 3 port and cable, with no hub between")]
    SlowLink,
    #[error(
        "the RX888 has no firmware loaded, and no file is configured: add firmware = \"SDDC_FX3.img\" to the source"
    )]
    NoFirmware,
    #[error("cannot use the firmware file {}: {cause}; firmware should be the path of SDDC_FX3.img", path.display())]
    BadFirmware { path: PathBuf, cause: String },
    #[error("the RX888 did not come back after its firmware was loaded: check that the file is an RX888's firmware")]
    FirmwareDidNotStart,
    #[error("the radio calls itself model {0}, and only the RX888 MkII (4) is known: use type = \"command\" for it")]
    OtherModel(u8),
    #[error("the RX888's sample clock is not locked: check its 27 MHz reference, and plug the radio in again")]
    Unlocked,
    #[error(
        "the kernel has too little USB memory for {megabytes} MB of reads: raise usbcore.usbfs_memory_mb, as with \
         `echo 256 | sudo tee /sys/module/usbcore/parameters/usbfs_memory_mb`"
    )]
    NoUsbMemory { megabytes: usize },
    #[error("the RX888 sends no samples: plug it in again")]
    Silent,
    #[error(transparent)]
    Usb(#[from] UsbError),
}

impl RadioError for Rx888Error {
    const RADIO: &str = "RX888";
}
