//! Descendants that have left their program's process group, as with `setsid`, where no [keeper](crate::keeper) reaches.
//!
//! The daemon is a subreaper, so each becomes its child once its own parent has ended. Any child without a [`Claim`]
//! is such an orphan.

use std::sync::{Arc, OnceLock, Weak};
use std::time::Duration;
use std::{fs, io, thread};

use parking_lot::Mutex;
use rustix::process::{Pid, Signal, WaitOptions, getpid, kill_process, set_child_subreaper, waitpid};
use tokio::signal::unix::{SignalKind, signal};

/// One look serves all the children that end in this time.
const BETWEEN_LOOKS: Duration = Duration::from_secs(1);
/// Each round kills one generation, and together they fit into a stop.
const ROUNDS: usize = 20;
const ROUND: Duration = Duration::from_millis(5);

static CLAIMS: Mutex<Vec<Weak<OnceLock<Vec<u32>>>>> = Mutex::new(Vec::new());

/// On children that their owner waits for. Make it before they start, and keep it for as long as them.
pub struct Claim(Arc<OnceLock<Vec<u32>>>);

impl Claim {
    pub fn ahead() -> Self {
        let (children, mut claims) = (Arc::default(), CLAIMS.lock());
        claims.retain(|claim| claim.strong_count() > 0);
        claims.push(Arc::downgrade(&children));
        Self(children)
    }

    pub fn name(&self, children: Vec<u32>) {
        self.0.get_or_init(|| children);
    }
}

/// Dropping it kills the orphans.
pub struct Adoption {
    /// The children from before, such as the `tee` of a shell's `2> >(tee log)`, are not the daemon's to end.
    _inherited: Claim,
}

impl Adoption {
    /// Within a runtime, and before any program starts. It fails on a kernel that does not list children.
    pub fn begin() -> io::Result<Self> {
        fs::metadata("/proc/thread-self/children")?;
        let (inherited, mut endings) = (Claim::ahead(), signal(SignalKind::child())?);
        inherited.name(children());
        set_child_subreaper(Some(getpid()))?;
        tokio::spawn(async move {
            while endings.recv().await.is_some() {
                tokio::time::sleep(BETWEEN_LOOKS).await;
                orphans().into_iter().for_each(reap);
            }
        });
        Ok(Self { _inherited: inherited })
    }
}

impl Drop for Adoption {
    fn drop(&mut self) {
        for orphans in std::iter::repeat_with(orphans).take(ROUNDS).take_while(|orphans| !orphans.is_empty()) {
            orphans.iter().for_each(|&orphan| _ = kill_process(orphan, Signal::KILL));
            thread::sleep(ROUND);
            orphans.into_iter().for_each(reap);
        }
    }
}

/// None while a claim has yet to name its children, since they could be any.
fn orphans() -> Vec<Pid> {
    let mut children = children();
    for claim in CLAIMS.lock().iter().filter_map(Weak::upgrade) {
        children.retain(|child| claim.get().is_some_and(|claimed| !claimed.contains(child)));
    }
    children.into_iter().filter_map(|child| Pid::from_raw(child as i32)).collect()
}

fn children() -> Vec<u32> {
    let threads = fs::read_dir("/proc/self/task").into_iter().flatten().flatten();
    let lists: String = threads.filter_map(|thread| fs::read_to_string(thread.path().join("children")).ok()).collect();
    lists.split_whitespace().filter_map(|child| child.parse().ok()).collect()
}

/// If it has ended.
fn reap(orphan: Pid) {
    waitpid(Some(orphan), WaitOptions::NOHANG).ok();
}
