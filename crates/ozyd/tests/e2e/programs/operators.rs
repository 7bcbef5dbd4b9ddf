//! The recipes of `docs/clients.md` for JTDX, eesdr-tci, a sound card and gr-hpsdr, with the real programs.

use std::process::Command;
use std::{env, fs, thread};

use super::outside::is_isolated;
use super::*;
use crate::support::{Lan, level_dbfs, output_of};

const OZYD: &str = env!("CARGO_BIN_EXE_ozyd");
const JTDX_SETTINGS: &str = "[Configuration]\nMyCall=N0CALL\nMyGrid=JO51\nRig=TCI Client RX1\nCATTCIPort=127.0.0.1:40001\n\
                             TCIAudio=true\n[Common]\nMode=FT8\n";

/// JTDX must wait for a slot, so the others run meanwhile.
#[test]
#[ignore = "needs jtdx, eesdr-tci, PulseAudio, OZYD_RECORDINGS and network namespaces"]
fn jtdx_decodes_ft8_over_tci_while_eesdr_tci_and_a_sound_card_hear_a_tone() {
    if !is_isolated() {
        return;
    }
    let recording = format!("{}/{}", env::var("OZYD_RECORDINGS").expect("OZYD_RECORDINGS"), crate::ft8::RECORDING);
    let air = format!("--slot {recording},14.074M,15s --tone 7.101M,-60");
    let station = Station::with_servers(&air, "center = [14.074e6, 7.1e6]\nsample_rate = '48k'", "tci = {}\nhttp = {}");
    let home = station.folder.path("");
    fs::create_dir(home.join(".config")).unwrap();
    station.folder.write(".config/JTDX.ini", JTDX_SETTINGS);
    let mut jtdx = Command::new("timeout");
    let jtdx = Daemon::spawn(jtdx.args(["150", "jtdx"]).env_clear().env("PATH", "/usr/bin").envs([
        ("QT_QPA_PLATFORM", "offscreen".as_ref()),
        ("HOME", home.as_path()),
        ("TMPDIR", home.as_path()),
    ]));

    station.folder.write("eesdr.py", include_str!("eesdr.py"));
    assert_eq!(output_of(Command::new("python3").args(["eesdr.py", "7099500"]).current_dir(&home)), "1500\n");
    play_into_a_virtual_sound_card(&station.folder);

    let decodes = || {
        let files = walkdir::WalkDir::new(&home).into_iter().flatten();
        let log = files.map(|file| file.into_path()).find(|path| path.to_string_lossy().ends_with("ALL.TXT"));
        log.and_then(|log| fs::read_to_string(log).ok()).unwrap_or_default()
    };
    let has_slot = (0..240).any(|_| {
        thread::sleep(std::time::Duration::from_millis(500));
        decodes().contains("W1FC F5BZB -08") && decodes().matches(" ~ ").count() >= 10
    });
    // `timeout` passes this on to JTDX's decoder too.
    jtdx.signal("TERM");
    assert!(has_slot, "{}", decodes());
}

fn play_into_a_virtual_sound_card(folder: &Folder) {
    let at_home = |program: &str, arguments: &str| {
        let mut command = Command::new(program);
        command.args(arguments.split(' ')).env("HOME", folder.path("")).env("XDG_RUNTIME_DIR", folder.path(""));
        command.current_dir(folder.path(""));
        command
    };
    let _sound = Daemon::spawn(&mut at_home("pulseaudio", "-n --exit-idle-time=-1 -L module-native-protocol-unix"));
    let mut make_card = at_home("pactl", "load-module module-null-sink sink_name=ozyd");
    eventually("PulseAudio", || make_card.output().unwrap().status.success().then_some(()));
    let record = "--device=ozyd.monitor --format=float32le --rate=12000 --channels=1 --latency-msec=50 heard.f32";
    let _recorder = Daemon::spawn(&mut at_home("parec", &format!("--raw {record}")));
    let _player = Daemon::spawn(&mut at_home(OZYD, "cat -f 7.1M -m usb --gain 40 --play --device ozyd"));
    eventually("the tone", || {
        let heard: Vec<_> = Format::F32.numbers(&fs::read(folder.path("heard.f32")).ok()?).collect();
        thread::sleep(std::time::Duration::from_millis(200));
        ((audio_dbfs(heard.last_chunk::<12_000>()?, 1000.0, 12e3) + 20.0).abs() < 0.1).then_some(())
    });
}

#[test]
#[ignore = "needs gr-hpsdr, iproute2 and network namespaces"]
fn gr_hpsdr_finds_the_server_and_hears_the_tone_but_ozyd_does_not_list_it() {
    let (lan, folder) =
        (Lan::new(), super::hpsdr::tone_on(7_101_500, "listen = '0.0.0.0:1024'\nallow = ['192.0.2.0/24']"));
    let daemon = Daemon::spawn(Lan::inside(&lan.radio, OZYD).arg("run").arg(folder.path("ozyd.toml")));
    daemon.wait_for("INFO ready");
    let devices = |side, asked: &[&str]| output_of(Lan::inside(side, OZYD).arg("devices").args(asked));
    assert!(
        !devices(&lan.radio, &[]).contains("red-pitaya") && devices(&lan.host, &["192.0.2.2"]).contains("red-pitaya")
    );

    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/e2e/hpsdr/gr_hpsdr.py");
    let mut python = Lan::inside(&lan.host, "/usr/bin/python3");
    output_of(python.args([script, "eth0"]).arg(folder.path("gr.cf32")).env("HOME", folder.path("")));
    let values: Vec<_> = Format::Cf32.numbers(&folder.read("gr.cf32")).collect();
    let [wanted, mirrored] = [1000.0, -1000.0].map(|hertz| level_dbfs(&values[values.len() - 19_200..], hertz, 48e3));
    assert!((wanted + 40.0).abs() < 0.1 && mirrored < -120.0, "{wanted} dBFS, and {mirrored} dBFS mirrored");
}
