//! The gains that a radio really has. Several drivers take any number, and report it while the hardware has another.

/// The gains of an R820T tuner in tenths of a decibel, as its LNA and its mixer go up in turn.
const R820T: [u16; 29] = [
    0, 9, 14, 27, 37, 77, 87, 125, 144, 157, 166, 197, 207, 229, 254, 280, 297, 328, 338, 364, 372, 386, 402, 421, 434,
    439, 445, 480, 496,
];
/// What an Airspy R2 or Mini calls itself.
pub const AIRSPY: &str = "Airspy";
/// No radio has more decibels between its least gain and its most.
const WIDEST: u8 = 200;

pub struct Stage {
    pub name: String,
    pub least: f64,
    pub most: f64,
    /// Zero if the driver does not say.
    pub step: f64,
}

/// One gain, and the value of each stage that gives it.
pub struct Setting {
    pub db: f64,
    pub stages: Vec<(String, f64)>,
}

/// Ascending. It is empty if the driver's own figure, which starts at `least`, is the best there is.
pub fn settings(hardware: &str, stages: &[Stage], least: f64) -> Vec<Setting> {
    let setting = |db: f64, stages: &[(&str, f64)]| Setting {
        db,
        stages: stages.iter().map(|&(name, value)| (name.into(), value)).collect(),
    };
    let r820t = R820T.map(|tenths| f64::from(tenths) / 10.0);
    if let Some(Stage { name, least, most, .. }) = stages.iter().find(|stage| stage.name == "IFGR") {
        // An SDRplay's stages count reduction, and only this one is in decibels.
        whole_steps([-most, -least]).map(|db| setting(db, &[(name, -db)])).collect()
    } else if ["R820T", "R828D"].contains(&hardware) {
        // An RTL-SDR's driver drops the fraction, and the tuner then takes its next gain up.
        let next_up = |asked| Some(setting(r820t.into_iter().find(|&db| db >= asked)?, &[("TUNER", asked)]));
        whole_steps([0.0, 49.0]).filter_map(next_up).collect()
    } else if hardware == AIRSPY {
        // It has that tuner too, and its driver takes register values for decibels. The last gain breaks the pattern.
        let in_turn = |(at, db): (u8, f64)| setting(db, &[("LNA", at.div_ceil(2).into()), ("MIX", (at / 2).into())]);
        (0..28).zip(r820t).map(in_turn).collect()
    } else if stages.iter().all(|stage| stage.step > 0.0) && stages.iter().any(|stage| stage.step > 1.0) {
        let span = stages.iter().map(Stage::span).sum();
        let mut settings: Vec<_> = whole_steps([0.0, span]).map(|db| share(stages, db, least)).collect();
        settings.sort_by(|a, b| a.db.total_cmp(&b.db));
        settings
    } else {
        Vec::new()
    }
}

pub fn whole_steps([least, most]: [f64; 2]) -> impl Iterator<Item = f64> {
    (0..=WIDEST).map(move |step| least + f64::from(step)).take_while(move |&db| db <= most)
}

impl Stage {
    fn span(&self) -> f64 {
        self.most - self.least
    }

    /// A preamplifier that is either on or off.
    fn is_switch(&self) -> bool {
        self.span() <= self.step
    }
}

/// Gives each stage its part of `db` in whole steps, and the finest what is left. A preamplifier is the last resort.
fn share(stages: &[Stage], db: f64, least: f64) -> Setting {
    let mut stages = Vec::from_iter(stages);
    stages.sort_by(|a, b| b.is_switch().cmp(&a.is_switch()).then(b.step.total_cmp(&a.step)));
    let (mut given, mut room) = (0.0, stages.iter().map(|stage| stage.span()).sum::<f64>());
    let value = |stage: &Stage| {
        let (left, span) = (db - given, stage.span());
        let part = if stage.is_switch() { left - (room - span) } else { left * span / room };
        let part = ((part / stage.step).round() * stage.step).min(span).max(0.0);
        (given, room) = (given + part, room - span);
        (stage.name.clone(), stage.least + part)
    };
    let stages = stages.into_iter().map(value).collect();
    Setting { db: least + given, stages }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn stages(ranges: &[(&str, f64, f64, f64)]) -> Vec<Stage> {
        ranges.iter().map(|&(name, least, most, step)| Stage { name: name.into(), least, most, step }).collect()
    }

    #[test]
    fn a_hackrf_gets_only_what_its_stages_have_and_its_preamplifier_last() {
        let hackrf = stages(&[("LNA", 0.0, 40.0, 8.0), ("AMP", 0.0, 14.0, 14.0), ("VGA", 0.0, 62.0, 2.0)]);
        let settings = settings("HackRF One", &hackrf, 0.0);
        for Setting { db, stages } in &settings {
            let [amp, lna, vga] = [0, 1, 2].map(|at| stages[at].1);
            assert!(lna % 8.0 == 0.0 && vga % 2.0 == 0.0 && vga <= 62.0 && amp + lna + vga == *db, "{stages:?}");
            assert_eq!(amp, if *db > 102.0 { 14.0 } else { 0.0 });
        }
        assert!((0..=51).all(|half| settings.iter().any(|setting| setting.db == f64::from(2 * half))));
    }

    #[test]
    fn an_sdrplay_counts_down_and_a_plain_driver_is_left_to_itself() {
        let sdrplay = settings("RSP1A", &stages(&[("IFGR", 20.0, 59.0, 0.0), ("RFGR", 0.0, 9.0, 0.0)]), 0.0);
        assert_eq!((sdrplay[0].db, &sdrplay[0].stages[..]), (-59.0, &[("IFGR".into(), 59.0)][..]));
        assert_eq!(sdrplay.last().unwrap().db, -20.0);
        assert!(settings("B200", &stages(&[("PGA", 0.0, 76.0, 1.0)]), 0.0).is_empty());
    }
}
