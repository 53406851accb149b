use clap::Args;
use lineage_change::diff::{Gate, Request, Stored, diff};
use lineage_change::{Extent, Input, ProjectVersion, StoredGraph};
use lineage_report::diff::DiffReport;
use lineage_store::Store;

use crate::{Error, Question, Reads, Reply, Session, one_of};

/// Compares two snapshots. The command takes folders too.
#[derive(Args)]
pub struct Diff {
    /// The old snapshot: its number, a date, or `latest`
    #[arg(long, value_name = "SNAPSHOT|DATE")]
    pub before: String,
    /// The new snapshot, in the same forms [default: the one that is served]
    #[arg(long, value_name = "SNAPSHOT|DATE")]
    pub after: Option<String>,
    #[command(flatten)]
    pub options: DiffOptions,
}

#[derive(Args)]
pub struct DiffOptions {
    /// Exit 1 on these categories. `breaks` is only what will stop working. `breaking` is any change to existing data, and includes `removed` and `renamed`
    #[arg(long, value_name = "CATEGORY", value_delimiter = ',', value_parser = one_of::<Gate>())]
    pub fail_on: Vec<Gate>,
    /// Do not backfill the changes to these models. With no selector, backfill none
    #[arg(long, value_name = "SELECTOR", num_args = 0..)]
    pub forward_only: Option<Vec<String>>,
    #[command(flatten)]
    pub reads: Reads,
}

impl Question for Diff {
    type Report = DiffReport<'static>;

    fn answer(self, session: &Session, reply: &mut Reply) -> Result<(), Error> {
        // The newest on disk may be newer than the one that the rest of the answer is from.
        let version = |moment: Option<String>| {
            let chosen = moment.filter(|it| it != "latest");
            snapshot_version(&session.store, &chosen.unwrap_or(session.snapshot.id().to_string()))
        };
        let versions = ProjectVersion::pair(
            version(Some(self.before))?,
            version(self.after)?,
            Extent::Changes,
            &session.store.last_resolved(),
        )?;
        self.options.compare(&versions, Some(session), reply)
    }
}

impl DiffOptions {
    /// `session` is production, with its BI projects and its logs.
    pub fn compare(
        self,
        versions: &[ProjectVersion; 2],
        session: Option<&Session>,
        reply: &mut Reply,
    ) -> Result<(), Error> {
        let forward_only = self.forward_only.as_deref();
        let diff = &with_stored(session, self.reads, |stored| {
            diff(versions, &Request { forward_only, stored })
        })??;
        reply.status.has_findings = diff.fails_on(&self.fail_on);
        let stored = match diff.has_earlier_readers {
            true => Some(versions[0].whole_lineage()?),
            false => session.map(Session::lineage),
        };
        reply.send(&DiffReport { diff, stored })
    }
}

pub fn snapshot_version(store: &Store, moment: &str) -> Result<Input, Error> {
    let snapshot = store.at(moment)?;
    let name = format!("snapshot {}", snapshot.id());
    let (projects, nodes) = (snapshot.whole_projects()?, snapshot.node_graph()?);
    let load_whole = Box::new(move || Ok(snapshot.lineage()?));
    Ok(Input { name, projects, stored: Some(StoredGraph { nodes, load_whole }) })
}

/// Lends the store's graph and logs, if there is a store.
pub fn with_stored<T>(
    session: Option<&Session>,
    reads: Reads,
    run: impl FnOnce(Option<Stored>) -> T,
) -> Result<T, Error> {
    let Some(session) = session else { return Ok(run(None)) };
    let (workspace, logs, query) =
        (&session.workspace, &session.logs()?, &session.log_query(reads));
    Ok(run(Some(Stored { workspace, logs, query })))
}
