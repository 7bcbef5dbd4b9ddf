//! The way from the receivers' spectra to the disk. Only the writer's own thread ever waits for that.

use std::io;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::thread;
use std::time::Duration;

use ozyd_config::{ArchiveConfig, Receiver};
use ozyd_diagnostics::RECURRING;
use ozyd_dsp::SpectrumPlan;
use ozyd_outputs::consumer::Consumer;
use ozyd_outputs::{Framing, Publisher, Shape, StreamInfo, Subscription, Task, WhenFull};
use ozyd_protocols::Format;
use ozyd_protocols::frame::{self, Flags, MAX_PAYLOAD_BYTES};
use ozyd_ring::Ring;
use tokio::sync::{mpsc, oneshot};
use tracing::{info, warn};

use crate::Overview;
use crate::row::Row;
use crate::store::{Tuning, Writer};
use crate::summer::Summer;

/// Spectra must be summed while the ring still knows their gain.
const BACKLOG: Duration = Duration::from_secs(4);
/// Ten minutes of one receiver, for a disk that stalls.
const QUEUED_ROWS: usize = 120;

type Message = (Arc<Tuning>, Row);

/// The writer ends once this and all that it has added have gone.
pub struct Feed {
    overview: Arc<Overview>,
    rows: mpsc::Sender<Message>,
    when_full: WhenFull,
}

/// Starts the writer. A live one goes on through any failure of the disk, and any other ends with it.
pub fn record(overview: &Arc<Overview>, archive: &ArchiveConfig, when_full: WhenFull) -> io::Result<(Feed, Task)> {
    let ((rows, queue), (report, outcome)) = (mpsc::channel(QUEUED_ROWS), oneshot::channel());
    let (own, keep, min_free_bytes) = (overview.clone(), archive.keep_overview, archive.min_free_bytes);
    thread::Builder::new().name("overview".into()).spawn(move || {
        report.send(write(&own, Writer::new(&own, keep, min_free_bytes), queue, when_full.is_live())).ok();
    })?;
    let task = async { outcome.await.map_err(io::Error::other)? };
    Ok((Feed { overview: overview.clone(), rows, when_full }, Box::pin(task)))
}

impl Feed {
    /// The publisher is for the rows of `plan`, and the task ends with it.
    pub fn add(&self, ring: &Arc<Ring>, receiver: &Receiver, plan: &SpectrumPlan) -> (Publisher, Task) {
        let (bins, [low, high]) = (plan.spec.bins, plan.geometry.span());
        let (frequency, rate) = (receiver.center + plan.first_offset(), high - low);
        let shape = Shape::Spectrum { bins: bins as u32, interval: plan.spec.interval };
        let stream = StreamInfo { id: 0, name: "overview".into(), frequency, rate, shape };
        let mut publisher = Publisher::new(&stream, Format::F32, Framing::Framed, MAX_PAYLOAD_BYTES);
        publisher.stay_in_dbfs();
        let spectra = publisher.subscribers().subscribe(BACKLOG, self.when_full).read_by(Consumer::File);
        let tuning = Arc::new(Tuning { receiver: receiver.name.clone(), first: frequency, width: rate, bins });
        let own = Self { overview: self.overview.clone(), rows: self.rows.clone(), ..*self };
        (publisher, Box::pin(own.sum(spectra, Summer::new(plan.clone()), tuning, ring.clone())))
    }

    async fn sum(
        self,
        spectra: Subscription,
        mut summer: Summer,
        tuning: Arc<Tuning>,
        ring: Arc<Ring>,
    ) -> io::Result<()> {
        let mut frames = Vec::new();
        while spectra.next(&mut frames).await {
            for (frame, _) in frame::split(&frames) {
                if frame.header.flags.contains(Flags::MISSED) {
                    self.overview.note_loss();
                }
                self.send(&tuning, summer.add(&frame, &ring)).await;
            }
        }
        self.send(&tuning, summer.finish()).await;
        Ok(())
    }

    async fn send(&self, tuning: &Arc<Tuning>, row: Option<Row>) {
        let Some(message) = row.map(|row| (tuning.clone(), row)) else { return };
        if !self.when_full.is_live() {
            // A writer that has ended says why itself.
            self.rows.send(message).await.ok();
        } else if self.rows.try_send(message).is_err() {
            self.overview.note_loss();
        }
    }
}

fn write(overview: &Overview, mut writer: Writer, mut queue: mpsc::Receiver<Message>, is_live: bool) -> io::Result<()> {
    let source = &overview.source;
    while let Some((tuning, row)) = queue.blocking_recv() {
        overview.writing.beat();
        let outcome = writer.write(&tuning, &row);
        overview.writing.rest();
        match (overview.is_failing.swap(outcome.is_err(), Ordering::Relaxed), outcome) {
            (_, Err(error)) if !is_live => return Err(error),
            (false, Err(error)) => warn!("source.{source}: the overview pauses: {error}"),
            (true, Ok(())) => info!(target: RECURRING, "source.{source}: the overview goes on"),
            _ => {}
        }
    }
    Ok(())
}
