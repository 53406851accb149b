//! Statements in, lineage out.
//!
//! The resolver works like a compiler's binder. It takes each query's clauses in evaluation order,
//! binds names in a [`scope::Scope`], and gives every expression a [`value::Value`]: the table
//! columns that it depends on, and how. Each CTE is resolved once.
//!
//! Where lineage is taken from a parser node, it is destructured without `..`, so that a new field
//! stops the build.

mod access;
mod array_join;
mod assignment;
mod block;
mod call;
mod column_names;
mod constructor;
mod derive_groups;
mod derive_rows;
mod derive_types;
mod deriver;
mod dotted_names;
mod expression;
mod final_fingerprints;
mod fingerprinter;
mod fingerprints;
mod finish;
mod free_aliases;
mod from;
mod function;
mod identifier;
mod join;
mod keep_reasons;
mod keys;
mod lambda;
mod match_recognize;
mod naming;
mod pipe;
mod pivot;
mod projection;
mod query;
mod relation;
mod resolver;
mod respelling;
mod routine;
mod scope;
mod script;
mod select;
mod session;
mod set_operation;
mod sources;
mod star;
mod star_pattern;
mod structs;
mod subquery;
mod table;
mod table_function;
mod unlisted;
mod value;
mod window;
mod write;

use lineage_core::Dialect;

use crate::capabilities::Capabilities;
use crate::derivation::Derivation;
use crate::dialects::capabilities;
use crate::syntax::{Script, with_script};
use crate::{Catalog, Fingerprints, Goal, Identities, Naming, Reads, Resolution};
use call::Call;
use fingerprinter::Fingerprinter;
use relation::{Aggregation, Column, Open, Relation};
use resolver::{FUEL, Mode, Resolver};
use scope::{Range, Scope, Tables};
use value::{Dep, Deps, Keep, NamerId, Step, Value};

pub(crate) use session::Namespace;

pub fn resolve(sql: &str, dialect: Dialect, catalog: &dyn Catalog, goal: Goal) -> Resolution {
    let dialect = capabilities(dialect);
    with_script(sql, dialect, |script| {
        Resolver::new(sql, script, dialect, catalog, Mode::Lineage).resolve(goal).0
    })
}

/// Like [`resolve`], and says what each name refers to.
pub fn resolve_names(
    sql: &str,
    dialect: Dialect,
    catalog: &dyn Catalog,
    goal: Goal,
) -> (Resolution, Naming) {
    let (dialect, mode) = (capabilities(dialect), Mode::Naming(Naming::default()));
    with_script(sql, dialect, |script| {
        let mut resolver = Resolver::new(sql, script, dialect, catalog, mode);
        let (resolution, _) = resolver.resolve(goal);
        (resolution, if let Mode::Naming(it) = resolver.mode { it } else { Naming::default() })
    })
}

/// Fingerprints what the SQL gives. There are none if it cannot be read.
pub fn resolve_fingerprints(
    sql: &str,
    dialect: Dialect,
    catalog: &dyn Catalog,
    goal: Goal,
    identities: &dyn Identities,
) -> Option<Fingerprints> {
    let dialect = capabilities(dialect);
    with_script(sql, dialect, |script| {
        let mode = Mode::Fingerprints(Fingerprinter::new(identities, dialect));
        let mut resolver = Resolver::new(sql, script, dialect, catalog, mode);
        let (resolution, result) = resolver.resolve(goal);
        resolver.fingerprints(&result?, &resolution)
    })
}

/// Like [`resolve`], and says how the result comes about, if the SQL can be read.
pub fn resolve_derivation(
    sql: &str,
    dialect: Dialect,
    catalog: &dyn Catalog,
    goal: Goal,
) -> (Resolution, Option<Derivation>) {
    let (dialect, mode) = (capabilities(dialect), Mode::Derivation(Default::default()));
    with_script(sql, dialect, |script| {
        let mut resolver = Resolver::new(sql, script, dialect, catalog, mode);
        let (resolution, result) = resolver.resolve(goal);
        let takes_rows = Vec::from_iter(resolution.tables.iter().map(|it| it.takes_rows));
        let result = result.filter(|_| resolution.output.is_some());
        (resolution, result.and_then(|it| resolver.into_derivation(&it, &takes_rows)))
    })
}

pub(crate) fn reads(
    sql: &str,
    script: &Script,
    dialect: &Capabilities,
    catalog: &dyn Catalog,
) -> Reads {
    Resolver::new(sql, script, dialect, catalog, Mode::Lineage).resolve_reads()
}
