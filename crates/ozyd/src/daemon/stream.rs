//! A configured chain or spectrum that runs, with its outputs. These can outlast the pipeline that feeds them.

use std::sync::Arc;

use ozyd_config::Work;
use ozyd_config::diff::StreamDiff;
use ozyd_outputs::{Listener, Publisher, Stream};
use ozyd_pipeline::{Job, SinkGuard, StreamGuard};
use ozyd_servers::{ConfiguredChain, Site, WatchedOutput};

use super::Tasks;
use super::outputs::{self, Opened};

#[derive(Default)]
pub struct RunningStream {
    /// In the configuration's order. They come first, so that they are detached while their stream is easy to find.
    outputs: Vec<RunningOutput>,
    /// A bandscope has none.
    feed: Option<Feed>,
}

enum Feed {
    Chain(Arc<ConfiguredChain>),
    Spectrum(StreamGuard),
}

#[derive(Default)]
struct RunningOutput {
    sink: Option<SinkGuard>,
    /// It publishes nothing, but keeps the output open between the pipelines that do.
    reserve: Option<Publisher>,
    listener: Option<Listener>,
}

impl RunningStream {
    /// Puts `job` in the place of what it computes, if there is one. The receivers `moved` have just been retuned.
    pub fn compute(&mut self, site: &Arc<Site>, work: Work, job: Option<Job>, moved: &[usize]) {
        match (&self.feed, work, job) {
            (Some(Feed::Chain(running)), Work::Chain(chain), Some(job)) => running.reconfigure(site, chain, job),
            // A server had tuned it there.
            (Some(Feed::Chain(running)), Work::Chain(chain), None) if moved.contains(&running.receiver()) => {
                running.reconfigure(site, chain, chain.into());
            }
            (_, Work::Chain(chain), Some(job)) => {
                self.feed = Some(Feed::Chain(ConfiguredChain::start(site, chain, job)))
            }
            (_, Work::Spectrum(spectrum), Some(job)) => {
                self.leave_pipeline();
                self.feed = Some(Feed::Spectrum(site.add_spectrum(spectrum, job)));
            }
            (Some(_), Work::Bandscope(_), _) => self.leave_pipeline(),
            _ => {}
        }
    }

    /// Keeps the outputs that go on, starts those that were `opened`, and ends the rest.
    pub fn arrange_outputs(
        &mut self,
        site: &Site,
        work: Work,
        diff: &StreamDiff,
        opened: Vec<Option<Opened>>,
        tasks: &mut Tasks,
    ) {
        let mut earlier = std::mem::take(&mut self.outputs);
        for ((settings, kept), opened) in work.outputs().iter().zip(&diff.outputs).zip(opened) {
            let mut output = kept.map(|at| std::mem::take(&mut earlier[at])).unwrap_or_default();
            if let Some(Opened { output: opened, listener }) = opened {
                outputs::announce(work.stream(), settings, listener.as_ref());
                (output.reserve, output.listener) = (Some(opened.publisher), listener);
                tasks.spawn(async { Ok(opened.task.await?) });
            }
            if let (None, Some(feed)) = (&output.sink, &self.feed) {
                output.sink = output.publisher(site, work.stream()).map(|publisher| match feed {
                    Feed::Chain(chain) => chain.attach(publisher),
                    Feed::Spectrum(guard) => guard.attach(publisher),
                });
            }
            self.outputs.push(output);
        }
    }

    /// For whoever feeds its outputs other than through the engine.
    pub fn publishers(&self, site: &Site, stream: &Stream) -> Vec<Publisher> {
        self.outputs.iter().filter_map(|output| output.publisher(site, stream)).collect()
    }

    pub fn chain(&self) -> Option<Arc<ConfiguredChain>> {
        if let Some(Feed::Chain(chain)) = &self.feed { Some(chain.clone()) } else { None }
    }

    pub fn listeners(&self) -> impl Iterator<Item = &Listener> {
        self.outputs.iter().flat_map(|output| &output.listener)
    }

    pub fn outputs(&self, stream: &Stream) -> Vec<WatchedOutput> {
        let watched = self.outputs.iter().enumerate().filter_map(|(position, output)| {
            let subscribers = output.reserve.as_ref()?.subscribers().clone();
            Some(WatchedOutput { owner: stream.to_string(), position, subscribers })
        });
        watched.collect()
    }

    /// Its outputs stay open.
    pub fn leave_pipeline(&mut self) {
        self.outputs.iter_mut().for_each(|output| output.sink = None);
        self.feed = None;
    }

    /// They end when the pipeline does.
    pub fn let_outputs_end(&mut self) {
        self.outputs.iter_mut().for_each(|output| output.reserve = None);
    }
}

impl RunningOutput {
    fn publisher(&self, site: &Site, stream: &Stream) -> Option<Publisher> {
        let mut publisher = self.reserve.as_ref()?.successor(stream);
        publisher.calibrate(site.dbm_offset);
        Some(publisher)
    }
}

/// The port is free at once, though its clients have yet to read the end of the stream.
impl Drop for RunningOutput {
    fn drop(&mut self) {
        self.listener.iter().for_each(Listener::close);
    }
}
