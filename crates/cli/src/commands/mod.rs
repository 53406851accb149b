//! One module for each command, and those that they share.

mod ask;
mod completions;
mod demo;
mod diff;
mod export;
mod ingest;
mod logs;
mod mcp;
mod migrate;
mod patch;
mod pull;
mod remove;
mod rename;
mod rollback;
mod serve;
mod snapshot;
mod snapshots;
mod sql;
mod versions;

use lineage_query::questions::Trace;

pub use export::formats as export_formats;

use crate::arguments::{Command, Looker, Metabase, Shared};
use crate::outcome::Outcome;
use crate::settings::Settings;
use crate::terminal;

/// Without a command, the flags ask for a trace.
pub fn run(command: Option<Command>, trace: Trace, shared: Shared) -> anyhow::Result<Outcome> {
    let settings = Settings::load(shared.clone())?;
    // These wait for a person or a client, and that is no work.
    let waits = matches!(command, Some(Command::Sql(_) | Command::Mcp));
    let _spinner = (!waits).then(terminal::Spinner::start);
    match command {
        None => ask::trace(trace, &settings),
        Some(Command::Ingest(arguments)) => ingest::run(arguments, settings),
        Some(Command::Sql(arguments)) => sql::run(arguments, &settings),
        Some(Command::Check(arguments)) => ask::run(arguments, &settings),
        Some(Command::Usage(arguments)) => ask::run(arguments, &settings),
        Some(Command::Stale(arguments)) => ask::stale(arguments, &settings),
        Some(Command::Broken(arguments)) => ask::broken(arguments, settings),
        Some(Command::Looker(Looker::Pull(arguments))) => pull::looker(arguments.folder, &settings),
        Some(Command::Metabase(Metabase::Pull(arguments))) => {
            pull::metabase(arguments.folder, &settings)
        }
        Some(Command::Impact(arguments)) => ask::impact(arguments, settings),
        Some(Command::Rename(arguments)) => rename::run(arguments, settings),
        Some(Command::Remove(arguments)) => remove::run(arguments, settings),
        Some(Command::Diff(arguments)) => diff::run(arguments, settings),
        Some(Command::Migrate(arguments)) => migrate::run(arguments, &settings),
        Some(Command::Rollback(arguments)) => rollback::run(arguments, &settings),
        Some(Command::Snapshots(arguments)) => snapshots::run(arguments, &settings),
        Some(Command::Search(arguments)) => ask::run(arguments, &settings),
        Some(Command::Serve(arguments)) => serve::run(arguments, settings),
        Some(Command::Export(arguments)) => export::run(arguments, settings),
        Some(Command::Show(arguments)) => ask::run(arguments, &settings),
        Some(Command::Tags(arguments)) => ask::run(arguments, &settings),
        Some(Command::Mcp) => mcp::run(shared),
        Some(Command::Completions(arguments)) => completions::run(arguments, &settings),
        Some(Command::Demo(arguments)) => demo::run(arguments, &settings),
    }
}
