//! What SQL that is cut short, or cannot be parsed, may have read. Only its words tell.

use lineage_audit::{Sql, without_literals};
use lineage_core::usage::{How, Read};
use lineage_core::{Dialect, TableName};
use lineage_sql::words;

use super::dictionary::Dictionary;
use super::queries::Lookup;

const BEFORE_TABLES: [&str; 2] = ["from", "join"];

/// `runs_strings` says that its literals may be SQL too. Only known tables are taken from those.
pub(super) fn reads(
    sql: Sql,
    dialect: Dialect,
    lookup: &Lookup,
    runs_strings: bool,
    dictionary: &Dictionary,
) -> Vec<Read> {
    let code = without_literals(sql.text, dialect);
    let mut tables = Vec::new();
    for (text, is_code) in [(&*code, true), (if runs_strings { sql.text } else { "" }, false)] {
        let is_in_name = |letter: char| letter.is_alphanumeric() || "_.`\"-$*".contains(letter);
        let names: Vec<&str> =
            text.split(|it| !is_in_name(it)).filter(|it| !it.is_empty()).collect();
        let mut has_from = false;
        for (position, pair) in names.windows(2).enumerate() {
            let is_table = BEFORE_TABLES
                .iter()
                .any(|word| pair[0].trim_matches('"').eq_ignore_ascii_case(word));
            has_from |= is_table;
            let mut typed = pair[1].replace(['`', '"'], "");
            // The text may end within the name.
            let is_cut = sql.truncated && position + 2 == names.len() && text.ends_with(pair[1]);
            typed.extend((is_cut && is_table && !typed.ends_with('*')).then_some('*'));
            let name = TableName::new(typed.split('.'));
            let may_be_table = !name.parts().is_empty() && (has_from || name.parts().len() > 1);
            let known = if may_be_table { lookup.nodes(&name) } else { Vec::new() };
            let is_plausible =
                is_code && is_table && !is_cut && (name.parts().len() > 1 || !lookup.has_project());
            tables.extend((known.is_empty() && is_plausible).then(|| lookup.qualified(&name)));
            tables.extend(known.into_iter().map(|node| lookup.name_of(node)));
        }
    }
    let mut reads: Vec<Read> =
        tables.iter().map(|it| dictionary.read(it, None, How::Unknown)).collect();
    let any_table = TableName::default();
    if sql.truncated || tables.is_empty() {
        reads.push(dictionary.read(&any_table, None, How::Unknown));
    }
    // The rest of it may name other tables, but a select list comes before them.
    if sql.truncated {
        let is_name = |word: &lineage_sql::Name| !word.as_str().starts_with(char::is_numeric);
        let possible = |word: lineage_sql::Name| {
            dictionary.read(&any_table, Some(word.as_str()), How::Possible)
        };
        reads.extend(words(&code).filter(is_name).map(possible));
    }
    reads
}
