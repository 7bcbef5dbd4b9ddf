//! What goes on through a reload, and through the restart of a source.

use ozyd_runtime::{Event, Rewind, Start};

use super::*;

fn from_the_start(paced: bool) -> Request {
    Request { rewind: Some(Rewind { start: Start::UpTo(DEADLINE), paced }), ..iq(1000) }
}

#[tokio::test(flavor = "multi_thread")]
async fn the_history_and_a_replay_in_progress_outlast_restarts() {
    let mut rig = Rig::start(&format!("{DEMO}{SERVER}")).await;
    let (client, mut events) = (rig.client(), rig.runtime.station().events());
    let live = client.open(iq(1000)).await.unwrap();
    rig.wait_until(1.5).await;
    let (replay, [oldest, _]) =
        (client.open(from_the_start(true)).await.unwrap(), live.source().unwrap().history_times());
    rig.reload(&format!("{}{SERVER}", DEMO.replace("48k", "96k"))).await;
    rig.wait_until(2.2).await;
    rig.reload(&format!("{DEMO}history = 30{SERVER}")).await;
    assert_eq!((events.recv().await, live.source().unwrap().history_times()[0]), (Ok(Event::Configured), oldest));

    let later = client.open(from_the_start(false)).await.unwrap();
    let mut heard = <[Heard; 3]>::default();
    for (heard, reader) in heard.iter_mut().zip([&live, &later, &replay]) {
        heard.read_to(reader, 3200).await.unwrap();
        assert!(heard.flags.contains(Flags::GAP | Flags::PHASE_BREAK), "{:?}", heard.flags);
    }
    for indices in [700..1400, 2900..3200] {
        let [live, later, replay] = heard.each_ref().map(|heard| {
            let first = heard.first.unwrap() as usize;
            &heard.values[2 * (indices.start - first)..2 * (indices.end - first)]
        });
        assert!(live == later && live == replay && live.iter().any(|&value| value != 0.0));
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_ring_that_holds_no_history_any_more_is_freed_though_its_client_stays() {
    let mut rig = Rig::start(&format!("{DEMO}history = 0{SERVER}")).await;
    let reader = rig.client().open(iq(1000)).await.unwrap();
    let ring = Arc::downgrade(&reader.source().unwrap().ring);
    rig.wait_until(0.1).await;
    rig.reload(&format!("{DEMO}history = 0.1{SERVER}")).await;
    let freed = async {
        while ring.strong_count() > 0 {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    };
    tokio::time::timeout(DEADLINE, freed).await.unwrap();
    Heard::default().read_to(&reader, 1500).await.unwrap();
}

#[tokio::test(flavor = "multi_thread")]
async fn a_configured_chain_stays_where_a_client_tuned_it_until_its_own_table_changes() {
    let config =
        |source: &str, frequency| format!("{DEMO}{source}\n[chain.rig]\nmode = 'usb'\nfrequency = {frequency}{SERVER}");
    let mut rig = Rig::start(&config("", 7_090_000)).await;
    let station = rig.runtime.station().clone();
    let (chain, tuned) = (station.chain("rig").unwrap(), || station.chain("rig").unwrap().chain().unwrap().frequency);
    rig.client().retune_configured(&chain, Hz::new(7_095_000), chain.configured_settings().unwrap()).await.unwrap();
    rig.reload(&config("history = 3", 7_090_000)).await;
    assert_eq!(tuned(), Hz::new(7_095_000));
    rig.reload(&config("history = 3", 7_091_000)).await;
    assert_eq!(tuned(), Hz::new(7_091_000));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_stream_that_a_reload_leaves_uncovered_is_told_why_and_a_stop_ends_the_rest() {
    let mut rig = Rig::start(&format!("{DEMO}{SERVER}")).await;
    let low = rig.client().open(Request { frequency: Hz::new(7_085_000), ..iq(1000) }).await.unwrap();
    let high = rig.client().open(iq(1000)).await.unwrap();
    rig.reload(&format!("{}{SERVER}", DEMO.replace("7.1e6", "7.115e6"))).await;
    assert!(matches!(Heard::default().read_to(&low, u64::MAX).await, Err(Refusal::Uncovered(_))));
    let mut heard = Heard::default();
    heard.read_to(&high, 500).await.unwrap();
    rig.runtime.stop().await.unwrap();
    assert_eq!(heard.read_to(&high, u64::MAX).await, Err(Refusal::Ended));
}
