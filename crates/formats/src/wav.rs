//! WAV as ozyd writes it, and RF64 past 4 GiB: a header, the samples, and a trailer with the metadata.

use crate::sigmf::Metadata;

/// The chunk that holds [`Metadata`] as JSON.
///
/// It follows the samples and ends exactly where the file does. After a crash the header may still give an earlier
/// length of the samples: that length holds, and this chunk is found from the file's end.
pub const METADATA_ID: [u8; 4] = *b"ozyd";

/// The format tag.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Coding {
    Integer = 1,
    Float = 3,
    MuLaw = 7,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Room {
    /// The 44 bytes that simple decoders skip unread. The file must stay under 4 GiB.
    Plain,
    /// With a spare chunk, which becomes RF64's table of sizes at 4 GiB.
    Unlimited,
}

impl Room {
    pub const fn header_bytes(self) -> u64 {
        match self {
            Self::Plain => 44,
            Self::Unlimited => 80,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Header {
    pub coding: Coding,
    /// Two are I and Q.
    pub channels: u16,
    pub bits: u16,
    pub rate: u32,
    pub room: Room,
}

impl Header {
    pub fn encode(&self, data_bytes: u64, trailer_bytes: u64) -> Vec<u8> {
        let riff_bytes = self.room.header_bytes() - 8 + data_bytes + trailer_bytes;
        let is_rf64 = riff_bytes >= u32::MAX.into();
        let short = |bytes: u64| if is_rf64 { u32::MAX } else { bytes as u32 }.to_le_bytes();
        let sample_bytes = self.channels * self.bits / 8;

        let mut out = Vec::new();
        out.extend(if is_rf64 && self.room == Room::Unlimited { b"RF64" } else { b"RIFF" });
        out.extend(short(riff_bytes));
        out.extend(b"WAVE");
        if self.room == Room::Unlimited {
            let sizes = if is_rf64 { [riff_bytes, data_bytes, data_bytes / u64::from(sample_bytes)] } else { [0; 3] };
            out.extend(if is_rf64 { b"ds64" } else { b"JUNK" });
            out.extend(28u32.to_le_bytes());
            out.extend(sizes.map(u64::to_le_bytes).as_flattened());
            out.extend(0u32.to_le_bytes());
        }
        out.extend(b"fmt ");
        out.extend(16u32.to_le_bytes());
        out.extend((self.coding as u16).to_le_bytes());
        out.extend(self.channels.to_le_bytes());
        out.extend(self.rate.to_le_bytes());
        out.extend(self.rate.saturating_mul(sample_bytes.into()).to_le_bytes());
        out.extend(sample_bytes.to_le_bytes());
        out.extend(self.bits.to_le_bytes());
        out.extend(b"data");
        out.extend(short(data_bytes));
        out
    }
}

/// All that follows `data_bytes` of samples. Chunks start and end on even bytes.
pub fn trailer(data_bytes: u64, metadata: &Metadata) -> Vec<u8> {
    let mut json = metadata.to_json();
    json.resize(json.len().next_multiple_of(2), b'\n');
    let padding = &[0][..data_bytes as usize % 2];
    [padding, &METADATA_ID, &(json.len() as u32).to_le_bytes(), &json].concat()
}
