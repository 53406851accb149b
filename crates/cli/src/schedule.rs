//! The `[schedule]` of `lineage.toml`, and the run that it starts.
//!
//! Each step is a process of its own, so that the server neither keeps its memory nor shares its fate.

use std::io::{Read, Seek};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use anyhow::{Context, bail};
use lineage_analysis::DEFAULT_DAYS;
use lineage_report::stale::StaleReport;
use lineage_report::{Format, Report};
use lineage_server::Schedule;
use lineage_store::Store;

use crate::settings::{Retention, ScheduleSettings, Settings};
use crate::webhook::{self, Webhook};

const DEFAULT_REPORT: &str = "stale.html";
const DEFAULT_MINUTES: u64 = 120;
const POLL: Duration = Duration::from_millis(50);

struct Run {
    program: PathBuf,
    store: Store,
    report: PathBuf,
    /// Where to write the patch that removes what the report finds unused.
    patch: Option<PathBuf>,
    /// Neither a report nor a webhook was asked for, so it is no failure to lack logs.
    is_report_optional: bool,
    webhook: Option<String>,
    /// What the server was started with, and `lineage.toml` may not say.
    report_flags: Vec<String>,
    time_limit: Duration,
    retention: Option<Retention>,
    /// The length of the window in days. `stale --since` must be able to go back so far.
    window: u32,
}

pub fn of(settings: &Settings) -> anyhow::Result<Option<Schedule>> {
    let Some(own) = settings.schedule.as_ref().filter(|_| settings.at.is_none()) else {
        return Ok(None);
    };
    read(own, settings).map(Some).context("the [schedule] in lineage.toml is wrong")
}

fn read(own: &ScheduleSettings, settings: &Settings) -> anyhow::Result<Schedule> {
    let from_environment = env::var(webhook::VARIABLE).ok().filter(|it| !it.is_empty());
    let webhook = from_environment.or(own.webhook.clone());
    webhook.as_deref().map(Webhook::new).transpose()?;
    let report = settings.root.join(own.report.as_deref().unwrap_or(DEFAULT_REPORT.as_ref()));
    let format = Format::from_ending(&report)
        .context("`report` needs a file extension such as .html, .md or .csv")?;
    StaleReport::writer(format)?;
    let minutes = own.timeout_minutes.map_or(DEFAULT_MINUTES, |it| it.get().into());
    let days = settings.options.days.map(|it| format!("--days={it}"));
    let anonymizes = settings.options.anonymizes.then(|| "--anonymize-users".into());
    let run = Run {
        program: env::current_exe().context("cannot find the path of this program")?,
        store: settings.store.clone(),
        report,
        patch: own.patch.as_ref().map(|it| settings.root.join(it)),
        is_report_optional: own.report.is_none() && own.patch.is_none() && webhook.is_none(),
        webhook,
        report_flags: days.into_iter().chain(anonymizes).collect(),
        time_limit: Duration::from_secs(60 * minutes),
        retention: own.retention,
        window: settings.options.days.unwrap_or(DEFAULT_DAYS),
    };
    let job = Box::new(move |stop: &_| run.all_steps(stop).map_err(|error| format!("{error:#}")));
    Ok(Schedule::new(&own.cron, own.timezone.as_deref(), job)?)
}

impl Run {
    fn all_steps(&self, stop: &AtomicBool) -> anyhow::Result<()> {
        let deadline = Instant::now() + self.time_limit;
        finish(&mut self.command("ingest"), stop, deadline).context("the ingest failed")?;
        // Neither is a reason to go without the other.
        self.report(stop, deadline).and(self.thin(stop, deadline))
    }

    fn report(&self, stop: &AtomicBool, deadline: Instant) -> anyhow::Result<()> {
        let has_logs = self.store.latest()?.is_some_and(|it| !it.usage_days().is_empty());
        if !has_logs && self.is_report_optional {
            return Ok(());
        }
        // If the folder cannot be made, writing the report says so.
        let _ = self.report.parent().map(fs::create_dir_all);
        let mut stale = self.command("stale");
        stale.arg("--output").arg(&self.report).args(&self.report_flags);
        stale.envs(self.webhook.iter().map(|it| (webhook::VARIABLE, it)));
        finish(&mut stale, stop, deadline).context("the stale report failed")?;
        let Some(patch) = &self.patch else { return Ok(()) };
        let _ = patch.parent().map(fs::create_dir_all);
        let mut remove = self.command("remove");
        remove.args(["--stale", "--format=diff", "--output"]).arg(patch).args(&self.report_flags);
        finish(&mut remove, stop, deadline).context("the patch could not be written")
    }

    fn thin(&self, stop: &AtomicBool, deadline: Instant) -> anyhow::Result<()> {
        let by_default = self.store.latest()?.is_some_and(|it| it.thins_by_default());
        let days = match self.retention.unwrap_or(Retention::IsOn(by_default)) {
            Retention::IsOn(false) => return Ok(()),
            Retention::IsOn(true) => self.window,
            Retention::Days(days) => self.window.max(days.into()),
        };
        // A window ends with its last whole day of logs, which is yesterday.
        let older_than = format!("--older-than={}", days + 1);
        let mut prune = self.command("snapshots");
        finish(prune.args(["prune", "--thin", &older_than]), stop, deadline)
            .context("old snapshots could not be pruned")
    }

    fn command(&self, name: &str) -> Command {
        let mut command = Command::new(&self.program);
        command.arg(name).arg("--store").arg(self.store.dir()).env("NO_COLOR", "1");
        command.stdin(Stdio::null()).stdout(Stdio::null());
        command
    }
}

/// A killed ingest leaves the store as it was.
fn finish(command: &mut Command, stop: &AtomicBool, deadline: Instant) -> anyhow::Result<()> {
    let mut messages = tempfile::tempfile()?;
    let mut child = command.stderr(messages.try_clone()?).spawn()?;
    let status = loop {
        if let Some(status) = child.try_wait()? {
            break status;
        }
        if stop.load(Ordering::Relaxed) || Instant::now() > deadline {
            child.kill().and_then(|()| child.wait())?;
            bail!("it was stopped before it finished; if it needs longer, raise `timeout_minutes`");
        }
        thread::sleep(POLL);
    };
    let mut text = String::new();
    messages.rewind().and_then(|()| messages.read_to_string(&mut text))?;
    match text.split_once("error: ") {
        _ if status.success() => Ok(()),
        Some((_, cause)) => bail!("{}", cause.trim()),
        None => bail!("it ended with {status}"),
    }
}
