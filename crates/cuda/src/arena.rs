//! One engine's device memory. Chains come and go within it without a word to the driver.

use std::ops::Range;
use std::sync::Arc;

use bytemuck::Pod;
use cust::memory::DeviceBuffer;
use parking_lot::Mutex;
use range_alloc::RangeAllocator;

use crate::abi::Address;
use crate::driver::Doing;
use crate::stream::Stream;
use crate::{Gpu, Result};

const SLAB_BYTES: usize = 16 << 20;
const ALIGNMENT: usize = 256;
/// When set, each region is an allocation of its own, so that compute-sanitizer sees an overrun.
const SEPARATE: &str = "OZYD_CUDA_SEPARATE_ALLOCATIONS";

struct Slab {
    memory: DeviceBuffer<u8>,
    free: RangeAllocator<usize>,
}

pub struct Arena {
    slabs: Mutex<Vec<Slab>>,
    separate: bool,
    /// For filling regions. Synchronise it before another stream uses them.
    pub stream: Stream,
    pub gpu: Arc<Gpu>,
}

/// A piece of an arena, returned to it when dropped.
pub struct Region {
    pub address: Address,
    pub bytes: usize,
    slab: usize,
    range: Range<usize>,
    arena: Arc<Arena>,
}

impl Arena {
    pub fn new(gpu: &Arc<Gpu>) -> Result<Arc<Self>> {
        gpu.enter()?;
        let separate = std::env::var_os(SEPARATE).is_some();
        Ok(Arc::new(Self { slabs: Mutex::default(), separate, stream: Stream::new()?, gpu: gpu.clone() }))
    }

    /// Room for `count` values, holding whatever it held before.
    pub fn reserve<T>(self: &Arc<Self>, count: usize) -> Result<Region> {
        let bytes = count * size_of::<T>();
        let padded = bytes.max(1).next_multiple_of(if self.separate { 1 } else { ALIGNMENT });
        let mut slabs = self.slabs.lock();
        loop {
            for (number, slab) in slabs.iter_mut().enumerate() {
                if (!self.separate || slab.memory.len() == padded)
                    && let Ok(range) = slab.free.allocate_range(padded)
                {
                    let address = slab.memory.as_device_ptr().as_raw() + range.start as u64;
                    return Ok(Region { address, bytes, slab: number, range, arena: self.clone() });
                }
            }
            // A power of two, so that a region that keeps growing does not leave a slab behind each time.
            let size = if self.separate { padded } else { padded.next_power_of_two().max(SLAB_BYTES) };
            // SAFETY: the host never reads it as anything but bytes.
            let memory =
                self.gpu.manage_memory(|| unsafe { DeviceBuffer::uninitialized(size) }.doing("to find memory"))?;
            slabs.push(Slab { memory, free: RangeAllocator::new(0..size) });
        }
    }

    pub fn zeros<T>(self: &Arc<Self>, count: usize) -> Result<Region> {
        let region = self.reserve::<T>(count)?;
        region.clear().map(|()| region)
    }

    pub fn copy_of<T: Pod>(self: &Arc<Self>, values: &[T]) -> Result<Region> {
        let region = self.reserve::<T>(values.len())?;
        self.stream.upload(region.address, values).map(|()| region)
    }
}

impl Drop for Arena {
    fn drop(&mut self) {
        self.stream.drain();
        self.gpu.release_memory(|| self.slabs.get_mut().clear());
    }
}

impl Region {
    pub fn clear(&self) -> Result<()> {
        self.arena.stream.zero(self.address, self.bytes)
    }

    /// The address of value number `index`.
    pub fn at<T>(&self, index: usize) -> Address {
        self.address + (index * size_of::<T>()) as u64
    }
}

impl Drop for Region {
    fn drop(&mut self) {
        self.arena.slabs.lock()[self.slab].free.free_range(self.range.clone());
    }
}

/// Null for a region that is not there.
pub fn address(region: &Option<Region>) -> Address {
    region.as_ref().map_or(0, |region| region.address)
}
