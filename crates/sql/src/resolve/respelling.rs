//! Gives one spelling to tokens that differ only in brackets, or in how a cast is written.

use sqlparser::tokenizer::Token;

use crate::name::is_among;

/// How tightly an operator binds. Only an order that every engine has is relied on.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Binding {
    /// A keyword or a comma, which ends any expression.
    Clause,
    Or,
    And,
    Not,
    Comparison,
    Sum,
    Product,
    /// It may bind more tightly than any of those.
    Other,
    Cast,
    Operand,
}

const OPENERS: &str = "select where on having qualify case when then else by";
const CLOSERS: &str = "as from when then else end where group having qualify window order limit asc desc \
    nulls join inner left right full cross union";
const COMPARISONS: &str = "is in like ilike between";
/// Brackets around these are syntax.
const NOT_EXPRESSIONS: &str = "select with from values join distinct as";

pub(super) fn respelled(tokens: Vec<Token>) -> Vec<Token> {
    let (mut done, mut open) = (Vec::with_capacity(tokens.len()), Vec::new());
    let mut tokens = tokens.into_iter().peekable();
    while let Some(token) = tokens.next() {
        open.extend((token == Token::LParen).then_some(done.len()));
        let start = if token == Token::RParen { open.pop() } else { None };
        match start {
            Some(start) => close(&mut done, start, tokens.peek()),
            None => done.push(token),
        }
    }
    done
}

fn is(token: &Token, words: &str) -> bool {
    matches!(token, Token::Word(it) if it.quote_style.is_none() && is_among(&it.value, words))
}

/// Closes the bracket at `start`, or takes it away.
fn close(done: &mut Vec<Token>, mut start: usize, next: Option<&Token>) {
    let goes_on =
        matches!(next, Some(Token::Period | Token::LBracket | Token::LParen | Token::Colon));
    let is_cast = !goes_on && start > 0 && is(&done[start - 1], "cast");
    let keyword = is_cast
        .then(|| outermost(&done[start + 1..]).filter(|(_, it)| is(it, "as")).last())
        .flatten();
    let ty = keyword.map(|(at, _)| at).map(|at| done.split_off(start + 1 + at));
    if ty.is_some() {
        start -= 1;
        done.remove(start);
    }
    let after =
        if ty.is_some() { Some(Binding::Cast) } else { (!goes_on).then(|| binding_after(next)) };
    let sides = binding_before(&done[..start]).zip(after).zip(loosest(&done[start + 1..]));
    let is_spare = sides.is_some_and(|((before, after), own)| {
        let is_chain = matches!(own, Binding::Or | Binding::And);
        (own > before || (own == before && is_chain))
            && (own > after || (own == after && own != Binding::Comparison))
    });
    if is_spare {
        done.remove(start);
    } else {
        done.push(Token::RParen);
    }
    done.extend(
        ty.into_iter()
            .flat_map(|it| [Token::DoubleColon].into_iter().chain(it.into_iter().skip(1))),
    );
}

/// The tokens that are in no bracket and no CASE. The last token of each stands for it.
fn outermost(tokens: &[Token]) -> impl Iterator<Item = (usize, &Token)> {
    let mut depth = 0;
    tokens.iter().enumerate().filter(move |(_, it)| {
        depth += i32::from(
            matches!(it, Token::LParen | Token::LBracket | Token::LBrace) || is(it, "case"),
        );
        depth -= i32::from(
            matches!(it, Token::RParen | Token::RBracket | Token::RBrace) || is(it, "end"),
        );
        depth <= 0
    })
}

fn operator(token: &Token) -> Option<Binding> {
    Some(match token {
        _ if is(token, "or") => Binding::Or,
        _ if is(token, "and") => Binding::And,
        _ if is(token, "not") => Binding::Not,
        _ if is(token, COMPARISONS) => Binding::Comparison,
        Token::Eq | Token::Neq | Token::Lt | Token::LtEq | Token::Gt | Token::GtEq => {
            Binding::Comparison
        }
        Token::Plus | Token::Minus => Binding::Sum,
        Token::Mul | Token::Div | Token::Mod => Binding::Product,
        Token::DoubleColon => Binding::Cast,
        _ => return None,
    })
}

fn ends_operand(token: &Token) -> bool {
    match token {
        Token::Word(_) => operator(token).is_none() && !is(token, OPENERS),
        _ => matches!(
            token,
            Token::Number(..)
                | Token::SingleQuotedString(_)
                | Token::RParen
                | Token::RBracket
                | Token::RBrace
        ),
    }
}

/// The loosest operator of an expression. It gives nothing for what is not one expression.
fn loosest(tokens: &[Token]) -> Option<Binding> {
    let (mut found, mut follows_operand) = (Binding::Operand, false);
    for (_, token) in outermost(tokens) {
        if *token == Token::Comma || is(token, NOT_EXPRESSIONS) {
            return None;
        }
        let own = operator(token).unwrap_or(match token {
            Token::Period | Token::Colon | Token::RParen | Token::RBracket => Binding::Operand,
            _ if ends_operand(token) && !follows_operand => Binding::Operand,
            // Any other operator binds more tightly than AND.
            _ => Binding::Not,
        });
        (found, follows_operand) = (found.min(own), ends_operand(token));
    }
    (!tokens.is_empty()).then_some(found)
}

/// It gives nothing if the bracket belongs to what is before it, as in a call.
fn binding_before(tokens: &[Token]) -> Option<Binding> {
    /// BETWEEN's AND is looked for within this many tokens.
    const REACH: usize = 64;
    let Some((last, earlier)) = tokens.split_last() else { return Some(Binding::Clause) };
    let is_of_between = || earlier.iter().rev().take(REACH).any(|it| is(it, "between"));
    match operator(last) {
        _ if matches!(last, Token::LParen | Token::Comma) || is(last, OPENERS) => {
            Some(Binding::Clause)
        }
        _ if is(last, "in") => None,
        Some(Binding::And) if is_of_between() => Some(Binding::Comparison),
        Some(Binding::Sum) if !earlier.last().is_some_and(ends_operand) => Some(Binding::Other),
        None if !ends_operand(last) => Some(Binding::Other),
        own => own,
    }
}

fn binding_after(next: Option<&Token>) -> Binding {
    match next {
        None | Some(Token::RParen | Token::Comma) => Binding::Clause,
        Some(next) if is(next, CLOSERS) => Binding::Clause,
        // Here NOT starts NOT IN or the like.
        Some(next) if is(next, "not") => Binding::Comparison,
        Some(next) => operator(next).unwrap_or(Binding::Other),
    }
}
