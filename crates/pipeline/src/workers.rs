//! Shares a block's chains out among as many threads as the work is worth. A small station never starts any.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::route::Scratch;

/// Chains that a worker takes at a time.
pub const CHAINS_AT_ONCE: usize = 32;
/// The work that earns a thread. A live source has time to spare, and each thread that is woken costs some.
const LIVE_SHARE: Duration = Duration::from_millis(4);
const FLAT_OUT_SHARE: Duration = Duration::from_micros(300);

pub(crate) struct Workers {
    /// It lacks one thread, since the caller's works too.
    pool: Option<ThreadPool>,
    /// One for each core.
    scratches: Vec<Scratch>,
    share: Duration,
    /// What the last block took, on all threads together.
    last_work: Duration,
}

impl Workers {
    pub fn new(cores: usize, is_live: bool) -> Self {
        let (scratches, share) =
            ((0..cores).map(|_| Scratch::default()).collect(), if is_live { LIVE_SHARE } else { FLAT_OUT_SHARE });
        Self { pool: None, scratches, share, last_work: Duration::ZERO }
    }

    /// The calling thread's own.
    pub fn scratch(&mut self) -> &mut Scratch {
        &mut self.scratches[0]
    }

    /// Calls `work` with parts of the positions up to `count`, and returns once all are done.
    pub fn share_out(&mut self, count: usize, work: impl Fn(Range<usize>, &mut Scratch) + Sync) {
        let (next, nanoseconds, cores) = (AtomicUsize::new(0), AtomicU64::new(0), self.scratches.len());
        let run = |scratch: &mut Scratch| {
            let (started, firsts) =
                (Instant::now(), std::iter::repeat_with(|| next.fetch_add(CHAINS_AT_ONCE, Ordering::Relaxed)));
            firsts
                .take_while(|&first| first < count)
                .for_each(|first| work(first..count.min(first + CHAINS_AT_ONCE), scratch));
            nanoseconds.fetch_add(started.elapsed().as_nanos() as u64, Ordering::Relaxed);
        };
        let threads = (self.last_work.div_duration_f64(self.share).ceil() as usize)
            .min(count.div_ceil(CHAINS_AT_ONCE))
            .clamp(1, cores);
        if threads > 1 && self.pool.is_none() {
            self.pool =
                ThreadPoolBuilder::new().num_threads(cores - 1).thread_name(|n| format!("dispatch-{n}")).build().ok();
        }
        let (own, others) = self.scratches[..threads].split_first_mut().expect("there is a core");
        match self.pool.as_ref().filter(|_| threads > 1) {
            Some(pool) => pool.in_place_scope(|scope| {
                others.iter_mut().for_each(|scratch| scope.spawn(|_| run(scratch)));
                run(own);
            }),
            None => run(own),
        }
        self.last_work = Duration::from_nanos(nanoseconds.into_inner());
    }
}
