//! How much memory this process may have.

use std::fmt;
use std::fs;
use std::path::Path;

use bytesize::ByteSize;
use rustix::process::{Resource, getrlimit};

/// The rest is for the daemon itself, and for its clients.
const FOR_THE_CONFIGURATION: f64 = 0.9;

/// The tightest of the machine's memory, the control group's limit and the process's own.
#[derive(Clone, Copy)]
pub struct MemoryLimit {
    bytes: u64,
    holder: &'static str,
}

impl MemoryLimit {
    pub fn find() -> Self {
        let machine = rustix::system::sysinfo();
        let groups = fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
        let others = [
            (of_groups(&groups, Path::new("/sys/fs/cgroup")), "ozyd's control group allows"),
            (getrlimit(Resource::As).current, "ozyd's limit on address space is"),
        ];
        let machine =
            Self { bytes: (machine.totalram as f64 * f64::from(machine.mem_unit)) as u64, holder: "the machine has" };
        let others = others.into_iter().filter_map(|(bytes, holder)| Some(Self { bytes: bytes?, holder }));
        others.fold(machine, |least, other| if other.bytes < least.bytes { other } else { least })
    }

    /// The bytes that are left once `taken` are.
    pub fn room(self, taken: f64) -> f64 {
        (FOR_THE_CONFIGURATION * self.bytes as f64 - taken).max(0.0)
    }
}

/// Such as `the machine has 7.6 GiB`.
impl fmt::Display for MemoryLimit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.holder, ByteSize(self.bytes).display().iec())
    }
}

/// The tightest limit on any of `groups` or their ancestors, in either version of control groups.
fn of_groups(groups: &str, mount: &Path) -> Option<u64> {
    let tightest = |line: &str| {
        let (controllers, group) = line.split_once(':')?.1.split_once(":/")?;
        let (root, file) = match controllers {
            "" => (mount.into(), "memory.max"),
            "memory" => (mount.join("memory"), "memory.limit_in_bytes"),
            _ => return None,
        };
        let limit = |group: &Path| fs::read_to_string(root.join(group).join(file)).ok()?.trim().parse().ok();
        Path::new(group).ancestors().filter_map(limit).min()
    };
    groups.lines().filter_map(tightest).min()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_limit_on_a_group_or_above_it_counts() {
        let mount = tempfile::tempdir().unwrap();
        for (group, file, limit) in [
            ("system.slice", "memory.max", "2000\n"),
            ("system.slice/ozyd.service", "memory.max", "max\n"),
            ("memory/box", "memory.limit_in_bytes", "1000\n"),
        ] {
            fs::create_dir_all(mount.path().join(group)).unwrap();
            fs::write(mount.path().join(group).join(file), limit).unwrap();
        }
        assert_eq!(of_groups("0::/system.slice/ozyd.service\n", mount.path()), Some(2000));
        assert_eq!(of_groups("5:cpu:/system.slice\n4:memory:/box\n0::/\n", mount.path()), Some(1000));
        assert_eq!(of_groups("0::/user.slice\n", mount.path()), None);
    }
}
