//! Leaves a slot's file so that it can be taken up again, and takes up what was left.

use std::{fs, io};

use jiff::Timestamp;
use ozyd_diagnostics::RECURRING;
use ozyd_dsp::Hz;
use ozyd_ring::OUTAGE_AFTER;
use tracing::{info, warn};

use super::Store;
use crate::decoder::then::FinishedFile;
use crate::disk::{check_space, check_writable};
use crate::file::keep::Now;
use crate::file::recording::Recording;
use crate::file::run::{Position, RecordedStream, Run};
use crate::file::slots::Slot;
use crate::file::unfinished::{Closed, SlotState, UnfinishedSlot, VERSION};

/// By so many bytes a file is recognised.
const FIRST_BYTES: usize = 32;

/// A recording that is open again.
pub struct Resumed {
    pub end: Position,
    /// The samples between its end and the run that goes on with it.
    pub missing: u64,
    /// That run has the same index and phase that it would have had without the break.
    pub is_same_timeline: bool,
}

impl Store {
    /// Notes that the recording which has just been made for `first` is this output's own.
    pub(super) fn note_begun(&mut self, first: &Run, track: &RecordedStream) -> io::Result<()> {
        let open = self.open.as_mut().expect("it was just made");
        let Some((unfinished, slot)) = self.unfinished.as_ref().zip(open.slot) else { return Ok(()) };
        open.set_resumable(true);
        let bytes = if first.bytes.is_empty() { &track.silence } else { first.bytes };
        self.own = Some(unfinished.add(SlotState {
            version: VERSION,
            configuration: unfinished.configuration.clone(),
            path: unfinished.relative(&open.path),
            slot,
            format: self.format.clone(),
            microhertz: first.frequency.microhertz(),
            full_scale: first.full_scale,
            start: first.start(),
            first_bytes: bytes.iter().take(FIRST_BYTES).copied().collect(),
            closed: None,
        })?);
        Ok(())
    }

    /// A full disk may not take the note. The slot then looks as it would after a crash, which does as well.
    pub(super) fn note_closed(&mut self, done: &Recording, is_final: bool) -> Option<UnfinishedSlot> {
        let (mut own, run, end) = (self.own.take()?, self.supervisor.run_id(), done.saved_end);
        let file = fs::metadata(&done.files[0]).and_then(|file| Ok((file.len(), file.modified()?)));
        own.state.closed = file.ok().map(|(bytes, modified)| Closed { bytes, modified, end, run, is_final });
        own.save().ok();
        Some(own)
    }

    /// A reload starts an output a little before it ends the one that was there. If `first` is among the samples which
    /// that one has recorded, this gives the index at which it stopped.
    pub fn recorded_up_to(&self, first: &Run, track: &RecordedStream) -> Option<u64> {
        let mut ends = self.left.iter().filter(|left| self.suits(left, first)).filter_map(|left| self.own_end(left));
        let overlaps = |end: &Position| {
            first.start().counted_to(*end, track).is_some_and(|it| track.seconds(it) < OUTAGE_AFTER.as_secs_f64())
        };
        ends.find(overlaps).map(|end| end.index)
    }

    /// The scale with which the latest slot that was left began.
    pub fn left_full_scale(&self) -> Option<f64> {
        self.left.last().map(|left| left.state.full_scale)
    }

    /// Opens the file that was left of `slot`, if `run` can go on with it. Any other of that slot is finished.
    pub fn take_up(&mut self, run: &Run, slot: Slot, track: &RecordedStream) -> io::Result<Option<Resumed>> {
        while let Some(position) = self.left.iter().rposition(|left| left.state.slot == slot) {
            let path = self.root().join(&self.left[position].state.path);
            check_space(&path, self.settings.min_free_bytes)?;
            // While the disk takes no new file either, there is no reason to give this one up.
            if self.is_on_trial {
                check_writable(&path)?;
            }
            let mut left = self.left.remove(position);
            let Some((open, resumed)) = self.reopen(&left, run, track) else {
                self.finish(left, track);
                continue;
            };
            // Rows are not counted, so nothing tells how many are missing.
            let gap = (!track.silence.is_empty())
                .then(|| format!(", after a gap of {:.1} s", track.seconds(resumed.missing)));
            info!(target: RECURRING, "{}: going on with {}{}", track.owner, path.display(), gap.unwrap_or_default());
            self.full_scale = open.stated_full_scale().unwrap_or(left.state.full_scale);
            left.state.closed = None;
            (self.announce, self.last_start) = (false, Some(open.start));
            let (open, own) = (self.open.insert(open), self.own.insert(left));
            own.save()?;
            self.kept_files.as_mut().map_or(Ok(()), |kept_files| kept_files.opened(&open.files))?;
            return open.cut_to_samples().map(|()| Some(resumed));
        }
        Ok(None)
    }

    /// Finishes the slots that were left, and are over by the stream's time `now`.
    pub fn finish_left(&mut self, now: Timestamp, track: &RecordedStream) {
        for left in Vec::from_iter(self.left.extract_if(.., |left| left.is_over(now))) {
            self.finish(left, track);
        }
    }

    fn reopen(&self, left: &UnfinishedSlot, run: &Run, track: &RecordedStream) -> Option<(Recording, Resumed)> {
        let (state, contents) = (&left.state, self.settings.contents);
        let open = self.suits(left, run).then(|| Recording::reopen(self.root(), state, contents, run, track))??;
        let end = open.saved_end;
        let is_same_timeline = self.own_end(left).is_some() && end.counted_to(run.start(), track).is_some();
        let missing = state.slot.missing_between(end, run.start(), is_same_timeline, open.doubt(track), track)?;
        Some((open, Resumed { end, missing, is_same_timeline }))
    }

    fn suits(&self, left: &UnfinishedSlot, run: &Run) -> bool {
        (&left.state.format, left.state.microhertz) == (&self.format, run.frequency.microhertz())
    }

    /// Where it ends, if this very daemon has left it.
    fn own_end(&self, left: &UnfinishedSlot) -> Option<Position> {
        left.state.closed.filter(|closed| closed.run == self.supervisor.run_id()).map(|closed| closed.end)
    }

    /// A long slot goes to `then`, if its file is still the one that was left.
    fn finish(&mut self, mut left: UnfinishedSlot, track: &RecordedStream) {
        let (path, SlotState { slot, microhertz, .. }) = (self.root().join(&left.state.path), &left.state);
        let (utc, frequency) = (slot.start(), Hz::from_microhertz(*microhertz));
        let Some(decode_queue) = self.decode_queue.as_mut().filter(|_| slot.is_long()) else { return left.forget() };
        let Some(closed) = Recording::recognise(&path, &left.state) else {
            warn!("{}: {} has been changed or removed, so it does not go to `then`", track.owner, path.display());
            return left.forget();
        };
        left.state.closed = Some(Closed { is_final: true, ..closed });
        left.save().ok();
        let files = self.settings.contents.files(&path);
        let awaited = decode_queue.submit(FinishedFile { path, utc, frequency, unfinished: Some(left) });
        self.kept_files.iter_mut().for_each(|kept_files| kept_files.await_decoder(&files[0], &awaited, Now::read()));
    }

    fn root(&self) -> &std::path::Path {
        &self.unfinished.as_ref().expect("only an output that notes its slots has any left").root
    }
}
