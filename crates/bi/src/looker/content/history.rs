//! Rows of Looker's query history.

use std::collections::BTreeMap;

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::Offset;
use lineage_core::usage::Time;
use lineage_edit::yaml::Node;
use serde::{Deserialize, Serialize};

use super::mentions::mentions;
use crate::json::filled;

/// Columns that start so describe the run, and not its query.
const ABOUT_THE_RUN: [&str; 4] = ["history.", "user.", "look.", "dashboard."];

/// What query history says was last run when.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct History {
    /// Every run between these times is known. Only a pull's header can say so.
    pub span: Option<(Time, Time)>,
    pub dashboards: BTreeMap<String, Time>,
    pub looks: BTreeMap<String, Time>,
    /// By `model::explore`, and then by field. The empty field is the explore itself.
    pub(super) fields: BTreeMap<String, BTreeMap<String, Time>>,
}

impl History {
    /// The fields that were run in an explore. A row that lacks its model or explore may be any's.
    pub fn fields_of(&self, model: &str, explore: &str) -> BTreeMap<String, Time> {
        let mut all = BTreeMap::new();
        for [model, explore] in [[model, explore], ["", explore], [model, ""], ["", ""]] {
            let fields = self.fields.get(&format!("{model}::{explore}")).into_iter().flatten();
            let own = fields.filter(|(name, _)| !name.is_empty() || !explore.is_empty());
            own.for_each(|(name, &time)| note(&mut all, name.clone(), time));
        }
        all
    }

    pub(super) fn add_run(&mut self, row: &Node, time: Time) {
        let dashboard = filled(row, "history.real_dash_id").or(filled(row, "dashboard.id"));
        dashboard.into_iter().for_each(|id| note(&mut self.dashboards, dashboard_id(&id), time));
        filled(row, "look.id").into_iter().for_each(|id| note(&mut self.looks, id, time));
        let explore = format!("{}::{}", row.text_at("query.model"), row.text_at("query.view"));
        let fields = self.fields.entry(explore).or_default();
        note(fields, String::new(), time);
        for (key, value) in row.entries() {
            if !ABOUT_THE_RUN.iter().any(|it| key.text().starts_with(it)) {
                mentions(key.text(), value).into_iter().for_each(|(it, _)| note(fields, it, time));
            }
        }
    }

    /// Its span is the latest stretch that the files cover without a gap.
    pub(super) fn merged(mut files: Vec<Self>) -> Self {
        files.sort_by_key(|it| it.span);
        let mut all = Self::default();
        for Self { span, dashboards, looks, fields } in files {
            all.span = match (all.span, span) {
                (Some((since, until)), Some((from, to))) if from <= until => {
                    Some((since, until.max(to)))
                }
                _ => span,
            };
            dashboards.into_iter().for_each(|(id, time)| note(&mut all.dashboards, id, time));
            looks.into_iter().for_each(|(id, time)| note(&mut all.looks, id, time));
            for (explore, fields) in fields {
                let own = all.fields.entry(explore).or_default();
                fields.into_iter().for_each(|(field, time)| note(own, field, time));
            }
        }
        all
    }
}

/// A time with no offset is in UTC. Only one that fits a [`Time`] is taken.
pub fn timestamp(text: &str) -> Option<Timestamp> {
    let local = || Offset::UTC.to_timestamp(text.parse::<DateTime>().ok()?).ok();
    text.parse().ok().or_else(local).filter(|it: &Timestamp| u32::try_from(it.as_second()).is_ok())
}

/// Looker's id for a LookML dashboard is `model::name`.
pub(super) fn dashboard_id(id: &str) -> String {
    id.rsplit("::").next().unwrap_or_default().into()
}

fn note(times: &mut BTreeMap<String, Time>, key: String, time: Time) {
    let last = times.entry(key).or_insert(time);
    *last = time.max(*last);
}
