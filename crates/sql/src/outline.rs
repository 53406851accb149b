//! What a file of SQL declares and writes, before anything is resolved.

use lineage_core::{DeclaredColumn, Dialect, Span, TableName};
use rustc_hash::{FxHashMap, FxHashSet};
use sqlparser::ast::{Expr, Ident, Query, SelectItem, SetExpr, TableFactor};

use crate::capabilities::Capabilities;
use crate::dialects::capabilities;
use crate::resolve::Namespace;
use crate::syntax::{
    Action, Alteration, ColumnDefinition, Statement, Subject, for_each_statement, idents,
    query_offset,
};
use crate::{Name, SqlDiagnostic};

#[derive(Debug, Default)]
pub struct Outline {
    pub parts: Vec<Part>,
    /// The positions of the parts that others may need, which most files have few of.
    context: Vec<usize>,
    /// How the strings that it runs read without their escapes, each after its offset.
    unescaped: Vec<(u32, String)>,
}

/// A statement, or a piece of control flow.
#[derive(Debug)]
pub struct Part {
    pub span: Span,
    pub kind: PartKind,
    /// Why it cannot be read.
    pub error: Option<SqlDiagnostic>,
    /// The lasting function or procedure that it defines, or is in the body of.
    pub routine: Option<TableName>,
    /// The routines that it calls, other than built-in ones. A body's are all on its first part.
    pub calls: Vec<TableName>,
    /// It may read tables that it does not name. This too is on a body's first part.
    pub has_hidden_reads: bool,
    /// What comes before the query of a statement that makes a table, with the table's options.
    pub head: Option<Span>,
    /// The parts that open the blocks that it is in.
    blocks: Vec<usize>,
}

#[derive(Debug, PartialEq, Eq)]
pub enum PartKind {
    /// A query whose result goes to whoever runs it.
    Query,
    /// CREATE TABLE with only a list of columns.
    Declaration(TableHeader, Vec<DeclaredColumn>),
    /// A partition, or a table that inherits: it has its parent's columns before these.
    Child { header: TableHeader, parent: TableName, columns: Vec<DeclaredColumn> },
    /// Any other statement that makes a table, or changes its data.
    Write(TableHeader),
    /// Adds, drops or renames columns.
    Alteration(TableHeader, Vec<ColumnChange>),
    /// A composite type, with its fields.
    Type(TableName, Vec<DeclaredColumn>),
    /// A function, procedure or trigger that outlasts the script.
    Function(Name),
    /// Makes or changes temporary tables, temporary functions or variables of these names.
    Local(Vec<Name>),
    /// A temporary view, which the other files of a pipeline may read too.
    LocalView(Name),
    /// Calls a procedure, and may pass it more than constants.
    Call { routine: TableName, passes_values: bool },
    /// Leaves the block that the part at this position opens.
    Exit(usize),
    /// Gives a table a policy or a key.
    Setting,
    /// Holds a query that is not followed, as an alert does.
    Unfollowed,
    /// Opens, steers or closes the innermost of its blocks.
    Control,
    /// Changes what the names after it mean.
    Use,
    /// Has no bearing on any table's columns, or cannot be read.
    Other,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TableHeader {
    /// As the warehouse stores it.
    pub name: TableName,
    pub spelling: TableName,
    pub is_view: bool,
    /// The statement makes the table, rather than changing one that exists.
    pub creates: bool,
    /// The one table whose columns a view shows as they are, and those columns unless it shows all.
    pub base: Option<(TableName, Vec<String>)>,
}

/// A column is added if there is only `to`, and dropped if there is only `from`.
#[derive(Debug, PartialEq, Eq)]
pub struct ColumnChange {
    pub from: Option<Name>,
    pub to: Option<DeclaredColumn>,
}

pub fn outline(sql: &str, dialect: Dialect) -> Outline {
    let dialect = capabilities(dialect);
    let mut reader =
        Reader { dialect, namespace: Namespace::default(), temporary: FxHashSet::default() };
    let (mut parts, mut blocks, mut routine) = (Vec::new(), Vec::new(), None);
    let (mut unescaped, mut loops) = (Vec::new(), FxHashSet::default());
    for_each_statement(sql, dialect, |script| {
        unescaped.extend_from_slice(&script.unescaped);
        let mut effects = script.effects.iter().peekable();
        for statement in &script.statements {
            let mut survey = None;
            while let Some(own) = effects.next_if(|it| it.span.start <= statement.span.start) {
                let made = own.routine().filter(|it| !it.is_temporary);
                routine = made.map(|it| reader.namespace.qualify(&it.name));
                survey = Some(&own.survey);
            }
            let mut kind = reader.kind(statement);
            match statement.action {
                Ok(Action::Open { repeats }) => {
                    blocks.push(parts.len());
                    loops.extend(repeats.then_some(parts.len()));
                }
                Ok(Action::Exit { leaves_loop, .. }) => {
                    let left = blocks.iter().rfind(|it| leaves_loop && loops.contains(*it));
                    kind = left.or(blocks.first()).map_or(kind, |&it| PartKind::Exit(it));
                }
                _ => {}
            }
            let (span, error) = (statement.span, statement.action.as_ref().err().cloned());
            let head = match &statement.action {
                Ok(Action::Create { query, .. }) => {
                    Some(Span { end: query.as_deref().map_or(span.end, query_offset), ..span })
                }
                _ => None,
            };
            parts.push(Part {
                span,
                head,
                kind,
                error,
                routine: routine.clone(),
                calls: survey.map(|it| it.calls.clone()).unwrap_or_default(),
                has_hidden_reads: survey.is_some_and(|it| it.is_dynamic),
                blocks: blocks.clone(),
            });
            if let Ok(Action::Close) = statement.action {
                blocks.pop();
            }
        }
    });
    let is_context = |&position: &usize| {
        matches!(
            parts[position].kind,
            PartKind::Local(_)
                | PartKind::LocalView(_)
                | PartKind::Control
                | PartKind::Exit(_)
                | PartKind::Use
        )
    };
    Outline { context: (0..parts.len()).filter(is_context).collect(), parts, unescaped }
}

impl Outline {
    /// A part's SQL as it reads by itself. A block that the end of a string closes has an empty END.
    pub fn text<'a>(&'a self, span: Span, sql: &'a str) -> &'a str {
        let within = |(start, text): &'a (u32, String)| {
            text.get(span.start.checked_sub(*start)? as usize..(span.end - start) as usize)
        };
        if span.start == span.end {
            "END"
        } else {
            self.unescaped.iter().find_map(within).unwrap_or(span.of(sql))
        }
    }

    /// The places of these parts and of all that they need, in order: the control flow around
    /// them, and what makes the temporary things that they name.
    pub fn closure(&self, wanted: &[usize], sql: &str) -> Vec<Span> {
        let mut makers: FxHashMap<&Name, Vec<usize>> = FxHashMap::default();
        let mut controls: FxHashMap<usize, Vec<usize>> = FxHashMap::default();
        let mut waiting = wanted.to_vec();
        let last = wanted.iter().copied().max().unwrap_or_default();
        for &position in &self.context {
            let part = &self.parts[position];
            // What comes after the last of them counts only if a loop leads back.
            let can_matter = position < last || !part.blocks.is_empty();
            match (&part.kind, part.blocks.last()) {
                (PartKind::Local(names), _) if can_matter => {
                    names.iter().for_each(|name| makers.entry(name).or_default().push(position))
                }
                (PartKind::LocalView(name), _) if can_matter => {
                    makers.entry(name).or_default().push(position)
                }
                (PartKind::Control, Some(&block)) => {
                    controls.entry(block).or_default().push(position)
                }
                (PartKind::Exit(block), _) if position < last => {
                    controls.entry(*block).or_default().push(position)
                }
                (PartKind::Use, _) if can_matter => waiting.push(position),
                _ => {}
            }
        }
        let mut spans = Vec::new();
        while let Some(position) = waiting.pop() {
            let part = &self.parts[position];
            spans.push(part.span);
            waiting.extend(part.blocks.iter().filter_map(|block| controls.remove(block)).flatten());
            if !makers.is_empty() {
                waiting
                    .extend(words(part.span.of(sql)).filter_map(|it| makers.remove(&it)).flatten());
            }
        }
        spans.sort_unstable();
        spans.dedup_by(|later, kept| later == kept && kept.start < kept.end);
        spans
    }
}

/// Every run of letters and digits: more than the names that the SQL has, and never fewer.
pub fn words(sql: &str) -> impl Iterator<Item = Name> {
    spelled_words(sql).map(Name::new)
}

pub fn spelled_words(sql: &str) -> impl Iterator<Item = &str> {
    sql.split(|letter: char| !letter.is_alphanumeric() && letter != '_').filter(|it| !it.is_empty())
}

struct Reader {
    dialect: &'static Capabilities,
    namespace: Namespace,
    temporary: FxHashSet<Name>,
}

impl Reader {
    fn kind(&mut self, Statement { span: _, subject, action }: &Statement) -> PartKind {
        use Action::*;
        let dialect = self.dialect;
        // By its last word, which is how `closure` will look for it.
        let key = |name: &str| words(name).last().unwrap_or_else(|| Name::new(name));
        match (subject, action) {
            (Some(Subject::Table { name, temporary }), _) => {
                let stored = dialect.table_name(name);
                if *temporary {
                    self.temporary.insert(Name::new(&stored.to_string()));
                }
                if *temporary && matches!(action, Ok(Create { is_view: true, .. })) {
                    return PartKind::LocalView(key(stored.table()));
                }
                if self.temporary.contains(&Name::new(&stored.to_string())) || *temporary {
                    return PartKind::Local(vec![key(stored.table())]);
                }
                let spelling =
                    self.namespace.qualify(&TableName::new(name.iter().map(|part| &part.value)));
                let is_view = matches!(action, Ok(Create { is_view: true, .. }));
                let creates =
                    matches!(action, Ok(Create { .. } | CreateLike { .. } | CreateChild { .. }));
                let name = self.namespace.qualify(&stored);
                let base = match action {
                    Ok(Create { query: Some(query), is_view: true, columns })
                        if columns.is_empty() =>
                    {
                        self.base_of(query)
                    }
                    _ => None,
                };
                let header = TableHeader { name, spelling, is_view, creates, base };
                match action {
                    Ok(Create { columns, query: None, .. })
                        if columns.iter().all(|column| column.generated.is_none()) =>
                    {
                        PartKind::Declaration(header, columns.iter().map(declared).collect())
                    }
                    Ok(Alter(all)) => {
                        PartKind::Alteration(header, all.iter().map(|it| self.change(it)).collect())
                    }
                    Ok(CreateChild { parent, columns }) => PartKind::Child {
                        header,
                        parent: self.namespace.qualify(&dialect.table_name(parent)),
                        columns: columns.iter().map(declared).collect(),
                    },
                    Ok(Drop | Truncate) => PartKind::Other,
                    _ => PartKind::Write(header),
                }
            }
            (Some(Subject::Type(name)), Ok(Create { columns, .. })) => {
                PartKind::Type(dialect.table_name(name), columns.iter().map(declared).collect())
            }
            (Some(Subject::Function { name, temporary }), _) => {
                match key(dialect.table_name(name).table()) {
                    name if *temporary => PartKind::Local(vec![name]),
                    name => PartKind::Function(name),
                }
            }
            (Some(Subject::Variables(names)), _) => {
                PartKind::Local(names.iter().map(|name| key(&name.value)).collect())
            }
            (Some(Subject::Call(call)), _) => PartKind::Call {
                routine: dialect.table_name(&call.name),
                passes_values: !call.arguments.is_empty(),
            },
            (Some(Subject::Setting), _) => PartKind::Setting,
            (Some(Subject::Other), _) => PartKind::Unfollowed,
            (_, Ok(Query(_) | Assert(_))) => PartKind::Query,
            (_, Ok(Use { database, schema })) => {
                self.namespace.set([database.as_ref(), schema.as_ref()], dialect);
                PartKind::Use
            }
            (_, Ok(Open { .. } | Close | Condition(_) | ForEach { .. } | Parameters { .. })) => {
                PartKind::Control
            }
            _ => PartKind::Other,
        }
    }

    fn base_of(&self, query: &Query) -> Option<(TableName, Vec<String>)> {
        let (SetExpr::Select(select), None) = (&*query.body, &query.with) else { return None };
        let [from] = &select.from[..] else { return None };
        let TableFactor::Table { name, args: None, .. } = &from.relation else { return None };
        let column = |item: &SelectItem| match item {
            SelectItem::UnnamedExpr(Expr::Identifier(name)) => Some(name.to_string()),
            SelectItem::UnnamedExpr(Expr::CompoundIdentifier(path)) => {
                Some(path.last()?.to_string())
            }
            _ => None,
        };
        let columns = match &select.projection[..] {
            [SelectItem::Wildcard(_)] => Vec::new(),
            items => items.iter().map(column).collect::<Option<_>>()?,
        };
        let table = self.namespace.qualify(&self.dialect.table_name(&idents(name)));
        from.joins.is_empty().then_some((table, columns))
    }

    fn change(&self, alteration: &Alteration) -> ColumnChange {
        let (from, to) = match alteration {
            Alteration::Add(column) => (None, Some(declared(column))),
            Alteration::Drop(name) => (Some(name), None),
            Alteration::Rename { from, to } => (Some(from), Some(declared_as(to, None))),
        };
        ColumnChange { from: from.map(|name| self.dialect.name(name)), to }
    }
}

/// The name is as typed.
fn declared_as(name: &Ident, data_type: Option<String>) -> DeclaredColumn {
    let (name, quoted) = (name.value.as_str().into(), name.quote_style.is_some());
    DeclaredColumn {
        name,
        quoted,
        data_type: data_type.map(Into::into),
        ..DeclaredColumn::default()
    }
}

fn declared(column: &ColumnDefinition) -> DeclaredColumn {
    declared_as(&column.name, column.data_type.clone())
}

impl ColumnChange {
    pub fn apply(&self, columns: &mut Vec<DeclaredColumn>) {
        let position = |name: &Name| columns.iter().position(|it| Name::new(&it.name) == *name);
        match (self.from.as_ref().map(position), &self.to) {
            (Some(Some(position)), Some(to)) => {
                (columns[position].name, columns[position].quoted) = (to.name.clone(), to.quoted)
            }
            (Some(Some(position)), None) => drop(columns.remove(position)),
            (None, Some(to)) if position(&Name::new(&to.name)).is_none() => {
                columns.push(to.clone())
            }
            _ => {}
        }
    }
}
