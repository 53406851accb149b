//! Everything that a logged statement reads, whatever it does with it.

use std::sync::LazyLock;

use lineage_core::{DiagnosticCode, Dialect, Span, TableName};
use regex_lite::Regex;

use crate::syntax::{Action, Script, Statement, Subject, with_script};
use crate::{Catalog, Name, Problem, TableRead, Use};

#[derive(Debug, Default)]
pub struct Reads {
    pub tables: Vec<TableRead>,
    /// Positions in `tables`, each with the columns that must exist to be written.
    pub written: Vec<(usize, Vec<Name>)>,
    /// Those of them that take what is read. Empty if some of that goes to a result instead.
    pub filled: Vec<usize>,
    /// What the SQL asks for by name.
    pub named: Vec<Use>,
    /// What reaches a result, a table or a clause, by name or through a star.
    pub used: Vec<Use>,
    /// What must stay for something else to keep its position.
    pub positional: Vec<Use>,
    /// Statements that are not resolved, and that may use any table which they name.
    pub opaque: Vec<String>,
    /// The procedures and functions that it calls, other than built-in ones and its own.
    pub calls: Vec<TableName>,
    /// The tables that it makes or loads, temporary ones too. Reading one reads nothing else.
    pub stored: Vec<TableName>,
    /// The views and routines that it defines. What they read is among the reads above.
    pub defined: Vec<TableName>,
    /// It runs something that its text does not show, such as SQL from a variable.
    pub has_hidden_reads: bool,
    /// Their spans may not be those of the SQL that was given.
    pub problems: Vec<Problem>,
}

/// Statements that have no lineage but do read, each with the query that reads the same.
const WRAPPERS: [(&str, &str); 11] = [
    (r"execute\s+immediate\s+'([^'\\]*)'\s*", "$1"),
    (r"insert\s+overwrite\s+(?:local\s+)?directory\b.*?\b((?:select|with)\b.*)", "$1"),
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
    let resolve = |sql: &str, script: &Script| {
        let mut reads = crate::resolve::reads(sql, script, dialect, catalog);
        let opaque = script.statements.iter().filter(|it| is_opaque(it, it.span.of(sql)));
        reads.opaque = opaque.map(|it| it.span.of(sql).into()).collect();
        let has_unlisted = reads.problems.iter().any(|it| it.code == DiagnosticCode::UnknownSchema);
        if (has_unlisted || reads.tables.is_empty()) && computes_a_name(sql) {
            let message = "it reads a table whose name is computed";
            reads.problems.push(Problem::new(
                DiagnosticCode::UnsupportedSyntax,
                message,
                Span::default(),
            ));
        }
        reads
    };
    with_script(sql, dialect, |script| match unwrapped(sql, script) {
        Some(sql) => with_script(&sql, dialect, |script| resolve(&sql, script)),
        None => resolve(sql, script),
    })
}

/// It makes something that outlasts it, such as a function, a policy, an index or a share.
fn is_opaque(Statement { span: _, subject, action }: &Statement, text: &str) -> bool {
    let mut words = crate::words(text).map(|word| word.as_str().to_ascii_lowercase());
    match (action, subject) {
        (_, Some(Subject::Function { temporary, .. })) => !temporary,
        (Ok(Action::Inert), _) => match words.next().as_deref() {
            Some("create") => true,
            Some("grant" | "alter" | "raise" | "return") => {
                let is_grant = text.starts_with(['g', 'G']);
                words.any(|it| {
                    matches!(&*it, "share" | "publication") || (it == "select" && !is_grant)
                })
            }
            _ => false,
        },
        _ => false,
    }
}

/// `IDENTIFIER($name)`, and the like.
fn computes_a_name(sql: &str) -> bool {
    static CALL: LazyLock<Option<Regex>> = LazyLock::new(|| {
        Regex::new(r"(?i)\b(?:(?:identifier|query_table)\s*\(\s*(?:[^'\s]|'[^']*'\s*[^)\s])|table\s*\(\s*[$:?])").ok()
    });
    CALL.as_ref().is_some_and(|call| call.is_match(sql))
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
