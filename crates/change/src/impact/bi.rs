//! Links BI content again, over the changed tables.

use lineage_core::{BiTool, Breakage, BreakageCause, Effect, Lineage, Node, NodeId, NodeKind};
use lineage_edit::Location;

use super::findings::{ImpactAnalysis, Spot};
use crate::ChangeError;
use crate::breakages::{location_of, new_breakages};

impl ImpactAnalysis<'_> {
    pub fn relink_bi(&mut self) -> Result<(), ChangeError> {
        let (graph, lineage) = (self.workspace.graph(), self.lineage());
        let changed: Vec<NodeId> =
            self.what_if.schemas.keys().chain(&self.what_if.dropped).copied().collect();
        let unfollowed = lineage.breakages().filter(|it| it.cause == BreakageCause::MissingInput);
        if let Some(first) = unfollowed
            .map(|it| it.node)
            .find(|&it| lineage.node(it).bi_tool() != Some(BiTool::Looker))
        {
            self.notes.push(format!(
                "Some BI content, such as {}, could not be followed to its tables, so it may be affected too. `lineage broken` says why.",
                self.title(first)
            ));
        }
        let mut children = changed.iter().flat_map(|&it| graph.children(it));
        if !children.any(|it| lineage.node(it.child).info.kind.is_bi()) {
            return Ok(());
        }
        let projects = self.workspace.bi_projects()?;
        let after = self.workspace.relink(&projects, &self.what_if, None).lineage;
        let below = graph.descendants(changed.iter().copied());
        let mut breakages = new_breakages(lineage, &after);
        breakages.retain(|(node, _)| below.contains(node));
        for (node, breakage) in &breakages {
            self.note_breakage(*node, breakage, location_of(&projects, breakage));
        }
        let is_derived = |it: &Node| {
            it.info.kind == NodeKind::DerivedTable && it.bi_tool() == Some(BiTool::Looker)
        };
        for &node in below.iter().filter(|&&it| is_derived(lineage.node(it))) {
            self.compare_derived_table(node, &after);
        }
        self.note_offered_fields();
        self.note_listed_fields();
        for (node, breakage) in &breakages {
            self.note_failed_dataset(*node, breakage);
        }
        let is_reached = |it: &NodeId, analysis: &Self| {
            changed.contains(it) || analysis.findings.contains_key(it)
        };
        for node in below.into_iter().filter(|&it| lineage.node(it).info.kind.is_bi()) {
            let parents = graph.parents(node).map(|it| it.parent);
            let causes = Vec::from_iter(parents.filter(|it| *it != node && is_reached(it, self)));
            self.findings.entry(node).and_modify(|it| it.causes.extend(causes));
        }
        Ok(())
    }

    fn note_breakage(&mut self, node: NodeId, breakage: &Breakage, location: Location) {
        let lineage = self.lineage();
        let effect = if breakage.cause.is_unknown() { Effect::Unknown } else { Effect::Breaks };
        let kind = lineage.node(node).info.kind;
        let name = if kind.is_chart_or_dashboard() { &breakage.part } else { &breakage.field };
        let is_broken = |&it: &_| match kind {
            NodeKind::Chart => true,
            NodeKind::Explore => false,
            _ => {
                lineage.declaration(node, Some(it)).map(|it| &it.name) == name.as_ref()
                    && name.is_some()
            }
        };
        let subject = breakage.part.as_ref().or(breakage.field.as_ref());
        let message =
            subject.map_or(breakage.reason.clone(), |it| format!("`{it}`: {}", breakage.reason));
        let is_first_hand = !breakage.reason.starts_with("it uses ");
        if let Some(finding) = self.note(node, effect, [], breakage.reason.clone()) {
            if is_first_hand && finding.reason.starts_with("it uses ") {
                finding.reason.clone_from(&breakage.reason);
            }
            finding.columns.extend(lineage.columns_of(node).filter(is_broken));
            finding.spots.push(Spot::Known(location, Some(message)));
        }
    }

    /// A failed refresh, relationship or security filter reaches every chart on the dataset.
    fn note_failed_dataset(&mut self, dataset: NodeId, breakage: &Breakage) {
        let (graph, lineage) = (self.workspace.graph(), self.lineage());
        let own = lineage.node(dataset);
        let is_whole =
            breakage.field.is_none() || breakage.reason.ends_with(lineage_core::FAILS_TO_REFRESH);
        if own.info.kind != NodeKind::Dataset
            || own.bi_tool() == Some(BiTool::Looker)
            || !is_whole
            || breakage.cause.is_unknown()
        {
            return;
        }
        for node in graph.descendants([dataset]) {
            if lineage.node(node).info.kind.is_chart_or_dashboard()
                && !self.findings.contains_key(&node)
            {
                self.note(
                    node,
                    Effect::Blocked,
                    [dataset],
                    format!("it is built on {}, which breaks", self.title(dataset)),
                );
            }
        }
    }

    fn compare_derived_table(&mut self, node: NodeId, after: &Lineage) {
        let lineage = self.lineage();
        let Some(same) = after.find_node(&lineage.node(node).info.id) else { return };
        let names = |graph: &Lineage, node| {
            Vec::from_iter(graph.columns_of(node).map(|it| graph.column_path(it)))
        };
        let (old, new) = (names(lineage, node), names(after, same));
        let lost: Vec<_> =
            lineage.columns_of(node).zip(&old).filter(|(_, it)| !new.contains(it)).collect();
        let Some((_, first)) = lost.first() else { return };
        if let Some(finding) = self.note(node, Effect::Reshaped, [], format!("it loses `{first}`"))
        {
            finding.columns.extend(lost.iter().map(|&(column, _)| column));
            finding.added = new.iter().filter(|it| !old.contains(it)).cloned().collect();
            self.lost.extend(lost.iter().map(|&(column, _)| column));
        }
    }

    /// What surely takes a lost column, and does not fail, only lists it or shows all that there is.
    fn note_listed_fields(&mut self) {
        let (graph, lineage) = (self.workspace.graph(), self.lineage());
        let mut waiting = Vec::from_iter(self.lost.iter().copied());
        while let Some(column) = waiting.pop() {
            for used in graph
                .uses_of(column)
                .into_iter()
                .filter(|it| !it.uncertain && it.edge.from == column)
            {
                let (node, own) = (used.edge.to_node, lineage.node(used.edge.to_node));
                let is_outlined = own.bi_tool().is_some_and(|it| it != BiTool::Looker);
                let Some(to) = used.to.filter(|_| is_outlined) else { continue };
                let effect =
                    self.findings.get(&node).map(|it| (it.effect, it.columns.contains(&to)));
                let is_shown = own.info.kind.is_chart_or_dashboard();
                if matches!(effect, Some((Effect::Breaks | Effect::Unknown, true)))
                    || (!is_shown && graph.sources_of(to).len() > 1)
                {
                    continue;
                }
                let name = lineage.column_path(column);
                let parent = lineage.column(column).node;
                let reason = match lineage.node(parent).info.kind {
                    NodeKind::Chart => {
                        format!("it shows {}, which loses a column", self.title(parent))
                    }
                    _ if is_shown => format!("it loses `{name}`, and works without it"),
                    _ => format!("it only lists `{name}`"),
                };
                if effect.is_none_or(|it| it.0 == Effect::Reshaped)
                    && let Some(finding) = self.note(node, Effect::Reshaped, [parent], reason)
                {
                    finding.columns.insert(to);
                }
                waiting.extend(self.lost.insert(to).then_some(to));
            }
        }
    }

    /// An explore still opens, but the broken fields that it offers fail.
    fn note_offered_fields(&mut self) {
        let (graph, lineage) = (self.workspace.graph(), self.lineage());
        let views = self.findings.iter().filter(|(node, it)| {
            it.effect == Effect::Breaks && lineage.node(**node).info.kind == NodeKind::Dataset
        });
        let mut offered: Vec<_> =
            views.flat_map(|(_, it)| &it.columns).flat_map(|&it| graph.uses_of(it)).collect();
        offered.sort_by_key(|it| (it.from, it.to));
        for (from, to) in offered.into_iter().filter_map(|it| Some((it.from, it.to?))) {
            let (view, explore) = (lineage.column(from).node, lineage.column(to).node);
            if lineage.node(explore).info.kind == NodeKind::Explore {
                let reason = format!("it exposes fields of {} that would break", self.title(view));
                self.note(explore, Effect::Blocked, [view], reason)
                    .into_iter()
                    .for_each(|it| _ = it.columns.insert(to));
            }
        }
    }
}
