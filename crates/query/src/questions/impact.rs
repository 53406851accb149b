use clap::Args;
use clap::builder::NonEmptyStringValueParser;
use lineage_change::impact::{Change, Request, impact};
use lineage_core::Effect;
use lineage_edit::Location;
use lineage_report::impact::ImpactReport;

use crate::{Error, Question, Reads, Reply, Session, Subject, one_of};

#[derive(Args)]
#[group(skip)]
pub struct Impact {
    #[command(flatten)]
    pub subject: Subject,
    #[command(flatten)]
    pub change: Kind,
    /// Exit 1 if a node, a logged reader or the keep-list has any of these effects, or `unknown`
    #[arg(long, value_name = "EFFECT", value_delimiter = ',', value_parser = one_of::<Effect>())]
    pub fail_on: Vec<Effect>,
    /// With --fail-on, do not fail on `unknown`
    #[arg(long)]
    pub allow_unknown: bool,
    #[command(flatten)]
    pub reads: Reads,
}

#[derive(Args)]
#[group(multiple = false)]
pub struct Kind {
    /// Drop the column or, without -c, the model or source. This is the default
    #[arg(long)]
    drop: bool,
    /// Give the column this name
    #[arg(long, value_name = "NEW")]
    rename: Option<String>,
    /// Give the column this type
    #[arg(long, value_name = "TYPE", value_parser = NonEmptyStringValueParser::new())]
    retype: Option<String>,
    /// Change the column's values or, without -c, the model's data
    #[arg(long)]
    redefine: bool,
    /// Stop the rows that match this condition, such as "event_name = 'upgrade'"
    #[arg(long, value_name = "PREDICATE", conflicts_with = "columns")]
    rows: Option<String>,
}

impl From<Kind> for Change {
    fn from(Kind { drop: _, rename, retype, redefine, rows }: Kind) -> Self {
        let others = rename.map(Self::Rename).or(retype.map(Self::Retype)).or(rows.map(Self::Rows));
        others.unwrap_or(if redefine { Self::Redefine } else { Self::Drop })
    }
}

impl Question for Impact {
    type Report = ImpactReport<'static>;
    const IS_VERDICT: bool = true;

    fn is_gate(&self) -> bool {
        !self.fail_on.is_empty()
    }

    fn answer(self, session: &Session, reply: &mut Reply) -> Result<(), Error> {
        let request = Request {
            selection: &self.subject.into(),
            change: self.change.into(),
            logs: &session.logs()?,
            query: &session.log_query(self.reads),
            keep: &session.options.keep,
            checkout: &session.options.checkout,
        };
        let impact = &mut impact(&session.workspace, &request)?;
        impact.notes.splice(0..0, session.notes_on_inputs()?);
        reply.status.has_findings = impact.fails_on(&self.fail_on, self.allow_unknown);
        reply.send(&ImpactReport {
            lineage: session.lineage(),
            impact,
            path_of: &|it| path_of(session, it),
        })
    }
}

/// The file's path from the first of the options' bases that holds it, or else from its project.
pub fn path_of(session: &Session, location: &Location) -> String {
    let project = session.snapshot.projects().iter().find(|it| it.name == location.project);
    let path = project.and_then(|it| session.options.checkout.path(it, &location.file));
    let within =
        session.options.bases.iter().find_map(|base| path.as_ref()?.strip_prefix(base).ok());
    within.map_or(location.file.clone(), |it| it.to_string_lossy().replace('\\', "/"))
}
