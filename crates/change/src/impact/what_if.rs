//! Resolves the children of each table that changes shape, and theirs in turn.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use lineage_core::{BranchKind, Caveat, DiagnosticCode, Effect, NodeId, Span, Status, cancel};
use lineage_engine::WhatIf;
use lineage_sql::{Field, Name, Namer, Naming, Output, Resolution, Scalar, Schema};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::findings::{ImpactAnalysis, Spot};
use super::queries::{Queries, QueryPair, SameTables};
use crate::columns::{column_at, path_of};
use crate::ddl::engine::Strictness;
use crate::ddl::engine_of;
use crate::resolution_diff::{self, Difference, Synonyms, without_hint};
use crate::{ChangeError, shape};

/// How often a node of a cycle is resolved, at most.
const MOST_VISITS: usize = 16;

enum Verdict {
    /// It names a node that is gone, or pastes in the SQL of one that fails.
    Needs(NodeId),
    Fails(String, Vec<Spot>),
    Unknown(String),
    Builds(Build),
}

#[derive(Default)]
struct Build {
    schema: Option<Arc<Schema>>,
    /// The columns that would be made otherwise.
    columns: Vec<(shape::Path, Spot)>,
    rows: Option<Spot>,
    /// Some name means another column, which may be of another type.
    rebinds: bool,
}

impl ImpactAnalysis<'_> {
    pub fn resolve_descendants(&mut self) -> Result<(), ChangeError> {
        let mut verdicts: BTreeMap<NodeId, Verdict> = BTreeMap::new();
        let mut visits: FxHashMap<NodeId, usize> = FxHashMap::default();
        let changed = self.what_if.schemas.keys().chain(&self.what_if.dropped);
        let mut waiting: BTreeSet<(u32, NodeId)> =
            changed.flat_map(|&it| self.children_in_warehouse(it)).collect();
        while let Some(&(level, _)) = waiting.first() {
            let later = waiting.split_off(&(level + 1, NodeId(0)));
            let wave = std::mem::replace(&mut waiting, later).into_iter().map(|(_, node)| node);
            let mut visit = |node| *visits.entry(node).and_modify(|it| *it += 1).or_default();
            let wave: Vec<NodeId> = wave.filter(|&it| visit(it) < MOST_VISITS).collect();
            cancel::checkpoint();
            self.workspace.load(wave.iter().copied())?;
            let judged: Vec<_> = wave
                .par_iter()
                .map(|&node| self.judge(node, &verdicts))
                .collect::<Result<_, _>>()?;
            for (node, verdict) in wave.into_iter().zip(judged) {
                let Some(verdict) = verdict else { continue };
                let (schema, builds) = match &verdict {
                    Verdict::Builds(build) => (build.schema.clone(), true),
                    _ => (None, false),
                };
                if self.publish(node, schema)
                    | (!builds && self.lineage().node(node).info.is_ephemeral())
                {
                    waiting.extend(self.children_in_warehouse(node));
                }
                verdicts.insert(node, verdict);
            }
        }
        verdicts.into_iter().for_each(|(node, verdict)| self.record(node, verdict));
        Ok(())
    }

    fn children_in_warehouse(&self, node: NodeId) -> impl Iterator<Item = (u32, NodeId)> {
        let children = self.workspace.graph().children(node).map(|link| link.child);
        let children = children.filter(move |&it| {
            it != node
                && !self.lineage().node(it).info.kind.is_bi()
                && !self.what_if.dropped.contains(&it)
        });
        children.map(|it| (self.levels[it.0 as usize], it))
    }

    /// Says whether its children now see something else.
    fn publish(&mut self, node: NodeId, schema: Option<Arc<Schema>>) -> bool {
        let schema = match (self.is_origin(node), schema) {
            (true, Some(schema)) => Some(self.with_change(node, &schema).into()),
            (true, None) => return false,
            (false, schema) => schema,
        };
        let earlier = match schema.clone() {
            Some(schema) => self.what_if.schemas.insert(node, schema),
            None => self.what_if.schemas.remove(&node),
        };
        earlier != schema
    }

    /// It gives nothing if it has no SQL to resolve.
    fn judge(
        &self,
        node: NodeId,
        verdicts: &BTreeMap<NodeId, Verdict>,
    ) -> Result<Option<Verdict>, ChangeError> {
        let is_missed = |parent: &NodeId| {
            let fails =
                matches!(verdicts.get(parent), Some(Verdict::Needs(_) | Verdict::Fails(..)));
            self.what_if.dropped.contains(parent)
                || (fails && self.lineage().node(*parent).info.is_ephemeral())
        };
        if let Some(parent) =
            self.workspace.graph().parents(node).map(|it| it.parent).find(is_missed)
        {
            return Ok(Some(Verdict::Needs(parent)));
        }
        let pairs = match self.queries(node)? {
            Queries::Pairs(pairs) => pairs,
            Queries::Fails(spot, reason) => return Ok(Some(Verdict::Fails(reason, vec![spot]))),
            Queries::Unknown(reason) => return Ok(Some(Verdict::Unknown(reason))),
        };
        let (mut build, mut shapes) = (Build::default(), None::<[Output; 2]>);
        for pair in &pairs {
            let outputs = match self.compare(node, pair, &mut build) {
                Ok(outputs) => outputs.filter(|_| pair.kind == BranchKind::Query),
                Err(failures) => return Ok(Some(fails(pair, failures))),
            };
            let Some(all) = &mut shapes else {
                shapes = outputs;
                continue;
            };
            // Another target may give the node further columns.
            for (all, other) in all.iter_mut().zip(outputs.into_iter().flatten()) {
                let is_new = |it: &_| all.columns.iter().all(|own| own.name != *it);
                let new = Vec::from_iter(other.columns.into_iter().filter(|it| is_new(&it.name)));
                all.columns.extend(new);
            }
        }
        let Some([was, is]) = shapes else { return Ok(None) };
        match self.lineage().is_test(node) {
            true => build.columns.clear(),
            false => {
                build.schema = shape::reshaped(self.workspace.schema(node), &was, &is).map(Arc::new)
            }
        }
        Ok(Some(Verdict::Builds(build)))
    }

    /// Adds what differs in one query to `build`, and gives its result before and after.
    fn compare(
        &self,
        node: NodeId,
        pair: &QueryPair,
        build: &mut Build,
    ) -> Result<Option<[Output; 2]>, Vec<(Span, String)>> {
        let (unchanged, texts) = (WhatIf::default(), [pair.before.sql(), pair.after.sql()]);
        let resolvers = [&unchanged, &self.what_if].map(|it| self.workspace.resolver(node, it));
        let [(before, earlier_names), (after, later_names)] =
            [0, 1].map(|at| resolvers[at].resolve_branch(texts[at], pair.kind));
        let is_same_text = texts[0] == texts[1];
        let info = &self.lineage().node(node).info;
        let is_stored = !info.is_ephemeral() && info.relation.is_some();
        let mut failures = resolution_diff::new_failures(&before, &after, |it| it);
        failures.retain(|it| is_stored || it.code != DiagnosticCode::DuplicateColumn);
        failures.retain(|it| {
            is_same_text
                || before
                    .diagnostics
                    .iter()
                    .all(|own| without_hint(&own.message) != without_hint(&it.message))
        });
        if !failures.is_empty() {
            return Err(failures.iter().map(|it| (it.span, without_hint(&it.message))).collect());
        }
        let column = self.origins.iter().find_map(|it| it.column);
        let old = column.map(|it| Name::new(&self.lineage().column(it).name));
        let new = self.new_name.as_ref().map(|it| it.stored(self.workspace.dialect(node)));
        let holds_in = &|key: usize| {
            key != node.0 as usize && self.what_if.schemas.contains_key(&NodeId(key as u32))
        };
        let synonyms =
            old.as_ref().zip(new.as_ref()).map(|(old, new)| Synonyms { old, new, holds_in });
        let mut difference = resolution_diff::difference(&before, &after, synonyms);
        if is_same_text {
            let shifted =
                resolution_diff::shifted_union(&after, &earlier_names, &later_names, synonyms);
            let message = "this side of a set operation no longer lines up with the other";
            let failure = shifted.map(|span| (span, message.to_owned()));
            if let Some(failure) =
                failure.or_else(|| self.mismatched_key(node, &after, &earlier_names, &later_names))
            {
                return Err(vec![failure]);
            }
            build.rebinds |= resolution_diff::has_rebound_name(&earlier_names, &later_names);
        } else if let [Some(was), Some(is)] =
            [0, 1].map(|at| resolvers[at].fingerprints(texts[at], &SameTables(synonyms)))
        {
            difference.add_recomputed(&was, &is);
        }
        if synonyms.is_some() {
            difference.add_exposed(&before, &earlier_names, |key, path| {
                self.loses(NodeId(key as u32), path)
            });
        }
        let Difference { columns, rows } = difference;
        let is_own = pair.kind == BranchKind::Query;
        let rows = rows.or(columns.first().filter(|_| !is_own).map(|it| it.1));
        build.rows = build.rows.take().or(rows.map(|span| pair.before.spot(span, None)));
        let columns = columns.into_iter().filter(|_| is_own);
        build.columns.extend(columns.map(|(path, span)| (path, pair.before.spot(span, None))));
        Ok(before.output.zip(after.output).map(Into::into))
    }

    fn loses(&self, node: NodeId, path: &[Name]) -> bool {
        let schema = self.what_if.schemas.get(&node);
        schema.is_some_and(|it| {
            shape::only_in(self.workspace.schema(node), it).iter().any(|it| it == path)
        })
    }

    /// A NATURAL JOIN may come to compare a number with a text.
    fn mismatched_key(
        &self,
        node: NodeId,
        after: &Resolution,
        earlier: &Naming,
        later: &Naming,
    ) -> Option<(Span, String)> {
        let field = |namer: &Option<Namer>| {
            let Some(Namer::Column { table, path }) = namer else { return None };
            let parent = NodeId(after.tables[*table].key? as u32);
            let schema = self.what_if.schemas.get(&parent).unwrap_or(self.workspace.schema(parent));
            schema.columns.iter().find(|it| [it.name.clone()] == path[..])
        };
        let is_strict =
            engine_of(self.workspace.dialect(node)).strictness >= Strictness::Comparisons;
        let family =
            |it: &Field| Scalar::of(&it.ty, self.workspace.dialect(node)).map(Scalar::family);
        let mut new_keys =
            later.natural.iter().filter(|it| is_strict && !earlier.natural.contains(it));
        new_keys.find_map(|(span, [left, right])| {
            let (left, right) = (field(left)?, field(right)?);
            let message = format!(
                "its NATURAL JOIN would compare `{}` columns of different types",
                left.name
            );
            (family(left)? != family(right)?).then_some((*span, message))
        })
    }

    fn record(&mut self, node: NodeId, verdict: Verdict) {
        let parents = self.workspace.graph().parents(node).map(|link| link.parent);
        let causes: Vec<NodeId> =
            parents.filter(|it| self.what_if.schemas.contains_key(it)).collect();
        match verdict {
            Verdict::Needs(parent) => {
                let reason = match self.what_if.dropped.contains(&parent) {
                    true => format!("it depends on {}, which would be gone", self.title(parent)),
                    false => format!("it inlines {}, which breaks", self.title(parent)),
                };
                let finding = self.note(node, Effect::Breaks, [parent], reason);
                finding.into_iter().for_each(|it| it.spots.push(Spot::Table(parent)));
            }
            Verdict::Fails(reason, spots) => {
                self.note(node, Effect::Breaks, causes, reason)
                    .into_iter()
                    .zip([spots])
                    .for_each(|(it, spots)| it.spots.extend(spots));
            }
            Verdict::Unknown(reason) => {
                self.note(node, Effect::Unknown, causes, reason);
                self.doubted.insert(node);
            }
            Verdict::Builds(Build { schema, columns, rows, rebinds }) => {
                if let Some(schema) = schema {
                    self.record_shape(node, &schema, &causes);
                }
                self.record_data(node, columns, rows, &causes);
                if rebinds {
                    self.add_caveat(node, Caveat::UncheckedType);
                }
            }
        }
    }

    fn record_shape(&mut self, node: NodeId, schema: &Schema, causes: &[NodeId]) {
        let (lineage, old) = (self.lineage(), self.workspace.schema(node));
        let lost: Vec<_> = shape::only_in(old, schema)
            .iter()
            .filter_map(|it| column_at(self.workspace.graph(), node, it))
            .collect();
        let added: Vec<String> =
            shape::only_in(schema, old).iter().map(|it| shape::dotted(it)).collect();
        let removed: Vec<String> =
            lost.iter().map(|&it| shape::dotted(&path_of(lineage, it))).collect();
        let reason = match (removed.join("`, `"), added.join("`, `")) {
            (old, new) if old.is_empty() && new.is_empty() => {
                "its columns are in a different order".into()
            }
            (old, new) if new.is_empty() => format!("it loses `{old}`"),
            (old, new) if old.is_empty() => format!("it gains `{new}`"),
            (old, new) => format!("it has `{new}` instead of `{old}`"),
        };
        let sources = lost.iter().flat_map(|&it| self.workspace.graph().sources_of(it));
        let spots: Vec<Spot> = sources.map(|it| Spot::Sql(it.edge.span, None)).collect();
        if let Some(finding) = self.note(node, Effect::Reshaped, causes.iter().copied(), reason) {
            (finding.columns, finding.added, finding.spots) =
                (lost.iter().copied().collect(), added, spots);
        }
        self.lost.extend(lost);
        if !self.failures_over_own_table(node).is_empty() {
            self.add_caveat(node, Caveat::IncrementalSchema);
        }
    }

    fn record_data(
        &mut self,
        node: NodeId,
        columns: Vec<(shape::Path, Spot)>,
        rows: Option<Spot>,
        causes: &[NodeId],
    ) {
        // What a partial node's names mean was in doubt before.
        if self.lineage().node(node).status != Status::Resolved {
            return;
        }
        for (path, spot) in columns {
            let Some(column) = column_at(self.workspace.graph(), node, &path) else { continue };
            self.values.insert(column, Effect::Values);
            let reason =
                format!("`{}` would be computed from different columns", shape::dotted(&path));
            if let Some(finding) = self.note(node, Effect::Values, causes.iter().copied(), reason) {
                finding.spots.push(spot);
            }
        }
        if let Some(spot) = rows {
            self.rows.insert(node);
            let reason = "different columns would decide its rows".into();
            let finding = self.note(node, Effect::Rows, causes.iter().copied(), reason);
            finding.into_iter().zip([spot]).for_each(|(it, spot)| it.spots.push(spot));
        }
    }
}

fn fails(pair: &QueryPair, failures: Vec<(Span, String)>) -> Verdict {
    let first = failures.first().map(|(_, message)| message.clone()).unwrap_or_default();
    let reason =
        pair.condition.as_ref().map(|it| format!("under `{it}`, {first}")).unwrap_or(first);
    Verdict::Fails(
        reason,
        failures.into_iter().map(|(span, it)| pair.after.spot(span, Some(it))).collect(),
    )
}
