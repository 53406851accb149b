//! A migration as a script that can be run, and for programs.

use std::io::{self, Write};

use lineage_change::migrate::{Migration, State, Step};
use serde::Serialize;
use serde_json::json;

use crate::document::sql_comment;
use crate::wording::{capitalised, first_few, listed, only_if};
use crate::{Format, Report, Writer, counted};

const MOST_NAMES: usize = 8;

impl Report for Migration {
    const NAME: &'static str = "`migrate`";

    fn writers() -> Vec<(Format, Writer<Self>)> {
        vec![(Format::Text, sql), (Format::Sql, sql), (Format::Json, Self::write_json)]
    }

    fn json(&self) -> impl Serialize {
        let step = |it: &Step| {
            json!({
                "id": it.id,
                "table": it.table.to_string(),
                "action": it.action,
                "column": it.column,
                "summary": capitalised(&it.summary),
                "state": state(it),
                "reason": if let State::Impossible(why) = &it.state { Some(why) } else { None },
                "sql": (it.state == State::Ready).then(|| it.statements.join("\n")),
                "statements": it.statements,
                "loses_data": !it.loses.is_empty(),
                "also_loses": it.forfeits,
                "readers": it.readers,
                "dependants": Vec::from_iter(it.dependants.iter().map(|it| it.trim_matches('`'))),
            })
        };
        let steps = Vec::from_iter(self.steps.iter().map(step));
        json!({"verdict": verdict(self), "steps": steps, "notes": self.notes})
    }
}

pub fn verdict(migration: &Migration) -> String {
    let steps = &migration.steps;
    let tables = std::collections::BTreeSet::from_iter(steps.iter().map(|it| &it.id)).len();
    let count = |word: &str| steps.iter().filter(|it| state(it) == word).count();
    let open = [
        ("withheld", "withheld, as data or protection would be lost"),
        ("impossible", "not possible"),
        ("reported", "only reported, as the strategy asks"),
    ];
    let open = open.iter().filter(|(word, _)| count(word) > 0);
    let open = Vec::from_iter(open.map(|(word, what)| format!("{} {what}", count(word))));
    if steps.is_empty() {
        return "No table needs to be migrated.".into();
    }
    let open = only_if(!open.is_empty(), format!(": {}", open.join("; ")));
    format!("{} for {}{open}.", counted(steps.len(), "step"), counted(tables, "model"))
}

fn state(step: &Step) -> &'static str {
    match step.state {
        State::Ready => "ready",
        State::Withheld => "withheld",
        State::Impossible(_) => "impossible",
        State::Reported => "reported",
    }
}

/// The sentences that follow a step's summary.
fn remarks(step: &Step) -> Vec<String> {
    let mut remarks = Vec::new();
    if !step.loses.is_empty() {
        remarks.push(format!("LOSES DATA in {}.", listed(&step.loses)));
        remarks.push(match step.readers.as_deref() {
            None => "Its readers are unknown: no stored log covers it.".into(),
            Some([]) => "No logged query reads it.".into(),
            Some(users) => format!("It is still read by {}.", first_few(users, MOST_NAMES)),
        });
        if !step.dependants.is_empty() {
            let dependants = first_few(&step.dependants, MOST_NAMES);
            remarks.push(format!("It is still used by {dependants}."));
        }
    }
    remarks.extend(step.forfeits.iter().map(|it| format!("LOSES {it}.")));
    remarks.extend(match &step.state {
        State::Withheld => Some("WITHHELD: pass --allow-data-loss to print its SQL.".into()),
        State::Impossible(why) => Some(format!("NOT POSSIBLE: {why}.")),
        State::Ready | State::Reported => None,
    });
    remarks
}

/// Everything that is not a statement is a comment, so that the script can be run as it is.
fn sql(migration: &Migration, out: &mut dyn Write) -> io::Result<()> {
    for sentence in [&verdict(migration)].into_iter().chain(&migration.notes) {
        writeln!(out, "{}", sql_comment(sentence))?;
    }
    let (first, rest): (Vec<&Step>, _) =
        migration.steps.iter().partition(|it| it.confirmation.is_some());
    write!(out, "{}{}", lines(&first), migration.frame.enclose(&lines(&rest)))
}

fn lines(steps: &[&Step]) -> String {
    let mut lines = Vec::new();
    for step in steps {
        lines.extend([String::new(), sql_comment(&format!("{}: {}.", step.label, step.summary))]);
        lines.extend(remarks(step).iter().map(|it| sql_comment(it)));
        lines.extend(step.statements.iter().cloned());
    }
    lines.into_iter().map(|it| it + "\n").collect()
}
