//! The connection to the NATS server, and the work queue on it. Whoever comes first makes the queue.

use std::time::Duration;

use anyhow::{Context, Result};
use async_nats::jetstream::stream::{Config, RetentionPolicy, Stream};
use async_nats::{Client, ConnectError, ConnectOptions, jetstream};
use ozyd_config::NatsAddress;

use super::protocol::JOBS;

pub const RETRY: Duration = Duration::from_millis(500);
/// For an answer from the server, or from the other side.
pub const PATIENCE: Duration = Duration::from_secs(5);
/// A daemon that still wants an expired job done offers it again.
const JOBS_EXPIRE: Duration = Duration::from_secs(300);

/// Once made, the connection comes back by itself.
pub async fn connect(address: &NatsAddress) -> Result<Client, ConnectError> {
    let options = match address.login.clone() {
        Some((user, Some(password))) => ConnectOptions::with_user_and_password(user, password),
        Some((token, None)) => ConnectOptions::with_token(token),
        None => ConnectOptions::new(),
    };
    let delay = |attempts| if attempts > 1 { RETRY } else { Duration::ZERO };
    let options = options.name("ozyd").request_timeout(Some(PATIENCE)).ping_interval(2 * PATIENCE);
    options.reconnect_delay_callback(delay).connect(address.to_string()).await
}

pub async fn work_queue(client: &Client) -> Result<Stream> {
    let config = Config {
        name: "ozyd".into(),
        subjects: vec![JOBS.into()],
        retention: RetentionPolicy::WorkQueue,
        max_age: JOBS_EXPIRE,
        ..Config::default()
    };
    let queue = jetstream::new(client.clone()).get_or_create_stream(config).await;
    queue.context("there is no work queue; is the server running, with JetStream (`nats-server -js`)?")
}
