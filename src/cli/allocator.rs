//! The allocator. It replaces `malloc` too, which librdkafka calls for every message.

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Batches are freed by other threads than made them, so free memory that goes back to the system
/// late adds to the peak. If it goes back at once, the next batch must fault it in again.
#[allow(unsafe_code)]
pub(crate) fn tune() {
    const PURGE_DELAY_MILLIS: std::ffi::c_long = 200;
    // SAFETY: it sets a number, before any other thread exists.
    unsafe { libmimalloc_sys::mi_option_set_default(libmimalloc_sys::mi_option_purge_delay, PURGE_DELAY_MILLIS) };
}
