//! `ozyd check --measure`: runs the configuration for a few seconds, on noise and with outputs that disturb nothing.

use std::net::{Ipv4Addr, SocketAddr, UdpSocket};
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use cpu_time::ProcessTime;
use ozyd_config::{Config, OutputConfig};
use ozyd_outputs::file::{self, PathTemplate};
use ozyd_outputs::{Framing, StreamInfo, udp};
use ozyd_protocols::Format;
use ozyd_runtime::{RunMode, Runtime, Source};
use ozyd_sources::Settings;

/// Files are made, buffers grow and the engine finds how many threads it needs, so this time does not count.
const SETTLING: Duration = Duration::from_secs(5);
/// Files are written four times in this.
const MEASURING: Duration = Duration::from_secs(3);
/// A source that is further behind at the end does not keep up.
const MOST_DELAY: Duration = Duration::from_millis(300);

pub struct Measured {
    /// The processor time of the whole process in a second.
    pub cores: f64,
    pub sources: Vec<MeasuredSource>,
    pub fits: bool,
}

pub struct MeasuredSource {
    pub name: String,
    pub backend: String,
    /// The share of the time that each stage was busy.
    pub engine: f64,
    pub dispatch: f64,
}

pub fn measure(mut config: Config) -> Result<Measured> {
    // Nobody reads the socket, so it takes any number of datagrams at no further cost.
    let (folder, drain) = (tempfile::tempdir()?, UdpSocket::bind((Ipv4Addr::LOCALHOST, 0))?);
    make_harmless(&mut config, folder.path(), drain.local_addr()?);
    crate::logging::keep_to_errors();
    crate::daemon::threads()?.block_on(async {
        let mut runtime = Runtime::new(RunMode::Live);
        let prepared = runtime.prepare(|_| Ok(Arc::new(config))).await?;
        runtime.commit(prepared).await?;
        tokio::time::sleep(SETTLING).await;
        let (started, used) = (Instant::now(), ProcessTime::now());
        tokio::time::sleep(MEASURING).await;
        let (cores, station) = (used.elapsed().div_duration_f64(started.elapsed()), runtime.station().clone());
        let keeps_up = |source: &Arc<Source>| source.ring.totals().overrun == 0 && source.gauges().delay() < MOST_DELAY;
        let fits = station.sources().iter().all(keeps_up) && station.health().is_good();
        let describe = |source: &Arc<Source>| {
            let (gauges, load) = (source.gauges(), source.gauges().load());
            MeasuredSource {
                name: source.name.clone(),
                backend: gauges.backend(),
                engine: load.engine,
                dispatch: load.dispatch,
            }
        };
        let sources = station.sources().iter().map(describe).collect();
        Ok(Measured { cores, sources, fits: runtime.stop().await.is_ok() && fits })
    })
}

/// Files go to `folder`, and no program is started. Every other output sends to `drain`, as if to one listener.
fn make_harmless(config: &mut Config, folder: &Path, drain: SocketAddr) {
    let (mut files, mut archives) = (0, 0);
    let mut redirect = |file: &mut file::Settings, stream: &StreamInfo| {
        files += 1;
        file.path = PathTemplate::new(folder, &format!("{files}.data"), stream).expect("the name is plain");
        (file.keep, file.then, file.min_free_bytes) = (None, None, 0);
    };
    for source in &mut config.sources {
        let raw_stream = source.raw_stream();
        (source.settings, source.history) = (Settings::Noise(source.input.clone()), Duration::ZERO);
        source.bandscopes.clear();
        if let Some(archive) = &mut source.archive {
            archives += 1;
            (archive.path, archive.min_free_bytes) = (folder.join(format!("archive-{archives}")), 0);
        }
        source.recordings.iter_mut().for_each(|file| redirect(file, &raw_stream));
        let chains = source.chains.iter_mut().map(|chain| (&chain.info, &mut chain.outputs));
        for (info, outputs) in
            chains.chain(source.spectra.iter_mut().map(|spectrum| (&spectrum.info, &mut spectrum.outputs)))
        {
            for output in outputs {
                let format = match output {
                    OutputConfig::File(file) => {
                        redirect(file, info);
                        continue;
                    }
                    OutputConfig::Tcp(tcp) => tcp.format,
                    OutputConfig::Udp(udp) => udp.format,
                    OutputConfig::Exec(exec) => exec.format,
                    OutputConfig::Grape(_) => Format::Cf32,
                    OutputConfig::Radio => Format::S16,
                    OutputConfig::Slots(_) => Format::F32,
                };
                *output = OutputConfig::Udp(udp::Settings {
                    to: drain,
                    format,
                    framing: Framing::Framed,
                    ttl: 0,
                    interface: None,
                });
            }
        }
    }
}
