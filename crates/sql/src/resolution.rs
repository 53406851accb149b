//! What resolving a query or script gives.

use lineage_core::{
    DiagnosticCode, KeepReason, KeyFlow, Mask, Role, Span, Subtype, TableName, ThinVec,
};
use serde::{Deserialize, Serialize};

use crate::{Name, Type};

/// Which of a script's results is wanted.
#[derive(Clone, Copy, Debug, Hash)]
pub enum Goal<'a> {
    /// The last query's result, or all that is written to the last table.
    Last,
    /// Likewise, but the result is stored, so its columns need names of their own.
    Model,
    /// Likewise, but the result is pasted into other queries as a CTE, whose names may repeat.
    Cte,
    /// All that is written to this table.
    Table(&'a TableName),
    /// All that the function or procedure of this name reads.
    Routine(&'a TableName),
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Resolution {
    /// Every table that the SQL names. Temporary ones are seen through.
    pub tables: Vec<TableRead>,
    /// The last query's result, or all that is written to the last table. Absent if that statement
    /// could not be read.
    pub output: Option<Output>,
    pub diagnostics: Vec<SqlDiagnostic>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct TableRead {
    pub name: TableName,
    /// Absent if the catalog does not know it.
    pub key: Option<usize>,
    /// Its rows can change the output, whether or not a column is named.
    pub takes_rows: bool,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Output {
    /// The table that is written.
    pub target: Option<TableName>,
    /// False for a write, which may leave some of the table's columns alone.
    pub defines_columns: bool,
    pub columns: Vec<OutputColumn>,
    /// Stars whose columns are not known.
    pub open: Vec<OpenColumns>,
    pub auxiliary: Vec<Use>,
    pub mentioned: Vec<Use>,
    /// Every column that the SQL asks for by name, whatever its role.
    pub named: Vec<Use>,
    /// Every column that comes through a star and is then taken by its position.
    pub positional: Vec<Use>,
    pub filter_values: Vec<FilterValue>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct OutputColumn {
    pub name: Name,
    pub ty: Type,
    /// What holds for the whole column, and so for each of its fields.
    pub uses: Vec<Use>,
    /// The fields of a struct that the SQL builds.
    pub fields: Vec<OutputColumn>,
    /// Why it cannot be removed from the query, even if nothing reads it.
    pub keep_reason: Option<KeepReason>,
}

/// Any further column comes from these uses: a fieldwise one passes on the column of that name.
#[derive(Debug, Serialize, Deserialize)]
pub struct OpenColumns {
    pub uses: Vec<Use>,
    pub except: Vec<Name>,
    /// How many known columns come before it.
    pub position: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Use {
    /// A position in [`Resolution::tables`].
    pub table: usize,
    /// The column and its fields. Empty for all columns of a table whose columns are not known.
    pub path: Box<[Name]>,
    pub role: Role,
    pub subtype: Option<Subtype>,
    pub mask: Mask,
    /// If it is a struct, each field feeds only the field of the same name.
    pub fieldwise: bool,
    pub certainty: Certainty,
    /// The responsible expression.
    pub span: Span,
    /// The last step of the column's formula, if that is another expression.
    pub formula: Option<Span>,
    pub key_flow: KeyFlow,
    /// If it reads any key by name, these are all its reads: each key, with the use of that alone.
    pub keys: ThinVec<(String, Use)>,
}

/// A string that a filter or a condition compares a column with, or a key inside that.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FilterValue {
    pub table: usize,
    pub path: Vec<Name>,
    pub key: String,
    pub value: String,
}

/// How sure it is that a name belongs to a table whose columns are not known.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Certainty {
    Sure,
    /// It belongs to this table or another.
    Uncertain,
    /// It has a likelier meaning, such as an alias. It counts only if the column proves to exist.
    IfItExists,
}

/// Everything that a logged statement reads, whatever it does with it.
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
    /// Those of them that decide which rows there are.
    pub deciding: Vec<Use>,
    /// What must stay for something else to keep its position.
    pub positional: Vec<Use>,
    /// Of the columns that it reads any key of, each key that it reads. The whole value's is empty.
    pub keys: Vec<(String, Use)>,
    /// A function is given a key that no `$` marks as one.
    pub has_bare_keys: bool,
    /// Statements that are not resolved, and that may use any table which they name.
    pub opaque: Vec<String>,
    /// Statements that are not resolved, and that need just the columns which they name.
    pub column_ddl: Vec<String>,
    /// The strings that it runs as SQL.
    pub inner_sql: Vec<String>,
    /// The materialized views whose queries it runs again.
    pub refreshed: Vec<TableName>,
    /// The procedures and functions that it calls, other than built-in ones and its own.
    pub calls: Vec<TableName>,
    /// The tables that it makes or loads, temporary ones too. Reading one reads nothing else.
    pub stored: Vec<TableName>,
    /// The views and routines that it defines. What they read is among the reads above, so a
    /// routine with hidden reads is left out.
    pub defined: Vec<TableName>,
    /// It runs something that its text does not show, such as SQL from a variable.
    pub has_hidden_reads: bool,
    /// Their spans may not be those of the SQL that was given.
    pub diagnostics: Vec<SqlDiagnostic>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SqlDiagnostic {
    pub code: DiagnosticCode,
    pub message: String,
    pub span: Span,
}

impl SqlDiagnostic {
    pub(crate) fn new(code: DiagnosticCode, message: impl Into<String>, span: Span) -> Self {
        Self { code, message: message.into(), span }
    }

    pub(crate) fn syntax_error(message: impl Into<String>, span: Span) -> Self {
        Self::new(DiagnosticCode::SyntaxError, message, span)
    }

    pub(crate) fn unsupported(message: impl Into<String>, span: Span) -> Self {
        Self::new(DiagnosticCode::UnsupportedSyntax, message, span)
    }
}

impl OutputColumn {
    /// Its own uses and those of all its fields.
    pub fn all_uses(&self) -> Vec<&Use> {
        self.uses.iter().chain(self.fields.iter().flat_map(Self::all_uses)).collect()
    }
}
