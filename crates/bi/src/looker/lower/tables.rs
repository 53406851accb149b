//! The tables that views and their SQL name.

use std::sync::{Arc, OnceLock};

use lineage_core::BreakageCause::{Circular, UndescribedTable};
use lineage_core::{Dialect, Span, TableName, text};
use lineage_sql::{Catalog, Field, Goal, Name, Resolution, Schema, Table, Type, resolve, words};

use super::lowering::{Lowering, ViewTable};
use crate::link_error::{Line, LinkError};
use crate::looker::lookml::table::{table_name, table_of_view};
use crate::looker::placeholders::{DYNAMIC, fits_dynamic, is_dynamic};
use crate::looker::resolved::{Location, Model, Source};
use crate::model::{Node, Part};
use crate::settings::{Connection, mapped};
use crate::snippet::Snippet;
use crate::warehouse::schema_of;

/// The schema in which SQL finds a view's derived table.
const SCRATCH: &str = "looker_scratch";
/// A table whose columns stand for the fields that an expression refers to.
pub(super) const FIELDS: &str = "lookml_fields";
pub(super) const FIELDS_KEY: usize = usize::MAX;
/// Stands for a table that is not known at all.
pub(super) const NO_TABLE: &str = "lookml_no_table";
pub(super) const NO_TABLE_KEY: usize = usize::MAX - 1;
pub(super) const DYNAMIC_COLUMN: &str = "the name of a column is chosen when a query runs";
const LONGEST_CHAIN: usize = 16;
const MOST_TABLES: usize = 64;

/// The tables that one model's SQL can see.
pub(super) struct ModelCatalog<'a> {
    pub lowering: &'a Lowering<'a>,
    pub model: &'a Model,
    pub dialect: Dialect,
    /// How many columns [`FIELDS`] has.
    pub fields: usize,
}

/// Leaves out the stand-ins, and the tables that nothing describes.
pub(super) fn nodes_read(resolution: &Resolution) -> Vec<usize> {
    resolution.tables.iter().filter_map(|it| it.key).filter(|&it| it < NO_TABLE_KEY).collect()
}

pub(super) fn field_column(number: usize) -> String {
    format!("lookml_field_{number}")
}

/// Adds the connection's defaults, and drops the qualifiers that are chosen when a query runs.
fn qualified(model: &Model, name: &TableName) -> TableName {
    mapped(&model.names, with_defaults(model, name))
}

fn with_defaults(model: &Model, name: &TableName) -> TableName {
    let Some((table, qualifiers)) = name.parts().split_last() else { return name.clone() };
    if let Some(last) = qualifiers.iter().rposition(|it| is_dynamic(it)) {
        return TableName::new(qualifiers[last + 1..].iter().chain([table]));
    }
    let Connection { database, schema, .. } = &model.connection;
    let defaults = match qualifiers.len() {
        0 if schema.is_some() => [database, schema],
        1 => [database, &None],
        _ => [&None, &None],
    };
    TableName::new(defaults.into_iter().flatten().chain(name.parts()))
}

/// What to call the node of a table that nothing describes.
pub(super) fn undescribed_name(model: &Model, name: &TableName) -> TableName {
    let starred = |part: &String| {
        if is_dynamic(part) { part.to_lowercase().replace(DYNAMIC, "*") } else { part.clone() }
    };
    TableName::new(qualified(model, name).parts().iter().map(starred))
}

impl Lowering<'_> {
    /// The nodes that a table's name may mean.
    pub fn nodes_called(&self, model: &Model, name: &TableName) -> Vec<usize> {
        if let [schema, view] = name.parts()
            && schema.eq_ignore_ascii_case(SCRATCH)
        {
            let in_any_case = model.views.iter().filter(|(own, _)| text::eq_ignore_case(own, view));
            let view = model.views.get(view).or_else(|| in_any_case.map(|(_, it)| it).min());
            return Vec::from_iter(view.and_then(|it| self.numbers.derived.get(it)).copied());
        }
        let (name, warehouse) = (qualified(model, name), self.context.warehouse);
        if !is_dynamic(name.table()) {
            return warehouse.tables_called(&name);
        }
        let (schema, pattern) = (schema_of(&name), name.table());
        if schema.parts().is_empty() && pattern.eq_ignore_ascii_case(DYNAMIC) {
            return Vec::new();
        }
        let fits =
            |own: &&TableName| fits_dynamic(pattern, own.table()) && schema_of(own).may_be(&schema);
        let fitting = self.context.table_names().filter(fits);
        fitting.flat_map(|own| warehouse.tables_called(own)).collect()
    }

    pub fn has_column(&self, node: usize, name: &Name) -> bool {
        self.resolved(node).is_some_and(|it| it.tree.find(None, name).is_some())
    }

    /// The SQL for `${name.SQL_TABLE_NAME}`, in one of its Liquid branches.
    pub fn table_sql(
        &self,
        model: &Model,
        name: &str,
        branch: usize,
        line: Line,
        part: &mut Part,
    ) -> &str {
        let Some(view) = part.check(self.view_called(model, name, line)) else { return NO_TABLE };
        let ViewTable { names, derived, error, .. } = &self.tables[view];
        part.needs.extend(derived.iter().map(|&it| self.need_of_derived(it, line)));
        part.note(error.as_ref().filter(|_| names.is_empty()).cloned());
        names.get(branch).or(names.last()).map_or(NO_TABLE, |it| it)
    }

    /// What a sentence calls the table.
    pub fn table_title(&self, node: usize) -> String {
        if let Some(&view) = self.numbers.views_of_derived.get(&node) {
            return format!("the derived table `{}`", self.looker.views[view].name);
        }
        format!("`{}`", self.context.warehouse.info(node).relation.clone().unwrap_or_default())
    }

    pub fn undescribed(&self, model: &Model, typed: &TableName, at: Location) -> LinkError {
        let line = self.looker.line_of_word(at, typed.table());
        if typed.parts().iter().any(|it| is_dynamic(it)) {
            let reason = "the name of its table is chosen when a query runs; if a user attribute \
                gives it, set that under `[looker.user_attributes]` in lineage.toml";
            return line.error(UndescribedTable, reason);
        }
        self.context.undescribed(&qualified(model, typed), line)
    }

    pub fn view_table(&self, number: usize) -> ViewTable {
        let (view, model) = (&self.looker.views[number], self.model_of(number));
        let (at, texts) = view.source.sql().map_or((view.at, &[][..]), |it| (it.at, &it.variants));
        let dialect = self.dialect(model, texts.first().unwrap_or(&view.name));
        let (line, unnested) = (self.looker.line(at), OnceLock::new());
        let (names, nodes, derived, error) = Default::default();
        let mut table = ViewTable { names, nodes, derived, dialect, line, error, unnested };
        self.add_names(number, &mut Vec::new(), &mut table);
        // With no explore to say, a view that names no table may be meant for an UNNEST.
        let may_be_unnested =
            matches!(view.source, Source::Implicit) && self.joined_in[number].is_empty();
        for name in table.names.iter().map(|it| table_name(it)) {
            let nodes = self.nodes_called(model, &name);
            if nodes.is_empty() && table.error.is_none() {
                let unjoined =
                    format!("no project describes a table `{name}`, and no explore joins the view");
                table.error = Some(match may_be_unnested {
                    true => line.error(UndescribedTable, unjoined),
                    false => self.undescribed(model, &name, at),
                });
            }
            table.nodes.extend(nodes);
        }
        table
    }

    /// Follows `${other.SQL_TABLE_NAME}`. `open` has the views on the way.
    fn add_names(&self, number: usize, open: &mut Vec<usize>, table: &mut ViewTable) {
        let (view, model) = (&self.looker.views[number], self.model_of(number));
        match &view.source {
            _ if open.contains(&number) || open.len() > LONGEST_CHAIN => {
                let reason = "its `sql_table_name` leads back to itself";
                table.error = Some(table.line.error(Circular, reason));
            }
            Source::Derived(_) | Source::Native(_) => {
                table.names.push(format!("{SCRATCH}.{}", view.name));
                table.derived.push(number);
            }
            Source::Implicit if let Some(error) = &view.extends_error => {
                table.error = Some(self.extends_error(model, error, Self::missing_view));
            }
            Source::Implicit if self.unnesting(number).is_some() || !view.reads_its_table() => {}
            Source::Implicit if view.is_extended && self.joined_in[number].is_empty() => {}
            Source::Implicit => table.names.push(table.dialect.quote(&view.name)),
            Source::Table(sql) => {
                open.push(number);
                for text in &sql.variants {
                    match table_of_view(text).map(|it| self.view_called(model, it, table.line)) {
                        _ if table.names.len() >= MOST_TABLES || table.error.is_some() => {}
                        Some(Ok(other)) => self.add_names(other, open, table),
                        Some(Err(error)) => table.error = Some(error),
                        None if text.starts_with('[') => {
                            table.names.push(table_name(text).quoted(table.dialect))
                        }
                        None => table.names.push(text.clone()),
                    }
                }
                open.pop();
            }
        }
    }

    /// The connection's dialect, or else that of the tables which `sql` names, or the warehouse's.
    fn dialect(&self, model: &Model, sql: &str) -> Dialect {
        let (projects, warehouse) = (self.context.projects, self.context.warehouse);
        let mut dialects = projects.iter().filter(|it| !it.kind.is_bi()).map(|it| it.dialect);
        let first = dialects.next();
        let of_tables = || {
            dialects.find(|&it| Some(it) != first)?;
            Some(warehouse.dialect(*warehouse.tables_named_in(sql).first()?))
        };
        let known = model.connection.dialect.or_else(of_tables).or(first);
        known.unwrap_or(projects[model.project].dialect)
    }
}

impl ModelCatalog<'_> {
    /// Resolves the SQL that was made of the text at `at`, and gives `node` a snippet of it if one
    /// is wanted. The SQL may only wrap an `expression`.
    pub fn resolve(
        &self,
        node: &mut Node,
        at: Location,
        sql: &str,
        expression: Option<Span>,
    ) -> Resolution {
        let (context, file) = (self.lowering.context, self.lowering.looker.file(at));
        let resolution = resolve(sql, self.dialect, self, Goal::Last);
        let Some(word) = context.options.word else { return resolution };
        let wanted = words(word).next().unwrap_or_else(|| Name::new(word));
        // A derived table is always wanted, since a star can pass a column on without naming it.
        if expression.is_some_and(|own| !words(own.of(sql)).any(|it| it == wanted)) {
            return resolution;
        }
        let tables = resolution.tables.iter().filter_map(|read| {
            let Table { key, schema } =
                self.tables(&read.name).into_iter().find(|it| Some(it.key) == read.key)?;
            let id = (key < context.first_node()).then(|| context.warehouse.info(key).id.clone());
            Some((read.name.clone(), id, schema))
        });
        node.snippets.push(Snippet {
            project: context.projects[file.project].name.clone(),
            file: file.path.into(),
            source: at.span,
            sql: sql.into(),
            own: expression.unwrap_or(Span::new(0, sql.len())),
            dialect: self.dialect,
            is_table: expression.is_none(),
            tables: tables.collect(),
        });
        resolution
    }
}

impl Catalog for ModelCatalog<'_> {
    fn tables(&self, name: &TableName) -> Vec<Table> {
        if name.table().eq_ignore_ascii_case(FIELDS) {
            // A dialect that folds names to upper case asks for them in upper case.
            let folded = |it: String| if name.table() == FIELDS { it } else { it.to_uppercase() };
            let names = (0..self.fields).map(|it| Name::new(&folded(field_column(it))));
            let columns = names.map(|name| Field { name, ty: Type::Unknown }).collect();
            return vec![Table { key: FIELDS_KEY, schema: Arc::new(Schema::new(columns, true)) }];
        }
        if name.table().eq_ignore_ascii_case(NO_TABLE) {
            return vec![Table { key: NO_TABLE_KEY, schema: Arc::default() }];
        }
        let schema = |key| self.lowering.resolved(key).map(|it| Arc::clone(&it.schema));
        let nodes = self.lowering.nodes_called(self.model, name).into_iter();
        nodes.map(|key| Table { key, schema: schema(key).unwrap_or_default() }).collect()
    }
}
