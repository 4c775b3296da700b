//! xdrive's folder: its secret, certificate, log and lock.

use std::fs::{self, DirBuilder, File, TryLockError};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

use nix::unistd::{Pid, geteuid};
use openssl::asn1::Asn1Time;
use openssl::ec::{EcGroup, EcKey};
use openssl::error::ErrorStack;
use openssl::hash::MessageDigest;
use openssl::nid::Nid;
use openssl::pkey::PKey;
use openssl::x509::{X509, X509Name};
use tempfile::NamedTempFile;

use super::config::Config;
use crate::bridge::secret_path;
use crate::model::{Error, ErrorKind, Result};

pub(super) struct Home {
    pub dir: PathBuf,
}

pub(super) fn trouble(path: &Path) -> impl Fn(io::Error) -> Error {
    move |error| Error::new(ErrorKind::Other, format!("{}: {error}", path.display()))
}

fn create_private(folder: &Path) -> Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder).map_err(trouble(folder))
}

/// Replaces `path` whole or not at all, with a file that only its owner can read.
pub(super) fn write_private(path: &Path, content: &[u8]) -> Result<()> {
    let write = || {
        let mut file = NamedTempFile::new_in(path.with_file_name(""))?;
        file.write_all(content)?;
        file.as_file().sync_all()?;
        file.persist(path).map(drop).map_err(|error| error.error)
    };
    write().map_err(trouble(path))
}

impl Home {
    /// Fails if the folder exists and is another user's, or open to all.
    pub(super) fn new(config: &Config) -> Result<Self> {
        let dir: PathBuf = config.dir.components().collect();
        let user = geteuid().as_raw();
        let link = fs::symlink_metadata(&dir).ok().filter(|link| link.is_symlink() && link.uid() != 0);
        let target = fs::metadata(&dir).ok();
        if link.iter().chain(&target).any(|it| it.uid() != user) {
            return Err(Error::config(format!(
                "{} belongs to another user; set dir to a folder of your own",
                dir.display()
            )));
        }
        if target.is_some_and(|it| it.mode() & 0o002 != 0) {
            return Err(Error::config(format!(
                "anybody can write in {}; set dir to a folder of your own, or run chmod o-w on it",
                dir.display()
            )));
        }
        Ok(Self { dir })
    }

    /// Creates what is missing, and keeps what is there.
    pub(super) fn deploy(config: &Config) -> Result<Self> {
        Self::new(config).and_then(|home| create_private(&home.dir))?;
        // Somebody else may have made it in between.
        let home = Self::new(config)?;
        create_private(&home.log().with_file_name(""))?;
        if !home.secret_file().exists() {
            let secret = [uuid::Uuid::new_v4(), uuid::Uuid::new_v4()].map(|half| half.simple().to_string()).concat();
            write_private(&home.secret_file(), secret.as_bytes())?;
        }
        if !home.certificate().exists() {
            let pem = self_signed()
                .map_err(|error| Error::new(ErrorKind::Other, format!("cannot make a certificate: {error}")))?;
            write_private(&home.certificate(), &pem)?;
        }
        Ok(home)
    }

    /// Puts the secret where this user's `dgkafka` looks for it.
    pub(super) fn share_secret(&self, port: u16) -> Result<PathBuf> {
        let path =
            secret_path(port).ok_or_else(|| Error::config("this user has no home folder for the secret; set HOME"))?;
        create_private(&path.with_file_name(""))?;
        write_private(&path, self.secret()?.as_bytes()).map(|()| path)
    }

    fn secret_file(&self) -> PathBuf {
        self.dir.join("secret")
    }

    pub(super) fn secret(&self) -> Result<String> {
        let path = self.secret_file();
        match fs::read_to_string(&path).map_err(trouble(&path))?.trim() {
            secret if secret.len() >= 16 => Ok(secret.to_owned()),
            _ => Err(Error::config(format!(
                "{} has fewer than 16 characters; delete it and deploy again",
                path.display()
            ))),
        }
    }

    /// It holds the key too.
    pub(super) fn certificate(&self) -> PathBuf {
        self.dir.join("server.pem")
    }

    pub(super) fn log(&self) -> PathBuf {
        self.dir.join("log/xdrive.log")
    }

    fn lock_file(&self) -> PathBuf {
        self.dir.join("xdrive.pid")
    }

    /// Marks the folder as in use for as long as the file stays open.
    pub(super) fn lock(&self) -> Result<File> {
        let path = self.lock_file();
        let mut file = File::options().create(true).write(true).truncate(false).open(&path).map_err(trouble(&path))?;
        file.try_lock()
            .map_err(|_| Error::config(format!("an xdrive is running in {} already", self.dir.display())))?;
        file.set_len(0).and_then(|()| writeln!(file, "{}", std::process::id())).map_err(trouble(&path))?;
        Ok(file)
    }

    /// The lock, not the number, says that it runs, so a left-over file names nobody.
    pub(super) fn running_process(&self) -> Option<Pid> {
        let file = File::open(self.lock_file()).ok()?;
        matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)).then_some(())?;
        io::read_to_string(file).ok()?.trim().parse().ok().filter(|pid| *pid > 0).map(Pid::from_raw)
    }
}

fn self_signed() -> Result<Vec<u8>, ErrorStack> {
    let key = PKey::from_ec_key(EcKey::generate(&*EcGroup::from_curve_name(Nid::X9_62_PRIME256V1)?)?)?;
    let mut name = X509Name::builder()?;
    name.append_entry_by_nid(Nid::COMMONNAME, "xdrive")?;
    let (name, mut certificate) = (name.build(), X509::builder()?);
    certificate.set_version(2)?;
    certificate
        .set_serial_number(&*openssl::bn::BigNum::from_slice(uuid::Uuid::new_v4().as_bytes())?.to_asn1_integer()?)?;
    certificate.set_subject_name(&name)?;
    certificate.set_issuer_name(&name)?;
    certificate.set_pubkey(&key)?;
    certificate.set_not_before(&*Asn1Time::days_from_now(0)?)?;
    certificate.set_not_after(&*Asn1Time::days_from_now(3650)?)?;
    certificate.sign(&key, MessageDigest::sha256())?;
    Ok([certificate.build().to_pem()?, key.private_key_to_pem_pkcs8()?].concat())
}
