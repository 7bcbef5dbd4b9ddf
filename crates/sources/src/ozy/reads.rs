//! Bulk reads, many at a time. The radio's FIFO lasts 2.6 ms, so the kernel must always have one waiting.
#![allow(unsafe_code)]

use std::ptr::NonNull;
use std::sync::atomic::{AtomicI32, Ordering};
use std::time::{Duration, Instant};

use rusb::constants::*;
use rusb::{UsbContext, ffi};

use super::device::UsbDevice;

pub const READ_BYTES: usize = 16 << 10;
/// 168 ms of one receiver at 384 kHz.
pub const QUEUED_READS: usize = 32;
const SAMPLES_ENDPOINT: u8 = 0x86;
const CANCEL_WAIT: Duration = Duration::from_millis(300);

/// What libusb writes to while a transfer is under way.
struct Shared {
    /// An `int`, because libusb watches it too.
    done: AtomicI32,
    bytes: [u8; READ_BYTES],
}

struct UsbTransfer {
    transfer: NonNull<ffi::libusb_transfer>,
    shared: NonNull<Shared>,
}

/// Runs in whichever thread is handling libusb's events, the control thread included, so it must never wait.
extern "system" fn on_done(transfer: *mut ffi::libusb_transfer) {
    // SAFETY: `user_data` is the slot's `Shared`, which is not freed before `done` is set.
    unsafe { (*(*transfer).user_data.cast::<Shared>()).done.store(1, Ordering::Release) }
}

impl UsbTransfer {
    fn new(device: &UsbDevice) -> rusb::Result<Self> {
        // SAFETY: a plain allocation.
        let transfer = NonNull::new(unsafe { ffi::libusb_alloc_transfer(0) }).ok_or(rusb::Error::NoMem)?;
        let shared = Box::leak(Box::new(Shared { done: AtomicI32::new(1), bytes: [0; READ_BYTES] })).into();
        let (slot, shared) = (Self { transfer, shared }, shared.as_ptr());
        // SAFETY: the buffer lives as long as the transfer, and `Reads` borrows the device for as long as its slots.
        unsafe {
            let (usb, buffer, length) = (device.usb.as_raw(), (&raw mut (*shared).bytes).cast(), READ_BYTES as i32);
            let transfer = transfer.as_ptr();
            ffi::libusb_fill_bulk_transfer(transfer, usb, SAMPLES_ENDPOINT, buffer, length, on_done, shared.cast(), 0);
        }
        Ok(slot)
    }

    fn done(&self) -> &AtomicI32 {
        // SAFETY: `shared` lives until the slot drops, and this borrows only its atomic.
        unsafe { &(*self.shared.as_ptr()).done }
    }

    fn is_done(&self) -> bool {
        self.done().load(Ordering::Acquire) != 0
    }

    fn submit(&mut self) -> rusb::Result<()> {
        assert!(self.done().swap(0, Ordering::AcqRel) != 0);
        // SAFETY: the transfer is filled in, and was not under way.
        let code = unsafe { ffi::libusb_submit_transfer(self.transfer.as_ptr()) };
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
    fn wait(&self, device: &UsbDevice, deadline: Instant) -> bool {
        while !self.is_done() {
            let Some(left) = deadline.checked_duration_since(Instant::now()) else { return false };
            let timeout = libc::timeval { tv_sec: left.as_secs() as _, tv_usec: left.subsec_micros() as _ };
            let context = device.usb.context().as_raw();
            // SAFETY: the context, the timeout and the flag all outlive the call.
            unsafe { ffi::libusb_handle_events_timeout_completed(context, &timeout, self.done().as_ptr()) };
        }
        true
    }

    /// What a finished transfer brought. One that the bus garbled brings what it has: the loss shows in its frames.
    fn bytes(&self) -> rusb::Result<&[u8]> {
        assert!(self.is_done());
        // SAFETY: libusb has finished with both, and submitting again needs this borrow to have ended.
        let (transfer, shared) = unsafe { (self.transfer.as_ref(), self.shared.as_ref()) };
        match transfer.status {
            LIBUSB_TRANSFER_NO_DEVICE => Err(rusb::Error::NoDevice),
            LIBUSB_TRANSFER_STALL => Err(rusb::Error::Pipe),
            _ => Ok(&shared.bytes[..transfer.actual_length as usize]),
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
                drop(Box::from_raw(self.shared.as_ptr()));
            }
        }
    }
}

/// A ring of transfers, which finish in the order in which they were submitted.
pub struct Reads<'a> {
    device: &'a UsbDevice,
    slots: Vec<UsbTransfer>,
    oldest: usize,
}

impl<'a> Reads<'a> {
    pub fn start(device: &'a UsbDevice) -> rusb::Result<Self> {
        let slots = (0..QUEUED_READS).map(|_| UsbTransfer::new(device)).collect::<Result<_, _>>()?;
        let mut reads = Self { device, slots, oldest: 0 };
        reads.slots.iter_mut().try_for_each(UsbTransfer::submit)?;
        Ok(reads)
    }

    /// Shows the next read to `take`, then queues it again. `None` if it has not finished within `timeout`.
    pub fn next<T>(&mut self, timeout: Duration, take: impl FnOnce(&[u8]) -> T) -> rusb::Result<Option<T>> {
        let slot = &mut self.slots[self.oldest];
        if !slot.wait(self.device, Instant::now() + timeout) {
            return Ok(None);
        }
        let taken = take(slot.bytes()?);
        slot.submit()?;
        self.oldest = (self.oldest + 1) % QUEUED_READS;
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
