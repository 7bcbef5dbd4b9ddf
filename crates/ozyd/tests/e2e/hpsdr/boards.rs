//! What sets one board apart from another.

use super::*;
use crate::support::text;

#[test]
fn the_second_adc_hears_and_is_coherent_with_the_first() {
    let keys = "center = [7.09e6, 7.09e6]\nadc = [1, 2]\nsample_rate = '48k'\ncombine = { both = 'rx1 + rx2' }";
    for radio in ["--board orion", "--board orion2", "--board orion2 --protocol 2", "--board saturn --protocol 2"] {
        let sim = Sim::start(&format!("{TONE} {radio}"));
        let daemon = sim.station(keys, &format!("{TONE_CHAIN}\nreceiver = 'both'")).run();
        assert_tone(&mut listen(&daemon), -20.0 + 20.0 * 2f64.log10());
        sim.assert_no_warning();
    }
}

#[test]
fn receivers_that_share_a_centre_but_cannot_be_locked_are_named() {
    let sim = Sim::start(&format!("{TONE} --board orion"));
    let daemon = sim.station("center = [3.6e6, 7.09e6, 7.09e6]\nsample_rate = '48k'", TONE_CHAIN).run();
    daemon.wait_for("rx2 and rx3 share a centre");
    assert_tone(&mut listen(&daemon), -20.0);
}

#[test]
fn a_cut_down_board_that_was_not_expected_says_what_it_can_do() {
    for (radio, keys, words) in [
        ("--board anan-10e", "center = [1e6, 2e6, 3e6]", "cannot carry 3 receivers"),
        ("--board anan-10e --protocol 2", "center = [1e6, 2e6, 3e6]\nboard = 'hermes'", "use at most 2"),
        ("--board hl2-10rx", "center = 7.1e6", "board = \"hermes-lite2-10rx\""),
        ("--board hl2-10rx", "center = 7.1e6\nsample_rate = '192k'\nboard = 'hl2'", "only 70 kHz"),
    ] {
        let sim = Sim::start(&format!("{TONE} {radio}"));
        let reason = sim.station(keys, "").run().wait_for("down: ");
        assert!(reason.contains(words) && !sim.process.log().contains("streaming"), "{reason}");
    }
}

#[test]
fn check_knows_the_cut_down_boards() {
    let check = |keys: &str, frequencies: &str, code| {
        let source = format!("[source.a]\ntype = 'hpsdr'\naddress = '127.0.0.1'\n{keys}");
        let folder = Folder::new(&format!("{source}\n[chain.a]\nmode = 'usb'\nfrequency = {frequencies}"));
        let output = folder.ozyd("check ozyd.toml", code);
        text(&[output.stdout, output.stderr].concat())
    };
    assert!(check("board = 'anan-100b'", "[3.6e6, 7.1e6, 14.1e6]", 2).contains("the radio has 2 for them"));
    assert!(check("board = 'hl2-10rx'\nsample_rate = '96k'", "7.1e6", 2).contains("use 192 kHz"));
    assert!(check("board = 'hl2-10rx'\ncenter = 7.125e6", "7.074e6", 2).contains("covers 7.09 MHz to 7.16 MHz"));
    assert!(!check("board = 'hl2'\nsample_rate = '192k'", "[7.0e6, 7.1e6]", 0).contains("rx2"));
    assert!(check("board = 'hl2-10rx'", "[7.0e6, 7.1e6]", 0).contains("rx2"));
}
