//! The receivers' block rings and forward transforms.

use std::sync::Arc;

use ozyd_dsp::{Complex32, Geometry, Latency, smooth};
use ozyd_engine::{Roster, copy_ring};

use crate::Result;
use crate::abi::{self, Address, COLUMNS_IN, COLUMNS_OUT, Step};
use crate::arena::{Arena, Region};
use crate::combine::Combiner;
use crate::fft::{Fft, Ffts, Pass};

/// The resident kernel takes a whole USB read as one tile; launches spread a block over many multiprocessors.
const RESIDENT_TILE_BYTES: usize = 16 << 10;
const LAUNCHED_TILE_BYTES: usize = 4 << 10;
/// A tile may start and end in the middle of a 16-byte load, and its last sample is read as three words.
const TILE_SLACK_BYTES: usize = 48;
/// The largest transform that one thread block does sooner than many do in two steps.
const WHOLE: usize = 8192;

enum Forward {
    Whole(Pass),
    Matrix { down: Pass, between: Region, across: Pass },
}

pub struct Receivers {
    geometry: Geometry,
    arena: Arc<Arena>,
    rings: Region,
    /// In samples.
    ring_len: usize,
    bins: Region,
    forward: Forward,
    combiners: Vec<Combiner>,
    /// Those up to the last that has a chain.
    transformed: usize,
}

impl Receivers {
    pub fn new(geometry: Geometry, arena: &Arc<Arena>, ffts: &mut Ffts) -> Result<Self> {
        let (card, size, points) = (&arena.gpu.card, geometry.points(), geometry.points() * geometry.receivers());
        let whole = match geometry.latency {
            _ if size > WHOLE => None,
            Latency::Normal => Some(ffts.get(arena, size)?),
            Latency::Lowest => Some(Fft::resident(arena, size)?),
        };
        let forward = if let Some(fft) = whole.filter(|fft| fft.shared_bytes() <= card.shared_bytes) {
            Forward::Whole(Pass::new(card, fft, 1, 0))
        } else {
            let (down, across) = smooth::split(size);
            Forward::Matrix {
                down: Pass::new(card, ffts.get(arena, down)?, across, COLUMNS_IN).twiddled(arena)?,
                between: arena.reserve::<Complex32>(points)?,
                across: Pass::new(card, ffts.get(arena, across)?, down, COLUMNS_IN | COLUMNS_OUT),
            }
        };
        let (rings, bins) = (arena.zeros::<Complex32>(points)?, arena.reserve::<Complex32>(points)?);
        Ok(Self {
            geometry,
            arena: arena.clone(),
            rings,
            ring_len: geometry.size,
            bins,
            forward,
            combiners: Vec::new(),
            transformed: 0,
        })
    }

    /// The rings only ever grow, since that takes a trip through the host.
    pub fn install(&mut self, roster: &Roster, index: u64) -> Result<()> {
        self.transformed = roster.chains.iter().map(|chain| chain.plan.spec.receiver + 1).max().unwrap_or(0);
        self.combiners =
            roster.programs.iter().map(|program| Combiner::new(&self.arena, program)).collect::<Result<_>>()?;
        let len = roster.ring_len(&self.geometry);
        if len > self.ring_len {
            let width = self.geometry.floats_a_sample();
            let rings = self.arena.reserve::<f32>(len * width * self.geometry.receivers())?;
            for receiver in 0..self.geometry.receivers() {
                let (old, mut new) =
                    (self.arena.stream.read(self.ring(receiver), self.ring_len * width)?, vec![0.0; len * width]);
                copy_ring(&old, &mut new, index * width as u64);
                self.arena.stream.upload(rings.at::<f32>(receiver * new.len()), &new)?;
            }
            (self.rings, self.ring_len) = (rings, len);
        }
        Ok(())
    }

    pub fn silence(&self) -> Result<()> {
        self.rings.clear()
    }

    pub fn ring(&self, receiver: usize) -> Address {
        self.rings.at::<f32>(receiver * self.ring_len * self.geometry.floats_a_sample())
    }

    pub fn ring_len(&self) -> usize {
        self.ring_len
    }

    pub fn position(&self, index: i64) -> usize {
        index.rem_euclid(self.ring_len as i64) as usize
    }

    pub fn bins(&self, receiver: usize) -> Address {
        self.bins.at::<Complex32>(receiver * self.geometry.points())
    }

    /// Null `frames` stand for zeros, which the computed receivers then get too, whatever their expressions say.
    pub fn feed_steps(&self, index: u64, frames: Address, skip: usize, samples: usize) -> impl Iterator<Item = Step> {
        let computed = (self.geometry.layout.receivers..).zip(&self.combiners).filter(move |_| frames != 0);
        let (ring, position) = (self.rings.address, self.position(index as i64));
        let combine =
            computed.map(move |(number, combiner)| combiner.step(ring, self.ring_len, number, position, samples));
        std::iter::once(self.unpack_step(index, frames, skip, samples)).chain(combine)
    }

    fn unpack_step(&self, index: u64, frames: Address, skip: usize, samples: usize) -> Step {
        let layout = self.geometry.layout;
        let tile_bytes =
            if self.geometry.latency == Latency::Lowest { RESIDENT_TILE_BYTES } else { LAUNCHED_TILE_BYTES };
        let tile_frames = (tile_bytes / layout.frame_bytes).max(1);
        let unpack = abi::Unpack {
            frames,
            ring: self.rings.address,
            ring_len: self.ring_len as u32,
            position: self.position(index as i64) as u32,
            skip: skip as u32,
            samples: samples as u32,
            tile_frames: tile_frames as u32,
            encoding: layout.encoding as u32,
            receivers: if frames == 0 { self.geometry.receivers() } else { layout.receivers } as u32,
            frame_bytes: layout.frame_bytes as u32,
            rows: layout.rows as u32,
            header_bytes: layout.header_bytes as u32,
            row_stride: layout.row_stride as u32,
            receiver_stride: layout.receiver_stride as u32,
            paired: self.geometry.is_paired().into(),
            unused: 0,
        };
        let items = (skip + samples).div_ceil(tile_frames * layout.rows);
        Step::new(unpack, items, 256, tile_frames * layout.frame_bytes + TILE_SLACK_BYTES)
    }

    pub fn forward_steps(&self, block: u64) -> impl Iterator<Item = Step> {
        let Geometry { size, hop, .. } = self.geometry;
        let start = self.position(((block + 1) * hop as u64) as i64 - size as i64);
        let points = |samples: usize| samples * self.geometry.floats_a_sample() / 2;
        let from_ring = |pass: &Pass, to: &Region| {
            pass.step(self.transformed, self.rings.address, points(self.ring_len), points(start), to.address)
        };
        let steps = match &self.forward {
            Forward::Whole(pass) => [Some(from_ring(pass, &self.bins)), None],
            Forward::Matrix { down, between, across } => [
                from_ring(down, between),
                across.step(self.transformed, between.address, points(size), 0, self.bins.address),
            ]
            .map(Some),
        };
        steps.into_iter().flatten()
    }
}
