//! Bulk reads, many at a time. A radio's own buffer lasts a few milliseconds at most, so the kernel must always have one waiting.
#![allow(unsafe_code)]

use std::ptr::NonNull;
use std::sync::atomic::{AtomicI32, Ordering};
use std::time::{Duration, Instant};

use rusb::constants::*;
use rusb::{UsbContext, ffi};

use super::Handle;

const CANCEL_WAIT: Duration = Duration::from_millis(300);

#[derive(Clone, Copy)]
pub struct Queue {
    pub endpoint: u8,
    pub reads: usize,
    pub read_bytes: usize,
}

struct UsbTransfer {
    transfer: NonNull<ffi::libusb_transfer>,
    /// An `int`, because libusb watches it too.
    done: NonNull<AtomicI32>,
    /// libusb writes to it while the transfer is under way.
    buffer: Vec<u8>,
}

/// Runs in whichever thread is handling libusb's events, the control thread included, so it must never wait.
extern "system" fn on_done(transfer: *mut ffi::libusb_transfer) {
    // SAFETY: `user_data` is the slot's `done`, which is not freed before it is set.
    unsafe { (*(*transfer).user_data.cast::<AtomicI32>()).store(1, Ordering::Release) }
}

impl UsbTransfer {
    fn new(device: &Handle, queue: Queue) -> rusb::Result<Self> {
        // SAFETY: a plain allocation.
        let transfer = NonNull::new(unsafe { ffi::libusb_alloc_transfer(0) }).ok_or(rusb::Error::NoMem)?;
        let done = NonNull::from(Box::leak(Box::new(AtomicI32::new(1))));
        // SAFETY: `Reads` borrows the device for as long as its slots, and `submit` fills the buffer in.
        unsafe {
            let (transfer, usb, flag) = (transfer.as_ptr(), device.as_raw(), done.as_ptr().cast());
            ffi::libusb_fill_bulk_transfer(transfer, usb, queue.endpoint, std::ptr::null_mut(), 0, on_done, flag, 0);
        }
        Ok(Self { transfer, done, buffer: vec![0; queue.read_bytes] })
    }

    fn done(&self) -> &AtomicI32 {
        // SAFETY: it lives until the slot drops.
        unsafe { self.done.as_ref() }
    }

    fn is_done(&self) -> bool {
        self.done().load(Ordering::Acquire) != 0
    }

    fn submit(&mut self) -> rusb::Result<()> {
        assert!(self.done().swap(0, Ordering::AcqRel) != 0);
        // SAFETY: the transfer was not under way, and nothing touches the buffer until it is done.
        let code = unsafe {
            let transfer = self.transfer.as_mut();
            (transfer.buffer, transfer.length) = (self.buffer.as_mut_ptr(), self.buffer.len() as i32);
            ffi::libusb_submit_transfer(transfer)
        };
        if code != 0 {
            self.done().store(1, Ordering::Release);
        }
        match code {
            0 => Ok(()),
            LIBUSB_ERROR_NO_DEVICE => Err(rusb::Error::NoDevice),
            LIBUSB_ERROR_NO_MEM => Err(rusb::Error::NoMem),
            _ => Err(rusb::Error::Io),
        }
    }

    /// Handles libusb's events, or lets another thread do so, until the transfer is done or `deadline` has passed.
    fn wait(&self, device: &Handle, deadline: Instant) -> bool {
        while !self.is_done() {
            let Some(left) = deadline.checked_duration_since(Instant::now()) else { return false };
            let timeout = libc::timeval { tv_sec: left.as_secs() as _, tv_usec: left.subsec_micros() as _ };
            let context = device.context().as_raw();
            // SAFETY: the context, the timeout and the flag all outlive the call.
            unsafe { ffi::libusb_handle_events_timeout_completed(context, &timeout, self.done().as_ptr()) };
        }
        true
    }

    /// The bytes that a finished transfer brought. One that the bus garbled brings what it has.
    fn length(&self) -> rusb::Result<usize> {
        assert!(self.is_done());
        // SAFETY: libusb has finished with it.
        let transfer = unsafe { self.transfer.as_ref() };
        match transfer.status {
            LIBUSB_TRANSFER_NO_DEVICE => Err(rusb::Error::NoDevice),
            LIBUSB_TRANSFER_STALL => Err(rusb::Error::Pipe),
            _ => Ok(transfer.actual_length as usize),
        }
    }
}

impl Drop for UsbTransfer {
    fn drop(&mut self) {
        // A transfer that would not be cancelled is leaked, since the kernel may yet write to it.
        if self.is_done() {
            // SAFETY: both were allocated in `new`, and libusb has finished with them.
            unsafe {
                ffi::libusb_free_transfer(self.transfer.as_ptr());
                drop(Box::from_raw(self.done.as_ptr()));
            }
        } else {
            std::mem::take(&mut self.buffer).leak();
        }
    }
}

/// A ring of transfers, which finish in the order in which they were submitted.
pub struct Reads<'a> {
    device: &'a Handle,
    slots: Vec<UsbTransfer>,
    oldest: usize,
}

impl<'a> Reads<'a> {
    pub fn start(device: &'a Handle, queue: Queue) -> rusb::Result<Self> {
        let slots = (0..queue.reads).map(|_| UsbTransfer::new(device, queue)).collect::<Result<_, _>>()?;
        let mut reads = Self { device, slots, oldest: 0 };
        reads.slots.iter_mut().try_for_each(UsbTransfer::submit)?;
        Ok(reads)
    }

    /// Shows the next read's buffer and its length to `take`, which may keep the buffer and leave another. Then it
    /// queues the read again. `None` if it has not finished within `timeout`.
    pub fn next<T>(
        &mut self,
        timeout: Duration,
        take: impl FnOnce(&mut Vec<u8>, usize) -> T,
    ) -> rusb::Result<Option<T>> {
        let slot = &mut self.slots[self.oldest];
        if !slot.wait(self.device, Instant::now() + timeout) {
            return Ok(None);
        }
        let length = slot.length()?;
        let taken = take(&mut slot.buffer, length);
        slot.submit()?;
        self.oldest = (self.oldest + 1) % self.slots.len();
        Ok(Some(taken))
    }
}

impl Drop for Reads<'_> {
    fn drop(&mut self) {
        for slot in self.slots.iter().filter(|slot| !slot.is_done()) {
            // SAFETY: the transfer is valid; cancelling one that has just finished does nothing.
            unsafe { ffi::libusb_cancel_transfer(slot.transfer.as_ptr()) };
        }
        let deadline = Instant::now() + CANCEL_WAIT;
        for slot in &self.slots {
            slot.wait(self.device, deadline);
        }
    }
}
