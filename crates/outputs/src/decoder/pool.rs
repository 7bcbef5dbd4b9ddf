//! Bounds how many decoders run at once, by a limit that a reload can change.
//!
//! A program that hangs must not cost another output its decodes. So a run that has lasted for longer than a waiting
//! file can bear loses its place, and goes on outside the limit until it ends or times out. After a time-out, its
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
    places: Mutex<Places>,
}

/// Permits beyond the limit are taken away as they come free.
struct Places {
    issued: usize,
    limit: usize,
    /// The runs that have a permit, by their number, and when each began.
    taken: BTreeMap<u64, (Instant, Applicant)>,
    runs: u64,
}

/// An output that has files to decode.
#[derive(Clone)]
pub struct Applicant {
    pub owner: String,
    /// How long a run may keep it waiting. `None` where nothing is lost by waiting.
    pub patience: Option<Duration>,
    pub last_timed_out: bool,
}

pub struct Turn<'a>(&'a Pool, u64);

impl Pool {
    pub fn new(limit: usize) -> Self {
        let places = Places { issued: limit, limit, taken: BTreeMap::new(), runs: 0 };
        Self { permits: Semaphore::new(limit), places: Mutex::new(places) }
    }

    pub fn resize(&self, limit: usize) {
        let mut places = self.places.lock();
        self.permits.add_permits(limit.saturating_sub(places.issued));
        (places.issued, places.limit) = (places.issued.max(limit), limit);
    }

    pub async fn turn(&self, applicant: &Applicant) -> Turn<'_> {
        loop {
            self.get_permit(applicant).await;
            let mut places = self.places.lock();
            if places.issued <= places.limit {
                let number = places.runs;
                places.runs += 1;
                places.taken.insert(number, (Instant::now(), applicant.clone()));
                return Turn(self, number);
            }
            places.issued -= 1;
        }
    }

    async fn get_permit(&self, applicant: &Applicant) {
        let (mut acquired, patience) = (pin!(self.permits.acquire()), applicant.patience.unwrap_or(Duration::MAX));
        loop {
            if let Ok(permit) = timeout(patience / 20, &mut acquired).await {
                return permit.expect("the pool is never closed").forget();
            }
            let taken = &mut self.places.lock().taken;
            let suspect = taken.iter().find(|(_, (_, holder))| holder.last_timed_out).map(|(&number, _)| number);
            // Its permit goes past the queue, in which more of its kind may wait.
            if suspect.filter(|_| !applicant.last_timed_out).and_then(|number| taken.remove(&number)).is_some() {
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

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        if self.0.places.lock().taken.remove(&self.1).is_some() {
            self.0.permits.add_permits(1);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const BRIEF: Duration = Duration::from_millis(20);

    fn applicant(patience: Option<Duration>, last_timed_out: bool) -> Applicant {
        Applicant { owner: String::new(), patience, last_timed_out }
    }

    #[tokio::test]
    async fn the_limit_holds_after_a_run_was_displaced_until_it_is_raised() {
        let (pool, patient) = (Pool::new(1), applicant(None, false));
        let hung = pool.turn(&patient).await;
        let _second = pool.turn(&applicant(Some(BRIEF), false)).await;
        drop(hung);
        let mut third = pin!(pool.turn(&patient));
        assert!(timeout(BRIEF, &mut third).await.is_err());
        pool.resize(2);
        third.await;
    }

    #[tokio::test]
    async fn a_healthy_output_goes_before_all_that_have_timed_out() {
        let (pool, suspect) = (Pool::new(1), applicant(None, true));
        let (_hung, mut next) = (pool.turn(&suspect).await, pin!(pool.turn(&suspect)));
        assert!(timeout(BRIEF, &mut next).await.is_err());
        let healthy = pool.turn(&applicant(Some(BRIEF), false)).await;
        assert!(timeout(BRIEF, &mut next).await.is_err());
        drop(healthy);
        next.await;
    }
}
