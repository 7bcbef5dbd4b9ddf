//! The radios that are plugged in or on the network, for `ozyd devices` and `ozyd init`.

use anyhow::Result;
use ozyd_sources::{
    FoundRadio, FoundRx888, FoundSoapy, RadioAddress, Reply, discover, identify, list_ozys, list_rx888s, list_soapy,
    missing_drivers,
};

pub struct Found {
    pub place: String,
    pub description: String,
    /// `None` if no source could use it as things are.
    pub radio: Option<Radio>,
}

pub enum Radio {
    Ozy,
    Rx888(FoundRx888),
    /// With the address that it was asked at, unless it has answered a broadcast.
    Hpsdr(Reply, Option<RadioAddress>),
    Soapy(FoundSoapy),
}

#[derive(Default)]
pub struct Search {
    pub found: Vec<Found>,
    /// Why SoapySDR could not be asked.
    pub soapy_failure: Option<String>,
}

/// With `addresses`, only those are asked, and nothing is broadcast beyond their networks.
pub fn search(addresses: &[RadioAddress]) -> Result<Search> {
    if !addresses.is_empty() {
        return Ok(Search { found: addresses.iter().map(at_address).collect::<Result<_>>()?, soapy_failure: None });
    }
    let ozys =
        list_ozys().into_iter().map(|(place, description)| Found { place, description, radio: Some(Radio::Ozy) });
    let mut found: Vec<_> = list_rx888s().into_iter().map(rx888).chain(ozys).collect();
    let (soapy, soapy_failure) = list_soapy().map_or_else(|reason| (Vec::new(), Some(reason)), |list| (list, None));
    let missing = missing_drivers(&soapy);
    found.extend(missing.into_iter().map(|(place, description)| Found { place, description, radio: None }));
    found.extend(soapy.into_iter().map(|one| Found {
        place: "soapy".into(),
        description: format!("{}, device = \"{}\"", one.label, one.device),
        radio: Some(Radio::Soapy(one)),
    }));
    found.extend(discover()?.into_iter().map(|FoundRadio { address, reply }| hpsdr(address.to_string(), reply, None)));
    Ok(Search { found, soapy_failure })
}

fn at_address(address: &RadioAddress) -> Result<Found> {
    let (place, description) = (address.to_string(), "no answer: it is off, unreachable, or in use by another program");
    Ok(match identify(address)? {
        Some(reply) => hpsdr(place, reply, Some(address.clone())),
        None => Found { place, description: description.into(), radio: None },
    })
}

fn hpsdr(place: String, reply: Reply, address: Option<RadioAddress>) -> Found {
    let description = format!("{reply}, {}", if reply.busy { "in use" } else { "free" });
    Found { place, description, radio: Some(Radio::Hpsdr(reply, address)) }
}

fn rx888(radio: FoundRx888) -> Found {
    let state = radio.serial.as_ref().map(|serial| format!(", serial = \"{serial}\""));
    let state = state.or((!radio.has_firmware).then(|| ", no firmware loaded".into())).unwrap_or_default();
    let problem = radio.problem.as_ref().map(|problem| format!(": {problem}")).unwrap_or_default();
    Found {
        place: radio.place.clone(),
        description: format!("rx888{state}{problem}"),
        radio: Some(Radio::Rx888(radio)),
    }
}
