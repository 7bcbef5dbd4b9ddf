//! `type = "ozy"` and `type = "hpsdr"`.

use ozyd_sources::{Board, Calibration, HpsdrSettings, OzySettings, RadioSettings, Settings};

use super::levels;
use crate::document::{Table, Value};
use crate::error::Result;
use crate::read::context::Context;

const KEYS: &[&str] = &[
    "type",
    "sample_rate",
    "center",
    "spare_receivers",
    "preamp",
    "gain_db",
    "dither",
    "random",
    "antenna",
    "adc",
    "filter_board",
    "reference",
    "ppm",
    "calibration_db",
];

pub fn read_ozy(table: &Table, _name: &str, context: &mut Context) -> Result<Settings> {
    table.allow(&[KEYS, &["firmware", "fpga"]].concat())?;
    Ok(Settings::Ozy(OzySettings {
        radio: radio(table, None)?,
        firmware: table.optional("firmware", |value| value.path(context.folder))?,
        fpga: table.optional("fpga", |value| value.path(context.folder))?,
    }))
}

pub fn read_hpsdr(table: &Table, _name: &str, _context: &mut Context) -> Result<Settings> {
    table.allow(&[KEYS, &["address", "mac", "protocol", "board", "take_over"]].concat())?;
    let address = |value: Value| {
        value.text()?.trim().parse().map_err(|cause: String| value.mistake(cause, "write it as in \"192.168.1.20\""))
    };
    let mac = |value: Value| {
        let mistake = |()| value.mistake("this is not a MAC address", "write it as in \"00:1c:c0:a2:13:dd\"");
        value.text()?.trim().parse().map_err(mistake)
    };
    let board = table.optional("board", Value::variant)?;
    Ok(Settings::Hpsdr(HpsdrSettings {
        radio: radio(table, board)?,
        address: table.optional("address", address)?,
        mac: table.optional("mac", mac)?,
        protocol: table.optional("protocol", Value::variant)?,
        board,
        take_over: table.optional("take_over", Value::boolean)?.unwrap_or_default(),
    }))
}

fn radio(table: &Table, board: Option<Board>) -> Result<RadioSettings> {
    let default = RadioSettings::default();
    let default_rate = board.and_then(Board::only_rate).map_or(default.sample_rate, |rate| rate.hz());
    let ((gain_db, auto_gain), Calibration { ppm, calibration_db }) =
        (levels::gain(table)?, levels::calibration(table)?);
    Ok(RadioSettings {
        sample_rate: table.optional("sample_rate", Value::frequency)?.unwrap_or(default_rate),
        center: table.list("center", Value::on_the_air)?,
        spare_receivers: table.optional("spare_receivers", Value::whole)?.unwrap_or(default.spare_receivers),
        preamp: table.optional("preamp", Value::boolean)?.unwrap_or(default.preamp),
        gain_db,
        auto_gain,
        dither: table.optional("dither", Value::boolean)?.unwrap_or(default.dither),
        random: table.optional("random", Value::boolean)?.unwrap_or(default.random),
        antenna: table.optional("antenna", Value::variant)?.unwrap_or(default.antenna),
        adc: table.list("adc", Value::whole)?,
        filter_board: table.optional("filter_board", Value::variant)?,
        reference: table.optional("reference", Value::variant)?.unwrap_or(default.reference),
        ppm,
        calibration_db,
    })
}
