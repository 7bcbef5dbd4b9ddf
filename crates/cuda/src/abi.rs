//! What the host hands to the kernels. `kernels/plan.cuh` is the twin of this file, and says what the fields mean.

use std::sync::atomic::{AtomicU32, AtomicU64};

use bytemuck::{Pod, Zeroable};
use ozyd_dsp::{Geometry, Turns};

/// An address as the GPU sees it; zero is null.
pub type Address = u64;

macro_rules! shared_structs {
    ($(struct $name:ident { $($field:ident: $type:ty),* })*) => {$(
        #[repr(C)]
        #[derive(Clone, Copy, Default, Pod, Zeroable)]
        pub struct $name { $(pub $field: $type),* }
    )*};
}

shared_structs! {
    struct FftPlan { twiddles: Address, order: Address, radices: u64, size: u32, span: u32, pitch: u32, padding: u32 }
    struct Filter {
        coarse_fft: FftPlan, sharp_fft: FftPlan, weights: Address, responses: Address, step_whole: u64, step_fraction: u64,
        weight_count: u32, hop: u32, skip: u32, delay: u32, partitions: u32, unused: u32
    }
    struct Chain {
        filter: Address, bins: Address, state: Address, spill: Address, start: u64, per_block: u64, per_sample: u64,
        first_bin: u32, output: u32
    }
    struct Unpack {
        frames: Address, ring: Address, ring_len: u32, position: u32, skip: u32, samples: u32, tile_frames: u32,
        encoding: u32, receivers: u32, frame_bytes: u32, rows: u32, header_bytes: u32, row_stride: u32, receiver_stride: u32,
        paired: u32, unused: u32
    }
    struct Transform {
        fft: FftPlan, input: Address, output: Address, twiddles: Address, input_len: u32, input_start: u32, lines: u32, tile: u32,
        tiles: u32, flags: u32
    }
    struct Chains {
        chains: Address, resampler_table: Address, output: Address, block: u64, bin_step: u64, count: u32, bins: u32,
        team_size: u32, team_points: u32
    }
    struct Frames {
        fft: FftPlan, ring: Address, window: Address, power: Address, spill: Address, spacing: u64, bin_step: u64,
        fraction: u32, position: u32, ring_len: u32, frames: u32
    }
    struct Row {
        power: Address, output: Address, scale: f64, parts: u32, size: u32, first_bin: u32, bins: u32, floor_db: f32,
        unused: u32
    }
    struct Instruction { code: u32, receiver: u32, constant: [f32; 2] }
    struct Combine {
        program: Address, ring: Address, length: u32, ring_len: u32, receiver: u32, position: u32, samples: u32, lanes: u32
    }
    struct Pack { audio: Address, frames: Address, rows: u64 }
    struct Copy { from: Address, to: Address, count: u64 }
}

/// For a transform of `size` of a source's samples.
pub fn bin_step(geometry: &Geometry, size: usize) -> u64 {
    if geometry.is_paired() { Turns::of(-1, size as i128).0 } else { 0 }
}

pub const RADIX_BITS: usize = 5;
pub const TWIDDLE_GROUP: usize = 16;
pub const COLUMNS_IN: u32 = 1;
pub const COLUMNS_OUT: u32 = 2;

/// By a step's kind.
pub const KERNELS: [&str; 8] = ["unpack", "transform", "chains", "frames", "row", "copy", "combine", "pack"];
pub const WARP: usize = 32;
/// The most threads in a thread block, and what the resident kernel always has.
pub const MOST_THREADS: usize = 512;

pub trait Stage: Pod {
    const KIND: u32;
}

macro_rules! stages {
    ($($name:ident = $kind:literal),*) => { $(impl Stage for $name { const KIND: u32 = $kind; })* };
}

stages!(Unpack = 0, Transform = 1, Chains = 2, Frames = 3, Row = 4, Copy = 5, Combine = 6, Pack = 7);

#[repr(C, align(16))]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Step {
    pub kind: u32,
    pub items: u32,
    pub shared_bytes: u32,
    pub threads: u32,
    words: [u64; 14],
}

impl Step {
    pub fn new<S: Stage>(stage: S, items: usize, threads: usize, shared_bytes: usize) -> Self {
        let mut words = [0; 14];
        bytemuck::bytes_of_mut(&mut words)[..size_of::<S>()].copy_from_slice(bytemuck::bytes_of(&stage));
        Self { kind: S::KIND, items: items as u32, shared_bytes: shared_bytes as u32, threads: threads as u32, words }
    }
}

pub const MAILBOX_STEPS: usize = 16;
const POLLED_STEPS: usize = 3;
/// What each lane reads in a poll.
pub const POLL_BYTES: usize = 16;

#[repr(C)]
pub struct Mailbox {
    pub posted: AtomicU32,
    pub stop: AtomicU32,
    pub seal: AtomicU64,
    unused: [u32; 28],
    pub steps: std::cell::UnsafeCell<[Step; MAILBOX_STEPS]>,
    pub done: AtomicU32,
}

/// The twin of `poll` and `digest` in `resident.cuh`.
pub fn seal(posted: u32, steps: &[Step; MAILBOX_STEPS]) -> u64 {
    const ODD: u64 = 0x9e37_79b9_7f4a_7c15;
    let digest = |(position, word): (u64, &u64)| {
        let mixed = (word ^ position << 56).wrapping_mul(ODD);
        (mixed ^ mixed >> 32).wrapping_mul(ODD)
    };
    (0..).zip(bytemuck::cast_slice(&steps[..POLLED_STEPS])).map(digest).fold(posted.into(), u64::wrapping_add)
}

const _: () =
    assert!(size_of::<Step>() == 128 && size_of::<Filter>() == 136 && size_of::<Chain>() == 64, "as in plan.cuh");
