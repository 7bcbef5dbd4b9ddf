//! Cuts I/Q into slices that start on multiples of their length, so that nothing depends on how it arrived.

use ozyd_dsp::Complex32;

pub struct Slicer {
    length: usize,
    partial: Vec<Complex32>,
    partial_in_gap: bool,
}

impl Slicer {
    pub fn new(length: usize) -> Self {
        Self { length, partial: Vec::with_capacity(length), partial_in_gap: false }
    }

    /// The number of the first slice that starts at or after `index`.
    pub fn first_slice(&self, index: u64) -> u64 {
        index.div_ceil(self.length as u64)
    }

    /// Drops what is waiting.
    pub fn clear(&mut self) {
        self.partial.clear();
        self.partial_in_gap = false;
    }

    /// Calls `each` with every slice that `samples` complete, and whether any of it lies in a gap.
    pub fn push(&mut self, index: u64, samples: &[Complex32], in_gap: bool, mut each: impl FnMut(&[Complex32], bool)) {
        let to_boundary = (self.first_slice(index) * self.length as u64 - index) as usize;
        let (head, rest) = samples.split_at(to_boundary.min(samples.len()));
        // With nothing waiting, the head is the end of a slice whose start was never seen.
        if !self.partial.is_empty() {
            self.keep(head, in_gap);
        }
        if self.partial.len() == self.length {
            each(&self.partial, self.partial_in_gap);
            self.clear();
        }
        let slices = rest.chunks_exact(self.length);
        self.keep(slices.remainder(), in_gap);
        slices.for_each(|slice| each(slice, in_gap));
    }

    /// Fills up what is waiting with zeros, and follows it with `more` slices of them.
    pub fn flush(&mut self, more: usize, mut each: impl FnMut(&[Complex32], bool)) {
        for _ in 0..=more {
            let in_gap = self.partial_in_gap || self.partial.is_empty();
            self.partial.resize(self.length, Complex32::ZERO);
            each(&self.partial, in_gap);
            self.clear();
        }
    }

    fn keep(&mut self, samples: &[Complex32], in_gap: bool) {
        self.partial.extend_from_slice(samples);
        self.partial_in_gap |= in_gap && !samples.is_empty();
    }
}
