//! The vocabulary that every other crate speaks. It knows no input or output format.

mod definition;
mod diagnostic;
mod dialect;
mod lineage;
mod node;
mod query_summary;
mod role;
mod suggest;
mod table_name;
pub mod text;
mod validate;
mod words;

pub use definition::{
    Binding, Code, DeclaredColumn, Definition, InputFile, Logic, Piece, Project, ProjectKind,
};
pub use diagnostic::{Diagnostic, DiagnosticCode, Excerpt, Severity, Span};
pub use dialect::Dialect;
pub use lineage::{Column, ColumnId, Dependency, Edge, Lineage, NodeId, StatusCounts};
pub use node::{Node, NodeInfo, NodeKind, Status};
pub use query_summary::{ColumnSummary, QuerySummary};
pub use role::{Role, Subtype};
pub use suggest::{did_you_mean, nearest};
pub use table_name::TableName;
pub use validate::Inconsistency;
pub use words::UnknownWord;
