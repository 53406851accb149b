//! The name that a column is to have.

use lineage_core::{ColumnId, Dialect, Lineage};
use lineage_sql::{Name, case_matters, stored_name};

use crate::ChangeError;
use crate::ddl::engine_of;

#[derive(Clone, Debug)]
pub(crate) struct NewName {
    /// Without any quotes.
    pub typed: String,
    pub needs_quotes: bool,
}

impl NewName {
    /// A field's may be given with the structs around it.
    pub fn parse(
        text: &str,
        lineage: &Lineage,
        column: ColumnId,
        dialect: Dialect,
    ) -> Result<Self, ChangeError> {
        let own = lineage.column(column);
        let holder = own.parent.map(|it| lineage.column_path(it) + ".").unwrap_or_default();
        let starts_with_holder =
            text.get(..holder.len()).is_some_and(|it| it.eq_ignore_ascii_case(&holder));
        let last = if starts_with_holder { &text[holder.len()..] } else { text }.trim();
        let unquoted = ['"', '`'].iter().find_map(|&it| last.strip_prefix(it)?.strip_suffix(it));
        let typed = unquoted.unwrap_or(last);
        let reason = match typed {
            "" => Some("it is empty"),
            _ if typed.contains(|it: char| it.is_control() || "\"'`\\{}[]%#;:,".contains(it)) => {
                Some("SQL, Jinja, YAML or LookML would misread its quotes, brackets or punctuation")
            }
            _ if typed.contains('.') => {
                Some("a rename cannot move a column into or out of a struct")
            }
            _ => engine_of(dialect).longest_name.filter(|it| typed.len() > it.0).map(|it| it.1),
        };
        if let Some(reason) = reason {
            return Err(ChangeError::BadName { name: text.into(), reason });
        }
        let keeps_case = unquoted.is_some() && stored_name(dialect, typed, false) != typed;
        let name = Self {
            typed: typed.into(),
            needs_quotes: keeps_case || !Dialect::is_plain_name(typed),
        };
        let stored = name.stored(dialect);
        let siblings = lineage.members(own.node, own.parent);
        let mut siblings = siblings.into_iter().map(|it| (it, Name::new(&lineage.column(it).name)));
        match siblings.find(|(_, other)| other.matches(&stored, case_matters(dialect))) {
            Some((taken, _)) if taken == column => Err(ChangeError::BadName {
                name: text.into(),
                reason: "the warehouse treats it as the column's current name",
            }),
            Some((taken, _)) => Err(ChangeError::Collision {
                holder: lineage.node(own.node).info.label.clone(),
                name: lineage.column_path(taken),
            }),
            None => Ok(name),
        }
    }

    pub fn stored(&self, dialect: Dialect) -> Name {
        Name::new(&stored_name(dialect, &self.typed, self.needs_quotes))
    }

    pub fn sql(&self, dialect: Dialect) -> String {
        if self.needs_quotes { dialect.quote(&self.typed) } else { self.typed.clone() }
    }

    /// In the place of this name or string, and quoted as that is.
    pub fn in_place_of(&self, old: &str, dialect: Dialect) -> String {
        match old.chars().next() {
            Some(quote @ ('"' | '`')) => format!("{quote}{}{quote}", self.stored(dialect)),
            Some('\'') => format!("'{}'", self.typed),
            _ => self.sql(dialect),
        }
    }
}
