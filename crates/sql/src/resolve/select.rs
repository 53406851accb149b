//! One SELECT, clause by clause.

use lineage_core::{DiagnosticCode, Subtype};
use sqlparser::ast::{
    ConnectByKind, Distinct, Expr, GroupByExpr, NamedWindowDefinition, NamedWindowExpr, OrderBy,
    OrderByKind, Select, SelectFlavor, Top, TopQuantity, ValueTableMode,
};

use super::block::Block;
use super::{Aggregation, Call, Column, Deps, Relation, Resolver, Scope, Step, Tables, Value};
use crate::Name;
use crate::capabilities::{Aliases, Clause};
use crate::derivation::Clause::{Having, Qualify, Where};
use crate::function_kinds::Special;
use crate::syntax::{
    Exprs, byte_span, integer_literal, last_name, offset_of, sort_keys, written_keys,
};

impl<'a> Resolver<'a> {
    pub fn select(
        &mut self,
        select: &'a Select,
        order_by: Option<&'a OrderBy>,
        outer: &Scope,
    ) -> Relation {
        let block = Block {
            anchor: offset_of(select.select_token.0.span),
            windows: &select.named_window,
            is_hierarchical: !select.connect_by.is_empty(),
            ..Block::default()
        };
        self.within_block(block, |resolver| resolver.select_clauses(select, order_by, outer))
    }

    pub fn within_block<T>(&mut self, block: Block<'a>, resolve: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.block, block);
        let outer_select = self.select_shape().map(std::mem::take);
        let result = resolve(self);
        self.block = outer;
        if let Some((shape, outer)) = self.select_shape().zip(outer_select) {
            *shape = outer;
        }
        result
    }

    fn select_clauses(
        &mut self,
        select: &'a Select,
        order_by: Option<&'a OrderBy>,
        outer: &Scope,
    ) -> Relation {
        let Select {
            select_token: _,
            optimizer_hints: _,
            distinct,
            select_modifiers: _,
            top,
            top_before_distinct: _,
            projection,
            exclude,
            into,
            from,
            lateral_views,
            prewhere,
            selection,
            connect_by,
            group_by,
            cluster_by,
            distribute_by,
            sort_by,
            having,
            named_window,
            qualify,
            window_before_qualify: _,
            value_table_mode,
            flavor,
        } = select;
        if into.is_some() {
            self.unsupported_here("SELECT INTO within a query");
        }
        let (earlier_aliases, mark) = (self.aliases_read.len(), self.mark());
        self.track_from(from);
        self.block.deferred = self.dialect.joins.see_aliases.then(Vec::new);
        self.declare_aliases(projection);
        let mut tables = self.from(from, outer);
        self.block.has_tables = true;
        let after_from = self.mark();
        lateral_views.iter().for_each(|view| self.lateral_view(view, &mut tables, outer));
        self.add_time_windows(group_by, &mut tables, outer);
        let deferred = self.block.deferred.take();
        let mut rows = std::mem::take(&mut tables.rows);
        let scope = outer.with_tables(&tables);

        let mut result = match flavor {
            SelectFlavor::FromFirstNoSelect => self.star_of(&tables, self.block.anchor),
            SelectFlavor::Standard | SelectFlavor::FromFirst => self.projection(projection, &scope),
        };
        if let Some(exclude) = exclude {
            self.exclude(&mut result, exclude);
        }
        rows.append(&mut self.block.generated_rows);

        let aliases_in = self.dialect.names.aliases_in;
        let grouped = self.grouped_names(group_by);
        let scope = Scope { grouped: &grouped, ..scope };
        let clause = |clause| scope.with_aliases(&result, aliases_in(clause));
        for (path, step) in deferred.unwrap_or_default() {
            self.column(&path, &clause(Clause::Where), step).add_as(Step::JOIN, &mut rows);
        }
        let filter = Step::FILTER;
        let mut conditions = self.conditions(
            Where,
            prewhere.iter().chain(selection),
            &clause(Clause::Where),
            &mut rows,
        );
        let hierarchy = connect_by.iter().flat_map(hierarchy_conditions);
        self.gather(hierarchy, &scope, Step::JOIN, &mut rows);
        let before_keys = self.mark();
        self.group_by(group_by, &result, &scope, &mut rows);
        self.derive_groups(before_keys, group_by, &tables, &result);
        self.block.filters_groups = true;
        conditions.extend(self.conditions(Having, having, &clause(Clause::Having), &mut rows));
        conditions.extend(self.conditions(Qualify, qualify, &clause(Clause::Qualify), &mut rows));
        self.block.filters_groups = false;
        // These name their columns, even if nothing uses them.
        for NamedWindowDefinition(_, window) in named_window {
            let base = match window {
                NamedWindowExpr::WindowSpec(spec) => {
                    self.window_spec(spec, &clause(Clause::Qualify), filter, &mut Deps::new()).0
                }
                NamedWindowExpr::NamedWindow(base) => Some(base),
            };
            let position = base.and_then(|base| {
                named_window.iter().position(|it| self.name(&it.0) == self.name(base))
            });
            base.zip(position)
                .into_iter()
                .for_each(|(base, at)| self.track_local(base, ("window", at)));
        }
        self.keys(distribute_by, Clause::OrderBy, &result, &scope, &mut Deps::new());

        let mut order = match order_by {
            Some(order_by) => self.order_by(order_by, &result, &scope),
            None if sort_by.is_empty() && cluster_by.is_empty() => tables.order.clone(),
            None => Deps::new(),
        };
        let partial_order = sort_keys(sort_by).chain(cluster_by);
        self.keys(partial_order, Clause::OrderBy, &result, &scope, &mut order);
        if let Some(Distinct::On(keys)) = distinct {
            self.keys(keys, Clause::OrderBy, &result, &scope, &mut rows);
        }
        if let Some(Top { with_ties: _, percent: _, quantity: Some(TopQuantity::Expr(count)) }) =
            top
        {
            self.gather([count], outer, filter, &mut rows);
        }
        if top.is_some() || matches!(distinct, Some(Distinct::On(_))) {
            rows.extend_from_slice(&order);
        }
        rows.append(&mut self.block.generated_rows);
        (result.rows, result.order) = (rows, order);
        self.hash_select(mark, select, order_by, &mut result);
        self.derive_select([mark, after_from], select, (&tables, conditions), &mut result);
        let aliases_read = self.aliases_read.split_off(earlier_aliases);
        self.keep_items(select, &aliases_read, &mut result);

        use ValueTableMode::*;
        if *distinct == Some(Distinct::Distinct)
            || matches!(value_table_mode, Some(DistinctAsStruct | DistinctAsValue))
        {
            self.make_distinct(&mut result);
        }
        match value_table_mode {
            Some(AsStruct | DistinctAsStruct) => self.as_value_table(result, true),
            Some(AsValue | DistinctAsValue) => self.as_value_table(result, false),
            None => result,
        }
    }

    /// SELECT AS STRUCT and SELECT AS VALUE.
    pub fn as_value_table(&mut self, mut relation: Relation, as_struct: bool) -> Relation {
        if as_struct {
            relation.row_value = Some(relation.as_struct());
            return relation;
        }
        let mut table = self.value_table(relation.as_value(), "a value table", self.block.anchor);
        table.spread_hash(relation.whole_hash());
        (table.rows, table.order, table.fingerprint) =
            (relation.rows, relation.order, relation.fingerprint);
        table
    }

    /// A table whose rows are this value. A struct's fields are its columns.
    pub fn value_table(&mut self, row: Value, owner: &str, anchor: u32) -> Relation {
        let mut table = match row.ty {
            crate::Type::Array(_) => Relation::default(),
            _ => self.fields_as_columns(&row, owner, anchor),
        };
        table.row_value = Some(row);
        table
    }

    /// Adds the column that a key such as `window(ts, '1 hour')` makes.
    fn add_time_windows(&mut self, group_by: &'a GroupByExpr, tables: &mut Tables, outer: &Scope) {
        let GroupByExpr::Expressions(keys, _) = group_by else { return };
        for key in keys {
            if let Some(call) = Call::from_expr(key)
                && call.special(self.dialect) == Some(Special::TimeWindow)
            {
                let value = self.expr(key, &outer.with_tables(tables), Step::IDENTITY);
                let window = Relation::of([Column::new(Name::new(&call.name), value)]);
                tables.append(Tables::of(Vec::new(), window.into()));
            }
        }
    }

    pub fn grouped_names(&self, group_by: &GroupByExpr) -> Vec<Name> {
        let names = written_keys(group_by).into_iter().filter_map(last_name);
        names.map(|name| self.name(name)).collect()
    }

    fn group_by(&mut self, by: &'a GroupByExpr, items: &Relation, scope: &Scope, rows: &mut Deps) {
        if let GroupByExpr::All(_) = by {
            let keys = items.columns().iter().filter(|it| it.aggregation == Aggregation::None);
            let keys = keys.map(|it| &it.value).chain(items.open.iter().map(|it| &it.row));
            keys.for_each(|key| key.add_as(Step::GROUP, rows));
        }
        self.keys(written_keys(by), Clause::GroupBy, items, scope, rows);
    }

    pub fn order_by(&mut self, order_by: &'a OrderBy, items: &Relation, scope: &Scope) -> Deps {
        let OrderBy { kind, interpolate: _ } = order_by;
        let mut order = Deps::new();
        match kind {
            OrderByKind::All(_) => {
                self.count_through(items, items.columns().len());
                order = items.deps_as(Step::SORT)
            }
            OrderByKind::Expressions(keys) => {
                self.keys(sort_keys(keys), Clause::OrderBy, items, scope, &mut order)
            }
        }
        order
    }

    /// Keys to group or sort by, each of which may be an item's number or name.
    pub fn keys(
        &mut self,
        keys: impl Exprs<'a>,
        clause: Clause,
        items: &Relation,
        scope: &Scope,
        deps: &mut Deps,
    ) {
        let step =
            Step::rows(if clause == Clause::GroupBy { Subtype::GroupBy } else { Subtype::Sort });
        let (aliases_in, mut highest) = (self.dialect.names.aliases_in, 0);
        for mut key in keys {
            while let Expr::Nested(inner) = key {
                key = inner;
            }
            let (mark, mut counted) = (self.mark(), None);
            match (integer_literal(key), key) {
                (Some(number), Expr::Value(literal)) => {
                    if number == 0 || (number > items.columns().len() && items.open.is_empty()) {
                        let message = format!("the select list has no item {number}");
                        let span = byte_span(literal.span);
                        self.report(DiagnosticCode::UnknownColumn, message, span);
                        continue;
                    }
                    highest = number.max(highest);
                    let item = self.column_at(items, number - 1);
                    self.spend(item.weight());
                    item.add_as(step, deps);
                    counted = Some(item.fingerprint);
                }
                _ => {
                    let precedence = match (clause, key) {
                        (Clause::OrderBy, Expr::Identifier(_)) => Aliases::BeforeColumns,
                        (Clause::GroupBy, Expr::Identifier(_)) => aliases_in(Clause::GroupByName),
                        _ => aliases_in(clause),
                    };
                    self.gather([key], &scope.with_aliases(items, precedence), step, deps);
                }
            }
            if clause == Clause::GroupBy {
                self.track_group_key(mark, key, counted);
            }
        }
        self.count_through(items, highest);
    }

    /// The tables that a pipe starts from: `FROM t |> …` keeps the name `t`.
    pub fn pipe_input(&mut self, select: &'a Select, outer: &Scope) -> Tables {
        match select.flavor {
            SelectFlavor::FromFirstNoSelect => self.from(&select.from, outer),
            _ => Tables::of(Vec::new(), self.select(select, None, outer).into()),
        }
    }
}

fn hierarchy_conditions(clause: &ConnectByKind) -> &[Expr] {
    match clause {
        ConnectByKind::ConnectBy { connect_token: _, nocycle: _, relationships } => relationships,
        ConnectByKind::StartWith { start_token: _, condition } => std::slice::from_ref(condition),
    }
}
