//! Jinja and Liquid: one lexer, and what a template says that its compiled SQL does not show.
//!
//! It reads no files, and knows no more of SQL than its words.

pub mod approximate_sql;
mod lexer;
mod render;
mod unrendered;

pub use lexer::{Kind, Language, Piece, called_names, has_jinja, pieces, quoted_strings, segments};
pub use render::{
    Choice, Fault, Job, Origin, RenderError, Rendered, Renderer, Scenario, Source, Subject,
    TracedText, UNKNOWN, Warehouse, Write, condition_key,
};
pub use unrendered::{ANY, uncompiled_text, uncompiled_words, written_text};
