//! Edits a template that we render, and proves the edits by rendering it again.
//!
//! Each branch is planned as SQL. The edits are led back to the text, string or var that each name
//! came from, and hold only if the edited template then gives SQL of just that meaning.

use std::collections::BTreeMap;

use lineage_core::{BranchKind, Dialect, ManualReason, NodeId, Span, Templates};
use lineage_edit::{Origin as FileOrigin, applied};
use lineage_engine::{Exploration, NodeResolver, RenderedQuery, WhatIf};
use lineage_sql::{Unchanged, lexemes};
use lineage_template::Source;

use super::job::Job;
use super::query::{Intent, Plan};
use super::unrendered::Branches;
use crate::ChangeError;
use crate::origins::in_origin;
use crate::shape::Path;

/// Strings that leave no trace in the SQL are tried one by one, up to this many.
const MOST_STRINGS_TRIED: usize = 12;

/// The SQL that a plan is made for.
pub(super) enum Text<'a> {
    Stored(&'a [FileOrigin]),
    Rendered(&'a RenderedQuery, &'a Exploration),
}

impl Text<'_> {
    /// Whether someone wrote the SQL at an offset, or it was made from settings.
    pub fn is_written(&self, offset: u32) -> bool {
        match self {
            Self::Stored(origins) => origins.iter().any(|it| it.map.covers(offset)),
            Self::Rendered(query, _) => (query.own().start..query.own().end).contains(&offset),
        }
    }
}

/// The ways to edit a template, from the plainest.
#[derive(Clone, Default, PartialEq, Eq)]
pub(super) enum Way {
    /// Where each name is written.
    #[default]
    Strings,
    /// In the tags that give the names, which leaves their lists and macros as they are.
    Tags,
    /// In an outer query. It has the node, and its template with that query.
    Outer(NodeId, String),
}

pub(super) type Proof = (Plan, Edits, Wanted);
type Refusal = (ManualReason, String);
/// The SQL that each query must be once it is edited, by the conditions that were turned to reach it.
pub(super) type Wanted = BTreeMap<Option<String>, Vec<String>>;
pub(super) type Edits = BTreeMap<(Source, Span), String>;

#[derive(Default)]
pub(super) struct TemplateEdits {
    /// The macros and vars, each with its project, that serve something else too.
    pub frozen: Vec<(String, Source)>,
    pub proved: BTreeMap<NodeId, (Edits, Wanted)>,
    /// Why no edits to a node's template would do.
    pub unproved: Vec<(NodeId, ManualReason, String)>,
    /// How the template at hand is being edited.
    pub way: Way,
}

impl TemplateEdits {
    pub fn new(frozen: Vec<(String, Source)>) -> Self {
        Self { frozen, ..Self::default() }
    }
}

impl<'a> Job<'a> {
    /// It gives nothing if the node has no template that we render, or no edits to it would do.
    pub fn edit_template(
        &mut self,
        node: NodeId,
        intent: &Intent,
        origins: &[FileOrigin],
    ) -> Result<Option<Plan>, ChangeError> {
        let (Some(code), [origin]) = (self.workspace.code(node), origins) else { return Ok(None) };
        let before = self.workspace.resolver(node, &WhatIf::default()).render(&[])?;
        let Some(before) = before.filter(|it| it.base().is_some()) else { return Ok(None) };
        let mut before = Branches::new(before);
        self.add_other_branches(node, &mut before)?;
        let mut proof = self.prove_in_any_way(node, intent, &before, origin)?;
        if proof.is_err() && before.forget_others() {
            proof = self.prove_in_any_way(node, intent, &before, origin)?;
        }
        let (plan, edits, wanted) = match proof {
            Ok(proved) => proved,
            Err((kind, reason)) => {
                self.templates.unproved.push((node, kind, reason));
                return Ok(None);
            }
        };
        let own = edits.iter().filter(|((source, _), _)| *source == Source::Node);
        let placed = own.map(|(&(_, span), text)| {
            Some((self.path_of(origin)?, in_origin(code, span, origin)?, text))
        });
        let Some(placed) = placed.collect::<Option<Vec<_>>>() else { return Ok(None) };
        for (path, span, text) in placed {
            self.patch.edit(&path, &origin.file, &origin.text, span, text.clone());
        }
        self.leave_unrendered(node, &before, origin, &plan.edits)?;
        self.templates.proved.insert(node, (edits, wanted));
        Ok(Some(Plan { edits: Vec::new(), ..plan }))
    }

    fn prove_in_any_way(
        &mut self,
        node: NodeId,
        intent: &Intent,
        before: &Branches,
        origin: &FileOrigin,
    ) -> Result<Result<Proof, Refusal>, ChangeError> {
        Ok(match self.prove_template(node, intent, before, origin)? {
            // Whoever shares a text between columns had better split it.
            Err(refusal) if refusal.0 != ManualReason::SharedText => {
                self.rewrite_template(node, intent, before, origin)?.ok_or(refusal)
            }
            other => other,
        })
    }

    /// The outer error is that of loading the macros.
    pub fn prove_template(
        &self,
        node: NodeId,
        intent: &Intent,
        before: &Branches,
        origin: &FileOrigin,
    ) -> Result<Result<Proof, Refusal>, ChangeError> {
        let refusal = |kind, reason: String| Ok(Err((kind, reason)));
        let (mut first, mut edits, mut wanted) = (None::<Plan>, Edits::new(), Wanted::new());
        for (query, all) in before.queries() {
            let (text, when) = (Text::Rendered(query, all), query.condition.as_ref());
            let when = when.map(|it| format!(" under `{it}`")).unwrap_or_default();
            let turned = &query.key.0.turned;
            // Other vars may leave the column out.
            let gives_columns = query.kind == BranchKind::Query
                && (turned.is_none() || self.gives_old_name(node, &query.sql));
            let plan = match &first {
                None => self.plan_with_own(node, intent, &text),
                Some(first) if gives_columns => self.plan(node, intent, &first.renamed, &text),
                Some(first) => self.plan(node, &Intent::Ignore, &first.renamed, &text),
            };
            let plan = match plan.and_then(|it| it.doubts.first().cloned().map_or(Ok(it), Err)) {
                Ok(plan) => plan,
                Err(doubt) => {
                    return refusal(
                        ManualReason::NoSafeEdit,
                        format!("after the rename{when}, {}", doubt.message),
                    );
                }
            };
            if first.as_ref().is_some_and(|it| gives_columns && it.renamed != plan.renamed) {
                return refusal(
                    ManualReason::NoSafeEdit,
                    format!("it would have different columns{when}"),
                );
            }
            // What is made from settings is edited with those.
            let own = plan.edits.iter().filter(|it| text.is_written(it.span.start));
            edits.extend(own.clone().filter_map(|it| match self.templates.way {
                Way::Strings => self.traced(query, it),
                _ => self.in_tag(node, &text, it),
            }));
            if self.templates.way != Way::Strings {
                edits.extend(self.keep_labels(node, &text));
            }
            let sql = applied(&query.sql, own.map(|it| (it.span, &*it.text)));
            wanted.entry(turned.clone()).or_default().push(sql);
            first.get_or_insert(plan);
        }
        let (Some(plan), Some(templates)) = (first, self.workspace.templates(node)?) else {
            return refusal(ManualReason::Macro, "its template could not be rendered".into());
        };
        if let Some(why) =
            edits.keys().find_map(|&(source, _)| self.why_fixed(source, origin, templates))
        {
            return Ok(Err(why));
        }
        let strings = self.untraced_strings(node, &before.own, origin, &edits, templates);
        let singles = strings.iter().take(MOST_STRINGS_TRIED).map(std::slice::from_ref);
        for more in
            [&[][..]].into_iter().chain(singles).chain((strings.len() > 1).then_some(&strings[..]))
        {
            let mut edits = edits.clone();
            edits.extend(more.iter().cloned());
            if self.renders_as(node, &plan.renamed, &edits, &wanted)? {
                return Ok(Ok((plan, edits, wanted)));
            }
        }
        refusal(
            ManualReason::Macro,
            format!(
                "its Jinja renders different SQL once `{}` is renamed, and editing its strings or \
                 vars does not fix that",
                self.old
            ),
        )
    }

    /// Whether the edited template gives these queries, over the renamed tables.
    pub fn renders_as(
        &self,
        node: NodeId,
        own: &[Path],
        edits: &Edits,
        wanted: &Wanted,
    ) -> Result<bool, ChangeError> {
        let mut resolver = self.workspace.resolver(node, &self.what_if);
        resolver.own = self.schema_with(node, own);
        let Some(templates) = self.workspace.templates(node)? else { return Ok(false) };
        let mut sources = Vec::from_iter(edits.keys().map(|it| it.0));
        sources.dedup();
        let edited =
            |source| (source, edited_text(self.text_of(node, source, templates), source, edits));
        let edited = Vec::from_iter(sources.into_iter().map(edited));
        let is_same = |query: &RenderedQuery, wanted: &str| {
            has_same_tokens(&query.sql, wanted, self.workspace.dialect(node))
                || (query.kind == BranchKind::Query
                    && has_same_meaning(&resolver, &query.sql, wanted))
        };
        for (turned, wanted) in wanted {
            let after = resolver.render_turned(&edited, turned.clone())?;
            let after = after.map(|it| it.queries).unwrap_or_default();
            if after.len() != wanted.len() || !after.iter().zip(wanted).all(|(a, b)| is_same(a, b))
            {
                return Ok(false);
            }
        }
        Ok(true)
    }

    pub fn text_of<'t>(
        &'t self,
        node: NodeId,
        source: Source,
        templates: &'t Templates,
    ) -> &'t str {
        let text = match source {
            Source::Node => match &self.templates.way {
                Way::Outer(own, text) if *own == node => Some(&**text),
                _ => self.workspace.code(node).and_then(|it| it.source.as_deref()),
            },
            Source::Macro(at) => templates.macros.get(at as usize).map(|it| &*it.text),
            Source::Var(at) => templates.vars.get(at as usize).and_then(|it| it.value.as_deref()),
            Source::Setting => None,
        };
        text.unwrap_or_default()
    }

    /// Says why a template could not be edited, where the edits to its compiled SQL do not.
    pub fn leave_unproved_templates(&mut self) {
        for (node, kind, reason) in self.templates.unproved.clone() {
            if !self.manual.has_node(node) || kind == ManualReason::SharedText {
                self.manual.add(node, kind, self.file_of(node), reason);
            }
        }
    }
}

pub(super) fn edited_text(text: &str, source: Source, edits: &Edits) -> String {
    let own = edits.iter().filter(|((it, _), _)| *it == source);
    applied(text, own.map(|((_, span), text)| (*span, &**text)))
}

fn has_same_tokens(a: &str, b: &str, dialect: Dialect) -> bool {
    let tokens = |sql: &str| {
        let spelled =
            |it: lineage_sql::Lexeme| it.name.map_or(it.span.of(sql).into(), |it| it.to_string());
        Vec::from_iter(lexemes(sql, dialect).into_iter().map(spelled))
    };
    a == b || tokens(a) == tokens(b)
}

/// A macro may put the new name where it has no effect, as in the aliases of a union's later branches.
fn has_same_meaning(resolver: &NodeResolver, a: &str, b: &str) -> bool {
    let [a, b] = [a, b].map(|sql| resolver.fingerprints(sql, &Unchanged));
    a == b && a.is_some_and(|it| it.gaps == 0)
}
