//! Gives a source's overview a spectrum of each receiver but the spare ones.

use std::io;
use std::sync::Arc;

use ozyd_config::{ArchiveConfig, SourceConfig};
use ozyd_dsp::Hz;
use ozyd_outputs::{Task, WhenFull};
use ozyd_overview::{Overview, Trouble, record, spectrum_plan};
use ozyd_pipeline::{Job, Sink, SinkGuard, StreamGuard};

use crate::{Condition, Fault, Part, Source};

/// Dropping it ends the overview's tasks, once they have written what they hold.
pub(crate) struct OverviewSpectra {
    overview: Arc<Overview>,
    /// What they were started for: the archive, and the receivers' centres.
    settings: (ArchiveConfig, Vec<Hz>),
    _guards: Vec<(SinkGuard, StreamGuard)>,
}

impl Source {
    pub fn overview(&self) -> Option<Arc<Overview>> {
        self.overview.lock().as_ref().map(|spectra| spectra.overview.clone())
    }

    /// Starts, restarts or ends the overview as `config` has it. Returns the new tasks.
    pub(crate) fn arrange_overview(&self, config: &SourceConfig, is_live: bool) -> io::Result<Vec<Task>> {
        let archive = config.archive.clone().filter(|archive| !archive.keep_overview.is_zero());
        let settings = archive.map(|archive| (archive, Vec::from_iter(config.receivers.iter().map(|one| one.center))));
        let running = &mut *self.overview.lock();
        running.take_if(|spectra| Some(&spectra.settings) != settings.as_ref());
        let Some(settings) = settings.filter(|_| running.is_none()) else { return Ok(Vec::new()) };

        let overview = Arc::new(Overview::new(&self.name, &settings.0.path, config.input.gain.calibration_db));
        let (feed, writer) = record(&overview, &settings.0, if is_live { WhenFull::Skip } else { WhenFull::Wait })?;
        let (mut tasks, mut guards) = (vec![writer], Vec::new());
        for receiver in &config.receivers {
            let plan = spectrum_plan(&self.geometry, receiver.id.0);
            let (publisher, task) = feed.add(&self.ring, receiver, &plan);
            let spectrum = self.handle.add(Job::Spectrum(plan), self.guarded(receiver.center));
            guards.push((spectrum.attach(Sink::new(publisher, None)), spectrum));
            tasks.push(task);
        }
        *running = Some(OverviewSpectra { overview, settings, _guards: guards });
        Ok(tasks)
    }

    pub(crate) fn overview_fault(&self) -> Option<Fault> {
        let (condition, reason) = match self.overview()?.trouble()? {
            Trouble::Stalled => (Condition::Stalled, "the disk of its overview does not answer"),
            Trouble::Failing => (Condition::Paused, "it cannot write its overview, since the disk is full or failing"),
            Trouble::Losing => {
                (Condition::Losing, "its overview has a gap, since the disk or the computer is too slow")
            }
            Trouble::Damaged => (Condition::Failing, "a file of its overview is damaged"),
        };
        Some(Fault::new(&format!("source.{}", self.name), Part::Output, condition, reason))
    }
}
