//! The store's writing end, for tasks that must not wait for a disk.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};
use ozyd_spots::{Store, StoreError};
use parking_lot::Mutex;
use tokio::sync::{OwnedMutexGuard, watch};
use tokio::task::spawn_blocking;

/// Clones are the same.
#[derive(Clone)]
pub struct SharedStore {
    store: Arc<Mutex<Store>>,
    /// By the outbox's name.
    senders: Arc<Mutex<HashMap<String, Arc<tokio::sync::Mutex<()>>>>>,
    /// Is told of each addition.
    pub additions: watch::Sender<()>,
}

impl SharedStore {
    pub async fn open(path: &Path) -> Result<Self> {
        let owned = path.to_owned();
        let store = spawn_blocking(move || Store::open(&owned)).await?;
        let store = store.with_context(|| format!("cannot open the store of spots, {}", path.display()))?;
        Ok(Self { store: Arc::new(Mutex::new(store)), senders: Arc::default(), additions: watch::Sender::default() })
    }

    /// Whoever reads an outbox in order to send it holds this. After a reload, the old reporter may still be at it.
    pub async fn lock_outbox(&self, name: &str) -> OwnedMutexGuard<()> {
        let lock = self.senders.lock().entry(name.into()).or_default().clone();
        lock.lock_owned().await
    }

    pub async fn with<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Store) -> Result<T, StoreError> + Send + 'static,
    ) -> Result<T> {
        let store = self.store.clone();
        spawn_blocking(move || work(&mut store.lock())).await?.context("the store of spots fails")
    }
}
