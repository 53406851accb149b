//! The queries that dbt would run for a node, before a change and after it.

use std::sync::Arc;

use lineage_core::{BranchKind, NodeId, Span, TableName};
use lineage_engine::{RenderedQuery, WhatIf};
use lineage_sql::{Identities, Name};
use lineage_template::Source;

use super::findings::{ImpactAnalysis, Spot};
use crate::ChangeError;
use crate::resolution_diff::Synonyms;

/// One way in which a node runs.
pub(super) struct QueryPair<'a> {
    pub kind: BranchKind,
    pub condition: Option<String>,
    pub before: Text<'a>,
    pub after: Text<'a>,
}

#[derive(Clone)]
pub(super) enum Text<'a> {
    /// It has the offset at which its spans start in the node's code.
    Stored(&'a str, u32),
    Rendered(Arc<RenderedQuery>),
}

pub(super) enum Queries<'a> {
    /// The first gives the node's columns.
    Pairs(Vec<QueryPair<'a>>),
    /// The template itself would fail, as through a macro's own check.
    Fails(Spot, String),
    Unknown(String),
}

impl Text<'_> {
    pub fn sql(&self) -> &str {
        match self {
            Self::Stored(sql, _) => sql,
            Self::Rendered(query) => &query.sql,
        }
    }

    pub fn spot(&self, span: Span, message: Option<String>) -> Spot {
        match self {
            Self::Stored(_, offset) => Spot::Sql(lineage_edit::shifted(span, *offset), message),
            Self::Rendered(query) => Spot::Template(query.place(span), message),
        }
    }
}

impl<'a> ImpactAnalysis<'a> {
    /// A template that asks for a table's columns is rendered again over the changed ones.
    pub fn queries(&self, node: NodeId) -> Result<Queries<'a>, ChangeError> {
        let Some(code) = self.workspace.code(node) else { return Ok(Queries::Pairs(Vec::new())) };
        let stored = |kind, condition: Option<&str>, sql, offset| {
            let (before, after) = (Text::Stored(sql, offset), Text::Stored(sql, offset));
            QueryPair { kind, condition: condition.map(Into::into), before, after }
        };
        let own = stored(BranchKind::Query, code.locate(Span::default()).1, &*code.sql, 0);
        let branches =
            code.branches().map(|(at, it)| stored(it.kind, it.condition.as_deref(), &it.sql, at));
        let mut pairs = Vec::from_iter([own].into_iter().chain(branches));
        if !code.trusted().is_some_and(|it| it.adapts) {
            return Ok(Queries::Pairs(pairs));
        }
        let before = self.workspace.resolver(node, &WhatIf::default()).render(&[])?;
        let after = self.workspace.resolver(node, &self.what_if).render(&[])?;
        let Some((before, after)) = before.zip(after) else { return Ok(Queries::Pairs(pairs)) };
        let mut errors = after.errors.iter();
        if let Some((.., error)) =
            errors.find(|(own, ..)| before.errors.iter().all(|(it, ..)| it != own))
        {
            let reason = format!("its Jinja fails: {}", error.message);
            let start = error.trace.first().filter(|it| it.0 == Source::Node).map(|it| it.1);
            let spot = Spot::Template(
                start.map(|start| Span { start, end: start + 1 }),
                Some(reason.clone()),
            );
            return Ok(if error.is_ours() {
                Queries::Unknown(reason)
            } else {
                Queries::Fails(spot, reason)
            });
        }
        let mut parents = self
            .workspace
            .graph()
            .parents(node)
            .filter_map(|it| self.what_if.schemas.get(&it.parent));
        if parents.any(|it| !it.complete) {
            return Ok(Queries::Unknown(
                "its Jinja lists the columns of a table that no catalog describes".into(),
            ));
        }
        let hooks = Vec::from_iter(pairs.drain(..).filter(|it| it.kind == BranchKind::Hook));
        let later = Vec::from_iter(after.queries.into_iter().map(Arc::new));
        for earlier in before
            .queries
            .into_iter()
            .filter(|it| it.kind == BranchKind::Query || it.unknown_name.is_none())
        {
            let Some(later) = later.iter().find(|it| it.key == earlier.key) else { continue };
            if pairs
                .iter()
                .all(|it| (it.before.sql(), it.after.sql()) != (&earlier.sql, &later.sql))
            {
                let (kind, condition) = (earlier.kind, earlier.condition.clone());
                let (before, after) =
                    (Text::Rendered(earlier.into()), Text::Rendered(Arc::clone(later)));
                pairs.push(QueryPair { kind, condition, before, after });
            }
        }
        pairs.extend(hooks);
        Ok(Queries::Pairs(pairs))
    }
}

/// Each table is itself, and a renamed column is the one that it was.
pub(super) struct SameTables<'a>(pub Option<Synonyms<'a>>);

impl Identities for SameTables<'_> {
    fn table(&self, key: Option<usize>, name: &TableName) -> String {
        key.map_or_else(|| name.to_string(), |it| it.to_string())
    }

    fn column(&self, key: usize, name: &Name) -> Name {
        self.0.filter(|it| it.new == name && (it.holds_in)(key)).map_or(name, |it| it.old).clone()
    }

    fn text(&self, text: &str) -> String {
        text.into()
    }
}
