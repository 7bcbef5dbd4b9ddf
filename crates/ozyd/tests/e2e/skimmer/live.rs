//! A skimmer in real time, with a script for a decoder.

use std::time::Duration;

use jiff::Timestamp;
use ozyd_spots::{Daylight, Locator, Sun};

use super::rig::*;
use crate::support::{Daemon, is_running, text};

fn live(skimmers: &str, script: &str) -> Rig {
    Rig::new(&format!("decoders = 1\n{NOISE}loop = true\n{skimmers}{HTTP}"), script).with_noise(48_000)
}

/// The milliseconds from each spot's slot to the next's.
fn steps(rig: &Rig, filters: &str) -> Vec<i64> {
    let spots = rig.spots(filters);
    let times =
        Vec::from_iter(column(&spots, "time").iter().map(|it| it.parse::<Timestamp>().unwrap().as_millisecond()));
    times.windows(2).map(|pair| pair[1] - pair[0]).collect()
}

pub fn a_hung_decoder_costs_its_own_slot_and_a_wrong_clock_shows() {
    let script = "mkdir $here/once && echo $$ >$here/hung && exec sleep 999
        for n in $(seq 9); do echo \"000000 -10  1.$n 1000 +  CQ K${n}ABC FN42\"; done";
    let rig = live("[skimmer.all]\nmodes = 'ft4'\nbands = '20m'\ntimeout = '30 s'", script);
    let mut daemon = rig.run();
    wait_for_fault(&daemon, "the host's clock is 1.5 s fast");
    let hung = text(&rig.folder.read("hung"));
    assert!(is_running(hung.trim()));
    wait_for_fault(&daemon, "a decoder has just failed or timed out");
    let steps = steps(&rig, "--call K1ABC");
    assert!(!is_running(hung.trim()) && steps.len() >= 2 && steps.iter().all(|&step| step == 7500), "{steps:?}");
    let metrics = get(&daemon, "/metrics");
    let labels = "source=\"hf\",band=\"20m\",mode=\"ft4\"";
    for series in [
        format!("slots_total{{{labels},result=\"failed\"}} 1\n"),
        format!("band_noise_dbfs_per_hertz{{{labels}}} -48."),
    ] {
        assert!(metrics.contains(&series), "{series}\n{metrics}");
    }
    assert_eq!(daemon.stop("TERM"), Some(0));
}

pub fn slow_decoders_search_less_deeply_and_skip_nothing() {
    let skimmers = ["a", "b", "c"].map(|name| format!("[skimmer.{name}]\nmodes = 'ft4'\nbands = '20m'\n")).concat();
    let rig = live(&skimmers, &format!("case $* in *-d\\ 3*) sleep 6; esac\n{ONE_CQ}"));
    let daemon = rig.run();
    wait_for_fault(&daemon, "the decoders cannot keep up, so they search less deeply");
    within(120, "eight slots of each", || rig.runs().len() >= 24);
    let full = rig.runs().iter().filter(|run| run.contains("-d 3")).count();
    assert!((6..18).contains(&full), "{:#?}", rig.runs());
    assert!(get(&daemon, "/metrics").contains("result=\"skipped\"} 0\n"));
    assert!(steps(&rig, "").iter().all(|&step| step == 7500));
}

pub fn a_receiver_moves_with_the_sun_and_the_band_that_stays_loses_nothing() {
    let step = Duration::from_secs(15);
    let sunset = Timestamp::from_second((Timestamp::now().as_second() / 15 + 4) * 15).unwrap();
    let on_the_equator = (0..43_200u32).map(|n| {
        let letter = |first: u8, count: u32| char::from(first + count as u8);
        format!("{}J{}0{}a{}0", letter(b'A', n / 2400), n / 240 % 10, letter(b'a', n / 10 % 24), n % 10)
    });
    let sets_then = |locator: &String| {
        let sun = Sun { position: Locator::parse(locator).unwrap().position(), step };
        [sunset - step, sunset].map(|time| sun.daylight(time)) == [Daylight::Day, Daylight::Night]
    };
    let locator = on_the_equator.into_iter().find(sets_then).unwrap();

    let sim = Daemon::simulator("--board anan-10e --tone 7.075M --tone 14.075M,3 --tone 21.075M");
    let radio =
        format!("type = 'hpsdr'\naddress = '{}'\nboard = 'anan-10e'\nsample_rate = 48000", sim.wait_for("listens on "));
    let skimmer = "[skimmer.all]\nmodes = 'ft8'\nday = ['20m', '15m']\nnight = ['20m', '40m']";
    let rig = Rig::new(&format!("[station]\nlocator = '{locator}'\n[source.hf]\n{radio}\n{skimmer}{HTTP}"), ONE_CQ);
    let daemon = rig.run();
    // An edit that has not been reloaded must not apply.
    rig.folder.write("ozyd.toml", "nonsense");
    within(150, "two slots of the night", || rig.spots("--band 40m").len() >= 2);
    let [day, night] = ["15m", "40m"].map(|band| rig.spots(&format!("--band {band}")));
    assert_eq!([&day.last().unwrap()["time"], &night[0]["time"]], [&(sunset - step).to_string(), &sunset.to_string()]);
    let steps = steps(&rig, "--band 20m");
    assert!(steps.len() >= 3 && steps.iter().all(|&step| step == 15_000), "{steps:?}");
    assert!(!daemon.log().contains("restart"));
    assert!(!get(&daemon, "/api/bands?band=20m").contains("\"overloaded_slots\":0"));
}
