//! The demo, `check`, exit codes, and the slips that a newcomer makes.

use std::net::TcpListener;

use crate::support::{Client, Daemon, Folder, level_dbfs, text};

const DEMO: &str = "[source.hf]\ntype = 'demo'\n[chain.a]\nfrequency = '7.074 MHz'\n";

#[test]
fn with_no_file_the_demo_runs_and_says_how_to_connect() {
    let folder = Folder::new("");
    let mut daemon = Daemon::spawn(&mut folder.command("run"));
    daemon.wait_for("Ctrl-C ends the demo");
    let address = daemon.address("chain.broadcast");
    assert!(address.ip().is_loopback() && daemon.log().contains(&format!("ozyd cat {address}")));
    let carrier = level_dbfs(&Client::connect(address).samples(12_000).values, 0.0, 48_000.0);
    assert!((-47.0..-39.0).contains(&carrier), "{carrier} dBFS");
    assert_eq!(daemon.stop("INT"), Some(0));
}

#[test]
fn check_prints_the_plan_and_touches_nothing() {
    let folder = Folder::new(&format!("backend = 'cuda'\n{DEMO}output = {{ type = 'file', path = 'out/a.cs16' }}"));
    let plan = text(&folder.ozyd("check ozyd.toml --backend CPU", 0).stdout);
    for expected in ["backend cpu", "7.074 MHz on hf rx1", "20.00 ms block + 3.33 ms filter", "file out/a.cs16, cs16"] {
        assert!(plan.contains(expected), "{expected} is not in:\n{plan}");
    }
    assert!(!folder.path("out").exists());
}

#[test]
fn backend_is_in_the_help_of_the_commands_that_use_it_and_may_stand_before_them() {
    let folder = Folder::new(&format!("backend = 'cuda'\n{DEMO}"));
    let shows_it = |command: &&str| text(&folder.ozyd(&format!("{command} --help"), 0).stdout).contains("--backend");
    assert!(["run", "check", "process", "bench", "selftest"].iter().all(shows_it));
    assert!(!["reload", "cat", "status", "devices", "sim", "completions", "man-pages"].iter().any(shows_it));
    assert!(text(&folder.ozyd("--backend cpu check ozyd.toml", 0).stdout).contains("backend cpu"));
}

#[test]
fn bad_usage_and_a_bad_configuration_exit_with_2() {
    let folder = Folder::new(&format!("{DEMO}sample_rte = 8000"));
    for command in ["run", "check", "process"] {
        let message = text(&folder.ozyd(&format!("{command} ozyd.toml"), 2).stderr);
        assert!(message.starts_with("error: ozyd.toml:5:1: unknown key `sample_rte`"), "{message}");
    }
    folder.ozyd("run absent.toml", 2);
    folder.ozyd("run --backend opencl", 2);
    assert!(text(&Folder::new(DEMO).ozyd("process ozyd.toml", 2).stderr).contains("source.hf never ends"));
}

#[test]
fn a_port_that_another_program_has_exits_with_1_and_leaves_no_file() {
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = taken.local_addr().unwrap();
    let outputs = format!("output = [{{ type = 'file', path = 'a.cf32' }}, {{ type = 'tcp', listen = '{address}' }}]");
    let folder = Folder::new(&format!("{DEMO}{outputs}"));
    assert!(text(&folder.ozyd("run ozyd.toml", 1).stderr).contains(&format!("chain.a cannot listen on {address}")));
    assert!(!folder.path("a.cf32").exists());
}

#[test]
fn a_recording_in_place_of_the_configuration_is_told_where_it_belongs() {
    let folder = Folder::new("");
    for bytes in [100, 9 << 20] {
        folder.write("band.cu8", vec![0x80; bytes]);
        assert!(text(&folder.ozyd("process band.cu8", 2).stderr).contains("if it is a recording"));
    }
}

#[test]
fn cat_says_that_the_http_server_needs_a_frequency() {
    let folder = Folder::new(&format!("{DEMO}[server.http]\nlisten = 0\nhandshake_timeout = '0.2 s'"));
    let daemon = folder.run();
    let address = daemon.wait_for("server.http: listening on ");
    for mistaken in [address.clone(), format!("http://{address}/"), "7.15M".into()] {
        assert!(text(&folder.ozyd(&format!("cat {mistaken}"), 1).stderr).contains("--frequency"), "{mistaken}");
    }
}

#[test]
fn cat_says_that_it_is_waiting_and_then_takes_what_comes() {
    let spectrum = "[spectrum.s]\nbins = 16\ninterval = '4 s'\noutput = { type = 'tcp', listen = 0 }";
    let (folder, silent) = (Folder::new(&format!("{DEMO}{spectrum}")), TcpListener::bind("127.0.0.1:0").unwrap());
    let daemon = folder.run();
    let cat = |arguments: String| Daemon::spawn(&mut folder.command(&format!("cat {arguments}")));
    let mut slow = cat(format!("{} --duration 4s", daemon.address("spectrum.s")));
    for waiting in [cat(silent.local_addr().unwrap().to_string()), cat("--udp 0".into())] {
        waiting.wait_for("nothing has come");
    }
    assert_eq!(slow.wait(), Some(0));
    assert!(slow.log().lines().any(|row| row.split(", ").count() == 6 + 16));
}

#[test]
fn check_measures_the_engine_and_the_demodulators() {
    let folder = Folder::new("[source.hf]\ntype = 'demo'\n[chain.a]\nfrequency = '7.1 MHz'\nmode = 'fm'");
    let plan = text(&folder.ozyd("check --measure ozyd.toml", 0).stdout);
    for part in ["  engine ", "  demodulators "] {
        let percent: f64 = plan.split_once(part).unwrap().1.split('%').next().unwrap().trim().parse().unwrap();
        assert!(percent > 0.0, "{plan}");
    }
    assert!(plan.contains("it fits"), "{plan}");
}
