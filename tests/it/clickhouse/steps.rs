//! More that can happen at each step of a commit than the contract has for every sink.

use nix::sys::signal::Signal;

use crate::contract::walk::{Last, Walk};
use crate::harness::{Mishap, Target};

const FAILED_SUCCESS: &str =
    "HTTP/1.1 200 OK\r\nX-ClickHouse-Exception-Code: 209\r\nContent-Length: 0\r\nConnection: close\r\n\r\n";
const BAD_GATEWAY: &str = "HTTP/1.1 502 Bad Gateway\r\nContent-Length: 5\r\nConnection: close\r\n\r\nsorry";

#[test]
fn status_200_with_an_exception_code_is_no_success_at_any_step() {
    Walk::new(Target::ClickHouse, Last::Tombstone).each_step(Mishap::Answer(FAILED_SUCCESS), Walk::recover);
    Walk::new(Target::ClickHouse, Last::Tombstone).each_step(Mishap::ChangeReply(FAILED_SUCCESS), Walk::recover);
}

#[test]
fn an_error_in_reply_to_a_request_that_took_effect_repeats_nothing() {
    Walk::new(Target::ClickHouse, Last::Tombstone).each_step(Mishap::ChangeReply(BAD_GATEWAY), Walk::recover);
}

#[test]
fn a_kill_during_the_search_for_a_refused_row_loses_and_repeats_nothing() {
    Walk::new(Target::ClickHouse, Last::Refused).each_step(Mishap::SwallowReply, Walk::kill);
}

#[test]
fn any_reply_may_be_lost_during_the_search_for_a_refused_row() {
    Walk::new(Target::ClickHouse, Last::Refused).each_step(Mishap::CutReply, Walk::recover);
}

#[test]
fn a_loader_that_is_paused_at_any_step_and_wakes_after_a_takeover_adds_nothing() {
    for last in [Last::Duplicate, Last::Refused] {
        Walk::new(Target::ClickHouse, last).each_step(Mishap::Hold, |walk, paused, proxy| {
            paused.signal(Signal::SIGSTOP);
            walk.take_over();
            proxy.release();
            paused.stop(Signal::SIGCONT).exits(6).logs("fenced");
        });
    }
}
