//! Configurations as people type, paste and save them.

use crate::{SOURCE, parse};

const CLEAN: &str = r#"[source.hf]
type = "ozy"
sample_rate = 192000
ppm = -1.5
[chain.a]
frequency = 7074000
mode = "usb"
output = [{ type = "tcp", listen = "127.0.0.1:5001", format = "s16" }]
[chain.b]
frequency = 7100000
mode = "fm"
deemphasis = 0.000075
passband = [-5000, 5000]
[spectrum.c]
receiver = "rx1"
bins = 4096
"#;

fn meaning(text: &str) -> String {
    let source = parse(text).unwrap_or_else(|error| panic!("{error}")).sources.remove(0);
    let chains = Vec::from_iter(source.chains.iter().map(|chain| (&chain.info, chain.settings, &chain.outputs)));
    format!("{source:?} {chains:?} {:?}", source.spectra[0].info)
}

#[test]
fn every_way_to_type_it_means_the_same() {
    let frequencies = ["7_074_000", "7.074e6", "'7.074MHz'", "'7074 khz'", "'7\u{202f}074\u{a0}000 Hz'", "' 7.074 M '"];
    let others = [
        ("[source", "\u{feff}[source"),
        ("[chain.b]", "\u{feff}[chain.b]"),
        ("\n", "\r\n"),
        ("\n", " \t\n\n"),
        (" ", "\u{a0}"),
        ("\n", "\u{a0}# it's\u{a0}\"so\n\u{2003}\u{200b}"),
        (" = ", "="),
        ("\"", "'"),
        ("usb", "USB"),
        ("ozy", "Ozy"),
        ("tcp", " TCP"),
        ("s16", "S16"),
        ("rx1", "RX1"),
        ("\"127.0.0.1:5001\"", "5001"),
        ("192000", "'192 kS/s'"),
        ("-1.5", "'−1.5 PPM'"),
        ("0.000075", "'75 \u{b5}s'"),
        ("0.000075", "'75 \u{3bc}s'"),
        ("-5000", "'–5 kHz'"),
        ("4096", "4_096.0"),
        ("4096", "'4\u{a0}096'"),
    ];
    for (clean, typed) in frequencies.map(|typed| ("7074000", typed)).into_iter().chain(others) {
        assert!(CLEAN.contains(clean));
        assert_eq!(meaning(&CLEAN.replace(clean, typed)), meaning(CLEAN), "{typed:?}");
    }
}

#[test]
fn a_path_keeps_its_own_spaces() {
    let config = parse(&format!("{SOURCE}output =\u{a0}{{ type = 'file', path =\u{a0}'a\u{a0}b.ozy' }}")).unwrap();
    assert_eq!(config.sources[0].recordings[0].path.to_string(), "/etc/ozyd/a\u{a0}b.ozy");
}

#[test]
fn what_can_be_read_in_two_ways_is_refused_by_its_cause() {
    let (placed, tuned) = ("type = 'ozy'", "type = 'ozy'\ncenter = '7.1 MHz'");
    let bare = "a bare number is in hertz; did you mean \"7.074 MHz\"?";
    for (source, frequency, message) in [
        (placed, "'7,074 MHz'", "has a comma"),
        (placed, "7,074", "has a comma"),
        (tuned, "7,074,000", "has a comma"),
        (tuned, "“7.074 MHz”", "curly"),
        (tuned, "7.074 MHz", "must be quoted"),
        (tuned, "7.074", bare),
        (tuned, "7074", bare),
        (placed, "7.074", bare),
        (placed, "'7.074'", bare),
        (placed, "[14.074e6, 7.074]", bare),
        ("type = 'ozy'\ncenter = 7.1", "7.074", "did you mean \"7.1 MHz\"?"),
        ("type = 'ozy'\ncenter = 7100", "'7.074 MHz'", "did you mean center = \"7.1 MHz\"?"),
        ("type = 'demo'\ncenter = 7.1", "'7.074 MHz'", "did you mean center = \"7.1 MHz\"?"),
    ] {
        let error = parse(&format!("[source.a]\n{source}\n[chain.a]\nfrequency = {frequency}")).unwrap_err();
        assert!(error.to_string().contains(message), "{error}");
    }
    assert!(parse(&CLEAN.replace('\n', "\r")).unwrap_err().cause.contains("carriage return alone"));
    assert!(parse(&format!("```toml\n{CLEAN}```")).unwrap_err().cause.contains("Markdown"));
    parse("[source.a]\ntype = 'ozy'\ncenter = 0\n[chain.a]\nfrequency = 17200").unwrap();
}
