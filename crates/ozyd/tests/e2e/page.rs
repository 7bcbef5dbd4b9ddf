//! The page. What it does in a browser is tested from `page/tests`.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::process::Command;

use crate::support::Folder;

const PAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../page");

/// Node's report ends with the failures, and so does the message.
fn assert_passes(mut node: Command) {
    let output = node.env("OZYD", env!("CARGO_BIN_EXE_ozyd")).output().unwrap();
    let [errors, report] = [&output.stderr, &output.stdout].map(|bytes| String::from_utf8_lossy(bytes));
    assert!(output.status.success(), "{errors}{report}");
}

#[test]
fn the_binary_serves_its_files_and_no_others() {
    let folder = Folder::new("[source.demo]\ntype = 'demo'\n[server.http]\nlisten = 0");
    let daemon = folder.run();
    let address = daemon.wait_for("the page is at http://");
    let get = |path: &str, header: &str| {
        let (mut socket, mut answer) = (TcpStream::connect(address.trim_end_matches('/')).unwrap(), String::new());
        write!(socket, "GET {path} HTTP/1.1\r\n{header}connection: close\r\n\r\n").unwrap();
        socket.read_to_string(&mut answer).unwrap();
        answer
    };
    assert!(get("/", "").ends_with(include_str!("../../../../page/www/index.html")));
    let script = get("/main.js", "");
    assert!(script.contains("content-type: text/javascript"), "{script}");
    let tag = script.lines().find_map(|line| line.strip_prefix("etag: ")).unwrap();
    assert!(get("/main.js", &format!("if-none-match: {tag}\r\n")).starts_with("HTTP/1.1 304"));
    assert!(get("/ozyd.toml", "").starts_with("HTTP/1.1 404"));
}

#[test]
#[ignore = "needs Chromium, Node.js, and `npm ci` in page/"]
fn it_works_in_chromium() {
    let mut node = Command::new("node");
    node.args(["--test", "--test-reporter=spec"]).current_dir(PAGE);
    assert_passes(node);
}

/// In a network namespace, since Firefox calls home.
#[test]
#[ignore = "needs firefox-esr, geckodriver, PulseAudio, Node.js, `npm ci` in page/, and network namespaces"]
fn it_works_in_firefox() {
    let script = "ip link set lo up && exec node --test --test-reporter=spec tests/other-browsers.js";
    let mut node = Command::new("unshare");
    node.args(["--user", "--map-root-user", "--net", "sh", "-c", script]).current_dir(PAGE).env("BROWSER", "firefox");
    assert_passes(node);
}
