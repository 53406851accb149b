use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, IntoStaticStr, VariantNames};

/// A range of bytes in a node's SQL.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[derive(Serialize, Deserialize)]
pub struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    pub fn new(start: usize, end: usize) -> Self {
        let clamp = |offset| u32::try_from(offset).unwrap_or(u32::MAX);
        Self { start: clamp(start), end: clamp(end) }
    }

    /// The smallest span that holds both.
    pub fn to(self, other: Self) -> Self {
        Self { start: self.start.min(other.start), end: self.end.max(other.end) }
    }

    /// The spanned text, or nothing if the span does not fit it.
    pub fn of(self, text: &str) -> &str {
        text.get(self.start as usize..self.end as usize).unwrap_or_default()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[derive(Serialize, Deserialize, Display, EnumString, IntoStaticStr, VariantNames)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case", const_into_str)]
pub enum Severity {
    Error,
    Warning,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[derive(Serialize, Deserialize, Display, EnumString, IntoStaticStr, VariantNames)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case", const_into_str)]
pub enum DiagnosticCode {
    SyntaxError,
    UnrenderedJinja,
    UnsupportedSyntax,
    TooComplex,
    NoQuery,
    UnknownColumn,
    AmbiguousColumn,
    ColumnCount,
    /// A name could belong to several tables whose columns are not known.
    UncertainColumn,
    /// A star or a whole row reads a table whose columns are not known.
    UnknownSchema,
    /// The output's columns depend on the data, as with a PIVOT that lists no values.
    DynamicColumns,
    UnknownTable,
    DuplicateColumn,
    DuplicateNode,
    SchemaDrift,
    NotCompiled,
    /// dbt did not compile a template, and we could not render it.
    TemplateError,
    /// A value that only the warehouse or the environment knows decides names in a template's SQL.
    UnknownValue,
    /// dbt compiled a template while the tables that it asks about were missing or out of date.
    UnbuiltParents,
    /// The SQL is from an earlier compile, and what its template works from has changed since.
    OutdatedSql,
    NotSql,
    /// A dbt hook uses tables, and dbt does not compile hooks into the manifest.
    UnreadHook,
    /// A view or a routine may read tables that its text does not name, as through dynamic SQL.
    HiddenReads,
    Cycle,
    MissingInclude,
    /// A dashboard's field may be in a file that could not be parsed.
    UnknownField,
    /// A refinement of something that its model does not declare, or has made final.
    UnusedRefinement,
}

impl DiagnosticCode {
    /// An error is SQL that we, or the warehouse, cannot make sense of.
    pub fn severity(self) -> Severity {
        match self {
            Self::SyntaxError
            | Self::UnrenderedJinja
            | Self::UnsupportedSyntax
            | Self::TooComplex
            | Self::NoQuery
            | Self::UnknownColumn
            | Self::AmbiguousColumn
            | Self::ColumnCount => Severity::Error,
            Self::UncertainColumn
            | Self::UnknownSchema
            | Self::DynamicColumns
            | Self::UnknownTable
            | Self::DuplicateColumn
            | Self::DuplicateNode
            | Self::SchemaDrift
            | Self::NotCompiled
            | Self::TemplateError
            | Self::UnknownValue
            | Self::UnbuiltParents
            | Self::OutdatedSql
            | Self::NotSql
            | Self::UnreadHook
            | Self::HiddenReads
            | Self::MissingInclude
            | Self::UnknownField
            | Self::UnusedRefinement
            | Self::Cycle => Severity::Warning,
        }
    }

    /// Whether lineage may be missing where this is reported, so that the node is not `resolved`.
    pub fn is_gap(self) -> bool {
        !matches!(
            self,
            Self::UnknownTable
                | Self::DuplicateColumn
                | Self::DuplicateNode
                | Self::SchemaDrift
                | Self::UnbuiltParents
                | Self::Cycle
                | Self::UnusedRefinement
        )
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Diagnostic {
    pub code: DiagnosticCode,
    /// The cause and, where there is one, the remedy.
    pub message: String,
    pub file: Option<String>,
    pub excerpt: Option<Excerpt>,
}

/// A place in a file, with enough of its line to show it without opening the file.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Excerpt {
    /// Lines are counted from 1.
    pub line: u32,
    /// Columns are counted in characters, from 1.
    pub column: u32,
    /// The line, cut around the place if it is very long.
    pub text: String,
    /// The bytes of `text` to underline.
    pub highlight: Span,
}
