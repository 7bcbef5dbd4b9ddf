use ozyd_dsp::Hz;
use ozyd_sources::{
    Antenna, Board, DemoSettings, FileSettings, FilterBoard, HpsdrSettings, OzySettings, RadioSettings, Settings,
};

use crate::file::{capture, saved};

#[track_caller]
pub fn assert_refused(settings: Settings, key: &str, words: &str) {
    let error = settings.open().unwrap_err();
    assert!(error.key == key && error.to_string().contains(words), "{error:?}");
}

fn radio() -> RadioSettings {
    RadioSettings { center: vec![Hz::new(7_100_000)], ..RadioSettings::default() }
}

fn ozy(radio: RadioSettings) -> Settings {
    Settings::Ozy(OzySettings { radio, firmware: None, fpga: None })
}

fn hpsdr(board: Option<Board>, radio: RadioSettings) -> Settings {
    Settings::Hpsdr(HpsdrSettings { radio, board, address: "127.0.0.1".parse().ok(), ..HpsdrSettings::default() })
}

#[test]
fn an_ozy_refuses_what_it_cannot_do() {
    let no_board = Some(FilterBoard::None);
    for (radio, key, words) in [
        (RadioSettings { sample_rate: Hz::new(44_100), ..radio() }, "sample_rate", "48, 96, 192 or 384"),
        (RadioSettings { center: vec![], ..radio() }, "center", "needs a centre"),
        (RadioSettings { center: vec![Hz::ZERO; 5], ..radio() }, "center", "at most 4"),
        (RadioSettings { spare_receivers: 4, ..radio() }, "spare_receivers", "at most 4"),
        (RadioSettings { center: vec![Hz::new(145_000_000)], ..radio() }, "center", "145 MHz"),
        (RadioSettings { gain_db: Some(10.0), ..radio() }, "gain_db", "-30 to 0 in steps of 10"),
        (RadioSettings { antenna: Antenna::Rx1, filter_board: no_board, ..radio() }, "antenna", "part of Alex"),
    ] {
        assert_refused(ozy(radio), key, words);
    }
}

#[test]
fn each_board_refuses_what_it_lacks() {
    for (board, radio, key, words) in [
        (Some(Board::Hermes), RadioSettings { gain_db: Some(20.0), ..radio() }, "gain_db", "-31 to 0"),
        (None, RadioSettings { gain_db: Some(60.0), ..radio() }, "gain_db", "60 dB"),
        (Some(Board::Hermes), RadioSettings { adc: vec![2], ..radio() }, "adc", "no ADC 2"),
        (Some(Board::HermesLite2), RadioSettings { dither: true, ..radio() }, "dither", "another use"),
        (Some(Board::HermesLite2), RadioSettings { sample_rate: Hz::new(768_000), ..radio() }, "sample_rate", "384"),
        (None, RadioSettings { calibration_db: Some(-3.0), ..radio() }, "calibration_db", "gain_db"),
        (None, RadioSettings { ppm: f64::NAN, ..radio() }, "ppm", "NaN"),
    ] {
        assert_refused(hpsdr(board, radio), key, words);
    }
}

#[test]
fn a_radio_states_the_centres_rate_and_filters_that_it_will_really_use() {
    let center = vec![Hz::from_f64(7_100_000.4), Hz::new(14_100_000)];
    let source = ozy(RadioSettings { center, ..radio() }).open().unwrap();
    assert_eq!(source.input.centers, [Hz::from_microhertz(7099999980927), Hz::new(14_100_000)]);
    assert!(source.input.values.contains(&("filter_board", "alex (6.5 MHz high-pass, 30/20 m low-pass)".into())));

    let source = hpsdr(None, RadioSettings { ppm: 10.0, ..radio() }).open().unwrap();
    assert_eq!(source.input.rate, Hz::from_f64(384_003.84));
    assert!((source.input.centers[0].as_f64() - 7_099_929.0 * 1.00001).abs() < 0.015);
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
        ("a.cf32", vec![0; 8], |file| file.path = "/dev/null".into(), "path", "not a regular file"),
        ("a.txt", vec![0; 8], |file| _ = file.path.pop(), "path", "holds no recording"),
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
