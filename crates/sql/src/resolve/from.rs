//! The items of a FROM clause.

use std::rc::Rc;

use sqlparser::ast::{
    Expr, Ident, JsonPath, LateralView, ObjectName, ObjectNamePart, ObjectNamePartFunction,
    TableAlias, TableAliasColumnDef, TableFactor, TableFunctionArgs, TableSample, TableSampleKind,
    TableVersion, TableWithJoins,
};

use super::access::json_keys;
use super::match_recognize::Clauses;
use super::subquery::position_in;
use super::{Call, Column, Deps, Relation, Resolver, Scope, Step, Tables, Value};
use crate::Name;
use crate::syntax::{
    Alias, Marker, PivotSpec, alias_column, descend, idents, offset_of, span_of_path,
};

impl<'a> Resolver<'a> {
    pub fn from(&mut self, items: &'a [TableWithJoins], outer: &Scope) -> Tables {
        let mut tables = Tables::default();
        items.iter().for_each(|item| self.add_from_item(&mut tables, item, outer));
        tables
    }

    pub fn add_from_item(&mut self, tables: &mut Tables, item: &'a TableWithJoins, outer: &Scope) {
        let TableWithJoins { relation, joins } = item;
        let earlier = outer.with_tables(tables);
        let mut joined = self.table_factor(relation, &earlier, outer);
        if self.dialect.joins.comma_binds_like_join || joins.is_empty() {
            tables.append(joined);
            joins.iter().for_each(|join| self.join(tables, join, outer, outer));
        } else {
            joins.iter().for_each(|join| self.join(&mut joined, join, &earlier, outer));
            tables.append(joined);
        }
    }

    /// `lateral` has the tables that come before this one, and `outer` does not.
    pub fn table_factor(
        &mut self,
        factor: &'a TableFactor,
        lateral: &Scope,
        outer: &Scope,
    ) -> Tables {
        if !self.spend(1) {
            return Tables::default();
        }
        let mark = self.mark();
        let mut tables = descend(|| self.factor(factor, lateral, outer));
        self.hash_factor(mark, factor, &mut tables, outer);
        self.derive_factor(mark, factor, &mut tables);
        tables
    }

    fn factor(&mut self, factor: &'a TableFactor, lateral: &Scope, outer: &Scope) -> Tables {
        let siblings = Scope { is_implied: !std::ptr::eq(lateral, outer), ..*lateral };
        let implied = if self.dialect.joins.subqueries_are_lateral { &siblings } else { outer };
        match factor {
            TableFactor::Table {
                name,
                alias,
                args,
                with_hints,
                version,
                with_ordinality,
                partitions: _,
                json_path,
                sample,
                index_directives: _,
                inheritance: _,
            } => {
                let (alias, path) = (alias.as_ref(), json_path.as_ref());
                let mut tables = match args {
                    Some(TableFunctionArgs { args, settings: _ }) if !is_stage(name) => self
                        .function_table(&Call::new(name, args), *with_ordinality, alias, lateral),
                    _ => self.named_table(name, path, alias, lateral),
                };
                let when = with_hints.iter().chain(version.iter().flat_map(version_exprs));
                self.gather(when, outer, Step::FILTER, &mut tables.rows);
                self.sampled(tables, sample.as_ref(), outer)
            }
            TableFactor::Derived { lateral: is_lateral, subquery, alias, sample } => {
                let relation = self.query(subquery, if *is_lateral { lateral } else { implied });
                let relation =
                    self.stored(relation, alias.as_ref().map_or(&[], |alias| &alias.columns));
                let name = alias.iter().map(|alias| self.name(&alias.name)).collect();
                let tables = Tables::of(name, Rc::new(relation));
                self.sampled(tables, sample.as_ref(), outer)
            }
            TableFactor::Function { lateral: _, name, args, with_ordinality, alias } => self
                .function_table(&Call::new(name, args), *with_ordinality, alias.as_ref(), lateral),
            TableFactor::TableFunction { expr, alias } => {
                self.table_of_expr(expr, alias.as_ref(), lateral)
            }
            TableFactor::UNNEST {
                alias,
                array_exprs,
                with_offset,
                with_offset_alias,
                with_ordinality,
            } => {
                let array = |array| self.expr(array, lateral, Step::IDENTITY);
                let arrays = Vec::from_iter(array_exprs.iter().map(array));
                let mut tables = self.unnest_table(&arrays, *with_ordinality, alias.as_ref());
                if *with_offset {
                    let name = with_offset_alias.clone().unwrap_or_else(|| Ident::new("offset"));
                    self.add_position(&mut tables, &arrays, &name);
                }
                tables
            }
            TableFactor::NestedJoin { table_with_joins, alias } => {
                let (mut tables, anchor) = (Tables::default(), self.block.anchor);
                self.block.anchor = self.anchor_within(factor);
                self.add_from_item(&mut tables, table_with_joins, lateral);
                self.block.anchor = anchor;
                let Some(alias) = alias else { return tables };
                let relation = self.flattened(tables, offset_of(alias.name.span));
                self.aliased(Rc::new(relation), Some(alias), Vec::new())
            }
            TableFactor::Pivot {
                table,
                aggregate_functions,
                value_column,
                value_source,
                default_on_null,
                alias,
            } => {
                let input = self.table_factor(table, lateral, outer);
                let keys = value_column.iter().collect();
                let spec = PivotSpec::new(aggregate_functions, keys, value_source);
                let relation = self.pivot(input, &spec, default_on_null.as_ref(), implied);
                self.aliased(Rc::new(relation), alias.as_ref(), Vec::new())
            }
            TableFactor::Unpivot { table, value, name, columns, null_inclusion, alias } => {
                let input = self.table_factor(table, lateral, outer);
                let relation =
                    self.unpivot_factor(input, value, name, columns, null_inclusion.as_ref());
                self.aliased(Rc::new(relation), alias.as_ref(), Vec::new())
            }
            TableFactor::UnpivotExpr { expression, value_alias, attribute_alias } => {
                let object = self.expr(expression, lateral, Step::TRANSFORMED);
                let names =
                    std::iter::once(value_alias).chain(attribute_alias).map(|name| self.name(name));
                Tables::of(Vec::new(), Rc::new(generated(names, &object.all_deps())))
            }
            TableFactor::MatchRecognize {
                table,
                partition_by,
                order_by,
                measures,
                rows_per_match,
                after_match_skip: _,
                pattern,
                symbols,
                alias,
            } => {
                let input = self.table_factor(table, lateral, outer);
                let rows_per_match = rows_per_match.as_ref();
                let clauses =
                    Clauses { partition_by, order_by, measures, rows_per_match, pattern, symbols };
                let relation = self.match_recognize(input, &clauses, outer);
                self.aliased(Rc::new(relation), alias.as_ref(), Vec::new())
            }
            TableFactor::JsonTable { json_expr, json_path: _, columns, alias } => {
                let relation = self.json_table(json_expr, columns, lateral);
                self.aliased(Rc::new(relation), alias.as_ref(), Vec::new())
            }
            TableFactor::XmlTable { namespaces: _, row_expression, passing, columns, alias } => {
                let relation = self.xml_table(row_expression, passing, columns, lateral);
                let own_name = vec![self.dialect.builtin_name("xmltable")];
                self.aliased(Rc::new(relation), alias.as_ref(), own_name)
            }
            TableFactor::OpenJsonTable { json_expr, json_path: _, columns, alias } => {
                let inputs = self.deps_of([json_expr], lateral, Step::TRANSFORMED);
                let usual = ["key", "value", "type"]
                    .into_iter()
                    .filter(|_| columns.is_empty())
                    .map(Name::new);
                let relation =
                    generated(columns.iter().map(|it| self.name(&it.name)).chain(usual), &inputs);
                self.aliased(Rc::new(relation), alias.as_ref(), Vec::new())
            }
            TableFactor::SemanticView {
                name,
                dimensions: _,
                metrics: _,
                facts: _,
                where_clause: _,
                alias,
            } => {
                self.unsupported("SEMANTIC_VIEW", span_of_path(&idents(name)));
                self.aliased(Rc::new(Relation::broken()), alias.as_ref(), Vec::new())
            }
        }
    }

    /// A relation under its alias, or else under its `own` name.
    pub fn aliased(&mut self, mut relation: Rc<Relation>, alias: Alias, own: Vec<Name>) -> Tables {
        if !self.spend(relation.rows.len() + relation.order.len()) {
            relation = Rc::default();
        }
        let Some(TableAlias { explicit: _, name, columns, at: _ }) = alias else {
            return Tables::of(own, relation);
        };
        if !columns.is_empty() && self.spend(relation.weight()) {
            self.rename_by_position(Rc::make_mut(&mut relation), columns);
        }
        Tables::of(vec![self.name(name)], relation)
    }

    fn named_table(
        &mut self,
        name: &'a ObjectName,
        json_path: Option<&'a JsonPath>,
        alias: Alias,
        lateral: &Scope,
    ) -> Tables {
        let path = match &name.0[..] {
            [ObjectNamePart::Function(ObjectNamePartFunction { name, args })] => {
                let call = Call::new(&ObjectName::from(name.clone()), args);
                return self.function_table(&call, false, alias, lateral);
            }
            _ => self.table_path(name),
        };
        // `FROM t, t.items` unnests, where `FROM t, dataset.items` reads a table.
        if !(path.len() > 1
            && self.dialect.joins.paths_unnest
            && self.starts_at_value(&path, lateral))
        {
            return self.table_by_path(&path, alias);
        }
        let mut array = self.column(&path, lateral, Step::IDENTITY);
        let keys = json_path.into_iter().flat_map(json_keys);
        self.gather(keys, lateral, Step::TRANSFORMED, &mut array.deps);
        let own_name = path.last().map(|last| implied_alias(last.clone(), Vec::new()));
        let mut tables =
            self.unnest_table(std::slice::from_ref(&array), false, alias.or(own_name.as_ref()));
        if let Some(position) = alias.and_then(|alias| alias.at.as_ref()) {
            self.add_position(&mut tables, &[array], position);
        }
        tables
    }

    /// Whether a path starts at a table in scope that has the next part, or at a struct or array.
    fn starts_at_value(&self, path: &[Ident], scope: &Scope) -> bool {
        let (first, second) = (self.name(&path[0]), self.name(&path[1]));
        // In `FROM sales.sales JOIN sales.items`, `sales` is the dataset both times.
        let is_dataset = |qualifier: &[Name]| {
            qualifier.len() > 1 && qualifier[..qualifier.len() - 1].contains(&first)
        };
        scope.levels().filter_map(|level| level.tables).any(|tables| {
            let range = tables.called(std::slice::from_ref(&first), false);
            let has_column = range.is_some_and(|range| {
                range.relation.first(&second, false).is_some()
                    || (!is_dataset(&range.qualifier)
                        && self.catalog.tables(&self.dialect.table_name(path)).is_empty())
            });
            let is_struct = |it: &Value| {
                it.ty.fields().is_some_and(|all| all.iter().any(|it| it.name == second))
            };
            has_column || tables.find(&first, false).iter().any(|(_, value)| is_struct(value))
        })
    }

    pub fn table_by_path(&mut self, path: &[Ident], alias: Alias) -> Tables {
        let relation = self.relation_named(path);
        let own_name = self.names(path);
        self.aliased(relation, alias, own_name)
    }

    /// WITH OFFSET, or Redshift's AT.
    fn add_position(&mut self, tables: &mut Tables, arrays: &[Value], name: &Ident) {
        let position = arrays.first().map(position_in).unwrap_or_default();
        let relation = Relation::of([Column::new(self.name(name), position)]);
        tables.append(Tables::of(Vec::new(), Rc::new(relation)));
    }

    /// `TABLE(f(x))` or `TABLE('name')`
    fn table_of_expr(&mut self, expr: &'a Expr, alias: Alias, lateral: &Scope) -> Tables {
        match (Call::from_expr(expr), self.names_in_string(expr)) {
            (Some(call), _) => self.function_table(&call, false, alias, lateral),
            (None, Some(path)) => self.table_by_path(&path, alias),
            (None, None) => {
                self.unsupported_here("a table whose name is computed");
                self.aliased(Rc::new(Relation::broken()), alias, Vec::new())
            }
        }
    }

    fn function_table(
        &mut self,
        call: &Call<'a>,
        with_ordinality: bool,
        alias: Alias,
        lateral: &Scope,
    ) -> Tables {
        let first = call.arguments.first().and_then(|first| first.expr());
        if let (Some(Marker::Derived), Some(Expr::Subquery(query))) = (call.marker(), first) {
            let relation = self.query(query, lateral);
            return self.aliased(Rc::new(relation), alias, Vec::new());
        }
        match self.table_named_by(call) {
            Some(path) => self.table_by_path(&path, alias),
            None => self.generator_table(call, with_ordinality, alias, lateral),
        }
    }

    pub fn lateral_view(&mut self, view: &'a LateralView, tables: &mut Tables, outer: &Scope) {
        let LateralView { lateral_view, lateral_view_name, lateral_col_alias, outer: _ } = view;
        let columns = lateral_col_alias.iter().map(alias_column);
        let alias = idents(lateral_view_name).pop().map(|it| implied_alias(it, columns.collect()));
        let mark = self.mark();
        let mut generated =
            self.table_of_expr(lateral_view, alias.as_ref(), &outer.with_tables(tables));
        self.hash_generated(mark, &format_args!("{} {view}", tables.ranges.len()), &mut generated);
        tables.append(generated);
    }

    fn sampled(
        &mut self,
        mut tables: Tables,
        sample: Option<&'a TableSampleKind>,
        outer: &Scope,
    ) -> Tables {
        use TableSampleKind::{AfterTableAlias, BeforeTableAlias};
        if let Some(BeforeTableAlias(sample) | AfterTableAlias(sample)) = sample {
            let rows = self.sample(sample, &outer.with_tables(&tables));
            tables.rows.extend(rows);
        }
        tables
    }

    pub fn sample(&mut self, sample: &'a TableSample, scope: &Scope) -> Deps {
        let TableSample { modifier: _, name: _, quantity, seed: _, bucket, offset } = sample;
        let exprs = quantity.iter().map(|quantity| &quantity.value).chain(offset);
        let keys = bucket.iter().flat_map(|bucket| &bucket.on);
        self.deps_of(exprs.chain(keys), scope, Step::FILTER)
    }
}

/// Columns that are all made from the same inputs, which also decide how many rows there are.
pub(super) fn generated(names: impl IntoIterator<Item = Name>, inputs: &Deps) -> Relation {
    let value = Value::scalar(inputs.clone());
    let mut relation = Relation::of(names.into_iter().map(|name| Column::new(name, value.clone())));
    relation.rows = value.deps_as(Step::JOIN);
    relation
}

fn implied_alias(name: Ident, columns: Vec<TableAliasColumnDef>) -> TableAlias {
    TableAlias { explicit: false, name, columns, at: None }
}

/// What follows a Snowflake stage in parentheses is options, not arguments.
fn is_stage(name: &ObjectName) -> bool {
    let first = name.0.first().and_then(ObjectNamePart::as_ident);
    first.is_some_and(|first| first.value.starts_with('@'))
}

fn version_exprs(version: &TableVersion) -> Vec<&Expr> {
    match version {
        TableVersion::ForSystemTimeAsOf(time)
        | TableVersion::TimestampAsOf(time)
        | TableVersion::VersionAsOf(time)
        | TableVersion::Function(time) => vec![time],
        TableVersion::Changes { changes: _, at, end } => std::iter::once(at).chain(end).collect(),
    }
}
