//! Passes a new type down the graph, and finds where the warehouse would refuse it.

use std::collections::BTreeSet;
use std::sync::Arc;

use lineage_core::{BranchKind, Effect, NodeId, Span, cancel};
use lineage_edit::shifted;
use lineage_engine::WhatIf;
use lineage_sql::{Family, Field, Scalar, Schema, Type};
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::findings::{ImpactAnalysis, Spot};
use crate::columns::path_of;
use crate::refusals::new_mismatches;
use crate::{ChangeError, shape};

impl ImpactAnalysis<'_> {
    pub fn pass_type_on(&mut self, name: &str) -> Result<(), ChangeError> {
        let (graph, lineage, mut typed) =
            (self.workspace.graph(), self.lineage(), WhatIf::default());
        for &column in &self.retyped {
            let node = lineage.column(column).node;
            let schema = typed.schemas.get(&node).unwrap_or(self.workspace.schema(node));
            let retyped = |it: &Field| Some(Field { name: it.name.clone(), ty: Type::parse(name) });
            typed.schemas.insert(
                node,
                shape::with_changed(schema, &path_of(lineage, column), &retyped).into(),
            );
        }
        let is_checked = |node: &NodeId| {
            Scalar::parse(name, self.workspace.dialect(*node))
                .is_some_and(|it| it.family() != Family::Other)
        };
        if !typed.schemas.keys().all(is_checked) {
            self.notes.push(format!(
                "SQL that uses the column may fail on `{name}`. Only numbers, \
                strings, booleans, dates and timestamps are checked."
            ));
        }
        let levels = self.levels.clone();
        let children =
            |node| graph.children(node).map(|it| (levels[it.child.0 as usize], it.child));
        let mut waiting = BTreeSet::from_iter(typed.schemas.keys().flat_map(|&it| children(it)));
        let mut seen = FxHashSet::from_iter(typed.schemas.keys().copied());
        while let Some(&(level, _)) = waiting.first() {
            cancel::checkpoint();
            let later = waiting.split_off(&(level + 1, NodeId(0)));
            let wave = std::mem::replace(&mut waiting, later).into_iter().map(|(_, node)| node);
            let wave = Vec::from_iter(wave.filter(|&it| !self.is_stopped(it) && seen.insert(it)));
            self.workspace.load(wave.iter().copied())?;
            let judged: Vec<_> = wave.par_iter().map(|&it| self.with_types(it, &typed)).collect();
            for (node, verdict) in wave.into_iter().zip(judged) {
                match verdict {
                    Ok(None) => {}
                    Ok(Some(schema)) => {
                        typed.schemas.insert(node, Arc::new(schema));
                        waiting.extend(children(node));
                    }
                    Err(failures) => {
                        let causes = graph
                            .parents(node)
                            .map(|it| it.parent)
                            .filter(|it| typed.schemas.contains_key(it));
                        if let Some(finding) =
                            self.note(node, Effect::Breaks, causes, failures[0].1.clone())
                        {
                            finding.spots.extend(
                                failures.into_iter().map(|(span, it)| Spot::Sql(span, Some(it))),
                            );
                        }
                    }
                }
            }
        }
        Ok(())
    }

    /// Gives the node's columns if any has another type now, or else each place that fails.
    fn with_types(
        &self,
        node: NodeId,
        typed: &WhatIf,
    ) -> Result<Option<Schema>, Vec<(Span, String)>> {
        let Some(code) = self.workspace.code(node) else { return Ok(None) };
        let (unchanged, dialect) = (WhatIf::default(), self.workspace.dialect(node));
        let resolvers = [&unchanged, typed].map(|it| self.workspace.resolver(node, it));
        let (mut schema, mut failures) = (Schema::clone(self.workspace.schema(node)), Vec::new());
        let branches = code.branches().map(|(offset, it)| (offset, it.kind, &it.sql));
        for (offset, kind, sql) in [(0, BranchKind::Query, &*code.sql)].into_iter().chain(branches)
        {
            let [(before, Some(earlier)), (after, Some(later))] =
                resolvers.each_ref().map(|it| it.derive(sql, kind))
            else {
                continue;
            };
            let own = new_mismatches((sql, &earlier), (sql, &later), dialect);
            failures.extend(own.into_iter().map(|(span, why)| (shifted(span, offset), why)));
            let outputs = before.output.zip(after.output).filter(|_| offset == 0);
            for (was, is) in
                outputs.into_iter().flat_map(|(was, is)| was.columns.into_iter().zip(is.columns))
            {
                let own =
                    schema.columns.iter_mut().find(|it| was.ty != is.ty && it.name == is.name);
                own.into_iter().for_each(|it| it.ty = is.ty.clone());
            }
        }
        if failures.is_empty() {
            Ok(Some(schema).filter(|it| *it != **self.workspace.schema(node)))
        } else {
            Err(failures)
        }
    }
}
