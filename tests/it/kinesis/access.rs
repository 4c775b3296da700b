//! Credentials and roles, against endpoints that the tests run.

use std::sync::{Arc, Mutex};

use nix::sys::signal::Signal;
use serde_json::json;

use super::{assert_loaded_once, job_of_ids};
use crate::harness::{AwsProxy, Finished, Reply, ids};

const ROLE: &str = "arn:aws:iam::111122223333:role/loader";

#[test]
fn with_role_arn_every_call_is_signed_as_the_role() {
    let mut job = job_of_ids();
    job.topic.send(ids(0..3));
    let sts = AwsProxy::start(|call| {
        let is_right = call.request.as_str().unwrap().contains("role%2Floader")
            && call.headers["authorization"].to_str().unwrap().contains("Credential=dummy/");
        assert!(is_right, "the role is not asked for with the usual credentials");
        Reply::of(json!(
            "<AssumeRoleResponse><AssumeRoleResult><Credentials><AccessKeyId>of-the-role</AccessKeyId>\
            <SecretAccessKey>hush-key</SecretAccessKey><SessionToken>hush-token</SessionToken>\
            <Expiration>2999-01-01T00:00:00Z</Expiration></Credentials></AssumeRoleResult></AssumeRoleResponse>"
        ))
    });
    let _proxy = job.intercept(|call| {
        let is_of_role = call.headers["authorization"].to_str().unwrap().contains("Credential=of-the-role/")
            && call.headers["x-amz-security-token"] == "hush-token";
        if is_of_role { call.forward() } else { Reply::error(400, "AccessDeniedException") }
    });
    job.try_load().exits(3).logs("AccessDeniedException").logs("credentials");
    let mut load = job.set("kinesis.input.role_arn", ROLE).command(&["load", "--quit-at-eof", "--verbose"]);
    Finished::run(load.env("AWS_ENDPOINT_URL_STS", &sts.url)).succeeds().never_shows("hush");
    assert_loaded_once(&job, 3);
}

#[test]
fn a_role_that_may_not_be_assumed_is_named() {
    let mut job = job_of_ids();
    let refusal =
        "<ErrorResponse><Error><Code>AccessDenied</Code><Message>not trusted</Message></Error></ErrorResponse>";
    let sts = AwsProxy::start(move |_| Reply { status: 403, ..Reply::of(json!(refusal)) });
    let mut load = job.set("kinesis.input.role_arn", ROLE).command(&["load"]);
    Finished::run(load.env("AWS_ENDPOINT_URL_STS", &sts.url)).exits(3).logs(ROLE).logs("not trusted");
}

#[test]
fn a_lack_of_credentials_or_of_a_region_is_named() {
    let mut job = job_of_ids();
    Finished::run(job.command(&["load"]).env_remove("AWS_ACCESS_KEY_ID")).exits(3).logs("AWS_ACCESS_KEY_ID");
    Finished::run(job.command(&["load"]).env_remove("AWS_REGION")).exits(2).logs("kinesis.input.region");
    Finished::run(job.set("kinesis.input.region", "eu-west-1").command(&["check"]).env_remove("AWS_REGION"))
        .succeeds()
        .prints("in eu-west-1");
}

#[test]
fn a_refused_signature_is_reported_without_the_request_that_it_quotes() {
    let mut job = job_of_ids();
    let refusal = json!({"__type": "InvalidSignatureException", "message": "no match\nx-amz-security-token:hush"});
    let _proxy = job.intercept(move |_| Reply { status: 400, ..Reply::of(refusal.clone()) });
    job.run(&["load", "--verbose"]).exits(3).logs("no match").never_shows("hush");
}

#[test]
fn a_running_load_outlasts_an_outage() {
    let mut job = job_of_ids();
    let is_down = Arc::new(Mutex::new(false));
    let shared = is_down.clone();
    let _proxy = job.intercept(move |call| {
        if *shared.lock().unwrap() { Reply { status: 502, ..Reply::of(json!("Bad Gateway")) } } else { call.forward() }
    });
    job.topic.send(ids(0..3));
    let mut load = job.start(&["load"]);
    load.wait_until("it has loaded", || job.db.count("events") == 3);
    *is_down.lock().unwrap() = true;
    job.topic.send(ids(3..6));
    load.wait_for_log("trying again");
    job.run(&["check"]).exits(3).prints("cannot reach Kinesis at http://127.0.0.1");
    *is_down.lock().unwrap() = false;
    load.wait_until("it has gone on", || job.db.count("events") >= 6);
    load.stop(Signal::SIGTERM).succeeds();
    assert_loaded_once(&job, 6);
}
