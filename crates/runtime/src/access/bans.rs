//! The addresses that the owner has shut out of every server, and the file that keeps them.

use std::io::{ErrorKind, Write};
use std::net::IpAddr;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use ipnet::IpNet;
use jiff::Timestamp;
use ozyd_config::server::Role;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;

const VERSION: u32 = 1;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ban {
    pub network: IpNet,
    /// If not, members can still come in from there, as when a guest shares the club's own network.
    pub members_too: bool,
    pub since: Timestamp,
}

#[derive(Serialize, Deserialize)]
struct Stored {
    version: u32,
    bans: Vec<Ban>,
}

#[derive(Default)]
pub struct Bans {
    list: Mutex<Arc<Vec<Ban>>>,
    /// It stays locked while it is written. The list does not, so a stalled disk keeps nobody waiting to connect.
    file: Mutex<PathBuf>,
}

impl Bans {
    /// A file that is not there holds no bans.
    pub fn load(&self, file: &Path) -> Result<()> {
        let read = || match std::fs::read(file) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(Vec::new()),
            bytes => {
                let Stored { version, bans } = serde_json::from_slice(&bytes?)?;
                ensure!(version == VERSION, "a later ozyd has written it");
                Ok(bans)
            }
        };
        let failed = || format!("cannot read the bans in {}; mend or remove that file", file.display());
        *self.list.lock() = Arc::new(read().with_context(failed)?);
        *self.file.lock() = file.into();
        Ok(())
    }

    /// The oldest comes first.
    pub fn list(&self) -> Arc<Vec<Ban>> {
        self.list.lock().clone()
    }

    pub(crate) fn covers(&self, address: IpAddr, role: Role) -> bool {
        let applies = |ban: &Ban| role == Role::Guest || role == Role::Member && ban.members_too;
        self.list().iter().any(|ban| ban.network.contains(&address) && applies(ban))
    }

    /// The change is in force even if it cannot be stored.
    pub(crate) fn change(&self, change: impl FnOnce(&mut Vec<Ban>)) {
        change(Arc::make_mut(&mut self.list.lock()));
    }

    /// Replaces the file whole. Only the daemon's user can read it, since it holds addresses.
    pub(crate) fn store(&self) -> Result<()> {
        let file = self.file.lock();
        let write = || {
            let folder = file.parent().context("no file has been named")?;
            std::fs::create_dir_all(folder)?;
            let mut draft = NamedTempFile::new_in(folder)?;
            draft.write_all(&serde_json::to_vec_pretty(&Stored { version: VERSION, bans: self.list().to_vec() })?)?;
            draft.as_file().sync_all()?;
            anyhow::Ok(draft.persist(&*file).map(drop)?)
        };
        write().with_context(|| format!("cannot store the bans in {}", file.display()))
    }
}
