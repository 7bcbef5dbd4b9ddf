//! Placement, and what else a radio adds to a configuration.

use ozyd_dsp::Hz;

use crate::parse;

const SKIMMER: &str = "[chain.ft8]\nmode = 'usb'\nfrequency = [3.573e6, 7.074e6, 10.136e6, 14.074e6]
[chain.wspr]\nmode = 'usb'\nfrequency = [7.0386e6, 14.0956e6]\n";

#[test]
fn a_radio_with_no_centres_gets_the_fewest_that_cover_its_own_chains() {
    let other = "[source.b]\ntype = 'demo'\n[chain.c]\nsource = 'b'\nfrequency = 7.2e6";
    let chains = SKIMMER.replace("mode", "source = 'a'\nmode");
    let config = parse(&format!("[source.a]\ntype = 'ozy'\nppm = 3\n{chains}{other}")).unwrap();
    let source = &config.sources[0];
    assert_eq!(source.input.centers.len(), 4);
    for chain in &source.chains {
        assert!((Hz::new(20_000)..Hz::new(150_000)).contains(&chain.plan.spec.offset.abs()), "{:?}", chain.plan.spec);
    }
}

#[test]
fn a_radio_says_what_does_not_fit_and_what_would_help() {
    let play = "mode = 'usb'\nsample_rate = 48000\noutput = { type = 'radio' }";
    for (keys, chains, cause, fix) in [
        ("spare_receivers = 1", SKIMMER.into(), "leaves out chain.ft8 at 10.136 MHz", "spare_receivers = 0"),
        ("sample_rate = '48k'", SKIMMER.replace("7.0386", "7.01"), "need 5 receivers", "sample_rate = \"96 kHz\""),
        ("", "[chain.a]\nfrequency = '145 MHz'".into(), "cannot receive 145 MHz", "61.44 MHz"),
        ("", "[chain.a]\nfrequency = 7.074".into(), "7.074 Hz", "\"7.074 MHz\""),
        ("", "[chain.a]\nfrequency = 7e6\noutput = { type = 'radio' }".into(), "only audio at 48 kHz", "48000"),
        ("", format!("[chain.a]\nfrequency = [7e6, 7.1e6]\n{play}"), "only one chain", "remove"),
        ("center = 7e6", "[spectrum.a]\nreceiver = 'bandscope'\nbins = 1000".into(), "1000 bins", "multiple of 64"),
        ("spare_receivers = 2", String::new(), "needs a centre", "center"),
    ] {
        let error = parse(&format!("[source.a]\ntype = 'ozy'\n{keys}\n{chains}")).unwrap_err();
        assert!(error.to_string().contains(cause) && error.fix.contains(fix), "{error}");
    }
}
