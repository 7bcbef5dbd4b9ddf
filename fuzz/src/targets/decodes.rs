//! What a decoder prints, as far as the spot and its listings.

use std::path::Path;

use jiff::Timestamp;
use ozyd_spots::{Callsign, Decode, DigitalMode, HamBand, ListingFormat, Locator, SlotInfo, Spot};

use crate::Target;

pub const TARGET: Target = Target {
    name: "decodes",
    check,
    seeds,
    words: "CQ|DX|RR73|R|; |<...>|<|>|/|/P|K1ABC|FN42|FK52UD|?| a1| q0|~|+|`|=|\"|,|\r|\u{1b}|é|14.0971",
};

const DIAL: i64 = 14_095_600;

fn check(input: &[u8], _: &Path) {
    let line = String::from_utf8_lossy(input);
    for mode in [DigitalMode::Ft8, DigitalMode::Wspr, DigitalMode::Fst4w120] {
        let Some(decode) = Decode::parse(&line, mode, DIAL) else { continue };
        let (time, source, band, noise_dbfs_per_hz) = (Timestamp::UNIX_EPOCH, "hf".into(), HamBand::M20, None);
        let slot =
            SlotInfo { time, source, band, mode, dial: DIAL, noise_dbfs_per_hz, is_overloaded: false, is_on_air: true };
        let spot = Spot::new(&slot, &decode);
        assert!((DIAL..=DIAL + 6000).contains(&spot.frequency) && spot.dt.is_finite());
        // Reports put these into lines and forms unquoted.
        assert!(spot.call.iter().all(|call| Callsign::parse(call).is_some() && spot.message.contains(call)));
        assert!(spot.locator.iter().all(|locator| Locator::parse(locator).is_some()));
        assert!(
            !spot.is_reportable || spot.call.is_some() && !spot.is_doubtful && spot.dbm().is_some() == mode.is_beacon()
        );
        for format in [ListingFormat::Table, ListingFormat::Csv, ListingFormat::Json] {
            let text = String::from_utf8(format.text(vec![spot.clone()])).expect("it is text");
            assert!(text.strip_suffix('\n').is_some_and(|line| !line.contains(char::is_control)), "{text:?}");
        }
    }
}

fn seeds() -> Vec<Vec<u8>> {
    crate::lines(
        "133430 -17  0.1 2280 ~  CQ DX EA2BFM IN83                   ? a1
        000002 -13 -0.3 2560 +  K1ABC RR73; W9XYZ <KH1/KH7Z> -08
        133430 -13  0.3  590 ~  K1JT HA0DU R KN07
        1202 -20  0.0 1460 `  PJ4/K1ABC 33
        0918 -11  0.8  14.097187  0  <PJ4/K1ABC> FK52UD 33",
    )
}
