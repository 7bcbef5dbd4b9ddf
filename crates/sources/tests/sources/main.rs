//! The sources through their public interface, as far as that goes without USB.

mod compressed;
mod demo;
mod file;
mod recorders;
mod recordings;
mod settings;
mod sigmf;
mod wav;

use std::sync::Arc;
use std::time::Duration;

use ozyd_dsp::Complex64;
use ozyd_ring::{Pace, Piece, Reader, Ring};
use ozyd_sources::{ReadySource, SourceThread, Speed};

/// Starts `source` on a small ring, so that it wraps.
fn start(source: &ReadySource, speed: Speed) -> (SourceThread, Reader) {
    let (writer, ring) = Ring::create(source.input.layout, source.input.rate, 20_000, Pace::Lossless).unwrap();
    let reader = Reader::new(ring);
    (source.start("test", writer, speed).unwrap(), reader)
}

/// One receiver's samples, up to `limit` of them, and the ring that they went through.
fn play(source: &ReadySource, receiver: usize, limit: u64) -> (Vec<Complex64>, Arc<Ring>) {
    let (handle, mut reader) = start(source, Speed::FlatOut);
    let (layout, mut all) = (source.input.layout, Vec::new());
    loop {
        let index = all.len() as u64;
        let end = reader.wait_for(index + 1, Duration::from_secs(60)).samples.min(limit);
        if index == end {
            handle.stop().unwrap();
            return (all, reader.ring().clone());
        }
        match reader.read(index..end) {
            Piece::Zeros { samples } => all.resize(all.len() + samples, Complex64::ZERO),
            Piece::Data { frames, skip, samples } => {
                all.extend(
                    (skip..skip + samples).map(|row| layout.encoding.decode(&frames[layout.offset(row, receiver)..])),
                );
            }
        }
        reader.release(all.len() as u64);
    }
}
