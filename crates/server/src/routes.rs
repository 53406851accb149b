//! What is served where, and what every request goes through.

use std::sync::Arc;
use std::time::Instant;

use axum::Router;
use axum::extract::rejection::PathRejection;
use axum::extract::{MatchedPath, Path, Request, State};
use axum::http::header::{
    CACHE_CONTROL, CONTENT_SECURITY_POLICY, CONTENT_TYPE, REFERRER_POLICY, X_CONTENT_TYPE_OPTIONS,
};
use axum::http::{HeaderValue, Method, Uri};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use hyper::body::Body as _;
use lineage_core::nearest;
use lineage_query::ENDPOINTS;
use tower_http::CompressionLevel;
use tower_http::compression::CompressionLayer;
use tower_http::compression::predicate::{NotForContentType, Predicate, SizeAbove};

use crate::api::{self, path_of, status};
use crate::http_error::{Code, HttpError, as_json};
use crate::shared::Shared;
use crate::{openapi, page};

/// Both are counted in bytes.
const LONGEST_URL: usize = 8 << 10;
const SMALLEST_COMPRESSED: u16 = 1024;

pub(crate) fn all(shared: &Arc<Shared>) -> Router {
    let document = async || ([(CONTENT_TYPE, "application/json")], openapi::document());
    let mut router = Router::new()
        .route("/healthz", get(async || as_json(&serde_json::json!({"status": "ok"}))))
        .route("/metrics", get(metrics))
        .route("/api/openapi.json", get(document))
        .route("/api/v1/status", get(status))
        .merge(page::routes());
    for endpoint in &ENDPOINTS {
        let answer = async move |State(shared),
                                 id: Result<Option<Path<String>>, PathRejection>,
                                 uri: Uri| {
            let id = id.map_err(|cause| HttpError::new(Code::BadParameter, cause.body_text()))?;
            let query =
                form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes()).into_owned();
            let parameters = query.chain(id.map(|Path(it)| ("id".into(), it))).collect();
            api::answer(shared, endpoint, parameters).await
        };
        // The id of a BI project's file has slashes.
        router = router.route(&path_of(endpoint).replace("{id}", "{*id}"), get(answer));
    }
    let is_worth_it = SizeAbove::new(SMALLEST_COMPRESSED.into()).and(NotForContentType::IMAGES);
    router
        .fallback(unknown_route)
        .layer(middleware::from_fn_with_state(Arc::clone(shared), guard))
        .layer(
            CompressionLayer::new().quality(CompressionLevel::Fastest).compress_when(is_worth_it),
        )
        .with_state(Arc::clone(shared))
}

async fn metrics(State(it): State<Arc<Shared>>) -> Response {
    it.metrics.exposition(&it.current, &it.lanes, it.config.schedule.as_ref())
}

async fn unknown_route(uri: Uri) -> HttpError {
    let paths: Vec<String> = ENDPOINTS.iter().map(path_of).collect();
    let near = nearest(uri.path(), paths.iter().map(String::as_str));
    let message = format!("there is nothing at {}; /api/openapi.json lists the routes", uri.path());
    HttpError::new(Code::UnknownRoute, message)
        .suggesting(near.into_iter().map(Into::into).collect())
}

async fn guard(State(shared): State<Arc<Shared>>, request: Request, next: Next) -> Response {
    let (start, route) = (Instant::now(), request.extensions().get::<MatchedPath>().cloned());
    let mut response = match screen(&shared, &request) {
        Ok(()) => next.run(request).await,
        Err(error) => error.into_response(),
    };
    let headers = response.headers_mut();
    headers.insert(CONTENT_SECURITY_POLICY, HeaderValue::from_static(page::POLICY));
    headers.insert(X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    headers.insert(REFERRER_POLICY, HeaderValue::from_static("no-referrer"));
    headers.entry(CACHE_CONTROL).or_insert(HeaderValue::from_static("no-store"));
    let route = route.as_ref().map_or("other", MatchedPath::as_str);
    shared.metrics.count_request(route, response.status().as_u16(), start.elapsed());
    response
}

fn screen(shared: &Shared, request: &Request) -> Result<(), HttpError> {
    let (access, uri) = (&shared.config.access, request.uri());
    access.check_host(request.headers())?;
    // The page has nothing of the store, and has to load in order to ask for the token.
    if !matches!(uri.path(), "/" | "/healthz") && !uri.path().starts_with("/assets/") {
        access.check_token(request.headers())?;
    }
    if !matches!(*request.method(), Method::GET | Method::HEAD) {
        Err(HttpError::new(Code::ReadOnly, "the API is read-only; use GET"))
    } else if !request.body().is_end_stream() {
        let message = "a request must not have a body; put parameters in its URL";
        Err(HttpError::new(Code::RequestTooLarge, message))
    } else if uri.path_and_query().is_some_and(|it| it.as_str().len() > LONGEST_URL) {
        Err(HttpError::new(Code::UrlTooLong, format!("a URL can have at most {LONGEST_URL} bytes")))
    } else {
        Ok(())
    }
}
