//! Deploying, starting and stopping.

use std::fs::{self, Permissions};
use std::net::{TcpListener, TcpStream};
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};

use nix::sys::signal::Signal;
use nix::unistd::geteuid;

use super::rig::{Bridged, Xdrive};
use crate::harness::{Running, ids};

#[test]
fn start_returns_once_it_listens_and_stop_once_it_is_gone() {
    let xdrive = Xdrive::configured("", "");
    xdrive.control("status").exits(3).logs("not running");
    xdrive.control("start").succeeds().prints("listening");
    TcpStream::connect(("127.0.0.1", xdrive.port)).expect("it listens");
    xdrive.control("start").succeeds().prints("already");
    xdrive.control("status").succeeds().prints("is running");
    xdrive.control("stop").succeeds();
    xdrive.control("status").exits(3);
    xdrive.control("stop").succeeds().prints("not running");
    assert!(fs::read_to_string(xdrive.file("log/xdrive.log")).unwrap().contains("listening"));
}

#[test]
fn start_gives_the_reason_when_the_port_is_taken() {
    let xdrive = Xdrive::configured("", "");
    let _taken = TcpListener::bind(("127.0.0.1", xdrive.port)).unwrap();
    xdrive.control("start").exits(1).logs("already in use");
}

#[test]
fn of_several_hosts_it_listens_on_its_own() {
    // The first is reserved for documentation, so no machine has it. It is bound to, never called.
    let xdrive = Xdrive::started("host = ['192.0.2.1', '127.0.0.2']", "");
    TcpStream::connect(("127.0.0.2", xdrive.port)).expect("it listens");
    Xdrive::configured("host = ['192.0.2.1']", "").control("start").exits(1).logs("none of the hosts");
}

#[test]
fn in_the_foreground_it_runs_until_a_signal_and_a_killed_one_can_be_started_again() {
    let xdrive = Xdrive::configured("", "");
    let run = || {
        let mut server = Running::start(xdrive.command(env!("CARGO_BIN_EXE_xdrive")).arg(xdrive.config()));
        server.wait_for_log("listening");
        server
    };
    assert_eq!(run().stop(Signal::SIGKILL).code, None);
    xdrive.control("status").exits(3);
    run().stop(Signal::SIGTERM).succeeds();
}

#[test]
fn the_secret_is_its_owners_alone_and_outlives_a_second_deploy() {
    let xdrive = Xdrive::configured("", "");
    let deployed = xdrive.control("deploy");
    let secret = xdrive.secret();
    deployed.succeeds().never_shows(&secret);
    xdrive.control("deploy").succeeds();
    let shared = xdrive.folder.path().join(format!(".config/dgkafka/xdrive-{}.secret", xdrive.port));
    for path in [xdrive.file("secret"), shared] {
        assert_eq!(
            (fs::read_to_string(&path).unwrap(), path.metadata().unwrap().mode() & 0o777),
            (secret.clone(), 0o600)
        );
    }
}

#[test]
fn a_folder_that_others_control_is_refused() {
    let xdrive = Xdrive::configured("", "");
    let folder = xdrive.file("");
    fs::create_dir(&folder).unwrap();
    fs::set_permissions(&folder, Permissions::from_mode(0o777)).unwrap();
    xdrive.control("deploy").exits(2).logs("anybody can write");
    if geteuid().is_root() {
        chown(&folder, Some(65534), None).unwrap();
    } else {
        fs::write(xdrive.config(), "[xdrive]\ndir = '/usr'").unwrap();
    }
    for action in ["deploy", "start"] {
        xdrive.control(action).exits(2).logs("belongs to another user");
    }
    assert!(!xdrive.file("secret").exists());
}

#[test]
fn registered_jobs_outlive_a_restart_and_the_first_stored_format_is_read() {
    let bridged = Bridged::new(1);
    bridged.topic.send(ids(0..3));
    bridged.xdrive.control("stop").succeeds();
    let path = bridged.xdrive.file("jobs.json");
    let stored: serde_json::Value = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
    let job = &stored["jobs"][0];
    let mut first_format = serde_json::json!({"format_version": 1, "jobs": [{
        "id": job["id"], "login": job["login"], "database": "d", "mount": "kafka", "offset_mount": null,
        "topics": [bridged.topic.name], "group": "g", "is_readable": true, "producers": 0,
        "format": {"encoding": "json", "split": false, "matches_keys": true,
            "columns": [{"name": "jdata", "type_name": "json", "is_ignored": false}]},
    }]});
    fs::write(&path, first_format.to_string()).unwrap();
    bridged.xdrive.control("start").succeeds();
    assert_eq!(bridged.db.connect().query("TABLE incoming", &[]).unwrap().len(), 3);

    bridged.xdrive.control("stop").succeeds();
    first_format["format_version"] = 2.into();
    fs::write(&path, first_format.to_string()).unwrap();
    bridged.xdrive.control("start").exits(1).logs("later release");
}
