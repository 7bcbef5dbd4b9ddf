//! A writer and its readers on threads of their own. A frame's bytes follow from its index, so a torn one shows.

use std::sync::Arc;
use std::thread;
use std::time::Duration;

use ozyd_dsp::{Hz, Layout};
use ozyd_ring::{Flags, Pace, Piece, Reader, Ring, Totals, Writer};
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};

use crate::LAYOUTS;

const FRAMES: u64 = 20_000;
const HISTORY_FRAMES: u64 = 40;

fn frame(layout: &Layout, number: u64) -> Vec<u8> {
    let mut bytes = vec![0; layout.frame_bytes];
    SmallRng::seed_from_u64(number).fill(&mut bytes[..]);
    bytes
}

/// Gaps are whole frames long, so a frame's number is its index over its rows. Returns the samples in gaps.
fn write(mut writer: Writer) -> u64 {
    let (mut random, layout, mut lost) = (SmallRng::seed_from_u64(0), writer.ring().layout(), 0);
    let mut next = 0;
    while next < FRAMES {
        let numbers = next..FRAMES.min(next + random.random_range(1..12));
        next = numbers.end;
        if random.random_bool(0.1) {
            let samples = (numbers.end - numbers.start) * layout.rows as u64;
            writer.gap(samples).unwrap();
            lost += samples;
        } else {
            writer.push(&Vec::from_iter(numbers.flat_map(|number| frame(&layout, number))), Flags::empty()).unwrap();
        }
        if random.random_bool(0.05) {
            thread::yield_now();
        }
    }
    lost
}

/// Reads every sample once, and returns how many were zeros.
fn read(mut reader: Reader, seed: u64) -> u64 {
    let (mut random, layout) = (SmallRng::seed_from_u64(seed), reader.ring().layout());
    let (rows, mut index, mut zeros) = (layout.rows as u64, 0, 0);
    while index < FRAMES * rows {
        let end = (FRAMES * rows).min(index + random.random_range(1..=HISTORY_FRAMES * rows));
        assert!(reader.wait_for(end, Duration::from_secs(60)).samples >= end, "the writer is stuck");
        while index < end {
            let piece = reader.read(index..end);
            if random.random_bool(0.05) {
                thread::yield_now();
            }
            index += match piece {
                Piece::Data { frames, skip, samples } => {
                    assert_eq!(skip as u64, index % rows);
                    let mut numbered = frames.chunks(layout.frame_bytes).zip(index / rows..);
                    assert!(numbered.all(|(bytes, number)| bytes == frame(&layout, number)), "wrong bytes at {index}");
                    samples as u64
                }
                Piece::Zeros { samples } => {
                    zeros += samples as u64;
                    samples as u64
                }
            };
        }
        reader.release(end);
    }
    zeros
}

/// The ring's totals, and the zeros that each reader got.
fn run<const N: usize>(layout: Layout, pace: Pace, readers: [fn(Arc<Ring>) -> Reader; N]) -> (Totals, [u64; N]) {
    let (writer, ring) = Ring::create(layout, Hz::new(1_000_000), HISTORY_FRAMES * layout.rows as u64, pace).unwrap();
    let mut seeds = 1..;
    let threads = readers.map(|open| {
        let (reader, seed) = (open(ring.clone()), seeds.next().unwrap());
        thread::spawn(move || read(reader, seed))
    });
    let lost = write(writer);
    let zeros = threads.map(|thread| thread.join().unwrap());
    assert_eq!((ring.totals().samples, ring.totals().lost), (FRAMES * layout.rows as u64, lost));
    (ring.totals(), zeros)
}

#[test]
fn lossless_readers_get_every_frame() {
    for layout in LAYOUTS {
        let (totals, zeros) = run(layout, Pace::Lossless, [Reader::new, Reader::new]);
        assert_eq!((totals.overrun, zeros), (0, [totals.lost; 2]));
    }
}

#[test]
fn a_live_reader_gets_true_frames_and_every_zero_is_counted() {
    for layout in LAYOUTS {
        let (totals, [zeros, _]) = run(layout, Pace::Live, [Reader::new, Reader::trailing]);
        assert_eq!(zeros, totals.lost + totals.overrun);
    }
}

#[test]
fn trailing_readers_get_true_frames_and_cost_the_writer_nothing() {
    for layout in LAYOUTS {
        assert_eq!(run(layout, Pace::Live, [Reader::trailing; 3]).0.overrun, 0);
    }
}
