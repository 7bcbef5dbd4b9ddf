//! Samples to `SND` packets.

use std::time::Duration;

use bytes::BufMut;
use jiff::Timestamp;

use super::RATE;
use crate::adpcm::Adpcm;

/// Clients count on these sizes.
const PCM_SAMPLES: usize = 512;
const ADPCM_SAMPLES: usize = 2048;
const OVERLOAD: u8 = 0x02;
const TWO_CHANNELS: u8 = 0x08;
const COMPRESSED: u8 = 0x10;
const LITTLE_ENDIAN: u8 = 0x80;
/// In the place of the age of the last GPS fix. The time is the host's.
const NO_FIX: u8 = 255;
/// The start of GPS time in Unix seconds, less the 18 by which it has been ahead of UTC since 2017.
const GPS_ORIGIN: i64 = 315_964_800 - 18;
const WEEK_SECONDS: i64 = 604_800;

/// What is known of a run of samples.
#[derive(Clone, Copy, Debug, Default)]
pub struct Reading {
    /// Of its first sample. Without one, the time goes on from the samples before.
    pub utc: Option<Timestamp>,
    pub dbm: Option<f32>,
    pub is_overloaded: bool,
}

pub struct SoundEncoder {
    /// Two channels are never compressed.
    pub compresses: bool,
    pub is_little_endian: bool,
    channels: usize,
    /// Values that do not fill a packet yet.
    pending: Vec<i16>,
    /// A time, and the samples from then to the first of `pending`.
    clock: (Timestamp, u64),
    is_overloaded: bool,
    adpcm: Adpcm,
    sequence: u32,
}

impl SoundEncoder {
    /// Stamps count from `now` until a reading has a time.
    pub fn new(now: Timestamp) -> Self {
        let (pending, adpcm) = Default::default();
        Self {
            compresses: true,
            is_little_endian: false,
            channels: 1,
            pending,
            clock: (now, 0),
            is_overloaded: false,
            adpcm,
            sequence: 0,
        }
    }

    /// The packets that `values` fill, whose full scale is 1. The client must get every one, or it cannot decompress.
    pub fn push(&mut self, values: &[f32], channels: usize, reading: Reading) -> Vec<Vec<u8>> {
        if std::mem::replace(&mut self.channels, channels) != channels {
            self.pending.clear();
        }
        if let Some(utc) = reading.utc {
            self.clock = (utc.checked_sub(duration((self.pending.len() / channels) as u64)).unwrap_or(utc), 0);
        }
        self.is_overloaded |= reading.is_overloaded;
        self.pending.extend(values.iter().map(|value| (value * 32_768.0).round() as i16));
        let is_compressed = self.compresses && channels == 1;
        let samples = if is_compressed { ADPCM_SAMPLES } else { PCM_SAMPLES };
        (0..self.pending.len() / (samples * channels)).map(|_| self.packet(samples, is_compressed, reading)).collect()
    }

    fn packet(&mut self, samples: usize, is_compressed: bool, reading: Reading) -> Vec<u8> {
        let flags = [
            (OVERLOAD, std::mem::take(&mut self.is_overloaded)),
            (TWO_CHANNELS, self.channels == 2),
            (COMPRESSED, is_compressed),
            (LITTLE_ENDIAN, self.is_little_endian),
        ];
        self.sequence = self.sequence.wrapping_add(1);
        let mut packet = b"SND".to_vec();
        packet.put_u8(flags.iter().filter(|(_, is_set)| *is_set).map(|(flag, _)| flag).sum());
        packet.put_u32_le(self.sequence);
        packet.put_u16(reading.dbm.map_or(0.0, |dbm| (dbm.min(3.4) + 127.0) * 10.0).round() as u16);
        if self.channels == 2 {
            let (origin, since) = self.clock;
            let utc = origin.checked_add(duration(since)).unwrap_or(origin).as_nanosecond();
            let (seconds, nanoseconds) = (utc.div_euclid(1_000_000_000) as i64, utc.rem_euclid(1_000_000_000));
            packet.put_slice(&[NO_FIX, 0]);
            packet.put_u32_le((seconds - GPS_ORIGIN).rem_euclid(WEEK_SECONDS) as u32);
            packet.put_u32_le(nanoseconds as u32);
        }
        self.clock.1 += samples as u64;
        let values = self.pending.drain(..samples * self.channels);
        if is_compressed {
            self.adpcm.encode(values.as_slice(), &mut packet);
        } else {
            packet.extend(values.flat_map(if self.is_little_endian { i16::to_le_bytes } else { i16::to_be_bytes }));
        }
        packet
    }
}

fn duration(samples: u64) -> Duration {
    Duration::from_secs(samples) / RATE
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stamp_is_the_gps_time_of_its_packets_first_sample_and_claims_no_fix() {
        // A GPS week began 18 s before this Sunday did.
        let start: Timestamp = "2026-01-04T00:00:00Z".parse().unwrap();
        let mut encoder = SoundEncoder::new(Timestamp::UNIX_EPOCH);
        let reading = |block: u64| Reading {
            utc: (block < 3).then(|| start + Duration::from_millis(20 * block)),
            dbm: Some(-73.0),
            is_overloaded: false,
        };
        let packets: Vec<_> = (0..7).flat_map(|block| encoder.push(&[0.5; 480], 2, reading(block))).collect();
        assert_eq!(packets.len(), 3);
        for (packet, (number, nanoseconds)) in packets.iter().zip([(1, 0), (2, 42_666_667), (3, 85_333_333)]) {
            assert_eq!(packet[..16], [b'S', b'N', b'D', 8, number, 0, 0, 0, 0x02, 0x1c, 255, 0, 18, 0, 0, 0]);
            assert!(u32::from_le_bytes(packet[16..20].try_into().unwrap()).abs_diff(nanoseconds) <= 1);
            assert_eq!(packet[20..], [0x40, 0].repeat(1024));
        }
    }
}
