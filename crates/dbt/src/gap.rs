//! Why some or all of a node's lineage is missing.

use lineage_core::DiagnosticCode;

use crate::nodes::Node;

pub(crate) struct Gap {
    pub code: DiagnosticCode,
    pub message: String,
}

impl Gap {
    pub fn not_sql(message: impl Into<String>) -> Self {
        Self { code: DiagnosticCode::NotSql, message: message.into() }
    }

    pub fn not_compiled(node: &Node) -> Self {
        let message = format!("this {} has no compiled SQL; run `dbt compile`", node.kind);
        Self { code: DiagnosticCode::NotCompiled, message }
    }
}
