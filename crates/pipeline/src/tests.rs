use std::path::Path;
use std::time::{Duration, Instant};

use ozyd_config::{BackendChoice, Config};
use ozyd_engine::{Backend, CpuBackend, EngineError, Roster, StreamId};
use ozyd_outputs::{Framing, Publisher, Subscription, WhenFull};
use ozyd_protocols::{Format, frame};
use ozyd_ring::Piece;

use super::dispatch::Message;
use super::handle::Addition;
use super::*;

fn source() -> SourceConfig {
    let text = "[source.hf]\ntype = 'demo'\nsample_rate = 48000\n[chain.a]\nfrequency = '7.09 MHz'";
    Config::parse(text, Path::new("test.toml")).unwrap().sources.remove(0)
}

fn job(source: &SourceConfig) -> Job {
    let chain = &source.chains[0];
    Job::Chain { plan: chain.plan.clone(), stage: Box::new(ozyd_audio::Stage::new(chain.stage.clone())) }
}

fn sink(source: &SourceConfig, framing: Framing) -> (Sink, Subscription) {
    let publisher = Publisher::new(&source.chains[0].info, Format::Cf32, framing, 1 << 20);
    let subscription = publisher.subscribers().subscribe(Duration::from_secs(100), WhenFull::Skip);
    (Sink::new(publisher, None), subscription)
}

/// Each sample's index and bytes: at least `samples` of them, unless the stream ends first.
async fn read(subscription: &Subscription, samples: usize) -> Vec<(u64, Vec<u8>)> {
    let (mut frames, mut all) = (Vec::new(), Vec::new());
    while all.len() < samples && subscription.next(&mut frames).await {
        for (frame, _) in frame::split(&frames) {
            all.extend((frame.header.index..).zip(frame.payload.chunks(8).map(<[u8]>::to_vec)));
        }
    }
    all
}

#[tokio::test]
async fn streams_and_sinks_come_and_go_while_it_runs_and_nobody_else_notices() {
    let source = source();
    let hardware = Hardware::unchecked(BackendChoice::Cpu, 0).unwrap();
    let (pipeline, handle) =
        Pipeline::new(&source, source.settings.open().unwrap(), Speed::RealTime, &hardware).unwrap();
    let [(first, steady), (second, visitor), (third, stayer)] = [(); 3].map(|()| sink(&source, Framing::Framed));
    let configured = handle.add(job(&source), None);
    let _sink = configured.attach(first);
    let (ring, running) = (pipeline.ring().clone(), pipeline.start().await.unwrap());
    let mut all = read(&steady, 1000).await;

    let later = handle.add(job(&source), None);
    let (visit, _stay) = (later.attach(second), later.attach(third));
    let visited = read(&visitor, 1000).await;
    drop(visit);
    read(&visitor, usize::MAX).await;
    drop(later);
    assert!(read(&stayer, usize::MAX).await.starts_with(&visited));

    ring.close();
    running.await.unwrap();
    all.extend(read(&steady, usize::MAX).await);
    assert!((0..).zip(&all).all(|(expected, (index, _))| *index == expected));
    assert!(visited[0].0 >= 1000 && all[visited[0].0 as usize..].starts_with(&visited));
}

#[tokio::test]
async fn in_an_outage_only_raw_readers_hear_silence_and_never_ahead_of_the_clock() {
    let source = source();
    let (_writer, ring) = Ring::create(source.input.layout, source.input.rate, 1000, Pace::Live).unwrap();
    let ((send, messages), (recycle, _spare)) = (crossbeam_channel::unbounded(), crossbeam_channel::unbounded());
    let stream = StreamId::fresh();
    send.send(Message::Commands(vec![Command::Add {
        stream,
        addition: Box::new(Addition { job: job(&source), center: None, handover: None, first: 0 }),
    }]))
    .unwrap();
    let [raw, framed] = [Framing::Raw, Framing::Framed].map(|framing| {
        let (sink, subscription) = sink(&source, framing);
        let attach = Command::Attach { stream, sink: sink.into() };
        send.send(Message::Commands(vec![attach])).unwrap();
        subscription
    });
    send.send(Message::Outage).unwrap();
    let started = Instant::now();
    let gauges = Gauges::new(ring.clone(), Duration::ZERO, &CpuBackend::new(source.geometry));
    let meter = ThreadMeter::new(&gauges.dispatch);
    thread::spawn(move || {
        Dispatcher::new("hf", ring, NoiseEstimates::default(), Workers::new(1, true)).run(&messages, &recycle, meter)
    });

    let silence = read(&raw, 2400).await;
    assert!((2400.0..=12_000.0 * started.elapsed().as_secs_f64()).contains(&(silence.len() as f64)));
    assert!(silence.iter().all(|(_, bytes)| bytes == &[0; 8]));
    drop(send);
    assert!(read(&framed, 1).await.is_empty());
}

/// The CPU under another name, until it has returned so many blocks.
struct Doomed(Box<dyn Backend>, usize);

impl Backend for Doomed {
    fn name(&self) -> String {
        "a doomed card".into()
    }
    fn depth(&self) -> usize {
        1
    }
    fn install(&mut self, roster: &Roster, index: u64) -> Result<(), EngineError> {
        self.0.install(roster, index)
    }
    fn silence(&mut self) -> Result<(), EngineError> {
        self.0.silence()
    }
    fn feed(&mut self, index: u64, piece: Piece<'_>) -> Result<(), EngineError> {
        self.0.feed(index, piece)
    }
    fn submit(&mut self, job: &ozyd_engine::BlockWork<'_>) -> Result<(), EngineError> {
        self.0.submit(job)
    }
    fn collect(&mut self) -> Result<&[f32], EngineError> {
        self.1 = self.1.checked_sub(1).ok_or(EngineError("it fell off the bus".into()))?;
        self.0.collect()
    }
    fn pack_headphones(&mut self, audio: &[f32], frames: &mut [u8]) -> Result<(), EngineError> {
        self.0.pack_headphones(audio, frames)
    }
}

/// The samples of half a second on a back end that lasts `blocks`, how it ended, and on what.
async fn run_for_blocks(choice: BackendChoice, blocks: usize) -> (Vec<(u64, Vec<u8>)>, Result<()>, String) {
    let source = source();
    let hardware = Hardware::unchecked(choice, u32::MAX).unwrap();
    let (mut pipeline, handle) =
        Pipeline::new(&source, source.settings.open().unwrap(), Speed::RealTime, &hardware).unwrap();
    let doomed = Doomed(Box::new(CpuBackend::new(source.geometry)), blocks);
    pipeline.gauges.set_backend(&doomed);
    pipeline.engine.change_backend(Box::new(doomed));
    let (sink, subscription) = sink(&source, Framing::Framed);
    let chain = handle.add(job(&source), None);
    let _sink = chain.attach(sink);
    let (ring, running) = (pipeline.ring().clone(), pipeline.start().await.unwrap());
    let samples = read(&subscription, 6000).await;
    ring.close();
    (samples, running.await, handle.gauges().backend())
}

#[tokio::test]
async fn the_cpu_takes_over_from_a_failed_back_end_without_a_lost_sample_but_only_if_allowed() {
    let ((steady, ..), (rescued, ending, backend), (cut_short, failure, _)) = tokio::join!(
        run_for_blocks(BackendChoice::Auto, usize::MAX),
        run_for_blocks(BackendChoice::Auto, 10),
        run_for_blocks(BackendChoice::Cpu, 10),
    );
    assert!(ending.is_ok() && backend.starts_with("CPU"));
    assert!(rescued[..6000] == steady[..6000]);
    assert!(cut_short.len() < 6000 && format!("{:#}", failure.unwrap_err()).contains("fell off the bus"));
}
