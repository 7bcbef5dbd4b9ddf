//! The key `center` of a source that is told its receivers, as a file and a command are.

use ozyd_dsp::Hz;
use ozyd_hpsdr::MAX_RECEIVERS;

use crate::SettingError;

/// The count of receivers that was given or that several centres imply, with its key.
pub fn receivers_given(receivers: Option<usize>, center: &[Hz]) -> Result<Option<(&'static str, usize)>, SettingError> {
    let listed = (center.len() > 1).then_some(("center", center.len()));
    match receivers.map(|count| ("receivers", count)).or(listed) {
        Some((key, count)) if !(1..=MAX_RECEIVERS).contains(&count) => {
            let problem = format!("a source cannot have {count} receivers");
            Err(SettingError::new(key, problem, format!("give 1 to {MAX_RECEIVERS}")))
        }
        given => Ok(given),
    }
}

pub fn one_for_each(centers: &[Hz], receivers: usize) -> Result<Vec<Hz>, SettingError> {
    match centers {
        [] => Ok(vec![Hz::ZERO; receivers]),
        [center] => Ok(vec![*center; receivers]),
        _ if centers.len() == receivers => Ok(centers.to_vec()),
        _ => {
            let problem = format!("{} centres do not suit {receivers} receivers", centers.len());
            Err(SettingError::new("center", problem, "give one for each receiver, or one for all"))
        }
    }
}
