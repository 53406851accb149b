//! Column lineage of SQL text. It knows nothing of dbt, files or the store.
//!
//! [`resolve`] takes a query or script and a [`Catalog`], and gives a [`Resolution`]: what each output
//! column depends on, what decides the rows, and any diagnostics. [`outline`] says
//! what a file declares and writes, without a catalog. [`reads`] says what a logged statement reads.

mod built_ins;
mod capabilities;
mod catalog;
mod column_tree;
mod ddl_catalog;
mod default_names;
pub mod derivation;
mod dialects;
mod fingerprint;
mod function_kinds;
mod function_types;
mod large_sql;
mod lexeme;
mod name;
mod naming;
mod node_schema;
mod outline;
pub mod predicate;
mod reads;
mod resolution;
mod resolve;
mod resolved_node;
mod scalar;
mod summary;
mod syntax;
mod type_text;
mod types;
mod typing;

pub use catalog::{Catalog, Schema, Table};
pub use column_tree::ColumnTree;
pub use ddl_catalog::{DdlCatalog, NamedTypes};
pub use dialects::{case_matters, is_built_in, stored_name};
pub use fingerprint::{Fingerprint, Fingerprints, Identities, Unchanged};
pub use lexeme::{Lexeme, lexemes};
pub use name::Name;
pub use naming::{Namer, Naming, Reference, Star, UsingKey};
pub use outline::{
    ColumnChange, Outline, Part, PartKind, TableHeader, outline, spelled_words, words,
};
pub use reads::reads;
pub use resolution::{
    Certainty, FilterValue, Goal, OpenColumns, Output, OutputColumn, Reads, Resolution,
    SqlDiagnostic, TableRead, Use,
};
pub use resolve::{resolve, resolve_derivation, resolve_fingerprints, resolve_names};
pub use resolved_node::ResolvedNode;
pub use scalar::{Family, Scalar};
pub use summary::summarize;
pub use types::{Field, Type};
