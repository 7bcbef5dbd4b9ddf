//! `/api/socket`: commands and events as JSON text, and any number of streams as frames in binary messages.

use std::time::Duration;

use axum::Extension;
use axum::extract::ws::rejection::WebSocketUpgradeRejection;
use axum::extract::ws::{CloseFrame, Message, WebSocket, WebSocketUpgrade, close_code};
use axum::response::Response;
use futures_util::future::select_all;
use ozyd_config::Request;
use ozyd_outputs::Shape;
use serde_json::{Value, json};
use tokio::time::{Instant, interval_at, timeout};

use super::Problem;
use super::asked::{self, Order};
use super::status::{hertz, receiver};
use crate::door::VANISHED_AFTER;
use crate::{Client, Refusal, Tap};

const MAX_COMMAND_BYTES: usize = 4096;
/// Behind a proxy, only an answer from the far end shows that it is still there.
const PING_EVERY: Duration = Duration::from_secs(4);

pub async fn get(
    Extension(client): Extension<Client>,
    upgrade: Result<WebSocketUpgrade, WebSocketUpgradeRejection>,
) -> Result<Response, Problem> {
    let upgrade = upgrade.map_err(|rejection| Problem::invalid(format!("this path is a WebSocket: {rejection}")))?;
    Ok(upgrade
        .read_buffer_size(MAX_COMMAND_BYTES)
        .max_frame_size(MAX_COMMAND_BYTES)
        .max_message_size(MAX_COMMAND_BYTES)
        .on_upgrade(|socket| async move {
            // An upgraded connection is a task of its own, which would outlive a server that a reload has closed.
            let door = client.door().clone();
            tokio::select! {
                () = Session { client, taps: Vec::new() }.run(socket) => {}
                () = door.closed() => {}
            }
        }))
}

struct Session {
    client: Client,
    /// Each with its buffer of frames.
    taps: Vec<(Tap, Vec<u8>)>,
}

impl Session {
    async fn run(mut self, mut socket: WebSocket) {
        let (mut heard, mut pings) = (Instant::now(), interval_at(Instant::now() + PING_EVERY, PING_EVERY));
        while heard.elapsed() < VANISHED_AFTER {
            let message = tokio::select! {
                message = self.next_from_a_tap() => message,
                _ = pings.tick() => Message::Ping(Default::default()),
                received = socket.recv() => {
                    heard = Instant::now();
                    match received {
                        Some(Ok(Message::Text(command))) => text(self.obey(&command).await),
                        Some(Ok(Message::Binary(_))) => text(event("refused", None, Problem::invalid("commands are text").body)),
                        Some(Ok(_)) => continue,
                        Some(Err(_)) => {
                            let reason = format!("a message must be valid, and at most {MAX_COMMAND_BYTES} bytes").into();
                            Message::Close(Some(CloseFrame { code: close_code::POLICY, reason }))
                        }
                        None => return,
                    }
                }
            };
            let (is_last, left) =
                (matches!(message, Message::Close(_)), VANISHED_AFTER.saturating_sub(heard.elapsed()));
            let sent = tokio::select! {
                biased;
                sent = timeout(left, socket.send(message)) => matches!(sent, Ok(Ok(()))),
                () = self.evicted() => false,
            };
            if is_last || !sent {
                return;
            }
        }
    }

    /// A client that does not read cannot be told that a stream must go, so it goes too.
    async fn evicted(&self) {
        if self.taps.is_empty() {
            return std::future::pending().await;
        }
        select_all(self.taps.iter().map(|(tap, _)| Box::pin(tap.evicted()))).await;
    }

    async fn next_from_a_tap(&mut self) -> Message {
        if self.taps.is_empty() {
            return std::future::pending().await;
        }
        let (outcome, position, _) =
            select_all(self.taps.iter_mut().map(|(tap, frames)| Box::pin(tap.next(frames)))).await;
        let (tap, frames) = self.taps.remove(position);
        if let Err(refusal) = outcome {
            return text(event("closed", Some(tap.request().id), Problem::from(refusal).body));
        }
        let message = Message::binary(frames.clone());
        // At the back, so that a fast stream cannot starve the others.
        self.taps.push((tap, frames));
        message
    }

    /// Every command gets one event in answer.
    async fn obey(&mut self, command: &str) -> Value {
        let (id, order) = asked::command(command);
        let outcome = match order {
            Ok(Order::Tune(request)) => self.tune(*request).await.map(|tuned| ("tuned", tuned)).map_err(Problem::from),
            Ok(Order::Close) => {
                self.taps.retain(|(tap, _)| Some(tap.request().id) != id);
                Ok(("closed", json!({})))
            }
            Err(problem) => Err(problem),
        };
        let (name, body) = outcome.unwrap_or_else(|problem| ("refused", problem.body));
        event(name, id, body)
    }

    async fn tune(&mut self, request: Request) -> Result<Value, Refusal> {
        if let Some((tap, _)) = self.taps.iter_mut().find(|(tap, _)| tap.request().id == request.id) {
            return tap.retune(request).await.map(|()| describe(tap));
        }
        let tap = self.client.open(request).await?;
        let tuned = describe(&tap);
        self.taps.push((tap, Vec::new()));
        Ok(tuned)
    }
}

fn event(name: &str, id: Option<u32>, mut body: Value) -> Value {
    (body["event"], body["id"]) = (name.into(), id.into());
    body
}

fn text(event: Value) -> Message {
    Message::text(event.to_string())
}

/// What is in force, defaults included.
fn describe(tap: &Tap) -> Value {
    let (request, stream, (number, center)) = (tap.request(), tap.stream(), tap.receiver());
    let mut tuned = match (tap.chain(), stream.shape) {
        (_, Shape::Spectrum { bins, interval }) => {
            json!({ "mode": "view", "span": hertz(stream.rate), "pixels": bins, "interval": interval.as_secs_f64() })
        }
        (chain, _) => json!({
            "mode": chain.as_ref().map(|stage| stage.mode.to_string()),
            "passband": chain.map(|stage| stage.passband.map(hertz)),
            "sample_rate": hertz(stream.rate),
        }),
    };
    (tuned["frequency"], tuned["format"]) = (hertz(request.frequency), request.format.name().into());
    (tuned["source"], tuned["receiver"]) = (tap.site().name.as_str().into(), receiver(&tap.site(), number, center));
    tuned
}
