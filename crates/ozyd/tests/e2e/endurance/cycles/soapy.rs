//! The least of a SoapyRemote client.

use std::io::{self, Read, Write};
use std::net::{SocketAddr, TcpStream, UdpSocket};

use ozyd_protocols::soapy::{Value, reply};
use rand::Rng;
use rand::rngs::SmallRng;

use crate::endurance::connect;
use crate::support::{DEADLINE, text, uninterrupted};

/// Tagged values: the direction, channel 0, and an empty list of channels.
const RECEIVE: &[u8] = &[0, 1];
const CHANNEL: &[u8] = &[0, 1, 2, 0, 0, 0, 0];
const NO_CHANNELS: &[u8] = &[16, 2, 0, 0, 0, 0];
const EXCEPTION: u8 = 13;
/// Acknowledges nothing, with room for 100 packets.
const WINDOW: [u32; 6] = [24, 0, 100, 0, 0, 0];

fn bare(values: &[Value]) -> Vec<u8> {
    let frame = reply(values);
    frame[12..frame.len() - 4].to_vec()
}

fn answer(mut socket: &TcpStream) -> io::Result<Vec<u8>> {
    let mut head = [0; 12];
    socket.read_exact(&mut head)?;
    let mut body = vec![0; u32::from_be_bytes(*head.last_chunk().unwrap()) as usize - 12];
    socket.read_exact(&mut body)?;
    body.truncate(body.len() - 4);
    if body[0] == EXCEPTION { Err(io::Error::other(text(&body[7..]))) } else { Ok(body) }
}

fn call(mut socket: &TcpStream, number: i32, arguments: &[&[u8]]) -> io::Result<Vec<u8>> {
    let body = [&[15], &bare(&[Value::Int(number)])[..], &arguments.concat()].concat();
    socket.write_all(&[b"SRPC\0\0\x04\0", &(body.len() as u32 + 16).to_be_bytes()[..], &body, b"CPRS"].concat())?;
    answer(socket)
}

/// Takes a packet over UDP or TCP, and may hang up as it should.
pub fn listen(mut address: SocketAddr, hertz: u32, rng: &mut SmallRng) -> io::Result<TcpStream> {
    let (calls, udp, is_tcp) = (connect(address), UdpSocket::bind("127.0.0.1:0")?, rng.random_bool(0.5));
    call(&calls, 1, &[&bare(&[Value::Kwargs(Vec::new())])])?;
    call(&calls, 900, &[CHANNEL, &bare(&[Value::Float(rng.random_range(8000..48_000).into())])])?;
    call(&calls, 800, &[CHANNEL, &bare(&[Value::Float(hertz.into())])])?;
    let options = Value::Kwargs(vec![("remote:prot", if is_tcp { "tcp" } else { "udp" }.into())]);
    let rest = bare(&[options, Value::Text(udp.local_addr()?.port().to_string())]);
    let set_up = call(&calls, 300, &[RECEIVE, &bare(&["CS16".into()]), NO_CHANNELS, &rest])?;
    address.set_port(text(&set_up[if is_tcp { 6 } else { 11 }..]).parse().unwrap());
    let links = is_tcp.then(|| [connect(address), connect(address)]);
    links.iter().try_for_each(|_| answer(&calls).map(drop))?;
    let (zero, no_time) = (bare(&[Value::Int(0)]), [3, 0, 0, 0, 0, 0, 0, 0, 0]);
    call(&calls, 302, &[&zero, &zero, &no_time, &zero])?;

    let (window, mut packet) = (WINDOW.map(u32::to_be_bytes).concat(), [0; 24]);
    if let Some([mut data, _]) = links.as_ref().map(|links| links.each_ref()) {
        data.write_all(&window)?;
        data.read_exact(&mut packet)?;
    } else {
        udp.set_read_timeout(Some(DEADLINE))?;
        udp.send_to(&window, address)?;
        uninterrupted(|| udp.recv(&mut packet))?;
    }
    if rng.random_bool(0.5) {
        [303, 301, 3].into_iter().try_for_each(|number| call(&calls, number, &[&zero]).map(drop))?;
    }
    Ok(calls)
}
