//! A spectrum as a waterfall in a PNG file, which is drawn afresh as it grows.

mod axes;
mod canvas;
mod cells;
mod waterfall;

use std::fs;
use std::io::{self, Write};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use waterfall::Waterfall;

use super::create::replace;
use ozyd_protocols::frame;

/// The pause between two drawings grows with the file, to spare the disk.
const PAUSES: (Duration, Duration) = (Duration::from_secs(5), Duration::from_secs(60));
const BYTES_PER_SECOND: f64 = 200e3;

pub struct Picture {
    title: String,
    path: PathBuf,
    waterfall: Option<Waterfall>,
    /// The file lacks some of the rows.
    is_behind: bool,
    due: Instant,
    /// The file holds its cells too.
    is_resumable: bool,
    /// Of the file.
    pub bytes: u64,
}

impl Picture {
    pub fn new(title: &str, path: PathBuf) -> Self {
        Self {
            title: title.into(),
            path,
            waterfall: None,
            is_behind: false,
            due: Instant::now(),
            is_resumable: false,
            bytes: 0,
        }
    }

    /// The one that was left at `path`, if it began at `start`. The row `index` comes so many `rows` after its first.
    pub fn resume(title: &str, path: PathBuf, start: Timestamp, index: u64, rows: u64) -> Option<Self> {
        let png = fs::read(&path).ok()?;
        let mut waterfall = cells::decode(&png).filter(|waterfall| waterfall.first.utc == start)?;
        waterfall.renumber(index, rows);
        Some(Self { waterfall: Some(waterfall), is_resumable: true, bytes: png.len() as u64, ..Self::new(title, path) })
    }

    pub fn set_resumable(&mut self, is_resumable: bool) {
        self.is_behind |= std::mem::replace(&mut self.is_resumable, is_resumable) != is_resumable;
    }

    /// The file for the rows that it starts with.
    pub fn of_first(title: &str, frames: &[u8]) -> io::Result<Vec<u8>> {
        let mut picture = Self::new(title, PathBuf::new());
        picture.add(frames);
        picture.waterfall.map_or(Ok(Vec::new()), |waterfall| axes::draw(title, &waterfall).to_png(None))
    }

    pub fn add(&mut self, frames: &[u8]) {
        for (frame, _) in frame::split(frames) {
            self.waterfall.get_or_insert_with(|| Waterfall::new(frame.header)).add(&frame);
            self.is_behind = true;
        }
    }

    /// Draws it if that is due, or if it `is_whole`. Returns whether another file took its place.
    pub fn save(&mut self, is_whole: bool) -> io::Result<bool> {
        let is_due = self.is_behind && (is_whole || Instant::now() >= self.due);
        let Some(waterfall) = self.waterfall.as_ref().filter(|_| is_due) else { return Ok(false) };
        let cells = self.is_resumable.then(|| cells::encode(waterfall));
        let png = axes::draw(&self.title, waterfall).to_png(cells.as_deref())?;
        replace(&self.path, |file| file.write_all(&png))?;
        let pause = Duration::from_secs_f64(png.len() as f64 / BYTES_PER_SECOND).clamp(PAUSES.0, PAUSES.1);
        (self.is_behind, self.due, self.bytes) = (false, Instant::now() + pause, png.len() as u64);
        Ok(true)
    }
}
