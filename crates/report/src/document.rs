//! Tables under headings: for a terminal, as Markdown and on a page.

use std::io::{self, Write};

use itertools::Itertools;
use maud::{Markup, Render, html};

use crate::escape::{markdown, printable};
use crate::page::{with_breaks, with_code};
use crate::style::{PLAIN, heading};
use crate::wording::number;

/// GitHub refuses a comment of more than 65,536 characters. A workflow may add a few.
const LONGEST_COMMENT: usize = 64_000;
const FEWEST_NOTES: usize = 5;

/// In a cell, backticks mark code, and a line break stays one.
pub(crate) type Row = Vec<String>;

/// A section with no rows is left out of every format.
pub(crate) struct Section {
    title: String,
    advice: String,
    headings: &'static [&'static str],
    rows: Vec<Row>,
    /// A comment hides it until it is clicked.
    is_folded: bool,
}

impl Section {
    pub fn new(
        title: &str,
        headings: &'static [&'static str],
        rows: impl IntoIterator<Item = Row>,
    ) -> Self {
        Self {
            title: title.into(),
            advice: String::new(),
            headings,
            rows: rows.into_iter().collect(),
            is_folded: false,
        }
    }

    /// Adds a sentence that goes between the title and the table.
    pub fn advising(self, advice: impl Into<String>) -> Self {
        Self { advice: advice.into(), ..self }
    }

    pub fn folded(self) -> Self {
        Self { is_folded: true, ..self }
    }

    pub fn markdown(&self, out: &mut dyn Write, level: &str) -> io::Result<()> {
        if !self.rows.is_empty() {
            writeln!(out, "\n{level} {}", markdown(&self.title))?;
        }
        self.write_rows(out, &self.rows)
    }

    fn write_rows(&self, out: &mut dyn Write, rows: &[Row]) -> io::Result<()> {
        let Self { advice, headings, .. } = self;
        if rows.is_empty() {
            return Ok(());
        }
        writeln!(out)?;
        if !advice.is_empty() {
            writeln!(out, "{advice}\n")?;
        }
        writeln!(out, "| {} |\n|{}", headings.join(" | "), "---|".repeat(headings.len()))?;
        let cell = |text: &String| text.lines().map(markdown).join("<br>");
        for row in rows {
            writeln!(out, "| {} |", row.iter().map(cell).join(" | "))?;
        }
        Ok(())
    }

    /// A cell's further lines go under its first.
    pub fn text(&self, out: &mut dyn Write) -> io::Result<()> {
        if self.rows.is_empty() {
            return Ok(());
        }
        let mut lines = Vec::new();
        for row in &self.rows {
            for at in 0..row.iter().map(|it| it.lines().count()).max().unwrap_or(0) {
                let cell = |it: &String| (PLAIN, it.lines().nth(at).unwrap_or("").replace('`', ""));
                lines.push(row.iter().map(cell).collect());
            }
        }
        heading(out, &self.title, "")?;
        crate::table::text(out, self.headings, &lines)
    }
}

impl Section {
    fn anchor(&self) -> String {
        self.title.to_lowercase().replace(|it: char| !it.is_alphanumeric(), "-")
    }

    /// Its entry in a page's contents.
    pub fn link(&self) -> Markup {
        html! { @if !self.rows.is_empty() { li { a href={ "#" (self.anchor()) } { (self.title) } } } }
    }

    /// It stops after about so many bytes, and `rest` then says where the other rows are.
    pub fn html_within(&self, mut room: usize, rest: &str) -> Markup {
        let row = |row: &Row| html! { tr { @for cell in row { td { (with_breaks(cell.lines().map(with_code))) } } } };
        let fits = |row: &Markup| room.checked_sub(row.0.len()).map(|left| room = left).is_some();
        let rows = Vec::from_iter(self.rows.iter().map(row).take_while(fits));
        let left_out = (self.rows.len() - rows.len()) as u64;
        html! {
            @if !self.rows.is_empty() {
                h2 id=(self.anchor()) { (self.title) }
                @if !self.advice.is_empty() { p.summary { (self.advice) } }
                table.findings {
                    thead { tr { @for heading in self.headings { th { (heading) } } } }
                    tbody { @for row in rows { (row) } }
                }
                @if left_out > 0 { p.note { "And " (number(left_out)) " more rows. " (with_code(rest)) } }
            }
        }
    }
}

impl Render for Section {
    fn render(&self) -> Markup {
        self.html_within(usize::MAX, "")
    }
}

pub(crate) fn markdown_notes(out: &mut dyn Write, notes: &[String]) -> io::Result<()> {
    notes.iter().try_for_each(|note| writeln!(out, "\n> {}", markdown(note)))
}

/// Markdown for a pull request's comment.
pub(crate) struct Comment {
    pub verdict: String,
    pub notes: Vec<String>,
    pub sections: Vec<Section>,
    /// It is Markdown already.
    pub ending: String,
}

impl Comment {
    /// Each table stops after `most_rows`, or sooner if the comment would be too long for GitHub.
    /// `describe_rest` may add a clause about the rows that are left out.
    pub fn write(
        &self,
        out: &mut dyn Write,
        mut most_rows: usize,
        describe_rest: fn(&[Row]) -> String,
    ) -> io::Result<()> {
        loop {
            let mut text = Vec::new();
            writeln!(text, "**{}**", markdown(&self.verdict))?;
            markdown_notes(
                &mut text,
                &self.notes[..self.notes.len().min(most_rows + FEWEST_NOTES)],
            )?;
            for section in self.sections.iter().filter(|it| !it.rows.is_empty()) {
                let (rows, rest) = section.rows.split_at(section.rows.len().min(most_rows));
                match section.is_folded {
                    true => writeln!(
                        text,
                        "\n<details><summary>{} ({})</summary>",
                        section.title,
                        number(section.rows.len() as u64)
                    )?,
                    false => writeln!(text, "\n### {}", markdown(&section.title))?,
                }
                section.write_rows(&mut text, rows)?;
                if !rest.is_empty() {
                    let (count, clause) = (number(rest.len() as u64), describe_rest(rest));
                    writeln!(text, "\nAnd {count} more{clause}. `--format html` lists them all.")?;
                }
                write!(text, "{}", if section.is_folded { "\n</details>\n" } else { "" })?;
            }
            if text.len() + self.ending.len() <= LONGEST_COMMENT || most_rows == 0 {
                return out.write_all(&[&text, self.ending.as_bytes()].concat());
            }
            most_rows /= 2;
        }
    }
}

/// Commands as a block of a comment.
pub(crate) fn shell(commands: &[String]) -> String {
    match commands.join("\n") {
        all if all.len() > LONGEST_COMMENT / 4 => {
            "\nThe command is too long for a comment. The text format has it.\n".into()
        }
        all => format!("\n```sh\n{all}\n```\n"),
    }
}

/// Any text as a span of code within a cell.
pub(crate) fn code(text: &str) -> String {
    format!("`{}`", printable(text).replace('`', "'"))
}

/// A sentence as a line of an SQL script.
pub(crate) fn sql_comment(sentence: &str) -> String {
    format!("-- {}", printable(sentence).replace('`', ""))
}
