//! Which macros call which, and which of them a node calls.
//!
//! dbt lists only the calls that it made, and a parse makes fewer than a compile. So calls are also
//! read from the text, by name, and a name stands for every macro that could answer to it.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::OnceLock;

use lineage_core::{Dialect, Macro, MacroDefinition, Mark, MarkKind, text};
use lineage_template::{called_names, quoted_strings};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::artifacts::package_folder;
use crate::info::{package, tidy_path};
use crate::jinja::{reads_graph, reads_node};
use crate::json::{Manifest, RawMacro, scalar};
use crate::nodes::Node;

const CALLED_BY_DBT: [&str; 5] =
    ["ref", "source", "generate_schema_name", "generate_alias_name", "generate_database_name"];

pub(crate) struct Macros<'a> {
    pub project: &'a str,
    adapter: &'a str,
    by_name: FxHashMap<&'a str, Namesakes<'a>>,
    packages: FxHashSet<&'a str>,
}

/// The macros of one name in every package, with those that `adapter.dispatch` picks for it.
#[derive(Default)]
struct Namesakes<'a> {
    all: Vec<Defined<'a>>,
    callees: OnceLock<Vec<&'a str>>,
    mark: OnceLock<u32>,
    overrides: OnceLock<Vec<Mark>>,
    texts_with_context: OnceLock<Vec<&'a str>>,
}

pub(crate) struct Defined<'a> {
    pub id: &'a str,
    pub package: &'a str,
    pub name: &'a str,
    /// It comes with dbt or with the adapter.
    is_built_in: bool,
    raw: &'a RawMacro,
}

impl<'a> Defined<'a> {
    pub fn text(&self) -> &'a str {
        self.raw.macro_sql.as_deref().unwrap_or_default()
    }

    pub fn file(&self) -> String {
        tidy_path(self.raw.original_file_path.as_deref().unwrap_or_default())
    }
}

impl<'a> Macros<'a> {
    pub fn new(manifest: &'a Manifest, project: &'a str, dialect: Dialect) -> Self {
        let adapter = manifest.metadata.adapter_type.as_deref();
        let mut by_name = FxHashMap::<&str, Namesakes>::default();
        for (id, raw) in &manifest.macros {
            let (package, name) = (id.split('.').nth(1).unwrap_or_default(), last_part(id));
            let is_ours =
                |it| it == dialect || (it, dialect) == (Dialect::Postgres, Dialect::Redshift);
            let engine = name.split_once("__").map(|(engine, _)| engine);
            if engine != adapter && !engine.and_then(Dialect::from_engine).is_none_or(is_ours) {
                continue;
            }
            let is_adapter = |it| Some(it) == adapter || Dialect::from_engine(it).is_some();
            let is_built_in = package != project
                && (package == "dbt" || package.strip_prefix("dbt_").is_some_and(is_adapter));
            let defined = Defined { id, package, name, is_built_in, raw };
            by_name.entry(undispatched(name)).or_default().all.push(defined);
        }
        by_name.values_mut().for_each(|it| it.all.sort_by_key(|it| it.id));
        let packages = by_name.values().flat_map(|it| &it.all).map(|it| it.package).collect();
        Self { project, adapter: adapter.unwrap_or_default(), by_name, packages }
    }

    /// Those of the names that are macros', each once.
    pub fn known<'n>(&self, names: impl IntoIterator<Item = &'n str>) -> Vec<&'a str> {
        let found = names.into_iter().filter_map(|it| self.by_name.get_key_value(undispatched(it)));
        found.map(|(name, _)| *name).collect::<BTreeSet<_>>().into_iter().collect()
    }

    /// A macro may be called, dispatched to, or taken as a value, as in `set f = dbt.concat`.
    fn names_in<'t>(&self, text: &'t str) -> impl Iterator<Item = &'t str> {
        let is_in_name = |it: char| it.is_alphanumeric() || it == '_';
        let dispatched = text.split("dispatch").skip(1).filter_map(|it| quoted_strings(it).next());
        let qualified = text.match_indices('.').filter_map(move |(at, _)| {
            let package = text[..at].rsplit(|it| !is_in_name(it)).next()?;
            text[at + 1..]
                .split(|it| !is_in_name(it))
                .next()
                .filter(|_| self.packages.contains(package))
        });
        called_names(text).chain(dispatched).chain(qualified)
    }

    pub fn called_in(&self, text: &str) -> Vec<&'a str> {
        self.known(self.names_in(text))
    }

    /// What its template calls, and whatever else dbt lists for it.
    pub fn called_by(&self, node: &Node) -> Vec<&'a str> {
        let listed = node.raw.depends_on.macros.iter().map(|it| last_part(it));
        self.known(listed.chain(called_names(node.raw.template().unwrap_or_default())))
    }

    /// Its materialization and incremental strategy, which no template calls.
    pub fn builders_of(&self, node: &Node) -> Vec<&'a str> {
        let config = &node.raw.config;
        let Some(kind) = config.materialized.as_deref().filter(|_| node.relation.is_some()) else {
            return Vec::new();
        };
        let strategy = scalar(&config.incremental_strategy);
        let mut names = Vec::from_iter(strategy.map(|it| format!("get_incremental_{it}_sql")));
        names.extend(["default", self.adapter].map(|it| format!("materialization_{kind}_{it}")));
        self.known(names.iter().map(String::as_str))
    }

    fn callees(&self, namesakes: &Namesakes<'a>) -> Vec<&'a str> {
        self.known(namesakes.all.iter().flat_map(|it| {
            let written = self.names_in(it.text());
            it.raw.depends_on.macros.iter().map(|id| last_part(id)).chain(written)
        }))
    }

    /// The macros of these names and all that they call, as far as `follows` lets it go.
    fn reached(&self, names: &[&'a str], follows: impl Fn(&Defined) -> bool) -> Vec<&Defined<'a>> {
        let (mut waiting, mut seen, mut found) = (names.to_vec(), FxHashSet::default(), Vec::new());
        while let Some(name) = waiting.pop() {
            let Some(namesakes) = self.by_name.get(name).filter(|_| seen.insert(name)) else {
                continue;
            };
            let before = found.len();
            found.extend(namesakes.all.iter().filter(|it| follows(it)));
            if found.len() > before {
                waiting.extend(namesakes.callees.get_or_init(|| self.callees(namesakes)));
            }
        }
        found.sort_by_key(|it| it.id);
        found
    }

    /// The project's own `ref` and `source`, which a var or a test's argument may call.
    pub fn overrides(&self) -> Vec<&'a str> {
        self.known(["ref", "source"])
    }

    /// Of all that these names lead to, the texts that read the node, the graph or the environment.
    pub fn texts_with_context(&self, names: &[&'a str]) -> Vec<&'a str> {
        let find = |name| {
            let texts = self.reached(&[name], |_| true).into_iter().map(Defined::text);
            Vec::from_iter(
                texts.filter(|it| reads_node(it) || reads_graph(it) || it.contains("env_var")),
            )
        };
        let known = names.iter().filter_map(|name| self.by_name.get_key_value(name));
        known
            .flat_map(|(name, it)| it.texts_with_context.get_or_init(|| find(name)))
            .copied()
            .collect()
    }

    /// All that `called` and `in_hooks` lead to. With a `root`, each of its macros has its line.
    pub fn definitions(
        &self,
        called: &[&'a str],
        in_hooks: &[&'a str],
        root: Option<&Path>,
    ) -> Vec<MacroDefinition> {
        let of_nodes: FxHashSet<&str> =
            self.reached(called, |_| true).iter().map(|it| it.id).collect();
        let define = |it: &Defined| {
            let folder = root.map(|root| package_folder(root, self.project, it.package));
            let lines_before = folder.filter(|_| !it.is_built_in).and_then(|folder| {
                let file = text::decode(std::fs::read(folder.join(it.file())).ok()?);
                Some(file[..file.find(it.text().lines().next()?)?].matches('\n').count() as u32)
            });
            MacroDefinition {
                package: it.package.into(),
                name: it.name.into(),
                file: it.file(),
                lines_before,
                is_built_in: it.is_built_in,
                is_for_hooks: !of_nodes.contains(it.id),
                text: it.text().into(),
            }
        };
        self.reached(&[called, in_hooks].concat(), |_| true).into_iter().map(define).collect()
    }

    /// Another package's macros cannot know the project's columns, except as arguments.
    pub fn own(&self, names: &[&'a str], package: &str) -> Vec<&Defined<'a>> {
        self.reached(names, |it| it.package == self.project || it.package == package)
    }

    /// Whether an installed package's macro is among all that these call.
    pub fn reach_a_package(&self, names: &[&'a str]) -> bool {
        let is_installed = |it: &&Defined| {
            let namesakes = self.by_name.get(undispatched(it.name));
            it.package != self.project
                && namesakes.is_some_and(|it| it.all.iter().all(|it| !it.is_built_in))
        };
        self.reached(names, |it| !it.is_built_in).iter().any(is_installed)
    }

    /// For each name, a mark that changes when any macro that it leads to is edited.
    pub fn marks(&self, names: &[&'a str]) -> Vec<(String, u32)> {
        let mark = |name: &'a str| {
            let edited = self.reached(&[name], |_| true).into_iter().filter(|it| !it.is_built_in);
            let texts: String = edited.flat_map(|it| it.text().lines()).collect();
            let [a, b, c, d, ..] = md5::compute(&texts).0;
            if texts.is_empty() { 0 } else { u32::from_le_bytes([a, b, c, d]) }
        };
        let marked = |&name: &&'a str| {
            Some((name.into(), *self.by_name.get(name)?.mark.get_or_init(|| mark(name))))
        };
        names.iter().filter_map(marked).collect()
    }

    pub fn of_project(&self) -> impl Iterator<Item = &Defined<'a>> {
        self.by_name.values().flat_map(|it| &it.all).filter(|it| it.package == self.project)
    }

    /// A mark for each of the root project's macros that these names lead to.
    pub fn marks_in_project(&self, names: &[&'a str], kind: MarkKind) -> Vec<Mark> {
        let own = self.reached(names, |_| true).into_iter().filter(|it| it.package == self.project);
        own.map(|it| Mark::new(kind, it.name, it.text())).collect()
    }

    /// The marks of the root project's macros that dbt's own materializations of these names call.
    pub fn overrides_in(&self, builders: &[&'a str]) -> impl Iterator<Item = &Mark> {
        let known = builders.iter().filter_map(|name| self.by_name.get_key_value(name));
        known.filter(|(_, it)| it.all.iter().all(|it| it.package != self.project)).flat_map(
            |(name, it)| {
                it.overrides.get_or_init(|| self.marks_in_project(&[name], MarkKind::Override))
            },
        )
    }

    /// The node's own macros whose SQL may not show in what was compiled. `run` are those that its
    /// hooks and its materialization call, of which none does.
    pub fn hidden(&self, node: &Node, called: &[&'a str], run: &[&'a str]) -> Vec<Macro> {
        let mut found = self.own(called, package(node));
        found.retain(|it| may_hide_sql(it.text()));
        let beside = self.own(run, package(node));
        found.extend(&beside);
        found.sort_by_key(|it| it.id);
        found.dedup_by_key(|it| it.id);
        let unmarked = |it: &Defined| Macro {
            name: it.name.into(),
            file: it.file(),
            template: it.text().into(),
            runs_beside: beside.iter().any(|own| own.id == it.id),
            ..Macro::default()
        };
        found.into_iter().map(unmarked).collect()
    }

    /// The root project's macros that neither these names nor dbt itself lead to.
    pub fn uncalled(&self, mut called: Vec<&'a str>) -> Vec<(&'a str, &Defined<'a>)> {
        let is_for_dbt = |(name, namesakes): &(&&'a str, &Namesakes)| {
            let is_block = |it: &Defined| {
                let tag = it.text().trim_start_matches(['{', '%', '-', '+', ' ', '\n']);
                ["test ", "materialization "].iter().any(|it| tag.starts_with(it))
            };
            let overrides = namesakes.all.iter().any(|it| it.is_built_in);
            namesakes.all.iter().any(|it| it.package == self.project)
                && (overrides || namesakes.all.iter().any(is_block) || CALLED_BY_DBT.contains(name))
        };
        called.extend(self.by_name.iter().filter(is_for_dbt).map(|(name, _)| *name));
        let called: FxHashSet<&str> =
            self.reached(&called, |_| true).into_iter().map(|it| it.id).collect();
        let all = self.by_name.iter().flat_map(|(name, it)| it.all.iter().map(|it| (*name, it)));
        all.filter(|(_, it)| it.package == self.project && !called.contains(it.id)).collect()
    }
}

fn last_part(id: &str) -> &str {
    id.rsplit('.').next().unwrap_or(id)
}

/// `default__f` and `postgres__f` answer a call of `f`.
pub fn undispatched(name: &str) -> &str {
    match name.split_once("__") {
        Some((engine, rest)) if engine == "default" || Dialect::from_engine(engine).is_some() => {
            rest
        }
        _ => name,
    }
}

/// It queries the warehouse, or has branches of text. One that returns a value has no text.
fn may_hide_sql(template: &str) -> bool {
    ["is_incremental", "run_query", "statement("].iter().any(|it| template.contains(it))
        || (template.contains("endif") && !template.contains("return("))
}
