//! Turns findings into the list of what is affected, with the places in people's own files.

use std::collections::BTreeSet;

use lineage_core::{Caveat, Code, Edge, Effect, NodeId, NodeKind, Span};
use lineage_edit::{FileState, Location, Origin, has_word, occurrences, shifted};
use lineage_engine::WhatIf;
use lineage_sql::lexemes;
use lineage_template::Kind;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::findings::{Finding, ImpactAnalysis, Spot};
use crate::origins::{in_origin, last_name, located, origins, uncompiled};
use crate::{ChangeError, Checkout};

#[derive(Debug)]
pub struct Affected {
    pub node: NodeId,
    pub effect: Effect,
    /// A clause, in which "it" is the node.
    pub reason: String,
    /// The parents through which it is reached.
    pub causes: BTreeSet<NodeId>,
    /// Its own that fail, go or change.
    pub columns: Vec<String>,
    /// Those that it would gain.
    pub added: Vec<String>,
    /// Its own SQL uses what changes, rather than only standing downstream of it.
    pub is_first_hand: bool,
    /// Its rows change too, whatever the effect.
    pub changes_rows: bool,
    /// Each with what is wrong there, where something is.
    pub locations: Vec<(Location, Option<String>)>,
    pub caveats: BTreeSet<Caveat>,
}

/// One finding's places, being looked up.
struct Search<'a> {
    analysis: &'a ImpactAnalysis<'a>,
    checkout: &'a Checkout,
    node: NodeId,
    origins: Vec<Origin>,
    found: Vec<(Location, Option<String>)>,
    caveats: BTreeSet<Caveat>,
}

impl ImpactAnalysis<'_> {
    /// A child of the changed node may have come to use the column since it was compiled.
    pub fn note_edited_files(&mut self, checkout: &Checkout) -> Result<(), ChangeError> {
        let workspace = self.workspace;
        let children = self.changed_nodes().flat_map(|it| workspace.graph().children(it));
        let is_model = |&it: &NodeId| self.lineage().node(it).info.kind == NodeKind::Model;
        let models: BTreeSet<NodeId> = children.map(|it| it.child).filter(is_model).collect();
        workspace.load(models.iter().copied())?;
        let files = models.par_iter().flat_map_iter(|&node| origins(workspace, checkout, node));
        let edited: BTreeSet<String> =
            files.filter(|it| it.state == FileState::Changed).map(|it| it.file.file).collect();
        self.notes.extend(edited.iter().map(|file| {
            format!(
                "{file} has changed since it was compiled, so this report uses the older, \
                compiled version."
            )
        }));
        Ok(())
    }

    pub fn affected(&self, checkout: &Checkout) -> Result<Vec<Affected>, ChangeError> {
        let lineage = self.lineage();
        let needs_more = |it: &Finding| {
            it.effect == Effect::Breaks || !it.caveats.is_empty() || !it.unseen.is_empty()
        };
        let mut listed: Vec<(NodeId, &Finding)> =
            self.findings.iter().map(|(&node, it)| (node, it)).collect();
        listed.retain(|&(node, it)| !self.is_origin(node) || needs_more(it));
        listed.sort_unstable_by_key(|&(node, it)| (it.effect, self.levels[node.0 as usize], node));
        let has_places = |it: &Finding| !it.spots.is_empty() || !it.unseen.is_empty();
        self.workspace
            .load(listed.iter().filter(|(_, it)| has_places(it)).map(|&(node, _)| node))?;
        let mut changed: FxHashMap<NodeId, Vec<_>> = FxHashMap::default();
        self.values
            .keys()
            .for_each(|&it| changed.entry(lineage.column(it).node).or_default().push(it));
        let entry = |&(node, finding): &(NodeId, &Finding)| {
            let origins = has_places(finding).then(|| origins(self.workspace, checkout, node));
            let (origins, caveats) = (origins.unwrap_or_default(), finding.caveats.clone());
            let mut search =
                Search { analysis: self, checkout, node, origins, found: Vec::new(), caveats };
            finding.spots.iter().for_each(|spot| search.add(spot, finding.effect));
            finding.unseen.iter().for_each(|name| search.add_unseen(name));
            let mut columns = finding.columns.clone();
            columns.extend(changed.get(&node).into_iter().flatten().filter(|_| {
                finding.effect != Effect::Breaks || lineage.node(node).info.kind.is_bi()
            }));
            Affected {
                node,
                effect: finding.effect,
                reason: finding.reason.clone(),
                causes: finding.causes.clone(),
                columns: columns.into_iter().map(|it| lineage.column_path(it)).collect(),
                added: finding.added.clone(),
                is_first_hand: has_places(finding),
                changes_rows: self.rows.contains(&node),
                caveats: search.caveats.clone(),
                locations: search.finish(),
            }
        };
        Ok(listed.par_iter().map(entry).collect())
    }
}

impl Search<'_> {
    fn add(&mut self, spot: &Spot, effect: Effect) {
        let (lineage, code) = (self.analysis.lineage(), self.analysis.workspace.code(self.node));
        let (span, message) = match (spot, code) {
            (Spot::Known(location, message), _) => {
                return self.found.push((location.clone(), message.clone()));
            }
            (Spot::Edge(edge), None) => return self.add_in_bi(edge),
            (_, None) => return,
            (Spot::Template(span, message), Some(code)) => {
                let location = span.and_then(|it| self.in_template(it, code));
                return self.found.extend(location.map(|it| (it, message.clone())));
            }
            (Spot::Sql(span, message), _) => (*span, message.clone()),
            (Spot::Edge(edge), Some(code)) => {
                let (sql, _, span) = code.locate(edge.span);
                let own = occurrences(span.of(sql), &lineage.column(edge.from).name);
                (own.first().map_or(edge.span, |&it| shifted(it, edge.span.start)), None)
            }
            (Spot::Table(parent), Some(code)) => match self.mention_of(*parent, code) {
                Some(span) => (span, None),
                None => return,
            },
        };
        let Some(code) = code else { return };
        if span.start as usize > code.sql.len() {
            return self.found.extend(self.in_branch(span, code).map(|it| (it, message)));
        }
        let location = located(lineage.node(self.node), &self.origins, code, span);
        if self.is_generated(span, code)
            && code.trusted().is_none()
            && effect <= Effect::Reshaped
            && !matches!(spot, Spot::Table(_))
        {
            self.caveats.insert(Caveat::MacroGenerated);
        }
        self.found.extend(location.map(|it| (it, message)));
    }

    fn in_template(&self, span: Span, code: &Code) -> Option<Location> {
        let origin = self.origins.first()?;
        Some(origin.at(in_origin(code, span, origin)?))
    }

    /// Only a render says where a branch's SQL is from. A stored branch differs from it by its masks alone.
    fn in_branch(&self, span: Span, code: &Code) -> Option<Location> {
        let (sql, condition, span) = code.locate(span);
        let all =
            self.analysis.workspace.resolver(self.node, &WhatIf::default()).render(&[]).ok()??;
        let query = all
            .queries
            .iter()
            .find(|it| it.condition.as_deref() == condition && it.sql.len() == sql.len())?;
        self.in_template(query.place(span)?, code)
    }

    /// Whether a macro made the text there, with no word of it in the template.
    fn is_generated(&self, span: Span, code: &Code) -> bool {
        let Some(origin) = self.origins.iter().find(|it| it.map.covers(span.start)) else {
            return false;
        };
        let word = last_name(span.of(&code.sql));
        let is_copied = origin.map.source(Span { end: span.start + 1, ..span }).is_some();
        !is_copied
            && origin.maker(span.start, word).is_some_and(|tag| {
                let with_word = origin.tags_with(word);
                !with_word.iter().any(|it| it.kind == Kind::Statement || it.span == tag.span)
            })
    }

    fn mention_of(&self, parent: NodeId, code: &Code) -> Option<Span> {
        let info = &self.analysis.lineage().node(parent).info;
        let bound = code.bindings.iter().find(|it| it.node == info.id).map(|it| &it.name);
        let table = bound.or(info.relation.as_ref())?.table();
        let tokens = lexemes(&code.sql, self.analysis.workspace.dialect(self.node));
        let text = |at: usize| tokens[at].span.of(&code.sql);
        let is_own = |at: &usize| {
            self.origins.is_empty()
                || self.origins.iter().any(|it| it.map.covers(tokens[*at].span.start))
        };
        let mut named = (0..tokens.len())
            .filter(|&at| tokens[at].name.is_some() && has_word(text(at), table))
            .filter(is_own);
        // A CTE or an alias often has the same name, and no template gives those.
        let is_generated =
            |at: &usize| self.origins.iter().all(|it| it.map.source(tokens[*at].span).is_none());
        let is_read = |at: &usize| {
            *at > 0 && [".", "from", "join"].iter().any(|it| text(at - 1).eq_ignore_ascii_case(it))
        };
        let best = named.clone().find(is_generated).or_else(|| named.clone().find(is_read));
        best.or_else(|| named.next()).map(|at| tokens[at].span)
    }

    fn add_in_bi(&mut self, edge: &Edge) {
        let lineage = self.analysis.lineage();
        let declared = lineage
            .declaration(self.node, edge.to_column)
            .or_else(|| lineage.declaration(self.node, None));
        let node = lineage.node(self.node);
        let is_tile = edge.to_column.is_some() && node.info.kind.is_chart_or_dashboard();
        let location = declared.map(|it| {
            let text = if is_tile { &it.name } else { &*edge.expression };
            Location::from_file(&node.project, &it.file).on_line(it.line, text)
        });
        self.found.extend(location.map(|it| (it, None)));
    }

    fn add_unseen(&mut self, name: &str) {
        let dialect = self.analysis.workspace.dialect(self.node);
        let (before, workspace) = (self.found.len(), self.analysis.workspace);
        let message = || Some(format!("`{name}` here is not in the compiled SQL"));
        let macros = workspace.definition(self.node).into_iter().flat_map(|it| &it.build.macros);
        for called in macros.filter(|it| it.may_name(name)) {
            let location = self.checkout.in_macro(workspace.project(self.node), called, name);
            self.found.push((location, message()));
        }
        for origin in &self.origins {
            let in_branches = uncompiled(origin, name, dialect);
            let in_tags = origin.tags_with(name);
            let (caveat, places) = match in_branches.is_empty() && !in_tags.is_empty() {
                true => (Caveat::MacroGenerated, in_tags.iter().map(|it| it.span).collect()),
                false => (Caveat::UncompiledBranch, in_branches),
            };
            self.caveats.insert(caveat);
            self.found.extend(places.into_iter().map(|it| (origin.at(it), message())));
        }
        if self.found.len() == before {
            self.caveats.insert(Caveat::UncompiledBranch);
        }
    }

    /// One for each line, in order. With no line to show, the node's file is the place.
    fn finish(mut self) -> Vec<(Location, Option<String>)> {
        let node = self.analysis.lineage().node(self.node);
        self.found.sort_by_key(|(it, message)| (it.file.clone(), it.line(), message.is_none()));
        self.found.dedup_by(|(later, message), (kept, earlier)| {
            (&later.file, later.line()) == (&kept.file, kept.line())
                && (message.is_none() || message == earlier)
        });
        if self.found.is_empty() {
            self.found.extend(Location::of_node(node).map(|it| (it, None)));
        }
        self.found
    }
}
