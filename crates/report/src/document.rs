//! Tables under headings: for a terminal, as Markdown and on a page.

use std::io::{self, Write};

use crate::escape::{markdown, markup};
use crate::page::with_code;
use crate::style::{PLAIN, STRONG, paint};

/// In its cells, backticks mark code, and a line break stays one.
pub(crate) struct Section {
    pub title: &'static str,
    pub advice: &'static str,
    pub headings: &'static [&'static str],
    pub rows: Vec<Vec<String>>,
}

impl Section {
    pub fn markdown(&self, out: &mut dyn Write, level: &str) -> io::Result<()> {
        let Self { title, advice, headings, rows } = self;
        writeln!(out, "\n{level} {}\n", markdown(title))?;
        if !advice.is_empty() {
            writeln!(out, "{advice}\n")?;
        }
        writeln!(out, "| {} |\n|{}", headings.join(" | "), "---|".repeat(headings.len()))?;
        let cell = |text: &String| Vec::from_iter(text.lines().map(markdown)).join("<br>");
        for row in rows {
            writeln!(out, "| {} |", Vec::from_iter(row.iter().map(cell)).join(" | "))?;
        }
        Ok(())
    }

    /// Nothing, if it has no rows. A cell's further lines go under its first.
    pub fn text(&self, out: &mut dyn Write) -> io::Result<()> {
        if self.rows.is_empty() {
            return Ok(());
        }
        writeln!(out, "\n{}", paint(STRONG, self.title))?;
        let lines = |row: &Vec<String>| {
            let height = row.iter().map(|it| it.lines().count()).max().unwrap_or(0);
            let line = |at| {
                Vec::from_iter(
                    row.iter().map(|it| (PLAIN, it.lines().nth(at).unwrap_or("").replace('`', ""))),
                )
            };
            Vec::from_iter((0..height).map(line))
        };
        crate::table::text(out, self.headings, &Vec::from_iter(self.rows.iter().flat_map(lines)))
    }

    pub fn html(&self, out: &mut dyn Write) -> io::Result<()> {
        let Self { title, advice, headings, rows } = self;
        writeln!(out, "<h2>{}</h2>", markup(title))?;
        if !advice.is_empty() {
            writeln!(out, "<p class=\"summary\">{advice}</p>")?;
        }
        writeln!(
            out,
            "<table class=\"findings\">\n<thead><tr><th>{}</thead>\n<tbody>",
            headings.join("<th>")
        )?;
        for row in rows {
            let cell = |text: &String| {
                format!("<td>{}", Vec::from_iter(text.lines().map(with_code)).join("<br>"))
            };
            writeln!(out, "<tr>{}", row.iter().map(cell).collect::<String>())?;
        }
        writeln!(out, "</tbody>\n</table>")
    }
}

/// Any text as a span of code within a cell.
pub(crate) fn code(text: &str) -> String {
    format!("`{}`", crate::printable(text).replace('`', "'"))
}

/// A sentence as a line of an SQL script.
pub(crate) fn sql_comment(sentence: &str) -> String {
    format!("-- {}", crate::printable(sentence).replace('`', ""))
}
