//! A source that runs, with its configured streams and its recordings.

use std::sync::Arc;

use anyhow::Result;
use ozyd_config::diff::{SourceChange, SourceDiff};
use ozyd_config::{Source, Work};
use ozyd_outputs::Listener;
use ozyd_outputs::file::raw;
use ozyd_pipeline::{Bandscope, BandscopeRows, Pipeline};
use ozyd_servers::{Site, WatchedOutput};
use tokio::sync::watch;

use super::Tasks;
use super::prepare::PreparedSource;
use super::stream::RunningStream;

pub struct RunningSource {
    pub site: Arc<Site>,
    /// In the order of [`Source::streams`].
    streams: Vec<RunningStream>,
    recordings: Vec<raw::Recording>,
    /// If the radio was asked for it when it started.
    bandscope: Option<Bandscope>,
    /// Its sender lives as long as the pipeline.
    life: watch::Receiver<()>,
}

impl RunningSource {
    /// With nothing on it yet.
    pub fn new(site: Arc<Site>) -> Self {
        Self { site, streams: Vec::new(), recordings: Vec::new(), bandscope: None, life: watch::channel(()).1 }
    }

    /// Makes its streams and outputs those of `source`. Unless it is kept, its pipeline has ended, and they go to
    /// the one that was prepared.
    pub fn arrange(&mut self, source: &Source, diff: &SourceDiff, prepared: PreparedSource, tasks: &mut Tasks) {
        let PreparedSource { site, streams, recordings, .. } = prepared;
        let moved = match &diff.change {
            SourceChange::Kept { moved } => &moved[..],
            _ => {
                self.streams.iter_mut().for_each(RunningStream::leave_pipeline);
                // These end by themselves, once they have copied what is left in their ring.
                self.recordings.clear();
                self.bandscope = (!source.bandscopes.is_empty()).then(Bandscope::default);
                &[]
            }
        };
        self.site = site;
        self.site.move_receivers(source, moved);

        let mut earlier: Vec<_> = self.streams.drain(..).map(Some).collect();
        let mut bandscopes = Vec::new();
        for ((work, diff), prepared) in source.streams().zip(&diff.streams).zip(streams) {
            let mut stream = diff.change.position().and_then(|at| earlier[at].take()).unwrap_or_default();
            stream.compute(&self.site, work, prepared.job, moved);
            stream.arrange_outputs(&self.site, work, diff, prepared.outputs, tasks);
            if let Work::Bandscope(spectrum) = work {
                bandscopes.push(BandscopeRows::new(spectrum, stream.publishers(&self.site, &spectrum.stream)));
            }
            self.streams.push(stream);
        }
        self.site.set_chains(self.streams.iter().filter_map(RunningStream::chain).collect());
        if let Some(bandscope) = &self.bandscope {
            bandscope.show(bandscopes);
        }

        let mut earlier: Vec<_> = self.recordings.drain(..).map(Some).collect();
        for (kept, opened) in diff.recordings.iter().zip(recordings) {
            self.recordings.extend(kept.and_then(|at| earlier[at].take()));
            if let Some((recording, task)) = opened {
                self.recordings.push(recording);
                tasks.spawn(async { Ok(task.await?) });
            }
        }
        earlier.into_iter().flatten().for_each(raw::Recording::stop);
    }

    pub async fn start(&mut self, pipeline: Pipeline, tasks: &mut Tasks) -> Result<()> {
        if let Some((bandscope, radio)) = self.bandscope.clone().zip(self.site.radio.as_ref()) {
            let (ring, captures) = (self.site.ring.clone(), radio.bandscope.watch());
            tasks.spawn_blocking(move || {
                bandscope.draw(&ring, &captures);
                Ok(())
            });
        }
        let (running, alive) = (pipeline.start().await?, watch::Sender::new(()));
        self.life = alive.subscribe();
        tasks.spawn(async move {
            let _alive = alive;
            running.await
        });
        Ok(())
    }

    pub fn listeners(&self) -> impl Iterator<Item = &Listener> {
        self.streams.iter().flat_map(RunningStream::listeners)
    }

    pub fn outputs(&self, source: &Source) -> Vec<WatchedOutput> {
        source.streams().zip(&self.streams).flat_map(|(work, stream)| stream.outputs(work.stream())).collect()
    }

    pub fn has_ended(&self) -> bool {
        self.life.has_changed().is_err()
    }

    /// Returns once every sink has been given all of the stream, and the radio has been told to stop.
    pub async fn ended(&mut self) {
        self.life.changed().await.ok();
    }

    /// No pipeline will follow this one, so outputs and clients' streams end when it does.
    pub fn let_outputs_end(&mut self) {
        self.streams.iter_mut().for_each(RunningStream::let_outputs_end);
        self.site.dismiss_guests();
        // The thread that draws it drops its sinks, unless that has ended or has never begun.
        if let Some(bandscope) = self.bandscope.take() {
            bandscope.show(Vec::new());
        }
    }
}
