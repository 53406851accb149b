//! What each warehouse can change in place, and how that is written.

use lineage_core::Dialect::{self, *};
use lineage_core::{HoldReason, TableName};
use lineage_sql::Scalar::{self, *};
use lineage_sql::{Family, Type};

use super::needs::{Column, Typed};

/// The SQL for one table. Every name in it is quoted.
pub(super) struct Engine<'a> {
    pub dialect: Dialect,
    pub table: &'a TableName,
}

impl Engine<'_> {
    fn alter(&self, clause: String) -> String {
        format!("ALTER TABLE {} {clause};", self.table.quoted(self.dialect))
    }

    fn quote(&self, name: &str) -> String {
        self.dialect.quote(name)
    }

    /// Delta needs a feature switched on before some changes.
    fn enabling(&self, property: &str, statement: String) -> Vec<String> {
        let enable = (self.dialect == Databricks)
            .then(|| self.alter(format!("SET TBLPROPERTIES ({property})")));
        enable.into_iter().chain([statement]).collect()
    }

    fn with_mapping(&self, statement: String) -> Vec<String> {
        self.enabling("'delta.columnMapping.mode' = 'name'", statement)
    }

    pub fn add(&self, name: &str, ty: &str) -> Vec<String> {
        vec![self.alter(format!("ADD COLUMN {} {ty}", self.quote(name)))]
    }

    pub fn rename(&self, from: &str, to: &str) -> Vec<String> {
        self.with_mapping(self.alter(format!(
            "RENAME COLUMN {} TO {}",
            self.quote(from),
            self.quote(to)
        )))
    }

    pub fn drop(&self, name: &str) -> Vec<String> {
        self.with_mapping(self.alter(format!("DROP COLUMN {}", self.quote(name))))
    }

    /// Whether a column with such a role is beyond renaming or, if `drops`, dropping.
    pub fn pins(&self, role: HoldReason, drops: bool) -> bool {
        match (self.dialect, role) {
            (BigQuery, HoldReason::PartitionKey | HoldReason::ClusterKey) => true,
            (Redshift | Snowflake, HoldReason::ClusterKey)
            | (Databricks, HoldReason::PartitionKey | HoldReason::ClusterKey) => drops,
            _ => false,
        }
    }

    /// These two give nothing if the engine cannot do it.
    pub fn set_not_null(&self, name: &str, is_not_null: bool) -> Option<Vec<String>> {
        let can = self.dialect != Redshift && !(self.dialect == BigQuery && is_not_null);
        let verb = if is_not_null { "SET" } else { "DROP" };
        can.then(|| vec![self.alter(format!("ALTER COLUMN {} {verb} NOT NULL", self.quote(name)))])
    }

    pub fn retype(&self, name: &str, from: &str, to: &str) -> Option<Vec<String>> {
        let (name, dialect) = (self.quote(name), self.dialect);
        let can = Scalar::parse(from, dialect).zip(Scalar::parse(to, dialect)).is_some_and(
            |(from, to)| match (dialect, from, to) {
                (BigQuery, Integer(_), Decimal(_) | Float(_))
                | (BigQuery, Decimal(_), Float(_)) => true,
                (BigQuery, Decimal(_), Decimal(_))
                | (BigQuery | Snowflake | Redshift, Text(_), Text(_)) => to.holds(from, dialect),
                (Snowflake, Decimal(Some((_, ours))), Decimal(Some((_, theirs)))) => ours == theirs,
                (Databricks, Integer(bytes), Decimal(Some((all, scale)))) => {
                    all >= scale + if bytes == 8 { 20 } else { 10 }
                }
                (Databricks, Integer(_) | Float(_), Float(8))
                | (Databricks, Integer(_), Integer(_))
                | (Databricks, Decimal(_), Decimal(_))
                | (Databricks, Date, Timestamp) => to.holds(from, dialect),
                _ => false,
            },
        );
        match dialect {
            Postgres | DuckDb => Some(vec![
                self.alter(format!("ALTER COLUMN {name} TYPE {to} USING CAST({name} AS {to})")),
            ]),
            BigQuery | Snowflake => {
                can.then(|| vec![self.alter(format!("ALTER COLUMN {name} SET DATA TYPE {to}"))])
            }
            _ => can.then(|| {
                self.enabling(
                    "'delta.enableTypeWidening' = 'true'",
                    self.alter(format!("ALTER COLUMN {name} TYPE {to}")),
                )
            }),
        }
    }

    /// Any scalar casts to text and back. Only DuckDB casts structs by the names of their fields.
    pub fn can_cast(&self, from: &str, to: &str) -> bool {
        let names = |ty: &str| {
            Type::parse(ty).fields().map(|all| Vec::from_iter(all.iter().map(|it| it.name.clone())))
        };
        match Scalar::parse(from, self.dialect).zip(Scalar::parse(to, self.dialect)) {
            Some((Text(_), _) | (_, Text(_)) | (Timestamp | Instant, Time)) => true,
            Some((Boolean, Integer(bytes)) | (Integer(bytes), Boolean)) => {
                bytes == 4 || self.dialect != Postgres
            }
            Some((from, to)) => from.family() == to.family() && from.family() != Family::Other,
            None => self.dialect == DuckDb || names(from) == names(to),
        }
    }

    fn beside(&self, suffix: &str) -> TableName {
        let (table, place) =
            self.table.parts().split_last().map_or(("", &[][..]), |(last, rest)| (last, rest));
        let suffix = if self.dialect == Snowflake { suffix.to_uppercase() } else { suffix.into() };
        TableName::new(place.iter().cloned().chain([format!("{table}{suffix}")]))
    }

    pub fn rename_table(&self, from: &TableName) -> String {
        let whole = matches!(self.dialect, Snowflake | Databricks);
        let to =
            if whole { self.table.quoted(self.dialect) } else { self.quote(self.table.table()) };
        format!("ALTER TABLE {} RENAME TO {to};", from.quoted(self.dialect))
    }

    /// Copies the rows into a new table, which then takes this one's place. All types are known.
    pub fn recreate(&self, columns: &[Column]) -> Vec<String> {
        let (copy, dialect) = (self.beside("__migrating"), self.dialect);
        let kept: Vec<(&Column, &Typed)> =
            columns.iter().filter_map(|it| Some((it, it.new.as_ref()?))).collect();
        let ty = |it: &Typed| it.ty.clone().unwrap_or_default();
        let item = |(column, new): &(&Column, &Typed)| match &column.old {
            Some(old) if old.ty == new.ty && old.name == new.name => self.quote(&old.name),
            Some(old) if old.ty == new.ty => {
                format!("{} AS {}", self.quote(&old.name), self.quote(&new.name))
            }
            old => format!(
                "CAST({} AS {}) AS {}",
                old.as_ref().map_or("NULL".into(), |it| self.quote(&it.name)),
                ty(new),
                self.quote(&new.name)
            ),
        };
        let (name, table) = (copy.quoted(dialect), self.table.quoted(dialect));
        let query = format!(
            "SELECT\n  {}\nFROM {table};",
            Vec::from_iter(kept.iter().map(item)).join(",\n  ")
        );
        let in_copy = Engine { dialect, table: &copy };
        let required = kept
            .iter()
            .filter(|(_, it)| it.is_not_null)
            .map(|(_, it)| in_copy.set_not_null(&it.name, true));
        let fill = match required.collect::<Option<Vec<_>>>() {
            Some(required) => {
                [vec![format!("CREATE TABLE {name} AS {query}")], required.concat()].concat()
            }
            None => {
                let declared = kept.iter().map(|(_, it)| {
                    format!(
                        "{} {}{}",
                        self.quote(&it.name),
                        ty(it),
                        if it.is_not_null { " NOT NULL" } else { "" }
                    )
                });
                vec![
                    format!(
                        "CREATE TABLE {name} (\n  {}\n);",
                        Vec::from_iter(declared).join(",\n  ")
                    ),
                    format!("INSERT INTO {name} {query}"),
                ]
            }
        };
        [fill, vec![format!("DROP TABLE {table};"), self.rename_table(&copy)]].concat()
    }

    /// Shows each column that has several versions as one, under the model's name for it.
    pub fn coalescing_view(&self, columns: &[Column]) -> (TableName, Vec<String>) {
        // An old value that is none of the new type must not fail the whole view.
        let cast = match self.dialect {
            BigQuery => "SAFE_CAST",
            DuckDb | Databricks => "TRY_CAST",
            _ => "CAST",
        };
        let superseded: Vec<&String> = columns.iter().flat_map(|it| &it.forebears).collect();
        let item = |column: &Column| {
            let new = column.new.as_ref().filter(|it| !superseded.contains(&&it.name))?;
            let Some(shown) = &column.shown_as else { return Some(self.quote(&new.name)) };
            let ty = new.ty.as_deref().unwrap_or_default();
            let earlier: String = column
                .forebears
                .iter()
                .rev()
                .map(|it| format!(", {cast}({} AS {ty})", self.quote(it)))
                .collect();
            Some(format!("COALESCE({}{earlier}) AS {}", self.quote(&new.name), self.quote(shown)))
        };
        let (view, items) = (
            self.beside("_current"),
            Vec::from_iter(columns.iter().filter_map(item)).join(",\n  "),
        );
        let (name, table) = (view.quoted(self.dialect), self.table.quoted(self.dialect));
        (
            view,
            vec![
                format!("DROP VIEW IF EXISTS {name};"),
                format!("CREATE VIEW {name} AS SELECT\n  {items}\nFROM {table};"),
            ],
        )
    }
}
