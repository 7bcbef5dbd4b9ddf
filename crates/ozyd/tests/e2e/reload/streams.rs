//! Reloads of chains, spectra and their outputs.

use ozyd_dsp::{Complex64, Hz};
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};

use super::*;
use crate::support::cf32;

#[test]
fn what_did_not_change_gets_the_very_samples_of_a_quiet_run() {
    let source = "[source.hf]\ntype = 'file'\npath = 'noise.cf32'\nsample_rate = 48000\ncenter = 7.1e6\n";
    let kept = format!(
        "{TCP}, {{ type = 'file', path = 'a.cf32' }}, {{ type = 'exec', command = ['sh', '-c', 'cat > ../piped'], workdir = 'work' }}"
    );
    let rows = format!("[spectrum.rows]\nbins = 64\noutput = {TCP}\n");
    let config = |before: &str, extra: &str| {
        format!("{source}{before}{}{rows}", chain("a", "7.101M", &format!("{extra}{kept}")))
    };
    let (folder, mut rng) = (Folder::new(&config("", "")), SmallRng::seed_from_u64(8));
    let noise = (0..48_000 * 60).map(|_| Complex64::new(rng.random::<f64>() - 0.5, rng.random::<f64>() - 0.5));
    folder.write("noise.cf32", cf32(noise));
    let mut station = Station::run(folder);
    let (mut samples, mut rows) = (station.listen("chain.a"), station.listen("spectrum.rows"));

    let other = |frequency| chain("b", frequency, TCP);
    for _ in 0..3 {
        for (before, extra, changes) in [
            (other("7.09M"), "", "chain.b added"),
            (other("7.09M"), "{ type = 'file', path = 'more.wav' }, ", "chain.a: 1 output opened"),
            (other("7.11M"), "", "chain.b retuned; chain.a: 1 output closed"),
            (other("7.11M") + "sample_rate = 8000\n", "", "chain.b restarted"),
            (String::new(), "", "chain.b removed"),
            (String::new(), "", "nothing changed"),
        ] {
            assert_eq!(station.reload(&config(&before, extra)), changes);
            samples.catch_up();
        }
    }
    assert_eq!(station.daemon.stop("TERM"), Some(0));
    [&mut samples, &mut rows].into_iter().for_each(Follower::follow_to_the_end);
    let Station { folder, .. } = &station;
    let [recorded, piped] = ["a.cf32", "piped"].map(|name| floats(&folder.read(name)));
    assert!(folder.names("").iter().filter(|name| name.ends_with("more.wav")).count() == 3 && piped == recorded);

    // The last samples hold the end of the input, which the quiet run has later.
    let (first, end) = (2 * samples.frames[0].header.index as usize, recorded.len() - 2400);
    folder.write("noise.cf32", &folder.read("noise.cf32")[..16 * recorded.len()]);
    folder.write("quiet.toml", format!("{source}{}", chain("a", "7.101M", "{ type = 'file', path = 'quiet.cf32' }")));
    folder.ozyd("process quiet.toml", 0);
    let quiet = floats(&folder.read("quiet.cf32"));
    assert!(recorded[..end] == quiet[..end] && samples.values()[..end - first] == quiet[first..end]);
    assert!((samples.flags() | rows.flags()).is_empty());
}

#[test]
fn a_retuned_chain_keeps_its_clients_and_one_with_another_rate_keeps_its_port() {
    let address = free_address().to_string();
    let config = |frequency, keys: &str| {
        format!("{DEMO}{}{keys}", chain("a", frequency, &format!("{{ type = 'tcp', listen = '{address}' }}")))
    };
    let station = Station::start(&config("7.101M", "transition = 50\n"));
    let mut client = station.listen("chain.a");
    assert_eq!(station.reload(&config("7.11M", "")), "chain.a retuned");
    let first = client.until(|frame| frame.header.frequency == Hz::new(7_110_000));
    assert_eq!(first.header.flags, Flags::PHASE_BREAK);

    assert_eq!(station.reload(&config("7.11M", "sample_rate = 8000\n")), "chain.a restarted");
    client.follow_to_the_end();
    assert_eq!(Client::connect(address.parse().unwrap()).next().unwrap().header.rate, Hz::new(8000));

    station.reload(&format!("{DEMO}[server.http]\nlisten = '{address}'"));
    assert_eq!(station.status()["chains"], serde_json::json!({}));
}

#[test]
fn a_file_that_is_bad_or_cannot_be_applied_changes_nothing_and_says_why() {
    let (address, taken) = (free_address().to_string(), TcpListener::bind("127.0.0.1:0").unwrap());
    let own = |format| format!("{{ type = 'tcp', listen = '{address}', format = '{format}' }}");
    let good = format!("{DEMO}{HTTP}{}", chain("a", "7.101M", &own("cf32")));
    let station = Station::start(&good);
    let mut client = station.listen("chain.a");
    // Each of these would restart the source, take over a port, close the server and write a file.
    let upheaval = format!(
        "{DEMO}history = 5\n{}",
        chain("a", "7.102M", &(own("cs16") + ", { type = 'file', path = 'new.wav' }"))
    );
    for (fault, cause) in [
        ("[chain.b".into(), "ozyd.toml:9:"),
        (chain("b", "14M", TCP), "no receiver covers"),
        (
            chain("b", "7.1M", &format!("{{ type = 'tcp', listen = '{}' }}", taken.local_addr().unwrap())),
            "chain.b cannot listen",
        ),
        (format!("[server.rtl_tcp]\nlisten = '{}'", taken.local_addr().unwrap()), "server.rtl_tcp cannot listen"),
        (chain("b", "7.1M", "{ type = 'exec', command = ['no-such-decoder'] }"), "no-such-decoder"),
        ("[source.b]\ntype = 'file'\npath = 'gone.wav'".into(), "gone.wav"),
    ] {
        let news = station.offer(&format!("{upheaval}{fault}"));
        assert!(news.contains("not reloaded, and nothing has changed") && news.contains(cause), "{news}");
        client.catch_up();
        assert_eq!(station.listen("chain.a").frames[0].header.format, ozyd_protocols::Format::Cf32);
    }
    assert!(client.flags().is_empty() && !station.folder.path("new.wav").exists());
    assert_eq!(station.reload(&good), "nothing changed");
    let metrics = station.text("/metrics");
    assert!(metrics.contains("\"refused\"} 6") && metrics.contains("\"applied\"} 1"), "{metrics}");
}

#[test]
fn sources_come_and_go_beside_one_that_runs_on() {
    let config = |more: &str| format!("{HTTP}{more}{DEMO}{}source = 'hf'\n", chain("a", "7.101M", TCP));
    let station = Station::start(&config(""));
    let mut client = station.listen("chain.a");
    let raw = "output = { type = 'file', path = 'raw.ozy' }\n";
    let other = format!("{}{raw}{}source = 'b'\n", DEMO.replace("hf", "b"), chain("b", "7.11M", TCP));
    assert_eq!(station.reload(&config(&other)), "source.b added");
    let mut second = station.listen("chain.b");
    assert_ne!(second.frames[0].header.stream, client.frames[0].header.stream);
    assert_eq!(station.status()["chains"]["b"]["source"], "b");

    station.daemon.wait_for("writing ");
    assert_eq!(station.reload(&config(&other.replace(raw, ""))), "source.b: 1 output closed");
    second.catch_up();
    assert_eq!(station.reload(&config("")), "source.b removed");
    second.follow_to_the_end();
    client.catch_up();
    assert!((client.flags() | second.flags()).is_empty() && station.status()["sources"]["b"].is_null());
}

#[test]
fn a_new_limit_on_decoders_holds_at_once_and_the_flag_still_overrides_the_backend() {
    let output = |name| {
        format!(
            "{{ type = 'file', path = '{name}/%M%S%3f.wav', every = 0.1, then = ['sh', '-c', 'echo began {name}; sleep 100'] }}"
        )
    };
    let config = |keys| format!("{keys}\n{DEMO}{}", chain("a", "7.101M", &format!("{}, {}", output("x"), output("y"))));
    let folder = Folder::new(&config("decoders = 1"));
    let station = Station { daemon: Daemon::spawn(&mut folder.command("run ozyd.toml --backend cpu")), folder };
    station.daemon.wait_for("files behind");
    let runs = || station.daemon.log().matches("sh: began").count();
    // On a slow machine, the first may by now have run for long enough to give way.
    assert!(runs() == 1 || station.daemon.log().contains("no longer counts"));
    assert_eq!(station.reload(&config("decoders = 2\nbackend = 'cuda'\ngpu = 7")), "2 decoders at once");
    eventually("the second decoder", || (runs() == 2).then_some(()));
}

#[test]
fn keep_removes_the_last_file_of_an_output_that_was_replaced() {
    let config = |keys| {
        let output = format!("{{ type = 'file', path = 'out/%d%H%M%S.cf32', {keys} }}");
        format!("{DEMO}{}", chain("a", "7.101M", &output))
    };
    let station = Station::start(&config("every = '1 h', keep = '1 d'"));
    let first = station.folder.path(&station.daemon.wait_for("chain.a: writing "));
    assert_eq!(station.reload(&config("every = 1, keep = '1 s'")), "chain.a: 1 output opened, 1 closed");
    eventually("the file to go", || (!first.exists()).then_some(()));
}

#[test]
fn the_demo_has_no_file_and_goes_on() {
    let mut daemon = Daemon::spawn(Command::new(OZYD).arg("run"));
    daemon.wait_for("INFO ready");
    daemon.signal("HUP");
    daemon.wait_for("there is no file to reload");
    assert_eq!(daemon.stop("TERM"), Some(0));
}

#[test]
fn a_picture_that_cannot_be_saved_costs_nothing_else_when_a_reload_ends_it() {
    let steady = format!("{DEMO}{}", chain("a", "7.101M", TCP));
    let picture = "{ type = 'file', path = 'blocked/rows.png' }";
    let mut station = Station::start(&format!("{steady}[spectrum.rows]\nbins = 64\noutput = [{picture}, {TCP}]"));
    let mut follower = station.listen("chain.a");
    station.listen("spectrum.rows");
    station.daemon.wait_for("spectrum.rows: writing");
    std::fs::rename(station.folder.path("blocked"), station.folder.path("moved")).unwrap();
    station.folder.write("blocked", "a file, where a folder should be");
    station.daemon.wait_for("ERROR spectrum.rows: cannot write");
    station.reload(&steady);
    follower.catch_up();
    assert_eq!(station.daemon.stop("TERM"), Some(0));
}
