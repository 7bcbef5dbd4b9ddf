//! Paths with the time and the stream in them.

use std::fmt;
use std::path::{Component, Path, PathBuf};
use std::time::Duration;

use jiff::Timestamp;
use jiff::fmt::strtime;
use jiff::tz::TimeZone;
use ozyd_dsp::Hz;

use crate::StreamInfo;

/// Linux opens no longer one.
pub const MAX_PATH_BYTES: usize = 4096;
/// Linux's file systems take no longer name for a file or a folder.
const MAX_NAME_BYTES: usize = 255;
/// What a recording's name needs beside itself, for a number such as `999_` where it is taken.
const NUMBER_BYTES: usize = 4;
/// Holds what ozyd keeps for itself.
pub const STATE_FOLDER: &str = ".ozyd";

/// A path for one stream, with only its `strftime` fields left to fill.
#[derive(Clone, Debug, PartialEq)]
pub struct PathTemplate {
    folder: PathBuf,
    pattern: String,
    /// The pattern in the pieces that `{frequency}` parts.
    pieces: Vec<String>,
}

#[derive(Debug, thiserror::Error)]
pub enum TemplateError {
    #[error("the path has a placeholder that does not exist")]
    Placeholder,
    #[error("the path has a bad time field: {0}")]
    TimeField(#[from] jiff::Error),
    #[error("the path names a folder, not a file")]
    NoFileName,
    #[error("filled in, the path is over the limit of {MAX_PATH_BYTES} bytes")]
    TooLong,
    #[error("filled in, a name in the path has {0} bytes, and the limit is {1}")]
    NameTooLong(usize, usize),
    #[error("the path has a NUL character")]
    Nul,
}

impl PathTemplate {
    /// A relative `text` starts from `folder`, which is taken as it stands.
    pub fn new(folder: &Path, text: &str, stream: &StreamInfo) -> Result<Self, TemplateError> {
        if text.replace("{chain}", "").replace("{frequency}", "").contains(['{', '}']) {
            return Err(TemplateError::Placeholder);
        } else if text.ends_with('/') || text.ends_with("/.") || Path::new(text).file_name().is_none() {
            return Err(TemplateError::NoFileName);
        }
        // A name stays one piece of the path, whatever is in it.
        let name = stream.name.replace('%', "%%").replace('/', "_").replace("..", "__");
        let pieces: Vec<_> = text.split("{frequency}").map(|piece| piece.replace("{chain}", &name)).collect();
        let pattern = pieces.join(&stream.center().as_f64().to_string());
        let filled = |pattern: &str| strtime::format(pattern, &Timestamp::UNIX_EPOCH.to_zoned(TimeZone::UTC));
        // A time field that ran on into a placeholder would change with the name or the frequency.
        text.split(['{', '}']).try_for_each(|between| filled(between).map(drop))?;
        filled(&pattern)?;
        let template = Self { folder: folder.to_owned(), pattern, pieces };
        template.check_length().map(|()| template)
    }

    /// Whether the system takes the path at any time.
    pub fn check_length(&self) -> Result<(), TemplateError> {
        let path = self.at(Self::LONGEST);
        let limits = [MAX_NAME_BYTES - NUMBER_BYTES].into_iter().chain(std::iter::repeat(MAX_NAME_BYTES));
        if path.as_os_str().len() + NUMBER_BYTES >= MAX_PATH_BYTES {
            Err(TemplateError::TooLong)
        } else if let Some((name, most)) = path.iter().rev().zip(limits).find(|(name, most)| name.len() > *most) {
            Err(TemplateError::NameTooLong(name.len(), most))
        } else if path.as_os_str().as_encoded_bytes().contains(&0) {
            Err(TemplateError::Nul)
        } else {
            Ok(())
        }
    }

    /// The same, for the frequency that the stream has now.
    pub fn tuned_to(&self, frequency: Hz) -> Self {
        Self { pattern: self.pieces.join(&frequency.as_f64().to_string()), ..self.clone() }
    }

    pub fn at(&self, utc: Timestamp) -> PathBuf {
        let filled = strtime::format(&self.pattern, &utc.to_zoned(TimeZone::UTC));
        self.folder.join(filled.expect("the pattern was tried when the template was made"))
    }

    /// The path, if the time plays no part in it.
    pub fn fixed(&self) -> Option<PathBuf> {
        let [one, other] = Self::PROBES.map(|utc| self.at(utc));
        (one == other).then_some(one)
    }

    /// The folder that all of its files are in or under.
    pub fn fixed_folder(&self) -> PathBuf {
        self.folder.join(self.parts().0)
    }

    /// The same, whatever the frequency, and [resolved](resolve).
    pub(crate) fn root(&self) -> PathBuf {
        resolve(&Self { pattern: self.pieces.join("%"), ..self.clone() }.fixed_folder().join("."))
    }

    /// A hidden place beside the files, for something that belongs to this template alone.
    pub fn state_path(&self, extension: &str) -> PathBuf {
        let name = self.parts().1.to_string_lossy().replace('/', "+");
        self.fixed_folder().join(STATE_FOLDER).join(fitted(&name, extension))
    }

    /// The pattern's folders up to the first with a field in it, and the rest.
    fn parts(&self) -> (&Path, &Path) {
        let pattern = Path::new(&self.pattern);
        let start = pattern.ancestors().skip(1).find(|start| !start.to_string_lossy().contains('%'));
        let start = start.unwrap_or(Path::new(""));
        (start, pattern.strip_prefix(start).unwrap_or(pattern))
    }

    /// The same, with another extension in place of its own, which has no placeholder in it.
    pub fn with_extension(&self, extension: &str) -> Self {
        let old = Path::new(&self.pattern).extension().unwrap_or_default().len();
        let mut changed = self.clone();
        for text in changed.pieces.last_mut().into_iter().chain([&mut changed.pattern]) {
            text.replace_range(text.len() - old.., extension);
        }
        changed
    }

    /// Whether slots of this length get another name than the one before, as far as a run of them shows.
    pub fn tells_apart(&self, every: Duration) -> bool {
        let starts = (0..64).filter_map(|slot| Timestamp::UNIX_EPOCH.checked_add(every.checked_mul(slot)?).ok());
        starts.map(|start| self.at(start)).collect::<Vec<_>>().windows(2).all(|pair| pair[0] != pair[1])
    }

    /// The end of a Wednesday, 30 September, when fields are at their longest.
    const LONGEST: Timestamp = Timestamp::constant(1_790_812_799, 999_999_999);

    /// Two instants that differ in every field.
    const PROBES: [Timestamp; 2] = [Timestamp::constant(981_173_106, 7_000_000), Timestamp::constant(945_042_539, 0)];

    /// Equal for templates that name the same file at the same time, however they spell it.
    pub fn identity(&self) -> PathBuf {
        resolve(&self.at(Self::PROBES[0]))
    }

    /// Whether at some time this names `file`, which has been through [`resolve`].
    pub fn can_name(&self, file: &Path) -> bool {
        if let Some(fixed) = self.fixed() {
            return resolve(&fixed) == file;
        }
        let Ok(name) = file.strip_prefix(resolve(&self.fixed_folder().join("."))) else { return false };
        let fields = self.parts().1;
        strtime::parse(fields.as_os_str().as_encoded_bytes(), name.as_os_str().as_encoded_bytes()).is_ok()
    }
}

/// A name for one of ozyd's own files. Where `stem` is too long, a digest stands for its end.
pub fn fitted(stem: &str, extension: &str) -> String {
    let name = format!("{stem}.{extension}");
    if name.len() <= MAX_NAME_BYTES {
        return name;
    }
    let start: String = stem.chars().take(40).collect();
    format!("{start}.{}.{extension}", digest(stem.as_bytes()))
}

/// FNV-1a. It is in the names of stored files, so unlike the standard library's hash it must never change.
pub(crate) fn digest(bytes: &[u8]) -> String {
    let step = |hash: u64, &byte: &u8| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    format!("{:016x}", bytes.iter().fold(0xcbf2_9ce4_8422_2325, step))
}

/// An absolute path without `.` or `..`, and without links as far as it exists.
pub fn resolve(path: &Path) -> PathBuf {
    let mut resolved = PathBuf::new();
    for part in std::path::absolute(path).as_deref().unwrap_or(path).components() {
        if part == Component::ParentDir {
            resolved.pop();
        } else {
            resolved.push(part);
            resolved = resolved.canonicalize().unwrap_or(resolved);
        }
    }
    resolved
}

impl fmt::Display for PathTemplate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.folder.join(&self.pattern).display().fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Shape;

    fn template(text: &str, name: &str) -> Result<PathTemplate, TemplateError> {
        let stream = StreamInfo { name: name.into(), ..StreamInfo::example(Shape::Iq { fixed_gain: false }) };
        PathTemplate::new(Path::new("/100%"), text, &stream)
    }

    #[test]
    fn fields_are_filled_and_a_name_stays_text() {
        let template = template("{chain}/{frequency}_%y%m%d_%H%M%S.cf32", "../%d").unwrap();
        let path = template.at("2026-01-02T03:04:05Z".parse().unwrap());
        assert_eq!(path, Path::new("/100%/___%d/7074000_260102_030405.cf32"));
        assert_eq!(template.fixed(), None);
    }

    #[test]
    fn a_retune_changes_the_frequency_and_nothing_else() {
        let template = template("{chain}/{frequency}.sigmf", "{frequency}").unwrap().with_extension("sigmf-meta");
        assert_eq!(template.fixed().unwrap(), Path::new("/100%/{frequency}/7074000.sigmf-meta"));
        let retuned = template.tuned_to(Hz::new(7_100_000));
        assert_eq!(retuned.fixed().unwrap(), Path::new("/100%/{frequency}/7100000.sigmf-meta"));
    }

    #[test]
    fn spellings_of_one_path_are_the_same() {
        let identity = |text| template(text, "a").unwrap().identity();
        assert_eq!(identity("x/../{chain}/%F.cf32"), identity("./a/%Y-%m-%d.cf32"));
        assert_ne!(identity("a/%H.cf32"), identity("b/%H.cf32"));
    }

    #[test]
    fn a_template_knows_the_files_that_it_could_name() {
        let can_name = |text| template(text, "a").unwrap().can_name(Path::new("/100%/2026/260101_120000.cf32"));
        assert!(can_name("%Y/%y%m%d_%H%M%S.cf32") && can_name("./2026/260101_120000.cf32"));
        assert!(!can_name("%Y/%y%m%d_%H%M%S.cs16") && !can_name("out/%Y/%y%m%d_%H%M%S.cf32") && !can_name("2026"));
    }

    #[test]
    fn mistakes_are_refused() {
        assert!(matches!(template("{band}.cf32", "a"), Err(TemplateError::Placeholder)));
        assert!(matches!(template("50%", "a"), Err(TemplateError::TimeField(_))));
        assert!(matches!(template("a/", "a"), Err(TemplateError::NoFileName)));
    }
}
