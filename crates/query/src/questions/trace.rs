use clap::Args;
use lineage_graph::{Follow, TraceRequest};
use lineage_report::Graphviz;
use lineage_report::trace::TraceReport;
use lineage_store::{Snapshot, Store};

use crate::{Error, Options, Question, Reply, Selection, Session, one_of};

#[derive(Args)]
#[command(next_help_heading = "Tracing")]
pub struct Trace {
    #[command(flatten)]
    pub selection: Selection,
    /// A column, or a struct's field or a JSON key as `a.b`. Without one, whole models are traced
    #[arg(short, long = "column", value_name = "COLUMN")]
    pub columns: Vec<String>,
    /// Which kinds of edge to follow [default: indirect]
    #[arg(long, value_parser = one_of::<Follow>())]
    pub follow: Option<Follow>,
    /// List each column that only decides rows, as in a filter or join. Text and diagrams otherwise collapse them
    #[arg(long)]
    pub all: bool,
}

impl Trace {
    pub fn is_empty(&self) -> bool {
        let Self { selection: Selection { select, exclude }, columns, follow, all } = self;
        select.is_empty() && exclude.is_empty() && columns.is_empty() && follow.is_none() && !all
    }

    fn request(&self) -> TraceRequest {
        let Self { selection: Selection { select, exclude }, columns, follow, all: _ } = self;
        let (select, exclude, columns) = (select.clone(), exclude.clone(), columns.clone());
        TraceRequest { select, exclude, columns, follow: follow.unwrap_or_default() }
    }

    pub(super) fn walk(self, session: &Session) -> Result<lineage_graph::Trace, Error> {
        Ok(session.graph().trace(&self.request())?)
    }
}

impl Question for Trace {
    type Report = TraceReport<'static>;

    fn load(&self, store: &Store, latest: Snapshot, options: &Options) -> Result<Session, Error> {
        Session::for_trace(store, latest, options, &self.request())
    }

    fn answer(self, session: &Session, reply: &mut Reply) -> Result<(), Error> {
        let (lineage, is_whole, trace) = (session.lineage(), self.all, &self.walk(session)?);
        reply.send(&TraceReport { lineage, trace, graphviz: &Graphviz::default(), is_whole })
    }
}
