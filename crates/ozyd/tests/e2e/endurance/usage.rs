//! What a process holds, as `/proc` tells.

use std::fs::{self, File};
use std::io::{BufReader, Read};

use crate::support::{Daemon, eventually};

/// For `GLIBC_TUNABLES`: every allocation lies in `[heap]`, and is marked free as soon as it is.
pub const PLAIN_HEAP: &str =
    "glibc.malloc.arena_max=1:glibc.malloc.mmap_max=0:glibc.malloc.tcache_count=0:glibc.malloc.mxfast=0";

#[derive(Clone, Copy, Debug)]
pub struct Usage {
    pub resident_kib: i64,
    /// Stacks of threads that nobody joins show here.
    pub mappings: usize,
    pub descriptors: usize,
    pub threads: usize,
}

impl Usage {
    pub fn of(process: &Daemon) -> Self {
        let count = |folder| fs::read_dir(format!("/proc/{}/{folder}", process.id())).unwrap().count();
        let status = read(process, "status");
        let resident = status.split_once("VmRSS:").unwrap().1.split_whitespace().next().unwrap();
        Self {
            resident_kib: resident.parse().unwrap(),
            mappings: read(process, "maps").lines().count(),
            descriptors: count("fd"),
            threads: count("task"),
        }
    }
}

fn read(process: &Daemon, file: &str) -> String {
    fs::read_to_string(format!("/proc/{}/{file}", process.id())).unwrap()
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Allocated {
    pub bytes: i64,
    pub pieces: i64,
}

impl Allocated {
    /// Of a process with a [`PLAIN_HEAP`]. Resident memory would hide a small leak in the heap's holes.
    pub fn by(process: &Daemon) -> Self {
        let mut counts = [(); 9].map(|()| eventually("a heap that holds still", || Self::walk(process)));
        counts.sort();
        counts[counts.len() / 2]
    }

    /// Each of glibc's chunks has its size in its second word, whose lowest bit says that the one before is in use.
    fn walk(process: &Daemon) -> Option<Self> {
        let maps = read(process, "maps");
        let ranges = maps.lines().filter(|line| line.ends_with("[heap]")).flat_map(|it| it.split(['-', ' ']).take(2));
        let edges: Vec<_> = ranges.map(|hex| i64::from_str_radix(hex, 16).unwrap()).collect();
        let (mut at, end) = (edges[0], edges[edges.len() - 1]);
        let mut memory = BufReader::new(File::open(format!("/proc/{}/mem", process.id())).unwrap());
        let (mut total, mut size, mut head) = (Self::default(), 0, [0; 16]);
        memory.seek_relative(at).unwrap();
        while at < end {
            memory.read_exact(&mut head).ok()?;
            let word = i64::from_ne_bytes(*head.last_chunk().unwrap());
            if word & 1 == 1 && size > 0 {
                total = Self { bytes: total.bytes + size, pieces: total.pieces + 1 };
            }
            size = Some(word & !7).filter(|size| (16..=end - at).contains(size))?;
            memory.seek_relative(size - 16).unwrap();
            at += size;
        }
        Some(total)
    }
}
