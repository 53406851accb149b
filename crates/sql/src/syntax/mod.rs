//! SQL text in, statements out. Every workaround for `sqlparser` lives here.
//!
//! Text is split into tokens (`lex`, `batches`), then into statements (`script`) with
//! their control flow (`control`) and the SQL in their strings (`embedded`). Each statement's
//! header is read from its tokens (`statement`, `create`), and the queries within it are rewritten
//! into forms that the parser accepts (`rewrite`) and parsed (`parse`). What each statement makes,
//! calls and hides is told from its tokens too (`effects`, `survey`).

mod abridge;
mod ast;
mod batches;
mod control;
mod create;
mod desugar;
mod effects;
mod embedded;
pub(crate) mod grammar;
mod keywords;
mod lex;
pub(crate) mod marker;
mod parse;
mod pivot;
mod plain_lex;
mod procedural;
pub(crate) mod rewrite;
mod routine;
mod script;
mod segments;
mod settings;
mod size;
mod statement;
mod survey;
pub(crate) mod token;
mod unended;

use lineage_core::Span;
use sqlparser::tokenizer::Token;

use crate::capabilities::Capabilities;
use crate::{SqlDiagnostic, large_sql};

pub(crate) use ast::*;
pub(crate) use create::starts_ctes;
pub(crate) use effects::{Effects, MadeKind};
pub(crate) use marker::{Marker, field_path, type_text};
pub(crate) use pivot::{Labelled, PivotKey, PivotSpec};
pub(crate) use rewrite::stream::PairingKind;
pub(crate) use script::Script;
pub(crate) use segments::Segments;
pub(crate) use size::descend;
pub(crate) use statement::{
    Action, Alteration, Call, ColumnDefinition, Declared, FunctionBody, FunctionDefinition,
    Statement, Subject, count_words,
};
pub(crate) use survey::tables_named;
pub(crate) use token::{byte_span, offset_of, parser_span};

/// Stack for dropping and printing a tree, which recurse once for each operator in a chain.
const STACK_PER_BYTE: usize = if cfg!(debug_assertions) { 400 } else { 100 };
const STACK_RESERVE: usize = 1 << 20;

/// Parses `sql` and lends the result to `read`, on a stack that is deep enough for its trees.
pub(crate) fn with_script<T>(
    sql: &str,
    dialect: &Capabilities,
    read: impl FnOnce(&Script) -> T,
) -> T {
    with_parsed(sql, dialect, true, read)
}

/// Likewise for a logged job. The code in its strings is only surveyed, as it may never have run.
pub(crate) fn with_job<T>(sql: &str, dialect: &Capabilities, read: impl FnOnce(&Script) -> T) -> T {
    with_parsed(sql, dialect, false, read)
}

fn with_parsed<T>(
    sql: &str,
    dialect: &Capabilities,
    follows_code: bool,
    read: impl FnOnce(&Script) -> T,
) -> T {
    match size::too_long(sql) {
        Some(error) => read(&refused(sql, error)),
        None => with_room(sql, || read(&script::parse(sql, dialect, follows_code, None))),
    }
}

/// Likewise, but lends one statement or routine at a time, so a file may have many large ones.
pub(crate) fn for_each_statement(sql: &str, dialect: &Capabilities, mut read: impl FnMut(&Script)) {
    match size::too_long(sql) {
        Some(error) => read(&refused(sql, error)),
        None => with_room(sql, || {
            let unfinished = script::parse(sql, dialect, true, Some(&mut read));
            read(&unfinished)
        }),
    }
}

fn with_room<T>(sql: &str, work: impl FnOnce() -> T) -> T {
    let stack = STACK_RESERVE + sql.len().min(2 * size::MOST_TOKENS) * STACK_PER_BYTE;
    large_sql::scope(|| {
        if sql.len() > size::WINDOW {
            large_sql::lock();
        }
        stacker::maybe_grow(stack, stack, work)
    })
}

fn refused(sql: &str, error: SqlDiagnostic) -> Script {
    let span = Span::new(0, sql.len());
    let statements = vec![Statement { span, subject: None, action: Err(error) }];
    Script { statements, effects: vec![Effects::unknown(Span::default())], ..Script::default() }
}

pub(crate) fn tokens(sql: &str, dialect: &Capabilities) -> Vec<token::Tok> {
    let lexed = || batches::lex(sql, Span::new(0, sql.len()), dialect).0;
    if size::too_long(sql).is_some() { Vec::new() } else { lexed() }
}

/// The tokens of a tree that has been printed. Nothing, if they cannot all be read and kept.
pub(crate) fn printed_tokens(sql: &str, dialect: &Capabilities) -> Option<Vec<Token>> {
    let sql = sql.replace(marker::MARK, " ");
    let mut batches = batches::Batches::new(&sql, Span::new(0, sql.len()), dialect);
    let (tokens, error) = batches::gather(&mut batches);
    (error.is_none() && !batches.has_left_out)
        .then(|| tokens.into_iter().map(|it| it.token).collect())
}
