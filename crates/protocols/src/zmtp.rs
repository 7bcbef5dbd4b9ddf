//! As much of ZeroMQ's ZMTP 3.0 as it takes to send to a SUB or a PULL socket.

use bytes::{Buf, BufMut};

use crate::{Decoded, Violation};

const GREETING_BYTES: usize = 64;
/// A command of up to 255 bytes.
const SHORT_COMMAND: u8 = 4;
const LONG_MESSAGE: u8 = 2;

/// What the peer is. Each gets the whole stream.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Peer {
    Sub,
    Pull,
}

/// Sent first: the signature, the version and the NULL mechanism.
pub fn greeting() -> Vec<u8> {
    let mut greeting = b"\xff\0\0\0\0\0\0\0\0\x7f\x03\x00NULL".to_vec();
    greeting.resize(GREETING_BYTES, 0);
    greeting
}

/// The peer's greeting and its READY command.
pub fn decode(bytes: &[u8]) -> Decoded<Peer> {
    let foreign = Violation::Foreign("ZeroMQ 4 without encryption, as a SUB or PULL socket");
    let expected = [(0, 0xff), (9, 0x7f), (10, 3), (12, b'N'), (GREETING_BYTES, SHORT_COMMAND)];
    if expected.iter().any(|&(at, byte)| bytes.get(at).is_some_and(|&found| found != byte)) {
        return Err(foreign);
    }
    let Some([length, rest @ ..]) = bytes.get(GREETING_BYTES + 1..) else { return Ok(None) };
    let Some(command) = rest.get(..usize::from(*length)) else { return Ok(None) };
    let mut properties = command.strip_prefix(b"\x05READY").ok_or(foreign)?;
    loop {
        let name_bytes = properties.try_get_u8()?.into();
        let name = properties.split_off(..name_bytes).ok_or(Violation::Malformed)?;
        let value_bytes = properties.try_get_u32()? as usize;
        let peer = match properties.split_off(..value_bytes).ok_or(Violation::Malformed)? {
            _ if !name.eq_ignore_ascii_case(b"Socket-Type") => continue,
            b"SUB" | b"XSUB" => Peer::Sub,
            b"PULL" => Peer::Pull,
            _ => return Err(foreign),
        };
        return Ok(Some((peer, GREETING_BYTES + 2 + command.len())));
    }
}

/// Our READY command, as the kind of socket that suits the peer.
pub fn ready(peer: Peer) -> &'static [u8] {
    match peer {
        Peer::Sub => b"\x04\x19\x05READY\x0bSocket-Type\0\0\0\x03PUB",
        Peer::Pull => b"\x04\x1a\x05READY\x0bSocket-Type\0\0\0\x04PUSH",
    }
}

pub fn message(body: &[u8], out: &mut Vec<u8>) {
    out.put_u8(LONG_MESSAGE);
    out.put_u64(body.len() as u64);
    out.put_slice(body);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_socket_type_is_found_among_other_properties() {
        let sub = [&greeting()[..], b"\x04\x26\x05READY\x08Identity\0\0\0\0\x0bSocket-Type\0\0\0\x03SUB"].concat();
        assert_eq!(decode(&sub), Ok(Some((Peer::Sub, sub.len()))));
        assert!(matches!(decode(&[&greeting(), ready(Peer::Sub)].concat()), Err(Violation::Foreign(_))));
        crate::assert_robust(decode, &sub);
    }
}
