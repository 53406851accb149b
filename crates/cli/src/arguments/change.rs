//! The commands that are about a change.

use std::path::PathBuf;

use clap::Args;
use lineage_query::{Reads, Subject, questions};

#[derive(Args)]
pub struct Files {
    /// The folder of a dbt or LookML project, if it has moved since it was ingested. Can be repeated
    #[arg(long = "project-dir", value_name = "DIR")]
    pub project_dirs: Vec<PathBuf>,
}

#[derive(Args)]
#[command(after_help = "\
Examples:
  lineage impact -m accounts -c status                     If this column is dropped
  lineage impact -m users -c address.city --rename town -o impact.md
  lineage impact -m source:raw.transfers                   If this table is dropped
  lineage impact -m raw.events -c payload.plan             If this JSON key stops arriving
  lineage impact -m raw.events --rows \"name = 'upgrade'\"   If these rows stop arriving
  lineage impact -m loans -c principal --redefine --fail-on values,rows")]
pub struct Impact {
    #[command(flatten)]
    pub files: Files,
    #[command(flatten)]
    pub question: questions::Impact,
}

#[derive(Args)]
#[command(after_help = "\
The text format is a unified diff.

Examples:
  lineage rename -m accounts -c status --to state          Downstream columns keep their names
  lineage rename -m stg_users -c email --to mail --propagate --write
  lineage rename -m users -c address.city --to town -o town.patch")]
pub struct Rename {
    #[command(flatten)]
    pub subject: Subject,
    /// The new name
    #[arg(long, value_name = "NEW")]
    pub to: String,
    /// Also rename the downstream columns that pass this one through unchanged
    #[arg(long)]
    pub propagate: bool,
    /// Apply the edits. If one file cannot be written, none is changed
    #[arg(long)]
    pub write: bool,
    #[command(flatten)]
    pub files: Files,
    #[command(flatten)]
    pub reads: Reads,
}

#[derive(Args)]
#[command(group(clap::ArgGroup::new("what").required(true).multiple(true).args(["select", "stale"])))]
#[command(after_help = "Examples:
  lineage remove -m accounts -c legacy_code       That column, and the unused ones that it feeds
  lineage remove --stale --owner risk -o risk.patch
  lineage remove --stale -m path:models/staging --write")]
pub struct Remove {
    #[command(flatten)]
    pub subject: Subject,
    /// Remove everything that `stale` finds unused. Narrow it with -m and -c
    #[arg(long)]
    pub stale: bool,
    /// Edit only the models of this owner or group
    #[arg(long, requires = "stale")]
    pub owner: Option<String>,
    /// Count this as in use: a selector, or `MODEL.COLUMN` with wildcards. Can be repeated
    #[arg(long, value_name = "ENTRY")]
    pub keep: Vec<String>,
    /// Apply the edits. If one file cannot be written, none is changed
    #[arg(long)]
    pub write: bool,
    /// Also print the statements that drop tables and columns
    #[arg(long)]
    pub allow_data_loss: bool,
    #[command(flatten)]
    pub files: Files,
    #[command(flatten)]
    pub reads: Reads,
}
