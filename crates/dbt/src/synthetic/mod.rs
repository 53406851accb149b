//! SQL that says what a project's settings do, so that the resolver does all the column work.
//!
//! The resolver takes a function that it does not know to read all its arguments. Users see these
//! expressions, so the functions are named after the settings.

mod function;
mod generic_test;
mod metric;
mod old_metric;
mod semantic_model;
mod snapshot;
mod syntax;
mod time_spine;

use std::sync::Arc;

use lineage_core::{Binding, Code, Piece, TableName};

use crate::nodes::Node;
use crate::{bindings, info};
pub(crate) use function::function;
pub use generic_test::{TestArgument, test_argument};
pub(crate) use generic_test::{generic_test, is_well_known};
pub(crate) use metric::{metric, saved_query};
pub(crate) use semantic_model::SemanticLayer;
pub(crate) use snapshot::{snapshot, yaml_snapshot_query};
pub(crate) use time_spine::{time_spine, time_spine_columns};

/// The nodes that a synthetic query reads.
#[derive(Default)]
struct Tables(Vec<Binding>);

impl Tables {
    /// What to write after FROM. A node with no plain table name gets an invented one.
    fn name(&mut self, node: &Node) -> String {
        let known = self.0.iter().find(|binding| binding.node == node.id);
        if let Some(sql) = node.relation.as_ref().and_then(|relation| relation.sql.clone()) {
            if known.is_none() {
                self.0.extend(bindings::of_table(node));
            }
            return sql;
        }
        if let Some(binding) = known {
            return binding.name.to_string();
        }
        let label = info::label(node.raw).replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        let mut name = format!("{}__{label}", node.kind);
        while self.0.iter().any(|binding| binding.name.table().eq_ignore_ascii_case(&name)) {
            name.push('_');
        }
        self.0.push(Binding {
            name: TableName::new([&name]),
            node: node.id.into(),
            inlined: false,
        });
        name
    }

    fn into_code(self, sql: String) -> Code {
        Code { bindings: self.0.into(), ..Code::synthetic(sql) }
    }
}

/// Drops a final semicolon, so that the SQL can stand in parentheses.
fn trim_end(code: &mut Code) {
    let end = code.sql.trim_end_matches(|last: char| last == ';' || last.is_whitespace()).len();
    Arc::make_mut(&mut code.sql).truncate(end);
}

/// Puts SQL that has no file before `code`.
pub(crate) fn prefixed(prefix: &str, mut code: Code) -> Code {
    let shift = u32::try_from(prefix.len()).unwrap_or(u32::MAX);
    for piece in &mut code.pieces {
        piece.offset = piece.offset.saturating_add(shift);
    }
    code.pieces.insert(0, Piece::default());
    Arc::make_mut(&mut code.sql).insert_str(0, prefix);
    code
}
