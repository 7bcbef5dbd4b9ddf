//! Reloads, as the clients of servers see them.

use super::*;
use crate::support::uninterrupted;

#[test]
fn an_unchanged_server_keeps_its_clients_and_sees_the_new_chains() {
    let rig = |keys: &str| format!("[server.rigctl]\nlisten = 0\nchain = 'rig'\n[chain.rig]\nmode = 'usb'\n{keys}\n");
    let station = Station::start(&format!("{DEMO}{HTTP}{}", rig("frequency = 7.09e6")));
    let mut guest = Follower::new(station.get("/api/stream?frequency=7100500&framing=framed"));
    let mut hamlib = BufReader::new(station.connect("server.rigctl: listening on "));
    let mut ask = |line: &str| {
        writeln!(hamlib.get_mut(), "{line}").unwrap();
        (&mut hamlib).lines().next().unwrap().unwrap()
    };
    assert_eq!(ask("F 7095000"), "RPRT 0");
    station.reload(&format!("{DEMO}{HTTP}{}{}", chain("b", "7.11M", TCP), rig("frequency = 7.09e6")));
    assert_eq!((ask("f"), &station.status()["chains"]["b"]["frequency"]), ("7095000".into(), &7_110_000.into()));
    for (keys, frequency) in
        [("frequency = 7.091e6", "7091000"), ("frequency = 7.092e6\nsample_rate = 8000", "7092000")]
    {
        station.reload(&format!("{DEMO}{HTTP}{}", rig(keys)));
        assert_eq!(ask("f"), frequency);
    }
    assert_eq!(ask("F 7096000"), "RPRT 0");
    assert_eq!(station.status()["chains"].as_object().unwrap().len(), 1);
    guest.catch_up();
    assert!(guest.flags().is_empty());
}

#[test]
fn a_new_password_shuts_out_those_who_were_in() {
    let address = free_address().to_string();
    let config = format!("{DEMO}[server.http]\nlisten = '{address}'\n");
    let station = Station::start(&config);
    let mut guest = Follower::new(station.get("/api/stream?frequency=7100500&framing=framed"));
    let socket = station.connect("server.http: listening on ");
    let (mut page, _) = tungstenite::client(format!("ws://{address}/api/socket"), socket).unwrap();
    assert_eq!(station.reload(&format!("{config}password = 'secret'")), "server.http restarted");
    guest.follow_to_the_end();
    assert!((0..3).any(|_| uninterrupted(|| page.read()).is_err()));

    let (mut socket, mut answer) = (station.connect("server.http: listening on "), String::new());
    socket.write_all(b"GET /api/status HTTP/1.0\r\n\r\n").unwrap();
    assert!(socket.read_to_string(&mut answer).is_ok() && answer.contains(" 401 "), "{answer}");
}

#[test]
fn new_limits_and_a_new_allow_list_drop_only_those_whom_they_concern() {
    let station = Station::start(&format!("{DEMO}{HTTP}"));
    let [mut first, mut second] =
        [(); 2].map(|()| Follower::new(station.get("/api/stream?frequency=7100500&framing=framed")));
    assert_eq!(station.reload(&format!("{DEMO}{HTTP}max_clients = 1\nallow = '127.0.0.0/8'")), "server.http changed");
    second.follow_to_the_end();
    first.catch_up();
    assert!(first.flags().is_empty());
    station.reload(&format!("{DEMO}{HTTP}allow = '192.0.2.0/24'"));
    first.follow_to_the_end();
}
