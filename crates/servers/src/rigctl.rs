//! `[server.rigctl]`: lets Hamlib's programs tune one configured chain as they would a rig.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use ozyd_audio::{Mode, Settings};
use ozyd_dsp::Hz;
use ozyd_protocols::rigctl::{self, Command, Width};
use tokio::io::AsyncWriteExt;
use tokio::net::TcpStream;

use crate::accept::Adapter;
use crate::messages::Messages;
use crate::tuner;
use ozyd_runtime::{ChainState, Client, Stream};

/// A mode is reported by its first name here, or by its last while the rig is set for data.
const MODES: [(rigctl::Mode, Mode); 9] = [
    (rigctl::Mode::Usb, Mode::Usb),
    (rigctl::Mode::Lsb, Mode::Lsb),
    (rigctl::Mode::Cw, Mode::Cw),
    (rigctl::Mode::Am, Mode::Am),
    (rigctl::Mode::Sam, Mode::Sam),
    (rigctl::Mode::Fm, Mode::Fm),
    (rigctl::Mode::Wfm, Mode::Wfm),
    (rigctl::Mode::PacketUsb, Mode::Usb),
    (rigctl::Mode::PacketLsb, Mode::Lsb),
];
/// Where a sideband starts.
const LOW_CUT: Hz = Hz::new(200);
/// The filters, in hertz, that stand in for a width that cannot be had.
const WIDTHS: [i64; 14] = [50, 100, 250, 500, 1000, 1800, 2400, 2800, 3600, 5000, 9000, 16_000, 100_000, 200_000];

/// What all of a server's clients share.
pub(crate) struct RigctlAdapter {
    /// Its name, since a reload may put another in its place.
    chain: String,
    is_for_data: AtomicBool,
}

impl RigctlAdapter {
    pub fn new(chain: &str) -> Self {
        Self { chain: chain.into(), is_for_data: false.into() }
    }
}

impl Adapter for RigctlAdapter {
    async fn talk(&self, socket: TcpStream, client: Client) -> io::Result<()> {
        let (mut messages, mut writer) = Messages::split(socket, rigctl::decode);
        let mut lines = client.handshake(messages.next()).await?;
        loop {
            for command in lines.into_iter().flatten() {
                writer.write_all(self.answer(&client, command).await.as_bytes()).await?;
                if command == Command::Quit {
                    return Ok(());
                }
            }
            lines = messages.next().await?;
        }
    }
}

impl RigctlAdapter {
    async fn answer(&self, client: &Client, command: Command) -> String {
        let Some(chain) = client.station().chain(&self.chain) else { return rigctl::INVALID.into() };
        let (Some(state), Some(configured), Some(source)) =
            (chain.chain(), chain.configured_settings(), chain.source())
        else {
            return rigctl::INVALID.into();
        };
        let ChainState { frequency, settings, passband: [low, high], meter } = state;
        match command {
            Command::GetFrequency => rigctl::frequency(frequency),
            Command::SetFrequency(frequency) => Self::retune(&chain, client, frequency, &[settings]).await.into(),
            Command::GetMode => {
                let mut names = MODES.iter().filter(|(_, mode)| *mode == settings.mode).map(|&(name, _)| name);
                let name = if self.is_for_data.load(Ordering::Relaxed) { names.next_back() } else { names.next() };
                // Hamlib has no name for I/Q that its programs take.
                rigctl::mode(name.unwrap_or(rigctl::Mode::Usb), high - low)
            }
            Command::SetMode(name, width) => {
                let &(_, mode) = MODES.iter().find(|(listed, _)| *listed == name).expect("every mode is listed");
                let width = match width {
                    // fldigi changes mode with the width that it has just read. Taken at its word, it would come back
                    // from CW to a sideband of 500 Hz.
                    Width::Of(width) if width == high - low && !share_filters(mode, settings.mode) => Width::Normal,
                    width => width,
                };
                let choices = nearest_first(width).map(|width| Self::in_mode(configured, settings, mode, width));
                let answer = Self::retune(&chain, client, frequency, &Vec::from_iter(choices)).await;
                if answer == rigctl::DONE {
                    let is_for_data = matches!(name, rigctl::Mode::PacketUsb | rigctl::Mode::PacketLsb);
                    self.is_for_data.store(is_for_data, Ordering::Relaxed);
                }
                answer.into()
            }
            Command::GetStrength => {
                let offset = source.gain().calibration_db.map_or(0.0, |db| db as f32 - meter.input_gain_db());
                rigctl::strength(meter.level_dbfs().map(|dbfs| dbfs + offset))
            }
            Command::DumpState => rigctl::state(&tuner::range(&[source])),
            Command::Quit => rigctl::DONE.into(),
            Command::Answered(answer) => answer.into(),
        }
    }

    /// The configured mode's normal filter is the configured one.
    fn in_mode(configured: Settings, now: Settings, mode: Mode, width: Width) -> Settings {
        let Settings { sample_rate, gain, squelch, stopband_db, .. } = configured;
        let plain = Settings { mode, sample_rate, gain, squelch, stopband_db, ..Settings::default() };
        let normal = if mode == configured.mode { configured } else { plain };
        let passband = match (width, mode) {
            (Width::Unchanged, _) if mode == now.mode => return now,
            (Width::Unchanged | Width::Normal, _) => return normal,
            (Width::Of(width), Mode::Usb) => [LOW_CUT, LOW_CUT + width],
            (Width::Of(width), Mode::Lsb) => [-LOW_CUT - width, -LOW_CUT],
            (Width::Of(width), Mode::Iq | Mode::Cw | Mode::Am | Mode::Sam | Mode::Fm | Mode::Wfm) => {
                [-width / 2, width / 2]
            }
        };
        Settings { passband: Some(passband), transition: None, ..normal }
    }

    /// To the first of `choices` that can be had.
    async fn retune(chain: &Arc<Stream>, client: &Client, frequency: Hz, choices: &[Settings]) -> &'static str {
        let (Some(now), mut first_refusal) = (chain.chain(), None) else { return rigctl::INVALID };
        for &settings in choices {
            // Programs repeat themselves, and each change breaks the chain's phase.
            if (now.frequency, now.settings)
                == (frequency, Settings { sample_rate: now.settings.sample_rate, ..settings })
            {
                return rigctl::DONE;
            }
            match client.retune_configured(chain, frequency, settings).await {
                Ok(()) => return rigctl::DONE,
                Err(refusal) => first_refusal = first_refusal.or(Some(refusal)),
            }
        }
        first_refusal.inspect(|refusal| client.server().note_refusal(refusal));
        rigctl::INVALID
    }
}

/// Whether a width that suits one mode suits the other.
fn share_filters(one: Mode, other: Mode) -> bool {
    one == other
        || matches!(
            (one, other),
            (Mode::Usb | Mode::Lsb, Mode::Usb | Mode::Lsb) | (Mode::Am | Mode::Sam, Mode::Am | Mode::Sam)
        )
}

/// `width`, and then what a rig would take in its place.
fn nearest_first(width: Width) -> impl Iterator<Item = Width> {
    let mut others = Vec::new();
    if let Width::Of(asked) = width {
        others.extend(WIDTHS.map(Hz::new));
        others.sort_by_key(|&other| (other - asked).abs());
    }
    std::iter::once(width).chain(others.into_iter().map(Width::Of))
}
