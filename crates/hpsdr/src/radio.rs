//! Protocol 1 from the radio's side, for `ozyd sim` and `[server.hpsdr]`.

use ozyd_dsp::Complex32;

use crate::discovery::Mac;
use crate::{FRAME_BYTES, Frame, SYNC};

/// Three sync bytes and five of control or status.
const FRAME_HEADER_BYTES: usize = 8;
const FULL_SCALE: f32 = 8_388_608.0;
/// What a Red Pitaya puts into its reply from byte 11: its name, and how many receivers it has.
pub const RED_PITAYA: &[u8; 9] = b"R_PITAYA\x08";

pub type DataPacket = [u8; 8 + 2 * FRAME_BYTES];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HostPacket<'a> {
    Discover,
    Start { bandscope: bool },
    Stop,
    Control(&'a [Frame]),
}

impl<'a> HostPacket<'a> {
    pub fn parse(packet: &'a [u8]) -> Option<Self> {
        match *packet {
            [0xef, 0xfe, 2, ..] => Some(Self::Discover),
            [0xef, 0xfe, 4, flags, ..] if flags & 1 == 0 => Some(Self::Stop),
            [0xef, 0xfe, 4, flags, ..] => Some(Self::Start { bandscope: flags & 2 != 0 }),
            // Some hosts get their sequence numbers wrong, so those are not read.
            [0xef, 0xfe, 1, 2, _, _, _, _, ref frames @ ..] => Some(Self::Control(frames.as_chunks().0)),
            _ => None,
        }
    }
}

/// What the host has written, by address.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HostRegisters([Option<[u8; 4]>; 128]);

impl Default for HostRegisters {
    fn default() -> Self {
        Self([None; 128])
    }
}

impl HostRegisters {
    /// Returns whether the frame keys the transmitter, and its audio. A frame without sync is ignored.
    pub fn write<'a>(&mut self, frame: &'a Frame) -> Option<(bool, &'a [u8])> {
        let [0x7f, 0x7f, 0x7f, c0, c1, c2, c3, c4, ref payload @ ..] = *frame else { return None };
        self.0[usize::from(c0 >> 1)] = Some([c1, c2, c3, c4]);
        Some((c0 & 1 != 0, payload))
    }

    pub fn is_written(&self, address: usize) -> bool {
        self.0[address].is_some()
    }

    pub fn read(&self, address: usize) -> [u8; 4] {
        self.0[address].unwrap_or_default()
    }

    /// In samples a second.
    pub fn rate(&self) -> u32 {
        48_000 << (self.read(0)[0] & 3)
    }

    /// Only a Hermes-Lite has the fourth bit, which other radios use for something else.
    pub fn receivers(&self, is_hermes_lite: bool) -> usize {
        usize::from(self.read(0)[3] >> 3 & if is_hermes_lite { 15 } else { 7 }) + 1
    }

    /// Whether this receiver shares the first one's oscillator. Only the second can.
    pub fn is_locked(&self, receiver: usize) -> bool {
        receiver == 1 && self.read(0)[3] & 0x80 != 0
    }

    /// In hertz. Without duplex, a host may tune its first receiver by the transmitter's frequency alone.
    pub fn frequency(&self, receiver: usize) -> u32 {
        let address = match receiver {
            _ if self.is_locked(receiver) => return self.frequency(0),
            0 if self.read(0)[3] & 4 == 0 && !self.is_written(0x02) => 0x01,
            0..7 => 0x02 + receiver,
            _ => 0x12 + receiver - 7,
        };
        u32::from_be_bytes(self.read(address))
    }
}

/// The answer to discovery. `details` go from byte 11, and `mark` at the end.
pub fn reply(is_busy: bool, mac: Mac, [firmware, board]: [u8; 2], details: &[u8], mark: &[u8]) -> [u8; 60] {
    let (mut reply, head) = ([0; 60], [&[0xef, 0xfe, 2 + u8::from(is_busy)], &mac.0[..], &[firmware, board]].concat());
    reply[..head.len()].copy_from_slice(&head);
    reply[head.len()..][..details.len()].copy_from_slice(details);
    reply[60 - mark.len()..].copy_from_slice(mark);
    reply
}

/// Endpoint 6 carries frames, and 4 the bandscope.
pub fn blank_packet(endpoint: u8, sequence: u32) -> DataPacket {
    let mut packet = [0; size_of::<DataPacket>()];
    packet[..4].copy_from_slice(&[0xef, 0xfe, 1, endpoint]);
    packet[4..8].copy_from_slice(&sequence.to_be_bytes());
    packet
}

/// A row is a sample of each receiver, and one of the microphone.
fn row_bytes(receivers: usize) -> usize {
    6 * receivers + 2
}

/// The samples of each receiver in one packet.
pub fn packet_rows(receivers: usize) -> usize {
    (FRAME_BYTES - FRAME_HEADER_BYTES) / row_bytes(receivers) * 2
}

/// `status` is C0 to C4 of the two frames. `sample` is asked for each receiver in turn, row by row.
pub fn samples_packet(
    sequence: u32,
    receivers: usize,
    status: [[u8; 5]; 2],
    mut sample: impl FnMut(usize) -> Complex32,
) -> DataPacket {
    let mut packet = blank_packet(6, sequence);
    for (frame, status) in packet[8..].chunks_mut(FRAME_BYTES).zip(status) {
        let (header, rows) = frame.split_at_mut(FRAME_HEADER_BYTES);
        header[..3].copy_from_slice(&SYNC);
        header[3..].copy_from_slice(&status);
        for row in rows.chunks_exact_mut(row_bytes(receivers)) {
            row.as_chunks_mut().0.iter_mut().zip(0..).for_each(|(bytes, receiver)| *bytes = wire(sample(receiver)));
        }
    }
    packet
}

/// A sample as both protocols have it: 24 bits each, the imaginary part first.
pub fn wire(sample: Complex32) -> [u8; 6] {
    // Truncating would leave a step at zero, and `round` is a slow call on older processors.
    let word = |part: f32| ((part * FULL_SCALE + 0.5f32.copysign(part)) as i32).clamp(-0x80_0000, 0x7f_ffff);
    let ([_, a, b, c], [_, d, e, f]) = (word(sample.im).to_be_bytes(), word(sample.re).to_be_bytes());
    [a, b, c, d, e, f]
}
