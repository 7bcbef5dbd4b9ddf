//! A small disk that only the daemon has mounted, and the recordings on it.

use std::fs::{self, File};
use std::io::{self, Read};
use std::ops::Range;
use std::os::fd::AsRawFd;
use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use ozyd_formats::sigmf::{Annotation, Metadata, SampleEvent};
use ozyd_protocols::Format;
use ozyd_protocols::frame::Flags;

use super::{RATE, TONE};
use crate::endurance::audit::Audit;
use crate::endurance::{OZYD, Station};

pub struct Disk {
    /// Reaches into the daemon's mount namespace, and keeps the disk when that has gone.
    root: File,
    /// Of all files in a row. What lies between two of them counts as missed.
    pub audit: Audit,
    pub files: u64,
}

impl Disk {
    /// Runs the daemon with the disk on `disk`.
    pub fn command() -> Command {
        let script = "mkdir disk && mount -t tmpfs -o size=32m none disk && exec \"$0\" run ozyd.toml";
        let mut command = Command::new("unshare");
        command.args(["--user", "--map-root-user", "--mount", "sh", "-c", script, OZYD]);
        command
    }

    pub fn of(station: &Station) -> Self {
        let root = File::open(format!("/proc/{}/cwd/disk", station.daemon.id())).unwrap();
        Self { root, audit: Audit::new(TONE, RATE as f64), files: 0 }
    }

    fn path(&self, name: &str) -> PathBuf {
        format!("/proc/self/fd/{}/{name}", self.root.as_raw_fd()).into()
    }

    pub fn fill(&self) {
        let filled = io::copy(&mut io::repeat(1).take(64 << 20), &mut File::create(self.path("ballast")).unwrap());
        assert_eq!(filled.unwrap_err().kind(), io::ErrorKind::StorageFull);
    }

    pub fn free(&self) {
        fs::remove_file(self.path("ballast")).unwrap();
    }

    /// Checks and removes the finished recordings, unless the disk is meant to be full.
    pub fn collect(&mut self, is_recording: bool) {
        if self.path("ballast").exists() {
            return;
        }
        let paths = fs::read_dir(self.path("")).unwrap().map(|entry| entry.unwrap().path());
        let data = paths.filter(|path| path.extension().is_some_and(|it| it == "sigmf-data"));
        let mut files: Vec<_> = data.filter_map(|path| Some((path.metadata().ok()?.modified().ok()?, path))).collect();
        if let Some(newest) = files.iter().map(|(written, _)| *written).max().filter(|_| is_recording) {
            files.retain(|(written, _)| *written + Duration::from_secs(1) < newest);
        }
        let take = |path: PathBuf| fs::read(&path).and_then(|bytes| fs::remove_file(&path).map(|()| bytes)).unwrap();
        let open = |(_, path): (_, PathBuf)| {
            let metadata: Metadata = serde_json::from_slice(&take(path.with_extension("sigmf-meta"))).unwrap();
            (metadata, take(path))
        };
        let mut recordings: Vec<_> = files.into_iter().map(open).collect();
        recordings.sort_by_key(|(metadata, _)| metadata.captures[0].global_index);
        recordings.iter().for_each(|(metadata, bytes)| self.check(metadata, bytes));
    }

    fn check(&mut self, metadata: &Metadata, bytes: &[u8]) {
        let (first, values) = (metadata.captures[0].global_index.unwrap(), Vec::from_iter(Format::F32.numbers(bytes)));
        let marked = |it: &Annotation| -> Range<u64> { it.sample_start..it.sample_start + it.sample_count.unwrap() };
        let mut cuts = vec![0, values.len() as u64 / 2];
        cuts.extend(metadata.annotations.iter().map(marked).flat_map(|range| [range.start, range.end]));
        cuts.sort();
        cuts.dedup();
        assert_eq!(8 * cuts[cuts.len() - 1], bytes.len() as u64, "{metadata:?}");
        for cut in cuts.windows(2) {
            let events = metadata.annotations.iter().filter(|it| marked(it).contains(&cut[0])).map(|it| it.event);
            let mut flags = Flags::from_iter(events.map(|event| match event {
                Some(SampleEvent::Gap) => Flags::GAP,
                Some(SampleEvent::PhaseBreak) => Flags::PHASE_BREAK,
                _ => Flags::empty(),
            }));
            // A file says nothing of the time before it.
            if self.files > 0 && first + cut[0] != self.audit.span.end {
                flags |= Flags::MISSED | Flags::PHASE_BREAK;
            }
            self.audit.take(first + cut[0], flags, &values[2 * cut[0] as usize..2 * cut[1] as usize]);
        }
        self.files += 1;
    }
}
