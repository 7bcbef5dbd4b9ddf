//! The image that an FX3 boots from: "CY", two bytes of kind, sections, the entry point and a checksum.

use std::path::Path;

use super::Rx888Error;
use crate::usb::read_image;

#[derive(Debug, PartialEq)]
pub struct Firmware {
    /// Each with its address.
    pub sections: Vec<(u32, Vec<u8>)>,
    pub entry: u32,
}

impl Firmware {
    pub fn read(path: &Path) -> Result<Self, Rx888Error> {
        let parsed = read_image(path).map_err(|cause| cause.to_string()).and_then(|bytes| Ok(Self::parse(&bytes)?));
        parsed.map_err(|cause| Rx888Error::BadFirmware { path: path.into(), cause })
    }

    fn parse(bytes: &[u8]) -> Result<Self, &'static str> {
        const CUT_SHORT: &str = "it is cut short";
        let mut words = match bytes {
            [b'C', b'Y', control, 0xb0, rest @ ..] if control & 1 == 0 => rest.as_chunks::<4>().0,
            _ if bytes.trim_ascii_start().starts_with(b"<") => {
                return Err("it is a web page, so download the raw file");
            }
            _ => return Err("it is not a program for an FX3"),
        };
        let (mut sections, mut sum) = (Vec::new(), 0u32);
        loop {
            let (head, rest) = words.split_first_chunk().ok_or(CUT_SHORT)?;
            let [length, address] = head.map(u32::from_le_bytes);
            if length == 0 {
                let is_intact = u32::from_le_bytes(*rest.first().ok_or(CUT_SHORT)?) == sum;
                return if is_intact { Ok(Self { sections, entry: address }) } else { Err("its checksum is wrong") };
            }
            let data;
            (data, words) = rest.split_at_checked(length as usize).ok_or(CUT_SHORT)?;
            sum = data.iter().copied().map(u32::from_le_bytes).fold(sum, u32::wrapping_add);
            sections.push((address, data.as_flattened().into()));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_image_is_read_only_when_whole() {
        let words: [u32; 8] = [0xb01c_5943, 2, 0x100, 0xffff_ffff, 3, 0, 0x4000_0000, 2];
        let mut image = words.map(u32::to_le_bytes).concat();
        let sections = vec![(0x100, vec![255, 255, 255, 255, 3, 0, 0, 0])];
        assert_eq!(Firmware::parse(&image), Ok(Firmware { sections, entry: 0x4000_0000 }));
        assert!((0..image.len()).all(|length| Firmware::parse(&image[..length]).is_err()));
        image[12] = 0;
        assert_eq!(Firmware::parse(&image), Err("its checksum is wrong"));
    }
}
