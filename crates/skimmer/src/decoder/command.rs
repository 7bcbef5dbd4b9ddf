//! The command line for each mode and depth.

use std::collections::BTreeSet;
use std::io;
use std::path::{self, PathBuf};

use ozyd_spots::DigitalMode;

use super::task::{DecoderTask, Depth};

pub fn program(mode: DigitalMode) -> &'static str {
    if mode == DigitalMode::Wspr { "wsprd" } else { "jt9" }
}

/// It will run in another folder.
pub fn find(mode: DigitalMode) -> io::Result<PathBuf> {
    path::absolute(which::which(program(mode)).map_err(io::Error::other)?)
}

/// The error says what to install.
pub fn find_decoders(modes: impl IntoIterator<Item = DigitalMode>) -> io::Result<()> {
    let missing = BTreeSet::from_iter(modes).into_iter().filter(|&mode| find(mode).is_err()).map(program);
    let missing = Vec::from_iter(BTreeSet::from_iter(missing)).join(" and ");
    let cause = format!("cannot find {missing}; install WSJT-X, on Debian with `apt install wsjtx`");
    if missing.is_empty() { Ok(()) } else { Err(io::Error::new(io::ErrorKind::NotFound, cause)) }
}

/// The decoders read a time from its end.
pub fn file_name(task: &DecoderTask) -> String {
    task.time.strftime(if task.mode.is_beacon() { "%y%m%d_%H%M.wav" } else { "%y%m%d_%H%M%S.wav" }).to_string()
}

pub fn arguments(task: &DecoderTask) -> Vec<String> {
    let (number, wspr_flags) = match task.depth {
        Depth::Full => (3, ""),
        Depth::Less => (2, "-B"),
        Depth::Least => (1, "-B -q -s"),
    };
    // Without calls of its own, jt9 takes K1ABC and W9XYZ for prior knowledge.
    let jt9 = format!("-d {number} -c b -x b");
    let flags = match task.mode {
        DigitalMode::Ft8 => format!("-8 {jt9}"),
        DigitalMode::Ft4 => format!("-5 {jt9}"),
        DigitalMode::Wspr => format!("{wspr_flags} -f {}", task.dial as f64 / 1e6),
        DigitalMode::Fst4w120 | DigitalMode::Fst4w300 | DigitalMode::Fst4w900 | DigitalMode::Fst4w1800 => {
            format!("-W -p {} -f 1500 -F 100 {jt9}", task.mode.slot().as_secs())
        }
    };
    flags.split_whitespace().map(String::from).chain([file_name(task)]).collect()
}
