//! A network of its own for whatever broadcasts.

use std::process::Command;

use super::Daemon;

/// Two network namespaces, joined by a cable and to nothing else. Each lasts as long as its first process.
pub struct Lan {
    pub radio: Daemon,
    pub host: Daemon,
}

impl Lan {
    pub fn new() -> Self {
        const HOLD: [&str; 4] = ["--net", "sh", "-c", "echo ready && exec sleep 300"];
        let radio = Daemon::spawn(Command::new("unshare").args(["--user", "--map-root-user"]).args(HOLD));
        radio.wait_for("ready");
        let host = Daemon::spawn(Self::inside(&radio, "unshare").args(HOLD));
        host.wait_for("ready");
        let cable = format!("ip link add name eth0 type veth peer name eth0 netns {}", host.id());
        for (side, script) in [
            (&radio, format!("{cable} && ip address add 192.0.2.2/24 broadcast + dev eth0")),
            (&host, "ip address add 192.0.2.1/24 broadcast + dev eth0".into()),
        ] {
            let script = script + " && ip link set eth0 up && ip link set lo up && ip route add default dev eth0";
            assert!(Self::inside(side, "sh").args(["-c", &script]).status().unwrap().success());
        }
        Self { radio, host }
    }

    pub fn inside(side: &Daemon, program: &str) -> Command {
        let mut command = Command::new("nsenter");
        command.args(["--target", &side.id().to_string(), "--user", "--net", "--preserve-credentials", program]);
        command
    }
}
