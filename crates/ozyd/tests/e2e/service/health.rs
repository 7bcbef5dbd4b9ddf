//! `/healthz`, the status line and the watchdog, under real stalls.

use std::fs;
use std::io::Read;
use std::process::{Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use super::{DEMO, HTTP, Service, output_of, scripted};
use crate::support::{Daemon, Folder, eventually, text};

#[test]
fn systemd_hears_of_the_start_the_state_and_the_stop_and_no_child_can_speak_to_it() {
    let feeder = scripted("env > feeder.env; while :; do head -c 2400 /dev/zero; sleep 0.1; done");
    let decoder = "output = { type = 'exec', command = ['sh', '-c', 'env; echo listed; cat > /dev/null'] }";
    let config = format!("{feeder}[chain.a]\nfrequency = '7.1 MHz'\nsample_rate = 4000\n{decoder}{HTTP}");
    let mut service = Service::start(Folder::new(&config));
    service.wait_for_message("WATCHDOG=1", None);
    assert!(
        service.wait_for_message("STATUS=healthy; hf running on ", None).contains(" s lost; chains: 1, clients: 0")
    );
    let _client = service.ask("/api/stream?frequency=7100000&sample_rate=4000", "");
    service.wait_for_message("clients: 1", None);

    service.daemon.wait_for("sh: listed");
    for variables in [service.daemon.log(), text(&service.folder.read("feeder.env"))] {
        assert!(variables.contains("PATH=") && !variables.contains("NOTIFY_") && !variables.contains("WATCHDOG_"));
    }
    assert_eq!(service.daemon.stop("TERM"), Some(0));
    service.wait_for_message("STOPPING=1", None);
}

#[test]
fn a_missing_radio_is_unhealthy_but_no_hang() {
    let service = Service::start(Folder::new(&(scripted("exit 1") + HTTP)));
    service.wait_for_health(Some("source.hf source down"));
    service.wait_for_message("STATUS=unhealthy: source.hf: no samples are coming", None);
    service.wait_for_message("WATCHDOG=1", Some(Instant::now() + Duration::from_secs(4)));
    assert_eq!(service.metric("ozyd_source_up{source=\"hf\"}"), 0.0);
}

#[test]
fn a_feeder_that_is_stopped_shows_long_before_its_timeout() {
    let feeder = scripted("echo $$ > pid; while :; do head -c 2400 /dev/zero; sleep 0.1; done");
    let service = Service::start(Folder::new(&(feeder + HTTP)));
    service.wait_for_metric("ozyd_samples_total{source=\"hf\"}", 1.0);
    let signal = |name| {
        output_of(Command::new("sh").args(["-c", &format!("kill -{name} {}", text(&service.folder.read("pid")))]))
    };
    signal("STOP");
    service.wait_for_health(Some("source.hf source down"));
    service.wait_for_message("WATCHDOG=1", Some(Instant::now()));
    signal("CONT");
    service.wait_for_health(None);
}

#[test]
fn a_stuck_disk_a_full_one_and_a_stuck_decoder_are_named_and_are_no_hang() {
    let outputs = [
        ("stuck", "type = 'file', path = '%H.cf32', every = '1 h', keep = '1 d'"),
        ("full", "type = 'file', path = 'a.wav', min_free = '900 PB'"),
        ("deaf", "type = 'exec', command = ['sleep', '600']"),
    ];
    let chains = outputs.map(|(name, keys)| format!("[chain.{name}]\nfrequency = '7.1 MHz'\noutput = {{ {keys} }}\n"));
    let folder = Folder::new(&format!("{DEMO}{}{HTTP}", chains.concat()));
    // The output's first read of its list of files hangs on this pipe.
    fs::create_dir(folder.path(".ozyd")).unwrap();
    output_of(Command::new("mkfifo").arg(folder.path(".ozyd/%H.cf32.files")));
    let service = Service::start(folder);
    for fault in ["chain.stuck output stalled", "chain.full output paused", "chain.deaf output stalled"] {
        service.wait_for_health(Some(fault));
    }
    service.wait_for_message("WATCHDOG=1", Some(Instant::now()));
    service.wait_for_metric("ozyd_output_lost_samples_total{owner=\"chain.full\",type=\"file\"}", 12_000.0);
    service.wait_for_metric("ozyd_queued_bytes{to=\"file\"}", 100_000.0);
    service.wait_for_metric("ozyd_output_lag_seconds{to=\"file\"}", 3.0);
}

#[test]
fn lost_packets_make_one_verdict_that_everything_shows() {
    let sim = Daemon::simulator("--tone 7.1M --loss 50%");
    let address = sim.wait_for("listens on ");
    let source = format!("[source.hf]\ntype = 'hpsdr'\naddress = '{address}'\ncenter = 7.1e6\nsample_rate = 48000");
    let service = Service::start(Folder::new(&(source + HTTP)));
    service.wait_for_health(Some("source.hf source losing"));
    let words = "% of its samples are being lost";
    service.daemon.wait_for(words);
    assert!(service.wait_for_message(words, None).starts_with("STATUS=unhealthy: source.hf: "));
    let status = text(&service.folder.ozyd(&format!("status {}", service.address), 0).stdout);
    assert!(status.contains(words) && service.get_with("/healthz", "").1.contains(words), "{status}");
    service.wait_for_message("WATCHDOG=1", Some(Instant::now()));
}

#[test]
fn programs_that_fail_are_faults_until_they_work_again() {
    let outputs = [
        ("fails", "type = 'file', path = 'a/%M%S.wav', every = 1, then = ['test', '-e', '@/mended']"),
        (
            "hangs",
            "type = 'file', path = 'b/%M%S.wav', every = 1, timeout = 0.5, then = ['sh', '-c', 'test -e @/mended || sleep 9']",
        ),
        ("dies", "type = 'exec', command = ['sh', '-c', 'test -e @/mended && cat > /dev/null']"),
    ];
    let chains = outputs.map(|(name, keys)| format!("[chain.{name}]\nfrequency = '7.1 MHz'\noutput = {{ {keys} }}\n"));
    let folder = Folder::new("");
    folder
        .write("ozyd.toml", format!("{DEMO}{}{HTTP}", chains.concat().replace('@', folder.path("").to_str().unwrap())));
    let service = Service::start(folder);
    outputs.iter().for_each(|(name, _)| service.wait_for_health(Some(&format!("chain.{name} output failing"))));
    service.wait_for_message("WATCHDOG=1", Some(Instant::now()));
    service.folder.write("mended", "");
    service.wait_for_health(None);
    service.daemon.wait_for("healthy again");
}

#[test]
fn an_engine_that_falls_behind_says_so_and_its_stop_is_no_success() {
    let keys = "format = 'cs8'\nsample_rate = 2e6\ncenter = 0\nloop = true\nhistory = 60";
    let frequencies: Vec<_> = (1..=1500).map(|n| n * 10).collect();
    let chains = format!("[chain.a]\nfrequency = {frequencies:?}\nsample_rate = 1500000");
    let folder =
        Folder::new(&format!("backend = 'cpu'\n[source.hf]\ntype = 'file'\npath = 'in'\n{keys}\n{chains}{HTTP}"));
    folder.write("in", [1; 1 << 16]);
    let mut service = Service::start(folder);
    service.wait_for_metric("ozyd_lag_seconds{source=\"hf\",stage=\"engine\"}", 3.0);
    service.daemon.wait_for("cannot keep up, and is ");
    assert_eq!(service.get_with("/healthz", "").0, 503);
    assert_eq!(service.daemon.stop("TERM"), Some(1));
}

#[test]
fn a_reload_that_is_asked_for_is_answered_with_what_came_of_it() {
    let service = Service::start(Folder::new(&format!("{DEMO}{HTTP}")));
    let taken = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let port = taken.local_addr().unwrap().port();
    let reload = |code| service.folder.ozyd(&format!("reload {}", service.daemon.id()), code);
    service.folder.write("ozyd.toml", format!("{DEMO}{HTTP}[server.rtl_tcp]\nlisten = {port}"));
    let refusal = text(&reload(1).stderr);
    assert!(refusal.contains("nothing has changed: server.rtl_tcp cannot listen"), "{refusal}");
    service.folder.write("ozyd.toml", format!("{DEMO}{HTTP}[server.rtl_tcp]\nlisten = 0"));
    assert_eq!(text(&reload(0).stdout), "reloaded: server.rtl_tcp added\n");
    assert!(text(&service.folder.ozyd("reload 1", 1).stderr).contains("is no `ozyd run`"));
}

#[test]
#[ignore = "needs network namespaces"]
fn a_name_that_cannot_be_looked_up_yet_is_worth_another_start() {
    let output = "output = { type = 'udp', to = 'shack.invalid:5002' }";
    let folder = Folder::new(&format!("{DEMO}[chain.a]\nfrequency = '7.1 MHz'\n{output}"));
    for (command, code) in [("run", 1), ("check", 2)] {
        let mut offline = Command::new("unshare");
        offline.args(["--user", "--map-root-user", "--net", env!("CARGO_BIN_EXE_ozyd"), command]);
        let output = offline.arg(folder.path("ozyd.toml")).output().unwrap();
        assert!(output.status.code() == Some(code) && text(&output.stderr).contains("cannot be looked up"));
    }
}

#[test]
fn check_says_what_the_password_does_not_guard() {
    let servers = "[server.http]\nlisten = '0.0.0.0:7373'\npassword = 'x'\n[server.soapy]\n\
                   [server.rtl_tcp]\nlisten = '0.0.0.0:1234'\n[server.rigctl]\nlisten = '[::]:4532'\nchain = 'a'";
    let folder = Folder::new(&format!("{DEMO}[chain.a]\nfrequency = '7.1 MHz'\nmode = 'usb'\n{servers}"));
    let plan = text(&folder.ozyd("check ozyd.toml", 0).stdout);
    let open = plan.split_once("Open to the network with no password:").unwrap().1;
    assert!(open.contains("server.rtl_tcp on") && open.contains("can retune its chain"), "{open}");
    assert!(open.contains("server.http guards that server alone") && !open.contains("soapy"), "{open}");
}

/// Stops the threads of this name, and lets them go on. With a `fault`, `/healthz` must name it.
fn freeze(threads: &str, fault: Option<&str>) {
    let service = Service::start(Folder::new(&format!("{DEMO}{HTTP}")));
    service.wait_for_metric("ozyd_samples_total{source=\"hf\"}", 1.0);
    let mut freezer = Command::new("python3");
    freezer.args(["-c", include_str!("freeze.py"), &service.daemon.id().to_string(), threads]);
    let mut freezer = freezer.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    freezer.stdout.take().unwrap().read_exact(&mut [0]).unwrap();
    if fault.is_some() {
        let frozen = Instant::now();
        // These may have to wait for the frozen thread.
        let _scrapes =
            ["/metrics", "/api/status"].repeat(2).into_iter().map(|path| service.ask(path, "")).collect::<Vec<_>>();
        service.wait_for_health(fault);
        println!("{threads}: named after {:.2?}", frozen.elapsed());
        assert!(frozen.elapsed() < Duration::from_secs(5));
    }
    let is_unfed = || service.message("WATCHDOG=1", Some(Instant::now() - Duration::from_secs(2))).is_none();
    eventually("the watchdog to go unfed", || is_unfed().then_some(()));

    // Waiting closes its input.
    assert!(freezer.wait().unwrap().success());
    service.wait_for_health(None);
    service.wait_for_message("WATCHDOG=1", Some(Instant::now()));
}

#[test]
#[ignore = "needs Python, and root to stop another process's threads"]
fn a_frozen_thread_is_named_within_five_seconds_and_starves_the_watchdog() {
    thread::scope(|scope| {
        for stage in ["source", "engine", "dispatch"] {
            scope.spawn(move || freeze(stage, Some(&format!("source.hf {stage} stalled"))));
        }
        freeze("outputs", None);
    });
}

#[test]
fn systemd_and_the_metrics_hear_of_each_reload_and_a_source_that_leaves_is_no_fault() {
    let service = Service::start(Folder::new(&format!("{DEMO}{HTTP}")));
    for (config, result) in [("[source", "refused"), (&format!("{}{HTTP}", DEMO.replace("hf", "new")), "applied")] {
        let asked = Some(Instant::now());
        service.folder.write("ozyd.toml", config);
        service.daemon.signal("HUP");
        assert!(service.wait_for_message("RELOADING=1\n", asked).contains("MONOTONIC_USEC="));
        service.wait_for_message("READY=1", asked);
        assert_eq!(service.metric(&format!("ozyd_reloads_total{{result=\"{result}\"}}")), 1.0);
    }
    service.wait_for_message("STATUS=healthy; new running", None);
    service.wait_for_health(None);
    assert!(!service.get_with("/metrics", "").1.contains("\"hf\""));
}
