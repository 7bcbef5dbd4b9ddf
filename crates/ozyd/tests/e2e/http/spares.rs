//! Spare receivers, on the simulated radio.

use ozyd_dsp::Hz;
use serde_json::json;

use super::{Server, Socket};
use crate::support::{Daemon, Folder, eventually};

/// Every frame that claims to be at `frequency`, from the first on, must hold the tone there and no other.
#[track_caller]
fn assert_hears(socket: &mut Socket, frequency: i64, dbfs: f32) {
    assert_eq!(socket.tune(1, json!({ "frequency": frequency }))["event"], "tuned");
    let frames =
        std::iter::repeat_with(|| socket.frame(1)).filter(|frame| frame.header.frequency == Hz::new(frequency));
    for frame in frames.take(5) {
        let mut levels = frame.values.chunks(2).map(|sample| 20.0 * sample[0].hypot(sample[1]).log10());
        assert!(levels.all(|level| (level - dbfs).abs() < 0.5), "{:?}", frame.header);
    }
}

#[test]
fn a_spare_receiver_follows_the_client_that_took_it_and_is_free_when_it_leaves() {
    let tones = "--tone 7.101M,-20 --tone 14.075M,-30 --tone 21.075M,-40";
    let radio = Daemon::simulator(tones);
    let keys = "type = 'hpsdr'\nsample_rate = 48000\ncenter = '7.1 MHz'\nspare_receivers = 1";
    let address = radio.wait_for("listens on ");
    let server =
        Server::run(Folder::new(&format!("[source.hf]\n{keys}\naddress = '{address}'\n[server.http]\nlisten = 0")));
    let (mut first, mut second) = (server.socket(), server.socket());
    assert_eq!(first.tune(1, json!({ "frequency": "145 MHz" }))["code"], "uncovered");
    assert_hears(&mut first, 14_074_000, -30.0);
    let refused = second.tune(1, json!({ "frequency": 14_074_000 }));
    assert!(refused["error"].as_str().unwrap().contains("every spare receiver is taken"), "{refused}");
    assert_hears(&mut second, 7_100_000, -20.0);

    assert_eq!(
        first.tune(2, json!({ "mode": "view", "frequency": 14_075_000, "span": 48_000 }))["receiver"]["name"],
        "rx2"
    );
    first.tune(1, json!({ "frequency": 21_074_000 }));
    assert_eq!(first.event()["code"], "moved");
    assert_hears(&mut first, 21_074_000, -40.0);

    drop(first);
    eventually("the receiver to be free", || (server.status()["sources"]["hf"]["free_receivers"] == 1).then_some(()));
    assert_hears(&mut second, 14_074_000, -30.0);
}
