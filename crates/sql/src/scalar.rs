//! Scalar types: what each engine's names mean, and which type holds which.

use lineage_core::Dialect::{self, *};

use crate::Type;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scalar {
    Boolean,
    /// Signed, of so many bytes.
    Integer(u8),
    /// With its precision and scale. Without them it is unbounded in PostgreSQL, and elsewhere
    /// they are not known.
    Decimal(Option<(u32, u32)>),
    /// Of so many bytes.
    Float(u8),
    /// With its greatest length. Without one it is unbounded or, in Snowflake and Redshift, the
    /// length is not known.
    Text(Option<u32>),
    /// Text that is padded to its length, if that is known.
    Char(Option<u32>),
    Bytes,
    Date,
    Time,
    /// Without a time zone.
    Timestamp,
    /// A point in time. Snowflake's `TIMESTAMP_TZ`, which keeps its offset, is another type.
    Instant,
    Interval,
}

/// Types of one family can be compared with each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    Number,
    Text,
    Boolean,
    Time,
    Other,
}

/// PostgreSQL's limit, which is the highest.
const MOST_DIGITS: u32 = 1000;
pub(crate) const BIGQUERY_NUMERIC: (u32, u32) = (38, 9);
pub(crate) const BIGQUERY_BIGNUMERIC: (u32, u32) = (76, 38);

impl Scalar {
    /// Nothing, for a type that has no variant here.
    pub fn parse(text: &str, dialect: Dialect) -> Option<Self> {
        use Scalar::*;
        let text = text.to_ascii_lowercase();
        let (name, rest) = text.split_once('(').unwrap_or((&text, ""));
        let (numbers, suffix) = rest.split_once(')').unwrap_or_default();
        let mut numbers = numbers.split(',').map(|it| it.trim().parse::<u32>().ok());
        let (size, scale) = (numbers.next().flatten(), numbers.next().flatten());
        let digits = size.map(|it| (it, scale.unwrap_or(0)));
        let digits = digits.filter(|&(all, scale)| all.max(scale) <= MOST_DIGITS);
        let integer = |bytes| match dialect {
            BigQuery => Integer(8),
            Snowflake => Decimal(Some((38, 0))),
            _ => Integer(bytes),
        };
        let float = |bytes| Float(if matches!(dialect, BigQuery | Snowflake) { 8 } else { bytes });
        Some(match (name.trim(), dialect) {
            ("bool" | "boolean", _) => Boolean,
            ("tinyint" | "byteint" | "int1", _) | ("byte", Databricks) => integer(1),
            ("smallint" | "int2" | "short", _) => integer(2),
            ("int" | "integer" | "int4", _) => integer(4),
            ("bigint" | "int8" | "int64" | "long", _) => integer(8),
            ("hugeint", _) => integer(16),
            ("numeric" | "decimal", BigQuery) => Decimal(digits.or(Some(BIGQUERY_NUMERIC))),
            ("bignumeric" | "bigdecimal", _) => Decimal(digits.or(Some(BIGQUERY_BIGNUMERIC))),
            ("numeric" | "decimal" | "dec" | "number", _) => Decimal(digits),
            ("float", Postgres | Redshift) => {
                float(if size.is_some_and(|it| it <= 24) { 4 } else { 8 })
            }
            ("real" | "float4" | "float", _) => float(4),
            ("double" | "double precision" | "float8" | "float64", _) => Float(8),
            ("char" | "character" | "bpchar" | "nchar", DuckDb | Databricks) => Text(None),
            ("char" | "character" | "nchar", Snowflake) => Text(size.or(Some(1))),
            ("char" | "character" | "bpchar" | "nchar", _) => Char(size),
            ("text" | "string" | "varchar" | "character varying" | "nvarchar", _) => {
                Text(size.filter(|_| dialect != DuckDb))
            }
            ("bytes" | "bytea" | "blob" | "binary" | "varbinary", _) => Bytes,
            ("date", _) => Date,
            ("time" | "time without time zone", _) if !suffix.contains("with ") => Time,
            ("timestamp", _) if suffix.contains("with ") => Instant,
            ("timestamp", BigQuery | Databricks) => Instant,
            ("timestamptz" | "timestamp with time zone", Snowflake) => return None,
            ("timestamptz" | "timestamp with time zone" | "timestamp_ltz", _) => Instant,
            ("timestamp" | "timestamp without time zone" | "timestamp_ntz" | "datetime", _) => {
                Timestamp
            }
            ("interval", _) => Interval,
            _ => return None,
        })
    }

    pub fn of(ty: &Type, dialect: Dialect) -> Option<Self> {
        if let Type::Scalar(text) = ty { Self::parse(text, dialect) } else { None }
    }

    /// As the engine's catalog writes it.
    pub fn name(self, dialect: Dialect) -> String {
        use Scalar::*;
        let name = match (self, dialect) {
            (Boolean, BigQuery) => "bool".into(),
            (Boolean, _) => "boolean".into(),
            (Integer(_), BigQuery) => "int64".into(),
            (Integer(_), Snowflake) | (Decimal(None), Snowflake) => "number".into(),
            (Integer(1), _) => "tinyint".into(),
            (Integer(2), _) => "smallint".into(),
            (Integer(4), Databricks) => "int".into(),
            (Integer(4), _) => "integer".into(),
            (Integer(8), _) => "bigint".into(),
            (Integer(_), _) => "hugeint".into(),
            (Decimal(digits), _) => {
                let word = match dialect {
                    BigQuery
                        if digits.is_some_and(|(all, scale)| scale > 9 || all > scale + 29) =>
                    {
                        "bignumeric"
                    }
                    BigQuery | Postgres | Redshift => "numeric",
                    Snowflake => "number",
                    _ => "decimal",
                };
                let is_implied = |it: &_| {
                    dialect == BigQuery && [BIGQUERY_NUMERIC, BIGQUERY_BIGNUMERIC].contains(it)
                };
                digits
                    .filter(|it| !is_implied(it))
                    .map_or(word.into(), |(all, scale)| format!("{word}({all},{scale})"))
            }
            (Float(_), BigQuery) => "float64".into(),
            (Float(_), Snowflake) | (Float(4), DuckDb | Databricks) => "float".into(),
            (Float(4), _) => "real".into(),
            (Float(_), Postgres | Redshift) => "double precision".into(),
            (Float(_), _) => "double".into(),
            (Text(None), BigQuery | Databricks) => "string".into(),
            (Text(None), Postgres | Snowflake) => "text".into(),
            (Text(None), _) => "varchar".into(),
            (Text(Some(length)), BigQuery) => format!("string({length})"),
            (Text(Some(length)), _) => format!("varchar({length})"),
            (Char(None), _) => "bpchar".into(),
            (Char(Some(length)), _) => format!("character({length})"),
            (Bytes, BigQuery) => "bytes".into(),
            (Bytes, Postgres) => "bytea".into(),
            (Bytes, DuckDb) => "blob".into(),
            (Bytes, Trino | Redshift) => "varbinary".into(),
            (Bytes, _) => "binary".into(),
            (Date, _) => "date".into(),
            (Time, _) => "time".into(),
            (Timestamp, BigQuery) => "datetime".into(),
            (Timestamp, Snowflake | Databricks) => "timestamp_ntz".into(),
            (Timestamp, _) | (Instant, BigQuery | Databricks) => "timestamp".into(),
            (Instant, Snowflake) => "timestamp_ltz".into(),
            (Instant, _) => "timestamp with time zone".into(),
            (Interval, _) => String::from("interval"),
        };
        if matches!(dialect, BigQuery | Snowflake | DuckDb) {
            name.to_ascii_uppercase()
        } else {
            name
        }
    }

    pub fn family(self) -> Family {
        match self {
            Self::Integer(_) | Self::Decimal(_) | Self::Float(_) => Family::Number,
            Self::Text(_) | Self::Char(_) => Family::Text,
            Self::Boolean => Family::Boolean,
            Self::Date | Self::Timestamp | Self::Instant => Family::Time,
            Self::Bytes | Self::Time | Self::Interval => Family::Other,
        }
    }

    /// Its kind is known, and its size is not.
    pub fn is_vague(self, dialect: Dialect) -> bool {
        match self {
            Self::Decimal(None) => dialect != Postgres,
            Self::Char(None) => true,
            Self::Text(None) => matches!(dialect, Snowflake | Redshift),
            _ => false,
        }
    }

    /// The digits before and after the point that an exact number may need.
    pub(crate) fn digits(self) -> Option<(u32, u32)> {
        match self {
            Self::Integer(bytes) => Some((
                match bytes {
                    1 => 3,
                    2 => 5,
                    4 => 10,
                    8 => 19,
                    _ => 38,
                },
                0,
            )),
            Self::Decimal(digits) => digits.map(|(all, scale)| (all.saturating_sub(scale), scale)),
            _ => None,
        }
    }

    /// Whether every value of `other` is surely one of this type.
    pub fn holds(self, other: Self, dialect: Dialect) -> bool {
        use Scalar::*;
        match (self, other) {
            _ if self == other => true,
            (Integer(ours), Integer(theirs)) | (Float(ours), Float(theirs)) => ours >= theirs,
            (Float(ours), Integer(theirs)) => ours > theirs,
            (Decimal(None), Integer(_) | Decimal(_)) => dialect == Postgres,
            (Decimal(_), Integer(_) | Decimal(_)) => {
                self.digits().zip(other.digits()).is_some_and(|(a, b)| a.0 >= b.0 && a.1 >= b.1)
            }
            (Integer(_), Decimal(_)) => {
                self.digits().zip(other.digits()).is_some_and(|(a, b)| a.0 > b.0 && b.1 == 0)
            }
            (Text(None), Text(_) | Char(_)) => dialect != Redshift,
            (Text(Some(ours)), Text(Some(theirs)) | Char(Some(theirs)))
            | (Char(Some(ours)), Char(Some(theirs))) => ours >= theirs,
            (Timestamp, Date) => true,
            _ => false,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_means_what_its_engine_says() {
        for (text, dialect, expected) in [
            ("FLOAT", DuckDb, Scalar::Float(4)),
            ("float", Postgres, Scalar::Float(8)),
            ("INT", BigQuery, Scalar::Integer(8)),
            ("INT", Snowflake, Scalar::Decimal(Some((38, 0)))),
            ("TIMESTAMP", BigQuery, Scalar::Instant),
            ("timestamp(3) without time zone", Postgres, Scalar::Timestamp),
            ("timestamp(3) with time zone", Trino, Scalar::Instant),
            ("character varying(20)", Redshift, Scalar::Text(Some(20))),
            ("NUMERIC(9, 2)", BigQuery, Scalar::Decimal(Some((9, 2)))),
        ] {
            assert_eq!(Scalar::parse(text, dialect), Some(expected), "{text}");
            assert_eq!(Scalar::parse(&expected.name(dialect), dialect), Some(expected), "{text}");
        }
    }

    #[test]
    fn a_type_holds_another_only_if_no_value_is_lost() {
        let holds = |ours, theirs| {
            let [ours, theirs] = [ours, theirs].map(|it| Scalar::parse(it, Postgres).unwrap());
            ours.holds(theirs, Postgres)
        };
        for (wide, narrow) in [
            ("bigint", "int"),
            ("numeric(12,2)", "int"),
            ("numeric", "numeric(9,2)"),
            ("float8", "int"),
            ("text", "varchar(9)"),
            ("varchar(9)", "char(9)"),
            ("character(9)", "char(3)"),
            ("timestamp", "date"),
        ] {
            assert!(holds(wide, narrow) && !holds(narrow, wide), "{wide}");
        }
        assert!(!holds("float8", "bigint") && !holds("numeric(12,4)", "numeric(12,2)"));
    }
}
