//! The thread that copies a ring into an archive.
//!
//! A live ring is its only queue, and it reads that without holding anything. So a disk may stall or fail for as long as
//! the source's `history` lasts before a sample is lost, and can never be in the source's way.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};
use std::{io, thread};

use ozyd_diagnostics::{RECURRING, Tally};
use ozyd_dsp::{Geometry, Hz, Latency};
use ozyd_formats::sigmf::Archived;
use ozyd_outputs::consumer::Consumer;
use ozyd_outputs::file::{Policy, raw};
use ozyd_outputs::{Counters, Task};
use ozyd_ring::{Reader, Ring};
use tokio::sync::{oneshot, watch};
use tracing::{info, warn};

use crate::excerpt::Overwritten;
use crate::keep::Current;
use crate::open_file::{OpenFile, Template};
use crate::{Archive, Excerpt, Run, Settings, VERSION, file_time};

/// A kill costs at most this much of the input.
const WRITE_EVERY: Duration = Duration::from_millis(200);
const LONGEST_WRITE_BYTES: usize = 1 << 20;
/// How often the index and the free space are seen to, and a failure is tried again.
const CHECK_EVERY: Duration = Duration::from_millis(500);

/// It ends with the ring's stream, or when it is stopped.
pub struct Recorder {
    is_stopped: Arc<AtomicBool>,
    has_begun: watch::Receiver<bool>,
}

struct RecorderThread {
    archive: Arc<Archive>,
    template: Template,
    reader: Reader,
    is_live: bool,
    is_stopped: Arc<AtomicBool>,
    counters: Counters,
    /// The next to be written.
    index: u64,
    excerpt: Excerpt,
    file: Option<OpenFile>,
    file_bytes: u64,
    /// The latest known of the receivers that are not spare.
    centers: Vec<Hz>,
    /// When the last check succeeded, and the settings that `keep` was last applied with.
    checked: Option<Instant>,
    applied: Option<Settings>,
    unchecked_bytes: u64,
    losses: Tally,
    is_short_of_room: bool,
}

impl Recorder {
    /// Starts at the ring's next sample. `centers` are those of the receivers that are not spare.
    pub fn start(
        archive: &Arc<Archive>,
        (run, ring): (Run, &Arc<Ring>),
        geometry: &Geometry,
        centers: &[Hz],
        policy: Policy,
    ) -> io::Result<(Self, Task)> {
        let archived = Archived {
            version: VERSION,
            run: run.0,
            sequence: 0,
            spare_receivers: geometry.layout.receivers - centers.len(),
            lowest_latency: geometry.latency == Latency::Lowest,
            usable_offset: geometry.usable_offset.map(Hz::as_f64),
        };
        let (per_second, is_live) =
            (raw::bytes_per_second(&geometry.layout, geometry.rate), policy.when_full.is_live());
        let (file_time, is_stopped) = (file_time(per_second), Arc::new(AtomicBool::new(false)));
        let recorder = RecorderThread {
            archive: archive.clone(),
            template: Template {
                ring: ring.clone(),
                archived,
                file_time,
                if_exists: policy.if_exists,
                has_host_time: policy.has_host_time,
            },
            reader: if is_live { Reader::trailing(ring.clone()) } else { Reader::new(ring.clone()) },
            is_live,
            is_stopped: is_stopped.clone(),
            counters: policy.supervisor.register(&archive.owner, Consumer::Archive),
            index: ring.totals().samples,
            excerpt: Excerpt::default(),
            file: None,
            file_bytes: (per_second * file_time.as_secs_f64()) as u64,
            centers: centers.into(),
            checked: None,
            applied: None,
            unchecked_bytes: 0,
            losses: Tally::default(),
            is_short_of_room: false,
        };
        let ((report, outcome), (begun, has_begun)) = (oneshot::channel(), watch::channel(false));
        let owner = archive.owner.clone();
        thread::Builder::new().name("archive".into()).spawn(move || report.send(recorder.run(&begun)))?;
        let task = async move {
            let outcome =
                outcome.await.unwrap_or_else(|_| Err(io::Error::other("its thread panicked, which is a bug in ozyd")));
            outcome.map_err(|error| io::Error::new(error.kind(), format!("{owner}'s archive: {error}")))
        };
        Ok((Self { is_stopped, has_begun }, Box::pin(task)))
    }

    /// Returns once the archive knows what it holds, or has failed to find out.
    pub fn begun(&self) -> impl Future<Output = ()> + use<> {
        let mut has_begun = self.has_begun.clone();
        async move { drop(has_begun.wait_for(|&has_begun| has_begun).await) }
    }

    /// It still writes what the ring holds by now.
    pub fn stop(self) {
        self.is_stopped.store(true, Ordering::Relaxed);
    }
}

impl RecorderThread {
    /// Only a batch fails. A live recorder pauses, and tries again.
    fn run(mut self, begun: &watch::Sender<bool>) -> io::Result<()> {
        let step = (WRITE_EVERY.as_secs_f64() * self.template.ring.rate().as_f64()).ceil() as u64;
        let mut outcome = self.attempt(Self::check);
        begun.send_replace(true);
        loop {
            let (awaited, patience) = match outcome {
                Ok(()) => (self.index + step, CHECK_EVERY),
                Err(error) if !self.is_live => return Err(error),
                Err(_) => (u64::MAX - 1, CHECK_EVERY),
            };
            let available = self.reader.wait_for(awaited, patience);
            let is_last = available.finished || self.is_stopped.load(Ordering::Relaxed);
            outcome = self.attempt(|this| {
                this.write_up_to(available.samples, step)?;
                if is_last { this.close_file() } else { this.check_if_due() }
            });
            if is_last {
                self.lose_up_to(available.samples);
                return if self.is_live { Ok(()) } else { outcome };
            }
        }
    }

    /// Does `work` under the watch for a disk that hangs, and reports a change between failing and working.
    fn attempt(&mut self, work: impl FnOnce(&mut Self) -> io::Result<()>) -> io::Result<()> {
        self.counters.lock().writing_since = Some(Instant::now());
        let outcome = work(self);
        if outcome.is_err() {
            self.checked = None;
            self.close_file().ok();
        }
        let mut counts = self.counters.lock();
        counts.writing_since = None;
        match (&outcome, std::mem::replace(&mut counts.paused, outcome.is_err())) {
            (Err(error), false) if self.is_live => warn!("{}: the archive is paused: {error}", self.archive.owner),
            (Ok(()), true) => info!(target: RECURRING, "{}: the archive is being written again", self.archive.owner),
            _ => {}
        }
        outcome
    }

    fn write_up_to(&mut self, newest: u64, step: u64) -> io::Result<()> {
        let (layout, rate) = (self.template.ring.layout(), self.template.ring.rate());
        let longest = step.min((LONGEST_WRITE_BYTES / layout.frame_bytes * layout.rows) as u64);
        while self.index < newest {
            let due_end = self.file.as_ref().map(|file| file.due_end).filter(|&end| end > self.index);
            let wanted = self.index..(self.index + longest).min(due_end.unwrap_or(u64::MAX));
            if let Err(Overwritten(oldest)) = self.excerpt.take(&mut self.reader, wanted, newest) {
                self.lose_up_to(oldest);
                continue;
            }
            if !self.excerpt.frames.is_empty() {
                self.check_if_due()?;
                self.write_excerpt(rate)?;
            }
            self.index = self.excerpt.samples.end;
        }
        Ok(())
    }

    fn write_excerpt(&mut self, rate: Hz) -> io::Result<()> {
        for (known, now) in self.centers.iter_mut().zip(&self.excerpt.conditions.centers) {
            *known = now.unwrap_or(*known);
        }
        if self.file.as_ref().is_some_and(|file| !file.takes(&self.excerpt, &self.centers, rate)) {
            // Once it is closed, nothing would notice that it has gone.
            self.file.iter().try_for_each(OpenFile::check)?;
            self.close_file()?;
            self.applied = None;
            self.check()?;
        }
        let is_new = self.file.is_none();
        let file = match &mut self.file {
            Some(file) => file,
            None => self.file.insert(OpenFile::create(&self.archive, &self.template, &self.excerpt, &self.centers)?),
        };
        file.append(&self.excerpt, rate)?;
        // Whatever fails from here on, these samples must not be written twice.
        self.index = self.excerpt.samples.end;
        self.unchecked_bytes += self.excerpt.frames.len() as u64;
        let mut counts = self.counters.lock();
        counts.files += u64::from(is_new);
        counts.bytes += self.excerpt.frames.len() as u64;
        counts.writing_since = Some(Instant::now());
        drop(counts);
        if is_new { self.archive.enter(&file.entry) } else { Ok(()) }
    }

    fn close_file(&mut self) -> io::Result<()> {
        self.file.take().and_then(OpenFile::close).map_or(Ok(()), |entry| self.archive.enter(&entry))
    }

    fn check_if_due(&mut self) -> io::Result<()> {
        // A batch fills a file faster than the clock comes round.
        let has_grown = self.unchecked_bytes > self.file_bytes / 8;
        if has_grown || self.checked.is_none_or(|then| then.elapsed() >= CHECK_EVERY) { self.check() } else { Ok(()) }
    }

    /// Brings the index up to date, and sees to it that there is room.
    fn check(&mut self) -> io::Result<()> {
        if let Some(file) = &self.file {
            file.check()?;
            self.archive.enter(&file.entry)?;
        }
        let (name, settings) = (self.file.as_ref().map(|file| &*file.entry.name), self.archive.settings());
        let current = Current { name, bytes: self.file_bytes };
        if self.applied.as_ref() != Some(&settings) {
            let removed = self.archive.keep_to_limits(&current)?;
            self.counters.lock().removed_files += removed;
            self.applied = Some(settings);
        }
        let removed = self.archive.make_room(&current)?;
        self.counters.lock().removed_files += removed;
        if removed > 0 && !std::mem::replace(&mut self.is_short_of_room, true) {
            let (owner, held) = (&self.archive.owner, self.archive.summarize()?.signal.as_secs_f64() / 3600.0);
            warn!("{owner}: the disk is too full for `keep`, so the archive holds only its newest {held:.1} h");
        }
        (self.checked, self.unchecked_bytes) = (Some(Instant::now()), 0);
        Ok(())
    }

    fn lose_up_to(&mut self, index: u64) {
        let lost = index.saturating_sub(std::mem::replace(&mut self.index, index));
        self.counters.lock().lost_samples += lost;
        if let Some(sum) = self.losses.add(lost, Instant::now()) {
            let seconds = sum as f64 / self.template.ring.rate().as_f64();
            warn!("{}: the archive lacks {seconds:.1} s that its disk did not take", self.archive.owner);
        }
    }
}
