//! The edits to one query's text, found by trying the smallest first and proving each.

mod edits;
mod planner;
mod proof;
mod stars;

use lineage_sql::{Namer, lexemes};

use edits::Carry;
use planner::Planner;
pub(super) use planner::{Doubt, Generated, Intent, Plan, Query, SqlEdit};

fn offsets<'a>(namers: impl Iterator<Item = &'a Namer>) -> impl Iterator<Item = u32> {
    namers.filter_map(|namer| if let Namer::Written(offset) = namer { Some(*offset) } else { None })
}

impl Query<'_> {
    /// Fails only on a clash.
    pub fn plan(&self) -> Result<Plan, Doubt> {
        let (resolution, naming) = (&self.before.0, &self.before.1);
        let (tokens, new) = (lexemes(self.sql, self.dialect), self.new.stored(self.dialect));
        let keys =
            naming.keys.iter().map(|it| &it.columns).chain(naming.natural.iter().map(|it| &it.1));
        let pairs = naming.pairs.iter().flat_map(|(left, right)| [left, right]);
        let used =
            naming.references.iter().map(|it| &it.to).chain(keys.flatten().flatten()).chain(pairs);
        let exposed =
            offsets(naming.exposed.iter().map(|it| &it.1)).chain(naming.unpivoted.iter().copied());
        let (used, exposed) = (offsets(used).collect(), exposed.collect());
        let unaliased = naming.unaliased.iter().copied().collect();
        let planner =
            Planner { query: self, resolution, naming, tokens, new, used, exposed, unaliased };
        let mut plan = planner.search()?;
        plan.doubts.extend(planner.doubts());
        Ok(plan)
    }
}

impl Planner<'_, '_> {
    fn search(&self) -> Result<Plan, Doubt> {
        let mut keeps_names = false;
        if self.query.intent == Intent::Follow {
            let plan = self.first_proven(&[Carry::Always], true)?;
            if plan.doubts.is_empty() {
                return Ok(plan);
            }
            keeps_names = true;
        }
        Ok(Plan { keeps_names, ..self.first_proven(&[Carry::IfUnused, Carry::Never], false)? })
    }

    /// If none holds, the plan has no edits, and the first attempt's doubt.
    fn first_proven(&self, ways: &[Carry], follows: bool) -> Result<Plan, Doubt> {
        let mut failed: Vec<(Vec<SqlEdit>, Doubt)> = Vec::new();
        for edits in ways.iter().flat_map(|&way| self.attempts(way)) {
            if failed.iter().all(|(earlier, _)| *earlier != edits) {
                match self.prove(&edits, follows) {
                    Ok(renamed) => return Ok(Plan { edits, renamed, ..Plan::default() }),
                    Err(doubt) => failed.push((edits, doubt)),
                }
            }
        }
        if failed.first().is_some_and(|(_, doubt)| doubt.is_clash) {
            return Err(failed.swap_remove(0).1);
        }
        let first = failed.into_iter().next().map(|(_, doubt)| doubt);
        Ok(Plan { doubts: Vec::from_iter(first), ..Plan::default() })
    }

    fn doubts(&self) -> Vec<Doubt> {
        let doubt = |span, message| Doubt { span, message, is_clash: false };
        let unsure = self.naming.references.iter().filter(|it| !it.is_sure);
        let unsure = unsure.filter(|it| self.is_renamed_column(&it.to));
        let unsure = unsure.map(|it| {
            doubt(it.span, format!("`{}` here could belong to another table", self.query.old))
        });
        let exposed = self.naming.exposed.iter().filter(|(_, namer)| self.is_renamed_column(namer));
        let exposed = exposed.map(|&(span, _)| {
            doubt(
                span,
                "the column's name may become a value here, so renaming it could change the data"
                    .into(),
            )
        });
        unsure.chain(exposed).collect()
    }
}
