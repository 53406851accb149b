use anyhow::bail;
use lineage_query::questions::{history, snapshot_entry};
use lineage_report::snapshots::{Deed, Entry, History};
use lineage_store::Retention;

use crate::arguments::{Snapshots, SnapshotsAction as Action};
use crate::settings::Settings;
use crate::{Outcome, terminal};

pub fn run(Snapshots { action }: Snapshots, settings: &Settings) -> anyhow::Result<Outcome> {
    let (store, wants_json) = (&settings.store, settings.output.wants_json("snapshots")?);
    let listed = |deed| {
        let last = settings.at.as_ref().map(|it| store.at(it)).transpose()?;
        anyhow::Ok(History { deed, ..history(store, last.as_ref())? })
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
                    "the usage is that of snapshot {logs}, because later ones are damaged. \
                     Ingest the logs since then again."
                ));
            }
            listed(Some(Deed::Restored { restored, snapshot }))?
        }
        Action::Prune { keep: None, older_than: None, .. } => {
            bail!("say what to remove, with --keep N or --older-than DAYS")
        }
        Action::Prune { keep, older_than, thin, dry_run } => {
            let retention = Retention { count: keep, since: older_than, thins: thin };
            let pruned = store.prune(retention, dry_run)?;
            listed(Some(Deed::Pruned {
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
            let snapshots = verified.into_iter().map(|it| Entry {
                id: it.id,
                problems: Some(it.problems),
                ..it.snapshot.as_ref().map(snapshot_entry).unwrap_or_default()
            });
            History { snapshots: snapshots.collect(), deed: Some(Deed::Verified { damaged }) }
        }
    };
    let is_damaged =
        matches!(&history.deed, Some(Deed::Verified { damaged }) if !damaged.is_empty());
    let written = settings
        .output
        .write(|out| Ok(if wants_json { history.json(out) } else { history.text(out) }?));
    Outcome::of(is_damaged, written)
}
