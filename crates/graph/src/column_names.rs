//! From the column names that people type to columns.

use itertools::Itertools;
use lineage_core::{ColumnId, NodeId, did_you_mean, nearest, text};
use rustc_hash::FxHashMap;

use crate::selector::unquoted;
use crate::{Graph, QueryError};

/// A table this narrow has its columns listed when none is near the name typed.
const MOST_LISTED: usize = 12;

impl Graph<'_> {
    /// The columns of `nodes` with these names, in order. Each name must be in at least one node.
    ///
    /// `a.b` is a struct field. Letter case counts only where a node has several spellings.
    pub fn find_columns(
        &self,
        nodes: &[NodeId],
        names: &[String],
    ) -> Result<Vec<ColumnId>, QueryError> {
        if names.is_empty() {
            return Ok(Vec::new());
        }
        let mut candidates: FxHashMap<String, Vec<ColumnId>> = names
            .iter()
            .flat_map(|name| [name.to_lowercase(), unquoted(name).to_lowercase()])
            .map(|folded| (folded, Vec::new()))
            .collect();
        for column in nodes.iter().flat_map(|&node| self.lineage().columns_of(node)) {
            let folded = self.lineage().column_path(column).to_lowercase();
            candidates.entry(folded).and_modify(|alike| alike.push(column));
        }
        let mut found = Vec::new();
        for name in names {
            let known = [name.clone(), unquoted(name)].into_iter().find_map(|spelling| {
                let alike = candidates.get(&spelling.to_lowercase())?;
                (!alike.is_empty()).then_some((spelling, alike))
            });
            let (spelling, alike) = known.ok_or_else(|| self.missing_column(nodes, name))?;
            let node_of = |column| self.lineage().column(column).node;
            for in_one_node in alike.chunk_by(|&a, &b| node_of(a) == node_of(b)) {
                found.extend(self.choose_spelling(&spelling, in_one_node)?);
            }
        }
        found.sort_unstable();
        found.dedup();
        Ok(found)
    }

    fn choose_spelling(&self, name: &str, alike: &[ColumnId]) -> Result<Vec<ColumnId>, QueryError> {
        let path = |&column: &ColumnId| self.lineage().column_path(column);
        let exact: Vec<_> = alike.iter().copied().filter(|column| path(column) == name).collect();
        match alike {
            [first, _, ..] if exact.is_empty() => Err(QueryError::AmbiguousColumn {
                column: name.into(),
                node: self.label(self.lineage().column(*first).node).into(),
                candidates: alike.iter().map(path).collect(),
            }),
            [_] => Ok(alike.to_vec()),
            _ => Ok(exact),
        }
    }

    fn missing_column(&self, nodes: &[NodeId], name: &str) -> QueryError {
        let lineage = self.lineage();
        let tables: Vec<_> = nodes.iter().copied().filter(|&it| !lineage.is_test(it)).collect();
        let place = match (&tables[..], nodes) {
            ([only], _) | ([], [only]) => format!("`{}`", self.label(*only)),
            _ => "the selected nodes".into(),
        };
        let columns = tables.iter().flat_map(|&node| lineage.columns_of(node));
        let paths: Vec<String> = columns.map(|it| lineage.column_path(it)).unique().collect();
        let is_complete = tables.iter().all(|&node| lineage.node(node).columns_complete);
        let (column, hint) = (name.into(), column_hint(name, &paths, is_complete));
        let near =
            nearest(name, paths.iter().map(String::as_str)).into_iter().map(Into::into).collect();
        if is_complete {
            QueryError::UnknownColumn { column, place, hint, near }
        } else {
            QueryError::UnlistedColumn { column, place, hint, near }
        }
    }
}

fn column_hint(name: &str, paths: &[String], is_complete: bool) -> String {
    let near = did_you_mean(name, paths.iter().map(String::as_str));
    let holder = name
        .rmatch_indices('.')
        .find_map(|(dot, _)| paths.iter().find(|path| text::eq_ignore_case(path, &name[..dot])));
    match holder {
        _ if !near.is_empty() => near,
        Some(holder) => {
            format!("; no such field of `{holder}` is known, so select the whole column")
        }
        None if is_complete && (1..=MOST_LISTED).contains(&paths.len()) => {
            format!("; the columns are `{}`", paths.join("`, `"))
        }
        None if is_complete && !paths.is_empty() => {
            "; `lineage show -m NAME` lists the columns".into()
        }
        None => "; leave out `-c` to ask about the whole node".into(),
    }
}
