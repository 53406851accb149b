//! What a script's statements leave behind for the later ones.

use std::rc::Rc;

use lineage_core::TableName;
use sqlparser::ast::Ident;

use super::{Deps, Relation, Resolver, Value};
use crate::capabilities::{Capabilities, NamesWithin};
use crate::name::is_among;
use crate::syntax::FunctionDefinition;
use crate::{Name, SqlDiagnostic};

/// The database and schema that USE has set.
#[derive(Clone, Debug, Default)]
pub(crate) struct Namespace {
    database: Option<String>,
    schema: Option<String>,
}

impl Namespace {
    pub fn set(&mut self, [database, schema]: [Option<&Ident>; 2], dialect: &Capabilities) {
        self.database = database.map(|it| dialect.name(it).to_string()).or(self.database.take());
        self.schema = schema.map(|it| dialect.name(it).to_string());
    }

    pub fn qualify(&self, name: &TableName) -> TableName {
        let missing = match (name.parts().len(), &self.schema) {
            (1, Some(schema)) => [self.database.as_ref(), Some(schema)],
            (2, _) => [self.database.as_ref(), None],
            _ => [None, None],
        };
        TableName::new(missing.into_iter().flatten().chain(name.parts()))
    }
}

/// Where a view or a routine looks for a table before it goes by the session.
#[derive(Clone, Default)]
pub(super) struct Home {
    pub namespace: Namespace,
    /// It looks nowhere else.
    pub is_only: bool,
}

impl Resolver<'_> {
    pub fn home_of(&self, object: &TableName, is_view: bool) -> Option<Home> {
        let rule = self.dialect.statements.names_within;
        if rule == NamesWithin::Session || (rule == NamesWithin::SchemaOfView && !is_view) {
            return None;
        }
        let name = self.session.namespace.qualify(object);
        let schema = name.qualifiers().last().filter(|_| rule != NamesWithin::Database);
        let namespace =
            Namespace { database: name.database().map(Into::into), schema: schema.cloned() };
        let is_only = rule == NamesWithin::SchemaOnly;
        (namespace.database.is_some() || schema.is_some()).then_some(Home { namespace, is_only })
    }
}

pub(super) type Function<'a> = Result<&'a FunctionDefinition, &'a SqlDiagnostic>;

/// All that the script writes to one table.
pub(super) struct Written {
    /// Its position among the known tables.
    pub table: usize,
    pub relation: Relation,
    pub defines_columns: bool,
}

#[derive(Default)]
pub(super) enum Last {
    #[default]
    Nothing,
    Result(Relation),
    /// A temporary table or an assertion, which is the result only if there is no other.
    Temporary(Relation),
    /// A position in [`Session::written`].
    Written(usize),
    Unreadable,
}

/// A value that a call passes to a procedure.
pub(super) struct Argument {
    pub routine: TableName,
    pub position: usize,
    pub name: Option<Name>,
    pub value: Value,
}

#[derive(Default)]
pub(super) struct Session<'a> {
    pub arguments: Vec<Argument>,
    /// Each view that is written to, with the table behind it and the columns that it shows.
    pub synonyms: Vec<(TableName, &'a [Ident], &'a [Ident])>,
    pub namespace: Namespace,
    /// The home of the view or function whose body is being resolved.
    pub home: Option<Home>,
    pub function_homes: Vec<(&'a FunctionDefinition, Home)>,
    pub temporary: Vec<(TableName, Rc<Relation>)>,
    pub variables: Vec<(Name, Value)>,
    pub functions: Vec<(TableName, Function<'a>)>,
    /// For each open block, what decides whether it runs.
    pub conditions: Vec<Deps>,
    pub written: Vec<Written>,
    pub last: Last,
    /// What is wanted is all that a routine reads.
    pub is_routine: bool,
    /// Some query has given its rows to whoever runs the script.
    pub has_result: bool,
    /// What every statement so far has read. It is kept only for a log's statement or a routine.
    pub all_read: Option<Deps>,
}

impl<'a> Session<'a> {
    pub fn temporary_position(&self, name: &TableName) -> Option<usize> {
        let is_temporary =
            |schema: &str| is_among(schema, "_session session temp pg_temp global_temp");
        self.temporary.iter().position(|(own, _)| {
            let has_own_schema = own.parts().len() > 1 || name.parts().len() == 1;
            match name.parts().first() {
                Some(schema) if is_temporary(schema) => own.may_be(&TableName::new([name.table()])),
                _ => has_own_schema && own.may_be(name),
            }
        })
    }

    pub fn temporary(&self, name: &TableName) -> Option<&Rc<Relation>> {
        Some(&self.temporary[self.temporary_position(name)?].1)
    }

    pub fn variable(&self, name: &Name) -> Option<&Value> {
        self.variables.iter().find(|(own, _)| own == name).map(|(_, value)| value)
    }

    /// The overloads that a call with this many arguments may mean, latest first.
    pub fn overloads(&self, name: &TableName, arguments: usize) -> Vec<Function<'a>> {
        let is_it = |own: &TableName| {
            own.may_be(name) && (own.parts().len() > 1 || name.parts().len() == 1)
        };
        let signature = |function: &Function<'a>| {
            function.ok().map(|own| Vec::from_iter(own.parameters.iter().map(|it| &it.data_type)))
        };
        let mut found: Vec<Function> = Vec::new();
        for (_, function) in self.functions.iter().rev().filter(|(own, _)| is_it(own)) {
            if found.iter().all(|later| signature(later) != signature(function)) {
                found.push(*function);
            }
        }
        // Parameters past the arguments have defaults.
        let takes = |function: &Function| function.map_or(arguments, |own| own.parameters.len());
        let has_exact = found.iter().any(|function| takes(function) == arguments);
        found.retain(|function| {
            takes(function) == arguments || (!has_exact && takes(function) > arguments)
        });
        found
    }

    /// See [`Value::progress`].
    pub fn progress(&self) -> usize {
        let tables = self.temporary.iter().map(|(_, relation)| relation.progress());
        tables.chain(self.variables.iter().map(|(_, value)| value.progress())).sum()
    }
}
