//! A SoapySDR radio with no centre and no chain, whose window follows a listener.

use ozyd_dsp::Hz;
use serde_json::json;

use super::{Server, Socket};
use crate::receivers::soapy;
use crate::support::eventually;

/// Every frame that claims to be at `frequency` must hold the tone there, and not the spike at the radio's centre.
#[track_caller]
fn assert_hears(socket: &mut Socket, frequency: i64) {
    let answer = socket.tune(1, json!({ "frequency": frequency }));
    assert_eq!(answer["event"], "tuned", "{answer}");
    let frames = std::iter::repeat_with(|| socket.frame(1)).filter(|it| it.header.frequency == Hz::new(frequency));
    for frame in frames.take(5) {
        let mut levels = frame.values.chunks(2).map(|sample| 20.0 * sample[0].hypot(sample[1]).log10());
        assert!(levels.all(|level| (level + 40.0).abs() < 0.5), "{:?}", frame.header);
    }
}

#[test]
#[ignore = "needs g++ and libsoapysdr-dev"]
fn the_window_follows_the_first_listener_and_others_may_listen_within_it() {
    let (daemon, folder) = soapy::run("", "sample_rate = '125 kHz'");
    let server = Server { address: daemon.wait_for("server.http: listening on "), daemon, folder };
    let source = || server.status()["sources"]["radio"].clone();
    eventually("the radio", || (source()["state"] == "running").then_some(()));
    assert_eq!(source()["receivers"][0]["center"], 100_000_000);

    let (mut first, mut second) = (server.socket(), server.socket());
    assert_eq!(first.tune(2, json!({ "mode": "view", "frequency": 100e6, "span": 100e3 }))["event"], "tuned");
    assert!(first.tune(1, json!({ "frequency": 7e6 }))["error"].as_str().unwrap().contains("24 MHz and 1.766 GHz"));
    assert_eq!(first.tune(1, json!({ "frequency": 145e6 }))["event"], "tuned");
    assert_eq!(first.event()["code"], "moved");
    assert_hears(&mut first, 145_000_000);
    assert_eq!(second.tune(1, json!({ "frequency": 433e6 }))["code"], "uncovered");
    assert_hears(&mut second, 145_002_000);

    assert_hears(&mut first, 433_000_000);
    assert_eq!(second.event()["code"], "moved");
    drop(first);
    eventually("the window to be free", || (source()["free_receivers"] == 1).then_some(()));
    assert!((source()["receivers"][0]["center"].as_f64().unwrap() - 433e6).abs() < 62e3);
    assert_hears(&mut second, 145_000_000);

    // The window moves for I/Q whose middle it covers, but not the rest.
    let tuned = second.tune(1, json!({ "frequency": 145_040_000, "sample_rate": 48_000 }));
    assert_eq!(tuned["passband"], json!([-19_200, 19_200]), "{tuned}");
}
