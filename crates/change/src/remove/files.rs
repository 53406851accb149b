//! Puts a round's edits into the files of dbt projects.

use std::collections::BTreeSet;
use std::fs;

use lineage_core::{ManualReason, NodeId, NodeKind, Span};
use lineage_dbt::{digest, is_yaml};
use lineage_edit::{Location, Patch, has_word, occurrences, shifted, tidied};
use lineage_graph::Place;
use lineage_template::quoted_strings;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::job::{Job, Round, of_node};
use super::left::Left;
use super::properties::{Gone, Pruned, prune};
use super::shared::deletions;
use super::tables::without_columns;
use crate::ChangeError;
use crate::own_files::{OwnFile, OwnFiles};

type Setbacks = Vec<(Place, Left)>;

impl Job<'_> {
    pub fn edit_files(&mut self, round: &Round, patch: &mut Patch) -> Result<(), ChangeError> {
        let (mut setbacks, mut shared) = (Setbacks::new(), Vec::new());
        for (origin, plan) in round.plans.values().filter_map(|it| Some((it.origin.as_ref()?, it)))
        {
            let Some(file) = self
                .projects
                .iter()
                .find(|it| it.project.name == origin.file.project)
                .and_then(|it| it.root.as_ref())
            else {
                continue;
            };
            let path = file.join(&origin.file.file);
            for (span, new) in &plan.draft.edits {
                patch.edit(
                    &path,
                    &origin.file,
                    &origin.text,
                    shifted(*span, origin.region.start),
                    new.clone(),
                );
            }
        }
        let nodes = BTreeSet::from_iter(
            round.gone.iter().map(|it| it.node).chain(round.tests.keys().copied()),
        );
        for &node in &nodes {
            self.edit_own_file(node, round, patch, &mut setbacks)?;
        }
        for files in &self.projects {
            let mut in_yaml = FxHashMap::<&str, Vec<Span>>::default();
            let user = round.plans.keys().find(|&&it| self.project_of(it) == files.project.name);
            let templates = user.map(|&it| self.workspace.templates(it)).transpose()?.flatten();
            for (&(project, source), entries) in
                round.entries.iter().filter(|((it, _), _)| *it == files.project.name)
            {
                let templates = templates
                    .filter(|it| files.has_only_rendered_users(self.workspace, source, it));
                match templates.and_then(|it| deletions(files, source, entries, it)) {
                    Some((name, spans)) if is_yaml(name) => {
                        in_yaml.entry(name).or_default().extend(spans)
                    }
                    Some((name, spans)) => delete_in(patch, project, name, &files.all[name], spans),
                    None => shared.push((&*files.project.name, source)),
                }
            }
            self.edit_properties(files, round, in_yaml, patch, &mut setbacks);
            self.mind_other_files(files, round, patch, &mut setbacks);
        }
        self.shared.extend(shared);
        setbacks
            .into_iter()
            .for_each(|(place, left)| self.block(place, left.kind, left.reason, left.location));
        Ok(())
    }

    /// Deletes a node's file, or a seed's columns.
    fn edit_own_file(
        &self,
        node: NodeId,
        round: &Round,
        patch: &mut Patch,
        setbacks: &mut Setbacks,
    ) -> Result<(), ChangeError> {
        let places =
            round.tests.get(&node).cloned().unwrap_or_else(|| of_node(&round.gone, node).collect());
        let mut refuse = |kind, reason: String| {
            setbacks.extend(places.iter().map(|&it| {
                (it, Left { kind, reason: reason.clone(), location: self.file_of(node) })
            }))
        };
        let (Some(root), Some(at)) =
            (self.files_of(node).and_then(|it| it.root.as_ref()), self.file_of(node))
        else {
            if self.lineage().is_test(node) {
                refuse(
                    ManualReason::Package,
                    format!(
                        "the test {} of another package or project reads it",
                        self.title(Place::whole(node))
                    ),
                );
            }
            return Ok(());
        };
        let settings = self.workspace.definition(node).map(|it| &it.build);
        if let Some((name, then)) =
            settings.and_then(|it| it.properties.as_ref().zip(it.properties_digest.as_ref()))
            && fs::read(root.join(name)).map_or(true, |now| digest(&now) != *then)
        {
            return Err(self.outdated(&at.project, name));
        }
        let (kind, is_whole) = (
            self.info(node).kind,
            round.tests.contains_key(&node) || round.gone.contains(&Place::whole(node)),
        );
        if is_yaml(&at.file) || !(is_whole || kind == NodeKind::Seed) {
            return Ok(());
        }
        let outdated = || self.outdated(&at.project, &at.file);
        let path = self
            .files_of(node)
            .and_then(|it| self.checkout.path(it.project, &at.file))
            .ok_or_else(outdated)?;
        let (file, origin) = (OwnFile::read(path), self.editable_file(node)?);
        let has_others = kind == NodeKind::Snapshot && file.text.matches("endsnapshot").count() > 1;
        if !file.is_editable {
            refuse(ManualReason::NoSafeEdit, "its file is not UTF-8".into());
        } else if let Some(origin) = origin.filter(|_| has_others) {
            let start =
                file.text[..origin.region.start as usize].rfind("{%").ok_or_else(outdated)?;
            let end = origin.region.end as usize
                + file.text[origin.region.end as usize..].find("%}").ok_or_else(outdated)?
                + 2;
            delete_in(
                patch,
                &at.project,
                &at.file,
                &file,
                tidied(&file.text, vec![Span::new(start, end)], "--"),
            );
        } else if is_whole {
            patch.delete(&file.path, &at, &file.text);
        } else {
            let goes = |name: &_| {
                self.column(node, std::slice::from_ref(name)).is_some_and(|it| places.contains(&it))
            };
            match without_columns(&file.text, false, &goes) {
                Some((names, _)) if names.iter().filter(|it| goes(it)).count() != places.len() => {
                    return Err(outdated());
                }
                Some((_, spans)) => delete_in(patch, &at.project, &at.file, &file, spans),
                None => refuse(
                    ManualReason::NoSafeEdit,
                    "some rows of its CSV file do not match the header".into(),
                ),
            }
        }
        Ok(())
    }

    fn edit_properties(
        &self,
        files: &OwnFiles,
        round: &Round,
        mut more: FxHashMap<&str, Vec<Span>>,
        patch: &mut Patch,
        setbacks: &mut Setbacks,
    ) {
        let (project, gone) = (&*files.project.name, Gone::new(self, round, &files.project.name));
        let yaml = files.all.par_iter().filter(|(name, _)| is_yaml(name));
        let mut found = BTreeSet::new();
        for (name, file, pruned) in
            yaml.map(|(name, file)| (name, file, prune(&gone, name, file))).collect::<Vec<_>>()
        {
            let Pruned { mut spans, exact, is_emptied, tests, refused } = pruned;
            let at = Location::from_file(project, name);
            setbacks.extend(
                refused
                    .into_iter()
                    .map(|(place, left)| (place, Left { location: Some(at.clone()), ..left })),
            );
            found.extend(tests);
            spans.extend(more.remove(&**name).unwrap_or_default());
            if is_emptied {
                patch.delete(&file.path, &at, &file.text);
                continue;
            }
            let spans = tidied(&file.text, spans, "#");
            for (span, new) in exact.into_iter().filter(|(span, _)| {
                spans.iter().all(|it| it.end <= span.start || span.end <= it.start)
            }) {
                patch.edit(&file.path, &at, &file.text, span, new.into());
            }
            delete_in(patch, project, name, file, spans);
        }
        let in_yaml = |test: &NodeId| {
            self.project_of(*test) == project
                && self.info(*test).file.as_deref().is_some_and(is_yaml)
        };
        for (&test, places) in
            round.tests.iter().filter(|(it, _)| in_yaml(it) && !found.contains(it))
        {
            let reason = format!(
                "the test {} needs it, and cannot be deleted automatically; edit that test by hand",
                self.title(Place::whole(test))
            );
            let left = Left { kind: ManualReason::Needed, reason, location: self.file_of(test) };
            setbacks.extend(places.iter().map(|&it| (it, left.clone())));
        }
    }

    /// A disabled model, a var or a fixture's file may name what goes, and dbt's manifest does not say.
    fn mind_other_files(
        &self,
        files: &OwnFiles,
        round: &Round,
        patch: &Patch,
        setbacks: &mut Setbacks,
    ) {
        let (lineage, project) = (self.lineage(), &files.project.name);
        let nodes = lineage
            .nodes()
            .filter(|it| it.project == *project && it.info.kind != NodeKind::Operation);
        let known = BTreeSet::from_iter(nodes.filter_map(|it| it.info.file.as_deref()));
        let gone = round.gone.iter().map(|it| it.node).filter(|&it| self.project_of(it) == project);
        let gone = FxHashMap::from_iter(
            gone.filter(|&it| self.info(it).kind != NodeKind::Source)
                .map(|it| (&*self.info(it).name, it)),
        );
        for (name, file) in
            files.all.iter().filter(|(name, _)| is_yaml(name) || !known.contains(&***name))
        {
            let text = patch.text_at(&file.path).unwrap_or_else(|| file.text.clone());
            let is_model =
                !is_yaml(name) && !has_word(&text, "endmacro") && !has_word(&text, "endtest");
            let calls = text.match_indices("ref(").filter(|(at, _)| {
                !text[..*at].rsplit('\n').next().is_some_and(|it| it.trim_start().starts_with('#'))
            });
            let named = calls.filter_map(|(at, _)| {
                gone.get(quoted_strings(text[at..].split(')').next()?).last()?)
            });
            for place in BTreeSet::from_iter(named).into_iter().flat_map(|&it| {
                of_node(&round.gone, it).take_while(|it| is_model || it.column.is_none())
            }) {
                let Some(&word) = occurrences(&file.text, self.name(place)).first() else {
                    continue;
                };
                let reason =
                    "it is named in a file that dbt does not build with the current settings"
                        .into();
                let location = Some(Location::from_file(project, name).at(&file.text, word));
                setbacks
                    .push((place, Left { kind: ManualReason::UncompiledBranch, reason, location }));
            }
        }
    }
}

pub(super) fn delete_in(
    patch: &mut Patch,
    project: &str,
    name: &str,
    file: &OwnFile,
    spans: Vec<Span>,
) {
    let at = Location::from_file(project, name);
    spans.into_iter().for_each(|span| patch.edit(&file.path, &at, &file.text, span, String::new()));
}
