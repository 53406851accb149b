//! The types of expressions. Where an engine's rule is not written here, the type is unknown.

mod functions;
mod operators;

use lineage_core::Dialect::{self, *};
use sqlparser::ast::{self, DateTimeField};

use crate::scalar::{BIGQUERY_BIGNUMERIC, BIGQUERY_NUMERIC};
use crate::{Family, Scalar, Type};

/// A literal takes its type from what it meets.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Form {
    #[default]
    Other,
    TextLiteral,
    IntegerLiteral,
    Null,
    /// A call, which is no NULL even if it reads nothing and has no known type.
    Call,
}

pub(crate) type Operand<'a> = (&'a Type, Form);

#[derive(Clone, Copy)]
pub(crate) struct Typing(pub Dialect);

impl Typing {
    pub fn of(self, scalar: impl Into<Option<Scalar>>) -> Type {
        scalar.into().map_or_else(Type::some_scalar, |it| Type::Scalar(it.name(self.0).into()))
    }

    fn scalar(self, ty: &Type) -> Option<Scalar> {
        Scalar::of(ty, self.0)
    }

    /// Snowflake has one exact type, whose precision depends on more than we follow.
    fn integer(self, bytes: u8) -> Scalar {
        match self.0 {
            BigQuery => Scalar::Integer(8),
            Snowflake => Scalar::Decimal(None),
            _ => Scalar::Integer(bytes),
        }
    }

    /// A CAST gives a bare DECIMAL the engine's default size.
    pub fn cast(self, text: &str) -> Type {
        let ty = Type::parse(text);
        match (self.scalar(&ty), self.0) {
            (Some(Scalar::Decimal(None)), DuckDb) => self.of(Scalar::Decimal(Some((18, 3)))),
            (Some(Scalar::Decimal(None)), Redshift) => self.of(Scalar::Decimal(Some((18, 0)))),
            (Some(Scalar::Decimal(None)), Databricks) => self.of(Scalar::Decimal(Some((10, 0)))),
            (Some(Scalar::Decimal(None)), Snowflake | Trino) => {
                self.of(Scalar::Decimal(Some((38, 0))))
            }
            _ => ty,
        }
    }

    /// In PostgreSQL, a value loses its size in a function, or where it meets a NULL.
    pub fn returned(self, ty: Type) -> Type {
        match (self.0 == Postgres).then(|| self.scalar(&ty)).flatten() {
            Some(Scalar::Decimal(Some(_))) => self.of(Scalar::Decimal(None)),
            Some(Scalar::Text(Some(_))) => self.of(Scalar::Text(None)),
            Some(Scalar::Char(Some(_))) => self.of(Scalar::Char(None)),
            _ => ty,
        }
    }

    pub fn literal(self, literal: &ast::Value) -> (Type, Form) {
        use ast::Value::*;
        let (scalar, form) = match literal {
            Boolean(_) => (Some(Scalar::Boolean), Form::Other),
            Number(digits, is_long) => return self.number(digits, *is_long),
            SingleQuotedByteStringLiteral(_)
            | DoubleQuotedByteStringLiteral(_)
            | TripleSingleQuotedByteStringLiteral(_)
            | TripleDoubleQuotedByteStringLiteral(_)
                if self.0 == BigQuery =>
            {
                (Some(Scalar::Bytes), Form::Other)
            }
            HexStringLiteral(_) | SingleQuotedByteStringLiteral(_) => (None, Form::Other),
            _ => (Some(Scalar::Text(None)), Form::TextLiteral),
        };
        (self.of(scalar), form)
    }

    fn number(self, digits: &str, is_long: bool) -> (Type, Form) {
        if let Ok(number) = digits.parse::<i64>() {
            let bytes = if i32::try_from(number).is_ok() && !is_long { 4 } else { 8 };
            return (self.of(self.integer(bytes)), Form::IntegerLiteral);
        }
        let scalar = match (digits.split_once('.'), self.0) {
            (_, BigQuery) => Some(Scalar::Float(8)),
            (_, Postgres) => Some(Scalar::Decimal(None)),
            (_, DuckDb | Databricks | Trino) if digits.contains(['e', 'E']) => {
                Some(Scalar::Float(8))
            }
            (Some((whole, part)), DuckDb) if digits.len() <= 38 => {
                Some(Scalar::Decimal(Some(((whole.len() + part.len()) as u32, part.len() as u32))))
            }
            (Some(_), Snowflake | Redshift | Databricks | Trino) => Some(Scalar::Decimal(None)),
            _ => None,
        };
        (self.of(scalar), Form::Other)
    }

    /// Of a value that may be either, as from CASE or UNION. Both are scalars.
    pub fn common(self, first: Operand, second: Operand) -> Type {
        let is_known = |ty: &Type| *ty != Type::some_scalar();
        let scalars = self.scalar(first.0).zip(self.scalar(second.0));
        match (first, second, scalars) {
            ((own, Form::TextLiteral), (other, Form::TextLiteral), _) if own == other => {
                own.clone()
            }
            (_, _, Some((Scalar::Text(a), Scalar::Text(b)))) => {
                self.of(Scalar::Text(a.filter(|_| a == b)))
            }
            (_, _, Some((Scalar::Char(a), Scalar::Char(b)))) => {
                self.of(Scalar::Char(a.filter(|_| a == b)))
            }
            // Whether CHAR or text wins depends on the engine, and on which comes first.
            (_, _, Some((Scalar::Char(_), _) | (_, Scalar::Char(_)))) => Type::some_scalar(),
            // Spark makes text of the other side instead.
            ((_, Form::TextLiteral), (other, _), _) | ((other, _), (_, Form::TextLiteral), _)
                if is_known(other) && self.0 != Databricks =>
            {
                other.clone()
            }
            (_, _, Some((a, b))) if a == b => first.0.clone(),
            (_, _, Some((a, b))) if [a, b].map(Scalar::family) == [Family::Number; 2] => {
                let (a, b) = self.adapted((a, first.1), (b, second.1));
                self.of(self.wider_number(a, b))
            }
            (
                _,
                _,
                Some(
                    (Scalar::Date, later @ Scalar::Timestamp)
                    | (later @ Scalar::Timestamp, Scalar::Date),
                ),
            ) => self.of(later),
            (_, _, Some((a, b))) if [a, b].map(Scalar::family) == [Family::Time; 2] => {
                self.of(Scalar::Instant)
            }
            _ => Type::some_scalar(),
        }
    }

    /// In DuckDB, a small integer does not grow to meet a literal.
    fn adapted(self, first: (Scalar, Form), second: (Scalar, Form)) -> (Scalar, Scalar) {
        match (first, second) {
            ((Scalar::Integer(4), Form::IntegerLiteral), (own @ Scalar::Integer(_), form))
            | ((own @ Scalar::Integer(_), form), (Scalar::Integer(4), Form::IntegerLiteral))
                if self.0 == DuckDb && form != Form::IntegerLiteral =>
            {
                (own, own)
            }
            _ => (first.0, second.0),
        }
    }

    fn wider_number(self, first: Scalar, second: Scalar) -> Scalar {
        use Scalar::*;
        match (first, second) {
            (Integer(a), Integer(b)) => Integer(a.max(b)),
            (Float(a), Float(b)) => Float(a.max(b)),
            (Float(_), Decimal(_)) | (Decimal(_), Float(_)) if self.0 == Databricks => Float(8),
            (float @ Float(_), _) | (_, float @ Float(_)) => float,
            _ if self.0 == BigQuery => {
                let is_big = |it: Scalar| it.name(BigQuery).starts_with("BIG");
                Decimal(Some(if is_big(first) || is_big(second) {
                    BIGQUERY_BIGNUMERIC
                } else {
                    BIGQUERY_NUMERIC
                }))
            }
            _ => Decimal(
                first
                    .digits()
                    .zip(second.digits())
                    .filter(|_| self.0 == DuckDb)
                    .map(|(a, b)| ((a.0.max(b.0) + a.1.max(b.1)).min(38), a.1.max(b.1))),
            ),
        }
    }

    pub fn extract(self, field: &DateTimeField) -> Type {
        self.of(self.part(&field.to_string().to_ascii_lowercase(), true))
    }

    /// A part of a date, from EXTRACT or else from `date_part`.
    fn part(self, part: &str, is_extract: bool) -> Option<Scalar> {
        Some(match (self.0, part.trim_matches('\'')) {
            (BigQuery, "date") => Scalar::Date,
            (BigQuery, "time") => Scalar::Time,
            (BigQuery, "datetime") => Scalar::Timestamp,
            (Postgres, _) if is_extract => Scalar::Decimal(None),
            (Postgres, _) | (DuckDb, "epoch" | "julian") => Scalar::Float(8),
            (Redshift, _) if !is_extract => Scalar::Float(8),
            (Databricks, "second" | "seconds") => Scalar::Decimal(Some((8, 6))),
            (DuckDb, "") => return None,
            (Redshift | Databricks, _) => Scalar::Integer(4),
            _ => self.integer(8),
        })
    }

    pub fn at_time_zone(self, time: &Type) -> Type {
        self.of(match (self.scalar(time), self.0) {
            (Some(Scalar::Timestamp | Scalar::Instant), Trino) => Some(Scalar::Instant),
            (Some(Scalar::Timestamp), Postgres | Redshift | DuckDb) => Some(Scalar::Instant),
            (Some(Scalar::Instant), Postgres | Redshift | DuckDb) => Some(Scalar::Timestamp),
            _ => None,
        })
    }
}
