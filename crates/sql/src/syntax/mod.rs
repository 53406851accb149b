//! SQL text in, statements out. Every workaround for `sqlparser` lives here.
//!
//! Text is split into tokens (`lex`), then into statements (`script`). Each statement's header is
//! read from its tokens (`statement`, `create`), and the queries within it are rewritten into forms
//! that the parser accepts (`rewrite`) and parsed (`parse`). What each statement makes, calls
//! and hides is told from its tokens too (`effects`, `survey`).

mod create;
mod effects;
mod keywords;
mod lex;
mod marker;
mod paraphrase;
mod parse;
mod parser_dialect;
mod pivot;
mod plain_lex;
mod rewrite;
mod routine;
mod script;
mod segments;
mod statement;
mod survey;
mod token;

use lineage_core::limits::LONGEST_CODE;
use lineage_core::{DiagnosticCode, Dialect, Span};
use rustc_hash::FxHashMap;

use crate::Problem;

pub(crate) use effects::{Effects, MadeKind};
pub(crate) use marker::{Marker, field_path, type_text};
pub(crate) use pivot::{Labelled, PivotKey, PivotSpec};
pub(crate) use rewrite::{Pairing, PairingKind};
pub(crate) use segments::Segments;
pub(crate) use statement::{
    Action, Alteration, ColumnDefinition, FunctionBody, FunctionDefinition, Statement, Subject,
};
pub(crate) use token::{byte_span, offset_of, parser_span};

/// Stack for dropping and printing a tree, which recurse once for each operator in a chain.
const STACK_PER_BYTE: usize = if cfg!(debug_assertions) { 400 } else { 100 };
const STACK_RESERVE: usize = 1 << 20;
/// Redshift's limit. BigQuery's is 1 MB.
const LONGEST_STATEMENT: usize = 16 << 20;

pub(crate) struct Script {
    pub statements: Vec<Statement>,
    pub effects: Vec<Effects>,
    pub segments: Segments,
    /// BY NAME and CORRESPONDING, by the offset of the first keyword of the right operand.
    pub pairings: FxHashMap<u32, Pairing>,
}

/// Parses `sql` and lends the result to `read`, on a stack that is deep enough for its trees.
pub(crate) fn with_script<T>(sql: &str, dialect: Dialect, read: impl FnOnce(&Script) -> T) -> T {
    if let Some(problem) = too_long(sql) {
        let statements =
            vec![Statement { span: Span::new(0, sql.len()), subject: None, action: Err(problem) }];
        let mut effects = Effects::default();
        effects.survey.is_dynamic = true;
        return read(&Script {
            statements,
            effects: vec![effects],
            segments: Segments::of(&[]),
            pairings: FxHashMap::default(),
        });
    }
    let stack = STACK_RESERVE + sql.len() * STACK_PER_BYTE;
    stacker::maybe_grow(stack, stack, || read(&script::parse(sql, dialect)))
}

/// Told from the bytes alone, as tokens take many times their memory.
fn too_long(sql: &str) -> Option<Problem> {
    if sql.len() <= LONGEST_STATEMENT {
        return None;
    }
    let message = match sql.len() as u64 > LONGEST_CODE {
        true => format!("this SQL is longer than {} MB; split it", LONGEST_CODE >> 20),
        false if sql.split(';').all(|it| it.len() <= LONGEST_STATEMENT) => return None,
        false => {
            format!("a statement here is longer than {} MB; split it", LONGEST_STATEMENT >> 20)
        }
    };
    Some(Problem::new(DiagnosticCode::TooComplex, message, Span::new(0, sql.ceil_char_boundary(1))))
}

/// Runs one level of a recursion over a tree, on a new stack if this one is nearly used up.
pub(crate) fn descend<T>(level: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(256 << 10, 8 << 20, level)
}

/// The bytes that these names cover together.
pub(crate) fn span_of_path(path: &[sqlparser::ast::Ident]) -> Span {
    path.iter().map(|part| byte_span(part.span)).reduce(Span::to).unwrap_or_default()
}

pub(crate) fn tokens(sql: &str, dialect: Dialect) -> Vec<sqlparser::tokenizer::TokenWithSpan> {
    if too_long(sql).is_some() {
        Vec::new()
    } else {
        lex::lex(sql, Span::new(0, sql.len()), dialect).0
    }
}

/// The tokens of a tree that has been printed. Nothing, if they cannot all be read.
pub(crate) fn printed_tokens(
    sql: &str,
    dialect: Dialect,
) -> Option<Vec<sqlparser::tokenizer::Token>> {
    let sql = sql.replace(marker::MARK, " ");
    let (tokens, problem) = lex::lex(&sql, Span::new(0, sql.len()), dialect);
    problem.is_none().then(|| tokens.into_iter().map(|it| it.token).collect())
}
