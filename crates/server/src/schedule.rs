//! Starts a job at the times of a cron expression, one run after another.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use croner::Cron;
use jiff::Timestamp;
use jiff::tz::TimeZone;
use schemars::JsonSchema;
use serde::Serialize;

use crate::error::ServerError;
use crate::threads::locked;

/// The clock is read this often, since it jumps when a machine wakes.
const LONGEST_SLEEP: Duration = Duration::from_secs(30);

/// It is to give up once the flag is set. An error is a sentence without its full stop.
pub type Job = Box<dyn Fn(&AtomicBool) -> Result<(), String> + Send + Sync>;

pub struct Schedule {
    cron: Cron,
    zone: TimeZone,
    job: Job,
    status: Mutex<ScheduleStatus>,
}

#[derive(Clone, Default, Serialize, JsonSchema)]
pub(crate) struct ScheduleStatus {
    cron: String,
    is_running: bool,
    #[schemars(with = "Option<String>")]
    next_run: Option<Timestamp>,
    /// When the last run ended.
    #[schemars(with = "Option<String>")]
    last_run: Option<Timestamp>,
    #[schemars(with = "Option<String>")]
    pub last_success: Option<Timestamp>,
    /// Why the last run failed, if it did.
    pub error: Option<String>,
}

impl Schedule {
    /// Without a zone, the times are in UTC.
    pub fn new(text: &str, zone: Option<&str>, job: Job) -> Result<Self, ServerError> {
        let bad = |cause: String| ServerError::BadCron { text: text.into(), cause };
        let cron = text.parse::<Cron>().map_err(|cause| bad(cause.to_string()))?;
        let zone =
            zone.map(|name| TimeZone::get(name).map_err(|_| ServerError::BadZone(name.into())));
        let status = ScheduleStatus { cron: text.into(), ..ScheduleStatus::default() }.into();
        let schedule = Self { cron, zone: zone.transpose()?.unwrap_or(TimeZone::UTC), job, status };
        let first = schedule
            .after(Timestamp::now())
            .ok_or_else(|| bad("it never matches a date".into()))?;
        locked(&schedule.status).next_run = Some(first);
        Ok(schedule)
    }

    pub(crate) fn status(&self) -> ScheduleStatus {
        locked(&self.status).clone()
    }

    fn after(&self, time: Timestamp) -> Option<Timestamp> {
        let time = whole_seconds(time).to_zoned_datetime(self.zone.clone());
        Some(self.cron.find_next_occurrence(&time, false).ok()?.timestamp())
    }

    /// Runs the job at its times until the server stops, which unparks this thread. The times that
    /// pass during a run are skipped. `after_run` is given the run's error, if it had one.
    pub(crate) fn keep(&self, is_stopping: &AtomicBool, after_run: impl Fn(Option<&str>)) {
        let is_serving = || !is_stopping.load(Ordering::Relaxed);
        while let Some(next) = self.status().next_run.filter(|_| is_serving()) {
            if let Ok(wait) = Duration::try_from(next.duration_since(Timestamp::now())) {
                std::thread::park_timeout(wait.min(LONGEST_SLEEP));
                continue;
            }
            locked(&self.status).is_running = true;
            let error = (self.job)(is_stopping).err();
            if is_serving() {
                after_run(error.as_deref());
                self.record_run(error);
            }
        }
    }

    fn record_run(&self, error: Option<String>) {
        let (now, mut status) = (whole_seconds(Timestamp::now()), locked(&self.status));
        status.last_success = if error.is_none() { Some(now) } else { status.last_success };
        (status.is_running, status.last_run, status.next_run, status.error) =
            (false, Some(now), self.after(now), error);
    }
}

fn whole_seconds(time: Timestamp) -> Timestamp {
    Timestamp::from_second(time.as_second()).unwrap_or(time)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_are_those_of_the_zone() {
        let next = |zone, now: &str| {
            let schedule = Schedule::new("30 6 * * MON-FRI", zone, Box::new(|_| Ok(()))).unwrap();
            schedule.after(now.parse().unwrap()).unwrap().to_string()
        };
        assert_eq!(next(None, "2026-03-27T06:30:00.5Z"), "2026-03-30T06:30:00Z");
        // Summer time begins on the Sunday between.
        assert_eq!(next(Some("Europe/Oslo"), "2026-03-27T06:00:00Z"), "2026-03-30T04:30:00Z");
    }
}
