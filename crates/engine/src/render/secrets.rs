//! Masks the literals and comments that may hold a secret. Every byte keeps its place.

use lineage_core::{Code, Dialect, Span};
use lineage_sql::lexemes;

use super::explore::Exploration;
use super::judge::Case;

/// A shorter number may be a position, as in `group by 12`.
const SHORTEST_SECRET_NUMBER: usize = 4;

impl Case<'_> {
    /// Says whether it masked anything.
    pub fn mask(&self, dbts: &mut Code, ours: &Exploration) -> bool {
        let sql = self.without_secrets(&dbts.sql, ours);
        let has_masked = sql != *dbts.sql;
        if has_masked {
            dbts.sql = sql.into();
        }
        has_masked
    }

    /// A literal that is in no template, and in none of our renders, may be from `env_var`.
    pub fn without_secrets(&self, sql: &str, ours: &Exploration) -> String {
        let is_exact = ours.base().is_some() && !self.renderer.templates().configured.is_empty();
        let may_have = self.subject.template.may_read_environment;
        if !(ours.asks_environment
            || self.subject.template.has_hidden_values
            || (may_have && !is_exact)
            || self.subject.text.contains("env_var"))
        {
            return sql.into();
        }
        let sources = ours.sources.iter().map(|&it| self.job.text(it));
        let known = Vec::from_iter(
            ours.queries.iter().map(|it| &*it.sql).chain(sources).chain([self.subject.text]),
        );
        masked(sql, self.dialect, |span| !known.iter().any(|it| it.contains(span.of(sql))))
    }
}

/// `is_secret` is asked about the inside of each string, each long number and each line of a comment.
pub(super) fn masked(sql: &str, dialect: Dialect, is_secret: impl Fn(Span) -> bool) -> String {
    let mut bytes = sql.as_bytes().to_vec();
    let mut mask = |span: Span, with: fn(u8) -> u8| {
        if !span.of(sql).trim().is_empty() && is_secret(span) {
            bytes[span.start as usize..span.end as usize].iter_mut().for_each(|it| *it = with(*it));
        }
    };
    let (tokens, mut done) = (lexemes(sql, dialect), 0);
    let last = (Span::new(sql.len(), sql.len()), true);
    for (span, is_name) in tokens.iter().map(|it| (it.span, it.name.is_some())).chain([last]) {
        for line in (Span { start: done, end: span.start }).of(sql).split_inclusive('\n') {
            let start = done as usize + line.len() - line.trim_start().len();
            let words = Span::new(start, start + line.trim().len());
            mask(
                words,
                |it| if it.is_ascii_whitespace() || b"-/*#".contains(&it) { it } else { b'x' },
            );
            done += line.len() as u32;
        }
        let text = if is_name { "" } else { span.of(sql) };
        if let Some(inside) = inside_quotes(text) {
            let inside = Span { start: span.start + inside.start, end: span.start + inside.end };
            mask(inside, |it| if it == b'\n' { it } else { b'*' });
        } else if text.len() >= SHORTEST_SECRET_NUMBER
            && text.starts_with(|it: char| it.is_ascii_digit())
        {
            mask(span, |it| if it.is_ascii_digit() { b'0' } else { it });
        }
        done = span.end;
    }
    String::from_utf8(bytes).unwrap_or_default()
}

fn inside_quotes(literal: &str) -> Option<Span> {
    let start = literal.find(['\'', '"', '$'])?;
    let rest = &literal[start..];
    let quote = match &rest[..1] {
        "$" => rest[1..].find('$')? + 2,
        _ if rest.len() >= 6
            && (rest.starts_with("\'\'\'") || rest.starts_with("\"\"\""))
            && rest[..3] == *rest.get(rest.len() - 3..)? =>
        {
            3
        }
        _ => 1,
    };
    (rest.len() >= 2 * quote).then(|| Span::new(start + quote, literal.len() - quote))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn strings_numbers_and_comments_are_masked_in_place() {
        let sql = "select 'it''s é', $k$a$k$, 12, 98765, \"Name\", 'kept' -- key=1\nfrom t";
        let masked = masked(sql, Dialect::Postgres, |it| it.of(sql) != "kept");
        assert_eq!(
            masked,
            "select '********', $k$*$k$, 12, 00000, \"Name\", 'kept' -- xxxxx\nfrom t"
        );
    }
}
