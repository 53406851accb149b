//! The likely new name of something that is gone.

use lineage_core::{Role, Subtype, nearest};
use lineage_sql::Name;

use super::Linker;

const MOST_STEPS: usize = 12;

/// One that is spelled nearly alike, or else the only one that shares most of its words.
pub(super) fn likely_name<'a>(
    gone: &str,
    candidates: impl Iterator<Item = &'a str> + Clone,
) -> Option<String> {
    fn words(name: &str) -> impl Iterator<Item = &str> {
        name.split('_').filter(|it| !it.is_empty())
    }
    let likeness = |name: &str| {
        // `user_id` does not become `id`.
        let is_shared =
            |own: &&str| *own != "id" && words(name).any(|it| it.eq_ignore_ascii_case(own));
        let shared = words(gone).filter(is_shared).count();
        100 * shared / (words(gone).count() + words(name).count() - shared).max(1)
    };
    let by_words = || {
        let best = candidates.clone().map(likeness).max().filter(|&percent| percent >= 50)?;
        let mut alike = candidates.clone().filter(|it| likeness(it) == best);
        alike.next().filter(|first| alike.all(|it| it == *first))
    };
    // One letter is too much of a short name.
    nearest(gone, candidates.clone())
        .first()
        .copied()
        .filter(|_| gone.len() > 3)
        .or_else(by_words)
        .map(Into::into)
}

impl Linker<'_> {
    /// Among the columns of `nodes`. A column that is a copy of one with the old name is the surest.
    pub fn likely_column(&self, gone: &str, nodes: &[usize]) -> Option<String> {
        let trees = || nodes.iter().filter_map(|&node| Some((node, &self.draft(node)?.tree)));
        let columns = || {
            trees().flat_map(|(node, tree)| {
                tree.columns.iter().enumerate().map(move |(at, it)| (node, at, it.name.as_str()))
            })
        };
        let old = Name::new(gone);
        let renamed = columns().find(|&(node, column, _)| self.is_copy_of(node, column, &old));
        let others = columns().map(|(.., name)| name).filter(|&name| name != gone);
        renamed
            .map(|(.., name)| name.into())
            .filter(|it| it != gone)
            .or_else(|| likely_name(gone, others))
    }

    fn is_copy_of(&self, node: usize, column: usize, name: &Name) -> bool {
        let source = |&(node, column): &(usize, usize)| {
            let draft = self.draft(node)?;
            let [only] = &draft.tree.columns[column].uses[..] else { return None };
            let parent = draft.tables[only.table]
                .key
                .filter(|_| only.role == Role::Direct && only.subtype == Some(Subtype::Identity))?;
            Some((parent, self.draft(parent)?.tree.follow(&only.path)?.0))
        };
        let mut copied = std::iter::successors(Some((node, column)), source).take(MOST_STEPS);
        copied.any(|(node, column)| {
            self.draft(node).is_some_and(|it| it.tree.columns[column].name == *name)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_suggested_only_where_one_stands_out() {
        let names = ["amount_total_usd", "user_id", "order_id", "created_at"];
        let likely = |gone| likely_name(gone, names.into_iter());
        assert_eq!(likely("created_on").as_deref(), Some("created_at"));
        assert_eq!(likely("total_amount").as_deref(), Some("amount_total_usd"));
        assert_eq!(likely("customer_id"), None);
        assert_eq!(likely_name("user_id", ["id"].into_iter()), None);
    }
}
