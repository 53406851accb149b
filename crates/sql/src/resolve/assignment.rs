//! Which of a table's columns each written value goes to.

use std::rc::Rc;

use lineage_core::DiagnosticCode;
use sqlparser::ast::{Assignment, AssignmentTarget, Ident};

use super::write::Target;
use super::{Column, Deps, Relation, Resolver, Scope, Step, Tables, Value};
use crate::syntax::{idents, parser_span, span_of_path};
use crate::{Name, Type};

impl<'a> Resolver<'a> {
    pub fn assignments(&mut self, target: &mut Target, all: &'a [Assignment], scope: &Scope) {
        for Assignment { target: columns, value } in all {
            let value = self.formula(value, scope);
            match columns {
                AssignmentTarget::ColumnName(column) => {
                    let path = idents(column);
                    self.derive_assigned(&value, span_of_path(&path).end);
                    let own = scope.own_tables().and_then(|tables| {
                        tables.ranges.iter().find(|range| !range.qualifier.is_empty())
                    });
                    let is_qualifier = |part: &&Ident| {
                        own.is_some_and(|own| own.qualifier.contains(&self.name(part)))
                    };
                    let qualifiers = path.iter().take_while(is_qualifier).count();
                    let start = qualifiers.min(path.len().saturating_sub(1));
                    self.assign_column(target, &path[start..], value);
                }
                AssignmentTarget::Tuple(columns) => {
                    let parts = self.fields_as_columns(&value, "a row", target.span.start);
                    let parts = if columns.len() == 1 && value.members().is_none() {
                        Relation::of([Column::new(Name::new(""), value)])
                    } else {
                        parts
                    };
                    let listed = Vec::from_iter(columns.iter().map(idents));
                    self.assign_in_order(target, &listed, parts);
                }
            }
        }
    }

    /// To the `listed` columns, or else to all the table's in order.
    pub fn assign_in_order(
        &mut self,
        target: &mut Target,
        listed: &[Vec<Ident>],
        source: Relation,
    ) {
        let declared = Rc::clone(&target.declared);
        if listed.is_empty() && !declared.open.is_empty() {
            let message = format!(
                "the columns of {} are not known, so they are assumed to match the query's column \
                 names; list them, or supply its DDL",
                target.name
            );
            if !source.columns().is_empty() || !source.open.is_empty() {
                self.report(DiagnosticCode::UnknownSchema, message, target.span);
            }
            self.keep_before(&source, source.columns().len());
            return self.absorb(&mut target.written, source);
        }
        let own = |column: &Column| vec![Ident::with_quote('"', column.name.as_str())];
        let all: Vec<Vec<Ident>> =
            declared.columns().iter().filter(|_| listed.is_empty()).map(own).collect();
        let (columns, given) =
            (if listed.is_empty() { &all } else { listed }, source.columns().len());
        let may_be_short =
            listed.is_empty() && (given == 0 || self.dialect.statements.insert_may_be_short);
        if source.open.is_empty()
            && (given > columns.len() || (given < columns.len() && !may_be_short))
        {
            let (wanted, table) = (columns.len(), &target.name);
            let message = format!("{given} values are written to {wanted} columns of {table}");
            self.report(DiagnosticCode::ColumnCount, message, target.span);
        }
        let count = if source.open.is_empty() { given } else { columns.len() };
        for (position, column) in columns.iter().enumerate().take(count) {
            let value = self.column_at(&source, position);
            self.assign_column(target, column, value);
        }
    }

    /// With `for_all`, each of the table's columns takes the source's column of its name.
    pub fn assign_by_name(&mut self, target: &mut Target, source: Relation, for_all: bool) {
        let declared = Rc::clone(&target.declared);
        let named_by = if for_all && declared.open.is_empty() { &*declared } else { &source };
        let tables = Tables::of(Vec::new(), Rc::new(source.clone()));
        for column in named_by.columns() {
            let name =
                [Ident::with_quote_and_span('"', parser_span(target.span), column.name.as_str())];
            let value = self.column(&name, &Scope::default().with_tables(&tables), Step::IDENTITY);
            let given = source.first(&column.name, false).map(|it| &source.columns()[it].value);
            self.assign_column(target, &name, value.with_term(given.and_then(|it| it.term)));
        }
        if std::ptr::eq(named_by, &source) {
            target.written.open.extend(source.open);
        }
    }

    /// A MERGE's whole source row: by position, or by name to all but the columns after the marker.
    pub fn assign_row(&mut self, target: &mut Target, marked: &[Ident], mut source: Relation) {
        let Some(excepted) = marked.get(1..).filter(|it| !it.is_empty()).map(|it| self.names(it))
        else {
            return self.assign_in_order(target, &[], source);
        };
        let declared = Rc::clone(&target.declared);
        source.retain(|it| !excepted.contains(&it.name));
        Rc::make_mut(&mut target.declared).retain(|it| !excepted.contains(&it.name));
        self.assign_by_name(target, source, true);
        target.declared = declared;
    }

    /// To a column, or to a field of one.
    pub fn assign_column(&mut self, target: &mut Target, path: &[Ident], mut value: Value) {
        let Some((column, fields)) = path.split_first() else { return };
        let mut name = self.name(column);
        let mut ty = Type::Unknown;
        match target.declared.first(&name, self.case_matters()) {
            Some(position) => {
                let declared = &target.declared.columns()[position];
                (name, ty) = (declared.name.clone(), declared.value.ty.clone());
            }
            None if target.declared.open.is_empty() => {
                let table = target.name.to_string();
                return self.report_missing(column, Some(&table), &[&target.declared]);
            }
            None => {}
        }
        self.derive_name(&value, &name, None);
        let term = value.term;
        if fields.is_empty() && ty != Type::Unknown {
            value = self.convert(value, ty);
        }
        for field in fields.iter().rev() {
            value = Value::new(Deps::new(), Type::Unknown)
                .with_members(vec![(self.name(field), value)])
                .with_term(term);
        }
        match target.written.first(&name, self.case_matters()) {
            Some(at) => self.combine_at(&mut target.written, at, value, true),
            None => target.written.push(Column::new(name, value)),
        }
    }
}
