//! SIGTERM in awkward states. The daemon gives up by itself before two seconds are over, and then exits with 1, so an
//! exit code of 0 says both that it was in time and that all was closed.

use std::fs::{self, File};
use std::time::Instant;

use super::*;
use crate::support::is_running;

const WAV: &str = "{ type = 'file', path = 'a.wav' }";

#[track_caller]
pub fn terminate(daemon: &mut Daemon, state: &str) {
    let started = Instant::now();
    assert_eq!(daemon.stop("TERM"), Some(0), "{state}");
    println!("{state}: {} ms", started.elapsed().as_millis());
}

fn make_pipe(folder: &Folder, name: &str) {
    fs::remove_file(folder.path(name)).ok();
    assert!(Command::new("mkfifo").arg(folder.path(name)).status().unwrap().success());
}

#[track_caller]
fn assert_whole(station: &Station, follower: &mut Follower) {
    follower.follow_to_the_end();
    let wav = hound::WavReader::open(station.folder.path("a.wav")).unwrap().into_samples::<f32>();
    let recorded: Vec<_> = wav.map(Result::unwrap).collect();
    assert!(recorded[2 * follower.frames[0].header.index as usize..] == follower.values());
}

#[test]
fn with_no_radio() {
    let silent = std::net::UdpSocket::bind("127.0.0.1:0").unwrap();
    let source = format!("[source.hf]\ntype = 'hpsdr'\naddress = '{}'\n", silent.local_addr().unwrap());
    let mut station = Station::start(&format!("{source}{}", chain("a", "7.1M", WAV)));
    station.daemon.wait_for("no radio answers");
    terminate(&mut station.daemon, "no radio");
}

#[test]
fn with_stuck_clients_and_stuck_programs() {
    let (sim, address) = simulate("--tone 7.1015M");
    let stuck = "['sh', '-c', 'trap \"\" TERM HUP; sleep 600 & echo pids $$ $! >&2; wait']";
    let outputs = format!(
        "{TCP}, {WAV}, {{ type = 'exec', command = {stuck} }}, {{ type = 'file', path = '%M%S%3f.wav', every = 0.1, then = {stuck} }}"
    );
    let mut station = Station::start(&format!(
        "{HTTP}[source.hf]\ntype = 'hpsdr'\naddress = '{address}'\ncenter = 7.1e6\n{}source = 'hf'\n\
         {}source = 'hf'\nsample_rate = 300000\n\
         [source.b]\ntype = 'command'\ncommand = {stuck}\nformat = 'cs16'\nsample_rate = 48000\ncenter = 0",
        chain("a", "7.101M", &outputs),
        chain("fast", "7.1M", TCP),
    ));
    let mut follower = station.listen("chain.a");
    let _stuck = [
        station.connect("chain.fast: tcp on "),
        station.get("/api/stream?frequency=7100000&sample_rate=300000&framing=framed"),
    ];
    let pids = eventually("three programs", || {
        let log = station.daemon.log();
        let pids = log.lines().filter_map(|line| line.split_once(": pids ")).flat_map(|(_, pids)| pids.split(' '));
        Some(pids.map(String::from).collect::<Vec<_>>()).filter(|pids| pids.len() >= 6)
    });
    // By now they have been sent more than the kernel holds for them.
    follower.until(|frame| frame.header.index > 4 * 12_000);
    // The `exec` program never took its samples.
    assert_eq!(station.daemon.stop("TERM"), Some(1));
    assert!(station.daemon.log().contains("the stop dropped"));
    assert_whole(&station, &mut follower);
    sim.wait_for("stopped");
    eventually("the children to end", || (!pids.iter().any(|pid| is_running(pid))).then_some(()));
}

#[test]
fn while_the_file_is_read_at_the_start_or_in_a_reload() {
    let mut station = Station::start(&format!("{DEMO}{}", chain("a", "7.101M", &format!("{TCP}, {WAV}"))));
    let mut follower = station.listen("chain.a");
    make_pipe(&station.folder, "ozyd.toml");
    station.daemon.signal("HUP");
    // This returns once the daemon has the other end, from which it then reads for ever.
    let pipe = station.folder.path("ozyd.toml");
    let hold = || File::create(&pipe).unwrap();
    let held = hold();
    follower.catch_up();
    terminate(&mut station.daemon, "mid-reload, reading the file");

    drop(held);
    let mut starting = Daemon::spawn(&mut station.folder.command("run ozyd.toml"));
    let _held = hold();
    starting.signal("HUP");
    terminate(&mut starting, "mid-start");
    assert_whole(&station, &mut follower);
}

#[test]
fn at_any_moment_of_a_restart() {
    for delay in [0, 10, 30, 60, 120] {
        let (sim, address) = simulate("--tone 7.1015M");
        let config = |gain| {
            let source =
                format!("[source.hf]\ntype = 'hpsdr'\naddress = '{address}'\nsample_rate = '48k'\ngain_db = {gain}\n");
            format!("{source}{}", chain("a", "7.101M", &format!("{TCP}, {WAV}")))
        };
        let mut station = Station::start(&config(0));
        let mut follower = station.listen("chain.a");
        station.folder.write("ozyd.toml", config(-7));
        station.daemon.signal("HUP");
        std::thread::sleep(std::time::Duration::from_millis(delay));
        terminate(&mut station.daemon, &format!("{delay} ms into a restart"));
        assert_whole(&station, &mut follower);
        eventually("the radio to stop", || sim.log().trim_end().ends_with("stopped").then_some(()));
    }
}

#[test]
fn with_a_decoder_whose_helper_has_gone_off_with_its_pipes() {
    let output = "{ type = 'exec', command = ['sh', '-c', 'setsid sh -c \"echo away; sleep 5\" & cat > /dev/null'] }";
    let mut station = Station::start(&format!("{DEMO}{}", chain("a", "7.101M", output)));
    station.daemon.wait_for("sh: away");
    terminate(&mut station.daemon, "a decoder's pipes held open");
}

#[test]
fn with_a_disk_that_never_answers_it_ends_all_the_same_and_says_so() {
    let outputs = format!("{TCP}, {WAV}, {{ type = 'file', path = '%H.cf32', every = '1 h', keep = '1 d' }}");
    let folder = Folder::new(&format!("{DEMO}{}", chain("a", "7.101M", &outputs)));
    // The output's first read of its list of files hangs on this.
    fs::create_dir(folder.path(".ozyd")).unwrap();
    make_pipe(&folder, ".ozyd/%H.cf32.files");
    let mut station = Station::run(folder);
    let (mut follower, _held) = (station.listen("chain.a"), File::create(station.folder.path(".ozyd/%H.cf32.files")));
    let started = Instant::now();
    assert_eq!(station.daemon.stop("TERM"), Some(1));
    println!("a disk that never answers: {} ms", started.elapsed().as_millis());
    assert!(station.daemon.log().contains("did not stop in time"));
    assert_whole(&station, &mut follower);
}
