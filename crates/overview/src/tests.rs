//! The store over long times, with rows made up here. The way from samples to rows is tested in the daemon.

use std::fs;
use std::path::PathBuf;

use jiff::Timestamp;
use ozyd_dsp::Hz;
use ozyd_protocols::frame::{self, Flags};
use tempfile::TempDir;

use super::*;
use crate::period::{DAY, HOUR, MINUTE};
use crate::row::{Facts, Record, Row, power};
use crate::store::{Tuning, Writer};

const BINS: usize = 32;
/// 2025-01-01.
const START: i64 = 20_089 * DAY;
const YEAR: Duration = Duration::from_secs(365 * 86_400);

fn overview(calibration_db: Option<f64>) -> (TempDir, Overview) {
    let folder = tempfile::tempdir().unwrap();
    let overview = Overview::new("hf", folder.path(), calibration_db);
    (folder, overview)
}

fn tuning(receiver: &str, first: i64) -> Tuning {
    Tuning { receiver: receiver.into(), first: Hz::new(first), width: Hz::new(3200), bins: BINS }
}

/// Noise at `db`, with a carrier of -20 dB in bin 0, which makes the steps as coarse as they are on the air.
fn row(time: i64, db: f32) -> Row {
    let peak_db = Vec::from_iter((0..BINS).map(|bin| if bin == 0 { -20.0 } else { db }));
    let period = START + time..START + time + 5000;
    let facts = Facts { period, seconds: 5.0, flags: Flags::empty(), calibration_db: None };
    Row { facts, mean: peak_db.iter().copied().map(power).collect(), peak_db, floor_db: vec![db - 23.0; 2] }
}

/// As one run of the daemon, which is killed after the last.
fn write(overview: &Overview, tuning: &Tuning, rows: impl IntoIterator<Item = Row>) {
    let mut writer = Writer::new(overview, YEAR, 0);
    rows.into_iter().for_each(|row| writer.write(tuning, &row).unwrap());
}

fn steady(from: i64, to: i64, db: f32) -> impl Iterator<Item = Row> {
    (from..to).step_by(5000).map(move |time| row(time, db))
}

fn pairs(query: &str) -> Vec<(String, String)> {
    query.split('&').map(|pair| pair.split_once('=').unwrap()).map(|(key, value)| (key.into(), value.into())).collect()
}

/// The level of one pixel in each row, rounded, and whether that has a gap.
fn column(overview: &Overview, query: &str, pixel: usize) -> Vec<(i32, bool)> {
    let asked = WaterfallQuery::read(&pairs(&format!("format=f32&{query}")), Timestamp::now()).unwrap();
    let bytes = overview.waterfall(&asked).unwrap().encode(asked.format).unwrap();
    let cell = |(frame, _): (frame::Frame, _)| {
        (frame.values().nth(pixel).unwrap().round() as i32, frame.header.flags.contains(Flags::GAP))
    };
    frame::split(&bytes).map(cell).collect()
}

fn noise(overview: &Overview, query: &str) -> Result<String, Error> {
    let asked = NoiseQuery::read(&pairs(query), Timestamp::now())?;
    Ok(overview.noise_floor(&asked)?.encode(asked.format))
}

fn files(overview: &Overview, scale: &str) -> Vec<PathBuf> {
    let folder = overview.folder.join("rx1_7000000_3200_32").join(scale);
    let mut files = Vec::from_iter(fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path()));
    files.sort();
    files
}

#[test]
fn every_scale_has_the_peak_and_the_mean_of_two_runs() {
    let ((_folder, overview), tuning) = (overview(None), tuning("rx1", 7_000_000));
    let mut burst = row(0, -100.0);
    burst.peak_db[9] = -50.0;
    write(&overview, &tuning, [burst].into_iter().chain(steady(5000, 30 * MINUTE, -100.0)));
    write(&overview, &tuning, steady(30 * MINUTE, HOUR, -90.0));
    for interval in ["5s", "20s", "2min", "10min", "1h", "6h", "1d"] {
        let peaks = column(&overview, &format!("interval={interval}"), 9);
        assert_eq!(peaks[0], (-50, false), "{interval}");
        assert!(peaks[1..].iter().all(|&(level, is_gap)| level <= -90 && !is_gap), "{interval}");
    }
    // Powers are averaged, not decibels.
    assert_eq!(column(&overview, "interval=6h&level=mean", 9), [(-93, false)]);
    assert_eq!(overview.trouble(), None);
}

#[test]
fn an_outage_stays_empty_and_earlier_times_can_be_filled_in_later() {
    let ((_folder, overview), tuning) = (overview(None), tuning("rx1", 7_000_000));
    write(&overview, &tuning, steady(3 * MINUTE, 4 * MINUTE, -80.0));
    write(&overview, &tuning, steady(MINUTE, 2 * MINUTE, -100.0).chain(steady(4 * MINUTE, 5 * MINUTE, -90.0)));
    let minutes = column(&overview, "day=2025-01-01&interval=1min", 9);
    assert_eq!(minutes, [(-100, false), (-240, true), (-80, false), (-90, false)]);
    assert_eq!(column(&overview, "interval=10min", 9), [(-80, true)]);
    let csv =
        "utc,noise_dbfs_per_hz\n2025-01-01T00:01:00Z,-123.00\n2025-01-01T00:02:00Z,\n2025-01-01T00:03:00Z,-103.00\n";
    assert_eq!(noise(&overview, "start=2025-01-01&duration=4min&interval=1min").unwrap(), csv);
}

#[test]
fn it_grows_coarser_with_age_and_ends_with_keep() {
    let ((_folder, overview), tuning) = (overview(None), tuning("rx1", 7_000_000));
    let mut first_day = Vec::from_iter(steady(0, 2 * MINUTE, -100.0));
    first_day[0].peak_db[9] = -50.0;
    write(&overview, &tuning, first_day);
    let bright_rows = || {
        let rows = column(&overview, "start=2025-01-01&duration=4min&interval=5s", 9);
        rows.iter().filter(|&&(level, _)| level == -50).count()
    };
    // Eight days have the 168 hours of the finest scale. A leap of the clock counts as one day.
    let hours = (0..8 * 24).map(|hour| DAY + hour * HOUR);
    let stages: [(Vec<_>, _); 6] = [
        (vec![9000 * DAY], 1),
        (hours.collect(), 4),
        ((9..=30).map(|day| day * DAY).collect(), 4),
        (vec![31 * DAY], 24),
        ((32..=365).map(|day| day * DAY).collect(), 24),
        (vec![366 * DAY], 0),
    ];
    for (times, rows) in stages {
        write(&overview, &tuning, times.iter().map(|&time| row(time, -100.0)));
        assert_eq!(bright_rows(), rows, "after day {}", times[times.len() - 1] / DAY);
    }
    assert_eq!(["5s", "20s", "6h"].map(|scale| files(&overview, scale).len()), [170, 32, 367]);
}

#[test]
fn damage_costs_only_its_own_rows_and_is_reported() {
    let ((_folder, overview), tuning) = (overview(None), tuning("rx1", 7_000_000));
    write(&overview, &tuning, steady(0, 6 * MINUTE, -100.0));
    let spoil = |scale: &str, change: fn(&mut Vec<u8>)| {
        let (path, mut bytes) = (&files(&overview, scale)[0], fs::read(&files(&overview, scale)[0]).unwrap());
        change(&mut bytes);
        fs::write(path, bytes).unwrap();
    };
    spoil("6h", |bytes| bytes[70] ^= 1);
    spoil("2min", |bytes| bytes.truncate(Record::size(BINS) + 10));
    assert_eq!(column(&overview, "interval=2min", 9), [(-100, false); 3]);
    assert_eq!(column(&overview, "interval=6h", 9), [(-100, false)]);
    assert_eq!(overview.trouble(), Some(Trouble::Damaged));

    spoil("10min", Vec::clear);
    fs::remove_file(&files(&overview, "1h")[0]).unwrap();
    assert_eq!(column(&overview, "interval=6h", 9), [(-100, false)]);

    spoil("5s", |bytes| bytes[Record::size(BINS) + 70] ^= 1);
    assert_eq!(column(&overview, "start=2025-01-01&duration=15s", 9), [(-100, false), (-240, true), (-100, false)]);
}

#[test]
fn a_frequency_is_found_whichever_receiver_had_it() {
    let (_folder, overview) = overview(None);
    write(&overview, &tuning("rx1", 7_000_000), steady(0, MINUTE, -100.0));
    write(&overview, &tuning("rx1", 14_000_000), steady(MINUTE, 2 * MINUTE, -70.0));
    write(&overview, &tuning("rx2", 7_000_500), steady(0, 2 * MINUTE, -90.0));
    let levels = |more: &str| column(&overview, &format!("low=7001k&high=7002k&interval=1min{more}"), 3);
    assert_eq!(levels(""), [(-100, false), (-90, false)]);
    assert_eq!(levels("&receiver=rx1"), [(-100, false), (-240, true)]);
    let refusal = noise(&overview, "low=21M&high=22M").unwrap_err().to_string();
    assert!(refusal.contains("lies within 7 MHz to 14.0032 MHz, from 2025-01-01T00:00:00Z"), "{refusal}");
}

#[test]
fn each_row_keeps_its_calibration_and_older_ones_take_the_present() {
    let ((_folder, overview), tuning) = (overview(Some(-10.0)), tuning("rx1", 7_000_000));
    let calibrated = |mut row: Row| {
        row.facts.calibration_db = Some(5.0);
        row
    };
    write(&overview, &tuning, [row(0, -100.0), calibrated(row(DAY, -121.0))]);
    let csv = noise(&overview, "day=2025-01-02&compare=2025-01-01").unwrap();
    let heading = "utc,noise_dbm_per_hz,compared_utc,compared_noise_dbm_per_hz,difference_db";
    assert_eq!(csv, format!("{heading}\n2025-01-02T00:00:00Z,-139.00,2025-01-01T00:00:00Z,-133.00,-6.00\n"));
}

#[test]
fn no_receiver_writes_100_megabytes_a_day() {
    use ozyd_dsp::{Encoding, Geometry, Latency, Layout};
    for rate in [8000, 48_000, 384_000, 2_400_000, 4_000_000, 10_000_000, 129_600_000] {
        let geometry = Geometry::new(Layout::bare(Encoding::Cs16, 1), Hz::new(rate), Latency::Normal).unwrap();
        let ([day, year], plan) = (bytes_a_day(&geometry, YEAR), spectrum_plan(&geometry, 0));
        assert!(day < 97_000_000 && year < 8_000_000_000, "{day} and {year} bytes at {rate}");
        assert!(plan.window.len() as i64 <= rate / 10, "a burst would not fill the window at {rate}");
    }
}

#[test]
fn the_gain_of_each_moment_is_taken_out_and_its_steps_leave_no_peak() {
    use ozyd_dsp::{Encoding, Geometry, Latency, Layout};
    use ozyd_protocols::frame::{Frame, Header, Kind};
    use ozyd_ring::{Gain, Pace, Ring};
    let (layout, rate) = (Layout::bare(Encoding::Cs8, 1), Hz::new(1000));
    let plan = spectrum_plan(&Geometry::new(layout, rate, Latency::Normal).unwrap(), 0);
    let (mut writer, ring) = Ring::create(layout, rate, 4000, Pace::Live).unwrap();
    for (index, db) in [(0, 10.0), (1050, -5.0)] {
        ring.set_gain(index, Gain { db: Some(db), calibration_db: Some(-13.0) });
    }
    let mut summer = summer::Summer::new(plan.clone());
    for index in 0..30 {
        // On a quiet machine, the source is no further than the engine needed for this spectrum.
        let needed = (plan.frame_centre(index, plan.frames_a_row - 1).0 + plan.window.len() as u64 / 2).min(3000);
        writer.push(&vec![0; 2 * (needed - writer.index()) as usize], ozyd_ring::Flags::empty()).unwrap();
        let dbfs: f32 = match index {
            0 | 10 | 29 => 0.0,
            1..10 => -40.0,
            _ => -55.0,
        };
        let header = Header {
            kind: Kind::Spectrum,
            format: ozyd_protocols::Format::F32,
            stream: 0,
            index,
            utc: period::timestamp(START + 100 * index as i64),
            frequency: Hz::ZERO,
            rate,
            scale: 1.0,
            flags: Flags::empty(),
            first_bin: 0,
            bins: plan.spec.bins as u32,
            interval: plan.spec.interval,
            levels: Default::default(),
        };
        assert!(summer.add(&Frame { header, payload: &dbfs.to_le_bytes().repeat(plan.spec.bins) }, &ring).is_none());
    }
    let row = summer.finish().unwrap();
    assert_eq!((row.peak_db[3], row.facts.calibration_db), (-50.0, Some(-13.0)));
    assert!((row.mean[3] / 1e-5 - 1.0).abs() < 1e-4 && (row.facts.seconds - 2.7).abs() < 1e-4);
}
