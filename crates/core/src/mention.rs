//! Text that is never resolved, but may name columns.

use serde::{Deserialize, Serialize};

use crate::KeepReason;

/// A setting, a constraint, a hook or a macro. It needs each column of `tables` among its words.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Mention {
    pub reason: KeepReason,
    /// The setting's key, or the macro's name.
    pub place: String,
    /// It may hold secrets, so it is never stored. An ingest turns it into the fields below.
    #[serde(skip)]
    pub text: String,
    /// The text calls a macro of an installed package, which may do anything with its arguments.
    #[serde(skip)]
    pub calls_package: bool,
    pub mark: u32,
    pub words: Vec<u32>,
    /// The ids of the nodes that it is about.
    pub tables: Vec<String>,
    /// It may use whole rows of those, as `select *` does.
    pub takes_whole_rows: bool,
    /// It also queries a table whose name it works out, so its words may be any table's columns.
    pub has_computed_table: bool,
}

impl Mention {
    pub fn new(reason: KeepReason, place: &str, text: String, tables: Vec<String>) -> Self {
        Self {
            reason,
            place: place.into(),
            text,
            calls_package: false,
            mark: 0,
            words: Vec::new(),
            tables,
            takes_whole_rows: false,
            has_computed_table: false,
        }
    }

    /// The `place` of what is guessed from a node's own template.
    pub const TEMPLATE: &str = "Jinja";
    /// The `place` of a template that refers to tables which only other vars make its parents.
    pub const OTHER_VARS: &str = "a branch for other vars";
    /// The `place` of a template that dbt did not compile, and that finds its tables in `graph`.
    pub const GRAPH: &str = "graph";

    /// These two are the `place`s of a test's settings that no patch edits.
    pub const FAIL_CALC: &str = "fail_calc";
    pub const OVERRIDES: &str = "overrides";

    pub fn is_test_setting(&self) -> bool {
        [Self::FAIL_CALC, Self::OVERRIDES].contains(&&*self.place)
    }

    pub fn is_about_template(&self) -> bool {
        self.place == Self::TEMPLATE
    }

    pub fn may_name(&self, column: &str) -> bool {
        has_marks_of(&self.words, column)
    }
}

/// A hash (FNV-1a) of the text in lower case. It is too short to give a secret back.
pub fn short_hash(text: &str) -> u32 {
    fnv(text.to_lowercase().bytes())
}

pub(crate) fn fnv(bytes: impl Iterator<Item = u8>) -> u32 {
    bytes.fold(0x811c_9dc5, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193))
}

/// A name such as `Order Date` is several words, and needs the mark of each. `marks` are sorted.
pub(crate) fn has_marks_of(marks: &[u32], name: &str) -> bool {
    let words = name.split(|it: char| !it.is_alphanumeric() && it != '_');
    words.filter(|it| !it.is_empty()).all(|it| marks.binary_search(&short_hash(it)).is_ok())
}
