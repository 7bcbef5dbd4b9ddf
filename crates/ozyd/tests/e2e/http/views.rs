//! Rows for a waterfall.

use serde_json::json;

use super::Server;
use crate::support::Received;

/// The strongest of the pixel at `hertz` and its neighbours.
fn level(row: &Received, hertz: f64) -> f32 {
    let pixel = (hertz - row.header.frequency.as_f64()) / row.header.rate.as_f64() * f64::from(row.header.bins);
    row.values[pixel.round() as usize - 1..][..3].iter().copied().fold(f32::MIN, f32::max)
}

#[test]
fn a_tone_reads_the_same_at_every_zoom_and_one_hertz_is_real() {
    let server = Server::start("").settled();
    let mut socket = server.socket();
    let spans = [120_000, 96_000, 30_000, 5000, 777, 200];
    for (id, span) in (0..).zip(spans) {
        let view = json!({ "mode": "view", "frequency": 7_101_050, "span": span, "pixels": 500, "format": "f32" });
        assert_eq!(socket.tune(id, view)["event"], "tuned");
    }
    for (id, span) in (0..).zip(spans) {
        let row = socket.frame(id);
        let [tone, beside] = [0.0, f64::from(span) / 20.0].map(|offset| level(&row, 7_101_000.0 + offset));
        assert!(row.values.len() == 500 && (tone + 20.0).abs() < 0.15 && beside < -80.0, "{tone}, {beside} at {span}");
    }
    let row = socket.frame(5);
    let [weak, empty] = [7_101_004.0, 7_100_996.0].map(|hertz| level(&row, hertz));
    assert!((weak + 70.0).abs() < 0.15 && empty < -130.0, "{weak} and {empty} dBFS");
}

#[test]
fn a_short_burst_keeps_its_level_in_a_wide_and_slow_view_of_one_byte_a_pixel() {
    let server = Server::start("");
    let mut socket = server.socket();
    socket.tune(1, json!({ "mode": "view", "frequency": 7_100_000, "span": 96_000, "pixels": 64, "interval": 1 }));
    let (first, row) = (socket.frame(1), socket.frame(1));
    assert_eq!((row.header.format.sample_bytes(), row.header.index), (1, first.header.index + 1));
    assert!((level(&row, 7_080_000.0) + 30.0).abs() < 0.5, "{:?}", row.values);
}
