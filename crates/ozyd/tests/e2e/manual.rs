//! Keeps the manual true: its messages, its links, and the configurations that it starts with.

use std::fs;
use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

use crate::support::Folder;

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");

fn read(path: impl AsRef<Path>) -> String {
    fs::read_to_string(Path::new(ROOT).join(path)).unwrap()
}

/// Leaves out tests.
fn files(folder: &str, extension: &str) -> impl Iterator<Item = PathBuf> {
    let is_product = |entry: &DirEntry| entry.path().file_stem().is_some_and(|name| name != "tests");
    let entries = WalkDir::new(Path::new(ROOT).join(folder)).into_iter().filter_entry(is_product);
    entries.map(|entry| entry.unwrap().into_path()).filter(move |path| path.extension().is_some_and(|e| e == extension))
}

/// A source file without its comments and unit tests, and with its strings as they are printed.
fn as_printed(source: &str) -> String {
    let lines = source.split("#[cfg(test)]\nmod tests {").next().unwrap().lines().map(str::trim_start);
    let code: Vec<_> = lines.filter(|line| !line.starts_with("//")).collect();
    code.join("\n").replace("\\\n", "").replace("\\\"", "\"")
}

/// What lies between the code blocks.
fn prose(page: &str) -> String {
    page.split("```").step_by(2).collect()
}

/// As GitHub makes them from the headings.
fn anchors(page: &str) -> Vec<String> {
    let anchor = |heading: &str| heading.replace(|c: char| !c.is_alphanumeric() && !" -_".contains(c), "");
    let headings = prose(page).to_lowercase();
    headings.lines().filter(|line| line.starts_with('#')).map(|line| anchor(line).trim().replace(' ', "-")).collect()
}

#[test]
fn every_message_in_troubleshooting_is_in_the_source() {
    let sources: Vec<_> = files("crates", "rs").map(|path| as_printed(&read(path))).collect();
    let page = read("docs/troubleshooting.md");
    let rows = page.split("\n\n").filter(|block| block.starts_with("| Message |")).flat_map(str::lines);
    let messages: Vec<_> = rows.flat_map(|row| row.split('|').nth(1).unwrap().split('`').skip(1).step_by(2)).collect();
    assert!(messages.len() > 50);
    let is_in = |source: &String, message: &str| message.split('…').all(|piece| source.contains(piece.trim()));
    let stale: Vec<_> = messages.iter().filter(|message| !sources.iter().any(|file| is_in(file, message))).collect();
    assert!(stale.is_empty(), "{stale:#?}");
}

/// Checks the pages in `root` and in its `docs`.
pub fn assert_links_resolve(root: &Path) {
    let mut broken = Vec::new();
    let entries = [root.into(), root.join("docs")].into_iter().flat_map(|folder| fs::read_dir(folder).unwrap());
    for page in entries.map(|entry| entry.unwrap().path()).filter(|path| path.extension().is_some_and(|e| e == "md")) {
        let text = prose(&read(&page));
        let links = text.split("](").skip(1).map(|rest| rest.split_once(')').unwrap().0);
        for link in links.filter(|link| !link.contains("://")) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.parent().unwrap().join(file) };
            if !target.exists() || !(anchor.is_empty() || anchors(&read(&target)).contains(&anchor.into())) {
                broken.push(format!("{}: {link}", page.display()));
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}

#[test]
fn every_link_leads_somewhere() {
    assert_links_resolve(Path::new(ROOT));
}

#[test]
fn the_configurations_to_start_with_pass_check() {
    let pages = read("README.md") + &read("docs/getting-started.md");
    let blocks = pages.split("```toml\n").skip(1).map(|rest| rest.split_once("```").unwrap().0);
    let configurations: Vec<_> =
        blocks.filter(|block| block.starts_with("[source") || block.starts_with("[station")).collect();
    assert!(configurations.len() > 4);
    for configuration in configurations {
        let folder = Folder::new(&configuration.replace("rtl_sdr", "true"));
        folder.write("gqrx_20170821_180000_7100000_384000_fc.raw", [0; 800]);
        folder.ozyd("check ozyd.toml", 0);
    }
}
