//! `[server.tci]`: tuning and audio over one WebSocket, for WSJT-X and JTDX.

use std::io;
use std::time::Duration;

use axum::extract::ws::{Message, WebSocketUpgrade};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Extension, Router};
use futures_util::future::select_all;
use ozyd_audio::{Gain, Mode};
use ozyd_protocols::tci::{Modulation, RECEIVERS, Radio, StreamEncoder};
use ozyd_runtime::{Client, Refusal};
use tokio::net::TcpStream;

use crate::accept::Adapter;
use crate::tuner::{self, Tuner};
use crate::websocket::{self, Conversation};
use crate::{programs, requests};

pub(crate) struct TciAdapter;

impl Adapter for TciAdapter {
    /// Otherwise a web page could take up places, though it is turned away.
    const JOINS_AT_ONCE: bool = false;

    fn refuse(refusal: &Refusal) -> Vec<u8> {
        programs::refusal(refusal)
    }

    async fn talk(&self, socket: TcpStream, client: Client) -> io::Result<()> {
        programs::serve(socket, client, Router::new().fallback(get(open))).await
    }
}

async fn open(Extension(client): Extension<Client>, headers: HeaderMap, upgrade: WebSocketUpgrade) -> Response {
    if programs::is_from_another_site(&headers, None) {
        let cause = "a web page may not use this server";
        client.server().note_refusal(&cause);
        return (StatusCode::FORBIDDEN, cause).into_response();
    }
    let radio = Radio::new(tuner::home(&client).0);
    let greeting = Some(radio.greeting(&tuner::range(&client.sources())));
    let conversation = TciConversation { client: client.clone(), radio, greeting, streams: Default::default() };
    let refused = |refusal: Refusal| (StatusCode::FORBIDDEN, refusal.to_string()).into_response();
    websocket::accept(upgrade, client, conversation).unwrap_or_else(refused)
}

struct TciConversation {
    client: Client,
    radio: Radio,
    /// Until it has been sent.
    greeting: Option<Vec<String>>,
    /// Each receiver's audio, and then each one's I/Q.
    streams: [(Tuner, StreamEncoder); 2 * RECEIVERS],
}

impl Conversation for TciConversation {
    async fn next(&mut self) -> Vec<Message> {
        if let Some(greeting) = self.greeting.take() {
            return texts(greeting);
        }
        let Self { client, radio, streams, .. } = self;
        let (blocks, position, _) = select_all(streams.iter_mut().map(|(it, _)| Box::pin(it.samples(client)))).await;
        let Ok(blocks) = blocks else { return vec![Message::Close(None)] };
        let ((_, encoder), number, mut messages) = (&mut streams[position], position % RECEIVERS, Vec::new());
        for block in blocks {
            let packets = if position < RECEIVERS {
                let (format, samples) = (radio.audio_format(), block.values.len() as u64);
                messages.extend(texts(radio.measure(
                    number,
                    Duration::from_secs(samples) / format.rate,
                    block.level(),
                )));
                encoder.audio(number, format, if radio.receivers[number].sends_audio { &block.values } else { &[] })
            } else {
                encoder.iq(number, radio.iq_format(), &block.values)
            };
            messages.extend(packets.into_iter().map(Message::binary));
        }
        messages
    }

    async fn answer(&mut self, message: Message) -> Vec<Message> {
        // Binary messages hold what a client would transmit.
        let Message::Text(commands) = message else { return Vec::new() };
        texts([self.greeting.take().unwrap_or_default(), self.radio.obey(&commands)].concat())
    }

    /// Clients give up a radio whose answer takes 0.5 s, which planning a stream can on a busy computer. They also give up
    /// one that does not tune as they say, so a frequency that cannot be had is silent.
    async fn carry_out(&mut self) -> Result<(), Refusal> {
        let Self { client, radio, streams, .. } = self;
        for (number, receiver) in radio.receivers.iter().enumerate() {
            // The wider one goes first, so that a spare receiver is placed for both.
            match &mut streams[RECEIVERS + number] {
                (tuner, _) if radio.is_on && receiver.sends_iq => {
                    tuner.tune_wide_iq(client, receiver.iq_center(), radio.iq_rate).await?;
                }
                stream => *stream = Default::default(),
            }
            match &mut streams[number] {
                (tuner, _) if radio.needs_audio(number) => {
                    let (rate, gain) =
                        (radio.audio_format().rate, receiver.gain_db().map_or(Gain::Auto, Gain::Decibels));
                    let mode = mode(receiver.modulation());
                    let request = requests::nearest(receiver.frequency(), mode, rate, receiver.passband(), gain);
                    tuner.tune_or_silence(client, request).await?;
                }
                stream => *stream = Default::default(),
            }
        }
        Ok(())
    }

    async fn lost(&self) {
        select_all(self.streams.iter().map(|(tuner, _)| Box::pin(tuner.lost()))).await;
    }
}

fn mode(modulation: Modulation) -> Mode {
    match modulation {
        Modulation::Am => Mode::Am,
        Modulation::Sam => Mode::Sam,
        Modulation::Lsb => Mode::Lsb,
        Modulation::Usb => Mode::Usb,
        Modulation::Cw => Mode::Cw,
        Modulation::Fm => Mode::Fm,
    }
}

fn texts(lines: Vec<String>) -> Vec<Message> {
    lines.into_iter().map(Message::text).collect()
}
