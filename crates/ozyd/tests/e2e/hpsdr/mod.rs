//! The real binary against `ozyd sim`, on loopback.

mod boards;
mod faults;
mod outside;
mod ownership;
mod settings;

use crate::support::{Client, Daemon, Folder, Received, free_address, level_dbfs};

/// -20 dBFS, which [`TONE_CHAIN`] hears at +1000 Hz.
const TONE: &str = "--tone 7.1015M";
const TONE_CHAIN: &str = "[chain.tone]\nfrequency = '7.1005 MHz'\noutput = { type = 'tcp', listen = 0 }";

struct Sim {
    process: Daemon,
    address: String,
}

impl Sim {
    fn start(arguments: &str) -> Self {
        Self::start_on(&free_address().to_string(), arguments)
    }

    fn start_on(listen: &str, arguments: &str) -> Self {
        let process = Daemon::simulator_on(listen, arguments);
        Self { address: process.wait_for("listens on "), process }
    }

    /// A source for this radio with more `keys`, and then any `tables`.
    fn station(&self, keys: &str, tables: &str) -> Folder {
        Folder::new(&format!("[source.hf]\ntype = 'hpsdr'\naddress = '{}'\n{keys}\n{tables}", self.address))
    }

    #[track_caller]
    fn assert_no_warning(&self) {
        assert!(!self.process.log().contains("WARN"));
    }
}

/// 0.2 s that lie well away from any flag: on a busy machine, a socket may overflow.
fn clean_stretch(client: &mut Client) -> Received {
    let mut stretch: Option<Received> = None;
    for frame in client.take(10_000) {
        match &mut stretch {
            _ if !frame.header.flags.is_empty() => stretch = None,
            None => stretch = Some(frame),
            Some(so_far) if so_far.values.len() < 9600 => so_far.values.extend(frame.values),
            Some(Received { header, values }) => {
                header.index += 1200;
                return Received { header: *header, values: values[2400..7200].to_vec() };
            }
        }
    }
    panic!("no clean samples came");
}

#[track_caller]
fn assert_tone(client: &mut Client, dbfs: f64) -> Received {
    let stretch = clean_stretch(client);
    let [wanted, mirrored] = [1000.0, -1000.0].map(|hertz| level_dbfs(&stretch.values, hertz, 12_000.0));
    assert!((wanted - dbfs).abs() < 0.02 && mirrored < -120.0, "{wanted} dBFS, and {mirrored} dBFS mirrored");
    stretch
}

fn listen(daemon: &Daemon) -> Client {
    Client::connect(daemon.address("chain.tone"))
}

#[test]
fn the_tone_arrives_with_its_sign_and_level_in_both_protocols() {
    let ten = "center = [1e6, 2e6, 3e6, 4e6, 5e6, 6e6, 8e6, 9e6, 10e6, 7.09e6]\nsample_rate = '48k'";
    for (radio, keys, dbfs) in [
        ("", "center = [14.1e6, 7.08e6]\ngain_db = -7", -27.0),
        ("--protocol 2 --board orion", "center = [14.1e6, 7.08e6]\ngain_db = -7", -27.0),
        ("--board atlas", "center = 7.12e6\nprotocol = 1\npreamp = false\ngain_db = -10", -50.0),
        ("--protocol 2 --board atlas", "center = 7.12e6\nprotocol = 2\npreamp = false\ngain_db = -30", -70.0),
        ("--board hl2", &format!("{ten}\nboard = 'hl2'\ngain_db = 26"), -14.0),
        ("--protocol 2 --board saturn", ten, -20.0),
        ("--protocol 2 --board g2e", "center = 7.12e6\nsample_rate = '96k'", -20.0),
        ("--board hl2-10rx", "board = 'hl2-10rx'", -20.0),
        ("--protocol 2", "center = 7.5e6\nsample_rate = '1536 kHz'", -20.0),
    ] {
        let sim = Sim::start(&format!("{TONE} {radio}"));
        let mut daemon = sim.station(keys, TONE_CHAIN).run();
        assert_tone(&mut listen(&daemon), dbfs);
        assert_eq!(daemon.stop("TERM"), Some(0));
        sim.process.wait_for("stopped");
        sim.assert_no_warning();
    }
}
