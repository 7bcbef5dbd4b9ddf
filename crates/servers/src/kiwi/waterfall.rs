//! A listener's waterfall. Its window may hold several receivers and much that none covers, so a row is put together
//! from a view of each.

use std::future::pending;
use std::ops::Range;
use std::time::Duration;

use futures_util::future::select_all;
use ozyd_dsp::Hz;
use ozyd_outputs::Framing;
use ozyd_protocols::Format;
use ozyd_protocols::kiwi::{BINS, Command, Window};
use ozyd_runtime::{Client, Refusal, Request, View, Wanted};
use tokio::time::{Instant, timeout_at};

use super::conversation::{Feed, Packets};
use crate::tuner::Tuner;

const MOST_PARTS: usize = 16;
/// The least that a view can have.
const FEWEST_BINS: i64 = 16;
/// When a row is this late, an empty one goes instead, since a client gives up after 10 s without any.
const LATE: Duration = Duration::from_secs(2);

pub struct Waterfall {
    offset: Hz,
    window: Option<Window>,
    row_every: Option<Duration>,
    compresses: bool,
    /// Rows go at the pace of the first. There is always one, which may be off.
    parts: Vec<Part>,
    last_row: Instant,
    sequence: u32,
}

#[derive(Default)]
struct Part {
    tuner: Tuner,
    /// It may start before the row does, or end after it.
    first_bin: i64,
    levels: Vec<f32>,
}

impl Waterfall {
    pub fn new(offset: Hz) -> Self {
        let (parts, last_row) = (vec![Part::default()], Instant::now());
        Self { offset, window: None, row_every: None, compresses: true, parts, last_row, sequence: 0 }
    }

    fn row(&mut self, window: Window) -> Vec<u8> {
        let mut row = [f32::NEG_INFINITY; BINS];
        for (bin, &level) in self.parts.iter().flat_map(|part| (part.first_bin..).zip(&part.levels)) {
            usize::try_from(bin).ok().and_then(|bin| row.get_mut(bin)).into_iter().for_each(|it| *it = it.max(level));
        }
        (self.last_row, self.sequence) = (Instant::now(), self.sequence.wrapping_add(1));
        window.row(&row, self.sequence, self.compresses)
    }
}

/// The bins of each receiver in a window. Where there is none, a spare receiver may be had for the whole.
fn covered_bins(client: &Client, left: Hz, bin: Hz) -> Vec<Range<i64>> {
    let (whole, mut parts) = (0..BINS as i64, Vec::new());
    for source in client.sources() {
        for receiver in source.receivers().iter() {
            let place = |end: Hz| ((receiver.center + end - left).as_f64() / bin.as_f64()).round() as i64;
            let [start, end] = source.geometry.coverage().map(place);
            if end > whole.start && start < whole.end {
                let (start, end) = (start.max(whole.start), end.min(whole.end));
                let margin = (FEWEST_BINS + 1 - (end - start)).max(0) / 2;
                parts.extend(Some(start - margin..end + margin).filter(|bins| !parts.contains(bins)));
            }
        }
    }
    parts.truncate(MOST_PARTS);
    if parts.is_empty() { vec![whole] } else { parts }
}

impl Feed for Waterfall {
    fn obey(&mut self, command: Command) -> bool {
        match command {
            Command::Zoom(window) => self.window = Some(window),
            Command::RowEvery(interval) => self.row_every = interval,
            Command::Compression(is_on) => self.compresses = is_on,
            _ => {}
        }
        matches!(command, Command::Zoom(_) | Command::RowEvery(_))
    }

    async fn tune(&mut self, client: &Client) -> Packets {
        let Some((window, interval)) = self.window.zip(self.row_every) else {
            self.parts = vec![Part::default()];
            return Ok(Vec::from_iter(self.window.map(Window::confirmation)));
        };
        let (left, bin) = (self.offset + window.left(), window.span() / BINS as i64);
        let covered = covered_bins(client, left, bin);
        self.parts.resize_with(covered.len(), Part::default);
        for (part, bins) in self.parts.iter_mut().zip(covered) {
            let view = View { span: bin * (bins.end - bins.start), pixels: (bins.end - bins.start) as u32, interval };
            let middle = left + bin * (bins.start + bins.end) / 2;
            (part.first_bin, part.levels) = (bins.start, Vec::new());
            let request = Request::new(middle, Wanted::View(view), Format::F32, Framing::Framed);
            if let Err(refusal @ (Refusal::Busy(_) | Refusal::Limit(_))) =
                part.tuner.tune_or_stop(client, request).await
            {
                return Err(refusal);
            }
        }
        self.last_row = Instant::now();
        Ok(vec![window.confirmation()])
    }

    async fn next(&mut self, client: &Client) -> Packets {
        let Some((window, interval)) = self.window.zip(self.row_every) else { return pending().await };
        let leader = self.parts.iter().position(|part| part.tuner.source().is_some());
        let rows = self.parts.iter_mut().map(|part| Box::pin(part.tuner.samples(client)));
        let late = self.last_row + interval + leader.map_or(Duration::ZERO, |_| LATE);
        let first = async { timeout_at(late, select_all(rows)).await.map(|(rows, position, _)| (rows, position)) };
        let Ok((rows, position)) = first.await else {
            self.parts.iter_mut().for_each(|part| part.levels.clear());
            return Ok(vec![self.row(window)]);
        };
        let mut packets = Vec::new();
        for row in rows? {
            self.parts[position].levels = row.values;
            packets.extend((leader == Some(position)).then(|| self.row(window)));
        }
        Ok(packets)
    }

    async fn lost(&self) {
        select_all(self.parts.iter().map(|part| Box::pin(part.tuner.lost()))).await;
    }
}
