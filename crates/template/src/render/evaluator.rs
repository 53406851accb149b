//! The state of one render: its fuel, its containers, and what it has recorded.

use std::ops::Range;

use lineage_core::{Span, Templates};
use minijinja::machinery::ast;
use rustc_hash::{FxHashMap, FxHashSet};

use super::parse::Parsed;
use super::scopes::Scopes;
use super::text::Str;
use super::value::{Args, Dict, ListId, Value};
use super::{
    Choice, Fault, Job, Origin, RenderError, Rendered, Scenario, Source, TracedText, UNKNOWN,
    Warehouse,
};

/// A unit pays for one step, or for eight bytes. That bounds both time and memory.
pub const FUEL: usize = 12_000_000;
/// What a value costs to keep in a container.
pub const ITEM: usize = size_of::<Value>() / 8;
/// How deeply expressions, blocks, calls and containers may nest, all told.
const MAX_DEPTH: usize = 2000;

/// Why evaluation does not go on to the next step.
pub enum Stop<'a> {
    Error(Box<Failure>),
    Return(Value<'a>),
    Break,
    Continue,
}

pub struct Failure {
    /// Its trace grows as the error unwinds, so it starts with the innermost place.
    error: RenderError,
    /// The trace has the place in the macro that is now running.
    pub is_placed: bool,
}

pub type Flow<'a, T = Value<'a>> = Result<T, Stop<'a>>;

pub fn failure<'a, T>(message: String, fault: Fault) -> Flow<'a, T> {
    let error = RenderError { message, trace: Vec::new(), fault };
    Err(Stop::Error(Box::new(Failure { error, is_placed: false })))
}

/// An error that dbt would raise too.
pub fn fail<'a, T>(message: impl Into<String>) -> Flow<'a, T> {
    failure(message.into(), Fault::Template)
}

/// An error that comes of something we lack.
pub fn lack<'a, T>(message: impl Into<String>) -> Flow<'a, T> {
    failure(message.into(), Fault::Ours)
}

impl Stop<'_> {
    /// Notes where the error happened, unless a smaller part of the same macro has done so.
    pub fn at(mut self, place: impl FnOnce() -> Choice) -> Self {
        if let Self::Error(failure) = &mut self
            && !std::mem::replace(&mut failure.is_placed, true)
        {
            failure.error.trace.push(place());
        }
        self
    }

    /// The error leaves a macro or a var, so the caller is the next to add its place.
    pub fn unwound(mut self) -> Self {
        if let Self::Error(failure) = &mut self {
            failure.is_placed = false;
        }
        self
    }
}

/// The text that a tree was parsed from.
#[derive(Clone, Copy)]
pub struct Unit<'a> {
    pub source: Source,
    pub parsed: &'a Parsed,
}

impl Unit<'_> {
    pub fn span(self, expr: &ast::Expr) -> Span {
        let (start, end) = (expr.span().start_offset, expr.span().end_offset);
        let [start, end] = [start, end].map(|it| self.parsed.original(it));
        Span { start, end: end.max(start) }
    }

    pub fn place(self, expr: &ast::Expr) -> Choice {
        (self.source, self.parsed.original(expr.span().start_offset))
    }
}

pub struct Evaluator<'a> {
    pub job: &'a Job<'a>,
    pub templates: &'a Templates,
    pub scenario: &'a Scenario,
    pub warehouse: &'a dyn Warehouse,
    pub rendered: Rendered,
    pub lists: Vec<Vec<Value<'a>>>,
    pub dicts: Vec<Dict<'a>>,
    pub scopes: Scopes<'a>,
    /// What is being written: the SQL, or the result of a macro or a `set` block.
    pub output: TracedText,
    /// How many captures, and how many `if` and `for` blocks, are open.
    pub captures: usize,
    pub blocks: usize,
    /// The statement of the node's own template that is running.
    pub statement: Option<(Unit<'a>, &'a ast::Stmt<'a>)>,
    pub call_site: Choice,
    /// The position in `Rendered::bodies` of each body, by its place.
    pub bodies: FxHashMap<(Source, u32), usize>,
    pub sources: FxHashSet<Source>,
    /// Each var and setting is evaluated once, since a template may change it in place.
    pub vars: FxHashMap<u32, Value<'a>>,
    pub settings: [Option<Value<'a>>; 3],
    /// How often the adapter's type was read.
    pub adapter_reads: usize,
    pub has_read_target: bool,
    /// The condition at hand has compared a schema, a setting of the target or a default of `env_var`.
    pub has_tested_deployment: bool,
    /// The conditions that the scenario has turned.
    pub turned: FxHashSet<Choice>,
    unknowns: FxHashMap<String, u32>,
    choices: FxHashSet<Choice>,
    fuel: usize,
    depth: usize,
}

impl<'a> Evaluator<'a> {
    pub fn new(
        job: &'a Job<'a>,
        scenario: &'a Scenario,
        warehouse: &'a dyn Warehouse,
        fuel: usize,
    ) -> Self {
        Self {
            job,
            templates: job.renderer.templates(),
            scenario,
            warehouse,
            rendered: Rendered::default(),
            lists: Vec::new(),
            dicts: Vec::new(),
            scopes: Scopes::default(),
            output: TracedText::default(),
            captures: 0,
            blocks: 0,
            statement: None,
            call_site: (Source::Node, 0),
            bodies: FxHashMap::default(),
            sources: FxHashSet::default(),
            vars: FxHashMap::default(),
            settings: [None, None, None],
            adapter_reads: 0,
            has_read_target: false,
            has_tested_deployment: false,
            turned: FxHashSet::default(),
            unknowns: FxHashMap::default(),
            choices: FxHashSet::default(),
            fuel,
            depth: 0,
        }
    }

    /// Renders the node, and gives back the fuel that is left.
    pub fn run(mut self) -> (Rendered, usize) {
        let result = self
            .unit(Source::Node)
            .and_then(|unit| self.scoped(None, |this| this.execute(unit, unit.parsed.body())));
        match result {
            Ok(()) => self.rendered.sql = self.output,
            Err(stop) => {
                let start = self.statement.map_or(0, |(unit, it)| unit.parsed.span(it).start);
                let mut error = match stop.at(|| (Source::Node, start)) {
                    Stop::Error(failure) => failure.error,
                    _ => RenderError {
                        message: "`return` is called outside a macro".into(),
                        trace: vec![(Source::Node, start)],
                        fault: Fault::Template,
                    },
                };
                error.trace.reverse();
                self.rendered.error = Some(error);
            }
        }
        self.rendered.sources.extend(self.sources);
        self.rendered.sources.sort_unstable();
        (self.rendered, self.fuel)
    }

    pub fn unit(&mut self, source: Source) -> Flow<'a, Unit<'a>> {
        if matches!(source, Source::Macro(_) | Source::Var(_)) {
            self.sources.insert(source);
        }
        match self.job.parsed(source) {
            Ok(parsed) => Ok(Unit { source, parsed }),
            Err(error) => {
                lack(error.message.clone()).map_err(|it: Stop| it.at(|| (source, error.offset)))
            }
        }
    }

    pub fn spend(&mut self, units: usize) -> Flow<'a, ()> {
        let left = self.fuel.checked_sub(units);
        self.fuel = left.unwrap_or(0);
        if left.is_some() { Ok(()) } else { lack("the template takes too long to render") }
    }

    /// Pays for one pass over a string.
    pub fn read(&mut self, text: &Str) -> Flow<'a, ()> {
        self.spend(text.len() / 8 + 1 + 2 * text.piece_count())
    }

    /// Takes one step of anything recursive.
    pub fn nested<T>(&mut self, step: impl FnOnce(&mut Self) -> Flow<'a, T>) -> Flow<'a, T> {
        self.spend(1)?;
        if self.depth >= MAX_DEPTH {
            return lack("the template nests or recurses too deeply");
        }
        self.depth += 1;
        let result = match self.depth % 8 {
            1 => stacker::maybe_grow(384 << 10, 2 << 20, || step(self)),
            _ => step(self),
        };
        self.depth -= 1;
        result
    }

    /// Runs the step, and gives what it wrote.
    pub fn capture(&mut self, step: impl FnOnce(&mut Self) -> Flow<'a, ()>) -> Flow<'a> {
        self.spend(12)?;
        let outer = std::mem::take(&mut self.output);
        self.captures += 1;
        let result = step(self);
        self.captures -= 1;
        let captured = std::mem::replace(&mut self.output, outer);
        result.map(|()| captured.into())
    }

    pub fn new_list(&mut self, items: Vec<Value<'a>>) -> Flow<'a, ListId> {
        self.spend(6 + ITEM * items.capacity())?;
        self.lists.push(items);
        Ok(self.lists.len() - 1)
    }

    pub fn list(&mut self, items: Vec<Value<'a>>) -> Flow<'a> {
        self.new_list(items).map(Value::List)
    }

    pub fn tuple(&mut self, items: Vec<Value<'a>>) -> Flow<'a> {
        self.new_list(items).map(Value::Tuple)
    }

    pub fn append(&mut self, to: &mut TracedText, text: &Str) -> Flow<'a, ()> {
        self.append_part(to, text, 0..text.len())
    }

    pub fn append_part(
        &mut self,
        to: &mut TracedText,
        text: &Str,
        range: Range<usize>,
    ) -> Flow<'a, ()> {
        for (run, origin) in text.runs_in(range) {
            self.spend(3 + run.len() / 8)?;
            to.push(run, origin);
        }
        Ok(())
    }

    pub fn substring(&mut self, text: &Str<'a>, range: Range<usize>) -> Flow<'a> {
        if let Str::Borrowed(whole, origin) = *text {
            let origin = origin.advanced(range.start);
            return Ok(Value::Str(Str::Borrowed(whole.get(range).unwrap_or_default(), origin)));
        }
        self.spend(16)?;
        let mut part = TracedText::default();
        self.append_part(&mut part, text, range)?;
        Ok(part.into())
    }

    /// The position of this unknown value among those recorded.
    pub fn unknown_id(&mut self, what: &str) -> u32 {
        if let Some(&id) = self.unknowns.get(what) {
            return id;
        }
        self.fuel = self.fuel.saturating_sub(16 + what.len() / 4);
        let id = self.rendered.unknowns.len() as u32;
        self.rendered.unknowns.push(what.to_owned());
        self.unknowns.insert(what.to_owned(), id);
        id
    }

    pub fn unknown(&mut self, what: &str) -> Value<'a> {
        Value::Unknown(self.unknown_id(what))
    }

    /// The value is unknown, or is text with an unknown piece.
    pub fn doubt(&mut self, value: &Value) -> Option<u32> {
        self.fuel = self.fuel.saturating_sub(value.as_str().map_or(0, Str::piece_count));
        match value {
            Value::Unknown(id) => Some(*id),
            Value::Str(text) => match text.runs().find(|(run, it)| it.is_placeholder(run))?.1 {
                Origin::Unknown(id) => Some(id),
                _ => Some(self.unknown_id("the type of a column")),
            },
            _ => None,
        }
    }

    pub fn doubt_in(&mut self, args: &Args) -> Option<Value<'a>> {
        args.values().find_map(|it| self.doubt(it)).map(Value::Unknown)
    }

    pub fn placeholder(id: u32) -> Str<'a> {
        Str::Borrowed(UNKNOWN, Origin::Unknown(id))
    }

    /// Takes the side of an unknown condition that the scenario asks for.
    pub fn choose(&mut self, place: Choice, unknown: u32) -> bool {
        if self.choices.insert(place) {
            self.rendered.choices.push((place, unknown));
        }
        !self.scenario.declined.contains(&place)
    }
}
