//! Protocol 1: Ozy's frames, two to a UDP packet.

use crate::discovery::PADDING;
use crate::{FRAME_BYTES, Frame};

const PAYLOAD_BYTES: usize = 2 * FRAME_BYTES;

pub const STOP: [u8; 64] = command(0);

pub const fn start(bandscope: bool) -> [u8; 64] {
    command(if bandscope { 3 } else { 1 })
}

const fn command(flags: u8) -> [u8; 64] {
    let mut packet = [PADDING; 64];
    (packet[0], packet[1], packet[2], packet[3]) = (0xef, 0xfe, 4, flags);
    packet
}

pub fn control(sequence: u32, frames: &[Frame; 2]) -> [u8; 8 + PAYLOAD_BYTES] {
    let mut packet = [0; 8 + PAYLOAD_BYTES];
    packet[..4].copy_from_slice(&[0xef, 0xfe, 1, 2]);
    packet[4..8].copy_from_slice(&sequence.to_be_bytes());
    packet[8..].copy_from_slice(frames.as_flattened());
    packet
}

#[derive(Debug, PartialEq, Eq)]
pub enum Packet<'a> {
    Frames {
        sequence: u32,
        frames: &'a [Frame],
    },
    /// 512 little-endian ADC samples.
    Bandscope {
        sequence: u32,
        samples: &'a [u8],
    },
}

impl<'a> Packet<'a> {
    pub fn parse(packet: &'a [u8]) -> Option<Self> {
        let [0xef, 0xfe, 1, endpoint, a, b, c, d, ref payload @ ..] = *packet else { return None };
        let (sequence, frames) = (u32::from_be_bytes([a, b, c, d]), payload.as_chunks().0);
        match endpoint {
            _ if payload.len() != PAYLOAD_BYTES => None,
            6 if frames.iter().all(|frame: &Frame| frame.starts_with(&crate::SYNC)) => {
                Some(Self::Frames { sequence, frames })
            }
            4 => Some(Self::Bandscope { sequence, samples: payload }),
            _ => None,
        }
    }
}
