//! The ring's bytes: page-aligned, so that a GPU driver can pin them.
#![allow(unsafe_code)]

use std::io;
use std::ops::Range;
use std::sync::atomic::AtomicU8;

use memmap2::{Advice, MmapMut, MmapRaw};

/// Vector loads on a GPU may run this far past the last frame.
const SLACK_BYTES: usize = 16;

pub struct Memory(MmapRaw);

impl Memory {
    pub fn new(bytes: usize) -> io::Result<Self> {
        let memory = MmapMut::map_anon(bytes + SLACK_BYTES)?;
        // Fewer page faults while a fast source first fills it. It is only advice, and works the same if refused.
        memory.advise(Advice::HugePage).ok();
        Ok(Self(memory.into()))
    }

    pub fn as_ptr_range(&self) -> Range<*const u8> {
        self.0.as_ptr()..self.0.as_ptr().wrapping_add(self.0.len())
    }

    /// # Safety
    /// Nothing else may read or write these bytes meanwhile.
    pub unsafe fn write(&self, offset: usize, bytes: &[u8]) {
        assert!(offset + bytes.len() <= self.0.len());
        // SAFETY: in bounds by the assertion, and exclusive by the caller's word.
        unsafe { self.0.as_mut_ptr().add(offset).copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) }
    }

    /// Bytes that one thread may write while another reads them. They are single bytes because frames have any
    /// length, and a wider store would also touch a neighbouring frame that a reader holds.
    ///
    /// # Safety
    /// While the slice is in use, every write to these bytes must be atomic, and so must every read beside a write.
    pub unsafe fn atomic(&self, range: Range<usize>) -> &[AtomicU8] {
        assert!(range.start <= range.end && range.end <= self.0.len());
        // SAFETY: in bounds by the assertion, and an `AtomicU8` is laid out as a byte is.
        unsafe { std::slice::from_raw_parts(self.0.as_mut_ptr().add(range.start).cast(), range.len()) }
    }

    /// # Safety
    /// Nothing may write these bytes while the slice lives.
    pub unsafe fn read(&self, range: Range<usize>) -> &[u8] {
        assert!(range.start <= range.end && range.end <= self.0.len());
        // SAFETY: in bounds by the assertion, and unchanging by the caller's word.
        unsafe { std::slice::from_raw_parts(self.0.as_ptr().add(range.start), range.len()) }
    }
}
