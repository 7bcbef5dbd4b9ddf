//! Every server, in this process and on loopback, with the demo band behind them.

use std::net::SocketAddr;
use std::panic;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use ozyd_config::Config;
use ozyd_runtime::{RunMode, Runtime};
use ozyd_servers::Servers;

const CONFIG: &str = "backend = 'cpu'\n[source.hf]\ntype = 'demo'\nsample_rate = '48k'\ncenter = 7.1e6\n\
                      [chain.rig]\nfrequency = 7.1e6\nmode = 'usb'\n";
const SERVERS: [&str; 8] = ["http", "soapy", "spyserver", "rtl_tcp", "tci", "kiwi", "hpsdr", "rigctl"];
const LIMITS: &str = "listen = 0\nmax_rate = '500k'\nhandshake_timeout = '2 s'";
/// Under libFuzzer's limit for one input.
pub const PATIENCE: Duration = Duration::from_secs(15);

/// The async runtime catches a task's panic, and would go on as if the client had left.
static HAS_PANICKED: AtomicBool = AtomicBool::new(false);

pub struct Daemon {
    servers: Servers,
    runtime: Runtime,
    _tasks: tokio::runtime::Runtime,
}

impl Daemon {
    pub fn start(folder: &Path) -> Self {
        let usual = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            HAS_PANICKED.store(true, Ordering::SeqCst);
            usual(panic);
        }));
        let tables = SERVERS.map(|server| format!("[server.{server}]\n{LIMITS}\n")).concat();
        let (text, file) = (format!("{CONFIG}{tables}chain = 'rig'"), folder.join("ozyd.toml"));
        let tasks = tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build().unwrap();
        let (runtime, servers) = tasks.block_on(async {
            let mut runtime = Runtime::new(RunMode::Live);
            let prepared =
                runtime.prepare(move |_: Option<&Config>| Ok(Config::parse(&text, &file)?.into())).await.unwrap();
            let mut servers = Servers::new(runtime.station());
            let listening = servers.prepare(&prepared.config().servers);
            listening.listeners().for_each(|listener| listener.open().unwrap());
            runtime.commit(prepared).await.unwrap();
            servers.commit(listening);
            (runtime, servers)
        });
        Self { servers, runtime, _tasks: tasks }
    }

    pub fn address(&self, server: &str) -> SocketAddr {
        let listener = self.servers.listeners().find(|listener| listener.owner() == format!("server.{server}"));
        listener.and_then(|listener| listener.address()).expect("the server listens")
    }

    /// Once a client has hung up, nothing of it may be left, and nothing may have panicked.
    pub fn assert_at_rest(&self) {
        let (station, started) = (self.runtime.station(), Instant::now());
        let clients = || station.servers().iter().map(|server| server.clients()).sum::<usize>();
        let streams = || station.sources().iter().map(|source| station.opened_on(source).len()).sum::<usize>();
        while clients() + streams() > 0 {
            assert!(started.elapsed() < PATIENCE, "{} clients and {} streams are left", clients(), streams());
            std::thread::sleep(Duration::from_millis(1));
        }
        assert!(!HAS_PANICKED.load(Ordering::SeqCst), "a thread of the daemon has panicked");
    }
}
