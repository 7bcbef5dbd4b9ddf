//! Guests, members and the owner. Each visitor has an address of its own, as given by a trusted proxy.

use std::io::{Read, Write};
use std::net::TcpStream;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use tungstenite::Message;
use tungstenite::client::IntoClientRequest;

use super::{Server, Socket};
use crate::support::{DEADLINE, Daemon, Folder, eventually, text, uninterrupted};

const CLUB: &str = "trusted_proxies = '127.0.0.1'\nmember_password = 'm-secret'\nowner_password = 'o-secret'\n";
const STREAM: &str = "/api/stream?frequency=7100000&duration=0.01";

/// The headers of a visitor at 192.0.2.`host`.
struct Visitor(Vec<(&'static str, String)>);

fn guest(host: u8) -> Visitor {
    Visitor(vec![("x-forwarded-for", format!("192.0.2.{host}"))])
}

fn with_password(host: u8, password: &str) -> Visitor {
    let mut visitor = guest(host);
    visitor.0.push(("authorization", format!("Basic {}", BASE64_STANDARD.encode(format!(":{password}")))));
    visitor
}

fn member(host: u8) -> Visitor {
    with_password(host, "m-secret")
}

fn owner(host: u8) -> Visitor {
    with_password(host, "o-secret")
}

impl Visitor {
    /// The head and the body of the answer.
    fn send(&self, server: &Server, method_and_path: &str, body: &str) -> (String, Value) {
        let headers: String = self.0.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
        let content = format!("content-type: application/json\r\ncontent-length: {}\r\n\r\n{body}", body.len());
        let (mut socket, mut answer) = (server.connect(), Vec::new());
        write!(socket, "{method_and_path} HTTP/1.0\r\n{headers}{content}").unwrap();
        socket.read_to_end(&mut answer).unwrap();
        let answer = String::from_utf8_lossy(&answer);
        let (head, body) = answer.split_once("\r\n\r\n").unwrap();
        (head.into(), serde_json::from_str(body).unwrap_or_default())
    }

    fn get(&self, server: &Server, path: &str) -> Value {
        self.send(server, &format!("GET {path}"), "").1
    }

    /// The refusal's code, or `ok`.
    fn try_to(&self, server: &Server, path: &str) -> String {
        let (head, body) = self.send(server, &format!("GET {path}"), "");
        if head.contains(" 200 ") { "ok".into() } else { body["code"].as_str().unwrap().into() }
    }

    fn listen(&self, server: &Server) -> Socket {
        let mut request = format!("ws://{}/api/socket", server.address).into_client_request().unwrap();
        for (name, value) in &self.0 {
            request.headers_mut().insert(*name, value.parse().unwrap());
        }
        let mut socket =
            Socket { socket: tungstenite::client(request, server.connect()).unwrap().0, frames: Vec::new() };
        assert_eq!(socket.tune(1, json!({ "frequency": 7_100_000, "mode": "usb" }))["event"], "tuned");
        socket
    }
}

fn why_closed(mut socket: Socket) -> String {
    loop {
        if let Message::Close(frame) = uninterrupted(|| socket.socket.read()).unwrap() {
            return frame.unwrap().reason.to_string();
        }
    }
}

fn assert_goes_on(socket: &mut Socket) {
    assert_eq!(socket.tune(1, json!({ "frequency": 7_101_000, "mode": "usb" }))["event"], "tuned");
}

fn clients(server: &Server, arguments: &str) -> String {
    server.folder.clients(&server.daemon, arguments)
}

#[test]
fn guests_have_fewer_places_and_give_way_and_the_owner_always_gets_in() {
    let server = Server::start(&format!("{CLUB}max_clients = 3\nguests = {{ places = 2 }}"));
    let (first, mut second) = (guest(1).listen(&server), guest(2).listen(&server));
    assert_eq!(guest(3).try_to(&server, STREAM), "busy");
    let mut members = vec![member(4).listen(&server), member(5).listen(&server)];
    assert_eq!(why_closed(first), "gave_way");
    assert_goes_on(&mut second);
    members.push(member(6).listen(&server));
    assert_eq!(why_closed(second), "gave_way");
    assert_eq!(member(7).try_to(&server, STREAM), "busy");
    let _owner = owner(8).listen(&server);
    members.iter_mut().for_each(assert_goes_on);
}

#[test]
fn a_guests_time_runs_out_and_connecting_anew_gives_no_more() {
    let server = Server::start(&format!("{CLUB}guests = {{ time_limit = '1 s' }}"));
    let (mut member, visitor) = (member(1).listen(&server), guest(1).listen(&server));
    assert_eq!(why_closed(visitor), "time_up");
    assert_eq!(guest(1).get(&server, STREAM)["error"], "a guest's time is up; come back in 60 min");
    assert_eq!(guest(2).try_to(&server, STREAM), "ok");
    assert_goes_on(&mut member);
}

#[test]
fn guests_are_kept_from_the_past_or_from_downloads_by_every_path() {
    let paths =
        ["stream?pace=real&start=-0.05s", "stream?start=-0.05s", "download?start=-0.05s", "download?history=1s"];
    let paths = paths.map(|path| format!("/api/{path}&frequency=7100000&duration=0.01"));
    for (key, played) in [("past", "members"), ("downloads", "ok")] {
        let server = Server::start(&format!("{CLUB}guests = {{ {key} = false }}")).settled();
        let tried = |visitor: Visitor| paths.each_ref().map(|path| visitor.try_to(&server, path));
        assert_eq!(tried(guest(1)), [played, "members", "members", "members"]);
        assert_eq!(tried(member(1)), ["ok"; 4]);
        assert_eq!(guest(1).try_to(&server, "/api/doppler"), played);
        let mut socket = guest(1).listen(&server);
        let samples = server.status()["sources"]["hf"]["samples"].as_u64().unwrap();
        socket.tune(2, json!({ "frequency": 7_100_000, "sample_rate": 96_000, "history": "60s", "pace": "real" }));
        assert_eq!(socket.frame(2).header.index < samples / 2, key == "downloads");
    }
}

#[test]
fn a_spare_receiver_is_for_members_or_is_taken_from_a_guest() {
    let sim = Daemon::simulator("");
    let address = sim.wait_for("listens on ");
    let source = format!("type = 'hpsdr'\naddress = '{address}'");
    let config = format!("[source.hf]\n{source}\nsample_rate = 48000\ncenter = 7100000\nspare_receivers = 1");
    let closed = "[server.closed]\ntype = 'http'\nlisten = 0\nguests = { spare_receivers = false }";
    let mut server = Server::run(Folder::new(&format!("{config}\n{closed}\n[server.http]\nlisten = 0\n{CLUB}")));
    let (mut visitor, mut member) = (guest(1).listen(&server), member(2).listen(&server));
    assert_eq!(visitor.tune(2, json!({ "frequency": 14_074_000 }))["event"], "tuned");
    assert_eq!(member.tune(2, json!({ "frequency": 900_000_000 }))["code"], "uncovered");
    assert_goes_on(&mut visitor);
    assert_eq!(member.tune(2, json!({ "frequency": 21_074_000 }))["event"], "tuned");
    assert_eq!(visitor.event()["code"], "gave_way");
    assert_eq!(visitor.tune(2, json!({ "frequency": 14_074_000 }))["code"], "uncovered");
    let replay = |hertz: u32| format!("/api/stream?frequency={hertz}&start=-0.1s&duration=0.01");
    eventually("the spare receiver's past", || (guest(1).try_to(&server, &replay(21_074_000)) == "ok").then_some(()));
    server.address = server.daemon.wait_for("server.closed: listening on ");
    assert_eq!([7_100_000, 21_074_000].map(|hertz| guest(1).try_to(&server, &replay(hertz))), ["ok", "members"]);
    member.send(r#"{"command": "close", "id": 2}"#);
    assert_eq!(guest(1).try_to(&server, "/api/stream?frequency=14074000"), "members");
}

#[test]
fn the_owner_alone_sees_every_servers_clients_and_a_ban_touches_one_and_outlives_a_restart() {
    let mut server = Server::start(&format!("{CLUB}[server.rtl_tcp]\nlisten = 0"));
    let mut dongle = TcpStream::connect(server.daemon.wait_for("server.rtl_tcp: listening on ")).unwrap();
    dongle.set_read_timeout(Some(DEADLINE)).unwrap();
    dongle.read_exact(&mut [0; 12]).unwrap();
    let (pest, mut other, mut neighbour) =
        (guest(1).listen(&server), guest(2).listen(&server), member(1).listen(&server));

    let listed = eventually("a bit rate", || {
        Some(owner(9).get(&server, "/api/clients")["clients"].take()).filter(|list| list[1]["bits_per_second"] != 0)
    });
    assert_eq!([&listed[0]["server"], &listed[1]["address"], &listed[3]["role"]], ["rtl_tcp", "192.0.2.1", "member"]);
    assert_eq!(listed[1]["streams"][0]["frequency"], 7.1e6);
    assert!(clients(&server, "").lines().any(|line| line.contains("192.0.2.2") && line.ends_with("7.1 MHz usb")));
    for visitor in [guest(2), member(3)] {
        assert_eq!(visitor.try_to(&server, "/api/clients"), "forbidden");
        assert_eq!(visitor.send(&server, "POST /api/clients", r#"{"disconnect": 3}"#).1["code"], "forbidden");
    }
    for path in ["/api/status", "/api/session", "/metrics", "/healthz"] {
        assert!(!text(&server.get(path, &[]).1).contains("192.0.2"), "{path}");
    }

    clients(&server, "disconnect 1");
    std::io::copy(&mut dongle, &mut std::io::sink()).ok();
    assert!(clients(&server, "disconnect 1").contains("client 1 has left"));
    owner(9).send(&server, "POST /api/clients", r#"{"ban": 2}"#);
    assert_eq!(why_closed(pest), "banned");
    [&mut other, &mut neighbour].into_iter().for_each(assert_goes_on);
    assert!(clients(&server, "ban 127.0.0.0/8").contains("guests and members at 127.0.0.0/8"));

    server.daemon.stop("KILL");
    let server = Server::run(server.folder);
    let tried = [guest(1), guest(2), member(1), owner(1)].map(|visitor| visitor.try_to(&server, STREAM));
    assert_eq!(tried, ["banned", "ok", "ok", "ok"]);
    let mut dongle = TcpStream::connect(server.daemon.wait_for("server.rtl_tcp: listening on ")).unwrap();
    assert!(dongle.read_exact(&mut [0; 13]).is_err(), "samples have followed the greeting");
    server.daemon.wait_for("the owner has banned this address");
    clients(&server, "ban 192.0.2.0/31");
    clients(&server, "ban 192.0.2.0");
    assert!(clients(&server, "unban 192.0.2.0/31").contains("192.0.2.0/32"), "a network's first address is let in too");
    clients(&server, "unban 192.0.2.1");
    assert_eq!(guest(1).try_to(&server, STREAM), "ok");
}

#[test]
fn a_cookie_outlives_a_restart_but_not_its_password_and_guessing_locks_out_only_the_guesser() {
    let mut server = Server::start(&format!("{CLUB}password = 'g-secret'"));
    let sign_in = |host, password: &str| {
        guest(host).send(&server, "POST /api/session", &json!({ "password": password }).to_string())
    };
    let (head, session) = sign_in(1, "o-secret");
    assert!(session["role"] == "owner" && head.contains("HttpOnly") && !head.contains("secret"), "{head}");
    let mut returning = guest(1);
    returning.0.push(("cookie", head.split_once("set-cookie: ").unwrap().1.split(';').next().unwrap().into()));

    let guesses = ["a", "b", "c", "d", "e", "o-secret"].map(|guess| sign_in(1, guess).1["code"].take());
    assert_eq!(guesses, ["password", "password", "password", "password", "password", "guessing"]);
    let tried = [member(1), member(2), with_password(2, "g-secret"), guest(2)].map(|it| it.try_to(&server, STREAM));
    assert_eq!(tried, ["guessing", "ok", "ok", "password"]);
    assert_eq!(returning.try_to(&server, "/api/clients"), "ok");
    assert!(!(server.daemon.log() + &returning.get(&server, "/api/status").to_string()).contains("secret"));

    server.daemon.stop("TERM");
    let server = Server::run(server.folder);
    let (owner, mut member) = (returning.listen(&server), member(2).listen(&server));
    let config = std::fs::read_to_string(server.folder.path("ozyd.toml")).unwrap();
    server.folder.write("ozyd.toml", config.replace("'o-secret'", "new-secret"));
    server.daemon.signal("HUP");
    server.daemon.wait_for("not reloaded");
    server.folder.write("ozyd.toml", config.replace("o-secret", "new-secret"));
    server.daemon.signal("HUP");
    assert_eq!(why_closed(owner), "password");
    assert_eq!(returning.try_to(&server, "/api/clients"), "password");
    assert_goes_on(&mut member);
    assert!(!server.daemon.log().contains("secret"));
}
