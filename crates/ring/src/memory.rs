//! The ring's bytes: page-aligned, so that a GPU driver can pin them.
#![allow(unsafe_code)]

use std::io;
use std::ops::Range;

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

    /// # Safety
    /// If these bytes are written meanwhile, `copy` must be thrown away unread.
    pub unsafe fn copy_out(&self, offset: usize, copy: &mut [u8]) {
        assert!(offset + copy.len() <= self.0.len());
        // SAFETY: in bounds by the assertion, and no reference is made to bytes that may change.
        unsafe { self.0.as_ptr().add(offset).copy_to_nonoverlapping(copy.as_mut_ptr(), copy.len()) };
        // The caller's check that they did not must come after the copy.
        std::sync::atomic::fence(std::sync::atomic::Ordering::Acquire);
    }

    /// # Safety
    /// Nothing may write these bytes while the slice lives.
    pub unsafe fn read(&self, range: Range<usize>) -> &[u8] {
        assert!(range.start <= range.end && range.end <= self.0.len());
        // SAFETY: in bounds by the assertion, and unchanging by the caller's word.
        unsafe { std::slice::from_raw_parts(self.0.as_ptr().add(range.start), range.len()) }
    }
}
