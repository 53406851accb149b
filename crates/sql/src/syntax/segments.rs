//! The select item, predicate or key around each name. The parser's own spans miss much of an
//! expression, so these come from the tokens.

use lineage_core::Span;
use sqlparser::keywords::Keyword as K;
use sqlparser::tokenizer::Token;

use super::token::{PIPE, Tok, TokenExt, TokensExt};

#[derive(Default)]
pub(crate) struct Segments {
    spans: Vec<Span>,
    /// For each segment, the one that its subquery is part of.
    parents: Vec<Option<usize>>,
    /// From each offset on, tokens belong to that segment. A subquery interrupts its parent's.
    runs: Vec<(u32, usize)>,
}

/// A statement or subquery that is being read.
#[derive(Default)]
struct Level {
    segment: Option<usize>,
    parent: Option<usize>,
    /// Brackets and CASEs that are open within the segment.
    depth: usize,
    /// AND and OR divide this clause.
    in_condition: bool,
    in_between: bool,
    /// The rest of the segment is an alias.
    in_alias: bool,
}

impl Segments {
    pub(super) fn add(&mut self, tokens: &[Tok]) {
        // The SQL in a variable is read where it runs, which is after its place in the text.
        let is_earlier =
            self.runs.last().is_some_and(|it| !tokens.is_empty() && it.0 > tokens.bytes().start);
        self.add_runs(tokens);
        if is_earlier {
            self.runs.sort_by_key(|it| it.0);
        }
    }

    fn add_runs(&mut self, tokens: &[Tok]) {
        let (mut level, mut outer) = (Level::default(), Vec::new());
        for (position, token) in tokens.iter().enumerate() {
            let (before, after) = (&tokens[..position], &tokens[position + 1..]);
            if token.nesting() < 0 && level.depth == 0 {
                level = outer.pop().unwrap_or_default();
            } else if level.depth == 0 && level.divides_at(before, token, after) {
                (level.segment, level.in_alias) = (None, false);
                // A bare list of names would not say what it is for.
                if token.keyword() != K::USING {
                    continue;
                }
            }
            level.in_alias |= level.depth == 0 && token.keyword() == K::AS;
            if !level.in_alias {
                self.extend(&mut level, token.bytes());
            }
            if token.nesting() > 0 && holds_clauses(before, after) {
                level.depth += 1;
                let inner = Level { parent: level.segment, ..Level::default() };
                outer.push(std::mem::replace(&mut level, inner));
            } else if token.nesting() > 0 || token.keyword() == K::CASE {
                level.depth += 1;
            } else if token.nesting() < 0 || token.keyword() == K::END {
                level.depth = level.depth.saturating_sub(1);
            }
        }
    }

    fn extend(&mut self, level: &mut Level, token: Span) {
        let segment = *level.segment.get_or_insert_with(|| {
            self.spans.push(token);
            self.parents.push(level.parent);
            self.spans.len() - 1
        });
        self.spans[segment].end = token.end;
        if self.runs.last().is_none_or(|&(_, last)| last != segment) {
            self.runs.push((token.start, segment));
        }
    }

    fn last_by(&self, offset: u32) -> Option<usize> {
        Some(self.runs[self.runs.partition_point(|&(start, _)| start <= offset).checked_sub(1)?].1)
    }

    pub fn around(&self, offset: u32) -> Span {
        let span = self.last_by(offset).map(|it| self.spans[it]);
        span.filter(|span| offset < span.end).unwrap_or(Span { start: offset, end: offset })
    }

    /// The item or predicate of the query that starts at `query`, in which this offset or alias is.
    pub fn outermost(&self, query: u32, offset: u32) -> Option<Span> {
        let outwards = std::iter::successors(self.last_by(offset), |&it| self.parents[it]);
        outwards.map(|it| self.spans[it]).take_while(|it| it.start > query).last()
    }
}

/// Whether the bracket between these tokens has items or clauses of its own.
fn holds_clauses(before: &[Tok], after: &[Tok]) -> bool {
    match before.back(1).keyword() {
        K::JOIN | K::MATCH_RECOGNIZE | K::VALUES => true,
        K::FROM if !before.back(2).is("DISTINCT") => true,
        K::REPLACE => follows_star(&before[..before.len() - 1]),
        K::AS if *after.at(0) == Token::LParen => true,
        _ => matches!(after.at(0).keyword(), K::SELECT | K::WITH | K::FROM | K::PIVOT | K::UNPIVOT),
    }
}

/// Whether these tokens end with a star, or with a star and a modifier's list.
fn follows_star(tokens: &[Tok]) -> bool {
    let list = (*tokens.back(1) == Token::RParen).then(|| tokens.opener_of(tokens.len() - 1));
    match list.flatten() {
        Some(open) => *tokens[..open].back(2) == Token::Mul,
        None => *tokens.back(1) == Token::Mul,
    }
}

impl Level {
    fn divides_at(&mut self, before: &[Tok], token: &Tok, after: &[Tok]) -> bool {
        let previous = before.back(1);
        let in_condition = match token.keyword() {
            K::BETWEEN => {
                self.in_between = true;
                return false;
            }
            K::AND if std::mem::take(&mut self.in_between) => return false,
            K::AND | K::OR => return self.in_condition,
            K::WHERE | K::ON | K::HAVING | K::QUALIFY | K::WHEN => true,
            K::FROM if previous.is_keyword("DISTINCT") => return false,
            K::DISTINCT => return previous.keyword() == K::SELECT,
            K::EXCEPT if *previous == Token::Mul => return false,
            K::GROUP if previous.is("WITHIN") => return false,
            K::LEFT | K::RIGHT if *after.at(0) == Token::LParen => return false,
            K::SELECT | K::FROM | K::JOIN | K::USING | K::GROUP | K::ORDER | K::BY => false,
            K::LEFT | K::RIGHT | K::FULL | K::INNER | K::CROSS | K::NATURAL => false,
            K::UNION | K::INTERSECT | K::EXCEPT | K::MINUS | K::LIMIT | K::WINDOW => false,
            K::SET | K::THEN | K::VALUES | K::MEASURES | K::DEFINE | K::LATERAL => false,
            _ if *previous == PIPE => false,
            _ => return matches!(token.token, Token::Comma | Token::SemiColon | PIPE),
        };
        self.in_condition = in_condition;
        true
    }
}

#[cfg(test)]
mod tests {
    use super::super::batches::lex;
    use super::*;

    #[test]
    fn each_name_is_in_its_own_item_or_predicate() {
        let sql = "select distinct f(a1, 2) + 1 as x, case when b1 and b2 then 1 end y,
            (select max(c1) from u where c2 = 1) z, * replace (g1 * 2 as g)
            from t join v using (d1) where e1 between 1 and 2 and (e2 or e3) order by f1 desc";
        let mut segments = Segments::default();
        segments.add(
            &lex(
                sql,
                Span::new(0, sql.len()),
                crate::dialects::capabilities(lineage_core::Dialect::BigQuery),
            )
            .0,
        );
        let around = |name| segments.around(sql.find(name).unwrap() as u32).of(sql);
        assert_eq!(around("a1"), "f(a1, 2) + 1");
        assert_eq!(around("b2"), "case when b1 and b2 then 1 end y");
        assert_eq!(around("c1"), "max(c1)");
        assert_eq!(around("c2"), "c2 = 1");
        assert_eq!(around("g1"), "g1 * 2");
        assert_eq!(around("d1"), "using (d1)");
        assert_eq!(around("e1"), "e1 between 1 and 2");
        assert_eq!(around("e3"), "(e2 or e3)");
        assert_eq!(around("f1"), "f1 desc");
    }
}
