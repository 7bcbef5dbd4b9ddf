//! One receiver's latest samples, unpacked.

use ozyd_dsp::{Complex32, Geometry};

use super::simd::{Buffer, zeros};

/// Sample *i* lies at *i* modulo the length. It starts as zeros, which is the signal before index 0.
pub struct BlockRing {
    floats: Buffer<f32>,
    floats_a_sample: usize,
}

impl BlockRing {
    pub fn new(geometry: &Geometry) -> Self {
        Self { floats: zeros(2 * geometry.points()), floats_a_sample: geometry.floats_a_sample() }
    }

    pub fn resize(&mut self, len: usize, index: u64) {
        if len * self.floats_a_sample != self.floats.len() {
            let mut floats = zeros(len * self.floats_a_sample);
            copy_ring(&self.floats, &mut floats, index * self.floats_a_sample as u64);
            self.floats = floats;
        }
    }

    pub fn silence(&mut self) {
        self.floats.fill(0.0);
    }

    /// The floats of `len` samples from `index`: those before the wrap, and those after.
    pub fn slices(&self, index: i64, len: usize) -> [&[f32]; 2] {
        let ((front, back), len) = (self.floats.split_at(self.position(index)), len * self.floats_a_sample);
        let head = len.min(back.len());
        [&back[..head], &front[..len - head]]
    }

    pub fn slices_mut(&mut self, index: i64, len: usize) -> [&mut [f32]; 2] {
        let (position, len) = (self.position(index), len * self.floats_a_sample);
        let (front, back) = self.floats.split_at_mut(position);
        let head = len.min(back.len());
        [&mut back[..head], &mut front[..len - head]]
    }

    /// Fills `samples` with those from `index`, in a ring that is not paired.
    pub fn copy_to(&self, index: i64, samples: &mut [Complex32]) {
        let [head, tail] = self.slices(index, samples.len()).map(bytemuck::cast_slice);
        samples[..head.len()].copy_from_slice(head);
        samples[head.len()..].copy_from_slice(tail);
    }

    /// The whole ring as a transform takes it, and the point that starts with sample `index`.
    pub fn points(&self, index: i64) -> (&[Complex32], usize) {
        (bytemuck::cast_slice(&self.floats), self.position(index) / 2)
    }

    fn position(&self, index: i64) -> usize {
        (index * self.floats_a_sample as i64).rem_euclid(self.floats.len() as i64) as usize
    }
}

/// Copies as many of the floats before number `end` as fit from a block ring into one of another length.
pub fn copy_ring(from: &[f32], to: &mut [f32], end: u64) {
    let (newer, older) = from.split_at((end % from.len() as u64) as usize);
    let (to_newer, to_older) = to.split_at_mut((end % to.len() as u64) as usize);
    to_older.iter_mut().chain(to_newer).rev().zip(older.iter().chain(newer).rev()).for_each(|(to, from)| *to = *from);
}
