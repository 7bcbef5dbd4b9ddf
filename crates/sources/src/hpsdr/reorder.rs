//! Puts numbered packets back in order, and tells exactly how many are missing. It does no I/O.
//!
//! A frame is one packet from each lane, all with the same number.

/// A Hermes-Lite 2 counts with no more bits than these, and they do for every other radio too.
const SEQUENCE_MASK: u32 = (1 << 20) - 1;

#[derive(Debug, PartialEq, Eq)]
pub enum Ordered<'a> {
    Frame(&'a [u8]),
    /// Frames that lack `packets` between them.
    Lost {
        frames: u64,
        packets: u64,
    },
}

pub struct Reorder {
    lanes: usize,
    packet_bytes: usize,
    bytes: Vec<u8>,
    /// For each frame in the window, a bit for each lane that has come.
    arrived: Vec<u16>,
    /// The number of the frame that is next to go, once any packet has come.
    next: Option<u32>,
    /// The frames that have gone, lost ones included.
    position: u64,
    /// Those and the ones that still wait.
    sent: u64,
}

impl Reorder {
    /// A frame is given up when a packet comes that is `window` frames younger.
    pub fn new(lanes: usize, packet_bytes: usize, window: usize) -> Self {
        let bytes = vec![0; window * lanes * packet_bytes];
        Self { lanes, packet_bytes, bytes, arrived: vec![0; window], next: None, position: 0, sent: 0 }
    }

    pub fn position(&self) -> u64 {
        self.position
    }

    /// The frames that the radio is known to have sent. Unlike the position, it does not wait for a missing one.
    pub fn sent(&self) -> u64 {
        self.sent
    }

    /// Takes a packet, and tells `sink` what it completes. Repeats and stragglers are ignored, and so is a number
    /// that would skip beyond frame `reach`: more cannot have been lost in the time.
    pub fn push(&mut self, lane: usize, sequence: u32, packet: &[u8], reach: u64, mut sink: impl FnMut(Ordered)) {
        let (window, whole) = (self.arrived.len() as u64, (1 << self.lanes) - 1);
        let ahead = sequence.wrapping_sub(*self.next.get_or_insert(sequence)) & SEQUENCE_MASK;
        let position = self.position + u64::from(ahead);
        if lane >= self.lanes || ahead > SEQUENCE_MASK / 2 || (u64::from(ahead) > 2 * window && position > reach) {
            return;
        }
        while self.position + window <= position {
            if self.arrived.iter().all(|&lanes| lanes == 0) {
                let frames = position + 1 - window - self.position;
                sink(Ordered::Lost { frames, packets: frames * self.lanes as u64 });
                self.advance(frames);
            } else {
                self.release(&mut sink);
            }
        }
        self.sent = self.sent.max(position + 1);
        let slot = (position % window) as usize;
        self.arrived[slot] |= 1 << lane;
        self.bytes[(slot * self.lanes + lane) * self.packet_bytes..][..self.packet_bytes].copy_from_slice(packet);
        while self.arrived[(self.position % window) as usize] == whole {
            self.release(&mut sink);
        }
    }

    fn release(&mut self, sink: &mut impl FnMut(Ordered)) {
        let (slot, frame_bytes) =
            ((self.position % self.arrived.len() as u64) as usize, self.lanes * self.packet_bytes);
        sink(match self.lanes as u64 - u64::from(std::mem::take(&mut self.arrived[slot]).count_ones()) {
            0 => Ordered::Frame(&self.bytes[slot * frame_bytes..][..frame_bytes]),
            packets => Ordered::Lost { frames: 1, packets },
        });
        self.advance(1);
    }

    fn advance(&mut self, frames: u64) {
        self.position += frames;
        self.next = self.next.map(|next| next.wrapping_add(frames as u32));
    }
}

#[cfg(test)]
mod tests {
    use rand::rngs::SmallRng;
    use rand::{Rng, SeedableRng};

    use super::*;

    /// Each packet holds its frame's true number. Gives each frame that goes, with `None` for a lost one.
    fn run(lanes: usize, packets: &[(usize, u32, u32)], reach: u64) -> Vec<Option<u32>> {
        let (mut reorder, mut frames) = (Reorder::new(lanes, 4, 16), Vec::new());
        for &(lane, sequence, truth) in packets {
            reorder.push(lane, sequence, &truth.to_le_bytes(), reach, |ordered| match ordered {
                Ordered::Frame(bytes) => {
                    assert_eq!(bytes, bytes[..4].repeat(lanes));
                    frames.push(Some(u32::from_le_bytes(bytes[..4].try_into().unwrap())));
                }
                Ordered::Lost { frames: lost, .. } => frames.resize(frames.len() + lost as usize, None),
            });
        }
        frames
    }

    #[test]
    fn loss_reordering_repeats_and_wrapping_keep_every_frame_in_its_place() {
        let mut rng = SmallRng::seed_from_u64(7);
        for (lanes, first, mask) in
            [(1, (1 << 20) - 500, SEQUENCE_MASK), (1, 0, u32::MAX), (10, u32::MAX - 500, u32::MAX)]
        {
            let (mut packets, mut expected) = (Vec::new(), (0..3000).map(Some).collect::<Vec<_>>());
            for (frame, lane) in (0..3000u32).flat_map(|frame| (0..lanes).map(move |lane| (frame, lane))) {
                if (1000..1700).contains(&frame) || ((1..2900).contains(&frame) && rng.random_bool(0.02)) {
                    expected[frame as usize] = None;
                    continue;
                }
                for _ in 0..1 + u32::from(rng.random_bool(0.1)) {
                    let arrival = frame + rng.random_range(0..12) * frame.min(1);
                    packets.push((arrival, (lane, first.wrapping_add(frame) & mask, frame)));
                }
            }
            packets.sort_by_key(|&(arrival, _)| arrival);
            let packets: Vec<_> = packets.into_iter().map(|(_, packet)| packet).collect();
            assert_eq!(run(lanes, &packets, 3000), expected, "{lanes} lanes from {first}");
        }
    }

    #[test]
    fn a_number_that_the_clock_rules_out_moves_nothing() {
        let packets = [(0, 900_000, 0), (0, 0, 77), (0, 800_000, 77), (3, 900_001, 77), (0, 900_001, 1)];
        assert_eq!(run(1, &packets, 1000), [Some(0), Some(1)]);
    }
}
