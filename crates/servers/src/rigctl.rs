//! `[server.rigctl]`: lets Hamlib's programs tune one configured chain as they would a rig.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use ozyd_audio::{Mode, Settings};
use ozyd_dsp::Hz;
use ozyd_protocols::rigctl::{self, Command, Width};
use tokio::io::AsyncWriteExt;
use tokio::net::TcpStream;

use crate::inbox::Inbox;
use crate::{Client, ConfiguredChain, Site, Station, Tuning, dial};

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

/// What all of a server's clients share.
pub(crate) struct Rig {
    site: Arc<Site>,
    chain: usize,
    configured: Settings,
    is_for_data: AtomicBool,
}

impl Rig {
    pub fn new(station: &Station, name: &str) -> Arc<Self> {
        let position = |site: &Site| site.chains.iter().position(|chain| chain.stream.name == name);
        let found = station.sites.iter().find_map(|site| Some((site.clone(), position(site)?)));
        let (site, chain) = found.expect("the configuration has the chain");
        let configured = site.chains[chain].tuning().settings;
        Arc::new(Self { site, chain, configured, is_for_data: false.into() })
    }

    pub async fn talk(self: Arc<Self>, socket: TcpStream, client: Client) -> io::Result<()> {
        let (mut inbox, mut writer) = Inbox::split(socket, rigctl::decode);
        let mut lines = client.handshake(inbox.next()).await?;
        loop {
            for command in lines.into_iter().flatten() {
                writer.write_all(self.answer(&client, command).await.as_bytes()).await?;
                if command == Command::Quit {
                    return Ok(());
                }
            }
            lines = inbox.next().await?;
        }
    }

    fn chain(&self) -> &ConfiguredChain {
        &self.site.chains[self.chain]
    }

    async fn answer(&self, client: &Client, command: Command) -> String {
        let Tuning { frequency, settings, passband: [low, high], meter } = self.chain().tuning();
        match command {
            Command::GetFrequency => rigctl::frequency(frequency),
            Command::SetFrequency(frequency) => self.retune(client, frequency, settings).await.into(),
            Command::GetMode => {
                let mut names = MODES.iter().filter(|(_, mode)| *mode == settings.mode).map(|&(name, _)| name);
                let name = if self.is_for_data.load(Ordering::Relaxed) { names.next_back() } else { names.next() };
                // Hamlib has no name for I/Q that its programs take.
                rigctl::mode(name.unwrap_or(rigctl::Mode::Usb), high - low)
            }
            Command::SetMode(name, width) => {
                let &(_, mode) = MODES.iter().find(|(listed, _)| *listed == name).expect("every mode is listed");
                let answer = self.retune(client, frequency, self.in_mode(settings, mode, width)).await;
                if answer == rigctl::DONE {
                    let is_for_data = matches!(name, rigctl::Mode::PacketUsb | rigctl::Mode::PacketLsb);
                    self.is_for_data.store(is_for_data, Ordering::Relaxed);
                }
                answer.into()
            }
            Command::GetStrength => {
                let level = meter.level_dbfs().map(|dbfs| dbfs + self.site.dbm_offset.unwrap_or_default() as f32);
                rigctl::strength(level)
            }
            Command::DumpState => rigctl::state(&dial::range(std::iter::once(&*self.site))),
            Command::Quit => rigctl::DONE.into(),
            Command::Answered(answer) => answer.into(),
        }
    }

    /// The configured mode's normal filter is the configured one.
    fn in_mode(&self, now: Settings, mode: Mode, width: Width) -> Settings {
        let Settings { sample_rate, gain, squelch, stopband_db, .. } = self.configured;
        let plain = Settings { mode, sample_rate, gain, squelch, stopband_db, ..Settings::default() };
        let normal = if mode == self.configured.mode { self.configured } else { plain };
        let passband = match (width, mode) {
            (Width::Unchanged, _) if mode == now.mode => return now,
            (Width::Unchanged | Width::Normal, _) => return normal,
            (Width::Of(width), Mode::Usb) => [LOW_CUT, LOW_CUT + width],
            (Width::Of(width), Mode::Lsb) => [-LOW_CUT - width, -LOW_CUT],
            (Width::Of(width), _) => [-width / 2, width / 2],
        };
        Settings { passband: Some(passband), transition: None, ..normal }
    }

    async fn retune(&self, client: &Client, frequency: Hz, settings: Settings) -> &'static str {
        let now = self.chain().tuning();
        // Programs repeat themselves, and each change breaks the chain's phase.
        if (now.frequency, now.settings) == (frequency, Settings { sample_rate: now.settings.sample_rate, ..settings })
        {
            return rigctl::DONE;
        }
        let outcome = self.chain().retune(client, frequency, settings).await;
        let outcome = outcome.inspect_err(|refusal| client.door().note_refusal(&refusal.to_string()));
        if outcome.is_ok() { rigctl::DONE } else { rigctl::INVALID }
    }
}
