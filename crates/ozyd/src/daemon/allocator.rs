//! Keeps the resident size of a daemon that runs for months from creeping up.

/// Has large buffers go back to the system when they are freed. Left alone, glibc raises this threshold to the largest
/// buffer that it has seen, and then keeps megabytes for each thread.
#[allow(unsafe_code)]
pub fn give_freed_buffers_back() {
    #[cfg(target_env = "gnu")]
    // SAFETY: it takes no pointers, and may be called at any time.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, 128 << 10);
    }
}
