//! The tables that a name in FROM can mean.

use std::rc::Rc;

use lineage_core::{DiagnosticCode, NamePart, Span, TableName};
use rustc_hash::FxHashMap;
use sqlparser::ast::{Expr, Ident, ObjectName};

use super::call::Argument;
use super::sources::SourceId;
use super::value::COLUMN_COST;
use super::{Call, Column, Dep, NamerId, Open, Relation, Resolver, Step, Value};
use crate::capabilities::Files;
use crate::syntax::{idents, span_of_path, string_literal};
use crate::{Certainty, Fingerprint, Schema, Table, TableRead, Type};

/// The tables that the script has named.
#[derive(Default)]
pub(super) struct KnownTables {
    pub reads: Vec<TableRead>,
    entries: Vec<Entry>,
    by_key: FxHashMap<usize, usize>,
    /// Those that the catalog lacks.
    others: lineage_core::TableIndex,
}

struct Entry {
    rows: SourceId,
    all_columns: SourceId,
    relation: Rc<Relation>,
}

impl<'a> Resolver<'a> {
    /// A CTE, a temporary table or a table.
    pub fn relation_named(&mut self, path: &[Ident]) -> Rc<Relation> {
        let cte = if let [name] = path { self.cte(&self.name(name)) } else { None };
        let relation = cte.unwrap_or_else(|| {
            let table = self.table_named(path);
            self.track_stored_table(path, &table);
            table
        });
        self.track_table(Some(path), &relation);
        self.derive_rows(self.mark(), relation.row_set);
        relation
    }

    /// The parts of a table's name. One such as `IDENTIFIER(…)` is reported and left out.
    pub fn table_path(&mut self, name: &ObjectName) -> Vec<Ident> {
        let path = idents(name);
        if path.len() < name.0.len() {
            self.unsupported_here("a table whose name is computed");
        }
        path
    }

    fn table_named(&mut self, path: &[Ident]) -> Rc<Relation> {
        let name = self.dialect.table_name(path);
        if let Some(temporary) = self.session.temporary(&name) {
            return Rc::clone(temporary);
        }
        let positions = self.table_positions(&name, Some(span_of_path(path)));
        let mut shards =
            positions.iter().map(|&position| Rc::clone(&self.tables.entries[position].relation));
        let first = shards.next().unwrap_or_default();
        let all = shards.collect::<Vec<_>>().iter().fold(first, |mut all, shard| {
            self.absorb(Rc::make_mut(&mut all), Relation::clone(shard));
            all
        });
        if positions.len() < 2 || name.table().ends_with('*') {
            return all;
        }
        let message = format!(
            "{} tables are called {name}; qualify it, or set the schema with USE",
            positions.len()
        );
        self.report(DiagnosticCode::UncertainColumn, message, span_of_path(path));
        let mut doubtful = all.map(&mut |dep| dep.at_most(Certainty::Uncertain));
        (doubtful.rows, doubtful.row_set) = (all.rows.clone(), all.row_set);
        Rc::new(doubtful)
    }

    pub fn inlined_table(&mut self, cte: &Ident) -> Option<Rc<Relation>> {
        let table = self.catalog.inlined(&cte.value)?;
        let position = self.catalog_table(&TableName::new([&cte.value]), &table);
        Some(Rc::clone(&self.tables.entries[position].relation))
    }

    /// Where the tables of this name are among the known ones. One that nothing describes is
    /// reported, if it is `read` at some place.
    pub fn table_positions(&mut self, typed: &TableName, read: Option<Span>) -> Vec<usize> {
        let (name, found) = self.look_up(typed);
        // A catalog may go through a table's columns each time that it is asked.
        self.spend(found.iter().map(|table| table.schema.columns.len()).sum());
        if !found.is_empty() {
            return found.iter().map(|table| self.catalog_table(&name, table)).collect();
        }
        if let [position] = self.tables.others.best(&name)[..] {
            return vec![position];
        }
        if let Some(span) = read {
            let message = format!(
                "no catalog or DDL describes the table {name}, so only the columns named here are \
                 known"
            );
            self.report(DiagnosticCode::UnknownTable, message, span);
        }
        self.tables.others.insert(name.clone(), self.tables.reads.len());
        vec![self.add_table(name, None, &Schema::default())]
    }

    /// With the qualifiers that the view, the routine or the session around the name gives it.
    fn look_up(&self, typed: &TableName) -> (TableName, Vec<Table>) {
        if let Some(home) = &self.session.home {
            let name = home.namespace.qualify(typed);
            let found = if name == *typed { None } else { Some(self.catalog.tables(&name)) };
            if let Some(found) = found.filter(|found| home.is_only || !found.is_empty()) {
                return (name, found);
            }
        }
        let name = self.session.namespace.qualify(typed);
        let mut found = self.catalog.tables(&name);
        if found.is_empty() && name != *typed {
            found = self.catalog.tables(typed);
        }
        // A parameter such as `${catalog}` may stand for any database or schema.
        let parameter = typed.qualifiers().iter().rposition(|it| it.contains("${"));
        if let Some(at) = parameter.filter(|_| found.is_empty()) {
            found = self.catalog.tables(&TableName::new(&typed.parts()[at + 1..]));
        }
        (name, found)
    }

    fn catalog_table(&mut self, name: &TableName, table: &Table) -> usize {
        if let Some(&position) = self.tables.by_key.get(&table.key) {
            return position;
        }
        self.tables.by_key.insert(table.key, self.tables.reads.len());
        self.add_table(name.clone(), Some(table.key), &table.schema)
    }

    fn add_table(&mut self, name: TableName, key: Option<usize>, schema: &Schema) -> usize {
        let position = self.tables.reads.len();
        let (rows, all_columns) = self.sources.add_table(position);
        self.tables.reads.push(TableRead { name, key, takes_rows: false });
        self.tables.entries.push(Entry { rows, all_columns, relation: Rc::default() });
        self.set_schema(position, schema);
        position
    }

    pub fn table_at(&self, position: usize) -> Rc<Relation> {
        Rc::clone(&self.tables.entries[position].relation)
    }

    /// Later statements see the table with these columns.
    pub fn set_schema(&mut self, position: usize, schema: &Schema) {
        let Entry { rows, all_columns, relation: _ } = self.tables.entries[position];
        let case_matters = self.case_matters();
        if !self.spend(COLUMN_COST * schema.columns.len()) {
            return;
        }
        self.sources.reserve(schema.columns.len());
        let mut relation = Relation::of(schema.columns.iter().map(|column| {
            let source = self.sources.member(all_columns, &column.name, case_matters);
            let dep = Dep::on(source, Step::IDENTITY, column.ty.may_have_fields());
            let value = Value::new(vec![dep], column.ty.clone());
            Column::new(column.name.clone(), value.with_namer(Some(NamerId::Source(source))))
        }));
        relation.rows.push(Dep::on(rows, Step::JOIN, false));
        if !schema.complete {
            let row = Dep { nameable: false, ..Dep::on(all_columns, Step::IDENTITY, true) };
            relation.open.push(Open {
                row: Value::new(vec![row], Type::Unknown),
                except: schema.absent.clone(),
                position: schema.columns.len(),
                owner: Some(self.tables.reads[position].name.to_string().into()),
                ..Open::default()
            });
        }
        self.hash_table(position, &mut relation);
        self.derive_table(position, &mut relation);
        self.tables.entries[position].relation = Rc::new(relation);
    }

    /// Adds another relation's values and rows to the columns of the same names.
    pub fn absorb(&mut self, into: &mut Relation, mut other: Relation) {
        self.spend(other.weight());
        for column in std::mem::take(other.columns_mut()) {
            match into.first(&column.name, self.case_matters()) {
                Some(position) => self.combine_at(into, position, column.value, true),
                None => into.push(column),
            }
        }
        for open in other.open {
            match into.open.first_mut() {
                Some(first) => first.row.deps.extend(open.row.deps),
                None => into.open.push(Open { position: into.columns().len(), ..open }),
            }
        }
        into.rows.extend(other.rows);
        into.row_set = self.derive_opaque([into.row_set, other.row_set]);
        into.fingerprint = Fingerprint::either(into.fingerprint, other.fingerprint);
        into.dedup();
    }

    /// The table that a call only names: `IDENTIFIER('d.t')`, or `read_csv('a.csv')`.
    pub fn table_named_by(&self, call: &Call<'a>) -> Option<Vec<Ident>> {
        let argument = call.arguments.first()?.expr()?;
        if matches!(call.name.as_str(), "identifier" | "query_table" | "table_changes") {
            return self.names_in_string(argument);
        }
        let reads_file = self.dialect.statements.files != Files::None
            && (call.name.starts_with("read_")
                || call.name.ends_with("_scan")
                || call.name == "st_read");
        let Expr::Value(literal) = argument else { return None };
        let file = Ident::with_quote_and_span('"', literal.span, string_literal(argument)?);
        let is_option = |it: &Argument| it.label.is_some() || it.string().is_none();
        (reads_file && call.arguments.iter().skip(1).all(is_option)).then(|| vec![file])
    }

    /// The dotted name in a string.
    pub fn names_in_string(&self, string: &Expr) -> Option<Vec<Ident>> {
        let Expr::Value(literal) = string else { return None };
        let (text, span, mut path) = (string_literal(string)?, literal.span, Vec::new());
        for part in NamePart::split(&text) {
            let ident = |value: &str| Ident {
                value: value.into(),
                quote_style: part.quote.and(Some('"')),
                span,
            };
            path.extend(self.dialect.id.parts_within(&part.unescaped()).map(ident));
        }
        Some(path)
    }
}
