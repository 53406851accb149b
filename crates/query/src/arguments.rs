//! The flags that several questions share. Their names are public: never remove or rename one.

use std::str::FromStr;

use clap::Args;
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use lineage_core::usage::Day;
use strum::{EnumMessage, ParseError, VariantNames};

#[derive(Args, Default)]
pub struct Selection {
    /// A dbt selector such as `a+`, `+a`, `2+a+3` or `tag:x`, a node's id, or a table's name
    #[arg(short = 'm', long = "model", visible_alias = "select")]
    #[arg(value_name = "SELECTOR", num_args = 1..)]
    pub select: Vec<String>,
    /// Leave out the nodes that match this selector
    #[arg(long, value_name = "SELECTOR", num_args = 1..)]
    pub exclude: Vec<String>,
}

#[derive(Args, Default)]
pub struct Subject {
    #[command(flatten)]
    pub selection: Selection,
    /// A column, or a struct's field or a JSON key as `a.b`. Can be repeated
    #[arg(short, long = "column", value_name = "COLUMN")]
    pub columns: Vec<String>,
}

impl From<Subject> for lineage_analysis::usage::Selection {
    fn from(Subject { selection: Selection { select, exclude }, columns }: Subject) -> Self {
        Self { select, exclude, columns }
    }
}

#[derive(Args, Default)]
#[command(next_help_heading = "Which reads count")]
pub struct Reads {
    /// How many days of logs count [default: 90]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=65_535))]
    pub days: Option<u32>,
    /// The last of those days, in UTC [default: the day of the newest logged job]
    #[arg(long, value_name = "DATE", value_parser = day)]
    pub as_of: Option<Day>,
    /// An account whose reads do not count, such as '*@fivetran.*'. Can be repeated
    #[arg(long = "ignore-user", value_name = "PATTERN")]
    pub ignore_users: Vec<String>,
}

pub fn day(text: &str) -> Result<Day, String> {
    let day = text.parse().map(Day::at).or_else(|_| text.parse().map(Day::of));
    day.ok().flatten().ok_or_else(|| "give a date such as 2026-03-01".into())
}

/// Parses a flag whose values are the names of an enum's variants.
pub fn one_of<T>() -> impl TypedValueParser<Value = T>
where
    T: VariantNames + FromStr<Err = ParseError> + Clone + Send + Sync + 'static,
{
    PossibleValuesParser::new(T::VARIANTS).try_map(|word| word.parse::<T>())
}

/// Like [`one_of`], and `--help` explains each value with its variant's doc comment.
pub fn explained<T>() -> impl TypedValueParser<Value = T>
where
    T: VariantNames + EnumMessage + FromStr<Err = ParseError> + Clone + Send + Sync + 'static,
{
    let value = |name: &&'static str| {
        let help = name.parse::<T>().ok().and_then(|it| it.get_documentation());
        PossibleValue::new(name).help(help.unwrap_or_default().trim_end_matches('.'))
    };
    PossibleValuesParser::new(T::VARIANTS.iter().map(value)).try_map(|word| word.parse::<T>())
}
