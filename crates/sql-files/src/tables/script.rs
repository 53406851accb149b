//! Puts a table's statements together as one script, with all that they need.

use itertools::Itertools;
use lineage_core::{Code, NodeKind, Piece, Span};
use lineage_sql::words;
use rustc_hash::FxHashSet;

use super::{Place, Table, Tables};
use crate::file::SqlFile;

/// How often a function or a view may use another.
const DEEPEST_USE: usize = 200;

impl Tables<'_> {
    /// Its statements as one script, after the functions and other files' views that they use.
    pub(super) fn code(&self, Table { statements, synonyms, info, .. }: &Table) -> Code {
        let (mut code, mut added) = (Code::default(), statements.iter().copied().collect());
        synonyms.iter().for_each(|it| code.append(it, Piece::default()));
        if info.kind != NodeKind::Function {
            self.append_callers(&mut code, statements, &mut added, DEEPEST_USE);
        }
        self.append(&mut code, statements, &mut added, DEEPEST_USE);
        code
    }

    /// The calls that give values to the parameters of the procedures that these statements are in.
    fn append_callers(
        &self,
        code: &mut Code,
        statements: &[Place],
        added: &mut FxHashSet<Place>,
        levels: usize,
    ) {
        let routines = statements.iter().filter_map(|&it| self.part(it).routine.as_ref()).unique();
        for routine in routines.filter(|_| levels > 0) {
            for &(_, call) in self.calls.iter().filter(|it| it.0.may_be(routine)) {
                if added.insert(call) {
                    self.append_callers(code, &[call], added, levels - 1);
                    self.append(code, &[call], added, levels - 1);
                }
            }
        }
    }

    fn append(
        &self,
        code: &mut Code,
        statements: &[Place],
        added: &mut FxHashSet<Place>,
        levels: usize,
    ) {
        let mut spans: Vec<(usize, Span)> = Vec::new();
        for number in statements.iter().map(|&(file, _)| file).unique() {
            let own = statements.iter().filter(|(file, _)| *file == number).map(|it| it.1);
            let SqlFile { outline, text, .. } = &self.files[number];
            let needed = outline.closure(&Vec::from_iter(own), text);
            spans.extend(needed.into_iter().map(|span| (number, span)));
        }
        let text = |&(file, span): &(usize, Span)| {
            self.files[file].outline.text(span, &self.files[file].text)
        };
        let may_use = levels > 0 && self.functions.len() + self.views.len() > 0;
        for (file, word) in
            spans.iter().filter(|_| may_use).flat_map(|it| words(text(it)).map(|word| (it.0, word)))
        {
            let is_shared = |all: &&Vec<Place>| {
                matches!(all[..], [only] if only.0 != file)
                    && self.index.called(word.as_str()).next().is_none()
            };
            for &place in self
                .functions
                .get(&word)
                .into_iter()
                .chain(self.views.get(&word).filter(is_shared))
                .flatten()
            {
                if added.insert(place) {
                    self.append(code, &[place], added, levels - 1);
                }
            }
        }
        for own in &spans {
            code.append(
                &format!("{}\n;\n", text(own)),
                self.files[own.0].piece(own.1.start as usize),
            );
        }
    }
}
