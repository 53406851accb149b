//! Follows the rows that stop arriving through each model's filters, to find the models that never
//! had them.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use lineage_core::{
    BranchKind, Code, Effect, KeepReason, NodeId, NodeKind, Span, cancel, nearest, text,
};
use lineage_edit::{has_word, shifted};
use lineage_engine::WhatIf;
use lineage_sql::predicate::{Literal, picked_rows};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::findings::{ImpactAnalysis, Spot};
use super::row_flow::{Flow, Rows, any_rows};
use crate::ChangeError;

/// How often a table that feeds itself is followed round, before any of its rows may change.
const MOST_ROUNDS: usize = 4;
const LONGEST_FILTER: usize = 120;

/// For each table, the rows that change, by the names of its columns in lower case.
type Changed = FxHashMap<NodeId, Rows<String>>;

/// What one node makes of the rows that change in its parents.
#[derive(Default)]
struct Passage {
    rows: Rows<String>,
    /// The filters that those rows pass, and those that they fail.
    filters: [Vec<Span>; 2],
}

impl ImpactAnalysis<'_> {
    pub fn stop_rows(&mut self, predicate: &str) -> Result<(), ChangeError> {
        let (graph, mut changed) = (self.workspace.graph(), Changed::default());
        for node in self.origins.iter().map(|it| it.node) {
            changed.insert(node, self.picked(node, predicate)?);
        }
        self.notes.extend(self.likely_slips(&changed));
        let below = graph
            .descendants(changed.keys().copied())
            .into_iter()
            .filter(|&it| !self.is_origin(it));
        let level = |node: &NodeId| self.levels[node.0 as usize];
        let waves = below.sorted_by_key(|it| (level(it), *it)).chunk_by(level);
        let waves = Vec::from_iter(waves.into_iter().map(|(_, wave)| Vec::from_iter(wave)));
        for mut wave in waves {
            cancel::checkpoint();
            // A parent that is not judged yet is in a cycle with its child.
            let is_in_cycle = |node: NodeId| {
                graph.parents(node).any(|it| {
                    it.parent != node
                        && self.levels[it.parent.0 as usize] >= self.levels[node.0 as usize]
                })
            };
            let (cycle, plain): (Vec<NodeId>, _) = wave.drain(..).partition(|&it| is_in_cycle(it));
            changed.extend(cycle.into_iter().map(|it| (it, any_rows())));
            let parents = |node| {
                graph
                    .parents(node)
                    .filter(|it| it.takes_rows)
                    .filter_map(|it| changed.get(&it.parent))
            };
            let reached = plain.into_iter().filter(|&it| parents(it).next().is_some());
            let (open, known): (Vec<NodeId>, _) =
                reached.partition(|&it| parents(it).all(|rows| *rows == any_rows()));
            self.workspace.load(known.iter().copied())?;
            let passages = Vec::from_iter(
                known.par_iter().map(|&it| self.passage(it, &changed)).collect::<Vec<_>>(),
            );
            for (node, passage) in known.into_iter().zip(passages) {
                let rows =
                    passage.map_or_else(any_rows, |it| self.record_passage(node, it, &changed));
                changed.extend((!rows.is_empty()).then_some((node, rows)));
            }
            changed.extend(open.into_iter().map(|it| (it, any_rows())));
        }
        self.rows.extend(self.origins.iter().map(|it| it.node));
        Ok(())
    }

    /// A sentence for each string that no filter has, if some filter has one much like it.
    fn likely_slips(&self, changed: &Changed) -> Vec<String> {
        let known = Vec::from_iter(self.lineage().filter_values().map(|it| &*it.value).unique());
        let typed = changed
            .values()
            .flatten()
            .flat_map(BTreeMap::values)
            .flatten()
            .filter(|it| it.is_string);
        let slip = |typed: &String| {
            let near = *nearest(typed, known.iter().copied()).first()?;
            Some(format!("No model filters on '{typed}'. Did you mean '{near}'?"))
        };
        typed
            .map(|it| &it.text)
            .filter(|it| !known.contains(&it.as_str()))
            .unique()
            .filter_map(slip)
            .collect()
    }

    fn picked(&self, node: NodeId, predicate: &str) -> Result<Rows<String>, ChangeError> {
        let picked = picked_rows(predicate, self.workspace.dialect(node));
        let (picked, schema) = (
            picked.ok_or_else(|| ChangeError::BadPredicate { text: predicate.into() })?,
            self.workspace.schema(node),
        );
        let count = |name: &str| {
            schema.columns.iter().filter(|it| text::eq_ignore_case(it.name.as_str(), name)).count()
        };
        for (name, _) in
            picked.iter().flatten().filter(|(name, _)| schema.complete && count(name.as_str()) == 0)
        {
            self.workspace.graph().find_columns(&[node], &[name.to_string()])?;
        }
        let known = |row: Vec<_>| {
            row.into_iter()
                .map(|(name, value): (lineage_sql::Name, _)| {
                    (name.as_str().to_lowercase(), Some(value))
                })
                .filter(|(name, _)| count(name) <= 1)
                .collect()
        };
        Ok(picked.into_iter().map(known).collect())
    }

    /// It gives nothing if the node's SQL does not show all that it does with its parents' rows.
    fn passage(&self, node: NodeId, changed: &Changed) -> Option<Passage> {
        let (own, code) = (self.lineage().node(node), self.workspace.code(node)?);
        if own.unknown_reason().is_some() || (code.rendering.is_some() && !code.is_whole()) {
            return None;
        }
        let (unchanged, mut passage) = (WhatIf::default(), Passage::default());
        let resolver = self.workspace.resolver(node, &unchanged);
        let branches = code.branches().map(|(offset, it)| (offset, it.kind, &it.sql));
        let mut queries = Vec::new();
        for (offset, kind, sql) in [(0, BranchKind::Query, &*code.sql)].into_iter().chain(branches)
        {
            let (resolution, derivation) = resolver.derive(sql, kind);
            let tables = Vec::from_iter(
                resolution.tables.iter().map(|it| it.key.map(|key| NodeId(key as u32))),
            );
            match derivation.filter(|_| kind == BranchKind::Query) {
                Some(derivation) => queries.push((
                    offset,
                    sql,
                    Flow::new(derivation, &|it| is_doubtful(it, code)),
                    tables,
                )),
                None if kind == BranchKind::Query
                    || tables.iter().flatten().any(|it| changed.contains_key(it)) =>
                {
                    return None;
                }
                None => {}
            }
        }
        let mut parents = self
            .workspace
            .graph()
            .parents(node)
            .filter(|it| it.takes_rows && changed.contains_key(&it.parent));
        if !parents
            .all(|link| queries.iter().any(|(.., tables)| tables.contains(&Some(link.parent))))
        {
            return None;
        }
        let names = Vec::from_iter(
            self.workspace
                .graph()
                .parents(node)
                .filter_map(|it| changed.get(&it.parent))
                .flatten()
                .flat_map(BTreeMap::keys)
                .unique(),
        );
        for round in 0.. {
            let before = passage.rows.clone();
            passage.filters = Default::default();
            for (offset, sql, flow, tables) in &queries {
                let of_parent = |table: usize| tables[table].and_then(|it| changed.get(&it));
                let is_about = |span: Span| names.iter().any(|it| has_word(span.of(sql), it));
                let (rows, filters) = flow.run(
                    &of_parent,
                    &|table| (tables[table] == Some(node)).then_some(&before),
                    &is_about,
                );
                passage.rows.extend(rows);
                for (all, own) in passage.filters.iter_mut().zip(filters) {
                    all.extend(own.into_iter().map(|it| shifted(it, *offset)));
                }
            }
            let feeds_itself = queries.iter().any(|(.., tables)| tables.contains(&Some(node)));
            if passage.rows == before || !feeds_itself {
                break;
            }
            if round == MOST_ROUNDS {
                passage.rows = any_rows();
                break;
            }
        }
        // A row that is merged by its key takes the place of one that has other values.
        let is_keyed = self
            .lineage()
            .kept_columns_of(node)
            .iter()
            .any(|it| it.reason == KeepReason::UniqueKey);
        let replaces_rows =
            own.info.kind == NodeKind::Snapshot || (own.info.keeps_rows() && is_keyed);
        if passage.rows.contains(&BTreeMap::new()) || (replaces_rows && !passage.rows.is_empty()) {
            passage.rows = any_rows();
        }
        Some(passage)
    }

    fn record_passage(
        &mut self,
        node: NodeId,
        Passage { rows, filters: [passed, failed] }: Passage,
        changed: &Changed,
    ) -> Rows<String> {
        let Some(code) = self.workspace.code(node) else { return rows };
        let written = |spans: &[Span]| {
            let all = spans
                .iter()
                .map(|&it| code.locate(it))
                .map(|(sql, _, span)| text::one_line(span.of(sql), LONGEST_FILTER));
            Vec::from_iter(all.unique())
        };
        if rows.is_empty() {
            self.excluded.insert(node, written(&failed));
            return rows;
        }
        let parents =
            self.workspace.graph().parents(node).filter(|it| it.takes_rows).map(|it| it.parent);
        let parents = BTreeSet::from_iter(parents.filter(|it| changed.contains_key(it)));
        let filters = Vec::from_iter(written(&passed).iter().map(|it| format!("`{it}`")));
        let reason = match &filters[..] {
            [] => {
                let titles = Vec::from_iter(parents.iter().map(|&it| self.title(it)));
                format!(
                    "it reads {}, and no filter keeps those rows out",
                    text::joined(&titles, "and")
                )
            }
            [filter] => format!("its filter {filter} lets those rows in"),
            all => format!("its filters {} let those rows in", text::joined(all, "and")),
        };
        if let Some(finding) = self.note(node, Effect::Rows, parents, reason) {
            finding.spots.extend(passed.into_iter().map(|it| Spot::Sql(it, None)));
        }
        rows
    }
}

/// A template's literal may be masked, or stand for a value that only a warehouse knows.
fn is_doubtful(literal: &Literal, code: &Code) -> bool {
    let is_masked = literal.text.contains('*')
        || (literal.text.len() > 1 && literal.text.bytes().all(|it| b"0.-".contains(&it)));
    code.rendering.is_some() && (is_masked || literal.text.contains(lineage_template::UNKNOWN))
}
