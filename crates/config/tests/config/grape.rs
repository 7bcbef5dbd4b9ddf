//! The `grape` output. Nothing here runs, so no server is contacted.

use ozyd_config::{Config, Error, OutputConfig};

use crate::parse;

const STATION: &str = "[station]\ncallsign = 'N0CALL'\nlocator = 'FN31'\n";
const RADIO: &str = "type = 'hpsdr'\naddress = '127.0.0.1'";
const DEMO: &str = "type = 'demo'\ncenter = 10e6";
const RELAY: &str = "type = 'ozyd'\naddress = 1\nsample_rate = 48000\ncenter = 10e6";
const IDS: &str = "station_id = 'S000123'\ninstrument_id = 456\nkey = 'key'";

fn text(source: &str, keys: &str) -> String {
    let chain = "[chain.wwv]\nfrequency = [10e6, 10.001e6]\nsample_rate = 10";
    format!("{STATION}[source.hf]\n{source}\n{chain}\n[[chain.wwv.output]]\ntype = 'grape'\npath = 'grape'\n{keys}")
}

fn is_public(config: Result<Config, Error>) -> bool {
    let OutputConfig::Grape(grape) = &config.unwrap().sources[0].chains[0].outputs[0].clone() else { panic!() };
    grape.series.upload.as_ref().unwrap().is_public
}

#[test]
fn hamsci_is_only_for_a_live_radio() {
    for to in ["", "to = 'PSWSnetwork.caps.ua.edu.:22'"] {
        let keys = format!("{IDS}\n{to}");
        assert!(is_public(parse(&text(RADIO, &keys))));
        assert!(is_public(parse(&text(RELAY, &format!("{keys}\non_air = true")))));
        for source in [DEMO, RELAY] {
            assert!(parse(&text(source, &keys)).unwrap_err().cause.contains("only what a live radio has heard"));
        }
        assert!(parse(&text(DEMO, &format!("{keys}\non_air = true"))).unwrap_err().cause.contains("no live radio"));
    }
    for to in ["2222", "'127.0.0.1'", "'[::1]:2222'"] {
        assert!(!is_public(parse(&text(DEMO, &format!("{IDS}\nto = {to}")))));
    }
}

#[test]
fn mistakes() {
    let (good, nine) = (text(RADIO, &format!("{IDS}\nto = 2222")), Vec::from_iter(10_000_000..10_000_009));
    let second =
        "[chain.chu]\nfrequency = 10.002e6\nsample_rate = 10\noutput = { type = 'grape', path = './grape' }\n[station]";
    let changes = [
        ("sample_rate = 10", "sample_rate = 20", "10 samples a second"),
        ("sample_rate = 10", "sample_rate = 10\ngain = 20", "at its true level"),
        ("[10e6, 10.001e6]", &format!("{nine:?}"), "the limit is 8"),
        ("path = 'grape'", "path = 'grape/%Y'", "takes no fields"),
        (STATION, "", "who has heard"),
        ("key = 'key'", "", "`key` is missing"),
        ("key = 'key'", "key = 'key.pub'", "private key"),
        ("S000123", "-oProxyCommand=x", "is no station_id"),
        ("456", "'4 5'", "is no instrument_id"),
        ("2222", "'me@127.0.0.1'", "cannot upload"),
        ("[station]", second, "already used"),
    ];
    for (from, to, cause) in changes {
        let error = parse(&good.replace(from, to)).unwrap_err();
        assert!(error.cause.contains(cause), "{error}");
    }
}
