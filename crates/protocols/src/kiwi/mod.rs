//! The KiwiSDR's protocol. A listener has one WebSocket for sound and one for the waterfall, and either may come alone.
//!
//! The client sends text, one `SET` command a message. The server sends only binary messages, since kiwiclient dies of
//! any other. Clients read the opening by position, so its grouping and its order must stay.

mod command;
mod sound;
mod waterfall;

use std::fmt::Display;

pub use command::{Command, Modulation, Tuning};
use ozyd_dsp::Hz;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
pub use sound::{Reading, SoundEncoder};
pub use waterfall::{BINS, Window};

pub const RATE: u32 = 12_000;
/// Clients take this for granted. Commands and windows count from the band's lower end.
pub const BANDWIDTH: Hz = Hz::new(30_000_000);
/// kiwiclient tunes the waterfall by its centre from 1.329 on.
const VERSION: [u32; 2] = [1, 800];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Socket {
    Sound,
    Waterfall,
}

/// The socket at `path`, and the number that pairs it with its listener's other one.
pub fn socket(path: &str) -> Option<(Socket, u64)> {
    let path = path.strip_prefix("/ws").unwrap_or(path);
    let path = ["/kiwi", "/no_wf"].iter().find_map(|kind| path.strip_prefix(kind)).unwrap_or(path);
    let (number, name) = path.strip_prefix('/')?.split_once('/')?;
    let socket = match name {
        "SND" => Socket::Sound,
        "W/F" => Socket::Waterfall,
        _ => return None,
    };
    Some((socket, number.parse().ok()?))
}

/// What a receiver says of itself.
#[derive(Clone, Debug, Default)]
pub struct Receiver {
    pub name: String,
    pub place: String,
    pub antenna: String,
    /// Latitude and longitude, as configured.
    pub position: Option<[f64; 2]>,
    pub slots: usize,
    /// The band's lower end, as if behind a converter.
    pub offset: Hz,
}

impl Receiver {
    /// The answer to the right password.
    pub fn opening(&self, socket: Socket) -> Vec<Vec<u8>> {
        let ([major, minor], width) = (VERSION, BANDWIDTH.as_f64());
        let mut lines = vec![
            format!("rx_chans={}", self.slots),
            "badp=0".into(),
            format!("version_maj={major} version_min={minor} freq_offset={:.3}", self.offset.as_f64() / 1e3),
        ];
        let configuration = self.position.map(|_| format!("{{\"rx_gps\":\"{}\"}}", self.coordinates()));
        lines.extend(configuration.map(|json| format!("load_cfg={}", utf8_percent_encode(&json, NON_ALPHANUMERIC))));
        lines.push(format!("center_freq={} bandwidth={width} adc_clk_nom=66666600", width / 2.0));
        lines.push(match socket {
            Socket::Sound => format!("audio_init=0 audio_rate={RATE} sample_rate={RATE}.000"),
            Socket::Waterfall => {
                format!("wf_fft_size={BINS} wf_fps=20 wf_fps_max=20 zoom_max={} wf_cal=0 wf_setup", Window::MOST_ZOOM)
            }
        });
        lines.iter().map(message).collect()
    }

    pub fn too_busy(&self) -> Vec<u8> {
        message(format_args!("too_busy={}", self.slots))
    }

    /// The body of `/status`. It claims no GPS fix.
    pub fn status(&self, users: usize, overloads: u64, uptime_seconds: u64) -> String {
        let Self { name, place, antenna, slots, offset, .. } = self;
        let ([major, minor], [low, high]) = (VERSION, [*offset, *offset + BANDWIDTH].map(Hz::as_f64));
        format!(
            "status=active\noffline=no\nname={name}\nsdr_hw=ozyd\nbands={low}-{high}\nfreq_offset={:.3}\nusers={users}\n\
             users_max={slots}\next_api={slots}\ngps={}\ngps_good=0\nfixes=0\nfixes_min=0\nfixes_hour=0\nloc={place}\n\
             antenna={antenna}\nsw_version=ozyd_v{major}.{minor}\nadc_ov={overloads}\nuptime={uptime_seconds}\n",
            low / 1e3,
            self.coordinates(),
        )
    }

    /// SuperSDR needs the space, and needs a position even where none is known.
    fn coordinates(&self) -> String {
        let [latitude, longitude] = self.position.unwrap_or_default();
        format!("({latitude:.6}, {longitude:.6})")
    }
}

pub fn wrong_password() -> Vec<u8> {
    message("badp=1")
}

fn message(text: impl Display) -> Vec<u8> {
    format!("MSG {text}").into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_clients_path_is_known_and_no_other() {
        for path in ["/17/W/F", "/kiwi/17/W/F", "/ws/kiwi/17/W/F", "/ws/no_wf/17/W/F"] {
            assert_eq!(socket(path), Some((Socket::Waterfall, 17)));
        }
        assert_eq!(socket("/1798767000123/SND"), Some((Socket::Sound, 1_798_767_000_123)));
        assert_eq!(["/17/EXT", "/wb/17/SND", "/17/admin", "/"].map(socket), [None; 4]);
    }
}
