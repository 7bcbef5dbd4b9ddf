//! rtl_tcp: a greeting and then bare `cu8` one way, five-byte commands the other. Big-endian.

use ozyd_dsp::Hz;

use crate::{Decoded, Violation};

/// An R820T with its 29 gains, which is what every client knows.
pub const GREETING: [u8; 12] = *b"RTL0\0\0\0\x05\0\0\0\x1d";
/// Until a client asks for another.
pub const DEFAULT_RATE: u32 = 2_048_000;
/// Forks of rtl_tcp number their commands up to here.
const LAST_CODE: u8 = 0x49;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Command {
    Frequency(Hz),
    Rate(u32),
    /// Gain, crystals, the bias tee: hardware, which no client may touch.
    Other,
}

pub fn decode(bytes: &[u8]) -> Decoded<Command> {
    let Some(&[code, ref value @ ..]) = bytes.first_chunk::<5>() else { return Ok(None) };
    let value = u32::from_be_bytes(*value);
    let command = match code {
        1 => Command::Frequency(Hz::new(value.into())),
        2 => Command::Rate(value),
        3..=LAST_CODE if !bytes.starts_with(b"GET /") && !bytes.starts_with(b"HEAD ") => Command::Other,
        _ => return Err(Violation::Foreign("rtl_tcp")),
    };
    Ok(Some((command, 5)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn frequency_and_rate_are_unsigned_and_the_rest_is_passed_over() {
        assert_eq!(decode(b"\x01\xee\x6b\x28\x00"), Ok(Some((Command::Frequency(Hz::new(4_000_000_000)), 5))));
        assert_eq!(decode(b"\x02\x00\x03\xd0\x90"), Ok(Some((Command::Rate(250_000), 5))));
        assert_eq!(decode(b"\x0e\x00\x00\x00\x01"), Ok(Some((Command::Other, 5))));
        assert!(decode(b"GET / HTTP/1.1").is_err());
        crate::assert_robust(decode, b"\x02\x00\x03\xd0\x90");
    }
}
