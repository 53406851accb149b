//! What a trace is asked to follow.

use lineage_core::Neighbourhood;
use strum::{Display, EnumString, VariantNames};

use super::plan::ONE_STEP_EACH_WAY;
use crate::selector::{self, Term};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct TraceRequest {
    pub select: Vec<String>,
    pub exclude: Vec<String>,
    /// Empty to trace whole models.
    pub columns: Vec<String>,
    pub follow: Follow,
}

impl TraceRequest {
    /// The parts of a graph that give the same trace as all of it, where that is easy to tell.
    /// Keys, sets and patterns may lead anywhere.
    pub fn neighbourhoods(&self) -> Option<Vec<Neighbourhood>> {
        if !self.exclude.is_empty() || !self.columns.iter().all(|it| is_word(it)) {
            return None;
        }
        let union = selector::parse(&self.select).ok()?;
        union
            .iter()
            .map(|terms| if let [only] = &terms[..] { around(only) } else { None })
            .collect()
    }
}

fn is_word(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|it| it.is_ascii_alphanumeric() || "_-$".contains(it))
}

fn around(term: &Term) -> Option<Neighbourhood> {
    let value = term.value.to_lowercase();
    let parts = Vec::from_iter(value.split('.'));
    let (last, version) = (*parts.last()?, parts.last_chunk::<2>().map(|it| it.join("_")));
    let is_name = match term.method {
        None => !matches!(last, "sql" | "py" | "csv"),
        Some(method) => method == "source" && term.has_operator(),
    };
    let operators = if term.has_operator() { term.operators } else { ONE_STEP_EACH_WAY };
    // A walk looks one step beyond its limit, to say whether there is more.
    let steps = |limit: Option<u32>| limit.map_or(0, |it| it.saturating_add(1));
    (is_name && parts.iter().all(|it| is_word(it)) && !operators.ancestors_of_descendants).then(
        || Neighbourhood {
            words: version.into_iter().chain([last.into()]).collect(),
            upstream: steps(operators.ancestors),
            downstream: steps(operators.descendants),
        },
    )
}

/// Which edges a trace continues along. It never leaves out what is unknown.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Display, EnumString, VariantNames)]
#[strum(serialize_all = "lowercase")]
pub enum Follow {
    /// Direct edges, and no others are shown.
    Direct,
    /// Direct and indirect edges. Other uses are shown.
    #[default]
    Indirect,
    /// Also whatever decides which rows exist.
    Rows,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Way {
    Upstream,
    Downstream,
}
