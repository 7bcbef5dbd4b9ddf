//! Puts what was prepared in the place of what runs.
//!
//! A stop may come at any `await`, so whatever runs is in the station's lists at each of them.

use std::sync::Arc;

use anyhow::Result;
use ozyd_config::diff::{Diff, SourceChange, SourceDiff, StreamDiff};
use ozyd_config::{Config, SourceConfig, StreamConfig};
use ozyd_outputs::Task;
use ozyd_outputs::file::raw;
use ozyd_pipeline::Pipeline;
use ozyd_sources::ReceiverId;
use tokio::time::{Duration, Instant, timeout_at};
use tracing::warn;

use super::outputs::{self, Opened};
use super::prepare::{PreparedSource, PreparedStream};
use super::{Prepared, RunMode, Runtime};
use crate::placement::Beginning;
use crate::plan::Plan;
use crate::station::Entry;
use crate::stream::{Change, StreamOutput};
use crate::{Event, Source, Stream};

/// Shares of the memory that the configuration leaves: for clients' streams, and for rings from before a restart.
const CLIENTS_MEMORY: f64 = 0.25;
const EARLIER_RINGS_MEMORY: f64 = 0.5;
/// A first client should find the archives' past on offer, but no disk may hold up a start for long.
const ARCHIVES_PATIENCE: Duration = Duration::from_millis(300);

impl Runtime {
    /// An error is one that would end a daemon that was not reloading, too.
    pub async fn commit(&mut self, Prepared { next, diff, sources }: Prepared) -> Result<()> {
        let (station, config) = (self.station.clone(), next.config.clone());
        let _planning = station.planning.lock().await;
        let is_reload = self.in_force.replace(next).is_some();
        *station.config.lock() = Some(config.clone());
        station.supervisor.allow(config.decoders.get().into());
        station.supervisor.set_file_outputs(config.file_outputs());
        *station.client_memory.lock() = CLIENTS_MEMORY * config.memory_left;
        let history_bytes = EARLIER_RINGS_MEMORY * config.memory_left / config.sources.len() as f64;

        // A radio may pass from one source to another, so all that end do so before any starts.
        self.end_sources(&config, &diff).await;
        for ((source, diff), prepared) in config.sources.iter().zip(&diff.sources).zip(sources) {
            self.install(source, diff, prepared, history_bytes).await?;
        }
        station.entries.lock().sort_by_key(|entry| position(&config, entry));
        if is_reload {
            station.sources().iter().for_each(|source| source.handle.try_gpu_again());
            station.reloads.lock().applied += 1;
        }
        let archives =
            station.sources().into_iter().filter_map(|source| Some(source.recorder.lock().as_ref()?.begun()));
        let (archives, deadline) = (Vec::from_iter(archives), Instant::now() + ARCHIVES_PATIENCE);
        for begun in archives {
            timeout_at(deadline, begun).await.ok();
        }
        station.announce(Event::Configured);
        Ok(())
    }

    /// All that are not kept. Those that restart stay in the list, with their outputs open.
    async fn end_sources(&mut self, config: &Config, diff: &Diff) {
        let change = |entry: &Entry| position(config, entry).map(|at| &diff.sources[at].change);
        let mut ending = self.station.entries.lock().clone();
        ending.retain(|entry| !matches!(change(entry), Some(SourceChange::Kept { .. })));
        for entry in &ending {
            if let Some(SourceChange::Restarted { why }) = change(entry) {
                warn!("source.{} must restart, since {why}; its streams have a marked gap", entry.source.name);
            } else {
                self.let_outputs_end(entry);
            }
            entry.source.ring.close();
        }
        for entry in &ending {
            entry.source.has_ended.subscribe().wait_for(|&has_ended| has_ended).await.ok();
        }
        self.station.entries.lock().retain(|entry| !matches!(change(entry), Some(SourceChange::Added) | None));
    }

    /// Arranges a source's streams and recordings, and starts it unless it is kept.
    async fn install(
        &mut self,
        config: &SourceConfig,
        diff: &SourceDiff,
        prepared: PreparedSource,
        history_bytes: f64,
    ) -> Result<()> {
        let PreparedSource { source, mut pipeline, streams, recordings } = prepared;
        let earlier = self.station.entry(&config.name);
        let moved = if let SourceChange::Kept { moved } = &diff.change { &moved[..] } else { &[] };
        source.move_receivers(config, moved);
        if let Some((earlier, pipeline)) = earlier.as_ref().zip(pipeline.as_mut()) {
            pipeline.follow(&earlier.source.ring);
            source.inherit_history(&earlier.source, history_bytes);
        }

        let replaced = earlier.as_ref().map(|earlier| &*earlier.source);
        if let Some(task) = source.arrange_archive(config, replaced, self.mode.policy(&self.station, config))? {
            self.tasks.spawn(async { Ok(task.await?) });
        }

        let streams = config.streams().zip(&diff.streams).zip(streams).map(|((stream_config, diff), prepared)| {
            let kept = diff.change.position().zip(earlier.as_ref()).map(|(at, earlier)| earlier.streams[at].clone());
            let stream = kept.unwrap_or_else(|| Stream::new(&self.station, None, stream_config.info()));
            let configured = Configured { source: &source, moved, config, stream: stream_config };
            self.arrange(&stream, &configured, diff, prepared).map(|()| stream)
        });
        let entry = Entry { streams: streams.collect::<Result<_>>()?, source: source.clone() };
        {
            let mut entries = self.station.entries.lock();
            entries.retain(|other| other.source.name != config.name);
            entries.push(entry);
        }
        // A source that starts on a timeline of its own takes over no client of the one that had its name.
        let opened = earlier.map(|_| self.station.opened_on(&source)).unwrap_or_default();
        opened.iter().filter(|stream| stream.is_displaced(&source, moved)).for_each(|stream| stream.relocate(&source));
        self.arrange_recordings(&source, &diff.recordings, recordings);
        for task in source.arrange_overview(config, self.mode == RunMode::Live)? {
            self.tasks.spawn(async { Ok(task.await?) });
        }
        match pipeline {
            Some(pipeline) => self.start(&source, pipeline).await,
            None => Ok(()),
        }
    }

    /// Ends the outputs that do not go on, changes what the stream computes if need be, and starts the new outputs.
    fn arrange(
        &mut self,
        stream: &Arc<Stream>,
        configured: &Configured,
        diff: &StreamDiff,
        prepared: PreparedStream,
    ) -> Result<()> {
        {
            let outputs = &mut stream.state.lock().outputs;
            let kept = |at: &Option<usize>| at.map(|at| std::mem::take(&mut outputs[at])).unwrap_or_default();
            *outputs = diff.outputs.iter().map(kept).collect();
        }
        if let Some(plan) = configured.next_plan(stream, prepared.plan) {
            stream.run(plan, Change::Unasked)?;
        }
        let state = &mut *stream.state.lock();
        for ((output, config), opened) in
            state.outputs.iter_mut().zip(configured.stream.outputs()).zip(prepared.outputs)
        {
            if let Some(Opened { publisher, task, listener }) = opened {
                outputs::announce(configured.stream.info(), config, listener.as_ref());
                *output = StreamOutput::new(publisher, listener);
                self.tasks.spawn(async { Ok(task.await?) });
            }
        }
        state.feed_outputs();
        Ok(())
    }

    /// Those of a source that has restarted are not among these: they end by themselves, once they have copied its ring.
    fn arrange_recordings(
        &mut self,
        source: &Source,
        kept: &[Option<usize>],
        opened: Vec<Option<(raw::RawRecording, Task)>>,
    ) {
        let recordings = &mut *source.recordings.lock();
        let mut earlier: Vec<_> = recordings.drain(..).map(Some).collect();
        for (kept, opened) in kept.iter().zip(opened) {
            recordings.extend(kept.and_then(|at| earlier[at].take()));
            if let Some((recording, task)) = opened {
                recordings.push(recording);
                self.tasks.spawn(async { Ok(task.await?) });
            }
        }
        earlier.into_iter().flatten().for_each(raw::RawRecording::stop);
    }

    async fn start(&mut self, source: &Arc<Source>, pipeline: Pipeline) -> Result<()> {
        let captures = source.bandscope.as_ref().and(source.front_end.as_ref()).and_then(|it| it.bandscope_captures());
        if let Some((bandscope, captures)) = source.bandscope.clone().zip(captures) {
            let ring = source.ring.clone();
            self.tasks.spawn_blocking(move || {
                bandscope.draw(&ring, &captures);
                Ok(())
            });
        }
        let (running, source) = (pipeline.start().await?, source.clone());
        self.tasks.spawn(async move {
            let outcome = running.await;
            source.has_ended.send_replace(true);
            outcome
        });
        Ok(())
    }
}

/// A stream as the new configuration has it.
struct Configured<'a> {
    source: &'a Arc<Source>,
    /// The receivers that have just been retuned.
    moved: &'a [ReceiverId],
    config: &'a SourceConfig,
    stream: StreamConfig<'a>,
}

impl Configured<'_> {
    /// `None` leaves it running as it is. A chain that a client has tuned stays there until its own table changes.
    fn next_plan(&self, stream: &Stream, prepared: Option<Plan>) -> Option<Plan> {
        let table = if let StreamConfig::Chain(chain) = self.stream {
            Some((chain.info.frequency, chain.settings))
        } else {
            None
        };
        let is_tuned_by_client = {
            let state = &mut *stream.state.lock();
            let is_same_table = std::mem::replace(&mut state.configured, table) == table;
            is_same_table && state.running.as_ref().is_some_and(|running| running.tuning.is_some())
        };
        match (is_tuned_by_client, stream.is_displaced(self.source, self.moved)) {
            (true, false) => None,
            (true, true) => {
                let again = stream.plan_again(self.source, Beginning::Now).and_then(Result::ok);
                Some(again.unwrap_or_else(|| Plan::configured(self.source, self.config, self.stream)))
            }
            (false, _) => prepared,
        }
    }
}

fn position(config: &Config, entry: &Entry) -> Option<usize> {
    config.sources.iter().position(|source| source.name == entry.source.name)
}
