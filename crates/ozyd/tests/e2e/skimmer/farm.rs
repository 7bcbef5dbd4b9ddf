//! Workers, through a real NATS server.

use std::process::Command;

use super::rig::*;
use crate::support::{Daemon, Folder, text};

const FT4: &str = "[skimmer.all]\nmodes = 'ft4'\nbands = '20m'\n";

/// Port -1 is any.
fn server(folder: &Folder, port: &str, more: &[&str]) -> (Daemon, String) {
    let mut command = Command::new("nats-server");
    command.env("PATH", std::env::var("PATH").unwrap() + ":/usr/sbin");
    let server =
        Daemon::spawn(command.args(["-js", "-a", "127.0.0.1", "-p", port, "-sd"]).arg(folder.path("nats")).args(more));
    let port = server.wait_for("Listening for client connections on 127.0.0.1:");
    (server, port)
}

fn worker(rig: &Rig, url: &str) -> Daemon {
    let worker = rig.spawn(&format!("worker {url} --decoders 1"));
    worker.wait_for("INFO ready");
    worker
}

pub fn no_slot_is_lost_or_stored_twice_whatever_befalls_workers_and_server() {
    let (workers, storage, empty) = (Rig::new("", &format!("sleep 1\n{ONE_CQ}")), Folder::new(""), Folder::new(""));
    let (mut nats, port) = server(&storage, "-1", &[]);
    let url = format!("nats://127.0.0.1:{port}");
    let rig = Rig::without_decoders(&format!("{NOISE}{NOON}{FT4}[farm]\nnats = '{url}'")).with_noise(40 * 360_000);
    let progress = |what| {
        let before = rig.spots("").len();
        within(60, what, || rig.spots("").len() >= before + 3);
    };
    let (mut first, mut batch) = (worker(&workers, &url), rig.spawn("process ozyd.toml"));
    progress("the first worker");
    first.stop("KILL");
    let frozen = worker(&workers, &url);
    progress("the second worker");
    // Its job is delivered again, and it has a result of its own once it wakes.
    frozen.signal("STOP");
    let _third = worker(&workers, &url);
    (0..3).for_each(|_| progress("the third worker"));
    frozen.signal("CONT");
    // The second time, it has lost its queue.
    for storage in [&storage, &empty] {
        nats.stop("KILL");
        nats = server(storage, &port, &[]).0;
        progress("a restarted server");
    }
    within(120, "the end", || batch.log().contains("stored 40 new spots from 40 slots"));
    assert_eq!(batch.wait(), Some(0));
    let spots = rig.spots("");
    assert!(spots.len() == 40 && column(&spots, "time").windows(2).all(|pair| pair[0] != pair[1]));
}

pub fn half_an_hour_fits_through_a_default_server_with_a_password() {
    let workers = Rig::new("", "echo \"0000 -20  0.0 1460 \\`  $(cksum <$wav)\"");
    let (_nats, port) = server(&workers.folder, "-1", &["--user", "club", "--pass", "open@sesame"]);
    let url = format!("nats://club:open%40sesame@127.0.0.1:{port}");
    assert!(
        text(&workers.ozyd(&format!("worker {}", url.replace("open", "shut")), 1).stderr).contains("refuses the login")
    );

    let source = NOISE.replace("48000", "8000").replace("14.085", "14.096");
    let config = format!("{source}{NOON}{}", FT4.replace("ft4", "fst4w-1800"));
    let (worker, rig) = (worker(&workers, &url), Rig::without_decoders(&format!("{config}[farm]\nnats = '{url}'")));
    let rig = rig.with_noise(1800 * 8000);
    let log =
        text(&rig.ozyd("process ozyd.toml", 0).stderr) + &worker.log() + &text(&rig.ozyd("check ozyd.toml", 0).stdout);
    assert!(!log.contains("sesame"), "{log}");

    workers.folder.write("ozyd.toml", config);
    let workers = workers.with_noise(1800 * 8000);
    workers.ozyd("process ozyd.toml", 0);
    assert_eq!(rig.spots(""), workers.spots(""));
    assert!(column(&rig.spots(""), "message")[0].ends_with(" 43200044"));
}

pub fn the_daemon_decodes_while_no_worker_answers() {
    let workers = Rig::new("", &ONE_CQ.replace("K1ABC", "W9XYZ"));
    let (_nats, port) = server(&workers.folder, "-1", &[]);
    let url = format!("nats://127.0.0.1:{port}");
    let rig = Rig::new(&format!("{NOISE}loop = true\n{FT4}[farm]\nnats = '{url}'{HTTP}"), ONE_CQ).with_noise(48_000);
    let daemon = rig.run();
    let last_is = |call| within(60, call, || column(&rig.spots("--limit 1"), "call") == [call]);
    wait_for_fault(&daemon, "no worker answers");
    last_is("K1ABC");
    let mut worker = worker(&workers, &url);
    last_is("W9XYZ");
    assert!(get(&daemon, "/api/health").contains("\"ok\":true"));
    assert_eq!(worker.stop("TERM"), Some(0));
    last_is("K1ABC");
}
