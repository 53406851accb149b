//! The commands that are questions of one snapshot.

use std::env;

use anyhow::bail;
use lineage_query::questions::{Broken, Trace};
use lineage_query::{Destination, Error, Format, Question, Reply, ReplyStatus};

use crate::arguments::{Impact, StaleCommand};
use crate::outcome::Outcome;
use crate::settings::Settings;
use crate::terminal;
use crate::webhook::{self, Webhook};

pub fn run(question: impl Question, settings: &Settings) -> anyhow::Result<Outcome> {
    ask(question, settings, None)
}

pub fn trace(trace: Trace, settings: &Settings) -> anyhow::Result<Outcome> {
    if trace.selection.select.is_empty() {
        bail!("say which models to trace with -m, as in `-m accounts+`; `-m '*'` means all");
    }
    run(trace, settings)
}

pub fn impact(
    Impact { question, files }: Impact,
    mut settings: Settings,
) -> anyhow::Result<Outcome> {
    settings.look_in(files.project_dirs)?;
    run(question, &settings)
}

pub fn broken(broken: Broken, mut settings: Settings) -> anyhow::Result<Outcome> {
    // GitHub wants paths from the repository's root, wherever the step runs.
    if let Some(checkout) = env::var_os("GITHUB_WORKSPACE")
        && settings.output.format()? == Format::Github
    {
        settings.options.bases.insert(0, checkout.into());
    }
    run(broken, &settings)
}

pub fn stale(
    StaleCommand { mut question, webhook }: StaleCommand,
    settings: &Settings,
) -> anyhow::Result<Outcome> {
    let address = webhook.or(env::var(webhook::VARIABLE).ok().filter(|it| !it.is_empty()));
    question.wants_summary = address.is_some();
    ask(question, settings, address.as_deref().map(Webhook::new).transpose()?)
}

fn ask<Q: Question>(
    question: Q,
    settings: &Settings,
    webhook: Option<Webhook>,
) -> anyhow::Result<Outcome> {
    settings.output.format_for::<Q::Report>()?;
    let session = match Q::IS_VERDICT {
        true => super::snapshot::open_for_verdict(settings, question.is_gate()),
        false => super::snapshot::open_with(settings, &|store, latest, options| {
            question.load(store, latest, options)
        }),
    }?;
    let outcome = reply(settings, webhook, |reply| question.answer(&session, reply));
    // The process is about to end, which frees it faster.
    std::mem::forget(session);
    outcome
}

/// Sends an answer to the output, and what goes beside it to standard error or the webhook.
pub fn reply(
    settings: &Settings,
    webhook: Option<Webhook>,
    answer: impl FnOnce(&mut Reply) -> Result<(), Error>,
) -> anyhow::Result<Outcome> {
    let (format, mut status) = (settings.output.format()?, ReplyStatus::default());
    let written = settings.output.write(|out| {
        Ok(answer(&mut Reply {
            destination: Destination::Stream(format, out),
            status: &mut status,
        })?)
    });
    status.warnings.iter().for_each(|it| terminal::warning(it));
    status.notes.iter().for_each(|it| terminal::note(it));
    // A closed pipe must not keep the summary from those who wait for it.
    if let Some((webhook, summary)) = webhook.zip(status.summary) {
        webhook.post(&summary)?;
    }
    Outcome::of(status.has_findings, written)
}
