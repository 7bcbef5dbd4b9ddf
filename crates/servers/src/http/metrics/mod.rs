//! `/metrics`, as `docs/service.md` lists them. Labels hold names from the configuration, and nothing of any client.

mod sheet;
mod skimmers;

use std::sync::Arc;

use axum::Extension;
use axum::http::header;
use axum::response::IntoResponse;
use ozyd_outputs::consumer::{Consumer, DISCONNECTED, QUEUED_BYTES, SKIPPED_SAMPLES};
use ozyd_outputs::{Counts, Supervisor};
use ozyd_runtime::State;
use prometheus_client::encoding::prometheus_text::CONTENT_TYPE;
use sheet::{Labels, Sheet, labels};
use strum::VariantArray;
use tokio::task::block_in_place;

use ozyd_runtime::{Client, Part, Source, Station};

pub async fn get(Extension(client): Extension<Client>) -> impl IntoResponse {
    // A stuck thread may have a ring locked, and `/healthz` must still be answered.
    ([(header::CONTENT_TYPE, CONTENT_TYPE)], block_in_place(|| measure(&client)).to_text())
}

fn measure(client: &Client) -> Sheet {
    let (station, mut sheet) = (client.station(), Sheet::new());
    let sources = client.sources();
    daemon(&mut sheet, station);
    let health = station.health();
    let count = |stage| health.faults.iter().filter(|fault| fault.part == stage).count() as f64;
    let faults = Part::VARIANTS.iter().map(|&stage| (labels([("stage", stage.into())]), count(stage)));
    sheet.gauge("faults", "What /healthz lists", faults);
    lags(&mut sheet, station, &sources);
    inputs(&mut sheet, &sources);
    engines(&mut sheet, station, &sources);
    clients(&mut sheet, station);
    outputs(&mut sheet, &station.supervisor);
    skimmers::measure(&mut sheet, client);
    sheet
}

fn daemon(sheet: &mut Sheet, station: &Station) {
    sheet.gauge("build_info", "The version", [(labels([("version", env!("CARGO_PKG_VERSION"))]), 1.0)]);
    sheet.gauge("uptime_seconds", "Since the start", [(Labels::new(), station.started.elapsed().as_secs_f64())]);
    let reloads = station.reloads();
    let results = [("applied", reloads.applied), ("refused", reloads.refused)];
    sheet.counter("reloads", "Reloads", results.map(|(result, count)| (labels([("result", result)]), count)));
}

fn each<T>(sources: &[Arc<Source>], value: impl Fn(&Source) -> T) -> Vec<(Labels, T)> {
    sources.iter().map(|source| (labels([("source", &source.name)]), value(source))).collect()
}

fn inputs(sheet: &mut Sheet, sources: &[Arc<Source>]) {
    let up = each(sources, |source| f64::from(source.gauges().source().state == State::Running));
    sheet.gauge("source_up", "Whether samples are coming", up);
    sheet.gauge("sample_rate_hertz", "Of one receiver", each(sources, |source| source.geometry.rate.as_f64()));
    sheet.counter(
        "samples",
        "Of one receiver, lost ones included",
        each(sources, |source| source.ring.totals().samples),
    );
    let losses = sources.iter().flat_map(|source| {
        let totals = source.ring.totals();
        [("input", totals.lost - totals.outage), ("outage", totals.outage), ("overrun", totals.overrun)]
            .map(|(cause, samples)| (labels([("source", &source.name), ("cause", cause)]), samples))
    });
    sheet.counter("lost_samples", "Samples that no chain got", losses);
    let overflow = each(sources, |source| source.gauges().source().socket_overflow);
    sheet.counter("socket_overflow_samples", "Lost input that the host's socket had no room for", overflow);
    sheet.counter("gaps", "Stretches of lost input", each(sources, |source| source.ring.totals().gaps));
    let overloaded = each(sources, |source| source.ring.totals().overloaded);
    sheet.counter("overloaded_samples", "Samples taken while the ADC was overloaded", overloaded);
    sheet.counter("recoveries", "Returns of a source", each(sources, |source| source.gauges().source().recoveries));
}

fn engines(sheet: &mut Sheet, station: &Station, sources: &[Arc<Source>]) {
    let backends = sources.iter().flat_map(|source| {
        let is_on_gpu = source.gauges().is_on_gpu();
        [("cpu", !is_on_gpu), ("cuda", is_on_gpu)]
            .map(|(backend, runs)| (labels([("source", &source.name), ("backend", backend)]), f64::from(runs)))
    });
    sheet.gauge("backend", "1 for the back end that runs", backends);
    sheet.gauge("chains", "Configured chains", each(sources, |source| station.chains(source).len() as f64));
    sheet.gauge(
        "client_streams",
        "Chains and views of clients",
        each(sources, |source| station.opened_on(source).len() as f64),
    );
    sheet.gauge(
        "load_ratio",
        "The part of the time that the engine is busy",
        each(sources, |source| source.gauges().load().engine),
    );
    let times = sources.iter().flat_map(|source| {
        let gauges = source.gauges();
        [("engine", &gauges.engine), ("dispatch", &gauges.dispatch)]
            .map(|(name, stage)| (labels([("source", &source.name), ("stage", name)]), stage.block_seconds.clone()))
    });
    sheet.add("block_seconds", "The time that a thread spends on one block", times.collect());
    let lags = each(sources, |source| source.gauges().lag().as_secs_f64());
    sheet.gauge("engine_lag_seconds", "Input that waits in the ring", lags);
    let blocks = each(sources, |source| source.gauges().waiting_blocks() as f64);
    sheet.gauge("queued_blocks", "Blocks that wait for the dispatch thread", blocks);
}

fn lags(sheet: &mut Sheet, station: &Station, sources: &[Arc<Source>]) {
    let stages = sources.iter().flat_map(|source| {
        let gauges = source.gauges();
        let silence = gauges.source_status().map(|status| status.silence()).unwrap_or_default();
        let dispatch = source.geometry.block_time() * gauges.waiting_blocks() as u32;
        [(Part::Source, silence), (Part::Engine, gauges.lag()), (Part::Dispatch, dispatch)]
            .map(|(stage, lag)| (labels([("source", &source.name), ("stage", stage.into())]), lag.as_secs_f64()))
    });
    sheet.gauge("lag_seconds", "How far a stage is behind the one before it", stages);
    let progress = station.outputs();
    let worst = [Consumer::Udp, Consumer::File, Consumer::Exec, Consumer::Radio].map(|kind| {
        let lag = progress.iter().filter(|it| it.consumer == kind).map(|it| it.lag).max();
        (labels([("to", kind.into())]), lag.unwrap_or_default().as_secs_f64())
    });
    sheet.gauge("output_lag_seconds", "How far the slowest output of a kind is behind", worst);
}

fn clients(sheet: &mut Sheet, station: &Station) {
    let servers = station.servers();
    let servers = servers.iter().map(|server| (labels([("server", &server.config().name)]), server));
    sheet.gauge(
        "clients",
        "Those that count against max_clients",
        servers.clone().map(|(name, it)| (name, it.clients() as f64)),
    );
    sheet.counter("refused_clients", "Clients turned away", servers.map(|(name, it)| (name, it.refused())));
    let to = |consumer: Consumer| labels([("to", consumer.into())]);
    let queued = Consumer::VARIANTS.iter().map(|&consumer| (to(consumer), QUEUED_BYTES.of(consumer) as f64));
    sheet.gauge("queued_bytes", "Frames that wait for their readers", queued);
    // Files and programs count their own losses, of which a full queue is only one cause.
    let skipped = [Consumer::Client, Consumer::Udp, Consumer::Radio, Consumer::Skimmer]
        .map(|it| (to(it), SKIPPED_SAMPLES.of(it)));
    sheet.counter("skipped_samples", "Samples that a slow reader or the network did not take", skipped);
    let slow = [(Labels::new(), DISCONNECTED.of(Consumer::Client))];
    sheet.counter("disconnected_clients", "Clients of bare samples that were too slow", slow);
}

fn outputs(sheet: &mut Sheet, supervisor: &Supervisor) {
    let sums = supervisor.sums();
    let each = |value: fn(&Counts) -> u64| {
        sums.iter()
            .map(move |((owner, kind), counts)| (labels([("owner", owner), ("type", kind.into())]), value(counts)))
    };
    sheet.counter("output_bytes", "Written to files or programs", each(|counts| counts.bytes));
    sheet.counter("output_files", "Files started", each(|counts| counts.files));
    sheet.counter("output_lost_samples", "Samples that a disk or a program did not get", each(|it| it.lost_samples));
    sheet.counter("decoder_runs", "Runs started or tried", each(|counts| counts.runs));
    sheet.counter("decoder_failed_runs", "Runs that failed", each(|counts| counts.failed_runs));
    sheet.counter("decoder_timed_out_runs", "Runs that were killed", each(|counts| counts.timed_out_runs));
    sheet.counter("decoder_skipped_files", "Whole files that were not decoded", each(|counts| counts.skipped_files));
    sheet.counter("decoder_lines", "Lines printed", each(|counts| counts.lines));
    let waiting = each(|counts| counts.waiting_files).map(|(labels, files)| (labels, files as f64));
    sheet.gauge("decoder_queued_files", "Files that wait for their decoder", waiting);
}
