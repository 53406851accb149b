use lineage_change::Side;
use lineage_query::Question;
use lineage_query::questions::Diff;

use super::{ask, sides, snapshot};
use crate::settings::Settings;
use crate::{Outcome, arguments};

pub fn run(arguments: arguments::Diff, settings: &Settings) -> anyhow::Result<Outcome> {
    let arguments::Diff { before, after, dialect, options } = arguments;
    settings.output.format()?.among(Diff::FORMATS, Diff::NAME)?;
    let input = |name| sides::input(name, dialect.dialect, settings);
    let (before, after) = rayon::join(|| input(&before), || input(&after));
    let (both, stored) = (Side::pair(before?, after?)?, snapshot::if_any(settings)?);
    ask::reply(settings, None, |reply| options.compare(&both, stored.as_ref(), reply))
}
