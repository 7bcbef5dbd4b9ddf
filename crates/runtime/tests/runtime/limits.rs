//! Who is let in, and who has to go.

use tokio::task::JoinSet;

use super::*;

#[tokio::test(flavor = "multi_thread")]
async fn of_a_crowd_of_fast_streams_only_what_fits_is_admitted_and_configured_work_loses_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("zeros.cs8");
    std::fs::write(&path, vec![0; 1 << 22]).unwrap();
    let source =
        format!("type = 'file'\npath = {path:?}\nloop = true\nsample_rate = '12.288M'\ncenter = 7.1e6\nhistory = 0");
    let rig =
        Rig::start(&format!("backend = 'cpu'\n[source.hf]\n{source}\n[chain.a]\nfrequency = 7.1e6{SERVER}")).await;
    let mut requests = JoinSet::new();
    for client in (0..200).map(|_| rig.client()) {
        requests.spawn(async move { client.open(iq(10_000_000)).await });
    }
    let outcomes = requests.join_all().await;
    let refused = outcomes.iter().filter(|outcome| matches!(outcome, Err(Refusal::Busy(_)))).count();
    assert!(refused >= 190, "{refused} were refused");
    rig.wait_until(2.0).await;
    assert_eq!(rig.runtime.station().sources()[0].ring.totals().overrun, 0);
}

#[tokio::test(flavor = "multi_thread")]
async fn only_those_who_have_joined_count_and_a_client_counts_once() {
    let rig = Rig::start(&format!("{DEMO}{SERVER}max_clients = 1")).await;
    let clients = [(); 7].map(|()| rig.client());
    let readers = [clients[0].open(iq(1000)).await.unwrap(), clients[0].open(iq(2000)).await.unwrap()];
    assert!(matches!(clients[1].open(iq(1000)).await, Err(Refusal::Busy(_))));
    assert_eq!((rig.server.clients(), rig.server.refused()), (1, 1));
    drop((readers, clients));
    assert_eq!(rig.server.clients(), 0);
    assert_eq!(rig.client().join(), Ok(()));
}

#[tokio::test(flavor = "multi_thread")]
async fn new_limits_drop_only_those_who_no_longer_fit() {
    let mut rig = Rig::start(&format!("{DEMO}{SERVER}")).await;
    let (early, outsider, late) = (rig.client(), rig.server.connect([192, 0, 2, 1].into()).unwrap(), rig.client());
    let (fast, slow) = (early.open(iq(24_000)).await.unwrap(), early.open(iq(1000)).await.unwrap());
    let (outside, last) = (outsider.open(iq(1000)).await.unwrap(), late.open(iq(1000)).await.unwrap());
    rig.reload(&format!("{DEMO}{SERVER}allow = '127.0.0.1'\nmax_rate = 12000")).await;
    assert!(matches!((outside.lost().await, fast.lost().await), (Refusal::Forbidden(_), Refusal::Limit(_))));
    Heard::default().read_to(&last, 100).await.unwrap();
    rig.reload(&format!("{DEMO}{SERVER}max_clients = 1")).await;
    assert!(matches!(late.dismissed().await, Refusal::Busy(_)));
    Heard::default().read_to(&slow, 600).await.unwrap();
}
