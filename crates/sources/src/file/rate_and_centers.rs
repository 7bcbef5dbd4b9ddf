//! A recording's rate and centres. The configuration outranks the file, which outranks its name, and whatever is
//! outranked or missing is told.

use ozyd_dsp::Hz;

use super::FileSettings;
use super::recording::InputFile;
use crate::SettingError;

/// Names round to a kilohertz.
pub const CENTER_TOLERANCE: Hz = Hz::new(1000);
/// A header rounds to a hertz.
const RATE_TOLERANCE: Hz = Hz::new(1);

impl FileSettings {
    pub(super) fn rate(&self, recording: &InputFile, warnings: &mut Vec<String>) -> Result<Hz, SettingError> {
        let rates = [self.sample_rate, recording.stated.rate, recording.name.rate];
        foremost("`sample_rate`", "rate", rates, RATE_TOLERANCE, warnings)
            .filter(|&rate| rate >= Hz::new(1))
            .ok_or_else(|| {
                let problem = format!("{} does not state its sample rate", self.path.display());
                SettingError::new("sample_rate", problem, "give the recording's, such as sample_rate = \"384 kHz\"")
            })
    }

    /// The centres, and for a recording that is retuned, the one of its frequencies that is played. `iq_rate` is `None` for
    /// real samples.
    pub(super) fn centers(
        &self,
        recording: &InputFile,
        iq_rate: Option<Hz>,
        warnings: &mut Vec<String>,
    ) -> Result<(Vec<Hz>, Option<Hz>), SettingError> {
        let (stated, name) = (&recording.stated, &recording.name);
        let mut tuned: Vec<Hz> = stated.captures.iter().filter_map(|capture| capture.center).collect();
        tuned.sort();
        tuned.dedup();
        let ask = |what: &str, among: &[Hz], fix| {
            Err(SettingError::new("center", format!("{} {what} {}", self.path.display(), listed(among)), fix))
        };
        match (&self.center[..], &tuned[..], &stated.frames) {
            ([], _, Some((_, centers))) => return Ok((centers.clone(), None)),
            ([center], [_, _, ..], None) if tuned.contains(center) => return Ok((self.center.clone(), Some(*center))),
            (_, [_, _, ..], None) => {
                return ask("is retuned among", &tuned, "set center to one of them; the others become gaps");
            }
            ([], [], _) if name.centers.len() > 1 => {
                return ask("has in its name", &name.centers, "set center to the one it was tuned to");
            }
            ([_, _, ..], ..) => return Ok((self.center.clone(), None)),
            _ => {}
        }
        let statements = [only(&self.center), only(&tuned), only(&name.centers).filter(|_| !stated.is_own)];
        let center = foremost("`center`", "centre", statements, CENTER_TOLERANCE, warnings);
        Ok((center.or_else(|| unstated_center(recording, iq_rate, warnings)).into_iter().collect(), None))
    }
}

/// A frequency in the name of I/Q that is above its rate is neither a tone in it nor its width.
fn unstated_center(recording: &InputFile, iq_rate: Option<Hz>, warnings: &mut Vec<String>) -> Option<Hz> {
    let mentions = &recording.name.mentions;
    let center = only(mentions).filter(|&mention| iq_rate.is_some_and(|rate| mention > rate));
    let assumed = "it states no centre frequency, so 0 Hz is assumed; set `center`";
    warnings.push(match (center, recording.stated.dial) {
        (Some(center), _) => format!("the {center} in its name is taken for its centre; if it is not, set `center`"),
        (None, Some(dial)) => {
            format!("it is audio, so it starts at 0 Hz; to tune by radio frequency, set `center` to its dial, {dial}")
        }
        (None, None) if mentions.is_empty() => assumed.into(),
        (None, None) => format!("{assumed} (its name has {})", listed(mentions)),
    });
    center
}

/// The first that is given of the key's, the file's and the name's.
fn foremost(
    key: &str,
    what: &str,
    statements: [Option<Hz>; 3],
    tolerance: Hz,
    warnings: &mut Vec<String>,
) -> Option<Hz> {
    let tellers = [key, "the file", "its name"];
    let mut given = tellers.into_iter().zip(statements).filter_map(|(teller, value)| Some((teller, value?)));
    let (teller, value) = given.next()?;
    for (other, differing) in given.filter(|&(_, other)| (other - value).abs() >= tolerance) {
        warnings.push(format!("{other} gives a {what} of {differing}, but {teller} gives {value}, which is used"));
    }
    Some(value)
}

fn only(frequencies: &[Hz]) -> Option<Hz> {
    if let [only] = frequencies { Some(*only) } else { None }
}

fn listed(frequencies: &[Hz]) -> String {
    frequencies.iter().take(8).map(Hz::to_string).collect::<Vec<_>>().join(", ")
}
