//! With the real programs. SoapySDR's clients broadcast, so each test runs in a network namespace of its own.

use std::io::{Read, Write};
use std::process::Command;
use std::time::Duration;
use std::{env, fs, io, thread};

use ozyd_protocols::Format;

use super::rtl_tcp::Dongle;
use super::spyserver::{F32, SdrPlusPlus};
use super::*;
use crate::support::text;

/// Whether this is the run inside the namespace. If not, that run has passed.
pub fn is_isolated() -> bool {
    const MARK: &str = "OZYD_TEST_ISOLATED";
    if env::var_os(MARK).is_some() {
        return true;
    }
    let mut unshare = Command::new("unshare");
    unshare.args(["--user", "--map-root-user", "--net", "sh", "-c", "ip link set lo up && exec \"$0\" \"$@\""]);
    unshare.arg(env::current_exe().unwrap()).args(["--ignored", "--nocapture", "--exact"]);
    let printed = succeed(unshare.arg(thread::current().name().unwrap()).env(MARK, "1"));
    println!("{printed}");
    assert!(printed.contains("1 passed"));
    false
}

#[track_caller]
fn succeed(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {}{}", text(&output.stdout), text(&output.stderr));
    text(&output.stdout)
}

impl Station {
    /// What a program prints; spaces divide its arguments.
    #[track_caller]
    fn program(&self, line: &str) -> String {
        let home = self.folder.path("");
        succeed(Command::new("timeout").arg("100").args(line.split(' ')).env("HOME", &home).current_dir(home))
    }

    #[track_caller]
    fn python(&self, script: &str, arguments: &str) -> String {
        self.folder.write("script.py", script);
        self.program(&format!("/usr/bin/python3 script.py {arguments}"))
    }

    fn soapy(&self) -> String {
        format!("driver=remote,remote={},remote:timeout=2000000", self.address("soapy"))
    }

    fn peak_megabytes(&self) -> u64 {
        let status = fs::read_to_string(format!("/proc/{}/status", self.daemon.id())).unwrap();
        status.split_once("VmHWM:").unwrap().1.split_whitespace().next().unwrap().parse::<u64>().unwrap() / 1024
    }
}

const GNU_RADIO: &str = include_str!("gnu_radio.py");

#[test]
#[ignore = "needs SoapySDR with its remote module, gr-osmosdr and network namespaces"]
fn soapysdr_and_osmosdr_receive() {
    if !is_isolated() {
        return;
    }
    let station = Station::start("--tone 7.101M,-60 --tone 7.103M,-90", "center = 7.1e6\nsample_rate = '48k'");
    let probe = station.program(&format!("SoapySDRUtil --probe={}", station.soapy()));
    for line in
        ["hardware=ozyd", "Channels: 1 Rx, 0 Tx", "Stream formats: CF32, CS16", "Sample rates: [0.001, 10] MSps"]
    {
        assert!(probe.contains(line), "{probe}");
    }
    println!("{}", station.python(include_str!("soapy_client.py"), &station.soapy()));
    for device in [format!("rtl_tcp={}", station.address("rtl_tcp")), format!("soapy=0,{}", station.soapy())] {
        let [strong, weak] = levels(&station.python(GNU_RADIO, &format!("osmosdr {device} 250000 1 1000 3000")));
        println!("{device}: {strong} and {weak} dBFS");
        assert!((strong - weak - 30.0).abs() < 0.1);
    }
}

#[test]
#[ignore = "needs GNU Radio with grcc, SoapyRemote, gr-osmosdr and network namespaces"]
fn companions_blocks_run_at_their_defaults_and_end_when_rtl_tcp_hangs_up() {
    if !is_isolated() {
        return;
    }
    let (air, keys) = ("--tone 7.101M,-60 --tone 7.103M,-90", "center = 7.1e6\nsample_rate = '48k'");
    let station = Station::with_servers(air, keys, "rtl_tcp.max_clients = 2");
    let devices = format!("{} {}", station.soapy(), station.address("rtl_tcp"));
    println!("{}", station.python(include_str!("companion.py"), &devices));
}

fn levels(printed: &str) -> [f64; 2] {
    let levels: Vec<f64> = printed.lines().last().unwrap().split(' ').map(|level| level.parse().unwrap()).collect();
    levels.try_into().unwrap()
}

#[test]
#[ignore = "needs GNU Radio, SoapyRemote, rtl_433, rigctl, OZYD_RECORDINGS and network namespaces"]
fn three_programs_share_a_radio_beside_bad_clients_and_a_healthy_one_hears_no_difference() {
    if !is_isolated() {
        return;
    }
    let air = format!(
        "{}/g002_433.92M_250k.cu8 --center 14.1M --tone 7101234.5,-126 --tone 7103210.7,-6 --tone 7.151M,-50",
        env::var("OZYD_RECORDINGS").expect("OZYD_RECORDINGS")
    );
    let keys = "center = [7.12e6, 14.1e6]\nsample_rate = '384k'\noutput = { type = 'file', path = 'air.sigmf-data' }";
    let mut running = Station::start(&air, keys);
    let (station, mut healthy) = (&running, SdrPlusPlus::connect(&running));
    healthy.start(F32, 4, 7_100_000);
    healthy.samples(3 * 24_000);
    let quiet_megabytes = station.peak_megabytes();

    let (crowded, megabytes) = thread::scope(|scope| {
        scope.spawn(|| {
            let [weak, strong] =
                levels(&station.python(GNU_RADIO, &format!("soapy {} 48000 3 1234.5 3210.7", station.soapy())));
            println!("GNU Radio: {weak} and {strong} dBFS");
            assert!((weak + 126.0).abs() < 0.1 && (strong + 6.0).abs() < 0.1);
        });
        scope.spawn(|| {
            let address = station.address("rtl_tcp");
            let decoded = station.program(&format!("rtl_433 -d rtl_tcp:{address} -f 14.1M -s 250k -F json -E quit"));
            println!("rtl_433: {decoded}");
            assert!(decoded.contains("SensibleLiving-Moisture") && decoded.contains("24621"));
        });
        scope.spawn(|| {
            let address = station.address("rigctl");
            let read = station.program(&format!("rigctl -m 2 -r {address} F 7150000 M PKTUSB 3000"))
                + &station.program(&format!("rigctl -m 2 -r {address} f m"));
            assert_eq!(read, "7150000\nPKTUSB\n3000\n");
            super::rigctl::assert_tuned(station, 7_150_000);
        });
        scope.spawn(|| misbehave(station));
        (healthy.samples(10 * 24_000), station.peak_megabytes())
    });

    // The quiet run has the very same input, and nobody else.
    assert_eq!(running.daemon.stop("TERM"), Some(0));
    let chain =
        "[chain.alone]\nfrequency = 7.1e6\nsample_rate = 24000\noutput = { type = 'file', path = 'alone.cf32' }";
    running.folder.write("quiet.toml", format!("[source.hf]\ntype = 'file'\npath = 'air.sigmf-data'\n{chain}"));
    running.folder.ozyd("process quiet.toml", 0);
    let alone: Vec<f32> = Format::Cf32.numbers(&running.folder.read("alone.cf32")).collect();
    assert!(alone.windows(crowded.len()).any(|window| window == crowded), "the healthy client's samples differ");
    println!("{} samples are identical; {quiet_megabytes} MB before and {megabytes} MB after", crowded.len() / 2);
    assert!(megabytes < quiet_megabytes + 64);
}

/// One client stops reading, one reads at half speed, and one sends garbage. Each is disconnected.
fn misbehave(station: &Station) {
    const RATE: u32 = 2_048_000;
    let [mut stalled, mut slow] = [(); 2].map(|()| Dongle::open(station, RATE, 7_100_000).0);
    let garbage: Vec<u8> = (1..4000u32).map(|n| (n.wrapping_mul(0x9e37_79b9) >> 24) as u8).collect();
    for server in ["soapy", "spyserver", "rtl_tcp", "rigctl"] {
        let mut socket = station.connect(server);
        socket.write_all(&garbage).unwrap();
        assert_disconnected(&mut socket);
    }
    while slow.read_exact(&mut vec![0; RATE as usize / 10]).is_ok() {
        thread::sleep(Duration::from_millis(100));
    }
    assert_disconnected(&mut stalled);
}

fn assert_disconnected(socket: &mut TcpStream) {
    match io::copy(&mut socket.take(32 << 20), &mut io::sink()) {
        Ok(bytes) => assert!(bytes < 32 << 20),
        Err(error) => assert_eq!(error.kind(), io::ErrorKind::ConnectionReset),
    }
}
