//! What the installed program needs of its machine.

use std::process::Command;

use crate::harness::Finished;

#[test]
fn the_program_needs_neither_librdkafka_nor_openssl() {
    let libraries = Finished::run(Command::new("ldd").arg(env!("CARGO_BIN_EXE_dgkafka")));
    libraries.succeeds().prints("libc.");
    for name in ["librdkafka", "libssl", "libcrypto", "libcurl", "libsasl", "libzstd", "liblz4", "libz.", "libpq"] {
        libraries.never_shows(name);
    }
}
