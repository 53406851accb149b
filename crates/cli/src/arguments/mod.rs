//! The command line. Its names are public: add to them, but never remove or rename one.

mod change;
mod dialect;
mod release;
mod serve;

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand};
use lineage_query::questions::{Broken, Check, Search, Show, Stale, Tags, Trace, Usage};
use lineage_query::{Format, one_of};

pub use change::{Impact, Remove, Rename};
pub use dialect::{DialectChoice, dialect};
pub use release::{Diff, Migrate, Rollback, Snapshots, SnapshotsAction};
pub use serve::Serve;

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
  lineage serve                                 Explore it all in a browser
  lineage usage -m accounts -c status           Who reads this column
  lineage impact -m accounts -c status          What breaks if it is dropped
  lineage rename -m users -c email --to mail    The patch that renames it
  lineage diff prod/ target/                    What a pull request changes
  lineage stale                                 What can be deleted
  lineage broken                                What is broken in your BI tools")]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Option<Command>,
    #[command(flatten)]
    pub trace: Trace,
    #[command(flatten)]
    pub shared: Shared,
}

#[derive(Args, Clone)]
#[command(next_help_heading = "Options for every command")]
pub struct Shared {
    /// Where snapshots are kept [default: .lineage]
    #[arg(long, global = true, value_name = "DIR", env = "LINEAGE_STORE")]
    pub store: Option<PathBuf>,
    /// Answer from an earlier snapshot, by its number or a date
    #[arg(long, global = true, value_name = "SNAPSHOT|DATE")]
    pub at: Option<String>,
    /// The output format [default: text]
    #[arg(long, global = true, ignore_case = true, value_parser = one_of::<Format>())]
    pub format: Option<Format>,
    /// Write to this file, in the format that its extension implies
    #[arg(short, long, global = true, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// Replace the account names from the logs with pseudonyms
    #[arg(long, global = true)]
    pub anonymize_users: bool,
}

#[derive(Subcommand)]
pub enum Command {
    /// Read dbt projects, SQL files, BI content and audit logs into the store
    Ingest(Ingest),
    /// Show the lineage of one query or script, with no store
    Sql(Sql),
    /// List the SQL that could not be resolved, and say why
    Check(Check),
    /// Find models, columns, fields and dashboards
    Search(Search),
    /// Show a model's columns, or how a column is calculated
    Show(Show),
    /// Serve the explorer and the HTTP API
    Serve(Serve),
    /// Show who read each model and column
    Usage(Usage),
    /// List the columns and models that can be deleted
    Stale(StaleCommand),
    /// List the broken fields, joins and charts in BI tools
    Broken(Broken),
    /// Show every column and dashboard that the values of tagged columns reach
    Tags(Tags),
    /// Show what a change to a column, a JSON key or some rows would do
    Impact(Impact),
    /// Write the edits that rename a column
    Rename(Rename),
    /// Write the edits that delete unused columns and models
    Remove(Remove),
    /// Compare two versions of a project, and say what has to be rebuilt
    Diff(Diff),
    /// Print the DDL that alters existing tables to match their models
    Migrate(Migrate),
    /// Say what to restore after a failed blue-green run of dbt
    Rollback(Rollback),
    /// List, restore, prune or verify the store's snapshots
    Snapshots(Snapshots),
    /// Fetch dashboards and query history from Looker
    #[command(subcommand, after_help = "Example:\n  lineage looker pull looker-pull")]
    Looker(Looker),
    /// Fetch questions and dashboards from Metabase
    #[command(subcommand, after_help = "Example:\n  lineage metabase pull metabase-pull")]
    Metabase(Metabase),
    /// Export the graph as JSON, Parquet, OpenLineage or a static site
    Export(Export),
    /// Answer an AI assistant over the Model Context Protocol
    #[command(
        after_help = "Example, as the command in a client's settings:\n  lineage mcp --store /srv/lineage"
    )]
    Mcp,
    /// Print a script that completes commands and flags in a shell
    Completions(Completions),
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
  lineage ingest target 'logs/2026-03-*.parquet'  A project and its warehouse's audit logs
  lineage ingest --forget legacy                Remove the project `legacy` from the store")]
pub struct Ingest {
    /// dbt projects, target folders or manifests; SQL files; exports of INFORMATION_SCHEMA.COLUMNS;
    /// files of Looker, Tableau, Power BI, Metabase or Superset; audit logs; JSON from `lineage export`. Files, folders or patterns [default: the inputs in lineage.toml, or this folder]
    #[arg(value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    #[command(flatten)]
    pub dialect: DialectChoice,
    /// Take table names from production's dbt artifacts in this folder
    #[arg(long, value_name = "DIR")]
    pub state: Option<PathBuf>,
    #[command(flatten)]
    pub render: RenderFlags,
    /// Name a project of SQL files [default: its folder's name]
    #[arg(long, value_name = "NAME")]
    pub project: Option<String>,
    /// Take this project out of the store, until it is ingested again. With no PATH, nothing is read. Can be repeated
    #[arg(long, value_name = "NAME")]
    pub forget: Vec<String>,
    /// Publish nothing and exit 1 if any SQL is not fully resolved
    #[arg(long)]
    pub strict: bool,
    /// Read log files again, even if they were ingested before. Nothing is counted twice
    #[arg(long)]
    pub reread: bool,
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
#[command(after_help = "\
Examples:
  lineage stale -o stale.html
  lineage stale --without-logs                  What nothing in the projects reads
  lineage stale --why -m accounts -c status     Why this column counts as used
  lineage stale --since 2026-03-01 --fail-on-new --webhook \"$SLACK_URL\"")]
pub struct StaleCommand {
    #[command(flatten)]
    pub question: Stale,
    /// Post a summary to this Slack-style incoming webhook. Also LINEAGE_WEBHOOK
    #[arg(long, value_name = "URL", conflicts_with = "why")]
    pub webhook: Option<String>,
}

#[derive(Subcommand)]
pub enum Metabase {
    /// Fetch questions, dashboards and their view counts into a folder that `ingest` reads
    Pull(MetabasePull),
}

#[derive(Args)]
#[command(after_help = "\
It signs in with METABASE_URL and METABASE_API_KEY.

Example:
  lineage metabase pull metabase-pull && lineage ingest metabase-pull")]
pub struct MetabasePull {
    /// The folder to write to. -o does the same [default: metabase-pull]
    #[arg(value_name = "DIR")]
    pub folder: Option<PathBuf>,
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
    /// The folder to write to. -o does the same [default: looker-pull]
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

#[derive(Args)]
#[command(after_help = "\
Examples:
  lineage export -o graph.json                  For programs, and for `ingest`
  lineage export -o explorer.html               The explorer, as one page that needs no server
  lineage export --format parquet -o tables     To load into the warehouse
  lineage export --format openlineage -o events.jsonl")]
pub struct Export {
    /// OpenLineage's name for the warehouse, such as postgres://db:5432 [default: its engine]
    #[arg(long, value_name = "NAME")]
    pub namespace: Option<String>,
    /// In HTML, show the real names of the accounts in the logs
    #[arg(long, conflicts_with = "anonymize_users")]
    pub name_users: bool,
    /// How many days of usage to show in HTML [default: 90]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=65_535))]
    pub days: Option<u32>,
    /// The last of those days, in UTC [default: the day of the newest logged job]
    #[arg(long, value_name = "DATE", value_parser = lineage_query::day)]
    pub as_of: Option<lineage_core::usage::Day>,
}

#[derive(Args)]
#[command(after_help = "\
Examples:
  lineage completions bash > ~/.local/share/bash-completion/completions/lineage
  lineage completions zsh > ~/.zfunc/_lineage
  lineage completions fish > ~/.config/fish/completions/lineage.fish")]
pub struct Completions {
    pub shell: clap_complete::Shell,
}

#[derive(Args)]
pub struct RenderFlags {
    /// Render dbt's templates for this target [default: the profile's]
    #[arg(long, value_name = "NAME")]
    pub target: Option<String>,
    /// Render dbt's templates with these vars, like dbt's --vars
    #[arg(long, value_name = "YAML")]
    pub vars: Option<String>,
}
