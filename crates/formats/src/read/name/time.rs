//! The ways in which recorders write a time into a name.

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::Offset;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum NamedTime {
    Utc(Timestamp),
    /// In whatever zone the recording computer was set to.
    Local(DateTime),
    /// Local time or UTC, from a recorder that is not known to keep to one.
    Unzoned(DateTime),
}

impl NamedTime {
    pub fn utc(self) -> Option<Timestamp> {
        if let Self::Utc(utc) = self { Some(utc) } else { None }
    }
}

/// What a time looks like, with `#` for a digit and `?` for any character, and its format for `strptime`.
pub(super) type Spelling = (&'static str, &'static str);

pub(super) const COMPACT: Spelling = ("########_######", "%Y%m%d_%H%M%S");
pub(super) const COMPACT_Z: Spelling = ("########_######z", "%Y%m%d_%H%M%Sz");
pub(super) const SDR_PLUS_PLUS: Spelling = ("##-##-##_##-##-####", "%H-%M-%S_%d-%m-%Y");
pub(super) const SDR_CONSOLE: Spelling = ("##-???-####_######.###", "%d-%b-%Y_%H%M%S%.f");
pub(super) const SATDUMP: [Spelling; 2] =
    [("####-##-##_##-##-##-###", "%Y-%m-%d_%H-%M-%S-%f"), ("####-##-##_##-##-##", "%Y-%m-%d_%H-%M-%S")];
/// ISO 8601 as names have it. The last is SDRangel's, which is UTC though it lacks the Z.
pub(super) const ISO: [Spelling; 5] = [
    ("########t######z", "%Y%m%dt%H%M%Sz"),
    ("####-##-##t##:##:##z", "%Y-%m-%dt%H:%M:%Sz"),
    ("####-##-##t##-##-##z", "%Y-%m-%dt%H-%M-%Sz"),
    ("####-##-##t##_##_##z", "%Y-%m-%dt%H_%M_%Sz"),
    ("####-##-##t##_##_##_###", "%Y-%m-%dt%H_%M_%S_%f"),
];
/// WSJT-X leaves out the seconds of slots that last a minute or more.
pub(super) const SLOT: [Spelling; 2] = [("######_######", "%y%m%d_%H%M%S"), ("######_####", "%y%m%d_%H%M")];

pub(super) fn utc(stem: &str, spellings: &[Spelling]) -> Option<NamedTime> {
    Offset::UTC.to_timestamp(find(stem, spellings)?).ok().map(NamedTime::Utc)
}

pub(super) fn local(stem: &str, spellings: &[Spelling]) -> Option<NamedTime> {
    find(stem, spellings).map(NamedTime::Local)
}

pub(super) fn unzoned(stem: &str, spellings: &[Spelling]) -> Option<NamedTime> {
    find(stem, spellings).map(NamedTime::Unzoned)
}

/// The first time in one of these spellings that is not part of a longer number.
fn find(stem: &str, spellings: &[Spelling]) -> Option<DateTime> {
    let stem = stem.as_bytes();
    let is_digit = |at: Option<usize>| at.and_then(|at| stem.get(at)).is_some_and(u8::is_ascii_digit);
    spellings.iter().find_map(|(shape, format)| {
        stem.windows(shape.len()).enumerate().find_map(|(at, text)| {
            let fits = shape.bytes().zip(text).all(|(wanted, &byte)| match wanted {
                b'#' => byte.is_ascii_digit(),
                _ => wanted == b'?' || wanted == byte,
            });
            let stands_alone = !is_digit(at.checked_sub(1)) && !is_digit(Some(at + text.len()));
            (fits && stands_alone).then(|| DateTime::strptime(format, text).ok()).flatten()
        })
    })
}
