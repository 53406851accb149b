//! The resolver's state, its fuel and its diagnostics. Each construct adds methods in its own file.

use lineage_core::{DiagnosticCode, Span};
use sqlparser::ast::Ident;

use super::deriver::Deriver;
use super::fingerprinter::Fingerprinter;
use super::{block, query, session, sources, table, value};
use crate::capabilities::Capabilities;
use crate::syntax::{FunctionDefinition, Script};
use crate::typing::Typing;
use crate::{Catalog, Name, Naming, SqlDiagnostic};

/// The steps that one script may take. A step is one dependency visited or made, and takes at most
/// about 20 bytes. Real models need thousands, and structs that double at every level never end.
pub(super) const FUEL: usize = 20_000_000;
/// Once less than this is left, a script waits for other large ones.
const LOW_FUEL: usize = FUEL - 500_000;
/// How many tables or CTEs a name is compared with in one step.
const LOOKS_PER_STEP: usize = 4;
const MOST_DIAGNOSTICS: usize = 100;

/// What the resolver records beside lineage. Each mode's hooks do nothing in the others.
pub(super) enum Mode<'a> {
    Lineage,
    /// What each name refers to, for a rename. The hooks are the `note_` methods in `naming.rs`.
    Naming(Naming),
    /// What each result means, for a diff. The hooks are in `fingerprints.rs`.
    Fingerprints(Fingerprinter<'a>),
    /// How each value and each set of rows comes about. The hooks are the `derive_` methods.
    Derivation(Deriver),
}

impl<'a> Mode<'a> {
    pub fn fingerprinter(&self) -> Option<&Fingerprinter<'a>> {
        if let Self::Fingerprints(it) = self { Some(it) } else { None }
    }

    pub fn fingerprinter_mut(&mut self) -> Option<&mut Fingerprinter<'a>> {
        if let Self::Fingerprints(it) = self { Some(it) } else { None }
    }
}

pub(super) struct Resolver<'a> {
    pub sql: &'a str,
    pub script: &'a Script,
    pub catalog: &'a dyn Catalog,
    pub dialect: &'a Capabilities,
    pub sources: sources::Sources,
    pub tables: table::KnownTables,
    pub session: session::Session<'a>,
    /// The CTEs in scope, innermost last.
    pub ctes: Vec<query::Cte<'a>>,
    /// The values that WITH has named, each with the anchor of the SELECT after it.
    pub with_aliases: Vec<(super::free_aliases::FreeAlias<'a>, u32)>,
    /// The defined functions whose bodies are being resolved.
    pub calls: Vec<&'a FunctionDefinition>,
    pub block: block::Block<'a>,
    /// Each use of a table's column by its name.
    pub named: value::Deps,
    /// Each use of a table's column by its position.
    pub pinned: value::Deps,
    /// Columns and structs whose removal would move something that is taken by its position.
    pub shifting: value::Deps,
    /// The items of the select lists being resolved that have been called by their aliases.
    pub aliases_read: Vec<Name>,
    /// The offset of the first name that the select item at hand has read.
    pub first_read: Option<u32>,
    pub filter_values: Vec<(sources::SourceId, String)>,
    pub has_bare_keys: bool,
    pub mode: Mode<'a>,
    pub diagnostics: Vec<SqlDiagnostic>,
    pub fuel: usize,
}

impl<'a> Resolver<'a> {
    pub fn new(
        sql: &'a str,
        script: &'a Script,
        dialect: &'a Capabilities,
        catalog: &'a dyn Catalog,
        mode: Mode<'a>,
    ) -> Self {
        Self {
            sql,
            script,
            catalog,
            dialect,
            sources: Default::default(),
            tables: Default::default(),
            session: Default::default(),
            ctes: Vec::new(),
            with_aliases: Vec::new(),
            calls: Vec::new(),
            block: Default::default(),
            named: Vec::new(),
            pinned: Vec::new(),
            shifting: Vec::new(),
            aliases_read: Vec::new(),
            first_read: None,
            filter_values: Vec::new(),
            has_bare_keys: false,
            mode,
            diagnostics: Vec::new(),
            fuel: FUEL,
        }
    }

    pub fn typing(&self) -> &'a Typing {
        &self.dialect.typing
    }

    pub fn case_matters(&self) -> bool {
        self.dialect.names.case_matters
    }

    /// The name as the warehouse stores it.
    pub fn name(&self, ident: &Ident) -> Name {
        self.dialect.name(ident)
    }

    pub fn names(&self, path: &[Ident]) -> Vec<Name> {
        path.iter().map(|part| self.name(part)).collect()
    }

    /// Whether there is fuel for this much work.
    pub fn spend(&mut self, work: usize) -> bool {
        let before = self.fuel;
        self.fuel = before.saturating_sub(work);
        if self.fuel < LOW_FUEL && before >= LOW_FUEL {
            crate::large_sql::lock();
        }
        self.fuel > 0
    }

    /// Whether there is fuel to look for a name among this many things.
    pub fn spend_on_search(&mut self, things: usize) -> bool {
        self.spend(things / LOOKS_PER_STEP)
    }

    pub fn has_many_diagnostics(&self) -> bool {
        self.diagnostics.len() >= MOST_DIAGNOSTICS
    }

    /// A place is resolved again for each round of a recursion, and reported once.
    pub fn report(&mut self, code: DiagnosticCode, message: impl Into<String>, span: Span) {
        let is_new = |earlier: &SqlDiagnostic| {
            earlier.code != code || (earlier.span != span && !self.has_many_diagnostics())
        };
        if self.fuel > 0 && self.diagnostics.iter().all(is_new) {
            self.diagnostics.push(SqlDiagnostic::new(code, message, span));
        }
    }

    /// Reports the item or predicate around an offset.
    pub fn report_around(&mut self, code: DiagnosticCode, message: impl Into<String>, anchor: u32) {
        self.report(code, message, self.script.segments.around(anchor));
    }

    pub fn unsupported(&mut self, construct: &str, span: Span) {
        let message = format!("{construct} is not supported, so lineage through it is missing");
        self.report(DiagnosticCode::UnsupportedSyntax, message, span);
    }

    /// For a construct that has no place of its own: it is reported at the query that it is in.
    pub fn unsupported_here(&mut self, construct: &str) {
        self.unsupported(construct, self.block.span());
    }
}
