//! Passes a new type down the graph, and finds where the warehouse would refuse it.

use std::collections::BTreeSet;
use std::sync::Arc;

use lineage_core::{BranchKind, Dialect, Effect, NodeId, Span, cancel, text};
use lineage_edit::shifted;
use lineage_engine::WhatIf;
use lineage_sql::derivation::{Mismatch, UsedAs};
use lineage_sql::{Family, Field, Scalar, Schema, Type};
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::findings::{ImpactAnalysis, Spot};
use crate::columns::path_of;
use crate::ddl::engine::Strictness;
use crate::ddl::engine_of;
use crate::{ChangeError, shape};

const LONGEST_EXPRESSION: usize = 80;
const TRUTH_VALUES: [&str; 12] =
    ["t", "f", "true", "false", "y", "n", "yes", "no", "on", "off", "1", "0"];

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
        for (offset, kind, sql) in [(0, BranchKind::Query, &code.sql)].into_iter().chain(branches) {
            let [(before, Some(earlier)), (after, Some(later))] =
                resolvers.each_ref().map(|it| it.derive(sql, kind))
            else {
                continue;
            };
            // What builds today with a mismatch shows that we have its types wrong.
            for mismatch in later
                .mismatches
                .iter()
                .filter(|it| earlier.mismatches.iter().all(|own| own.span != it.span))
            {
                let expression = text::one_line(mismatch.span.of(sql), LONGEST_EXPRESSION);
                let failure = refusal(mismatch, dialect)
                    .map(|why| format!("`{expression}` would fail, because {why}"));
                failures.extend(failure.map(|it| (shifted(mismatch.span, offset), it)));
            }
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

/// Why the engine would refuse it whatever the data, as a clause.
fn refusal(Mismatch { own, used, .. }: &Mismatch, dialect: Dialect) -> Option<String> {
    let (kind, engine) = (kind_of(*own), engine_of(dialect).title);
    let (from, why) = match used {
        UsedAs::LikeString(text) if !can_spell(text.trim(), *own) => {
            (Strictness::Loose, format!("'{text}' is not {kind}"))
        }
        UsedAs::LikeString(_) if own.family() == Family::Time => return None,
        UsedAs::LikeString(_) => {
            (Strictness::Literals, format!("{engine} does not take a string for {kind}"))
        }
        UsedAs::ComparedWith(other) => (
            Strictness::Comparisons,
            format!("{engine} does not compare {kind} with {}", kind_of(*other)),
        ),
        UsedAs::AlternativeTo(other) => (
            Strictness::Comparisons,
            format!("{engine} has no type for both {kind} and {}", kind_of(*other)),
        ),
        UsedAs::Text(name) => {
            (Strictness::Arguments, format!("`{name}` takes a text, and not {kind}"))
        }
        UsedAs::Number(name) => {
            (Strictness::Arguments, format!("`{name}` takes a number, and not {kind}"))
        }
    };
    // An engine that casts a text to anything still has no cast between a time and a number.
    let has_no_cast = |other: &Scalar| {
        let families = [own.family(), other.family()];
        families.contains(&Family::Time) && !families.contains(&Family::Text)
    };
    let from = if matches!(used, UsedAs::ComparedWith(other) if has_no_cast(other)) {
        Strictness::Arguments
    } else {
        from
    };
    (engine_of(dialect).strictness >= from).then_some(why)
}

fn kind_of(scalar: Scalar) -> &'static str {
    match (scalar, scalar.family()) {
        (Scalar::Integer(_), _) => "an integer",
        (Scalar::Date, _) => "a date",
        (_, Family::Number) => "a number",
        (_, Family::Text) => "a text",
        (_, Family::Boolean) => "a boolean",
        (_, Family::Time) => "a timestamp",
        (_, Family::Other) => "a value of that type",
    }
}

/// False only if no engine reads the string as a value of that type.
fn can_spell(text: &str, scalar: Scalar) -> bool {
    let is_among = |words: &[&str]| words.iter().any(|it| it.eq_ignore_ascii_case(text));
    // A masked or unknown literal may be anything.
    let is_hidden = text.contains('*') || text.contains(lineage_template::UNKNOWN);
    is_hidden
        || match scalar.family() {
            Family::Number => {
                text.replace('_', "").parse::<f64>().is_ok() || text.starts_with("0x")
            }
            Family::Boolean => is_among(&TRUTH_VALUES),
            Family::Time => {
                text.contains(|it: char| it.is_ascii_digit())
                    || is_among(&[
                        "now",
                        "today",
                        "tomorrow",
                        "yesterday",
                        "epoch",
                        "infinity",
                        "-infinity",
                    ])
            }
            Family::Text | Family::Other => true,
        }
}
