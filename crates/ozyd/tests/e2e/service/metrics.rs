//! `/metrics`, and who may read it.

use std::io::Read;
use std::process::Command;

use serde_json::{Value, json};

use super::{DEMO, HTTP, Service, output_of, scripted};
use crate::support::{Folder, eventually};

/// A chain with a decoder, in a source whose name has all that a label must escape.
const BUSY: &str = r#"[source."a\"b\\c"]
type = 'demo'
sample_rate = 48000
[chain.a]
frequency = '7.1 MHz'
output = { type = 'file', path = 'private/%H%M%S.wav', every = '1 s', then = ['false'] }
[server.http]
listen = 0
"#;

#[test]
fn the_manual_lists_every_metric_and_none_shows_an_address_or_a_path() {
    let service = Service::start(Folder::new(BUSY));
    service.wait_for_metric("ozyd_decoder_failed_runs_total{owner=\"chain.a\",type=\"file\"}", 1.0);
    let (sheet, manual) = (service.get_with("/metrics", "").1, include_str!("../../../../../docs/service.md"));
    let names: Vec<_> = sheet.lines().filter_map(|line| line.strip_prefix("# TYPE ozyd_")?.split(' ').next()).collect();
    assert!(names.len() > 20);
    names.iter().for_each(|name| assert!(manual.contains(&format!("`{name}`")), "{name}"));
    assert!(!sheet.contains("127.0.0.1") && !sheet.contains("private"));
}

#[test]
#[ignore = "needs Prometheus's Python client"]
fn an_independent_parser_reads_it_and_names_stay_text() {
    let service = Service::start(Folder::new(BUSY));
    service.wait_for_metric("ozyd_output_files_total{owner=\"chain.a\",type=\"file\"}", 2.0);
    service.folder.write("sheet", service.get_with("/metrics", "").1);
    let script = "import json, sys\nfrom prometheus_client.parser import text_string_to_metric_families as parse\n\
                  print(json.dumps({m.name: [m.type, [s[:3] for s in m.samples]] for m in parse(open(sys.argv[1]).read())}))";
    let read = output_of(Command::new("/usr/bin/python3").args(["-c", script]).arg(service.folder.path("sheet")));
    let families: Value = serde_json::from_str(&read).unwrap();
    assert_eq!(
        families["ozyd_sample_rate_hertz"][1][0],
        json!(["ozyd_sample_rate_hertz", { "source": "a\"b\\c" }, 48000.0])
    );
    assert_eq!(
        (&families["ozyd_samples"][0], &families["ozyd_block_seconds"][0]),
        (&json!("counter"), &json!("histogram"))
    );
    assert!(families.as_object().unwrap().values().all(|family| family[0] != "unknown"));
    let blocks =
        families["ozyd_block_seconds"][1].as_array().unwrap().iter().filter(|sample| sample[1]["le"] == "+Inf");
    assert_eq!(blocks.filter(|sample| sample[2].as_f64() > Some(0.0)).count(), 2);
}

#[test]
fn a_gap_counts_as_lost_input_for_ten_seconds_and_then_as_an_outage() {
    let service = Service::start(Folder::new(&(scripted("mkdir once && head -c 2400 /dev/zero") + HTTP)));
    service.wait_for_metric("ozyd_lost_samples_total{source=\"hf\",cause=\"outage\"}", 1.0);
    assert_eq!(service.metric("ozyd_lost_samples_total{source=\"hf\",cause=\"input\"}"), 120_000.0);
    assert_eq!(service.metric("ozyd_gaps_total{source=\"hf\"}"), 1.0);
}

#[test]
fn slow_clients_are_counted_and_their_queues_leave_with_them() {
    let service = Service::start(Folder::new(&format!("[source.hf]\ntype = 'demo'{HTTP}")));
    let clients = ["raw", "framed"]
        .map(|framing| service.ask(&format!("/api/stream?frequency=7100000&sample_rate=384000&framing={framing}"), ""));
    service.wait_for_metric("ozyd_skipped_samples_total{to=\"client\"}", 1.0);
    service.wait_for_metric("ozyd_disconnected_clients_total", 1.0);
    assert!(service.metric("ozyd_queued_bytes{to=\"client\"}") > 0.0);
    drop(clients);
    eventually("empty queues", || (service.metric("ozyd_queued_bytes{to=\"client\"}") == 0.0).then_some(()));
}

#[test]
fn a_full_server_still_answers_a_monitor_but_only_with_the_password() {
    let keys = "max_clients = 1\npassword = 'open sesame'\npublic_url = 'https://example.org/sdr'";
    let (service, password) =
        (Service::start(Folder::new(&format!("{DEMO}{HTTP}{keys}"))), "Authorization: Basic eDpvcGVuIHNlc2FtZQ==\r\n");
    let mut listener = service.ask("/api/stream?frequency=7100000", password);
    listener.read_exact(&mut [0; 1000]).unwrap();
    for path in ["/metrics", "/healthz", "/sdr/metrics", "/sdr/healthz?from=monitor"] {
        assert!(service.get_with(path, password).1.contains("faults"), "{path}");
        assert_eq!(service.get_with(path, "").0, 401);
    }
    assert!(service.get_with("/api/stream?frequency=7100000", password).1.contains("this server is full"));
    assert!(service.get_with("/metrics", password).1.contains("refused_clients_total{server=\"http\"} 1"));
}

#[test]
fn the_allow_list_holds_for_a_monitor_too() {
    let service = Service::start(Folder::new(&format!("{DEMO}{HTTP}allow = ['192.0.2.0/24']")));
    assert_eq!(["/metrics", "/healthz"].map(|path| service.get_with(path, "").0), [403; 2]);
}
