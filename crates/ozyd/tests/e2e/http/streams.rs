//! `/api/stream`, `/api/status`, and the commands that use them.

use ozyd_protocols::Format;

use super::Server;
use crate::support::{eventually, level_dbfs, text};

fn floats(bytes: &[u8]) -> Vec<f32> {
    Format::F32.numbers(bytes).collect()
}

#[test]
fn a_stream_has_the_rate_and_length_asked_for_even_above_the_receivers() {
    let server = Server::start("").settled();
    for rate in [12_000, 250_000] {
        let (status, body) =
            server.get(&format!("/api/stream?frequency=7.12+MHz&sample_rate={rate}&duration=0.2s"), &[]);
        assert_eq!((status, body.len()), (200, rate / 5 * 8));
        let [tone, mirror] = [1000.0, -1000.0].map(|hertz| level_dbfs(&floats(&body), hertz, rate as f64));
        assert!((tone + 40.0).abs() < 0.02 && mirror < -90.0, "{tone} and {mirror} dBFS at {rate}");
    }
    eventually("the streams to close", || (server.status()["sources"]["hf"]["client_streams"] == 0).then_some(()));
}

#[test]
fn a_bad_or_greedy_request_is_refused_by_name() {
    let server = Server::start("");
    for (query, status, cause) in [
        ("mode=usb", 400, "`frequency` is missing"),
        ("frequency=14074000", 400, "rx1 covers 7.05"),
        ("frequency=7.1", 400, "did you mean \"7.1 MHz\""),
        ("frequency=7100000&sample_rte=8000", 400, "did you mean `sample_rate`"),
        ("frequency=7100000&mode=usb&format=cf32", 400, "f32, s16, ulaw"),
        ("frequency=7100000&source=vhf", 400, "use hf"),
        ("frequency=7100000&receiver=rx2", 400, "only rx1"),
        ("frequency=7100000&output=x", 400, "unknown key `output`"),
        ("frequency=7100000&transition=0.1", 400, "too long a filter"),
        ("frequency=7100000&mode=am&passband=-0.1,0.1", 400, "too long a filter"),
        ("frequency=7100000&sample_rate=1", 400, "at least 100"),
        ("frequency=7100000&sample_rate=200M", 429, "the limit is 10 MHz"),
        ("frequency=7100000&mode=view&span=96k&pixels=1000000000", 400, "16 to 32768"),
        ("frequency=7100000&mode=view&span=-5", 400, "cannot span"),
        ("frequency=7100000&duration=soon", 400, "is not a time"),
    ] {
        server.assert_refuses(&format!("/api/stream?{query}"), &[], status, cause);
    }
    server.assert_refuses("/api/nothing", &[], 404, "no such path");
    server.assert_refuses("/api/socket", &[], 400, "WebSocket");
}

#[test]
fn cat_tunes_and_status_tells_what_runs_but_no_path_address_or_password() {
    let chain = "[chain.tone]\nfrequency = '7.1 MHz'\noutput = { type = 'file', path = 'private/tone.cf32' }";
    let server = Server::start(&format!("password = 'sésame:1'\n{chain}"));
    let run = |arguments: &str| {
        let mut command = server.folder.command(&format!("{arguments} {}", server.address));
        command.env("OZYD_PASSWORD", "sésame:1").output().unwrap()
    };
    assert_eq!(run("cat -f 7.12M -m usb --format s16 --duration 0.1s").stdout.len(), 2400);
    let audio =
        floats(&run("cat --frequency 7.122M --mode lsb --passband -3000,-200 --gain 20 --duration 0.2s").stdout);
    let peak = audio.iter().fold(0f32, |peak, value| peak.max(*value));
    assert!(audio.len() == 2400 && (0.096..0.1001).contains(&peak), "{} samples up to {peak}", audio.len());
    assert!(text(&run("cat --frequency 14M").stderr).contains("no receiver covers 14 MHz"));
    assert!(text(&server.folder.ozyd(&format!("status {}", server.address), 1).stderr).contains("OZYD_PASSWORD"));

    let summary = text(&run("status").stdout);
    assert!(summary.contains("on cpu") || summary.contains("on cuda"), "{summary}");
    for expected in ["source.hf: running at 96 kHz", "of which 0 lost", "-20.0 dBFS", "chain.tone output"] {
        assert!(summary.contains(expected), "{expected} is not in:\n{summary}");
    }
    let everything = text(&run("status --json").stdout);
    assert!(everything.contains("\"lost_samples\": 0"));
    assert!(["127.0.0.1", "private", "band.cf32", "sésame"].iter().all(|secret| !everything.contains(secret)));
}
