//! The `lineage` command: a thin front end over the other crates.

mod arguments;
mod commands;
mod help;
mod http;
mod outcome;
mod output;
mod schedule;
mod settings;
mod terminal;
mod webhook;

use std::process::ExitCode;

use clap::Parser;
use clap::error::ErrorKind;

use arguments::Arguments;
use outcome::{Outcome, is_closed_pipe};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Enough that only unusually long SQL needs a stack of its own. Only the part in use takes memory.
const WORKER_STACK: usize = 64 << 20;

fn main() -> ExitCode {
    let arguments = Arguments::try_parse().unwrap_or_else(|error| match error.kind() {
        ErrorKind::DisplayHelp | ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand => {
            help::command().try_get_matches().err().unwrap_or(error).exit()
        }
        _ => error.exit(),
    });
    match run(arguments) {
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
            "-m, -c, --exclude and --follow cannot come before a command; put a command's own \
             flags after its name"
        );
    }
    if command.is_none() && trace.is_empty() {
        anstream::eprintln!("{}", help::command().render_help().ansi());
        anyhow::bail!(
            "say what to trace with -m, or give a command. `lineage demo` sets up an example"
        );
    }
    rayon::ThreadPoolBuilder::new().stack_size(WORKER_STACK).build_global()?;
    commands::run(command, trace, shared)
}
