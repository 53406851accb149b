//! The command line. Its names are public: add to them, but never remove or rename one.

mod change;
mod release;

use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, Parser, Subcommand};
use lineage_core::Dialect;
use lineage_core::usage::Day;
use lineage_graph::Follow;

use crate::output::Format;
pub use change::{Impact, Rename};
pub use release::{Diff, Migrate, Rollback, Snapshots, SnapshotsAction};

/// Column-level lineage for data warehouses.
#[derive(Parser)]
#[command(name = "lineage", version, max_term_width = 100)]
#[command(override_usage = "lineage -m <SELECTOR> [-c <COLUMN>] [OPTIONS]
       lineage <COMMAND> [OPTIONS]")]
#[command(after_help = "\
Examples:
  lineage demo                                  Set up an example project
  lineage -m accounts+ -c account_id            Everything this column feeds
  lineage -m +account_balances -c balance       Everything it comes from
  lineage -m 2+accounts+1 -o accounts.svg       A diagram of whole models
  lineage usage -m accounts -c status           Who reads this column
  lineage impact -m accounts -c status          What breaks if it is dropped
  lineage rename -m users -c email --to mail    The patch that renames it
  lineage diff prod/ target/                    What a pull request changes
  lineage stale                                 What can be deleted
  lineage broken                                What leads nowhere in Looker")]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Option<Command>,
    #[command(flatten)]
    pub trace: Trace,
    #[command(flatten)]
    pub shared: Shared,
}

#[derive(Args)]
#[command(next_help_heading = "Options for every command")]
pub struct Shared {
    /// Where snapshots are kept [default: .lineage]
    #[arg(long, global = true, value_name = "DIR", env = "LINEAGE_STORE")]
    pub store: Option<PathBuf>,
    /// Answer from an earlier snapshot, by its number or a date
    #[arg(long, global = true, value_name = "SNAPSHOT|DATE")]
    pub at: Option<String>,
    /// All commands have text and json; each has its own others [default: text]
    #[arg(long, global = true, ignore_case = true)]
    pub format: Option<Format>,
    /// Write to this file, in the format that its ending implies
    #[arg(short, long, global = true, value_name = "FILE")]
    pub output: Option<PathBuf>,
}

#[derive(Args)]
pub struct Selection {
    /// A dbt selector such as `a+`, `+a`, `2+a+3` or `tag:x`, a node's id, or a table's name
    #[arg(
        short = 'm',
        long = "model",
        visible_alias = "select",
        short_alias = 's',
        alias = "models"
    )]
    #[arg(value_name = "SELECTOR", num_args = 1..)]
    pub select: Vec<String>,
    /// Leave these out
    #[arg(long, value_name = "SELECTOR", num_args = 1..)]
    pub exclude: Vec<String>,
}

#[derive(Args)]
#[command(next_help_heading = "Tracing")]
pub struct Trace {
    #[command(flatten)]
    pub selection: Selection,
    /// A column, or a struct's field as `a.b`. Without one, whole models are traced
    #[arg(short, long = "column", value_name = "COLUMN")]
    pub columns: Vec<String>,
    /// Which edges to continue along [default: indirect]
    #[arg(long, value_parser = follow())]
    pub follow: Option<Follow>,
}

fn follow() -> impl TypedValueParser<Value = Follow> {
    PossibleValuesParser::new(Follow::WORDS).try_map(|word| word.parse::<Follow>())
}

impl Trace {
    pub fn is_empty(&self) -> bool {
        let Self { selection: Selection { select, exclude }, columns, follow } = self;
        select.is_empty() && exclude.is_empty() && columns.is_empty() && follow.is_none()
    }
}

#[derive(Subcommand)]
pub enum Command {
    /// Read dbt projects, SQL files, LookML and audit logs, and publish a snapshot
    Ingest(Ingest),
    /// Show the lineage of one query or script, with no store
    Sql(Sql),
    /// Show how much is resolved, and each gap in its SQL
    Check(Check),
    /// Show who read each model and column
    Usage(Usage),
    /// List the columns and models that can be deleted
    Stale(Stale),
    /// List the Looker fields, joins and tiles that lead nowhere
    Broken(Broken),
    /// Show what dropping, renaming, retyping or redefining would do
    Impact(Impact),
    /// Print, or make, the edits that rename a column
    Rename(Rename),
    /// Compare two versions of a project, and say what has to be rebuilt
    Diff(Diff),
    /// Print the DDL that takes existing tables to what their SQL wants
    Migrate(Migrate),
    /// Say what to restore after a failed blue-green run of dbt
    Rollback(Rollback),
    /// List, restore, prune or verify the store's snapshots
    Snapshots(Snapshots),
    /// Fetch from a Looker instance
    #[command(subcommand)]
    Looker(Looker),
    /// Write out the whole graph
    #[command(after_help = "Example:\n  lineage export -o graph.json")]
    Export,
    /// Set up the bundled example: a small bank's dbt project, LookML and audit logs
    Demo(Demo),
}

#[derive(Args)]
#[command(after_help = "\
Examples:
  lineage ingest                                The dbt project in this folder
  lineage ingest target --state prod/           A developer's build, with production's table names
  lineage ingest sql/ --dialect snowflake       Plain SQL files, with any DDL or schema exports
  lineage ingest target ../looker               A project and the LookML on top of it
  lineage ingest target 'logs/2026-03-*.parquet'  A project and its warehouse's audit logs")]
pub struct Ingest {
    /// dbt projects, target folders or manifests; SQL files; exports of INFORMATION_SCHEMA.COLUMNS;
    /// LookML; Looker exports; audit logs; an export. Files, folders or patterns [default: the inputs in lineage.toml, or this folder]
    #[arg(value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    #[command(flatten)]
    pub dialect: DialectChoice,
    /// Take table names from production's dbt artifacts in this folder
    #[arg(long, value_name = "DIR")]
    pub state: Option<PathBuf>,
    /// Name a project of SQL files [default: its folder's name]
    #[arg(long, value_name = "NAME")]
    pub project: Option<String>,
    /// Publish nothing and exit 1 if any SQL is not fully resolved
    #[arg(long)]
    pub strict: bool,
    /// Read even the log files that were ingested before. Nothing is counted twice
    #[arg(long)]
    pub reread: bool,
}

#[derive(Args)]
pub struct DialectChoice {
    /// bigquery, snowflake, postgres, redshift, duckdb, databricks or trino
    #[arg(long, env = "LINEAGE_DIALECT", value_parser = dialect)]
    pub dialect: Option<Dialect>,
}

pub fn dialect(name: &str) -> Result<Dialect, String> {
    Dialect::of_engine(name)
        .ok_or_else(|| format!("`{name}` is not one of {}", Dialect::WORDS.join(", ")))
}

#[derive(Args)]
#[command(after_help = "\
Examples:
  lineage sql query.sql --schema tables.sql --dialect bigquery
  echo 'select a + b as c from t' | lineage sql - --dialect postgres")]
pub struct Sql {
    /// The query or script; `-` reads standard input
    pub file: PathBuf,
    /// CREATE TABLE statements, or an export of INFORMATION_SCHEMA.COLUMNS. Can be repeated
    #[arg(long, value_name = "DDL")]
    pub schema: Vec<PathBuf>,
    #[command(flatten)]
    pub dialect: DialectChoice,
}

#[derive(Args)]
#[command(after_help = "Examples:\n  lineage check\n  lineage check -m +accounts --strict")]
pub struct Check {
    #[command(flatten)]
    pub selection: Selection,
    /// Exit 1 if any SQL is not fully resolved
    #[arg(long)]
    pub strict: bool,
}

#[derive(Args)]
pub struct Subject {
    #[command(flatten)]
    pub selection: Selection,
    /// A column, or a struct's field as `a.b`. Can be repeated
    #[arg(short, long = "column", value_name = "COLUMN")]
    pub columns: Vec<String>,
}

impl From<Subject> for lineage_analysis::usage::Selection {
    fn from(Subject { selection: Selection { select, exclude }, columns }: Subject) -> Self {
        Self { select, exclude, columns }
    }
}

#[derive(Args)]
#[command(next_help_heading = "Which reads count")]
pub struct Reads {
    /// The length of the window [default: 90]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=65_535))]
    pub days: Option<u32>,
    /// The window's last day, in UTC [default: that of the newest logged event]
    #[arg(long, value_name = "DATE", value_parser = day)]
    pub as_of: Option<Day>,
    /// An account whose reads do not count, such as '*@fivetran.*'. Can be repeated
    #[arg(long = "ignore-user", value_name = "PATTERN")]
    pub ignore_users: Vec<String>,
}

fn day(text: &str) -> Result<Day, String> {
    let day = text.parse().map(Day::at).or_else(|_| text.parse().map(Day::of));
    day.ok().flatten().ok_or_else(|| "give a date such as 2026-03-01".into())
}

#[derive(Args)]
#[command(after_help = "\
Formats: text, json, csv

Examples:
  lineage usage                                 The most read models, top users, undeclared tables
  lineage usage -m accounts                     Each column, directly and through its descendants
  lineage usage -m accounts -c status --days 28")]
pub struct Usage {
    #[command(flatten)]
    pub subject: Subject,
    /// How many models, users and documents the text lists
    #[arg(long, value_name = "N", default_value_t = 10)]
    pub top: usize,
    #[command(flatten)]
    pub reads: Reads,
}

#[derive(Args)]
#[command(after_help = "\
Formats: text, json, csv, markdown, html

Examples:
  lineage stale -o stale.html
  lineage stale --why -m accounts -c status     What keeps this column alive
  lineage stale --since 2026-03-01 --fail-on-new --webhook \"$SLACK_URL\"")]
pub struct Stale {
    #[command(flatten)]
    pub subject: Subject,
    /// Show the path from a consumer to each selected column, or why there is none
    #[arg(long, requires = "select", conflicts_with_all = ["since", "fail_on_new", "webhook"])]
    pub why: bool,
    /// Count this as in use: a selector, or `MODEL.COLUMN` with wildcards. Can be repeated
    #[arg(long, value_name = "ENTRY")]
    pub keep: Vec<String>,
    /// List only what was not yet unused in this snapshot
    #[arg(long, value_name = "SNAPSHOT|DATE")]
    pub since: Option<String>,
    /// Exit 1 if anything is newly unused, since --since or else the previous snapshot
    #[arg(long)]
    pub fail_on_new: bool,
    /// Post a summary to this Slack-style incoming webhook
    #[arg(long, value_name = "URL")]
    pub webhook: Option<String>,
    #[command(flatten)]
    pub reads: Reads,
}

#[derive(Args)]
#[command(after_help = "\
Formats: text, json, csv, markdown, github. Exits 1 if anything is broken.

Examples:
  lineage broken
  lineage broken -m accounts+                   Only what is built on this model
  lineage broken --format github                As annotations on a pull request")]
pub struct Broken {
    #[command(flatten)]
    pub selection: Selection,
}

#[derive(Subcommand)]
pub enum Looker {
    /// Fetch dashboards, Looks and query history into a folder that `ingest` reads
    Pull(LookerPull),
}

#[derive(Args)]
#[command(after_help = "\
It signs in with LOOKERSDK_BASE_URL, LOOKERSDK_CLIENT_ID and LOOKERSDK_CLIENT_SECRET.

Example:
  lineage looker pull looker-pull && lineage ingest looker-pull")]
pub struct LookerPull {
    /// Where to put it. -o names the folder too [default: looker-pull]
    #[arg(value_name = "DIR")]
    pub folder: Option<PathBuf>,
}

#[derive(Args)]
#[command(after_help = "Example:\n  lineage demo && lineage -m accounts+ -c account_id")]
pub struct Demo {
    /// Where to unpack the project
    #[arg(value_name = "DIR", default_value = "lineage-demo")]
    pub folder: PathBuf,
}
