//! Radios, files and the demo band, each writing a raw ring from threads of its own.
//!
//! [`Settings::describe`] checks what the user asked for without touching a radio. The [`Source`] that it returns
//! says what ring to make, and [`Source::start`] fills that ring until it is closed.

mod centers;
mod command;
mod demo;
mod error;
mod file;
mod frames;
mod handle;
mod hpsdr;
mod live;
mod ozy;
mod pace;
mod radio;
mod relay;
mod source;
mod status;
mod warnings;

pub use command::CommandSettings;
pub use demo::{Band, DemoSettings};
pub use error::{Error, SettingError};
pub use file::{FileFormat, FileSettings};
pub use handle::Handle;
pub use hpsdr::{Address, Found, HpsdrSettings, discover, identify};
pub use ozy::{OzySettings, list_ozys};
pub use ozyd_hpsdr::discovery::Reply;
pub use ozyd_hpsdr::{Antenna, Board, Protocol, Reference};
pub use radio::{Capture, CaptureSpectrum, FilterBoard, Radio, RadioSettings};
pub use relay::RelaySettings;
pub use source::{Settings, Source, Speed};
pub use status::{Report, State, Status};
