//! A radio that another program has, and one that a crash has left streaming.

use super::faults::SLOW;
use super::*;
use crate::support::text;

/// Each radio's arguments, the keys that name it in full, and whether it tells a stranger that it is in use.
const RADIOS: [(&str, &str, bool); 3] = [
    ("--board angelia", "protocol = 1\nboard = 'angelia'", true),
    ("--board hl2", "protocol = 1\nboard = 'hl2'", false),
    ("--board angelia --protocol 2", "protocol = 2\nboard = 'angelia'", false),
];

#[test]
fn a_radio_in_use_is_left_exactly_as_it_is() {
    for (radio, named, answers) in RADIOS {
        let sim = Sim::start(&format!("{TONE} {radio}"));
        let folder = sim.station(SLOW, TONE_CHAIN);
        let devices = || text(&folder.ozyd(&format!("devices {}", sim.address), 0).stdout);
        assert!(devices().contains("free"), "{radio}");

        let owner = folder.run();
        let mut client = listen(&owner);
        assert_tone(&mut client, -20.0);
        let listing = devices();
        assert!(listing.contains(if answers { "firmware 6.0, in use" } else { "no answer" }), "{listing}");
        let others = ["", named].map(|keys| sim.station(&format!("center = 14e6\n{keys}"), ""));
        let reasons = others.each_ref().map(Folder::run).map(|other| other.wait_for("down: "));
        assert!(reasons.iter().all(|reason| reason.contains("in use by another program")), "{reasons:?}");
        assert_eq!(reasons[1].starts_with("the radio at"), !radio.contains("protocol 2"), "{reasons:?}");

        assert_tone(&mut listen(&owner), -20.0);
        assert!(!sim.process.log().contains("stopped"));
        sim.assert_no_warning();
    }
}

#[test]
fn take_over_gets_any_radio_and_the_loser_leaves_it_alone() {
    for (radio, ..) in RADIOS {
        let sim = Sim::start(&format!("{TONE} {radio}"));
        let (first, second) = (format!("{SLOW}\ngain_db = -7"), format!("{SLOW}\ntake_over = true"));
        let folders = [first, second].map(|keys| sim.station(&keys, TONE_CHAIN));
        let loser = folders[0].run();
        clean_stretch(&mut listen(&loser));
        let winner = folders[1].run();
        loser.wait_for("in use by another program");
        assert_tone(&mut listen(&winner), -20.0);
    }
}

#[test]
fn a_stream_that_a_crash_left_behind_is_taken_back_whatever_its_layout() {
    for (radio, ..) in RADIOS {
        let sim = Sim::start(&format!("{TONE} {radio}"));
        let folder = sim.station("center = [3.6e6, 7.08e6, 14.1e6]\nsample_rate = '96k'", TONE_CHAIN);
        let mut crashed = folder.run();
        assert_tone(&mut listen(&crashed), -20.0);
        crashed.stop("KILL");

        let folder = sim.station(SLOW, TONE_CHAIN);
        let daemon = folder.run();
        assert_tone(&mut listen(&daemon), -20.0);
        assert!(!daemon.log().contains("down: "), "{radio}");
    }
}

#[test]
fn asking_does_not_keep_alive_the_stream_of_a_program_that_has_gone() {
    let sim = Sim::start(&format!("{TONE} --protocol 2"));
    let folder = sim.station(SLOW, TONE_CHAIN);
    let hung = folder.run();
    assert_tone(&mut listen(&hung), -20.0);
    let waiting = folder.run();
    waiting.wait_for("down: no radio answers");
    // It keeps its port, so its stream cannot pass for an orphan.
    hung.signal("STOP");
    assert_tone(&mut listen(&waiting), -20.0);
}
