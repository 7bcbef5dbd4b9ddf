//! Receivers for all the wanted chains at once if the radio has enough, and else for day and night by turns.

use ozyd_dsp::Hz;
use ozyd_spots::Daylight;

use super::fit::{Placed, place};
use super::keep::replace;
use super::wants::{WantedChain, held};
use crate::settings::SourceConfig;

#[derive(Clone, Copy)]
pub struct Receivers<'a> {
    /// How far each covers on either side.
    pub reach: Hz,
    /// How many there are, besides the spare ones.
    pub free: usize,
    /// In a reload.
    pub running: Option<&'a SourceConfig>,
    pub now: Option<Daylight>,
}

pub struct Arrangement {
    /// More than there are, if nothing will do.
    pub placed: Vec<Placed>,
    pub moves_with_the_sun: bool,
}

/// Where the receivers are, and for each want the one that it must stay on.
type Earlier = (Vec<Hz>, Vec<Option<usize>>);

impl Receivers<'_> {
    pub fn arrange(&self, wants: &[WantedChain]) -> Arrangement {
        let running = self.running.and_then(|it| Some((it.settings.centers()?.to_vec(), held(wants, it))));
        let at_once = self.place(wants, |_| true, running.as_ref());
        let Some(now) = self.now.filter(|_| at_once.len() > self.free) else {
            return Arrangement { placed: at_once, moves_with_the_sun: false };
        };
        let mut placed = self.place(wants, |by| by == now, running.as_ref());
        let mut held = vec![None; wants.len()];
        placed.iter().enumerate().for_each(|(at, one)| one.bands.iter().for_each(|&want| held[want] = Some(at)));
        let later = self.place(wants, |by| by != now, Some(&(placed.iter().map(|one| one.center).collect(), held)));
        if later.len() > self.free {
            placed = later;
        } else {
            // Another number of receivers would restart the radio.
            let idle = later.into_iter().skip(placed.len()).map(|one| Placed { bands: Vec::new(), ..one });
            placed.extend(idle);
        }
        Arrangement { placed, moves_with_the_sun: true }
    }

    /// Whether a start, which has no receiver to leave where it is, could serve them all.
    pub fn suffice_for(&self, wants: &[WantedChain]) -> bool {
        Self { running: None, ..*self }.arrange(wants).placed.len() <= self.free
    }

    /// Leaves out the wants of a time of day that is not `meant`.
    fn place(&self, wants: &[WantedChain], meant: impl Fn(Daylight) -> bool, earlier: Option<&Earlier>) -> Vec<Placed> {
        let chosen: Vec<_> = (0..wants.len()).filter(|&want| wants[want].only_by.is_none_or(&meant)).collect();
        let bands: Vec<_> = chosen.iter().map(|&want| wants[want].band).collect();
        let mut placed = match earlier {
            Some((centers, held)) => {
                replace(&bands, &Vec::from_iter(chosen.iter().map(|&want| held[want])), centers, self.reach, self.free)
            }
            None => place(&bands, self.reach),
        };
        placed.iter_mut().flat_map(|one| &mut one.bands).for_each(|position| *position = chosen[*position]);
        placed
    }
}
