//! Reads one tuning's rows. Another scale stands in where one has grown too old, or is damaged.

use std::cell::OnceCell;
use std::fs::File;
use std::io::{self, ErrorKind, Read, Seek, SeekFrom};

use super::{RowFile, SCALES, Tuning, finest_scale};
use crate::Overview;
use crate::period::{Lines, Period, hull, overlap, slot};
use crate::row::Record;

const ROWS_AT_ONCE: usize = 64;
/// More than this is read only if the lines are too short for a coarser scale.
const MOST_BYTES: i64 = 32 << 20;

/// It gets each row with the part of its time that was asked for.
type Visitor<'a> = &'a mut dyn FnMut(&Record, Period);

pub struct Series<'a> {
    overview: &'a Overview,
    pub tuning: Tuning,
    files: [OnceCell<Vec<RowFile>>; SCALES.len()],
}

impl<'a> Series<'a> {
    pub fn new(overview: &'a Overview, tuning: Tuning) -> Self {
        Self { overview, tuning, files: Default::default() }
    }

    /// From its first signal to its last, by two scales in case one has lost a file.
    pub fn extent(&self) -> Option<Period> {
        let ends = |scale: usize| {
            let extent_in = |file: &RowFile| {
                let mut periods = Vec::new();
                self.read_scale(scale, &file.period, &mut |_, period| periods.push(period));
                periods.into_iter().reduce(hull)
            };
            let files = self.files(scale).iter();
            Some(hull(files.clone().find_map(extent_in)?, files.rev().find_map(extent_in)?))
        };
        (0..SCALES.len()).rev().filter_map(ends).take(2).reduce(hull)
    }

    /// Reads the coarsest rows that make up `lines` exactly, unless those are too many or no longer kept.
    pub fn read(&self, lines: &Lines, visit: Visitor) {
        let (mut period, row_bytes) = (lines.period(), Record::size(self.tuning.bins) as i64);
        let suits = |&scale: &usize| {
            let (finer, step) = (SCALES[scale - 1].step, SCALES[scale].step);
            let has_too_many = (period.end - period.start) / finer > MOST_BYTES / row_bytes;
            (lines.interval % step == 0 && lines.start % step == 0) || (has_too_many && step <= lines.interval)
        };
        for (scale, own) in SCALES.iter().enumerate().skip((1..SCALES.len()).rfind(suits).unwrap_or(0)) {
            let oldest = || self.files(scale).first().map_or(period.end, |file| file.period.start);
            let kept_from = if own.ages_first() { oldest().clamp(period.start, period.end) } else { period.start };
            self.read_scale(scale, &(kept_from..period.end), visit);
            period.end = kept_from;
            if period.is_empty() {
                break;
            }
        }
    }

    fn files(&self, scale: usize) -> &[RowFile] {
        self.files[scale].get_or_init(|| {
            let folder = self.overview.folder.join(self.tuning.name());
            SCALES[scale]
                .files(&folder)
                .inspect_err(|error| self.overview.note_damage(&folder, error))
                .unwrap_or_default()
        })
    }

    /// What no file reaches is looked for in the finer scale, which has it only if a file was lost or cut short.
    fn read_scale(&self, scale: usize, period: &Period, visit: Visitor) {
        let (files, mut done) = (self.files(scale), period.start);
        let later = &files[files.partition_point(|file| file.period.end <= period.start)..];
        for file in later.iter().take_while(|file| file.period.start < period.end) {
            let mut rest = overlap(period, &file.period);
            self.read_finer(scale, &(done..rest.start), visit);
            // The writer may just have removed it for its age.
            let is_damage = |error: &io::Error| error.kind() != ErrorKind::NotFound;
            if let Some(error) = self.read_file(scale, file, &mut rest, visit).err().filter(is_damage) {
                self.overview.note_damage(&file.path, &error);
            }
            done = rest.start;
        }
        self.read_finer(scale, &(done..period.end), visit);
    }

    /// `rest` shrinks as it is read.
    fn read_file(&self, scale: usize, file: &RowFile, rest: &mut Period, visit: Visitor) -> io::Result<()> {
        let (step, size, mut bytes) = (SCALES[scale].step, Record::size(self.tuning.bins), Vec::new());
        let mut open = File::open(&file.path)?;
        open.seek(SeekFrom::Start(((rest.start - file.period.start) / step) as u64 * size as u64))?;
        while !rest.is_empty() {
            bytes.clear();
            bytes.reserve(ROWS_AT_ONCE * size);
            // The newest rows are rewritten as they grow.
            open.lock_shared()?;
            (&open).take((Lines::over(rest, step).count.min(ROWS_AT_ONCE) * size) as u64).read_to_end(&mut bytes)?;
            open.unlock()?;
            for record in bytes.chunks(size) {
                let place = overlap(&slot(rest.start, step), rest);
                match Record::decode(record, self.tuning.bins) {
                    Ok(Some(record)) => {
                        let period = overlap(&record.facts.period, &place);
                        if !period.is_empty() {
                            visit(&record, period);
                        }
                    }
                    Ok(None) => {}
                    Err(cause) => {
                        self.overview.note_damage(&file.path, &cause);
                        self.read_finer(scale, &place, visit);
                    }
                }
                rest.start = place.end;
            }
            if bytes.len() < ROWS_AT_ONCE * size {
                break;
            }
        }
        Ok(())
    }

    fn read_finer(&self, scale: usize, period: &Period, visit: Visitor) {
        if scale > finest_scale(self.tuning.bins) && !period.is_empty() {
            self.read_scale(scale - 1, period, visit);
        }
    }
}
