//! What is wrong with a configuration, where, and how to mend it.

use std::fmt;
use std::ops::Range;
use std::path::{Path, PathBuf};

use ozyd_dsp::PlanError;

/// Characters of a long line that are quoted on each side of a mistake.
const QUOTED: usize = 100;
/// Characters of a cause or a fix, which may hold what was typed or list every chain.
const LONGEST_MESSAGE: usize = 5000;

pub(crate) type Result<T> = std::result::Result<T, Mistake>;

/// A mistake, by its bytes in the text.
#[derive(Debug)]
pub struct Mistake {
    span: Range<usize>,
    /// If the span is a string: its text, and the bytes of that which are at fault.
    inner: Option<Box<(String, Range<usize>)>>,
    cause: String,
    fix: String,
    may_pass: bool,
}

impl Mistake {
    pub(crate) fn with_fix(self, fix: String) -> Self {
        Self { fix, ..self }
    }

    pub fn new(span: Range<usize>, cause: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { span, inner: None, cause: shortened(cause.into()), fix: shortened(fix.into()), may_pass: false }
    }

    pub fn within(span: Range<usize>, string: &str, bytes: Range<usize>, cause: String, fix: String) -> Self {
        Self { span, inner: Some(Box::new((string.into(), bytes))), cause, fix, may_pass: false }
    }

    /// It lies outside the file, and may be gone at the next try.
    pub fn may_pass(self) -> Self {
        Self { may_pass: true, ..self }
    }

    /// For a mistake that stands in no file.
    pub fn unlocated(self) -> PlanError {
        PlanError::new("request", self.cause, self.fix)
    }

    pub fn locate(mut self, file: &Path, text: &str) -> Error {
        // A string with escapes in it is not in the file as it reads, and is pointed at whole.
        if let Some((string, bytes)) = self.inner.as_deref()
            && let Some(at) = text[self.span.clone()].find(string.as_str())
        {
            self.span = self.span.start + at + bytes.start..self.span.start + at + bytes.end;
        }
        let (before, after) = text.split_at_checked(self.span.start).unwrap_or((text, ""));
        let (line, before) = (before.matches('\n').count() + 1, before.rsplit('\n').next().unwrap_or_default());
        let after = after.lines().next().unwrap_or_default();
        let column = before.chars().count();
        let printable = |c: char| if c.is_control() { ' ' } else { c };
        let quoted = before.chars().skip(column.saturating_sub(QUOTED)).chain(after.chars().take(QUOTED));
        let width = after.get(..self.span.len()).unwrap_or(after).chars().count().clamp(1, QUOTED);
        let (quoted, indent) = (quoted.map(printable).collect::<String>(), " ".repeat(column.min(QUOTED)));
        let quoted = without_credentials(&quoted);
        let excerpt = format!("{line:>5} | {quoted}\n      | {indent}{}\n", "^".repeat(width));
        let Self { cause, fix, may_pass, .. } = self;
        Error { file: file.into(), line: Some(line), column: column + 1, excerpt: excerpt.into(), cause, fix, may_pass }
    }
}

/// An error goes to the log, and a faulty line may hold a password, or an address such as `nats://user:password@host`.
fn without_credentials(line: &str) -> String {
    // The key may be misspelt, or lack its `=`. The stars are as many as what they hide, so that the mark still fits.
    if let Some(key) = line.to_ascii_lowercase().find("passw").or_else(|| line.find("pasw")) {
        let end = line[key..].find(|c: char| !c.is_alphanumeric()).map_or(line.len(), |length| key + length);
        let secret = line[end..].trim_start_matches([' ', '\t', '=']);
        if !line[..key].contains("://") {
            return format!("{}{}", &line[..line.len() - secret.len()], "*".repeat(secret.chars().count()));
        }
    }
    let parts = line.split_once("://").and_then(|(scheme, rest)| Some((scheme, rest.rsplit_once('@')?)));
    parts.map_or(line.into(), |(scheme, (secret, host))| {
        format!("{scheme}://{}@{host}", "*".repeat(secret.chars().count()))
    })
}

fn shortened(text: String) -> String {
    text.char_indices().nth(LONGEST_MESSAGE).map(|(end, _)| format!("{}…", &text[..end])).unwrap_or(text)
}

#[derive(Debug)]
pub struct Error {
    pub file: PathBuf,
    pub line: Option<usize>,
    column: usize,
    excerpt: Box<str>,
    pub cause: String,
    pub fix: String,
    /// The file may be right: a name server was not up yet, say.
    pub may_pass: bool,
}

impl Error {
    /// An error of the file as a whole.
    pub fn new(file: &Path, cause: impl Into<String>, fix: impl Into<String>) -> Self {
        Self {
            file: file.to_owned(),
            line: None,
            column: 0,
            excerpt: Box::default(),
            cause: cause.into(),
            fix: fix.into(),
            may_pass: false,
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let line = self.line.map(|line| format!(":{line}:{}", self.column)).unwrap_or_default();
        write!(f, "{}{line}: {}\n{}  fix: {}", self.file.display(), self.cause, self.excerpt, self.fix)
    }
}

impl std::error::Error for Error {}

/// A fix for a word that is not among `known`.
pub(crate) fn suggest(typed: &str, known: &[&str]) -> String {
    let typed: String = typed.to_lowercase().chars().take(QUOTED).collect();
    let likeness = |word: &&str| (strsim::jaro_winkler(&typed, &word.to_lowercase()) * 100.0) as u32;
    let list = known.join(", ");
    match known.iter().copied().max_by_key(likeness).filter(|word| likeness(word) >= 85) {
        Some(word) if known.len() > 1 => format!("did you mean `{word}`? The choices are {list}"),
        _ if known.len() == 1 => format!("use {list}"),
        _ => format!("use one of {list}"),
    }
}
