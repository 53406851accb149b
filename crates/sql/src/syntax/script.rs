//! Splits a script into statements, with those that it runs from strings.

use lineage_core::{DiagnosticCode, Span, text};
use rustc_hash::FxHashMap;
use sqlparser::tokenizer::Token;

use super::batches::Batches;
use super::control::Block;
use super::desugar::desugar;
use super::embedded::{Constants, Embedded, Unescaped};
use super::lex::garbled_name;
use super::parse::Reader;
use super::procedural::assigned_statement;
use super::rewrite::stream::{Pairing, fill};
use super::size::{self, MANY_TOKENS, MOST_TOKENS};
use super::token::{Tok, TokenExt, TokensExt};
use super::{Action, Effects, Marker, Segments, Statement, Subject};
use crate::capabilities::{Blocks, Capabilities};
use crate::{SqlDiagnostic, large_sql};

/// Enough tokens to say what a statement makes or changes.
const HEADER_TOKENS: usize = 64;
/// How often SQL may be within a string within a string.
const DEEPEST_STRING: usize = 4;
/// In tokens. SQL that is joined from more strings than this is unknown.
const LONGEST_CONSTANT: usize = 512;

#[derive(Default)]
pub(crate) struct Script {
    pub statements: Vec<Statement>,
    pub effects: Vec<Effects>,
    pub segments: Segments,
    /// BY NAME and CORRESPONDING, by the offset of the first keyword of the right operand.
    pub pairings: FxHashMap<u32, Pairing>,
    /// The strings that it runs, where those have escapes.
    pub unescaped: Vec<Unescaped>,
}

type Reading<'a> = &'a mut dyn FnMut(&Script);

/// If there is an `each`, it is lent one statement or routine at a time, so that only its trees are
/// in memory. What it has not been lent is given back.
pub(super) fn parse(
    sql: &str,
    dialect: &Capabilities,
    follows_code: bool,
    mut each: Option<Reading>,
) -> Script {
    let reader = Reader {
        sql,
        dialect,
        pairings: Default::default(),
        follows_code,
        is_in_block: false,
        is_declaring: false,
    };
    let (statements, effects, segments, blocks, routine, weight, constants, unescaped) =
        Default::default();
    let is_garbled = text::garbled_places(sql).next().is_some();
    let mut splitter = Splitter {
        reader,
        statements,
        effects,
        segments,
        blocks,
        routine,
        weight,
        is_garbled,
        constants,
        unescaped,
    };
    let (mut batches, mut start) = (Batches::new(sql, Span::new(0, sql.len()), dialect), 0);
    while let Some((tokens, mut unreadable)) = batches.next() {
        let end = unreadable.as_ref().map_or(batches.offset(), |it| it.span.start as usize);
        let tokens = (dialect.statements.divide)(
            tokens,
            sql,
            Span::new(std::mem::replace(&mut start, end), end),
        );
        let mut chunks = split_at_semicolons(tokens).into_iter().peekable();
        while let Some(chunk) = chunks.next() {
            splitter.add_with_strings(
                chunk,
                unreadable.take_if(|_| chunks.peek().is_none()),
                DEEPEST_STRING,
            );
            if let Some(read) = each.as_mut().filter(|_| splitter.routine.is_none()) {
                read(&splitter.take());
            }
        }
    }
    if dialect.statements.blocks == Blocks::Batches {
        splitter.close_blocks(0, sql.len() as u32);
    }
    splitter.take()
}

fn split_at_semicolons(mut tokens: Vec<Tok>) -> Vec<Vec<Tok>> {
    let mut chunks = Vec::new();
    while let Some(semicolon) = tokens.iter().rposition(|it| matches!(it.token, Token::SemiColon)) {
        chunks.push(tokens.split_off(semicolon + 1));
        tokens.pop();
    }
    chunks.push(tokens);
    chunks.into_iter().rev().flat_map(super::unended::divided).collect()
}

/// The first Jinja tag, and whether it is one for certain: `{{` can also open a DuckDB struct.
fn find_jinja(tokens: &[Tok], sql: &str) -> Option<(SqlDiagnostic, bool)> {
    tokens.iter().find_map(|token| {
        let start = token.bytes().start as usize;
        let (start, is_certain) = match &token.token {
            Token::LBrace if sql.get(start + 1..)?.starts_with(['{', '%', '#']) => (start, false),
            Token::Word(word) if word.quote_style.is_some() => {
                (start + token.bytes().of(sql).find("{{")?, true)
            }
            _ => return None,
        };
        let message = "this is a Jinja template, not SQL; compile it first, as with `dbt compile`";
        let span = Span::new(start, start + 2);
        Some((SqlDiagnostic::new(DiagnosticCode::UnrenderedJinja, message, span), is_certain))
    })
}

pub(super) struct Splitter<'a> {
    pub reader: Reader<'a>,
    pub statements: Vec<Statement>,
    /// Those that are open.
    pub blocks: Vec<Block>,
    constants: Constants,
    unescaped: Vec<Unescaped>,
    effects: Vec<Effects>,
    /// The routine whose body goes on past a semicolon.
    routine: Option<OpenRoutine>,
    segments: Segments,
    /// What the statements in hand count as, in tokens.
    weight: usize,
    /// The script has invalid bytes somewhere.
    is_garbled: bool,
}

struct OpenRoutine {
    /// How many blocks are around it.
    depth: usize,
    /// False while Snowflake's declarations come before its BEGIN.
    has_begun: bool,
}

impl Splitter<'_> {
    fn take(&mut self) -> Script {
        use std::mem::take;
        self.weight = 0;
        Script {
            statements: take(&mut self.statements),
            effects: take(&mut self.effects),
            segments: take(&mut self.segments),
            pairings: take(&mut self.reader.pairings),
            unescaped: take(&mut self.unescaped),
        }
    }

    /// Adds the SQL in a statement's strings as a block in its place, to so many `levels`.
    fn add_with_strings(
        &mut self,
        mut chunk: Vec<Tok>,
        cut_short: Option<SqlDiagnostic>,
        levels: usize,
    ) {
        let (end, reader) = (chunk.bytes().end, &self.reader);
        if Marker::from_token(chunk.at(0)) == Some(Marker::Go) {
            return self.close_blocks(0, end);
        }
        let may_run = reader.follows_code && cut_short.is_none() && levels > 0;
        let begins = usize::from(chunk.at(0).is("BEGIN"));
        if let Some(statement) = may_run.then(|| assigned_statement(chunk.rest(begins))).flatten() {
            chunk.splice(begins.., statement);
        }
        let Some(Embedded { header, scripts }) =
            may_run.then(|| reader.embedded(&chunk, &mut self.constants)).flatten()
        else {
            return self.add(chunk, cut_short);
        };
        chunk.truncate(header);
        self.add(chunk, None);
        let depth = self.blocks.len().saturating_sub(1);
        for (tokens, unescaped) in scripts {
            // The places of strings within such a string would not be those of their text.
            let (levels, span) = (if unescaped.is_some() { 0 } else { levels - 1 }, tokens.bytes());
            self.unescaped.extend(unescaped);
            for chunk in split_at_semicolons((self.reader.dialect.statements.divide)(
                tokens,
                self.reader.sql,
                span,
            )) {
                self.add_with_strings(chunk, None, levels);
            }
        }
        self.close_blocks(depth, end);
    }

    /// Ends blocks until `depth` are left. Each END has an empty span.
    fn close_blocks(&mut self, depth: usize, offset: u32) {
        for _ in depth..self.blocks.len() {
            self.add(fill("END", [], offset), None);
        }
        self.reader.is_declaring = false;
    }

    /// Takes the tokens up to a semicolon, or up to the error that they were `cut_short` by.
    fn add(&mut self, mut chunk: Vec<Tok>, cut_short: Option<SqlDiagnostic>) {
        let (sql, weight) = (self.reader.sql, self.weight + size::weight(&chunk));
        if weight > MOST_TOKENS {
            return self.refuse(chunk, cut_short.is_some());
        } else if weight > MANY_TOKENS {
            large_sql::lock();
        }
        self.weight = weight;
        self.segments.add(&chunk);
        let garbled = self.is_garbled.then(|| garbled_name(&chunk)).flatten();
        let cause = garbled.map(|error| (error, true)).or_else(|| find_jinja(&chunk, sql));
        let (first, depth) = (self.statements.len(), self.blocks.len());
        let control = self.control_flow(&chunk);
        let opens_routine = self.statements[first..]
            .iter()
            .any(|it| matches!(it.action, Ok(Action::Parameters { .. })));
        let is_variable = self.reader.is_declaring
            || (self.reader.is_in_block
                && matches!(
                    chunk.at(control + 1).token,
                    Token::Eq | Token::Period | Token::LBracket
                ));
        self.note_effects(&chunk, (control, is_variable), depth, opens_routine);
        // Text that cannot even be split into tokens may do anything.
        if cut_short.is_some() && chunk.is_empty() {
            self.effects.push(Effects::unknown(Span::new(sql.len(), sql.len())));
        }
        chunk.drain(..control);
        if !chunk.is_empty() || cut_short.is_some() {
            let mut span = chunk.bytes();
            span.end = if cut_short.is_some() { sql.len() as u32 } else { span.end };
            for tokens in desugar(chunk, self.reader.dialect) {
                let may_be_constant = self.reader.follows_code
                    && tokens.len() <= LONGEST_CONSTANT
                    && !tokens.at(0).is("SELECT WITH CREATE INSERT");
                let written = may_be_constant.then(|| tokens.clone());
                let (subject, action) = self.reader.statement(tokens);
                match (&subject, written) {
                    (Some(Subject::Variables(names)), Some(tokens)) => {
                        self.constants.assign(names, &tokens)
                    }
                    (Some(Subject::Variables(names)), None) => self.constants.forget(names),
                    _ => {}
                }
                let action = cut_short.clone().map_or(action, Err);
                self.statements.push(Statement { span, subject, action });
            }
        }
        if let Some((error, is_certain)) = cause {
            let statements = self.statements[first..].iter_mut();
            for statement in statements.filter(|statement| is_certain || statement.action.is_err())
            {
                statement.action = Err(error.clone());
            }
        }
    }

    /// Keeps only what a statement makes and calls, since there is no room for its tree.
    fn refuse(&mut self, mut chunk: Vec<Tok>, is_cut_short: bool) {
        let mut span = chunk.bytes();
        span.end = if is_cut_short { self.reader.sql.len() as u32 } else { span.end };
        self.note_effects(&chunk, (0, false), self.blocks.len(), false);
        if let Some(effects) = self.effects.last_mut() {
            // The tokens past the limit were not kept, and may call anything.
            effects.survey.is_dynamic |= chunk.len() > MOST_TOKENS;
            effects.wrapper = None;
        }
        let action = Err(size::too_many_tokens(chunk.at(0).bytes()));
        chunk.truncate(HEADER_TOKENS);
        let (subject, _) = self.reader.statement(chunk);
        self.statements.push(Statement { span, subject, action });
    }

    /// `depth` is how many blocks were open before the chunk.
    fn note_effects(
        &mut self,
        chunk: &[Tok],
        (control, is_variable): (usize, bool),
        depth: usize,
        opens_routine: bool,
    ) {
        if self.routine.is_none() && !chunk.is_empty() {
            self.effects.push(Effects { span: chunk.bytes(), ..Effects::default() });
        }
        let Some(effects) = self.effects.last_mut().filter(|_| !chunk.is_empty()) else { return };
        effects.add(chunk, control, is_variable, self.reader.dialect);
        let is_whole = self.reader.dialect.statements.blocks == Blocks::Batches;
        if self.routine.is_none() && effects.routine().is_some() && (opens_routine || !is_whole) {
            let word = chunk.at(chunk.scan(0, |at| chunk[at].is("BEGIN DECLARE")));
            let has_begun = opens_routine || word.is("BEGIN");
            // The block of a procedure has been opened with its header.
            self.blocks.extend((has_begun && control == 0).then_some(Block::Plain));
            self.routine =
                (has_begun || word.word().is_some()).then_some(OpenRoutine { depth, has_begun });
        }
        let open = self.blocks.len();
        self.routine.take_if(|routine| {
            routine.has_begun |= open > routine.depth;
            routine.has_begun && open <= routine.depth
        });
    }
}
