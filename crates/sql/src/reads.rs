//! Everything that a logged statement reads, whatever it does with it.

use std::borrow::Cow;
use std::sync::LazyLock;

use lineage_core::{DiagnosticCode, Dialect, Span, TableIndex};
use regex_lite::Regex;
use rustc_hash::FxHashSet;

use crate::capabilities::{Capabilities, LocalFunctions};
use crate::dialects::capabilities;
use crate::resolve::Namespace;
use crate::syntax::{Action, Effects, MadeKind, Script, Statement, Subject, with_job};
use crate::{Catalog, Name, Reads, SqlDiagnostic};

/// Statements that have no lineage but do read, each with the query that reads the same.
const WRAPPERS: [(&str, &str); 12] = [
    (r"prepare\s+\S+\s+from\s+(.*)", "$1"),
    (r"insert\s+overwrite\s+(?:local\s+)?directory\b.*?\b((?:select|with)\b.*)", "$1"),
    (r"copy\s*\((.*)\)\s*to\b.*", "$1"),
    (r"copy\s+([^\s(]+)\s*\((.*?)\)\s*to\b.*", "select $2 from $1"),
    (r"copy\s+([^\s(]+)\s+to\b.*", "select * from $1"),
    (
        r"copy\s+into\s+['@]\S*\s+from\s*\((\s*(?:select|with)\b.*?)\)(?:\s*(?:\w+\s*=|partition\b).*|\s*)",
        "$1",
    ),
    (r"copy\s+into\s+['@]\S*\s+from\s+([^\s(]+).*", "select * from $1"),
    (r"(?:(?:declare|let)\s+)?\S+\s+(?:\w+\s+){0,3}cursor\b.*?\bfor\s+([(a-z].*[\s(].*)", "$1"),
    (r"(?:prepare\s|cache\s).*?\bas\s+(.*)", "$1"),
    (
        r"(?:explain\s*(?:analy[sz]e\b(?:\s+verbose\b)?|\([^)]*\banaly[sz]e\b[^)]*\))|summarize\s)\s*((?:select|with|from|insert|update|delete|merge)\b.*)",
        "$1",
    ),
    (
        r"(?:summarize|cache\s+(?:lazy\s+)?table|create\s+(?:\w+\s+){0,4}table\s.*?\s(?:clone|copy))\s+([^\s(]+).*",
        "select * from $1",
    ),
    (r"(.*\b(?:from|join|as)\s*)\(\s*(?:describe|desc|show)\s[^()]*\)(.*)", "${1}(select 1)$2"),
];

/// How often a wrapper may be within a wrapper.
const DEEPEST_WRAPPER: usize = 3;

pub fn reads(sql: &str, dialect: Dialect, catalog: &dyn Catalog) -> Reads {
    let (mut sql, dialect, mut depth) = (Cow::Borrowed(sql), capabilities(dialect), 0);
    loop {
        let outcome = with_job(&sql, dialect, |script| {
            match unwrapped(&sql, script).filter(|_| depth < DEEPEST_WRAPPER) {
                Some(plainer) => Err(plainer),
                None => Ok(reads_of(&sql, script, dialect, catalog)),
            }
        });
        match outcome {
            Ok(mut reads) => {
                reads.inner_sql.extend((depth > 0).then(|| sql.into_owned()));
                return reads;
            }
            Err(plainer) => (sql, depth) = (Cow::Owned(plainer), depth + 1),
        }
    }
}

fn reads_of(sql: &str, script: &Script, dialect: &Capabilities, catalog: &dyn Catalog) -> Reads {
    let mut reads = crate::resolve::reads(sql, script, dialect, catalog);
    let has_unlisted = reads.diagnostics.iter().any(|it| it.code == DiagnosticCode::UnknownSchema);
    if (has_unlisted || reads.tables.is_empty()) && computes_a_name(sql) {
        let message = "it reads a table whose name is computed";
        let error = SqlDiagnostic::unsupported(message, Span::default());
        reads.diagnostics.push(error);
    }
    let called: FxHashSet<Name> = (script.effects.iter().flat_map(|it| &it.survey.calls))
        .map(|name| Name::new(name.table()))
        .collect();
    let (mut namespace, local) = (Namespace::default(), dialect.statements.local_functions);
    let (mut statements, mut own_routines) = (&script.statements[..], TableIndex::default());
    for effects in &script.effects {
        let count = statements.iter().take_while(|it| it.span.start < effects.span.end).count();
        let own = statements.split_off(..count).unwrap_or_default();
        let routine = effects.routine();
        let runs = routine.is_none_or(|it| called.contains(&Name::new(it.name.table())));
        reads.add_effects(effects, own, sql, runs, local);
        for statement in own.iter().filter(|_| routine.is_none()) {
            match (&statement.subject, &statement.action) {
                (_, Ok(Action::Use { database, schema })) => {
                    namespace.set([database.as_ref(), schema.as_ref()], dialect);
                }
                // SELECT INTO, RENAME TO and CACHE TABLE make one too.
                (
                    Some(Subject::Table { name, temporary }),
                    Ok(Action::Create { is_view, query: Some(_), .. }),
                ) if effects.made.is_none() => {
                    let name = dialect.table_name(name);
                    let list = if *is_view { &mut reads.defined } else { &mut reads.stored };
                    list.push(if *temporary { name } else { namespace.qualify(&name) });
                }
                _ => {}
            }
        }
        reads.refreshed.extend(effects.refreshed.iter().map(|it| namespace.qualify(it)));
        let Some(made) = &effects.made else { continue };
        let name =
            if made.is_temporary { made.name.clone() } else { namespace.qualify(&made.name) };
        match made.kind {
            MadeKind::Table => reads.stored.push(name),
            MadeKind::View => reads.defined.push(name),
            MadeKind::Routine => {
                own_routines.insert(name.clone(), name.parts().len());
                let is_gone = made.is_temporary && local == LocalFunctions::Job;
                reads.defined.extend((!effects.survey.is_dynamic && !is_gone).then_some(name));
            }
        }
    }
    if local == LocalFunctions::Inline {
        let inline = script.statements.iter().filter_map(|it| match &it.subject {
            Some(Subject::Function { name, temporary: true }) => Some(dialect.table_name(name)),
            _ => None,
        });
        inline.for_each(|name| own_routines.insert(name, 1));
    }
    // A bare name in a definition says nothing about `other_schema.f`.
    reads.calls.retain(|call| own_routines.best(call).iter().all(|&it| it < call.parts().len()));
    for names in [&mut reads.calls, &mut reads.stored, &mut reads.defined] {
        names.sort_unstable();
        names.dedup();
    }
    reads
}

impl Reads {
    /// `runs` is false for a routine that is only defined.
    fn add_effects(
        &mut self,
        effects: &Effects,
        statements: &[Statement],
        sql: &str,
        runs: bool,
        local: LocalFunctions,
    ) {
        let survey = &effects.survey;
        self.calls.extend(survey.calls.iter().cloned());
        self.has_hidden_reads |= survey.is_dynamic && runs;
        self.inner_sql.extend(survey.strings.iter().cloned());
        let inert = statements.iter().filter(|it| matches!(it.action, Ok(Action::Inert)));
        let ddl = inert.map(|it| it.span.of(sql)).filter(|it| names_its_columns(it));
        self.column_ddl.extend(ddl.map(Into::into));
        let is_opaque = |statement: &Statement| match (&statement.action, &statement.subject) {
            // One that is temporary is resolved where it is called, or else by a later job.
            (_, Some(Subject::Function { temporary: true, .. })) => {
                !runs && local != LocalFunctions::Job
            }
            (_, Some(Subject::Function { .. })) => true,
            (Ok(Action::Inert), _) => effects.holds_query || outlasts(statement.span.of(sql)),
            (Ok(Action::Assign { value: None, .. }), _) => effects.holds_query,
            _ => false,
        };
        let opaque = statements.iter().filter(|it| survey.is_vague || is_opaque(it));
        let before = self.opaque.len();
        self.opaque.extend(opaque.map(|it| it.span.of(sql).into()));
        // The body of a temporary function has been resolved with its calls.
        if effects.routine().is_none() || self.opaque.len() > before {
            self.opaque.extend(survey.strings.iter().cloned());
        }
    }
}

/// It makes something that goes on reading, such as a policy or a share.
fn outlasts(statement: &str) -> bool {
    let mut words = crate::spelled_words(statement).map(str::to_ascii_lowercase);
    match words.next().as_deref() {
        Some("create") => {
            let kind = words.find(|it| !matches!(&**it, "or" | "replace" | "transient"));
            !matches!(kind.as_deref(), Some("database" | "schema")) && !names_its_columns(statement)
        }
        Some("grant" | "alter") => words.any(|it| matches!(&*it, "share" | "publication")),
        _ => false,
    }
}

/// It makes an index, statistics or a constraint.
fn names_its_columns(statement: &str) -> bool {
    static DDL: LazyLock<Option<Regex>> = LazyLock::new(|| {
        let made = r"create\s+(?:or\s+replace\s+)?(?:(?:unique|search|vector|bloomfilter)\s+)?(?:index|statistics)";
        let added = r"alter\s+table\s.*\s(?:add\s+(?:constraint|primary|foreign|unique|check|exclude)|cluster\s+by|sortkey|distkey)";
        Regex::new(&format!(r"(?is)^(?:{made}|{added}|(?:vacuum\s.*)?analy[sz]e)\b")).ok()
    });
    DDL.as_ref().is_some_and(|ddl| ddl.is_match(statement))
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
    let mut strings = script.effects.iter().filter_map(|it| it.wrapper.as_ref()).peekable();
    for statement in &script.statements {
        let string = strings.next_if(|(span, _)| span.start <= statement.span.start);
        let may_wrap = match &statement.action {
            Ok(action) => {
                matches!(action, Action::Inert | Action::Assign { .. } | Action::CreateLike { .. })
            }
            Err(error) => error.code != DiagnosticCode::TooComplex,
        };
        let wrapper = statement.span.of(sql).trim_end_matches(';');
        let mut patterns = PATTERNS.iter().filter(|_| may_wrap);
        let query = string.map(|(_, sql)| Cow::from(sql)).or_else(|| {
            let (pattern, query) = patterns.find(|(pattern, _)| pattern.is_match(wrapper))?;
            Some(pattern.replace(wrapper, *query))
        });
        if let Some(query) = query {
            text += Span { start: copied, end: statement.span.start }.of(sql);
            text += &query;
            text += "\n;";
            copied = statement.span.end;
        }
    }
    (copied > 0).then(|| text + sql.get(copied as usize..).unwrap_or_default())
}
