//! The threads that write one disk's files. They run futures that may block, which tokio's own threads must not.
//!
//! One thread takes the files in turn, so thousands of them cost no switch between threads. More are started while
//! files are kept waiting, whether by a write that hangs or by sheer work. Another disk's files never wait for these.

use std::collections::VecDeque;
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use async_task::{Runnable, Task};
use parking_lot::{Condvar, Mutex, MutexGuard};
use tokio::runtime::Handle;

/// A file that has waited this long gets another thread, up to one for each core. Beyond that, the second applies.
const PATIENCE: [Duration; 2] = [Duration::from_millis(10), Duration::from_millis(100)];
const MOST_THREADS: usize = 512;
/// The last thread waits this long for more work. The others end as soon as there is none.
const LAST_THREAD_WAITS: Duration = Duration::from_secs(10);

pub(crate) struct DiskThreads {
    /// It has the timers, and watches over the queue.
    tokio: Handle,
    cores: usize,
    state: Mutex<State>,
    queued: Condvar,
}

#[derive(Default)]
struct State {
    /// Each is kept with the time since which it has been ready.
    ready: VecDeque<(Instant, Runnable)>,
    threads: usize,
    has_idle_thread: bool,
    is_watched: bool,
}

impl DiskThreads {
    pub fn new() -> Arc<Self> {
        let (cores, (state, queued)) = (thread::available_parallelism().map_or(1, usize::from), Default::default());
        Arc::new(Self { tokio: Handle::current(), cores, state, queued })
    }

    /// Dropping the task ends `future` at its next `await`.
    pub fn spawn<T: Send + 'static>(self: Arc<Self>, future: impl Future<Output = T> + Send + 'static) -> Task<T> {
        let (runnable, task) = async_task::spawn(future, move |runnable| self.queue(runnable));
        runnable.schedule();
        task
    }

    fn queue(self: &Arc<Self>, runnable: Runnable) {
        let mut state = self.state.lock();
        state.ready.push_back((Instant::now(), runnable));
        if state.has_idle_thread {
            self.queued.notify_one();
        } else if state.threads == 0 {
            self.add_thread(&mut state);
        }
        let may_wait = !state.has_idle_thread || state.ready.len() > 1;
        if may_wait && !std::mem::replace(&mut state.is_watched, true) {
            drop(state);
            self.tokio.spawn(self.clone().watch());
        }
    }

    /// Adds threads for as long as files are kept waiting.
    async fn watch(self: Arc<Self>) {
        loop {
            tokio::time::sleep(PATIENCE[0]).await;
            let mut state = self.state.lock();
            let Some((since, _)) = state.ready.front() else { return state.is_watched = false };
            if since.elapsed() >= PATIENCE[usize::from(state.threads >= self.cores)] && state.threads < MOST_THREADS {
                self.add_thread(&mut state);
            }
        }
    }

    /// If the system refuses, [`Self::watch`] tries again.
    fn add_thread(self: &Arc<Self>, state: &mut State) {
        let this = self.clone();
        state.threads += usize::from(thread::Builder::new().name("disk".into()).spawn(move || this.work()).is_ok());
    }

    fn work(&self) {
        let (_entered, mut state) = (self.tokio.enter(), self.state.lock());
        loop {
            if let Some((_, runnable)) = state.ready.pop_front() {
                MutexGuard::unlocked(&mut state, || runnable.run());
            } else if std::mem::replace(&mut state.has_idle_thread, true) {
                break;
            } else {
                let waited = self.queued.wait_for(&mut state, LAST_THREAD_WAITS);
                state.has_idle_thread = false;
                if waited.timed_out() && state.ready.is_empty() {
                    break;
                }
            }
        }
        state.threads -= 1;
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Barrier;

    use super::*;

    #[tokio::test]
    async fn work_goes_on_beside_more_stuck_writes_than_there_are_cores() {
        let threads = DiskThreads::new();
        let all_have_begun = Arc::new(Barrier::new(threads.cores + 3));
        let stuck = |barrier: Arc<Barrier>| threads.clone().spawn(async move { barrier.wait().is_leader() });
        let tasks: Vec<_> = std::iter::repeat_n(all_have_begun, threads.cores + 3).map(stuck).collect();
        for task in tasks {
            tokio::time::timeout(Duration::from_secs(60), task).await.expect("a write was held up by the others");
        }
    }
}
