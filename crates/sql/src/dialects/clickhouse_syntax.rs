//! Rewrites ClickHouse's own clauses and expressions into tokens that the parser reads.

use sqlparser::keywords::Keyword as K;
use sqlparser::tokenizer::Token;

use super::prelude::*;

const UNITS: &str = "YEAR YEARS YYYY YY QUARTER QUARTERS QQ MONTH MONTHS MM WEEK WEEKS WK WW DAY DAYS DD \
    HOUR HOURS HH MINUTE MINUTES MI SECOND SECONDS SS MILLISECOND MILLISECONDS MICROSECOND MICROSECONDS NANOSECOND NANOSECONDS";
const JOIN_WORDS: &str =
    "GLOBAL LOCAL ANY ALL ASOF SEMI ANTI PASTE INNER LEFT RIGHT FULL OUTER CROSS";

/// Whether a clause of a SELECT starts here.
pub(super) fn starts_clause(tokens: &[Tok], at: usize) -> bool {
    let (token, next) = (&tokens[at], tokens.at(at + 1));
    let words = tokens.rest(at).iter().take_while(|it| it.is(JOIN_WORDS) || it.is("ARRAY")).count();
    (ends_expression(tokens, at) && *token != Token::Comma)
        || tokens.at(at + words).is_keyword("JOIN")
        || token.is_keyword("PREWHERE")
        || (token.is("SETTINGS") && *tokens.at(at + 2) == Token::Eq)
        || (token.is("FORMAT")
            && next.word().is_some()
            && (at + 2 == tokens.len() || tokens.at(at + 2).is("SETTINGS"))
            && !next.is_keyword("DESC ASC")
            && !tokens[..at].back(1).is("AS BY FROM SELECT")
            && *tokens[..at].back(1) != Token::Comma)
}

impl Stream<'_> {
    pub(super) fn clickhouse_clause(&mut self) -> bool {
        let (token, next, ahead) = (self.peek(0), self.peek(1), self.ahead());
        let end_of_clause = |start| ahead.scan(start, |at| starts_clause(ahead, at));
        let is_in_from = self.level.place == Place::From;
        let words =
            if is_in_from { ahead.iter().take_while(|it| it.is(JOIN_WORDS)).count() } else { 0 };
        match token.keyword() {
            _ if self.level.place != Place::Arguments
                && ahead.rest(words).starts_with_words(&["ARRAY", "JOIN"]) =>
            {
                let list = self.take(end_of_clause(words + 2)).split_off(words + 2);
                let pair = |item: &[Tok]| match item.back(2).is_keyword("AS") {
                    true => fill(
                        "$ , $",
                        [item[..item.len() - 2].to_vec(), item[item.len() - 1..].to_vec()],
                        self.here,
                    ),
                    false if item.len() == 2 && item[1].ident().is_some() => {
                        fill("$ , $", [item[..1].to_vec(), item[1..].to_vec()], self.here)
                    }
                    false => fill("$ , NULL", [item.to_vec()], self.here),
                };
                let pairs = joined(list.split_list().into_iter().map(pair));
                self.write("CROSS JOIN #ArrayJoin ( $ )", [pairs])
            }
            _ if words > 0 && ahead.at(words).is_keyword("JOIN") => {
                let all = self.take(words);
                let has = |words| all.iter().any(|it| it.is(words));
                let side = Vec::from_iter(
                    all.iter().filter(|it| it.is("INNER LEFT RIGHT FULL CROSS")).cloned(),
                );
                let template = format!(
                    "{} {} $ JOIN",
                    if has("ANY ASOF SEMI ANTI PASTE") { "GLOBAL" } else { "" },
                    if has("PASTE") { "CROSS" } else { "" }
                );
                let tokens = fill(&template, [side], self.here);
                let count = tokens.len();
                self.skip(1) && self.put_back(tokens) && self.pass(count)
            }
            _ if token.is("FINAL")
                && is_in_from
                && !self.starts_table()
                && !self.previous().is("AS")
                && !matches!(next.token, Token::Period | Token::Eq)
                && (self.previous().ident().is_some() || *self.previous() == Token::RParen)
                && !self.previous().is_keyword("ON AND OR") =>
            {
                self.skip(1)
            }
            _ if token.is("SAMPLE") && is_in_from && matches!(next.token, Token::Number(..)) => {
                let is_part = |it: &&Tok| {
                    matches!(it.token, Token::Number(..) | Token::Div) || it.is("OFFSET")
                };
                self.skip(1 + ahead[1..].iter().take_while(is_part).count())
            }
            K::USING if is_in_from && *next != Token::LParen => {
                let names = self.take(end_of_clause(1)).split_off(1);
                self.write("USING ( $ )", [names])
            }
            _ if token.is("SETTINGS FORMAT")
                && self.level.place != Place::Arguments
                && !self.done.is_empty()
                && starts_clause(ahead, 0) =>
            {
                self.skip(ahead.scan(1, |at| {
                    ahead[at].is_keyword("UNION INTERSECT EXCEPT SELECT WITH VALUES")
                }))
            }
            K::WITH if next.is("FILL") => self.skip(ahead.scan(2, |at| {
                ahead[at] == Token::Comma || ahead[at].is("LIMIT UNION SETTINGS INTERPOLATE")
            })),
            _ if token.is("INTERPOLATE") && self.level.place == Place::OtherClause => {
                self.skip(if *next == Token::LParen { ahead.after_group(1) } else { 1 })
            }
            K::LIMIT => self.limit_by(),
            K::SELECT if *self.previous() != Token::Comma => self.sorted_member(),
            _ if *token == Token::Comma
                && self.level.place == Place::SelectList
                && next.is_keyword("FROM") =>
            {
                self.skip(1)
            }
            // `WITH 1 AS a` names a value.
            _ if self.level.place == Place::Ctes
                && (self.previous().is_keyword("WITH RECURSIVE")
                    || *self.previous() == Token::Comma)
                && !token.is("RECURSIVE") =>
            {
                let end = ahead
                    .scan(0, |at| ahead[at] == Token::Comma || ahead[at].is_keyword("SELECT FROM"));
                if token.is_keyword("SELECT") {
                    return self.done.pop().is_some();
                }
                if end < 3 || !ahead[end - 2].is("AS") || ahead[end - 1].ident().is_none() {
                    return false;
                }
                let mut value = self.take(end);
                let name = value.split_off(end - 2).split_off(1);
                self.write("$ AS ( SELECT #Named ( $ ) )", [name, value]) && self.pass(1)
            }
            _ => false,
        }
    }

    /// ORDER BY and LIMIT belong to one SELECT of a union, even to the last.
    fn sorted_member(&mut self) -> bool {
        let ahead = self.ahead();
        let end = ahead.scan(0, |at| {
            ahead[at].is_keyword("UNION INTERSECT")
                || (ahead[at].is_keyword("EXCEPT")
                    && ahead.rest(at + 1).iter().take(2).any(|it| it.is_keyword("SELECT")))
        });
        let is_member = ahead.at(end).ident().is_some()
            || self.previous().is_keyword("UNION ALL DISTINCT INTERSECT EXCEPT");
        if !is_member || ahead.scan(0, |at| at == end || ahead[at].is_keyword("ORDER LIMIT")) == end
        {
            return false;
        }
        let member = self.take(end);
        self.write("( $ )", [member])
    }

    /// The keys of `LIMIT 1 BY a` pick rows as those of ORDER BY do under a limit.
    fn limit_by(&mut self) -> bool {
        let ahead = self.ahead();
        let by = ahead.scan(1, |at| ahead[at].is_keyword("BY") || starts_clause(ahead, at));
        if !ahead.at(by).is("BY") {
            return false;
        }
        let end = ahead.scan(by, |at| starts_clause(ahead, at));
        let own = self.done.rest(self.level.opener.map_or(0, |it| it + 1));
        let mut is_sorted = false;
        own.scan(0, |at| {
            is_sorted = own[at].is_keyword("ORDER") || (is_sorted && !own[at].is_keyword("SELECT"));
            false
        });
        let template = format!(
            "{} $ {}",
            if is_sorted { "," } else { "ORDER BY" },
            if ahead.at(end).is("LIMIT") { "" } else { "LIMIT 1" }
        );
        let keys = self.take(end).split_off(by + 1);
        self.write(&template, [keys])
    }

    pub(super) fn clickhouse_expression(&mut self) -> bool {
        let (token, next, previous, ahead) =
            (self.peek(0), self.peek(1), self.previous(), self.ahead());
        let is_call = *next == Token::LParen;
        match &token.token {
            Token::Word(_) if *previous == Token::DoubleColon && is_call => {
                self.composite_type(false)
            }
            Token::Word(_)
                if *previous == Token::DoubleColon && token.keyword() != K::NoKeyword =>
            {
                let name = self.take_as_word(1);
                self.put_back(name)
            }
            // Any expression may come before the unit.
            Token::Word(_)
                if token.is_keyword("INTERVAL")
                    && !self.peek(2).is("YEAR MONTH WEEK DAY HOUR MINUTE SECOND") =>
            {
                let unit = ahead
                    .scan(1, |at| (at > 1 && ahead[at].is(UNITS)) || ends_expression(ahead, at));
                ahead.at(unit).is(UNITS) && {
                    let count = self.take(unit).split_off(1);
                    self.skip(1) && self.write("toIntervalDay ( $ )", [count])
                }
            }
            Token::Word(_) if token.is("GLOBAL") && next.is("IN NOT") => self.skip(1),
            Token::Word(_)
                if token.is("DIV MOD")
                    && !is_call
                    && !self.starts_argument()
                    && (previous.nesting() < 0
                        || previous.keyword() == K::NoKeyword
                            && !matches!(
                                previous.token,
                                Token::Comma | Token::Period | Token::Eq
                            ))
                    && !ends_expression(ahead, 1.min(ahead.len() - 1))
                    && next.nesting() >= 0
                    && !next.is("AS") =>
            {
                self.replace(1, "%")
            }
            // Only its `AS` form is syntax, and the same goes for these others.
            Token::Word(word)
                if is_call
                    && token.is_keyword(
                        "CAST EXTRACT POSITION TRIM FLOOR CEIL LEFT RIGHT ANY ARRAY MAP EXISTS",
                    )
                    && !ahead.at(2).is_keyword("SELECT WITH")
                    && !{
                        let inside = ahead.inside(1);
                        inside.scan(0, |at| inside[at].is("AS FROM IN")) < inside.len()
                            && token.is("CAST EXTRACT POSITION TRIM")
                    } =>
            {
                let name = token_at(Token::make_word(&word.value, Some('`')), token.bytes());
                self.skip(1) && self.put_back(vec![name])
            }
            Token::Word(word)
                if is_call
                    && (word.value.starts_with("dictGet") || word.value.starts_with("joinGet")) =>
            {
                self.dictionary()
            }
            Token::Word(_) if token.is_keyword("IN") && !self.is_in_call("position") => {
                let start = 1 + usize::from(is_call);
                let end = ahead.after_path(start);
                let is_name = end > start
                    && if is_call {
                        *ahead.at(end) == Token::RParen
                    } else {
                        *ahead.at(end) != Token::LParen
                    };
                if !is_name && is_call {
                    return false;
                }
                let end = match *ahead.at(end) {
                    _ if is_name => end + usize::from(is_call),
                    ref it if it.nesting() > 0 => ahead.after_group(end),
                    _ => end + 1,
                };
                let set = self.take(end).split_off(1);
                self.write(if is_name { "IN ( #Set ( $ ) )" } else { "IN ( $ )" }, [set])
                    && self.pass(1)
            }
            // `t.1` is the first field of a tuple.
            Token::Number(digits, _)
                if digits.starts_with('.') && self.touches_previous() && self.follows_value() =>
            {
                self.tuple_fields()
            }
            Token::Period if matches!(next.token, Token::Number(..)) => self.tuple_fields(),
            // A query's parameter, as in `{day:Date}`.
            Token::LBrace if next.ident().is_some() && *self.peek(2) == Token::Colon => {
                self.replace(ahead.after_group(0), "NULL")
            }
            Token::Word(_)
                if token.is("EXCEPT")
                    && (*previous == Token::Mul || previous.is("STRICT"))
                    && !is_call =>
            {
                match next.is("STRICT") {
                    true => self.replace(2, "EXCEPT"),
                    false => {
                        self.pass(1) && {
                            let name = self.take(1);
                            self.write("( $ )", [name])
                        }
                    }
                }
            }
            _ => self.level.place == Place::SelectList && self.applied(),
        }
    }

    fn tuple_fields(&mut self) -> bool {
        let ahead = self.ahead();
        let is_part = |at: &usize| match ahead[*at].token {
            Token::Period => matches!(ahead.at(at + 1).token, Token::Number(..)),
            Token::Number(..) => {
                *at == 0
                    || ahead[at - 1].bytes().end == ahead[*at].bytes().start
                    || ahead[at - 1] == Token::Period
            }
            _ => false,
        };
        let length = (0..ahead.len()).take_while(is_part).count();
        let text = String::from_iter(ahead[..length].iter().map(ToString::to_string));
        let subscripts = text.split('.').filter(|it| !it.is_empty()).map(|it| format!("[ {it} ] "));
        self.replace(length, &String::from_iter(subscripts))
    }

    /// `dictGet('db.d', 'name', key)` reads a column of that dictionary.
    fn dictionary(&mut self) -> bool {
        let arguments = self.ahead().inside(1).split_list();
        let name = |it: &Tok, text: &str| token_at(Token::make_word(text, Some('`')), it.bytes());
        let [table, columns, others @ ..] = &arguments[..] else { return false };
        let mut table = match table {
            [only] if let Some(text) = only.string() => Vec::from_iter(
                text.split('.').flat_map(|it| fill("$ .", [vec![name(only, it)]], self.here)),
            ),
            _ if table.after_path(0) == table.len() => fill("$ .", [table.to_vec()], self.here),
            _ => return false,
        };
        table.pop();
        let columns = Vec::from_iter(
            columns.iter().map(|it| it.string().map_or(it.clone(), |text| name(it, text))),
        );
        let (key, default) = (
            others.first().map_or(Vec::new(), |it| it.to_vec()),
            others.get(1).map_or(fill("NULL", [], self.here), |it| it.to_vec()),
        );
        self.skip(self.ahead().after_group(1));
        self.write("if ( $ , ( SELECT $ FROM $ ) , $ )", [key, columns, table, default])
    }

    /// `COLUMNS('a') APPLY (max)` gives `max(a)` for each column.
    fn applied(&mut self) -> bool {
        let ahead = self.ahead();
        let is_star = self.star_length(0) > 0;
        let starts_item =
            *self.previous() == Token::Comma || self.previous().is_keyword("SELECT DISTINCT");
        if !starts_item || !(is_star || ahead[0].is("COLUMNS")) {
            return false;
        }
        let end = ahead.scan(0, |at| ahead[at] == Token::Comma || ahead[at].is_keyword("FROM"));
        let first = ahead.scan(0, |at| at == end || ahead[at].is("APPLY"));
        if first == end {
            return false;
        }
        let (item, here) = (self.take(end), self.here);
        let (mut value, mut name) = (
            fill(if is_star { "COLUMNS ( $ )" } else { "$" }, [item[..first].to_vec()], here),
            "\\0".to_owned(),
        );
        for function in item[first + 1..].split(|it| it.is("APPLY")) {
            let function =
                if *function.at(0) == Token::LParen { function.inside(0) } else { function };
            let is_lambda = *function.at(1) == Token::Arrow;
            name = format!("{}({name})", function.at(if is_lambda { 2 } else { 0 }));
            value = fill(
                if is_lambda { "arrayMap ( $ , [ $ ] ) [ 1 ]" } else { "$ ( $ )" },
                [function.to_vec(), value],
                here,
            );
        }
        let alias = token_at(Token::make_word(&name, Some('`')), item.back(1).bytes());
        self.write("$ AS $", [value, vec![alias]])
    }
}
