//! The commands that are about shipping a change, and about history.

use std::path::PathBuf;

use clap::builder::NonEmptyStringValueParser;
use clap::{Args, Subcommand};
use jiff::{SignedDuration, Timestamp};
use lineage_change::migrate::{Policy, Strategy};
use lineage_change::rollback::Mode;
use lineage_query::questions::DiffOptions;
use lineage_query::{Reads, Selection, explained};

use super::dialect::DialectChoice;

#[derive(Args)]
#[command(after_help = "\
Examples:
  lineage diff prod/ target/ --fail-on breaking -o diff.md
  lineage diff latest target/                   The store against this checkout
  lineage diff 2026-03-01 latest
  lineage diff prod/ target/ --forward-only transactions")]
pub struct Diff {
    /// A dbt target folder, or a snapshot: its number, a date, or `latest`
    pub before: PathBuf,
    /// Likewise
    pub after: PathBuf,
    #[command(flatten)]
    pub dialect: DialectChoice,
    #[command(flatten)]
    pub render: super::RenderFlags,
    #[command(flatten)]
    pub options: DiffOptions,
}

#[derive(Args)]
#[command(override_usage = "lineage migrate [OPTIONS] [BEFORE] <AFTER>")]
#[command(after_help = "\
Exits 1 if a step is withheld or not possible.

Examples:
  lineage migrate target/                       From its catalog to its SQL
  lineage migrate prod/ target/ -m config.materialized:incremental -o migrate.sql
  lineage migrate prod/ target/ --policy strict --strategy alter-replace --allow-data-loss
  lineage migrate prod/ target/ --preview scratch")]
pub struct Migrate {
    /// Production's artifacts, whose catalog has the tables: a dbt target folder or a snapshot
    #[arg(value_name = "BEFORE")]
    pub first: PathBuf,
    /// The artifacts with the SQL that is wanted. Given alone, its own catalog has the tables
    pub after: Option<PathBuf>,
    #[command(flatten)]
    pub selection: Selection,
    #[arg(long, default_value = "relaxed", value_parser = explained::<Policy>())]
    pub policy: Policy,
    #[arg(long, default_value = "alter", value_parser = explained::<Strategy>())]
    pub strategy: Strategy,
    /// Never drop, rename or retype: add `c_v2` beside `c`, and a view that coalesces them
    #[arg(long)]
    pub append_only: bool,
    /// Try it on clones, or on empty copies, in this schema
    #[arg(long, value_name = "SCHEMA", value_parser = NonEmptyStringValueParser::new())]
    pub preview: Option<String>,
    /// Print the SQL of steps that lose data or protection too
    #[arg(long)]
    pub allow_data_loss: bool,
    #[command(flatten)]
    pub dialect: DialectChoice,
    #[command(flatten)]
    pub reads: Reads,
}

#[derive(Args)]
#[command(after_help = "\
Exits 1 if publishing is withheld.

Examples:
  lineage rollback target/run_results.json
  lineage rollback target/run_results.json --blue analytics --green analytics_next -o deploy.sql
  lineage rollback target/run_results.json --earlier built.json --blue analytics
  lineage rollback target/run_results.json --mode direct")]
pub struct Rollback {
    /// The results of `dbt run`, `dbt build` or `dbt test`
    #[arg(value_name = "RUN_RESULTS")]
    pub results: PathBuf,
    /// The results of a command before it, such as `dbt run` before `dbt test`. Repeatable, oldest first
    #[arg(long, value_name = "RUN_RESULTS")]
    pub earlier: Vec<PathBuf>,
    /// The manifest of the same run [default: the one beside the results]
    #[arg(long, value_name = "FILE")]
    pub manifest: Option<PathBuf>,
    #[arg(long, default_value = "partial", value_parser = explained::<Mode>())]
    pub mode: Mode,
    /// The database that is in production, and has the old data
    #[arg(long, value_name = "DATABASE", value_parser = NonEmptyStringValueParser::new())]
    pub blue: Option<String>,
    /// The copy of it in which the run built [default: the manifest's]
    #[arg(long, value_name = "DATABASE", requires = "blue", value_parser = NonEmptyStringValueParser::new())]
    pub green: Option<String>,
    /// Replace blue's tables and views whole, whatever columns, keys or grants only they have
    #[arg(long, requires = "blue")]
    pub allow_data_loss: bool,
    #[command(flatten)]
    pub dialect: DialectChoice,
}

#[derive(Args)]
#[command(after_help = "\
Examples:
  lineage snapshots
  lineage snapshots restore 12
  lineage snapshots prune --older-than 90 --keep 10")]
pub struct Snapshots {
    #[command(subcommand)]
    pub action: Option<SnapshotsAction>,
}

#[derive(Subcommand)]
pub enum SnapshotsAction {
    /// List them, oldest first. This is the default
    #[command(after_help = "Example:\n  lineage snapshots list --format json")]
    List,
    /// Publish an earlier one again, as the newest
    #[command(after_help = "Example:\n  lineage snapshots restore 2026-03-01")]
    Restore {
        #[arg(value_name = "SNAPSHOT|DATE")]
        snapshot: String,
        /// Keep the usage that has been ingested since. `--keep-logs=false` takes that back too
        #[arg(long, value_name = "BOOL", default_value_t = true, default_missing_value = "true")]
        #[arg(action = clap::ArgAction::Set, num_args = 0..=1, require_equals = true)]
        keep_logs: bool,
    },
    /// Remove old ones. With both limits, one must be past both. The newest always stays
    #[command(
        after_help = "Example:\n  lineage snapshots prune --older-than 90 --keep 10 --dry-run"
    )]
    Prune {
        /// Keep so many of the newest
        #[arg(long, value_name = "N")]
        keep: Option<usize>,
        /// Remove those from before so many days ago, or from before a date
        #[arg(long, value_name = "DAYS|DATE", value_parser = moment)]
        older_than: Option<Timestamp>,
        /// Also keep the last of each month, and the one that was current at --older-than
        #[arg(long, requires = "older_than")]
        thin: bool,
        /// Only say what would go
        #[arg(long)]
        dry_run: bool,
    },
    /// Check every file. Exits 1 if one is damaged
    #[command(after_help = "Example:\n  lineage snapshots verify")]
    Verify,
}

fn moment(text: &str) -> Result<Timestamp, String> {
    let days = text.strip_suffix('d').unwrap_or(text).parse::<u16>().ok();
    let ago = days.and_then(|it| {
        Timestamp::now().checked_sub(SignedDuration::from_hours(24 * i64::from(it))).ok()
    });
    let found = ago.or_else(|| text.parse().or_else(|_| format!("{text}T00:00Z").parse()).ok());
    found.ok_or_else(|| "give a number of days, or a date such as 2026-03-01".into())
}
