//! What others do must leave a configured chain's outputs whole.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::Command;
use std::thread;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use ozyd_dsp::Hz;
use ozyd_protocols::frame::Flags;

use super::audit::Audit;
use super::usage::Usage;
use super::{OZYD, Station, connect, simulate, status_code};
use crate::recording::metadata;
use crate::support::{Client, Folder, eventually};

fn start(source: &str, tables: &str) -> Station {
    let folder = Folder::new(&format!("[source.hf]\n{source}\n[server.http]\nlisten = 0\n{tables}"));
    Station::start(folder, Command::new(OZYD).args(["run", "ozyd.toml"]))
}

#[test]
#[ignore = "needs the machine to itself"]
fn four_hundred_streams_that_open_at_once_cost_a_configured_chain_nothing() {
    let (_sim, radio) = simulate("--tone=7.101M");
    let source = format!("type = 'hpsdr'\naddress = '{radio}'\ncenter = 7.1e6");
    let station = start(&source, "[chain.a]\nfrequency = 7.1e6\noutput = { type = 'tcp', listen = 0 }");
    let (mut frames, mut audit) = (Client::connect(station.daemon.address("chain.a")), Audit::new(1000.0, 12e3));
    let mut longest_delay = |until: &dyn Fn(&Audit) -> bool| {
        let mut longest = Duration::ZERO;
        while !until(&audit) {
            let frame = frames.next().unwrap();
            longest = longest.max(Timestamp::now().duration_since(frame.header.utc).unsigned_abs());
            audit.frame(&frame);
        }
        longest
    };
    let alone = longest_delay(&|audit| audit.checked > 12_000);
    let threads = Usage::of(&station.daemon).threads;
    let crowded = thread::scope(|scope| {
        let crowd = scope.spawn(|| {
            let (started, mut sockets) = (Instant::now(), [(); 400].map(|()| connect(station.http)));
            for (number, socket) in sockets.iter_mut().enumerate() {
                let (hertz, mode) = (7_000_000 + 500 * number, ["iq", "usb", "cw"][number % 3]);
                let query = format!("frequency={hertz}&mode={mode}&sample_rate=8000&transition={}", 100 + number);
                socket.write_all(format!("GET /api/stream?{query} HTTP/1.0\r\n\r\n").as_bytes()).unwrap();
            }
            for socket in &mut sockets {
                assert_eq!(status_code(socket).unwrap(), 200);
                socket.read_exact(&mut [0; 4]).unwrap();
            }
            let more = Usage::of(&station.daemon).threads.saturating_sub(threads);
            println!("all had samples after {:.2?}, which took {more} more threads", started.elapsed());
            assert!(more < 20);
            drop(sockets);
            eventually("them to leave", || (station.metrics().sum("client_streams") == 0.0).then_some(()));
        });
        longest_delay(&|_| crowd.is_finished())
    });
    let end = station.metrics().sum("samples_total") as u64 / 32;
    let crowded = crowded.max(longest_delay(&|audit| audit.span.end > end));
    println!("the chain's oldest sample took {alone:.0?} alone, and {crowded:.0?} in the crowd");
    assert_eq!((audit.gaps.total(), audit.missed.total(), audit.phase_breaks.len()), (0, 0, 0));
    // From half a second on, clients are closed.
    assert!(station.metrics().sum("lost_samples_total") == 0.0 && crowded < Duration::from_millis(500));
}

#[test]
fn a_chain_that_rigctl_retunes_has_no_hole_in_any_output() {
    let file = "{ type = 'file', path = 'out/{frequency}_%M%S%3f.sigmf-data', min_free = 0 }";
    let mut station = start(
        "type = 'demo'\nsample_rate = '48k'",
        &format!(
            "[server.rigctl]\nlisten = 0\nchain = 'rig'\n[chain.rig]\nfrequency = 7.1e6\nmode = 'usb'\n\
         output = [{{ type = 'tcp', listen = 0 }}, {file}]"
        ),
    );
    let (mut client, mut rig) =
        (Client::connect(station.daemon.address("chain.rig")), connect(station.server("rigctl")));
    let mut frames = vec![client.next().unwrap()];
    for (hertz, mode) in (7_100_001..).zip(["USB 0", "CW 100", "AM 0", "CW 500", "LSB 2000", "FM 0", "USB 3000"]) {
        // The first of these may be overtaken before it has delivered anything.
        rig.write_all(format!("F {} M {mode} F {hertz}\n", hertz + 50).as_bytes()).unwrap();
        assert!(BufReader::new(&rig).lines().take(3).all(|answer| answer.unwrap() == "RPRT 0"));
        while frames.last().unwrap().header.frequency != Hz::new(hertz) {
            frames.push(client.next().unwrap());
        }
    }
    assert_eq!(station.daemon.stop("TERM"), Some(0));
    frames.extend(client);
    for pair in frames.windows(2) {
        let [before, after] = [pair[0].header, pair[1].header];
        assert_eq!(after.index, before.index + pair[0].values.len() as u64, "{after:?}");
        assert!(!after.flags.contains(Flags::GAP), "{after:?}");
        assert!(after.flags.contains(Flags::PHASE_BREAK) || after.frequency == before.frequency);
    }

    let names = station.folder.names("out");
    let file = |name: &str| {
        let index = metadata(&station.folder, &format!("out/{name}")).captures[0].global_index.unwrap();
        (index as usize, station.folder.read(&format!("out/{name}.sigmf-data")))
    };
    let mut files: Vec<_> = names.iter().filter_map(|name| name.strip_suffix(".sigmf-meta")).map(file).collect();
    files.sort();
    let mut recorded = Vec::new();
    for (index, bytes) in &files {
        assert_eq!(4 * index, recorded.len());
        recorded.extend_from_slice(bytes);
    }
    let sent: Vec<_> = frames.iter().flat_map(|frame| &frame.values).flat_map(|value| value.to_le_bytes()).collect();
    assert!(files.len() >= 8 && recorded[4 * frames[0].header.index as usize..] == sent);
}
