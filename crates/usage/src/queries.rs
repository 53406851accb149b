//! What a logged query reads, going by the columns that the graph's tables have now.

use lineage_audit::{Sql, strings, without_literals};
use lineage_core::usage::{How, Quality, Read};
use lineage_core::{DiagnosticCode, Dialect};
use lineage_sql::{Name, Reads, reads, spelled_words};
use rustc_hash::FxHashSet;

use super::dictionary::Dictionary;
use super::lookup::{Lookup, Queries};
use super::{literals, probes, unreadable};

pub(super) struct Resolved {
    pub reads: Vec<Read>,
    pub quality: Quality,
    /// With other strings, the same query may read something else.
    pub turns_on_strings: bool,
}

impl Queries<'_> {
    pub fn resolve(&self, sql: Sql, dialect: Dialect, dictionary: &Dictionary) -> Resolved {
        use DiagnosticCode::*;
        let mut lookup = Lookup { queries: self, sql, dialect, dictionary, is_open: false };
        let has = |found: &Reads, codes: &[DiagnosticCode]| {
            found.diagnostics.iter().any(|it| codes.contains(&it.code))
        };
        let mut found =
            if sql.truncated { Reads::default() } else { reads(sql.text, dialect, &lookup) };
        if has(&found, &[UnknownColumn, AmbiguousColumn, ColumnCount]) {
            lookup.is_open = true;
            found = reads(sql.text, dialect, &lookup);
        }
        let is_harmless = |code| {
            matches!(
                code,
                UnknownTable | UnknownSchema | UncertainColumn | DuplicateColumn | DynamicColumns
            )
        };
        let quality = match found.diagnostics.iter().all(|problem| is_harmless(problem.code)) {
            _ if sql.truncated => Quality::Unreadable,
            true if found.diagnostics.is_empty() && !lookup.is_open => Quality::Exact,
            true => Quality::Guessed,
            false => Quality::Unreadable,
        };
        let mut reads = lookup.reads(&found, quality);
        if let Some(&first) = reads.first()
            && quality > Quality::Unreadable
            && probes::is_probe(&found, sql.text, dialect)
        {
            reads.push(Read { column: None, how: How::Probed, ..first });
        }
        if sql.truncated
            || has(&found, &[SyntaxError, UnrenderedJinja, UnsupportedSyntax, TooComplex])
        {
            reads.extend(unreadable::reads(sql, &lookup, has(&found, &[UnsupportedSyntax])));
        }
        for statement in &found.opaque {
            let tables = unreadable::known_tables(statement, &lookup);
            reads.extend(tables.iter().map(|table| dictionary.read(table, None, How::Unknown)));
        }
        for statement in &found.column_ddl {
            reads.extend(mentions(&lookup, &without_literals(statement, dialect)));
        }
        reads.extend(lookup.remarks(&found));
        reads.extend(lookup.disguised_calls(&found));
        let comment = unreadable::swallowing_comment(sql.text, dialect);
        if let Some(comment) = comment {
            let own: Vec<u32> =
                FxHashSet::from_iter(reads.iter().map(|it| it.table)).into_iter().collect();
            reads.extend(unreadable::swallowed_reads(comment, &own, quality, &lookup));
        }
        let turns_on_strings = has(&found, &[UnsupportedSyntax])
            || !found.opaque.is_empty()
            || found.has_hidden_reads
            || has_name_in_string(&found, sql.text, dialect);
        if turns_on_strings || comment.is_some() {
            reads = literals::withhold(reads, &found.inner_sql, &lookup);
        }
        reads.extend(lookup.keys(&found).filter(|_| quality > Quality::Unreadable));
        Resolved { reads, quality, turns_on_strings: turns_on_strings || found.has_bare_keys }
    }
}

/// Whether a string may be a name, as in `FROM t, 'orders.csv'`. A false match only costs time.
fn has_name_in_string(found: &Reads, sql: &str, dialect: Dialect) -> bool {
    let quoted: FxHashSet<String> =
        strings(sql, dialect).flat_map(spelled_words).map(str::to_lowercase).collect();
    let tables = found.tables.iter().flat_map(|it| it.name.parts()).map(String::as_str);
    let mut names = tables.chain(found.named.iter().flat_map(|it| &it.path).map(Name::as_str));
    let is_quoted = |name| spelled_words(name).all(|it| quoted.contains(&it.to_lowercase()));
    !quoted.is_empty() && names.any(is_quoted)
}

/// The columns that a statement names, of the tables that it names.
fn mentions(lookup: &Lookup, code: &str) -> Vec<Read> {
    let (mut all, dictionary) = (Vec::new(), lookup.dictionary);
    for table in unreadable::known_tables(code, lookup).iter().filter(|it| !lookup.is_undefined(it))
    {
        let columns = lookup.columns_among(table, code);
        all.extend(columns.iter().map(|it| dictionary.read(table, Some(it), How::Mentioned)));
    }
    all
}
