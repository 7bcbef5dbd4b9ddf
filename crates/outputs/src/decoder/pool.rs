//! Bounds how many decoders run at once, by a limit that a reload can change.

use parking_lot::Mutex;
use tokio::sync::{Semaphore, SemaphorePermit};

pub struct Pool {
    permits: Semaphore,
    size: Mutex<Size>,
}

/// Permits beyond the limit are taken away as they come free.
struct Size {
    issued: usize,
    limit: usize,
}

impl Pool {
    pub fn new(limit: usize) -> Self {
        Self { permits: Semaphore::new(limit), size: Mutex::new(Size { issued: limit, limit }) }
    }

    pub fn resize(&self, limit: usize) {
        let mut size = self.size.lock();
        self.permits.add_permits(limit.saturating_sub(size.issued));
        *size = Size { issued: size.issued.max(limit), limit };
    }

    pub async fn turn(&self) -> SemaphorePermit<'_> {
        loop {
            let permit = self.permits.acquire().await.expect("the pool is never closed");
            let mut size = self.size.lock();
            if size.issued <= size.limit {
                return permit;
            }
            size.issued -= 1;
            permit.forget();
        }
    }
}
