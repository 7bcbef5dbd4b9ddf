//! Addresses, networks and radios that come after the daemon has started, in network namespaces of their own.

use std::fs;

use super::stop::terminate;
use super::*;
use crate::support::Lan;

impl Lan {
    fn on_host(&self, script: &str) {
        assert!(Self::inside(&self.host, "sh").args(["-c", script]).status().unwrap().success());
    }

    fn unplugged() -> Self {
        let lan = Self::new();
        lan.on_host("ip address flush dev eth0 && ip link set eth0 down");
        lan
    }

    fn plug_in(&self) {
        self.on_host("ip address add 192.0.2.1/24 broadcast + dev eth0 && ip link set eth0 up");
    }

    /// With `hosts` and `resolv.conf` of `folder` for the host's.
    fn run(&self, folder: &Folder) -> Daemon {
        let script =
            "mount --bind hosts /etc/hosts && mount --bind resolv.conf /etc/resolv.conf && exec $0 run ozyd.toml";
        folder.write("hosts", "");
        folder.write("resolv.conf", "nameserver 192.0.2.53\noptions timeout:30");
        let mut command = Self::inside(&self.host, "unshare");
        let daemon = Daemon::spawn(command.args(["--mount", "sh", "-c", script, OZYD]).current_dir(folder.path("")));
        daemon.wait_for("INFO ready");
        daemon
    }
}

fn wait_for_samples(folder: &Folder, name: &str) {
    eventually(name, || fs::metadata(folder.path(name)).ok().filter(|file| file.len() > 8000));
}

#[test]
#[ignore = "needs iproute2 and network namespaces"]
fn addresses_routes_and_interfaces_are_waited_for_while_all_else_runs() {
    let outputs = "{ type = 'file', path = 'a.cf32' }, { type = 'tcp', listen = '192.0.2.1:5001' },\
                   { type = 'udp', to = '192.0.2.2:5002' },\
                   { type = 'udp', to = '239.1.2.3:5003', ttl = 1, interface = 'late0' }";
    let config = format!("{DEMO}[server.http]\nlisten = '192.0.2.1:7373'\n{}", chain("a", "7.101M", outputs));
    let (lan, folder) = (Lan::unplugged(), Folder::new(&config));
    let waits = [
        "chain.a: waiting to listen on 192.0.2.1:5001",
        "server.http: waiting to listen on 192.0.2.1:7373",
        "chain.a: waiting for the network to 192.0.2.2:5002",
        "chain.a: waiting for the network to 239.1.2.3:5003",
    ];
    let mut daemon = lan.run(&folder);
    waits.iter().for_each(|wait| drop(daemon.wait_for(wait)));
    terminate(&mut daemon, "waiting for addresses");

    fs::remove_file(folder.path("a.cf32")).ok();
    let station = Station { daemon: lan.run(&folder), folder };
    eventually("several tries", || {
        fs::metadata(station.folder.path("a.cf32")).ok().filter(|file| file.len() > 8 * 18_000)
    });
    assert_eq!(station.reload(&config), "nothing changed");
    lan.plug_in();
    lan.on_host("ip link add late0 type veth peer late1 && ip link set late0 up && ip link set late1 up");
    for arrival in [
        "chain.a: its address has come, and it listens on 192.0.2.1:5001",
        "server.http: its address has come, and it listens on 192.0.2.1:7373",
        "the network to 192.0.2.2:5002 has come",
        "the network to 239.1.2.3:5003 has come",
    ] {
        station.daemon.wait_for(arrival);
    }
    assert_eq!(waits.map(|wait| station.daemon.log().matches(wait).count()), [1; 4]);
    let status = Lan::inside(&lan.radio, OZYD).args(["status", "192.0.2.1:7373"]).output().unwrap();
    assert!(status.status.success() && crate::support::text(&status.stdout).contains("running"));
    let script = "exec $0 cat 192.0.2.1:5001 > copy.cf32";
    let _cat =
        Daemon::spawn(Lan::inside(&lan.radio, "sh").args(["-c", script, OZYD]).current_dir(station.folder.path("")));
    wait_for_samples(&station.folder, "copy.cf32");
}

#[test]
#[ignore = "needs iproute2 and network namespaces"]
fn a_radio_whose_network_comes_late_is_found_by_address_name_and_mac() {
    for (key, complaint) in [
        ("address = '192.0.2.2'", "no radio answers at 192.0.2.2"),
        ("address = 'radio.test'", "no IPv4 address is known for radio.test"),
        ("mac = '02:00:00:00:00:01'", "no radio with mac 02:00:00:00:00:01"),
    ] {
        let tone = chain("a", "7.101M", "{ type = 'file', path = 'a.cf32' }");
        let (lan, folder) = (Lan::unplugged(), Folder::new(&format!("[source.hf]\ntype = 'hpsdr'\n{key}\n{tone}")));
        let daemon = lan.run(&folder);
        daemon.wait_for(complaint);
        let _sim =
            Daemon::spawn(Lan::inside(&lan.radio, OZYD).args(["sim", "--listen", "0.0.0.0", "--tone", "7.1015M"]));
        fs::File::options()
            .append(true)
            .open(folder.path("hosts"))
            .unwrap()
            .write_all(b"192.0.2.2 radio.test\n")
            .unwrap();
        lan.plug_in();
        daemon.wait_for("up: samples are coming");
        wait_for_samples(&folder, "a.cf32");
        assert_eq!(daemon.log().matches(complaint).count(), 1);
    }
}

#[test]
#[ignore = "needs iproute2 and network namespaces"]
fn a_name_server_that_never_answers_does_not_hold_up_a_stop() {
    let lan = Lan::new();
    lan.on_host("ip neighbour add 192.0.2.53 lladdr 02:00:00:00:00:35 dev eth0");
    let radio = "[source.hf]\ntype = 'hpsdr'\naddress = 'radio.test'\ncenter = 7.1e6\n";
    let relay = "[source.far]\ntype = 'ozyd'\naddress = 'far.test:5001'\nsample_rate = 12000\ncenter = 7.1e6\n";
    let folder = Folder::new(&format!("{radio}{relay}"));
    let mut daemon = lan.run(&folder);
    eventually("both questions", || {
        let sockets = fs::read_to_string(format!("/proc/{}/net/udp", daemon.id())).unwrap();
        (sockets.matches(":0035 ").count() == 2).then_some(())
    });
    terminate(&mut daemon, "looking names up");
}
