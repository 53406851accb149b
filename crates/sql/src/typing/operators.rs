//! The types that operators give.

use lineage_core::Dialect::*;
use sqlparser::ast::BinaryOperator::{self, *};

use super::{Operand, Typing};
use crate::Scalar::{
    self, Boolean, Date, Decimal, Float, Instant, Integer, Interval, Text, Timestamp,
};
use crate::{Family, Type};

impl Typing {
    pub fn operator(self, left: Operand, operator: &BinaryOperator, right: Operand) -> Type {
        let scalars = self.scalar(left.0).zip(self.scalar(right.0));
        self.of(match operator {
            Gt | Lt | GtEq | LtEq | Spaceship | Eq | NotEq | And | Or | Xor | Overlaps
            | PGRegexMatch | PGRegexIMatch | PGRegexNotMatch | PGRegexNotIMatch | PGLikeMatch
            | PGILikeMatch | PGNotLikeMatch | PGNotILikeMatch | PGStartsWith | PGOverlap
            | AtArrow | ArrowAt | Question | QuestionAnd | QuestionPipe => Some(Boolean),
            LongArrow | HashLongArrow => Some(Text(None)),
            Arrow | HashArrow if self.0 == Postgres && matches!(left.0, Type::Scalar(_)) => {
                return left.0.clone();
            }
            StringConcat => {
                let is_text =
                    |it: Operand| matches!(self.scalar(it.0), Some(Text(_) | Scalar::Char(_)));
                // With a literal, the other side may be JSON or an array in PostgreSQL.
                let is_sure = scalars.is_some() || !matches!(self.0, Postgres | DuckDb | Trino);
                (is_sure && (is_text(left) || is_text(right))).then_some(Text(None))
            }
            Plus | Minus | Multiply | Divide | Modulo | DuckIntegerDivide => {
                scalars.and_then(|(a, b)| {
                    if [a, b].map(Scalar::family) != [Family::Number; 2] {
                        return self.of_times(a, operator, b);
                    }
                    let (a, b) = self.adapted((a, left.1), (b, right.1));
                    self.arithmetic(a, operator, b)
                })
            }
            _ => None,
        })
    }

    pub(super) fn arithmetic(
        self,
        left: Scalar,
        operator: &BinaryOperator,
        right: Scalar,
    ) -> Option<Scalar> {
        let wider = self.wider_number(left, right);
        Some(match (wider, operator, self.0) {
            (Float(4), _, Postgres | Redshift) if left != right => Float(8),
            (Integer(_), Divide, BigQuery | Databricks | DuckDb)
            | (Decimal(_), Divide, DuckDb)
            | (Float(_), Divide, Databricks) => Float(8),
            (Decimal(_), Plus | Minus | Multiply, DuckDb) => Decimal(
                left.digits().zip(right.digits()).map(|(a, b)| duckdb_digits(a, operator, b)),
            ),
            (Decimal(_), _, DuckDb) => return None,
            _ => wider,
        })
    }

    fn of_times(self, left: Scalar, operator: &BinaryOperator, right: Scalar) -> Option<Scalar> {
        let is_number = |it: Scalar| it.family() == Family::Number;
        Some(match (left, operator, right) {
            (Date, Plus | Minus, days) | (days, Plus, Date) if is_number(days) => Date,
            (Date, Minus, Date) => match self.0 {
                Postgres | Redshift | Snowflake => self.integer(4),
                DuckDb => Integer(8),
                _ => Interval,
            },
            // Elsewhere it depends on the interval's unit.
            (Date, Plus | Minus, Interval) | (Interval, Plus, Date)
                if matches!(self.0, Postgres | Redshift | DuckDb | BigQuery) =>
            {
                Timestamp
            }
            (time @ (Timestamp | Instant | Interval), Plus | Minus, Interval)
            | (Interval, Plus, time @ (Timestamp | Instant)) => time,
            (Timestamp | Instant | Date, Minus, Timestamp | Instant | Date) => Interval,
            (Interval, Multiply | Divide, factor) | (factor, Multiply, Interval)
                if is_number(factor) =>
            {
                Interval
            }
            _ => return None,
        })
    }
}

/// From the digits before and after each point. DuckDB stays within 18 digits if both sides are.
fn duckdb_digits(left: (u32, u32), operator: &BinaryOperator, right: (u32, u32)) -> (u32, u32) {
    let (whole, scale) = match operator {
        Multiply => (left.0 + right.0, left.1 + right.1),
        _ => (left.0.max(right.0) + 1, left.1.max(right.1)),
    };
    let is_small = (left.0 + left.1).max(right.0 + right.1) <= 18 && scale < 18;
    ((whole + scale).min(if is_small { 18 } else { 38 }), scale)
}
