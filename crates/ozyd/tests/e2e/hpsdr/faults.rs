//! A bad network, and radios that go away.

use std::f64::consts::TAU;

use ozyd_dsp::Complex64;
use ozyd_protocols::frame::Flags;

use super::*;

pub const SLOW: &str = "center = 7.09e6\nsample_rate = '48 kHz'";

/// That of the tone at index 0, which any slip of the timeline would turn.
pub fn phase(stretch: &Received) -> Complex64 {
    let at_start = Complex64::new(stretch.values[0].into(), stretch.values[1].into());
    at_start * Complex64::cis(-TAU * (stretch.header.index % 12) as f64 / 12.0)
}

#[test]
fn loss_reordering_and_repeats_leave_the_timeline_exact() {
    for protocol in [1, 2] {
        let sim =
            Sim::start(&format!("{TONE} --protocol {protocol} --reorder 5% --duplicate 5% --dropout 1s,100ms,1.5s"));
        let daemon = sim.station("center = [7.09e6, 3.6e6]\nsample_rate = '48 kHz'", TONE_CHAIN).run();
        let mut client = listen(&daemon);
        let before = assert_tone(&mut client, -20.0);
        let is_gap = |frame: &Received| frame.header.flags == Flags::GAP;
        let gap = client.by_ref().skip_while(|frame| !is_gap(frame)).take_while(is_gap);
        let samples: usize = gap.map(|frame| frame.values.len() / 2).sum();
        assert!(samples.abs_diff(1200) <= 60, "a gap of {samples} samples");
        let turned = (phase(&assert_tone(&mut client, -20.0)) / phase(&before)).arg();
        assert!(turned.abs() < 1e-3, "turned by {turned} rad");
        assert!(!daemon.log().contains("socket overflowed"));
    }
}

/// Discovery, every setting, the start and the first repeats are among the first 16 packets of either protocol.
#[test]
fn no_packet_to_the_radio_is_needed() {
    let alone = (1..=16).map(|number| number.to_string());
    let misses: Vec<_> = alone.chain(["3,4,5,6,7,8,9,10,11,12,13,14,15,16".into()]).collect();
    for (protocol, misses) in [1, 2].into_iter().flat_map(|protocol| misses.chunks(6).map(move |some| (protocol, some)))
    {
        let start = |miss| {
            let sim = Sim::start(&format!("{TONE} --protocol {protocol} --miss {miss}"));
            let folder = sim.station(&format!("{SLOW}\ngain_db = -5"), TONE_CHAIN);
            (folder.run(), sim, folder)
        };
        for (daemon, ..) in &misses.iter().map(start).collect::<Vec<_>>() {
            assert_tone(&mut listen(daemon), -25.0);
            assert!(!daemon.log().contains("sends no samples"));
        }
    }
}

#[test]
fn a_radio_that_is_late_or_rebooted_is_waited_for_and_troubles_no_other() {
    for protocol in [1, 2] {
        let arguments = format!("{TONE} --protocol {protocol}");
        let sim = Sim::start(&arguments);
        let other =
            "[source.demo]\ntype = 'demo'\nsample_rate = 12e3\n[chain.other]\nsource = 'demo'\nfrequency = 7.1e6";
        let tables = format!("{other}\noutput = {{ type = 'tcp', listen = 0 }}\n{TONE_CHAIN}\nsource = 'hf'");
        let (folder, address) = (sim.station(&format!("{SLOW}\ngain_db = -5"), &tables), sim.address.clone());
        drop(sim);
        let daemon = folder.run();
        let (mut client, bystander) = (listen(&daemon), Client::connect(daemon.address("chain.other")));
        daemon.wait_for("down: no radio answers");

        let sim = Sim::start_on(&address, &arguments);
        assert_tone(&mut client, -25.0);
        drop(sim);
        daemon.wait_for("sends no samples");
        assert!(client.any(|frame| frame.header.flags.contains(Flags::GAP)));

        let _sim = Sim::start_on(&address, &arguments);
        assert!(client.any(|frame| frame.header.flags.contains(Flags::PHASE_BREAK)));
        assert_tone(&mut client, -25.0);
        assert!(bystander.take(150).all(|frame| frame.header.flags.is_empty()));
    }
}

#[test]
fn a_radio_that_streams_on_through_a_long_silence_is_still_ours() {
    let sim = Sim::start(&format!("{TONE} --dropout 1s,3s"));
    let daemon = sim.station(SLOW, TONE_CHAIN).run();
    let mut client = listen(&daemon);
    assert!(client.any(|frame| frame.header.flags.contains(Flags::PHASE_BREAK)));
}

#[test]
fn a_stalled_host_blames_its_own_socket_and_keeps_the_timeline() {
    let sim = Sim::start(TONE);
    let daemon = sim.station(SLOW, TONE_CHAIN).run();
    let mut client = listen(&daemon);
    let before = assert_tone(&mut client, -20.0);
    daemon.signal("STOP");
    // The length of the stall is the fault: the socket holds about a second.
    std::thread::sleep(std::time::Duration::from_secs(3));
    daemon.signal("CONT");
    daemon.wait_for("the socket overflowed");
    assert!(client.any(|frame| frame.header.flags == Flags::GAP));
    let turned = (phase(&assert_tone(&mut client, -20.0)) / phase(&before)).arg();
    assert!(turned.abs() < 1e-3 && !daemon.log().contains("UTC is set anew"), "turned by {turned} rad");
}

#[test]
fn a_radio_that_ignores_the_rate_delivers_an_error_and_no_sample() {
    let sim = Sim::start(&format!("{TONE} --board red-pitaya"));
    let folder =
        sim.station("center = 7.1e6", "[chain.a]\nfrequency = 7.1e6\noutput = { type = 'file', path = 'a.cf32' }");
    let mut daemon = folder.run();
    daemon.wait_for("delivers about 48 kHz, not the 384 kHz asked for");
    assert_eq!(daemon.stop("TERM"), Some(0));
    assert_eq!(folder.path("a.cf32").metadata().map_or(0, |file| file.len()), 0);
}
