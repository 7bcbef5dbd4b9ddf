//! Each way in which an Ozy can fail, with its own message.

use std::path::PathBuf;

use crate::usb::{RadioError, UsbError};

#[derive(Debug, thiserror::Error)]
pub enum OzyError {
    #[error("no Ozy found on USB (id fffe:0007): check its power and its cable")]
    NoDevice,
    #[error("the Ozy is on a USB 1.1 link, where it cannot stream: use a USB 2.0 port, hub and cable")]
    SlowLink,
    #[error("{symptom}, and no {key} file is configured: add {key} = \"{usual_name}\" to the source")]
    NoImage { symptom: &'static str, key: &'static str, usual_name: &'static str },
    #[error("cannot use the {key} file {}: {cause}; {key} should be the path of {usual_name}", path.display())]
    BadImage { key: &'static str, usual_name: &'static str, path: PathBuf, cause: String },
    #[error("the Ozy did not come back after its firmware was loaded: check that firmware names ozyfw-sdr1k.hex")]
    FirmwareDidNotStart,
    #[error(
        "no data from the Ozy, though its firmware and FPGA image are loaded: check that Mercury is seated, has its \
         clock jumpers set, and suits the image (Ozy_Janus.rbf from 2.5 on needs Mercury 3.4 or later)"
    )]
    NoData,
    #[error("the Ozy sends data that holds no frames: switch it off and on, and check that fpga names Ozy_Janus.rbf")]
    NoFrames,
    #[error("the Ozy has stopped sending: switch it off and on")]
    FellSilent,
    #[error(transparent)]
    WrongRate(crate::radio::WrongRate),
    #[error(transparent)]
    Setting(crate::SettingError),
    #[error(transparent)]
    Usb(#[from] UsbError),
}

impl RadioError for OzyError {
    const RADIO: &str = "Ozy";
}
