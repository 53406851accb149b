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
  lineage diff latest target/                   Compare the store with this checkout
  lineage diff 2026-03-01 latest
  lineage diff prod/ target/ --forward-only transactions")]
pub struct Diff {
    /// The old version: a dbt target folder, or a snapshot's number, a date, or `latest`
    pub before: PathBuf,
    /// The new version, in any of the same forms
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
  lineage migrate target/                       Alter the tables in its catalog to match its SQL
  lineage migrate prod/ target/ -m config.materialized:incremental -o migrate.sql
  lineage migrate prod/ target/ --policy strict --strategy alter-replace --allow-data-loss
  lineage migrate prod/ target/ --preview scratch")]
pub struct Migrate {
    /// Production's artifacts, whose catalog describes the existing tables: a dbt target folder or a snapshot
    #[arg(value_name = "BEFORE")]
    pub first: PathBuf,
    /// The artifacts with the new SQL. Without BEFORE, their catalog describes the existing tables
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
    /// Write the DDL for clones or empty copies in this schema, as a trial
    #[arg(long, value_name = "SCHEMA", value_parser = NonEmptyStringValueParser::new())]
    pub preview: Option<String>,
    /// Also print the SQL of steps that lose data or protection, such as grants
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
    /// The results of an earlier dbt command, such as `dbt run` before `dbt test`. Repeatable, oldest first
    #[arg(long, value_name = "RUN_RESULTS")]
    pub earlier: Vec<PathBuf>,
    /// The manifest of the same run [default: the one beside the results]
    #[arg(long, value_name = "FILE")]
    pub manifest: Option<PathBuf>,
    #[arg(long, default_value = "partial", value_parser = explained::<Mode>())]
    pub mode: Mode,
    /// The production database, which has the old data
    #[arg(long, value_name = "DATABASE", value_parser = NonEmptyStringValueParser::new())]
    pub blue: Option<String>,
    /// The copy of production that the run built in [default: the manifest's]
    #[arg(long, value_name = "DATABASE", requires = "blue", value_parser = NonEmptyStringValueParser::new())]
    pub green: Option<String>,
    /// Replace blue's tables and views outright, losing any columns, keys or grants that green lacks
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
    /// List the snapshots, oldest first. This is the default
    #[command(after_help = "Example:\n  lineage snapshots list --format json")]
    List,
    /// Make an earlier snapshot current, by publishing it again
    #[command(after_help = "Example:\n  lineage snapshots restore 2026-03-01")]
    Restore {
        #[arg(value_name = "SNAPSHOT|DATE")]
        snapshot: String,
        /// Keep the usage that has been ingested since. `--keep-logs=false` restores the old usage too
        #[arg(long, value_name = "BOOL", default_value_t = true, default_missing_value = "true")]
        #[arg(action = clap::ArgAction::Set, num_args = 0..=1, require_equals = true)]
        keep_logs: bool,
    },
    /// Remove old snapshots, never the newest. With --keep and --older-than, only those past both limits
    #[command(
        after_help = "Example:\n  lineage snapshots prune --older-than 90 --keep 10 --dry-run"
    )]
    Prune {
        /// Keep the N newest snapshots
        #[arg(long, value_name = "N")]
        keep: Option<usize>,
        /// Remove snapshots older than this many days, or than this date
        #[arg(long, value_name = "DAYS|DATE", value_parser = moment)]
        older_than: Option<Timestamp>,
        /// Also keep the last snapshot of each month, and the one that was current at --older-than
        #[arg(long, requires = "older_than")]
        thin: bool,
        /// Show what would be removed, and remove nothing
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
