//! The `lineage` command: a thin front end over the other crates.

mod arguments;
mod commands;
mod http;
mod output;
mod schedule;
mod settings;
mod terminal;
mod webhook;

use std::io;
use std::process::ExitCode;

use clap::{CommandFactory, Parser};

use arguments::{Arguments, Command, Looker};
use commands::ask;
use settings::Settings;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Enough that only unusually long SQL needs a stack of its own. Only the part in use takes memory.
const WORKER_STACK: usize = 64 << 20;

/// How a command that could run ended.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Outcome {
    Done,
    /// It found something that it was asked to fail on.
    Findings,
}

impl Outcome {
    /// `| head` must not turn a failing check into a passing one.
    fn of(fails: bool, written: anyhow::Result<()>) -> anyhow::Result<Self> {
        match written {
            Err(error) if !(fails && is_closed_pipe(&error)) => Err(error),
            _ => Ok(if fails { Self::Findings } else { Self::Done }),
        }
    }
}

fn main() -> ExitCode {
    match run(Arguments::parse()) {
        Ok(Outcome::Done) => ExitCode::SUCCESS,
        Ok(Outcome::Findings) => ExitCode::from(1),
        Err(error) if is_closed_pipe(&error) => ExitCode::SUCCESS,
        Err(error) => {
            terminal::error(&format!("{error:#}"));
            ExitCode::from(2)
        }
    }
}

fn run(Arguments { command, trace, shared }: Arguments) -> anyhow::Result<Outcome> {
    if command.is_some() && !trace.is_empty() {
        anyhow::bail!(
            "-m, -c, --exclude and --follow trace columns; put a command's own flags after its name"
        );
    }
    if command.is_none() && trace.is_empty() {
        anstream::eprintln!("{}", Arguments::command().render_help().ansi());
        anyhow::bail!(
            "say what to trace with -m, or give a command. `lineage demo` sets up an example"
        );
    }
    rayon::ThreadPoolBuilder::new().stack_size(WORKER_STACK).build_global()?;
    let settings = Settings::load(shared.clone())?;
    match command {
        None => ask::trace(trace, &settings),
        Some(Command::Ingest(arguments)) => commands::ingest::run(arguments, &settings),
        Some(Command::Sql(arguments)) => commands::sql::run(arguments, &settings),
        Some(Command::Check(arguments)) => ask::run(arguments, &settings),
        Some(Command::Usage(arguments)) => ask::run(arguments, &settings),
        Some(Command::Stale(arguments)) => ask::stale(arguments, &settings),
        Some(Command::Broken(arguments)) => ask::broken(arguments, settings),
        Some(Command::Looker(Looker::Pull(arguments))) => {
            commands::looker_pull::run(arguments, &settings)
        }
        Some(Command::Impact(arguments)) => ask::impact(arguments, settings),
        Some(Command::Rename(arguments)) => commands::rename::run(arguments, settings),
        Some(Command::Diff(arguments)) => commands::diff::run(arguments, &settings),
        Some(Command::Migrate(arguments)) => commands::migrate::run(arguments, &settings),
        Some(Command::Rollback(arguments)) => commands::rollback::run(arguments, &settings),
        Some(Command::Snapshots(arguments)) => commands::snapshots::run(arguments, &settings),
        Some(Command::Search(arguments)) => ask::run(arguments, &settings),
        Some(Command::Serve(arguments)) => commands::serve::run(arguments, settings),
        Some(Command::Export(arguments)) => commands::export::run(arguments, settings),
        Some(Command::Tags(arguments)) => ask::run(arguments, &settings),
        Some(Command::Mcp) => commands::mcp::run(shared),
        Some(Command::Completions(arguments)) => commands::completions::run(arguments, &settings),
        Some(Command::Demo(arguments)) => commands::demo::run(arguments, &settings),
    }
}

fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error.chain().any(|cause| {
        cause
            .downcast_ref::<io::Error>()
            .is_some_and(|cause| cause.kind() == io::ErrorKind::BrokenPipe)
    })
}
