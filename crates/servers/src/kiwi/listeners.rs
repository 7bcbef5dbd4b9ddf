//! Pairs a listener's two sockets, so that they count as one client, and lists the listeners for `/users`.

use std::sync::{Arc, Weak};
use std::time::Instant;

use ozyd_dsp::Hz;
use ozyd_protocols::kiwi::{Command, Socket, Tuning};
use ozyd_runtime::Client;
use parking_lot::Mutex;
use serde_json::{Value, json};

/// The oldest comes first.
#[derive(Default)]
pub struct Listeners(Mutex<Vec<Weak<Listener>>>);

struct Listener {
    client: Client,
    /// The client picks it, so it means something only beside the address.
    number: u64,
    since: Instant,
    state: Mutex<ListenerState>,
}

#[derive(Default)]
struct ListenerState {
    sockets: Vec<Socket>,
    name: String,
    tuning: Option<Tuning>,
    zoom: u32,
}

/// One socket's hold on its listener.
pub struct Seat {
    listener: Arc<Listener>,
    pub socket: Socket,
}

impl Listeners {
    /// Beside the listener's other socket if that is open, or else as the new listener `client`.
    pub fn seat(&self, client: Client, number: u64, socket: Socket) -> Seat {
        let mut all = self.0.lock();
        all.retain(|listener| listener.strong_count() > 0);
        let partner = all.iter().filter_map(Weak::upgrade).find(|listener| {
            (listener.client.address(), listener.number) == (client.address(), number)
                && !listener.state.lock().sockets.contains(&socket)
        });
        let listener = partner.unwrap_or_else(|| {
            let listener = Arc::new(Listener { client, number, since: Instant::now(), state: Mutex::default() });
            all.push(Arc::downgrade(&listener));
            listener
        });
        listener.state.lock().sockets.push(socket);
        Seat { listener, socket }
    }

    /// A Kiwi gives each listener's address and town too. Here those are for the owner alone.
    pub fn list(&self, with_details: bool) -> Vec<Value> {
        let all: Vec<_> = self.0.lock().iter().filter_map(Weak::upgrade).collect();
        let entry = |(slot, listener): (usize, &Arc<Listener>)| {
            let (state, seconds) = (listener.state.lock(), listener.since.elapsed().as_secs());
            let ListenerState { name, tuning, zoom, .. } =
                if with_details { &state } else { &ListenerState::default() };
            let (frequency, mode) = tuning.map_or((Hz::ZERO, ""), |tuning| (tuning.frequency, tuning.name));
            let time = format!("{}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60);
            json!({ "i": slot, "n": name, "g": "", "f": frequency.as_f64() as i64, "m": mode, "z": zoom, "t": time, "a": "" })
        };
        all.iter().filter(|listener| listener.client.has_joined()).enumerate().map(entry).collect()
    }
}

impl Seat {
    pub fn client(&self) -> &Client {
        &self.listener.client
    }

    /// Keeps what `/users` shows of it.
    pub fn note(&self, command: &Command) {
        let mut state = self.listener.state.lock();
        match command {
            Command::Name(name) => state.name.clone_from(name),
            Command::Tune(tuning) => state.tuning = Some(*tuning),
            Command::Zoom(window) => state.zoom = window.zoom,
            _ => {}
        }
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        self.listener.state.lock().sockets.retain(|&socket| socket != self.socket);
    }
}
