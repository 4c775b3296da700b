//! What clients may hold at once, so that none can starve the others.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::fault::{Answer, Fault};

pub(super) const MAX_PACKET_BYTES: usize = 128 << 20;
pub(super) const MAX_LOGIN_PACKET_BYTES: usize = 10_000;
pub(super) const MAX_STATEMENT_BYTES: usize = 1 << 20;
/// These are for each connection.
pub(super) const MAX_DIFFERENT_PREPARED: usize = 256;
pub(super) const MAX_PREPARED: usize = 65_536;
pub(super) const MAX_CURSORS: usize = 32;
pub(super) const MAX_SAVEPOINTS: usize = 1000;

pub(super) struct Limits {
    /// Kept apart from `sessions`, so that strangers cannot take those.
    pub logins: Quota,
    pub sessions: Quota,
    pub scans: Quota,
    pub packet_bytes: Quota,
}

impl Limits {
    pub(super) fn new(max_connections: usize) -> Self {
        let quota = |most, what| Quota { used: Arc::default(), most, what };
        Self {
            logins: quota(256, "connections waiting to log in"),
            sessions: quota(max_connections, "connections (max_connections)"),
            scans: quota(64, "scans"),
            packet_bytes: quota(512 << 20, "bytes of large packets"),
        }
    }
}

#[derive(Clone)]
pub(super) struct Quota {
    used: Arc<AtomicUsize>,
    most: usize,
    what: &'static str,
}

/// Gives its amount back when dropped.
pub(super) struct Permit {
    used: Arc<AtomicUsize>,
    amount: usize,
}

impl Quota {
    pub(super) fn take(&self, amount: usize) -> Answer<Permit> {
        let grown = |used: usize| Some(used + amount).filter(|total| *total <= self.most);
        match self.used.try_update(Ordering::Relaxed, Ordering::Relaxed, grown) {
            Ok(_) => Ok(Permit { used: self.used.clone(), amount }),
            Err(_) => {
                Err(Fault::limit(format!("xdrive is at its limit of {} {}; try again later", self.most, self.what)))
            }
        }
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        self.used.fetch_sub(self.amount, Ordering::Relaxed);
    }
}
