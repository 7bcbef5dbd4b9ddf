//! The two files that an Ozy forgets whenever it loses power.

use std::path::PathBuf;
use std::{fmt, str};

use super::OzyError;
use crate::usb::read_image;

/// Bytes for the FX2's memory, and their address.
pub type Record = (u16, Vec<u8>);

/// Where an image is. A radio that is loaded already can do without it.
pub struct Image {
    key: &'static str,
    usual_name: &'static str,
    /// How it shows that the radio needs it.
    symptom: &'static str,
    path: Option<PathBuf>,
}

impl Image {
    pub fn firmware(path: Option<PathBuf>) -> Self {
        Self { key: "firmware", usual_name: "ozyfw-sdr1k.hex", symptom: "the Ozy has no firmware loaded", path }
    }

    pub fn fpga(path: Option<PathBuf>) -> Self {
        Self { key: "fpga", usual_name: "Ozy_Janus.rbf", symptom: "no data comes from the Ozy's FPGA", path }
    }

    pub fn bytes(&self) -> Result<Vec<u8>, OzyError> {
        self.parsed(Ok)
    }

    pub fn hex_records(&self) -> Result<Vec<Record>, OzyError> {
        self.parsed(|bytes| parse_hex(&bytes).map_err(|cause| format!("it is not Intel HEX for an FX2 ({cause})")))
    }

    fn parsed<T>(&self, parse: impl FnOnce(Vec<u8>) -> Result<T, String>) -> Result<T, OzyError> {
        let Self { key, usual_name, symptom, .. } = *self;
        let path = self.path.as_ref().ok_or(OzyError::NoImage { symptom, key, usual_name })?;
        let parsed = read_image(path).map_err(|cause| cause.to_string()).and_then(parse);
        parsed.map_err(|cause| OzyError::BadImage { key, usual_name, path: path.clone(), cause })
    }
}

impl fmt::Display for Image {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.path {
            Some(path) if path.is_file() => write!(f, "{}", path.display()),
            Some(path) => write!(f, "{} (not found: the radio must be loaded already)", path.display()),
            None => write!(f, "none (the radio must be loaded already)"),
        }
    }
}

fn parse_hex(bytes: &[u8]) -> Result<Vec<Record>, Box<dyn std::error::Error>> {
    let mut records = Vec::new();
    let text = str::from_utf8(bytes)?.trim_start_matches('\u{feff}');
    for line in text.split_whitespace() {
        match ihex::Record::from_record_string(line)? {
            ihex::Record::Data { offset, value } => records.push((offset, value)),
            ihex::Record::EndOfFile => return Ok(records),
            ihex::Record::ExtendedLinearAddress(0) | ihex::Record::ExtendedSegmentAddress(0) => {}
            _ => return Err("it reaches beyond 64 KiB".into()),
        }
    }
    Err("it has no end record".into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hex_is_read_however_it_was_saved_but_only_when_whole() {
        let records = parse_hex(b"\xef\xbb\xbf:03E0000002000615\r\n\r\n:00000001FF\r\n");
        assert_eq!(records.unwrap(), [(0xe000, vec![2, 0, 6])]);
        assert!(parse_hex(b":03E0000002000615\n").is_err(), "cut short");
        assert!(parse_hex(b":03E0000002000616\n:00000001FF").is_err(), "bad checksum");
    }
}
