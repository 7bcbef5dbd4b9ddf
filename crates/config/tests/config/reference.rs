//! `docs/configuration.md` against the parser, which is asked what it accepts: its refusal of nonsense lists the keys
//! of a table, the words for a key, and an example of what is missing.

use std::collections::{BTreeMap, BTreeSet};

use ozyd_config::Error;

use crate::parse;

const REFERENCE: &str = include_str!("../../../../docs/configuration.md");
/// What every table is called. The parser's examples name a chain so.
const NAME: &str = "ft8";
const OTHER_NAME: &str = "qqq";

/// Lines of TOML, in which the last table is the one being explored.
#[derive(Clone)]
struct Probe {
    lines: Vec<String>,
    table: Vec<String>,
}

impl Probe {
    fn with(&self, key: &str, word: &str) -> Self {
        let mut probe = self.clone();
        let header = self.lines.iter().position(|line| *line == self.header());
        probe.lines.insert(header.map_or(0, |line| line + 1), format!("{key} = '{word}'"));
        probe
    }

    fn inside(&self, keys: &[&str]) -> Self {
        let mut probe = self.clone();
        probe.table.extend(keys.iter().map(|&key| key.into()));
        probe.lines.push(probe.header());
        probe
    }

    fn header(&self) -> String {
        format!("[{}]", self.table.join("."))
    }

    /// Once every missing key has the example that the parser gives for it.
    fn refusal(&self) -> Option<Error> {
        let mut lines = self.lines.clone();
        loop {
            let error = parse(&lines.join("\n")).err()?;
            let Some(example) = error.fix.strip_prefix("add it, as in ") else { return Some(error) };
            lines.insert(error.line.unwrap(), example.into());
        }
    }

    /// What the parser offers instead, if it refuses with this cause.
    fn choices(&self, cause: &str) -> Option<Vec<String>> {
        let fix = self.refusal().filter(|error| error.cause == cause)?.fix;
        let list =
            ["The choices are ", "use one of ", "use "].iter().find_map(|start| fix.split_once(start)).unwrap().1;
        Some(list.split(", ").map(String::from).collect())
    }

    fn words_instead_of(&self, key: &str, word: &str) -> Option<Vec<String>> {
        self.with(key, word).choices(&format!("`{key}` cannot be \"{word}\""))
    }

    /// A server says nothing of its keys until it has a type.
    fn keys(&self) -> Option<Vec<String>> {
        let listed = self.with("zzz", "").choices("unknown key `zzz`");
        listed.or_else(|| self.words_instead_of("type", "zzz").map(|_| vec!["type".into()]))
    }

    /// The heading of the reference's section for this table.
    fn section(&self) -> String {
        match self.table.first() {
            None => "Top level".into(),
            Some(_) if self.table.contains(&"output".into()) => "Outputs".into(),
            Some(kind) if self.table.len() == 1 || kind == "station" => format!("`[{kind}]`"),
            Some(kind) => format!("`[{kind}.NAME]`"),
        }
    }
}

/// What is known of one key.
#[derive(Default)]
struct Key {
    /// Those that it takes, in the `places` where it takes only some.
    words: BTreeSet<String>,
    places: Vec<Probe>,
    /// The words with which its table has listed its keys.
    explored: BTreeSet<String>,
}

/// By section and name.
type Accepted = BTreeMap<(String, String), Key>;

/// A word for one key can bring other keys and words with it, so each is tried too, unless the table has one already.
fn explore(probe: &Probe, chosen: Option<&str>, accepted: &mut Accepted) {
    for key in probe.keys().unwrap() {
        if Some(&*key) == chosen {
            continue;
        } else if probe.table.is_empty() && probe.inside(&[&key, OTHER_NAME]).keys().is_some() {
            if chosen.is_none() {
                assert!(REFERENCE.contains(&format!("## `[{key}.NAME]`")), "[{key}.NAME] has no section");
                explore(&probe.inside(&[&key, OTHER_NAME]), None, accepted);
            }
            continue;
        }
        if probe.table.is_empty() && probe.inside(&[&key]).keys().is_some() {
            explore(&probe.inside(&[&key]), None, accepted);
            continue;
        }
        let place = (probe.section(), key.clone());
        let known = accepted.entry(place.clone()).or_default();
        if let Some(mut words) = probe.words_instead_of(&key, "zzz") {
            words.retain(|word| ![NAME, OTHER_NAME].contains(&word.as_str()));
            known.words.extend(words.clone());
            known.places.push(probe.clone());
            for word in words.into_iter().filter(|word| chosen.is_none() && probe.with(&key, word).keys().is_some()) {
                explore(&probe.with(&key, &word), Some(&key), accepted);
                accepted.get_mut(&place).unwrap().explored.insert(word);
            }
        } else if probe.inside(&[&key]).keys().is_some() {
            explore(&probe.inside(&[&key]), None, accepted);
        }
    }
}

/// For each section and key in the first column of a table of keys: its rows.
fn documented() -> BTreeMap<(String, String), String> {
    let mut rows = BTreeMap::<_, String>::new();
    for section in REFERENCE.split("\n## ") {
        let heading = section.lines().next().unwrap();
        for row in section.split("\n\n").filter(|block| block.starts_with("| Key |")).flat_map(str::lines) {
            for key in row.split('|').nth(1).unwrap().split('`').skip(1).step_by(2) {
                *rows.entry((heading.into(), key.into())).or_default() += row;
            }
        }
    }
    rows
}

#[test]
fn the_reference_has_every_key_and_word_that_is_accepted_and_no_other() {
    let base = format!("[source.{NAME}]\ntype = 'demo'\ncenter = [7.1e6, 7.1e6]\n[chain.{NAME}]");
    let (mut accepted, documented) = (Accepted::new(), documented());
    explore(&Probe { lines: base.lines().map(String::from).collect(), table: Vec::new() }, None, &mut accepted);

    let mut faults = Vec::new();
    faults.extend(documented.keys().filter(|key| !accepted.contains_key(key)).map(|key| format!("{key:?} is refused")));
    for (place @ (_, key), Key { words, places, explored }) in &accepted {
        assert!(key != "type" || explored == words, "{place:?}: only {explored:?} were explored");
        let Some(rows) = documented.get(place) else {
            faults.push(format!("{place:?} is missing"));
            continue;
        };
        let quoted = rows.split("`\"").skip(1).filter_map(|rest| Some(rest.split_once("\"`")?.0));
        let is_refused = |word: &&str| places.iter().all(|probe| probe.words_instead_of(key, word).is_some());
        let refused = quoted.filter(|_| !words.is_empty()).filter(is_refused);
        faults.extend(refused.map(|word| format!("{place:?} refuses {word}")));
        let is_named = |word: &&String| rows.contains(&format!("`\"{word}\"`")) || rows.contains(&format!("`{word}`"));
        faults.extend(words.iter().filter(|word| !is_named(word)).map(|word| format!("{place:?} lacks {word}")));
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn its_example_is_valid() {
    parse(REFERENCE.split("```").nth(1).unwrap().strip_prefix("toml").unwrap()).unwrap();
}
