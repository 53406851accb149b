//! Names that no SQL can spell, by which a rewrite tells the resolver what the text said.

use sqlparser::ast::{DataType, Expr, Ident};

use super::token::{Tok, TokenExt};

/// Starts every marker. It is a noncharacter, which text never holds.
pub(crate) const MARK: char = '\u{fdd0}';

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString)]
pub(crate) enum Marker {
    /// `(x).*` as a field, or the whole source row as the column list of a MERGE.
    AllFields,
    /// The `* EXCEPT (a)` of a MERGE, as the first of a list of columns.
    Except,
    /// The keys of DuckDB's `MERGE … USING (k)`, as its condition.
    Using,
    /// A star with modifiers among a function's arguments, around `(SELECT * …)`.
    Star,
    /// DuckDB's `*COLUMNS(…)`.
    Unpack,
    /// A subquery in FROM, where the parser wants a table.
    Derived,
    /// BigQuery's `WITH(a AS x, result)`, with the arguments `a, x, result`.
    Let,
    /// Postgres's `ROWS FROM (…)`.
    RowsFrom,
    /// A pipe's DISTINCT, as a function to call or as the first item of its SELECT.
    Distinct,
    AsStruct,
    AsValue,
    /// A pipe's WITH, around a query that has the CTEs.
    With,
    PivotUsing,
    PivotOn,
    PivotGroup,
    /// T-SQL's GO, which ends every block.
    Go,
    /// Something that is not SQL, or that is not followed.
    Foreign,
    /// The alias of a write's target, if its FROM clause has that table again.
    Hidden,
    /// Around a value that only defines an alias.
    Named,
    /// ClickHouse's ARRAY JOIN, as a table function.
    ArrayJoin,
    /// Around a name after IN, which may be a table's.
    Set,
}

impl Marker {
    pub fn from_ident(ident: &Ident) -> Option<Self> {
        ident.value.strip_prefix(MARK)?.parse().ok()
    }

    pub fn from_token(token: &Tok) -> Option<Self> {
        token.word()?.strip_prefix(MARK)?.parse().ok()
    }

    pub fn from_expr(expr: &Expr) -> Option<Self> {
        match expr {
            Expr::Identifier(ident) => Self::from_ident(ident),
            Expr::Function(function) => Self::from_ident(function.name.0.last()?.as_ident()?),
            _ => None,
        }
    }
}

/// A type as it was written. Composite types reach the parser as one marked word.
pub(crate) fn type_text(data_type: &DataType) -> String {
    data_type.to_string().replace(MARK, "")
}

/// The parts of `s.a` in `* EXCEPT (s.a)`, which reaches the parser as one name.
pub(crate) fn field_path(ident: &Ident) -> Vec<Ident> {
    ident.value.split(MARK).map(|part| Ident { value: part.into(), ..*ident }).collect()
}
