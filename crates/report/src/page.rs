//! The frame of an HTML page that loads nothing and runs nothing.

use std::io::{self, Write};

use crate::ReportError;
use crate::escape::markup;

const STYLE: &str = include_str!("page.css");

pub(crate) fn start(out: &mut dyn Write, title: &str, summary: &str) -> io::Result<()> {
    let (title, summary) = (markup(title), markup(summary));
    writeln!(
        out,
        r#"<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>{title}</title>
<style>
{STYLE}</style>
</head>
<body>
<h1>{title}</h1>
<p class="summary">{summary}</p>"#
    )
}

pub(crate) fn note(out: &mut dyn Write, note: &str) -> io::Result<()> {
    writeln!(out, r#"<p class="note">{}</p>"#, with_code(note))
}

/// A diagram that could not be drawn costs the page only its picture.
pub(crate) fn figure(out: &mut dyn Write, svg: Result<String, ReportError>) -> io::Result<()> {
    match svg {
        Ok(svg) => {
            writeln!(out, "<figure>\n{}</figure>", &svg[svg.find("<svg").unwrap_or_default()..])
        }
        Err(error) => note(out, &format!("There is no picture: {error}.")),
    }
}

pub(crate) fn end(out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "</body>\n</html>")
}

/// A sentence in which backticks mark code.
pub(crate) fn with_code(sentence: &str) -> String {
    let parts = sentence.split('`').map(markup).enumerate();
    parts.map(|(n, part)| if n % 2 == 1 { format!("<code>{part}</code>") } else { part }).collect()
}
