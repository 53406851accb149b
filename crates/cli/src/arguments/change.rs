//! The commands that are about a change.

use std::path::PathBuf;

use clap::Args;
use clap::builder::{NonEmptyStringValueParser, PossibleValuesParser, TypedValueParser};
use lineage_change::impact::Change;
use lineage_core::Effect;

use super::{Reads, Subject};

#[derive(Args)]
pub struct Files {
    /// Where a dbt or LookML project's files are, if not where it was ingested. Can be repeated
    #[arg(long = "project-dir", value_name = "DIR")]
    pub project_dirs: Vec<PathBuf>,
}

#[derive(Args)]
#[command(after_help = "\
Formats: text, json, csv, markdown, html, mermaid, dot, svg, png

Examples:
  lineage impact -m accounts -c status                     If this column is dropped
  lineage impact -m users -c address.city --rename town -o impact.md
  lineage impact -m source:raw.transfers                   If this table goes
  lineage impact -m loans -c principal --redefine --fail-on values,rows")]
pub struct Impact {
    #[command(flatten)]
    pub subject: Subject,
    #[command(flatten)]
    pub change: Kind,
    /// Exit 1 on any of these effects, or on `unknown`
    #[arg(long, value_name = "EFFECT", value_delimiter = ',', value_parser = effect())]
    pub fail_on: Vec<Effect>,
    /// With --fail-on, let `unknown` pass
    #[arg(long)]
    pub allow_unknown: bool,
    #[command(flatten)]
    pub files: Files,
    #[command(flatten)]
    pub reads: Reads,
}

fn effect() -> impl TypedValueParser<Value = Effect> {
    PossibleValuesParser::new(Effect::WORDS).try_map(|word| word.parse::<Effect>())
}

#[derive(Args)]
#[group(multiple = false)]
pub struct Kind {
    /// Drop the column or, without -c, the model or source. This is the default
    #[arg(long)]
    drop: bool,
    /// Give the column this name
    #[arg(long, value_name = "NEW")]
    rename: Option<String>,
    /// Give the column this type
    #[arg(long, value_name = "TYPE", value_parser = NonEmptyStringValueParser::new())]
    retype: Option<String>,
    /// Change what the column or, without -c, the model holds
    #[arg(long)]
    redefine: bool,
}

impl From<Kind> for Change {
    fn from(Kind { drop: _, rename, retype, redefine }: Kind) -> Self {
        let others = rename.map(Self::Rename).or(retype.map(Self::Retype));
        others.unwrap_or(if redefine { Self::Redefine } else { Self::Drop })
    }
}

#[derive(Args)]
#[command(after_help = "\
Formats: text (a unified diff), json

Examples:
  lineage rename -m accounts -c status --to state          Downstream names stay
  lineage rename -m stg_users -c email --to mail --propagate --write
  lineage rename -m users -c address.city --to town -o town.patch")]
pub struct Rename {
    #[command(flatten)]
    pub subject: Subject,
    /// The new name
    #[arg(long, value_name = "NEW")]
    pub to: String,
    /// Carry the new name through the columns that only pass it on
    #[arg(long)]
    pub propagate: bool,
    /// Edit the files: all of them, or none
    #[arg(long)]
    pub write: bool,
    #[command(flatten)]
    pub files: Files,
    #[command(flatten)]
    pub reads: Reads,
}
