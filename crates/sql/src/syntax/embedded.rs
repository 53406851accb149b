//! SQL within a string: the body of a routine, or constant text that a statement runs.

use lineage_core::{Span, text};
use rustc_hash::FxHashMap;
use sqlparser::tokenizer::Token;

use super::create::MODIFIERS;
use super::lex::{garbled_name, refine, unrefined};
use super::parse::Reader;
use super::procedural::subqueries;
use super::statement::count_words;
use super::token::{Tok, TokenExt, TokensExt};
use crate::Name;

/// A statement that runs some strings as SQL.
pub(super) struct Embedded {
    /// How many of its tokens come before the strings. Alone, those open a block.
    pub header: usize,
    /// The tokens of each script that it may run.
    pub scripts: Vec<(Vec<Tok>, Option<Unescaped>)>,
}

/// Text that is not written as it reads: its offset, and how it reads, byte for byte.
pub(crate) type Unescaped = (u32, String);

/// The strings that each variable may hold. One that is ever given anything else has `None`.
#[derive(Default)]
pub(super) struct Constants(FxHashMap<Name, Option<Held>>);

#[derive(Default)]
struct Held {
    values: Vec<Vec<Tok>>,
    /// The next assignment takes the place of these.
    has_run: bool,
}

impl Constants {
    /// Takes note of a statement that gives these variables a value.
    pub fn assign(&mut self, names: &[sqlparser::ast::Ident], statement: &[Tok]) {
        let sign = statement.scan(0, |at| {
            matches!(statement[at].token, Token::Eq | Token::Assignment)
                || statement[at].is("DEFAULT")
        });
        let is_declaration = sign == statement.len() && !statement.iter().any(|it| it.is("INTO"));
        let value = statement.rest(sign + 1);
        let is_constant = names.len() == 1
            && !value.is_empty()
            && constant_length(value) == value.len()
            && *statement[..sign].back(1) != Token::Plus;
        for name in names.iter().filter(|_| !is_declaration) {
            match self.0.entry(Name::new(&name.value)).or_insert(Some(Held::default())) {
                Some(held) if is_constant => {
                    held.values.truncate(if std::mem::take(&mut held.has_run) {
                        0
                    } else {
                        usize::MAX
                    });
                    held.values.push(value.to_vec());
                }
                held => *held = None,
            }
        }
    }

    pub fn forget(&mut self, names: &[sqlparser::ast::Ident]) {
        self.0.extend(names.iter().map(|it| (Name::new(&it.value), None)));
    }

    fn run(&mut self, name: &str) -> Option<Vec<Vec<Tok>>> {
        let held = self.0.get_mut(&Name::new(name))?.as_mut()?;
        held.has_run = true;
        Some(held.values.clone())
    }
}

/// How many tokens make up `'a' || 'b'`.
fn constant_length(tokens: &[Tok]) -> usize {
    let is_next = |at: &usize| {
        tokens.at(*at).is_string()
            && (*at == 0 || matches!(tokens[at - 1].token, Token::StringConcat | Token::Plus))
    };
    (0..).step_by(2).take_while(is_next).last().map_or(0, |at| at + 1)
}

/// The text of a string's inside, with each escape made a blank, so that every byte keeps its place.
fn unescaped(inside: &str) -> String {
    let (mut plain, mut is_in_string) = (inside.as_bytes().to_vec(), false);
    let mut at = 0;
    while let Some(pair) = plain.get_mut(at..at + 2) {
        match pair {
            [b'\'' | b'\\', b'\''] => {
                pair.copy_from_slice(if is_in_string { b"' " } else { b" '" });
                // The blank would part a string from its prefix.
                if !is_in_string
                    && matches!(plain[..at], [.., before, b'N' | b'n'] if !before.is_ascii_alphanumeric() && before != b'_')
                {
                    plain[at - 1] = b' ';
                }
                is_in_string = !is_in_string;
            }
            [b'\\', b'n' | b't' | b'r'] if !is_in_string => pair.copy_from_slice(b" \n"),
            _ => {
                at += 1;
                continue;
            }
        }
        at += 2;
    }
    String::from_utf8(plain).unwrap_or_default()
}

impl Reader<'_> {
    /// The tokens within one string, or within several that are joined.
    fn within(&self, strings: &[Tok]) -> Option<(Vec<Tok>, Option<Unescaped>)> {
        let (mut plain, start) =
            (String::new(), inside(strings.first()?, self.sql)?.start as usize);
        for string in strings.iter().step_by(2) {
            let span = inside(string, self.sql)?;
            // Two strings may divide a word, which a blank between them would cut.
            let is_word_end = |it: char| it.is_alphanumeric() || it == '_' || it == '.';
            (!(plain.ends_with(is_word_end) && span.of(self.sql).starts_with(is_word_end)))
                .then_some(())?;
            plain.extend(std::iter::repeat_n(' ', span.start as usize - start - plain.len()));
            plain += span.of(self.sql);
        }
        let is_escaped = strings.len() > 1 || strings[0].string() != Some(&plain);
        let plain = text::with_line_feeds(if is_escaped { unescaped(&plain) } else { plain });
        let (mut tokens, error) = unrefined(&plain, start, self.dialect);
        refine(&mut tokens, self.sql, self.dialect);
        error
            .or_else(|| garbled_name(&tokens))
            .is_none()
            .then(|| (tokens, is_escaped.then_some((start as u32, plain))))
    }

    /// The tokens within a string, which is where some dialects keep a function's body.
    pub fn unquote(&self, string: &Tok) -> Option<Vec<Tok>> {
        let (mut tokens, _) = self.within(std::slice::from_ref(string))?;
        tokens.pop_if(|last| *last == Token::SemiColon);
        Some(tokens)
    }

    pub fn embedded(&self, tokens: &[Tok], constants: &mut Constants) -> Option<Embedded> {
        let starts_statement =
            |at: usize| at == 0 || tokens[at - 1].is("THEN ELSE BEGIN LOOP DO REPEAT AS");
        let may_run = !tokens.at(0).is("SELECT WITH INSERT UPDATE MERGE DELETE");
        let verb = may_run
            .then(|| tokens.scan(0, |at| tokens[at].is("EXECUTE EXEC") && starts_statement(at)))?;
        let (header, strings) = match self.body_of_routine(tokens) {
            Some(body) => {
                (if tokens[0].is("DO") { 1 } else { body }, vec![vec![tokens[body].clone()]])
            }
            None => {
                let header = verb
                    + 1
                    + usize::from(tokens.get(verb).and(Some(tokens.at(verb + 1)))?.is("IMMEDIATE"));
                let mut target = tokens.rest(header);
                if target[..target.after_path(0)].back(1).is("sp_executesql") {
                    target = target.rest(target.after_path(0));
                } else if *target.at(0) == Token::LParen && target.after_group(0) == target.len() {
                    target = target.inside(0);
                }
                target = target.rest(usize::from(*target.at(0) == Token::Colon));
                let length = constant_length(target).max(1);
                (matches!(target.at(length).token, Token::EOF | Token::Comma)
                    || (target.at(length).is("USING") && subqueries(target).is_empty()))
                .then_some(())?;
                match &target.first()?.token {
                    Token::Word(name) => (header, constants.run(&name.value)?),
                    Token::Placeholder(name) => {
                        (header, constants.run(name.trim_start_matches(['$', ':']))?)
                    }
                    _ => (header, vec![target[..length].to_vec()]),
                }
            }
        };
        Some(Embedded {
            header,
            scripts: strings.iter().map(|it| self.within(it)).collect::<Option<_>>()?,
        })
    }

    /// The position of the string that is the body of a DO, a procedure, or a function that gives nothing or writes.
    fn body_of_routine(&self, tokens: &[Tok]) -> Option<usize> {
        let after = |word: &str| tokens.at(tokens.scan(0, |at| tokens[at].is(word)) + 1);
        let kind = tokens.at(1 + count_words(tokens.rest(1), MODIFIERS));
        let writes = || {
            let body = after("AS").string().unwrap_or_default().to_lowercase();
            let words = Vec::from_iter(body.split_whitespace());
            let is_write = |it: &[&str]| {
                matches!(
                    it,
                    ["insert" | "merge", "into", _] | ["delete", "from", _] | ["update", _, "set"]
                )
            };
            after("LANGUAGE").is("plpgsql")
                && !after("RETURNS").is("trigger")
                && words.windows(3).any(is_write)
        };
        let is_routine = tokens.at(0).is("CREATE")
            && (kind.is("PROCEDURE")
                || (kind.is("FUNCTION") && (after("RETURNS").is("void") || writes())));
        (self.dialect.statements.bodies_are_strings && (is_routine || tokens.at(0).is("DO")))
            .then_some(())?;
        let language = after("LANGUAGE").string().or(after("LANGUAGE").word()).unwrap_or("sql");
        crate::name::is_among(language, "sql plpgsql").then_some(())?;
        let body = tokens.scan(1, |at| {
            tokens[at].is_string()
                && (tokens[at - 1].is("AS") || (!is_routine && !tokens[at - 1].is("LANGUAGE")))
        });
        (body < tokens.len()).then_some(body)
    }
}

/// A string without its quotes.
fn inside(string: &Tok, sql: &str) -> Option<Span> {
    let (span, text) = (string.bytes(), string.bytes().of(sql));
    let prefix = text.find(['\'', '"', '$']).filter(|_| string.is_string())?;
    let quote = match &string.token {
        Token::DollarQuotedString(quoted) => quoted.tag.as_ref().map_or(0, String::len) + 2,
        Token::TripleSingleQuotedString(_)
        | Token::TripleDoubleQuotedString(_)
        | Token::TripleSingleQuotedRawStringLiteral(_)
        | Token::TripleDoubleQuotedRawStringLiteral(_) => 3,
        _ => 1,
    };
    Some(Span {
        start: span.start + (prefix + quote) as u32,
        end: span.end.saturating_sub(quote as u32),
    })
}
