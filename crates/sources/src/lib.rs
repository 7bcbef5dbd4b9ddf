//! Radios, files and the demo band, each writing a raw ring from threads of its own.
//!
//! [`Settings::open`] checks what the user asked for without touching a radio. Its [`Input`] says what ring to make,
//! and [`ReadySource::start`] fills that ring until it is closed.

mod auto_gain;
mod calibration;
mod centers;
mod command;
mod demo;
mod error;
mod file;
mod frames;
mod front_end;
mod handle;
mod hpsdr;
mod live;
mod noise;
mod ozy;
mod pace;
mod radio;
mod relay;
mod rx888;
mod soapy;
mod source;
mod status;
mod usb;
mod warnings;

pub use calibration::Calibration;
pub use command::CommandSettings;
pub use demo::{Band, DemoSettings};
pub use error::{Error, SettingError};
pub use file::{FileFormat, FileSettings};
pub use front_end::{AdcCapture, Capabilities, FrontEnd, ReceiverId};
pub use handle::SourceThread;
pub use hpsdr::{FoundRadio, HpsdrSettings, RadioAddress, discover, identify};
pub use ozy::{OzySettings, list_ozys};
pub use ozyd_hpsdr::discovery::Reply;
pub use ozyd_hpsdr::{Antenna, Board, Protocol, Reference};
use radio::Radio;
pub use radio::{CaptureSpectrum, FilterBoard, RadioSettings};
pub use relay::RelaySettings;
pub use rx888::{FoundRx888, Rx888Load, Rx888Settings, is_rx888_firmware, list_rx888s, measure_rx888};
pub use soapy::{
    DRIVER_COMMAND, DeviceFacts, FoundSoapy, SoapySettings, list_soapy, missing_drivers, probe_soapy, run_soapy_driver,
};
pub use source::{Input, ReadySource, Settings, Speed};
pub use status::{Report, State, Status};
