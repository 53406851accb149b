//! What a render is given, and what it gives.

use std::collections::BTreeSet;
use std::sync::Arc;

use lineage_core::{AskedTable, Referable, Span, Template};
use lineage_sql::{Schema, words};

pub use lineage_core::UNKNOWN;

/// A text that Jinja is written in. A number is a position among the project's macros or vars.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Source {
    /// The template that is being rendered.
    Node,
    Macro(u32),
    Var(u32),
    /// The node's config, or a test's arguments.
    Setting,
}

/// Where a piece of rendered text came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Origin {
    Computed,
    /// It is a copy of the text between tags at this offset, though perhaps in another letter case.
    Text(Source, u32),
    /// It is such a copy of the inside of a string literal.
    String(Source, u32),
    /// It is the name of a column, as the warehouse gave it. The number is that of the relation.
    Column(u32),
    /// It is the name of a relation, or a part of that.
    Table,
    /// It is a column's type, which the warehouse may spell otherwise.
    Type,
    /// It is the target's name.
    Target,
    /// It is the default of an `env_var`, or a setting of the target, and may differ elsewhere.
    Environment,
    /// It is [`UNKNOWN`]. The number is a position in [`Rendered::unknowns`].
    Unknown(u32),
}

/// Text that knows where each of its pieces came from.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct TracedText {
    pub text: String,
    /// Where each piece starts, in order. It lasts until the next.
    pub pieces: Vec<(u32, Origin)>,
}

/// The node whose template is rendered.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    /// It is `this` if it is among the project's relations.
    pub id: &'a str,
    pub package: &'a str,
    pub is_incremental: bool,
    /// The ids of its parents, which settle a `ref` that several packages could answer.
    pub parents: &'a [String],
    pub text: &'a str,
    pub template: &'a Template,
}

/// A condition whose value is not known.
pub type Choice = (Source, u32);

/// One of the ways in which dbt can run a template.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Scenario {
    /// The node's own table exists, so `is_incremental()` holds for an incremental model.
    pub has_own_table: bool,
    /// The target's name. Without one, it equals no name that a template has.
    pub target: Option<String>,
    /// It replaces `run` as `flags.WHICH`.
    pub command: Option<&'static str>,
    /// The unknown conditions that are taken as false. All others are taken as true.
    pub declined: Vec<Choice>,
    /// The conditions with this [`condition_key`] go the other way, which shows the SQL of a branch
    /// that only other vars would reach. In a loop of the node's own, that is for one pass.
    pub turned: Option<String>,
    /// dbt compiled it, so its SQL will show whether a var's default was used, and a var that we
    /// lack was set.
    pub is_compiled: bool,
}

/// Conditions that test the same things have one key, so that they are turned together. Both
/// `var('tax', true)` and `not var("tax", True)` give `tax var`.
pub fn condition_key(text: &str) -> String {
    let mut all = BTreeSet::from_iter(words(text).map(|it| it.as_str().to_lowercase()));
    all.retain(|it| !["not", "true", "false"].contains(&&**it));
    Vec::from_iter(all).join(" ")
}

/// What a template can ask of the warehouse.
pub trait Warehouse {
    /// It gives nothing if the table does not exist.
    fn columns(&self, relation: &Referable) -> Option<Arc<Schema>>;
    fn columns_of_query(&self, sql: &str) -> Option<Schema>;
}

/// What one render gave, and what it asked for. All but `sql` also hold for one that failed.
#[derive(Debug, Default)]
pub struct Rendered {
    pub sql: TracedText,
    pub error: Option<RenderError>,
    /// What the template's own statements wrote to `sql`, in order.
    pub writes: Vec<Write>,
    /// What it gave to `run_query` and `statement`, each with the template's tag that led there.
    pub queries: Vec<(TracedText, Span)>,
    /// Each is a noun phrase, such as "the result of a query" or "`env_var('KEY')`".
    pub unknowns: Vec<String>,
    /// The unknown conditions that it met, in order, each once and with its position in `unknowns`.
    pub choices: Vec<(Choice, u32)>,
    /// The strings that it compared the target's name with.
    pub tested_targets: Vec<String>,
    /// The macros and vars that it used, sorted.
    pub sources: Vec<Source>,
    /// Each side of an `if` or of `… if … else …` that it met, and the body of each `for`, and whether it ever ran that.
    /// One whose condition reads `target.type` or `adapter.type()` is left out.
    pub bodies: Vec<(Source, Span, bool)>,
    /// The position of each of `bodies` that a condition decides, and where that condition is.
    pub conditions: Vec<(usize, Span)>,
    /// Each time that one of `bodies` was passed over: its position, and that of the next write.
    pub skips: Vec<(usize, usize)>,
    /// It asked for the columns of another table or of a query, or whether that table exists.
    pub asks_warehouse: bool,
    /// Those that it asked about, apart from its parents.
    pub asked_tables: BTreeSet<AskedTable>,
    /// It called `is_incremental()` in an incremental model, or asked about `this`.
    pub asks_own_table: bool,
    /// It called `is_incremental()` in a model that is not incremental, though it may be elsewhere.
    pub skips_incremental: bool,
    pub asks_command: bool,
    pub asks_environment: bool,
}

/// Some text or one `{{ … }}` of the node's own template, outside any macro or `set` block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Write {
    /// Where its output starts in the SQL.
    pub start: u32,
    /// Where it is in the template.
    pub span: Span,
    /// It is within an `if` or a `for`.
    pub is_in_block: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RenderError {
    /// A clause, such as "the var `region` is not set".
    pub message: String,
    /// The place in the node's template, and then in each macro or var that was called from there.
    pub trace: Vec<(Source, u32)>,
    pub fault: Fault,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Fault {
    /// dbt would fail too.
    Template,
    /// No macro has the name that is called. A stored project has only the macros that it needed.
    NoMacro,
    /// The var of this name is not set, though `--vars` may set it.
    NoVar(String),
    /// A relation is missing, or we lack a feature.
    Ours,
}

impl RenderError {
    /// Whether dbt itself may not fail.
    pub fn is_ours(&self) -> bool {
        self.fault != Fault::Template
    }
}
