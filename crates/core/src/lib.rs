//! The vocabulary that every other crate speaks. It parses no input and renders no output.

mod bi;
mod bindings;
mod builds;
pub mod cancel;
mod code;
pub mod cost;
pub mod csv_headings;
mod ddl_options;
mod definition;
mod diagnostic;
mod dialect;
mod digest;
mod effect;
mod export;
pub mod files;
pub mod history;
mod ids;
mod input_file;
mod interned;
mod json_names;
mod kept_column;
mod key;
mod key_path;
pub mod limits;
mod lineage;
mod mark;
mod mention;
mod node;
mod query_summary;
mod rendering;
mod role;
mod suggest;
mod system_tables;
mod table_index;
mod table_name;
mod tables;
mod templates;
pub mod text;
pub mod usage;
mod validate;

// Each of these is one pointer wide, which counts where there are a million columns.
pub use arcstr::ArcStr;
pub use thin_vec::ThinVec;

pub use bi::{BiTool, Breakage, BreakageCause, Declaration, EXTENDED_TAG, FAILS_TO_REFRESH, Visit};
pub use bindings::Bindings;
pub use builds::Builds;
pub use code::{Binding, Code, Piece};
pub use ddl_options::DdlOptions;
pub use definition::{
    BuildSettings, DeclaredColumn, Definition, KeepSetting, Logic, Macro, Project, ProjectKind,
    UnitTestRows,
};
pub use diagnostic::{Diagnostic, DiagnosticCode, Excerpt, Severity, Span};
pub use dialect::{Dialect, DialectTraits, StringSyntax};
pub use digest::digest;
pub use effect::{Caveat, Effect, ManualReason};
pub use export::{EXPORT_MARK, ExportedProject};
pub use ids::{ColumnId, EdgeId, NodeId};
pub use input_file::InputFile;
pub use interned::{Interned, Pool};
pub use json_names::read_json;
pub use kept_column::{KeepReason, KeptColumn};
pub use key::{FilterValue, KeyEdge, KeyFlow, joined_key, key_within};
pub use key_path::{KeyPath, typed_key};
pub use lineage::{Column, Dependency, Edge, Lineage, LineageRows, Neighbourhood, StatusCounts};
pub use mark::{Mark, MarkKind};
pub use mention::{Mention, short_hash};
pub use node::{Node, NodeInfo, NodeKind, Status};
pub use query_summary::{ColumnSummary, QuerySummary};
pub use rendering::{AskedTable, Branch, BranchKind, RenderStatus, Rendering, UNKNOWN};
pub use role::{Mask, Role, Subtype};
/// Gives an enum's `VARIANTS`, as they are spelled in JSON, in the store and on the command line.
pub use strum::VariantNames;
pub use suggest::{did_you_mean, likely_name, nearest};
pub use table_index::TableIndex;
pub use table_name::{NamePart, TableName};
pub use tables::Tables;
pub use templates::{MacroDefinition, Referable, Template, Templates, Var};
pub use validate::Inconsistency;

/// A callback that is told, from any thread, how much is done and how much there is to do.
pub type Progress<'a> = &'a (dyn Fn(usize, usize) + Sync);

/// Why stored data could not be loaded, for crates that know nothing of the store.
pub type LoadError = Box<dyn std::error::Error + Send + Sync>;

/// An observer is told how far a long job has got, from any thread.
pub trait Observer: Sync {
    fn stage(&self, name: &'static str);
    fn count(&self, done: usize, total: usize);
}
