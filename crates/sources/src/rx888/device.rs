//! Finding an RX888, and the vendor requests that load and steer it.

use std::time::Duration;

use rusb::Speed;

use super::firmware::Firmware;
use super::hardware::Amplifier;
use super::{Rx888Error, Rx888Settings};
use crate::usb::{self, Device, Handle, RadioError, UsbId, VENDOR_IN, VENDOR_OUT};

/// Any FX3 without firmware has this id, and no serial number that tells it from another.
const BOOT_ROM: UsbId = (0x04b4, 0x00f3);
const RUNNING: UsbId = (0x04b4, 0x00f1);
pub const SAMPLES_ENDPOINT: u8 = 0x81;
const MKII: u8 = 4;
/// One firmware answers nothing for a second after its clock is set.
const SETUP_TIMEOUT: Duration = Duration::from_secs(2);
/// For whatever a stop may have to wait for.
const TIMEOUT: Duration = Duration::from_millis(250);
const LOAD_BYTES: usize = 4096;

const LOAD: u8 = 0xa0;
const START: u8 = 0xaa;
const STOP: u8 = 0xab;
const IDENTIFY: u8 = 0xac;
const SET_PINS: u8 = 0xad;
const READ_I2C: u8 = 0xaf;
const SET_CLOCK: u8 = 0xb2;
const READ_COUNTERS: u8 = 0xb3;
const SET: u8 = 0xb6;
const ATTENUATOR: u16 = 10;
const AMPLIFIER: u16 = 11;

const ADC_OFF: u32 = 1 << 5;
const DITHER: u32 = 1 << 6;
const RANDOMIZER: u32 = 1 << 7;
const HF_BIAS_TEE: u32 = 1 << 8;

const SI5351: u16 = 0xc0;
/// In the Si5351's registers 0 and 16.
const PLL_UNLOCKED: u8 = 1 << 5;
const OUTPUT_OFF: u8 = 1 << 7;

/// One that is plugged in.
pub struct FoundRx888 {
    pub place: String,
    /// Only a radio that has its firmware tells it.
    pub serial: Option<String>,
    pub has_firmware: bool,
    /// What would keep it from streaming.
    pub problem: Option<String>,
}

pub fn list_rx888s() -> Vec<FoundRx888> {
    let describe = |device: &Device| {
        let (usb, has_firmware) = (usb::open::<Rx888Error>(device), usb::id(device) == RUNNING);
        let serial = usb.as_ref().ok().filter(|_| has_firmware).and_then(serial_of);
        let problem = usb.and_then(|usb| if has_firmware { UsbDevice::claim(usb).map(drop) } else { Ok(()) });
        FoundRx888 { place: usb::place(device), serial, has_firmware, problem: problem.err().map(|it| it.to_string()) }
    };
    usb::plugged_in(|id| [BOOT_ROM, RUNNING].contains(&id)).iter().map(describe).collect()
}

fn serial_of(usb: &Handle) -> Option<String> {
    let serial = usb.read_serial_number_string_ascii(&usb.device().device_descriptor().ok()?).ok()?;
    Some(serial.chars().filter(char::is_ascii_alphanumeric).collect())
}

/// An FX3 that waits for its firmware. It is on USB 2 until then, whatever its port.
pub struct BootRom(Handle);

impl BootRom {
    /// One that nobody else is loading, if there is any.
    pub fn open() -> Result<Option<Self>, Rx888Error> {
        for device in usb::plugged_in(|id| id == BOOT_ROM) {
            let usb = usb::open::<Rx888Error>(&device)?;
            if usb.claim_interface(0).is_ok() {
                return Ok(Some(Self(usb)));
            }
        }
        Ok(None)
    }

    /// The FX3 then leaves the bus, and comes back as a new device.
    pub fn load(self, firmware: &Firmware) -> Result<(), Rx888Error> {
        let write = |address: u32, bytes: &[u8]| {
            self.0.write_control(VENDOR_OUT, LOAD, address as u16, (address >> 16) as u16, bytes, SETUP_TIMEOUT)
        };
        for (address, bytes) in &firmware.sections {
            for (piece, offset) in bytes.chunks(LOAD_BYTES).zip((0..).step_by(LOAD_BYTES)) {
                write(address.wrapping_add(offset), piece).map_err(Rx888Error::while_("loading the firmware"))?;
            }
        }
        // It may leave before it has answered; whether it comes back is the test.
        _ = write(firmware.entry, &[]);
        Ok(())
    }
}

/// What a firmware that counts has counted. They wrap.
#[derive(Clone, Copy)]
pub struct Counters {
    /// Overruns of the radio's own buffer are among these.
    pub capture_errors: u32,
    /// Underruns, and the times that its watchdog has restarted the stream.
    pub stream_faults: u32,
    pub is_locked: bool,
}

/// A radio that has its firmware.
pub struct UsbDevice {
    pub usb: Handle,
}

impl UsbDevice {
    /// The first that no other program has claimed, of those with this serial number.
    pub fn open(wanted: Option<&str>) -> Result<Self, Rx888Error> {
        let number = |serial: &str| u64::from_str_radix(serial, 16).ok();
        let mut failure = Rx888Error::NoDevice;
        for device in usb::plugged_in(|id| id == RUNNING) {
            let chosen = usb::open(&device).and_then(|usb| match wanted.map(|wanted| (wanted, serial_of(&usb))) {
                Some((wanted, found)) if found.as_deref().and_then(number) != number(wanted) => {
                    Err(Rx888Error::OtherSerial { wanted: wanted.into(), found: found.unwrap_or("none".into()) })
                }
                _ => Self::claim(usb),
            });
            match chosen {
                Ok(device) => return Ok(device),
                Err(Rx888Error::OtherSerial { .. }) if !matches!(failure, Rx888Error::NoDevice) => {}
                Err(error) => failure = error,
            }
        }
        Err(failure)
    }

    fn claim(usb: Handle) -> Result<Self, Rx888Error> {
        if matches!(usb.device().speed(), Speed::Low | Speed::Full | Speed::High) {
            return Err(Rx888Error::SlowLink);
        }
        usb.claim_interface(0).map_err(Rx888Error::while_("claiming the radio"))?;
        Ok(Self { usb })
    }

    /// Stops whatever stream another program has left, and gives the firmware's version and the serial number.
    pub fn identify(&self) -> Result<String, Rx888Error> {
        let (failed, mut reply) = (Rx888Error::while_("asking the radio what it is"), [0; 4]);
        self.command(STOP, 0, SETUP_TIMEOUT).map_err(&failed)?;
        self.usb.read_control(VENDOR_IN, IDENTIFY, 0, 0, &mut reply, SETUP_TIMEOUT).map_err(&failed)?;
        let ([model, major, minor, _], serial) = (reply, serial_of(&self.usb).unwrap_or("unknown".into()));
        let description = format!("RX888 MkII with firmware {major}.{minor} and serial number {serial}");
        if model == MKII { Ok(description) } else { Err(Rx888Error::OtherModel(model)) }
    }

    pub fn set_up(&self, settings: &Rx888Settings, amplifier: Amplifier) -> rusb::Result<()> {
        let pins = [(settings.dither, DITHER), (settings.random, RANDOMIZER), (settings.bias_tee, HF_BIAS_TEE)];
        self.command(SET_PINS, pins.iter().filter(|(is_on, _)| *is_on).map(|(_, pin)| pin).sum(), SETUP_TIMEOUT)?;
        self.set(ATTENUATOR, (2.0 * settings.attenuator_db) as u8)?;
        self.set_amplifier(amplifier)?;
        self.command(SET_CLOCK, settings.hertz(), SETUP_TIMEOUT)
    }

    pub fn set_amplifier(&self, Amplifier(code): Amplifier) -> rusb::Result<()> {
        self.set(AMPLIFIER, code)
    }

    pub fn is_locked(&self) -> rusb::Result<bool> {
        let register = |number| {
            let mut value = [0];
            self.usb.read_control(VENDOR_IN, READ_I2C, SI5351, number, &mut value, SETUP_TIMEOUT).map(|_| value[0])
        };
        Ok(register(0)? & PLL_UNLOCKED == 0 && register(16)? & OUTPUT_OFF == 0)
    }

    pub fn start(&self) -> rusb::Result<()> {
        self.command(START, 0, SETUP_TIMEOUT)
    }

    /// Leaves no power on the antenna, and the ADC cool.
    pub fn shut_down(&self) {
        _ = self.command(STOP, 0, TIMEOUT);
        _ = self.command(SET_PINS, ADC_OFF, TIMEOUT);
    }

    /// After an error on the bus, the endpoint may bring nothing until this is done. A healthy one is better left alone.
    pub fn clear_halt(&self) {
        _ = self.usb.clear_halt(SAMPLES_ENDPOINT);
    }

    /// `None` from a firmware that has none.
    pub fn counters(&self) -> Option<Counters> {
        let mut reply = [0; 64];
        let length = self.usb.read_control(VENDOR_IN, READ_COUNTERS, 0, 0, &mut reply, TIMEOUT).ok()?;
        let word = |at: usize| u32::from_le_bytes(std::array::from_fn(|byte| reply[at + byte]));
        let is_locked = reply[19] & PLL_UNLOCKED == 0;
        (length >= 20).then(|| Counters { capture_errors: word(5), stream_faults: word(15), is_locked })
    }

    fn command(&self, request: u8, argument: u32, timeout: Duration) -> rusb::Result<()> {
        self.usb.write_control(VENDOR_OUT, request, 0, 0, &argument.to_le_bytes(), timeout).map(drop)
    }

    fn set(&self, part: u16, value: u8) -> rusb::Result<()> {
        self.usb.write_control(VENDOR_OUT, SET, value.into(), part, &[0], TIMEOUT).map(drop)
    }
}
