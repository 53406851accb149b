//! How each kind of node gets its data: compiled SQL, synthetic SQL, or neither and why.

use std::sync::Arc;

use lineage_core::{Code, Diagnostic, DiagnosticCode, NodeKind};
use lineage_template::has_jinja;

use crate::json::scalar;
use crate::nodes::{Node, Nodes};
use crate::synthetic::{self, SemanticLayer};
use crate::unit_tests::is_unit_test;
use crate::{bindings, diagnostics, hooks, info};

/// A hook that names another node, or writes rows, has lineage that the model's SQL does not show.
pub(crate) fn unread_hook(node: &Node) -> Option<Diagnostic> {
    let uses_tables = |sql: &&str| {
        let sql = sql.to_ascii_lowercase();
        let writes = sql.split(';').any(|statement| {
            ["insert", "update", "merge", "delete"]
                .iter()
                .any(|verb| statement.trim_start().starts_with(verb))
        });
        sql.contains("ref(") || sql.contains("source(") || (writes && sql.contains("this"))
    };
    let (kind, _) = hooks::of(node).find(|(_, sql)| uses_tables(sql))?;
    let message = format!("what its {kind} reads and writes is not fully known");
    Some(diagnostics::new(DiagnosticCode::UnreadHook, message))
}

/// `None` for a node that has nothing to resolve.
pub(crate) fn code_of<'a>(
    node: &Node<'a>,
    nodes: &Nodes<'a>,
    semantic_layer: &SemanticLayer<'_, 'a>,
) -> Option<Result<Code, Diagnostic>> {
    Some(match node.kind {
        NodeKind::Model | NodeKind::Analysis => model(node, nodes),
        NodeKind::Snapshot => compiled(node, nodes)
            .or_else(|| synthetic::yaml_snapshot_query(node, nodes))
            .ok_or_else(|| diagnostics::not_compiled(node))
            .map(|query| with_header(node, synthetic::snapshot(node, query))),
        NodeKind::Function => function(node, nodes),
        NodeKind::Test if is_unit_test(node) => return None,
        NodeKind::Test => compiled(node, nodes)
            .or_else(|| synthetic::generic_test(node, nodes))
            .ok_or_else(|| diagnostics::not_compiled(node)),
        NodeKind::SemanticModel => semantic_layer.model(node),
        NodeKind::Metric => synthetic::metric(node, semantic_layer),
        NodeKind::SavedQuery => synthetic::saved_query(node, semantic_layer),
        NodeKind::Other => {
            let kind = node.id.split('.').next().unwrap_or_default();
            Err(diagnostics::not_sql(format!("lineage does not know what a dbt `{kind}` reads")))
        }
        _ => return None,
    })
}

/// The code of a node that dbt did not compile, around an empty query.
pub(crate) fn frame<'a>(node: &Node<'a>, nodes: &Nodes<'a>) -> Code {
    let query = code(node, Arc::default(), nodes);
    match node.kind {
        NodeKind::Snapshot => with_header(node, synthetic::snapshot(node, query)),
        NodeKind::Function => synthetic::function(node, with_header(node, query), nodes.dialect),
        NodeKind::Test => query,
        _ => with_header(node, query),
    }
}

fn function<'a>(node: &Node<'a>, nodes: &Nodes<'a>) -> Result<Code, Diagnostic> {
    if node.raw.overloads.as_array().is_some_and(|it| !it.is_empty()) {
        return Err(diagnostics::not_sql(
            "a function with overloads may read any column of its parents",
        ));
    }
    model(node, nodes).map(|body| synthetic::function(node, body, nodes.dialect))
}

fn model<'a>(node: &Node<'a>, nodes: &Nodes<'a>) -> Result<Code, Diagnostic> {
    let raw = node.raw;
    if let Some(language) = raw.language.as_deref().filter(|language| *language != "sql") {
        let language = if language == "python" { "Python" } else { language };
        return Err(diagnostics::not_sql(format!(
            "a {language} {} may read any column of its parents",
            node.kind
        )));
    }
    match compiled(node, nodes).or_else(|| as_inlined(node, nodes)) {
        Some(code) => Ok(with_header(node, code)),
        // dbt lists a model of another project with an empty path and no code.
        None if raw.original_file_path.as_deref() == Some("") && raw.template().is_none() => {
            let project = info::package(node);
            Err(diagnostics::not_sql(format!(
                "project `{project}` builds this model; ingest it too"
            )))
        }
        None => Err(diagnostics::not_compiled(node)),
    }
}

fn compiled<'a>(node: &Node<'a>, nodes: &Nodes<'a>) -> Option<Code> {
    Some(code(node, node.raw.shared_compiled()?.clone(), nodes))
}

/// An ephemeral model's SQL, as one of its children has it.
fn as_inlined<'a>(node: &Node<'a>, nodes: &Nodes<'a>) -> Option<Code> {
    let (_, sql) = nodes.injected_cte(node)?;
    let mut code = code(node, Arc::new(sql.into()), nodes);
    // The CTEs of its own ephemeral parents are beside it in the child, so here they are tables.
    for binding in Arc::make_mut(&mut code.bindings).iter_mut().filter(|binding| binding.inlined) {
        binding.inlined = sql.contains(&format!("{} as (", binding.name));
    }
    Some(code)
}

fn code<'a>(node: &Node<'a>, sql: Arc<String>, nodes: &Nodes<'a>) -> Code {
    Code {
        source: node.raw.shared_template().cloned(),
        bindings: bindings::of_compiled(node, &sql, nodes).into(),
        sql,
        ..Code::from_file(info::compiled_file(node), "")
    }
}

/// A header may define temporary functions that the SQL calls.
fn with_header(node: &Node, code: Code) -> Code {
    let Some(header) = scalar(&node.raw.config.sql_header).filter(|header| !has_jinja(header))
    else {
        return code;
    };
    let end = if header.ends_with(';') { "\n" } else { "\n;\n" };
    synthetic::prefixed(&format!("{header}{end}"), code)
}

/// Changes when the node's file does, or the settings that its SQL is made from. `None` where dbt
/// has nothing that would tell.
pub(crate) fn checksum(node: &Node) -> Option<String> {
    let (raw, config) = (node.raw, &node.raw.config);
    let digest = |settings: serde_json::Value| format!("{:x}", md5::compute(settings.to_string()));
    if let Some(test) = &raw.test_metadata {
        let settings =
            serde_json::json!([test.namespace, test.name, test.kwargs, config.row_filter]);
        return Some(digest(settings));
    }
    // A large seed's "checksum" is its path.
    let is_of_content = !matches!(raw.checksum.method.as_deref(), Some("none" | "path"));
    let of_file = raw.checksum.sum.clone().filter(|_| is_of_content)?;
    if node.kind == NodeKind::Seed
        && config.column_types.as_object().is_some_and(|it| !it.is_empty())
    {
        return Some(digest(serde_json::json!([of_file, config.column_types])));
    }
    if node.kind != NodeKind::Snapshot {
        return Some(of_file);
    }
    let wrapper = synthetic::snapshot(node, Code::default()).sql;
    Some(digest(serde_json::json!([of_file, wrapper])))
}
