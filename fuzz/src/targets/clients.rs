//! What other programs send: rigctl, rtl_tcp, SoapyRemote, SpyServer and ZeroMQ. Each decoder gets every input.

use std::path::Path;

use ozyd_dsp::Hz;
use ozyd_protocols::soapy::{Call, Packets, Value};
use ozyd_protocols::{rigctl, rtl_tcp, soapy, spyserver, zmtp};

use crate::Target;
use crate::stream::{self, in_words};

pub const TARGET: Target = Target {
    name: "clients",
    check,
    seeds,
    words: "\\set_freq|\\set_mode|\\get_level|\\set_vfo|\\set_ptt|\\set_split_vfo|\\dump_state|STRENGTH|PKTUSB|WFM| HTTP/|\
            SRPC|CPRS|CF32|CS16|remote:prot|remote:mtu|tcp|udp|RF|CORR|strict|true|Socket-Type|XSUB|PULL",
};

fn check(input: &[u8], _: &Path) {
    stream::check(input, 256, |bytes| in_words(rigctl::decode(bytes)));
    stream::check(input, 5, |bytes| in_words(rtl_tcp::decode(bytes)));
    stream::check(input, 1 << 14, |bytes| in_words(soapy::decode(bytes)));
    stream::check(input, 8 + 256, |bytes| in_words(spyserver::decode(bytes)));
    stream::check(input, 66 + 255, |bytes| in_words(zmtp::decode(bytes)));

    match soapy::decode(input) {
        Ok(Some((Call::SetUp(setup), _))) => assert!((1..65_507 / 4).contains(&setup.packet_samples)),
        Ok(Some((Call::SetFrequency(frequency), _))) => assert!(frequency.abs() <= Hz::MAX),
        Ok(Some((Call::Answered(values), _))) => assert!(soapy::reply(&values).len() < 1 << 14),
        _ => {}
    }
    let mut packets = Packets::default();
    for acknowledgement in input.as_chunks().0 {
        packets.acknowledge(acknowledgement);
        assert!(packets.has_heard() || !packets.has_room());
        packets.probe(&mut Vec::new());
    }
    if let Ok(Some((spyserver::Command::Set { setting, value }, _))) = spyserver::decode(input) {
        let mut settings = spyserver::Settings::new(Hz::ZERO, 0);
        settings.set(setting, value);
        assert!(settings.pixels <= 32_768 && settings.shade(-300.0) < settings.shade(100.0));
    }
}

pub fn soapy_call(number: i32, arguments: &[&[u8]]) -> Vec<u8> {
    let body = [&[15, 2][..], &number.to_be_bytes(), &arguments.concat()].concat();
    [b"SRPC\0\0\x04\0", &(16 + body.len() as u32).to_be_bytes()[..], &body, b"CPRS"].concat()
}

pub fn soapy_values(values: &[Value]) -> Vec<u8> {
    let frame = soapy::reply(values);
    frame[12..frame.len() - 4].into()
}

pub fn soapy_set_up(protocol: &str, port: &str) -> Vec<u8> {
    let options = Value::Kwargs(vec![("remote:prot", protocol.into()), ("remote:mtu", "4096".into())]);
    let (format, rest) = (soapy_values(&["CS16".into()]), soapy_values(&[options, port.into()]));
    soapy_call(300, &[b"\0\x01", &format, b"\x10\x02\0\0\0\x01\x02\0\0\0\0", &rest])
}

fn seeds() -> Vec<Vec<u8>> {
    let receive = b"\0\x01";
    let [stream, frequency] = [Value::Int(0), Value::Float(7_074_000.125)];
    vec![
        b"M PKTUSB 3000 F 7074000 l STRENGTH\n\\set_freq 7.074e6\r\nT 0 S 0 VFOA V VFOA f m q\n".into(),
        b"\x01\x00\x6b\xf0\xd0\x02\x00\x03\xd0\x90\x0e\0\0\0\x01".into(),
        b"\0\0\0\0\x06\0\0\0\xa4\x06\0\x02me\x03\0\0\0\0\0\0\0".into(),
        b"\x02\0\0\0\x08\0\0\0\xcc\0\0\0\x60\0\0\0".repeat(2),
        [&zmtp::greeting()[..], b"\x04\x26\x05READY\x08Identity\0\0\0\0\x0bSocket-Type\0\0\0\x03SUB"].concat(),
        soapy_set_up("udp", "4000"),
        soapy_set_up("tcp", "4000"),
        soapy_call(1, &[&soapy_values(&[Value::Kwargs(vec![("strict", "true".into())])])]),
        soapy_call(302, &[&soapy_values(&[stream.clone(), stream.clone()]), b"\x03\0\0\0\0\0\0\0\0\x02\0\0\0\0"]),
        soapy_call(801, &[receive, &soapy_values(&[stream.clone(), "RF".into(), frequency.clone()])]),
        soapy_call(900, &[receive, &soapy_values(&[stream, frequency])]).repeat(2),
    ]
}
