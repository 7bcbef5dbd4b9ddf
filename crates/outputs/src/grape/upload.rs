//! Sends one dataset with OpenSSH's `sftp`.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;
use std::{fmt, fs, io};

use jiff::Timestamp;
use ozyd_children::{NicedChild, keeper};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use super::folder::Receipt;
use crate::file::STATE_FOLDER;

const PROGRAM: &str = "sftp";
/// Enough for eight carriers at 50 kbit/s. A link that has died is noticed much sooner.
const TIMEOUT: Duration = Duration::from_secs(3 * 3600);
const MOST_MESSAGE_BYTES: u64 = 16 << 10;
/// Nothing is ever asked, and a server's key must stay as it was first seen.
const OPTIONS: [&str; 7] = [
    "BatchMode=yes",
    "IdentitiesOnly=yes",
    "IdentityAgent=none",
    "StrictHostKeyChecking=accept-new",
    "ConnectTimeout=30",
    "ServerAliveInterval=30",
    "LogLevel=ERROR",
];

/// The ids are letters, digits, `-` and `_`, and start with no `-`, so they need no quoting.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Upload {
    pub host: String,
    pub port: u16,
    /// It is HamSCI's own server.
    pub is_public: bool,
    /// Also the name to log in with.
    pub station_id: String,
    pub instrument_id: String,
    /// The absolute path of a private key.
    pub key: PathBuf,
}

impl fmt::Display for Upload {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}@{}:{}", self.station_id, self.host, self.port)
    }
}

impl Upload {
    /// Finds what would otherwise fail only after midnight.
    pub fn check(&self) -> io::Result<()> {
        which::which(PROGRAM)
            .map_err(|_| io::Error::other("cannot find the program sftp; install OpenSSH's client"))?;
        let unread = |error| io::Error::other(format!("cannot read the key {}: {error}", self.key.display()));
        let file = fs::File::open(&self.key).and_then(|file| file.metadata()).map_err(unread)?;
        if file.uid() == rustix::process::getuid().as_raw() && file.mode() & 0o077 != 0 {
            let key = self.key.display();
            return Err(io::Error::other(format!("sftp refuses a key that others can read; run chmod 600 {key}")));
        }
        Ok(())
    }

    /// The only gate to the public server.
    pub(super) fn takes(&self, receipt: &Receipt) -> bool {
        receipt.on_air || !self.is_public
    }

    /// The server goes to work on the dataset `name` when the empty folder appears, so that comes last.
    pub(super) async fn send(&self, folder: &Path, name: &str) -> io::Result<()> {
        let mut command = keeper::program(PROGRAM);
        // The user's own settings could lead to another server than the one that was judged.
        command.args(["-F", "none", "-b", "-", "-P", &self.port.to_string()]).current_dir(folder).stdin(Stdio::piped());
        let key = self.key.to_string_lossy().replace('\\', "\\\\").replace('"', "\\\"").replace('%', "%%");
        let own = [format!("IdentityFile=\"{key}\""), format!("UserKnownHostsFile={STATE_FOLDER}/known_hosts")];
        command.args(OPTIONS.map(String::from).iter().chain(&own).map(|option| format!("-o{option}")));
        command.arg(format!("{}@{}", self.station_id, self.host));
        let mut child = NicedChild::spawn(|| Ok(command)).await?;

        let (instrument, now) = (&self.instrument_id, Timestamp::now().strftime("%Y-%m-%dT%H-%M"));
        let script = format!("@put -r {name}\n@mkdir \"c{name}_#{instrument}_#{now}\"\n");
        // If it has ended already, its status says why.
        child.input().write_all(script.as_bytes()).await.ok();
        let ((mut stdout, stderr), mut said, mut nowhere) = (child.output(), Vec::new(), tokio::io::sink());
        let mut stderr = stderr.take(MOST_MESSAGE_BYTES);
        let (ending, ..) = tokio::join!(
            child.end(tokio::time::sleep(TIMEOUT)),
            stderr.read_to_end(&mut said),
            tokio::io::copy(&mut stdout, &mut nowhere)
        );
        let status = ending.map_err(|()| io::Error::other(format!("{PROGRAM} was not done after {TIMEOUT:?}")))??;
        let said = Vec::from_iter(String::from_utf8_lossy(&said).split_whitespace().map(String::from)).join(" ");
        if status.success() {
            Ok(())
        } else {
            Err(io::Error::other(format!("{PROGRAM} failed ({status}): {said:.1000}")))
        }
    }
}
