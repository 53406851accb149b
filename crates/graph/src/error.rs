/// A question that cannot be answered as it was asked.
///
/// A `hint` is empty, or ends the message with near names or a remedy.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum QueryError {
    #[error("nothing is selected; name a model, as in `-m orders+`")]
    EmptySelection,
    #[error("cannot read the selector `{selector}`: {problem}")]
    Syntax { selector: String, problem: &'static str },
    #[error("`{method}:` is not a selector method{hint}")]
    UnknownMethod { method: String, hint: String },
    #[error(
        "`{selector}` is not supported, because {reason}; \
         list its nodes with `dbt ls` and pass their names instead"
    )]
    Unsupported { selector: String, reason: &'static str },
    #[error("no {sought} matches `{value}`{hint}")]
    NoMatch { sought: &'static str, value: String, hint: String, near: Vec<String> },
    #[error("there is no column `{column}` in {place}{hint}")]
    UnknownColumn { column: String, place: String, hint: String, near: Vec<String> },
    /// The column may exist all the same.
    #[error("`{column}` is not among the known columns of {place}, but there may be others{hint}")]
    UnlistedColumn { column: String, place: String, hint: String, near: Vec<String> },
    #[error("no SQL in the projects names the key `{key}` inside `{holder}`{hint}")]
    UnnamedKey { key: String, holder: String, hint: String, near: Vec<String> },
    #[error(
        "`{column}` could be `{}` in `{node}`; type it with the same letter case",
        .candidates.join("` or `")
    )]
    AmbiguousColumn { column: String, node: String, candidates: Vec<String> },
}

impl QueryError {
    /// What may have been meant, if it is a name that was not found.
    pub fn near_names(&self) -> Option<&[String]> {
        match self {
            Self::NoMatch { near, .. }
            | Self::UnknownColumn { near, .. }
            | Self::UnnamedKey { near, .. }
            | Self::UnlistedColumn { near, .. } => Some(near),
            _ => None,
        }
    }
}
