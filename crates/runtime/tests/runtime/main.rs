//! The runtime through its public interface. Nothing here opens a socket.

mod limits;
mod reloads;

use std::net::IpAddr;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use ozyd_audio::Settings;
use ozyd_config::Config;
use ozyd_dsp::Hz;
use ozyd_outputs::{Framing, Listener};
use ozyd_protocols::Format;
use ozyd_protocols::frame::{self, Flags};
use ozyd_runtime::{Client, Refusal, Request, RunMode, Runtime, Server, StreamReader, Wanted};

const DEMO: &str = "backend = 'cpu'\n[source.hf]\ntype = 'demo'\nsample_rate = '48k'\ncenter = 7.1e6\n";
const SERVER: &str = "\n[server.http]\n";
const DEADLINE: Duration = Duration::from_secs(60);

/// A runtime with one server.
struct Rig {
    runtime: Runtime,
    server: Arc<Server>,
}

impl Rig {
    async fn start(text: &str) -> Self {
        let mut runtime = Runtime::new(RunMode::Live);
        let config = configure(&mut runtime, text).await;
        let never_opened = Listener::new("server.http".into(), config.servers[0].listen);
        Self { server: Server::open(runtime.station(), &config.servers[0], never_opened), runtime }
    }

    async fn reload(&mut self, text: &str) {
        self.server.update(&configure(&mut self.runtime, text).await.servers[0]);
    }

    fn client(&self) -> Client {
        self.server.connect(IpAddr::from([127, 0, 0, 1])).unwrap()
    }

    /// Until the source's timeline has come so far.
    async fn wait_until(&self, seconds: f64) {
        let ring = self.runtime.station().sources()[0].ring.clone();
        while (ring.totals().samples as f64) < seconds * ring.rate().as_f64() {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    }
}

async fn configure(runtime: &mut Runtime, text: &str) -> Arc<Config> {
    let text = text.to_owned();
    let load = move |running: Option<&Config>| Ok(Config::parse_after(running, &text, Path::new("ozyd.toml"))?.into());
    let prepared = runtime.prepare(load).await.unwrap();
    let config = prepared.config().clone();
    runtime.commit(prepared).await.unwrap();
    config
}

fn iq(rate: u32) -> Request {
    let settings = Settings { sample_rate: Some(rate), ..Settings::default() };
    Request::new(Hz::new(7_101_000), Wanted::Chain(settings), Format::Cf32, Framing::Framed)
}

/// An unbroken run of a chain's samples.
#[derive(Default)]
struct Heard {
    first: Option<u64>,
    values: Vec<f32>,
    flags: Flags,
}

impl Heard {
    fn end(&self) -> u64 {
        self.first.unwrap_or(0) + self.values.len() as u64 / 2
    }

    /// Up to at least this index. It fails at a hole or an overlap.
    async fn read_to(&mut self, reader: &StreamReader, index: u64) -> Result<(), Refusal> {
        let mut frames = Vec::new();
        while self.end() < index {
            tokio::time::timeout(DEADLINE, reader.next(&mut frames)).await.unwrap()?;
            for (frame, _) in frame::split(&frames) {
                self.first.get_or_insert(frame.header.index);
                assert_eq!(frame.header.index, self.end());
                self.values.extend(frame.values());
                self.flags |= frame.header.flags;
            }
        }
        Ok(())
    }
}
