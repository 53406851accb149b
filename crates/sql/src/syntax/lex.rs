//! Text to tokens with byte spans, and without white space.

use lineage_core::{Span, text};
use sqlparser::keywords::Keyword;
use sqlparser::tokenizer::{Location, Token, Tokenizer};

use super::grammar::Grammar;
use super::size::WINDOW;
use super::token::{Tok, TokenExt, TokensExt, parser_span, token_at};
use super::{keywords, plain_lex};
use crate::SqlDiagnostic;
use crate::capabilities::{Capabilities, UnquotedPaths};

/// The tokens as far as they can be read, and what stopped that.
pub(super) type Lexed = (Vec<Tok>, Option<SqlDiagnostic>);

/// `text` starts at `base` in its script, and has no lone carriage return.
pub(super) fn unrefined(text: &str, base: usize, dialect: &Capabilities) -> Lexed {
    let plain = plain_lex::lex(text, base, &dialect.grammar).map(|tokens| (tokens, None));
    plain.unwrap_or_else(|| by_parser(text, base, &dialect.grammar))
}

/// The first name that has invalid bytes in it.
pub(super) fn garbled_name(tokens: &[Tok]) -> Option<SqlDiagnostic> {
    let is_garbled =
        |it: &&Tok| matches!(&it.token, Token::Word(word) if word.value.contains(text::is_garbled));
    let name = tokens.iter().find(is_garbled)?;
    Some(SqlDiagnostic::syntax_error(text::GARBLED_NAME, name.bytes()))
}

/// Applies what can be told only from a token's neighbours within whole statements.
pub(super) fn refine(tokens: &mut Vec<Tok>, sql: &str, dialect: &Capabilities) {
    if dialect.lexing.client_commands {
        drop_client_commands(tokens, sql);
    }
    keywords::clear_names(tokens, dialect);
    if dialect.lexing.unquoted_paths != UnquotedPaths::None {
        join_table_paths(tokens, sql, dialect.lexing.unquoted_paths);
    }
}

pub(super) fn by_parser(text: &str, base: usize, dialect: &Grammar) -> Lexed {
    let mut cursor = Cursor { text, offset: 0, at: Location::new(1, 1) };
    let mut tokens = Vec::with_capacity(text.len().min(WINDOW) / 3);
    let outcome = Tokenizer::new(dialect, text).tokenize_with_location_into_buf(&mut tokens);
    tokens.retain_mut(|token| {
        let keep = !matches!(token.token, Token::Whitespace(_) | Token::CopyData { .. });
        if keep {
            let (start, end) = (cursor.seek(token.span.start), cursor.seek(token.span.end));
            token.span = parser_span(Span::new(base + start, base + end));
        }
        keep
    });
    let error = outcome.err().map(|error| {
        let start = base + cursor.seek(error.location);
        SqlDiagnostic::syntax_error(error.message, Span::new(start, start + 1))
    });
    (tokens, error)
}

/// psql's `\set x 1` and the like last to the end of their line. `\g` and its kin end a statement,
/// and `\copy` is a COPY.
fn drop_client_commands(tokens: &mut Vec<Tok>, sql: &str) {
    let (mut command_end, mut ends) = (0, Vec::new());
    tokens.retain_mut(|token| {
        let start = token.bytes().start as usize;
        if *token == Token::Backslash {
            command_end =
                sql[start..].find(['\n', '\r']).map_or(sql.len(), |length| start + length);
            let is_copy =
                sql.get(start..start + 6).is_some_and(|it| it.eq_ignore_ascii_case("\\copy "));
            if is_copy {
                ends.push(std::mem::take(&mut command_end));
            }
            if is_copy || ["\\g", "\\crosstabview"].iter().any(|it| sql[start..].starts_with(it)) {
                token.token = Token::SemiColon;
                return true;
            }
        }
        start >= command_end
    });
    for end in ends {
        let position = tokens.partition_point(|it| (it.bytes().start as usize) < end);
        tokens.insert(position, super::token::token_at(Token::SemiColon, Span::new(end, end)));
    }
}

/// Turns lines and characters into bytes, going forwards only.
struct Cursor<'a> {
    text: &'a str,
    offset: usize,
    at: Location,
}

impl Cursor<'_> {
    fn seek(&mut self, target: Location) -> usize {
        let mut letters = self.text[self.offset..].chars();
        while self.at < target
            && let Some(letter) = letters.next()
        {
            self.offset += letter.len_utf8();
            self.at = match letter {
                '\n' => Location::new(self.at.line + 1, 1),
                _ => Location::new(self.at.line, self.at.column + 1),
            };
        }
        self.offset
    }
}

/// Makes one quoted name of `my-project.d.2020_t`, `d.events_*` and `@stage/a/b.csv`, which only
/// the absence of spaces holds together.
fn join_table_paths(tokens: &mut Vec<Tok>, sql: &str, paths: UnquotedPaths) {
    // For each open bracket: whether it holds a statement, and whether that is in its FROM.
    let mut levels = vec![(true, false)];
    let (mut read, mut kept) = (0, 0);
    while read < tokens.len() {
        let Some((in_statement, in_from)) = levels.last_mut() else { break };
        let before = &tokens[..kept];
        let names_table = match before.back(1).keyword() {
            Keyword::FROM => *in_from,
            Keyword::ON => before.back(3).is("POLICY"),
            Keyword::JOIN | Keyword::INTO | Keyword::TABLE | Keyword::VIEW => true,
            Keyword::UPDATE | Keyword::MERGE | Keyword::INSERT | Keyword::DELETE => true,
            Keyword::USING | Keyword::EXISTS | Keyword::FUNCTION | Keyword::CLONE => true,
            _ => *in_from && *before.back(1) == Token::Comma,
        };
        let length = if names_table { path_length(&tokens[read..], paths) } else { 1 };
        if length > 1 {
            let span = tokens[read..read + length].bytes();
            read += length - 1;
            let quote = if paths == UnquotedPaths::Dashed { '`' } else { '"' };
            let name = Token::make_word(&span.of(sql).replace('`', ""), Some(quote));
            tokens[read] = token_at(name, span);
        }
        match tokens[read].keyword() {
            Keyword::SELECT => (*in_statement, *in_from) = (true, false),
            Keyword::FROM if !tokens[..kept].back(1).is("DISTINCT") => {
                *in_statement |= *tokens[..kept].back(1) == Token::LParen;
                *in_from = *in_statement;
            }
            Keyword::WHERE | Keyword::GROUP | Keyword::ORDER | Keyword::WINDOW => *in_from = false,
            _ => match tokens[read].token {
                Token::SemiColon | Token::VerticalBarRightAngleBracket => *in_from = false,
                _ if tokens[read].nesting() > 0 => levels.push((false, false)),
                _ if tokens[read].nesting() < 0 && levels.len() > 1 => drop(levels.pop()),
                _ => {}
            },
        }
        tokens.swap(kept, read);
        (read, kept) = (read + 1, kept + 1);
    }
    tokens.truncate(kept);
}

/// How many tokens make up a name that the parser would not take as one; otherwise 1.
fn path_length(tokens: &[Tok], paths: UnquotedPaths) -> usize {
    let is_stage = paths == UnquotedPaths::Stages;
    if !matches!((&tokens[0].token, is_stage), (Token::AtSign, true) | (Token::Word(_), false)) {
        return 1;
    }
    let continues = |pair: &&[Tok]| {
        pair[0].bytes().end == pair[1].bytes().start
            && match pair[1].token {
                Token::Word(_) => pair[0].ident().is_none(),
                Token::Number(..) | Token::Period | Token::Minus | Token::Mul | Token::Colon => {
                    true
                }
                Token::Div | Token::Mod | Token::Tilde | Token::Eq => is_stage,
                _ => false,
            }
    };
    let length = 1 + tokens.windows(2).take_while(continues).count();
    let is_plain = |token: &Tok| matches!(token.token, Token::Word(_) | Token::Period);
    if tokens[..length].iter().all(is_plain) { 1 } else { length }
}
