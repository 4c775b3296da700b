//! A connection's start: TLS if the client wants it, then SCRAM, always.

use std::fs;
use std::path::Path;

use openssl::hash::MessageDigest;
use openssl::pkey::PKey;
use openssl::sign::Signer;
use openssl::ssl::{SslAcceptor, SslFiletype, SslMethod, SslOptions};
use pgwire::api::auth::Password;
use pgwire::api::auth::sasl::scram::{ScramServerAuth, gen_salted_password};
use pgwire::messages::response::{GssEncResponse, SslResponse};
use pgwire::messages::startup::{Authentication, NegotiateProtocolVersion, PasswordMessageFamily, SecretKey, Startup};
use pgwire::messages::{PgWireFrontendMessage as Received, SslNegotiationMetaMessage as Negotiation};

use super::fault::{Answer, Fault};
use super::wire::Wire;
use crate::bridge::ADMINISTRATOR;
use crate::model::{Error, Result};

const SCRAM_ITERATIONS: usize = 4096;

pub(super) struct Gate {
    secret: String,
    acceptor: SslAcceptor,
    scram_over_tls: ScramServerAuth,
}

pub(super) enum Arrival {
    Login(String),
    Cancel(SecretKey),
    Gone,
}

impl Gate {
    pub(super) fn new(secret: String, certificate: &Path, key: &Path) -> Result<Self> {
        let build = || -> Result<_, Box<dyn std::error::Error>> {
            let mut acceptor = SslAcceptor::mozilla_intermediate_v5(SslMethod::tls_server())?;
            acceptor.set_certificate_chain_file(certificate)?;
            acceptor.set_private_key_file(key, SslFiletype::PEM)?;
            acceptor.check_private_key()?;
            // Packets carry their length, so a close without notice cuts none short unseen.
            acceptor.set_options(SslOptions::IGNORE_UNEXPECTED_EOF);
            let mut scram = ScramServerAuth::new();
            scram.configure_certificate(&openssl::x509::X509::from_pem(&fs::read(certificate)?)?.to_pem()?)?;
            Ok((acceptor.build(), scram))
        };
        let (acceptor, scram_over_tls) = build()
            .map_err(|error| Error::config(format!("cannot use the certificate {}: {error}", certificate.display())))?;
        Ok(Self { secret, acceptor, scram_over_tls })
    }

    /// A login's password follows from the secret, so none is stored and none gives the secret away.
    pub(super) fn password_of(&self, login: &str) -> Answer<String> {
        if login == ADMINISTRATOR {
            return Ok(self.secret.clone());
        }
        let sign = || {
            Signer::new(MessageDigest::sha256(), &*PKey::hmac(self.secret.as_bytes())?)?
                .sign_oneshot_to_vec(login.as_bytes())
        };
        sign().map(hex::encode).map_err(|error| Fault::new("XX000", error.to_string()))
    }

    pub(super) fn admit(&self, wire: &mut Wire) -> Answer<Arrival> {
        loop {
            match wire.receive()? {
                Some(Received::SslNegotiation(Negotiation::PostgresSsl(_))) => {
                    wire.send(&SslResponse::Accept)?;
                    wire.flush()?;
                    wire.start_tls(&self.acceptor)?;
                }
                Some(Received::SslNegotiation(Negotiation::PostgresGss(_))) => wire.send(&GssEncResponse::Refuse)?,
                Some(Received::SslNegotiation(_)) => wire.context.awaiting_frontend_ssl = false,
                Some(Received::CancelRequest(request)) => return Ok(Arrival::Cancel(request.secret_key)),
                Some(Received::Startup(startup)) => return self.log_in(wire, &startup),
                _ => return Ok(Arrival::Gone),
            }
        }
    }

    fn log_in(&self, wire: &mut Wire, startup: &Startup) -> Answer<Arrival> {
        (wire.context.awaiting_frontend_startup, wire.context.authentication_in_progress) = (false, true);
        if startup.protocol_number_major != 3 {
            return Err(Fault::protocol("xdrive speaks version 3 of the protocol"));
        }
        if startup.protocol_number_minor > 0 {
            wire.send(&NegotiateProtocolVersion::new(3 << 16, Vec::new()))?;
        }
        let login = startup.parameters.get("user").cloned().unwrap_or_default();
        let remedy =
            if login == ADMINISTRATOR { "" } else { "; if xdrive was deployed anew, run `dgkafka setup` again" };
        let refusal =
            || Fault::new("28P01", format!("password authentication failed for user {login:?}{remedy}")).fatal();
        let plain = ScramServerAuth::new();
        let (scram, mechanisms) = match wire.is_encrypted() {
            true => (&self.scram_over_tls, &["SCRAM-SHA-256-PLUS", "SCRAM-SHA-256"][..]),
            false => (&plain, &["SCRAM-SHA-256"][..]),
        };
        let Some(first) = exchange(wire, &Authentication::SASL(mechanisms.iter().map(|it| it.to_string()).collect()))?
        else {
            return Ok(Arrival::Gone);
        };
        let salt = uuid::Uuid::new_v4().as_bytes().to_vec();
        let salted = gen_salted_password(&self.password_of(&login)?, &salt, SCRAM_ITERATIONS)?;
        let first = first.into_sasl_initial_response()?.data.unwrap_or_default();
        let (challenge, scram) =
            scram.on_client_first_message(&first, Password::new(Some(salt), salted)).map_err(|_| refusal())?;
        let proof = exchange(wire, &Authentication::SASLContinue(challenge.into()))?.ok_or_else(refusal)?;
        let signature = scram.on_client_final_message(&proof.into_sasl_response()?.data).map_err(|_| refusal())?;
        signature.starts_with("v=").then_some(()).ok_or_else(refusal)?;
        wire.send(&Authentication::SASLFinal(signature.into()))?;
        let encoding =
            startup.parameters.get("client_encoding").map(|name| name.to_uppercase().replace(['-', '_', '\''], ""));
        if encoding.is_some_and(|name| !["UTF8", "SQLASCII", "AUTO"].contains(&name.as_str())) {
            return Err(
                Fault::unsupported("xdrive speaks only UTF-8, so the database must be in that encoding").fatal()
            );
        }
        Ok(Arrival::Login(login))
    }
}

fn exchange(wire: &mut Wire, question: &Authentication) -> Answer<Option<PasswordMessageFamily>> {
    wire.send(question)?;
    match wire.receive()? {
        Some(Received::PasswordMessageFamily(answer)) => Ok(Some(answer)),
        Some(Received::Terminate(_)) | None => Ok(None),
        Some(_) => Err(Fault::protocol("a password must come first")),
    }
}
