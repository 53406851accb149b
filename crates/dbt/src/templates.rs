//! Finds the tables and the words in text that dbt does not compile, and then drops the text.

use itertools::Itertools;
use lineage_core::{
    Definition, KeepReason, Logic, Mention, NodeInfo, NodeKind, Project, Var, short_hash,
};
use lineage_sql::{Name, spelled_words, words};
use lineage_template::approximate_sql::{ApproximateSql, Table};
use lineage_template::{uncompiled_text, uncompiled_words};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::vars::filled;

/// A project's tables and functions, by dbt's name and by their own, in lower case.
struct Index<'a>(FxHashMap<String, Vec<&'a NodeInfo>>);

/// Macros and hooks may hold secrets, so this must run before a project is stored.
pub fn summarize_templates(project: &mut Project) {
    link_mentions(project);
    mark_macros(project);
}

/// Keeps of each node's macros only the marks of what its compiled SQL does not show.
fn mark_macros(project: &mut Project) {
    project.definitions.par_iter_mut().for_each(|Definition { logic, build, .. }| {
        let sql = if let Logic::Sql(code) = logic { &*code.sql } else { "" };
        for called in &mut build.macros {
            let template = std::mem::take(&mut called.template);
            called.mark = short_hash(&template);
            let words = uncompiled_words(&template, sql, true);
            called.words = words.iter().map(|it| short_hash(it.as_str())).sorted().collect();
            let text = uncompiled_text(&template, sql);
            called.branches = Vec::from_iter((!text.is_empty()).then(|| short_hash(&text)));
        }
    });
}

/// An operation that names nothing of the project is left out.
fn link_mentions(project: &mut Project) {
    let vars = project.templates.as_ref().map_or(&[][..], |it| &it.vars);
    let index = Index::new(&project.definitions);
    let linked = |definition| mentions_of(definition, &index, vars, &project.name);
    let all: Vec<Vec<Mention>> = project.definitions.par_iter().map(linked).collect();
    for (definition, mentions) in project.definitions.iter_mut().zip(all) {
        definition.mentions = mentions;
        definition.build.meta = Vec::new();
    }
    project.definitions.retain(|it| it.info.kind != NodeKind::Operation || !it.mentions.is_empty());
}

fn mentions_of(
    definition: &Definition,
    index: &Index,
    vars: &[Var],
    project: &str,
) -> Vec<Mention> {
    let info = &definition.info;
    let link = |mention: &Mention| {
        let is_script = mention.reason == KeepReason::UncompiledJinja;
        // `--vars` may give another value, so a variable can only raise a doubt.
        let sql = if is_script {
            with_values(&mention.text, definition, vars)
        } else {
            ApproximateSql::new(&mention.text)
        };
        let mut linked = marked(mention, &sql, index.named_in(&sql, |_| true));
        // A hook's other arguments are among its words, but an unknown variable may be any column.
        let hands_over_any = mention.calls_package
            && (info.kind == NodeKind::Operation || filled(&mention.text, vars).contains("var("));
        linked.takes_whole_rows = hands_over_any || (is_script && sql.takes_whole_rows());
        // A node's other keep reasons have its own columns among a hook's words, but not its values.
        let has_values = is_script && (sql.reads_meta || mention.text.contains("var("));
        if (linked.takes_whole_rows || has_values) && sql.has_this && info.relation.is_some() {
            linked.tables.push(info.id.clone());
        }
        // The text of a macro is run only if it says so, and a package knows no table of ours.
        linked.has_computed_table = is_script
            && (info.kind, &*info.package) == (NodeKind::Operation, project)
            && (sql.runs_queries || !info.id.starts_with("macro."))
            && sql.has_computed_table();
        if mention.place == Mention::GRAPH {
            // With no query of its own, it hands the tables to a macro such as `union_relations`.
            linked.takes_whole_rows |= !sql.has_computed_table();
            (linked.has_computed_table, linked.tables) = (true, Vec::new());
        }
        linked
    };
    let all = definition.mentions.iter().map(link).chain(of_branches(definition, index, vars));
    let all = all.chain(of_other_parents(definition, index, vars));
    all.filter(|it| !it.tables.is_empty() || it.has_computed_table).collect()
}

/// The SQL of a script with the variables and the `meta` that it reads, as far as they are known.
fn with_values(
    script: &str,
    Definition { info, build, .. }: &Definition,
    vars: &[Var],
) -> ApproximateSql {
    let mut sql = ApproximateSql::new(&filled(script, vars));
    if sql.reads_meta {
        sql.add_strings(&build.meta);
    }
    // Whoever runs an operation chooses its arguments, and the `meta` that it reads is other nodes'.
    sql.has_outside_value |=
        info.kind == NodeKind::Operation && (sql.reads_meta || has_parameters(script, &info.name));
    sql
}

fn has_parameters(text: &str, name: &str) -> bool {
    let after = text.split_once(&format!("macro {name}")).map_or("", |it| it.1);
    after.trim_start().strip_prefix('(').is_some_and(|it| !it.trim_start().starts_with(')'))
}

/// A branch that was not compiled may spell out the name of a table that is no parent.
fn of_branches(definition: &Definition, index: &Index, vars: &[Var]) -> Option<Mention> {
    let code = definition.code()?;
    let own = code.source.as_deref().filter(|it| it.contains("{%"));
    let macros = definition.build.macros.iter().map(|it| &*it.template);
    let texts: Vec<&str> = own.into_iter().chain(macros).collect();
    if definition.info.kind == NodeKind::Test || !texts.iter().any(|it| index.may_be_spelled_in(it))
    {
        return None;
    }
    let sql = with_values(&texts.join(";\n"), definition, vars);
    let is_unseen = |table: &Table| match table {
        Table::Spelled { name, .. } => !words(&code.sql).any(|it| it == Name::new(name)),
        // dbt has made parents of those that it can reach.
        Table::Referred(_) | Table::Computed => false,
    };
    let tables = index.named_in(&sql, is_unseen);
    let mention =
        Mention::new(KeepReason::UncompiledJinja, Mention::TEMPLATE, String::new(), Vec::new());
    (!tables.is_empty()).then(|| Mention {
        takes_whole_rows: sql.takes_whole_rows(),
        ..marked(&mention, &sql, tables)
    })
}

/// dbt makes no parent of a table whose `ref` is in a branch that only other vars reach.
fn of_other_parents(definition: &Definition, index: &Index, vars: &[Var]) -> Option<Mention> {
    let code = definition.code_or_frame()?;
    let text = code.source.as_deref().filter(|it| it.contains("{%"))?;
    let is_other =
        |it: &&NodeInfo| it.id != definition.info.id && !definition.parents.contains(&it.id);
    // This quick look saves a closer one at most templates.
    let mut names =
        spelled_words(text).chain([""]).tuple_windows().filter_map(|words| match words {
            ("ref", name, _) | ("source", _, name) => Some(name),
            _ => None,
        });
    if definition.info.kind == NodeKind::Test
        || !names.any(|it| index.called(it).all(|it| is_other(&it)))
    {
        return None;
    }
    let sql = with_values(text, definition, vars);
    let mut tables = index.named_in(&sql, |it| matches!(it, Table::Referred(_)));
    tables.retain(is_other);
    let mention =
        Mention::new(KeepReason::UncompiledJinja, Mention::OTHER_VARS, String::new(), Vec::new());
    Some(marked(&mention, &sql, tables))
}

fn marked(mention: &Mention, sql: &ApproximateSql, named: Vec<&NodeInfo>) -> Mention {
    let named = named.into_iter().map(|it| &it.id);
    let tables = mention.tables.iter().chain(named).sorted_unstable().dedup().cloned().collect();
    Mention {
        mark: short_hash(&mention.text.split_whitespace().collect::<String>()),
        words: sql.words().map(short_hash).sorted_unstable().dedup().collect(),
        ..Mention::new(mention.reason, &mention.place, String::new(), tables)
    }
}

impl<'a> Index<'a> {
    fn new(definitions: &'a [Definition]) -> Self {
        let mut index = FxHashMap::<String, Vec<&NodeInfo>>::default();
        for info in definitions.iter().map(|it| &it.info) {
            let tables = info.table_names().map(|it| it.table());
            if info.kind == NodeKind::Model || tables.clone().next().is_some() {
                // The quick look sees only the first word of a name such as `orders-2024`.
                let starts = tables
                    .clone()
                    .filter_map(|it| spelled_words(it).next().filter(|word| *word != it));
                for name in tables.chain(starts).chain([&*info.name]) {
                    index.entry(name.to_lowercase()).or_default().push(info);
                }
            }
        }
        Self(index)
    }

    fn called(&self, name: &str) -> impl Iterator<Item = &'a NodeInfo> + Clone {
        self.0.get(&name.to_lowercase()).into_iter().flatten().copied()
    }

    /// A quick look that saves a closer one at most templates, which name tables only through `ref`.
    fn may_be_spelled_in(&self, text: &str) -> bool {
        let mut before = "";
        spelled_words(text).any(|word| {
            let is_referred =
                ["ref", "source", "var"].contains(&std::mem::replace(&mut before, word));
            let is_upper = word.bytes().any(|it| !it.is_ascii() || it.is_ascii_uppercase());
            !is_referred
                && if is_upper {
                    self.called(word).next().is_some()
                } else {
                    self.0.contains_key(word)
                }
        })
    }

    fn named_in(&self, sql: &ApproximateSql, counts: impl Fn(&Table) -> bool) -> Vec<&'a NodeInfo> {
        let meant = sql.tables.iter().map(|table| (table, self.meant_by(table, sql)));
        meant.filter(|(table, it)| !it.is_empty() && counts(table)).flat_map(|(_, it)| it).collect()
    }

    fn meant_by(&self, table: &Table, sql: &ApproximateSql) -> Vec<&'a NodeInfo> {
        match table {
            Table::Referred(call) => {
                let is_it = |it: &&NodeInfo| match (it.kind, call.is_source) {
                    (NodeKind::Source, true) => it.label == call.arguments.join("."),
                    (NodeKind::Source, _) | (_, true) => false,
                    _ => call.arguments.contains(&it.name),
                };
                call.arguments.iter().flat_map(|it| self.called(it)).filter(is_it).collect()
            }
            Table::Spelled { schema, name, follows_keyword } => {
                let names = |it: &'a NodeInfo| {
                    it.table_names().filter(|it| it.table().eq_ignore_ascii_case(name))
                };
                let is_in_schema = |it: &&'a NodeInfo| {
                    let mut own = names(it).filter_map(|it| it.qualifiers().last());
                    own.any(|own| schema.as_ref().is_some_and(|it| it.eq_ignore_ascii_case(own)))
                };
                let namesakes = self.called(name).filter(|it| names(it).next().is_some());
                // Another schema may be production's, where the manifest is a developer's.
                match namesakes.clone().filter(is_in_schema).collect::<Vec<_>>() {
                    none if none.is_empty() && *follows_keyword => namesakes.collect(),
                    some => some,
                }
            }
            // The name may be in a list or a variable.
            Table::Computed => sql.strings.iter().flat_map(|it| self.called(it)).collect(),
        }
    }
}
