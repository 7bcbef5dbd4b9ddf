//! Absurd requests to a daemon that has 1 GB of memory.

use serde_json::Value;
use tungstenite::Message;

use super::Server;
use crate::absurd::capped;
use crate::support::{Daemon, Folder, text, uninterrupted};

/// Keys and values besides the frequency, and the cause that they are refused with.
const REQUESTS: &[(&str, &str)] = &[
    ("transition=0.001", "needs too long a filter"),
    ("sample_rate=1e12", "cannot run at 1000 GHz"),
    ("sample_rate=4e9", "the limit is 10 MHz"),
    ("sample_rate=1&mode=wfm", "cannot run at 1 Hz"),
    ("gain=NaN", "is not a level"),
    ("passband=-inf,inf", "is not a frequency"),
    ("mode=view&span=1000&pixels=1000000000", "cannot have 1000000000 pixels"),
    ("mode=view&span=1e12", "cannot span 1000 GHz"),
    ("mode=view&span=1000&interval=1e9", "rows cannot last"),
    ("history=1e30", "out of range for a time"),
    ("start=-10000weeks", "outside the history"),
];

#[test]
fn each_is_refused_by_name_over_http_the_socket_and_cat_and_the_daemon_goes_on() {
    let folder = Folder::new("[source.hf]\ntype = 'demo'\nhistory = 1\n[server.http]\nlisten = 0");
    let daemon = Daemon::spawn(capped(&folder, "run ozyd.toml --backend cpu", 60).env("RAYON_NUM_THREADS", "2"));
    daemon.wait_for("INFO ready");
    let server = Server { address: daemon.wait_for("server.http: listening on "), daemon, folder };
    let mut socket = server.socket().socket;
    let mut answer = |command: String| {
        socket.send(Message::text(command)).unwrap();
        std::iter::repeat_with(|| uninterrupted(|| socket.read()).unwrap()).find(|message| !message.is_ping()).unwrap()
    };

    for (query, cause) in REQUESTS {
        let (status, body) = server.get(&format!("/api/stream?frequency=7.1e6&{query}"), &[]);
        assert!((400..500).contains(&status) && text(&body).contains(cause), "{query}: {}", text(&body));
        let keys = query.replace('=', "\":\"").replace('&', "\",\"");
        let event = answer(format!(r#"{{"command":"tune","id":1,"frequency":7.1e6,"{keys}"}}"#));
        let event: Value = serde_json::from_str(event.to_text().unwrap()).unwrap();
        assert!(event["error"].as_str().unwrap().contains(cause), "{query}: {event}");
    }
    assert!(answer(format!("{{\"gain\":{}", "[".repeat(4000))).to_text().unwrap().contains("recursion limit"));
    assert!(answer(" ".repeat(5000)).to_text().unwrap().contains("at most 4096 bytes"));
    server.assert_refuses("/api/download?frequency=7.1e6&start=-1s&duration=1e9", &[], 400, "up to an hour");
    let cat = server.folder.ozyd(&format!("cat {} --frequency 7.1M --transition 0.001", server.address), 1);
    assert!(text(&cat.stderr).contains("needs too long a filter"));

    let (status, samples) = server.get("/api/stream?frequency=7.1e6&duration=0.1", &[]);
    assert_eq!((status, samples.len()), (200, 1200 * 8));
}
