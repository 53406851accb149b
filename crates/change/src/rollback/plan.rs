//! Which tables and views the script moves between blue and green.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};

use lineage_core::{DdlOptions, Definition, Dialect, TableName};
use lineage_dbt::{Ending, PersistedDocs, Run};
use lineage_engine::Workspace;
use lineage_sql::{case_matters, stored_name};

use super::dag::Dag;
use super::decision::{Rollback, Table};
use super::relocation::{Relocation, RelocationRules, database, placed};
use crate::ChangeError;
use crate::ddl::table_sql::{Syntax, TableSql, is_view};

pub struct Request<'a> {
    pub blue: &'a str,
    /// By default, the one that the manifest names.
    pub green: Option<&'a str>,
    /// Tables are replaced whole, with no check of what they lose.
    pub allows_data_loss: bool,
}

pub(crate) struct RollbackRules {
    pub stages: fn(&Plan) -> Result<Vec<super::stage::Stage>, ChangeError>,
    /// Commands that make the engine's client stop at the first error.
    pub opening: Option<&'static str>,
    /// `--blue` and `--green` are read as unquoted names in SQL are. Otherwise they keep their case.
    pub folds_databases: bool,
    pub relocation: RelocationRules,
    /// The script copies each view's definition from the other side, so it needs no compiled SQL.
    /// A view that reads a restored table is bound to it, and goes with it.
    pub copies_views: bool,
    /// The view that lists the columns of every database, where the information schema does not.
    pub all_columns: Option<&'static str>,
    /// What blue and green must agree on, of all that is listed for a column.
    pub compared: &'static str,
    pub inserts_by_position: bool,
    /// If a refill needs the number of a table's columns, this is what to say when it is unknown.
    pub needs_widths: Option<&'static str>,
}

/// Each list has parents first.
pub(crate) struct Plan<'a> {
    pub syntax: &'a Syntax,
    pub rules: &'a RollbackRules,
    run: &'a Run,
    /// The project's SQL, which is resolved only if a script needs to know some columns.
    resolved: OnceCell<Workspace>,
    pub blue: String,
    pub green: String,
    pub allows_data_loss: bool,
    /// What goes from blue to green.
    pub restored: Vec<Model<'a>>,
    /// What goes from green to blue.
    pub published: Vec<Model<'a>>,
    pub withheld: Option<&'static str>,
    pub notes: Vec<String>,
}

pub(crate) struct Model<'a> {
    pub node: &'a Definition,
    pub options: &'a DdlOptions,
    pub blue: TableName,
    pub green: TableName,
    pub has_errored: bool,
    /// It holds rows that can be copied.
    pub is_table: bool,
    /// For a plain view that is compiled: its SQL, reading blue.
    pub query: Option<String>,
    /// The same, reading green for what is published, so that it can be tried beforehand.
    pub trial_query: Option<String>,
    pub persists: PersistedDocs,
}

impl Model<'_> {
    /// dbt builds it in one transaction, where the engine has them, and that was rolled back.
    pub fn was_undone(&self) -> bool {
        self.has_errored && self.node.build.strategy.as_deref() != Some("microbatch")
    }
}

impl<'a> Plan<'a> {
    pub(super) fn new(
        syntax: &'a Syntax,
        rules: &'a RollbackRules,
        run: &'a Run,
        rollback: &Rollback<'a>,
        request: &Request,
    ) -> Result<Self, ChangeError> {
        let (blue, green, home) = databases(syntax.dialect, rules, &rollback.tables, request)?;
        let relocation = Relocation::new(&run.project, &rules.relocation, home, &blue, |_| &blue);
        let model = |table: &Table<'a>| {
            let node = table.definition;
            let kind = node.info.materialized.as_deref().unwrap_or_default();
            Model {
                node,
                options: node.build.ddl(),
                blue: placed(node, &blue),
                green: placed(node, &green),
                has_errored: table.ending == Some(Ending::Failed),
                is_table: !is_view(&node.info) && !MANAGED_KINDS.contains(&kind),
                query: (kind == "view").then(|| relocation.query(node)).flatten(),
                trial_query: None,
                persists: run.persisted_docs.get(&node.info.id).copied().unwrap_or_default(),
            }
        };

        let dag = Dag::new(&run.project.definitions);
        let place = |it: &Table| dag.find(&it.definition.info.id);
        let old = rollback.tables.iter().filter(|it| it.is_tied && !it.is_untouched);
        let below = Dag::reach(&dag.children, old.filter_map(place));
        let is_bound = |it: &Table| {
            rules.copies_views
                && is_view(&it.definition.info)
                && place(it).is_some_and(|it| below.contains_key(&it))
        };
        let (own, others): (Vec<&Table>, _) = (rollback.tables.iter())
            .filter(|it| !it.is_untouched || is_bound(it))
            .partition(|it| database(it.definition) == home);
        let (old, mut new): (Vec<&Table>, _) = own.into_iter().partition(|it| it.is_tied);

        let withheld =
            doubt(run, rollback).filter(|_| !request.allows_data_loss && !new.is_empty());
        new.retain(|_| withheld.is_none());
        let (mut published, left): (Vec<Model>, _) = (new.into_iter().map(model))
            .partition(|it| rules.copies_views || it.is_table || it.query.is_some());
        let ids = BTreeSet::from_iter(published.iter().map(|it| &it.node.info.id));
        let early = Relocation::new(&run.project, &rules.relocation, home, &blue, |it| {
            if ids.contains(&it.info.id) { &green } else { &blue }
        });
        for view in published.iter_mut().filter(|it| it.query.is_some()) {
            view.trial_query = early.query(view.node);
        }
        let restored = old.into_iter().map(model).filter(|it| rules.copies_views || it.is_table);
        let notes = [
            note(
                "are in another database, which the SQL leaves alone",
                others.iter().map(|it| it.definition),
            ),
            note(
                "views are not compiled, are materialized, or name something in green that the \
                 project lacks, so run dbt on them in blue",
                left.iter().map(|it| it.node),
            ),
        ];
        let mut plan = Self {
            syntax,
            rules,
            run,
            resolved: OnceCell::new(),
            allows_data_loss: request.allows_data_loss,
            restored: restored.collect(),
            published,
            withheld,
            notes: notes.into_iter().flatten().collect(),
            blue,
            green,
        };
        if let Some(message) = rules.needs_widths.filter(|_| !request.allows_data_loss) {
            let uncounted = plan.tables().filter(|it| plan.width(it) == 0).map(|it| it.node);
            if let Some(names) = note("have an unknown number of columns", uncounted) {
                plan.notes.push(names);
                (plan.withheld, plan.published) = (Some(message), Vec::new());
            }
        }
        Ok(plan)
    }

    /// The names of all the columns that a model's SQL gives, if they can be told.
    fn selected(&self, model: &Model) -> Option<Vec<&str>> {
        let projects = || vec![self.run.project.clone()];
        let resolve = || Workspace::resolve(projects(), &Default::default(), &|_, _| {});
        let lineage = self.resolved.get_or_init(resolve).lineage();
        let node = lineage
            .find_node(&model.node.info.id)
            .filter(|&it| lineage.node(it).columns_complete)?;
        Some(lineage.members(node, None).into_iter().map(|it| &*lineage.column(it).name).collect())
    }

    /// How many columns a table has, or zero if neither its SQL nor its docs tell.
    pub fn width(&self, model: &Model) -> usize {
        // A table may keep columns that its SQL has dropped, and the docs may list a row's fields.
        let documented = model.node.documented.iter().filter(|it| !it.name.contains('.')).count();
        self.selected(model).map_or(0, |it| it.len()).max(documented)
    }

    /// The statements that give blue's view the descriptions that `persist_docs` asks for.
    pub fn view_comments(&self, view: &Model) -> Vec<String> {
        let (blue, Model { node, persists, .. }) = (self.table(&view.blue), view);
        let own = node.info.description.iter().filter(|_| persists.relation);
        let mut statements = Vec::from_iter(own.map(|it| blue.comment("VIEW", it)));
        for column in node.documented.iter().filter(|it| persists.columns && !it.name.contains('.'))
        {
            // Docs often outlive their column.
            let has_it =
                |all: Vec<&str>| all.iter().any(|it| it.eq_ignore_ascii_case(&column.name));
            let text = column.description.iter().filter(|_| self.selected(view).is_none_or(has_it));
            statements.extend(text.map(|it| blue.comment_on_column(&column.name, it)));
        }
        statements
    }

    pub fn tables(&self) -> impl DoubleEndedIterator<Item = &Model<'a>> {
        self.published.iter().filter(|it| it.is_table)
    }

    pub fn views(&self) -> impl DoubleEndedIterator<Item = (&Model<'a>, &str)> {
        self.published.iter().filter_map(|it| Some((it, it.query.as_deref()?)))
    }

    /// Its name in blue and in green, as SQL.
    pub fn names(&self, model: &Model) -> [String; 2] {
        [&model.blue, &model.green].map(|it| it.quoted(self.syntax.dialect))
    }

    pub fn text(&self, text: &str) -> String {
        self.syntax.text(text)
    }

    /// The statements that give blue the schemas of what is published.
    pub fn schemas(&self) -> Vec<String> {
        schemas(self.syntax, &self.published)
    }

    pub fn table<'t>(&'t self, table: &'t TableName) -> TableSql<'t> {
        self.syntax.table(table)
    }

    /// A name in green for something that the script makes of the model, and then drops.
    pub fn trial(&self, model: &Model) -> TableName {
        self.table(&model.green).beside("__lineage_trial")
    }
}

pub(crate) fn schemas(syntax: &Syntax, models: &[Model]) -> Vec<String> {
    let schemas = BTreeSet::from_iter(models.iter().map(|it| TableName::new(it.blue.qualifiers())));
    schemas.iter().map(|it| (syntax.create_schema)(syntax.table(it))).collect()
}

/// The engine fills these from a query or a file, and takes no rows for them.
const MANAGED_KINDS: [&str; 4] = ["streaming_table", "metric_view", "semantic_view", "external"];

/// Why green's tables may hold less than blue's, although nothing about them failed.
fn doubt(run: &Run, rollback: &Rollback) -> Option<&'static str> {
    if run.is_sample {
        return Some(
            "Publishing is withheld: dbt ran with --empty or --sample, so green's tables lack \
             rows. Build them in full, or add --allow-data-loss.",
        );
    }
    rollback.has_only_tests.then_some(
        "Publishing is withheld: test results alone do not say what was built. Give the \
         build's results with --earlier, or add --allow-data-loss to publish every other model.",
    )
}

/// Blue and green as the engine stores their names, and the models' database in the manifest.
fn databases<'a>(
    dialect: Dialect,
    rules: &RollbackRules,
    tables: &[Table<'a>],
    request: &Request,
) -> Result<(String, String, Option<&'a str>), ChangeError> {
    let stored = |typed: &str| match typed
        .strip_prefix(['"', '`'])
        .and_then(|it| it.strip_suffix(['"', '`']))
    {
        None if rules.folds_databases => stored_name(dialect, typed, false).into_owned(),
        quoted => quoted.unwrap_or(typed).into(),
    };
    let is_same = |one: &str, other: &str| match case_matters(dialect) {
        true => one == other,
        false => one.eq_ignore_ascii_case(other),
    };
    let (blue, green) = (stored(request.blue), request.green.map(stored));
    let mut counts: BTreeMap<Option<&str>, usize> = BTreeMap::new();
    tables.iter().for_each(|it| *counts.entry(database(it.definition)).or_default() += 1);
    let is_green =
        |name: Option<&str>| name.zip(green.as_ref()).is_some_and(|(a, b)| is_same(a, b));
    let home = counts.into_iter().max_by_key(|&(name, count)| (is_green(name), count));
    let home = home.and_then(|(name, _)| name);
    match green.or(home.map(Into::into)).filter(|it| !is_same(it, &blue)) {
        Some(green) => Ok((blue, green, home)),
        None => Err(ChangeError::OneDatabase { name: blue }),
    }
}

fn note<'d>(what: &str, nodes: impl Iterator<Item = &'d Definition>) -> Option<String> {
    let names: Vec<String> = nodes.map(|it| format!("`{}`", it.info.label)).collect();
    (!names.is_empty()).then(|| format!("These {what}: {}.", names.join(", ")))
}
