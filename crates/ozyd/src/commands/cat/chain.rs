//! The options of `ozyd cat` that ask a server for a chain. The server judges their values.

#[derive(clap::Args)]
#[command(next_help_heading = "A chain of your own")]
#[group(requires = "frequency", conflicts_with = "udp")]
pub struct ChainOptions {
    /// Such as 7.074M
    #[arg(short, long, allow_hyphen_values = true)]
    frequency: Option<String>,
    /// iq (the default), usb, lsb, cw, am, sam, fm or wfm
    #[arg(short, long)]
    mode: Option<String>,
    /// Samples a second [default: 12000, or 48000 for wfm]
    #[arg(short = 'r', long, alias = "rate")]
    sample_rate: Option<String>,
    /// Both ends, from the frequency, such as 200,3000
    #[arg(long, allow_hyphen_values = true)]
    passband: Option<String>,
    /// From each end of the passband to the stop band
    #[arg(long)]
    transition: Option<String>,
    /// auto, or decibels
    #[arg(long, allow_hyphen_values = true)]
    gain: Option<String>,
    /// Decibels above the noise, or a level such as -90dBFS
    #[arg(long, allow_hyphen_values = true)]
    squelch: Option<String>,
    /// Begin in the past: a time ago such as -30s, or one in UTC such as 2026-01-02T03:04:05Z
    #[arg(long, allow_hyphen_values = true)]
    start: Option<String>,
    /// fast (the default) catches up with the live stream; real stays behind, as a player needs
    #[arg(long, requires = "start")]
    pace: Option<String>,
    /// Write bare samples of this format: cf32, cs16 or cu8; f32, s16 or ulaw
    #[arg(long, conflicts_with = "levels")]
    pub format: Option<String>,
    /// If several cover the frequency
    #[arg(long)]
    source: Option<String>,
    /// Such as rx2
    #[arg(long)]
    receiver: Option<String>,
}

impl ChainOptions {
    /// Empty if no chain is asked for.
    pub fn query(&self) -> Vec<(&'static str, &str)> {
        let keys = [
            ("frequency", &self.frequency),
            ("mode", &self.mode),
            ("sample_rate", &self.sample_rate),
            ("passband", &self.passband),
            ("transition", &self.transition),
            ("gain", &self.gain),
            ("squelch", &self.squelch),
            ("start", &self.start),
            ("pace", &self.pace),
            ("format", &self.format),
            ("source", &self.source),
            ("receiver", &self.receiver),
        ];
        keys.into_iter().filter_map(|(key, value)| Some((key, value.as_deref()?))).collect()
    }
}
