//! What `show` says, for a terminal.

use std::io::{self, Write};

use anstyle::Style;
use itertools::Itertools;
use lineage_change::formula::{Formula, Operand};
use lineage_core::{NodeId, text};
use lineage_edit::Location;
use lineage_graph::Place;

use super::ShowReport;
use super::data::{Described, Use, Wire, WireColumn, WireModel, json};
use crate::escape::shortened;
use crate::location::place;
use crate::style::{BAD, CAUTION, FAINT, GOOD, PLAIN, STRONG, entry, heading, line, lines, paint};
use crate::wording::{key_name, number, only_if, place_name, spoken, traits};
use crate::{counted, coverage, table};

const MOST_STEPS: usize = 60;
const MOST_NAMES: usize = 15;
const DEEPEST_INDENT: usize = 12;
const LONGEST_EXPRESSION: usize = 400;
const LONGEST_DESCRIPTION: usize = 70;
const LONGEST_TYPE: usize = 28;

pub(super) fn write(report: &ShowReport, out: &mut dyn Write) -> io::Result<()> {
    let notes = match (json(report), report.column) {
        (Wire::Column(column), Some((_, formula))) => {
            report.write_column(out, &column, formula).map(|()| column.notes)
        }
        (Wire::Model(model), _) => report.write_model(out, &model).map(|()| model.notes),
        (Wire::Column(column), None) => Ok(column.notes),
    }?;
    lines(out, "\n", CAUTION, notes)
}

fn state(usage: &Use) -> (Style, String) {
    match usage.state.unwrap_or_default() {
        "unused" => (BAD, "unused".into()),
        "used" => (GOOD, "in use".into()),
        "star_only" => (GOOD, "read only by SELECT *".into()),
        other => (CAUTION, spoken(other)),
    }
}

fn write_state(out: &mut dyn Write, usage: &Use) -> io::Result<()> {
    let (style, state) = state(usage);
    usage.reason.iter().try_for_each(|it| {
        writeln!(out, "  {}  {}", paint(style, &state), paint(PLAIN, it.replace('`', "")))
    })
}

impl ShowReport<'_> {
    fn most(&self, usual: usize) -> usize {
        if self.is_whole { usize::MAX } else { usual }
    }

    fn label(&self, node: NodeId) -> &str {
        &self.graph.lineage().node(node).info.label
    }

    /// A list under a heading, each with a remark. An empty one is left out.
    fn write_list(
        &self,
        out: &mut dyn Write,
        title: &str,
        items: Vec<(String, String)>,
    ) -> io::Result<()> {
        if !items.is_empty() {
            heading(out, title, "")?;
        }
        items
            .iter()
            .take(self.most(MOST_NAMES))
            .try_for_each(|(it, remark)| entry(out, "  ", paint(PLAIN, it), remark))?;
        write_rest(out, items.len().saturating_sub(self.most(MOST_NAMES)))
    }

    fn named(&self, nodes: &[NodeId]) -> Vec<(String, String)> {
        nodes
            .iter()
            .map(|&it| (self.label(it).into(), traits(self.graph.lineage().node(it))))
            .collect()
    }

    fn write_use(
        &self,
        out: &mut dyn Write,
        usage: &Use,
        downstream: Option<u64>,
    ) -> io::Result<()> {
        let Some(window) = self.usage.map(|it| it.window) else { return Ok(()) };
        heading(out, "Use", &format!("in {}", coverage::span(window)))?;
        write_state(out, usage)?;
        let Some(reads) = usage.reads else { return Ok(()) };
        let last = usage.last_read.as_ref().map(|it| format!(", last on {it}")).unwrap_or_default();
        let behind = downstream.map(|it| {
            format!(", and {} of what is downstream of it", counted(it as usize, "read"))
        });
        line(
            out,
            "  ",
            PLAIN,
            format!(
                "{}{last}{}",
                counted(reads as usize, "direct read"),
                behind.unwrap_or_default()
            ),
        )
    }

    fn write_model(&self, out: &mut dyn Write, model: &WireModel) -> io::Result<()> {
        let node = self.graph.lineage().node(self.node);
        let info = &node.info;
        let facts = [
            Some(traits(node)),
            info.materialized.clone(),
            info.relation.as_ref().map(ToString::to_string),
            info.file.clone(),
        ];
        entry(
            out,
            "",
            paint(STRONG, &info.label),
            facts.into_iter().flatten().filter(|it| !it.is_empty()).unique().join(", "),
        )?;
        lines(out, "", PLAIN, info.description.iter().flat_map(|it| it.trim().lines()))?;
        lines(out, "", PLAIN, info.owner.iter().map(|it| format!("Owner: {it}")))?;
        heading(out, "Columns", &only_if(!node.columns_complete, "this list may be incomplete"))?;
        let is_shown = [
            true,
            true,
            self.usage.is_some(),
            self.why.is_some(),
            model.columns.iter().any(|it| it.description.is_some()),
        ];
        let headings = ["Name", "Type", ">Reads", "State", "Description"]
            .into_iter()
            .zip(is_shown)
            .filter(|it| it.1)
            .map(|it| it.0);
        let row = |it: &Described| {
            let description = text::squeezed(
                it.description.unwrap_or_default().split_whitespace(),
                self.most(LONGEST_DESCRIPTION),
            );
            let cells = [
                (PLAIN, it.name.clone()),
                (FAINT, shortened(it.data_type.unwrap_or_default(), self.most(LONGEST_TYPE))),
                (PLAIN, it.usage.reads.map(number).unwrap_or_default()),
                state(&it.usage),
                if it.original.is_some() {
                    (FAINT, format!("(inherited) {description}"))
                } else {
                    (PLAIN, description)
                },
            ];
            cells.into_iter().zip(is_shown).filter(|it| it.1).map(|it| it.0).collect()
        };
        if !model.columns.is_empty() {
            table::text(
                out,
                &Vec::from_iter(headings),
                &Vec::from_iter(model.columns.iter().map(row)),
            )?;
        }
        let [parents, children, tests] = self.neighbours();
        self.write_list(out, "Parents", self.named(&parents))?;
        let tests = (!tests.is_empty()).then(|| (counted(tests.len(), "test"), String::new()));
        self.write_list(out, "Children", self.named(&children).into_iter().chain(tests).collect())?;
        self.write_use(out, &model.usage, None)
    }

    fn write_column(
        &self,
        out: &mut dyn Write,
        column: &WireColumn,
        formula: &Formula,
    ) -> io::Result<()> {
        let (lineage, Described { name, data_type, description, original, usage, .. }) =
            (self.graph.lineage(), &column.described);
        entry(
            out,
            "",
            paint(STRONG, format!("{}.{name}", self.label(self.node))),
            data_type.unwrap_or_default(),
        )?;
        lines(out, "", PLAIN, description.iter().flat_map(|it| it.trim().lines()))?;
        lines(
            out,
            "",
            FAINT,
            original.map(|it| format!("(inherited from {})", place_name(lineage, it))),
        )?;
        let own = self.column.map_or(name.clone(), |(key, _)| lineage.column_path(key.column));
        self.write_formula(out, &own, formula)?;
        let filters = formula.filters.iter().map(|(node, it, location)| {
            (
                shortened(&it.to_string(), self.most(LONGEST_EXPRESSION)),
                self.whereabouts(*node, location),
            )
        });
        self.write_list(out, "Filters", filters.collect())?;
        let sources = formula.sources.iter().map(|it| {
            (key_name(lineage, Place::of_column(lineage, it.column), Some(&it.key)), String::new())
        });
        self.write_list(out, "Sources", sources.collect())?;
        let keys = column.keys.iter().map(|it| (it.clone(), String::new()));
        self.write_list(out, "Keys that SQL reads", keys.collect())?;
        let (dashboards, others): (Vec<_>, Vec<_>) =
            formula.consumers.iter().partition(|&&it| lineage.node(it).info.kind.is_bi());
        self.write_list(out, "Dashboards", self.named(&dashboards))?;
        self.write_list(out, "Exposures and metrics", self.named(&others))?;
        self.write_use(out, usage, column.downstream_reads)?;
        let readers = column.readers.iter().take(self.most(MOST_NAMES));
        let rows = Vec::from_iter(readers.map(|it| {
            [it.user.into(), number(it.reads), number(it.all_reads)].map(|it| (PLAIN, it)).into()
        }));
        if !rows.is_empty() {
            heading(out, "Readers", "")?;
            table::text(out, &["User", ">Direct", ">With downstream"], &rows)?;
        }
        write_rest(out, column.readers.len() - rows.len())
    }

    /// A model's file has its name, and another file does not say which table it makes there.
    fn whereabouts(&self, node: NodeId, location: &Option<Location>) -> String {
        let (name, place) = (
            &self.graph.lineage().node(node).info.name,
            location.as_ref().map(|it| place(it, self.path_of)),
        );
        match place {
            Some(place)
                if lineage_edit::has_word(place.rsplit('/').next().unwrap_or_default(), name) =>
            {
                place
            }
            Some(place) => format!("{}, {place}", self.label(node)),
            None => self.label(node).into(),
        }
    }

    /// Under each step are its inputs, by the names that it gives them.
    fn write_formula(&self, out: &mut dyn Write, name: &str, formula: &Formula) -> io::Result<()> {
        if formula.steps.is_empty() {
            return Ok(());
        }
        heading(out, "Formula", "")?;
        let (lineage, mut told_as, mut told) =
            (self.graph.lineage(), vec![None; formula.steps.len()], 0);
        let mut last_repeat = None;
        let branches = |depth: usize, name, all: &[Operand]| {
            Vec::from_iter(
                all.iter().enumerate().rev().map(|(at, it)| (depth, name, at > 0, it.clone())),
            )
        };
        let mut waiting = branches(1, name, &formula.results);
        while let Some((depth, name, is_other, operand)) =
            waiting.pop().filter(|_| told < self.most(MOST_STEPS))
        {
            let lead =
                format!("{}{}", "  ".repeat(depth.min(DEEPEST_INDENT)), only_if(is_other, "or "));
            let at = match operand {
                Operand::Step(at) => at,
                Operand::Source(it) => {
                    let source =
                        key_name(lineage, Place::of_column(lineage, it.column), Some(&it.key));
                    lines(
                        out,
                        &lead,
                        FAINT,
                        (source != name).then(|| format!("{name} ← {source}")),
                    )?;
                    continue;
                }
            };
            let step = &formula.steps[at];
            if let Some(earlier) = told_as[at] {
                let own = only_if(earlier != name, format!(" = {earlier}"));
                let is_new = last_repeat.replace((depth, name, earlier))
                    != Some((depth, name, earlier))
                    || !is_other;
                lines(out, &lead, FAINT, is_new.then(|| format!("{name}{own}, as above")))?;
                continue;
            }
            (told_as[at], last_repeat) = (Some(name), None);
            let keys = only_if(
                !step.group_keys.is_empty(),
                format!("for each {}; ", step.group_keys.join(", ")),
            );
            let condition =
                step.condition.as_ref().map(|it| format!("under {it}; ")).unwrap_or_default();
            let text = format!(
                "{} = {}",
                paint(STRONG, name),
                paint(PLAIN, shortened(&step.expression, self.most(LONGEST_EXPRESSION)))
            );
            entry(
                out,
                &lead,
                text,
                format!("{keys}{condition}{}", self.whereabouts(step.node, &step.location)),
            )?;
            waiting.extend(
                step.inputs.iter().rev().flat_map(|(name, all)| branches(depth + 1, name, all)),
            );
            told += 1;
        }
        let is_cut = formula
            .steps
            .iter()
            .any(|it| it.expression.chars().count() > self.most(LONGEST_EXPRESSION));
        lines(out, "  ", FAINT, is_cut.then_some("--all gives the long expressions in full"))?;
        write_rest(out, formula.steps.len() - told)
    }
}

fn write_rest(out: &mut dyn Write, count: usize) -> io::Result<()> {
    lines(
        out,
        "  ",
        FAINT,
        (count > 0).then(|| format!("and {} more; --all lists them", number(count as u64))),
    )
}
