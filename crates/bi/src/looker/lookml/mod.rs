//! Resolves each model as Looker does: it sees only the files that it includes, in their order.

mod explore;
pub mod files;
mod garbled;
mod merge;
mod offered;
pub mod params;
mod pattern;
pub mod syntax;
#[cfg(test)]
mod syntax_tests;
pub mod table;
mod template;
mod variables;
mod view;

use std::collections::BTreeSet;

use lineage_core::DiagnosticCode::{self, DuplicateNode, UnusedRefinement};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use files::ParsedFiles;
use merge::{Chain, Declared, overlay};
use params::{Param, Params, Value};

use crate::looker::placeholders::{DYNAMIC, USER_ATTRIBUTES, substitute};
use crate::looker::resolved::{Explore, Join, Location, Model, Named, Resolved, Source, Sql, View};
use crate::settings::Connection;

/// The blocks that make a view, and the package whose constants apply to them.
type Recipe = (Vec<Location>, usize);

struct Resolver<'a, 'w> {
    parsed: &'w ParsedFiles<'a>,
    /// Sorted.
    mentioned: Vec<&'w str>,
    parameters: variables::Values,
    constants: FxHashMap<(usize, usize), FxHashMap<String, String>>,
    /// Each with the other views that it names.
    merged: Vec<(View, BTreeSet<String>)>,
    by_recipe: FxHashMap<Recipe, usize>,
    /// By the merged views that it depends on, its own first, and the connection.
    variants: FxHashMap<(Vec<usize>, Connection), usize>,
    resolved: Resolved<'a>,
    /// For each file, the package of the first model that includes it.
    importers: FxHashMap<usize, usize>,
    /// For each model, the files that it includes.
    included: Vec<Vec<usize>>,
    warnings: BTreeSet<(u32, lineage_core::Span, DiagnosticCode, String)>,
}

/// `field_names` are those that dashboards use.
pub fn resolve<'a>(mut parsed: ParsedFiles<'a>, field_names: &[String]) -> Resolved<'a> {
    let words = parsed.files.par_iter().flat_map_iter(|file| {
        let words = file.text.split(|it: char| !it.is_alphanumeric() && it != '_');
        words.filter(|it| it.contains('_')).collect::<FxHashSet<_>>()
    });
    let mut mentioned: Vec<&str> =
        words.chain(field_names.par_iter().map(String::as_str)).collect();
    mentioned.par_sort_unstable();
    mentioned.dedup();
    let mut parameters = variables::Values::new();
    for view in parsed.params.iter().flat_map(|file| file.all("view")) {
        for (name, values) in variables::parameters(view.inner()) {
            let name = format!("{}.{name}", view.text().trim_start_matches('+'));
            parameters.entry(name).or_default().extend(values);
        }
    }
    let (constants, merged, by_recipe, variants, resolved, included, warnings) = Default::default();
    let mut resolver = Resolver {
        parsed: &parsed,
        mentioned,
        parameters,
        constants,
        merged,
        by_recipe,
        variants,
        resolved,
        importers: FxHashMap::default(),
        included,
        warnings,
    };
    let own_packages = || parsed.packages.iter().enumerate().filter(|(_, it)| !it.is_imported);
    for (number, package) in own_packages() {
        for (path, &file) in &package.files {
            let name = path.rsplit('/').next().and_then(|it| it.strip_suffix(".model.lkml"));
            name.into_iter().for_each(|name| resolver.add_model(name, number, &[file], |_| true));
        }
    }
    // A view that no model includes can still be broken, and still be deleted.
    let in_models: FxHashSet<usize> = resolver.included.iter().flatten().copied().collect();
    for (number, package) in own_packages() {
        let (mut files, others): (Vec<usize>, Vec<usize>) =
            package.files.values().partition(|it| !in_models.contains(it));
        if files.iter().any(|&file| parsed.params[file].param("view").is_some()) {
            files.extend(others);
            resolver.add_model("", number, &files, |file| !in_models.contains(&file));
        }
    }

    let Resolver { mut resolved, importers, included, warnings, .. } = resolver;
    parsed.set_constants(&importers);
    resolved.files = parsed.files;
    // What another project does not lend is its own affair.
    for (number, file) in resolved.files.iter_mut().enumerate() {
        if parsed.packages[parsed.places[number].0].is_imported
            && !included.iter().any(|it| it.contains(&number))
        {
            file.diagnostics.clear();
        }
    }
    for (model, files) in included.iter().enumerate() {
        if !resolved.models[model].name.is_empty() {
            files.iter().for_each(|&file| resolved.files[file].models.push(model));
        }
    }
    for (file, span, code, message) in warnings {
        let file = &mut resolved.files[file as usize];
        file.diagnostics.push(file.diagnostic(code, message, span));
    }
    resolved
}

impl<'w> Resolver<'_, 'w> {
    /// `is_new` says which files' views to add. It may refer to the others.
    fn add_model(
        &mut self,
        name: &str,
        package: usize,
        roots: &[usize],
        is_new: impl Fn(usize) -> bool,
    ) {
        let (parsed, number) = (self.parsed, self.resolved.models.len());
        let project = parsed.packages[package].project;
        let mut model = Model { name: name.into(), project, ..Model::default() };
        let files = parsed.closure(roots, &mut model);
        let params = |key| files.iter().flat_map(move |&file| parsed.params[file].all(key));
        let connections = parsed.settings.get(&project).map(|it| &it.connections);
        let connection = match params("connection").next_back() {
            Some(param) => {
                connections.and_then(|all| all.get(self.expanded(param, package).text()))
            }
            None => connections.filter(|all| all.len() == 1).and_then(|all| all.values().next()),
        };
        model.connection = connection.cloned().unwrap_or_default();
        model.names = parsed.settings.get(&project).map(|it| it.names.clone()).unwrap_or_default();

        for group in params("datagroup") {
            let group = self.expanded(group, package);
            let variables =
                variables::Variables { own: Default::default(), shared: &self.parameters };
            let trigger =
                group.inner().param("sql_trigger").map(|it| view::subquery(it, &variables));
            model.triggers.extend(trigger.map(|it| (group.text().into(), it)));
        }
        let datagroup = params("persist_with").next_back().map(|it| it.text().to_owned());

        let (mut views, mut explores) =
            (Declared::new(params("view")), Declared::new(params("explore")));
        self.add_views(&mut views, package, &mut model, is_new);
        let extended = explores.extended();
        for name in explores.names().into_iter().filter(|_| !model.name.is_empty()) {
            let (chain, at) = (explores.chain(name), explores.blocks[name][0].at);
            // One that extends another, and has no view of its own name, is over that one's.
            let names = chain.blocks.iter().rev().map(|it| it.text().trim_start_matches('+'));
            let view = { names }.find(|it| model.views.contains_key(*it)).unwrap_or(name);
            let params = self.merge(&chain, package);
            let view = if params.param("from").is_some() { name } else { view };
            let mut explore =
                explore::explore(&params, Named { name: view.into(), at }, &self.parameters);
            explore.joins.iter_mut().for_each(|join| self.find_view(join, name, &model));
            explore.datagroup = explore.datagroup.or(datagroup.clone());
            offered::restrict(&mut explore, &self.resolved.views);
            self.resolved.explores.push(Explore {
                name: name.into(),
                at,
                model: number,
                extends_error: chain.extends_error,
                is_extended: extended.contains(name),
                ..explore
            });
        }
        if !model.name.is_empty() {
            [views, explores].iter().for_each(|declared| self.warn_of_leftovers(declared, &model));
        }
        self.resolved.models.push(model);
        files.iter().for_each(|&file| _ = self.importers.entry(file).or_insert(package));
        self.included.push(files);
    }

    /// A join with a table of its own gets a view of its own.
    fn find_view(&mut self, join: &mut Join, explore: &str, model: &Model) {
        join.found = model.views.get(&join.view.name).copied();
        let Some(mut found) = join.found else { return };
        let views = &mut self.resolved.views;
        if let Some(sql) = join.table.take() {
            let (source, unnest) = if table::is_unnest(&sql) {
                (Source::Implicit, Some(sql))
            } else {
                (table::source(sql), None)
            };
            let (only_in, models) =
                (Some(format!("{explore}.{}", join.alias)), vec![self.resolved.models.len()]);
            views.push(View { source, unnest, only_in, models, ..views[found].clone() });
            found = views.len() - 1;
            join.found = Some(found);
        }
        if let Some(sql) = &views[found].unnest {
            let variants =
                sql.variants.iter().map(|it| format!(", {it} as {}", join.alias)).collect();
            join.clause.get_or_insert(Sql { variants, ..sql.clone() });
        }
    }

    fn warn_of_leftovers(&mut self, declared: &Declared, model: &Model) {
        let is_whole = model.missing_includes.is_empty() && model.unread_files.is_empty();
        let strays = if is_whole { &declared.strays[..] } else { &[] };
        let too_late = "comes after a refinement with `final: yes`, which Looker refuses";
        for (blocks, code, what) in [
            (strays, UnusedRefinement, "refines nothing that the model includes"),
            (
                &declared.duplicates,
                DuplicateNode,
                "is declared twice in a model; the first is used",
            ),
            (&declared.too_late, UnusedRefinement, too_late),
        ] {
            for block in blocks {
                let message = format!("the {} `{}` {what}", block.key, block.text());
                self.warnings.insert((block.at.file, block.at.span, code, message));
            }
        }
    }

    fn add_views(
        &mut self,
        declared: &mut Declared<'w>,
        package: usize,
        model: &mut Model,
        is_new: impl Fn(usize) -> bool,
    ) {
        let number = self.resolved.models.len();
        let mut merged: FxHashMap<&str, usize> = FxHashMap::default();
        let (mut fresh, extended) = (Vec::new(), declared.extended());
        let mut names = declared.names();
        for &name in &names {
            let chain = declared.chain(name);
            let recipe = (chain.blocks.iter().map(|it| it.at).collect(), package);
            let next = self.merged.len() + fresh.len();
            let position = *self.by_recipe.entry(recipe).or_insert(next);
            merged.insert(name, position);
            if position == next {
                let names = chain.blocks.iter().map(|it| it.text().trim_start_matches('+').into());
                let named = View {
                    name: name.into(),
                    at: declared.blocks[name][0].at,
                    ancestry: names.collect(),
                    is_extended: extended.contains(name),
                    extends_error: chain.extends_error.clone(),
                    ..View::default()
                };
                fresh.push((named, self.merge(&chain, package)));
            }
        }
        let make = |(named, params): (View, Vec<Param>)| {
            let view = view::view(named, &params, &self.mentioned, &self.parameters);
            let others = view::other_views(&view);
            (view, others)
        };
        let fresh: Vec<_> = fresh.into_par_iter().map(make).collect();
        self.merged.extend(fresh);

        for name in names.extract_if(.., |it| !is_new(declared.blocks[it][0].at.file as usize)) {
            let at = declared.blocks[name][0].at;
            let known = self.resolved.views.iter().position(|it| it.at == at);
            model.views.extend(known.map(|it| (name.into(), it)));
        }
        for name in names {
            // A view means something else where one that it names does.
            let (mut reached, mut next) = (vec![merged[name]], 0);
            while let Some(&view) = reached.get(next) {
                next += 1;
                for other in self.merged[view].1.iter().filter_map(|it| merged.get(&**it)) {
                    reached.extend((!reached.contains(other)).then_some(*other));
                }
            }
            let views = &mut self.resolved.views;
            let variant =
                *self.variants.entry((reached, model.connection.clone())).or_insert_with(|| {
                    views.push(self.merged[merged[name]].0.clone());
                    views.len() - 1
                });
            views[variant].models.push(number);
            model.views.insert(name.into(), variant);
        }
    }

    fn merge(&mut self, chain: &Chain, package: usize) -> Vec<Param> {
        let mut params = Vec::new();
        for block in &chain.blocks {
            if let Value::Block(_, later) = self.expanded(block, package).value {
                overlay(&mut params, later);
            }
        }
        params
    }

    /// With its constants, as the model's package sees them.
    fn expanded(&mut self, param: &Param, importer: usize) -> Param {
        fn expand(param: &mut Param, constants: &FxHashMap<String, String>) {
            match &mut param.value {
                Value::Text(text) if text.contains("@{") || text.contains(USER_ATTRIBUTES) => {
                    *text = substitute(text, "@{", |it| {
                        Some(constants.get(it).map_or(DYNAMIC, |it| it))
                    });
                    for (name, value) in constants {
                        let Some((USER_ATTRIBUTES, name)) = name.split_once('.') else { continue };
                        for place in
                            [format!("['{name}']"), format!("[\"{name}\"]"), format!(".{name} ")]
                        {
                            *text = text.replace(
                                &format!("{USER_ATTRIBUTES}{place}"),
                                &format!("'{value}'"),
                            );
                        }
                    }
                }
                Value::Text(_) => {}
                Value::List(inner) | Value::Block(_, inner) => {
                    inner.iter_mut().for_each(|it| expand(it, constants))
                }
            }
        }
        let package = self.parsed.places[param.at.file as usize].0;
        let constants = self.constants.entry((package, importer));
        let constants = constants.or_insert_with(|| self.parsed.constants(package, importer));
        let mut param = param.clone();
        expand(&mut param, constants);
        param
    }
}
