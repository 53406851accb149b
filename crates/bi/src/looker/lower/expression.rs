//! Puts the SQL of a field or a join through the resolver, as `select SQL from TABLE`.

use lineage_core::BreakageCause::{MissingColumn, UnlistedColumn, UnreadSql};
use lineage_core::{DiagnosticCode, Dialect, Role, Span, Subtype, TableName};
use lineage_sql::{Certainty, Name, Resolution, Use, words};

use super::lowering::{FromClause, Lowering};
use super::names::{FieldRef, Scope};
use super::tables::{
    DYNAMIC_COLUMN, FIELDS, FIELDS_KEY, ModelCatalog, NO_TABLE, NO_TABLE_KEY, field_column,
    nodes_read, undescribed_name,
};
use crate::link_error::{Line, LinkError};
use crate::looker::lookml::table::table_name;
use crate::looker::placeholders::{fits_dynamic, is_dynamic, references, substitute};
use crate::looker::resolved::{Sql, View};
use crate::model::{Node, Part, weakened};
use crate::warehouse::likely_column;

const OWN_ALIAS: &str = "lookml_table";

/// Reads the SQL of one parameter, for one part of a node.
pub(super) struct SqlReader<'a, 'l> {
    lowering: &'a Lowering<'l>,
    node: &'a mut Node,
    part: &'a mut Part,
    scope: Scope,
    sql: &'a Sql,
    span: Span,
    /// For each column of [`FIELDS`], the fields that it may be.
    fields: Vec<Vec<FieldRef<'l>>>,
    uses: Vec<Use>,
}

impl<'l> Lowering<'l> {
    pub fn reader<'a>(
        &'a self,
        node: &'a mut Node,
        part: &'a mut Part,
        scope: Scope,
        sql: &'a Sql,
    ) -> SqlReader<'a, 'l> {
        let span = node.quote(match &sql.variants[..] {
            [only] => only,
            _ => sql.at.span.of(self.looker.file(sql.at).text),
        });
        let (fields, uses) = Default::default();
        SqlReader { lowering: self, node, part, scope, sql, span, fields, uses }
    }
}

/// The worst of what is wrong with each Liquid variant. If the variants are speculative, a column
/// that only some lack may be in a query that is never made.
pub(super) fn worst_of_variants(
    outcomes: Vec<Option<LinkError>>,
    are_speculative: bool,
) -> Option<LinkError> {
    let is_always_broken = outcomes.iter().all(|it| it.as_ref().is_some_and(|it| !it.is_unknown()));
    let works_in_some = outcomes.iter().any(Option::is_none);
    LinkError::worst(outcomes.into_iter().flatten().map(|mut error| {
        if are_speculative && !is_always_broken && error.cause == MissingColumn {
            (error.cause, error.suggestion) = (UnreadSql, None);
            error.reason += ", in a combination of Liquid branches that may never occur";
        } else if works_in_some && !error.is_unknown() {
            error.reason += ", in one of its Liquid branches";
        }
        error
    }))
}

impl SqlReader<'_, '_> {
    /// What its value depends on, in any branch.
    pub fn expression(mut self) -> Vec<Use> {
        let mut outcomes = Vec::new();
        for variant in self.sql.branches() {
            // Where Liquid chooses the table, a column may be meant for only one of them.
            let tables = self.own_tables(variant);
            let errors = Vec::from_iter(tables.iter().map(|table| self.read(variant, table)));
            outcomes
                .push(errors.into_iter().collect::<Option<Vec<_>>>().and_then(LinkError::worst));
        }
        self.part.note(worst_of_variants(outcomes, self.sql.is_speculative));
        self.finish()
    }

    /// What SQL that is no expression, such as a whole JOIN clause, may use.
    pub fn fragment(mut self) -> Vec<Use> {
        for variant in &self.sql.variants {
            let text = self.substituted(variant, OWN_ALIAS);
            let named = self.qualifiers(variant).into_iter().map(|(_, view)| view);
            let own = self.scope.view.filter(|_| references(variant).any(|it| it == "TABLE"));
            // A name with no table before it is most likely the base view's.
            let base =
                self.lowering.base_view(self.scope).filter(|_| !variant.contains(['.', '$']));
            self.guess(&text, &self.nodes_of(named.chain(own).chain(base)));
        }
        self.finish()
    }

    fn finish(mut self) -> Vec<Use> {
        for name in &self.sql.liquid_names {
            let fields = self.lowering.fields_if_any(self.scope, name);
            let uses = self.lowering.uses_of(self.node, &fields, self.span).into_iter();
            self.uses.extend(uses.map(|it| weakened(it, Role::Indirect, Subtype::Conditional)));
        }
        self.uses
    }

    fn line(&self, word: &str) -> Line {
        self.lowering.looker.line_of_word(self.sql.at, word)
    }

    /// The nodes of these views' tables.
    fn nodes_of(&self, views: impl IntoIterator<Item = usize>) -> Vec<usize> {
        views.into_iter().flat_map(|view| &self.lowering.tables[view].nodes).copied().collect()
    }

    fn own_tables(&self, variant: &str) -> Vec<FromClause> {
        let aliased = |table: &str, alias: &str| FromClause {
            sql: format!("{table} as {alias}"),
            alias: alias.into(),
        };
        let Some(view) = self.scope.view else { return vec![aliased(NO_TABLE, OWN_ALIAS)] };
        // Looker calls the table after its view. That may be a reserved word, so we do the same
        // only where the SQL relies on it.
        let raw = self.qualifiers(variant).into_iter().find(|&(_, other)| other == view);
        let alias = raw.as_ref().map_or(OWN_ALIAS, |(alias, _)| alias);
        match &self.lowering.tables[view].names[..] {
            [] => vec![self.lowering.unnested(view).unwrap_or_else(|| aliased(NO_TABLE, alias))],
            tables => tables.iter().map(|table| aliased(table, alias)).collect(),
        }
    }

    /// The views that are named before a dot outside any `${…}`, as in `orders.id`.
    fn qualifiers(&self, variant: &str) -> Vec<(String, usize)> {
        let raw = substitute(variant, "${", |_| Some(OWN_ALIAS));
        let paths = raw.split(|it: char| !it.is_alphanumeric() && !"_.`\"".contains(it));
        let mut found: Vec<(String, usize)> = Vec::new();
        for (typed, _) in paths.filter_map(|it| it.split_once('.')).filter(|it| it.0 != OWN_ALIAS) {
            let name = typed.trim_matches(['`', '"']);
            let Some(&view) = self.lowering.views_called(self.scope, name).first() else {
                continue;
            };
            let own = self.nodes_of(self.scope.view.filter(|&own| own != view));
            let is_struct = own.iter().any(|&it| self.lowering.has_column(it, &Name::new(name)));
            let is_whole = typed.matches(['`', '"']).count() % 2 == 0;
            if !is_struct && is_whole && found.iter().all(|(own, _)| own != typed) {
                found.push((typed.into(), view));
            }
        }
        found
    }

    /// Replaces each `${…}`. A field becomes a column of [`FIELDS`].
    fn substituted(&mut self, variant: &str, alias: &str) -> String {
        let (lowering, scope) = (self.lowering, self.scope);
        self.fields.clear();
        substitute(variant, "${", |name| {
            // `${day::datetime}` says how to convert the field.
            let name = name.split("::").next().unwrap_or_default().trim();
            if let "TABLE" | "EXTENDED" = name {
                return Some(if name == "TABLE" { alias } else { "null" }.to_owned());
            }
            let line = self.line(name);
            if let Some(view) = name.strip_suffix(".SQL_TABLE_NAME") {
                let model = lowering.model_in(scope);
                return Some(lowering.table_sql(model, view, 0, line, self.part).into());
            }
            let found = match is_dynamic(name) {
                true => lowering.fields_like(scope, name),
                false => {
                    self.part.check(lowering.fields_called(scope, name, line)).unwrap_or_default()
                }
            };
            // Which of several it is depends on the explore, so none of them surely breaks it.
            if let [only] = found[..] {
                self.part.needs.push(lowering.need_of_field(only, line, true));
            }
            self.fields.push(found);
            Some(field_column(self.fields.len() - 1))
        })
    }

    /// Gives what is wrong with one variant over one table.
    fn read(&mut self, variant: &str, own: &FromClause) -> Option<LinkError> {
        let (lowering, text) = (self.lowering, self.substituted(variant, &own.alias));
        if text.trim() == field_column(0) {
            self.use_field(0, |source| source);
            return None;
        }
        let mut sql = format!("select {text}\nfrom {FIELDS}, {}\n", own.sql);
        let mut views = Vec::from_iter(self.scope.view);
        for (alias, view) in self.qualifiers(variant) {
            let is_named = words(&own.sql).any(|it| it == Name::new(&alias));
            if !(is_named && own.sql.contains(&format!(" {alias}"))) {
                let table = lowering.tables[view].names.first().map_or(NO_TABLE, |it| it);
                sql += &format!(", {table} as {alias}");
                views.push(view);
            }
        }
        let dialect = self.scope.view.map_or(Dialect::BigQuery, |it| lowering.tables[it].dialect);
        let (model, fields) = (lowering.model_in(self.scope), self.fields.len());
        let catalog = ModelCatalog { lowering, model, dialect, fields };
        let expression = Span::new("select ".len(), "select ".len() + text.len());
        let resolution = catalog.resolve(self.node, self.sql.at, &sql, Some(expression));
        let (mut errors, nodes) = (self.take_uses(&resolution, &views), nodes_read(&resolution));
        for found in &resolution.diagnostics {
            use DiagnosticCode::*;
            match found.code {
                UnknownColumn => errors.push(self.missing_column(&sql, found.span, &nodes, &views)),
                UnknownTable | UncertainColumn | UnknownSchema | DuplicateColumn => {}
                _ => {
                    let own = self.nodes_of(views.iter().copied());
                    let named = lowering.context.warehouse.tables_named_in(&text);
                    self.guess(&text, &[&own[..], &named, &nodes].concat());
                    let reason = format!("its SQL could not be read: {}", found.message);
                    errors.push(self.line("").error(UnreadSql, reason));
                }
            }
        }
        LinkError::worst(errors)
    }

    /// Gives what is wrong with the tables and columns that are used.
    fn take_uses(&mut self, resolution: &Resolution, views: &[usize]) -> Vec<LinkError> {
        let (lowering, mut errors) = (self.lowering, Vec::new());
        let Some(output) = &resolution.output else { return errors };
        let (model, line) = (lowering.model_in(self.scope), self.line(""));
        let values = output.columns.iter().flat_map(|it| it.all_uses());
        let values = values.chain(output.open.iter().flat_map(|it| &it.uses));
        for source in values.chain(&output.auxiliary).chain(&output.mentioned) {
            let (read, first) = (&resolution.tables[source.table], source.path.first());
            if read.key == Some(FIELDS_KEY) {
                let Use { role, mask, .. } = *source;
                let is_whole = source.path.len() == 1 || role != Role::Direct;
                let subtype = if is_whole { source.subtype } else { Some(Subtype::Transformation) };
                if let Some(number) =
                    first.and_then(|it| it.as_str().rsplit('_').next()?.parse().ok())
                {
                    self.use_field(number, |it| Use { role, subtype, mask, ..it });
                }
                continue;
            }
            let derived = read.key.and_then(|it| lowering.numbers.views_of_derived.get(&it));
            self.part.needs.extend(derived.map(|&view| lowering.need_of_derived(view, line)));
            errors.extend(match read.key {
                Some(node) if node != NO_TABLE_KEY => first
                    .filter(|_| source.certainty != Certainty::IfItExists)
                    .and_then(|it| self.unlisted(node, it)),
                _ => {
                    let mut tables = views.iter().map(|&view| &lowering.tables[view]);
                    let is_it = |name: &String| table_name(name).may_be(&read.name);
                    let table = tables.clone().find(|it| it.names.iter().any(is_it));
                    match (table, read.key) {
                        (None, None) => Some(lowering.undescribed(model, &read.name, self.sql.at)),
                        _ => table.or(tables.next()).and_then(|it| it.error.clone()),
                    }
                }
            });
            if let Some(name) = source.path.iter().find(|it| is_dynamic(it.as_str())) {
                errors.push(self.dynamic_column(name.as_str(), read.key.as_slice()));
            } else if read.key != Some(NO_TABLE_KEY) {
                let unknown = || undescribed_name(model, &read.name);
                let name = read.key.map_or_else(unknown, |_| TableName::default());
                let table = self.node.table(read.key, name, false);
                self.uses.push(Use { table, fieldwise: false, span: self.span, ..source.clone() });
            }
        }
        // A subquery may count the rows of a table without naming a column.
        let counted = resolution.tables.iter().filter(|it| it.takes_rows).filter_map(|it| it.key);
        counted.filter(|&key| key < NO_TABLE_KEY).for_each(|key| self.node.take_rows(key));
        errors
    }

    /// Uses each field that this column of [`FIELDS`] may be, in the way that `adjust` says.
    fn use_field(&mut self, number: usize, adjust: impl Fn(Use) -> Use) {
        let fields = self.fields.get(number).map_or(&[][..], Vec::as_slice);
        self.uses
            .extend(self.lowering.uses_of(self.node, fields, self.span).into_iter().map(adjust));
    }

    fn unlisted(&self, node: usize, column: &Name) -> Option<LinkError> {
        let resolved = self.lowering.resolved(node)?;
        (!resolved.schema.complete && resolved.tree.find(None, column).is_none()).then(|| {
            let reason = format!(
                "`{column}` is not a known column of {}, whose column list is incomplete",
                self.lowering.table_title(node)
            );
            self.line(column.as_str()).error(UnlistedColumn, reason)
        })
    }

    fn dynamic_column(&mut self, pattern: &str, nodes: &[usize]) -> LinkError {
        self.may_use(nodes, |name| fits_dynamic(pattern, name.as_str()));
        self.line("").error(UnreadSql, DYNAMIC_COLUMN)
    }

    fn missing_column(
        &mut self,
        sql: &str,
        span: Span,
        nodes: &[usize],
        views: &[usize],
    ) -> LinkError {
        let (lowering, name) = (self.lowering, span.of(sql).replace(['`', '"'], ""));
        if is_dynamic(&name) {
            return self.dynamic_column(name.rsplit('.').next().unwrap_or_default(), nodes);
        }
        let (line, column) = (self.line(&name), Name::new(&name));
        let before = sql.get(..span.start as usize).unwrap_or_default();
        let is_bare = !before.trim_end().ends_with('.');
        let joins = lowering.joins_in(self.scope).filter(|_| is_bare);
        let mut joined = self.nodes_of(joins.filter_map(|it| it.found));
        joined.retain(|&node| !nodes.contains(&node) && lowering.has_column(node, &column));
        let error = match (joined.first(), nodes) {
            (Some(&other), _) => {
                self.may_use(&joined, |own| *own == column);
                let reason = format!(
                    "`{name}` is not in its own table, so it works only where {} is joined",
                    lowering.table_title(other)
                );
                line.error(UnreadSql, reason)
            }
            _ if name.contains('.') && is_bare => line
                .error(UnreadSql, format!("`{name}` does not start with a known table or alias")),
            (_, &[only]) => {
                let title = lowering.table_title(only);
                line.error(MissingColumn, format!("{title} has no column `{name}`"))
            }
            _ => line.error(MissingColumn, format!("none of its tables has a column `{name}`")),
        };
        let view = self.scope.view.map(|it| &lowering.looker.views[it]);
        let may_inherit = |view: &View| {
            view.extends_error.is_some() && view.fields.iter().any(|it| it.at == self.sql.at)
        };
        let doubt =
            if views.iter().flat_map(|&it| &lowering.tables[it].names).any(|it| is_dynamic(it)) {
                Some("its table is chosen when a query runs")
            } else {
                view.is_some_and(may_inherit)
                    .then_some("its `sql` may be in the view that this one extends")
            };
        // A column that another field reads already is that field's, and not this one's new name.
        let is_free = |column: &String| {
            let all = view.iter().flat_map(|it| &it.fields).flat_map(|it| &it.expressions);
            let own = format!("${{TABLE}}.{column}");
            !all.flat_map(|(_, sql)| &sql.variants).any(|it| it.eq_ignore_ascii_case(&own))
        };
        let renamed = || likely_column(&name, nodes, |it| lowering.resolved(it)).filter(is_free);
        error.unless(doubt.map(Into::into)).suggesting(renamed)
    }

    /// SQL that cannot be resolved uses its fields, and may use any column that it has the name of.
    fn guess(&mut self, text: &str, nodes: &[usize]) {
        for number in 0..self.fields.len() {
            self.use_field(number, |it| Use { subtype: Some(Subtype::Transformation), ..it });
        }
        let names: Vec<Name> = words(text).collect();
        let fits = |it: &str, own: &Name| is_dynamic(it) && fits_dynamic(it, own.as_str());
        self.may_use(nodes, |own| names.iter().any(|it| it == own || fits(it.as_str(), own)));
    }

    fn may_use(&mut self, nodes: &[usize], is_meant: impl Fn(&Name) -> bool) {
        let (subtype, certainty) = (Some(Subtype::Transformation), Certainty::Uncertain);
        for &node in nodes {
            let columns =
                self.lowering.resolved(node).into_iter().flat_map(|it| &it.schema.columns);
            for column in columns.filter(|it| is_meant(&it.name)) {
                let source = self.node.use_of(node, column.name.clone(), self.span);
                self.uses.push(Use { subtype, certainty, ..source });
            }
        }
    }
}
