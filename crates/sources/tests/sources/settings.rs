use ozyd_dsp::Hz;
use ozyd_sources::{Antenna, DemoSettings, FileSettings, FilterBoard, OzySettings, Settings};

use crate::file::{capture, saved};

#[track_caller]
pub fn assert_refused(settings: Settings, key: &str, words: &str) {
    let error = settings.describe().unwrap_err();
    assert!(error.key == key && error.to_string().contains(words), "{error:?}");
}

fn ozy() -> OzySettings {
    OzySettings { center: vec![Hz::new(7_100_000)], ..OzySettings::default() }
}

#[test]
fn an_ozy_refuses_what_it_cannot_do() {
    for (settings, key, words) in [
        (OzySettings { sample_rate: Hz::new(44_100), ..ozy() }, "sample_rate", "48, 96, 192 or 384"),
        (OzySettings { center: vec![], ..ozy() }, "center", "needs a centre"),
        (OzySettings { center: vec![Hz::ZERO; 5], ..ozy() }, "center", "at most 4"),
        (OzySettings { center: vec![Hz::new(145_000_000)], ..ozy() }, "center", "145 MHz"),
        (OzySettings { gain_db: 10.0, ..ozy() }, "gain_db", "0, -10, -20 or -30"),
        (OzySettings { antenna: Antenna::Rx1, filter_board: FilterBoard::None, ..ozy() }, "antenna", "part of Alex"),
    ] {
        assert_refused(Settings::Ozy(settings), key, words);
    }
}

#[test]
fn an_ozy_states_the_centres_and_filters_that_it_will_really_use() {
    let center = vec![Hz::from_f64(7_100_000.4), Hz::new(14_100_000)];
    let source = Settings::Ozy(OzySettings { center, ..ozy() }).describe().unwrap();
    assert_eq!(source.centers, [Hz::new(7_100_000), Hz::new(14_100_000)]);
    assert!(source.values.contains(&("filter_board", "alex (6.5 MHz high-pass, 30/20 m low-pass)".into())));
}

#[test]
fn a_file_asks_by_name_for_what_it_cannot_tell() {
    let silence = [&[0x7f; 3][..], &[0; 509]].concat().repeat(10);
    let unchanged: fn(&mut FileSettings) = |_| {};
    for (name, bytes, edit, key, words) in [
        ("a.bin", vec![0; 8], unchanged, "format", "ozy, cf32"),
        ("a.cf32", vec![0; 7], unchanged, "path", "no samples"),
        ("a.cf32", vec![0; 8], |file| file.sample_rate = None, "sample_rate", "does not state"),
        ("a.cf32", vec![0; 8], |file| file.receivers = Some(0), "receivers", "1 to 12"),
        ("a.cf32", vec![0; 8], |file| _ = file.path.pop(), "path", "not a regular file"),
        ("a.ozy", vec![1; 5000], unchanged, "format", "Ozy frames"),
        ("a.ozy", silence, unchanged, "receivers", "say how many"),
        ("a.ozy", capture(3, 10), |file| file.center = vec![Hz::ZERO; 2], "center", "hold 3 receivers, not 2"),
    ] {
        let (mut settings, _folder) = saved(name, &bytes);
        edit(&mut settings);
        assert_refused(Settings::File(settings), key, words);
    }
}

#[test]
fn the_demo_refuses_a_rate_that_it_cannot_make() {
    let settings = DemoSettings { sample_rate: Hz::new(44_100), ..DemoSettings::default() };
    assert_refused(Settings::Demo(settings), "sample_rate", "whole kilohertz");
}
