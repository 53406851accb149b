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
    let mut tables = if runs_strings { known_tables(sql.text, lookup) } else { Vec::new() };
    let (names, mut has_from) = (Vec::from_iter(names(&code)), false);
    for (position, pair) in names.windows(2).enumerate() {
        let is_table = BEFORE_TABLES.iter().any(|word| pair[0].eq_ignore_ascii_case(word));
        has_from |= is_table;
        // The text may end within the name.
        let is_cut = sql.truncated && position + 2 == names.len() && code.ends_with(pair[1]);
        let name = table_name(
            &format!("{}{}", pair[1], if is_cut && is_table { "*" } else { "" }).replace("**", "*"),
        );
        let known =
            if has_from || name.parts().len() > 1 { lookup.nodes(&name) } else { Vec::new() };
        let is_plausible = is_table && !is_cut && (name.parts().len() > 1 || !lookup.has_project());
        tables.extend((known.is_empty() && is_plausible).then(|| lookup.qualified(&name)));
        tables.extend(known.into_iter().map(|node| lookup.name_of(node)));
    }
    let mut reads: Vec<Read> =
        tables.iter().map(|it| dictionary.read(it, None, How::Unknown)).collect();
    // It may read other tables, but most likely only for the columns that it names.
    if sql.truncated || tables.is_empty() {
        let any_table = TableName::default();
        reads.push(dictionary.read(&any_table, None, How::Possible));
        let is_name = |word: &lineage_sql::Name| !word.as_str().starts_with(char::is_numeric);
        let possible = |word: lineage_sql::Name| {
            dictionary.read(&any_table, Some(word.as_str()), How::Possible)
        };
        reads.extend(words(&code).filter(is_name).map(possible));
    }
    reads
}

/// Wherever the text names them, in its strings too.
pub(super) fn known_tables(text: &str, lookup: &Lookup) -> Vec<TableName> {
    let names = names(text).filter(|name| !name.starts_with('*')).map(table_name);
    names.flat_map(|name| lookup.nodes(&name)).map(|node| lookup.name_of(node)).collect()
}

fn names(text: &str) -> impl Iterator<Item = &str> {
    let is_in_name = |letter: char| letter.is_alphanumeric() || "_.`\"-$*".contains(letter);
    text.split(move |it| !is_in_name(it)).filter(|it| it.contains(char::is_alphanumeric))
}

fn table_name(typed: &str) -> TableName {
    TableName::new(typed.replace(['`', '"'], "").trim_matches('$').split('.'))
}
