//! Serves metrics and health to anyone, and the page, which shows users' data, to loopback alone.
//!
//! It has a thread of its own, and holds a bounded number of connections for a bounded time, so no
//! client can slow the load or use up its file descriptors.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use axum::extract::{Request, State};
use axum::http::{HeaderValue, StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Extension, Json, Router};
use hyper_util::rt::{TokioExecutor, TokioIo};
use hyper_util::server::conn::auto;
use hyper_util::service::TowerToHyperService;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;

use super::monitor::Monitor;
use super::phase::Phase;
use super::{door, metrics};
use crate::model::{Error, Result};

const MOST_CONNECTIONS: usize = 100;
const LONGEST_CONNECTION: Duration = Duration::from_secs(40);

const FILES: [(&str, &str, &str); 5] = [
    ("/", "text/html; charset=utf-8", include_str!("page/index.html")),
    ("/page.css", "text/css; charset=utf-8", include_str!("page/page.css")),
    ("/page.js", SCRIPT, include_str!("page/page.js")),
    ("/charts.js", SCRIPT, include_str!("page/charts.js")),
    ("/text.js", SCRIPT, include_str!("page/text.js")),
];
const SCRIPT: &str = "text/javascript; charset=utf-8";
const PAGE_HEADERS: [(&str, &str); 4] = [
    (
        "content-security-policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; \
        base-uri 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'",
    ),
    ("x-content-type-options", "nosniff"),
    ("cross-origin-resource-policy", "same-origin"),
    ("cache-control", "no-store"),
];

/// Serves until the process ends.
pub(super) fn start(address: SocketAddr, monitor: Arc<Monitor>) -> Result<()> {
    let begin = || -> io::Result<SocketAddr> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let listener = runtime.block_on(TcpListener::bind(address))?;
        let bound = listener.local_addr()?;
        thread::Builder::new()
            .name("server".into())
            .spawn(move || runtime.block_on(serve(listener, routes(monitor))))?;
        Ok(bound)
    };
    let address = begin().map_err(|error| {
        Error::config(format!("cannot listen on {address}: {error}; give --listen another address"))
    })?;
    tracing::info!(%address, "listening on http://{address}");
    Ok(())
}

async fn serve(listener: TcpListener, routes: Router) {
    let places = Arc::new(Semaphore::new(MOST_CONNECTIONS));
    while let Ok(place) = places.clone().acquire_owned().await {
        let Ok((stream, client)) = listener.accept().await else {
            tokio::time::sleep(Duration::from_millis(100)).await;
            continue;
        };
        let conversation = converse(stream, client, routes.clone());
        tokio::spawn(async move {
            conversation.await;
            drop(place);
        });
    }
}

async fn converse(stream: TcpStream, client: SocketAddr, routes: Router) {
    let service = TowerToHyperService::new(routes.layer(Extension(client)));
    let mut http = auto::Builder::new(TokioExecutor::new()).http1_only();
    http.http1().keep_alive(false);
    let _ = tokio::time::timeout(LONGEST_CONNECTION, http.serve_connection(TokioIo::new(stream), service)).await;
}

type Shared = State<Arc<Monitor>>;

fn routes(monitor: Arc<Monitor>) -> Router {
    let files = FILES.into_iter().fold(Router::new(), |routes, (path, kind, text)| {
        routes.route(path, get(async move || ([(header::CONTENT_TYPE, kind)], text)))
    });
    files
        .route("/api/status", get(async |State(monitor): Shared| Json(monitor.for_page())))
        .route("/api/stats", get(stats))
        .route_layer(middleware::from_fn(guard))
        .route("/metrics", get(metrics))
        .route("/healthz", get(async || "ok\n"))
        .route("/readyz", get(readiness))
        .with_state(monitor)
}

async fn guard(Extension(client): Extension<SocketAddr>, request: Request, next: Next) -> Response {
    let host = request.headers().get(header::HOST).and_then(|host| host.to_str().ok());
    if !door::may_see_data(client.ip(), host.unwrap_or_default()) {
        let remedy = "The page shows data, so it answers only on localhost. From elsewhere, use an SSH tunnel.\n";
        return (StatusCode::FORBIDDEN, remedy).into_response();
    }
    let mut response = next.run(request).await;
    for (name, value) in PAGE_HEADERS {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}

async fn metrics(State(monitor): Shared) -> impl IntoResponse {
    ([(header::CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")], metrics::encode(&monitor))
}

async fn readiness(State(monitor): Shared) -> impl IntoResponse {
    let phase = monitor.read().state;
    let code = if phase == Phase::Loading { StatusCode::OK } else { StatusCode::SERVICE_UNAVAILABLE };
    (code, format!("{}\n", phase.name()))
}

async fn stats(State(monitor): Shared) -> Response {
    match monitor.stats.get().await {
        Ok(json) => ([(header::CONTENT_TYPE, "application/json")], json).into_response(),
        Err(problem) => (StatusCode::SERVICE_UNAVAILABLE, problem).into_response(),
    }
}

#[cfg(test)]
mod tests {
    use std::io::{Read, Write};

    use super::*;
    use crate::config::Job;

    /// The status code that a client of that address gets. The connection itself is over loopback.
    fn answer(client: &str, path: &str) -> String {
        let job = Job::read(concat!(env!("CARGO_MANIFEST_DIR"), "/configs/by_name.toml").as_ref()).unwrap();
        let routes = routes(Arc::new(Monitor::new(job.into(), Arc::default(), Arc::default())));
        let runtime = tokio::runtime::Runtime::new().unwrap();
        let listener = runtime.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
        let mut stream = std::net::TcpStream::connect(listener.local_addr().unwrap()).unwrap();
        runtime.spawn(converse(runtime.block_on(listener.accept()).unwrap().0, client.parse().unwrap(), routes));
        write!(stream, "GET {path} HTTP/1.1\r\nHost: localhost\r\nX-Forwarded-For: 127.0.0.1\r\n\r\n").unwrap();
        let mut text = String::new();
        stream.read_to_string(&mut text).unwrap();
        text.split(' ').nth(1).unwrap().to_owned()
    }

    #[test]
    fn a_client_from_elsewhere_gets_metrics_and_health_but_no_data() {
        for client in ["192.0.2.7:5000", "[2001:db8::1]:5000", "[::ffff:192.0.2.7]:5000"] {
            let paths = ["/", "/page.js", "/api/status", "/api/stats", "/metrics", "/healthz", "/readyz"];
            assert_eq!(paths.map(|path| answer(client, path)), ["403", "403", "403", "403", "200", "200", "503"]);
        }
        for client in ["127.0.0.1:5000", "[::1]:5000", "[::ffff:127.0.0.1]:5000"] {
            assert_eq!(answer(client, "/api/status"), "200");
        }
    }
}
