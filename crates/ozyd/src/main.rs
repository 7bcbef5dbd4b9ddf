//! The `ozyd` command.

mod commands;
mod control;
mod daemon;
mod logging;
mod radios;
mod remote;
mod systemd;

use std::io;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use ozyd_config::BackendChoice;
use strum::VariantNames;

use commands::{
    bench, cat, check, clients, devices, init, manuals, process, reload, run, selftest, sim, spots, status, worker,
};

const MORE: &str = "The exit status is 0 on success, 2 for bad usage or a bad configuration, and 1 otherwise. \
                    The package keeps the manual in /usr/share/doc/ozyd.";

#[derive(Parser)]
#[command(version, about, after_long_help = MORE)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Where the filters run; overrides the configuration
    #[arg(long, global = true, hide = true, ignore_case = true)]
    #[arg(value_parser = PossibleValuesParser::new(BackendChoice::VARIANTS).try_map(|name| name.parse::<BackendChoice>()))]
    backend: Option<BackendChoice>,
    /// Also log details, such as each client that comes and goes
    #[arg(short, long, global = true)]
    verbose: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Find a radio, and write a first configuration for it
    Init(init::Arguments),
    /// Run the daemon; with no file, a demo radio
    Run(run::Arguments),
    /// Validate a configuration without touching a radio, and print the plan
    Check(check::Arguments),
    /// Turn recordings into the configured outputs, as fast as possible
    Process(process::Arguments),
    /// Make a running daemon read its file again, and say what came of it
    Reload(reload::Arguments),
    /// Copy a frequency, or a framed output, to standard output
    Cat(Box<cat::Arguments>),
    /// Show what a daemon is running
    Status(status::Arguments),
    /// List who is connected to a running daemon, and disconnect or ban one
    Clients(clients::Arguments),
    /// List what a skimmer has heard
    Spots(spots::Arguments),
    /// Print the noise floor of a band over any period, as CSV
    Noise(commands::overview::NoiseArguments),
    /// Save the waterfall of a day, or of any period, as a PNG
    Overview(commands::overview::PictureArguments),
    /// Decode slots for the skimmers of any daemons
    Worker(worker::Arguments),
    /// List the radios and GPUs that can be used
    Devices(devices::Arguments),
    /// Pretend to be a radio on the network
    Sim(sim::Arguments),
    /// Measure this machine
    Bench(bench::Arguments),
    /// Check the GPU against the CPU and known answers
    Selftest(selftest::Arguments),
    /// Print the script with which a shell completes these commands
    Completions { shell: clap_complete::Shell },
    /// Write a man page for each command into a folder
    ManPages { folder: PathBuf },
    /// Run a SoapySDR driver for the daemon
    #[command(name = ozyd_sources::DRIVER_COMMAND, hide = true)]
    SoapyDriver,
}

/// `--backend` is accepted anywhere, but is shown only in the help of the commands that use it.
fn command_line() -> clap::Command {
    let ozyd = Cli::command();
    let backend = ozyd.get_arguments().find(|option| option.get_id() == "backend").expect("it is a field of Cli");
    let shown = backend.clone().hide(false);
    let uses_backend = |name: &str| ["run", "check", "process", "bench", "selftest"].contains(&name);
    ozyd.mut_subcommands(|command| if uses_backend(command.get_name()) { command.arg(&shown) } else { command })
}

fn main() -> ExitCode {
    let cli = Cli::from_arg_matches(&command_line().get_matches()).unwrap_or_else(|error| error.exit());
    let is_daemon = matches!(cli.command, Command::Run(_) | Command::Worker(_));
    logging::start(cli.verbose, is_daemon);
    let outcome = match cli.command {
        Command::Init(arguments) => init::run(&arguments),
        Command::Run(arguments) => run::run(&arguments, cli.backend),
        Command::Check(arguments) => check::run(&arguments, cli.backend),
        Command::Process(arguments) => process::run(&arguments, cli.backend),
        Command::Reload(arguments) => reload::run(&arguments),
        Command::Cat(arguments) => cat::run(&arguments),
        Command::Status(arguments) => status::run(&arguments),
        Command::Clients(arguments) => clients::run(arguments),
        Command::Spots(arguments) => spots::run(arguments),
        Command::Noise(arguments) => commands::overview::noise(arguments),
        Command::Overview(arguments) => commands::overview::picture(arguments),
        Command::Worker(arguments) => worker::run(arguments),
        Command::Devices(arguments) => devices::run(&arguments),
        Command::Sim(arguments) => sim::run(arguments),
        Command::Bench(arguments) => bench::run(&arguments, cli.backend),
        Command::Selftest(arguments) => selftest::run(&arguments, cli.backend),
        Command::Completions { shell } => manuals::completions(shell, command_line()),
        Command::ManPages { folder } => manuals::man_pages(&folder, command_line()),
        Command::SoapyDriver => ozyd_sources::run_soapy_driver().map_err(Into::into),
    };
    let code = match outcome {
        Ok(()) => ExitCode::SUCCESS,
        // Whoever read standard output, `head` say, has had enough.
        Err(error) if error.downcast_ref().is_some_and(|e: &io::Error| e.kind() == io::ErrorKind::BrokenPipe) => {
            ExitCode::SUCCESS
        }
        Err(error) => {
            logging::fail(&error);
            // systemd does not start the daemon again after status 2.
            let is_bad_file = |error: &ozyd_config::Error| !(is_daemon && error.may_pass);
            ExitCode::from(if error.downcast_ref().is_some_and(is_bad_file) { 2 } else { 1 })
        }
    };
    logging::flush();
    code
}
