//! Runs through a script's statements, with its branches and loops.

use std::rc::Rc;

use lineage_core::{DiagnosticCode, Subtype, TableName};
use sqlparser::ast::{Expr, Ident, Query, TableAliasColumnDef};

use super::block::Block;
use super::session::{Argument, Home, Last};
use super::value::dedup;
use super::{Column, Deps, Relation, Resolver, Scope, Step, Tables, Value};
use crate::syntax::{
    self, Action, Alteration, ColumnDefinition, Declared, Statement, Subject, alias_column,
    tables_named,
};
use crate::{Name, Type};

/// This much fuel bounds the rounds of loops.
const STATEMENT_COST: usize = super::FUEL / 200_000;

impl<'a> Resolver<'a> {
    pub fn run(&mut self) {
        let statements = &self.script.statements;
        // For each open block that repeats: its first statement, and the progress when it began.
        let mut loops: Vec<Option<(usize, usize)>> = Vec::new();
        let mut next = 0;
        while let Some(statement) = statements.get(next).filter(|_| self.spend(STATEMENT_COST)) {
            next += 1;
            match statement.action {
                Ok(Action::Open { repeats }) => {
                    loops.push(repeats.then(|| (next, self.session.progress())));
                    self.session.conditions.push(Deps::new());
                }
                Ok(Action::Close) => match loops.last_mut() {
                    // A later statement has changed what an earlier one reads.
                    Some(Some((first, before))) if *before < self.session.progress() => {
                        (next, *before) = (*first, self.session.progress());
                    }
                    _ => {
                        drop((loops.pop(), self.session.conditions.pop()));
                        self.session.home.take_if(|_| loops.is_empty());
                    }
                },
                Ok(Action::Exit { leaves_loop, ref condition }) => {
                    let left = loops.iter().rposition(|it| leaves_loop && it.is_some());
                    self.exit(left.unwrap_or_default(), condition.as_deref());
                }
                _ => {
                    self.block = Block { anchor: statement.span.start, ..Block::default() };
                    self.select_shape().map(std::mem::take);
                    self.statement(statement);
                    let is_kept = !matches!(
                        statement.action,
                        Ok(Action::Assign { .. }
                            | Action::Condition(_)
                            | Action::ForEach { .. }
                            | Action::Assert(_))
                    );
                    self.derive_statement(is_kept);
                }
            }
        }
    }

    /// The script fails without what this reads, though no value is made from it.
    fn require(&mut self, expression: &'a Expr) {
        let rows = self.deps_of([expression], &Scope::default(), Step::FILTER);
        self.offer(&Relation::from_rows(rows));
    }

    /// Whatever decides an exit decides whether the rest of the block that it leaves runs.
    fn exit(&mut self, block: usize, condition: Option<&'a Expr>) {
        let mut deps = self.deps_of(condition, &Scope::default(), Step::rows(Subtype::Conditional));
        deps.extend(self.session.conditions.iter().skip(block).flatten());
        dedup(&mut deps);
        self.session.all_read.iter_mut().for_each(|all_read| all_read.extend(&deps));
        if let Some(own) = self.session.conditions.get_mut(block) {
            *own = deps;
        }
        self.derive_statement(false);
    }

    /// Keeps what a call passes, for its procedure's parameters. It says whether the script
    /// defines that procedure.
    fn pass_arguments(&mut self, call: &'a syntax::Call) -> bool {
        let routine = self.dialect.table_name(&call.name);
        let is_it = |it: &Statement| matches!(&it.action, Ok(Action::Parameters { routine: own, .. }) if self.dialect.table_name(own).may_be(&routine));
        if !self.script.statements.iter().any(is_it) {
            return false;
        }
        for (position, name, value) in &call.arguments {
            let value = self.expr(value, &Scope::default(), Step::IDENTITY);
            let name = name.as_ref().map(|it| self.name(it));
            self.session.arguments.push(Argument {
                routine: routine.clone(),
                position: *position,
                name,
                value,
            });
        }
        true
    }

    fn declare_parameters(&mut self, routine: &TableName, parameters: &[ColumnDefinition]) {
        for (position, ColumnDefinition { name, data_type, .. }) in parameters.iter().enumerate() {
            let own = self.name(name);
            self.session.variables.retain(|(other, _)| *other != own);
            self.assign(std::slice::from_ref(name), data_type.as_deref(), None);
            let is_passed = |it: &&Argument| {
                it.routine.may_be(routine)
                    && it.name.as_ref().map_or(it.position == position, |it| *it == own)
            };
            let passed = self.session.arguments.iter().filter(is_passed);
            for value in Vec::from_iter(passed.map(|it| it.value.clone())) {
                self.set_variable(own.clone(), value);
            }
        }
    }

    fn statement(&mut self, Statement { span, subject, action }: &'a Statement) {
        let (scope, dialect) = (Scope::default(), self.dialect);
        let table = match subject {
            Some(Subject::Table { name, temporary }) => {
                Some((dialect.table_name(name), *temporary))
            }
            _ => None,
        };
        let exists = |(name, _): &(TableName, bool)| self.session.temporary(name).is_some();
        let surely_exists =
            || table.as_ref().is_some_and(exists) && self.session.conditions.is_empty();
        let action = match action {
            Ok(Action::UnlessExists(_)) if surely_exists() => return,
            Ok(Action::UnlessExists(create)) => Ok(&**create),
            other => other.as_ref(),
        };
        match (action, table, subject) {
            (Err(error), _, Some(Subject::Function { name, .. }))
                if error.code == DiagnosticCode::UnsupportedSyntax =>
            {
                self.session.functions.push((dialect.table_name(name), Err(error)));
            }
            // What a routine calls is a parent of its node.
            (Err(_), _, Some(Subject::Call(_))) if self.session.is_routine => {}
            // A log's calls are bound to their routines later.
            (Err(_), _, Some(Subject::Call(call)))
                if self.session.all_read.is_some() && !call.has_strings => {}
            (Err(_), _, Some(Subject::Call(call)))
                if self.session.all_read.is_none() && self.pass_arguments(call) => {}
            (Ok(Action::Synonym { table, columns }), Some((name, _)), _) => {
                self.session.synonyms.push((name, table, columns));
            }
            (Err(error), table, _) => {
                self.report(error.code, error.message.clone(), error.span);
                if (self.session.is_routine || (table.is_some() && self.session.all_read.is_none()))
                    && error.code != DiagnosticCode::TooComplex
                {
                    self.read_tables_in_strings(&tables_named(span.of(self.sql), dialect));
                }
                match (table, subject) {
                    (Some((name, true)), _) => self.create(name, true, Relation::broken()),
                    _ if error.code == DiagnosticCode::UnsupportedSyntax => {}
                    (_, None | Some(Subject::Table { .. })) => self.session.last = Last::Unreadable,
                    _ => {}
                }
            }
            (Ok(Action::Query(query)), ..) => {
                let result = self.query(query, &scope);
                self.note_read(&result);
                if subject.is_none() {
                    self.session.has_result |= !result.rows.is_empty();
                    self.session.last = Last::Result(self.under_conditions(result));
                }
            }
            (Ok(Action::Create { columns, query, is_view }), Some((name, temporary)), _) => {
                let outer = self.session.home.clone();
                self.session.home =
                    self.home_of(&name, true).filter(|_| *is_view).or(outer.clone());
                let relation = self.created_relation(&name, temporary, columns, query.as_deref());
                self.session.home = outer;
                self.create(name, temporary, relation);
            }
            (Ok(Action::CreateLike { like, columns }), Some((name, temporary)), _) => {
                let like = self.query(like, &scope);
                let relation = self.empty_like(&like, columns);
                self.create(name, temporary, relation);
            }
            (Ok(Action::CreateChild { parent, columns }), Some((name, temporary)), _) => {
                let parent = self.relation_named(parent);
                let relation = self.empty_like(&parent, columns);
                self.create(name, temporary, relation);
            }
            (Ok(Action::Truncate), Some((name, _)), _) => {
                if let Some(table) = self.session.temporary(&name).cloned() {
                    let relation = self.empty_like(&table, &[]);
                    self.create(name, true, relation);
                }
            }
            (Ok(Action::Assert(condition)), ..) => self.require(condition),
            (Ok(Action::Alter(changes)), Some((name, _)), _) => self.alter(&name, changes),
            (Ok(Action::Drop), Some((name, _)), _) => {
                let is_certain = self.session.conditions.is_empty();
                let dropped = self.session.temporary_position(&name).filter(|_| is_certain);
                dropped.map(|position| self.session.temporary.remove(position));
            }
            (Ok(Action::DefineFunction(definition)), _, Some(Subject::Function { name, .. })) => {
                let (home, name) =
                    (self.routine_home(name, definition.schema.as_ref()), dialect.table_name(name));
                self.session.function_homes.extend(home.map(|home| (definition, home)));
                self.session.functions.push((name, Ok(definition)));
            }
            (Ok(Action::Assign { declared, value }), _, Some(Subject::Variables(names))) => {
                let data_type = match declared {
                    Declared::No => None,
                    Declared::As(data_type) => Some(&**data_type),
                    Declared::Like { column, holder } => {
                        let holder = holder.as_ref().map(|it| dialect.name(it));
                        if self.session.variables.iter().all(|it| Some(&it.0) != holder.as_ref()) {
                            self.require(column);
                        }
                        None
                    }
                };
                self.assign(names, data_type, value.as_deref());
            }
            (Ok(Action::Parameters { routine, schema, parameters }), ..) => {
                // A procedure may run with its caller's schema too.
                self.session.home = self
                    .routine_home(routine, schema.as_ref())
                    .map(|it| Home { is_only: false, ..it });
                self.declare_parameters(&dialect.table_name(routine), parameters);
            }
            (Ok(Action::Use { database, schema }), ..) => {
                self.session.namespace.set([database.as_ref(), schema.as_ref()], dialect);
            }
            (Ok(Action::Condition(condition)), ..) => {
                let deps = self.deps_of([&**condition], &scope, Step::rows(Subtype::Conditional));
                self.add_condition(deps);
            }
            (Ok(Action::ForEach { name, rows }), ..) => {
                let rows = self.query(rows, &scope);
                self.note_read(&rows);
                let name = dialect.name(name);
                self.session.variables.retain(|(own, _)| *own != name);
                self.session.variables.push((name, rows.as_struct()));
                self.add_condition(rows.rows);
            }
            (Ok(_), ..) => {}
        }
    }

    /// `schema` is the first of the routine's own search path.
    fn routine_home(&self, name: &[Ident], schema: Option<&Ident>) -> Option<Home> {
        let mut home = self.home_of(&self.dialect.table_name(name), false);
        if schema.is_some() {
            home.get_or_insert_default().namespace.set([None, schema], self.dialect);
        }
        home
    }

    pub fn note_read(&mut self, relation: &Relation) {
        if self.session.all_read.is_some() && self.spend(relation.weight()) {
            let all_read = self.session.all_read.get_or_insert_default();
            all_read.extend(relation.all_deps());
            all_read.extend(relation.rows.iter().chain(&relation.order));
        }
    }

    /// Makes this the script's result, unless there is a query or a write.
    fn offer(&mut self, relation: &Relation) {
        if matches!(self.session.last, Last::Nothing | Last::Temporary(_)) {
            self.session.last = Last::Temporary(relation.clone());
        }
    }

    pub fn empty_like(&mut self, like: &Relation, more: &[ColumnDefinition]) -> Relation {
        let mut empty = Relation::of(like.columns().iter().map(Column::emptied));
        like.open.iter().for_each(|open| self.report_unlisted(open));
        if !like.open.is_empty() {
            empty.append(Relation::broken());
        }
        let more = Relation::of(more.iter().map(|column| self.empty_column(column)));
        self.absorb(&mut empty, more);
        empty
    }

    fn add_condition(&mut self, deps: Deps) {
        if let Some(conditions) = self.session.conditions.last_mut() {
            conditions.extend(deps);
            dedup(conditions);
        }
    }

    pub fn under_conditions(&self, mut relation: Relation) -> Relation {
        relation.rows.extend(self.session.conditions.iter().flatten());
        relation
    }

    fn assign(&mut self, names: &[Ident], data_type: Option<&str>, value: Option<&'a Expr>) {
        let mut value =
            value.map(|it| self.expr(it, &Scope::default(), Step::IDENTITY)).unwrap_or_default();
        if let Some(data_type) = data_type {
            value = self.convert(value, Type::parse(data_type));
        }
        let is_tuple = names.len() > 1 && data_type.is_none() && value.ty.fields().is_some();
        let parts = self.fields_as_columns(&value, "a struct", self.block.anchor);
        for (position, name) in names.iter().enumerate() {
            let value = if is_tuple { self.column_at(&parts, position) } else { value.clone() };
            self.set_variable(self.name(name), value);
        }
    }

    /// In a block that may not run, the earlier value may remain.
    fn set_variable(&mut self, name: Name, value: Value) {
        self.session.all_read.iter_mut().for_each(|all_read| value.add_to(all_read));
        let conditions = self.session.conditions.concat();
        let mut value = self.steered(value, &conditions, Step::IDENTITY);
        if let Some(position) = self.session.variables.iter().position(|(own, _)| *own == name) {
            let (_, earlier) = self.session.variables.remove(position);
            if !self.session.conditions.is_empty() {
                value = self.either(earlier, value);
            }
        }
        dedup(&mut value.deps);
        self.session.variables.push((name, value));
    }

    fn created_relation(
        &mut self,
        name: &TableName,
        temporary: bool,
        columns: &'a [ColumnDefinition],
        query: Option<&'a Query>,
    ) -> Relation {
        if let Some(query) = query {
            let relation = self.query(query, &Scope::default());
            let mut relation = self.stored(relation, &alias_list(columns));
            for (column, definition) in relation.columns_mut().iter_mut().zip(columns) {
                if let Some(ty) = definition.data_type.as_deref().map(Type::parse) {
                    column.value = self.convert(std::mem::take(&mut column.value), ty);
                }
            }
            return relation;
        }
        if columns.is_empty() {
            return Relation::broken();
        }
        let mut relation = Relation::of(columns.iter().map(|column| self.empty_column(column)));
        if !temporary && columns.iter().any(|column| column.generated.is_some()) {
            let table = self.target_position(name);
            self.set_schema(table, &relation.schema());
            let tables = Tables::of(Vec::new(), self.table_at(table));
            let outer = Scope::default();
            let scope = outer.with_tables(&tables);
            for (position, column) in columns.iter().enumerate() {
                relation.value_mut(position).deps =
                    self.deps_of(column.generated.as_deref(), &scope, Step::IDENTITY);
            }
        }
        relation
    }

    fn empty_column(&self, column: &ColumnDefinition) -> Column {
        let ColumnDefinition { name, data_type, generated: _ } = column;
        let ty = data_type.as_deref().map(Type::parse).unwrap_or_default();
        Column::new(self.name(name), Value::new(Deps::new(), ty))
    }

    fn create(&mut self, name: TableName, temporary: bool, relation: Relation) {
        self.note_read(&relation);
        let mut relation = self.under_conditions(relation);
        let is_certain = self.session.conditions.is_empty();
        if temporary {
            if let Some(position) = self.session.temporary_position(&name) {
                let (_, earlier) = self.session.temporary.remove(position);
                if !is_certain {
                    self.absorb(&mut relation, Rc::unwrap_or_clone(earlier));
                }
            }
            self.offer(&relation);
            return self.session.temporary.push((name, Rc::new(relation)));
        }
        let table = self.target_position(&name);
        // A table that is declared without its columns keeps those that the catalog has.
        if !relation.columns().is_empty() {
            self.set_schema(table, &relation.schema());
        }
        self.record(table, relation, true);
    }

    fn alter(&mut self, name: &TableName, changes: &[Alteration]) {
        if let Some(position) = self.session.temporary_position(name) {
            let mut relation = Relation::clone(&self.session.temporary[position].1);
            self.apply(&mut relation, changes);
            self.session.temporary[position].1 = Rc::new(relation);
            return;
        }
        let table = self.target_position(name);
        let mut relation = Relation::clone(&self.table_at(table));
        self.apply(&mut relation, changes);
        self.set_schema(table, &relation.schema());
        if let Some(position) = self.session.written.iter().position(|it| it.table == table) {
            let mut relation = std::mem::take(&mut self.session.written[position].relation);
            self.apply(&mut relation, changes);
            self.session.written[position].relation = relation;
        }
    }

    fn apply(&self, relation: &mut Relation, changes: &[Alteration]) {
        for change in changes {
            match change {
                Alteration::Add(column)
                    if relation.first(&self.name(&column.name), false).is_none() =>
                {
                    relation.push(self.empty_column(column));
                }
                Alteration::Add(_) => {}
                Alteration::Drop(name) => {
                    let name = self.name(name);
                    relation.retain(|column| column.name != name);
                }
                Alteration::Rename { from, to } => {
                    if let Some(position) = relation.first(&self.name(from), false) {
                        relation.columns_mut()[position].name = self.name(to);
                    }
                }
            }
        }
    }
}

pub(super) fn alias_list(columns: &[ColumnDefinition]) -> Vec<TableAliasColumnDef> {
    columns.iter().map(|it| alias_column(&it.name)).collect()
}
