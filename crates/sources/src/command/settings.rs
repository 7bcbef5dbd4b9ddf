//! A command's settings.

use std::path::{self, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use ozyd_dsp::{Hz, Layout};
use strum::VariantNames;

use super::CommandDriver;
use crate::centers::{one_for_each, receivers_given};
use crate::live::SILENCE;
use crate::{Calibration, FileFormat, Input, ReadySource, SettingError};

const SHORTEST_TIMEOUT: Duration = Duration::from_millis(100);

#[derive(Clone, Debug, Default, PartialEq)]
pub struct CommandSettings {
    /// The program and its arguments, in which `{center}` and `{sample_rate}` stand for those settings in hertz.
    pub command: Vec<String>,
    /// Where it runs, and where a program with a `/` in its name is looked for.
    pub folder: PathBuf,
    /// Required, as is `sample_rate`; [`crate::Settings::describe`] asks for them.
    pub format: Option<FileFormat>,
    pub sample_rate: Option<Hz>,
    /// One for each receiver. Left out, it is 0 Hz.
    pub center: Vec<Hz>,
    /// How long it may send nothing before it is started again.
    pub timeout: Option<Duration>,
    /// The program is given the centre and the rate as they were typed, and the radio's clock then shifts both.
    pub calibration: Calibration,
}

impl CommandSettings {
    pub(crate) fn open(&self) -> Result<ReadySource, SettingError> {
        let Some((name, arguments)) = self.command.split_first() else {
            let fix = "list the program and its arguments, as in command = [\"rtl_sdr\", \"-\"]";
            return Err(SettingError::new("command", "no program is named", fix));
        };
        let encoding = |format: FileFormat| format.sample()?.encoding();
        let (format, encoding) = self.format.zip(self.format.and_then(encoding)).ok_or_else(|| {
            let usable = FileFormat::VARIANTS.iter().filter(|name| name.parse().ok().and_then(encoding).is_some());
            let fix = format!("set format to one of {}", usable.copied().collect::<Vec<_>>().join(", "));
            SettingError::new("format", format!("ozyd must be told what bare samples {name} writes"), fix)
        })?;
        let rate = self.sample_rate.ok_or_else(|| {
            let fix = "give it, such as sample_rate = \"2.048 MHz\"";
            SettingError::new("sample_rate", format!("ozyd must be told the sample rate of {name}"), fix)
        })?;
        let timeout = self.timeout.unwrap_or(SILENCE);
        if timeout < SHORTEST_TIMEOUT {
            return Err(SettingError::new("timeout", "any program would time out", "allow at least 0.1 s"));
        }
        self.calibration.check()?;
        let receivers = receivers_given(None, &self.center)?.map_or(1, |(_, count)| count);
        let centers = one_for_each(&self.center, receivers)?;
        let filled = |argument: &String| {
            let argument = argument.replace("{center}", &centers[0].as_f64().to_string());
            argument.replace("{sample_rate}", &rate.as_f64().to_string())
        };
        let arguments: Vec<String> = arguments.iter().map(filled).collect();
        let (program, folder) = self.find(name)?;
        let mut values = vec![
            ("command", format!("{:?}", [&[program.display().to_string()], &arguments[..]].concat())),
            ("format", format.to_string()),
            ("timeout", format!("{} s", timeout.as_secs_f64())),
        ];
        values.extend(self.calibration.values(Some(0.0)));
        let centers = centers.into_iter().map(|center| self.calibration.corrected(center)).collect();
        let input = Input::new(Layout::bare(encoding, receivers), self.calibration.corrected(rate), centers, values);
        Ok(ReadySource {
            input: Input { gain: self.calibration.at_gain(None), ..input },
            driver: Arc::new(CommandDriver { name: name.clone(), program, arguments, folder, timeout }),
        })
    }

    /// The program and the folder, both absolute.
    fn find(&self, name: &str) -> Result<(PathBuf, PathBuf), SettingError> {
        let found = path::absolute(self.folder.join("."))
            .ok()
            .and_then(|folder| Some((which::which_in(name, std::env::var_os("PATH"), &folder).ok()?, folder)));
        found.ok_or_else(|| {
            let fix = match name.contains(' ') {
                true => "no shell splits the words, so list them: command = [\"rtl_sdr\", \"-f\", \"7.1e6\", \"-\"]",
                false => "install it, or give its path and make it executable",
            };
            SettingError::new("command", format!("there is no program \"{name:.200}\""), fix)
        })
    }
}
