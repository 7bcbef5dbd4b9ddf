//! Bounds how many decoders run at once, by a limit that a reload can change.
//!
//! A program that hangs must not cost another output its decodes. So a run that has lasted for longer than a waiting
//! file can bear loses its permit, and goes on outside the limit until it ends or times out. After a time-out, its
//! output's next run gives way at once.

use std::collections::BTreeMap;
use std::pin::pin;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::sync::Semaphore;
use tokio::time::timeout;
use tracing::info;

use ozyd_diagnostics::RECURRING;

pub struct Pool {
    permits: Semaphore,
    state: Mutex<PoolState>,
}

/// Permits beyond the limit are taken away as they come free.
struct PoolState {
    issued: usize,
    limit: usize,
    /// The runs that have a permit, by their number, and when each began.
    taken: BTreeMap<u64, (Instant, PoolUser)>,
    runs: u64,
}

/// An output that has files to decode.
#[derive(Clone)]
pub struct PoolUser {
    pub owner: String,
    /// How long a run may keep it waiting. `None` where nothing is lost by waiting.
    pub patience: Option<Duration>,
    pub last_timed_out: bool,
}

/// The right to run one program, which is given back when this is dropped.
pub struct Permit<'a>(&'a Pool, u64);

impl Pool {
    pub fn new(limit: usize) -> Self {
        let state = PoolState { issued: limit, limit, taken: BTreeMap::new(), runs: 0 };
        Self { permits: Semaphore::new(limit), state: Mutex::new(state) }
    }

    pub fn resize(&self, limit: usize) {
        let mut state = self.state.lock();
        self.permits.add_permits(limit.saturating_sub(state.issued));
        (state.issued, state.limit) = (state.issued.max(limit), limit);
    }

    pub async fn acquire(&self, user: &PoolUser) -> Permit<'_> {
        loop {
            self.wait_for_permit(user).await;
            let mut state = self.state.lock();
            if state.issued <= state.limit {
                let number = state.runs;
                state.runs += 1;
                state.taken.insert(number, (Instant::now(), user.clone()));
                return Permit(self, number);
            }
            state.issued -= 1;
        }
    }

    async fn wait_for_permit(&self, user: &PoolUser) {
        let (mut acquired, patience) = (pin!(self.permits.acquire()), user.patience.unwrap_or(Duration::MAX));
        loop {
            if let Ok(permit) = timeout(patience / 20, &mut acquired).await {
                return permit.expect("the pool is never closed").forget();
            }
            let taken = &mut self.state.lock().taken;
            let suspect = taken.iter().find(|(_, (_, holder))| holder.last_timed_out).map(|(&number, _)| number);
            // Its permit goes past the queue, in which more of its kind may wait.
            if suspect.filter(|_| !user.last_timed_out).and_then(|number| taken.remove(&number)).is_some() {
                return;
            }
            if let Some(longest) = taken.first_entry().filter(|run| run.get().0.elapsed() >= patience) {
                let owner = longest.remove().1.owner;
                self.permits.add_permits(1);
                info!(target: RECURRING, "{owner}: after {patience:?}, its run no longer counts towards `decoders`");
            }
        }
    }
}

impl Drop for Permit<'_> {
    fn drop(&mut self) {
        if self.0.state.lock().taken.remove(&self.1).is_some() {
            self.0.permits.add_permits(1);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const BRIEF: Duration = Duration::from_millis(20);

    fn user(patience: Option<Duration>, last_timed_out: bool) -> PoolUser {
        PoolUser { owner: String::new(), patience, last_timed_out }
    }

    #[tokio::test]
    async fn the_limit_holds_after_a_run_was_displaced_until_it_is_raised() {
        let (pool, patient) = (Pool::new(1), user(None, false));
        let hung = pool.acquire(&patient).await;
        let _second = pool.acquire(&user(Some(BRIEF), false)).await;
        drop(hung);
        let mut third = pin!(pool.acquire(&patient));
        assert!(timeout(BRIEF, &mut third).await.is_err());
        pool.resize(2);
        third.await;
    }

    #[tokio::test]
    async fn a_healthy_output_goes_before_all_that_have_timed_out() {
        let (pool, suspect) = (Pool::new(1), user(None, true));
        let (_hung, mut next) = (pool.acquire(&suspect).await, pin!(pool.acquire(&suspect)));
        assert!(timeout(BRIEF, &mut next).await.is_err());
        let healthy = pool.acquire(&user(Some(BRIEF), false)).await;
        assert!(timeout(BRIEF, &mut next).await.is_err());
        drop(healthy);
        next.await;
    }
}
