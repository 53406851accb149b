//! Everything that a logged statement reads, whatever it does with it.

use std::sync::LazyLock;

use lineage_core::{Dialect, Span};
use regex_lite::Regex;

use crate::syntax::{Action, Script, with_script};
use crate::{Catalog, Problem, TableRead, Use};

#[derive(Debug, Default)]
pub struct Reads {
    pub tables: Vec<TableRead>,
    /// Positions in `tables`.
    pub written: Vec<usize>,
    /// Those of them that take what is read. Empty if some of that goes to a result instead.
    pub filled: Vec<usize>,
    /// What the SQL asks for by name.
    pub named: Vec<Use>,
    /// What reaches a result, a table or a clause, by name or through a star.
    pub used: Vec<Use>,
    /// Their spans may not be those of the SQL that was given.
    pub problems: Vec<Problem>,
}

/// Statements that have no lineage but do read, each with the query that reads the same.
const WRAPPERS: [(&str, &str); 9] = [
    (r"copy\s*\((.*)\)\s*to\b.*", "$1"),
    (r"copy\s+([^\s(]+)\s*\((.*?)\)\s*to\b.*", "select $2 from $1"),
    (r"copy\s+([^\s(]+)\s+to\b.*", "select * from $1"),
    (
        r"copy\s+into\s+['@]\S*\s+from\s*\((\s*(?:select|with)\b.*?)\)(?:\s*(?:\w+\s*=|partition\b).*|\s*)",
        "$1",
    ),
    (r"copy\s+into\s+['@]\S*\s+from\s+([^\s(]+).*", "select * from $1"),
    (r"declare\s+\S+\s.*?\bcursor\b.*?\bfor\s+(.*)", "$1"),
    (r"(?:prepare\s|cache\s).*?\bas\s+(.*)", "$1"),
    (
        r"(?:explain\s*(?:analy[sz]e\b(?:\s+verbose\b)?|\([^)]*\banaly[sz]e\b[^)]*\))|summarize\s)\s*((?:select|with|from|insert|update|delete|merge)\b.*)",
        "$1",
    ),
    (
        r"(?:summarize|cache\s+(?:lazy\s+)?table|create\s.*?\s(?:clone|copy))\s+([^\s(]+).*",
        "select * from $1",
    ),
];

pub fn reads(sql: &str, dialect: Dialect, catalog: &dyn Catalog) -> Reads {
    let resolve = |sql: &str, script: &Script| crate::resolve::reads(sql, script, dialect, catalog);
    with_script(sql, dialect, |script| match unwrapped(sql, script) {
        Some(sql) => with_script(&sql, dialect, |script| resolve(&sql, script)),
        None => resolve(sql, script),
    })
}

/// The script with a query in place of each wrapper, if it has any.
fn unwrapped(sql: &str, script: &Script) -> Option<String> {
    static PATTERNS: LazyLock<Vec<(Regex, &str)>> = LazyLock::new(|| {
        let compiled =
            |&(pattern, query)| Some((Regex::new(&format!("(?is)^{pattern}$")).ok()?, query));
        WRAPPERS.iter().filter_map(compiled).collect()
    });
    let (mut text, mut copied) = (String::new(), 0);
    for statement in &script.statements {
        let may_wrap = matches!(
            statement.action,
            Ok(Action::Inert | Action::Assign { .. } | Action::CreateLike { .. }) | Err(_)
        );
        let wrapper = statement.span.of(sql).trim_end_matches(';');
        let mut patterns = PATTERNS.iter().filter(|_| may_wrap);
        if let Some((pattern, query)) = patterns.find(|(pattern, _)| pattern.is_match(wrapper)) {
            text += Span { start: copied, end: statement.span.start }.of(sql);
            text += &pattern.replace(wrapper, *query);
            text += "\n;";
            copied = statement.span.end;
        }
    }
    (copied > 0).then(|| text + sql.get(copied as usize..).unwrap_or_default())
}
