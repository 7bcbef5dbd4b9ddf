//! Who is let in, and who is not.

use std::io::{Read, Write};

use serde_json::json;

use super::Server;
use crate::support::{eventually, uninterrupted};

const STATUS: &str = "/api/status";
const STREAM: &str = "/api/stream?frequency=7100000&duration=0.01";

#[test]
fn another_sites_page_cannot_reach_the_server_through_a_browser() {
    let server = Server::start("");
    let [host, origin] = ["Host: ", "Origin: http://"].map(|start| format!("{start}{}", server.address));
    for welcome in [&[&*host, &origin, "Sec-Fetch-Site: same-origin"][..], &["Host: localhost:7373"], &["Host: [::1]"]]
    {
        assert_eq!(server.get(STATUS, welcome).0, 200, "{welcome:?}");
    }
    server.assert_refuses(STATUS, &["Host: other.example"], 403, "public_url");
    server.assert_refuses(STATUS, &["Host: localhost.other.example"], 403, "public_url");
    for origin in ["Origin: https://other.example", "Origin: null", "Origin: http://127.0.0.1:1"] {
        server.assert_refuses("/api/socket", &[&host, origin], 403, "may not use");
    }
    let audio_element = [&host, "Sec-Fetch-Site: cross-site", "Sec-Fetch-Dest: audio"];
    server.assert_refuses("/api/stream?frequency=7100000", &audio_element, 403, "another site");
}

#[test]
fn a_password_guards_every_path() {
    let server = Server::start("password = 'right'");
    for path in ["/", STATUS, "/api/socket", "/api/stream?frequency=7100000"] {
        server.assert_refuses(path, &[], 401, "needs its password");
    }
    server.assert_refuses(STATUS, &["Authorization: Basic OnJpZ2g="], 401, "wrong");
    assert_eq!(server.get(STATUS, &["Authorization: Basic bWU6cmlnaHQ="]).0, 200);
}

#[test]
fn a_forwarded_address_counts_only_from_a_trusted_proxy() {
    let (inside, claimed) = ("X-Forwarded-For: 192.0.2.7", "X-Forwarded-For: 192.0.2.7, 198.51.100.1");
    Server::start("allow = '192.0.2.0/24'").assert_refuses(STATUS, &[inside], 403, "127.0.0.1 is not in");
    let server = Server::start("allow = '192.0.2.0/24'\ntrusted_proxies = ['127.0.0.1']");
    assert_eq!(server.get(STATUS, &[inside]).0, 200);
    server.assert_refuses(STATUS, &[claimed], 403, "198.51.100.1 is not in");
    server.assert_refuses(STATUS, &[], 403, "127.0.0.1 is not in");
}

#[test]
fn past_a_limit_a_client_is_told_and_a_place_that_is_left_is_free() {
    for (limit, status, cause) in [("max_clients", 503, "full"), ("max_clients_per_address", 429, "one address")] {
        let server = Server::start(&format!("{limit} = 2"));
        let sockets = [server.socket(), server.socket()];
        server.assert_refuses(STREAM, &[], status, cause);
        let _idle = [(); 7].map(|()| server.connect());
        assert_eq!((server.get("/", &[]).0, &server.status()["servers"]["http"]["clients"]), (200, &json!(2)));
        drop(sockets);
        eventually("a free place", || (server.get(STREAM, &[]).0 == 200).then_some(()));
    }
}

#[test]
fn a_crowd_of_idle_connections_locks_nobody_out() {
    let server = Server::start("handshake_timeout = '1 h'");
    let mut idle = Vec::from_iter((0..520).map(|_| server.connect()));
    assert_eq!(server.get(STREAM, &[]).0, 200);
    assert_eq!(uninterrupted(|| idle[0].read(&mut [0])).unwrap(), 0);
}

#[test]
fn a_request_that_is_never_finished_or_never_ends_is_cut_off() {
    let server = Server::start("handshake_timeout = '1 s'");
    let (silent, mut slow) = (server.connect(), server.connect());
    slow.write_all(b"GET /api/status HTTP/1.1\r\n").unwrap();
    for mut socket in [silent, slow] {
        socket.read_to_end(&mut Vec::new()).unwrap();
    }
    let (mut endless, mut answer) = (server.connect(), [0; 12]);
    endless.write_all(format!("GET / HTTP/1.1\r\nCookie: {}", "a".repeat(40_000)).as_bytes()).unwrap();
    endless.read_exact(&mut answer).unwrap();
    assert_eq!(&answer, b"HTTP/1.1 431");
}

#[test]
#[ignore = "needs half a minute"]
fn a_client_that_answers_no_more_loses_its_place() {
    let server = Server::start("");
    let mut socket = server.socket();
    socket.tune(1, json!({ "frequency": 7_100_000, "sample_rate": 750 }));
    assert_eq!(server.status()["sources"]["hf"]["client_streams"], 1);
    eventually("its stream to close", || (server.status()["sources"]["hf"]["client_streams"] == 0).then_some(()));
}
