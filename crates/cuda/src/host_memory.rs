//! Host memory that the GPU can reach: by DMA, or by address.

use std::mem::ManuallyDrop;
use std::sync::{Arc, Weak};
use std::time::Duration;

use cust::sys;
use ozyd_ring::Ring;

use crate::abi::Address;
use crate::driver::Doing;
use crate::{Gpu, Result};

/// Even a slow host pins memory faster than this.
const PINNED_BYTES_A_SECOND: f64 = 100e6;

fn address_of(host: *const u8) -> Result<Address> {
    let mut address = 0;
    // SAFETY: `address` outlives the call, and the driver only looks `host` up.
    unsafe { sys::cuMemHostGetDevicePointer_v2(&mut address, host.cast_mut().cast(), 0) }
        .doing("to map host memory")?;
    Ok(address)
}

/// Zeroed, pinned and mapped. Whoever makes or drops one sees to the context and to resident kernels.
pub struct RawPinned {
    pub host: *mut u8,
    pub address: Address,
    pub bytes: usize,
}

// SAFETY: it owns plain memory.
unsafe impl Send for RawPinned {}
// SAFETY: it hands out only a raw pointer.
unsafe impl Sync for RawPinned {}

impl RawPinned {
    pub fn new(bytes: usize) -> Result<Self> {
        let mut host = std::ptr::null_mut();
        // SAFETY: on success `host` points at `bytes` that are ours.
        unsafe {
            sys::cuMemHostAlloc(&mut host, bytes.max(1), sys::CU_MEMHOSTALLOC_DEVICEMAP).doing("to pin host memory")?;
            host.write_bytes(0, bytes);
        }
        let mut pinned = Self { host: host.cast(), address: 0, bytes };
        pinned.address = address_of(pinned.host)?;
        Ok(pinned)
    }
}

impl Drop for RawPinned {
    fn drop(&mut self) {
        // SAFETY: it came from cuMemHostAlloc, which waits for the GPU to finish with it.
        unsafe { sys::cuMemFreeHost(self.host.cast()) };
    }
}

pub struct Pinned {
    raw: ManuallyDrop<RawPinned>,
    gpu: Arc<Gpu>,
}

impl Pinned {
    pub fn new(gpu: &Arc<Gpu>, bytes: usize) -> Result<Self> {
        Ok(Self { raw: ManuallyDrop::new(gpu.manage_memory(|| RawPinned::new(bytes))?), gpu: gpu.clone() })
    }
}

impl std::ops::Deref for Pinned {
    type Target = RawPinned;
    fn deref(&self) -> &RawPinned {
        &self.raw
    }
}

impl Drop for Pinned {
    fn drop(&mut self) {
        // SAFETY: `raw` is not used again.
        self.gpu.release_memory(|| unsafe { ManuallyDrop::drop(&mut self.raw) });
    }
}

/// A source's ring, pinned for as long as any engine reads it. The bytes stay the host's, and outlive a GPU fault.
pub struct PinnedRing {
    ring: Arc<Ring>,
    address: Address,
    gpu: Arc<Gpu>,
}

impl PinnedRing {
    pub fn of(gpu: &Arc<Gpu>, ring: &Arc<Ring>) -> Result<Arc<Self>> {
        let mut rings = gpu.pinned_rings.lock();
        rings.retain(|pinned| pinned.strong_count() > 0);
        if let Some(pinned) = rings.iter().filter_map(Weak::upgrade).find(|pinned| Arc::ptr_eq(&pinned.ring, ring)) {
            return Ok(pinned);
        }
        let range = ring.address_range();
        let (start, bytes) = (range.start.cast_mut().cast(), range.end.addr() - range.start.addr());
        let parked = gpu.park()?;
        parked.allow(Duration::from_secs_f64(bytes as f64 / PINNED_BYTES_A_SECOND));
        // SAFETY: the ring's mapping lives until `drop` has unregistered it.
        unsafe { sys::cuMemHostRegister_v2(start, bytes, sys::CU_MEMHOSTREGISTER_DEVICEMAP) }
            .doing("to pin the ring")?;
        drop(parked);
        let mut pinned = Self { ring: ring.clone(), address: 0, gpu: gpu.clone() };
        pinned.address = address_of(range.start)?;
        let pinned = Arc::new(pinned);
        rings.push(Arc::downgrade(&pinned));
        Ok(pinned)
    }

    /// Where the GPU finds `bytes` of this ring.
    pub fn address_of(&self, bytes: &[u8]) -> Address {
        let range = self.ring.address_range();
        assert!(range.contains(&bytes.as_ptr()), "bytes from another ring");
        self.address + (bytes.as_ptr().addr() - range.start.addr()) as u64
    }
}

impl Drop for PinnedRing {
    fn drop(&mut self) {
        self.gpu.release_memory(|| {
            // SAFETY: it was registered in `of`.
            unsafe { sys::cuMemHostUnregister(self.ring.address_range().start.cast_mut().cast()) };
        });
    }
}
