//! `ozyd init` and `ozyd devices`. A search broadcasts, so it runs in a network of its own, with a mock's USB.

use std::process::Output;

use super::{rx888, side_by_side, soapy};
use crate::support::{Daemon, Folder, Lan, MockUsb, eventually, output_of, text};

#[test]
fn init_sets_up_a_radio_at_an_address_and_overwrites_nothing() {
    let folder = Folder::new("mine");
    let sim = Daemon::simulator("--board hl2");
    let address = sim.wait_for("listens on ");
    assert!(text(&folder.ozyd(&format!("init --address {address}"), 1).stderr).contains("ozyd.toml exists already"));
    assert_eq!(folder.read("ozyd.toml"), b"mine");
    assert!(text(&folder.ozyd(&format!("init new.toml --address {address}"), 0).stdout).contains("ozyd run new.toml"));
    folder.ozyd("check new.toml", 0);

    folder.write("ozyd.toml", text(&folder.read("new.toml")) + "listen = 0");
    let daemon = folder.run();
    eventually("samples", || (super::status(&daemon)["state"] == "running").then_some(()));
}

/// A computer with nothing on its network but what is started on `lan.radio`.
struct Shack {
    lan: Lan,
    usb: MockUsb,
    folder: Folder,
    has_module: bool,
}

impl Shack {
    fn new(usb: MockUsb, has_module: bool) -> Self {
        Self { lan: Lan::new(), usb, folder: Folder::new(""), has_module }
    }

    fn without_usb(has_module: bool) -> Self {
        Self::new(MockUsb::start("ozy/mock_ozy.py", "absent"), has_module)
    }

    fn command(&self, arguments: &str) -> std::process::Command {
        let mut command = Lan::inside(&self.lan.host, "env");
        self.usb.ozyd(&mut command).args(arguments.split(' ')).current_dir(self.folder.path(""));
        command.envs(self.has_module.then(|| ("SOAPY_SDR_PLUGIN_PATH", &*soapy::MODULES)));
        command
    }

    /// What it printed and what it wrote, which must pass `check`.
    fn init(&self) -> (String, String) {
        let printed = output_of(&mut self.command("init new.toml"));
        self.folder.ozyd("check new.toml", 0);
        (printed, text(&self.folder.read("new.toml")))
    }

    /// The file that it wrote must serve the page, with a radio that runs.
    fn assert_runs(&self) {
        let daemon = Daemon::spawn(&mut self.command("run new.toml"));
        daemon.wait_for("INFO ready");
        let get = |path: &str| {
            let url = format!("http://127.0.0.1:7373/{path}");
            output_of(Lan::inside(&self.lan.host, "curl").args(["--silent", "--noproxy", "*", &url]))
        };
        assert!(get("").contains("<html"));
        eventually("the radio to run", || get("api/status").contains("\"running\"").then_some(()));
    }
}

#[test]
#[ignore = "needs umockdev, python3-gi, g++, libsoapysdr-dev, curl, iproute2 and network namespaces"]
fn init_finds_each_kind_of_radio() {
    side_by_side(&[with_an_rx888_and_more, with_an_ozy, with_soapy, with_a_radio_on_the_network, with_nothing]);
}

fn with_an_rx888_and_more() {
    let shack = Shack::new(rx888::mock("cold --twin"), true);
    let listing = output_of(&mut shack.command("devices"));
    for words in
        ["rx888, no firmware loaded", "rx888, serial = \"0009000000000003\"", "device = \"driver=trial,serial=7\""]
    {
        assert!(listing.contains(words), "{listing}");
    }
    shack.folder.write("my firmware.img", rx888::firmware());
    let (printed, file) = shack.init();
    assert!(!printed.contains("To do") && file.contains("\nfirmware = \"my firmware.img\""), "{printed}{file}");
    assert!(file.contains("\n# type = \"soapy\"") && !file.contains("\nbias_tee"), "{file}");
}

fn with_an_ozy() {
    let (printed, file) = Shack::new(MockUsb::start("ozy/mock_ozy.py", "cold"), false).init();
    assert!(printed.contains("To do: put Ozy_Janus.rbf") && file.contains("type = \"ozy\""), "{printed}{file}");
}

fn with_soapy() {
    let shack = Shack::without_usb(true);
    assert!(shack.init().1.contains("sample_rate = \"250 kHz\""));
    shack.assert_runs();
}

fn with_a_radio_on_the_network() {
    let shack = Shack::without_usb(false);
    let mut sim = Lan::inside(&shack.lan.radio, env!("CARGO_BIN_EXE_ozyd"));
    let sim = Daemon::spawn(sim.args(["sim", "--listen", "0.0.0.0", "--mac", "02:00:00:00:00:2a"]));
    sim.wait_for("listens on");
    assert!(shack.init().1.contains("mac = \"02:00:00:00:00:2a\""));
    shack.assert_runs();
}

fn with_nothing() {
    let shack = Shack::without_usb(false);
    let Output { status, stderr, .. } = shack.command("init new.toml").output().unwrap();
    assert!(status.code() == Some(1) && text(&stderr).contains("no radio was found"), "{}", text(&stderr));
    assert!(!shack.folder.path("new.toml").exists());
}
