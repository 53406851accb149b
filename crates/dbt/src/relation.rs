//! A node's table: how SQL spells it, and how the warehouse stores its name.

use lineage_core::{Dialect, TableName};

use crate::json::RawNode;

pub(crate) struct Relation {
    /// As compiled SQL has it, less the quotes.
    pub spelled: TableName,
    pub stored: TableName,
    /// The same with its quotes, where the manifest gives a plain table name.
    pub sql: Option<String>,
    is_quoted: bool,
}

struct Part {
    text: String,
    quoted: bool,
}

impl Relation {
    pub fn of(node: &RawNode, dialect: Dialect) -> Self {
        let written = node.relation_name.as_deref().unwrap_or_default().trim();
        if let Some(parts) = name_parts(written, dialect) {
            return Self::from_parts(&parts, Some(written.into()), dialect);
        }
        if let Some(file) = file_path(written) {
            let name = TableName::new([file]);
            return Self { spelled: name.clone(), stored: name, sql: None, is_quoted: true };
        }
        let table = node.identifier.as_ref().or(node.alias.as_ref()).unwrap_or(&node.name);
        let parts = [node.database.as_ref(), node.schema.as_ref(), Some(table)];
        Self::from_names(parts.into_iter().flatten().cloned(), dialect)
    }

    pub fn from_names(names: impl Iterator<Item = String>, dialect: Dialect) -> Self {
        // By default dbt quotes names everywhere but on Snowflake.
        let quoted = dialect != Dialect::Snowflake;
        let parts = names.map(|text| Part { text, quoted });
        Self::from_parts(&parts.collect::<Vec<_>>(), None, dialect)
    }

    /// The stored name of another table in its schema, which dbt quotes as it does this one.
    pub fn beside(&self, table: &str, dialect: Dialect) -> TableName {
        let part = Part { text: table.into(), quoted: self.is_quoted };
        let table = Self::from_parts(&[part], None, dialect).stored;
        TableName::new(self.stored.qualifiers().iter().chain(table.parts()))
    }

    fn from_parts(parts: &[Part], sql: Option<String>, dialect: Dialect) -> Self {
        let stored = |Part { text, quoted }: &Part| match dialect {
            Dialect::Databricks | Dialect::Trino => text.to_lowercase(),
            _ if *quoted => text.clone(),
            _ => dialect.folded(text).into_owned(),
        };
        Self {
            spelled: TableName::new(parts.iter().map(|part| &part.text)),
            stored: TableName::new(parts.iter().map(stored)),
            sql,
            is_quoted: parts.last().is_some_and(|part| part.quoted),
        }
    }
}

/// `None` if the text is anything but identifiers joined by dots.
fn name_parts(mut rest: &str, dialect: Dialect) -> Option<Vec<Part>> {
    let mut parts = Vec::new();
    loop {
        let quoted = rest.starts_with(['"', '`']);
        let (text, after) = if quoted { unquote(rest)? } else { bare_word(rest)? };
        if dialect == Dialect::BigQuery {
            // One pair of backticks may hold several parts.
            parts.extend(text.split('.').map(|text| Part { text: text.into(), quoted }));
        } else {
            parts.push(Part { text, quoted });
        }
        if after.is_empty() {
            return Some(parts);
        }
        rest = after.strip_prefix('.')?;
    }
}

fn bare_word(text: &str) -> Option<(String, &str)> {
    let is_in_word = |letter: char| letter.is_alphanumeric() || "_$-*".contains(letter);
    let (word, after) =
        text.split_at(text.find(|letter| !is_in_word(letter)).unwrap_or(text.len()));
    (!word.is_empty()).then(|| (word.into(), after))
}

/// The content of the quotes that `text` starts with, and what follows them.
pub(crate) fn unquote(text: &str) -> Option<(String, &str)> {
    let quote = text.chars().next()?;
    let mut rest = text.strip_prefix(quote)?;
    let mut content = String::new();
    loop {
        let (run, after) = rest.split_once(quote)?;
        content.push_str(run);
        let Some(after_doubled) = after.strip_prefix(quote) else { return Some((content, after)) };
        content.push(quote);
        rest = after_doubled;
    }
}

/// The path in `'x.csv'`, `read_csv('x.csv', …)` or `read_parquet(['x.parquet', …])`.
fn file_path(text: &str) -> Option<String> {
    let arguments = bare_word(text).and_then(|(_, after)| after.trim_start().strip_prefix('('));
    let literal = arguments.unwrap_or(text).trim_start_matches([' ', '\n', '[']);
    let (path, _) = literal.starts_with('\'').then(|| unquote(literal))??;
    (!path.is_empty()).then_some(path)
}
