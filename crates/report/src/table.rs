//! Rows and columns, for a terminal and as CSV.

use std::io::{self, Write};

use anstyle::Style;
use unicode_width::UnicodeWidthStr;

use crate::style::{FAINT, PLAIN, paint};
use crate::wording::number;
use crate::{escape, printable};

/// A heading that starts with `>` is of numbers, which line up on the right.
pub(crate) fn text(
    out: &mut dyn Write,
    headings: &[&str],
    rows: &[Vec<(Style, String)>],
) -> io::Result<()> {
    let head = headings.iter().map(|it| (FAINT, it.trim_start_matches('>').to_owned())).collect();
    let lines = || [&head].into_iter().chain(rows);
    let width = |text: &str| printable(text).width();
    let widest =
        |column: usize| lines().filter_map(|row| row.get(column)).map(|it| width(&it.1)).max();
    let widths: Vec<usize> = (0..headings.len()).filter_map(widest).collect();
    for row in lines() {
        let mut line = String::new();
        for (((style, text), heading), widest) in row.iter().zip(headings).zip(&widths) {
            let (gap, style) =
                (" ".repeat(widest - width(text)), if text.is_empty() { PLAIN } else { *style });
            line += &match heading.starts_with('>') {
                true => format!("  {gap}{}", paint(style, text)),
                false => format!("  {}{gap}", paint(style, text)),
            };
        }
        writeln!(out, "{}", line.trim_end())?;
    }
    Ok(())
}

/// No cell can start a formula.
pub(crate) struct Csv<'a>(csv::Writer<&'a mut dyn Write>);

impl<'a> Csv<'a> {
    pub fn new(out: &'a mut dyn Write) -> Self {
        Self(csv::Writer::from_writer(out))
    }

    pub fn row<S: AsRef<str>>(&mut self, cells: impl IntoIterator<Item = S>) -> io::Result<()> {
        let cells = cells.into_iter().map(|cell| escape::cell(cell.as_ref()).into_owned());
        // csv's own conversion would disguise a closed pipe.
        self.0.write_record(cells).map_err(|error| match error.into_kind() {
            csv::ErrorKind::Io(error) => error,
            other => io::Error::other(format!("{other:?}")),
        })
    }

    pub fn finish(mut self) -> io::Result<()> {
        self.0.flush()
    }
}

/// The line after a list that was cut short, if it was.
pub(crate) fn more(out: &mut dyn Write, indent: &str, count: usize) -> io::Result<()> {
    let line = format!("and {} more; --format csv lists them all", number(count as u64));
    if count > 0 { writeln!(out, "{indent}{}", paint(FAINT, line)) } else { Ok(()) }
}
