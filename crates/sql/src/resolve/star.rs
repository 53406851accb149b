//! Stars and their modifiers.

use lineage_core::{DiagnosticCode, did_you_mean};
use sqlparser::ast::{
    ExceptSelectItem, ExcludeSelectItem, Expr, Ident, IdentWithAlias, IlikeSelectItem, ObjectName,
    RenameSelectItem, ReplaceSelectElement, SelectItem, SelectItemQualifiedWildcardKind as Of,
    SetExpr, WildcardAdditionalOptions,
};

use super::star_pattern::like_pattern;
use super::{Call, Column, Open, Range, Relation, Resolver, Scope, Step, Tables, Value};
use crate::capabilities::UsingKey;
use crate::syntax::{Marker, field_of, field_path, idents, offset_of, span_of_path};
use crate::{Name, Type};

impl<'a> Resolver<'a> {
    pub fn star(
        &mut self,
        of: Option<&'a Of>,
        options: &'a WildcardAdditionalOptions,
        scope: &Scope,
    ) -> Relation {
        let WildcardAdditionalOptions {
            wildcard_token,
            opt_ilike,
            opt_exclude,
            opt_except,
            opt_replace,
            opt_rename,
            opt_alias: _,
        } = options;
        if !self.spend(1) {
            return Relation::broken();
        }
        let anchor = offset_of(wildcard_token.0.span);
        let excluded = opt_exclude.as_ref().map(excluded_names).unwrap_or_default();
        let (qualified, bare): (Vec<_>, Vec<_>) =
            excluded.into_iter().partition(|path| path.len() > 1 && of.is_none());
        let mut columns = match of {
            None => self.all_columns(&qualified, anchor, scope),
            Some(Of::ObjectName(name)) => self.columns_of(&idents(name), anchor, scope),
            Some(Of::Expr(expr)) => self.columns_of_expr(expr, anchor, scope),
        };
        self.spend(if of.is_some() { columns.weight() } else { 0 });
        if let Some(IlikeSelectItem { pattern }) = opt_ilike {
            let pattern = like_pattern(pattern, true);
            columns.retain(|column| {
                pattern.as_ref().is_some_and(|pattern| pattern.is_match(column.name.as_str()))
            });
        }
        let excepted = opt_except.iter().flat_map(|it| {
            let ExceptSelectItem { first_element, additional_elements } = it;
            std::iter::once(first_element).chain(additional_elements).map(field_path)
        });
        let mut removed: Vec<Ident> = bare.into_iter().filter_map(|mut path| path.pop()).collect();
        for path in excepted {
            match &path[..] {
                [column, fields @ ..] if !fields.is_empty() => {
                    self.remove_field(&mut columns, column, fields)
                }
                _ => removed.extend(path),
            }
        }
        self.remove_columns(&mut columns, &removed);
        for replacement in opt_replace.iter().flat_map(|replace| &replace.items) {
            let ReplaceSelectElement { expr, column_name, as_keyword: _ } = &**replacement;
            let value = self.defining(Some(column_name), |it| it.item_value(expr, scope));
            self.replace_column(&mut columns, column_name, value);
        }
        let renames = match opt_rename {
            Some(RenameSelectItem::Single(one)) => std::slice::from_ref(one),
            Some(RenameSelectItem::Multiple(several)) => several,
            None => &[],
        };
        self.rename_columns(&mut columns, renames);
        self.note_star(anchor, &columns);
        columns
    }

    /// `*`, less those columns that are excluded with their table's name.
    fn all_columns(&mut self, excluded: &[Vec<Ident>], anchor: u32, scope: &Scope) -> Relation {
        let Some(tables) = scope.own_tables() else { return Relation::default() };
        if excluded.is_empty() {
            return self.star_of(tables, anchor);
        }
        let mut tables = tables.clone();
        for path in excluded {
            self.column(path, scope, Step::IDENTITY);
            let mut names: Vec<Name> = self.names(path);
            let column = names.pop();
            let ranges = tables.ranges.iter_mut().filter(|it| it.is_called(&names, false));
            ranges.for_each(|range| range.merged.extend(column.clone().map(|it| (it, None))));
        }
        self.star_of(&tables, anchor)
    }

    /// All the columns as one relation, with the rows and their order.
    pub fn flattened(&mut self, tables: Tables, anchor: u32) -> Relation {
        let mut relation = self.star_of(&tables, anchor);
        (relation.rows, relation.order) = (tables.rows, tables.order);
        relation
    }

    /// What `*` gives. It is paid for first, as a few words can join a wide table many times.
    pub fn star_of(&mut self, tables: &Tables, anchor: u32) -> Relation {
        let mut costs = tables.ranges.iter().map(|range| range.relation.weight());
        match costs.all(|cost| self.spend(cost)) {
            true if self.dialect.joins.qualifies_repeats && tables.ranges.len() > 1 => {
                self.qualified_star(tables, anchor)
            }
            true => tables.star(anchor),
            false => Relation::broken(),
        }
    }

    fn range_called<'s>(&self, path: &[Ident], scope: &Scope<'s>) -> Option<&'s Range> {
        let names = self.names(path);
        let case_matters = self.case_matters();
        scope.levels().filter_map(|level| level.tables).find_map(|tables| {
            let is_field = names.len() > 1 && tables.called(&names[..1], case_matters).is_some();
            tables
                .called(&names, case_matters)
                .filter(|range| !is_field || range.qualifier.len() > 1)
        })
    }

    /// `t.*` or `t.s.*`
    fn columns_of(&mut self, path: &[Ident], anchor: u32, scope: &Scope) -> Relation {
        match self.range_called(path, scope) {
            Some(range) if range.relation.row_value.is_some() => range.relation.anchored(anchor),
            Some(range) if self.dialect.joins.qualifies_repeats => {
                self.qualified_columns(range, anchor, scope)
            }
            Some(range) => self.with_keys_placed(range, anchor, scope),
            None if !self.is_in_scope(path, scope)
                && !self.dialect.names.paths_start_at_columns =>
            {
                let labels =
                    scope.own_tables().into_iter().flat_map(|it| &it.ranges).map(Range::label);
                let name = path.last().map_or("", |last| &last.value);
                let message =
                    format!("there is no table `{name}` here{}", did_you_mean(name, labels));
                self.report(DiagnosticCode::UnknownColumn, message, span_of_path(path));
                Relation::broken()
            }
            None => {
                let mark = self.mark();
                let value = self.column(path, scope, Step::IDENTITY);
                let fingerprint =
                    self.hash_since(mark, || ObjectName::from(path.to_vec()).to_string());
                self.spread(&value.hashed(fingerprint), anchor)
            }
        }
    }

    /// `t.*`, in which some engines move a key of USING, or leave it out.
    fn with_keys_placed(&self, range: &Range, anchor: u32, scope: &Scope) -> Relation {
        let mut star = range.star(anchor);
        let is_key = |name: &Name| range.merged.iter().any(|it| it.0 == *name);
        match (self.dialect.joins.using_key, scope.own_tables()) {
            _ if range.merged.is_empty() => {}
            (UsingKey::FirstAndOnly, _) => star.retain(|it| !is_key(&it.name)),
            (UsingKey::FirstEverywhere, Some(tables)) if star.open.is_empty() => {
                let joined = tables.star(anchor);
                let place = |name: &Name| joined.first(name, false).filter(|_| is_key(name));
                star.columns_mut().sort_by_key(|it| place(&it.name).unwrap_or(usize::MAX));
            }
            _ => {}
        }
        star
    }

    fn columns_of_expr(&mut self, expr: &'a Expr, anchor: u32, scope: &Scope) -> Relation {
        let value = self.item_value(expr, scope);
        let mut columns = self.spread(&value, anchor);
        columns.columns_mut().iter_mut().for_each(|it| it.aggregation = self.block.aggregation);
        columns
    }

    /// A struct's fields. Those of a type that we know only by name cannot be listed.
    fn spread(&mut self, value: &Value, anchor: u32) -> Relation {
        let mut fields = match value.ty.innermost() {
            Type::Struct(_) | Type::Unknown => self.fields_as_columns(value, "a struct", anchor),
            _ => Relation::unlisted(value.all_deps(), "a struct", anchor),
        };
        fields.spread_hash(value.fingerprint);
        fields
    }

    /// Postgres's `(x).*`
    pub fn all_fields(&mut self, expr: &'a Expr, scope: &Scope) -> Option<Relation> {
        let Expr::CompoundFieldAccess { root: _, access_chain } = expr else { return None };
        let last = field_of(access_chain.last()?)?;
        let is_star = Marker::from_ident(last) == Some(Marker::AllFields);
        is_star.then(|| self.columns_of_expr(expr, offset_of(last.span), scope))
    }

    /// A star among a function's arguments, as one row.
    pub fn star_value(
        &mut self,
        table: Option<&ObjectName>,
        anchor: u32,
        scope: &Scope,
        step: Step,
    ) -> Value {
        let columns = match table {
            Some(table) => self.columns_of(&idents(table), anchor, scope),
            None => self.all_columns(&[], anchor, scope),
        };
        self.spend(columns.weight());
        self.track_unnamed(|| columns.row_hash());
        columns.as_struct().through(step, Some(anchor))
    }

    /// The star that [`Marker::Star`] wraps.
    pub fn star_argument(&mut self, call: &Call<'a>, scope: &Scope) -> Relation {
        if let Some(Expr::Subquery(query)) = call.arguments.first().and_then(|first| first.expr())
            && let SetExpr::Select(select) = &*query.body
            && let [SelectItem::Wildcard(_) | SelectItem::QualifiedWildcard(..)] =
                select.projection[..]
        {
            let columns = self.projection(&select.projection, scope);
            self.track_unnamed(|| columns.row_hash());
            return columns;
        }
        self.unsupported("this use of `*`", call.span);
        Relation::broken()
    }

    /// The positions of the columns that a modifier names. An unlisted one is listed first.
    fn modified(&mut self, columns: &mut Relation, ident: &Ident) -> Vec<usize> {
        let name = self.name(ident);
        let mut positions = columns.find(&name, self.case_matters());
        let is_qualified =
            |at: &usize| self.bare_name(&columns.columns()[*at].name) == Some(name.as_str());
        positions.extend(
            (0..columns.columns().len())
                .filter(|_| self.dialect.joins.qualifies_repeats)
                .filter(is_qualified),
        );
        if positions.is_empty() {
            let open: Vec<&Open> = columns.open_for(&name).collect();
            if open.is_empty() {
                if !self.dialect.names.stars_ignore_missing {
                    self.report_missing(ident, Some("the star"), &[columns]);
                }
                return positions;
            }
            let value = self.bind_open(&open, None, ident);
            columns.open.iter_mut().for_each(|open| open.except.push(name.clone()));
            positions.push(columns.columns().len());
            columns.push(Column::new(name, value));
        }
        // Of two columns with the name, either would do, so the SQL needs neither.
        if let [only] = positions[..] {
            let own = &columns.columns()[only].value;
            self.note_reference(ident, own);
            *columns.value_mut(only) = self.read_in_place(own, offset_of(ident.span));
        }
        positions
    }

    /// Redshift's EXCLUDE after the whole select list.
    pub fn exclude(&mut self, columns: &mut Relation, exclude: &ExcludeSelectItem) {
        let names: Vec<Ident> =
            excluded_names(exclude).into_iter().filter_map(|mut path| path.pop()).collect();
        self.remove_columns(columns, &names);
    }

    pub fn remove_columns(&mut self, columns: &mut Relation, names: &[Ident]) {
        if names.is_empty() {
            return;
        }
        let mut removed: Vec<usize> =
            names.iter().flat_map(|name| self.modified(columns, name)).collect();
        removed.sort_unstable();
        let mut positions = 0..;
        columns.retain(|_| positions.next().is_some_and(|it| removed.binary_search(&it).is_err()));
    }

    fn remove_field(&mut self, columns: &mut Relation, column: &Ident, path: &[Ident]) {
        for position in self.modified(columns, column) {
            let value = std::mem::take(columns.value_mut(position));
            let mut fields = self.fields_as_columns(&value, "a struct", offset_of(column.span));
            match path {
                [field, deeper @ ..] if !deeper.is_empty() => {
                    self.remove_field(&mut fields, field, deeper)
                }
                _ => self.remove_columns(&mut fields, path),
            }
            *columns.value_mut(position) = fields.as_struct().with_namer(value.namer);
        }
    }

    pub fn replace_column(&mut self, columns: &mut Relation, name: &Ident, value: Value) {
        let aggregation = self.block.aggregation;
        for position in self.modified(columns, name) {
            let column = &mut columns.columns_mut()[position];
            let value = value.clone().with_namer(column.value.namer);
            let name = self.bare_name(&column.name).map_or(column.name.clone(), Name::new);
            *column = Column { aggregation, ..Column::new(name, value) };
        }
    }

    /// All at once, so that two columns can swap names.
    pub fn rename_columns(&mut self, columns: &mut Relation, renames: &[IdentWithAlias]) {
        let mut found = Vec::new();
        for IdentWithAlias { ident, alias } in renames {
            let positions = match self.dialect.names.ignores_spare_names && columns.open.is_empty()
            {
                true => columns.find(&self.name(ident), false),
                false => self.modified(columns, ident),
            };
            if let [only] = positions[..] {
                self.note_reference(ident, &columns.columns()[only].value);
            }
            found.extend(positions.into_iter().map(|position| (position, alias)));
        }
        for (position, alias) in found {
            let column = &mut columns.columns_mut()[position];
            column.name = self.name(alias);
            column.value = std::mem::take(&mut column.value).named_by(alias);
        }
    }

    /// Says that a star's columns are not known, unless that follows from another diagnostic.
    pub fn report_unlisted(&mut self, open: &Open) {
        if let Some(owner) = &open.owner {
            let message = format!(
                "the columns of {owner} are not known, so the columns here are unknown too; \
                 supply a catalog (`dbt docs generate`) or the table's DDL"
            );
            self.report_around(DiagnosticCode::UnknownSchema, message, open.anchor);
        }
    }
}

fn excluded_names(exclude: &ExcludeSelectItem) -> Vec<Vec<Ident>> {
    match exclude {
        ExcludeSelectItem::Single(name) => vec![idents(name)],
        ExcludeSelectItem::Multiple(names) => names.iter().map(idents).collect(),
    }
}
