//! A kill and a lost reply at each step of a commit.

use super::walk::{Last, Walk};
use crate::harness::{Mishap, Target};

on_each_target!(
    a_kill_before_any_request_loses_and_repeats_nothing,
    a_kill_after_any_request_loses_and_repeats_nothing,
    a_kill_after_any_request_keeps_rows_and_their_dedup_keys_together,
    any_request_may_be_lost,
    any_reply_may_be_lost,
    any_reply_may_be_lost_while_duplicates_are_dropped,
);

fn a_kill_before_any_request_loses_and_repeats_nothing(target: Target) {
    Walk::new(target, Last::Tombstone).each_step(Mishap::Hold, Walk::kill);
}

fn a_kill_after_any_request_loses_and_repeats_nothing(target: Target) {
    Walk::new(target, Last::Tombstone).each_step(Mishap::SwallowReply, Walk::kill);
}

fn a_kill_after_any_request_keeps_rows_and_their_dedup_keys_together(target: Target) {
    Walk::new(target, Last::Duplicate).each_step(Mishap::SwallowReply, Walk::kill);
}

fn any_request_may_be_lost(target: Target) {
    Walk::new(target, Last::Tombstone).each_step(Mishap::CutRequest, Walk::recover);
}

fn any_reply_may_be_lost(target: Target) {
    Walk::new(target, Last::Tombstone).each_step(Mishap::CutReply, Walk::recover);
}

fn any_reply_may_be_lost_while_duplicates_are_dropped(target: Target) {
    Walk::new(target, Last::Duplicate).each_step(Mishap::CutReply, Walk::recover);
}
