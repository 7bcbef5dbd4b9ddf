//! VITA-49 data and context packets, as DIFI 1.1 lays them out. Big-endian.

use std::time::Duration;

use bytes::BufMut;
use ozyd_dsp::Hz;

/// With a class id, POSIX seconds and picoseconds.
const DATA: u32 = 0x18e0_0000;
const CONTEXT: u32 = 0x49e0_0000;
const DIFI_OUI: u32 = 0x006a_621e;
const PROLOGUE_BYTES: usize = 28;
const CONTEXT_BYTES: usize = 108;
const FIELDS: u32 = 0x7bb9_8000;
const CHANGED: u32 = 1 << 31;
/// The RF input.
const REFERENCE_POINT: u32 = 100;
const COMPLEX_16_BITS: u64 = 0xa000_03cf_0000_0000;
/// A receiver that joins late waits at most this long to learn the rate.
const CONTEXT_EVERY: Duration = Duration::from_secs(1);

/// What holds for the samples that follow.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Context {
    pub frequency: Hz,
    pub rate: Hz,
    /// The level of a tone that just fills the 16 bits.
    pub reference_db: f32,
    pub sample_loss: bool,
    pub over_range: bool,
}

/// One stream's packets. Times count from 1970.
pub struct Encoder {
    stream: u32,
    /// Of data packets and of context packets.
    counts: [u32; 2],
    stated: Option<(Context, Duration)>,
}

impl Encoder {
    pub fn new(stream: u32) -> Self {
        Self { stream, counts: [0; 2], stated: None }
    }

    /// The context packet that must go before samples at `time`, if one is due.
    pub fn context(&mut self, context: Context, time: Duration) -> Option<Vec<u8>> {
        let unchanged_since = self.stated.filter(|&(stated, _)| stated == context).map(|(_, since)| since);
        if unchanged_since.is_some_and(|since| since.abs_diff(time) < CONTEXT_EVERY) {
            return None;
        }
        self.stated = Some((context, time));
        let fixed_point = |hertz: Hz| ((i128::from(hertz.microhertz()) << 20) / 1_000_000) as i64;
        let (bandwidth, intermediate, band_offset, gain, time_adjustment, calibrated_at) =
            (context.rate, 0, 0, 0, 0, 0);
        let mut out = self.prologue(CONTEXT, CONTEXT_BYTES, time);
        out.put_u32(if unchanged_since.is_some() { FIELDS } else { FIELDS | CHANGED });
        out.put_u32(REFERENCE_POINT);
        for field in [fixed_point(bandwidth), intermediate, fixed_point(context.frequency), band_offset] {
            out.put_i64(field);
        }
        out.put_u32(((context.reference_db * 128.0).round() as i16 as u16).into());
        out.put_u32(gain);
        out.put_i64(fixed_point(context.rate));
        out.put_i64(time_adjustment);
        out.put_u32(calibrated_at);
        // Each indicator has a bit, twelve places up, that says it is in use.
        out.put_u32(3 << 24 | u32::from(context.over_range) << 13 | u32::from(context.sample_loss) << 12);
        out.put_u64(COMPLEX_16_BITS);
        Some(out)
    }

    /// `cs16` is little-endian, and its first sample is at `time`.
    pub fn data(&mut self, cs16: &[u8], time: Duration) -> Vec<u8> {
        let mut out = self.prologue(DATA, PROLOGUE_BYTES + cs16.len(), time);
        out.extend(cs16.as_chunks().0.iter().flat_map(|&[low, high]| [high, low]));
        out
    }

    fn prologue(&mut self, kind: u32, packet_bytes: usize, time: Duration) -> Vec<u8> {
        let (class, mut out) = (u32::from(kind == CONTEXT), Vec::with_capacity(packet_bytes));
        let count = &mut self.counts[class as usize];
        for word in
            [kind | *count << 16 | (packet_bytes as u32 / 4), self.stream, DIFI_OUI, class, time.as_secs() as u32]
        {
            out.put_u32(word);
        }
        out.put_u64(u64::from(time.subsec_nanos()) * 1000);
        *count = (*count + 1) % 16;
        out
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const QUIET: Context = Context {
        frequency: Hz::new(7_100_000),
        rate: Hz::new(48_000),
        reference_db: -12.5,
        sample_loss: false,
        over_range: false,
    };

    fn words(packet: &[u8]) -> Vec<u32> {
        packet.as_chunks().0.iter().map(|&word| u32::from_be_bytes(word)).collect()
    }

    #[test]
    fn packets_have_the_standards_layout() {
        let (mut encoder, time) = (Encoder::new(7), Duration::new(0x6000_0000, 1));
        let context = words(&encoder.context(Context { sample_loss: true, ..QUIET }, time).unwrap());
        assert_eq!(context[..9], [0x49e0_001b, 7, 0x6a_621e, 1, 0x6000_0000, 0, 1000, 0xfbb9_8000, 100]);
        assert_eq!(context[13..21], [0x6c5, 0x6600_0000, 0, 0, 0xf9c0, 0, 0xb, 0xb800_0000]);
        assert_eq!(context[24..], [0x0300_1000, 0xa000_03cf, 0]);
        for count in (0..16).chain(0..2) {
            let data = words(&encoder.data(&[1, 0, 0xfe, 0xff], time));
            assert_eq!(data, [0x18e0_0008 + (count << 16), 7, 0x6a_621e, 0, 0x6000_0000, 0, 1000, 0x0001_fffe]);
        }
    }

    #[test]
    fn context_is_sent_on_a_change_and_once_a_second() {
        let (mut encoder, louder) = (Encoder::new(1), Context { reference_db: 0.0, ..QUIET });
        let sent = [(QUIET, 0), (QUIET, 900), (QUIET, 1000), (louder, 1100)].map(|(context, milliseconds)| {
            encoder.context(context, Duration::from_millis(milliseconds)).map(|packet| packet[28] >> 7)
        });
        assert_eq!(sent, [Some(1), None, Some(0), Some(1)]);
    }
}
