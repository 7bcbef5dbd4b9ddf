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
pub enum SizeLimit {
    /// For integers, the 44 bytes that simple decoders skip unread. The file must stay under 4 GiB. Other codings need
    /// a longer header anyway, and always get the unlimited one.
    Plain,
    /// With a spare chunk, which becomes RF64's table of sizes at 4 GiB.
    Unlimited,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct WavHeader {
    pub coding: Coding,
    /// Two are I and Q.
    pub channels: u16,
    pub bits: u16,
    pub rate: u32,
    pub size_limit: SizeLimit,
}

impl WavHeader {
    pub fn is_unlimited(&self) -> bool {
        self.size_limit == SizeLimit::Unlimited || self.coding != Coding::Integer
    }

    /// Some programs, such as SDR++, take all that follows byte 44 for samples. So the real ones start a whole number
    /// of samples after that.
    pub fn bytes(&self) -> u64 {
        match (self.coding, self.size_limit) {
            (Coding::Integer, SizeLimit::Plain) => 44,
            (Coding::Integer, SizeLimit::Unlimited) => 80,
            (Coding::Float | Coding::MuLaw, _) => 108,
        }
    }

    /// `fmt ` comes first, where simple readers look for it, until RF64 needs that place for its table of sizes.
    pub fn encode(&self, data_bytes: u64, trailer_bytes: u64) -> Vec<u8> {
        let riff_bytes = self.bytes() - 8 + data_bytes + trailer_bytes;
        let is_long = riff_bytes >= u32::MAX.into();
        let short = |count: u64| if is_long { u32::MAX } else { count as u32 }.to_le_bytes();
        let (is_rf64, is_pcm) = (is_long && self.is_unlimited(), self.coding == Coding::Integer);
        let sample_bytes = self.channels * self.bits / 8;
        let samples = data_bytes / u64::from(sample_bytes);

        let mut out = [if is_rf64 { *b"RF64" } else { *b"RIFF" }, short(riff_bytes), *b"WAVE"].concat();
        if is_rf64 {
            let sizes = [riff_bytes, data_bytes, samples].map(u64::to_le_bytes);
            out.extend(chunk(b"ds64", &[sizes.as_flattened(), &[0; 4]].concat()));
        }
        let mut format = [self.coding as u16, self.channels].map(u16::to_le_bytes).concat();
        format.extend([self.rate, self.rate.saturating_mul(sample_bytes.into())].map(u32::to_le_bytes).concat());
        format.extend([sample_bytes, self.bits].map(u16::to_le_bytes).concat());
        if is_pcm {
            out.extend(chunk(b"fmt ", &format));
        } else {
            // Any other coding must state the size of its extension, which is 0, and the number of samples.
            out.extend(chunk(b"fmt ", &[&format[..], &[0; 2]].concat()));
            out.extend(chunk(b"fact", &short(samples)));
        }
        if let Some(spare) = (self.bytes() as usize).checked_sub(out.len() + 16) {
            out.extend(chunk(b"JUNK", &vec![0; spare]));
        }
        out.extend([*b"data", short(data_bytes)].concat());
        out
    }
}

fn chunk(id: &[u8; 4], body: &[u8]) -> Vec<u8> {
    [id, &(body.len() as u32).to_le_bytes(), body].concat()
}

/// All that follows `data_bytes` of samples. Chunks start and end on even bytes.
pub fn trailer(data_bytes: u64, metadata: &Metadata) -> Vec<u8> {
    let mut json = metadata.to_json();
    json.resize(json.len().next_multiple_of(2), b'\n');
    let padding = &[0][..data_bytes as usize % 2];
    [padding, &chunk(&METADATA_ID, &json)].concat()
}
