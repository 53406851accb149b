//! The people whose queries a change reaches, in words, as a table and for programs.

use lineage_analysis::readers::{Doubt, Readers, User};
use lineage_core::{Effect, Lineage};
use schemars::JsonSchema;
use serde::Serialize;

use crate::bi;
use crate::document::{Section, code};
use crate::doubts;
use crate::escape::shortened;
use crate::json::Reference;
use crate::wording::{first_few, number, only_if, place_name};

const MOST_NAMES: usize = 4;
const NO_LOGS: &str =
    "Readers are unknown: the store has no audit logs. Add some with `lineage ingest PATH`.";

#[derive(Clone, Copy)]
pub(crate) struct ReadersReport<'a> {
    pub lineage: &'a Lineage,
    pub readers: Option<&'a Readers>,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct Reader<'a> {
    user: &'a str,
    tool: &'a str,
    #[schemars(with = "String")]
    effect: Effect,
    reads: u64,
    last_read: String,
    columns: Vec<Reference<'a>>,
    documents: Vec<&'a str>,
    /// For each document, its title if the store has that dashboard.
    titles: Vec<Option<&'a str>>,
}

impl<'a> ReadersReport<'a> {
    pub fn users(&self) -> &'a [User] {
        self.readers.map_or(&[], |it| &it.users)
    }

    /// Sentences that say what is not known about the readers.
    pub fn notes(&self) -> Vec<String> {
        let Some(readers) = self.readers else {
            return vec![NO_LOGS.into()];
        };
        let note = |doubt: &Doubt| {
            let names = doubt.nodes.iter().map(|&it| code(&self.lineage.node(it).info.label));
            let names = first_few(names, MOST_NAMES);
            let [summary, remedy] =
                doubts::summary_and_remedy(self.lineage, readers.window, &doubt.causes);
            format!("Some readers of {names} are unknown. {summary} {remedy}")
        };
        readers.doubts.iter().map(note).collect()
    }

    /// Effect, user, tool, reads, last read, and what they read.
    pub fn row(&self, user: &User) -> [String; 6] {
        let places = user.places.iter().filter(|(_, effect)| **effect == user.effect);
        let names = places.map(|(&it, _)| code(&place_name(self.lineage, it)));
        let documents = Vec::from_iter(user.documents.iter().map(|id| {
            bi::logged_title(self.lineage, &user.tool, id)
                .map_or_else(|| shortened(id, 17), |it| shortened(it, 30))
        }));
        let documents = only_if(!documents.is_empty(), format!(" ({})", first_few(&documents, 2)));
        let name = if user.user.is_empty() { "(not logged)" } else { &user.user };
        [
            user.effect.to_string(),
            name.into(),
            format!("{}{documents}", user.tool),
            number(user.reads),
            user.last.day().to_string(),
            first_few(names, 2),
        ]
    }

    pub fn section(&self) -> Section {
        let rows = self.users().iter().map(|user| {
            let mut cells = self.row(user);
            // As code, a name is neither a link nor a mention.
            cells[1] = code(&cells[1]);
            cells.into()
        });
        Section::new("Readers", &["Effect", "User", "Tool", "Reads", "Last", "Of"], rows)
            .advising("Each effect is on that reader's own queries.")
    }

    pub fn wire(&self) -> Vec<Reader<'a>> {
        let reader = |user: &'a User| Reader {
            user: &user.user,
            tool: &user.tool,
            effect: user.effect,
            reads: user.reads,
            last_read: user.last.timestamp().to_string(),
            columns: Reference::all(self.lineage, user.places.keys()),
            documents: user.documents.iter().map(String::as_str).collect(),
            titles: user
                .documents
                .iter()
                .map(|id| bi::logged_title(self.lineage, &user.tool, id))
                .collect(),
        };
        self.users().iter().map(reader).collect()
    }
}
