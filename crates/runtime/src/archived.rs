//! A source's past on disk: starting its archive, and finding moments in that.
//!
//! Nobody waits for the disk while holding the station's planning lock, so a disk that hangs holds up only those who
//! asked for what is on it.

use std::io;
use std::sync::Arc;

use jiff::Timestamp;
use ozyd_archive::{Archive, Cursor, Place, Recorder};
use ozyd_config::{Receiver, SourceConfig};
use ozyd_dsp::{Geometry, Hz};
use ozyd_outputs::Task;
use ozyd_outputs::file::Policy;
use ozyd_pipeline::ReplayEnd;
use ozyd_ring::{Pace, Ring};
use ozyd_sources::ReceiverId;
use tokio::task::spawn_blocking;
use tokio::time::{Duration, timeout};

use crate::history::{GRACE, Moment};
use crate::{Refusal, Source};

/// Long enough for a sleeping disk to spin up.
const PATIENCE: Duration = Duration::from_secs(15);

impl Source {
    /// Starts, changes or stops its archive. `earlier` is the source as it ran until now, perhaps this very one.
    pub(crate) fn arrange_archive(
        &self,
        config: &SourceConfig,
        earlier: Option<&Self>,
        policy: Policy,
    ) -> io::Result<Option<Task>> {
        let settings = config.archive.as_ref().and_then(|archive| archive.input());
        let running = earlier.and_then(|earlier| earlier.archive.lock().clone());
        let kept = running.filter(|archive| settings.as_ref().is_some_and(|settings| archive.follow(settings)));
        let recorder = &mut *self.recorder.lock();
        if kept.is_some() && recorder.is_some() {
            return Ok(None);
        }
        recorder.take().into_iter().for_each(Recorder::stop);
        let archive = kept.or_else(|| Some(Archive::new(format!("source.{}", self.name), settings?)));
        self.archive.lock().clone_from(&archive);
        let Some(archive) = archive else { return Ok(None) };
        let (started, task) =
            Recorder::start(&archive, (self.run, &self.ring), &self.geometry, &config.input.centers, policy)?;
        *recorder = Some(started);
        Ok(Some(task))
    }

    /// Reads this run, from its ring and its archive.
    pub(crate) fn cursor(&self) -> Cursor {
        // A run that only the archive holds has a ring that is closed and empty.
        let ring = Some(self.ring.clone()).filter(|ring| !ring.is_closed() || ring.totals().samples > 0);
        Cursor::new(self.run, ring, self.archive.lock().clone())
    }

    /// `None` if there is no archive, or `time` lies before or after all that it and memory hold.
    pub(crate) async fn in_archive(self: &Arc<Self>, time: Timestamp) -> Result<Option<Moment>, Refusal> {
        let (held, source) = (self.held(), self.clone());
        let is_inside =
            held[0][0].duration_since(time).as_secs_f64() <= GRACE.as_secs_f64() && time < held[held.len() - 1][1];
        let Some(archive) = self.archive.lock().clone().filter(|_| is_inside) else { return Ok(None) };
        let found = timeout(
            PATIENCE,
            spawn_blocking(move || {
                source.moments_from(&archive, time).next().transpose().inspect_err(|error| archive.warn(error))
            }),
        );
        let unreadable = || Refusal::Busy(format!("the archive of source.{} cannot be read just now", self.name));
        found.await.ok().and_then(|joined| joined.ok()?.ok()).ok_or_else(unreadable)
    }

    /// Where a replay goes on that has come to `end` in the run `ended`. With an archive, that is the next moment that
    /// `suits` it. This may wait for the disk.
    pub(crate) fn moment_after(
        self: &Arc<Self>,
        ended: &Arc<Self>,
        end: ReplayEnd,
        suits: impl Fn(&Moment) -> bool,
    ) -> Moment {
        let in_memory = if end.is_last { self.after(ended) } else { ended.in_ring(end.index) };
        let Some(archive) = self.archive.lock().clone().filter(|_| !self.remembers(ended, end.index)) else {
            return in_memory;
        };
        let same_run = (!end.is_last).then(|| archive.place_in_run(ended.run, end.index).transpose()).flatten();
        let same_run = same_run.map(|place| self.on_disk(&archive, place?));
        let is_later = |moment: &Moment| moment.source.run != ended.run || !end.is_last && moment.index > end.index;
        let later = self.moments_from(&archive, end.utc).filter(|moment| moment.as_ref().map_or(true, is_later));
        let mut moments =
            same_run.into_iter().chain(later).map_while(|it| it.inspect_err(|error| archive.warn(error)).ok());
        moments.find(suits).unwrap_or_else(|| {
            let now = self.in_ring(self.ring.totals().samples);
            Moment { lead_in: between(end.utc, now.utc), ..now }
        })
    }

    /// The sample at `time` or else the next, then the first of each later recording, and then the oldest in each ring.
    fn moments_from<'a>(
        self: &'a Arc<Self>,
        archive: &'a Arc<Archive>,
        time: Timestamp,
    ) -> impl Iterator<Item = io::Result<Moment>> + 'a {
        let in_memory: Vec<_> = self.within(Duration::MAX).into_iter().rev().filter(|it| it.utc >= time).collect();
        let memory_starts = in_memory.first().map_or(Timestamp::MAX, |moment| moment.utc);
        let places =
            archive.places_from(time).take_while(move |place| place.as_ref().map_or(true, |it| it.utc < memory_starts));
        let moments = places.map(|place| self.on_disk(archive, place?)).chain(in_memory.into_iter().map(Ok));
        moments.map(move |moment| moment.map(|moment| Moment { lead_in: between(time, moment.utc), ..moment }))
    }

    fn on_disk(self: &Arc<Self>, archive: &Arc<Archive>, place: Place) -> io::Result<Moment> {
        let source = match self.with_earlier().into_iter().find(|source| source.run == place.run) {
            Some(in_memory) => in_memory,
            None => self.as_it_ran(archive, &place)?,
        };
        let Place { index, utc, centers, .. } = place;
        Ok(Moment { source, index, utc, centers, is_on_disk: true, lead_in: Duration::ZERO })
    }

    /// The source as it was in a run that only the archive holds. Its receivers are computed as they are now.
    fn as_it_ran(&self, archive: &Arc<Archive>, place: &Place) -> io::Result<Arc<Self>> {
        let Geometry { layout, rate, .. } = place.geometry;
        let own = |(number, center): (usize, &Option<Hz>)| {
            let id = ReceiverId(number);
            Receiver { id, name: id.to_string(), center: center.unwrap_or(Hz::ZERO), program: None }
        };
        let fixed = layout.receivers - place.spare_receivers;
        let mut receivers: Vec<_> = place.centers[..fixed].iter().enumerate().map(own).collect();
        for computed in self.receivers().iter().filter(|_| layout.receivers == self.geometry.layout.receivers) {
            let Some(program) = &computed.program else { continue };
            let center_of = |used| receivers.iter().find(|receiver| receiver.id.0 == used).map(|it| it.center);
            // Those after it may use it, so the first that cannot be computed ends the list.
            let Some(Some(center)) = program.receivers().map(center_of).reduce(|a, b| a.filter(|_| a == b)) else {
                break;
            };
            receivers.push(Receiver { center, ..computed.clone() });
        }
        let geometry = Geometry { computed: receivers.len() - fixed, ..place.geometry };
        let (_, ring) = Ring::create(layout, rate, 0, Pace::Live)?;
        ring.close();
        let source = Self::of_run(&self.name, place.run, geometry, &receivers, ring, self.handle.ended());
        *source.archive.lock() = Some(archive.clone());
        Ok(Arc::new(source))
    }
}

/// Zero if `to` comes first.
fn between(from: Timestamp, to: Timestamp) -> Duration {
    to.duration_since(from).try_into().unwrap_or_default()
}
