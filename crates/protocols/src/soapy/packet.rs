//! A stream's packets, and the window within which the client has room for them.

use bytes::{Buf, BufMut};

/// Of a packet, and all of an acknowledgement.
pub const HEADER_BYTES: usize = 24;
const HAS_TIME: i32 = 4;
const OVERFLOW: i32 = -4;

/// The window is shut until the first acknowledgement.
#[derive(Default)]
pub struct Packets {
    sent: u32,
    acknowledged: u32,
    window: u32,
}

impl Packets {
    pub fn acknowledge(&mut self, header: &[u8; HEADER_BYTES]) {
        let mut fields = &header[4..];
        (self.acknowledged, self.window) = (fields.get_u32(), fields.get_u32());
    }

    pub fn has_heard(&self) -> bool {
        self.window > 0
    }

    pub fn has_room(&self) -> bool {
        self.sent.wrapping_sub(self.acknowledged) < self.window
    }

    /// `payload` holds `count` samples, the first of which is at `nanoseconds` since 1970.
    pub fn samples(&mut self, payload: &[u8], count: usize, nanoseconds: i64, out: &mut Vec<u8>) {
        self.header(payload.len(), count as i32, Some(nanoseconds), out);
        out.put_slice(payload);
    }

    /// `count` samples that stand in for a signal. They have no time.
    pub fn zeros(&mut self, count: usize, sample_bytes: usize, out: &mut Vec<u8>) {
        self.header(count * sample_bytes, count as i32, None, out);
        out.put_bytes(0, count * sample_bytes);
    }

    /// Makes the client's next read report that samples are missing.
    pub fn overflow(&mut self, out: &mut Vec<u8>) {
        self.header(0, OVERFLOW, None, out);
    }

    /// An empty packet, which draws an acknowledgement from a client whose last ones were lost.
    pub fn probe(&mut self, out: &mut Vec<u8>) {
        self.header(0, 0, None, out);
    }

    fn header(&mut self, payload_bytes: usize, count: i32, nanoseconds: Option<i64>, out: &mut Vec<u8>) {
        out.put_u32((HEADER_BYTES + payload_bytes) as u32);
        out.put_u32(self.sent);
        out.put_i32(count);
        out.put_i32(nanoseconds.map_or(0, |_| HAS_TIME));
        out.put_i64(nanoseconds.unwrap_or(0));
        self.sent = self.sent.wrapping_add(1);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn acknowledgement(sequence: u32, window: u32) -> [u8; HEADER_BYTES] {
        [24, sequence, window, 0, 0, 0].map(u32::to_be_bytes).as_flattened().try_into().unwrap()
    }

    #[test]
    fn the_window_opens_with_acknowledgements_and_outlasts_the_sequence_number() {
        let (mut packets, mut out) = (Packets { sent: u32::MAX, ..Packets::default() }, Vec::new());
        assert!(!packets.has_room());
        packets.acknowledge(&acknowledgement(u32::MAX, 2));
        packets.samples(&[1, 2, 3, 4], 1, 5, &mut out);
        assert!(packets.has_room());
        packets.overflow(&mut out);
        assert!(!packets.has_room());
        packets.acknowledge(&acknowledgement(0, 2));
        assert!(packets.has_room());
        let words: Vec<i32> = out.as_chunks().0.iter().map(|&word| i32::from_be_bytes(word)).collect();
        assert_eq!(words, [28, -1, 1, 4, 0, 5, 0x0102_0304, 24, 0, -4, 0, 0, 0]);
    }
}
