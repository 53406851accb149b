//! Deletes unused fields from BI tools' files, and proves that nothing there breaks.

use lineage_analysis::stale::Finding;
use lineage_bi::{UnusedField, editor_of};
use lineage_core::{BiTool, Breakage, Logic, ManualReason, NodeId, NodeKind};
use lineage_edit::{Location, Patch, has_word, shifted};
use lineage_graph::Place;
use rustc_hash::FxHashMap;

use super::files::delete_in;
use super::job::{Job, Round};
use super::left::Left;
use super::shared::without;
use crate::ChangeError;
use crate::breakages::{location_of, new_breakages};
use crate::own_files::OwnFile;

impl<'a> Job<'a> {
    pub fn fields(&self) -> impl Iterator<Item = &'a Finding<'a>> {
        self.scope.in_bi.iter().copied().filter(|it| !self.blocked.contains_key(&it.place))
    }

    pub fn edit_bi_files(&mut self, round: &Round, patch: &mut Patch) -> Result<(), ChangeError> {
        let (graph, lineage) = (self.workspace.graph(), self.lineage());
        let is_read = |it: &&Place| {
            graph.children(it.node).any(|it| lineage.node(it.child).info.kind.is_bi())
        };
        let (read, fields) =
            (Vec::from_iter(round.gone.iter().filter(is_read).copied()), self.unused_fields());
        if read.is_empty() && fields.is_empty() {
            return Ok(());
        }
        let (stored, mut projects) = (self.workspace.bi_projects()?, self.workspace.bi_projects()?);
        let (all, mut deleted) =
            (Vec::from_iter(fields.iter().map(|(_, it)| it.clone())), Vec::new());
        for (project, header) in
            projects.iter_mut().zip(&stored).filter(|(it, _)| !it.kind.bi_file_endings().is_empty())
        {
            let Some(tool) = editor_of(project.kind) else { continue };
            for definition in &mut project.definitions {
                let (name, text) = (&definition.info.id, definition.document().unwrap_or_default());
                let (spans, found) = tool.without_fields((&header.name, name), text, &all);
                let Some(file) = (!spans.is_empty())
                    .then(|| self.checkout.path(header, name).map(OwnFile::read))
                    .flatten()
                else {
                    continue;
                };
                // The store's text has no byte order mark.
                if file.text.trim_start_matches('\u{feff}') != text {
                    return Err(self.outdated(&header.name, name));
                }
                if file.is_editable {
                    let start = (file.text.len() - text.len()) as u32;
                    let after = without(text, &spans);
                    // An `include` that names no file is an error.
                    let is_named = |it: &lineage_core::Definition| {
                        it.document().is_some_and(|it| {
                            it.contains(
                                name.rsplit('/').next().unwrap_or(name).trim_end_matches(".lkml"),
                            )
                        })
                    };
                    match after.trim().is_empty()
                        && !stored.iter().flat_map(|it| &it.definitions).any(is_named)
                    {
                        true => patch.delete(
                            &file.path,
                            &Location::from_file(&header.name, name),
                            &file.text,
                        ),
                        false => delete_in(
                            patch,
                            &header.name,
                            name,
                            &file,
                            spans.iter().map(|&it| shifted(it, start)).collect(),
                        ),
                    }
                    deleted.extend(found);
                    definition.logic = Logic::Document(after);
                }
            }
        }
        deleted.sort_unstable();
        for (_, (place, _)) in
            fields.iter().enumerate().filter(|(at, _)| deleted.binary_search(at).is_err())
        {
            self.block(
                *place,
                ManualReason::Package,
                "its file is imported from another project, cannot be found or is not UTF-8".into(),
                None,
            );
        }
        let (after, setbacks) =
            (self.workspace.relink(&projects, &round.what_if, None).lineage, self.setbacks());
        let breakages = new_breakages(lineage, &after);
        for &(node, breakage) in &breakages {
            for place in self.culprits(node, breakage, &fields, &read) {
                let reason =
                    format!("without it, {} would break", self.broken_part(node, breakage));
                // No file of the other tools is edited, so each place that names it is listed.
                let by_hand = lineage
                    .node(node)
                    .bi_tool()
                    .filter(|&it| it != BiTool::Looker && !breakage.reason.starts_with("it uses "));
                let location = by_hand.map(|_| location_of(&projects, breakage));
                let reason = by_hand.map_or(reason.clone(), |it| {
                    format!("{reason}; change that in {} first", it.name())
                });
                if location.is_some() && self.blocked.contains_key(&place) {
                    self.by_hand
                        .push((place, Left { kind: ManualReason::Needed, reason, location }));
                } else {
                    self.block(place, ManualReason::Needed, reason, location);
                }
            }
        }
        if let Some(&(node, breakage)) = breakages.first().filter(|_| self.setbacks() == setbacks) {
            let reason = format!(
                "the patch would break {}, for an unknown reason",
                self.broken_part(node, breakage)
            );
            for place in read.into_iter().chain(fields.iter().map(|(it, _)| *it)) {
                self.block(place, ManualReason::NoSafeEdit, reason.clone(), None);
            }
        }
        Ok(())
    }

    fn unused_fields(&self) -> Vec<(Place, UnusedField<'a>)> {
        let (lineage, mut names) = (self.lineage(), FxHashMap::<_, Vec<_>>::default());
        // One declaration may give several fields, in several datasets.
        for it in
            lineage.declarations().filter(|it| lineage.node(it.node).info.kind == NodeKind::Dataset)
        {
            names.entry((&it.file, it.line, &it.name)).or_default().extend(
                it.column.map(|own| (&*self.info(it.node).name, &*lineage.column(own).name)),
            );
        }
        let field = |finding: &Finding<'a>| {
            let it = finding.declaration?;
            let names = names.get(&(&it.file, it.line, &it.name))?.clone();
            Some((
                finding.place,
                UnusedField {
                    project: self.project_of(it.node),
                    file: &it.file,
                    line: it.line,
                    names,
                },
            ))
        };
        self.fields().filter_map(field).collect()
    }

    /// The deleted fields, or else the columns and models, that a breakage is about.
    fn culprits(
        &self,
        node: NodeId,
        breakage: &Breakage,
        fields: &[(Place, UnusedField)],
        read: &[Place],
    ) -> Vec<Place> {
        let is_named = |&(view, field): &(&str, &str)| {
            let is_own = breakage.view.as_deref() == Some(view) || self.info(node).name == view;
            has_word(&breakage.reason, field) && (is_own || has_word(&breakage.reason, view))
        };
        let graph = self.workspace.graph();
        let is_used = |place: &&Place| match place.column {
            Some(column) => {
                has_word(&breakage.reason, self.name(**place))
                    && graph.uses_of(column).iter().any(|it| it.edge.to_node == node)
            }
            None => graph.children(place.node).any(|it| it.child == node),
        };
        let with = |fits: &dyn Fn(&(&str, &str)) -> bool| {
            Vec::from_iter(
                fields.iter().filter(|(_, it)| it.names.iter().any(fits)).map(|(it, _)| *it),
            )
        };
        let found = [with(&is_named), read.iter().filter(is_used).copied().collect()].concat();
        // A view goes with its last field, and something may miss it.
        if found.is_empty() {
            with(&|(view, _)| self.info(node).name != *view && has_word(&breakage.reason, view))
        } else {
            found
        }
    }

    fn broken_part(&self, node: NodeId, breakage: &Breakage) -> String {
        let (info, title) = (self.info(node), self.title(Place::whole(node)));
        match breakage.field.as_ref().filter(|_| info.kind == NodeKind::Dataset) {
            Some(field) => format!("the field `{}.{field}`", info.name),
            None => format!(
                "the {} {title}",
                self.lineage().node(node).bi_tool().map_or("node", |it| it.noun(info.kind))
            ),
        }
    }
}
