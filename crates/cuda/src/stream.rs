//! A queue of copies and launches, and events to order queues by.
//!
//! Device addresses come from the arena, whose owner waits for its streams before it frees anything.

use bytemuck::Pod;
use cust::stream::StreamFlags;
use cust::sys;

use crate::abi::{Address, Step};
use crate::driver::{Doing, is_ready};
use crate::{Gpu, Result, timeout};

impl Step {
    /// Lends out the step as the driver wants it. Each stage's kernel takes one `Step`.
    pub fn as_launch<T>(&self, gpu: &Gpu, with: impl FnOnce(&sys::CUDA_KERNEL_NODE_PARAMS) -> T) -> T {
        let mut parameters = [std::ptr::from_ref(self).cast_mut().cast()];
        with(&sys::CUDA_KERNEL_NODE_PARAMS {
            func: gpu.kernels[self.kind as usize].0,
            gridDimX: self.items,
            gridDimY: 1,
            gridDimZ: 1,
            blockDimX: self.threads,
            blockDimY: 1,
            blockDimZ: 1,
            sharedMemBytes: self.shared_bytes,
            kernelParams: parameters.as_mut_ptr(),
            extra: std::ptr::null_mut(),
        })
    }
}

pub struct Stream(cust::stream::Stream);

impl Stream {
    pub fn new() -> Result<Self> {
        cust::stream::Stream::new(StreamFlags::NON_BLOCKING, None).map(Self).doing("to make a stream")
    }

    pub fn raw(&self) -> sys::CUstream {
        self.0.as_inner()
    }

    /// The driver takes a copy of pageable `values` at once. Pinned ones must stay until the stream gets there.
    pub fn upload<T: Pod>(&self, to: Address, values: &[T]) -> Result<()> {
        // SAFETY: the slice is readable for its length, now and as said above.
        unsafe { sys::cuMemcpyHtoDAsync_v2(to, values.as_ptr().cast(), size_of_val(values), self.raw()) }
            .doing("to upload")
    }

    /// # Safety
    /// `to` has room for `bytes`, and is left alone until the stream gets there.
    pub unsafe fn download(&self, to: *mut u8, from: Address, bytes: usize) -> Result<()> {
        // SAFETY: the caller's word.
        unsafe { sys::cuMemcpyDtoHAsync_v2(to.cast(), from, bytes, self.raw()) }.doing("to download")
    }

    /// Downloads and waits.
    pub fn read<T: Pod>(&self, from: Address, count: usize) -> Result<Vec<T>> {
        // A download to pageable memory waits inside the driver for all that is queued before it.
        self.synchronize()?;
        let mut values = vec![T::zeroed(); count];
        // SAFETY: the vector has the room, and is not touched before the wait.
        unsafe { self.download(values.as_mut_ptr().cast(), from, size_of_val(&values[..])) }?;
        self.synchronize().map(|()| values)
    }

    pub fn zero(&self, address: Address, bytes: usize) -> Result<()> {
        // SAFETY: it touches device memory only.
        unsafe { sys::cuMemsetD8Async(address, 0, bytes, self.raw()) }.doing("to clear memory")
    }

    pub fn launch(&self, gpu: &Gpu, step: &Step) -> Result<()> {
        // SAFETY: the driver copies the parameters.
        let launch = |with: &sys::CUDA_KERNEL_NODE_PARAMS| unsafe {
            let (grid, threads, shared) = (with.gridDimX, with.blockDimX, with.sharedMemBytes);
            sys::cuLaunchKernel(with.func, grid, 1, 1, threads, 1, 1, shared, self.raw(), with.kernelParams, with.extra)
        };
        step.as_launch(gpu, launch).doing("to launch a kernel")
    }

    pub fn record(&self, event: &Event) -> Result<()> {
        // SAFETY: both handles are live.
        unsafe { sys::cuEventRecord(event.0, self.raw()) }.doing("to record an event")
    }

    pub fn wait_for(&self, event: &Event) -> Result<()> {
        // SAFETY: both handles are live.
        unsafe { sys::cuStreamWaitEvent(self.raw(), event.0, 0) }.doing("to order its streams")
    }

    pub fn is_idle(&self) -> Result<bool> {
        // SAFETY: the handle is live.
        is_ready(unsafe { sys::cuStreamQuery(self.raw()) })
    }

    /// Waits until all that is queued is done, and fails if the card hangs.
    pub fn synchronize(&self) -> Result<()> {
        timeout::poll(|| self.is_idle())
    }

    /// The driver's own wait, for measurements: it returns more promptly, but never if the card hangs.
    pub fn spin_until_idle(&self) -> Result<()> {
        self.0.synchronize().doing("in a measurement")
    }

    /// For a destructor: waits for as long as the card might still use the memory that this stream's work refers to.
    pub fn drain(&self) {
        self.synchronize().ok();
        while matches!(self.is_idle(), Ok(false)) {
            std::thread::sleep(timeout::CHECK_EVERY);
        }
    }
}

/// `cust`'s events cannot be waited for twice.
pub struct Event(sys::CUevent);

// SAFETY: an event is valid on any thread whose context is current.
unsafe impl Send for Event {}

impl Event {
    pub fn new() -> Result<Self> {
        let mut event = std::ptr::null_mut();
        // SAFETY: `event` outlives the call.
        unsafe { sys::cuEventCreate(&mut event, sys::CUevent_flags::CU_EVENT_DISABLE_TIMING as u32) }
            .doing("to make an event")?;
        Ok(Self(event))
    }

    pub fn wait(&self) -> Result<()> {
        // SAFETY: the handle is live.
        timeout::poll(|| is_ready(unsafe { sys::cuEventQuery(self.0) }))
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        // SAFETY: the handle is live, and not used again.
        unsafe { sys::cuEventDestroy_v2(self.0) };
    }
}
