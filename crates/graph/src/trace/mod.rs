//! Tracing columns and models upstream and downstream.

mod notes;
mod plan;
mod request;
mod result;
mod steps;
mod walker;

use plan::Plan;
pub use request::{Follow, TraceRequest};
pub use result::{Hop, Link, Place, Reach, Stop, Trace, TracedNode, Walk};
use steps::Position;
use walker::Walker;

use crate::{Graph, Key, QueryError};

impl Graph<'_> {
    pub fn trace(&self, request: &TraceRequest) -> Result<Trace, QueryError> {
        Ok(self.walk(&Plan::new(self, request)?, request.follow, !request.columns.is_empty()))
    }

    pub fn can_trace(&self, request: &TraceRequest) -> bool {
        Plan::new(self, request).is_ok()
    }

    /// All that a column or a key comes from, and all that it feeds. Upstream it names the keys that are read.
    pub fn trace_around(&self, start: &Key, follow: Follow) -> Trace {
        self.walk(&Plan::around(Position::of_key(self, start)), follow, true)
    }

    fn walk(&self, plan: &Plan, follow: Follow, of_columns: bool) -> Trace {
        let mut walker = Walker::new(self, follow, &plan.exclusion.nodes);
        for route in &plan.routes {
            walker.travel(route);
        }
        let (mut trace, findings) = walker.finish();
        trace.of_columns = of_columns;
        trace.is_cut_short = findings.cut_upstream || findings.cut_downstream;
        notes::add_to(&mut trace, self, plan, &findings);
        trace
    }
}
