//! `/api/socket`: commands and events as JSON text, and any number of streams as frames in binary messages.

use std::future::pending;

use axum::Extension;
use axum::extract::ws::rejection::WebSocketUpgradeRejection;
use axum::extract::ws::{Message, WebSocketUpgrade};
use axum::response::Response;
use futures_util::future::select_all;
use ozyd_outputs::Shape;
use ozyd_runtime::{Client, Refusal, Request, StreamReader};
use serde_json::{Value, json};

use super::problem::Problem;
use super::query::{self, Order};
use super::status::{hertz, receiver};
use crate::websocket::{self, Conversation};

pub async fn get(
    Extension(client): Extension<Client>,
    upgrade: Result<WebSocketUpgrade, WebSocketUpgradeRejection>,
) -> Result<Response, Problem> {
    let upgrade = upgrade.map_err(|rejection| Problem::invalid(format!("this path is a WebSocket: {rejection}")))?;
    Ok(websocket::accept(upgrade, client.clone(), ApiConversation { client, readers: Vec::new() })?)
}

struct ApiConversation {
    client: Client,
    /// Each with its buffer of frames.
    readers: Vec<(StreamReader, Vec<u8>)>,
}

impl Conversation for ApiConversation {
    async fn next(&mut self) -> Vec<Message> {
        if self.readers.is_empty() {
            return pending().await;
        }
        let (outcome, position, _) =
            select_all(self.readers.iter_mut().map(|(reader, frames)| Box::pin(reader.next(frames)))).await;
        let (reader, frames) = self.readers.remove(position);
        if let Err(refusal) = outcome {
            return text(event("closed", Some(reader.request().id), Problem::from(refusal).body));
        }
        let message = Message::binary(frames.clone());
        // It goes to the back, so that a fast stream cannot starve the others.
        self.readers.push((reader, frames));
        vec![message]
    }

    async fn answer(&mut self, message: Message) -> Vec<Message> {
        match message {
            Message::Text(command) => text(self.obey(&command).await),
            _ => text(event("refused", None, Problem::invalid("commands are text").body)),
        }
    }

    async fn lost(&self) {
        if self.readers.is_empty() {
            return pending().await;
        }
        select_all(self.readers.iter().map(|(reader, _)| Box::pin(reader.lost()))).await;
    }
}

impl ApiConversation {
    /// Every command gets one event in answer.
    async fn obey(&mut self, command: &str) -> Value {
        let (id, order) = query::command(command);
        let outcome = match order {
            Ok(Order::Tune(request)) => self.tune(*request).await.map(|tuned| ("tuned", tuned)).map_err(Problem::from),
            Ok(Order::Close) => {
                self.readers.retain(|(reader, _)| Some(reader.request().id) != id);
                Ok(("closed", json!({})))
            }
            Err(problem) => Err(problem),
        };
        let (name, body) = outcome.unwrap_or_else(|problem| ("refused", problem.body));
        event(name, id, body)
    }

    async fn tune(&mut self, request: Request) -> Result<Value, Refusal> {
        if let Some((reader, _)) = self.readers.iter_mut().find(|(reader, _)| reader.request().id == request.id) {
            return reader.retune(request).await.map(|()| describe(reader));
        }
        let reader = self.client.open(request).await?;
        let tuned = describe(&reader);
        self.readers.push((reader, Vec::new()));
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
