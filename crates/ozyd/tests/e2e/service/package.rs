//! The Debian package, with this build's binary in it, and its unit.

use std::fs;
use std::process::Command;

use super::output_of;
use crate::manual::assert_links_resolve;
use crate::support::{Daemon, Folder, text};

const REPOSITORY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");
const QUICKLY: [(&str, &str); 2] = [("DPKG_DEB_COMPRESSOR_TYPE", "gzip"), ("DPKG_DEB_COMPRESSOR_LEVEL", "1")];

#[test]
#[ignore = "needs dpkg-dev, lintian and man"]
fn the_package_is_clean_and_runs_the_demo_from_any_folder() {
    let (folder, elsewhere) = (Folder::new(""), Folder::new(""));
    let mut build = Command::new(format!("{REPOSITORY}/packaging/build-deb"));
    let package = output_of(build.arg(env!("CARGO_BIN_EXE_ozyd")).arg(folder.path("")).envs(QUICKLY));
    let package = package.trim();
    output_of(Command::new("lintian").args(["--fail-on", "error,warning", package]));
    output_of(Command::new("dpkg-deb").args(["--raw-extract", package]).arg(folder.path("root")));

    let read = |path: &str| text(&folder.read(&format!("root/{path}")));
    assert_eq!(read("DEBIAN/conffiles"), "/etc/ozyd/ozyd.toml\n");
    assert!(read("lib/systemd/system/ozyd.service").contains("ExecStart=/usr/bin/ozyd run /etc/ozyd/ozyd.toml"));
    assert!(read("lib/systemd/system/ozyd-worker.service").contains("ExecStart=/usr/bin/ozyd worker"));
    assert!(
        read("lib/udev/rules.d/60-ozyd.rules").contains("fffe")
            && read("usr/share/doc/ozyd/examples/ozy.toml").contains("[source")
    );
    for script in
        ["bash-completion/completions/ozyd", "zsh/vendor-completions/_ozyd", "fish/vendor_completions.d/ozyd.fish"]
    {
        assert!(read(&format!("usr/share/{script}")).contains("selftest"), "{script}");
    }
    let page = output_of(Command::new("man").arg("-l").arg(folder.path("root/usr/share/man/man1/ozyd-process.1.gz")));
    assert!(page.contains("--force"), "{page}");
    assert!(read("usr/share/doc/ozyd/README.md").contains("](docs/"));
    assert_links_resolve(&folder.path("root/usr/share/doc/ozyd"));
    // What the package does not own, a purge does not remove.
    assert!(!folder.path("root/var").exists() && !read("DEBIAN/postrm").contains("rm "));

    let ozyd = || {
        let mut command = Command::new(folder.path("root/usr/bin/ozyd"));
        command.current_dir(elsewhere.path(""));
        command
    };
    output_of(ozyd().arg("check").arg(folder.path("root/etc/ozyd/ozyd.toml")));
    let mut demo = Daemon::spawn(ozyd().arg("run"));
    let address = demo.wait_for("server.http: listening on ");
    let get = |path| ureq::get(format!("http://{address}{path}")).call().unwrap().body_mut().read_to_vec().unwrap();
    assert!(text(&get("/")).contains("<html"));
    assert_eq!(get("/api/stream?frequency=7100000&duration=1s").len(), 8 * 12_000);
    assert_eq!(demo.stop("TERM"), Some(0));
}

#[test]
#[ignore = "needs systemd-analyze"]
fn systemd_finds_no_fault_in_the_units_and_little_exposure() {
    ["ozyd.service", "ozyd-worker.service"].into_iter().for_each(analyze_unit);
}

fn analyze_unit(name: &str) {
    let (folder, unit) = (Folder::new(""), fs::read_to_string(format!("{REPOSITORY}/systemd/{name}")).unwrap());
    folder.write(name, unit.replace("/usr/bin/ozyd", env!("CARGO_BIN_EXE_ozyd")));
    let analyze =
        |arguments: &[&str]| Command::new("systemd-analyze").args(arguments).arg(folder.path(name)).output().unwrap();
    let verified = analyze(&["verify", "--man=no"]);
    assert_eq!((verified.status.code(), text(&verified.stderr)), (Some(0), String::new()));
    let scored = analyze(&["security", "--offline=true", "--threshold=25"]);
    assert!(scored.status.success(), "{}", text(&scored.stdout));
}
