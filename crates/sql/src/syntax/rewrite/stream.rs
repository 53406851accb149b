//! The tokens that a rewrite rule looks at and changes.

use lineage_core::Span;
use rustc_hash::FxHashMap;
use sqlparser::ast::Ident;
use sqlparser::keywords::Keyword as K;
use sqlparser::tokenizer::Token;

use crate::syntax::marker::MARK;
use crate::syntax::token::{END, PIPE, Tok, TokenExt, TokensExt, token_at};

const BEFORE_VALUES: &str = "SELECT DISTINCT ALL AS FROM JOIN ON WHERE HAVING BY AND OR NOT IS IN LIKE \
    ILIKE BETWEEN CASE WHEN THEN ELSE SET LIMIT OFFSET";

/// How a set operation pairs columns by name.
pub(crate) struct Pairing {
    pub kind: PairingKind,
    /// The result's columns, if they are listed.
    pub columns: Option<Vec<Ident>>,
}

/// Which columns the result has.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum PairingKind {
    /// Both sides must have the same ones.
    Strict,
    Shared,
    Left,
    All,
}

/// Where the next token stands within its brackets.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Place {
    /// A query could start here: at the very start, after CTEs or after a set operator.
    QueryStart,
    Ctes,
    SelectList,
    From,
    OtherClause,
    /// These brackets hold no query.
    Arguments,
}

#[derive(Clone, Copy)]
pub(crate) struct Level {
    /// Where its bracket is among the tokens that are done.
    pub opener: Option<usize>,
    pub place: Place,
}

pub(crate) struct Stream<'a> {
    pub sql: &'a str,
    pub pairings: &'a mut FxHashMap<u32, Pairing>,
    /// The tokens from `next` on are ahead. Those before it are room to put some back.
    pub tokens: Vec<Tok>,
    pub next: usize,
    pub done: Vec<Tok>,
    pub level: Level,
    outer: Vec<Level>,
    /// The offset that new tokens are given.
    pub here: u32,
}

impl<'a> Stream<'a> {
    pub fn new(tokens: Vec<Tok>, sql: &'a str, pairings: &'a mut FxHashMap<u32, Pairing>) -> Self {
        let done = Vec::with_capacity(tokens.len() + 16);
        let level = Level { opener: None, place: Place::QueryStart };
        Self { sql, pairings, tokens, next: 0, done, level, outer: Vec::new(), here: 0 }
    }

    pub fn ahead(&self) -> &[Tok] {
        self.tokens.rest(self.next)
    }

    pub fn peek(&self, places: usize) -> &Tok {
        self.tokens.at(self.next + places)
    }

    pub fn previous(&self) -> &Tok {
        self.done.back(1)
    }

    /// The token before the innermost open bracket: a function's name, if it is a call.
    pub fn before_bracket(&self) -> &Tok {
        self.level.opener.map_or(&END, |opener| self.done[..opener].back(1))
    }

    /// Whether the next token is in brackets that are not, or not yet, a query.
    pub fn is_in_arguments(&self) -> bool {
        matches!(self.level.place, Place::QueryStart | Place::Arguments)
    }

    pub fn is_in_call(&self, functions: &str) -> bool {
        self.is_in_arguments() && self.before_bracket().is(functions)
    }

    pub fn starts_argument(&self) -> bool {
        self.is_in_arguments()
            && matches!(self.previous().token, Token::LParen | Token::Comma | Token::RArrow)
    }

    /// Whether there is no space before the next token.
    pub fn touches_previous(&self) -> bool {
        self.previous().bytes().end == self.here && !self.done.is_empty()
    }

    pub fn starts_table(&self) -> bool {
        self.level.place == Place::From
            && (*self.previous() == Token::Comma || self.previous().is_keyword("FROM JOIN"))
    }

    /// Whether a name, a literal or a closing bracket comes before the next token.
    pub fn follows_value(&self) -> bool {
        let previous = self.previous();
        match &previous.token {
            Token::Word(word) => word.keyword == K::NoKeyword || !previous.is(BEFORE_VALUES),
            _ => {
                previous.nesting() < 0
                    || previous.is_string()
                    || matches!(previous.token, Token::Number(..))
            }
        }
    }

    pub fn take(&mut self, count: usize) -> Vec<Tok> {
        let taken = self.next..self.tokens.len().min(self.next + count);
        self.next = taken.end;
        self.tokens[taken].iter_mut().map(|token| std::mem::replace(token, END.clone())).collect()
    }

    /// Takes the group that is next, and gives what is inside its brackets.
    pub fn take_inside(&mut self) -> Vec<Tok> {
        let length = self.ahead().inside(0).len();
        self.skip(1);
        let inside = self.take(length);
        // A bracket that never closes must still be an error.
        if self.ahead().is_empty() {
            self.put_back(vec![token_at(Token::LParen, Span { start: self.here, end: self.here })]);
        } else {
            self.skip(1);
        }
        inside
    }

    pub fn skip(&mut self, count: usize) -> bool {
        self.next = self.tokens.len().min(self.next + count);
        true
    }

    /// Leaves the next tokens as they are.
    pub fn pass(&mut self, count: usize) -> bool {
        for _ in 0..count.min(self.ahead().len()) {
            let end = Tok::new(Token::EOF, END.span);
            let token = std::mem::replace(&mut self.tokens[self.next], end);
            self.next += 1;
            self.follow(&token);
            self.done.push(token);
        }
        true
    }

    fn follow(&mut self, token: &Tok) {
        if token.nesting() > 0 {
            let place = if *token == Token::LParen { Place::QueryStart } else { Place::Arguments };
            let inner = Level { opener: Some(self.done.len()), place };
            self.outer.push(std::mem::replace(&mut self.level, inner));
        } else if token.nesting() < 0 {
            self.level = self.outer.pop().unwrap_or(self.level);
        } else if self.level.place != Place::Arguments {
            self.level.place = self.place_after(token);
        }
    }

    fn place_after(&self, token: &Tok) -> Place {
        let place = self.level.place;
        match token.keyword() {
            K::SELECT => Place::SelectList,
            K::WITH if place == Place::QueryStart => Place::Ctes,
            K::FROM if self.previous().is("DISTINCT") => place,
            K::FROM | K::JOIN => Place::From,
            K::EXCEPT if *self.previous() == Token::Mul => place,
            K::UNION | K::INTERSECT | K::EXCEPT | K::MINUS => Place::QueryStart,
            K::ALL | K::DISTINCT | K::BY | K::NAME if place == Place::QueryStart => place,
            K::GROUP if self.previous().is("WITHIN") => place,
            K::WHERE | K::GROUP | K::HAVING | K::QUALIFY | K::WINDOW | K::ORDER | K::LIMIT => {
                if place == Place::QueryStart && *self.previous() == Token::LParen {
                    Place::Arguments
                } else {
                    Place::OtherClause
                }
            }
            K::INSERT | K::UPDATE | K::DELETE | K::MERGE | K::VALUES | K::SET
                if matches!(place, Place::QueryStart | Place::Ctes) =>
            {
                Place::OtherClause
            }
            _ if *token == PIPE => Place::OtherClause,
            _ if place != Place::QueryStart => place,
            _ if self.before_bracket().is_keyword("FROM JOIN") => Place::From,
            _ => Place::Arguments,
        }
    }

    pub fn put_back(&mut self, tokens: Vec<Tok>) -> bool {
        if tokens.len() > self.next {
            let room = tokens.len() + self.tokens.len() / 4;
            self.tokens.splice(0..0, std::iter::repeat_n(END.clone(), room));
            self.next += room;
        }
        self.next -= tokens.len();
        for (slot, token) in self.tokens[self.next..].iter_mut().zip(tokens) {
            *slot = token;
        }
        true
    }

    /// Puts `template` in place of the next `count` tokens.
    pub fn replace(&mut self, count: usize, template: &str) -> bool {
        self.skip(count) && self.write(template, [])
    }

    /// Puts back `template` with `parts` in it.
    pub fn write<const N: usize>(&mut self, template: &str, parts: [Vec<Tok>; N]) -> bool {
        self.put_back(fill(template, parts, self.here))
    }
}

/// The tokens of a template, whose words are divided by spaces. `$` is the next of `parts`, and
/// `#Name` is that marker.
pub(crate) fn fill<const N: usize>(template: &str, parts: [Vec<Tok>; N], offset: u32) -> Vec<Tok> {
    let (mut tokens, mut parts) = (Vec::new(), parts.into_iter());
    for word in template.split_whitespace() {
        let token = match word {
            "$" => {
                tokens.extend(parts.next().unwrap_or_default());
                continue;
            }
            "(" => Token::LParen,
            ")" => Token::RParen,
            "," => Token::Comma,
            "." => Token::Period,
            "*" => Token::Mul,
            ":" => Token::Colon,
            "->>" => Token::LongArrow,
            "||" => Token::StringConcat,
            "%" => Token::Mod,
            "+" => Token::Plus,
            "[" => Token::LBracket,
            "]" => Token::RBracket,
            "=" => Token::Eq,
            ";" => Token::SemiColon,
            "|>" => PIPE,
            _ if word.starts_with(|it: char| it.is_ascii_digit()) => {
                Token::Number(word.into(), false)
            }
            _ => Token::make_word(&word.replace('#', MARK.encode_utf8(&mut [0; 4])), None),
        };
        tokens.push(token_at(token, Span { start: offset, end: offset }));
    }
    tokens
}

/// The items with commas between them.
pub(crate) fn joined(items: impl IntoIterator<Item = Vec<Tok>>) -> Vec<Tok> {
    let with_comma = |item: Vec<Tok>| {
        let end = item.bytes().end;
        fill("$ ,", [item], end)
    };
    let mut list = Vec::from_iter(items.into_iter().flat_map(with_comma));
    list.pop();
    list
}

/// Whether this keyword starts a clause or a join, and so ends the expression before it.
pub(crate) fn ends_expression(tokens: &[Tok], position: usize) -> bool {
    let previous = tokens[..position].back(1);
    match tokens[position].keyword() {
        K::FROM => !previous.is("DISTINCT"),
        K::GROUP => !previous.is("WITHIN"),
        K::LEFT | K::RIGHT => *tokens.at(position + 1) != Token::LParen,
        K::SELECT | K::WHERE | K::HAVING | K::QUALIFY | K::WINDOW | K::ORDER | K::LIMIT => true,
        K::UNION | K::INTERSECT | K::EXCEPT | K::JOIN | K::INNER | K::CROSS | K::FULL => true,
        K::NATURAL | K::SEMI | K::ANTI | K::ASOF | K::ON | K::USING => true,
        _ => matches!(tokens[position].token, Token::Comma | PIPE),
    }
}
