//! `type = "grape"`.

use std::path;

use http::uri::Authority;
use ozyd_dsp::Hz;
use ozyd_outputs::grape::{RATE, SeriesSettings, Settings, Site, Upload};
use ozyd_outputs::{Shape, StreamInfo};

use super::file::owner;
use super::paths::{bad_path, min_free};
use crate::document::{Table, Value};
use crate::error::Result;
use crate::read::context::Context;
use crate::read::skimmer::is_on_air;
use crate::settings::{OutputConfig, SourceConfig, StationConfig};

const UPLOAD_KEYS: [&str; 4] = ["station_id", "instrument_id", "key", "to"];
const PUBLIC_SERVER: &str = "pswsnetwork.eng.ua.edu";
/// A `to` in this domain is as public as none.
const PUBLIC_DOMAIN: &str = ".ua.edu";
const SSH_PORT: u16 = 22;
/// The network's server registers no more.
const MOST_UPLOADED_CARRIERS: usize = 8;
/// A day of all of them is held in memory while its dataset is written.
const MOST_CARRIERS: usize = 32;
const LONGEST_ID_BYTES: usize = 32;

/// For a spectrum.
pub fn refuse(table: &Table, _: &StreamInfo, _: &mut Context) -> Result<OutputConfig> {
    Err(table.mistake("type", "a Grape dataset holds I/Q, and not a spectrum", "give this output to a chain"))
}

/// `stream` is one of the chains that the table `chain` makes.
pub fn read(
    table: &Table,
    chain: &Table,
    stream: &StreamInfo,
    source: &SourceConfig,
    context: &mut Context,
) -> Result<OutputConfig> {
    table.allow(&[&["type", "path", "min_free", "on_air"], &UPLOAD_KEYS[..]].concat())?;
    let value = table.required("path", "\"grape\"")?;
    let (is_on_air, upload) = (is_on_air(table, source)?, upload(table, context)?);
    let frequencies = chain.list("frequency", Value::frequency)?;
    let most = if upload.is_some() { MOST_UPLOADED_CARRIERS } else { MOST_CARRIERS };
    let StationConfig { callsign, locator, .. } = &context.station;
    if (stream.rate, stream.shape) != (Hz::new(RATE.into()), Shape::Iq { fixed_gain: false }) {
        let cause = format!("a Grape dataset holds I/Q at {RATE} samples a second, at its true level");
        return Err(table.mistake(
            "type",
            cause,
            format!("give the chain sample_rate = {RATE}, and no `mode` or `gain`"),
        ));
    } else if frequencies.len() > most {
        let cause = format!("this dataset would have {} carriers, and the limit is {most}", frequencies.len());
        return Err(chain.mistake("frequency", cause, "move the others to a chain with a folder of its own"));
    } else if value.text()?.contains(['%', '{', '}']) {
        return Err(
            value.mistake("this `path` is a folder, and takes no fields", "remove them; ozyd names each day itself")
        );
    } else if upload.is_some() && (callsign.is_none() || locator.is_none()) {
        let fix = "add a [station] table with your `callsign` and `locator`";
        return Err(table.mistake("station_id", "an upload must say who has heard, and where", fix));
    } else if upload.as_ref().is_some_and(|upload| upload.is_public) && !is_on_air {
        let cause =
            format!("HamSCI gets only what a live radio has heard, and source.{} is not known to be one", source.name);
        let fix = "name a server of your own with `to`, or if a program or a relay does bring a live radio, set on_air = true";
        return Err(table.mistake("station_id", cause, fix));
    }
    let folder = value.path(context.folder)?;
    if frequencies[0] == stream.frequency && !context.claims.work_in(&folder) {
        let cause = format!("{} is already used by another output", folder.display());
        return Err(
            value.mistake(cause, "list all the carriers in one chain's `frequency`, or give each chain a folder")
        );
    }
    let site = Site {
        callsign: callsign.as_ref().map(ToString::to_string).unwrap_or_default(),
        locator: locator.as_ref().map(ToString::to_string).unwrap_or_default(),
        position: locator.as_ref().map(|locator| locator.position()).map(|it| [it.latitude, it.longitude]),
    };
    let (name, source) = (context.chain_table.clone(), source.name.clone());
    let owner = owner(value, format!("chain.{name}"), context)?;
    let series = SeriesSettings { folder, name, source, frequencies, site, is_on_air, upload };
    let settings = Settings::new(series, stream, owner, min_free(table)?).map_err(|error| bad_path(value, &error))?;
    Ok(OutputConfig::Grape(settings))
}

fn upload(table: &Table, context: &Context) -> Result<Option<Upload>> {
    if UPLOAD_KEYS.iter().all(|key| table.get(key).is_none()) {
        return Ok(None);
    }
    let station_id = id(table.required("station_id", "\"S000123\"")?)?;
    let instrument_id = id(table.required("instrument_id", "456")?)?;
    let key = table.required("key", "\"psws_key\"")?;
    let key = path::absolute(key.path(context.folder)?)
        .ok()
        .filter(|path| path.extension().is_none_or(|extension| extension != "pub"))
        .ok_or_else(|| key.mistake("this is not the path of a private key", "name the file without .pub at its end"))?;
    let to = table.optional("to", Value::literal)?.unwrap_or(PUBLIC_SERVER.into());
    let (host, port) = host_and_port(&to).ok_or_else(|| {
        table.mistake("to", "cannot upload to this address", "write it as in \"192.168.1.5\" or \"127.0.0.1:2222\"")
    })?;
    let is_public = format!(".{}", host.trim_end_matches('.')).ends_with(PUBLIC_DOMAIN);
    Ok(Some(Upload { host, port, is_public, station_id, instrument_id, key }))
}

/// A port alone is on loopback.
fn host_and_port(text: &str) -> Option<(String, u16)> {
    let text = text.parse().map_or(text.to_ascii_lowercase(), |port: u16| format!("127.0.0.1:{port}"));
    let address: Authority = text.parse().ok()?;
    let port = if address.host() == text { SSH_PORT } else { address.port_u16().filter(|&port| port > 0)? };
    let is_plain = text.chars().all(|c| c.is_ascii_alphanumeric() || ".-_:[]".contains(c));
    (is_plain && !address.host().is_empty() && !text.starts_with('-')).then(|| (address.host().into(), port))
}

/// It goes into a command line and a folder's name.
fn id(value: Value) -> Result<String> {
    let text = value.literal()?;
    let is_plain = text.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c)) && !text.starts_with('-');
    if !is_plain || !(1..=LONGEST_ID_BYTES).contains(&text.len()) {
        let fix = "copy it from your station's page at the PSWS network; it has only letters and digits";
        return Err(value.mistake(format!("\"{text:.60}\" is no {}", value.key), fix));
    }
    Ok(text)
}
