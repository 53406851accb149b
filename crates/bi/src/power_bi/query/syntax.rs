//! The grammar of Power Query's language, M. Types are parsed and left out.

use crate::words::quoted;

const DEEPEST: usize = 200;
/// From the loosest.
const OPERATORS: [&[&str]; 7] = [
    &["??", "..", "otherwise", "catch"],
    &["or"],
    &["and"],
    &["=", "<>"],
    &["<=", ">=", "<", ">"],
    &["+", "-", "&"],
    &["*", "/", "meta"],
];

#[derive(Debug)]
pub(super) enum Expr {
    /// Also a type, whose value does not matter here.
    Null,
    Bool(bool),
    Number(f64),
    Text(String),
    Name(String),
    List(Vec<Expr>),
    Record(Vec<(String, Expr)>),
    Let(Vec<(String, Expr)>, Box<Expr>),
    If(Box<[Expr; 3]>),
    Function(Vec<String>, Box<Expr>),
    Call(Box<Expr>, Vec<Expr>),
    Field(Box<Expr>, String),
    /// `t[[a], [b]]`
    Fields(Box<Expr>, Vec<String>),
    Item(Box<[Expr; 2]>),
    Not(Box<Expr>),
    /// `row[a]?`
    Optional(Box<Expr>),
    /// Operators of one precedence, from the left.
    Chain(Box<Expr>, Vec<(&'static str, Expr)>),
}

struct Parser<'a> {
    rest: &'a str,
    depth: usize,
}

/// It gives nothing for what is not M.
pub(super) fn parse(code: &str) -> Option<Expr> {
    let mut parser = Parser { rest: code, depth: 0 };
    let expr = parser.expr()?;
    parser.skip_blanks().is_empty().then_some(expr)
}

fn is_in_word(letter: char) -> bool {
    letter.is_alphanumeric() || letter == '_'
}

/// `#(lf)` is a line break, and `#(0009)` a character by its number.
fn unescaped(text: &str) -> String {
    let mut parts = text.split("#(");
    let mut plain = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let (codes, rest) = part.split_once(')').unwrap_or(("", part));
        plain.extend(codes.split(',').filter_map(|code| match code {
            "lf" => Some('\n'),
            "cr" => Some('\r'),
            "tab" => Some('\t'),
            "#" => Some('#'),
            _ => char::from_u32(u32::from_str_radix(code, 16).ok()?),
        }));
        plain += rest;
    }
    plain
}

impl<'a> Parser<'a> {
    fn skip_blanks(&mut self) -> &'a str {
        loop {
            self.rest = self.rest.trim_start();
            let end = match self.rest.get(..2) {
                Some("//") => "\n",
                Some("/*") => "*/",
                _ => return self.rest,
            };
            self.rest = self.rest[2..].split_once(end).map_or("", |it| it.1);
        }
    }

    fn eat(&mut self, token: &str) -> bool {
        let Some(after) = self.skip_blanks().strip_prefix(token) else { return false };
        let is_cut =
            token.ends_with(is_in_word) && after.starts_with(|it| is_in_word(it) || it == '.');
        self.rest = if is_cut { self.rest } else { after };
        !is_cut
    }

    fn expect(&mut self, token: &str) -> Option<()> {
        self.eat(token).then_some(())
    }

    fn text(&mut self) -> String {
        let (text, rest) = quoted(self.rest, '"');
        self.rest = rest;
        unescaped(&text)
    }

    fn take(&mut self, length: usize) -> &'a str {
        let (own, rest) = self.rest.split_at(length);
        self.rest = rest;
        own
    }

    fn name(&mut self) -> Option<String> {
        if self.eat("#\"") {
            return Some(self.text());
        }
        let start = usize::from(self.rest.starts_with('#'));
        let length = self.rest[start..]
            .find(|it| !is_in_word(it) && it != '.')
            .map_or(self.rest.len(), |it| it + start);
        let length = self.rest[..length].find("..").unwrap_or(length);
        Some(self.take(length).to_owned()).filter(|it| it.len() > start)
    }

    /// A field's name may have spaces.
    fn field_name(&mut self) -> Option<String> {
        if self.eat("#\"") {
            return Some(self.text());
        }
        let length = self.rest.find(['=', ']', ',', '['])?;
        Some(self.take(length).trim().to_owned()).filter(|it| !it.is_empty())
    }

    fn list<T>(
        &mut self,
        closer: &str,
        mut item: impl FnMut(&mut Self) -> Option<T>,
    ) -> Option<Vec<T>> {
        let mut items = Vec::new();
        while !self.eat(closer) {
            (items.is_empty() || self.eat(",")).then_some(())?;
            items.push(item(self)?);
        }
        Some(items)
    }

    fn deeper<T>(&mut self, read: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let depth = self.depth;
        self.depth += 1;
        let found =
            (depth < DEEPEST).then(|| stacker::maybe_grow(64 << 10, 1 << 20, || read(self)))?;
        self.depth = depth;
        found
    }

    fn expr(&mut self) -> Option<Expr> {
        self.deeper(|it| it.chain(0))
    }

    fn chain(&mut self, level: usize) -> Option<Expr> {
        let Some(operators) = OPERATORS.get(level) else { return self.unary() };
        let (first, mut others) = (self.chain(level + 1)?, Vec::new());
        while let Some(operator) = operators.iter().find(|it| self.eat(it)) {
            others.push((*operator, self.chain(level + 1)?));
        }
        Some(if others.is_empty() { first } else { Expr::Chain(first.into(), others) })
    }

    fn unary(&mut self) -> Option<Expr> {
        if self.eat("not") {
            return Some(Expr::Not(self.deeper(Self::unary)?.into()));
        }
        if self.eat("-") || self.eat("+") || self.eat("error") {
            return Some(Expr::Chain(Expr::Null.into(), vec![("-", self.deeper(Self::unary)?)]));
        }
        let (mut expr, depth) = (self.primary()?, self.depth);
        loop {
            self.depth += 1;
            expr = match () {
                _ if self.depth > DEEPEST => return None,
                _ if self.eat("(") => Expr::Call(expr.into(), self.list(")", Self::expr)?),
                _ if self.eat("[") => self.fields(expr)?,
                _ if self.eat("{") => Expr::Item([expr, self.list("}", Self::expr)?.pop()?].into()),
                _ if !self.skip_blanks().starts_with("??") && self.eat("?") => {
                    Expr::Optional(expr.into())
                }
                _ if self.eat("as") => self.skip_type().map(|()| expr)?,
                _ if self.eat("is") => {
                    self.skip_type().map(|()| Expr::Chain(expr.into(), vec![("is", Expr::Null)]))?
                }
                _ => break,
            };
        }
        self.depth = depth;
        Some(expr)
    }

    /// What follows the `[` of `t[a]` or `t[[a], [b]]`.
    fn fields(&mut self, holder: Expr) -> Option<Expr> {
        let one = |it: &mut Self| it.field_name().filter(|_| it.eat("]"));
        Some(match self.skip_blanks().starts_with('[') {
            true => Expr::Fields(
                holder.into(),
                self.list("]", |it| it.expect("[").and_then(|()| one(it)))?,
            ),
            false => Expr::Field(holder.into(), one(self)?),
        })
    }

    fn skip_type(&mut self) -> Option<()> {
        while self.eat("nullable") {}
        let is_composite = self.eat("table") || self.eat("function");
        if !self.skip_blanks().starts_with(['[', '{', '(']) {
            return if is_composite { Some(()) } else { self.name().map(drop) };
        }
        let mut depth = 0;
        while let Some(letter) = self.rest.chars().next() {
            self.take(letter.len_utf8());
            match letter {
                '"' => drop(self.text()),
                '[' | '{' | '(' => depth += 1,
                ']' | '}' | ')' if depth == 1 => return Some(()),
                ']' | '}' | ')' => depth -= 1,
                _ => {}
            }
        }
        None
    }

    /// What follows the `(` of `(a, optional b as text) as table =>`.
    fn parameters(&mut self) -> Option<Vec<String>> {
        let typed = |it: &mut Self| if it.eat("as") { it.skip_type() } else { Some(()) };
        let names = self.list(")", |it| {
            it.eat("optional");
            it.name().filter(|_| typed(it).is_some())
        })?;
        typed(self)?;
        self.expect("=>").map(|()| names)
    }

    fn binding(&mut self, name: fn(&mut Self) -> Option<String>) -> Option<(String, Expr)> {
        let name = name(self)?;
        self.expect("=")?;
        Some((name, self.expr()?))
    }

    fn primary(&mut self) -> Option<Expr> {
        let start = self.skip_blanks();
        Some(match () {
            _ if self.eat("\"") => Expr::Text(self.text()),
            _ if self.eat("{") => Expr::List(self.list("}", Self::expr)?),
            _ if self.eat("let") => {
                Expr::Let(self.list("in", |it| it.binding(Self::name))?, self.expr()?.into())
            }
            _ if self.eat("each") => Expr::Function(vec!["_".into()], self.expr()?.into()),
            _ if self.eat("try") => self.expr()?,
            _ if self.eat("type") => self.skip_type().map(|()| Expr::Null)?,
            _ if self.eat("null") || self.eat("...") => Expr::Null,
            _ if self.eat("true") => Expr::Bool(true),
            _ if self.eat("false") => Expr::Bool(false),
            _ if self.eat("if") => {
                let condition = self.expr().filter(|_| self.eat("then"))?;
                Expr::If(
                    [condition, self.expr().filter(|_| self.eat("else"))?, self.expr()?].into(),
                )
            }
            _ if self.eat("(") => match self.parameters() {
                Some(names) => Expr::Function(names, self.expr()?.into()),
                None => {
                    self.rest = &start[1..];
                    self.expr().filter(|_| self.eat(")"))?
                }
            },
            _ if self.eat("[") => {
                let is_record = self.eat("]") || (self.field_name().is_some() && self.eat("="));
                self.rest = &start[1..];
                match is_record {
                    true => Expr::Record(self.list("]", |it| it.binding(Self::field_name))?),
                    false => self.fields(Expr::Name("_".into()))?,
                }
            }
            _ if start.starts_with(|it: char| it.is_ascii_digit() || it == '.') => {
                Expr::Number(self.name()?.parse().unwrap_or(f64::NAN))
            }
            _ => {
                self.eat("@");
                Expr::Name(self.name()?)
            }
        })
    }
}
