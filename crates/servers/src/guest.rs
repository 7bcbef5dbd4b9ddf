//! A site's list of its clients' streams: to throw them out, and to hand them to the site that follows it.

use std::sync::{Arc, Weak};

use ozyd_dsp::Hz;
use parking_lot::Mutex;
use tokio::sync::Notify;

use crate::Site;
use crate::berth::Berth;

pub(crate) struct Guest {
    pub rate: Hz,
    pub evicted: Notify,
    /// Its receiver has gone elsewhere.
    pub stranded: Notify,
    pub berth: Arc<Mutex<Berth>>,
}

#[derive(Default)]
pub(crate) struct Guests {
    list: Vec<Weak<Guest>>,
    /// No other site will take them.
    are_dismissed: bool,
}

impl Site {
    pub fn client_streams(&self) -> usize {
        self.guests.lock().list.iter().filter(|guest| guest.strong_count() > 0).count()
    }

    /// Its clients' streams end when its source does. Until this is called, they wait for [`Self::adopt_guests`].
    pub fn dismiss_guests(&self) {
        self.close_list().iter().for_each(|guest| guest.berth.lock().give_up());
    }

    /// Before it starts: goes on with the clients' streams of a site that has ended. Those that it cannot serve end.
    /// This designs filters.
    pub fn adopt_guests(self: &Arc<Self>, earlier: &Self) {
        for guest in earlier.close_list() {
            if guest.berth.lock().move_between(earlier, self) {
                self.guests.lock().list.push(Arc::downgrade(&guest));
            }
        }
    }

    /// The oldest comes first.
    pub(crate) fn guests(&self) -> Vec<Arc<Guest>> {
        self.guests.lock().list.iter().filter_map(Weak::upgrade).collect()
    }

    pub(crate) fn admit(&self, rate: Hz, berth: &Arc<Mutex<Berth>>) -> Arc<Guest> {
        let guest = Arc::new(Guest { rate, evicted: Notify::new(), stranded: Notify::new(), berth: berth.clone() });
        let mut guests = self.guests.lock();
        guests.list.retain(|guest| guest.strong_count() > 0);
        guests.list.push(Arc::downgrade(&guest));
        let is_late = guests.are_dismissed;
        drop(guests);
        let mut berth = berth.lock();
        if is_late {
            berth.give_up();
        }
        // A reload may have moved the receiver while the stream was planned.
        if self.center_to_hold(berth.seat.receiver).is_some_and(|center| center != berth.seat.center) {
            guest.stranded.notify_one();
        }
        guest
    }

    pub(crate) fn turn_out(&self, receiver: usize) {
        let on_it = self.guests().into_iter().filter(|guest| guest.berth.lock().seat.receiver == receiver);
        on_it.for_each(|guest| guest.stranded.notify_one());
    }

    fn close_list(&self) -> Vec<Arc<Guest>> {
        self.guests.lock().are_dismissed = true;
        self.guests()
    }
}
