//! Which frames of a spectrum each block can add, and which rows that finishes.

use std::collections::HashMap;
use std::ops::Range;

use ozyd_dsp::SpectrumPlan;

use crate::{Roster, Span};

/// A row that a block finished.
#[derive(Clone, Copy, Debug)]
pub struct Row {
    pub spectrum: usize,
    pub index: u64,
    /// Where it starts in the block's output.
    pub output: usize,
}

/// What a block's spectra are to do. The vectors keep their memory from block to block.
#[derive(Clone, Debug, Default)]
pub struct Schedule {
    pub spans: Vec<Span>,
    pub rows: Vec<Row>,
    pub output_len: usize,
}

impl Schedule {
    pub fn clear(&mut self, roster: &Roster) {
        self.spans.clear();
        self.rows.clear();
        self.output_len = roster.chains_len;
    }

    /// Moves each spectrum's cursor, found by its serial, over the samples `fed`.
    pub fn add_spectra(
        &mut self,
        roster: &Roster,
        cursors: &mut HashMap<u64, RowCursor>,
        fed: Range<u64>,
        end: Option<u64>,
    ) {
        for (position, spectrum) in roster.spectra.iter().enumerate() {
            let cursor = cursors.get_mut(&spectrum.serial).expect("every spectrum has a cursor");
            cursor.advance(position, &spectrum.plan, fed.clone(), end, self);
        }
    }
}

/// How far one spectrum has come.
#[derive(Clone, Copy, Debug)]
pub struct RowCursor {
    row: u64,
    /// Frames of that row that have been summed.
    frames: u64,
    /// Those of them whose sums went with an earlier back end.
    lost: u64,
    /// After an outage: the row to go on with.
    resume: Option<u64>,
}

impl RowCursor {
    /// Starts with the first row that needs no sample from before `index`.
    pub fn new(plan: &SpectrumPlan, index: u64) -> Self {
        let row = if index == 0 { 0 } else { plan.row_at(index + plan.window.len() as u64 / 2) + 1 };
        Self { row, frames: 0, lost: 0, resume: None }
    }

    /// Leaves out the rows that end before `index`. One that was begun is still delivered.
    pub fn skip_to(&mut self, plan: &SpectrumPlan, index: u64) {
        self.resume = Some(plan.row_at(index.saturating_sub(plan.window.len() as u64 / 2)));
    }

    /// `row` was scheduled but never delivered. [`Self::restart`] must follow.
    pub fn go_back_to(&mut self, row: u64) {
        self.row = self.row.min(row);
    }

    /// The first sample that bears on the row.
    pub fn needs_from(&self, plan: &SpectrumPlan) -> u64 {
        plan.row_start(self.row).saturating_sub(plan.window.len() as u64 / 2)
    }

    /// The sums are gone, and samples will come again from `index`. The row is then the mean of what is left of it.
    pub fn restart(&mut self, plan: &SpectrumPlan, index: u64) {
        let whole_from = if index == 0 { 0 } else { index + plan.window.len() as u64 / 2 };
        self.row = self.row.max(plan.row_at(whole_from));
        self.row += u64::from(plan.frames_before(self.row, whole_from) == plan.frames_a_row);
        self.lost = plan.frames_before(self.row, whole_from);
        (self.frames, self.resume) = (self.lost, None);
    }

    /// Whether no row is left of a stream that ended at `end`.
    pub fn is_past(&self, plan: &SpectrumPlan, end: u64) -> bool {
        plan.frames_before(self.row, end) == 0
    }

    /// Schedules every frame that the samples `fed` complete. A stream that has an `end` gets a last, short row.
    pub fn advance(
        &mut self,
        spectrum: usize,
        plan: &SpectrumPlan,
        fed: Range<u64>,
        end: Option<u64>,
        schedule: &mut Schedule,
    ) {
        let half = plan.window.len() as u64 / 2;
        if let Some(row) = self.resume.take() {
            if row > self.row {
                self.schedule(spectrum, plan, self.frames, self.frames > self.lost, schedule);
                (self.row, self.lost) = (row, 0);
            }
            // The frames passed over held only zeros, so they count as summed.
            self.frames = plan.frames_before(self.row, (fed.start + 1).saturating_sub(half)).max(self.lost);
        }
        let reach = (fed.end + 1).saturating_sub(half);
        loop {
            let frames = plan.frames_before(self.row, reach.min(end.unwrap_or(u64::MAX))).max(self.lost);
            let finished = frames == plan.frames_a_row || (frames > 0 && end.is_some_and(|end| reach >= end));
            self.schedule(spectrum, plan, frames, finished, schedule);
            if !finished {
                break;
            }
        }
    }

    /// Schedules the row's frames up to `frames`.
    fn schedule(&mut self, spectrum: usize, plan: &SpectrumPlan, frames: u64, finished: bool, schedule: &mut Schedule) {
        if frames > self.frames || finished {
            let (centre, fraction) = plan.frame_centre(self.row, self.frames);
            schedule.spans.push(Span {
                spectrum,
                frames: (frames - self.frames) as usize,
                start: centre as i64 - plan.window.len() as i64 / 2,
                fraction,
                spacing: plan.frame_spacing(self.row),
                finish: finished.then_some((schedule.output_len, (frames - self.lost).max(1))),
            });
            self.frames = frames;
        }
        if finished {
            schedule.rows.push(Row { spectrum, index: self.row, output: schedule.output_len });
            schedule.output_len += plan.spec.bins;
            (self.row, self.frames, self.lost) = (self.row + 1, 0, 0);
        }
    }
}
