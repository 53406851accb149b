//! The files of all projects, parsed, and what each includes.

use std::collections::BTreeMap;

use lineage_core::{DiagnosticCode, Project, ProjectKind};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::params::{Param, Params};
use super::pattern;
use super::syntax::parse;
use crate::looker::content::stored::Content;
use crate::looker::paths::{IMPORTS, MANIFEST, is_dashboard};
use crate::looker::placeholders::{USER_ATTRIBUTES, substitute};
use crate::looker::resolved::{File, Model, Named};
use crate::settings::{SETTINGS_DOCUMENT, Settings};

/// A stored project's own files, or those of one that it holds under `imported_projects`.
pub(super) struct Package<'a> {
    pub name: String,
    pub project: usize,
    pub is_imported: bool,
    /// By their paths from its root.
    pub files: BTreeMap<&'a str, usize>,
}

#[derive(Default)]
pub struct ParsedFiles<'a> {
    pub(super) files: Vec<File<'a>>,
    pub(super) params: Vec<Vec<Param>>,
    pub(super) packages: Vec<Package<'a>>,
    /// For each file, its package and its path there.
    pub(super) places: Vec<(usize, &'a str)>,
    pub(super) settings: FxHashMap<usize, Settings>,
    /// For each file, the files that it includes, and the includes that lead nowhere.
    includes: Vec<(Vec<usize>, Vec<String>)>,
}

fn parse_file((number, file): (usize, &mut File)) -> (Vec<Param>, Option<(usize, Content)>) {
    if file.is_export || is_dashboard(file.path) {
        return (Vec::new(), Some((number, Content::from_stored(std::mem::take(&mut file.text)))));
    }
    let later_lines = file.text.match_indices('\n').map(|(at, _)| at as u32 + 1);
    file.line_starts = [0].into_iter().chain(later_lines).collect();
    let params = parse(file.text, number as u32).unwrap_or_else(|error| {
        let found = file.diagnostic(DiagnosticCode::SyntaxError, error.message, error.span);
        file.diagnostics.push(found);
        file.is_unread = true;
        Vec::new()
    });
    (params, None)
}

impl<'a> ParsedFiles<'a> {
    /// Each project comes with its position. Also gives the dashboards and API exports, each with
    /// the position of its file.
    pub fn new(
        projects: impl Iterator<Item = (usize, &'a Project)>,
    ) -> (Self, Vec<(usize, Content)>) {
        let mut parsed = Self::default();
        for (number, project) in projects {
            for definition in &project.definitions {
                let (Some(text), path) = (definition.document(), &definition.info.id) else {
                    continue;
                };
                if path == SETTINGS_DOCUMENT {
                    parsed.settings.insert(number, serde_json::from_str(text).unwrap_or_default());
                } else {
                    parsed.add_file(number, project, path, text);
                }
            }
        }
        let contents: Vec<_>;
        (parsed.params, contents) = parsed.files.par_iter_mut().enumerate().map(parse_file).unzip();
        parsed.follow_includes();
        (parsed, contents.into_iter().flatten().collect())
    }

    fn add_file(&mut self, project: usize, owner: &Project, path: &'a str, text: &'a str) {
        let imported =
            path.strip_prefix(IMPORTS).and_then(|rest| rest.strip_prefix('/')?.split_once('/'));
        let (name, inner) = imported
            .unwrap_or((owner.name.split_once(':').map_or(&*owner.name, |(_, name)| name), path));
        let is_imported = imported.is_some();
        let is_it =
            |it: &Package| (it.project, &*it.name, it.is_imported) == (project, name, is_imported);
        let package = self.packages.iter().rposition(is_it).unwrap_or_else(|| {
            let (name, files) = (name.into(), BTreeMap::new());
            self.packages.push(Package { name, project, is_imported, files });
            self.packages.len() - 1
        });
        self.packages[package].files.insert(inner, self.files.len());
        self.places.push((package, inner));
        let (package, is_export) = (name.into(), owner.kind == ProjectKind::LookerContent);
        self.files.push(File { project, package, path, text, is_export, ..File::default() });
    }

    fn manifest(&self, package: usize) -> &[Param] {
        self.packages[package].files.get(MANIFEST).map_or(&[], |&file| &self.params[file])
    }

    /// A package's constants, as `importer` overrides them.
    pub(super) fn constants(&self, package: usize, importer: usize) -> FxHashMap<String, String> {
        let (own, theirs) = (self.manifest(package), self.manifest(importer));
        let dependencies = theirs.all("local_dependency").chain(theirs.all("remote_dependency"));
        let is_it = |it: &&Param| {
            let name = it.inner().text("project").unwrap_or(it.text());
            let value = |name: &str| theirs.all("constant").find(|it| it.text() == name);
            substitute(name, "@{", |it| value(it)?.inner().text("value"))
                == self.packages[package].name
        };
        let overrides =
            dependencies.filter(is_it).flat_map(|it| it.inner().all("override_constant"));
        let value = |it: &Param| Some((it.text().to_owned(), it.inner().text("value")?.to_owned()));
        let mut constants: FxHashMap<String, String> =
            own.all("constant").chain(overrides).filter_map(value).collect();
        let settings = self.settings.get(&self.packages[importer].project);
        constants.extend(settings.iter().flat_map(|it| it.constants.clone()));
        let attributes = settings.iter().flat_map(|it| &it.user_attributes);
        constants.extend(
            attributes.map(|(name, value)| (format!("{USER_ATTRIBUTES}.{name}"), value.clone())),
        );
        // One constant may be made of others, and an override of the importer's own.
        let mut known: FxHashMap<String, String> =
            theirs.all("constant").filter_map(value).collect();
        let plain = constants.iter().filter(|(name, it)| !it.contains(&format!("@{{{name}}}")));
        known.extend(plain.map(|(name, value)| (name.clone(), value.clone())));
        constants.values_mut().for_each(|it| *it = substitute(it, "@{", |name| known.get(name)));
        constants
    }

    /// A dashboard has the constants of the project whose model includes it, or else its own.
    pub(super) fn set_constants(&mut self, importers: &FxHashMap<usize, usize>) {
        for (file, &(package, path)) in self.places.iter().enumerate() {
            if is_dashboard(path) {
                let importer = importers.get(&file).unwrap_or(&package);
                self.files[file].constants = self.constants(package, *importer);
            }
        }
    }

    fn follow_includes(&mut self) {
        let constants = Vec::from_iter((0..self.packages.len()).map(|it| self.constants(it, it)));
        let of_file = |file: usize| {
            let constants = &constants[self.places[file].0];
            let (mut found, mut missing) = (Vec::new(), Vec::new());
            for include in self.params[file].all("include") {
                let path = substitute(include.text(), "@{", |it| constants.get(it));
                match self.matching(file, path.trim()) {
                    Some(files) => found.extend(files),
                    None => missing.push(include.named()),
                }
            }
            (found, missing)
        };
        let all: Vec<_> = (0..self.files.len()).into_par_iter().map(of_file).collect();
        for (file, (found, missing)) in self.files.iter_mut().zip(all) {
            for Named { name, at } in &missing {
                let remedy = if name.starts_with("//") { "; ingest that project too" } else { "" };
                let message =
                    format!("no file matches `{name}`, so what it declares is not known{remedy}");
                let found = file.diagnostic(DiagnosticCode::MissingInclude, message, at.span);
                file.diagnostics.push(found);
            }
            self.includes.push((found, missing.into_iter().map(|it| it.name).collect()));
        }
    }

    /// In order of path. Nothing, if the include should have matched and does not.
    fn matching(&self, file: usize, include: &str) -> Option<Vec<usize>> {
        let (own, own_path) = self.places[file];
        let in_other = include.strip_prefix("//").and_then(|it| it.split_once('/'));
        let (package, folder, pattern) = match in_other {
            Some((name, pattern)) => {
                let named = self.packages.iter().enumerate().filter(|(_, it)| it.name == name);
                let project = self.packages[own].project;
                (named.min_by_key(|(_, it)| it.project != project)?.0, "", pattern)
            }
            None if include.starts_with('/') => (own, "", include),
            None => (own, own_path.rsplit_once('/').map_or("", |(folder, _)| folder), include),
        };
        let mut parts: Vec<&str> = Vec::new();
        for part in folder.split('/').chain(pattern.split('/')) {
            match part {
                "" | "." => {}
                ".." => _ = parts.pop(),
                _ => parts.push(part),
            }
        }
        let Package { name, files, .. } = &self.packages[package];
        let mut found = pattern::matching(files, &parts.join("/"));
        // From the root, a project's own name may come first, as in `/hub/views/a.view`.
        if found.is_empty() && include.starts_with('/') && parts.first() == Some(&&**name) {
            found = pattern::matching(files, &parts[1..].join("/"));
        }
        // Before projects had folders, a bare name was looked for everywhere.
        if found.is_empty() && !include.contains('/') {
            found = pattern::matching(files, &format!("**/{include}"));
        }
        (!found.is_empty() || pattern::may_match_nothing(include)).then_some(found)
    }

    /// These files and all that they include, each once, and each after its own includes.
    pub(super) fn closure(&self, files: &[usize], model: &mut Model) -> Vec<usize> {
        let mut waiting: Vec<(usize, bool)> =
            files.iter().rev().map(|&file| (file, false)).collect();
        let (mut seen, mut order) = (FxHashSet::default(), Vec::new());
        while let Some((file, has_includes_done)) = waiting.pop() {
            if has_includes_done {
                order.push(file);
            } else if seen.insert(file) {
                waiting.push((file, true));
                let (found, missing) = &self.includes[file];
                waiting.extend(found.iter().rev().map(|&file| (file, false)));
                let missing = missing.iter().filter(|it| !it.contains(".dashboard"));
                model.missing_includes.extend(missing.cloned());
                model.unread_files.extend(self.files[file].is_unread.then_some(file));
            }
        }
        order
    }
}
