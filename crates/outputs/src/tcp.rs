//! A listener that sends one stream to everybody who connects.

use std::io;
use std::net::SocketAddr;
use std::time::{Duration, Instant};

use ozyd_protocols::stream_tags::Tagger;
use ozyd_protocols::zmtp;
use socket2::{SockRef, TcpKeepalive};
use tokio::io::AsyncWriteExt;
use tokio::net::TcpStream;
use tokio::task::JoinSet;
use tracing::{debug, warn};

use crate::{Framing, Listener, Output, Publisher, StreamInfo, Subscribers, Subscription, WhenFull, zmq};
use ozyd_diagnostics::Tally;
use ozyd_protocols::Format;
use ozyd_protocols::frame::{self, Flags};

const MAX_CLIENTS: usize = 256;
/// How far a client may fall behind, beyond what the kernel buffers.
pub const BACKLOG: Duration = Duration::from_secs(2);
/// How long clients get to read the end of a stream.
const FAREWELL: Duration = Duration::from_millis(500);
/// Of a frame for a client.
pub const MAX_PAYLOAD_BYTES: usize = 1 << 20;

#[derive(Clone, Debug, PartialEq)]
pub struct Settings {
    pub listen: SocketAddr,
    pub format: Format,
    pub framing: Framing,
}

/// Serves whoever comes to `listener`, once that is open.
pub fn open(stream: &StreamInfo, settings: &Settings, listener: Listener) -> Output {
    let publisher = Publisher::new(stream, settings.format, settings.framing, MAX_PAYLOAD_BYTES);
    let task = Box::pin(accept(listener, publisher.subscribers().clone(), settings.framing, stream.to_string()));
    Output { publisher, task }
}

async fn accept(listener: Listener, subscribers: Subscribers, framing: Framing, name: String) -> io::Result<()> {
    let when_full = WhenFull::for_client(framing);
    let (mut clients, mut refused) = (JoinSet::new(), Tally::default());
    loop {
        let accepted = tokio::select! {
            accepted = listener.accept() => accepted,
            Some(_) = clients.join_next() => continue,
            () = subscribers.ended() => break,
        };
        let cause = match accepted {
            Ok((socket, peer)) if clients.len() < MAX_CLIENTS => {
                let (subscription, client) = (subscribers.subscribe(BACKLOG, when_full), format!("{name}: {peer}"));
                clients.spawn(serve(socket, subscription, framing, client));
                continue;
            }
            Ok(_) => format!("an output takes at most {MAX_CLIENTS}"),
            Err(error) => error.to_string(),
        };
        if let Some(sum) = refused.add(1, Instant::now()) {
            warn!("{name}: turned away {sum} clients: {cause}");
        }
    }
    listener.close();
    if tokio::time::timeout(FAREWELL, clients.join_all()).await.is_err() {
        debug!("{name}: a client did not read the end of the stream");
    }
    Ok(())
}

async fn serve(socket: TcpStream, subscription: Subscription, framing: Framing, client: String) {
    debug!("{client} connected");
    tokio::select! {
        sent = send(socket, &subscription, framing, &client) => match sent {
            Ok(()) => debug!("{client} has the whole stream"),
            Err(error) => debug!("{client} left: {error}"),
        },
        () = subscription.overflowed() => warn!("{client} reads too slowly for a raw stream, and is disconnected"),
    }
}

async fn send(mut socket: TcpStream, subscription: &Subscription, framing: Framing, client: &str) -> io::Result<()> {
    socket.set_nodelay(true)?;
    SockRef::from(&socket).set_tcp_keepalive(&TcpKeepalive::new().with_time(Duration::from_secs(15)))?;
    if matches!(framing, Framing::Zmq | Framing::TaggedZmq) {
        zmq::shake_hands(&mut socket).await?;
    }
    let (mut frames, mut other, mut tagger, mut lapses) = (Vec::new(), Vec::new(), Tagger::default(), Tally::default());
    while subscription.next(&mut frames).await {
        other.clear();
        for (frame, _) in frame::split(&frames) {
            match framing {
                Framing::Raw => other.extend_from_slice(frame.payload),
                Framing::Zmq => zmtp::message(frame.payload, &mut other),
                Framing::TaggedZmq => zmtp::message(&tagger.tag(&frame), &mut other),
                Framing::Framed | Framing::Difi => {}
            }
            if frame.header.flags.contains(Flags::MISSED)
                && let Some(sum) = lapses.add(1, Instant::now())
            {
                warn!("{client} reads too slowly, and missed {sum} stretches of the stream");
            }
        }
        socket.write_all(if framing == Framing::Framed { &frames } else { &other }).await?;
    }
    socket.shutdown().await
}

#[cfg(test)]
mod tests {
    use tokio::io::AsyncReadExt;

    use super::*;
    use crate::{Chunk, Shape};

    #[tokio::test]
    async fn a_raw_client_that_stops_reading_is_disconnected_with_no_hole_in_what_it_got() {
        let settings = Settings { listen: ([127, 0, 0, 1], 0).into(), format: Format::Cf32, framing: Framing::Raw };
        let stream = StreamInfo::example(Shape::Iq { fixed_gain: false });
        let listener = Listener::new(stream.to_string(), settings.listen);
        listener.open().unwrap();
        let Output { mut publisher, task } = open(&stream, &settings, listener.clone());
        tokio::spawn(task);
        let mut client = TcpStream::connect(listener.address().unwrap()).await.unwrap();
        for index in 0..2000 {
            publisher.publish(&Chunk::example(index, &[index as f32; 8192]));
            tokio::task::yield_now().await;
        }
        let mut bytes = Vec::new();
        client.read_to_end(&mut bytes).await.unwrap();
        let chunks: Vec<f32> = Format::Cf32.numbers(&bytes).step_by(8192).collect();
        assert!((2..1900).contains(&chunks.len()) && chunks.windows(2).all(|pair| pair[1] == pair[0] + 1.0));
    }
}
