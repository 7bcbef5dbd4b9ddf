//! `/api/socket`: commands and events as JSON text, and any number of streams as frames in binary messages.

use std::future::pending;
use std::task::Poll;

use axum::Extension;
use axum::extract::Query;
use axum::extract::rejection::QueryRejection;
use axum::extract::ws::rejection::WebSocketUpgradeRejection;
use axum::extract::ws::{Message, WebSocketUpgrade};
use axum::response::Response;
use futures_util::FutureExt;
use futures_util::future::select_all;
use ozyd_outputs::Shape;
use ozyd_runtime::{Client, Event, Refusal, Request, StreamReader};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::broadcast;

use super::flow::RowWindow;
use super::outbox::Outbox;
use super::problem::Problem;
use super::query::{self, Order};
use super::status::{hertz, receiver};
use crate::websocket::{self, Conversation};

/// What a client can ask for beyond the plain protocol.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Options {
    packed: bool,
    events: bool,
}

pub async fn get(
    Extension(client): Extension<Client>,
    options: Result<Query<Options>, QueryRejection>,
    upgrade: Result<WebSocketUpgrade, WebSocketUpgradeRejection>,
) -> Result<Response, Problem> {
    let Query(options) = options.map_err(|_| Problem::invalid("`packed` and `events` are true or false"))?;
    let upgrade = upgrade.map_err(|rejection| Problem::invalid(format!("this path is a WebSocket: {rejection}")))?;
    let conversation = ApiConversation {
        outboxes: Vec::new(),
        window: options.packed.then(RowWindow::default),
        events: options.events.then(|| client.station().events()),
        client: client.clone(),
    };
    Ok(websocket::accept(upgrade, client, conversation)?)
}

struct ApiConversation {
    client: Client,
    /// One for each stream. The one that has waited longest comes first.
    outboxes: Vec<Outbox>,
    /// Only a packed socket has one.
    window: Option<RowWindow>,
    events: Option<broadcast::Receiver<Event>>,
}

impl Conversation for ApiConversation {
    async fn next(&mut self) -> Vec<Message> {
        let Self { outboxes, window, events, .. } = self;
        let (outcome, position) = tokio::select! {
            biased;
            Some(happened) = async { Some(events.as_mut()?.recv().await) } => {
                // One who has missed some must look at everything afresh, as after a reload.
                let name = if happened == Ok(Event::HealthChanged) { "health" } else { "configured" };
                return text(event(name, None, json!({})));
            }
            ready = first_ready(outboxes, window.as_ref()) => ready,
        };
        let outbox = outboxes.remove(position);
        let message = match outcome {
            Ok(message) => message,
            Err(refusal) => return text(event("closed", Some(outbox.id()), Problem::from(refusal).body)),
        };
        let ping = window.as_mut().filter(|_| outbox.is_view()).and_then(|window| window.sent(message.len()));
        // It goes to the back, so that a fast stream cannot starve the others.
        outboxes.push(outbox);
        [Message::binary(message)].into_iter().chain(ping.map(|ping| Message::Ping(ping.into()))).collect()
    }

    async fn answer(&mut self, message: Message) -> Vec<Message> {
        match message {
            Message::Text(command) => text(self.obey(&command).await),
            _ => text(event("refused", None, Problem::invalid("commands are text").body)),
        }
    }

    async fn lost(&self) {
        if self.outboxes.is_empty() {
            return pending().await;
        }
        select_all(self.outboxes.iter().map(|outbox| Box::pin(outbox.reader().lost()))).await;
    }

    fn pong(&mut self, payload: &[u8]) {
        self.window.iter_mut().for_each(|window| window.answered(payload));
    }
}

/// A message and whose it is. With a window, chains come before views, and those wait while it is full.
async fn first_ready(outboxes: &mut [Outbox], window: Option<&RowWindow>) -> (Result<Vec<u8>, Refusal>, usize) {
    let may_send = |(_, outbox): &(_, &mut Outbox)| !outbox.is_view() || window.is_none_or(RowWindow::has_room);
    let mut turns: Vec<_> = outboxes.iter_mut().enumerate().filter(may_send).collect();
    turns.sort_by_key(|(_, outbox)| window.is_some() && outbox.is_view());
    let mut turns: Vec<_> = turns.into_iter().map(|(position, outbox)| (position, Box::pin(outbox.next()))).collect();
    std::future::poll_fn(|context| {
        let mut polled = turns.iter_mut().map(|(position, next)| next.poll_unpin(context).map(|it| (it, *position)));
        polled.find(Poll::is_ready).unwrap_or(Poll::Pending)
    })
    .await
}

impl ApiConversation {
    /// Every command gets one event in answer.
    async fn obey(&mut self, command: &str) -> Value {
        let (id, order) = query::command(command);
        let outcome = match order {
            Ok(Order::Tune(request)) => self.tune(*request).await.map(|tuned| ("tuned", tuned)).map_err(Problem::from),
            Ok(Order::Close) => {
                self.outboxes.retain(|outbox| Some(outbox.id()) != id);
                Ok(("closed", json!({})))
            }
            Err(problem) => Err(problem),
        };
        let (name, body) = outcome.unwrap_or_else(|problem| ("refused", problem.body));
        event(name, id, body)
    }

    async fn tune(&mut self, request: Request) -> Result<Value, Refusal> {
        if let Some(window) = self.window.as_mut().filter(|_| request.rewind.is_some()) {
            window.start_small();
        }
        if let Some(outbox) = self.outboxes.iter_mut().find(|outbox| outbox.id() == request.id) {
            return outbox.retune(request).await.map(|()| describe(outbox.reader()));
        }
        let reader = self.client.open(request).await?;
        let tuned = describe(&reader);
        self.outboxes.push(Outbox::new(reader, self.window.is_some()));
        Ok(tuned)
    }
}

fn event(name: &str, id: Option<u32>, mut body: Value) -> Value {
    (body["event"], body["id"]) = (name.into(), id.into());
    body
}

fn text(event: Value) -> Vec<Message> {
    vec![Message::text(event.to_string())]
}

/// What is in force, defaults included.
fn describe(reader: &StreamReader) -> Value {
    let (request, stream, (id, center)) = (reader.request(), reader.info(), reader.receiver());
    let mut tuned = match (reader.chain(), stream.shape) {
        (_, Shape::Spectrum { bins, interval }) => {
            json!({ "mode": "view", "span": hertz(stream.rate), "pixels": bins, "interval": interval.as_secs_f64() })
        }
        (chain, _) => json!({
            "mode": chain.as_ref().map(|chain| chain.settings.mode.to_string()),
            "passband": chain.map(|chain| chain.passband.map(hertz)),
            "sample_rate": hertz(stream.rate),
        }),
    };
    (tuned["frequency"], tuned["format"]) = (hertz(request.frequency), request.format.name().into());
    if let Some(source) = reader.source() {
        (tuned["source"], tuned["receiver"]) = (source.name.as_str().into(), receiver(&source, id, center));
    }
    tuned
}
