//! The skimmers' metrics.

use ozyd_runtime::{BandFigures, Client, ReportFigures, SkimmingFigures, SlotResult};
use strum::VariantArray;

use super::sheet::{Sheet, labels};

pub fn measure(sheet: &mut Sheet, client: &Client) {
    let figures = client.station().skimming.get().map(|skimming| skimming.figures());
    let (SkimmingFigures { mut bands, reports }, server) = (figures.unwrap_or_default(), client.server().config());
    bands.retain(|band| server.offers(&band.source));
    let of = |it: &BandFigures| labels([("source", &it.source), ("band", it.band.into()), ("mode", it.mode.into())]);
    sheet.counter("spots", "Spots stored", bands.iter().map(|band| (of(band), band.spots)));
    let noise = bands.iter().filter_map(|band| Some((of(band), band.noise_dbfs_per_hz?.into())));
    sheet.gauge("band_noise_dbfs_per_hertz", "The noise in the last slot", noise);
    let slots = bands.iter().flat_map(|band| {
        let with_result = |&result: &SlotResult| [of(band), labels([("result", result.into())])].concat();
        Vec::from_iter(SlotResult::VARIANTS.iter().map(with_result).zip(band.slots))
    });
    sheet.counter("slots", "Slots, by what came of them", slots);
    let overloaded = bands.iter().map(|band| (of(band), band.overloaded_slots));
    sheet.counter("overloaded_slots", "Slots in which the ADC was overloaded", overloaded);
    let to = |report: &ReportFigures| labels([("to", report.kind)]);
    sheet.counter("reported_spots", "Spots sent to collectors", reports.iter().map(|it| (to(it), it.sent)));
    sheet.gauge("unsent_spots", "Spots that wait for collectors", reports.iter().map(|it| (to(it), it.waiting as f64)));
}
