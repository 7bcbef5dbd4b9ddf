//! What `ozyd check` says about recordings and decoders.

use ozyd_config::{OutputConfig, SourceConfig};
use ozyd_outputs::file::{self, Contents, Trigger};
use ozyd_outputs::{StreamInfo, decoder};

use super::size;

/// A bin in CSV, such as `, -123.45`, against the four bytes of its float.
const CSV_GROWTH: f64 = 9.0 / 4.0;

pub fn details(stream: &StreamInfo, output: &OutputConfig) -> Vec<String> {
    match output {
        OutputConfig::File(settings) if settings.contents == Contents::Png => {
            let every = settings.every.map_or(String::new(), |every| format!(", and begun anew every {every:?}"));
            [vec![format!("redrawn as it grows{every}")], then_details(settings)].concat()
        }
        OutputConfig::File(settings) => {
            let growth = if settings.contents == Contents::Csv { CSV_GROWTH } else { 1.0 };
            file_details(settings, stream.bytes_per_second(settings.contents.format()) * growth)
        }
        OutputConfig::Exec(exec) => decoder_details(&exec.decoder),
        OutputConfig::Grape(grape) => {
            let (mut details, upload) = (
                file_details(&grape.days, stream.bytes_per_second(grape.days.contents.format())),
                &grape.series.upload,
            );
            details.push(upload.as_ref().map_or("no upload".into(), |to| format!("each day is uploaded to {to}")));
            details
                .extend(upload.as_ref().and_then(|it| it.check().err()).map(|problem| format!("warning: {problem}")));
            details
        }
        _ => Vec::new(),
    }
}

pub fn raw_details(source: &SourceConfig, settings: &file::Settings) -> Vec<String> {
    file_details(settings, file::raw::bytes_per_second(&source.input.layout, source.input.rate))
}

fn file_details(settings: &file::Settings, bytes_per_second: f64) -> Vec<String> {
    let mut summary = format!("{} a day", size(bytes_per_second * 86_400.0));
    if let Some(every) = settings.every.filter(|every| every.as_secs_f64() != 86_400.0) {
        summary += &format!(", {} every {every:?}", size(bytes_per_second * every.as_secs_f64()));
    }
    if let Some(keep) = settings.keep {
        let by_age = keep.age.map_or(f64::MAX, |age| bytes_per_second * age.as_secs_f64());
        summary += &format!(", {} kept", size(by_age.min(keep.bytes.map_or(f64::MAX, |bytes| bytes as f64))));
    }
    summary += &format!("; pauses below {} free", size(settings.min_free_bytes as f64));
    let mut details = vec![summary];
    if let Some(Trigger { above_noise_db, before, after }) = settings.trigger {
        details[0].insert_str(0, "at most ");
        details.push(format!(
            "only bursts {above_noise_db} dB above the noise, from {before:?} before to {after:?} after"
        ));
    }
    [details, then_details(settings)].concat()
}

fn then_details(settings: &file::Settings) -> Vec<String> {
    settings
        .then
        .iter()
        .flat_map(|then| [vec![format!("then {}", then.command)], decoder_details(then)].concat())
        .collect()
}

fn decoder_details(decoder: &decoder::Settings) -> Vec<String> {
    let mut details = vec![format!("works in {}, times out after {:?}", decoder.workdir.display(), decoder.timeout)];
    details.extend(decoder.log.as_ref().map(|log| format!("its lines go to {log}")));
    details.extend(decoder.command.find().err().map(|missing| format!("warning: {missing}")));
    details
}
