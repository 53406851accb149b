use clap::Args;
use lineage_analysis::usage::{Order, usage};
use lineage_report::usage::UsageReport;

use crate::{Error, Question, Reads, Reply, Session, Subject, explained};

#[derive(Args)]
#[command(after_help = "\
Examples:
  lineage usage                                 The most read models, top users, undeclared tables
  lineage usage -m accounts                     Each column, directly and through its descendants
  lineage usage -m accounts -c status --days 28
  lineage usage --sort builds-per-read          Built every hour, and read once a month")]
pub struct Usage {
    #[command(flatten)]
    pub subject: Subject,
    /// How many models, users and documents the text lists
    #[arg(long, value_name = "N", default_value_t = 10)]
    pub top: usize,
    /// Rank the models, with their builds, cost, reads and size
    #[arg(long, value_name = "ORDER", value_parser = explained::<Order>())]
    pub sort: Option<Order>,
    #[command(flatten)]
    pub reads: Reads,
}

impl Question for Usage {
    type Report = UsageReport<'static>;

    fn answer(self, session: &Session, reply: &mut Reply) -> Result<(), Error> {
        let (lineage, query) = (session.lineage(), session.log_query(self.reads));
        let mut usage = usage(session.graph(), &session.logs()?, &query, &self.subject.into())?;
        usage.count_reach(session.graph());
        reply.send(&UsageReport { lineage, usage: &usage, top: self.top, order: self.sort })
    }
}
