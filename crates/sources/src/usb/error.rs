//! The ways in which any radio on USB can fail.

use super::{Device, Handle};

#[derive(Debug, thiserror::Error)]
pub enum UsbError {
    #[error(
        "no permission to open the {radio} at /dev/bus/usb/{bus:03}/{address:03}: install the udev rule \
         systemd/60-ozyd.rules, join the group plugdev, and plug the radio in again"
    )]
    NoPermission { radio: &'static str, bus: u8, address: u8 },
    #[error("the {0} is in use by another program: stop that one first")]
    Busy(&'static str),
    #[error("the {0} was unplugged or switched off")]
    Unplugged(&'static str),
    #[error("USB failed while {doing}: {cause}")]
    Other { doing: &'static str, cause: rusb::Error },
}

/// The errors of one kind of radio.
pub trait RadioError: From<UsbError> {
    /// As its messages call it.
    const RADIO: &str;

    /// For `map_err` on a USB call.
    fn while_(doing: &'static str) -> impl Fn(rusb::Error) -> Self {
        move |cause| {
            Self::from(match cause {
                rusb::Error::NoDevice => UsbError::Unplugged(Self::RADIO),
                rusb::Error::Busy => UsbError::Busy(Self::RADIO),
                cause => UsbError::Other { doing, cause },
            })
        }
    }
}

pub fn open<E: RadioError>(device: &Device) -> Result<Handle, E> {
    device.open().map_err(|cause| match cause {
        rusb::Error::Access => {
            UsbError::NoPermission { radio: E::RADIO, bus: device.bus_number(), address: device.address() }.into()
        }
        cause => E::while_("opening the radio")(cause),
    })
}
