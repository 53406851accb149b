//! The types that common functions give.

use std::sync::LazyLock;

use lineage_core::Dialect::*;
use rustc_hash::FxHashMap;
use sqlparser::ast::BinaryOperator;

use super::{Form, Operand, Typing};
use crate::Scalar::{self, *};
use crate::{Family, Type};

#[derive(Clone, Copy)]
enum Rule {
    Always(Scalar),
    /// That of its first argument.
    Same,
    /// Text, or bytes if it is given bytes.
    Reshapes,
    Common,
    Count,
    /// A length, a position or a part of a date.
    Small,
    Sum,
    Average,
    Rounds,
    /// Floating point, unless the engine has a form for decimals.
    Mathematical,
    /// It depends on the function and on the engine.
    Special,
}

const RULES: [(Rule, &str); 17] = [
    (
        Rule::Always(Boolean),
        "bool_and bool_or every logical_and logical_or booland_agg boolor_agg contains \
         contains_substr starts_with ends_with startswith endswith regexp_contains regexp_like \
         regexp_full_match is_nan is_inf isnan isfinite array_contains list_contains list_has \
         to_boolean try_to_boolean equal_null is_null_value",
    ),
    (
        Rule::Always(Text(None)),
        "concat_ws to_char to_varchar format printf strftime format_date format_datetime \
         format_timestamp format_time date_format to_hex hex to_base64 chr array_to_string \
         array_join listagg group_concat json_value json_extract_scalar json_extract_string \
         json_extract_path_text jsonb_extract_path_text get_json_object to_json_string \
         split_part initcap dayname monthname generate_uuid uuid_string sha2 encode_hex soundex \
         typeof host reg_domain",
    ),
    (
        Rule::Always(Float(8)),
        "random pi percent_rank cume_dist corr covar_pop covar_samp sin cos tan asin acos atan \
         atan2 radians degrees ieee_divide to_double try_to_double st_distance",
    ),
    (
        Rule::Always(Date),
        "current_date date to_date try_to_date parse_date make_date date_from_parts last_day \
         date_from_unix_date today",
    ),
    (
        Rule::Always(Instant),
        "current_timestamp now parse_timestamp timestamp_seconds timestamp_millis \
         timestamp_micros",
    ),
    (
        Rule::Always(Timestamp),
        "datetime current_datetime parse_datetime to_timestamp_ntz make_timestamp strptime \
         try_strptime",
    ),
    (
        Rule::Always(Interval),
        "age make_interval to_days to_months to_years to_hours to_minutes to_seconds",
    ),
    (
        Rule::Same,
        "abs safe_negate timestamp_trunc datetime_trunc time_trunc timestamp_sub datetime_add \
         datetime_sub date_sub bit_and bit_or bit_xor zeroifnull nullifzero",
    ),
    (
        Rule::Reshapes,
        "lower upper lcase ucase trim ltrim rtrim btrim replace substr substring left right \
         lpad rpad repeat translate regexp_replace regexp_extract regexp_substr concat \
         string_agg",
    ),
    (Rule::Common, "greatest least"),
    (
        Rule::Count,
        "count count_star countif approx_count_distinct approx_distinct farm_fingerprint \
         datediff date_diff datetime_diff timestamp_diff timestampdiff time_diff unix_date \
         unix_seconds unix_millis unix_micros unix_timestamp",
    ),
    (
        Rule::Small,
        "length len char_length character_length octet_length byte_length strpos instr position \
         charindex array_length array_size cardinality size year quarter month week day hour \
         minute dayofweek dayofmonth dayofyear weekofyear",
    ),
    (Rule::Sum, "sum"),
    (Rule::Average, "avg mean"),
    (Rule::Rounds, "round floor ceil ceiling trunc"),
    (
        Rule::Mathematical,
        "sqrt exp ln log log10 log2 pow power stddev stddev_pop stddev_samp variance var_pop \
         var_samp",
    ),
    (
        Rule::Special,
        "row_number rank dense_rank ntile count_if md5 sha1 sha256 safe_divide div0 div mod \
         safe_add safe_subtract safe_multiply date_trunc date_add timestamp_add dateadd \
         date_part timestamp to_timestamp percentile_cont median",
    ),
];

static BY_NAME: LazyLock<FxHashMap<&str, Rule>> = LazyLock::new(|| {
    RULES.iter().flat_map(|&(rule, names)| names.split(' ').map(move |it| (it, rule))).collect()
});

impl Typing {
    pub fn knows_function(self, name: &str) -> bool {
        BY_NAME.contains_key(name)
    }

    /// `word` is the first argument, if it is a string or a word such as DAY. Such a word is not
    /// among the `arguments`.
    pub fn function(self, name: &str, word: Option<&str>, arguments: &[Operand]) -> Option<Type> {
        let first = arguments.first().and_then(|it| self.scalar(it.0));
        let scalar = match *BY_NAME.get(name)? {
            Rule::Always(scalar) => scalar,
            Rule::Same
                if name == "abs" && self.0 == Postgres && matches!(first, Some(Decimal(_))) =>
            {
                Decimal(None)
            }
            Rule::Same if name == "date_sub" && self.0 != BigQuery => return None,
            Rule::Same => first?,
            Rule::Reshapes if first == Some(Bytes) => Bytes,
            // These take lists too.
            Rule::Reshapes
                if matches!(name, "concat" | "repeat")
                    && matches!(self.0, DuckDb | Databricks | Trino) =>
            {
                first.map(|_| Text(None))?
            }
            Rule::Reshapes => Text(None),
            Rule::Common => {
                let (first, others) = arguments.split_first()?;
                let start = (first.0.clone(), first.1);
                return Some(
                    others
                        .iter()
                        .fold(start, |(ty, form), it| (self.common((&ty, form), *it), Form::Other))
                        .0,
                );
            }
            Rule::Count if self.0 == Snowflake && name == "count" => Decimal(Some((18, 0))),
            Rule::Count
                if self.0 == Databricks
                    && name == "datediff"
                    && arguments.len() == 2
                    && word.is_none() =>
            {
                Integer(4)
            }
            Rule::Count => self.integer(8),
            Rule::Small => self.integer(if matches!(self.0, DuckDb | Trino) { 8 } else { 4 }),
            Rule::Sum => self.sum(first?)?,
            Rule::Average => self.average(first?)?,
            Rule::Rounds => self.rounded(name, first?, arguments.len())?,
            Rule::Mathematical => self.mathematical(name, arguments)?,
            Rule::Special => self.special(name, word, arguments)?,
        };
        Some(self.of(scalar))
    }

    /// The exact type of its engine, with no size of its own.
    fn decimal(self, like: Scalar) -> Scalar {
        if self.0 == BigQuery {
            self.wider_number(like, Decimal(Some((1, 0))))
        } else {
            Decimal(None)
        }
    }

    fn sum(self, of: Scalar) -> Option<Scalar> {
        Some(match (of, self.0) {
            (Integer(_) | Boolean, DuckDb) => Integer(16),
            (Integer(8), Postgres) => Decimal(None),
            (Integer(_), _) => Integer(8),
            (Decimal(Some((_, scale))), DuckDb | Trino | Redshift) => Decimal(Some((38, scale))),
            (Decimal(_), _) => self.decimal(of),
            (Float(4), Postgres | Trino) | (Interval, _) => of,
            (Float(_), _) => Float(8),
            _ => return None,
        })
    }

    fn average(self, of: Scalar) -> Option<Scalar> {
        Some(match (of, self.0) {
            (Integer(_), Postgres) => Decimal(None),
            (Integer(_), Redshift) => Integer(8),
            (Float(4), Trino) | (Interval, _) => of,
            (Integer(_) | Float(_), _) | (Decimal(_), DuckDb) => Float(8),
            (Decimal(_), _) => self.decimal(of),
            _ => return None,
        })
    }

    fn rounded(self, name: &str, of: Scalar, count: usize) -> Option<Scalar> {
        Some(match (of, self.0) {
            (Integer(_) | Float(_), Databricks) if name != "round" => Integer(8),
            (Integer(_), Postgres) if count > 1 => Decimal(None),
            (Integer(_), BigQuery | Postgres) | (Float(_), Postgres) => Float(8),
            (Integer(_), DuckDb) if !matches!(name, "round" | "trunc") => Float(8),
            (Integer(_), Redshift) => return None,
            (Decimal(Some((all, _))), DuckDb) if count == 1 => Decimal(Some((all, 0))),
            (Decimal(_), _) => self.decimal(of),
            (Integer(_) | Float(_), _) => of,
            _ => return None,
        })
    }

    fn mathematical(self, name: &str, arguments: &[Operand]) -> Option<Scalar> {
        if !matches!(self.0, Postgres | BigQuery | Redshift) {
            return Some(Float(8));
        }
        let scalars =
            arguments.iter().map(|it| self.scalar(it.0).filter(|it| it.family() == Family::Number));
        let widest = scalars.reduce(|a, b| Some(self.wider_number(a?, b?)))??;
        let is_aggregate = name.starts_with("stddev") || name.starts_with("var");
        Some(match (widest, self.0) {
            (Integer(_), Postgres) if is_aggregate => Decimal(None),
            (Decimal(_), BigQuery | Redshift) if is_aggregate => Float(8),
            (Decimal(_), _) => self.decimal(widest),
            _ => Float(8),
        })
    }

    fn special(self, name: &str, word: Option<&str>, arguments: &[Operand]) -> Option<Scalar> {
        let at = |position: usize| self.scalar(arguments.get(position)?.0);
        let last = || self.scalar(arguments.last()?.0).filter(|it| it.family() == Family::Time);
        let arithmetic = |operator| {
            let is_number = |it: &Scalar| it.family() == Family::Number;
            self.arithmetic(at(0).filter(is_number)?, &operator, at(1).filter(is_number)?)
        };
        let is_within_day = || {
            word.is_none_or(|it| {
                !["day", "week", "month", "quarter", "year"].contains(&it.trim_end_matches('s'))
            })
        };
        match (name, self.0) {
            ("row_number" | "rank" | "dense_rank" | "ntile", Databricks) | ("ntile", Postgres) => {
                Some(Integer(4))
            }
            ("count_if", DuckDb) => Some(Integer(16)),
            ("row_number" | "rank" | "dense_rank" | "ntile" | "count_if", _) => {
                Some(self.integer(8))
            }
            ("md5" | "sha1" | "sha256", BigQuery | Trino) | ("sha256", Postgres) => Some(Bytes),
            ("md5" | "sha1" | "sha256", _) => Some(Text(None)),
            ("safe_divide" | "div0", _) => arithmetic(BinaryOperator::Divide),
            ("mod", _) | ("div", BigQuery) => arithmetic(BinaryOperator::Modulo),
            ("safe_add" | "safe_subtract" | "safe_multiply", _) => arithmetic(BinaryOperator::Plus),
            ("date_trunc" | "date_add" | "timestamp_add", BigQuery) => {
                at(0).filter(|it| it.family() == Family::Time)
            }
            ("date_trunc" | "dateadd" | "timestamp", Databricks) | ("timestamp", BigQuery) => {
                Some(Instant)
            }
            ("date_trunc", Postgres) => last().map(|it| if it == Date { Instant } else { it }),
            ("date_trunc" | "dateadd", Redshift | DuckDb) => {
                last().map(|it| if it == Date { Timestamp } else { it })
            }
            ("dateadd", Snowflake) => {
                last().map(|it| if it == Date && is_within_day() { Timestamp } else { it })
            }
            ("date_trunc", _) | ("date_add", Trino) => last(),
            ("date_add", Databricks) if arguments.len() == 2 && word.is_none() => Some(Date),
            ("date_add", DuckDb) => self.scalar(&self.operator(
                *arguments.first()?,
                &BinaryOperator::Plus,
                *arguments.get(1)?,
            )),
            ("date_part", _) => self.part(word.unwrap_or_default(), false),
            ("to_timestamp", Snowflake) => Some(Timestamp),
            ("to_timestamp", _) => Some(Instant),
            ("percentile_cont", BigQuery) => {
                at(0).map(|it| if matches!(it, Decimal(_)) { it } else { Float(8) })
            }
            ("median", DuckDb) => at(0).and_then(|it| match it {
                Integer(_) => Some(Float(8)),
                Decimal(_) | Float(_) => Some(it),
                _ => None,
            }),
            _ => None,
        }
    }
}
