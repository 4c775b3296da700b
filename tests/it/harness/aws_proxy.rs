//! An AWS endpoint whose answers a test gives, mostly by tampering with those of the Kinesis emulator.

use std::sync::Arc;

use axum::Router;
use axum::extract::DefaultBodyLimit;
use axum::http::{HeaderMap, StatusCode};
use chrono::{TimeDelta, Utc};
use serde_json::{Value as Json, json};
use tokio::runtime::Runtime;

use super::stream::call_kinesis;
use super::{Job, Stream};

pub(crate) struct Call {
    /// Such as `GetRecords`.
    pub action: String,
    /// A string if it is not JSON.
    pub request: Json,
    pub headers: HeaderMap,
}

impl Call {
    pub(crate) fn forward(&self) -> Reply {
        let answer = call_kinesis(&self.action, &self.request);
        answer.map_or(Reply::error(500, "InternalFailure"), |(status, body)| Reply { status, ..Reply::of(body) })
    }
}

pub(crate) struct Reply {
    pub status: u16,
    /// A string is sent as it is.
    pub body: Json,
    /// How far the service's clock is ahead.
    pub skew: TimeDelta,
}

impl Reply {
    pub(crate) fn of(body: Json) -> Self {
        Self { status: 200, body, skew: TimeDelta::zero() }
    }

    pub(crate) fn error(status: u16, code: &str) -> Self {
        Self { status, ..Self::of(json!({"__type": code, "message": "said by the proxy"})) }
    }

    /// Of a reply to `GetRecords`; none for any other.
    pub(crate) fn records(&self) -> &[Json] {
        self.body["Records"].as_array().map_or(&[], Vec::as_slice)
    }
}

pub(crate) struct AwsProxy {
    pub url: String,
    runtime: Option<Runtime>,
}

impl AwsProxy {
    pub(crate) fn start(answer: impl Fn(Call) -> Reply + Send + Sync + 'static) -> Self {
        let answer = Arc::new(answer);
        let handler = async move |headers: HeaderMap, text: String| {
            let target = headers.get("x-amz-target").and_then(|it| it.to_str().ok()?.rsplit('.').next());
            let request = serde_json::from_str(&text).unwrap_or(Json::String(text));
            let call = Call { action: target.unwrap_or_default().into(), request, headers };
            let Reply { status, body, skew } = tokio::task::spawn_blocking(move || answer(call)).await.unwrap();
            let date = (Utc::now() + skew).format("%a, %d %b %Y %T GMT").to_string();
            let body = body.as_str().map_or(body.to_string(), str::to_owned);
            (StatusCode::from_u16(status).unwrap(), [("date", date)], body)
        };
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).expect("a port is free");
        let url = format!("http://{}", listener.local_addr().unwrap());
        let router = Router::new().fallback(handler).layer(DefaultBodyLimit::disable());
        runtime.spawn(axum::serve(listener, router).into_future());
        Self { url, runtime: Some(runtime) }
    }
}

impl Drop for AwsProxy {
    fn drop(&mut self) {
        // A call to the emulator may never be answered.
        self.runtime.take().into_iter().for_each(Runtime::shutdown_background);
    }
}

impl Job<Stream> {
    /// From now on the job reaches Kinesis through `answer`, for as long as the result is kept.
    #[must_use]
    pub(crate) fn intercept(&mut self, answer: impl Fn(Call) -> Reply + Send + Sync + 'static) -> AwsProxy {
        let proxy = AwsProxy::start(answer);
        self.set("kinesis.input.endpoint_url", &*proxy.url);
        proxy
    }
}
