//! Renders dbt's Jinja with no warehouse, and traces each piece of the output to its origin.
//!
//! minijinja parses the text. We evaluate its tree ourselves, because dbt's macros need Python's
//! mutable values, and we need origins and unknown values.

mod access;
mod api;
mod calls;
mod collections;
mod compare;
mod dbt;
mod display;
mod evaluator;
mod expressions;
mod filters;
mod format;
mod operators;
mod parse;
mod predicates;
mod renderer;
mod scopes;
mod sequence_filters;
mod statements;
mod strings;
mod text;
mod value;

pub use api::{
    Choice, Fault, Origin, RenderError, Rendered, Scenario, Source, Subject, TracedText, UNKNOWN,
    Warehouse, Write, condition_key,
};
pub use renderer::{Job, Renderer};
