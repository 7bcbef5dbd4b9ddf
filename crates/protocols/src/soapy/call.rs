//! What a client asks of a device with one receive channel, one antenna and a fixed gain.

use ozyd_dsp::Hz;

use super::value::{Arguments, Tag, Value};
use crate::{Decoded, Violation};

const RECEIVE: u8 = 1;
const ONE_CHANNEL: &str = "the only channel is receive channel 0";
/// Activation flags that ask for a start time or a burst.
const TIMED: i32 = 2 | 4;

#[derive(Clone, Debug, PartialEq)]
pub enum Call {
    ServerId,
    Find,
    /// Opens the device. A client also connects just to find it, and to wait for log messages.
    Make {
        /// Whether it wants an exception for a frequency that cannot be had.
        is_strict: bool,
    },
    /// From now on the connection is idle, waiting for log messages.
    StartLog,
    StopLog,
    HangUp,
    HardwareInfo,
    SetUp(Setup),
    Close,
    Activate,
    Deactivate,
    SetFrequency(Hz),
    Frequency,
    FrequencyRange,
    SetRate(f64),
    Rate,
    Rates,
    RateRange,
    Bandwidth,
    /// One whose reply does not depend on the receiver.
    Answered(Vec<Value>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Cf32,
    Cs16,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Transport {
    /// To this port of the client.
    Udp(u16),
    /// The client connects for data, and then for status.
    Tcp,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Setup {
    pub format: Format,
    pub transport: Transport,
    /// The most samples that the client has room for in a packet.
    pub packet_samples: usize,
}

pub fn decode(bytes: &[u8]) -> Decoded<Call> {
    Arguments::decode(bytes)?.map(|(mut arguments, length)| Ok((call(&mut arguments)?, length))).transpose()
}

fn call(arguments: &mut Arguments) -> Result<Call, Violation> {
    let number = arguments.tagged(Tag::Call)?.int()?;
    if matches!(number, 703 | 704 | 800 | 801 | 900) && (arguments.char()?, arguments.int()?) != (RECEIVE, 0) {
        return Ok(refusal(ONE_CHANNEL));
    }
    let answer = |value| Call::Answered(vec![value]);
    Ok(match number {
        0 => Call::Find,
        1 => Call::Make { is_strict: arguments.kwargs()?.get("strict") == Some(&"true") },
        3 => Call::HangUp,
        20 => Call::ServerId,
        21 => Call::StartLog,
        22 => Call::StopLog,
        102 => Call::HardwareInfo,
        300 => set_up(arguments)?.map_or_else(refusal, Call::SetUp),
        301 => Call::Close,
        302 => {
            let (_stream, flags, _time, samples) =
                (arguments.int()?, arguments.int()?, arguments.long()?, arguments.int()?);
            let not_supported = -5;
            if flags & TIMED == 0 && samples == 0 { Call::Activate } else { answer(Value::Int(not_supported)) }
        }
        303 => Call::Deactivate,
        800 | 801 => {
            match if number == 801 { arguments.text()? } else { "RF" } {
                "RF" => {}
                // The older way to set ppm, which rtl_433 uses.
                "CORR" => return Ok(answer(Value::Void)),
                _ => return Ok(refusal("the only tuner is RF")),
            }
            let hertz = Some(arguments.float()?).filter(|hertz| hertz.is_finite());
            Call::SetFrequency(Hz::from_f64(hertz.ok_or(Violation::Malformed)?))
        }
        802 | 803 => Call::Frequency,
        805 | 806 => Call::FrequencyRange,
        900 => Call::SetRate(arguments.float()?),
        901 => Call::Rate,
        902 => Call::Rates,
        904 => Call::Bandwidth,
        907 => Call::RateRange,
        202 => answer(Value::Int((arguments.char()? == RECEIVE).into())),
        305 => Call::Answered(vec!["CF32".into(), Value::Float(1.0)]),
        _ => constant(number).map_or_else(|| refusal(&format!("call {number} is not supported")), answer),
    })
}

/// Programs set hardware whatever the device, and few survive an exception. So, as in a SoapySDR driver that lacks a
/// feature, its setter does nothing and its getter has a neutral answer.
fn constant(number: i32) -> Option<Value> {
    Some(match number {
        // Unmaking, and setting the front end, antenna, corrections, gains and bandwidth.
        2 | 200 | 501 | 504 | 601 | 604 | 607 | 610 | 701 | 703 | 704 | 903 => Value::Void,
        // Setting clocks, the time, and a driver's own settings.
        1000 | 1003 | 1006 | 1009 | 1102 | 1103 | 1400 | 1403 => Value::Void,
        100 | 101 => "ozyd".into(),
        204 => Value::Kwargs(Vec::new()),
        // Automatic DC removal, which GNU Radio's block insists on. Tuning by arithmetic adds no offset to remove.
        600 | 602 => Value::Bool(true),
        // Full duplex, other corrections, AGC and a clock that can be read.
        203 | 503 | 603 | 606 | 609 | 611 | 702 | 709 | 1100 => Value::Bool(false),
        304 => Value::Texts(&["CF32", "CS16"]),
        500 => Value::Texts(&["RX"]),
        502 => "RX".into(),
        // gr-osmosdr takes the first and the last gain without looking whether there is one.
        700 => Value::Texts(&["FIXED"]),
        // GNU Radio logs an error for a gain outside the overall range. Sliders are made from the stage's.
        707 => Value::Range([0.0, 100.0, 0.0]),
        708 => Value::Range([0.0; 3]),
        804 => Value::Texts(&["RF"]),
        // Clocks, time sources, sensors, registers, GPIO banks and UARTs.
        1002 | 1005 | 1200 | 1202 | 1302 | 1500 | 1801 => Value::Texts(&[]),
        // The front end, the clock's and the time's source, and a driver's own settings.
        201 | 1004 | 1007 | 1401 | 1404 => "".into(),
        // The ppm, gains and clock rates.
        505 | 705 | 706 | 1001 | 1010 => Value::Float(0.0),
        // The DC offset and the I/Q balance.
        605 | 608 => Value::Complex([0.0; 2]),
        // Bandwidths and clock rates.
        905 => Value::Floats(Vec::new()),
        906 | 1008 | 1011 => Value::Ranges(Vec::new()),
        306 | 807 | 1402 | 1405 => Value::NoArgInfos,
        _ => return None,
    })
}

fn set_up(arguments: &mut Arguments) -> Result<Result<Setup, &'static str>, Violation> {
    /// A packet's header, and room for those of IPv6 and UDP.
    const OVERHEAD_BYTES: usize = 72;
    let (direction, format, channels) = (arguments.char()?, arguments.text()?, arguments.ints()?);
    let (options, data_port) = (arguments.kwargs()?, arguments.text()?);
    let (format, sample_bytes) = match format {
        _ if direction != RECEIVE || !matches!(channels[..], [] | [0]) => {
            return Ok(Err(ONE_CHANNEL));
        }
        "CF32" => (Format::Cf32, 8),
        "CS16" => (Format::Cs16, 4),
        _ => return Ok(Err("the formats are CF32 and CS16")),
    };
    let (transport, usual_mtu) = match options.get("remote:prot").copied() {
        None | Some("udp") => (Transport::Udp(data_port.parse().map_err(|_| Violation::Malformed)?), 1500.0),
        Some("tcp") => (Transport::Tcp, 4096.0),
        Some(_) => return Ok(Err("remote:prot is udp or tcp")),
    };
    let mtu = options.get("remote:mtu").map_or(Ok(usual_mtu), |mtu| mtu.parse()).unwrap_or(0.0f64) as usize;
    if mtu < 256 {
        return Ok(Err("remote:mtu is at least 256"));
    }
    Ok(Ok(Setup { format, transport, packet_samples: (mtu.min(65_507) - OVERHEAD_BYTES) / sample_bytes }))
}

fn refusal(reason: &str) -> Call {
    Call::Answered(vec![Value::Exception(reason.into())])
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::soapy::reply;

    /// A call on a direction, and then `arguments`.
    fn request(number: u16, direction: u8, arguments: &[u8]) -> Vec<u8> {
        let [high, low] = number.to_be_bytes();
        let length = (24 + arguments.len() as u32).to_be_bytes();
        [b"SRPC\0\0\x04\0", &length[..], &[15, 2, 0, 0, high, low, 0, direction], arguments, b"CPRS"].concat()
    }

    fn bare(values: &[Value]) -> Vec<u8> {
        let frame = reply(values);
        frame[12..frame.len() - 4].to_vec()
    }

    fn setting_up(direction: u8, format: &str, options: &[(&'static str, &str)]) -> Vec<u8> {
        let options = Value::Kwargs(options.iter().map(|&(key, value)| (key, value.into())).collect());
        let ports = bare(&[options, "4000".into(), "4001".into()]);
        request(300, direction, &[&bare(&[format.into()])[..], b"\x10\x02\0\0\0\x01\x02\0\0\0\0", &ports].concat())
    }

    fn call(bytes: &[u8]) -> Call {
        decode(bytes).unwrap().unwrap().0
    }

    #[test]
    fn a_stream_is_set_up_within_the_clients_packet_size() {
        let udp = Setup { format: Format::Cf32, transport: Transport::Udp(4000), packet_samples: 178 };
        assert_eq!(call(&setting_up(1, "CF32", &[])), Call::SetUp(udp));
        let tcp = setting_up(1, "CS16", &[("remote:prot", "tcp"), ("remote:mtu", "4096")]);
        assert_eq!(
            call(&tcp),
            Call::SetUp(Setup { format: Format::Cs16, transport: Transport::Tcp, packet_samples: 1006 })
        );
        crate::assert_robust(decode, &tcp);
    }

    #[test]
    fn transmitting_and_what_cannot_be_sent_are_refused() {
        for refused in
            [setting_up(0, "CF32", &[]), setting_up(1, "CS12", &[]), setting_up(1, "CF32", &[("remote:mtu", "72")])]
        {
            assert!(matches!(call(&refused), Call::Answered(values) if matches!(values[..], [Value::Exception(_)])));
        }
        assert_eq!(decode(b"SRPC\0\0\x04\0\x7f\0\0\0"), Err(Violation::TooLong(1 << 14)));
    }

    #[test]
    fn a_frequency_keeps_its_fraction() {
        let tuning = request(800, 1, &bare(&[Value::Int(0), Value::Float(7_074_000.125), Value::Kwargs(Vec::new())]));
        assert_eq!(call(&tuning), Call::SetFrequency(Hz::from_f64(7_074_000.125)));
        crate::assert_robust(decode, &tuning);
    }
}
