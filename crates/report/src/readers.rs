//! The people whose queries a change reaches, in words, as a table and for programs.

use lineage_analysis::readers::{Doubt, Readers, User};
use lineage_core::{Effect, Lineage};
use schemars::JsonSchema;
use serde::Serialize;

use crate::document::{Section, code};
use crate::doubts;
use crate::json::Reference;
use crate::wording::{first_few, number, place_name};

const MOST_NAMES: usize = 4;
const NO_LOGS: &str =
    "Readers are unknown: the store has no audit logs. Add some with `lineage ingest PATH`.";

#[derive(Clone, Copy)]
pub(crate) struct Audience<'a> {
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
}

impl<'a> Audience<'a> {
    pub fn users(&self) -> &'a [User] {
        self.readers.map_or(&[], |it| &it.users)
    }

    /// What is not known of readers.
    pub fn notes(&self) -> Vec<String> {
        let Some(readers) = self.readers else {
            return vec![NO_LOGS.into()];
        };
        let note = |doubt: &Doubt| {
            let names = Vec::from_iter(
                doubt.nodes.iter().map(|&it| code(&self.lineage.node(it).info.label)),
            );
            let [summary, remedy] =
                doubts::summary_and_remedy(self.lineage, readers.window, &doubt.causes);
            format!(
                "Some readers of {} are unknown. {summary} {remedy}",
                first_few(&names, MOST_NAMES)
            )
        };
        readers.doubts.iter().map(note).collect()
    }

    /// Effect, user, tool, reads, last read, and what they read.
    pub fn row(&self, user: &User) -> [String; 6] {
        let places = user.places.iter().filter(|(_, effect)| **effect == user.effect);
        let names: Vec<String> =
            places.map(|(&it, _)| code(&place_name(self.lineage, it))).collect();
        let documents = first_few(
            &Vec::from_iter(user.documents.iter().map(|it| crate::escape::shortened(it, 17))),
            2,
        );
        let tool = if documents.is_empty() {
            user.tool.clone()
        } else {
            format!("{} ({documents})", user.tool)
        };
        let name = if user.user.is_empty() { "(not logged)" } else { &user.user };
        [
            user.effect.to_string(),
            name.into(),
            tool,
            number(user.reads),
            user.last.day().to_string(),
            first_few(&names, 2),
        ]
    }

    pub fn section(&self) -> Section {
        let rows = self.users().iter().map(|user| {
            let mut cells = self.row(user);
            // As code, a name is neither a link nor a mention.
            cells[1] = code(&cells[1]);
            cells.into()
        });
        Section {
            title: "Readers",
            advice: "The effect is that on their own queries.",
            headings: &["Effect", "User", "Tool", "Reads", "Last", "Of"],
            rows: rows.collect(),
        }
    }

    pub fn wire(&self) -> Vec<Reader<'a>> {
        self.users().iter().map(|it| reader(self.lineage, it)).collect()
    }
}

fn reader<'a>(lineage: &'a Lineage, user: &'a User) -> Reader<'a> {
    Reader {
        user: &user.user,
        tool: &user.tool,
        effect: user.effect,
        reads: user.reads,
        last_read: user.last.timestamp().to_string(),
        columns: user.places.keys().map(|&it| Reference::new(lineage, it)).collect(),
        documents: user.documents.iter().map(String::as_str).collect(),
    }
}
