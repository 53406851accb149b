//! What changed in one node, as lines of a table's cell.

use itertools::Itertools;
use lineage_change::Filter;
use lineage_change::diff::{Category, FilterChange, NodeChange, Rewrite};
use lineage_edit::is_in_word;

use crate::document::{Row, code};
use crate::escape::{printable, shortened};
use crate::wording::{capitalised, first_few, only_if};

const MOST_COLUMNS: usize = 5;
const LONGEST_SQL: usize = 160;
/// A long text keeps this many bytes on each side of what differs.
const CONTEXT: usize = 40;

pub(super) fn names(names: impl IntoIterator<Item: AsRef<str>>) -> String {
    first_few(names.into_iter().map(|it| code(it.as_ref())), MOST_COLUMNS)
}

/// Two texts as code, each cut so that what differs shows.
fn contrasted(before: &str, after: &str) -> [String; 2] {
    let is_long = before.len().max(after.len()) > LONGEST_SQL;
    let spare = |shared: usize| if is_long { shared.saturating_sub(CONTEXT) } else { 0 };
    let lead = spare(before.bytes().zip(after.bytes()).take_while(|(a, b)| a == b).count());
    let start = before[..before.floor_char_boundary(lead)].trim_end_matches(is_in_word).len();
    let [before, after] = [before, after].map(|it| &it[start..]);
    let tail =
        spare(before.bytes().rev().zip(after.bytes().rev()).take_while(|(a, b)| a == b).count());
    let end = before[before.ceil_char_boundary(before.len() - tail)..]
        .trim_start_matches(is_in_word)
        .len();
    let dots = |count: usize| only_if(count > 0, "…");
    [before, after].map(|it| {
        code(&format!(
            "{}{}{}",
            dots(start),
            shortened(&it[..it.len() - end], LONGEST_SQL),
            dots(end)
        ))
    })
}

fn filter(FilterChange { before, after, condition }: &FilterChange) -> String {
    let noun = before.iter().chain(after).next().map_or("", Filter::noun);
    let under = condition.as_ref().map(|it| format!(", under {}", code(it))).unwrap_or_default();
    let [was, is] = contrasted(
        &before.as_ref().map(Filter::to_string).unwrap_or_default(),
        &after.as_ref().map(Filter::to_string).unwrap_or_default(),
    );
    match (before, after) {
        (Some(_), Some(_)) => format!("Changes a {noun}{under}:\n− {was}\n+ {is}"),
        (Some(_), None) => format!("Removes the {noun} {was}{under}"),
        (None, _) => format!("Adds the {noun} {is}{under}"),
    }
}

/// The columns that have the same changed steps are told together.
fn rewrites(change: &NodeChange) -> Vec<String> {
    let steps = |column: &String| {
        let own = change.rewrites.iter().filter(|it| it.column == *column);
        let lines = own.take(MOST_COLUMNS).flat_map(|Rewrite { column, step, before, after }| {
            let [was, is] = contrasted(
                before.as_deref().unwrap_or_default(),
                after.as_deref().unwrap_or_default(),
            );
            let name = only_if(step != column, format!("{} = ", code(step)));
            [
                before.as_ref().map(|_| format!("\n− {name}{was}")),
                after.as_ref().map(|_| format!("\n+ {name}{is}")),
            ]
        });
        lines.flatten().collect::<String>()
    };
    let mut groups = indexmap::IndexMap::<String, Vec<&String>>::new();
    change.redefined.iter().for_each(|it| groups.entry(steps(it)).or_default().push(it));
    let rest =
        Vec::from_iter(groups.split_off(groups.len().min(MOST_COLUMNS)).into_values().flatten());
    let told = groups.into_iter().map(|(steps, all)| {
        format!("Redefines {}{}{steps}", names(all), only_if(!steps.is_empty(), ":"))
    });
    told.chain((!rest.is_empty()).then(|| format!("Redefines {}", names(&rest)))).collect()
}

fn details(change: &NodeChange) -> String {
    let renamed = change.renamed.iter().map(|(from, to)| format!("{} to {}", code(from), code(to)));
    let retyped = (change.retyped.iter()).map(|it| {
        format!(
            "{} from {} to {}",
            code(&it.column),
            code(&shortened(&it.from, 60)),
            code(&shortened(&it.to, 60))
        )
    });
    let lists = [
        ("Adds", names(&change.added)),
        ("Removes", names(&change.removed)),
        ("Renames", first_few(renamed, MOST_COLUMNS)),
        ("Retypes", first_few(retyped, MOST_COLUMNS)),
    ];
    let lists =
        lists.into_iter().filter(|(_, it)| !it.is_empty()).map(|(verb, it)| format!("{verb} {it}"));
    let more = change.filters.len().saturating_sub(MOST_COLUMNS);
    let filters = change
        .filters
        .iter()
        .take(MOST_COLUMNS)
        .map(filter)
        .chain((more > 0).then(|| format!("Changes {more} more of its filters and joins")));
    // The filters say how the rows change.
    let reasons = change
        .reasons
        .iter()
        .filter(|it| change.filters.is_empty() || !it.starts_with("its rows may change"));
    let reasons =
        reasons.filter(|it| *it != NodeChange::OTHER_DOCS || change.category == Category::Metadata);
    lists
        .chain(rewrites(change))
        .chain(filters)
        .chain(reasons.map(|it| capitalised(&printable(it))))
        .join("\n")
}

/// The nodes that have changed in the same way share a row.
pub(super) fn rows<'a>(
    changes: impl IntoIterator<Item = &'a NodeChange>,
    name: impl Fn(&NodeChange) -> String,
    most_names: usize,
) -> Vec<Row> {
    let mut alike = indexmap::IndexMap::<_, Vec<String>>::new();
    changes
        .into_iter()
        .for_each(|it| alike.entry((it.category, details(it))).or_default().push(name(it)));
    let row = |((category, details), mut names): ((Category, String), Vec<String>)| {
        let rest = names.split_off(names.len().min(most_names)).len();
        names.extend((rest > 0).then(|| format!("and {rest} more")));
        vec![names.join(",\n"), category.to_string(), details]
    };
    alike.into_iter().map(row).collect()
}
