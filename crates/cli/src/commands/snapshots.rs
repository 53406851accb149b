use anyhow::bail;
use lineage_query::questions::{history, snapshot_entry};
use lineage_report::snapshots::{Operation, SnapshotsReport, WireSnapshot};
use lineage_store::Retention;

use crate::arguments::{Snapshots, SnapshotsAction as Action};
use crate::outcome::Outcome;
use crate::settings::Settings;
use crate::terminal;

pub fn run(Snapshots { action }: Snapshots, settings: &Settings) -> anyhow::Result<Outcome> {
    settings.output.format_for::<SnapshotsReport>()?;
    let store = &settings.store;
    let listed = |operation| {
        let last = settings.at.as_ref().map(|it| store.at(it)).transpose()?;
        anyhow::Ok(SnapshotsReport { operation, ..history(store, last.as_ref())? })
    };
    if !matches!(action, None | Some(Action::List)) {
        settings.refuse_at("snapshots")?;
        settings.output.require_writable()?;
    }
    let history = match action.unwrap_or(Action::List) {
        Action::List => listed(None)?,
        Action::Restore { snapshot, keep_logs } => {
            let [restored, logs, snapshot] = store.restore(&snapshot, keep_logs)?.map(|it| it.id());
            if keep_logs && logs + 1 < snapshot {
                terminal::warning(&format!(
                    "usage was taken from snapshot {logs}, because later ones are damaged. \
                     Ingest the logs since then again."
                ));
            }
            listed(Some(Operation::Restored { restored, snapshot }))?
        }
        Action::Prune { keep: None, older_than: None, .. } => {
            bail!("say what to remove, with --keep N or --older-than DAYS")
        }
        Action::Prune { keep, older_than, thin, dry_run } => {
            let retention = Retention { count: keep, since: older_than, thins: thin };
            let pruned = store.prune(retention, dry_run)?;
            listed(Some(Operation::Pruned {
                pruned: pruned.snapshots,
                in_use: pruned.in_use,
                freed_bytes: pruned.bytes,
                dry_run,
            }))?
        }
        Action::Verify => {
            let verified = store.verify()?;
            let damaged =
                verified.iter().filter(|it| !it.problems.is_empty()).map(|it| it.id).collect();
            let snapshots = verified.into_iter().map(|it| WireSnapshot {
                id: it.id,
                errors: Some(it.problems),
                ..it.snapshot.as_ref().map(snapshot_entry).unwrap_or_default()
            });
            SnapshotsReport {
                snapshots: snapshots.collect(),
                operation: Some(Operation::Verified { damaged }),
            }
        }
    };
    let is_damaged =
        matches!(&history.operation, Some(Operation::Verified { damaged }) if !damaged.is_empty());
    Outcome::of(is_damaged, settings.output.send(&history))
}
