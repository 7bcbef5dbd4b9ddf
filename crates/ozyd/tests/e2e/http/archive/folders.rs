//! `ozyd process` over an archive, or another folder of recordings.

use std::fs;

use ozyd_formats::read::read_sigmf;
use ozyd_formats::sigmf::SampleEvent;

use super::{ARCHIVE, RATE, assert_same, at, filled, floats, night, recordings};
use crate::support::{Folder, text};

/// At 500 Hz from the centre, so its phase is the same from any whole second.
const CHAIN: &str =
    "[chain.a]\nfrequency = 7100500\nsample_rate = 2000\noutput = { type = 'file', path = 'out.sigmf', min_free = 0 }";

/// The chain's samples, which must be those of `all.cf32` from `start` on, but for its ends and its `gaps`.
#[track_caller]
fn assert_part_of_the_night(folder: &Folder, start: usize, seconds: usize, gaps: &[(usize, usize)]) {
    let (values, all_along) = (floats(&folder.read("out.sigmf-data")), floats(&folder.read("all.cf32")));
    let stated = read_sigmf(&folder.read("out.sigmf-meta")).unwrap();
    assert_eq!((stated.captures[0].utc, values.len()), (Some(at(start as f64)), 4000 * seconds));
    let found = stated.events.iter().filter(|(_, event)| *event == SampleEvent::Gap);
    let found = found.map(|(samples, _)| (start + samples.start as usize / 2000, start + samples.end as usize / 2000));
    assert_eq!(Vec::from_iter(found), gaps);
    let edges = Vec::from_iter(
        [start].into_iter().chain(gaps.iter().flat_map(|&(from, to)| [from, to])).chain([start + seconds]),
    );
    for ends in edges.chunks(2) {
        let [from, to] = [4000 * ends[0] + 400, 4000 * ends[1] - 400];
        let worst =
            values[from - 4000 * start..to - 4000 * start].iter().zip(&all_along[from..]).map(|(a, b)| (a - b).abs());
        assert!(worst.fold(0.0, f32::max) < 1e-6, "from {} s", ends[0]);
    }
}

#[test]
fn a_stations_own_configuration_goes_over_its_archive_between_two_times() {
    let folder = filled("");
    let before = recordings(&folder);
    folder.write("ozyd.toml", format!("{}\n{CHAIN}", text(&folder.read("ozyd.toml")).replace("14.1 MHz", "7.11 MHz")));
    assert!(text(&folder.ozyd("process ozyd.toml", 2).stderr).contains("--from"));
    folder.ozyd("process ozyd.toml --from 2026-03-01T23:58:50 --to 2026-03-02T00:00:45Z", 0);
    assert_part_of_the_night(&folder, 20, 115, &[]);
    folder.ozyd("process ozyd.toml --to 2026-03-03 --force", 0);
    assert_same(&floats(&folder.read("all.cf32")), &floats(&folder.read("out.sigmf-data")));
    assert_eq!(recordings(&folder), before);

    fs::File::options().write(true).open(&before[1]).unwrap().set_len(8 * 8000 * 55).unwrap();
    folder.ozyd("process ozyd.toml --from 2026-03-01T23:59:00 --force", 0);
    assert_part_of_the_night(&folder, 30, 170, &[(85, 90)]);
    for (times, cause) in [
        ("--from 1h", "its recordings lie between 2026-03-01T23:58:30Z and 2026-03-02T00:01:50Z"),
        ("--from 2026-03-02 --to 2026-03-01", "is not after"),
        ("--from tonight", "write a time ago"),
    ] {
        assert!(text(&folder.ozyd(&format!("process ozyd.toml {times}"), 2).stderr).contains(cause), "{times}");
    }
}

/// As by a skimmer's `day` and `night`: one receiver stays, and the other is on another band from 30 s to 70 s.
#[test]
fn one_run_goes_over_an_archive_whose_receiver_was_moved() {
    let (folder, samples) = (filled(""), night());
    fs::remove_dir_all(folder.path("archive")).unwrap();
    for (from, to, center) in [(0, 30, 7_100_000), (30, 70, 14_075_000), (70, 75, 7_100_000)] {
        let part = samples[8 * RATE as usize * from..8 * RATE as usize * to].chunks(8);
        folder.write("part.cf32", Vec::from_iter(part.flat_map(|sample| sample.repeat(2))));
        let source =
            format!("type = 'file'\npath = 'part.cf32'\nsample_rate = {RATE}\nstart_time = {}", at(from as f64));
        folder.write("fill.toml", format!("[source.hf]\n{source}\ncenter = [3600000, {center}]\n{ARCHIVE}"));
        folder.ozyd("process fill.toml", 0);
    }
    let all_along = floats(&folder.read("all.cf32"));
    for (hertz, files) in [
        (3_600_500, &[("", 0.0, 75.0)][..]),
        (7_100_500, &[("", 0.0, 30.0), ("2_", 70.0, 75.0)]),
        (14_075_500, &[("", 30.0, 70.0)]),
    ] {
        let chain = CHAIN.replace("7100500", &hertz.to_string()).replace("out.", "{frequency}.");
        folder.write("ozyd.toml", format!("[source.hf]\ntype = 'hpsdr'\n{ARCHIVE}\n{chain}"));
        let log = text(&folder.ozyd("process ozyd.toml --to 2026-03-03", 0).stderr);
        assert!(log.contains("rx2 is mostly at 14.075 MHz, but at 7.1 MHz between 2026-03-01T23:58:30Z"), "{log}");
        for (prefix, from, to) in files {
            let read = |part| folder.read(&format!("{prefix}{hertz}.sigmf-{part}"));
            let (utc, values) = (read_sigmf(&read("meta")).unwrap().captures[0].utc.unwrap(), floats(&read("data")));
            let start = utc.duration_since(at(0.0)).as_secs_f64();
            let end = start + values.len() as f64 / 4000.0;
            assert!((0.0..0.1).contains(&(start - from)) && (0.0..0.1).contains(&(to - end)), "{start} to {end}");
            let expected = &all_along[(4000.0 * start).round() as usize..];
            let errors = values[..values.len() - 400].iter().zip(expected).map(|(a, b)| (a - b).abs());
            assert!(errors.fold(0.0, f32::max) < 1e-6, "{hertz} Hz from {from} s");
        }
    }
}

#[test]
fn another_programs_recordings_play_as_one_with_what_is_missing_marked() {
    let (folder, samples) = (filled(""), night());
    fs::create_dir(folder.path("gqrx")).unwrap();
    let write = |from: usize, to: usize, center: u32| {
        let name = format!("gqrx/gqrx_{}_{center}_8000_fc.raw", at(from as f64).strftime("%Y%m%d_%H%M%S"));
        folder.write(&name, &samples[8 * RATE as usize * from..8 * RATE as usize * to]);
    };
    // One overlaps the one before it, three seconds are missing, and for four it was on another band.
    for (from, to) in [(10, 20), (20, 31), (29, 40), (43, 50), (54, 100)] {
        write(from, to, 7_100_000);
    }
    write(50, 54, 14_100_000);
    folder.write("gqrx/notes.txt", "the new antenna");
    let source = format!("[source.a]\ntype = 'file'\npath = 'gqrx'\nto = {}", at(95.0));
    folder.write("ozyd.toml", format!("{source}\n{CHAIN}"));
    let log = text(&folder.ozyd("process ozyd.toml", 0).stderr);
    assert!(log.contains("begins 2.000 s before") && log.contains("at 14.1 MHz and 8 kHz is left out"), "{log}");
    assert_part_of_the_night(&folder, 10, 85, &[(40, 43), (50, 54)]);

    folder.write("ozyd.toml", format!("{source}\ncenter = '14.1 MHz'"));
    assert!(text(&folder.ozyd("check ozyd.toml", 0).stdout).contains(&at(50.0).to_string()));
    folder.write("ozyd.toml", format!("{source}\n{}", CHAIN.replace("'out", "'gqrx/out")));
    assert!(text(&folder.ozyd("check ozyd.toml", 2).stderr).contains("would take it for a recording"));
}

#[test]
fn recordings_without_times_play_in_the_order_of_their_numbers() {
    let (folder, samples) = (filled(""), night());
    fs::create_dir(folder.path("parts")).unwrap();
    for (number, part) in samples.chunks(8 * 130_001).enumerate() {
        folder.write(&format!("parts/part{number}.cf32"), part);
    }
    let source = "[source.a]\ntype = 'file'\npath = 'parts'\nsample_rate = 8000\ncenter = '7.1 MHz'";
    folder.write("ozyd.toml", format!("{source}\n{CHAIN}"));
    assert!(text(&folder.ozyd("process ozyd.toml", 2).stderr).contains("have no times"));
    folder.write("ozyd.toml", format!("{source}\nstart_time = {}\n{CHAIN}", at(0.0)));
    folder.ozyd("process ozyd.toml", 0);
    assert_part_of_the_night(&folder, 0, 200, &[]);
}
