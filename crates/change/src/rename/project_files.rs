//! A dbt project's files other than its models' SQL: YAML, seeds, macros and what is not compiled.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use lineage_core::{ManualReason, NodeId, NodeKind, Project, ProjectKind, Span, text};
use lineage_dbt::{digest, is_yaml};
use lineage_edit::{Location, has_word, occurrences};

use super::job::Job;
use super::properties;
use crate::ChangeError;
use crate::own_files::own_files;

impl Job<'_> {
    pub fn edit_project_files(&mut self) -> Result<(), ChangeError> {
        let lineage = self.lineage();
        let graph = self.workspace.graph();
        let children = self.renamed.keys().flat_map(|&it| graph.children(it)).map(|it| it.child);
        let involved: BTreeSet<NodeId> = children.chain(self.renamed.keys().copied()).collect();
        for project in self.workspace.projects().iter().filter(|it| it.kind == ProjectKind::Dbt) {
            let nodes =
                involved.iter().copied().filter(|&it| lineage.node(it).project == project.name);
            let own: Vec<NodeId> =
                nodes.filter(|&it| lineage.node(it).info.package == project.name).collect();
            let mut files = own.iter().filter_map(|&it| lineage.node(it).info.file.as_ref());
            let Some(first) = files.clone().next() else { continue };
            let root = files.find_map(|file| self.checkout.root(project, file));
            let root = root.ok_or_else(|| ChangeError::NoFiles {
                project: project.name.clone(),
                file: first.clone(),
            })?;
            own.iter().try_for_each(|&it| self.require_same_properties(it, project, &root))?;
            self.edit_folder(project, &root);
        }
        for node in self.renamed.keys().copied().collect::<Vec<_>>() {
            match lineage.node(node).info.kind {
                NodeKind::Seed => self.edit_seed(node),
                _ => self.mind_table(node),
            }
        }
        self.leave_settings_not_found();
        self.leave_mentions()?;
        self.leave_stored_failures();
        self.leave_what_is_beside_queries(&involved)?;
        for &node in &self.in_yaml {
            if let Some(file) = self.file_of(node).filter(|it| !self.is_seen_to(it)) {
                let is_installed = lineage.node(node).info.package != file.project;
                let kind = if is_installed { ManualReason::Package } else { ManualReason::Setting };
                self.manual.add(node, kind, file, format!("it reads `{}`", self.old));
            }
        }
        Ok(())
    }

    fn require_same_properties(
        &self,
        node: NodeId,
        project: &Project,
        root: &Path,
    ) -> Result<(), ChangeError> {
        let settings = self.workspace.definition(node).map(|it| &it.build);
        let known =
            settings.and_then(|it| it.properties.as_ref().zip(it.properties_digest.as_ref()));
        let is_edited = self.renamed.contains_key(&node) || self.in_yaml.contains(&node);
        match known.filter(|_| is_edited) {
            Some((file, then))
                if fs::read(root.join(file)).map_or(true, |now| digest(&now) != *then) =>
            {
                Err(self.outdated(&project.name, file))
            }
            _ => Ok(()),
        }
    }

    fn edit_folder(&mut self, project: &Project, root: &Path) {
        let nodes = self.lineage().nodes().filter(|it| it.project == project.name);
        let nodes = nodes.filter(|it| it.info.kind != NodeKind::Operation);
        let compiled: BTreeSet<&str> = nodes.filter_map(|it| it.info.file.as_deref()).collect();
        for (path, name) in own_files(project, root) {
            let is_wanted =
                is_yaml(&name) || (name.ends_with(".sql") && !compiled.contains(&*name));
            let Some(bytes) = is_wanted.then(|| fs::read(&path).ok()).flatten() else { continue };
            let (text, file) =
                (text::decode(bytes.clone()), Location::from_file(&project.name, &name));
            let mut tables = self.renamed.keys().map(|&it| &self.lineage().node(it).info.name);
            // A unit test's rows may be in a file of their own.
            let word = match has_word(&text, self.old.as_str()) || !self.is_in_unit_test_of(&name) {
                true => self.old.as_str(),
                false => "fixture",
            };
            let Some(&first) = occurrences(&text, word).first() else { continue };
            if is_yaml(&name) && tables.clone().any(|it| has_word(&text, it)) {
                let outcome = match String::from_utf8(bytes).map(text::with_line_feeds) {
                    Ok(text) => properties::edit(self, &path, &file, &text, project.dialect),
                    Err(_) => Err("it is not UTF-8; save it as UTF-8".into()),
                };
                if let Err(cause) = outcome {
                    let reason = format!(
                        "this file mentions `{}`, but could not be read: {cause}",
                        self.old
                    );
                    self.manual.add(None, ManualReason::Unresolved, file.at(&text, first), reason);
                }
            } else if let Some(table) = tables.find(|it| {
                ['"', '\''].iter().any(|quote| text.contains(&format!("{quote}{it}{quote}")))
            }) {
                let reason = format!(
                    "this file names `{table}` and `{}`, but was not analysed, since it is a \
                     macro or was not compiled",
                    self.old
                );
                self.manual.add(None, ManualReason::Macro, file.at(&text, first), reason);
            }
        }
    }

    fn is_in_unit_test_of(&self, file: &str) -> bool {
        let definitions = self.renamed.keys().filter_map(|&it| self.workspace.definition(it));
        let rows = definitions.flat_map(|it| &it.build.unit_tests).filter(|it| it.file == file);
        rows.flat_map(|it| &it.columns).any(|it| it.eq_ignore_ascii_case(self.old.as_str()))
    }

    fn edit_seed(&mut self, node: NodeId) {
        let (info, file) = (&self.lineage().node(node).info, self.file_of(node));
        let project = self.workspace.project(node).filter(|it| it.name == info.package);
        let path = project
            .zip(file.as_ref())
            .and_then(|(project, file)| self.checkout.path(project, &file.file));
        let read = path.as_ref().map(fs::read_to_string);
        let cause = match &read {
            Some(Err(cause)) if cause.kind() == std::io::ErrorKind::InvalidData => {
                ", but the file is not UTF-8"
            }
            _ => "",
        };
        let text = text::with_line_feeds(read.and_then(Result::ok).unwrap_or_default());
        let is_cell = |it: &&Span| {
            let is_border =
                |letter: Option<char>| letter.is_none_or(|it| ",;\t|\r\n\u{feff}".contains(it));
            is_border(text[..it.start as usize].trim_end_matches([' ', '"']).chars().next_back())
                && is_border(text[it.end as usize..].trim_start_matches([' ', '"']).chars().next())
        };
        let header = occurrences(text.lines().next().unwrap_or_default(), self.old.as_str());
        match (header.iter().find(is_cell), path, file) {
            (Some(&cell), Some(path), Some(file)) if !self.new.typed.contains([',', '|']) => {
                self.patch.edit(&path, &file, &text, cell, self.new.typed.clone());
                self.notes.push(format!(
                    "The seed {} needs `dbt seed --full-refresh` to take its new header.",
                    self.title(node)
                ));
            }
            (_, _, file) => {
                let reason = format!("its CSV header needs `{}` renamed{cause}", self.old);
                self.manual.add(node, ManualReason::NoSafeEdit, file, reason);
            }
        }
    }
}
