//! An OAuth token endpoint on loopback, over HTTPS, for the client credentials grant.

use std::fs;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::thread;

use openssl::base64;
use openssl::hash::MessageDigest;
use openssl::pkey::{PKey, Private};
use openssl::sign::Signer;
use openssl::ssl::{SslAcceptor, SslFiletype, SslMethod};
use serde_json::json;

use super::servers::{kafka_file, kafka_job};
use crate::harness::{Database, Job};

pub(super) const CLIENT_SECRET: &str = "client-secret";

pub(super) fn basic_credentials() -> String {
    base64::encode_block(format!("loader:{CLIENT_SECRET}").as_bytes())
}

pub(super) struct TokenEndpoint {
    address: SocketAddr,
    issuer: Arc<Issuer>,
}

struct Issuer {
    key: PKey<Private>,
    seconds: i64,
    issued: Mutex<Vec<String>>,
    is_down: AtomicBool,
    has_ended: AtomicBool,
}

impl TokenEndpoint {
    /// Its tokens last `seconds`, and the broker trusts them.
    pub(super) fn start(seconds: i64) -> Self {
        Self::signing_with(PKey::private_key_from_pem(&fs::read(kafka_file("token.key")).unwrap()).unwrap(), seconds)
    }

    pub(super) fn signing_with(key: PKey<Private>, seconds: i64) -> Self {
        let mut tls = SslAcceptor::mozilla_intermediate_v5(SslMethod::tls_server()).unwrap();
        tls.set_certificate_chain_file(kafka_file("server.crt")).unwrap();
        tls.set_private_key_file(kafka_file("server.key"), SslFiletype::PEM).unwrap();
        let (tls, listener) = (tls.build(), TcpListener::bind("127.0.0.1:0").unwrap());
        let issuer = Issuer { key, seconds, issued: Mutex::default(), is_down: false.into(), has_ended: false.into() };
        let issuer = Arc::new(issuer);
        let endpoint = Self { address: listener.local_addr().unwrap(), issuer: issuer.clone() };
        thread::spawn(move || {
            for stream in listener.incoming().flatten().take_while(|_| !issuer.has_ended.load(Ordering::SeqCst)) {
                if !issuer.is_down.load(Ordering::SeqCst) {
                    // A client may leave at any point.
                    let _ = tls.accept(stream).map(|stream| issuer.answer(stream));
                }
            }
        });
        endpoint
    }

    /// A job that gets its tokens here.
    pub(super) fn job(&self, db: Database) -> Job {
        let options = [
            ("sasl.mechanism", "OAUTHBEARER"),
            ("sasl.oauthbearer.method", "oidc"),
            ("sasl.oauthbearer.client.id", "loader"),
            ("sasl.oauthbearer.client.secret", CLIENT_SECRET),
            ("sasl.oauthbearer.token.endpoint.url", &format!("https://{}/token", self.address)),
            ("https.ca.location", &kafka_file("authority.crt")),
        ];
        kafka_job(db, "SASL", &options)
    }

    /// While it is down, it hangs up on every caller.
    pub(super) fn set_down(&self, is_down: bool) {
        self.issuer.is_down.store(is_down, Ordering::SeqCst);
    }

    pub(super) fn issued(&self) -> Vec<String> {
        self.issuer.issued.lock().unwrap().clone()
    }
}

impl Drop for TokenEndpoint {
    fn drop(&mut self) {
        self.issuer.has_ended.store(true, Ordering::SeqCst);
        let _ = TcpStream::connect(self.address);
    }
}

impl Issuer {
    fn answer(&self, stream: impl Read + Write) -> io::Result<()> {
        let mut stream = BufReader::new(stream);
        let head: Vec<String> = (&mut stream).lines().map_while(Result::ok).take_while(|it| !it.is_empty()).collect();
        let header = |name: &str| head.iter().find_map(|line| line.strip_prefix(name));
        stream.read_exact(&mut vec![0; header("Content-Length: ").map_or(0, |length| length.parse().unwrap())])?;
        let (status, body) = if header("Authorization: Basic ") == Some(&basic_credentials()) {
            ("200 OK", json!({ "access_token": self.issue(), "token_type": "Bearer" }).to_string())
        } else {
            ("401 Unauthorized", json!({ "error": "invalid_client" }).to_string())
        };
        let headers = format!("Content-Type: application/json\r\nContent-Length: {}", body.len());
        stream.get_mut().write_all(format!("HTTP/1.1 {status}\r\n{headers}\r\n\r\n{body}").as_bytes())
    }

    fn issue(&self) -> String {
        let encode = |bytes: &[u8]| base64::encode_block(bytes).replace('+', "-").replace('/', "_").replace('=', "");
        let now = chrono::Utc::now().timestamp();
        let claims = json!({ "sub": "loader", "iss": "test", "aud": "kafka", "iat": now, "exp": now + self.seconds });
        let parts = [json!({ "alg": "RS256", "kid": "test" }), claims];
        let signed = parts.map(|part| encode(part.to_string().as_bytes())).join(".");
        let signature = Signer::new(MessageDigest::sha256(), &self.key).unwrap().sign_oneshot_to_vec(signed.as_bytes());
        let token = format!("{signed}.{}", encode(&signature.unwrap()));
        self.issued.lock().unwrap().push(token.clone());
        token
    }
}
