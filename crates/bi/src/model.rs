//! What any BI tool's files come to: datasets with fields, and dashboards with charts.
//!
//! A node is known by its number. The warehouse's nodes come first, and the model's follow in the
//! order in which [`Model`] lists them. A tool resolves its own SQL, so a field comes with the
//! columns that it uses. The linker does the rest.

use std::borrow::Cow;
use std::sync::Arc;

use lineage_core::usage::Time;
use lineage_core::{
    ArcStr, Diagnostic, DiagnosticCode, KeepReason, NodeInfo, Role, Span, Status, Subtype,
    TableName,
};
use lineage_sql::{Certainty, Name, OutputColumn, Resolution, ResolvedNode, TableRead, Use};
use rustc_hash::FxHashSet;

use crate::link_error::{Line, LinkError};
use crate::snippet::Snippet;

#[derive(Default)]
pub struct Model<'a> {
    pub files: Vec<File<'a>>,
    pub datasets: Vec<Dataset>,
    pub dashboards: Vec<Dashboard>,
    /// A node for each file that has diagnostics of its own.
    pub file_nodes: Vec<Node>,
}

pub struct File<'a> {
    /// A position among all projects.
    pub project: usize,
    pub package: String,
    pub path: Cow<'a, str>,
    /// Empty if the store does not keep it.
    pub text: &'a str,
}

/// What datasets, dashboards and files have in common.
#[derive(Default)]
pub struct Node {
    /// The linker adds its file and package, and makes its id unique.
    pub info: NodeInfo,
    /// The name under which it is declared at `line`. A file has none.
    pub title: Option<String>,
    pub line: Line,
    /// What it reads. Only custom SQL has columns here before it is linked.
    pub resolved: ResolvedNode,
    /// The expressions that its edges show, one after another.
    pub code: String,
    /// In a dataset, the first stands for the dataset as a whole.
    pub parts: Vec<Part>,
    pub visits: Option<Visits>,
    pub snippets: Vec<Snippet>,
}

/// Fields over a table, over custom SQL or over other datasets.
#[derive(Default)]
pub struct Dataset {
    pub node: Node,
    pub fields: Vec<Field>,
    pub joins: Vec<Join>,
    /// False if it may have fields that are not seen.
    pub is_complete: bool,
}

#[derive(Clone, Default)]
pub struct Field {
    pub name: String,
    /// The name and line of its declaration, which may declare several fields.
    pub declared: Option<(String, Line)>,
    pub data_type: Option<ArcStr>,
    pub description: Option<String>,
    pub tags: Vec<String>,
    pub uses: Vec<Use>,
    /// Why its dataset needs it, even if no chart does.
    pub keep_reasons: Vec<KeepReason>,
    /// The position of the part that it fails with.
    pub part: usize,
}

/// Offers the fields of another dataset, each as `alias.field`.
pub struct Join {
    pub alias: String,
    /// A position among the datasets. Absent if the dataset is missing.
    pub dataset: Option<usize>,
    pub left_out: Arc<FxHashSet<String>>,
    /// The position of the part that it fails with.
    pub part: usize,
}

/// A dashboard or, if that is its node's kind, one saved chart.
#[derive(Default)]
pub struct Dashboard {
    pub node: Node,
    pub charts: Vec<Chart>,
}

/// A chart or a filter on a dashboard.
#[derive(Default)]
pub struct Chart {
    pub title: String,
    pub is_filter: bool,
    pub line: Line,
    pub queries: Vec<Query>,
    /// The node of the saved chart that it shows.
    pub saved_chart: Option<usize>,
    /// What it uses apart from its queries, and the parts that break without that.
    pub uses: Vec<Use>,
    pub parts: Vec<Part>,
    /// Why it may have a query that is not seen.
    pub error: Option<LinkError>,
}

#[derive(Default)]
pub struct Query {
    /// What it calls its dataset.
    pub dataset_name: String,
    /// The positions of the datasets that this name may mean. It has to work in only one.
    pub datasets: Vec<usize>,
    /// Why the name means none.
    pub error: Option<LinkError>,
    /// Why it may mean yet another.
    pub doubt: Option<String>,
    /// The nodes of the unparsed files that may declare what it lacks.
    pub unread_files: Vec<usize>,
    pub fields: Vec<FieldUse>,
}

/// A field that a query names.
pub struct FieldUse {
    /// As it is written, such as `orders.total`.
    pub name: String,
    /// The setting that names it, such as `sorts`.
    pub key: String,
    pub role: Role,
    /// How it bears on the chart, unless its role is direct.
    pub subtype: Subtype,
    pub line: Line,
    /// False if the text may be something other than a field. It then breaks nothing.
    pub is_sure: bool,
    /// What the name means in each of the query's datasets. Empty if it is no field.
    pub targets: Vec<Target>,
}

/// What a name means by the tool's own rules, and what the tool finds wrong with it.
pub struct Target {
    pub field: Option<FieldName>,
    pub error: Option<LinkError>,
}

pub struct FieldName {
    pub dataset: usize,
    /// The position of the join that offers it, unless it is the dataset's own.
    pub join: Option<usize>,
    pub name: String,
}

/// When a node was last opened or queried.
#[derive(Default)]
pub struct Visits {
    pub last: Option<Time>,
    /// When each of these columns of the node was last queried.
    pub fields: Vec<(String, Time)>,
    /// Every visit between these two is known.
    pub span: (Time, Time),
}

/// Something that can break by itself: a dataset, a field, a join, or a chart's use of a field.
#[derive(Debug, Default)]
pub struct Part {
    /// What the reasons of other parts call it, such as "the join `users`".
    pub title: String,
    pub dataset: Option<String>,
    pub field: Option<String>,
    /// A chart's title or a join's alias.
    pub name: Option<String>,
    pub error: Option<LinkError>,
    pub needs: Vec<Need>,
    /// Why it may not have these needs after all. Nothing needs such a part in turn.
    pub doubt: Option<String>,
    /// Its failure matters only to the parts that need it. If it has no title, they give its
    /// reason as their own.
    pub is_quiet: bool,
    /// The parts that it breaks say why, after its name.
    pub tells_cause: bool,
    /// What follows if it breaks, as the end of its reason.
    pub consequence: Option<String>,
}

/// Another part, without which this one fails.
#[derive(Clone, Copy, Debug)]
pub struct Need {
    pub node: usize,
    pub part: usize,
    pub line: Line,
    /// Its SQL is pasted in, so a cycle of such needs is an error.
    pub is_pasted: bool,
}

impl Part {
    pub fn failing(name: Option<&str>, error: LinkError) -> Self {
        Self { name: name.map(Into::into), error: Some(error), ..Self::default() }
    }

    /// Keeps the worse of its own error and this one.
    pub fn note(&mut self, error: impl Into<Option<LinkError>>) {
        self.error = LinkError::worst(self.error.take().into_iter().chain(error.into()));
    }

    /// Gives what was found, or notes why nothing was.
    pub fn check<T>(&mut self, found: Result<T, LinkError>) -> Option<T> {
        found.map_err(|error| self.note(error)).ok()
    }
}

impl Node {
    pub fn new(info: NodeInfo, title: &str, line: Line) -> Self {
        Self { info, title: Some(title.into()), line, ..Self::default() }
    }

    /// Gives the table's position among those that this node reads. Only a table that is no node
    /// needs its name.
    pub fn table(&mut self, key: Option<usize>, name: TableName, takes_rows: bool) -> usize {
        let tables = &mut self.resolved.tables;
        let known =
            tables.iter().position(|it| it.key == key && (key.is_some() || it.name == name));
        let position = known.unwrap_or_else(|| {
            tables.push(TableRead { name, key, takes_rows });
            tables.len() - 1
        });
        tables[position].takes_rows |= takes_rows;
        position
    }

    pub fn take_rows(&mut self, node: usize) {
        self.table(Some(node), TableName::default(), true);
    }

    /// Adds text for edges to show, and gives its span.
    pub fn quote(&mut self, text: &str) -> Span {
        let start = self.code.len();
        self.code.extend([text, "\n"]);
        Span::new(start, start + text.len())
    }

    /// A direct use of another node's column.
    pub fn use_of(&mut self, node: usize, column: Name, span: Span) -> Use {
        plain_use(self.table(Some(node), TableName::default(), false), vec![column], span)
    }

    /// Adds uses that feed no one field, such as those of a join's condition.
    pub fn add_uses(&mut self, uses: Vec<Use>, role: Role, subtype: Subtype) {
        self.resolved.other_uses.extend(uses.into_iter().map(|it| weakened(it, role, subtype)));
    }

    /// Makes it partial, so that it may depend on any column of these nodes too.
    pub fn leave_open(&mut self, parents: Vec<usize>, file: &str, message: String) {
        let resolved = &mut self.resolved;
        resolved.guessed_parents.extend(parents);
        if resolved.status == Status::Resolved {
            let (code, file) = (DiagnosticCode::UnknownField, Some(file.into()));
            resolved.diagnostics.push(Diagnostic { code, message, file, excerpt: None });
            resolved.status = Status::Partial;
        }
    }
}

/// A direct use of a column of the table at this position.
pub(crate) fn plain_use(table: usize, path: Vec<Name>, span: Span) -> Use {
    Use {
        table,
        path: path.into(),
        role: Role::Direct,
        subtype: Some(Subtype::Identity),
        mask: Default::default(),
        fieldwise: false,
        certainty: Certainty::Sure,
        span,
        formula: None,
        key_flow: lineage_core::KeyFlow::Kept,
        keys: Default::default(),
    }
}

/// The same use, in a role that is no stronger than `role`.
pub fn weakened(source: Use, role: Role, subtype: Subtype) -> Use {
    if source.role >= role {
        return source;
    }
    Use { role, subtype: (role != Role::Mentioned).then_some(subtype), ..source }
}

/// Adds one branch's result to those before it. `place` is where its script is in the node's code.
pub(crate) fn add_branch(node: &mut ResolvedNode, mut resolution: Resolution, place: Span) {
    let tables_before = node.tables.len();
    node.tables.append(&mut resolution.tables);
    let Some(mut output) = resolution.output else { return };
    let shift = |source: &mut Use| {
        source.table += tables_before;
        source.span.start += place.start;
        source.span.end += place.start;
    };
    let mut columns: Vec<&mut OutputColumn> = output.columns.iter_mut().collect();
    while let Some(column) = columns.pop() {
        column.uses.iter_mut().for_each(shift);
        columns.extend(&mut column.fields);
    }
    let lists = [&mut output.auxiliary, &mut output.mentioned, &mut output.positional];
    let open = output.open.iter_mut().map(|it| &mut it.uses);
    lists.into_iter().chain(open).flatten().for_each(shift);
    for column in output.columns {
        let name = column.name.or_numbered(node.tree.top.len());
        let known = node.tree.find(None, &name);
        let position = known.unwrap_or_else(|| node.tree.add(None, name, column.ty.clone()));
        if known.is_none() || node.kept_columns.iter().all(|it| it.0 != position) {
            node.kept_columns.extend(column.keep_reason.map(|reason| (position, reason)));
        }
        node.tree.attach(position, column);
    }
    node.open.append(&mut output.open);
    node.other_uses.extend(output.auxiliary.into_iter().chain(output.mentioned));
    node.positional.append(&mut output.positional);
}
