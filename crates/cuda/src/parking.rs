//! Keeps engines out of the driver, and resident kernels off the card, while the driver does something that can wait
//! for every kernel. It would wait for a resident one for ever, and other threads' calls can get stuck behind it.
//!
//! That holds for the whole process: a reload opens a card anew while the earlier engines still run on it.

use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, Instant};

use parking_lot::{RwLock, RwLockWriteGuard};

use crate::Result;
use crate::abi::{self, Address};
use crate::host_memory::RawPinned;
use crate::timeout::{self, CHECK_EVERY, Timeout};

/// The word of each open card. Held to read while an engine works on a block, and to write while none may.
static WORDS: RwLock<Vec<RawPinned>> = RwLock::new(Vec::new());

/// No resident kernel stays while this lasts. Each comes back with its engine's next block.
pub struct Parked(RwLockWriteGuard<'static, Vec<RawPinned>>);

impl Parked {
    /// It waits without a limit, so it is never for an engine's thread.
    pub fn now() -> Self {
        let parked = Self(WORDS.write());
        parked.set(1);
        parked
    }

    /// Lets the work take this long before anyone who waits for it begins to suspect the card.
    pub fn allow(&self, time: Duration) {
        timeout::suspend(Some(Instant::now() + time));
    }

    /// A word in the current context that resident kernels are to watch, and leave when it is set.
    pub fn add_word(&mut self) -> Result<Address> {
        let word = RawPinned::new(abi::POLL_BYTES)?;
        let address = word.address;
        self.0.push(word);
        Ok(address)
    }

    /// Its context must be current.
    pub fn remove_word(&mut self, address: Address) {
        self.0.retain(|word| word.address != address);
    }

    fn set(&self, value: u32) {
        // SAFETY: each allocation is page-aligned, and lives as long as it is in the list.
        self.0.iter().for_each(|word| unsafe { AtomicU32::from_ptr(word.host.cast()) }.store(value, Ordering::SeqCst));
    }
}

impl Drop for Parked {
    fn drop(&mut self) {
        self.set(0);
        timeout::suspend(None);
    }
}

/// Keeps [`Parked::now`] waiting, for a block's calls to the driver. A thread must not take it twice.
pub fn hold_off() -> Result<impl Drop> {
    let mut timeout = None;
    loop {
        match WORDS.try_read_for(CHECK_EVERY) {
            Some(words) => return Ok(words),
            None => timeout.get_or_insert_with(Timeout::start).check()?,
        }
    }
}
