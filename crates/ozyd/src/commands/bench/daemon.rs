//! Runs one job through a real `ozyd run` or `ozyd process`, and measures that process from outside.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::thread::{self, sleep};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use clap::builder::PossibleValuesParser;
use ozyd_bench::{Figure, Value};
use ozyd_config::Config;
use ozyd_datasheet::noise_frames;
use ozyd_dsp::Layout;
use rustix::process::{Pid, Signal, kill_process};

use super::jobs::{ALL, DaemonJob, Destination};
use super::{clients, verify};

pub const SECTION: &str = "daemon";
/// Buffers grow, and the engine finds how many threads it needs. This is not measured, but nothing may be lost in it.
const SETTLING: Duration = Duration::from_secs(6);
/// Where a process's own times are among the fields of its `stat` after its name, and those of its children that ended.
const OWN_TIMES: usize = 11;
const CHILDRENS_TIMES: usize = 13;

#[derive(clap::Args)]
pub struct Options {
    /// Keep the section `daemon` to these jobs
    #[arg(long = "job", value_delimiter = ',', value_name = "JOB")]
    #[arg(value_parser = PossibleValuesParser::new(ALL.iter().map(|job| job.name)))]
    jobs: Vec<String>,
    /// The signal that each of those jobs is measured on
    #[arg(long, default_value_t = 10, value_parser = clap::value_parser!(u32).range(1..=600))]
    seconds: u32,
    /// Where their input and files go; it should be in memory, and the largest job writes 0.4 GB a second
    #[arg(long, default_value = "/dev/shm")]
    folder: PathBuf,
}

/// It is killed if it is dropped while it runs.
struct Process(Child);

impl Drop for Process {
    fn drop(&mut self) {
        self.0.kill().and_then(|()| self.0.wait()).ok();
    }
}

/// `None` if the options leave the job out.
pub fn measure(job: &DaemonJob, options: &Options, gpu: u32) -> Result<Option<Figure>> {
    if !options.jobs.is_empty() && !options.jobs.iter().any(|name| name == job.name) {
        return Ok(None);
    }
    let run = || -> Result<_> {
        let folder = tempfile::tempdir_in(&options.folder)?;
        let is_live = !matches!(job.destination, Destination::Processed(_));
        let noise = noise_frames(&Layout::bare(job.encoding, 1), job.rate as usize);
        let mut input = File::create(folder.path().join("noise"))?;
        (0..if is_live { 1 } else { options.seconds }).try_for_each(|_| input.write_all(&noise))?;
        let (path, seconds) = (folder.path().join("ozyd.toml"), f64::from(options.seconds));
        fs::write(&path, configuration(job, is_live, gpu))?;
        let (hardware, values, held) = if is_live { run_live(job, &path, seconds) } else { process(&path, seconds) }?;
        verify::files(&Config::load(&path)?.sources[0], &noise, held)?;
        Ok(Figure { section: SECTION, hardware, case: job.name.into(), values, note: "nothing lost".into() })
    };
    run().map(Some).with_context(|| format!("job {} in {}", job.name, options.folder.display()))
}

fn configuration(job: &DaemonJob, is_live: bool, gpu: u32) -> String {
    let (backend, format) = (if job.is_for_gpu { "cuda" } else { "cpu" }, format!("{:?}", job.encoding));
    let mut text = format!(
        "backend = '{backend}'\ngpu = {gpu}\n[server.http]\nlisten = 0\nmax_clients = 100000\n\
         [source.noise]\ntype = 'file'\npath = 'noise'\nformat = '{format}'\nsample_rate = {}\ncenter = {}\n\
         start_time = 2026-01-01T00:00:00Z\nloop = {is_live}\nhistory = 0\n",
        job.rate,
        job.center()
    );
    if let Destination::Live(extension) | Destination::Processed(extension) = job.destination {
        let keys: String = job.keys.iter().map(|(key, value)| format!("{key} = {value}\n")).collect();
        let output = format!("{{ type = 'file', path = 'out/{{chain}}.{extension}', min_free = 0 }}");
        text += &format!("[chain.c]\nfrequency = {:?}\n{keys}output = {output}\n", Vec::from_iter(job.frequencies()));
    }
    text
}

/// The hardware, the figures, and the seconds of signal that every file must hold.
type Outcome = (String, Vec<Value>, f64);

fn process(config: &Path, seconds: f64) -> Result<Outcome> {
    let (started, before) = (Instant::now(), times("self", CHILDRENS_TIMES)?);
    let output = Command::new(std::env::current_exe()?).arg("process").arg(config).output()?;
    let (wall, log) = (started.elapsed().as_secs_f64(), String::from_utf8_lossy(&output.stderr));
    ensure!(output.status.success(), "{log}");
    let mut values = shares(before, times("self", CHILDRENS_TIMES)?, seconds);
    values.push(Value { name: "speed", value: seconds / wall, unit: "× real time" });
    Ok((ozyd_engine::cpu_name(ozyd_engine::InstructionSet::widest()), values, seconds))
}

fn run_live(job: &DaemonJob, config: &Path, seconds: f64) -> Result<Outcome> {
    let mut daemon =
        Process(Command::new(std::env::current_exe()?).arg("run").arg(config).stderr(Stdio::piped()).spawn()?);
    let (mut log, mut head) = (BufReader::new(daemon.0.stderr.take().expect("it is piped")).lines(), String::new());
    let address = loop {
        let Some(line) = log.next().transpose()? else { bail!("ozyd did not start:\n{head}") };
        match line.split_once("server.http: listening on ") {
            Some((_, address)) => break address.to_owned(),
            None => head += &(line + "\n"),
        }
    };
    let (started, rest) = (Instant::now(), thread::spawn(move || Vec::from_iter(log.map_while(Result::ok))));
    let crowd =
        (job.destination == Destination::Clients).then(|| clients::Crowd::connect(job, &address)).transpose()?;
    sleep(SETTLING);
    let pid = daemon.0.id().to_string();
    let (measured_from, before) = (Instant::now(), times(&pid, OWN_TIMES)?);
    sleep(Duration::from_secs_f64(seconds));
    let mut values = shares(before, times(&pid, OWN_TIMES)?, measured_from.elapsed().as_secs_f64());
    crowd.map(clients::Crowd::check).transpose()?;

    let status: serde_json::Value = serde_json::from_reader(crate::remote::get(&address, "/api/status", &[])?)?;
    let (source, signal, stopping) = (&status["sources"]["noise"], started.elapsed().as_secs_f64(), Instant::now());
    kill_process(Pid::from_child(&daemon.0), Signal::TERM)?;
    let exit = daemon.0.wait()?;
    values.push(Value { name: "stop", value: stopping.elapsed().as_secs_f64(), unit: "s to stop" });
    ensure!(source["lost_samples"] == 0, "the engine lost {} of {} samples", source["lost_samples"], source["samples"]);
    ensure!(status["health"]["ok"] == true, "its health was {}", status["health"]["verdict"]);
    ensure!(exit.success(), "the stop failed: {}", rest.join().unwrap_or_default().pop().unwrap_or_default());
    // A source that could not keep its pace would make the job easier, and the files shorter.
    Ok((source["device"].as_str().unwrap_or_default().into(), values, signal - 0.3))
}

/// Seconds in user mode and in system mode, from these fields on.
fn times(pid: &str, first_field: usize) -> Result<[f64; 2]> {
    let stat = fs::read_to_string(format!("/proc/{pid}/stat"))?;
    let mut fields = stat.rsplit(") ").next().unwrap_or_default().split(' ').skip(first_field);
    let mut next = || Some(fields.next()?.parse::<f64>().ok()? / rustix::param::clock_ticks_per_second() as f64);
    next().zip(next()).map(Into::into).context("cannot read the processor time")
}

fn shares(before: [f64; 2], after: [f64; 2], seconds: f64) -> Vec<Value> {
    let [user, system] = [0, 1].map(|mode| (after[mode] - before[mode]) / seconds);
    vec![
        Value { name: "cores", value: user + system, unit: "cores" },
        Value { name: "user", value: user, unit: "in user mode" },
    ]
}
