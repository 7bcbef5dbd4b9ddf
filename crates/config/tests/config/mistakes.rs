use std::path::Path;

use ozyd_config::Config;

use crate::{SOURCE, parse};

#[track_caller]
fn refused(text: &str, line: usize, cause: &str, fix: &str) {
    let error = parse(text).unwrap_err();
    assert!(error.line == Some(line) && error.cause.contains(cause) && error.fix.contains(fix), "{error}");
}

/// The chain's own keys start on line 5.
#[track_caller]
fn chain_refused(keys: &str, line: usize, cause: &str, fix: &str) {
    refused(&format!("{SOURCE}[chain.a]\n{keys}"), line, cause, fix);
}

#[track_caller]
fn outputs_refused(outputs: &str, cause: &str, fix: &str) {
    chain_refused(&format!("frequency = 7.1e6\noutput = [{outputs}]"), 6, cause, fix);
}

#[test]
fn a_message_has_the_file_the_line_the_cause_and_a_fix() {
    assert_eq!(
        parse(&format!("{SOURCE}[chain.a]\nfrequency = \"7.074\""))
            .unwrap_err()
            .to_string()
            .lines()
            .collect::<Vec<_>>()[1..],
        [
            "    5 | frequency = \"7.074\"",
            "      |             ^^^^^^^",
            "  fix: a bare number is in hertz; did you mean \"7.074 MHz\"?"
        ]
    );
    assert!(parse("backend = cpu").unwrap_err().to_string().starts_with("/etc/ozyd/test.toml:1:11: "));
}

#[test]
fn structure() {
    refused("", 1, "no source", "[source.hf]");
    refused("\n[source]\ntype = 'demo'", 2, "has no name", "[source.NAME]");
    refused("[source.a]\ntype = 'ozzy'", 2, "cannot be \"ozzy\"", "`ozy`");
    refused("[source.a]\ntype = 'file'\npath = 'absent.cf32'", 3, "/etc/ozyd/absent.cf32", "");
    refused(&format!("{SOURCE}[source.b]\ntype = 'demo'\n[chain.a]"), 6, "`source` is missing", "\"hf\"");
    refused(&format!("{SOURCE}[spectrum.a]"), 4, "`receiver` is missing", "rx1");
    chain_refused("frequncy = 7e6", 5, "unknown key `frequncy`", "did you mean `frequency`");
    chain_refused("", 4, "`frequency` is missing", "7.074 MHz");
    chain_refused("frequency = 7.1e6\nfrequency = 7e6", 6, "duplicate", "");
}

#[test]
fn values() {
    chain_refused("frequency = '7,074 MHz'", 5, "comma", "point");
    chain_refused("frequency = '15 s'", 5, "unit", "MHz");
    chain_refused("frequency = nan", 5, "not a frequency", "MHz");
    chain_refused("frequency = true", 5, "boolean", "number");
    chain_refused("frequency = 7.1e6\nsample_rate = 12000.5", 6, "12.0005 kHz", "whole");
    chain_refused("frequency = 7.1e6\npassband = 3000", 6, "two ends", "[-3000, 3000]");
}

#[test]
fn plans() {
    chain_refused("frequency = '10 MHz'", 5, "no receiver covers 10 MHz; rx1 covers 6.9", "center");
    chain_refused("frequency = '7.1 MHz'\nreceiver = 'rx2'", 5, "rx2 covers 13.9", "center");
    chain_refused("frequency = 7.1e6\nsample_rate = 1e6\npassband = [-3e5, 3e5]", 5, "from 6.8 MHz to 7.4 MHz", "");
    chain_refused("frequency = 7.1e6\npassband = [200, 9000]", 6, "holds only ±6 kHz", "sample_rate");
    chain_refused("frequency = 7.1e6\ntransition = 0.001", 6, "too long", "at least");
    refused(&format!("{SOURCE}[spectrum.a]\nreceiver = 'rx1'\nbins = 1_000_000_000"), 6, "1000000000 bins", "16 to");
}

#[test]
fn modes() {
    let refused = |keys: &str, cause, fix| chain_refused(&format!("frequency = 7.1e6\n{keys}"), 6, cause, fix);
    refused("mode = 'nfm'", "cannot be \"nfm\"", "wfm");
    refused("passband = [200, 3000]\nmode = 'lsb'", "not the lower sideband", "[-3000, -200]");
    refused("passband = [200, 3000]\nmode = 'am'", "leaves out the carrier", "both sides");
    refused("pitch = 200\nmode = 'cw'", "fold over", "above 250 Hz");
    refused("pitch = 600\nmode = 'usb'", "usb has no pitch", "cw");
    refused("deemphasis = 75\nmode = 'wfm'", "75s", "\"75 us\"");
    refused("sample_rate = 2\nmode = 'wfm'", "cannot run at 2 Hz", "at least 19");
    refused("gain = 'agc'", "not a level", "\"auto\"");
    refused("squelch = 'on'", "not a level", "dBFS");
}

#[test]
fn lists_of_frequencies() {
    chain_refused("frequency = [\n7.1e6,\n10e6]", 7, "no receiver covers 10 MHz", "center");
    chain_refused("frequency = [7.1e6,\n'7100k']", 6, "already a chain.a_7100000", "once");
    chain_refused("frequency = []", 5, "empty", "7.074 MHz");
    chain_refused(&format!("frequency = [{}]", "1,".repeat(20_001)), 5, "the limit is 20000", "");
    chain_refused("frequency = [7.1e6, 7.2e6]\noutput = { type = 'file', path = 'a.cf32' }", 6, "a_7100000", "{chain}");
}

#[test]
fn outputs() {
    let twice = "{ type = 'tcp', listen = 5001 }, { type = 'tcp', listen = '0.0.0.0:5001' }";
    outputs_refused(twice, "port 5001 is already used by chain.a", "port of its own");
    let colliding = "{ type = 'file', path = '{chain}_%F.cf32' }, { type = 'file', path = './a_%Y-%m-%d.cf32' }";
    outputs_refused(colliding, "already used by chain.a", "{chain}");
    outputs_refused("{ type = 'tcp', listen = '127.0.0.1' }", "no address", "port");
    outputs_refused("{ type = 'tcp', listen = 1, format = 'f32' }", "cannot be \"f32\"", "cs16");
    outputs_refused("{ type = 'file', path = 'a.cs16', format = 'cf32' }", "its name says .cs16", ".cf32");
    for path in ["%{frequency}d.cf32", "%{chain}.cf32"] {
        outputs_refused(&format!("{{ type = 'file', path = '{path}' }}"), "bad time field", "%%");
    }
    outputs_refused("{ type = 'file', path = 'é.sigmf/.' }", "names a folder", "file's path");
    outputs_refused("{ type = 'file', path = '{band}.cf32' }", "placeholder", "{frequency}");
}

#[test]
fn recordings_and_decoders() {
    let file = |keys: &str| format!("{{ type = 'file', path = '%H%M.wav', {keys} }}");
    outputs_refused(&file("every = '15 s'"), "15s apart would both be named", "%S");
    outputs_refused(&file("every = 0"), "as short as", "100ms");
    outputs_refused(&file("keep = '7 d'"), "never be finished", "every");
    outputs_refused(&file("every = 60, keep = '500 M'"), "minutes or megabytes", "MB");
    outputs_refused(&file("every = 60, keep = ['1 d', '2 d']"), "cannot be \"2 d\"", "10 GB");
    outputs_refused(&file("every = 60, keep = 0"), "there is no decoder", "`then`");
    outputs_refused(&file("every = '1 h', keep = 10"), "not a number of files", "10 h");
    outputs_refused(&file("every = '1 h', keep = 10, then = ['x']"), "not a number of files", "10 h");
    outputs_refused(&file("trigger = { above_noise_db = 9 }, keep = 100"), "not a number of files", "10 GB");
    outputs_refused(&file("every = '1 h', keep = '10 s'"), "be removed 10s later", "`every`");
    outputs_refused(&file("every = 60, keep = ['1 d', '5 MB']"), "no room for one finished file", "5.760 MB");
    outputs_refused(&file("min_free = '5 s'"), "unit of a size", "GB");
    outputs_refused(&file("then = 'jt9 {path}'"), "never passes through a shell", "list");
    outputs_refused(&file("then = ['jt9 -8', '{path}']"), "not the name of a program", "each argument apart");
    outputs_refused(&file("then = ['wsprd', '-f', '{frequency_MHz}']"), "no placeholder", "`{frequency_mhz}`");
    outputs_refused(&file("log = 'a.jsonl'"), "there is none", "`then`");
    outputs_refused(&file("then = ['x'], log = '%H%M.wav'"), "already used", "");
    outputs_refused("{ type = 'exec', command = ['cat', '{path}'] }", "no placeholder {path}", "{chain}");
    let sharing =
        "{ type = 'exec', command = ['x'], workdir = 'w' }, { type = 'exec', command = ['y'], workdir = 'w/' }";
    outputs_refused(sharing, "another decoder works in", "of its own");
    let pair = "{ type = 'file', path = 'a.sigmf-data' }, { type = 'file', path = 'a.sigmf-meta' }";
    outputs_refused(pair, "already used", "");
    refused(&format!("{SOURCE}output = {{ type = 'file', path = 'a.wav' }}"), 4, "raw frames", ".ozy");
}

#[test]
fn a_name_that_the_system_would_refuse_at_any_time() {
    let long = |bytes| "n".repeat(bytes);
    for path in [long(248) + ".wav", long(256) + "/a.wav", long(240) + "%B.wav", long(243) + ".sigmf", "é".repeat(126)]
    {
        outputs_refused(&format!("{{ type = 'file', path = '{path}' }}"), "a name in the path has", "shorten");
    }
    for key in ["log", "workdir"] {
        outputs_refused(
            &format!("{{ type = 'exec', command = ['x'], {key} = '{}' }}", long(256)),
            "a name in the path",
            "",
        );
    }
    outputs_refused(r#"{ type = 'file', path = "a\u0000.wav" }"#, "NUL", "");
    let chain = format!(
        "{SOURCE}[chain.{}]\nfrequency = 7.1e6\noutput = {{ type = 'file', path = '{{chain}}.wav' }}",
        long(300)
    );
    refused(&chain, 6, "a name in the path has 304 bytes", "{chain}");
}

#[test]
fn a_band_is_no_frequency() {
    chain_refused("frequency = '40m'", 5, "band in metres", "\"40 MHz\"");
    refused("[source.hf]\ntype = 'ozy'\ncenter = ['7.1 MHz', '20 m']", 3, "band in metres", "7.074 MHz");
}

#[test]
fn an_output_cannot_name_a_sources_file() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("in.cf32"), [0; 80]).unwrap();
    std::os::unix::fs::symlink("in.cf32", folder.path().join("link.cf32")).unwrap();
    let text = "[source.a]\ntype = 'file'\npath = 'in.cf32'\nsample_rate = 48000\n\
                [chain.b]\nfrequency = 0\noutput = { type = 'file', path = 'link.cf32' }";
    assert!(Config::parse(text, &folder.path().join("a.toml")).unwrap_err().cause.ends_with("used by source.a"));
}

#[test]
fn limits() {
    let chains: String = (0..20_001).map(|n| format!("[chain.c{n}]\n")).collect();
    refused(&format!("{SOURCE}{chains}"), 20_004, "the limit is 20000", "");
    assert!(Config::load(Path::new("/dev/zero")).unwrap_err().cause.contains("limit of 8 MiB"));
    assert_eq!(parse(&format!("gpu = {}", "[".repeat(10_000))).unwrap_err().line, Some(1));
}
