//! Reloads that move a receiver or restart a source.

use std::time::Duration;

use ozyd_dsp::Hz;

use super::*;
use crate::support::level_dbfs;

const TONES: &str = "--tone 7.1015M --tone 14.1015M --tone 21.1015M";

impl Follower {
    /// At +1000 Hz, in fresh samples that lie away from any flag.
    fn tone_dbfs(&mut self) -> f64 {
        self.catch_up();
        let mut values = Vec::new();
        while values.len() < 7200 {
            let frame = self.until(|_| true);
            values.extend(&frame.values);
            values.truncate(if frame.header.flags.is_empty() { usize::MAX } else { 0 });
        }
        level_dbfs(&values[2400..4800], 1000.0, 12_000.0)
    }

    /// The index and UTC must run through the gap.
    #[track_caller]
    fn cross_a_restart(&mut self) {
        self.until(|frame| frame.header.flags.contains(Flags::GAP));
        self.until(|frame| frame.header.flags.contains(Flags::PHASE_BREAK) || frame.header.bins > 0);
        self.catch_up();
        let (first, last) = (self.frames[0].header, self.frames.last().unwrap().header);
        let step = if first.bins > 0 { first.interval.as_secs_f64() } else { 1.0 / first.rate.as_f64() };
        let drift = last.utc.duration_since(first.utc).as_secs_f64() - (last.index - first.index) as f64 * step;
        assert!(drift.abs() < 0.05 && !self.flags().contains(Flags::TIME_STEP), "{drift} s");
    }
}

fn centers(station: &Station) -> Vec<Value> {
    let receivers = station.status()["sources"]["hf"]["receivers"].take();
    receivers.as_array().unwrap().iter().map(|receiver| receiver["center"].clone()).collect()
}

#[test]
fn a_restart_is_a_marked_gap_for_every_output_and_client() {
    for protocol in [1, 2] {
        let (_sim, address) = simulate(&format!("{TONES} --protocol {protocol}"));
        let outputs = format!("{TCP}, {{ type = 'file', path = 'a.cf32' }}");
        let config = |keys| {
            let source = format!("[source.hf]\ntype = 'hpsdr'\naddress = '{address}'\ncenter = 7.09e6\n{keys}\n");
            format!("{source}{HTTP}{}", chain("a", "7.1005M", &outputs))
        };
        let mut station = Station::start(&config("sample_rate = '48k'"));
        let mut output = station.listen("chain.a");
        let guest = Follower::new(station.get("/api/stream?frequency=7100500&framing=framed"));
        let mut clients = [&mut output, &mut { guest }];
        for (keys, why, dbfs) in [
            ("sample_rate = '48k'\ngain_db = -7", "its settings have changed", -27.0),
            ("sample_rate = '96k'", "its sample rate has changed", -20.0),
        ] {
            assert!(station.offer(&config(keys)).contains(&format!("source.hf must restart, since {why}")));
            for client in &mut clients {
                client.cross_a_restart();
                assert!((client.tone_dbfs() - dbfs).abs() < 0.02);
            }
        }
        let source = station.status()["sources"]["hf"].take();
        assert!(source["gaps"].as_u64() >= Some(2) && source["lost_samples"].as_u64() > Some(0), "{source}");
        assert_eq!(station.daemon.stop("TERM"), Some(0));
        output.follow_to_the_end();
        let first = 2 * output.frames[0].header.index as usize;
        assert!(floats(&station.folder.read("a.cf32"))[first..] == output.values());
    }
}

#[test]
fn audio_and_rows_go_on_through_restarts_of_a_source_that_is_no_radio() {
    let audio = chain("am", "7.11M", TCP) + "mode = 'am'\n";
    let tables = format!("{}{audio}[spectrum.rows]\nbins = 64\noutput = {TCP}\n", chain("a", "7.101M", TCP));
    let station = Station::start(&format!("{DEMO}{tables}"));
    let mut clients = [station.listen("chain.a"), station.listen("spectrum.rows")];
    let Follower { client: mut audio, frames } = station.listen("chain.am");
    for config in [format!("{DEMO}history = 3\n{tables}"), format!("latency = 'lowest'\n{DEMO}{tables}")] {
        assert_eq!(station.reload(&config), "source.hf restarted");
        clients.iter_mut().for_each(Follower::cross_a_restart);
    }
    let (mut next, mut breaks) = (frames[0].header.index + frames[0].values.len() as u64, 0);
    while breaks < 2 {
        let frame = audio.next().unwrap();
        assert_eq!(frame.header.index, next);
        next += frame.values.len() as u64;
        breaks += usize::from(frame.header.flags.contains(Flags::PHASE_BREAK));
    }
}

#[test]
fn a_receiver_that_serves_an_unchanged_chain_never_moves_and_another_moves_without_a_restart() {
    let (sim, address) = simulate(TONES);
    let config = |more: &[String]| {
        let source = format!("[source.hf]\ntype = 'hpsdr'\naddress = '{address}'\nsample_rate = '48k'\n");
        format!("{source}{HTTP}{}{}", chain("a", "7.1005M", TCP), more.concat())
    };
    let station = Station::start(&config(&[chain("b", "14.1005M", TCP)]));
    let (mut a, mut b, before) = (station.listen("chain.a"), station.listen("chain.b"), centers(&station));
    let mut guest = Follower::new(station.get("/api/stream?frequency=14100500&framing=framed"));

    let changes = station.reload(&config(&[chain("b", "21.1005M", TCP)]));
    assert!(changes.starts_with("source.hf: rx2 moved to 21.") && changes.ends_with("; chain.b retuned"), "{changes}");
    b.until(|frame| frame.header.frequency == Hz::new(21_100_500));
    assert!((b.tone_dbfs() + 20.0).abs() < 0.02 && (a.tone_dbfs() + 20.0).abs() < 0.02);
    assert!(!a.flags().contains(Flags::PHASE_BREAK) && !sim.log().contains("stopped"));
    guest.follow_to_the_end();

    // Placed afresh, the lowest would be rx1, and one receiver would cover both chains on 7 MHz.
    let moved = centers(&station);
    let more = [chain("b", "21.1005M", TCP), chain("c", "3.6M", TCP), chain("d", "7.132M", TCP)];
    assert!(station.offer(&config(&more)).contains("since it has another number of receivers"));
    a.cross_a_restart();
    assert!(moved[0] == before[0] && centers(&station)[..2] == moved && (b.tone_dbfs() + 20.0).abs() < 0.02);
    assert_eq!(station.reload(&config(&[])), "chain.b removed; chain.c removed; chain.d removed");
}

#[test]
fn the_bandscope_is_switched_on_by_a_restart_and_changed_without_one() {
    let (_sim, address) = simulate(TONES);
    let source = format!("[source.hf]\ntype = 'hpsdr'\naddress = '{address}'\nsample_rate = '48k'\ncenter = 7.09e6\n");
    let wide = |name| format!("[spectrum.{name}]\nreceiver = 'bandscope'\nbins = 64\ninterval = 0.1\noutput = {TCP}\n");
    let station = Station::start(&source);
    assert!(station.offer(&format!("{source}{}", wide("x"))).contains("its bandscope is to be switched on"));
    let mut rows = station.listen("spectrum.x").client;
    assert_eq!(station.reload(&format!("{source}{}{}", wide("y"), wide("x"))), "spectrum.y added");
    let newest = station.listen("spectrum.y").frames[0].header;
    assert!(newest.interval == Duration::from_millis(100) && rows.any(|row| row.header.index > newest.index));
    assert_eq!(station.reload(&source), "spectrum.y removed; spectrum.x removed");
    rows.for_each(drop);
}
