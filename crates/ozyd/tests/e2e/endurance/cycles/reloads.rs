//! What each reload has besides the tables that stay.

use std::net::SocketAddr;

use rand::rngs::SmallRng;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};

use super::visits::chain_keys;

/// Names come round again, since the log's allowances and the sums of `/metrics` rightly outlast a table.
const NAMES: u64 = 24;

/// With whether they are good. A name lasts for three reloads, so tables are added, changed and removed.
pub fn tables(number: u64, sink: SocketAddr) -> (String, bool) {
    let rng = &mut SmallRng::seed_from_u64(number);
    let outputs = [
        "{ type = 'tcp', listen = 0 }".to_owned(),
        "{ type = 'zmq', listen = 0 }".into(),
        format!("{{ type = 'udp', to = '{sink}' }}"),
        "{ type = 'file', path = '{chain}/%M%S%3f.wav', every = 0.2, keep = 0, min_free = 0, then = ['true'] }".into(),
        "{ type = 'exec', command = ['dd', 'of=/dev/null', 'status=none'] }".into(),
    ];
    let mut tables = String::new();
    for name in number..number + 3 {
        // Half of them are as they were.
        let rng = &mut SmallRng::seed_from_u64(name << 8 | ((number / 2) & 0xff));
        let keys: String = chain_keys(rng).iter().map(|(key, value)| format!("{key} = {value}\n")).collect();
        let chosen: Vec<_> = outputs.iter().filter(|_| rng.random_bool(0.4)).map(String::as_str).collect();
        tables += &format!("[chain.c{}]\n{keys}output = [{}]\n", name % NAMES, chosen.join(", "));
    }
    let bins = [64, 100, 360, 1024, 3000].choose(rng).unwrap();
    tables += &format!("[spectrum.s{}]\nsource = 'hf'\nreceiver = 'rx1'\nbins = {bins}\n", number % NAMES / 2);
    tables += &format!("output = {}\n", outputs[0]);
    if number % 8 < 3 {
        let (name, kilohertz) = (number % NAMES / 8, rng.random_range(12..48));
        tables += &format!(
            "[source.d{name}]\ntype = 'demo'\nsample_rate = '{kilohertz}k'\nhistory = 1\n\
             output = {{ type = 'file', path = 'd{name}/%M%S%3f.ozy', min_free = 0 }}\n\
             [chain.d{name}]\nsource = 'd{name}'\nfrequency = 7.1e6\noutput = {}\n\
             [server.h{name}]\ntype = 'rtl_tcp'\nlisten = 0\nsource = 'd{name}'\n",
            outputs[0]
        );
    }
    match number % 20 {
        7 => (tables + "[chain.far]\nsource = 'hf'\nfrequency = 1e9", false),
        17 => (tables + "[source.lost]\ntype = 'file'\npath = 'lost.wav'", false),
        _ => (tables, true),
    }
}
