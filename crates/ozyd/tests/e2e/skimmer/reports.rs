//! Reports that must wait, and those that must never go.

use std::collections::BTreeSet;
use std::sync::atomic::Ordering;
use std::time::Instant;

use super::collectors::Collector;
use super::rig::*;
use crate::support::{Daemon, Lan, free_address, output_of, text};

/// 300 stations, the station itself, and what is not reportable. Every slot has the same.
const CROWD: &str = r#"case $* in
    *-f\ 14*) for n in $(seq 300); do echo "0000 -20 0.5 14.097$((400 - n)) -1 K${n}ABC FN42 33"; done
        echo "0000 -20 0.5 14.097050 0 N0CALL JO51 33"; echo "0000 -20 0.5 14.097060 0 <...> FK52UD 33";;
    *) for text in "CQ G4ABC IO91" "CQ N0CALL JO51" "K1ABC W9XYZ RR73" "CQ F5RXL IN94                       ? a1"; do
        echo "000000 -10  0.1 1000 ~  $text"; done
esac"#;

pub fn a_batch_fails_after_half_a_minute_and_the_next_sends_what_has_waited() {
    let (wsprnet, port) = (Collector::wsprnet(), free_address().port());
    let reports =
        format!("{{ type = 'pskreporter', to = {port} }}, {{ type = 'wsprnet', to = 'http://{}' }}", wsprnet.address);
    let config =
        format!("{STATION}{NOISE}{NOON}[skimmer.all]\nmodes = ['ft8', 'wspr']\nbands = '20m'\nreport = [{reports}]");
    let (rig, started) = (Rig::new(&config, CROWD).with_noise(480 * 48_000), Instant::now());
    wsprnet.is_down.store(true, Ordering::Relaxed);
    let log = text(&rig.ozyd("process ozyd.toml", 1).stderr);
    assert!(
        started.elapsed().as_secs() >= 30 && log.contains("has failed for 30s; its spots wait in the store"),
        "{log}"
    );

    let pskreporter = Collector::udp(port);
    wsprnet.is_down.store(false, Ordering::Relaxed);
    rig.with_noise(1000).ozyd("process ozyd.toml", 0);
    let (uploaded, reported) = (wsprnet.read("wsprnet"), pskreporter.read("pskreporter"));
    assert_eq!((wsprnet.got().len(), uploaded.len(), BTreeSet::from_iter(&uploaded).len()), (2, 1200, 1200));
    assert!(uploaded.contains(&"N0CALL JO51xl 260101 1202 0.00 -20 0.50 14.0973990 K1ABC FN42 33 -1 2".into()));
    assert_eq!(reported.len(), 301, "{reported:#?}");
    assert!(reported.iter().any(|it| it.starts_with("N0CALL JO51xl FT8 G4ABC IO91 14075000 -10 1 2026-01-01 12:0")));
    let datagrams = pskreporter.got();
    let has_templates = Vec::from_iter(datagrams.iter().map(|datagram| datagram[16..18] == [0, 3]));
    assert!(datagrams.iter().all(|datagram| datagram.len() <= 1400));
    assert!(has_templates.len() > 4 && has_templates.iter().enumerate().all(|(at, &has)| has == (at < 3)));
}

/// The reports have their public defaults, so this runs where there is no way out.
pub fn public_services_get_nothing_from_a_simulator_on_the_network() {
    let radio = "[source.hf]\ntype = 'hpsdr'\naddress = '192.0.2.2'\nsample_rate = 48000\n";
    let skimmer =
        "[skimmer.all]\nmodes = 'ft4'\nbands = '20m'\nreport = [{ type = 'pskreporter' }, { type = 'wsprnet' }]";
    // Under the examples' call, nothing would be published anyway.
    let station = STATION.replace("N0CALL", "M0OZY");
    let (lan, rig) = (Lan::new(), Rig::new(&format!("{station}{radio}{skimmer}\n[server.http]"), ONE_CQ));
    let ozyd = env!("CARGO_BIN_EXE_ozyd");
    let sim = "sim --listen 0.0.0.0 --mac 00:1c:c0:a2:13:dd --tone 14.081M";
    let _sim = Daemon::spawn(Lan::inside(&lan.radio, ozyd).args(sim.split(' ')));
    let path = format!("{}:{}", rig.folder.path("").display(), std::env::var("PATH").unwrap());
    let daemon = Daemon::spawn(rig.prepare(Lan::inside(&lan.host, ozyd).args(["run", "ozyd.toml"])).env("PATH", path));
    daemon.wait_for("its radio may be a simulator, so public services get no spots");
    within(60, "three slots", || rig.spots("").len() >= 3);
    let metrics =
        output_of(Lan::inside(&lan.host, "curl").args(["--silent", "--noproxy", "*", "http://127.0.0.1:7373/metrics"]));
    for series in ["unsent_spots", "reported_spots_total"] {
        assert!(metrics.contains(&format!("ozyd_{series}{{to=\"pskreporter\"}} 0")), "{metrics}");
    }
}
