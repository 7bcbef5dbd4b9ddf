//! Runs steps in a kernel that stays on the GPU and polls a mailbox in host memory: no launch and no copy a block.
//!
//! The kernel leaves when told to, when memory is being managed, or after a second without a post. Whoever then
//! waits for an answer finds the stream idle, and launches it again.

use std::ffi::c_void;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use cust::sys;

use crate::Result;
use crate::abi::{self, Address, MAILBOX_STEPS, Mailbox, Step};
use crate::arena::{Arena, Region};
use crate::driver::Doing;
use crate::executor::Executor;
use crate::host_memory::Pinned;
use crate::stream::Stream;
use crate::timeout::Timeout;

/// Transform points that one thread block gets through sooner than several could meet at their barriers.
const POINTS_A_BLOCK: usize = 8192;
/// Asking the driver takes a microsecond or two, so it is not asked while an answer is still due.
const ASK_EVERY: Duration = Duration::from_micros(100);

pub struct Resident {
    mailbox: Pinned,
    output: Pinned,
    output_bytes: usize,
    rendezvous: Region,
    thread_blocks: usize,
    /// A copy of the mailbox's, but for the first `queued`. The kernel polls those lines, so they are written at once.
    steps: [Step; MAILBOX_STEPS],
    queued: usize,
    posted: u32,
    launched: bool,
    stream: Stream,
    arena: Arc<Arena>,
}

impl Resident {
    pub fn new(arena: &Arc<Arena>) -> Result<Self> {
        arena.gpu.card.allows_resident_kernel()?;
        Ok(Self {
            mailbox: Pinned::new(&arena.gpu, size_of::<Mailbox>())?,
            output: Pinned::new(&arena.gpu, 0)?,
            output_bytes: 0,
            rendezvous: arena.reserve::<u32>(2)?,
            thread_blocks: 1,
            steps: bytemuck::Zeroable::zeroed(),
            queued: 0,
            posted: 0,
            launched: false,
            stream: Stream::new()?,
            arena: arena.clone(),
        })
    }

    fn mailbox(&self) -> &Mailbox {
        // SAFETY: the memory is page-aligned and large enough, and zeros are a valid mailbox.
        unsafe { &*self.mailbox.host.cast() }
    }

    fn post(&mut self) -> Result<()> {
        let count = std::mem::take(&mut self.queued);
        self.posted = (self.posted | 255).wrapping_add(1) | count as u32;
        // SAFETY: the kernel uses steps only between a post and its answer.
        unsafe { (&mut *self.mailbox().steps.get())[..count].copy_from_slice(&self.steps[..count]) };
        self.mailbox().seal.store(abi::seal(self.posted, &self.steps), Ordering::Relaxed);
        self.mailbox().posted.store(self.posted, Ordering::Release);
        if self.launched { Ok(()) } else { self.launch() }
    }

    /// The caller keeps parking off.
    fn launch(&mut self) -> Result<()> {
        let gpu = &self.arena.gpu;
        let done = self.mailbox().done.load(Ordering::Acquire);
        self.stream.upload(self.rendezvous.address, &[done, 0])?;
        let addresses = [self.mailbox.address, gpu.parking, self.rendezvous.address];
        let [mailbox, parking, rendezvous] =
            addresses.each_ref().map(|address| std::ptr::from_ref(address).cast_mut().cast());
        let mut parameters: [*mut c_void; 4] =
            [mailbox, parking, rendezvous, std::ptr::from_ref(&done).cast_mut().cast()];
        let (grid, threads, shared) =
            (self.thread_blocks as u32, abi::MOST_THREADS as u32, gpu.card.shared_bytes as u32);
        // SAFETY: these are the kernel's four parameters, and `pause` sends it away before their memory goes.
        unsafe {
            sys::cuLaunchCooperativeKernel(
                gpu.resident.0,
                grid,
                1,
                1,
                threads,
                1,
                1,
                shared,
                self.stream.raw(),
                parameters.as_mut_ptr(),
            )
        }
        .doing("to launch the resident kernel")?;
        self.launched = true;
        Ok(())
    }

    fn await_answer(&mut self) -> Result<()> {
        let (mut asked, mut timeout) = (Instant::now(), Timeout::start());
        while self.mailbox().done.load(Ordering::Acquire) != self.posted {
            if asked.elapsed() > ASK_EVERY {
                timeout.check()?;
                if self.stream.is_idle()? {
                    self.launch()?;
                }
                asked = Instant::now();
            }
        }
        Ok(())
    }
}

impl Executor for Resident {
    fn depth(&self) -> usize {
        1
    }

    fn pause(&mut self) -> Result<()> {
        self.mailbox().stop.store(1, Ordering::Release);
        let result = self.stream.synchronize();
        self.mailbox().stop.store(0, Ordering::Release);
        self.launched = false;
        result
    }

    fn prepare(&mut self, points: usize, output_bytes: usize) -> Result<()> {
        // A quarter of the card at most, so that other sources' kernels fit beside it.
        self.thread_blocks = points.div_ceil(POINTS_A_BLOCK).min(self.arena.gpu.card.multiprocessors / 4).max(1);
        if self.output.bytes < output_bytes {
            self.output = Pinned::new(&self.arena.gpu, output_bytes.next_power_of_two())?;
        }
        Ok(())
    }

    fn input(&mut self, _frames: &[u8], mapped: Address) -> Result<Address> {
        Ok(mapped)
    }

    fn output(&self) -> Address {
        self.output.address
    }

    fn run(&mut self, step: Step) -> Result<()> {
        if self.queued == MAILBOX_STEPS {
            self.post()?;
            self.await_answer()?;
        }
        self.steps[self.queued] = step;
        self.queued += 1;
        Ok(())
    }

    fn finish(&mut self, output_bytes: usize) -> Result<()> {
        assert!(output_bytes <= self.output.bytes, "more output than was prepared for");
        self.output_bytes = output_bytes;
        self.post()
    }

    fn collect(&mut self) -> Result<&[f32]> {
        self.await_answer()?;
        // SAFETY: the kernel has answered, and writes there again only after a post, which takes `&mut self`.
        Ok(unsafe { std::slice::from_raw_parts(self.output.host.cast(), self.output_bytes / size_of::<f32>()) })
    }
}

impl Drop for Resident {
    fn drop(&mut self) {
        self.mailbox().stop.store(1, Ordering::Release);
        self.stream.drain();
    }
}
