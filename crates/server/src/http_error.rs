//! Errors, as the API gives them.

use axum::http::StatusCode;
use axum::http::header::{ALLOW, CONTENT_TYPE, WWW_AUTHENTICATE};
use axum::response::{IntoResponse, Response};
use lineage_query::{Error, ErrorKind};
use lineage_report::json;
use schemars::JsonSchema;
use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(rename = "ErrorCode")]
pub(crate) enum Code {
    BadParameter,
    Unauthorized,
    ForbiddenHost,
    UnknownName,
    UnknownRoute,
    ReadOnly,
    MissingInput,
    RequestTooLarge,
    UrlTooLong,
    AnswerTooLarge,
    Store,
    Internal,
    Timeout,
}

#[derive(Debug, Serialize, JsonSchema)]
#[schemars(rename = "Problem")]
pub(crate) struct HttpError {
    pub code: Code,
    /// The cause and the remedy.
    message: String,
    /// For a name that does not exist, those that may have been meant.
    suggestions: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct Failure {
    error: HttpError,
}

impl Code {
    pub fn status(self) -> StatusCode {
        match self {
            Self::BadParameter => StatusCode::BAD_REQUEST,
            Self::Unauthorized => StatusCode::UNAUTHORIZED,
            Self::ForbiddenHost => StatusCode::FORBIDDEN,
            Self::UnknownName | Self::UnknownRoute => StatusCode::NOT_FOUND,
            Self::ReadOnly => StatusCode::METHOD_NOT_ALLOWED,
            Self::MissingInput => StatusCode::CONFLICT,
            Self::RequestTooLarge => StatusCode::PAYLOAD_TOO_LARGE,
            Self::UrlTooLong => StatusCode::URI_TOO_LONG,
            Self::AnswerTooLarge => StatusCode::UNPROCESSABLE_ENTITY,
            Self::Store | Self::Internal => StatusCode::INTERNAL_SERVER_ERROR,
            Self::Timeout => StatusCode::GATEWAY_TIMEOUT,
        }
    }
}

impl HttpError {
    pub fn new(code: Code, message: impl ToString) -> Self {
        Self { code, message: message.to_string(), suggestions: Vec::new() }
    }

    pub fn suggesting(self, suggestions: Vec<String>) -> Self {
        Self { suggestions, ..self }
    }
}

impl From<Error> for HttpError {
    fn from(error: Error) -> Self {
        let code = match error.kind() {
            ErrorKind::Parameter => Code::BadParameter,
            ErrorKind::Name => Code::UnknownName,
            ErrorKind::MissingInput => Code::MissingInput,
            ErrorKind::Size => Code::AnswerTooLarge,
            ErrorKind::Store => Code::Store,
            ErrorKind::Other => Code::Internal,
        };
        Self::new(code, error.in_parameters()).suggesting(error.suggestions().into())
    }
}

impl IntoResponse for HttpError {
    fn into_response(self) -> Response {
        let advice = match self.code {
            Code::Unauthorized => Some([(WWW_AUTHENTICATE, "Bearer")]),
            Code::ReadOnly => Some([(ALLOW, "GET, HEAD")]),
            _ => None,
        };
        (self.code.status(), advice, as_json(&Failure { error: self })).into_response()
    }
}

/// Responds with an answer as JSON, with its `version`.
pub(crate) fn as_json(answer: &impl Serialize) -> Response {
    let mut content = Vec::new();
    match json::write(&mut content, answer) {
        Ok(()) => ([(CONTENT_TYPE, "application/json")], content).into_response(),
        Err(_) => StatusCode::INTERNAL_SERVER_ERROR.into_response(),
    }
}
