//! Sends resident kernels away while the driver does something that could wait for them for ever.
//!
//! That holds for the whole process: a reload opens a card anew while the earlier engines still run on it.

use std::sync::atomic::{AtomicU32, Ordering};

use parking_lot::{RwLock, RwLockWriteGuard};

use crate::Result;
use crate::abi::{self, Address};
use crate::host_memory::RawPinned;

/// The word of each open card. Held to read while a resident kernel is launched, and to write while none may run.
static WORDS: RwLock<Vec<RawPinned>> = RwLock::new(Vec::new());

/// No resident kernel stays while this lasts. Each comes back with its engine's next block.
pub struct Parked(RwLockWriteGuard<'static, Vec<RawPinned>>);

impl Parked {
    pub fn now() -> Self {
        let parked = Self(WORDS.write());
        parked.set(1);
        parked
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
    }
}

/// Keeps [`Parked::now`] waiting, for a launch.
pub fn hold_off() -> impl Drop {
    WORDS.read()
}
