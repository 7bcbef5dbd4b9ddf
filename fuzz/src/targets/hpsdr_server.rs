//! What a Protocol 1 host sends to a radio, in packets of the usual length, and the packets that it gets for that.

use std::path::Path;
use std::time::Duration;

use ozyd_hpsdr::discovery::{self, Mac, Reply};
use ozyd_hpsdr::pacer::Pacer;
use ozyd_hpsdr::protocol1::{self, Packet};
use ozyd_hpsdr::radio::{HostPacket, HostRegisters};
use ozyd_hpsdr::{FRAME_BYTES, Protocol, SYNC};

use crate::Target;

pub const TARGET: Target = Target { name: "hpsdr_server", check, seeds, words: "\x7f\x7f\x7f" };

fn check(input: &[u8], _: &Path) {
    let (mut registers, mut pacer, mut packets) = (HostRegisters::default(), Pacer::new(48_000, 1), Vec::new());
    for packet in input.chunks(8 + 2 * FRAME_BYTES) {
        if let Some(HostPacket::Control(frames)) = HostPacket::parse(packet) {
            frames.iter().for_each(|frame| _ = registers.write(frame));
        }
        let (rate, receivers) = (registers.rate(), registers.receivers(false));
        assert!(rate <= 384_000 && receivers <= 8);
        (0..receivers).for_each(|receiver| _ = registers.frequency(receiver));
        pacer.set(rate, receivers);
        let values: Vec<_> = packet.as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes)).collect();
        let last = packet[packet.len() - 1];
        pacer.push(usize::from(last % 9), rate, &values, last > 127);
        pacer.advance(Duration::from_millis(10 * u64::from(last)), &mut packets);
    }
    for (number, packet) in (0..).zip(&packets) {
        let Some(Packet::Frames { sequence, frames }) = Packet::parse(packet) else { panic!("a host would refuse it") };
        assert!(sequence == number && frames.iter().all(|frame| frame[3] == 0), "it skips, or claims to transmit");
    }
    let mac = Mac(*input.first_chunk().unwrap_or(&[2; 6]));
    assert!(Reply::parse(&discovery::server_reply(false, mac)).is_some_and(|reply| reply.is_own && reply.mac == mac));
}

fn control(registers: [(u8, u32); 2]) -> Vec<u8> {
    let frame = |(address, value): (u8, u32)| {
        let mut frame = [1; FRAME_BYTES];
        frame[..8].copy_from_slice(&[&SYNC[..], &[address << 1], &value.to_be_bytes()].concat());
        frame
    };
    protocol1::control(0, &registers.map(frame)).into()
}

/// Two receivers at 96 kHz, and then three at 48 kHz.
pub fn session() -> Vec<Vec<u8>> {
    let (first, second) = (control([(0, 0x0100_000c), (2, 7_100_000)]), control([(3, 7_110_000), (0, 0x14)]));
    let start = Vec::from(protocol1::start(false));
    vec![discovery::request(Protocol::One), first, start.clone(), second, start.clone(), protocol1::STOP.into(), start]
}

fn seeds() -> Vec<Vec<u8>> {
    vec![
        session().into_iter().filter(|packet| packet.len() > 64).flatten().collect(),
        control([(0, 0x0200_003c), (0x12, 1)]),
    ]
}
