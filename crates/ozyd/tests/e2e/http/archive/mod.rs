//! History on disk: replays from it, its disk's troubles, and processing it again.

mod disk;
mod folders;
mod live;

use std::f64::consts::TAU;
use std::path::PathBuf;

use jiff::{SignedDuration, Timestamp};
use ozyd_dsp::Complex64;
use ozyd_protocols::Format;
use ozyd_protocols::frame::Flags;
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};

use super::Server;
use super::rewind::joined;
use crate::support::{Folder, Received, cf32, text};

const NIGHT: &str = "2026-03-01T23:58:30Z";
const RATE: f64 = 8000.0;
const SECONDS: usize = 200;
const CHAIN: &str = "frequency=7100500&sample_rate=2000";
const ARCHIVE: &str = "[source.hf.archive]\npath = 'archive'\nmin_free = 0\nkeep_overview = 0";

fn at(seconds: f64) -> Timestamp {
    NIGHT.parse::<Timestamp>().unwrap() + SignedDuration::from_secs_f64(seconds)
}

/// Around 7.1 MHz: noise, and -20 dBFS that sweeps up from 7.1002 MHz by 3 Hz a second, so that no two moments are alike.
fn night() -> Vec<u8> {
    let mut random = SmallRng::seed_from_u64(17);
    cf32((0..SECONDS * RATE as usize).map(|n| {
        let (time, mut noise) = (n as f64 / RATE, || random.random_range(-1e-3..1e-3));
        Complex64::from_polar(0.1, TAU * (200.0 + 1.5 * time) * time) + Complex64::new(noise(), noise())
    }))
}

/// A folder whose archive `ozyd process` has filled with [`night`], across midnight. `all.cf32` is [`CHAIN`] from that run.
fn filled(keys: &str) -> Folder {
    let folder = Folder::new(&format!(
        "[source.hf]\ntype = 'demo'\nsample_rate = 48000\ncenter = '14.1 MHz'\n{ARCHIVE}\n[server.http]\nlisten = 0"
    ));
    let source =
        format!("type = 'file'\npath = 'night.cf32'\nsample_rate = {RATE}\ncenter = '7.1 MHz'\nstart_time = {NIGHT}");
    let chain = "frequency = 7100500\nsample_rate = 2000\noutput = { type = 'file', path = 'all.cf32', min_free = 0 }";
    folder.write("night.cf32", night());
    folder.write("fill.toml", format!("[source.hf]\n{source}\n{ARCHIVE}\n{keys}\n[chain.a]\n{chain}"));
    folder.ozyd("process fill.toml", 0);
    folder
}

/// The files of samples, the oldest first.
fn recordings(folder: &Folder) -> Vec<PathBuf> {
    let files = walkdir::WalkDir::new(folder.path("archive/input")).sort_by_file_name().into_iter().flatten();
    files.map(|file| file.into_path()).filter(|path| path.extension().is_some_and(|it| it == "sigmf-data")).collect()
}

fn floats(bytes: &[u8]) -> Vec<f32> {
    Format::F32.numbers(bytes).collect()
}

#[track_caller]
fn assert_same(values: &[f32], expected: &[f32]) {
    let worst = values.iter().zip(&expected[..values.len()]).map(|(a, b)| (a - b).abs()).fold(0.0, f32::max);
    assert!(!values.is_empty() && worst < 1e-7, "{worst} beside a tone of 0.1");
}

impl Server {
    fn night(&self, start: f64, duration: f64) -> Vec<Received> {
        self.frames(&format!("{CHAIN}&start={}&duration={duration}", at(start)))
    }

    fn held(&self) -> Vec<[Timestamp; 2]> {
        let held: Vec<[String; 2]> = serde_json::from_value(self.status()["sources"]["hf"]["held"].clone()).unwrap();
        held.iter().map(|times| times.each_ref().map(|time| time.parse().unwrap())).collect()
    }
}

#[test]
fn any_moment_that_process_stored_is_what_its_chain_gave_then() {
    let server = Server::run(filled(""));
    assert_eq!(
        recordings(&server.folder)[..4].iter().map(|path| path.file_stem().unwrap()).collect::<Vec<_>>(),
        ["20260301T235830.000Z", "20260301T235900.000Z", "20260302T000000.000Z", "20260302T000100.000Z"]
    );
    assert_eq!(server.status()["sources"]["hf"]["oldest"], NIGHT);
    assert_eq!(server.held()[0], [at(0.0), at(200.0)]);

    let all_along = floats(&server.folder.read("all.cf32"));
    for (start, duration) in [(0.0, 1.0), (29.5, 62.0), (133.3335, 0.5), (195.0, 4.9)] {
        let frames = server.night(start, duration);
        let (first, values) = joined(&frames);
        assert_eq!((first, frames[0].header.utc), ((start * 2000.0_f64).round() as usize, at(start)));
        assert_same(&values, &all_along[2 * first..]);
    }
    // The sweep's phase, from its formula.
    let (time, values) = (100.25, joined(&server.night(100.25, 0.1)).1);
    let expected = Complex64::from_polar(0.1, TAU * (200.0 + 1.5 * time - 500.0) * time);
    assert!((Complex64::new(values[0].into(), values[1].into()) - expected).norm() < 2e-3);

    let cat = format!("cat {} -f 7100500 --sample-rate 2000 --start {} --duration 2s", server.address, at(89.0));
    assert_same(&floats(&server.folder.ozyd(&cat, 0).stdout), &all_along[4000 * 89..]);
    let rows =
        server.frames(&format!("mode=view&frequency=7100500&span=1000&pixels=100&start={}&duration=1", at(150.0)));
    let loudest = (0..100).max_by(|&a, &b| rows[3].values[a].total_cmp(&rows[3].values[b]));
    // At 651 Hz, it lies between the bins of two pixels.
    assert!(rows[0].header.utc == at(150.0) && matches!(loudest, Some(65 | 66)), "{loudest:?}");

    let refuses = |keys: String, cause| server.assert_refuses(&format!("/api/stream?{keys}"), &[], 400, cause);
    refuses(format!("{CHAIN}&start={}", at(-2.0)), "the oldest time held is 2026-03-01T23:58:30");
    refuses(
        format!("frequency=14100000&start={}", at(5.0)),
        "at that time, no receiver covers 14.1 MHz; rx1 covers 7.09",
    );
}

#[test]
fn months_in_which_nothing_is_held_are_an_outage_on_the_way_to_the_present() {
    let folder = filled("");
    folder.write("ozyd.toml", text(&folder.read("ozyd.toml")).replace("14.1 MHz", "7.1 MHz"));
    let server = Server::run(folder);
    server.wait_until(1.0);
    let began = server.held()[1][0];
    for (start, stored) in [(199.0, 2000), (5000.0, 0)] {
        let frames = server.night(start, 1.5);
        let (then, now) = frames.split_at(frames.partition_point(|frame| frame.header.utc < at(200.0)));
        assert_eq!(then.iter().map(|frame| frame.values.len() / 2).sum::<usize>(), stored);
        let (first, seconds) = (now[0].header, began.duration_since(at(start)).as_secs_f64());
        let index = then.first().map_or(0, |frame| frame.header.index) as f64 + 2000.0 * seconds;
        assert!(first.utc == began && (first.index as f64 - index).abs() <= 1.0, "{first:?}");
        assert!(first.flags.contains(Flags::PHASE_BREAK));
    }
    let bare = |start| floats(&server.get(&format!("/api/stream?{CHAIN}&start={start}&duration=20"), &[]).1);
    let (heard, silence) = (bare(at(199.0)), bare(at(5000.0)));
    assert_same(&heard[..3000], &floats(&server.folder.read("all.cf32"))[4000 * 199..]);
    assert_eq!((&heard[4000..], &silence[..]), (&[0.0; 76_000][..], &[0.0; 80_000][..]));
}

#[test]
fn damage_costs_only_its_own_stretch_and_the_index_is_made_again() {
    let folder = filled("");
    let (files, all_along) = (recordings(&folder), floats(&folder.read("all.cf32")));
    std::fs::File::options().write(true).open(&files[0]).unwrap().set_len(8 * 8000 * 25 + 3).unwrap();
    std::fs::write(files[2].with_extension("sigmf-meta"), "{\"global\": ").unwrap();
    let mut server = Server::run(folder);
    for said in ["has been cut short", "its metadata is damaged"] {
        let frames = server.night(20.0, 100.0);
        let mut heard = Vec::new();
        for frame in frames.iter().filter(|frame| !frame.header.flags.contains(Flags::GAP)) {
            let (index, second) = (frame.header.index as usize, frame.header.index as f64 / 2000.0);
            assert_eq!(frame.header.utc, at(second));
            if [25.0, 30.0, 90.0, 150.0].iter().all(|edge| (second - edge).abs() > 0.2) {
                assert_same(&frame.values, &all_along[2 * index..]);
            }
            heard.push(second as usize);
        }
        heard.dedup();
        assert_eq!(heard[..75], Vec::from_iter((20..25).chain(30..90).chain(150..160)));
        server.daemon.wait_for(said);

        assert_eq!(server.daemon.stop("TERM"), Some(0));
        server.folder.write("archive/input/index.sqlite", [7; 5000]);
        server = Server::run(server.folder);
        crate::support::eventually("the index", || (server.held().len() > 3).then_some(()));
        assert_eq!(server.held()[..3], [[at(0.0), at(25.0)], [at(30.0), at(90.0)], [at(150.0), at(200.0)]]);
    }
}

#[test]
fn keep_removes_the_oldest_and_nothing_is_overwritten_unasked() {
    let names = |folder: &Folder| {
        Vec::from_iter(recordings(folder).iter().map(|path| text(&path.file_stem().unwrap().as_encoded_bytes()[9..15])))
    };
    assert_eq!(names(&filled("keep = '1 min'")), ["000000", "000100"]);
    let folder = filled("keep = '12 MB'");
    assert_eq!(names(&folder), ["235900", "000000", "000100"]);

    std::fs::remove_file(folder.path("all.cf32")).unwrap();
    folder.write("archive/input/2026-03-01/mine.txt", "not ozyd's");
    folder.write("fill.toml", text(&folder.read("fill.toml")).replace("12 MB", "1 GB"));
    assert!(text(&folder.ozyd("process fill.toml", 1).stderr).contains("235900.000Z.sigmf-data: the file exists"));
    folder.write("fill.toml", text(&folder.read("fill.toml")).replace("1 GB", "4 MB"));
    folder.ozyd("process fill.toml --force", 0);
    assert_eq!(
        (names(&folder), folder.names("archive/input/2026-03-01")),
        (vec!["000100".into()], vec!["mine.txt".into()])
    );
}

#[test]
fn check_says_what_it_takes_and_refuses_what_would_destroy_it() {
    let check = |keys: &str, code| {
        let folder = Folder::new(&format!("[source.hf]\ntype = 'demo'\n[source.hf.archive]\npath = 'a'\n{keys}"));
        let output = folder.ozyd("check ozyd.toml", code);
        assert!(!folder.path("a").exists());
        text(&[output.stdout, output.stderr].concat())
    };
    let plan = check("keep = '2 h'", 0);
    assert!(plan.contains("GB a day; `keep` holds 2.0 h of it") && plan.contains("free, and lasts for"), "{plan}");
    assert!(check("keep = '9000 d'", 0).contains("so only that much is kept"));
    for (keys, cause) in [
        ("keep = 12", "has no unit"),
        ("keep_overview = 365", "has no unit"),
        ("keep = '10 s'", "an age from 60s"),
        ("keep = '1 MB'", "no room for one finished file"),
        ("keep = 0\nkeep_overview = 0", "would hold nothing"),
        ("[source.b]\ntype = 'demo'\narchive = { path = './a/' }", "already the archive of source.hf"),
    ] {
        assert!(check(keys, 2).contains(cause), "{keys}");
    }
}
