//! One node's query, taken apart into the steps that make its columns and the filters on its rows.

use std::collections::{BTreeMap, BTreeSet};

use indexmap::IndexSet;
use itertools::Itertools;
use lineage_core::{BranchKind, NodeId, Span};
use lineage_engine::{WhatIf, Workspace};
use lineage_sql::derivation::{Clause, Condition, Derivation, Item, RowSet, Term, TermId};
use lineage_sql::{Lexeme, Name, lexemes};
use rustc_hash::FxHashSet;

use crate::origins::last_name;
use crate::shape::{Path, dotted};
use crate::struct_fields::constructor;

/// Windows that name each other would never end.
const MOST_WINDOWS: usize = 16;

pub(crate) struct Derived<'a> {
    pub derivation: Derivation,
    sql: &'a str,
    tokens: Vec<Lexeme>,
    /// The node of each table that it reads.
    tables: Vec<Option<NodeId>>,
}

/// A term, or the field at this path inside it.
pub(crate) type Part = (TermId, Path);

/// Where a value comes from, once plain copies are passed over.
pub(crate) enum End {
    Step(Expression),
    /// A column of a parent, and any fields inside it.
    Column(NodeId, Path),
}

/// An item, or the part of one that gives a struct's field.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Expression {
    term: TermId,
    pub span: Span,
    /// The fields that are taken from its value.
    taken: Path,
    pub name: String,
}

/// A predicate of WHERE, HAVING or QUALIFY, a join with all its conditions, or a GROUP BY.
#[derive(Clone, Debug)]
pub struct Filter {
    /// Such as `where` or `left join`.
    pub clause: &'static str,
    /// What follows those words.
    pub expression: String,
    pub(crate) span: Span,
    /// As [`Derived::key`] gives it.
    pub(crate) key: String,
}

impl<'a> Derived<'a> {
    /// The node must have been loaded.
    pub fn new(workspace: &Workspace, node: NodeId, sql: &'a str) -> Option<Self> {
        let (resolution, derivation) =
            workspace.resolver(node, &WhatIf::default()).derive(sql, BranchKind::Query);
        let tables =
            resolution.tables.iter().map(|it| it.key.map(|key| NodeId(key as u32))).collect();
        Some(Self {
            derivation: derivation?,
            sql,
            tokens: lexemes(sql, workspace.dialect(node)),
            tables,
        })
    }

    pub fn column(&self, name: &Name) -> Option<TermId> {
        let named =
            |is_exact| self.derivation.columns.iter().find(|(own, _)| own.matches(name, is_exact));
        named(true).or_else(|| named(false))?.1
    }

    /// Also adds each column of a FROM clause that is on the way to `read`.
    pub fn ends(&self, start: Part, read: &mut IndexSet<TermId>) -> Vec<End> {
        let (mut waiting, mut seen, mut ends) = (vec![start], FxHashSet::default(), Vec::new());
        while let Some((term, path)) = waiting.pop() {
            match self.derivation.term(term) {
                _ if !seen.insert((term, path.clone())) => {}
                Term::Column { table, name } => {
                    let path = [name.clone()].into_iter().chain(path).collect();
                    ends.extend(self.tables[*table].map(|it| End::Column(it, path)));
                }
                Term::Read { of, .. } => {
                    read.insert(term);
                    waiting.push((*of, path));
                }
                Term::Either(all) => waiting.extend(all.iter().rev().map(|&it| (it, path.clone()))),
                Term::Item(item) if item.is_copy => {
                    waiting.extend(item.references.first().map(|it| (it.1, path)))
                }
                Term::Item(item) => {
                    let own = self.narrowed(Expression {
                        term,
                        span: item.span,
                        taken: path,
                        name: item.name.to_string(),
                    });
                    match &self.references(&own)[..] {
                        [(span, (term, fields))] if !fields.is_empty() || own.span != item.span => {
                            match *span == own.span {
                                true => waiting.push((*term, [&fields[..], &own.taken].concat())),
                                false => ends.push(End::Step(own)),
                            }
                        }
                        // All the rows of VALUES are one step.
                        [] if matches!(ends.last(), Some(End::Step(it)) if it.span == own.span) => {
                        }
                        _ => ends.push(End::Step(own)),
                    }
                }
                Term::Literal(_) => {}
            }
        }
        ends
    }

    /// Of a struct that is built here, only the field that is taken matters.
    fn narrowed(&self, mut own: Expression) -> Expression {
        while let Some(name) = own.taken.first() {
            let tokens = self.tokens_in(own.span);
            let fields = constructor(self.sql, tokens, 0).filter(|(_, end)| *end == tokens.len());
            let Some(field) = fields.into_iter().flat_map(|it| it.0).find(|it| it.name == *name)
            else {
                break;
            };
            own.span = tokens[field.value.start].span.to(tokens[field.value.end - 1].span);
            own.name = format!("{}.{}", own.name, own.taken.remove(0));
        }
        own
    }

    fn item(&self, expression: &Expression) -> Option<&Item> {
        if let Term::Item(item) = self.derivation.term(expression.term) { Some(item) } else { None }
    }

    /// Each name in the expression, with the fields that are written after it.
    pub fn references(&self, expression: &Expression) -> Vec<(Span, Part)> {
        let Some(item) = self.item(expression) else { return Vec::new() };
        let is_own = |it: &&(Span, TermId)| {
            expression.span == item.span || expression.span.to(it.0) == expression.span
        };
        let with_fields = |&(mut span, term): &(Span, TermId)| {
            let (mut rest, mut path) =
                (self.tokens_in(Span { start: span.end, end: expression.span.end }), Path::new());
            while let [dot, Lexeme { span: own, name: Some(name) }, later @ ..] = rest
                && dot.span.of(self.sql) == "."
                && later.first().is_none_or(|it| it.span.of(self.sql) != "(")
            {
                (span, rest) = (span.to(*own), later);
                path.push(name.clone());
            }
            (span, (term, path))
        };
        item.references.iter().filter(is_own).map(with_fields).collect()
    }

    pub fn group_keys(&self, expression: &Expression) -> &[String] {
        self.item(expression).map_or(&[], |it| &it.group_keys)
    }

    pub fn text(&self, Expression { span, taken, .. }: &Expression) -> String {
        let own = self.written(*span);
        if taken.is_empty() { own } else { format!("({own}).{}", dotted(taken)) }
    }

    /// What each query that aggregates groups by.
    pub fn groupings(&self) -> Vec<Filter> {
        let items = self
            .derivation
            .terms
            .iter()
            .filter_map(|it| if let Term::Item(item) = it { Some(item) } else { None });
        let grouping = |item: &Item| {
            let names = item.group_keys.iter().map(|it| last_name(it).to_lowercase()).sorted();
            Filter {
                clause: "group by",
                expression: item.group_keys.join(", "),
                span: item.span,
                key: format!("group by {}", { names }.join(" ")),
            }
        };
        items
            .filter(|it| !it.group_keys.is_empty())
            .map(grouping)
            .unique_by(|it| it.key.clone())
            .collect()
    }

    /// Whether a subquery of the condition reads this node's table.
    pub fn consults(&self, condition: &Condition, node: NodeId) -> bool {
        let behind = (!condition.subqueries.is_empty())
            .then(|| self.derivation.row_sets_behind(condition.subqueries.iter().copied(), false));
        behind
            .into_iter()
            .flatten()
            .any(|it| matches!(it, RowSet::Table(table, _) if self.tables[*table] == Some(node)))
    }

    fn tokens_in(&self, span: Span) -> &[Lexeme] {
        let [start, end] = [span.start, span.end]
            .map(|offset| self.tokens.partition_point(|it| it.span.start < offset));
        &self.tokens[start..end.max(start)]
    }

    /// The tokens of a span, with each named window's definition in the place of its name.
    fn spelled_out(&self, span: Span) -> Vec<&Lexeme> {
        let mut tokens = Vec::from_iter(self.tokens_in(span));
        let is = |token: &Lexeme, text: &str| token.span.of(self.sql).eq_ignore_ascii_case(text);
        let (mut at, mut replaced) = (1, 0);
        while at < tokens.len() && replaced < MOST_WINDOWS {
            let is_base = at > 1 && is(tokens[at - 1], "(") && is(tokens[at - 2], "over");
            match (is_base || is(tokens[at - 1], "over"))
                .then(|| self.window(tokens[at], span))
                .flatten()
            {
                Some(group) => {
                    let own = if is_base { &group[1..group.len() - 1] } else { group };
                    tokens.splice(at..=at, own);
                    replaced += 1;
                }
                None => at += 1,
            }
        }
        tokens
    }

    /// The bracketed definition of the first window of this name after a span.
    fn window(&self, name: &Lexeme, after: Span) -> Option<&[Lexeme]> {
        let rest = self.tokens_in(Span { start: after.end, end: u32::MAX });
        let text = |it: &Lexeme| it.span.of(self.sql).to_lowercase();
        let defines = |it: &[Lexeme]| {
            name.name.is_some()
                && it[1].name == name.name
                && ["window", ","].contains(&&*text(&it[0]))
                && text(&it[2]) == "as"
                && text(&it[3]) == "("
        };
        let (group, mut depth) = (&rest[rest.windows(4).position(defines)? + 3..], 0);
        let end = group.iter().position(|it| {
            depth += i32::from(text(it) == "(") - i32::from(text(it) == ")");
            depth == 0
        });
        Some(&group[..=end?])
    }

    /// The SQL on one line and without comments. Its strings stay as they are.
    pub fn written(&self, span: Span) -> String {
        let (tokens, mut text) = (self.spelled_out(span), String::new());
        for (at, token) in tokens.iter().enumerate() {
            let own = token.span.of(self.sql);
            let has_gap = at > 0 && tokens[at - 1].span.end != token.span.start;
            text.extend(
                (has_gap && !text.ends_with('(') && own != ")" && own != ",").then_some(' '),
            );
            text.push_str(own);
        }
        text
    }

    /// It is the same for texts that differ only in layout, letter case and qualifiers.
    pub fn key(&self, span: Span) -> String {
        let tokens = self.spelled_out(span);
        let is_dot = |at: usize| tokens.get(at).is_some_and(|it| it.span.of(self.sql) == ".");
        let own = tokens.iter().enumerate().filter(|&(at, _)| !is_dot(at) && !is_dot(at + 1));
        own.map(|(_, it)| {
            it.name.as_ref().map_or(it.span.of(self.sql).into(), |it| it.as_str().to_lowercase())
        })
        .join(" ")
    }

    /// The key of each step that makes a column here, and the columns of parents that it takes.
    pub fn recipe(&self, column: TermId) -> BTreeSet<String> {
        let (mut waiting, mut seen, mut found) =
            (vec![(column, Path::new())], FxHashSet::default(), BTreeSet::new());
        while let Some(part) = waiting.pop() {
            for end in self.ends(part, &mut IndexSet::new()) {
                match end {
                    End::Column(node, path) => {
                        _ = found.insert(format!("{} {}", node.0, dotted(&path)))
                    }
                    End::Step(own) if seen.insert(own.clone()) => {
                        found.insert(self.key(own.span));
                        waiting.extend(self.references(&own).into_iter().map(|(_, part)| part));
                    }
                    End::Step(_) => {}
                }
            }
        }
        found
    }

    /// A joined table without its schema, or a subquery without its SQL.
    fn joined_table(&self, span: Span) -> String {
        let after = self.tokens_in(Span { start: span.end, end: u32::MAX });
        let is = |at: usize, words: &[&str]| {
            after.get(at).is_some_and(|it| {
                words.iter().any(|word| it.span.of(self.sql).eq_ignore_ascii_case(word))
            })
        };
        let alias = (0..2).find(|&at| is(at + 1, &["on", "using"]) && (at == 0 || is(0, &["as"])));
        let span = alias.map_or(span, |at| span.to(after[at].span));
        let tokens = self.tokens_in(span);
        let text = |at: usize| tokens.get(at).map_or("", |it| it.span.of(self.sql));
        let from = |at: usize| {
            self.written(Span {
                start: tokens.get(at).map_or(span.end, |it| it.span.start),
                ..span
            })
        };
        if text(0) == "(" {
            return format!(
                "(…) {}",
                from((0..tokens.len()).rfind(|&at| text(at) == ")").map_or(0, |at| at + 1))
            )
            .trim_end()
            .into();
        }
        let last = (0..tokens.len()).step_by(2).find(|&at| text(at + 1) != ".").unwrap_or_default();
        let name = text(last).trim_matches(['"', '`']).rsplit('.').next().unwrap_or_default();
        format!("{name}{}", from(last).get(text(last).len()..).unwrap_or_default())
    }

    /// The filters of these row sets, in the order of the text.
    pub fn filters<'d>(&'d self, sets: impl IntoIterator<Item = &'d RowSet>) -> Vec<Filter> {
        let mut found = BTreeMap::new();
        for conditions in sets.into_iter().map(RowSet::conditions) {
            if let Some(Clause::Join(clause, table)) = conditions.first().map(|it| it.clause) {
                let spans = || conditions.iter().map(|it| it.span).filter(|it| it.start < it.end);
                let (name, on) =
                    (self.joined_table(table), spans().map(|it| self.written(it)).join(" and "));
                let key = format!(
                    "{clause} {} {}",
                    name.split(' ').next().unwrap_or_default().to_lowercase(),
                    spans().map(|it| self.key(it)).sorted().join(" and ")
                );
                let is_using = on.get(..5).is_some_and(|it| it.eq_ignore_ascii_case("using"));
                let expression = if on.is_empty() || is_using {
                    format!("{name} {on}")
                } else {
                    format!("{name} on {on}")
                };
                let span = if table.start < table.end { table } else { conditions[0].span };
                found.insert(
                    span.start,
                    Filter { clause, expression: expression.trim().into(), span, key },
                );
                continue;
            }
            for it in conditions {
                let (clause, span) = (it.clause.keyword(), it.span);
                let rest = if matches!(it.clause, Clause::Except | Clause::Intersect) {
                    " …"
                } else {
                    ""
                };
                found.insert(
                    span.start,
                    Filter {
                        clause,
                        expression: self.written(span) + rest,
                        span,
                        key: format!("{clause} {}", self.key(span)),
                    },
                );
            }
        }
        found.into_values().collect()
    }
}

impl Filter {
    /// What a sentence calls it.
    pub fn noun(&self) -> &'static str {
        match self.clause {
            "group by" => "grouping",
            clause if clause.ends_with("join") => "join",
            _ => "filter",
        }
    }
}

impl std::fmt::Display for Filter {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "{} {}", self.clause, self.expression)
    }
}
