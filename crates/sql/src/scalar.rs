//! Scalar types: what their names usually mean, and how they are usually written.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scalar {
    Boolean,
    /// Signed, of so many bytes.
    Integer(u8),
    /// With its precision and scale. Without them it is unbounded in PostgreSQL, and elsewhere
    /// they are not known.
    Decimal(Option<(u32, u32)>),
    /// Floating point, of so many bytes.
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
pub(crate) const BIGNUMERIC: (u32, u32) = (76, 38);

/// The name of a scalar type, for a dialect to read.
pub(crate) struct TypeName<'a> {
    /// In lower case.
    pub name: &'a str,
    /// The first number in its brackets.
    pub size: Option<u32>,
    /// What it means in most dialects.
    pub usual: Option<Scalar>,
}

impl TypeName<'_> {
    pub fn read(text: &str, in_dialect: fn(TypeName) -> Option<Scalar>) -> Option<Scalar> {
        use Scalar::*;
        let text = text.to_ascii_lowercase();
        let text = text.trim_start_matches("lowcardinality(").trim_start_matches("nullable(");
        let (name, rest) = text.split_once('(').unwrap_or((text.trim_end_matches(')'), ""));
        let (name, (numbers, suffix)) = (name.trim(), rest.split_once(')').unwrap_or_default());
        let mut numbers = numbers.split(',').map(|it| it.trim().parse::<u32>().ok());
        let (size, scale) = (numbers.next().flatten(), numbers.next().flatten());
        let digits = size.map(|it| (it, scale.unwrap_or(0)));
        let digits = digits.filter(|&(all, scale)| all.max(scale) <= MOST_DIGITS);
        let usual = match name {
            "bool" | "boolean" => Boolean,
            "tinyint" | "byteint" | "int1" => Integer(1),
            "smallint" | "int2" | "short" => Integer(2),
            "int" | "integer" | "int4" => Integer(4),
            "bigint" | "int8" | "int64" | "long" => Integer(8),
            "hugeint" => Integer(16),
            "bignumeric" | "bigdecimal" => Decimal(digits.or(Some(BIGNUMERIC))),
            "numeric" | "decimal" | "dec" | "number" => Decimal(digits),
            "real" | "float4" | "float" => Float(4),
            "double" | "double precision" | "float8" | "float64" => Float(8),
            "char" | "character" | "bpchar" | "nchar" => Char(size),
            "text" | "string" | "varchar" | "character varying" | "nvarchar" => Text(size),
            "bytes" | "bytea" | "blob" | "binary" | "varbinary" => Bytes,
            "date" => Date,
            "time" | "time without time zone" if !suffix.contains("with ") => Time,
            "timestamp" if suffix.contains("with ") => Instant,
            "timestamptz" | "timestamp with time zone" | "timestamp_ltz" => Instant,
            "timestamp" | "timestamp without time zone" | "timestamp_ntz" | "datetime" => Timestamp,
            "interval" => Interval,
            _ => return in_dialect(TypeName { name, size, usual: None }),
        };
        in_dialect(TypeName { name, size, usual: Some(usual) })
    }
}

impl Scalar {
    /// What most catalogs call it, without its size.
    pub(crate) fn usual_word(self) -> &'static str {
        match self {
            Self::Boolean => "boolean",
            Self::Integer(1) => "tinyint",
            Self::Integer(2) => "smallint",
            Self::Integer(4) => "integer",
            Self::Integer(8) => "bigint",
            Self::Integer(_) => "hugeint",
            Self::Decimal(_) => "decimal",
            Self::Float(4) => "real",
            Self::Float(_) => "double",
            Self::Text(_) => "varchar",
            Self::Char(None) => "bpchar",
            Self::Char(Some(_)) => "character",
            Self::Bytes => "varbinary",
            Self::Date => "date",
            Self::Time => "time",
            Self::Timestamp => "timestamp",
            Self::Instant => "timestamp with time zone",
            Self::Interval => "interval",
        }
    }

    /// A word for it, followed by its size if it has one.
    pub(crate) fn sized(self, word: &str) -> String {
        match self {
            Self::Decimal(Some((all, scale))) => format!("{word}({all},{scale})"),
            Self::Text(Some(length)) | Self::Char(Some(length)) => format!("{word}({length})"),
            _ => word.into(),
        }
    }

    pub(crate) fn is_number(self) -> bool {
        self.family() == Family::Number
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

    /// The digits before and after the point that an exact number may need.
    pub(crate) fn digits(self) -> Option<(u32, u32)> {
        match self {
            Self::Integer(1) => Some((3, 0)),
            Self::Integer(2) => Some((5, 0)),
            Self::Integer(4) => Some((10, 0)),
            Self::Integer(8) => Some((19, 0)),
            Self::Integer(_) => Some((38, 0)),
            Self::Decimal(digits) => digits.map(|(all, scale)| (all.saturating_sub(scale), scale)),
            _ => None,
        }
    }
}
