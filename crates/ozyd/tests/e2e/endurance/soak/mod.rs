//! A radio, a disk and clients that all fail now and then, and a count of every sample afterwards.
//! `OZYD_SOAK_MINUTES` says for how long, and `OZYD_SOAK_SEED` picks the schedule.

mod clients;
mod disk;
mod monitor;
mod schedule;
mod verdict;
mod wire;

use std::net::TcpStream;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::thread;
use std::time::{Duration, Instant};

use clients::Dawdler;
use disk::Disk;
use monitor::Monitor;
use schedule::{Fault, Schedule};

use super::audit::Audit;
use super::{Station, connect, setting, simulate, status_code};
use crate::support::{Folder, eventually};

const RADIO_RATE: u64 = 48_000;
/// Of the chain: fast enough to fill the kernel's buffers in seconds.
const RATE: u64 = 192_000;
/// In the chain. No whole number of packets holds whole cycles of it.
const TONE: f64 = 1013.37;
const AIR: &str = "--verbose --tone=7101013.37 --loss=0.1% --reorder=1% --duplicate=1% --dropout=4s,150ms,9s";

fn config(radio: &str, restarts: u64, reloads: u64) -> String {
    let other = match reloads % 4 {
        0 => String::new(),
        turn => format!(
            "[chain.b]\nfrequency = {}\nmode = '{}'\noutput = {{ type = 'tcp', listen = 0 }}\n[spectrum.s]\nbins = 256",
            7_090_000 + 100 * turn,
            if turn == 3 { "iq" } else { "usb" }
        ),
    };
    format!(
        "[source.hf]\ntype = 'hpsdr'\naddress = '{radio}'\ncenter = 7.095e6\nsample_rate = {RADIO_RATE}\nhistory = {}\n\
         [server.http]\nlisten = 0\n\
         [chain.a]\nfrequency = 7.1e6\nsample_rate = {RATE}\npassband = [-5000, 5000]\ntransition = 4000\noutput = [\n\
         {{ type = 'tcp', listen = 0 }}, {{ type = 'tcp', listen = 0, framing = 'raw' }},\n\
         {{ type = 'file', path = 'disk/%H%M%S.sigmf-data', every = 2, min_free = 0 }}]\n{other}",
        10 + restarts % 2
    )
}

struct Soak {
    station: Station,
    radio: String,
    disk: Disk,
    monitor: Monitor,
    restarts: u64,
    reloads: u64,
    stuck: Vec<TcpStream>,
}

impl Soak {
    /// Of the chain's first output, or its second.
    fn connect(&self, output: usize) -> TcpStream {
        let log = self.station.daemon.log();
        let rest = log.split("chain.a: tcp on ").nth(1 + output).unwrap();
        connect(rest.split(',').next().unwrap().parse().unwrap())
    }

    fn watch_until(&mut self, end: Instant) {
        while let Some(left) = end.checked_duration_since(Instant::now()) {
            thread::sleep(left.min(Duration::from_millis(250)));
            self.monitor.look(&self.station);
            self.disk.collect(true);
        }
    }

    fn inflict(&mut self, fault: Fault) {
        self.restarts += u64::from(fault == Fault::Restart);
        self.reloads += u64::from(fault == Fault::Reload);
        let config = config(&self.radio, self.restarts, self.reloads);
        match fault {
            Fault::Reload | Fault::Restart => assert!(self.station.reload(&config)),
            Fault::BadReload => {
                let (good, bad) = [("history", "histroy"), ("7.1e6", "71e6"), ("]", "")][self.reloads as usize % 3];
                assert!(!self.station.reload(&config.replace(good, bad)));
            }
            Fault::Stall => {
                self.station.daemon.signal("STOP");
                thread::sleep(Duration::from_secs(3));
                self.station.daemon.signal("CONT");
                self.watch_until(Instant::now() + Duration::from_millis(500));
            }
            Fault::FillDisk => self.disk.fill(),
            Fault::FreeDisk => self.disk.free(),
            Fault::StuckRawClient => self.stuck.push(self.connect(1)),
        }
    }

    /// With a client that has stopped reading. Returns how long it took.
    fn stop(&mut self) -> Duration {
        let _stuck = self.connect(0);
        eventually("a queue", || (self.station.metrics().sum("queued_bytes{to=\"client\"}") > 5e5).then_some(()));
        let asked = Instant::now();
        assert_eq!(self.station.daemon.stop("TERM"), Some(0));
        asked.elapsed()
    }
}

#[test]
#[ignore = "needs user namespaces, and a minute"]
fn every_sample_is_delivered_or_marked_whatever_fails() {
    let minutes = setting("OZYD_SOAK_MINUTES", 1);
    let schedule = Schedule::new(setting("OZYD_SOAK_SEED", 5), minutes);
    let (sim, radio) = simulate(&format!("{AIR} {}", schedule.outages.join(" ")));
    let started = Instant::now();
    // No sample comes before every client is there.
    sim.signal("STOP");
    let station = Station::start(Folder::new(&config(&radio, 0, 0)), &mut Disk::command());
    let (disk, monitor) = (Disk::of(&station), Monitor::default());
    let mut soak = Soak { station, radio, disk, monitor, restarts: 0, reloads: 0, stuck: Vec::new() };

    let socket = soak.connect(0);
    let witness = thread::spawn(|| clients::witness(socket));
    let raw = [0, 15].map(|pause| {
        let socket = soak.connect(1);
        thread::spawn(move || clients::raw(socket, Duration::from_secs(pause)))
    });
    let guest = soak.station.ask(&format!(
        "/api/stream?frequency=7100000&sample_rate={RATE}&passband=-3000,3000&transition=3000&framing=framed"
    ));
    assert_eq!(status_code(&guest).unwrap(), 200);
    let dawdlers = [(soak.connect(0), 9), (soak.connect(0), 60 * minutes), (guest, 7)].map(|(socket, pause)| {
        let (dawdler, audit) = (Arc::new(Dawdler::default()), Audit::new(TONE, RATE as f64));
        (dawdler.clone(), thread::spawn(move || dawdler.run(socket, audit, Duration::from_secs(pause))))
    });
    sim.signal("CONT");

    for &(at, fault) in &schedule.faults {
        soak.watch_until(started + at);
        assert!(!witness.is_finished() && dawdlers.iter().all(|(_, it)| !it.is_finished()), "a client has failed");
        soak.inflict(fault);
    }
    soak.watch_until(started + Duration::from_secs(60 * minutes - 4));
    dawdlers.iter().for_each(|(dawdler, _)| dawdler.must_hurry.store(true, Ordering::Relaxed));
    eventually("all to be well", || {
        let index = soak.monitor.look(&soak.station);
        let has_caught_up = |dawdler: &Dawdler| dawdler.reached.load(Ordering::Relaxed) + RATE / 4 > index;
        (soak.monitor.is_well() && dawdlers.iter().all(|(dawdler, it)| it.is_finished() || has_caught_up(dawdler)))
            .then_some(())
    });
    let metrics = [(); 2].map(|()| soak.station.metrics());
    let stopping = soak.stop();
    soak.disk.collect(false);

    let (witness, digest) = witness.join().unwrap();
    let dawdlers = dawdlers.map(|(_, thread)| thread.join().unwrap());
    let (raw, log) = (raw.map(|thread| thread.join().unwrap()), soak.station.daemon.log());
    println!("{} lines of log; SIGTERM took {stopping:.2?}", log.lines().count());
    verdict::source(&witness, &metrics, &sim.log(), &soak, schedule.outages.len());
    verdict::framed_clients(&witness, &dawdlers, &metrics[0]);
    verdict::raw_clients(&digest, &raw, &metrics[0], &soak);
    let unrecorded = verdict::recordings(&witness, &soak.disk, &log);
    soak.monitor.assert_flat();
    soak.monitor.assert_truthful(monitor::DOWN, &witness.gaps, &witness.gaps);
    soak.monitor.assert_truthful(monitor::PAUSED, &soak.disk.audit.missed, &unrecorded);
    soak.monitor.assert_truthful(monitor::LOSING, &witness.gaps, &Default::default());
    soak.monitor.assert_truthful(monitor::NOT_RECORDING, &soak.disk.audit.missed, &Default::default());
    assert!(log.lines().count() as u64 <= 100 + 40 * minutes && stopping < Duration::from_secs(2));
    assert!(sim.log().lines().last().unwrap().ends_with("stopped"));
}
