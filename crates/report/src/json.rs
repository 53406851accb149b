//! What all JSON answers share. These shapes are public: add keys, but never remove or rename one.

use std::borrow::Cow;
use std::io::{self, BufWriter, Write};

use lineage_core::{Lineage, joined_key};
use lineage_graph::Place;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::Serialize;
use serde_json::ser::{CompactFormatter, Formatter, PrettyFormatter, Serializer};

pub const VERSION: u32 = 1;

/// Writes `answer`, which must serialize as an object, indented and with `version` first.
pub fn write(out: &mut dyn Write, answer: &impl Serialize) -> io::Result<()> {
    write_with(out, answer, PrettyFormatter::new())
}

/// Like [`write`], on one line, for answers that only programs read.
pub fn write_compact(out: &mut dyn Write, answer: &impl Serialize) -> io::Result<()> {
    write_with(out, answer, CompactFormatter)
}

fn write_with(out: &mut dyn Write, it: &impl Serialize, layout: impl Formatter) -> io::Result<()> {
    let mut out = BufWriter::with_capacity(1 << 16, EscapingControls(out));
    Versioned::new(it).serialize(&mut Serializer::with_formatter(&mut out, layout))?;
    out.write_all(b"\n")?;
    out.flush()
}

// An answer's keys come after `version`.
#[derive(Serialize, JsonSchema)]
pub struct Versioned<T> {
    version: u32,
    #[serde(flatten)]
    answer: T,
}

impl<T> Versioned<T> {
    pub fn new(answer: T) -> Self {
        Self { version: VERSION, answer }
    }
}

/// Gives the name and the JSON Schema of an answer, and adds those of its parts to the generator.
pub type Describe = fn(&mut SchemaGenerator) -> (String, Schema);

pub fn describe<T: JsonSchema>(generator: &mut SchemaGenerator) -> (String, Schema) {
    (T::schema_name().into(), Versioned::<T>::json_schema(generator))
}

/// A column, or a whole node.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Reference<'a> {
    pub id: &'a str,
    pub column: Option<Cow<'a, str>>,
}

impl<'a> Reference<'a> {
    pub fn new(lineage: &'a Lineage, place: Place) -> Self {
        let column = place.column.map(|id| match lineage.column(id) {
            own if own.parent.is_none() => Cow::Borrowed(&*own.name),
            _ => lineage.column_path(id).into(),
        });
        Self { id: &lineage.node(place.node).info.id, column }
    }

    /// A key inside a column is written as a struct's field is.
    pub fn of_key(lineage: &'a Lineage, place: Place, key: Option<&str>) -> Self {
        let Self { id, column } = Self::new(lineage, place);
        Self { id, column: column.map(|it| joined_key(&it, key.unwrap_or_default()).into()) }
    }

    pub fn all<'p>(lineage: &'a Lineage, places: impl IntoIterator<Item = &'p Place>) -> Vec<Self> {
        places.into_iter().map(|&place| Self::new(lineage, place)).collect()
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Diagnostic<'a> {
    pub code: &'static str,
    pub severity: &'static str,
    pub message: &'a str,
    pub file: Option<&'a str>,
    pub line: Option<u32>,
    pub column: Option<u32>,
}

impl<'a> From<&'a lineage_core::Diagnostic> for Diagnostic<'a> {
    fn from(diagnostic: &'a lineage_core::Diagnostic) -> Self {
        Self {
            code: diagnostic.code.into_str(),
            severity: diagnostic.code.severity().into_str(),
            message: &diagnostic.message,
            file: diagnostic.file.as_deref(),
            line: diagnostic.excerpt.as_ref().map(|excerpt| excerpt.line),
            column: diagnostic.excerpt.as_ref().map(|excerpt| excerpt.column),
        }
    }
}

/// JSON may hold U+007F to U+009F as they are, but terminals obey them and colour filters
/// drop them. A buffer in front of it never splits a write, and so never a character.
pub struct EscapingControls<'a>(pub &'a mut dyn Write);

impl Write for EscapingControls<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let mut rest = bytes;
        while let Some(at) = memchr::memchr2(0x7f, 0xc2, rest) {
            self.0.write_all(&rest[..at])?;
            rest = match &rest[at..] {
                [code @ 0x7f, after @ ..] | [0xc2, code @ 0x80..=0x9f, after @ ..] => {
                    write!(self.0, "\\u{code:04x}")?;
                    after
                }
                other => {
                    self.0.write_all(&other[..1])?;
                    &other[1..]
                }
            };
        }
        self.0.write_all(rest)?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}
