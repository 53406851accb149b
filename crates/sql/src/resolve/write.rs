//! INSERT, UPDATE, DELETE and MERGE.

use std::rc::Rc;

use lineage_core::{Span, TableName};
use sqlparser::ast::UpdateTableFromKind::{AfterSet, BeforeSet};
use sqlparser::ast::{
    Assignment, AssignmentTarget, ConflictTarget, Delete, DoUpdate, Expr, FromTable, Ident, Insert,
    Merge, MergeAction, MergeClause, MergeClauseKind, MergeInsertExpr, MergeInsertKind,
    MergeUpdateExpr, MergeUpdateKind, OnConflict, OnConflictAction, OnInsert, SelectItem,
    Statement, TableFactor, TableObject, TableWithJoins, Update,
};

use super::session::{Last, Written};
use super::{Call, Range, Relation, Resolver, Scope, Step, Tables, Value};
use crate::derivation::Clause;
use crate::syntax::{Exprs, Marker, idents, sort_keys, span_of_path};

/// A table that is being written.
pub(super) struct Target {
    pub name: TableName,
    pub span: Span,
    pub declared: Rc<Relation>,
    /// The columns that are written, and what decides the rows.
    pub written: Relation,
}

impl<'a> Resolver<'a> {
    /// Records a write, and gives what its RETURNING gives.
    pub fn write(&mut self, statement: &'a Statement, outer: &Scope) -> Relation {
        let mark = self.mark();
        let written = match statement {
            Statement::Insert(insert) => self.insert(insert, outer),
            Statement::Update(update) => self.update(update, outer),
            Statement::Delete(delete) => self.delete(delete, outer),
            Statement::Merge(merge) => self.merge(merge, outer),
            _ => None,
        };
        let Some((target, returned)) = written else {
            self.unsupported_here("writing to anything but one table");
            return Relation::broken();
        };
        let mut written = self.under_conditions(target.written);
        // Anything but a plain INSERT also depends on the rows that the table has.
        let appends = matches!(statement, Statement::Insert(insert) if insert.on.is_none());
        self.derive_rows(self.mark(), target.declared.row_set.filter(|_| !appends));
        written.row_set = self.derive_rows(mark, written.row_set.filter(|_| appends));
        self.note_read(&written);
        match self.session.temporary_position(&target.name) {
            Some(position) => {
                let mut relation = Relation::clone(&self.session.temporary[position].1);
                let overwrites = matches!(statement, Statement::Insert(insert) if insert.overwrite && insert.partitioned.is_none());
                if overwrites && self.session.conditions.is_empty() {
                    relation = self.empty_like(&relation, &[]);
                }
                self.absorb(&mut relation, written);
                self.session.temporary[position].1 = Rc::new(relation);
            }
            None => {
                let table = self.target_position(&target.name);
                self.record(table, written, false);
            }
        }
        returned
    }

    pub fn target_position(&mut self, name: &TableName) -> usize {
        self.table_positions(name, None).first().copied().unwrap_or_default()
    }

    pub fn record(&mut self, table: usize, relation: Relation, defines_columns: bool) {
        let all = &mut self.session.written;
        let position = all.iter().position(|written| written.table == table).unwrap_or_else(|| {
            all.push(Written { table, relation: Relation::default(), defines_columns });
            all.len() - 1
        });
        all[position].defines_columns |= defines_columns;
        let mut so_far = std::mem::take(&mut all[position].relation);
        if so_far.columns().is_empty() && so_far.open.is_empty() {
            let earlier = std::mem::replace(&mut so_far, relation);
            so_far.row_set = self.derive_opaque([so_far.row_set, earlier.row_set]);
            so_far.rows.extend(earlier.rows);
        } else {
            self.absorb(&mut so_far, relation);
        }
        self.session.written[position].relation = so_far;
        self.session.last = Last::Written(position);
    }

    fn target(&mut self, path: &[Ident]) -> Target {
        let typed = self.dialect.table_name(path);
        let synonym = self.session.synonyms.iter().find(|it| it.0.may_be(&typed));
        let (name, shown) =
            synonym.map_or((typed, &[][..]), |it| (self.dialect.table_name(it.1), it.2));
        let mut declared = self.session.temporary(&name).cloned().unwrap_or_else(|| {
            let position = self.target_position(&name);
            self.table_at(position)
        });
        if !shown.is_empty() && declared.open.is_empty() {
            let positions = shown.iter().filter_map(|it| declared.first(&self.name(it), false));
            declared = Rc::new(Relation::of(positions.map(|it| declared.columns()[it].clone())));
        }
        Target { name, span: span_of_path(path), declared, written: Relation::default() }
    }

    /// The target that a FROM item names, and the item as a table to read.
    fn target_of(&mut self, factor: &'a TableFactor) -> Option<(Target, Tables)> {
        let TableFactor::Table { name, alias, args: None, .. } = factor else { return None };
        let path = self.table_path(name);
        let target = self.target(&path);
        let own_name = self.names(&path);
        let mut tables = self.aliased(Rc::clone(&target.declared), alias.as_ref(), own_name);
        tables
            .ranges
            .retain(|_| alias.as_ref().is_none_or(|it| Marker::from_ident(&it.name).is_none()));
        Some((target, tables))
    }

    fn returning(
        &mut self,
        items: Option<&'a [SelectItem]>,
        target: &Target,
        scope: &Scope,
    ) -> Relation {
        let mut returned = items.map(|items| self.projection(items, scope)).unwrap_or_default();
        returned.rows.clone_from(&target.written.rows);
        returned
    }

    fn insert(&mut self, insert: &'a Insert, outer: &Scope) -> Option<(Target, Relation)> {
        let Insert {
            insert_token: _,
            optimizer_hints: _,
            or: _,
            ignore: _,
            into: _,
            table,
            table_alias,
            columns,
            by_name,
            overwrite,
            source,
            assignments: _,
            partitioned,
            after_columns: _,
            overriding: _,
            has_table_keyword: _,
            on,
            returning,
            output: _,
            replace_into: _,
            priority: _,
            insert_alias: _,
            settings: _,
            format_clause: _,
            multi_table_insert_type: _,
            multi_table_into_clauses: _,
            multi_table_when_clauses: _,
            multi_table_else_clause: _,
        } = insert;
        let TableObject::TableName(name) = table else { return None };
        let path = self.table_path(name);
        let mut target = self.target(&path);
        // `PARTITION (day = '1')` gives a column its value apart from the query.
        let mut fixed = Vec::new();
        for partition in partitioned.iter().flatten() {
            if let Expr::BinaryOp { left, op: _, right } = partition
                && let Expr::Identifier(column) = &**left
            {
                let value = self.expr(right, outer, Step::IDENTITY);
                self.assign_column(&mut target, std::slice::from_ref(column), value);
                fixed.push(self.name(column));
            }
        }
        let mut source = source.as_ref().map(|it| self.query(it, outer)).unwrap_or_default();
        (target.written.rows, target.written.row_set) =
            (std::mem::take(&mut source.rows), source.row_set);
        target.written.fingerprint = source.fingerprint.map(|it| it.and(overwrite));
        let listed: Vec<Vec<Ident>> = columns.iter().map(idents).collect();
        if *by_name {
            self.assign_by_name(&mut target, source, false);
        } else {
            Rc::make_mut(&mut target.declared).retain(|column| !fixed.contains(&column.name));
            self.assign_in_order(&mut target, &listed, source);
            target.declared = self.target(&path).declared;
        }
        let qualifier =
            table_alias.as_ref().map_or(&path[..], |alias| std::slice::from_ref(&alias.alias));
        let mut tables = Tables::of(self.names(qualifier), Rc::clone(&target.declared));
        if let Some(on) = on {
            let mut proposed = target.declared.map(&mut |dep| dep);
            proposed.columns_mut().iter_mut().for_each(|column| column.value = Value::default());
            self.absorb(&mut proposed, target.written.clone());
            let excluded =
                Range::new(vec![self.dialect.builtin_name("excluded")], Rc::new(proposed));
            tables.ranges.push(Range { needs_qualifier: true, ..excluded });
            self.on_conflict(&mut target, on, &outer.with_tables(&tables));
        }
        let returned = self.returning(returning.as_deref(), &target, &outer.with_tables(&tables));
        Some((target, returned))
    }

    fn on_conflict(&mut self, target: &mut Target, on: &'a OnInsert, scope: &Scope) {
        let OnInsert::OnConflict(OnConflict { conflict_target, action }) = on else {
            return self.unsupported("ON DUPLICATE KEY", target.span);
        };
        let rows = &mut target.written.rows;
        if let Some(ConflictTarget::Columns { columns, predicate }) = conflict_target {
            for column in columns {
                let excluded = [Ident::with_span(column.span, "excluded"), column.clone()];
                for path in [&excluded[1..], &excluded] {
                    self.column(path, scope, Step::JOIN).add_to(rows);
                }
            }
            self.gather(predicate, scope, Step::FILTER, rows);
        }
        if let OnConflictAction::DoUpdate(DoUpdate { assignments, selection }) = action {
            self.gather(selection, scope, Step::FILTER, rows);
            self.assignments(target, assignments, scope);
        }
    }

    /// The target of an UPDATE or a DELETE, and all the tables that its clauses see.
    fn changed_rows(
        &mut self,
        table: &'a TableWithJoins,
        others: &'a [TableWithJoins],
        conditions: impl Exprs<'a>,
        outer: &Scope,
    ) -> Option<(Target, Tables)> {
        let (mut target, mut tables) = self.target_of(&table.relation)?;
        table.joins.iter().for_each(|join| self.join(&mut tables, join, outer, outer));
        others.iter().for_each(|item| self.add_from_item(&mut tables, item, outer));
        target.written.rows.clone_from(&tables.rows);
        let conditions = self.conditions(
            Clause::Where,
            conditions,
            &outer.with_tables(&tables),
            &mut target.written.rows,
        );
        let rows = self.derive_filtered(tables.row_sets.clone(), conditions);
        self.derive_rows(self.mark(), rows);
        Some((target, tables))
    }

    fn update(&mut self, update: &'a Update, outer: &Scope) -> Option<(Target, Relation)> {
        let Update {
            update_token: _,
            optimizer_hints: _,
            table,
            on_cluster: _,
            assignments,
            from,
            selection,
            returning,
            output: _,
            or: _,
            order_by,
            limit,
            settings: _,
        } = update;
        let from = from.as_ref().map_or(&[][..], |(BeforeSet(it) | AfterSet(it))| it);
        let conditions = selection.iter().chain(sort_keys(order_by)).chain(limit);
        let (mut target, tables) = self.changed_rows(table, from, conditions, outer)?;
        let scope = outer.with_tables(&tables);
        self.assignments(&mut target, assignments, &scope);
        let returned = self.returning(returning.as_deref(), &target, &scope);
        Some((target, returned))
    }

    fn delete(&mut self, delete: &'a Delete, outer: &Scope) -> Option<(Target, Relation)> {
        let Delete {
            delete_token: _,
            optimizer_hints: _,
            tables: _,
            from,
            on_cluster: _,
            using,
            selection,
            returning,
            output: _,
            order_by,
            limit,
            settings: _,
        } = delete;
        let (FromTable::WithFromKeyword(from) | FromTable::WithoutKeyword(from)) = from;
        let [table] = &from[..] else { return None };
        let conditions = selection.iter().chain(sort_keys(order_by)).chain(limit);
        let using = using.as_deref().unwrap_or_default();
        let (target, tables) = self.changed_rows(table, using, conditions, outer)?;
        let scope = outer.with_tables(&tables);
        let returned = self.returning(returning.as_deref(), &target, &scope);
        Some((target, returned))
    }

    fn merge(&mut self, merge: &'a Merge, outer: &Scope) -> Option<(Target, Relation)> {
        let Merge {
            merge_token: _,
            optimizer_hints: _,
            into: _,
            table,
            source,
            on,
            clauses,
            output: _,
        } = merge;
        let (mut target, existing) = self.target_of(table)?;
        let source = self.table_factor(source, outer, outer);
        let mut both = existing.clone();
        both.append(source.clone());
        target.written.rows.clone_from(&both.rows);
        match Call::from_expr(on).filter(|it| it.marker() == Some(Marker::Using)) {
            Some(keys) => {
                for side in [&existing, &source] {
                    target.written.rows.extend(self.argument_deps(
                        &keys,
                        &outer.with_tables(side),
                        Step::JOIN,
                    ));
                }
            }
            None => self.gather(
                [&**on],
                &outer.with_tables(&both),
                Step::JOIN,
                &mut target.written.rows,
            ),
        }
        for MergeClause { when_token: _, clause_kind, predicate, action } in clauses {
            let scope = outer.with_tables(match clause_kind {
                MergeClauseKind::Matched => &both,
                MergeClauseKind::NotMatched | MergeClauseKind::NotMatchedByTarget => &source,
                MergeClauseKind::NotMatchedBySource => &existing,
            });
            let anchor = self.block.anchor;
            let row = || source.star(anchor);
            let further = match action {
                MergeAction::Insert(MergeInsertExpr {
                    insert_token: _,
                    columns,
                    kind_token: _,
                    kind,
                    insert_predicate,
                }) => {
                    let listed: Vec<Vec<Ident>> = columns.iter().map(idents).collect();
                    let is_row = listed.iter().flatten().any(|it| Marker::from_ident(it).is_some());
                    match kind {
                        MergeInsertKind::Values(values) if !is_row => {
                            let values = self.values(values, &scope);
                            self.assign_in_order(&mut target, &listed, values);
                        }
                        MergeInsertKind::Values(_) => {
                            self.assign_row(&mut target, &listed.concat(), row())
                        }
                        MergeInsertKind::Row => self.assign_in_order(&mut target, &listed, row()),
                        MergeInsertKind::Wildcard => self.assign_by_name(&mut target, row(), true),
                    }
                    [insert_predicate, &None]
                }
                MergeAction::Update(MergeUpdateExpr {
                    update_token: _,
                    kind,
                    update_predicate,
                    delete_predicate,
                }) => {
                    match kind {
                        MergeUpdateKind::Set(assignments)
                            if let [
                                Assignment { target: AssignmentTarget::Tuple(names), value: _ },
                            ] = &assignments[..]
                                && let names = Vec::from_iter(names.iter().flat_map(idents))
                                && names.first().and_then(Marker::from_ident).is_some() =>
                        {
                            self.assign_row(&mut target, &names, row())
                        }
                        MergeUpdateKind::Set(assignments) => {
                            self.assignments(&mut target, assignments, &scope)
                        }
                        MergeUpdateKind::Wildcard => self.assign_by_name(&mut target, row(), true),
                    }
                    [update_predicate, delete_predicate]
                }
                MergeAction::Delete { delete_token: _ }
                | MergeAction::DoNothing { do_token: _, nothing_token: _ } => [&None, &None],
            };
            let conditions = predicate.iter().chain(further.into_iter().flatten());
            self.gather(conditions, &scope, Step::FILTER, &mut target.written.rows);
        }
        Some((target, Relation::default()))
    }
}
