//! The explorer: as a page that asks the API, and as one file that has its answers inside.

use std::io::Write;
use std::sync::LazyLock;

use axum::Router;
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE};
use axum::response::Html;
use axum::routing::get;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use flate2::Compression;
use flate2::write::GzEncoder;
use lineage_query::questions::every_node;
use lineage_query::{Destination, Endpoint, ErrorKind, Format, Session};
use maud::{DOCTYPE, Markup, PreEscaped, html};
use sha2::{Digest, Sha256};

use crate::ServerError;

const SCRIPT: &str = include_str!(concat!(env!("OUT_DIR"), "/app.js"));
const STYLE: &str = include_str!(concat!(env!("OUT_DIR"), "/app.css"));
pub const HAS_EXPLORER: bool = !SCRIPT.is_empty();

/// The layout runs in a worker that the script makes from its own text.
pub(crate) const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; \
    connect-src 'self'; img-src 'self' data:; font-src data:; worker-src blob:; base-uri 'none'; \
    form-action 'none'; frame-ancestors 'none'";
const ICON: &str = "data:image/svg+xml,%3Csvg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 32 32'%3E\
    %3Crect width='32' height='32' rx='8' fill='%234f46e5'/%3E%3Cpath d='M8 16c9 0 7-7 16-7M8 16c9 0 7 7 16 7' \
    fill='none' stroke='%23fff' stroke-width='3.5' stroke-linecap='round'/%3E%3C/svg%3E";
/// What the static page has of the API, beside its nodes.
const CARRIED: [(&str, Format); 7] = [
    ("overview", Format::Json),
    ("catalog", Format::Json),
    ("broken", Format::Json),
    ("check", Format::Json),
    ("stale", Format::Json),
    ("stale", Format::Csv),
    ("stale", Format::Markdown),
];

fn document(head: Markup, body: Markup) -> String {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                (head)
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta name="color-scheme" content="light dark";
                link rel="icon" href=(ICON);
                title { "lineage" }
            }
            body { div #root {} noscript { "The explorer needs JavaScript." } (body) }
        }
    };
    page.into_string() + "\n"
}

fn hash(text: &str) -> String {
    STANDARD.encode(Sha256::digest(text))
}

/// Its links are relative, so a proxy may serve it under any path.
static SERVED: LazyLock<String> = LazyLock::new(|| {
    if !HAS_EXPLORER {
        return document(
            html! {},
            html! { p { "The API works, but " (ServerError::NoExplorer) "." } },
        );
    }
    let version = |text| hash(text).replace(|it: char| !it.is_ascii_alphanumeric(), "");
    document(
        html! { link rel="stylesheet" href={ "assets/app.css?" (version(STYLE)) }; },
        html! { script src={ "assets/app.js?" (version(SCRIPT)) } {} },
    )
});

pub(crate) fn routes<S: Clone + Send + Sync + 'static>() -> Router<S> {
    let asset = |media_type: &'static str, content: &'static str| {
        get(async move || {
            ([(CONTENT_TYPE, media_type), (CACHE_CONTROL, "max-age=31536000, immutable")], content)
        })
    };
    Router::new()
        .route("/", get(async || Html(SERVED.as_str())))
        .route("/assets/app.js", asset("text/javascript; charset=utf-8", SCRIPT))
        .route("/assets/app.css", asset("text/css; charset=utf-8", STYLE))
}

/// One page that asks nothing of any server. Its data is in base64, so no name can end an element.
pub fn static_site(session: &Session) -> Result<String, ServerError> {
    if !HAS_EXPLORER {
        return Err(ServerError::NoExplorer);
    }
    let mut answers = Vec::new();
    let mut carry = |name: &str, json: &[u8]| {
        let mut packed = GzEncoder::new(Vec::new(), Compression::new(4));
        packed.write_all(json)?;
        let text = STANDARD.encode(packed.finish()?);
        answers.push(html! { script type="application/gzip" data-answer=(name) { (text) } });
        Ok(())
    };
    for (name, format) in CARRIED {
        let (Some(endpoint), mut text) = (Endpoint::called(name), Vec::new()) else { continue };
        match endpoint.ask(session, &[], Destination::Stream(format, &mut text)) {
            Ok(_) if format == Format::Json => carry(name, &text)?,
            Ok(_) => carry(&format!("{name}.{format}"), &text)?,
            Err(error) if error.kind() == ErrorKind::MissingInput => {}
            Err(error) => return Err(error.into()),
        }
    }
    every_node(session, |part| carry("nodes", part))?;
    // Either would change how the element's end is found. In JavaScript they occur only in strings.
    let script = SCRIPT.replace("</script", r"<\/script").replace("<!--", r"\x3C!--");
    let policy = format!(
        "default-src 'none'; script-src 'sha256-{}'; style-src 'sha256-{}'; img-src data:; \
         font-src data:; worker-src blob:; base-uri 'none'; form-action 'none'",
        hash(&script),
        hash(STYLE)
    );
    Ok(document(
        html! { meta http-equiv="Content-Security-Policy" content=(policy); style { (PreEscaped(STYLE)) } },
        html! { @for answer in answers { (answer) } script { (PreEscaped(script)) } },
    ))
}
