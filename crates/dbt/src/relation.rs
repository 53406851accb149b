//! A node's table: how SQL spells it, and how the warehouse stores its name.

use lineage_core::{Dialect, NamePart, TableName};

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
        let quoted = dialect.traits().is_quoted_by_dbt;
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
        let stored = |Part { text, quoted }: &Part| match quoted {
            _ if dialect.traits().folds_quoted_tables => text.to_lowercase(),
            true => text.clone(),
            false => dialect.folded(text).into_owned(),
        };
        let spelled = TableName::new(parts.iter().map(|part| &part.text));
        let stored = TableName::new(parts.iter().map(stored));
        Self {
            // A clone shares its parts.
            stored: if stored == spelled { spelled.clone() } else { stored },
            spelled,
            sql,
            is_quoted: parts.last().is_some_and(|part| part.quoted),
        }
    }
}

/// `None` if the text is anything but identifiers joined by dots.
fn name_parts(text: &str, dialect: Dialect) -> Option<Vec<Part>> {
    let mut parts = Vec::new();
    for part in NamePart::split(text) {
        let (text, quoted) = (part.unescaped(), part.quote.is_some());
        (quoted || is_word(&text)).then_some(())?;
        parts.extend(dialect.parts_within(&text).map(|text| Part { text: text.into(), quoted }));
    }
    Some(parts)
}

fn is_word(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|it| it.is_alphanumeric() || "_$-*".contains(it))
}

/// The path in `'x.csv'`, `read_csv('x.csv', …)` or `read_parquet(['x.parquet', …])`.
fn file_path(text: &str) -> Option<String> {
    let call = text.split_once('(').filter(|(function, _)| is_word(function.trim_end()));
    let literal = call.map_or(text, |it| it.1).trim_start_matches([' ', '\n', '[']);
    let (path, _) = NamePart::enclosed(literal, &['\''])?;
    (!path.text.is_empty()).then(|| path.unescaped().into())
}
