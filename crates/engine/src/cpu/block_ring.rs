//! One receiver's latest samples, unpacked.

use ozyd_dsp::Complex32;

/// Sample *i* lies at *i* modulo the length. It starts as zeros, which is the signal before index 0.
pub struct BlockRing(Vec<Complex32>);

impl BlockRing {
    pub fn new(len: usize) -> Self {
        Self(vec![Complex32::ZERO; len])
    }

    pub fn resize(&mut self, len: usize, index: u64) {
        resize_ring(&mut self.0, len, index);
    }

    pub fn silence(&mut self) {
        self.0.fill(Complex32::ZERO);
    }

    /// `len` samples from `index`: those before the wrap, and those after.
    pub fn slices(&self, index: i64, len: usize) -> [&[Complex32]; 2] {
        let (front, back) = self.0.split_at(self.position(index));
        let head = len.min(back.len());
        [&back[..head], &front[..len - head]]
    }

    /// Fills `samples` with those from `index`.
    pub fn copy_to(&self, index: i64, samples: &mut [Complex32]) {
        let [head, tail] = self.slices(index, samples.len());
        samples[..head.len()].copy_from_slice(head);
        samples[head.len()..].copy_from_slice(tail);
    }

    pub fn slices_mut(&mut self, index: i64, len: usize) -> [&mut [Complex32]; 2] {
        let position = self.position(index);
        let (front, back) = self.0.split_at_mut(position);
        let head = len.min(back.len());
        [&mut back[..head], &mut front[..len - head]]
    }

    fn position(&self, index: i64) -> usize {
        index.rem_euclid(self.0.len() as i64) as usize
    }
}

/// Changes a block ring's length, keeping as many of the samples before `index` as fit.
pub fn resize_ring(samples: &mut Vec<Complex32>, len: usize, index: u64) {
    if len != samples.len() {
        let oldest = (index % samples.len() as u64) as usize;
        samples.rotate_left(oldest);
        samples.reverse();
        samples.resize(len, Complex32::ZERO);
        samples.reverse();
        samples.rotate_right((index % len as u64) as usize);
    }
}
