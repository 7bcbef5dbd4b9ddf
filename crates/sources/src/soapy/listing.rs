//! The radios that SoapySDR finds, and those on USB that it could find with another module.

use std::collections::BTreeMap;

use super::messages::{DeviceFacts, Event, Task};
use super::process::{DriverProcess, NAP, Packet};
use super::{STARTUP, settings};
use crate::usb;

/// The arguments that tell one device of a driver from another.
const IDENTIFYING: [&str; 6] = ["driver", "serial", "remote", "remote:driver", "device_id", "uri"];

/// Vendor, product unless any will do, the radio, its driver, and where that comes from.
const ON_USB: [(u16, Option<u16>, &str, &str, &str); 6] = [
    (0x0bda, Some(0x2832), "RTL-SDR", "rtlsdr", "the package soapysdr-module-rtlsdr"),
    (0x0bda, Some(0x2838), "RTL-SDR", "rtlsdr", "the package soapysdr-module-rtlsdr"),
    (0x1d50, Some(0x60a1), "Airspy", "airspy", "the package soapysdr-module-airspy"),
    (0x03eb, Some(0x800c), "Airspy HF+", "airspyhf", "SoapyAirspyHF"),
    (0x1d50, Some(0x6089), "HackRF", "hackrf", "the package soapysdr-module-hackrf"),
    (0x1df7, None, "SDRplay", "sdrplay", "SDRplay's API and SoapySDRPlay3"),
];

pub struct FoundSoapy {
    pub driver: String,
    /// The value for the key `device`.
    pub device: String,
    pub label: String,
}

impl FoundSoapy {
    /// Whether it is known to be a radio, and not a sound card or another computer's program.
    pub fn is_radio(&self) -> bool {
        settings::is_radio_driver(&self.driver)
    }
}

/// Some modules broadcast to find theirs. The error says why there is no list.
pub fn list_soapy() -> Result<Vec<FoundSoapy>, String> {
    let Event::Listed(devices) = ask(&Task::List)? else { unreachable!("that is the answer to the task") };
    let found = |arguments: BTreeMap<String, String>| {
        // Names come from the hardware, or from whoever answers on the network.
        let value = |key: &str| arguments.get(key).map(|value| value.replace(char::is_control, " "));
        let pair = |key: &&str| Some(format!("{key}={}", value(key).filter(|value| !value.is_empty())?));
        let (device, driver) = (Vec::from_iter(IDENTIFYING.iter().filter_map(pair)).join(","), value("driver")?);
        Some(FoundSoapy { label: value("label").unwrap_or(driver.clone()), device, driver })
    };
    Ok(devices.into_iter().filter_map(found).collect())
}

/// Opens the device for a moment.
pub fn probe_soapy(device: &str) -> Result<DeviceFacts, String> {
    let Event::Probed(facts) = ask(&Task::Probe(device.into()))? else {
        unreachable!("that is the answer to the task")
    };
    Ok(facts)
}

fn ask(task: &Task) -> Result<Event, String> {
    let mut process = DriverProcess::start(task, false)?;
    for _ in 0..STARTUP.div_duration_f64(NAP) as u32 {
        if let Some(Packet::Event(event)) = process.next()? {
            return Ok(event);
        }
    }
    Err(format!("SoapySDR has not answered in {} s", STARTUP.as_secs()))
}

/// The place of each well-known radio on USB that is not among those `found`, and what to do about it.
pub fn missing_drivers(found: &[FoundSoapy]) -> Vec<(String, String)> {
    let advice = |device: &usb::Device| {
        let (vendor, product) = usb::id(device);
        let (.., radio, driver, source) =
            ON_USB.iter().find(|it| it.0 == vendor && it.1.is_none_or(|it| it == product))?;
        let advice =
            format!("{radio}, which SoapySDR does not find: install {source}, and close any program that uses it");
        found.iter().all(|it| it.driver != *driver).then(|| (usb::place(device), advice))
    };
    usb::plugged_in(|_| true).iter().filter_map(advice).collect()
}
