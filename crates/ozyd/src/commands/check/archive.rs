//! What `ozyd check` says about a source's archive.

use ozyd_config::SourceConfig;
use ozyd_outputs::disk::free_bytes;
use ozyd_outputs::file::raw;
use walkdir::WalkDir;

use super::size;

const DAY_SECONDS: f64 = 86_400.0;

pub fn details(source: &SourceConfig) -> Vec<String> {
    let Some(archive) = &source.archive else { return Vec::new() };
    let mut details =
        vec![format!("{}; pauses below {} free", archive.path.display(), size(archive.min_free_bytes as f64))];
    if !archive.keep_overview.is_zero() {
        let each = ozyd_overview::bytes_a_day(&source.geometry, archive.keep_overview);
        let [a_day, in_all] = each.map(|bytes| size(bytes as f64 * source.receivers.len() as f64));
        let kept = time(archive.keep_overview.as_secs_f64());
        details.push(format!("the overview takes {a_day} a day; `keep_overview` holds {kept} of it, in {in_all}"));
    }
    let Some(input) = archive.input() else { return details };

    let per_second = raw::bytes_per_second(&source.input.layout, source.input.rate);
    let by_size = input.keep.bytes.map_or(f64::MAX, |bytes| bytes as f64 / per_second);
    let kept = input.keep.age.map_or(by_size, |age| age.as_secs_f64().min(by_size));
    let (a_day, in_all) = (size(per_second * DAY_SECONDS), size(per_second * kept));
    details.push(format!("the input takes {a_day} a day; `keep` holds {} of it, in {in_all}", time(kept)));

    let files = WalkDir::new(&input.folder).into_iter().flatten().filter_map(|entry| entry.metadata().ok());
    let held: u64 = files.filter(|file| file.is_file()).map(|file| file.len()).sum();
    details.push(match free_bytes(&input.folder) {
        Err(error) => format!("warning: its disk does not say how much is free: {error}"),
        Ok(u64::MAX) => "its disk does not say how much is free".into(),
        Ok(free) => {
            let lasts = (free + held).saturating_sub(input.min_free_bytes) as f64 / per_second;
            let room = format!("the disk has {} free, and lasts for {} of input", size(free as f64), time(lasts));
            if lasts < kept { format!("warning: {room}, so only that much is kept") } else { room }
        }
    });
    details
}

fn time(seconds: f64) -> String {
    let units = [(2.0 * DAY_SECONDS, DAY_SECONDS, "d"), (7200.0, 3600.0, "h"), (120.0, 60.0, "min")];
    let (_, unit, name) = units.into_iter().find(|&(from, ..)| seconds >= from).unwrap_or((0.0, 1.0, "s"));
    format!("{:.1} {name}", seconds / unit)
}
