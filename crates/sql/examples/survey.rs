//! Counts how many statements of some SQL files are read, and lists the others.
//!
//! `cargo run -p lineage-sql --example survey DIALECT FILE…`

use lineage_core::{DiagnosticCode, Dialect, text};
use lineage_sql::{DdlCatalog, Goal, Part, PartKind, lexemes, outline, resolve};

const KINDS: [&str; 7] = ["table", "view", "procedure", "proc", "task", "flow", "dictionary"];
const VERBS: [&str; 11] = [
    "select", "with", "(", "values", "from", "insert", "update", "delete", "merge", "apply",
    "begin",
];

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut arguments = std::env::args().skip(1);
    let dialect: Dialect = arguments.next().unwrap_or_default().parse()?;
    let [mut all, mut refused, mut silent] = [0; 3];
    for path in arguments {
        let sql = text::decode(std::fs::read(&path)?);
        let parts = outline(&sql, dialect).parts;
        // A routine counts once, and is read only if all of its body is.
        for whole in parts.chunk_by(|a, b| {
            (a.routine.is_some()
                && a.routine == b.routine
                && b.span.start > a.span.start
                && !is_header(b, &sql))
                || a.span == b.span
        }) {
            let text = whole[0].span.of(&sql);
            let words = Vec::from_iter(
                lexemes(text, dialect).iter().map(|it| it.span.of(text).to_lowercase()),
            );
            let is_among = |word: &String, all: &[&str]| all.contains(&&**word);
            let defines = words.first().is_some_and(|it| it == "create")
                && words
                    .iter()
                    .take_while(|it| !is_among(it, &["on", "for", "as", "function", "("]))
                    .take(7)
                    .any(|it| is_among(it, &KINDS));
            let is_counted = (defines && !words.contains(&"function".into()))
                || words.first().is_some_and(|it| is_among(it, &VERBS));
            // What is computed when it runs, or is in another language, is unknown by design.
            let mut errors = whole.iter().filter_map(|it| it.error.as_ref()).filter(|it| {
                it.code != DiagnosticCode::NotSql
                    && !it.message.contains("runs SQL that lineage cannot see")
            });
            let error = errors.next().filter(|_| {
                !(words.contains(&"language".into())
                    && !words.contains(&"sql".into())
                    && !words.contains(&"plpgsql".into()))
            });
            all += usize::from(is_counted);
            let place = |offset: u32| {
                format!("{path}:{}", sql[..offset as usize].matches('\n').count() + 1)
            };
            if let Some(error) = error.filter(|_| is_counted) {
                refused += 1;
                let near = &sql[sql
                    .floor_char_boundary((error.span.start as usize).saturating_sub(50))
                    ..sql.floor_char_boundary(error.span.start as usize + 30)];
                println!(
                    "{}: {}: {}",
                    place(error.span.start),
                    error.message,
                    text::one_line(near, 90)
                );
            }
            let resolution = resolve(text, dialect, &DdlCatalog::default(), Goal::Last);
            let has_query = !words.contains(&"privileges".into())
                && words.iter().skip_while(|it| *it != "select").any(|it| it == "from");
            let reads_nothing = words.first().is_some_and(|it| {
                is_among(it, &["grant", "revoke", "deny", "explain", "describe", "desc"])
            });
            let is_seen = whole.iter().any(|it| {
                it.error.is_some()
                    || !matches!(
                        it.kind,
                        PartKind::Other | PartKind::Declaration(..) | PartKind::Alteration(..)
                    )
            });
            if has_query
                && !reads_nothing
                && !is_seen
                && resolution.tables.iter().all(|it| !it.takes_rows)
            {
                silent += 1;
                println!("{}: silent: {}", place(whole[0].span.start), text::one_line(text, 120));
            }
        }
    }
    println!("{dialect}: {} of {all} are read, and {silent} queries go unseen", all - refused);
    Ok(())
}

fn is_header(part: &Part, sql: &str) -> bool {
    let text = part.span.of(sql).to_lowercase();
    text.starts_with("create")
        && text.split_whitespace().take(5).any(|it| it.starts_with("proc") || it == "function")
}
