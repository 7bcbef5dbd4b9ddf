//! Skimmers, from the signal to the collectors. Every collector is on loopback.

mod collectors;
mod example;
mod farm;
mod levels;
mod live;
mod reports;
mod rig;
mod spots;

use std::thread;

/// Most of their time is spent waiting for slots. `OZYD_SCENARIOS` may name some of them.
#[test]
#[ignore = "needs WSJT-X, nats-server, ipfixDump, wsjtx-srv, pyhamtools, Chromium, namespaces and OZYD_RECORDINGS"]
fn the_scenarios_that_need_real_time_or_outside_programs() {
    let scenarios: [(&str, fn()); 10] = [
        ("example", example::the_recordings_reach_every_collector_across_a_reboot_and_a_kill),
        ("levels", levels::any_level_gives_what_the_original_recording_gives),
        ("outage", reports::a_batch_fails_after_half_a_minute_and_the_next_sends_what_has_waited),
        ("simulator", reports::public_services_get_nothing_from_a_simulator_on_the_network),
        ("hang", live::a_hung_decoder_costs_its_own_slot_and_a_wrong_clock_shows),
        ("strain", live::slow_decoders_search_less_deeply_and_skip_nothing),
        ("sun", live::a_receiver_moves_with_the_sun_and_the_band_that_stays_loses_nothing),
        ("faults", farm::no_slot_is_lost_or_stored_twice_whatever_befalls_workers_and_server),
        ("long", farm::half_an_hour_fits_through_a_default_server_with_a_password),
        ("fallback", farm::the_daemon_decodes_while_no_worker_answers),
    ];
    let chosen = std::env::var("OZYD_SCENARIOS").ok();
    let chosen = scenarios.into_iter().filter(|(name, _)| chosen.as_ref().is_none_or(|chosen| chosen.contains(name)));
    let running =
        Vec::from_iter(chosen.map(|(name, run)| (name, thread::Builder::new().name(name.into()).spawn(run).unwrap())));
    let failed = Vec::from_iter(running.into_iter().filter_map(|(name, thread)| thread.join().err().map(|_| name)));
    assert!(failed.is_empty(), "{failed:?}");
}
