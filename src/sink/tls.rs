//! Whom a connection trusts, and the certificate that it shows.

use std::error::Error as StdError;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use openssl::error::ErrorStack;
use openssl::pkey::PKey;
use openssl::ssl::{SslConnector, SslConnectorBuilder, SslFiletype, SslMethod, SslVerifyMode};
use openssl::x509::store::{X509Lookup, X509StoreBuilder};
use openssl::x509::verify::X509VerifyFlags;

use crate::config::{Database, SslMode};
use crate::model::{Error, ErrorKind, Result};

/// The files are read for each connection, so a renewed certificate needs no restart.
///
/// It also says whether to check the server's name.
pub(super) fn builder(database: &Database, mode: SslMode) -> Result<(SslConnectorBuilder, bool)> {
    let mut builder = SslConnector::builder(SslMethod::tls_client()).map_err(broken)?;
    if mode == SslMode::Disable {
        return Ok((builder, false));
    }
    let own_roots = database.ssl_root_cert.as_deref();
    if let Some(roots) = own_roots {
        builder.set_cert_store(X509StoreBuilder::new().map_err(broken)?.build());
        use_file("sslrootcert", roots, |path| Ok(builder.set_ca_file(path)?))?;
    } else if mode < SslMode::VerifyCa {
        builder.set_verify(SslVerifyMode::NONE);
    } else if let Some(bundle) = openssl_probe::probe().cert_file {
        builder.set_ca_file(bundle).map_err(broken)?;
    }
    if let Some(list) = &database.ssl_crl {
        use_file("sslcrl", list, |path| set_revocations(&mut builder, path))?;
    }
    if let Some(certificate) = &database.ssl_cert {
        use_file("sslcert", certificate, |path| Ok(builder.set_certificate_chain_file(path)?))?;
        let (key, password) = (database.ssl_key.as_ref().unwrap_or(certificate), database.ssl_password.as_deref());
        use_file("sslkey", key, |path| set_key(&mut builder, path, password.unwrap_or_default()))?;
    }
    // Anybody can get a certificate from a public authority, so those count only for the right name.
    Ok((builder, mode == SslMode::VerifyFull || own_roots.is_none()))
}

pub(super) fn broken(error: ErrorStack) -> Error {
    Error::new(ErrorKind::Other, format!("cannot start TLS: {error}"))
}

type Outcome = Result<(), Box<dyn StdError>>;

fn use_file(keyword: &str, path: &Path, load: impl FnOnce(&Path) -> Outcome) -> Result<()> {
    // The TLS library's words for a missing file are hard to read.
    let outcome = fs::File::open(path).map_err(Into::into).and_then(|_| load(path));
    outcome.map_err(|why| Error::config(format!("cannot use {keyword} {}: {why}", path.display())))
}

fn set_revocations(builder: &mut SslConnectorBuilder, path: &Path) -> Outcome {
    let store = builder.cert_store_mut();
    store.add_lookup(X509Lookup::file())?.load_crl_file(path, SslFiletype::PEM)?;
    Ok(store.set_flags(X509VerifyFlags::CRL_CHECK | X509VerifyFlags::CRL_CHECK_ALL)?)
}

fn set_key(builder: &mut SslConnectorBuilder, path: &Path, password: &str) -> Outcome {
    let file = fs::metadata(path)?;
    // libpq's rule: root may share a key with a group.
    if file.mode() & if file.uid() == 0 { 0o037 } else { 0o077 } != 0 {
        return Err("others can read it; run chmod 600 on it".into());
    }
    let bytes = fs::read(path)?;
    // With no password at all, the TLS library would ask for one on the terminal.
    let key = PKey::private_key_from_pem_passphrase(&bytes, password.replace('\0', "").as_bytes())
        .or_else(|_| PKey::private_key_from_der(&bytes))
        .map_err(|_| "it holds no private key, or sslpassword does not unlock it")?;
    builder
        .set_private_key(&key)
        .and_then(|()| builder.check_private_key())
        .map_err(|_| "it is not sslcert's key".into())
}
