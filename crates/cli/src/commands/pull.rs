//! Fetches from a BI tool's API into a folder, and says what came.

use std::path::{Path, PathBuf};

use lineage_bi::{looker, metabase};
use lineage_core::BiTool;
use lineage_report::{counted, shell_word};
use serde::Serialize;

use crate::settings::Settings;
use crate::terminal::{self, Progress};
use crate::{Outcome, http};

pub fn looker(folder: Option<PathBuf>, settings: &Settings) -> anyhow::Result<Outcome> {
    run(BiTool::Looker, folder, settings, |folder| {
        let summary = looker::pull::pull(folder, http::connect, &Progress::new())?;
        warn_of_skipped(BiTool::Looker, &summary.skipped);
        if summary.history_since.is_none() {
            terminal::warning(
                "Looker gave no query history, so `stale` cannot tell which fields are queried. Check that the API key's user has `see_system_activity`.",
            );
        }
        let history = summary
            .history_since
            .map(|it| format!(", with query history since {}", it.strftime("%Y-%m-%d")));
        let (dashboards, looks) =
            (counted(summary.dashboards, "dashboard"), counted(summary.looks, "Look"));
        Ok((format!("{dashboards} and {looks}{}", history.unwrap_or_default()), summary))
    })
}

pub fn metabase(folder: Option<PathBuf>, settings: &Settings) -> anyhow::Result<Outcome> {
    run(BiTool::Metabase, folder, settings, |folder| {
        let summary = metabase::pull::pull(folder, http::connect, &Progress::new())?;
        warn_of_skipped(BiTool::Metabase, &summary.skipped);
        let (dashboards, questions) =
            (counted(summary.dashboards, "dashboard"), counted(summary.questions, "question"));
        Ok((format!("{dashboards} and {questions}"), summary))
    })
}

fn warn_of_skipped(tool: BiTool, skipped: &[String]) {
    if let Some(first) = skipped.first() {
        let (name, count) = (tool.name(), counted(skipped.len(), "item"));
        terminal::warning(&format!(
            "{name} did not return {count}, such as {first}. What they use is missing from the \
             lineage."
        ));
    }
}

/// `pull` says what it has fetched, in words and as data.
fn run<T: Serialize>(
    tool: BiTool,
    folder: Option<PathBuf>,
    settings: &Settings,
    pull: impl FnOnce(&Path) -> anyhow::Result<(String, T)>,
) -> anyhow::Result<Outcome> {
    let command = format!("{} pull", tool.key());
    settings.refuse_at(&command)?;
    let (folder, output) = match folder {
        Some(folder) => (folder, settings.output.clone()),
        None => {
            let (folder, output) = settings.output.without_file();
            (
                folder.map_or_else(|| settings.root.join(command.replace(' ', "-")), Into::into),
                output,
            )
        }
    };
    let wants_json = output.wants_json(&command)?;
    let (fetched, summary) = pull(&folder)?;
    output.write(|out| {
        if wants_json {
            return Ok(lineage_report::json::write(out, &summary)?);
        }
        writeln!(out, "Pulled {fetched}.")?;
        Ok(writeln!(out, "Next: lineage ingest {}", shell_word(&folder.to_string_lossy()))?)
    })?;
    Ok(Outcome::Done)
}
