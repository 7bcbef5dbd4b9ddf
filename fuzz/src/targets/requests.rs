//! What an HTTP client sends, as far as the plan that it leads to. The input is a query or a WebSocket's command, and
//! then a header on each line.

use std::net::IpAddr;
use std::path::Path;
use std::sync::LazyLock;

use http::{HeaderMap, HeaderName, Uri};
use ozyd_config::{Config, SourceConfig, covering, spot_query};
use ozyd_dsp::Hz;
use ozyd_runtime::{Request, Wanted, try_plan};
use ozyd_servers::headers;
use ozyd_servers::query::{self, Order};

use crate::Target;

pub const TARGET: Target = Target {
    name: "requests",
    check,
    seeds,
    words: "&sample_rate=|&passband=|&transition=|&stopband_db=|&pitch=|&deemphasis=|&gain=|&squelch=|&span=|&pixels=|\
            &interval=|&start=|&history=|&pace=|&format=|&receiver=|&duration=|&type=|&framing=|&mode=|view|usb|lsb|cw|\
            am|sam|fm|wfm|auto|dbfs|null|%2C|MHz|k|e6|.localhost|[::1]|cross-site",
};

static SOURCE: LazyLock<SourceConfig> = LazyLock::new(|| {
    Config::parse("[source.a]\ntype = 'demo'", Path::new("a.toml")).expect("it is valid").sources.remove(0)
});

fn check(input: &[u8], _: &Path) {
    let text = String::from_utf8_lossy(input);
    let (first, rest) = text.split_once('\n').unwrap_or((&text, ""));
    if let Ok(uri) = format!("/?{first}").parse::<Uri>() {
        let stream = query::stream(&uri).ok().map(|stream| stream.request);
        let download = query::download(&uri).ok().map(|download| download.request);
        let pairs =
            first.split('&').filter_map(|pair| pair.split_once('=')).map(|(key, value)| (key.into(), value.into()));
        assert!(spot_query::read(&Vec::from_iter(pairs)).err().is_none_or(|error| !error.fix.is_empty()));
        stream.or(download).inspect(plan);
    }
    if let (_, Ok(Order::Tune(request))) = query::command(first) {
        plan(&request);
    }
    check_headers(rest);
}

fn plan(request: &Request) {
    assert!(request.wanted.formats().contains(&request.format));
    let (geometry, Request { frequency, wanted, .. }) = (SOURCE.geometry, request);
    let needs = if let Wanted::Chain(settings) = wanted { settings.needs() } else { [Hz::ZERO; 2] };
    let Ok(receiver) = covering(&geometry, &SOURCE.receivers, None, *frequency, needs) else { return };
    if let Ok((info, rate)) = try_plan(geometry, receiver.center, *frequency, wanted) {
        assert!(rate > Hz::ZERO && info.rate > Hz::ZERO, "nothing is free");
    }
}

fn check_headers(lines: &str) {
    let header = |line: &str| {
        let (name, value) = line.split_once(": ")?;
        Some((name.parse::<HeaderName>().ok()?, value.parse().ok()?))
    };
    let all: HeaderMap = lines.lines().filter_map(header).collect();
    let text = |name| all.get(name).map(|value| String::from_utf8_lossy(value.as_bytes()).to_lowercase());
    if headers::check_site("/api/stream", &all, None).is_ok() {
        let own = format!("http://{}", text("host").unwrap_or("localhost".into()));
        assert!(text("origin").is_none_or(|origin| origin == own), "another site's page was let in");
    }
    if let Ok(Some(address)) = headers::forwarded(&all, IpAddr::is_loopback) {
        assert_eq!(address, address.to_canonical());
    }
    assert!(headers::password(&all).is_none() || text("authorization").is_some_and(|text| text.starts_with("basic ")));
}

fn seeds() -> Vec<Vec<u8>> {
    let mut seeds = crate::lines(
        r#"frequency=7074000&mode=iq&sample_rate=11025&format=cs16&framing=framed&duration=10s
        frequency=7.03M&mode=cw&passband=-250,250&transition=100&pitch=600&gain=auto&squelch=-90dBFS
        frequency=7100k&mode=wfm&deemphasis=75us&stopband_db=80&history=5&pace=real
        frequency=7200000&mode=am&start=-30s&duration=10s&type=wav
        frequency=7100000&mode=view&span=384000&pixels=1024&interval=0.1&start=2026-01-02T03:04:05Z
        {"command":"tune","id":1,"frequency":7074000,"mode":"usb","passband":[200,3000],"gain":null}
        {"command":"tune","id":2,"frequency":7.1e6,"mode":"view","span":2000,"pixels":500}
        since=-1h&band=20m&mode=fst4w-120&call=PJ4/K1ABC&after=7&limit=100&format=csv
        {"command":"close","id":2}"#,
    );
    let headers = "\nhost: radio.local:7373\norigin: http://radio.local:7373\nsec-fetch-site: same-origin\n\
                   x-forwarded-for: 192.0.2.7, [::ffff:192.0.2.8]:80, 127.0.0.1\nauthorization: Basic YTpi";
    seeds.push(headers.into());
    seeds
}
