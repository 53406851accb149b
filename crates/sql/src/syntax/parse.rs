//! Tokens to trees, and the parser's errors to diagnostics in the right place.

use lineage_core::{DiagnosticCode, Span, text};
use rustc_hash::FxHashMap;
use sqlparser::ast::{Expr, Query};
use sqlparser::parser::{Parser, ParserError};
use sqlparser::tokenizer::Token;

use super::batches::lex;
use super::marker::{MARK, Marker};
use super::rewrite::rewrite;
use super::rewrite::stream::{Pairing, Stream};
use super::size::{DEEPEST_NESTING, MOST_TOKENS, check_nesting, too_deep};
use super::token::{Tok, TokenExt, TokensExt};
use crate::SqlDiagnostic;
use crate::capabilities::Capabilities;

/// The parser recurses for each join that waits for its condition, and does not guard its stack.
const STACK_PER_JOIN: usize = if cfg!(debug_assertions) { 256 << 10 } else { 64 << 10 };

/// What parsing the statements of one script shares.
pub(super) struct Reader<'a> {
    pub sql: &'a str,
    pub dialect: &'a Capabilities,
    pub pairings: FxHashMap<u32, Pairing>,
    /// Procedural code is read, and not only surveyed.
    pub follows_code: bool,
    pub is_in_block: bool,
    /// The statement is between a DECLARE and its BEGIN.
    pub is_declaring: bool,
}

pub(super) type Fallible<T> = Result<T, SqlDiagnostic>;
type Rule<T> = fn(&mut Parser<'_>) -> Result<T, ParserError>;

impl Reader<'_> {
    /// A query, or a write: the parser takes INSERT, UPDATE, DELETE and MERGE as a query's body.
    pub fn query(&mut self, tokens: Vec<Tok>) -> Fallible<Box<Query>> {
        self.parse(tokens, |parser| parser.parse_query())
    }

    pub fn expr(&mut self, tokens: &[Tok]) -> Fallible<Box<Expr>> {
        self.parse(tokens.to_vec(), |parser| parser.parse_expr().map(Box::new))
    }

    fn parse<T>(&mut self, tokens: Vec<Tok>, rule: Rule<T>) -> Fallible<T> {
        let span = tokens.bytes();
        if Marker::from_token(tokens.back(1)) == Some(Marker::Foreign) {
            return Err(not_followed(span));
        }
        let stack = STACK_PER_JOIN * check_nesting(&tokens)?;
        let tokens =
            rewrite(Stream::new(tokens, self.sql, &mut self.pairings), self.dialect.rewrite);
        stacker::maybe_grow(stack, 2 * stack, || {
            self.run(tokens, rule, span).map_err(|error| self.innermost_error(span, error))
        })
    }

    fn run<T>(&self, tokens: Vec<Tok>, rule: Rule<T>, span: Span) -> Fallible<T> {
        let mut parser = Parser::new(&self.dialect.grammar)
            .with_recursion_limit(4 * DEEPEST_NESTING)
            .with_tokens_with_locations(tokens);
        let tree = rule(&mut parser).and_then(|tree| match parser.peek_token_ref() {
            end if *end == Token::EOF => Ok(tree),
            other => parser.expected_ref("the end of the statement", other),
        });
        tree.map_err(|error| self.error(error, span))
    }

    /// The parser backs out of a subquery that it cannot read, and fails somewhere else. The cause
    /// is in the innermost subquery that fails on its own.
    fn innermost_error(&mut self, span: Span, outermost: SqlDiagnostic) -> SqlDiagnostic {
        let tokens = lex(self.sql, span, self.dialect).0;
        let tokens =
            rewrite(Stream::new(tokens, self.sql, &mut self.pairings), self.dialect.rewrite);
        let (mut error, mut within, mut position) = (outermost, &tokens[..], 0);
        // Each level is parsed again with all that is in it, so the search gives up in the end.
        let mut parsed = 0;
        while position < within.len() && parsed < MOST_TOKENS {
            position += 1;
            if within[position - 1] == Token::LParen
                && within.at(position).is_keyword("SELECT WITH")
            {
                let subquery = within.inside(position - 1);
                parsed += subquery.len();
                match self.run(subquery.to_vec(), |parser| parser.parse_query(), subquery.bytes()) {
                    Ok(_) => position += subquery.len(),
                    Err(inner) => (error, within, position) = (inner, subquery, 0),
                }
            }
        }
        error
    }

    fn error(&self, error: ParserError, within: Span) -> SqlDiagnostic {
        let (ParserError::ParserError(text) | ParserError::TokenizerError(text)) = error else {
            return too_deep(within);
        };
        let (message, column) = text.rsplit_once(" at Line: 1, Column: ").unwrap_or((&text, ""));
        let start = column.parse::<usize>().map_or(within.end as usize, |column| column - 1);
        let rest = self.sql.get(start..).unwrap_or_default();
        let length = rest.find(|letter: char| !letter.is_alphanumeric() && letter != '_');
        let plain =
            message.replace(MARK, "").replace("Expected: ", "").replace("Expected an", "an");
        let message = match plain.split_once(", found: ") {
            Some((wanted, found)) => mismatch(wanted, Some(found).filter(|&it| it != "EOF")),
            // This one has a token as Rust would print it.
            None if message.starts_with("No infix parser") => {
                "this operator is not supported here".into()
            }
            None => message.to_owned(),
        };
        let span = Span::new(start, start + length.unwrap_or(rest.len()).max(1));
        SqlDiagnostic::syntax_error(format!("{message} (read as {})", self.dialect.id), span)
    }
}

pub(super) fn not_followed(span: Span) -> SqlDiagnostic {
    SqlDiagnostic::new(
        DiagnosticCode::NotSql,
        "lineage cannot follow what this statement does with its tables",
        span,
    )
}

pub(super) fn expected(wanted: &str, tokens: &[Tok], position: usize) -> SqlDiagnostic {
    let found = tokens.get(position);
    let message = mismatch(wanted, found.map(ToString::to_string).as_deref());
    SqlDiagnostic::syntax_error(message, found.unwrap_or(tokens.back(1)).bytes())
}

fn mismatch(wanted: &str, found: Option<&str>) -> String {
    let wanted = if wanted.len() == 1 { format!("`{wanted}`") } else { wanted.to_owned() };
    match found {
        Some(found) => format!("expected {wanted}, found `{}`", text::one_line(found, 40)),
        None => format!("expected {wanted}, but the statement ends"),
    }
}
