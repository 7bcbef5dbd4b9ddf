//! A program and its arguments.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{fmt, io};

use ozyd_dsp::Hz;

use crate::StreamInfo;

pub const PLACEHOLDERS: [&str; 5] = ["{path}", "{chain}", "{frequency}", "{frequency_mhz}", "{sample_rate}"];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CommandLine {
    /// A name to look for in `PATH`, or an absolute path.
    pub program: PathBuf,
    /// With their placeholders.
    pub arguments: Vec<String>,
}

impl CommandLine {
    pub fn name(&self) -> String {
        self.program.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    pub fn find(&self) -> io::Result<PathBuf> {
        which::which(&self.program).map_err(|_| {
            let cause = format!("cannot find the program {}; install it, or give its path", self.program.display());
            io::Error::new(io::ErrorKind::NotFound, cause)
        })
    }

    /// Other braces stay as they are, and what is filled in is not looked at again.
    pub(super) fn filled(&self, stream: &StreamInfo, frequency: Hz, path: &Path) -> Vec<OsString> {
        let values: [OsString; PLACEHOLDERS.len()] = [
            path.into(),
            stream.name.as_str().into(),
            frequency.as_f64().to_string().into(),
            (frequency.microhertz() as f64 / 1e12).to_string().into(),
            stream.rate.as_f64().to_string().into(),
        ];
        let fill = |argument: &String| {
            let mut filled = OsString::new();
            for piece in argument.split_inclusive('}') {
                match PLACEHOLDERS.iter().zip(&values).find_map(|(key, value)| Some((piece.strip_suffix(key)?, value)))
                {
                    Some((before, value)) => filled.extend([before.as_ref(), value.as_os_str()]),
                    None => filled.push(piece),
                }
            }
            filled
        };
        self.arguments.iter().map(fill).collect()
    }
}

impl fmt::Display for CommandLine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.program.display().fmt(f)?;
        self.arguments.iter().try_for_each(|argument| {
            let is_one_word = !argument.is_empty() && !argument.contains(char::is_whitespace);
            if is_one_word { write!(f, " {argument}") } else { write!(f, " {argument:?}") }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Shape;

    #[test]
    fn placeholders_are_filled_once_and_other_braces_stay() {
        let stream = StreamInfo { name: "{path}; $(x)".into(), ..StreamInfo::example(Shape::Iq { fixed_gain: false }) };
        let arguments = ["-f{frequency_mhz}", "{chain}:{path}", "{print $1} {{sample_rate}}", "{frequency}", ""];
        let command = CommandLine { program: "x".into(), arguments: arguments.map(String::from).into() };
        assert_eq!(
            command.filled(&stream, Hz::new(14_095_600), Path::new("/a b.wav")),
            ["-f14.0956", "{path}; $(x):/a b.wav", "{print $1} {12000}", "14095600", ""]
        );
    }
}
