//! Absurd input is refused at once and by name, with 1 GB of memory.

use std::fs::File;
use std::process::Command;

use ozyd_formats::wav::{Coding, SizeLimit, WavHeader};
use serde_json::json;

use crate::support::{Folder, text};

const DEMO: &str = "[source.a]\ntype = 'demo'\n";
const CHAIN: &str = "[source.a]\ntype = 'demo'\n[chain.a]\nfrequency = 7.1e6\n";

/// `ozyd` with 1 GB of address space and this many seconds of processor time, which a loaded machine does not use up.
pub fn capped(folder: &Folder, arguments: &str, seconds: u32) -> Command {
    let mut command = Command::new("sh");
    let script = format!("ulimit -v 976562 && ulimit -t {seconds} && exec \"$0\" {arguments}");
    command.args(["-c", &script, env!("CARGO_BIN_EXE_ozyd")]);
    // Every thread's stack and arena would count as address space, however little of them is used.
    command.current_dir(folder.path("")).env("MALLOC_ARENA_MAX", "1").env("TOKIO_WORKER_THREADS", "2");
    command
}

#[track_caller]
fn exits(folder: &Folder, arguments: &str, code: i32, cause: &str) {
    let output = capped(folder, arguments, 5).output().unwrap();
    let message = text(&output.stderr);
    let is_named = message.contains(cause) && message.len() < 12_000;
    assert!(output.status.code() == Some(code) && is_named, "not {cause:?}, but {}: {message:.2000}", output.status);
}

fn refused<const N: usize>(cases: [(String, &str); N]) {
    for (config, cause) in cases {
        exits(&Folder::new(&config), "check ozyd.toml", 2, cause);
    }
}

fn repeated(count: usize, each: impl Fn(usize) -> String) -> String {
    (0..count).map(each).collect()
}

fn chains(count: usize) -> String {
    format!("{DEMO}[chain.a]\nfrequency = [{}]\n", repeated(count, |n| format!("{},", 7_050_000 + n)))
}

#[test]
fn values() {
    let (radio, spectrum) = ("[source.a]\ntype = 'ozy'\ncenter = 7e6\n", format!("{DEMO}[spectrum.a]\n"));
    let (command, server) = ("[source.a]\ntype = 'command'\ncommand = ['true']\nformat = 'cu8'\n", "[server.http]\n");
    let (file, nested) = ("output = { type = 'file', path = '%s.wav', ", "(".repeat(10_000));
    refused([
        (format!("{spectrum}bins = 1_000_000_000"), "cannot have 1000000000 bins"),
        (format!("{spectrum}interval = 1e-9"), "cannot come every 1ns"),
        (format!("{spectrum}interval = '100 weeks'"), "to a day"),
        (format!("{CHAIN}transition = 0.001"), "needs too long a filter"),
        (format!("{CHAIN}sample_rate = '4 GHz'"), "cannot run at 4 GHz"),
        (format!("{CHAIN}sample_rate = 0"), "cannot run at 0 Hz"),
        (format!("{CHAIN}passband = [-1e12, 1e12]"), "no receiver covers"),
        (format!("{CHAIN}stopband_db = nan"), "\"nan\" is not a level"),
        (format!("{CHAIN}gain = 1e300"), "out of range for a level"),
        (format!("{CHAIN}{file}every = 1e-9 }}"), "as short as 1ns"),
        (format!("{CHAIN}{file}trigger = {{ above_noise_db = 9, before = '1 d' }} }}"), "lead-in"),
        (format!("{DEMO}center = -inf"), "\"-inf\" is not a frequency"),
        (format!("{DEMO}center = [{}]", "1,".repeat(100_000)), "cannot have 100000 receivers"),
        (format!("{DEMO}history = '1 h'"), "limit on address space is 953.7 MiB"),
        (format!("{DEMO}combine = {{ deep = '{nested}rx1' }}"), "nested more than 200 deep"),
        (format!("{radio}ppm = nan"), "\"nan\" is not a number"),
        (format!("{radio}spare_receivers = 1_000_000_000"), "cannot carry 1000000001 receivers"),
        (format!("{command}sample_rate = '1000 GHz'"), "cannot run at 1000 GHz"),
        (format!("{DEMO}{server}max_clients = 1_000_000_000_000"), "`max_clients` cannot be"),
        (format!("{DEMO}{server}max_clients_per_address = 0"), "nobody could connect"),
        (format!("{DEMO}{server}max_rate = -1"), "`max_rate` is negative"),
        (format!("{DEMO}{server}handshake_timeout = 0"), "in no time"),
        (format!("decoders = 1_000_000\n{DEMO}"), "`decoders` cannot be"),
        ("[source.a]\ntype = 'file'\npath = 'a'\nstart_time = 9999-01-01T00:00:00Z".into(), "1678 to 2261"),
    ]);
}

#[test]
fn sizes() {
    let long = "a".repeat(4_000_000);
    refused([
        (format!("gpu = {}", "[".repeat(10_000)), "nested too deep"),
        (format!("gpu = {}", "{a=".repeat(10_000)), "nested too deep"),
        (format!("[a{}]", ".a".repeat(10_000)), "nested too deep"),
        (repeated(1_000_000, |n| format!("[chain.c{n}]\n")), "limit of 8 MiB"),
        (chains(1_000_000), "the limit is 20000"),
        (format!("gpu = [{}]", "{a=1},".repeat(1_300_000)), "words and signs"),
        // The most tables that any file within the limits can have.
        (repeated(20_500, |n| format!("k{n}{}=1\n", ".a".repeat(70))) + "#" + &long, "unknown key `k0`"),
        (format!("{long} = 1"), "unknown key `aaa"),
        (format!("{DEMO}[chain.{long}]"), "name is over the limit"),
        (format!("{CHAIN}output = {{ type = 'file', path = '{long}' }}"), "path is over the limit"),
        (format!("{CHAIN}output = {{ type = 'file', path = '{}' }}", "%255Y".repeat(800)), "path is over the limit"),
    ]);
    let folder = Folder::new("");
    File::create(folder.path("large")).unwrap().set_len(5 << 30).unwrap();
    for arguments in ["check large", "run /dev/zero", "process /dev/urandom"] {
        exits(&folder, arguments, 2, "limit of 8 MiB");
    }
}

#[test]
fn sums_of_what_is_legal_alone() {
    let (many, argument) = (chains(20_000), "a".repeat(1_000_000));
    let source = "type = 'command'\ncommand = ['true']\nformat = 'cu8'\nsample_rate = '64 MHz'\n";
    let sharp = |n| format!("[chain.c{n}]\nfrequency = 7.1e6\ntransition = 0.1{n}\n");
    refused([
        (format!("{many}transition = 0.1"), "chain.a takes"),
        (format!("{many}sample_rate = '100 MHz'"), "chain.a takes"),
        (format!("{many}mode = 'wfm'\nsample_rate = 20"), "chain.a takes"),
        (format!("{many}output = [{}]", "{ type = 'udp', to = 5000 },".repeat(64)), "chain.a takes"),
        (format!("{many}output = {{ type = 'exec', command = ['true', '{argument}'] }}"), "chain.a takes"),
        (DEMO.to_owned() + &repeated(2000, sharp), "chain.c0 takes"),
        (DEMO.to_owned() + &repeated(256, |n| format!("[spectrum.s{n}]\nbins = 1048576\n")), "spectrum.s0 takes"),
        (repeated(64, |n| format!("[source.s{n}]\n{source}")), "source.s0 takes"),
        (repeated(64, |n| format!("[source.s{n}]\ntype = 'demo'\nhistory = 60\n")), "for all sources"),
    ]);
    exits(
        &Folder::new(&format!("{many}mode = 'usb'\noutput = {{ type = 'udp', to = 5000 }}")),
        "check ozyd.toml",
        0,
        "",
    );
}

#[test]
fn recordings() {
    let check = |path: &str, contents: &[u8], code, cause| {
        let chain = "[chain.a]\nfrequency = 0\noutput = { type = 'file', path = 'out.cf32', min_free = 0 }";
        let folder = Folder::new(&format!("[source.a]\ntype = 'file'\npath = '{path}'\n{chain}"));
        folder.write(path, contents);
        folder.write("a.sigmf-data", [0; 4000]);
        exits(&folder, "process ozyd.toml --backend cpu", code, cause);
    };
    let wav =
        WavHeader { coding: Coding::Integer, channels: 2, bits: 16, rate: 48_000, size_limit: SizeLimit::Unlimited };
    let claiming = |bytes: u64, header: WavHeader| [header.encode(bytes, 0), vec![1; 8000]].concat();
    check("b.wav", &claiming(4 << 40, wav), 2, "its header claims 4.4 TB");
    // A recorder that writes into a pipe cannot know the length.
    check("b.wav", &claiming(i64::MAX as u64, wav), 0, "header has the wrong length");
    check("b.wav", &claiming(8000, WavHeader { rate: u32::MAX, ..wav }), 2, "cannot run at 4.294967295 GHz");
    check("b.wav", &claiming(8000, WavHeader { channels: 4000, ..wav }), 2, "cannot have 2000 receivers");

    let sigmf = |global: &str, captures: &str, cause| {
        let global = format!(r#""core:datatype": "ci16_le", "core:sample_rate": {global}"#);
        check("a.sigmf-meta", format!(r#"{{"global": {{{global}}}, "captures": [{captures}]}}"#).as_bytes(), 2, cause);
    };
    let frames = |centers: usize, bytes: u64| {
        let sizes =
            format!(r#""frame_bytes": {bytes}, "rows": 1, "header_bytes": 0, "row_stride": 4, "receiver_stride": 4"#);
        format!(r#"1e5, "ozyd:frames": {{"encoding": "cs16", "centers": [{}0], {sizes}}}"#, "0,".repeat(centers - 1))
    };
    let year = |n: usize| format!(r#"{{"core:global_index": {}}},"#, n % 2 * (1 << 62));
    sigmf("1e300", &(repeated(20, year) + "{}"), "cannot run at 1000 GHz");
    sigmf(r#"1e5, "core:trailing_bytes": 4000000000000"#, "", "holds no samples");
    sigmf(r#"1e5, "core:num_channels": 1000000000"#, "", "cannot have 1000000000 receivers");
    sigmf(&frames(1, 4 << 40), "", "do not fit a frame");
    sigmf(&frames(1000, 4000), "", "cannot have 1000 receivers");
    sigmf("1e5", &("{},".repeat(20_000_000) + "{}"), "over 1000000 captures");
    sigmf("1e5", &" ".repeat(65 << 20), "over 64 MiB");
}

#[test]
fn gaps_of_years_are_recorded_in_no_time() {
    let file = |path| format!("output = {{ type = 'file', path = '{path}', min_free = 0 }}");
    let source = format!("[source.a]\ntype = 'file'\npath = 'a.sigmf-meta'\n{}", file("raw/%s.sigmf-data"));
    let folder = Folder::new(&format!("{source}\n[chain.a]\nfrequency = 0\n{}", file("chain/%s.wav")));
    let capture = |n: u64| json!({ "core:sample_start": n * 100, "core:global_index": n * 48_000 * 86_400 * 365 });
    let global = json!({ "core:datatype": "ci16_le", "core:sample_rate": 48_000 });
    folder.write("a.sigmf-meta", json!({ "global": global, "captures": ([0, 1, 2, 3].map(capture)) }).to_string());
    let samples = [1, 2, 3, 4].map(|byte| [byte; 400]);
    folder.write("a.sigmf-data", samples.as_flattened());
    exits(&folder, "process ozyd.toml --backend cpu", 0, "an outage");

    let datasets = folder.names("raw").into_iter().filter(|name| name.ends_with("data"));
    let recorded = datasets.flat_map(|name| folder.read(&format!("raw/{name}"))).filter(|&byte| byte != 0);
    assert_eq!(Vec::from_iter(recorded), samples.as_flattened());
}

#[test]
fn arguments() {
    let folder = Folder::new("");
    folder.write("a.cu8", [0; 4000]);
    for (arguments, cause) in [
        ("sim --listen 127.0.0.1:0 --ppm nan", "use -1000 to 1000"),
        ("sim --listen 127.0.0.1:0 --loss inf", "use 0 to 1"),
        ("sim --listen 127.0.0.1:0 --tone 1e300", "out of range for a frequency"),
        ("sim --listen 127.0.0.1:0 --outage 0,1e30", "out of range for a time"),
        ("sim --listen 127.0.0.1:0 a.cu8 --sample-rate 1000G", "cannot run at 1000 GHz"),
        ("cat 127.0.0.1:0 --duration nan", "is not a time"),
        ("bench --gpu 1000000000000", "--gpu"),
    ] {
        exits(&folder, arguments, 2, cause);
    }
}
