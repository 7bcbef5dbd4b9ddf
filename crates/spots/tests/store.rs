//! The store through its public interface. Time is an argument, so days pass at once.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use ozyd_spots::*;
use serde_json::Value;
use tempfile::TempDir;

const DAY: i64 = 86_400;

struct Rig {
    store: Store,
    path: PathBuf,
    _folder: TempDir,
}

fn at(seconds: i64) -> Timestamp {
    Timestamp::from_second(1_767_225_600 + seconds).unwrap()
}

fn outbox(is_public: bool) -> Arc<Outbox> {
    Arc::new(Outbox {
        name: format!("collector {is_public}"),
        station: Callsign::parse("M0OZY").unwrap(),
        is_public,
        selection: Selection::Located,
        repeat_after: Some(Duration::from_secs(1200)),
        expires_after: Duration::from_secs(3 * DAY as u64),
    })
}

fn record(seconds: i64, band: HamBand, messages: &[&str]) -> SlotRecord {
    let (mode, dial) = (DigitalMode::Ft8, band.dials(DigitalMode::Ft8)[0]);
    let decode = |message| Decode::parse(&format!("000000 -10  0.1 1000 ~  {message}"), mode, dial).unwrap();
    let (time, source, noise_dbfs_per_hz) = (at(seconds), "hf".into(), Some(-120.0));
    SlotRecord {
        slot: SlotInfo { time, source, band, mode, dial, noise_dbfs_per_hz, is_overloaded: false, is_on_air: true },
        decodes: Some(messages.iter().map(decode).collect()),
        learned_calls: Vec::new(),
        outboxes: vec![outbox(true), outbox(false)],
    }
}

impl Rig {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join(".ozyd/spots.sqlite");
        Self { store: Store::open(&path).unwrap(), path, _folder: folder }
    }

    fn ids(&self, filter: Filter) -> Vec<i64> {
        let listing = Listing::new(StoreReader::open(&self.path).unwrap(), filter, ListingFormat::Json).unwrap();
        let text = String::from_utf8(listing.flat_map(Result::unwrap).collect()).unwrap();
        text.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()["id"].as_i64().unwrap()).collect()
    }

    fn waiting(&self, is_public: bool, now: i64) -> Vec<i64> {
        self.store.waiting(&outbox(is_public), 100, at(now)).unwrap().spots.iter().map(|spot| spot.id).collect()
    }
}

#[test]
fn a_public_collector_gets_only_what_a_live_radio_heard() {
    let (mut rig, mut played) = (Rig::new(), record(0, HamBand::M20, &["CQ K1ABC FN42"]));
    played.slot.is_on_air = false;
    rig.store.add(&[played, record(15, HamBand::M20, &["CQ W9XYZ EN37"])], at(30)).unwrap();
    assert_eq!((rig.waiting(true, 30), rig.waiting(false, 30)), (vec![2], vec![1, 2]));
}

#[test]
fn a_call_is_reported_once_a_band_in_twenty_minutes_and_never_by_itself() {
    let (mut rig, heard) =
        (Rig::new(), ["CQ K1ABC FN42", "CQ M0OZY/P JO51", "CQ G4ABC IO91                       ? a1"]);
    let slots = [(0, HamBand::M20), (0, HamBand::M40), (1185, HamBand::M20), (1200, HamBand::M20)];
    rig.store.add(&slots.map(|(time, band)| record(time, band, &heard)), at(1300)).unwrap();
    assert_eq!(rig.waiting(true, 1300), [1, 4, 10]);
}

#[test]
fn a_slot_that_comes_twice_is_stored_and_sent_once_and_the_unsent_outlast_a_day_and_a_restart() {
    let (mut rig, slot) = (Rig::new(), || [record(0, HamBand::M20, &["CQ K1ABC FN42", "CQ W9XYZ EN37"])]);
    rig.store.add(&slot(), at(15)).unwrap();
    rig.store.mark_sent(&outbox(true), &[1], at(20)).unwrap();
    rig.store = Store::open(&rig.path).unwrap();
    assert_eq!(rig.store.add(&slot(), at(30)).unwrap()[0].new, 0);
    assert_eq!((rig.ids(Filter::default()), rig.waiting(true, 2 * DAY)), (vec![1, 2], vec![2]));
    assert!(rig.waiting(true, 4 * DAY).is_empty());
    let hours = StoreReader::open(&rig.path).unwrap().unwrap().hours(&Filter::default()).unwrap();
    assert_eq!((hours.len(), hours[0].spots, hours[0].slots, hours[0].noise_dbfs_per_hz), (1, 2, 1, Some(-120.0)));
}

#[test]
fn age_counts_from_storing_and_what_is_unsent_stays() {
    let (mut rig, keep) = (Rig::new(), Duration::from_secs(DAY as u64));
    rig.store.add(&[record(-900 * DAY, HamBand::M20, &["K1ABC W9XYZ 73", "CQ K1ABC FN42"])], at(0)).unwrap();
    for (now, left) in [(DAY - 1, vec![1, 2]), (DAY + 1, vec![2]), (4 * DAY, vec![])] {
        while rig.store.remove_old(keep, at(now)).unwrap() {}
        assert_eq!(rig.ids(Filter::default()), left);
    }
}

#[test]
fn a_listing_of_many_parts_has_each_spot_once_in_the_order_of_time() {
    let (mut rig, messages) = (Rig::new(), Vec::from_iter((0..700).map(|number| format!("K{number}A W9XYZ 73"))));
    let messages = Vec::from_iter(messages.iter().map(String::as_str));
    rig.store.add(&[30, 0, 15].map(|time| record(time, HamBand::M20, &messages)), at(45)).unwrap();
    assert_eq!(rig.ids(Filter::default()), Vec::from_iter((701..=2100).chain(1..=700)));
    assert_eq!(rig.ids(Filter { limit: Some(702), ..Filter::default() }), Vec::from_iter((2099..=2100).chain(1..=700)));
    let later = Filter { after: Some(698), since: Some(at(15)), call: Some("W9XYZ".into()), ..Filter::default() };
    assert_eq!(rig.ids(later), Vec::from_iter((699..=700).chain(1401..=2100)));
}

#[test]
fn a_later_schema_is_left_alone() {
    let rig = Rig::new();
    rusqlite::Connection::open(&rig.path).unwrap().pragma_update(None, "user_version", 2).unwrap();
    assert!(matches!(Store::open(&rig.path), Err(StoreError::TooNew(2))));
    assert!(matches!(StoreReader::open(&rig.path), Err(StoreError::TooNew(2))));
}

#[test]
fn a_hash_that_two_calls_share_stands_for_the_one_that_was_heard_last() {
    let mut rig = Rig::new();
    for (time, line) in [(0, "77 K1ABC FN42"), (120, "5 G4ABC IO91"), (240, "77 W9XYZ EN37")] {
        let mut learned = SlotRecord { learned_calls: vec![line.into()], ..record(time, HamBand::M20, &[]) };
        learned.slot.mode = DigitalMode::Wspr;
        rig.store.add(&[learned], at(time)).unwrap();
    }
    assert_eq!(rig.store.known_calls(DigitalMode::Wspr).unwrap(), ["5 G4ABC IO91", "77 W9XYZ EN37"]);
}
