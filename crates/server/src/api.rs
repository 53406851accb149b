//! Answers one request to `/api/v1/`, from one snapshot.

use std::sync::Arc;

use axum::extract::State;
use axum::http::header::{CONTENT_DISPOSITION, CONTENT_TYPE};
use axum::response::{IntoResponse, Response};
use lineage_query::{Destination, Endpoint, Error, ErrorKind, Format, MOST_ITEMS, Page, PagedText};
use schemars::JsonSchema;
use serde::Serialize;

use crate::current::{Rendered, Served};
use crate::http_error::{Code, HttpError, as_json};
use crate::lanes::Lane;
use crate::schedule::ScheduleStatus;
use crate::shared::Shared;

/// How the server is doing.
#[derive(Serialize, JsonSchema)]
pub(crate) struct Status {
    /// The one that is served.
    snapshot: u64,
    /// Why a newer one is not.
    store_problem: Option<String>,
    schedule: Option<ScheduleStatus>,
    needs_token: bool,
    anonymizes_users: bool,
}

/// The endpoint's path, as OpenAPI writes it.
pub(crate) fn path_of(endpoint: &Endpoint) -> String {
    format!("/api/v1/{}{}", endpoint.name, if endpoint.name == "nodes" { "/{id}" } else { "" })
}

pub(crate) async fn status(State(shared): State<Arc<Shared>>) -> Response {
    let session = &shared.current.newest().session;
    as_json(&Status {
        snapshot: session.snapshot.id(),
        store_problem: shared.current.load_error(),
        schedule: shared.config.schedule.as_ref().map(|it| it.status()),
        needs_token: shared.config.access.needs_token(),
        anonymizes_users: session.options.anonymizes,
    })
}

struct Request {
    endpoint: &'static Endpoint,
    at: Option<String>,
    format: Format,
    page: Page,
    /// The question's own.
    parameters: Vec<(String, String)>,
}

impl Request {
    fn new(endpoint: &'static Endpoint, given: Vec<(String, String)>) -> Result<Self, HttpError> {
        let (mut at, mut format, mut page) = (None, Format::Json, Page::default());
        let mut parameters = Vec::new();
        for (name, value) in given {
            let wrong = |wanted: &str| {
                let message = format!("`{name}` must be {wanted}, not `{value}`");
                HttpError::new(Code::BadParameter, message)
            };
            match &*name {
                "at" => at = Some(value),
                "format" => {
                    let formats = (endpoint.formats)();
                    let names = Vec::from_iter(formats.iter().map(Format::to_string)).join(", ");
                    let found = value.parse().ok().filter(|it| formats.contains(it));
                    format = found.ok_or_else(|| wrong(&format!("one of {names}")))?;
                }
                "offset" if endpoint.is_paged => {
                    page.offset = Some(value.parse().map_err(|_| wrong("a whole number"))?);
                }
                "limit" if endpoint.is_paged => {
                    let limit = value.parse().ok().filter(|it| (1..=MOST_ITEMS).contains(it));
                    page.limit =
                        Some(limit.ok_or_else(|| wrong(&format!("from 1 to {MOST_ITEMS}")))?);
                }
                _ => parameters.push((name, value)),
            }
        }
        if format != Format::Json && page.offset.or(page.limit).is_some() {
            return Err(HttpError::new(
                Code::BadParameter,
                "`limit` and `offset` work only with the JSON format",
            ));
        }
        Ok(Self { endpoint, at, format, page, parameters })
    }

    fn is_paged(&self) -> bool {
        self.endpoint.is_paged && self.format == Format::Json
    }

    fn lane(&self) -> Lane {
        let is_drawn = matches!(self.format, Format::Svg | Format::Png | Format::Html);
        match self.endpoint.name {
            _ if self.endpoint.is_slow || self.at.is_some() || is_drawn => Lane::Slow,
            "lineage" | "canvas" => Lane::Trace,
            _ => Lane::Quick,
        }
    }

    fn answer(&self, shared: &Shared) -> Result<Response, Error> {
        let served = || {
            self.at.as_ref().map_or_else(|| Ok(shared.current.newest()), |it| shared.current.at(it))
        };
        match self.answer_from(&*served()?) {
            // A prune may have taken the files of a snapshot that has just been replaced.
            Err(error) if error.kind() == ErrorKind::Store => {
                shared.current.refresh(shared.config.log);
                self.answer_from(&*served()?)
            }
            answer => answer,
        }
    }

    fn answer_from(&self, served: &Served) -> Result<Response, Error> {
        let Self { endpoint, format, parameters, .. } = self;
        let ask = |wanted| {
            let (mut whole, mut paged) = (Vec::new(), PagedText::new(wanted));
            let destination = match self.is_paged() {
                true => Destination::PagedText(&mut paged),
                false => Destination::Stream(*format, &mut whole),
            };
            let has_findings = endpoint.ask(&served.session, parameters, destination)?.has_findings;
            Ok(Rendered { whole, paged, has_findings })
        };
        // `impact` also looks at people's files, and `stale` says how old the logs are today.
        let answer = if endpoint.is_slow && endpoint.name != "impact" {
            let today = jiff::Timestamp::now().strftime("%F");
            // Most callers stop at the first page, and the others go on to the last.
            let wanted =
                0..if self.page.items().end <= MOST_ITEMS { MOST_ITEMS } else { usize::MAX };
            let key = format!("{} {format} {parameters:?} {wanted:?} {today}", endpoint.name);
            served.remembering(key, || ask(wanted))?
        } else {
            ask(self.page.items())?.into()
        };
        let has_findings = answer.has_findings;
        let content = match format {
            _ if self.is_paged() => answer.paged.page(self.page)?,
            Format::Text => anstream::adapter::strip_bytes(&answer.whole).into_vec(),
            _ => Arc::try_unwrap(answer).map_or_else(|it| it.whole.clone(), |it| it.whole),
        };
        // These have styles of their own, which our policy would block.
        let is_document = matches!(format, Format::Html | Format::Svg);
        let download = is_document.then(|| {
            [(CONTENT_DISPOSITION, format!("attachment; filename=\"{}.{format}\"", endpoint.name))]
        });
        let snapshot = served.session.snapshot.id().to_string();
        let own = [("lineage-snapshot", snapshot), ("lineage-findings", has_findings.to_string())];
        Ok(([(CONTENT_TYPE, format.media_type())], own, download, content).into_response())
    }
}

pub(crate) async fn answer(
    shared: Arc<Shared>,
    endpoint: &'static Endpoint,
    parameters: Vec<(String, String)>,
) -> Result<Response, HttpError> {
    let (request, timeout) = (Request::new(endpoint, parameters)?, shared.config.timeout);
    let (lane, own) = (request.lane(), Arc::clone(&shared));
    let work = shared.lanes.run(lane, move || request.answer(&own));
    match tokio::time::timeout(timeout, work).await {
        Ok(Some(answer)) => Ok(answer?),
        Ok(None) => {
            Err(HttpError::new(Code::Internal, "this is a bug in lineage; please report it"))
        }
        Err(_) => {
            let advice = "ask for less, or ask whoever runs the server for a longer timeout";
            let message = format!("there was no answer in {} s; {advice}", timeout.as_secs());
            Err(HttpError::new(Code::Timeout, message))
        }
    }
}
