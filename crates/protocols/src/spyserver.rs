//! SpyServer: settings one way, and messages of status, I/Q and FFT rows the other. Every field is a little-endian u32.

use std::ops::RangeInclusive;

use bytes::{Buf, BufMut};
use ozyd_dsp::Hz;

use crate::{Decoded, Violation};

const VERSION: u32 = 0x0200_06a4;
const MAX_COMMAND_BYTES: usize = 256;
/// Clients refuse a longer body.
const MAX_BODY_BYTES: usize = 1 << 20;
/// An Airspy HF+: clients offer it no gain control, and let it tune below 24 MHz.
const DEVICE_TYPE: u32 = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Command {
    Hello,
    Set { setting: u32, value: u32 },
    Ping,
    Other,
}

pub fn decode(bytes: &[u8]) -> Decoded<Command> {
    let Some((mut head, rest)) = bytes.split_at_checked(8) else { return Ok(None) };
    let (kind, length) = (head.get_u32_le(), head.get_u32_le() as usize);
    if kind > 3 {
        return Err(Violation::Foreign("SpyServer's protocol"));
    } else if length > MAX_COMMAND_BYTES {
        return Err(Violation::TooLong(MAX_COMMAND_BYTES));
    }
    let Some(mut body) = rest.get(..length) else { return Ok(None) };
    let command = match kind {
        0 => Command::Hello,
        2 => Command::Set { setting: body.try_get_u32_le()?, value: body.try_get_u32_le()? },
        3 => Command::Ping,
        _ => Command::Other,
    };
    Ok(Some((command, 8 + length)))
}

/// The numbers are those of the I/Q messages.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IqFormat {
    /// Zero is 128.
    U8 = 100,
    I16 = 101,
    F32 = 103,
}

/// A piece of the band: the device's rate or bandwidth halved `decimation` times.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Window {
    pub wanted: bool,
    pub frequency: Hz,
    pub decimation: u32,
}

/// All that a client has set.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Settings {
    pub streaming: bool,
    pub iq: Window,
    pub format: IqFormat,
    pub fft: Window,
    /// The top of a row's scale, and how far down it reaches.
    pub offset_db: i32,
    pub range_db: u32,
    pub pixels: u32,
}

impl Settings {
    pub fn new(frequency: Hz, decimation: u32) -> Self {
        let iq = Window { wanted: true, frequency, decimation };
        let fft = Window { wanted: false, frequency, decimation: 0 };
        Self { streaming: false, iq, format: IqFormat::I16, fft, offset_db: 0, range_db: 150, pixels: 1024 }
    }

    /// Gains are passed over: the radio's is not a client's to set, and integers scale themselves.
    pub fn set(&mut self, setting: u32, value: u32) {
        match setting {
            0 => (self.iq.wanted, self.fft.wanted) = (value & 1 != 0, value & 4 != 0),
            1 => self.streaming = value != 0,
            100 if value == 1 => self.format = IqFormat::U8,
            100 if value == 2 => self.format = IqFormat::I16,
            // Each message names its format. Floats stand in for 24 bits, after which SDR++ would stop reading.
            100 => self.format = IqFormat::F32,
            101 => self.iq.frequency = Hz::new(value.into()),
            102 => self.iq.decimation = value,
            201 => self.fft.frequency = Hz::new(value.into()),
            202 => self.fft.decimation = value,
            203 => self.offset_db = (value as i32).clamp(-100, 100),
            204 => self.range_db = value.clamp(10, 150),
            205 => self.pixels = value.clamp(100, 32_768),
            _ => {}
        }
    }

    /// A row's byte for a level.
    pub fn shade(&self, dbfs: f32) -> u8 {
        (255.0 * (1.0 + (dbfs - self.offset_db as f32) / self.range_db as f32)).round() as u8
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Device {
    pub rate: u32,
    /// The span of an undecimated row.
    pub bandwidth: u32,
    pub decimations: RangeInclusive<u32>,
    pub range: RangeInclusive<Hz>,
}

/// Numbers each stream's messages, and appends them to a buffer.
#[derive(Default)]
pub struct Encoder {
    status: u32,
    iq: u32,
    fft: u32,
}

impl Encoder {
    pub fn device(&mut self, device: &Device, out: &mut Vec<u8>) {
        let [low, high] = ends(device);
        let (serial, gain_stages, max_gain, bits, forced_format) = (0x6f7a_7964, 0, 0, 24, 0);
        let (least, most) = device.decimations.clone().into_inner();
        let head = [DEVICE_TYPE, serial, device.rate, device.bandwidth, most, gain_stages, max_gain];
        self.status(0, &[&head[..], &[low, high, bits, least, forced_format]].concat(), out);
    }

    /// Says where the client's streams are tuned, which is how it learns of a refusal.
    pub fn sync(&mut self, device: &Device, iq: Hz, fft: Hz, out: &mut Vec<u8>) {
        let ([low, high], can_control, gain) = (ends(device), 1, 0);
        self.status(1, &[can_control, gain, hertz(fft), hertz(iq), hertz(fft), low, high, low, high], out);
    }

    pub fn pong(&mut self, out: &mut Vec<u8>) {
        self.status(2, &[], out);
    }

    /// `gain_db` is what integers were multiplied by; for floats it must be 0.
    pub fn iq(&mut self, format: IqFormat, gain_db: u16, samples: &[u8], out: &mut Vec<u8>) {
        for body in samples.chunks(MAX_BODY_BYTES) {
            message(format as u32 | u32::from(gain_db) << 16, 1, &mut self.iq, body, out);
        }
    }

    pub fn row(&mut self, shades: &[u8], out: &mut Vec<u8>) {
        message(301, 4, &mut self.fft, shades, out);
    }

    fn status(&mut self, kind: u32, fields: &[u32], out: &mut Vec<u8>) {
        let body: Vec<u8> = fields.iter().flat_map(|field| field.to_le_bytes()).collect();
        message(kind, 0, &mut self.status, &body, out);
    }
}

fn message(kind: u32, stream: u32, sequence: &mut u32, body: &[u8], out: &mut Vec<u8>) {
    [VERSION, kind, stream, *sequence, body.len() as u32].into_iter().for_each(|field| out.put_u32_le(field));
    out.put_slice(body);
    *sequence = sequence.wrapping_add(1);
}

fn ends(device: &Device) -> [u32; 2] {
    [*device.range.start(), *device.range.end()].map(hertz)
}

fn hertz(frequency: Hz) -> u32 {
    frequency.as_f64() as u32
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn commands_are_read_and_a_long_one_is_refused_by_its_head() {
        let set = b"\x02\0\0\0\x08\0\0\0\x65\0\0\0\x60\x56\x6c\0";
        assert_eq!(decode(set), Ok(Some((Command::Set { setting: 101, value: 7_100_000 }, 16))));
        assert_eq!(decode(b"\0\0\0\0\x09\0\0\0\xa4\x06\0\x02SDR++"), Ok(Some((Command::Hello, 17))));
        assert_eq!(decode(b"\0\0\0\0\x01\x01\0\0"), Err(Violation::TooLong(256)));
        assert_eq!(decode(b"\x02\0\0\0\x04\0\0\0\x65\0\0\0"), Err(Violation::Malformed));
        crate::assert_robust(decode, set);
    }

    #[test]
    fn a_row_spans_the_range_below_the_offset() {
        let mut settings = Settings::new(Hz::ZERO, 0);
        settings.set(203, -20i32 as u32);
        settings.set(204, 100);
        assert_eq!([0.0, -20.0, -40.0, -120.0, -300.0].map(|dbfs| settings.shade(dbfs)), [255, 255, 204, 0, 0]);
    }

    #[test]
    fn iq_messages_are_never_empty_nor_too_long() {
        let (mut encoder, mut out) = (Encoder::default(), Vec::new());
        encoder.iq(IqFormat::I16, 42, &[], &mut out);
        encoder.iq(IqFormat::I16, 42, &vec![9; MAX_BODY_BYTES + 4], &mut out);
        assert_eq!(&out[20 + MAX_BODY_BYTES..], b"\xa4\x06\0\x02\x65\0\x2a\0\x01\0\0\0\x01\0\0\0\x04\0\0\0\t\t\t\t");
    }
}
